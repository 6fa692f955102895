\name{example_survey}
\alias{example_survey}
\title{An example survey}
\description{Age, education, income, political views and vote of 944 people in 1996.}
\usage{example_survey()}
\value{A data frame of ten columns.}
\source{
  The American National Election Studies, public domain, as distributed with the Python package
  statsmodels.
}
