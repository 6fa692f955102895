# Measures of disclosure risk.

cap <- function(object, data, keys, target, unmatched = "zero", ngroups = NULL, tolerance = NULL,
                cont.na = NULL) {
  compare_tables(
    "risk.cap", object, data, cont.na,
    keys = as_columns(keys, data), target = column_names(target, data, "target"),
    unmatched = unmatched, ngroups = as_count(ngroups), tolerance = tolerance
  )
}

bayesian_risk <- function(object, data, target, prior = "uniform", guesses = 21, method = NULL,
                          cont.na = NULL) {
  made <- if (inherits(object, "synds") && is.null(method)) how_made(object, data)
  if (!is.null(method)) made <- list(method = if (is.null(names(method))) method else as.list(method))
  compare_tables(
    "risk.bayesian", object, data, cont.na,
    target = as_columns(target, data), prior = if (is.character(prior)) prior else as.list(prior),
    guesses = as_count(guesses),
    method = made$method, visit_sequence = made$visit_sequence, predictors = made$predictors
  )
}

# The methods, order and predictors that a synds records.
how_made <- function(object, data) {
  if (!is.null(dim(object$method))) {
    stop("A result of synthpop's syn.strata() needs its `method` to be given.", call. = FALSE)
  }
  columns <- intersect(names(object$method), names(data))
  chosen <- object$method[columns]
  chosen[chosen %in% c("constant", "collinear", "nested", "survctree")] <- NA
  visited <- intersect(names(object$visit.sequence), columns)
  matrix <- object$predictor.matrix[columns, columns, drop = FALSE]
  list(
    method = describe_methods(chosen, "cart", data, list(options = object$options)),
    visit_sequence = as.list(visited),
    predictors = predictors_by_column(matrix, data[columns], chosen, visited)
  )
}

membership_risk <- function(object, data, holdout, h = NULL, vars = NULL, cont.na = NULL) {
  compare_tables(
    "risk.membership", object, data, cont.na,
    holdout = send_table(holdout), h = as_count(h), columns = as_columns(vars, data)
  )
}

exact_matches <- function(object, data, vars = NULL) {
  compare_tables("risk.exact_matches", object, data, NULL, columns = as_columns(vars, data))
}
