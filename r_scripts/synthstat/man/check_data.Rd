\name{check_data}
\alias{audit_epsilon}
\alias{empirical_dp}
\alias{check_data}
\alias{compare_methods}
\alias{laplace_counts}
\alias{outside_domain}
\alias{noise_totals}
\alias{record_keys}
\alias{round_counts}
\alias{suppress_totals}
\alias{randomised_response}
\title{Check a table, compare methods on it, and protect its totals}
\description{
  \code{check_data} is Python's \code{synthstat.check}, which finds missing codes, personal
  columns and relations before you synthesise. Each of the others calls the Python function of the
  same name.
}
\usage{
audit_epsilon(data, ...)
empirical_dp(data, ...)
check_data(data, ...)
compare_methods(data, ...)
laplace_counts(data, ...)
outside_domain(data, ...)
noise_totals(data, ...)
record_keys(data, ...)
round_counts(data, ...)
suppress_totals(data, ...)
randomised_response(answers, ...)
}
\arguments{
  \item{data}{A data frame.}
  \item{answers}{A vector of true answers.}
  \item{\dots}{The other arguments of the Python function, by name, as the manual describes them.
    A vector becomes a list, a named vector or list a dictionary, and a formula its text.}
}
\value{
  A data frame.
}
\examples{
\dontrun{
check_data(example_benefits())
}
}
