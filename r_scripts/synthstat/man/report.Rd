\name{report}
\alias{report}
\title{Write a report for a disclosure review board}
\description{
  Measures utility and risk, and writes one HTML file that works offline, or the same figures as
  JSON. The report describes the original, so it is confidential. It never calls a file safe.
}
\usage{
report(object, data, file = NULL, keys = NULL, targets = NULL, holdout = NULL,
       models = NULL, by = NULL, require = NULL, combinations = NULL, weights = NULL,
       cont.na = NULL, measures = NULL, thresholds = NULL, min_count = 10,
       title = "Synthetic data report", purpose = NULL, recipients = NULL,
       groups = NULL, time = NULL)
}
\arguments{
  \item{object}{A \code{synds} from either package, a data frame, or an unnamed list of data
    frames. A named list of these compares several candidates.}
  \item{data}{The original data frame.}
  \item{file}{Paths that end in \code{.html} or \code{.json}.}
  \item{keys, targets}{The columns that an intruder may know, and those they should not learn.}
  \item{holdout}{Real people whom the synthesis never saw. Membership risk needs them.}
  \item{models}{Formulas to fit to both. By default, targets on keys.}
  \item{by}{Columns whose groups are scored apart. In a list, a vector of names is crossed.}
  \item{require, combinations}{Rules to audit, as in \code{\link{syn}}, beside the \code{rules} of
    the first \code{synds}.}
  \item{weights, cont.na}{The column of survey weights, and codes for missing values. By default
    those of the \code{synds}.}
  \item{measures}{The sections to run; by default all.}
  \item{thresholds}{Your own limits, such as \code{c(k_marginal = 950, copies = 1)}.}
  \item{min_count}{No group with fewer original rows is shown.}
  \item{title, purpose, recipients}{The heading, and what the first page says the release is for
    and who gets it.}
  \item{groups, time}{As in \code{\link{syn}}. By default those of the \code{synds}.}
}
\value{
  A data frame of the headline figures, with a row for each candidate, which prints as a summary.
  Its attribute \code{thresholds_met} says whether all the thresholds are met.
}
\examples{
\dontrun{
survey <- example_survey()
report(syn(survey), survey, "report.html", keys = c("age", "education"), targets = "vote")
}
}
