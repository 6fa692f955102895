\name{syn}
\alias{syn}
\alias{syn.strata}
\title{Make synthetic data}
\description{
  Draws each column given those before it, from models fitted to the original. The arguments are
  those of \code{synthpop::syn}, so an existing script needs only \code{synthstat::} before the
  call. The values differ from synthpop's, also with the same seed.
}
\usage{
syn(data, method = "auto", visit.sequence = seq_len(ncol(data)),
    predictor.matrix = NULL, m = 1, k = nrow(data), proper = FALSE,
    minnumlevels = 1, maxfaclevels = 60, rules = NULL, rvalues = NULL,
    cont.na = NULL, semicont = NULL, smoothing = NULL, event = NULL, denom = NULL,
    drop.not.used = FALSE, drop.pred.only = FALSE,
    default.method = c("normrank", "logreg", "polyreg", "polr"),
    numtocat = NULL, catgroups = rep(5, length(numtocat)), models = FALSE,
    print.flag = TRUE, seed = "sample", ...,
    require = NULL, combinations = NULL, identifiers = NULL,
    strata = NULL, minstratumsize = NULL,
    weights = NULL, weighting = NULL, design = NULL, calibrate = NULL,
    groups = NULL, time = NULL, fake = NULL)

syn.strata(data, strata = NULL, minstratumsize = NULL, tab.strataobs = TRUE,
           tab.stratasyn = FALSE, ...)
}
\arguments{
  \item{data}{The original data frame.}
  \item{method}{One name, or one for each column. The default, \code{"auto"}, learns each column's
    distribution and releases no rare value. synthpop's default is \code{"cart"}, which is also used if
    you give one of its options and no method. The others are synthpop's, and \code{"guarded"}, \code{"poisson"},
    \code{"ipso"}, \code{"copula"}, \code{"fleishman"}, \code{"smote"}, \code{"pseudolikelihood"},
    \code{"permute"}, \code{"dummy"}, \code{"dphistogram"}, \code{"mst"}, \code{"aim"},
    \code{"autoregressive"}, \code{"autoencoder"}, \code{"ctgan"} or \code{"dpgan"}.
    \code{""} copies a column, \code{"nested.group"} draws it within another, and a formula such as
    \code{"~I(a / b)"} computes it.}
  \item{visit.sequence}{Names or positions of the columns to make first. Unlike in synthpop, the
    others are synthesised after them, not copied.}
  \item{predictor.matrix}{A square matrix in which a row marks the predictors of that column.
    Those that are visited later are ignored.}
  \item{m, k}{The number of sets, and the rows in each. \code{m = 0} returns only the settings.}
  \item{proper}{Whether each set's models are drawn from their posterior.}
  \item{minnumlevels}{Numbers with this many distinct values or fewer are modelled as categories.}
  \item{maxfaclevels, tab.strataobs, tab.stratasyn}{Accepted and not needed. A factor may have any
    number of levels, and no table of the original is printed.}
  \item{rules, rvalues}{Lists by column: conditions as text, and the value to take under each.}
  \item{cont.na, semicont}{Lists by numeric column: codes for missing values, and spikes. Codes
    that an SPSS file declares missing are added to \code{cont.na}.}
  \item{smoothing}{\code{"spline"}, \code{"density"}, \code{"rmean"} or \code{"rare"}, or a list by column.}
  \item{event, denom}{Lists by column: the event indicator of a survival time, and the number of
    trials behind a count of successes.}
  \item{drop.not.used, drop.pred.only}{Leave out the columns that are not visited, and those that
    are copied.}
  \item{default.method}{What \code{"parametric"} means for numbers, and for binary, unordered and
    ordered factors.}
  \item{numtocat, catgroups}{Numeric columns of a \code{"catall"} or \code{"ipf"} table, and their
    numbers of groups. Other methods need no grouping, and ignore it.}
  \item{models}{Must stay \code{FALSE}: models hold real data, and are not returned.}
  \item{print.flag}{Whether to report completion. Notes always raise one warning.}
  \item{seed}{A whole number. By default one is drawn, so \code{set.seed()} decides the output.}
  \item{\dots}{Options of methods, such as \code{cart.minbucket}; an unknown one is an error. For
    \code{syn.strata}, the arguments of \code{syn}.}
  \item{require}{Conditions, such as \code{"start <= end"}, that are false in no synthetic row.}
  \item{combinations}{A list of sets of columns that take only combinations found in \code{data}.}
  \item{identifiers}{Columns that get fresh values. By default they are guessed;
    \code{character()} means none.}
  \item{strata, minstratumsize}{Names of columns within whose groups the others are modelled apart,
    and the size below which groups are pooled. \code{syn.strata} also takes a vector with a value
    for each row.}
  \item{weights, weighting}{The name of the column of survey weights, and the strategy:
    \code{"column"} synthesises it, \code{"design"} recomputes it, and \code{"sample"} and
    \code{"population"} fit weighted models and draw rows that all count the same.}
  \item{design}{The columns from which weights are recomputed.}
  \item{calibrate}{Columns whose weighted totals are to be the original's; in a list, a vector of
    names is crossed. A named list gives each column its known totals, named by level.}
  \item{groups, time}{The key of the households or units whose rows are drawn together, and the
    column that orders a unit's rows. By default they are guessed; \code{character()} means none.}
  \item{fake}{A list by column of the kind of made-up field, perhaps with a locale, such as
    \code{list(phone = c("phone_number", "en_GB"))}. The common kinds are recognised without it.}
}
\details{
  IPSO takes \code{ipso.y}, \code{ipso.x}, \code{ipso.variant}, \code{ipso.similarity},
  \code{ipso.comp_corr}, \code{ipso.romm}, \code{ipso.clusters}, \code{ipso.bounds} and
  \code{ipso.as_float}, as in the manual. Its \code{x} is copied only where the method is
  \code{""}. In \code{dummy.domain}, two numbers or dates are bounds, and anything else is levels.

  The differentially private methods need Python's extra \code{dp}, and take options such as
  \code{mst.epsilon}, \code{mst.delta}, \code{mst.domain} and \code{mst.budget}. An entry of the
  domain may also be \code{list(low, high, missing, bins)} or \code{list(levels, ordered)}, with
  those names. It decides the types of the output. \code{$privacy} states the guarantee, and
  \code{$n} is a noisy estimate.

  Conditions and formulas are parsed into a small language and never evaluated by R. It has
  arithmetic, comparisons, \code{&}, \code{|}, \code{!}, \code{\%in\%}, \code{is.na},
  \code{ifelse}, \code{as.Date} and the common mathematical functions.

  Factors, text, integers, logicals, dates, times and haven's labelled vectors come back with their
  types. A labelled vector whose values all have labels is modelled as a category. Tagged missing
  values are modelled as one, and get their tags back at random, in the original's shares.
}
\value{
  An object of class \code{synds}, which synthpop's \code{compare}, \code{utility.gen},
  \code{utility.tables}, \code{disclosure}, \code{glm.synds} and \code{sdc} accept. \code{$syn} is a
  data frame, or a list of them if \code{m > 1}. \code{$notes} lists the automatic decisions.
}
\examples{
\dontrun{
survey <- example_survey()
result <- syn(survey, cart.minbucket = 10, require = "age >= 18", seed = 1)
head(result$syn)
}
}
