# Differentially private methods, whose results take nothing from the original's columns.

names_private_method <- function(method) {
  is.character(method) && any(grepl("^\\s*(dphistogram|mst|aim|dpgan)\\b", method, ignore.case = TRUE))
}

guarantee <- function(privacy) {
  sprintf(
    "Differentially private: epsilon %g and delta %g for %s. No seed fixes the noise.",
    privacy$epsilon, privacy$delta, privacy$unit
  )
}
