survey <- example_survey()
survey$income[1:100] <- -8
result <- quiet_syn(survey, m = 2, k = 600, cont.na = list(income = -8), seed = 1)

test_that("tables agree with a count made in R", {
  shares <- function(x) proportions(table(x$party, x$vote))
  distances <- vapply(result$syn, \(set) sum(abs(shares(set) - shares(survey))), 1)
  expect_equal(utility_table(result, survey, c("party", "vote"))$MabsDD, distances)
  expect_equal(k_marginal(result$syn, survey, vars = 9:10)$score, 1000 - 500 * distances)
  all <- utility_tables(result, survey)
  expect_equal(all$MabsDD[all$first == "party"], mean(distances))
  expect_output(print(all), "45 2-way tables")
})

test_that("the codes of a synds are a class of their own", {
  df <- function(...) utility_table(result, survey, "income", ...)$df[1]
  expect_equal(df(), df(cont.na = list()) + 1)
})

test_that("the propensity score is that of glm()", {
  stacked <- cbind(rbind(survey, result$syn[[1]]), t = rep(0:1, c(944, 600)))
  scores <- fitted(glm(t ~ age * vote, binomial, stacked))
  expect_equal(propensity(result, survey, vars = c("age", "vote"))$pMSE[1], mean((scores - 600 / 1544)^2), tolerance = 1e-6)
})

test_that("fits and overlaps agree with lm()", {
  real <- lm(age ~ vote + log(1 + town_size), survey)
  drawn <- rowMeans(vapply(result$syn, \(set) coef(update(real, data = set)), coef(real)))
  found <- ci_overlap(result, survey, age ~ vote + log(1 + town_size))
  limits <- confint.default(real)
  expect_equal(found$synthetic, unname(drawn))
  expect_equal(found$overlap, interval_overlap(limits, limits + drawn - coef(real)))
  expect_equal(attr(found, "figures")[["mean_overlap"]], mean(found$overlap))
  expect_equal(interval_overlap(c(0, 4), c(3, 5)), 0.375)

  errors <- function(population) fit_synthetic(age ~ vote, result, population = population)$se
  expect_equal(errors(TRUE), errors(FALSE) * sqrt(1 + 944 / 1200))
})
