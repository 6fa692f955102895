# From synthpop's names of methods and options to synthstat's objects.

same_names <- function(...) stats::setNames(c(...), c(...))

neural_options <- same_names("width", "epochs", "max_seconds", "device")

# For each method, synthstat's name of each option.
method_options <- list(
  cart = c(minbucket = "minbucket", cp = "cp", draw = "draw"),
  guarded = same_names("minbucket"),
  ctree = c(minbucket = "minbucket", mincriterion = "mincriterion"),
  survctree = c(minbucket = "minbucket"),
  bag = c(ntree = "ntree", nodesize = "minbucket"),
  rf = c(ntree = "ntree", nodesize = "minbucket", mtry = "mtry"),
  ranger = c(num.trees = "ntree", min.bucket = "minbucket", mtry = "mtry"),
  catall = c(priorn = "priorn", structzero = "structzero"),
  ipf = c(
    priorn = "priorn", structzero = "structzero", gmargins = "gmargins", othmargins = "othmargins"
  ),
  ipso = same_names("y", "x", "variant", "similarity", "comp_corr", "romm", "clusters", "bounds", "as_float"),
  fleishman = same_names("skewness", "kurtosis"),
  smote = same_names("neighbours"),
  pseudolikelihood = same_names("components", "iterations", "log"),
  dummy = same_names("domain"),
  dphistogram = same_names("epsilon", "domain", "budget"),
  mst = same_names("epsilon", "delta", "domain", "budget"),
  aim = same_names("epsilon", "delta", "domain", "budget", "workload", "max_cells"),
  autoregressive = neural_options, autoencoder = neural_options, ctgan = neural_options,
  dpgan = same_names("epsilon", "delta", "domain", "budget", "steps", "width", "device")
)

class_names <- c(
  ipso = "IPSO", pseudolikelihood = "PseudoLikelihood",
  dphistogram = "DPHistogram", mst = "MST", aim = "AIM", ctgan = "CTGAN", dpgan = "DPGAN"
)

# These only tune R's own fitting routines.
needless_options <- c(
  "cart.xval", "catall.maxtable", paste0("ipf.", c("maxtable", "max.its", "tol", "print.its")),
  outer(c("polyreg", "polr"), c("maxit", "trace", "MaxNWts"), paste, sep = ".")
)

check_options <- function(options) {
  known <- unlist(Map(
    function(method, names) paste(method, names(names), sep = "."),
    names(method_options), method_options
  ))
  given <- if (is.null(names(options))) rep("", length(options)) else names(options)
  unknown <- setdiff(given, c(known, needless_options))
  if (length(unknown)) {
    stop(
      "synthstat has no argument ", toString(sQuote(unknown, FALSE)), ". Its method options are ",
      toString(known), ".",
      call. = FALSE
    )
  }
}

# The name of each column's method, or NA where the one name that was given applies.
methods_by_column <- function(method, data, default.method, event, denom) {
  if (!is.character(method) || anyNA(method) || !length(method) %in% c(1, ncol(data))) {
    stop("`method` must be one name, or one for each column.", call. = FALSE)
  }
  if (length(method) > 1 && setequal(names(method), names(data))) method <- method[names(data)]
  chosen <- stats::setNames(rep_len(unname(method), ncol(data)), names(data))
  if (!identical(default.method, eval(formals(syn)$default.method))) {
    generic <- chosen == "parametric"
    chosen[generic] <- default.method[vapply(data[generic], parametric_kind, 1)]
  } else if (length(method) == 1) {
    chosen[] <- NA
  }
  chosen[chosen %in% c("constant", "collinear")] <- NA
  chosen[column_names(names(event), data, "event")] <- "survctree"
  chosen[column_names(unlist(event), data, "event")] <- NA
  chosen[column_names(names(denom), data, "denom")] <- "logreg"
  chosen
}

parametric_kind <- function(x) {
  if (!(is.factor(x) || is.character(x) || is.logical(x))) {
    return(1)
  }
  if (length(unique(x)) <= 2) 2 else if (is.ordered(x)) 4 else 3
}

describe_method <- function(method, column, block, data, settings) {
  if (method == "") {
    return("keep")
  }
  if (startsWith(method, "~")) {
    return(describe_formula(substring(method, 2)))
  }
  if (startsWith(method, "nested.")) {
    return(python_object("methods.Nested", list(group = substring(method, 8))))
  }
  arguments <- options_of(method, settings$options, block, data)
  partner <- function(partners) column_names(partners[[column]], data, "event or denom")
  if (method == "survctree" && column %in% names(settings$event)) {
    arguments$event <- partner(settings$event)
  }
  if (column %in% names(settings$denom)) arguments$denom <- partner(settings$denom)
  if (method %in% c("catall", "ipf")) {
    arguments$numtocat <- or_none(settings$groups[intersect(names(settings$groups), block)])
  }
  if (!length(arguments)) {
    return(method)
  }
  capitalised <- paste0(toupper(substr(method, 1, 1)), substring(method, 2))
  python_object(paste0("methods.", c(stats::na.omit(class_names[method]), capitalised)[1]), arguments)
}

# Bands made by cut() are a function of one column, and so can be looked up from it.
describe_formula <- function(formula) {
  banded <- regmatches(formula, regexec("^ *I\\( *cut\\( *([[:alnum:]._]+) *,", formula))[[1]]
  if (length(banded)) {
    python_object("methods.Nested", list(group = banded[2]))
  } else {
    python_object("methods.Passive", list(formula = formula))
  }
}

options_of <- function(method, options, block, data) {
  known <- method_options[[method]]
  in_r <- paste(method, names(known), sep = ".")
  given <- in_r %in% names(options) & length(known) > 0
  arguments <- stats::setNames(lapply(options[in_r[given]], as_count), known[given])
  if (length(arguments$structzero)) {
    arguments$structzero <- unname(lapply(arguments$structzero, describe_zero, data = data))
  }
  if (length(arguments$othmargins)) {
    arguments$othmargins <- lapply(unname(arguments$othmargins), function(margin) {
      as.list(if (is.numeric(margin)) block[margin] else margin)
    })
  }
  for (name in intersect(names(arguments), c("similarity", "comp_corr", "skewness", "kurtosis"))) {
    given <- options[[paste(method, name, sep = ".")]]
    if (!is.null(names(given))) arguments[[name]] <- as.list(given)
  }
  if (length(arguments$bounds)) arguments$bounds <- lapply(arguments$bounds, describe_bounds)
  if (length(arguments$domain)) arguments$domain <- lapply(arguments$domain, describe_extent)
  if (is.list(arguments$workload)) arguments$workload <- lapply(unname(arguments$workload), as.list)
  arguments
}

describe_bounds <- function(ends) as_values(replace(ends, is.infinite(ends), NA))

# Two numbers or dates are bounds. Anything else, and any list without names, gives levels.
describe_extent <- function(extent) {
  if (is.list(extent) && any(c("low", "levels") %in% names(extent))) {
    parts <- lapply(extent, as_values)
    is_single <- lengths(parts) == 1 & names(parts) != "levels"
    return(replace(parts, is_single, lapply(parts[is_single], `[[`, 1)))
  }
  values <- as_values(extent)
  is_scale <- is.numeric(extent) || inherits(extent, c("Date", "POSIXct"))
  if (is_scale && length(extent) == 2) stats::setNames(values, c("low", "high")) else values
}

describe_zero <- function(zero, data) {
  Map(function(values, column) {
    is_position <- is.numeric(values) && is.factor(data[[column]])
    as_values(if (is_position) levels(data[[column]])[values] else values)
  }, zero, names(zero))
}
