\name{risk}
\alias{cap}
\alias{bayesian_risk}
\alias{membership_risk}
\alias{exact_matches}
\title{Measure the disclosure risk of synthetic data}
\description{
  \code{cap} gives the correct attribution probability, for an intruder who knows a person's keys.
  \code{bayesian_risk} assumes one who knows every other record and the synthesis model.
  \code{membership_risk} asks whether people in the original can be told from others.
  \code{exact_matches} counts whole records that reappear. None can show that a release is safe.
}
\usage{
cap(object, data, keys, target, unmatched = "zero", ngroups = NULL,
    tolerance = NULL, cont.na = NULL)
bayesian_risk(object, data, target, prior = "uniform", guesses = 21,
              method = NULL, cont.na = NULL)
membership_risk(object, data, holdout, h = NULL, vars = NULL, cont.na = NULL)
exact_matches(object, data, vars = NULL)
}
\arguments{
  \item{object, data, vars, cont.na}{As in \code{\link{utility_table}}.}
  \item{keys}{The columns that the intruder knows.}
  \item{target}{The column that the intruder seeks; for \code{bayesian_risk}, one or several.}
  \item{unmatched}{For keys that the synthetic data lack: \code{"zero"}, \code{"omit"} or
    \code{"nearest"}.}
  \item{ngroups, tolerance}{A numeric target must be exact, unless it is cut into groups or may be
    off by this much.}
  \item{prior}{\code{"uniform"}, \code{"marginal"}, or weights named by the target's levels.}
  \item{guesses}{The most values to weigh for each record.}
  \item{method}{How the data were made, if \code{object} does not say: a name, or names by column.}
  \item{holdout}{People of the same population whom the synthesis never saw.}
  \item{h}{The most columns in which a match may differ; by default the intruder's best choice.}
}
\value{
  A data frame with a row for each synthetic set, or for \code{bayesian_risk} each number of sets
  released. Each figure stands beside its yardstick. The attribute \code{records} has the values for
  each original record, and is as confidential as the original.
}
\examples{
\dontrun{
survey <- example_survey()
cap(syn(survey), survey, keys = c("age", "education"), target = "vote")
}
}
