# Disclosure control for a synds, with the arguments of synthpop's sdc().

sdc <- function(object, data, keys = NULL, prefix = NULL, suffix = NULL, label = NULL,
                rm.uniques.in.orig = FALSE, rm.replicated.uniques = FALSE, recode.vars = NULL,
                bottom.top.coding = NULL, recode.exclude = NULL, smooth.vars = NULL,
                weights = NULL) {
  if (!inherits(object, "synds") || !length(object$syn)) {
    stop("`object` must be a result of syn() with at least one set.", call. = FALSE)
  }
  object <- code_extremes(object, recode.vars, bottom.top.coding, recode.exclude)
  if (length(smooth.vars)) {
    object <- protect(
      object, "smooth",
      data = send_release(object), columns = as.list(smooth.vars),
      original = if (is.null(object$privacy)) send_table(data), seed = sample.int(1e9, 1)
    )
  }
  # After any change of values, so that none is left in what is released.
  if (rm.uniques.in.orig || rm.replicated.uniques) {
    object <- protect(
      object, "remove_replicated_uniques",
      original = send_table(data), synthetic = send_release(object), keys = as_columns(keys, data),
      in_original = if (rm.uniques.in.orig) "present" else "unique", weights = weights
    )
  }
  with_sets(object, lapply(sets_of(object), mark, prefix, suffix, label))
}

code_extremes <- function(object, columns, limits, excluded) {
  limits <- for_each_column(limits, columns, "bottom.top.coding")
  if (!is.null(excluded)) excluded <- for_each_column(excluded, columns, "recode.exclude")
  if (any(lengths(limits) != 2)) {
    stop("`bottom.top.coding` needs a bottom and a top, or NA, for each column.", call. = FALSE)
  }
  for (i in seq_along(columns)) {
    codes <- c(excluded[[i]], object$cont.na[[columns[i]]])
    codes <- stats::setNames(list(as_values(codes[!is.na(codes)])), columns[i])
    for (end in which(!is.na(limits[[i]]))) {
      object <- protect(
        object, c("bottom_code", "top_code")[end],
        data = send_release(object), columns = columns[i], at = as_values(limits[[i]])[[end]],
        cont_na = codes
      )
    }
  }
  object
}

for_each_column <- function(values, columns, argument) {
  if (!is.list(values) && length(values)) values <- list(values)
  if (length(values) != length(columns)) {
    stop("`", argument, "` needs one entry for each of `recode.vars`.", call. = FALSE)
  }
  values
}

protect <- function(object, .name, ...) {
  reply <- call_python("run", paste0("sdc.", .name), list(...))$release
  notes <- as_notes(reply$notes)
  cautions <- notes[notes$kind != "protected", ]
  if (nrow(cautions)) warning(paste(note_lines(cautions), collapse = "\n"), call. = FALSE)
  object$notes <- rbind(object$notes, notes)
  with_sets(object, Map(receive_table, reply$sets, sets_of(object)))
}

mark <- function(set, prefix, suffix, label) {
  names(set) <- paste0(prefix, names(set), suffix)
  if (is.null(label)) return(set)
  if ("flag" %in% names(set)) stop("The data already have a column 'flag'.", call. = FALSE)
  cbind(flag = label, set)
}

sets_of <- function(object) if (is.data.frame(object$syn)) list(object$syn) else object$syn

with_sets <- function(object, sets) {
  object$syn <- if (is.data.frame(object$syn)) sets[[1]] else sets
  object
}
