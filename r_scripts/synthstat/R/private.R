# Differentially private methods, whose results take nothing from the original's columns.

names_private_method <- function(method) {
  is.character(method) && any(grepl("^\\s*(dphistogram|mst|aim|dpgan)\\b", method, ignore.case = TRUE))
}

# A table without rows, whose columns have the types that Python drew.
types_in <- function(table) {
  columns <- lapply(table$columns, function(column) {
    switch(column$type,
      factor = factor(),
      ordered = factor(ordered = TRUE),
      logical = logical(),
      date = Sys.Date()[0],
      time = .POSIXct(numeric(), "UTC"),
      numeric()
    )
  })
  list2DF(stats::setNames(columns, unlist(table$names)))
}

guarantee <- function(privacy) {
  sprintf(
    "Differentially private: epsilon %g and delta %g for %s. No seed fixes the noise.",
    privacy$epsilon, privacy$delta, privacy$unit
  )
}
