# Data frames cross as plain doubles, and get their types back from the original's columns.

# Any other attribute, such as names, could describe real records.
type_attributes <- c(
  "class", "tzone", "units", "label", "labels", "na_values", "na_range",
  "format.sas", "format.spss", "format.stata", "display_width"
)

send_table <- function(data, minnumlevels = 0) {
  columns <- Map(send_column, data, names(data), MoreArgs = list(minnumlevels = minnumlevels))
  list(.table = as.list(enc2utf8(names(data))), columns = unname(columns))
}

send_column <- function(x, name, minnumlevels) {
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (!is.atomic(x) || is.complex(x) || is.raw(x) || NCOL(x) > 1) {
    stop("The column '", name, "' is not a plain vector. Flatten it or drop it.", call. = FALSE)
  }
  values <- as.vector(unclass(x))
  parcel <- function(type, values, ...) list(type = type, values = as.array(as.double(values)), ...)
  coded <- function(type, levels, values) {
    levels <- levels[!is.na(levels)]
    labels <- if (is.character(levels)) enc2utf8(levels) else levels
    parcel(type, match(values, levels), levels = as.list(labels))
  }
  if (is.factor(x)) {
    coded(if (is.ordered(x)) "ordered" else "factor", levels(x), as.character(x))
  } else if (is.character(values)) {
    coded("character", unique(values), values)
  } else if (inherits(x, "integer64")) {
    parcel("integer64", values)
  } else if (inherits(x, "Date")) {
    parcel("date", values)
  } else if (inherits(x, "POSIXct")) {
    parcel("time", values, zone = time_zone(x))
  } else if (is.numeric(values) && stands_for_categories(x, values, minnumlevels)) {
    coded("factor", sort(unique(c(values, unname(attr(x, "labels", exact = TRUE))))), values)
  } else {
    parcel(typeof(values), values)
  }
}

stands_for_categories <- function(x, values, minnumlevels) {
  distinct <- unique(values[!is.na(values)])
  length(distinct) > 1 &&
    (length(distinct) <= minnumlevels || all(distinct %in% attr(x, "labels", exact = TRUE)))
}

time_zone <- function(x) {
  known <- intersect(c(attr(x, "tzone"), Sys.getenv("TZ")), OlsonNames())
  c(known, "UTC")[1]
}

receive_table <- function(table, like = NULL) {
  names <- unlist(table$names)
  columns <- Map(function(column, name) receive_column(column, like[[name]]), table$columns, names)
  list2DF(stats::setNames(columns, names))
}

receive_column <- function(column, like) {
  values <- as.vector(column$values)
  levels <- unlist(column$levels)
  if (column$type == "integer64") {
    loadNamespace("bit64") # without its methods, R would show the bits as tiny doubles
    return(with_type_of(structure(values, class = "integer64"), if (inherits(like, "integer64")) like))
  }
  values[is.nan(values)] <- NA
  has_labels <- column$type %in% c("factor", "ordered")
  # A protection may have cut numbers or dates into classes.
  was_number <- mode(like) == "numeric" && !inherits(like, c("factor", "haven_labelled"))
  if (has_labels && is.character(levels) && was_number) like <- NULL
  if (is.factor(like) || (is.null(like) && has_labels)) {
    return(receive_factor(as.integer(values), as.character(levels), column$type, like))
  }
  if ("levels" %in% names(column)) values <- c(levels, NA)[values]
  if (is.null(like)) {
    return(switch(column$type,
      logical = as.logical(values),
      date = .Date(values / 86400),
      time = .POSIXct(values, if (column$zone %in% OlsonNames()) column$zone else "UTC"),
      duration = .difftime(values, "secs"),
      values
    ))
  }
  if (inherits(like, "POSIXlt")) like <- as.POSIXct(like)
  if (inherits(like, "Date")) values <- values / 86400
  if (inherits(like, "integer64")) {
    return(if (is_whole(values, 2^63)) with_type_of(bit64::as.integer64(values), like) else values)
  }
  if (is.integer(like) && !is_whole(values, 2^31)) {
    return(values)
  }
  storage.mode(values) <- typeof(like)
  with_type_of(with_tags_of(values, like), like)
}

is_whole <- function(values, limit) {
  is.numeric(values) && all(values == round(values) & abs(values) < limit, na.rm = TRUE)
}

receive_factor <- function(codes, levels, type, like) {
  if (anyNA(levels(like)) && all(levels %in% levels(like))) {
    codes <- match(levels[codes], levels(like))
    levels <- levels(like)
  }
  x <- structure(codes, levels = levels, class = c(if (type == "ordered") "ordered", "factor"))
  with_type_of(x, like)
}

with_type_of <- function(x, like) {
  for (name in intersect(type_attributes, names(attributes(like)))) {
    attr(x, name) <- attr(like, name, exact = TRUE)
  }
  x
}

# Stata's and SAS's kinds of missing value are bits of an NA. They return in their real shares.
with_tags_of <- function(values, like) {
  if (inherits(like, "haven_labelled") && is.double(like)) {
    gaps <- unclass(like)[is.na(unclass(like))]
    wanted <- is.na(values)
    if (length(gaps)) values[wanted] <- gaps[sample.int(length(gaps), sum(wanted), replace = TRUE)]
  }
  values
}
