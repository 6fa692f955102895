\name{read_synthesis}
\alias{read_synthesis}
\alias{write_synthesis}
\alias{save_model}
\alias{sample_model}
\title{Read and write releases, and keep a fitted model}
\description{
  \code{write_synthesis} writes the sets and a sidecar, which records how they were made.
  \code{read_synthesis} reads any supported file. \code{save_model} fits a synthesizer and stores
  it without the records, and \code{sample_model} draws from it later. The model's file is
  confidential, unless the method is differentially private.
}
\usage{
read_synthesis(path, ...)
write_synthesis(data, ...)
save_model(data, file, ..., seed = "sample")
sample_model(file, ..., seed = "sample")
}
\arguments{
  \item{path}{A sidecar or a data file.}
  \item{data}{A data frame, or for \code{write_synthesis} a \code{synds}.}
  \item{file}{The model's file.}
  \item{seed}{As in \code{\link{syn}}.}
  \item{\dots}{Arguments of Python's \code{read}, \code{write}, \code{Synthesizer} and
    \code{Synthesizer.sample}, by name.}
}
\value{
  Reading a sidecar and sampling give a \code{synds}, and reading a data file gives a data frame.
  Writing gives the paths.
}
\examples{
\dontrun{
write_synthesis(syn(example_survey()), path = "synthetic.csv")
save_model(example_survey(), "survey.synthstat")
sample_model("survey.synthstat", k = 100)
}
}
