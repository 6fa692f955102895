\name{utility}
\alias{utility_table}
\alias{utility_tables}
\alias{propensity}
\alias{k_marginal}
\title{Measure the general utility of synthetic data}
\description{
  \code{utility_table} compares one cross-tabulation, and \code{utility_tables} all those of one, two
  or three columns. \code{propensity} fits a model that tells synthetic rows from real ones. In each,
  \code{S_pMSE} is 1 on average for a correct synthesis, and above 10 is a problem.
  \code{k_marginal} gives NIST's score, from 0 to 1000 for identical tables.
}
\usage{
utility_table(object, data, vars, ngroups = 5, cont.na = NULL, weights = NULL,
              useNA = TRUE)
utility_tables(object, data, ways = 2, vars = NULL, involving = NULL, ngroups = 5,
               cont.na = NULL, weights = NULL, useNA = TRUE)
propensity(object, data, model = "logit", maxorder = 1, vars = NULL, cont.na = NULL)
k_marginal(object, data, ways = 2, by = NULL, vars = NULL, cont.na = NULL,
           weights = NULL)
}
\arguments{
  \item{object}{A \code{synds} object, a data frame or a list of them, from any tool.}
  \item{data}{The original data frame.}
  \item{vars}{The columns to use; by default all.}
  \item{ngroups}{The number of classes into which numbers are cut.}
  \item{cont.na}{A list by column of codes for missing values; by default those of \code{object}.}
  \item{weights}{The name of a column of survey weights.}
  \item{useNA}{Whether a missing value counts as a class, or its row is left out.}
  \item{ways}{The number of columns in each table.}
  \item{involving, by}{A column that is part of every table.}
  \item{model}{\code{"logit"}, \code{"cart"} or \code{"boosting"}.}
  \item{maxorder}{For the logit, 1 adds products of two columns and 0 does not.}
}
\value{
  A data frame with a row for each synthetic set, or for \code{utility_tables} each table. The
  attribute \code{notes} names anything that could not be scored.
}
\examples{
\dontrun{
survey <- example_survey()
utility_tables(syn(survey), survey)
}
}
