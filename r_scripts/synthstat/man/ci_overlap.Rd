\name{ci_overlap}
\alias{ci_overlap}
\alias{fit_synthetic}
\alias{interval_overlap}
\title{Fit models to synthetic data, and compare their intervals}
\description{
  \code{fit_synthetic} combines the fits to each synthetic set, and needs no original data.
  \code{ci_overlap} compares them with the original's fit. \code{interval_overlap} compares any two
  intervals: 1 is identical, and below 0 is disjoint.
}
\usage{
ci_overlap(object, data, formula, family = "gaussian", population = FALSE,
           level = 0.95, cont.na = NULL, weights = NULL)
fit_synthetic(formula, object, family = "gaussian", population = FALSE,
              cont.na = NULL, weights = NULL, clusters = NULL, strata = NULL)
interval_overlap(original, synthetic)
}
\arguments{
  \item{object, data, cont.na, weights}{As in \code{\link{utility_table}}. Codes in \code{cont.na}
    count as missing.}
  \item{formula}{A formula, or its text. It is parsed, not evaluated, so it can use only columns.}
  \item{family}{\code{"gaussian"}, \code{"binomial"}, \code{"poisson"}, \code{"multinomial"},
    \code{"ordinal"} or \code{"cox"}.}
  \item{population}{Whether to infer to the population, or else to the original's results.}
  \item{clusters, strata}{The columns of a survey's design. By default, errors are clustered by the
    groups of the synthesis.}
  \item{level}{The confidence level.}
  \item{original, synthetic}{A lower and an upper limit, or matrices with those two columns.}
}
\value{
  A data frame with a row for each coefficient. The attribute \code{figures} holds the means and the
  lack-of-fit test. \code{interval_overlap} returns numbers.
}
\examples{
\dontrun{
survey <- example_survey()
ci_overlap(syn(survey), survey, vote ~ age + income, family = "binomial")
}
}
