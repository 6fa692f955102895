# The report for a review board.

report <- function(object, data, file = NULL, keys = NULL, targets = NULL, holdout = NULL,
                   models = NULL, by = NULL, require = NULL, combinations = NULL, weights = NULL,
                   cont.na = NULL, measures = NULL, thresholds = NULL, min_count = 10,
                   title = "Synthetic data report", purpose = NULL, recipients = NULL,
                   groups = NULL, time = NULL) {
  is_several <- !inherits(object, c("synds", "data.frame")) && !is.null(names(object))
  candidates <- if (is_several) object else list(synthetic = object)
  first <- if (inherits(candidates[[1]], "synds")) candidates[[1]]
  if (inherits(models, "formula")) models <- list(models)
  reply <- call_python(
    "report",
    list(
      original = send_table(data), synthetic = lapply(candidates, send_release, cont.na),
      keys = as.list(column_names(keys, data, "keys")),
      targets = as.list(column_names(targets, data, "targets")),
      holdout = if (!is.null(holdout)) send_table(holdout),
      models = or_none(unname(lapply(models, as_formula_text))),
      by = or_none(unname(lapply(by, as.list))),
      rules = describe_rules(first$rules, first$rvalues, require, combinations, data),
      weights = if (is.null(weights)) first$weights else weights,
      measures = or_none(as.list(measures)), thresholds = or_none(as.list(thresholds)),
      min_count = as_count(min_count), title = title, purpose = purpose, recipients = recipients,
      groups = or_none(as.list(groups)), time = time
    ),
    lapply(candidates, methods_in_order),
    as.list(path.expand(as.character(file)))
  )
  structure(
    receive_table(reply$table),
    summary = reply$text, thresholds_met = reply$met, class = c("synthstat_report", "data.frame")
  )
}

methods_in_order <- function(x) {
  if (inherits(x, "synds") && is.null(dim(x$method))) {
    method <- x$method[union(names(x$visit.sequence), names(x$method))]
    method[startsWith(method, "~")] <- "passive"
    method[method == "identifier"] <- "fresh"
    as.list(replace(method, method == "", "keep"))
  }
}

print.synthstat_report <- function(x, ...) {
  if (is.null(attr(x, "summary"))) NextMethod() else writeLines(attr(x, "summary"))
  invisible(x)
}
