test_that("every type comes back as it went in", {
  set.seed(1)
  n <- 400
  draw <- function(x) with_gaps(sample(x, n, replace = TRUE))
  data <- data.frame(
    factor = factor(draw(c("b", "a")), levels = c("b", "unused", "a")),
    ordered = ordered(draw(c("low", "high")), levels = c("low", "high")),
    na_level = addNA(factor(draw(c("x", "y")))),
    integer = draw(1:9),
    logical = draw(c(TRUE, FALSE)),
    double = draw(runif(30)),
    text = draw(c("\u0142\u00f3d\u017a", "NA", "")),
    date = draw(as.Date("1950-01-01") + 0:40),
    time = draw(as.POSIXct("2020-10-25", tz = "Europe/Warsaw") + 1800 * 0:20),
    span = draw(as.difftime(1:5, units = "weeks")),
    empty = NA_character_
  )
  names(data)[4] <- "p\u0142e\u0107 (1)"
  synthetic <- quiet_syn(data, "cart", seed = 1)$syn
  expect_identical(synthetic[0, ], data[0, ])
  expect_identical(lapply(synthetic, typeof), lapply(data, typeof))
  for (name in names(data)) expect_setequal(unclass(synthetic[[name]]), unclass(data[[name]]))
  expect_false(any(is.nan(synthetic$double)))
})

test_that("haven's labels, declared codes and tags survive", {
  skip_if_not_installed("haven")
  set.seed(2)
  refused <- haven::tagged_na("r")
  data <- data.frame(
    sex = haven::labelled(sample(1:2, 500, TRUE), c(man = 1L, woman = 2L), label = "Sex"),
    pay = haven::labelled_spss(sample(c(-8, -8, 10:15), 500, TRUE), c(unsure = -8), na_values = -8),
    hours = haven::labelled(sample(c(refused, 1:4), 500, TRUE), c(refused = refused))
  )
  result <- quiet_syn(data, method = c("sample", "norm", "cart"), seed = 1)
  expect_identical(lapply(result$syn, \(x) attributes(x)[sort(names(attributes(x)))]),
                   lapply(data, \(x) attributes(x)[sort(names(attributes(x)))]))
  expect_identical(result$cont.na$pay, c(NA, -8))
  pay <- as.vector(unclass(result$syn$pay))
  expect_equal(mean(pay == -8), 0.25, tolerance = 0.25)
  expect_gt(min(pay[pay != -8]), 4)
  expect_setequal(haven::na_tag(result$syn$hours), c(NA, "r"))
})

test_that("64-bit integers are synthesised exactly, not copied", {
  skip_if_not_installed("bit64")
  set.seed(3)
  data <- data.frame(x = runif(300), big = bit64::as.integer64("9007199254740993") + sample(0:5, 300, TRUE))
  synthetic <- quiet_syn(data, seed = 1)$syn
  expect_setequal(as.character(synthetic$big), as.character(data$big))
  expect_lt(mean(synthetic$big == data$big), 0.4)
})

test_that("small 64-bit integers keep their values, and so do fresh identifiers", {
  skip_if_not_installed("bit64")
  data <- data.frame(id = bit64::as.integer64(5001:5300), size = bit64::as.integer64(rep(c(2, 7, NA), 100)))
  synthetic <- quiet_syn(data, identifiers = "id", seed = 1)$syn
  expect_setequal(as.character(synthetic$size), c("2", "7", NA))
  expect_true(bit64::is.integer64(synthetic$id) && all(synthetic$id > 0 & synthetic$id < 1e6))
})

test_that("a table that R never sent arrives with its values and types", {
  skip_if_not_installed("bit64")
  file <- tempfile(fileext = ".csv")
  writeLines(c(
    "count,big,day,instant",
    "31000,9007199254740993,2020-02-29,2020-02-29 13:30:00",
    ",-9007199254740995,,"
  ), file)
  expect_identical(read_synthesis(file), data.frame(
    count = c(31000, NA),
    big = bit64::as.integer64(c("9007199254740993", "-9007199254740995")),
    day = as.Date(c("2020-02-29", NA)),
    instant = as.POSIXct(c("2020-02-29 13:30:00", NA), tz = "UTC")
  ))
})

test_that("one row of one column is still a table", {
  expect_identical(quiet_syn(data.frame(x = factor(rep("a", 5))), k = 1)$syn, data.frame(x = factor("a")))
})
