test_that("every public function of Python has a wrapper", {
  space <- asNamespace("synthstat")
  declared <- unlist(lapply(getNamespaceExports(space), \(name) attr(space[[name]], "python")))
  code <- paste(unlist(lapply(as.list(space), \(f) if (is.function(f)) deparse(f))), collapse = " ")
  others <- setdiff(unlist(call_python("public_functions")), declared)
  is_called <- vapply(sub("^sdc[.]", "", others), \(path) grepl(dQuote(path, FALSE), code, fixed = TRUE), NA)
  # This one takes a fitted Python object, which R never holds.
  expect_equal(others[!is_called], "sdc.redraw_replicated_uniques")
})

test_that("arguments and results cross in the shapes of R", {
  survey <- example_survey()
  result <- quiet_syn(survey, seed = 1)
  found <- disclosure_risk(result, survey, keys = c("age", "education"), target = "vote")
  sizes <- table(survey$age, survey$education)
  expect_equal(found$UiO, 100 * sum(sizes == 1) / nrow(survey))
  expect_equal(top_code(survey, columns = "age", at = 60)$age, pmin(survey$age, 60))
  expect_equal(top_code(result, columns = "age", at = 60)$syn$age, pmin(result$syn$age, 60))
  expect_true(is.factor(group_values(result, columns = "age", breaks = c(30, 50))$syn$age))
  expect_true(all(round_counts(survey, by = "vote", base = 5, seed = 1)$count %% 5 == 0))
  expect_true("total" %in% check_data(example_benefits())$column)
})

test_that("protections and counts keep the types of R", {
  data <- data.frame(n = 1:40, day = as.Date("2020-02-28") + 0:39 %% 2, span = as.difftime(1:40 / 2, units = "weeks"))
  expect_identical(top_code(data, columns = "n", at = 30), transform(data, n = pmin(n, 30L)))
  expect_identical(round_counts(data, by = "day", base = 5, seed = 1)$day, data$day[1:2])
})

test_that("households are drawn together, and their fits are clustered", {
  real <- example_households()
  result <- quiet_syn(real, groups = "hhid", seed = 1)
  expect_true(all(tapply(result$syn$region, result$syn$hhid, \(x) length(unique(x))) == 1))
  expect_false(any(result$syn$hhid %in% real$hhid))
  by_hand <- fit_synthetic(age ~ region, result$syn, clusters = "hhid")$se
  expect_equal(fit_synthetic(age ~ region, result)$se, by_hand * sqrt(nrow(result$syn) / nrow(real)))
})

test_that("the keys of linked tables stay valid", {
  real <- example_households()
  tables <- list(homes = unique(real[c("hhid", "region")]), people = real[c("hhid", "age")])
  made <- syn_linked(tables, list(list(child = "people", parent = "homes", on = "hhid")), seed = 1)
  expect_true(all(made$syn$people$hhid %in% made$syn$homes$hhid))
  expect_equal(anyDuplicated(made$syn$homes$hhid), 0)
  expect_output(print(made), "people")
})

test_that("a made-up field replaces a factor's levels too", {
  real <- cbind(example_survey()[1:2], mail = factor(paste0("p", 1:944, "@real.test")))
  made <- quiet_syn(real, fake = list(mail = "email"), seed = 1)$syn$mail
  expect_match(c(levels(made), as.character(made)), "@example")
})

test_that("a release and a model come back from their files", {
  survey <- example_survey()
  result <- quiet_syn(survey, m = 2, seed = 1)
  write_synthesis(result, path = file <- tempfile(fileext = ".csv"))
  again <- read_synthesis(paste0(file, ".json"))
  expect_equal(
    fit_synthetic(age ~ vote, again, population = TRUE)$se,
    fit_synthetic(age ~ vote, result, population = TRUE)$se
  )
  save_model(survey, model <- tempfile(fileext = ".synthstat"), seed = 1)
  expect_equal(mean(sample_model(model, k = 20000)$syn$age), mean(survey$age), tolerance = 0.02)
})

test_that("a vector can give the strata", {
  survey <- example_survey()[c("age", "vote")]
  result <- suppressWarnings(syn.strata(survey, survey$age > 50, method = "sample", print.flag = FALSE))
  expect_named(result$syn, names(survey))
  expect_equal(mean(result$syn$age > 50), mean(survey$age > 50), tolerance = 0.15)
})
