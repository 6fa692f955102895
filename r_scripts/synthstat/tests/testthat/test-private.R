test_that("a private result takes nothing from the original but noisy counts", {
  skip_if_not(reticulate::py_module_available("opendp"))
  people <- data.frame(
    sex = factor(rep(c("F", "M"), 100), c("F", "M", "secret")),
    age = structure(c(NA, 21:219 %% 90), label = "secret"),
    day = as.Date("2020-01-05")
  )
  domain <- list(
    sex = c("M", "F"), age = list(low = 0, high = 99, missing = TRUE, bins = c(18, 65)),
    day = as.Date(c("2020-01-01", "2020-01-09"))
  )
  make <- function(data, ...) {
    quiet_syn(data, "dphistogram", dphistogram.epsilon = 0.5, dphistogram.domain = domain, seed = 1, ...)
  }
  made <- make(people)
  expect_equal(made$privacy$epsilon, 0.5)
  expect_output(print(made), "epsilon 0.5")
  expect_equal(levels(made$syn$sex), c("M", "F"))
  expect_s3_class(made$syn$day, "Date")
  expect_true(all(made$syn$age %in% c(NA, 0:99)))
  expect_false(any(grepl("secret", deparse(unclass(made)))))
  expect_gt(length(unique(replicate(6, make(people)$n))), 1)

  # The rows, their number and the notes follow from the noisy counts.
  facts <- function(x) c(x[setdiff(names(x), c("syn", "n", "notes"))], lapply(x$syn, attributes))
  expect_equal(facts(make(people[0, ], k = 9)), facts(make(people, k = 9)))
  expect_error(sdc(made, people, rm.replicated.uniques = TRUE), "void the guarantee")
  expect_error(bayesian_risk(made, people, "sex"), "differentially private")
})
