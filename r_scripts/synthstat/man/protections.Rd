\name{protections}
\alias{bottom_code}
\alias{top_code}
\alias{group_values}
\alias{k_anonymize}
\alias{label_synthetic}
\alias{microaggregate}
\alias{pool_levels}
\alias{round_values}
\alias{shuffle_rows}
\alias{smooth_values}
\title{Protect the values of a table}
\description{
  Each calls the function of the same name in Python's \code{synthstat.sdc}. There,
  \code{group_values}, \code{label_synthetic}, \code{shuffle_rows} and \code{smooth_values} are
  \code{group}, \code{label}, \code{shuffle} and \code{smooth}. To remove replicated uniques, use
  \code{\link{sdc}}.
}
\usage{
bottom_code(data, ...)
top_code(data, ...)
group_values(data, ...)
k_anonymize(data, ...)
label_synthetic(data, ...)
microaggregate(data, ...)
pool_levels(data, ...)
round_values(data, ...)
shuffle_rows(data, ...)
smooth_values(data, ...)
}
\arguments{
  \item{data}{A data frame or a \code{synds}.}
  \item{\dots}{The other arguments of the Python function, by name, as the manual describes them.
    A vector becomes a list, a named vector or list a dictionary, and a formula its text.}
}
\value{
  The protected data frame or \code{synds}.
}
\examples{
\dontrun{
top_code(example_survey(), columns = "age", at = 80)
}
}
