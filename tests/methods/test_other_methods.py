import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import synthstat as ss
from synthstat import methods
from synthstat.methods.conditional.trees import logrank_scores
from synthstat.methods.joint.loglinear import fit_margins

N = 4000


def rows_of(frame):
    return set(frame.itertuples(index=False))


@pytest.mark.parametrize("method", ["cart", "ctree", "rf", "bag", "ranger"])
def test_trees_learn_an_interaction(rng, method):
    data = pd.DataFrame({"a": rng.normal(size=N), "b": rng.choice(list("xyz"), N)})
    data["y"] = 5 * (data["a"] > 0) * (data["b"] == "y") + rng.normal(size=N)
    made = ss.synthesize(data, method, seed=1)[0]
    residuals = made["y"] - 5 * (made["a"] > 0) * (made["b"] == "y")
    assert residuals.std() == pytest.approx(1, abs=0.12)


def test_logrank_scores_of_a_worked_example():
    scores = logrank_scores(np.array([3, 1, 3, 7]), np.array([1, 1, 0, 1]))
    assert scores == pytest.approx([1 - 7 / 12, 1 - 1 / 4, -7 / 12, 1 - 19 / 12])


def test_survival_trees_keep_hazards_and_censoring(rng):
    treated = rng.random(N) < 0.5
    life = rng.exponential(np.where(treated, 4, 1))
    data = pd.DataFrame({"dead": life < 3, "treated": treated, "time": life.clip(max=3)})
    made = ss.synthesize(data, {"time": methods.Survctree("dead")}, seed=1)[0]
    totals = made.groupby("treated").sum()
    assert (totals["dead"] / totals["time"]).tolist() == pytest.approx([1, 0.25], rel=0.1)
    assert made["dead"].equals(made["time"] < 3)


