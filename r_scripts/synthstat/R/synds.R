# The result, with the fields that synthpop's functions read.

as_synds <- function(reply, data, chosen, drop_kept, fields) {
  order <- unlist(reply$order)
  columns <- intersect(names(data), order)
  method <- stats::setNames(unlist(reply$methods), order)[columns]
  kept <- columns[method == "keep"]
  as_written <- method %in% c("keep", "nested", "passive")
  method[as_written] <- chosen[columns[as_written]]
  method[method %in% c("lookup", "derived")] <- "collinear"
  method[method %in% c("fresh", "fake")] <- "identifier"
  if (drop_kept) columns <- setdiff(columns, kept)
  # The value labels of an identifier are the real identifiers.
  for (name in names(method)[method == "identifier"]) attr(data[[name]], "labels") <- NULL

  sets <- lapply(reply$sets, function(table) {
    set <- receive_table(table, like = data)
    set[kept] <- lapply(data[kept], unname)
    set[columns]
  })
  predictors <- stats::setNames(reply$predictors, order)[columns]
  matrix <- do.call(rbind, lapply(predictors, function(used) as.numeric(columns %in% unlist(used))))
  colnames(matrix) <- columns
  order <- intersect(order, columns)
  fields$cont.na <- fields$cont.na[columns]
  parts <- list(
    syn = if (fields$m == 1) sets[[1]] else if (fields$m > 1) sets,
    method = method[columns],
    visit.sequence = stats::setNames(match(order, columns), order),
    predictor.matrix = matrix,
    obs.vars = names(data),
    facts = reply$facts,
    notes = as_notes(reply$notes)
  )
  structure(c(fields, parts), class = c("synthstat_synds", "synds"))
}

as_notes <- function(notes) {
  part <- function(position) vapply(notes, function(note) note[[position]], "")
  data.frame(column = part(1), kind = part(2), message = part(3))
}

# do.call() puts values into the call, where print() and saveRDS() would expose them.
without_data <- function(call, name = "syn") {
  call[[1]] <- as.name(name)
  if (!is.name(call$data)) call$data <- as.name("data")
  call
}

note_lines <- function(notes) {
  paste0(notes$column, ifelse(nzchar(notes$column), ": ", ""), notes$message)
}

announce <- function(result, unvisited, print.flag) {
  unvisited <- setdiff(unvisited, names(result$method)[result$method %in% c("", "identifier")])
  lines <- c(
    if (length(unvisited)) {
      paste(toString(unvisited), 'were synthesised last. Only the method "" copies a column.')
    },
    utils::head(note_lines(result$notes), 3),
    if (nrow(result$notes) > 3) "... and more in $notes."
  )
  if (length(lines)) warning(paste(lines, collapse = "\n"), call. = FALSE)
  if (print.flag) message(headline(result))
}

headline <- function(x) {
  made <- sprintf("Synthesis: %d set(s) of %d rows", x$m, x$k)
  if (!is.null(x$seed)) made <- sprintf("%s, seed %.0f", made, x$seed)
  paste(c(made, guarantee(x$privacy)), collapse = "\n")
}

print.synthstat_synds <- function(x, ...) {
  writeLines(headline(x))
  if (x$m > 0) {
    writeLines("\nThe first rows ($syn):")
    first <- if (x$m == 1) x$syn else x$syn[[1]]
    print(if (is.data.frame(first)) utils::head(first) else lapply(first, utils::head), ...)
  }
  if (length(x$visit.sequence)) {
    writeLines("\nMethods, in order of visit:")
    print(x$method[x$visit.sequence])
  }
  if (nrow(x$notes)) writeLines(c("\nNotes:", paste("-", note_lines(x$notes))))
  invisible(x)
}
