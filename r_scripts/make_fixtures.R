# Record synthpop's answers on the example survey, so that parity is tested where there is no R.
# With synthpop and the synthstat R package installed: Rscript r_scripts/make_fixtures.R

folder <- file.path("tests", "fixtures")
save_fixture <- function(table, name) {
  write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}
survey <- synthstat::example_survey()
survey$party <- factor(survey$party, ordered = FALSE)

# The leaf of each row in a regression tree.
predictors <- survey[c("education", "party", "town_size", "tv_news_days")]
leaves <- function(target) {
  synthpop::syn.cart(survey[[target]], predictors, predictors, minbucket = 10)$fit$where
}
save_fixture(data.frame(age = leaves("age"), income = leaves("income")), "rpart_leaves")

smoothed <- c("age", "income")
bandwidths <- vapply(survey[smoothed], stats::bw.SJ, 1, nb = 10000, tol = 1e-6)
save_fixture(data.frame(column = smoothed, bandwidth = bandwidths), "bandwidths")

# How far each method's two-way tables are from the original's: the mean total variation distance,
# with numbers rounded and cut at the original's quintiles.
two_way_distance <- function(original, synthetic) {
  grouped <- function(table) {
    Map(function(x, real) {
      if (is.factor(x)) x else cut(round(x), unique(c(-Inf, quantile(real, 1:4 / 5, type = 1), Inf)))
    }, table, original)
  }
  shares <- function(columns, pair) proportions(table(columns[pair]))
  real <- grouped(original)
  drawn <- grouped(synthetic)
  mean(combn(names(original), 2, function(pair) sum(abs(shares(real, pair) - shares(drawn, pair))) / 2))
}

table <- survey[c("party", "age", "education", "tv_news_days", "vote")]
unordered <- transform(table, education = factor(education, ordered = FALSE))
numeric_by <- function(method) c("sample", method, "polr", method, "logreg")
methods <- list(
  cart = "cart", ctree = "ctree", rf = "rf", bag = "bag", parametric = "parametric",
  norm = numeric_by("norm"), sqrtnorm = numeric_by("sqrtnorm"), cubertnorm = numeric_by("cubertnorm")
)
distances <- vapply(names(methods), function(name) {
  data <- if (name %in% c("ctree", "rf", "bag")) unordered else table # these fail on an ordered factor
  sets <- synthpop::syn(data, methods[[name]], m = 30, seed = 1, print.flag = FALSE)$syn
  mean(vapply(sets, two_way_distance, 1, original = data))
}, 1)
save_fixture(data.frame(method = names(methods), distance = round(distances, 5)), "two_way_distances")
