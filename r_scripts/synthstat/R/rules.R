# Edit rules, and their audit.

describe_rules <- function(rules, rvalues, require, combinations, data) {
  unused <- names(rules)[vapply(rules, identical, NA, "")]
  rules <- rules[!names(rules) %in% unused]
  rvalues <- rvalues[!names(rvalues) %in% unused]
  if (!setequal(names(rules), names(rvalues)) || length(rules) != length(names(rvalues))) {
    stop("`rules` and `rvalues` must be lists that name the same columns.", call. = FALSE)
  }
  rules <- rules[order(as.character(names(rules)))]
  rvalues <- rvalues[order(as.character(names(rvalues)))]
  if (is.character(combinations)) combinations <- list(combinations)
  unname(c(
    list(),
    unlist(Map(describe_fixed, names(rules), rules, rvalues, list(data)), recursive = FALSE),
    lapply(require, function(text) python_object("rules.Require", list(condition = text))),
    lapply(combinations, function(x) python_object("rules.Combinations", list(columns = as.list(x))))
  ))
}

describe_fixed <- function(column, conditions, values, data) {
  if (is.character(values)) {
    values[values == "NA"] <- NA
    if (is.numeric(data[[column]])) values <- utils::type.convert(values, as.is = TRUE)
  }
  if (!length(values) %in% c(1, length(conditions))) {
    stop("`rvalues` must give '", column, "' one value for each of its rules.", call. = FALSE)
  }
  Map(function(when, value) {
    python_object("rules.Fixed", list(column = column, value = value, when = when))
  }, conditions, as_values(values))
}

audit <- function(data, rules = NULL, rvalues = NULL, require = NULL, combinations = NULL,
                  original = NULL, groups = NULL, time = NULL) {
  run(
    "rules.audit",
    frame = send_sets(data),
    rules = describe_rules(rules, rvalues, require, combinations, list()),
    original = if (!is.null(original)) send_table(original),
    groups = or_none(as.list(groups)), time = time
  )
}
