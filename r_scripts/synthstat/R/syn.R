# synthpop's syn() and syn.strata(), carried out by the native engine.

syn <- function(data, method = "auto", visit.sequence = seq_len(ncol(data)),
                predictor.matrix = NULL, m = 1, k = nrow(data), proper = FALSE,
                minnumlevels = 1, maxfaclevels = 60, rules = NULL, rvalues = NULL,
                cont.na = NULL, semicont = NULL, smoothing = NULL, event = NULL, denom = NULL,
                drop.not.used = FALSE, drop.pred.only = FALSE,
                default.method = c("normrank", "logreg", "polyreg", "polr"),
                numtocat = NULL, catgroups = rep(5, length(numtocat)), models = FALSE,
                print.flag = TRUE, seed = "sample", ...,
                require = NULL, combinations = NULL, identifiers = NULL,
                strata = NULL, minstratumsize = NULL,
                weights = NULL, weighting = NULL, design = NULL, calibrate = NULL,
                groups = NULL, time = NULL, fake = NULL) {
  if (is.matrix(data)) data <- as.data.frame(data)
  # Whoever tunes the trees means to use them.
  if (missing(method) && any(startsWith(as.character(names(list(...))), "cart."))) method <- "cart"
  private <- names_private_method(method)
  needs_no_rows <- private || identical(method, "dummy")
  if (!is.data.frame(data) || !(all(dim(data)) || (ncol(data) && needs_no_rows))) {
    stop("`data` must be a data frame with at least one row and column.", call. = FALSE)
  }
  check_options(list(...))
  if (isTRUE(models)) warning("synthstat does not return models: they hold real data.", call. = FALSE)
  chosen <- methods_by_column(method, data, default.method, event, denom)
  default <- if (length(method) == 1) method else "auto"
  visited <- column_names(visit.sequence, data, "visit.sequence")
  predictors <- predictors_by_column(predictor.matrix, data, chosen, visited)
  strata <- column_names(strata, data, "strata")
  used <- c(visited, unlist(predictors[visited]), column_names(unlist(event), data, "event"), strata, weights, groups, time)
  columns <- if (drop.not.used) intersect(names(data), used) else names(data)
  # What a private method does, and what its result holds, must not follow from the rows.
  public <- if (private) list2DF(lapply(data, function(x) numeric())) else data
  cont.na <- missing_codes(cont.na, public)
  seed <- settle_seed(seed)

  settings <- list(
    options = list(...), event = event, denom = denom,
    groups = groups_by_column(numtocat, catgroups, data)
  )
  reply <- call_python("synthesize", list(
    data = send_table(data[columns], minnumlevels),
    method = utils::modifyList(
      describe_methods(chosen[columns], default, data, settings), describe_fakes(fake, data)
    ),
    groups = if (!is.null(groups)) as.list(column_names(groups, data, "groups")), time = time,
    visit_sequence = if (!missing(visit.sequence)) as.list(visited),
    predictors = or_none(predictors[intersect(names(predictors), columns)]),
    m = if (isTRUE(m == 0)) 1L else as_count(m), k = if (!missing(k)) as_count(k), proper = proper,
    seed = as_count(trunc(seed) %% 2^31),
    cont_na = or_none(lapply(numeric_codes(cont.na[columns], public, minnumlevels), as_values)),
    semicont = or_none(lapply(semicont, as_values)),
    smoothing = or_none(smoothing[smoothing != ""]),
    rules = describe_rules(rules, rvalues, require, combinations, data),
    identifiers = identifier_names(identifiers, chosen[columns], data),
    strata = as.list(strata), minstratumsize = as_count(minstratumsize),
    weights = describe_weights(weights, weighting, design, calibrate)
  ))

  like <- if (is.null(reply$privacy)) data else receive_table(reply$sets[[1]])[0, , drop = FALSE]
  result <- as_synds(reply, like, chosen, drop.pred.only, list(
    call = without_data(match.call()), m = m, n = if (is.null(reply$privacy)) nrow(data) else reply$n,
    k = reply$k, proper = proper, seed = seed, privacy = reply$privacy,
    cont.na = cont.na, semicont = semicont, rules = rules, rvalues = rvalues,
    weights = weights, options = list(...)
  ))
  announce(result, unvisited = setdiff(columns, used), print.flag)
  result
}

syn.strata <- function(data, strata = NULL, minstratumsize = NULL, tab.strataobs = TRUE,
                       tab.stratasyn = FALSE, ...) {
  is_vector <- length(strata) == nrow(data) && !all(strata %in% names(data))
  if (!length(strata) || !(is_vector || is.character(strata))) {
    stop("`strata` must name columns, or have a value for each row.", call. = FALSE)
  }
  result <- if (is_vector) {
    syn_by_vector(data, strata, minstratumsize, ...)
  } else {
    syn(data, ..., strata = strata, minstratumsize = minstratumsize)
  }
  result$call <- without_data(match.call(), "syn.strata")
  result
}

