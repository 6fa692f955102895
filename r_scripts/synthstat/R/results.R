# Any synthstat function that returns a result, as a data frame with a headline.

measure <- function(path, ...) {
  reply <- call_python("measure", path, list(...))
  table <- receive_table(reply$table)
  structure(table, headline = reply$headline, class = c("synthstat_result", "data.frame"))
}

# A synds object, a data frame or a list of data frames.
send_sets <- function(x) {
  if (inherits(x, "synds")) x <- x$syn
  lapply(if (is.data.frame(x)) list(x) else unname(x), send_table)
}

print.synthstat_result <- function(x, ...) {
  writeLines(as.character(attr(x, "headline")))
  print(as.data.frame(x), row.names = FALSE, ...)
  invisible(x)
}

example_survey <- function() {
  receive_table(call_python("dataset", "election"))
}
