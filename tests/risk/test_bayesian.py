from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import synthstat as ss
from synthstat import methods, risk
from synthstat.risk.bayes.sampling import log_mean


def posteriors(result, record, target):
    return result.posterior(record).set_index(target)["probability"].sort_index().to_numpy()


def enumerated(data, record, guesses, log_likelihood):
    """Put each guess into the table in turn, and weigh the release under it."""
    logs = []
    for guess in guesses:
        changed = data.copy()
        changed.loc[record, list(guess)] = list(guess.values())
        logs.append(log_likelihood(changed))
    return special.softmax(logs)


@pytest.mark.parametrize("proper", [False, True])
def test_a_table_agrees_with_enumeration(proper):
    data = pd.DataFrame({"a": list("xxxxyyyx"), "b": list("ppqrpqqp")})
    synthesis = ss.synthesize(data, methods.Catall(priorn=3), m=2, proper=proper, seed=1)
    cells = list(product("xy", "pqr"))

    def log_likelihood(table):
        alpha, *sets = (
            t.value_counts().reindex(cells, fill_value=0).to_numpy() for t in (table, *synthesis)
        )
        if proper:
            return sum(stats.dirichlet_multinomial.logpmf(s, alpha + 0.5, 8) for s in sets)
        return sum(stats.multinomial.logpmf(s, 8, (alpha + 0.5) / 11) for s in sets)

    one, both = (risk.bayesian(data, synthesis, target=target) for target in ("b", ["a", "b"]))
    seen = [{"a": a, "b": b} for a, b in cells if (a, b) != ("y", "r")]
    for record in range(8):
        expected = enumerated(data, record, [{"b": b} for b in "pqr"], log_likelihood)
        assert posteriors(one, record, "b") == pytest.approx(expected)
        assert posteriors(both, record, ["a", "b"]) == pytest.approx(
            enumerated(data, record, seen, log_likelihood)
        )


@pytest.mark.parametrize("target", ["g", "y"])
def test_leaves_agree_with_enumeration(target):
    """The tree for y splits on g. A guess at g also moves the record to the other leaf."""
    data = pd.DataFrame({"g": ["a"] * 9 + ["b"] * 9, "y": list("ppppppqqr" + "rrrrrrqqs")})
    synthesis = ss.synthesize(data, "cart", k=60, seed=1)

    def log_likelihood(table):
        shares = table.value_counts(normalize=True)
        return np.log(
            [shares.get(row, 1e-300) for row in synthesis[0].itertuples(index=False)]
        ).sum()

    result = risk.bayesian(data, synthesis, target=target)
    for record in (0, 6, 8, 17):
        guesses = [{target: value} for value in sorted(set(data[target]))]
        assert posteriors(result, record, target) == pytest.approx(
            enumerated(data, record, guesses, log_likelihood), abs=1e-4
        )
    assert result.records.loc[8, "probability"] > 0.9999  # the only r in its leaf, and it was drawn


def test_normal_synthesis_agrees_with_the_exact_predictive_density(rng):
    x = rng.normal(size=25)
    data = pd.DataFrame({"x": x, "y": (x + rng.normal(size=25)).round()})
    synthesis = ss.synthesize(data, {"x": "keep", "y": "norm"}, proper=True, m=2, seed=1)
    design = np.column_stack([np.ones(25), x])
    hat = design @ np.linalg.pinv(design)

    def log_likelihood(table):
        y = table["y"].to_numpy()
        shape = ((y - hat @ y) ** 2).sum() / 23 * (np.eye(25) + hat)
        return sum(stats.multivariate_t.logpdf(s["y"], hat @ y, shape, df=23) for s in synthesis)

    result = risk.bayesian(data, synthesis, target="y", draws=6000)
    guesses = [{"y": y} for y in np.unique(data["y"])]
    for record in range(0, 25, 4):
        assert posteriors(result, record, "y") == pytest.approx(
            enumerated(data, record, guesses, log_likelihood), abs=0.02
        )
    assert result.effective_sample_size["median"] > 1000


@pytest.mark.parametrize("method", ["logreg", "polyreg", "poisson"])
def test_other_regressions_agree_with_their_conjugate_forms(rng, method):
    values = (
        rng.poisson(3, 200)
        if method == "poisson"
        else rng.integers(2 + (method == "polyreg"), size=200)
    )
    data = pd.DataFrame({"y": values if method == "poisson" else values.astype(str)})
    drawn = data.sample(
        200, replace=True, weights=1.0 + (values == 1), random_state=1
    )  # far enough to tell

    def log_likelihood(table):
        if method == "poisson":
            return stats.nbinom.logpmf(drawn["y"].sum(), table["y"].sum(), 0.5)
        return stats.dirichlet_multinomial.logpmf(
            drawn["y"].value_counts().sort_index(), table["y"].value_counts().sort_index(), 200
        )

    result = risk.bayesian(data, drawn, target="y", method={"y": method}, draws=500)
    expected = enumerated(data, 0, [{"y": y} for y in np.unique(data["y"])], log_likelihood)
    assert np.ptp(np.log(expected)) > 0.2
    assert posteriors(result, 0, "y") == pytest.approx(expected, rel=0.03)


def test_weighted_means_survive_underflow():
    mean, size = log_mean(np.log([[1, 3]]) - 2000, np.log([3, 1]) - 5000)
    assert (mean[0], size[0]) == pytest.approx((np.log(1.5) - 2000, 2))


@pytest.mark.parametrize("method", ["cart", "sample", "parametric", "rf"])
def test_risk_rises_with_the_number_of_sets(people, method):
    data = people(600)
    found = risk.bayesian(data, ss.synthesize(data, method, m=6, seed=1), target="pay").to_frame()
    assert found["R_prior"].tolist() == pytest.approx([1 / 21] * 6)
    assert found.loc[1, "R_prior"] + 0.1 < found.loc[1, "R"] < found.loc[6, "R"]


@pytest.mark.parametrize("prior", ["uniform", "marginal"])
@pytest.mark.parametrize("target", ["secret", "age"])
def test_a_release_that_says_nothing_leaves_the_prior(people, target, prior):
    found = risk.bayesian(people(), people(), target=target, prior=prior).to_frame().iloc[0]
    assert found["probability"] == pytest.approx(found["prior_probability"], abs=0.005)
    assert found["R"] == pytest.approx(found["R_prior"], abs=0.04)


def test_releasing_the_original_gives_away_every_unique_value(people):
    data = people()
    assert risk.bayesian(data, data, target="pay").to_frame()["R"].item() == 1


def test_a_given_prior_and_the_plan_are_used(people, kinds_of_notes):
    data, prior = people(), {"no": 1, "yes": 1, None: 2}
    options = {"strata": "secret", "rules": ss.rules.Fixed("pay", 0, "age < 9")}
    result = risk.bayesian(
        data, ss.synthesize(data, "cart", seed=1, **options), target="secret", prior=prior
    )
    assert list(result.records["prior_probability"]) == pytest.approx(
        0.25 + 0.25 * data["secret"].isna()
    )
    assert result.records["R"].mean() > 0.6  # a person's own pay turns up in their stratum
    assert not kinds_of_notes(result)
    with pytest.raises(ss.SynthstatError, match="lacks a positive weight for 1 values"):
        risk.bayesian(data, data, target="secret", prior={"no": 1, "yes": 1})
    with pytest.raises(ss.SynthstatError, match="'age' is kept"):
        risk.bayesian(data, ss.synthesize(data, {"age": "keep"}), target="age")
