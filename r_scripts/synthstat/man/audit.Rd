\name{audit}
\alias{audit}
\title{Count violations of edit rules}
\description{Checks any table, real or synthetic, against rules written as for \code{\link{syn}}.}
\usage{
audit(data, rules = NULL, rvalues = NULL, require = NULL, combinations = NULL,
      original = NULL, groups = NULL, time = NULL)
}
\arguments{
  \item{data}{A data frame, a list of them, or a \code{synds} object.}
  \item{rules, rvalues, require, combinations}{As in \code{\link{syn}}.}
  \item{original}{The real table, which \code{combinations} needs.}
  \item{groups, time}{The key and the time, for rules over a household or a life course.}
}
\value{
  A data frame with a row for each rule: its \code{violations}, the rows that a missing value leaves
  \code{unknown}, and all the \code{rows}.
}
\examples{
\dontrun{
audit(example_survey(), require = "age >= 21")
}
}
