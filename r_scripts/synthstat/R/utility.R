# Utility measures and model fits. As in synthpop, the synthetic data come first.

compare_tables <- function(path, object, data, cont.na, ...) {
  run(path, original = send_table(data), synthetic = send_release(object, cont.na), ...)
}

as_columns <- function(vars, data) or_none(as.list(column_names(vars, data, "vars")))

as_formula_text <- function(formula) if (is.character(formula)) formula else deparse1(formula)

utility_table <- function(object, data, vars, ngroups = 5, cont.na = NULL, weights = NULL,
                          useNA = TRUE) {
  compare_tables(
    "utility.table", object, data, cont.na,
    columns = as_columns(vars, data), ngroups = as_count(ngroups), weights = weights, use_na = useNA
  )
}

utility_tables <- function(object, data, ways = 2, vars = NULL, involving = NULL, ngroups = 5,
                           cont.na = NULL, weights = NULL, useNA = TRUE) {
  compare_tables(
    "utility.tables", object, data, cont.na,
    ways = as_count(ways), columns = as_columns(vars, data), involving = involving,
    ngroups = as_count(ngroups), weights = weights, use_na = useNA
  )
}

propensity <- function(object, data, model = "logit", maxorder = 1, vars = NULL, cont.na = NULL) {
  compare_tables(
    "utility.propensity", object, data, cont.na,
    model = model, maxorder = as_count(maxorder), columns = as_columns(vars, data)
  )
}

k_marginal <- function(object, data, ways = 2, by = NULL, vars = NULL, cont.na = NULL,
                       weights = NULL) {
  compare_tables(
    "utility.k_marginal", object, data, cont.na,
    ways = as_count(ways), by = by, columns = as_columns(vars, data), weights = weights
  )
}

ci_overlap <- function(object, data, formula, family = "gaussian", population = FALSE,
                       level = 0.95, cont.na = NULL, weights = NULL) {
  compare_tables(
    "utility.ci_overlap", object, data, cont.na,
    formula = as_formula_text(formula), family = family, population = population, level = level,
    weights = weights
  )
}

fit_synthetic <- function(formula, object, family = "gaussian", population = FALSE,
                          cont.na = NULL, weights = NULL, clusters = NULL, strata = NULL) {
  run(
    "fit",
    formula = as_formula_text(formula), synthetic = send_release(object, cont.na),
    family = family, population = population, weights = weights, clusters = clusters,
    strata = strata
  )
}

interval_overlap <- function(original, synthetic) {
  limits <- function(x) if (is.matrix(x)) t(unname(x)) else as.list(unname(x))
  call_python("call", "utility.interval_overlap", list(limits(original), limits(synthetic)))
}
