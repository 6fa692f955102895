from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import synthstat as ss

N = 500


@pytest.fixture
def data(rng):
    frame = pd.DataFrame(
        {"x": rng.normal(size=N), "g": rng.choice(list("abc"), N), "h": rng.choice(list("uv"), N)}
    )
    eta, life = frame["x"] - (frame["g"] == "b"), rng.exponential(np.exp(-frame["x"] / 2))
    return frame.assign(
        y=rng.normal(eta),
        yes=(eta > rng.logistic(size=N)).astype(int),
        count=rng.poisson(np.exp(eta / 2)),
        grade=np.searchsorted([-1, 0, 1], eta + rng.logistic(size=N)),
        time=life.clip(max=2),
        event=(life < 2).astype(int),
        w=rng.integers(1, 4, N),
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ x * g", "y ~ x * g"),
        ("y ~ 0 + g + h", "y ~ 0 + g + h"),
        ("y ~ g + g:x - 1", "y ~ g + g:x - 1"),
        ("y ~ (x + g + h)^2 - g:h", "y ~ (x + g + h)**2 - g:h"),
        ("log(time) ~ I(x^2) + factor(grade)", "np.log(time) ~ I(x**2) + C(grade)"),
        ("y ~ 1", "y ~ 1"),
    ],
)
def test_formulas_mean_what_they_do_in_statsmodels(data, ours, theirs):
    found, expected = ss.fit(ours, data), smf.ols(theirs, data).fit()
    assert sorted(found.params) == pytest.approx(sorted(expected.params))
    assert sorted(found.bse) == pytest.approx(sorted(expected.bse))
    normal = smf.ols(theirs, data).fit(use_t=False)
    assert sorted(found.tvalues) == pytest.approx(sorted(normal.tvalues))
    assert sorted(found.pvalues) == pytest.approx(sorted(normal.pvalues))
    if ours == theirs:
        assert found.params.to_dict() == pytest.approx(expected.params.to_dict())


MODELS = {
    "gaussian": ("y ~ x + g", "lm(y ~ x + g, d)"),
    "binomial": ("yes ~ x + g", "glm(yes ~ x + g, binomial, d)"),
    "poisson": ("count ~ x + offset(log(w))", "glm(count ~ x + offset(log(w)), poisson, d)"),
    "multinomial": ("g ~ x + y", "nnet::multinom(g ~ x + y, d, reltol = 1e-14, trace = FALSE)"),
    "ordinal": ("grade ~ x + g", "MASS::polr(factor(grade) ~ x + g, d, Hess = TRUE)"),
    "cox": ("Surv(time, event) ~ x + g", "coxph(Surv(time, event) ~ x + g, d)"),
}


@pytest.mark.r
def test_every_family_agrees_with_r(data, rscript, tmp_path):
    if "FALSE" in rscript('cat(c("MASS", "nnet", "survival") %in% .packages(TRUE))'):
        pytest.skip("R's recommended packages are not installed")
    data.to_csv(tmp_path / "d.csv", index=False)
    weighted = "coxph(Surv(time, event) ~ x + g, d, weights = w, robust = TRUE, ties = 'breslow')"
    calls = [*(in_r for _, in_r in MODELS.values()), weighted]
    lines = rscript(
        'library(survival); d <- read.csv("d.csv", stringsAsFactors = TRUE)\n'
        "show <- function(f) cat(t(coef(f)), f$zeta, sqrt(diag(vcov(f))), '\\n')\n"
        + "".join(f"show({call})\n" for call in calls)
    ).splitlines()
    fits = [ss.fit(formula, data, family=family) for family, (formula, _) in MODELS.items()]
    fits.append(ss.fit(MODELS["cox"][0], data, family="cox", weights="w"))
    for fit, line in zip(fits, lines, strict=True):
        assert [*fit.params, *fit.bse] == pytest.approx(list(map(float, line.split())), abs=3e-4), (
            fit
        )


