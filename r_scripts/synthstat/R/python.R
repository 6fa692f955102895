# Calls into Python, and descriptions of the objects that are to be built there.

loaded <- new.env()

bridge <- function() {
  if (is.null(loaded$bridge)) {
    if (!reticulate::py_module_available("synthstat")) {
      stop(
        "The Python that reticulate uses does not have the package synthstat. Install it there, ",
        "or set RETICULATE_PYTHON to a Python that has it and restart R.",
        call. = FALSE
      )
    }
    folder <- system.file("python", package = "synthstat")
    loaded$bridge <- reticulate::import_from_path("synthstat_bridge", folder)
  }
  loaded$bridge
}

call_python <- function(name, ...) {
  reply <- bridge()$guarded(name, list(...))
  if (!is.null(reply$error)) stop(reply$error, call. = FALSE)
  reply$value
}

python_object <- function(path, arguments = list()) {
  list(.object = path, arguments = arguments)
}

# R has no integer literals to speak of, and Python refuses 5.0 as a count.
as_count <- function(x) {
  if (is.numeric(x) && length(x) == 1 && isTRUE(x == round(x) && abs(x) < 2^31)) as.integer(x) else x
}

# A Python list even if there is one value, with None for NA.
as_values <- function(x) {
  if (is.factor(x) || inherits(x, c("Date", "POSIXct"))) x <- as.character(x)
  lapply(unname(x), function(value) if (!is.na(value)) as_count(value))
}

or_none <- function(x) if (length(x)) x
