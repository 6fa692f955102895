# Any synthstat function, with its result as R users would have it.

run <- function(.path, ..., .like = NULL) {
  reply <- call_python("run", .path, list(...))
  if (!is.null(reply[["release"]])) return(receive_release(reply[["release"]]))
  if (!is.null(reply[["frame"]])) return(receive_table(reply[["frame"]], .like))
  if (!is.null(reply[["files"]])) return(invisible(unlist(reply[["files"]])))
  table <- receive_table(reply$table)
  notes <- as_notes(reply$notes)
  if (nrow(notes)) warning(paste(note_lines(notes), collapse = "\n"), call. = FALSE)
  structure(
    table,
    headline = sub(" The worst:$", "", reply$headline), figures = unlist(reply$figures),
    records = if (!is.null(reply$records)) receive_table(reply$records),
    notes = notes, class = c("synthstat_result", "data.frame")
  )
}

# The same, for arguments that are still as R has them.
run_with <- function(.path, arguments, ...) {
  do.call(run, c(list(.path), list(...), lapply(arguments, as_argument)))
}

as_argument <- function(x) {
  if (is.data.frame(x)) return(send_table(x))
  if (inherits(x, "synds")) return(send_release(x))
  if (inherits(x, "formula")) return(deparse1(x))
  if (is.list(x) && !is.null(x[[".object"]])) return(x)
  if (is.list(x)) return(lapply(x, as_argument))
  values <- stats::setNames(as_values(x), names(x))
  if (is.null(x)) NULL else if (length(x) == 1 && is.null(names(x))) values[[1]] else values
}

# A synds for sets whose original is not at hand.
receive_release <- function(reply) {
  receive <- \(set) if (is.null(set[["linked"]])) receive_table(set) else lapply(set$linked, receive_table)
  sets <- lapply(reply$sets, receive)
  structure(class = c("synthstat_synds", "synds"), list(
    syn = if (length(sets) == 1) sets[[1]] else sets, m = length(sets), n = reply$n, k = reply$k,
    proper = reply$proper, method = vapply(as.character(unlist(reply$kept)), \(name) "", ""),
    cont.na = lapply(reply$cont_na, unlist), privacy = reply$privacy, facts = reply$facts,
    notes = as_notes(reply$notes)
  ))
}

# A synds object, a data frame or a list of data frames.
send_sets <- function(x) {
  if (inherits(x, "synds")) x <- x$syn
  lapply(if (is.data.frame(x)) list(x) else unname(x), send_table)
}

# With what a synds, ours or synthpop's, says about how it was made.
send_release <- function(x, cont.na = NULL) {
  if (!inherits(x, "synds")) x <- list(syn = x, proper = FALSE)
  method <- rbind(x$method)
  codes <- lapply(if (is.null(cont.na)) x$cont.na else cont.na, \(v) as_values(v[!is.na(v)]))
  frames <- send_sets(x$syn)
  columns <- unlist(frames[[1]]$.table)
  release <- python_object("Synthesis.from_frames", list(
    frames = frames, n = if (length(x$n)) as_count(sum(x$n)), proper = x$proper[1],
    kept = as.list(intersect(colnames(method)[method[1, ] == ""], columns)),
    privacy = x[["privacy"]],
    cont_na = or_none(codes[lengths(codes) > 0 & names(codes) %in% columns])
  ))
  c(release, list(facts = or_none(x$facts)))
}

print.synthstat_result <- function(x, ...) {
  writeLines(as.character(attr(x, "headline")))
  print(as.data.frame(x), row.names = FALSE, ...)
  if (length(attr(x, "figures"))) print(attr(x, "figures"))
  invisible(x)
}
