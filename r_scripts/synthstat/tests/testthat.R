library(testthat)
library(synthstat)

test_check("synthstat")