# The vector is a last column while the rows are drawn, and is not released.
syn_by_vector <- function(data, strata, minstratumsize, ...) {
  name <- make.unique(c(names(data), "stratum"))[ncol(data) + 1]
  data[[name]] <- factor(strata, exclude = NULL)
  given <- list(...)
  if (length(given[["method"]]) > 1) given$method <- c(given$method, stats::setNames("sample", name))
  if (!is.null(given$predictor.matrix)) given$predictor.matrix <- cbind(rbind(given$predictor.matrix, 0), 0)
  result <- do.call(syn, c(list(data), given, list(strata = name, minstratumsize = minstratumsize)))
  others <- setdiff(names(result$method), name)
  order <- intersect(names(result$visit.sequence), others)
  result[c("method", "cont.na", "predictor.matrix", "visit.sequence", "obs.vars")] <- list(
    result$method[others], result$cont.na[others], result$predictor.matrix[others, others, drop = FALSE],
    stats::setNames(match(order, others), order), setdiff(result$obs.vars, name)
  )
  if (result$m) with_sets(result, lapply(sets_of(result), `[`, others)) else result
}

# For each column, a kind of made-up field and perhaps a locale.
describe_fakes <- function(fake, data) {
  column_names(names(fake), data, "fake")
  lapply(fake, \(x) python_object("methods.Fake", list(kind = x[[1]], locale = if (length(x) > 1) x[[2]])))
}

column_names <- function(columns, data, argument) {
  found <- if (is.numeric(columns)) names(data)[columns] else as.character(columns)
  if (length(unknown <- as.character(columns)[!found %in% names(data)])) {
    stop("`", argument, "` names ", toString(unknown), ", which `data` lacks.", call. = FALSE)
  }
  unname(found)
}

settle_seed <- function(seed) {
  if (identical(seed, "sample") || identical(is.na(seed), TRUE)) seed <- sample.int(1e9, 1)
  if (!is.numeric(seed) || length(seed) != 1) stop("`seed` must be a whole number.", call. = FALSE)
  set.seed(seed) # as synthpop does, so that the rest of a script is repeatable too
  seed
}

describe_methods <- function(chosen, default, data, settings) {
  describe <- function(method, column) {
    block <- names(chosen)[ifelse(is.na(chosen), default, chosen) == method]
    describe_method(method, column, block, data, settings)
  }
  named <- chosen[!is.na(chosen) & chosen != "identifier"]
  c(stats::setNames(Map(describe, named, names(named)), names(named)), list(.others = describe(default, "")))
}

predictors_by_column <- function(matrix, data, chosen, visited) {
  if (is.null(matrix)) {
    return(list())
  }
  if (!identical(dim(matrix), rep(ncol(data), 2))) {
    stop("`predictor.matrix` must have a row and a column for each column of `data`.", call. = FALSE)
  }
  # As in synthpop, a predictor that is visited later is ignored.
  turn <- ifelse(chosen %in% "", 0, match(names(data), union(visited, names(data))))
  rows <- lapply(seq_along(data), \(row) as.list(names(data)[matrix[row, ] != 0 & turn < turn[row]]))
  stats::setNames(rows, names(data))[!chosen %in% ""]
}

groups_by_column <- function(numtocat, catgroups, data) {
  grouped <- column_names(numtocat, data, "numtocat")
  stats::setNames(lapply(rep_len(catgroups, length(grouped)), as_count), grouped)
}

# An entry for each column, as synthpop's measures expect. SPSS's declared codes are included.
missing_codes <- function(cont.na, data) {
  column_names(names(cont.na), data, "cont.na")
  Map(function(x, name) {
    values <- as.vector(unclass(x))
    declared <- if (inherits(x, "haven_labelled_spss") && is.numeric(values)) sort(values[is.na(x)])
    unique(c(NA, cont.na[[name]], declared))
  }, data, names(data))
}

numeric_codes <- function(cont.na, data, minnumlevels) {
  cont.na <- cont.na[lengths(cont.na) > 1]
  cont.na[!vapply(data[names(cont.na)], \(x) stands_for_categories(x, unclass(x), minnumlevels), NA)]
}

identifier_names <- function(identifiers, chosen, data) {
  marked <- names(chosen)[chosen %in% "identifier"]
  if (!is.null(identifiers) || length(marked)) {
    as.list(union(marked, column_names(identifiers, data, "identifiers")))
  }
}
