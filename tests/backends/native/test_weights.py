import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import synthstat as ss
from synthstat import Weights, methods
from synthstat.kernels.trees import Limits, Problem, grow_tree


@pytest.fixture(scope="module")
def informative():
    """A population in which y = 1 + 2x + e, and a sample that favours large e where x is large."""
    rng = np.random.default_rng(7)
    x, error = rng.normal(size=(2, 100_000))
    chance = 0.01 + 0.06 / (1 + np.exp(-2 * error * (1 + np.sign(x))))
    people = pd.DataFrame({"x": x, "y": 1 + 2 * x + error, "high": error > 0, "w": 1 / chance})
    return people, people[rng.random(len(x)) < chance]


@pytest.fixture
def sample(rng):
    area = rng.choice(["north", "south", "west"], 600, p=[0.5, 0.3, 0.2])
    base = pd.Series(area).map({"north": 20, "south": 50, "west": 120})
    weight = (base * rng.uniform(0.8, 1.2, 600)).round().astype(int)
    others = {"sex": rng.integers(1, 3, 600), "owner": rng.random(600) < 0.4}
    return pd.DataFrame({"w": weight, "area": area, **others})


def estimates(frame, weights=None):
    roots = None if weights is None else np.sqrt(weights)
    slope = np.polyfit(frame["x"], frame["y"], 1, w=roots)[0]
    return np.array([*np.average(frame[["y", "high"]].astype(float), 0, weights), slope])


def totals(frame, by):
    return frame.groupby(by)["w"].sum()


@pytest.mark.parametrize(
    "method",
    [
        *("cart", "ctree", "bag", "parametric", "copula", "smote", "ipso", "fleishman"),
        {"y": "norm", "high": "logreg"},
        methods.PseudoLikelihood(components=5, iterations=60),
    ],
)
def test_weighted_models_recover_the_population(informative, method):
    people, sample = informative
    plain = ss.synthesize(sample.drop(columns="w"), method, k=30_000, seed=1)[0]
    out = ss.synthesize(sample, method, weights=Weights("w", "sample"), k=30_000, seed=1)[0]
    assert (np.abs(estimates(plain) - estimates(people)) > [0.15, 0.09, 0.15]).all()
    assert (np.abs(estimates(out) - estimates(sample, sample["w"])) < [0.06, 0.035, 0.07]).all()
    assert out["w"].nunique() == 1 and out["w"].sum() == pytest.approx(sample["w"].sum())


def test_a_synthesised_weight_corrects_as_the_real_one_does_but_is_never_one(informative):
    _, sample = informative
    out = ss.synthesize(sample[["w", "x", "y", "high"]], weights="w", k=30_000, seed=1)[0]
    np.testing.assert_allclose(estimates(out, out["w"]), estimates(sample, sample["w"]), atol=0.06)
    assert not ss.synthesize(sample, weights="w", seed=1)[0]["w"].isin(sample["w"]).any()


@pytest.mark.parametrize("n_classes", [0, 3])
def test_weighted_splits_are_scikit_learns(rng, n_classes):
    codes, weights = rng.integers(40, size=(2, 400)).astype(np.uint32), rng.gamma(1, size=400)
    y = codes[0] / 20 + rng.normal(size=400)
    y = np.digitize(y, [0.5, 1.5]).astype(float) if n_classes else y
    problem = Problem(codes, np.arange(2), np.full(2, 40), np.ones(2, bool), y, n_classes, weights)
    tree = grow_tree(problem, np.arange(400), Limits(25, 75, 0.0, 2, -1.0), rng)
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    peer = kind(min_samples_leaf=25, min_samples_split=75).fit(codes.T, y, weights).apply(codes.T)
    expected = {frozenset(np.flatnonzero(peer == leaf)) for leaf in set(peer)}
    assert set(map(frozenset, tree.leaves())) == expected


def test_rows_of_no_weight_are_never_drawn(sample):
    sample.loc[sample["area"] == "west", "w"] = 0
    out = ss.synthesize(sample, weights=Weights("w", "population"), seed=1)[0]
    assert (
        len(out) == sample["w"].sum() and (out["w"] == 1).all() and "west" not in set(out["area"])
    )


def test_a_rule_does_not_borrow_from_rows_of_no_weight(rng):
    data = pd.DataFrame({"y": rng.normal(size=400), "w": 5.0})
    data.loc[:99, ["y", "w"]] = 100.0, 0.0
    rules = [ss.rules.Require("y > 2")]
    assert (
        ss.synthesize(data, weights=Weights("w", "sample"), rules=rules, seed=1)[0]["y"].max() < 9
    )


