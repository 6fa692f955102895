survey <- example_survey()[c("age", "education", "income", "tv_news_days", "vote")]
survey$education <- factor(survey$education, ordered = FALSE)
survey$income[1:100] <- -8

for (m in 1:2) {
  test_that(paste("synthpop treats our result as its own, with m =", m), {
    skip_if_not_installed("synthpop")
    arguments <- list(survey, m = m, k = 700, cont.na = list(income = -8), seed = 1, print.flag = FALSE)
    ours <- do.call(synthstat::syn, arguments)
    theirs <- do.call(synthpop::syn, arguments)
    theirs$syn <- ours$syn
    same <- function(f) {
      run <- function(x) {
        set.seed(1)
        capture.output(value <- suppressMessages(f(x)))
        value
      }
      expect_equal(run(ours), run(theirs))
    }
    same(\(x) synthpop::compare(x, survey, plot = FALSE)$tables)
    same(\(x) synthpop::utility.gen(x, survey, method = "logit", maxorder = 0)$S_pMSE)
    same(\(x) synthpop::utility.tables(x, survey, plot = FALSE)$tabs)
    same(\(x) synthpop::disclosure(x, survey, keys = c("age", "education"), target = "income")$attrib)
    same(\(x) synthpop::sdc(x, survey, label = "synthetic")$syn)
    same(\(x) synthpop::replicated.uniques(x, survey)$res_tab)
    same(\(x) {
      fit <- synthpop::glm.synds(vote ~ age + education, "binomial", x)
      list(
        summary(fit, population.inference = TRUE)$coefficients,
        do.call(synthpop::compare, list(fit, survey, plot = FALSE))$ci.overlap
      )
    })
  })
}

test_that("our measures take synthpop's results", {
  skip_if_not_installed("synthpop")
  theirs <- synthpop::syn(survey, m = 2, cont.na = list(income = -8), seed = 1, print.flag = FALSE)
  expected <- synthpop::utility.tab(theirs, survey, c("income", "vote"), print.flag = FALSE)
  expect_equal(utility_table(theirs, survey, c("income", "vote"))$S_pMSE, expected$S_pMSE)
})
