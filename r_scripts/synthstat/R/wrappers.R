# The functions whose other arguments go to Python under their own names.

wrapping <- function(path, wrapper) structure(wrapper, python = path)

of_both <- function(path) {
  wrapping(path, function(object, data, ...) {
    run_with(path, list(...), original = send_table(data), synthetic = send_release(object))
  })
}

of_data <- function(path) wrapping(path, function(data, ...) run_with(path, list(data = data, ...)))

dataset <- function(path) wrapping(path, function() run(path))

# A protection gives back what it was given: a data frame, or a synds.
protection <- function(name) {
  wrapping(paste0("sdc.", name), function(data, ...) {
    if (is.data.frame(data)) {
      return(run_with(paste0("sdc.", name), list(data = data, ...), .like = data))
    }
    do.call(protect, c(list(data, name, data = send_release(data)), lapply(list(...), as_argument)))
  })
}

associations <- of_both("utility.associations")
detection <- of_both("utility.detection")
disparate_impact <- of_both("utility.disparate_impact")
mmd <- of_both("utility.mmd")
utility_pca <- of_both("utility.pca")
utility_prediction <- of_both("utility.prediction")
subgroups <- of_both("utility.subgroups")
univariate <- of_both("utility.univariate")

anonymity <- of_both("risk.anonymity")
attribute_prediction <- of_both("risk.attribute_prediction")
disclosure_risk <- of_both("risk.disclosure")
match_risk <- of_both("risk.match_risk")
rare_values <- of_both("risk.rare_values")
reidentification <- of_both("risk.reidentification")
replicated_uniques <- of_both("risk.replicated_uniques")
scaled_variance <- of_both("risk.scaled_variance")
audit_epsilon <- of_data("risk.audit_epsilon")
empirical_dp <- of_data("risk.empirical_dp")

check_data <- of_data("check")
compare_methods <- of_data("compare_methods")
write_synthesis <- of_data("write")
laplace_counts <- of_data("privacy.laplace_counts")
outside_domain <- of_data("privacy.outside_domain")
noise_totals <- of_data("sdc.noise_totals")
record_keys <- of_data("sdc.record_keys")
round_counts <- of_data("sdc.round_counts")
suppress_totals <- of_data("sdc.suppress_totals")

bottom_code <- protection("bottom_code")
top_code <- protection("top_code")
group_values <- protection("group")
k_anonymize <- protection("k_anonymize")
label_synthetic <- protection("label")
microaggregate <- protection("microaggregate")
pool_levels <- protection("pool_levels")
round_values <- protection("round_values")
shuffle_rows <- protection("shuffle")
smooth_values <- protection("smooth")

example_survey <- dataset("datasets.election")
example_households <- dataset("datasets.households")
example_benefits <- dataset("datasets.benefits")

read_synthesis <- wrapping("read", function(path, ...) run_with("read", list(path = path.expand(path), ...)))

randomised_response <- wrapping("privacy.randomised_response", function(answers, ...) {
  run_with("privacy.randomised_response", list(...), answers = list(.series = send_column(answers, "answers", 0)))
})

syn_linked <- function(tables, links, ..., seed = "sample") {
  links <- lapply(unname(links), \(link) python_object("Link", lapply(link, as_argument)))
  run_with("synthesize", list(...), data = lapply(tables, send_table), links = links, seed = as_count(settle_seed(seed)))
}

save_model <- function(data, file, ..., seed = "sample") {
  options <- lapply(list(data = data, ..., seed = settle_seed(seed)), as_argument)
  invisible(call_python("save_model", options, path.expand(file)))
}

sample_model <- function(file, ..., seed = "sample") {
  options <- lapply(list(..., seed = settle_seed(seed)), as_argument)
  receive_release(call_python("sample_model", path.expand(file), options))
}
