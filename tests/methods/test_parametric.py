"""Each regression method recovers the parameters from which its data were simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.miscmodels.ordinal_model import OrderedModel

import synthstat as ss
from synthstat import methods

N = 10_000


@pytest.fixture
def base(rng):
    return pd.DataFrame({"x": rng.normal(size=N), "g": rng.choice(["a", "b"], N)})


def design(frame):
    return np.column_stack([np.ones(len(frame)), frame["x"], frame["g"] == "b"])


def remake(base, y, method, **options):
    synthetic = ss.synthesize(base.assign(y=y), {"y": method}, seed=1, **options)[0]
    return synthetic["y"], design(synthetic)


@pytest.mark.parametrize("proper", [False, True])
@pytest.mark.parametrize(
    ("method", "there", "back"),
    [
        ("norm", np.positive, np.positive),
        ("pmm", np.positive, np.positive),
        ("normrank", np.exp, np.log),
        ("lognorm", np.exp, np.log),
        ("sqrtnorm", np.square, np.sqrt),
        ("cubertnorm", lambda y: y**3, np.cbrt),
    ],
)
def test_linear(base, rng, method, there, back, proper):
    truth = [6, 0.7, -0.5]
    y, x = remake(base, there(rng.normal(design(base) @ truth, 0.8)), method, proper=proper)
    fit = sm.OLS(back(y.to_numpy()), x).fit()
    assert [*fit.params, fit.scale**0.5] == pytest.approx([*truth, 0.8], abs=0.07)


@pytest.mark.parametrize("proper", [False, True])
class TestGeneralised:
    truth = (0.5, 1, -1)

    def test_logreg(self, base, rng, proper):
        y, x = remake(
            base, design(base) @ self.truth > rng.logistic(size=N), "logreg", proper=proper
        )
        assert sm.Logit(y.to_numpy(), x).fit(disp=0).params == pytest.approx(self.truth, abs=0.2)

    def test_logreg_with_a_denominator(self, base, rng, proper):
        base["trials"] = rng.integers(0, 12, N)
        base["y"] = rng.binomial(base["trials"], 1 / (1 + np.exp(-design(base) @ self.truth)))
        made = ss.synthesize(base, {"y": methods.Logreg(denom="trials")}, proper=proper, seed=1)[0]
        assert made["y"].between(0, made["trials"]).all()
        made = made[made["trials"] > 0]
        counts = np.column_stack([made["y"], made["trials"] - made["y"]])
        fit = sm.GLM(counts, design(made), sm.families.Binomial()).fit()
        assert fit.params == pytest.approx(self.truth, abs=0.08)

    def test_poisson(self, base, rng, proper):
        y, x = remake(
            base, rng.poisson(np.exp(design(base) @ self.truth)), "poisson", proper=proper
        )
        assert sm.Poisson(y.to_numpy(), x).fit(disp=0).params == pytest.approx(self.truth, abs=0.1)

    def test_polyreg(self, base, rng, proper):
        truth = np.column_stack([np.zeros(3), self.truth, [-0.5, -1, 0.5]])
        classes = (design(base) @ truth + rng.gumbel(size=(N, 3))).argmax(axis=1)
        y, x = remake(base, pd.Categorical(classes), "polyreg", proper=proper)
        found = sm.MNLogit(y.to_numpy(), x).fit(disp=0).params
        assert found == pytest.approx(truth[:, 1:], abs=0.25)

    def test_polr(self, base, rng, proper):
        classes = np.searchsorted([-1, 0, 2], design(base) @ self.truth + rng.logistic(size=N))
        y, x = remake(base, pd.Categorical(classes, ordered=True), "polr", proper=proper)
        fit = OrderedModel(y.to_numpy(), x[:, 1:], distr="logit").fit(method="bfgs", disp=0)
        assert fit.params[:3] == pytest.approx([1, -1, -1.5], abs=0.2)


@pytest.mark.parametrize("method", ["norm", "logreg", "poisson", "cart"])
def test_proper_synthesis_doubles_the_variance_between_sets(rng, method):
    data = pd.DataFrame({"y": rng.integers(2, size=200)})
    if method in ("norm", "poisson"):
        data["y"] = rng.poisson(30, 200)

    def variance(proper):
        sets = ss.synthesize(data, {"y": method}, m=300, proper=proper, seed=1)
        return np.var([frame["y"].mean() for frame in sets])

    assert 1.5 < variance(True) / variance(False) < 2.7


def test_parametric_chooses_by_type(survey):
    data = survey.assign(party=survey["party"].cat.as_unordered())
    chosen = ss.synthesize(data, "parametric", seed=1).plan.to_frame()["method"]
    expected = ["sample", "polr", "normrank", "polyreg", "logreg"]
    assert chosen[["age", "education", "income", "party", "vote"]].tolist() == expected


@pytest.mark.parametrize("proper", [False, True])
def test_awkward_predictors_give_a_stable_fit_and_notes(rng, proper):
    x = rng.normal(size=600)
    data = pd.DataFrame({"x": x, "twice": 2 * x, "rare": ["odd", "odder", *["usual"] * 598]})
    data["sign"] = np.where(x > 0, "up", rng.choice(["down", "flat"], 600))
    method = {"twice": methods.Passive("2 * x"), "sign": "polyreg"}
    synthesis = ss.synthesize(data, method, proper=proper, seed=1)
    made, notes = synthesis[0], " ".join(n.message for n in synthesis.notes if n.column == "sign")
    assert made.notna().all(axis=None)
    assert ((made["sign"] == "up") == (made["x"] > 0)).mean() > 0.96
    assert all(
        word in notes for word in ("separation", "'twice' are collinear", "levels of 'rare'")
    )


def test_normrank_keeps_the_shares_of_tied_values(rng):
    data = pd.DataFrame(
        {"x": rng.normal(size=N), "y": rng.choice([0, 1, 9], N, p=[0.8, 0.15, 0.05])}
    )
    shares = ss.synthesize(data, {"y": "normrank"}, seed=1)[0]["y"].value_counts(normalize=True)
    assert shares[[0, 1, 9]].tolist() == pytest.approx([0.8, 0.15, 0.05], abs=0.015)


@pytest.mark.parametrize(
    ("method", "column"),
    [
        ("norm", "vote"),
        ("logreg", "party"),
        ("polr", "vote"),
        ("polyreg", "age"),
        ("lognorm", "balance"),
        ("poisson", "balance"),
        (methods.Logreg(denom="tv_news_days"), "age"),
        (methods.Survctree("party"), "age"),
    ],
)
def test_an_unsuitable_method_is_refused_before_fitting(survey, method, column):
    calls, name = [], getattr(method, "name", method)
    with pytest.raises(ss.SynthstatError, match=f"'{name}' does not suit '{column}'"):
        data = survey.assign(balance=survey["age"] - 50)
        ss.synthesize(data, {column: method}, progress=lambda *count: calls.append(count))
    assert not calls