@pytest.mark.parametrize("proper", [False, True])
@pytest.mark.parametrize("method", [methods.Nested("group"), "satcat"])
def test_detail_stays_within_its_group(rng, method, proper):
    detail = np.append(rng.integers(60, size=300), np.arange(100, 400, 10))
    data = pd.DataFrame({"group": (detail // 10).astype(str), "detail": detail.astype(str)})
    by_column = {"group": "sample", "detail": method}
    made = ss.synthesize(data, by_column, proper=proper, k=2000, seed=1)[0]
    assert rows_of(made) <= rows_of(data)


def test_satcat_says_when_it_copies_records(survey):
    assert any("alone in their cell" in n.message for n in ss.synthesize(survey, "satcat").notes)


def test_passive_is_missing_exactly_where_its_formula_is(rng, kinds_of_notes):
    data = pd.DataFrame({"root": 0.0, "x": pd.Series(rng.normal(size=N)).mask(rng.random(N) < 0.2)})
    synthesis = ss.synthesize(data, {"root": methods.Passive("x ** 0.5")}, seed=1)
    made = synthesis[0]
    np.testing.assert_allclose(made["root"], np.sqrt(made["x"].where(made["x"] > 0)))
    assert kinds_of_notes(synthesis) == {("root", "reordered"), ("root", "original_breaks_formula")}


def test_passive_never_overflows_its_column(survey):
    data = survey.assign(small=np.int8(1))
    with pytest.raises(ss.SynthstatError, match="'small', of dtype int8, cannot hold"):
        ss.synthesize(data, {"small": methods.Passive("age * 10")})


def test_catall_follows_counts_plus_prior():
    data = pd.DataFrame({"a": list("xxxy" * 10), "b": list("ppqr" * 10)})
    method = methods.Catall(priorn=10, structzero=[{"a": "y", "b": ["p"]}])
    made = ss.synthesize(data, method, k=50_000, seed=1)[0]
    shares = pd.crosstab(made["a"], made["b"], normalize=True).to_numpy()
    assert shares * 50 == pytest.approx(np.array([[22, 12, 2], [0, 2, 12]]), abs=0.4)
    assert shares[1, 0] == 0


def test_fitted_margins_match_the_closed_form(rng):
    counts = rng.integers(1, 30, size=(3, 4, 2)).astype(float)
    fitted, converged = fit_margins(counts, np.ones(counts.shape, bool), [(0, 1), (1, 2)])
    expected = np.einsum("ab,bc,b->abc", counts.sum(2), counts.sum(0), 1 / counts.sum((0, 2)))
    assert converged
    assert fitted == pytest.approx(expected)


def test_ipf_keeps_only_the_margins_asked_for(rng):
    a, b = rng.integers(2, size=(2, N)).astype(bool)
    data = pd.DataFrame({"a": a, "b": b, "c": a ^ b})

    def parity(method):
        return ss.synthesize(data, method, seed=1)[0].eval("(a != b) == c").mean()

    assert parity("ipf") == pytest.approx(0.5, abs=0.04)
    assert parity(methods.Ipf(othmargins=[["a", "b", "c"]])) > 0.995


@pytest.mark.parametrize("kind", [methods.Catall, methods.Ipf])
def test_structural_zeros_hold_within_groups_of_numbers(rng, kind):
    age = rng.integers(90, size=N)
    data = pd.DataFrame(
        {"pay": rng.normal(age), "age": age, "wed": (age > 15) & (rng.random(N) < 0.6)}
    )
    method = kind(priorn=500, numtocat={"age": 3}, structzero=[{"age": range(16), "wed": True}])
    made = ss.synthesize(data, {"age": method, "wed": method}, seed=1)[0]
    assert made.loc[made["wed"], "age"].min() == 16
    assert made["pay"].corr(made["age"]) > 0.99


@pytest.mark.parametrize("smoothing", ["spline", "density", "rmean"])
def test_smoothing_hides_values_and_keeps_their_distribution(rng, smoothing):
    data = pd.DataFrame({"x": rng.normal(size=N)})
    data["y"] = np.exp(data["x"] / 2 + rng.normal(size=N) / 4).mask(rng.random(N) < 0.1, -8)
    made = ss.synthesize(data, cont_na={"y": -8}, smoothing={"y": smoothing}, seed=1)[0]
    real, drawn = (frame[frame["y"] != -8] for frame in (data, made))
    assert len(drawn) == pytest.approx(0.9 * N, rel=0.03)
    assert not drawn["y"].isin(real["y"]).any()
    assert drawn["y"].between(real["y"].min(), real["y"].max()).all()
    assert stats.ks_2samp(real["y"], drawn["y"]).statistic < 0.04
    assert drawn.corr().iloc[0, 1] == pytest.approx(real.corr().iloc[0, 1], abs=0.04)


class GroupMean(methods.Method):
    def fit(self, x, y, rng):
        self.means = pd.Series(y.values).groupby(x.to_frame()["vote"], observed=True).mean()
        return self

    def draw(self, x, rng):
        return self.means[x.to_frame()["vote"]].to_numpy()


def test_a_users_method_gets_the_engines_services(survey):
    data = survey[["vote", "age"]].astype({"age": "Int16"})
    data.loc[:300, "age"] = None
    synthesis = ss.synthesize(data, {"age": GroupMean()}, seed=1)
    made = synthesis[0]
    assert made["age"].isna().mean() == pytest.approx(0.32, abs=0.05)
    expected = data.groupby("vote", observed=True)["age"].mean().round()
    assert rows_of(made.dropna()) == set(expected.items())
    assert made["age"].dtype == "Int16"
    assert not hasattr(synthesis.plan.steps[1].method, "means")


@pytest.mark.parametrize(
    "drawn", [lambda n: np.zeros(n + 1), lambda n: np.full(n, np.nan), np.arange]
)
def test_a_users_bad_draws_are_caught(survey, drawn):
    class Careless(methods.Method):
        def fit(self, x, y, rng):
            return self

        def draw(self, x, rng):
            return drawn(len(x))

    with pytest.raises(ss.SynthstatError, match="'careless' for 'vote' must draw"):
        ss.synthesize(survey, {"vote": Careless()})


def test_scikit_learn_estimators_serve_as_methods(survey):
    fitted = RandomForestClassifier(10, min_samples_leaf=5).fit([[0], [1]], [0, 1])
    method = {"vote": fitted, "income": LinearRegression()}
    one, two = (ss.synthesize(survey, method, seed=1) for _ in range(2))
    pd.testing.assert_frame_equal(one[0], two[0])
    assert one[0]["vote"].cat.codes.corr(one[0]["party"].cat.codes) > 0.5
    assert one[0]["income"].corr(one[0]["education"].cat.codes) == pytest.approx(0.38, abs=0.1)
    assert b"estimators_" not in pickle.dumps(one)
    with pytest.raises(ss.SynthstatError, match="predict_proba"):
        ss.synthesize(survey, {"vote": LinearSVC()})


def test_an_overfitted_regressor_does_not_hand_rows_their_own_values(rng):
    data = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["x", "y"])
    made = ss.synthesize(data, {"x": "keep", "y": DecisionTreeRegressor()}, seed=1)[0]
    assert (made["y"] == data["y"]).mean() < 0.02


def test_nor_does_an_overfitted_classifier(rng):
    data = pd.DataFrame({"x": rng.normal(size=1000), "y": rng.choice(["pos", "neg"], 1000)})
    made = ss.synthesize(data, {"x": "keep", "y": DecisionTreeClassifier()}, seed=1)[0]
    assert (made["y"] == data["y"]).mean() < 0.56


def test_a_classifier_survives_losing_a_rare_class(rng):
    data = pd.DataFrame({"x": rng.normal(size=100), "y": ["rare", *["usual"] * 99]})
    sets = ss.synthesize(data, {"y": LogisticRegression()}, proper=True, m=8, seed=1)
    assert np.mean([frame["y"] == "rare" for frame in sets]) < 0.04


def test_passive_keeps_a_column_of_cents_tidy(rng):
    data = pd.DataFrame(rng.random((500, 2)).round(2), columns=["a", "b"])
    made = ss.synthesize(data.assign(t=data.sum(axis=1).round(2)), {"t": methods.Passive("a + b")})[
        0
    ]
    assert made["t"].equals((made["a"] + made["b"]).round(2))