@pytest.mark.parametrize("family", MODELS)
def test_weights_give_the_estimates_of_repeated_rows(data, family):
    formula, repeated = MODELS[family][0], data.loc[data.index.repeat(data["w"])]
    weighted = ss.fit(formula, data, family=family, weights="w")
    unweighted = ss.fit(formula, repeated, family=family)
    assert list(weighted.params) == pytest.approx(
        list(unweighted.params), abs=3e-3 if family == "cox" else 1e-4
    )
    assert (weighted.bse > 1.2 * unweighted.bse).all()  # repeats are not more information


@pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial", "ordinal", "cox"])
def test_a_separated_level_is_noted_and_leaves_the_other_weighted_errors_right(data, family):
    is_apart, formula = data["g"] == "c", MODELS[family][0].split("~")[0] + "~ x + g"
    data.loc[is_apart, ["yes", "count", "grade", "event"]] = 0
    formula = "grade ~ x + g" if family == "multinomial" else formula
    data["w"] *= 1 + (data["x"] * data["y"] > 1)  # so that the unweighted fit is far from right
    rest = ss.fit(formula, data[~is_apart], family=family, weights="w")
    slopes = [name for name in rest.bse.index if name.endswith("x")]
    # The sandwich has the factor n / (n - 1), and the separated rows count towards n.
    errors = rest.bse[slopes] * np.sqrt(N / (N - 1) * (rest.nobs - 1) / rest.nobs)
    for order in range(4):  # each rounds differently, as another processor would
        found = ss.fit(formula, data.sample(frac=1, random_state=order), family=family, weights="w")
        assert list(found.params[slopes]) == pytest.approx(list(rest.params[slopes]), rel=1e-4)
        assert list(found.bse[slopes]) == pytest.approx(list(errors), rel=1e-4)
        assert "unstable_fit" in {note.kind for note in found.notes}


def test_weighted_errors_are_the_sandwich(data):
    expected = (
        smf.wls("y ~ x + g", data, weights=data["w"]).fit(cov_type="HC0").bse * (N / (N - 1)) ** 0.5
    )
    assert ss.fit("y ~ x + g", data, weights="w").bse.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize(
    ("options", "population", "variance"),
    [
        ({}, False, 1),
        ({}, True, 1 + 8 / (4 * 2)),
        ({"proper": True}, True, 1 + (8 / 4 + 1) / 2),
        ({"kept": ["y"]}, True, 1 + 8 / 2),
    ],
)
def test_combining_rules_on_a_worked_example(options, population, variance):
    # Means 0 and 4, so B = 8. Each mean has variance 2, which is 1 at the original's size.
    spread = np.sqrt(6) * np.array([-1, -1, 1, 1])
    sets = [pd.DataFrame({"y": mean + spread}) for mean in (0, 4)]
    fit = ss.fit("y ~ 1", ss.Synthesis.from_frames(sets, n=8, **options), population=population)
    assert [fit.params.item(), fit.bse.item() ** 2] == pytest.approx([2, variance])
    assert "Intercept" in str(fit.summary())


@pytest.mark.parametrize(
    "options",
    [{"k": 100}, {"proper": True, "m": 2}, {"m": 3, "method": {"x": "keep", "y": "norm"}}],
    ids=str,
)
def test_population_intervals_cover_the_truth(rng, options):
    covered = []
    for seed in range(150):
        x = rng.normal(size=200)
        data = pd.DataFrame({"x": x, "y": rng.normal(1 + 2 * x)})
        synthesis = ss.synthesize(data, **{"method": "norm", "seed": seed} | options)
        limits = ss.fit("y ~ x", synthesis, population=True).conf_int()
        covered += list((limits[0] < [1, 2]) & (limits[1] > [1, 2]))
    assert 0.91 < np.mean(covered) < 0.985


def test_codes_are_missing_and_gaps_drop_rows(data):
    coded = data.assign(x=data["x"].mask(data["w"] == 1, -8), g=data["g"].mask(data["w"] == 2))
    found = ss.fit("y ~ x + g", ss.Synthesis.from_frames(coded, n=N, cont_na={"x": -8}))
    assert found.params.equals(ss.fit("y ~ x + g", data[data["w"] == 3]).params)
    assert found.nobs == (data["w"] == 3).sum()


