\name{example_survey}
\alias{example_survey}
\alias{example_households}
\alias{example_benefits}
\title{Example data}
\description{
  The survey has the age, education, income, political views and vote of 944 people in 1996. The
  household survey and the monthly benefits register are made up.
}
\usage{
example_survey()
example_households()
example_benefits()
}
\value{A data frame.}
\source{
  The survey is from the American National Election Studies, public domain, as distributed with the
  Python package statsmodels.
}
