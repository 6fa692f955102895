survey <- example_survey()[c("age", "education", "income", "town_size", "vote")]
survey$income[1:100] <- -8
survey$town_size <- with_gaps(survey$town_size)
made <- quiet_syn(survey, m = 2, cont.na = list(income = -8), seed = 1)
keys <- c("age", "education", "vote")

test_that("extremes are coded, and codes are not", {
  safe <- sdc(made, survey, recode.vars = "income", bottom.top.coding = c(5000, 60000))
  wanted <- made$syn[[2]]
  wanted$income <- ifelse(wanted$income == -8, -8, pmin(pmax(wanted$income, 5000), 60000))
  expect_equal(safe$syn[[2]], wanted)
  expect_error(sdc(made, survey, recode.vars = "age"), "one entry for each")
})

test_that("no replicated unique is left, and weights keep their total", {
  survey$weight <- survey$age / 7
  one <- quiet_syn(survey, seed = 1)
  expect_warning(safe <- sdc(one, survey, keys, rm.replicated.uniques = TRUE, weights = "weight"))
  lone <- function(set) names(which(table(do.call(paste, set[keys])) == 1))
  expect_equal(nrow(one$syn) - nrow(safe$syn), length(intersect(lone(one$syn), lone(survey))))
  expect_length(intersect(lone(safe$syn), lone(survey)), 0)
  expect_equal(sum(safe$syn$weight), sum(one$syn$weight))
})

test_that("smoothing hides the oldest person", {
  survey$age[1] <- 150
  one <- quiet_syn(survey, "cart", k = 9000, seed = 1)
  expect_equal(max(one$syn$age), 150)
  expect_lt(max(sdc(one, survey, smooth.vars = "age")$syn$age), 110)
})

test_that("synthpop's sdc gives the same sets", {
  skip_if_not_installed("synthpop")
  for (removal in c("rm.replicated.uniques", "rm.uniques.in.orig")) {
    arguments <- list(
      made, survey,
      keys = keys, label = "fake", suffix = "_s", recode.vars = c("age", "income"),
      bottom.top.coding = list(c(20, 80), c(NA, 60000)), recode.exclude = list(NA, c(NA, -8))
    )
    arguments[[removal]] <- TRUE
    capture.output(theirs <- do.call(synthpop::sdc, arguments))
    expect_warning(ours <- do.call(synthstat::sdc, arguments), "records are missing")
    expect_equal(ours$syn, lapply(theirs$syn, `rownames<-`, NULL))
  }
})