def test_a_set_that_lacks_a_level_never_changes_a_coefficients_meaning(data):
    whole = ss.fit("y ~ x + g", data).params
    for lost, affected in [("c", ["g[T.c]"]), ("a", ["Intercept", "g[T.b]", "g[T.c]"])]:
        fit = ss.fit("y ~ x + g", [data, data[data["g"] != lost]])
        assert list(fit.params[affected]) == pytest.approx(list(whole[affected]))
        assert fit.params["x"] != whole["x"]
        assert "not_estimable" in {note.kind for note in fit.notes}


def test_separation_and_collinearity_are_noted(data):
    fit = ss.fit("I(x > 0) ~ x + I(2 * x)", data, family="binomial")
    assert {"collinear", "unstable_fit"} <= {note.kind for note in fit.notes}


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("y ~ xx", "gaussian", "Did you mean 'x'"),
        ("y ~ x^2", "gaussian", r"I\(x\^2\)"),
        ("y ~ x / g", "gaussian", "put arithmetic in I"),
        ("y ~ eval('1')", "gaussian", "unknown function"),
        ("g ~ x", "gaussian", "'g' to be numeric"),
        ("g ~ x", "binomial", "two values"),
        ("g ~ x", "ordinal", "ordered categorical"),
        ("y ~ x", "poisson", "negative"),
        ("time ~ x", "cox", "go together"),
        ("y ~ x", "normal", "no family"),
    ],
)
def test_mistakes_are_explained(data, formula, family, message):
    with pytest.raises(ss.SynthstatError, match=message):
        ss.fit(formula, data, family=family)


def test_any_formula_gives_a_fit_or_our_error(rng):
    data = pd.DataFrame({"y": np.arange(12.0) ** 2, "x": np.arange(12), "g": list("ab" * 6)})
    operands, operators = [*"xgy.01", "I(x)", "C(x)", "offset(x)", "(x + g)"], [*"+-*:", "^2 +"]
    strays = [*"2^(),~`", "I(", "C(", "Surv(", "offset("]
    fitted = 0
    for _ in range(300):
        pieces = ["y", "~"]
        pieces += [rng.choice([operands, operators][i % 2]) for i in range(rng.choice([1, 3, 5]))]
        for _ in range(rng.choice([0, 0, 1, 3])):
            pieces[rng.integers(len(pieces))] = rng.choice(operands + operators + strays)
        with suppress(ss.SynthstatError):
            assert np.isfinite(ss.fit(" ".join(pieces), data).params).all()
            fitted += 1
    assert 75 < fitted < 225


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("family", MODELS)
def test_a_predictors_origin_makes_no_difference(data, family, weights):
    near, far = (
        ss.fit(MODELS[family][0], data.assign(x=data["x"] + origin), family=family, weights=weights)
        .to_frame()
        .filter(regex="x$", axis=0)[["estimate", "se"]]
        for origin in (0, 18_000)
    )
    pd.testing.assert_frame_equal(far, near, rtol=1e-3)


def test_a_square_of_years_is_estimated(data):
    data["year"] = 2015 + np.arange(N) % 6
    found = ss.fit("y ~ year + I(year^2)", data).params["I(year^2)"]
    assert found == pytest.approx(np.polyfit(data["year"] - 2015, data["y"], 2)[0], rel=1e-6)


def test_an_empty_cell_leaves_the_other_multinomial_terms_right(data, kinds_of_notes):
    data = data[(data["g"] != "c") | (data["h"] == "u")]
    fit, counts = ss.fit("g ~ h", data, family="multinomial"), pd.crosstab(data["g"], data["h"])
    assert fit.params["b:Intercept"] == pytest.approx(
        np.log(counts["u"]["b"] / counts["u"]["a"]), abs=1e-3
    )
    assert (None, "unstable_fit") in kinds_of_notes(fit)


def test_rows_that_are_lost_and_events_that_are_guessed_are_noted(data, kinds_of_notes):
    found = kinds_of_notes(ss.fit("Surv(time, h) ~ log(count)", data, family="cox"))
    assert found >= {("log(count)", "undefined"), ("h", "event_assumed")}
    with pytest.raises(ss.SynthstatError, match="no event"):
        ss.fit("Surv(time, event > 1) ~ x", data, family="cox")
