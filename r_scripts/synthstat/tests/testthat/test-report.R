test_that("a report compares candidates, and a copy scores as one", {
  survey <- example_survey()
  file <- tempfile(fileext = ".html")
  made <- quiet_syn(survey, "cart", rules = list(vote = "age > 90"), rvalues = list(vote = "Dole"), seed = 1)
  found <- report(list(cart = made, copy = survey), survey, file,
    keys = c("age", "education"), targets = "vote", models = age ~ vote, thresholds = c(copies = 50)
  )
  expect_equal(found$copies > 50, c(FALSE, TRUE))
  expect_equal(found$violations, c(0, sum(survey$age > 90 & survey$vote != "Dole")))
  expect_equal(found$overlap[2], 1)
  expect_false(attr(found, "thresholds_met"))
  expect_output(print(found), "made by cart")
  expect_match(readLines(file), "Candidate B: copy", all = FALSE)
})
