quiet_syn <- function(...) suppressWarnings(syn(..., print.flag = FALSE))

with_gaps <- function(x) replace(x, seq(1, length(x), by = 7), NA)
