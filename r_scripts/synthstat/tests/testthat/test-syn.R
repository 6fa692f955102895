survey <- example_survey()

test_that("set.seed() and seed decide the output", {
  set.seed(1)
  first <- quiet_syn(survey)
  second <- quiet_syn(survey)
  set.seed(1)
  expect_identical(quiet_syn(survey)$syn, first$syn)
  expect_false(identical(second$syn, first$syn))
  expect_identical(quiet_syn(survey, seed = first$seed)$syn, first$syn)
})

test_that("synthpop's arguments take effect", {
  result <- quiet_syn(
    survey,
    visit.sequence = c(10, 1:9), m = 2, k = 300, seed = 1, smoothing = list(town_size = "spline"),
    rules = list(tv_news_days = c("age < 25", "age > 80 & vote %in% c('Dole')")),
    rvalues = list(tv_news_days = c(NA, 7)), require = "income > 0"
  )
  set <- result$syn[[2]]
  expect_identical(dim(set), c(300L, 10L))
  expect_identical(result$visit.sequence[1:2], c(vote = 10L, age = 1L))
  expect_identical(is.na(set$tv_news_days), set$age < 25)
  expect_true(all(set$tv_news_days[set$age > 80 & set$vote == "Dole"] == 7))
  expect_gt(min(set$income), 0)
  expect_false(all(set$town_size %in% survey$town_size))
})

test_that("method options and the predictor matrix reach the models", {
  link <- function(result) cor(as.integer(result$syn$party), as.integer(result$syn$vote))
  expect_gt(link(quiet_syn(survey, seed = 1, cart.xval = 0)), 0.7)
  expect_lt(link(quiet_syn(survey, seed = 1, cart.minbucket = 500)), 0.1)
  settings <- quiet_syn(survey, m = 0)
  expect_null(settings$syn)
  settings$predictor.matrix["vote", ] <- 0
  unlinked <- quiet_syn(survey, settings$method, predictor.matrix = settings$predictor.matrix, seed = 1)
  expect_lt(link(unlinked), 0.1)
})

test_that("special methods are understood", {
  data <- survey[c("vote", "party", "age", "income", "education")]
  data$decade <- data$age %/% 10
  data$days <- survey$tv_news_days
  data$week <- 7
  result <- quiet_syn(
    data, c("ipf", "ipf", "ipf", "cart", "nested.vote", "~I(age %/% 10)", "logreg", "cart"),
    numtocat = "age", catgroups = 3, denom = list(days = "week"), seed = 1,
    ipf.structzero = list(vote_party = list(vote = "Dole", party = 1:2)),
    ipf.gmargins = NULL, ipf.othmargins = list(1:2)
  )
  expect_identical(result$syn$decade, result$syn$age %/% 10)
  expect_identical(sum(table(result$syn$vote, result$syn$party)["Dole", 1:2]), 0L)
  expect_true(all(result$syn$days %in% 0:7))
  expect_identical(result$method[["education"]], "nested.vote")

  data$left <- data$vote == "Clinton"
  timed <- quiet_syn(data[c("party", "age", "left")], event = list(age = "left"), seed = 1)
  expect_identical(timed$method[["age"]], "survctree")
})

test_that("only the empty method copies a column", {
  expect_warning(result <- syn(survey, visit.sequence = 1:9, print.flag = FALSE), "synthesised last")
  expect_false(identical(result$syn$vote, survey$vote))
  expect_identical(quiet_syn(survey, c(rep("cart", 9), ""))$syn$vote, survey$vote)
  expect_named(quiet_syn(survey, visit.sequence = 2:1, drop.not.used = TRUE)$syn, c("age", "education"))
})

test_that("strata are modelled apart", {
  result <- syn.strata(survey, strata = "vote", method = "sample", seed = 1, print.flag = FALSE)
  expect_gt(cor(as.integer(result$syn$party), as.integer(result$syn$vote)), 0.7)
})

test_that("mistakes give plain errors", {
  expect_error(syn(survey, method = "norm"), "'norm' does not suit 'education'")
  expect_error(syn(survey, cart.minbuckets = 3), "no argument 'cart.minbuckets'")
  expect_error(syn(survey, catall.epsilon = 1), "no argument 'catall.epsilon'")
  expect_error(syn(survey, visit.sequence = "agee"), "agee")
  expect_error(syn(survey, rules = list(vote = "age < 20")), "same columns")
  expect_error(syn(survey, require = "system('ls')"), "unknown function")
})

test_that("nothing real is printed or saved, even through do.call()", {
  data <- data.frame(ref = factor(sprintf("REF%06d", 4999 * 1:200)), age = survey$age[1:200])
  rownames(data) <- data$ref
  attr(data, "source") <- attr(data$age, "source") <- "SECRET"
  result <- suppressWarnings(do.call(syn, list(data, print.flag = FALSE)))
  everything <- c(capture.output(result), rawToChar(serialize(result, NULL, ascii = TRUE)))
  expect_false(any(grepl(paste(c("SECRET", levels(data$ref)), collapse = "|"), everything)))
  expect_identical(result$notes$kind, "identifier")
})

test_that("an identifier's labels are dropped, and its numbers are new", {
  skip_if_not_installed("haven")
  data <- survey[1:200, c("age", "vote")]
  data$person <- haven::labelled(as.numeric(1:200), stats::setNames(1:200, paste0("SECRET", 1:200)))
  person <- quiet_syn(data)$syn$person
  expect_null(attr(person, "labels"))
  expect_identical(as.vector(unclass(person)), as.numeric(1001:1200))
})

test_that("the loose forms that synthpop allows are understood", {
  data <- survey[c("age", "income", "vote")]
  data$band <- cut(data$age, c(0, 40, 100))
  set <- quiet_syn(
    data, c("cart", "cart", "cart", "~I(cut(age, c(0, 40, 100)))"),
    predictor.matrix = 1 - diag(4), numtocat = "income", seed = -5,
    rules = list(age = "", income = "age < 30", vote = "age > 80"),
    rvalues = list(age = "", income = "0", vote = "NA")
  )$syn
  expect_identical(set$band, cut(set$age, c(0, 40, 100)))
  expect_true(all(set$income[set$age < 30] == 0))
  expect_identical(is.na(set$vote), set$age > 80)
})

test_that("audit() counts violations", {
  found <- audit(survey, require = "age >= 21", combinations = c("vote", "party"), original = survey)
  expect_equal(found$violations, c(sum(survey$age < 21), 0))
  expect_output(print(found), "1 of 2 rules are broken")
})
