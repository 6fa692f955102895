\name{syn_linked}
\alias{syn_linked}
\title{Synthesise linked tables}
\description{
  Draws several tables together, so that every key of a child table names a row of its parent.
}
\usage{
syn_linked(tables, links, ..., seed = "sample")
}
\arguments{
  \item{tables}{A named list of data frames.}
  \item{links}{A list of links. Each is a list with the names of the \code{child} and
    \code{parent} tables, the key column \code{on}, and perhaps a \code{time}.}
  \item{seed}{As in \code{\link{syn}}.}
  \item{\dots}{Arguments of Python's \code{synthesize}, by name.}
}
\value{
  A \code{synds} in which each set is a named list of data frames.
}
\examples{
\dontrun{
syn_linked(list(homes = homes, people = people),
           list(list(child = "people", parent = "homes", on = "home")))
}
}
