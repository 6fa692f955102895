\name{measures}
\alias{associations}
\alias{detection}
\alias{disparate_impact}
\alias{mmd}
\alias{utility_pca}
\alias{utility_prediction}
\alias{subgroups}
\alias{univariate}
\alias{anonymity}
\alias{attribute_prediction}
\alias{disclosure_risk}
\alias{match_risk}
\alias{rare_values}
\alias{reidentification}
\alias{replicated_uniques}
\alias{scaled_variance}
\title{More measures of utility and risk}
\description{
  Each calls the function of the same name in Python's \code{synthstat.utility} or
  \code{synthstat.risk}. There, \code{utility_pca}, \code{utility_prediction} and
  \code{disclosure_risk} are \code{pca}, \code{prediction} and \code{disclosure}.
}
\usage{
associations(object, data, ...)
detection(object, data, ...)
disparate_impact(object, data, ...)
mmd(object, data, ...)
utility_pca(object, data, ...)
utility_prediction(object, data, ...)
subgroups(object, data, ...)
univariate(object, data, ...)
anonymity(object, data, ...)
attribute_prediction(object, data, ...)
disclosure_risk(object, data, ...)
match_risk(object, data, ...)
rare_values(object, data, ...)
reidentification(object, data, ...)
replicated_uniques(object, data, ...)
scaled_variance(object, data, ...)
}
\arguments{
  \item{object}{A \code{synds}, a data frame, or a list of data frames.}
  \item{data}{The original data frame.}
  \item{\dots}{The other arguments of the Python function, by name, as the manual describes them.
    A vector becomes a list, a named vector or list a dictionary, and a formula its text.}
}
\value{
  A data frame of figures, which prints with a headline.
}
\examples{
\dontrun{
survey <- example_survey()
disclosure_risk(syn(survey), survey, keys = c("age", "education"), target = "vote")
}
}