@pytest.mark.parametrize("method", ["rf", {"x": "norm", "z": "norm"}])
def test_leaves_undo_very_unequal_weights_also_for_new_predictor_values(rng, method):
    data = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["x", "z"])
    data["rare"] = rng.random(3000) < 0.5
    data["w"] = np.where(data["rare"], 10, 90)
    out = ss.synthesize(data, method, weights=Weights("w", "sample"), k=20_000, seed=1)[0]
    assert out["rare"].mean() == pytest.approx(0.1, abs=0.045)  # unweighted, it is 0.5


def test_design_weights_are_population_over_sample_size(sample):
    sample["w"] += np.linspace(0, 0.123456789, 600) ** 0.5
    out = ss.synthesize(sample, weights=Weights("w", design="area"), k=250, seed=1)[0]
    expected = totals(sample, "area") / out["area"].value_counts()
    np.testing.assert_allclose(out["w"], out["area"].map(expected))
    wrong = ss.synthesize(sample, weights=Weights("w", design="sex"))
    assert "design_incomplete" in {note.kind for note in wrong.notes}


@pytest.mark.parametrize("strategy", ["column", "sample"])
@pytest.mark.parametrize(
    "margins", [["area"], [("area", "sex"), "owner"], ["area", "sex", "owner"]]
)
def test_calibrated_whole_weights_meet_the_totals_exactly(sample, strategy, margins):
    for out in ss.synthesize(
        sample, weights=Weights("w", strategy, calibrate=margins), m=3, seed=1
    ):
        assert out.dtypes.equals(sample.dtypes) and out["w"].min() > 0
        for margin in margins:
            by = list(np.atleast_1d(margin))
            assert totals(out, by).equals(totals(sample, by))


def test_known_totals_outrank_the_originals(sample):
    known = {"sex": {1: 60_000, "2": 40_000}, "area": None}
    out = ss.synthesize(sample, weights=Weights("w", calibrate=known), seed=1)[0]
    assert totals(out, "sex").tolist() == [60_000, 40_000]
    shares = totals(sample, "area") / sample["w"].sum()
    np.testing.assert_allclose(totals(out, "area"), 100_000 * shares, atol=1)


def test_totals_that_cannot_be_met_are_noted(sample, kinds_of_notes):
    syn = ss.synthesize(sample, weights=Weights("w", calibrate=[("area", "sex")]), k=4, seed=1)
    assert (None, "totals_not_met") in kinds_of_notes(syn)
    assert syn[0]["w"].sum() == sample["w"].sum()


def test_weights_below_one_become_floats(sample, kinds_of_notes):
    syn = ss.synthesize(sample, weights="w", k=40_000, seed=1)
    assert ("w", "dtype_widened") in kinds_of_notes(syn) and syn[0]["w"].min() > 0
    assert syn[0]["w"].sum() == pytest.approx(sample["w"].sum())


def test_given_rows_get_their_groups_mean_weight(sample):
    synthesizer = ss.Synthesizer(weights=Weights("w", design="area")).fit(sample, seed=1)
    out = synthesizer.sample(given=pd.DataFrame({"area": ["west"] * 10}))[0]
    assert (out["w"] - sample.groupby("area")["w"].mean()["west"]).abs().max() < 1


def test_totals_that_reveal_a_weight_are_noted(sample, kinds_of_notes):
    sample.loc[0, "area"] = "island"
    syn = ss.synthesize(sample, weights=Weights("w", calibrate="area"), seed=1)
    assert (None, "copies_records") in kinds_of_notes(syn)


def test_a_kept_weight_is_copied(sample):
    assert ss.synthesize(sample, {"w": "keep"}, weights="w")[0]["w"].equals(sample["w"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "area"}, "numbers from 0 up"),
        ({"weights": [1, 2]}, "name of a column"),
        ({"weights": "w", "backend": "r"}, "synthpop cannot honour"),
        ({"weights": "w", "rules": [ss.rules.Require("w > 0")]}, "uses the weight"),
        ({"weights": Weights("w", "sample"), "method": {"sex": "keep"}}, "rows are the sample's"),
        ({"weights": Weights("w", "sample"), "method": {"w": "keep"}}, "computes 'w'"),
        ({"weights": Weights("w", "column"), "method": "pseudolikelihood"}, "needs the weights'"),
        ({"weights": Weights("w", calibrate={"sex": {1: 5}})}, "no total for the levels"),
        ({"weights": Weights("w", calibrate={"sex": {1: 5, 3: 5}})}, "no value of 'sex'"),
        (
            {
                "weights": Weights(
                    "w", calibrate={"sex": {1: 5, 2: 5}, "owner": {True: 1, False: 1}}
                )
            },
            "Make them agree",
        ),
    ],
)
def test_refusals(sample, options, message):
    with pytest.raises(ss.SynthstatError, match=message):
        ss.synthesize(sample, **options)
