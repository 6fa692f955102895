import pickle

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import methods, rules

N = 2000


def test_order_and_predictors_are_as_asked(survey):
    options = {"visit_sequence": ["vote", "party"], "predictors": {"own_view": ["age"]}}
    synthesis = ss.synthesize(survey, {"income": "keep"}, seed=1, **options)
    plan, made = synthesis.plan.to_frame(), synthesis[0]
    assert list(plan.index[:4]) == ["income", "vote", "party", "age"]
    assert plan.loc["party", "predictors"] == ["income", "vote"]
    assert list(made) == list(survey)
    assert abs(made["own_view"].cat.codes.corr(made["party"].cat.codes)) < 0.1


def test_a_plan_is_frozen_and_can_be_stored(survey):
    method = {"income": methods.Passive("age * 2")}
    plan = ss.synthesize(survey, method, cont_na={"age": -8}, rules=rules.Require("age > 0")).plan
    with pytest.raises(TypeError):
        plan.cont_na["age"] = ()
    assert pickle.loads(pickle.dumps(plan)) == plan
    assert plan.to_dict()["rows"][2]["predictors"] == ["age"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "kart"}, "Did you mean 'cart'"),
        ({"method": methods.Cart}, r"write `Cart\(\)`"),
        ({"method": "nested"}, "needs an argument"),
        ({"method": "keep"}, "nothing would be synthesised"),
        ({"method": {"Age": "cart"}}, "Did you mean 'age'"),
        ({"method": {"age": "keep"}, "k": 5}, "`k` must be 944"),
        ({"method": {"age": "keep", "vote": "catall"}}, "without regard to 'age'"),
        ({"k": 0}, "`k` must be a whole number"),
        ({"m": 1.5}, "`m` must be a whole number"),
        ({"seed": -1}, "`seed`"),
        ({"backend": "R"}, "Did you mean 'r'"),
        ({"timeout": 5}, "applies only"),
        ({"visit_sequence": ["age", "age"]}, "more than once"),
        ({"visit_sequence": ["age"], "predictors": {"age": ["vote"]}}, "Move 'vote' earlier"),
        ({"predictors": {"age": ["vote"], "vote": ["age"]}}, "in a circle"),
        ({"cont_na": {"vote": [-8]}}, "'vote', which is categorical"),
        ({"cont_na": {"age": ["N"]}}, "cannot hold"),
        ({"smoothing": {"vote": "spline"}}, "`smoothing` names 'vote'"),
    ],
)
def test_bad_settings_are_explained(survey, options, message):
    with pytest.raises(ss.SynthstatError, match=message):
        ss.synthesize(survey, **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        (
            "name",
            lambda rng: pd.Series([f"P{i}" for i in rng.permutation(N)]).mask(rng.random(N) < 0.1),
        ),
        ("code", lambda rng: pd.Categorical([f"SYN{i:04d}" for i in rng.permutation(N)])),
        ("row", lambda rng: np.arange(N, dtype="int16")),
        ("stamp", lambda rng: np.sort(rng.choice(10**9, N, replace=False))[::-1]),
        ("PersonID", lambda rng: rng.permutation(N).astype(float)),
        ("patientid", lambda rng: pd.Categorical(rng.choice(10**9, N, replace=False))),
        ("subjid", lambda rng: rng.choice(10**9, N, replace=False)),
        ("case_no", lambda rng: 2**64 - 1 - rng.permutation(N).astype("uint64")),
    ],
)
def test_identifiers_get_fresh_values_and_predict_nothing(rng, kinds_of_notes, name, values):
    data = pd.DataFrame({name: values(rng), "x": rng.normal(size=N)})
    synthesis = ss.synthesize(data, k=3000, seed=1)
    fresh = synthesis[0][name]
    assert fresh.dropna().is_unique
    assert set(fresh.dropna()).isdisjoint(data[name])
    assert fresh.isna().mean() == pytest.approx(data[name].isna().mean(), abs=0.03)
    assert fresh.dtype.name == data[name].dtype.name
    assert kinds_of_notes(synthesis) == {(name, "identifier")}
    assert synthesis.plan.to_frame().loc["x", "predictors"] == []


def test_the_guess_spares_measurements_and_can_be_overridden(rng, kinds_of_notes):
    data = pd.DataFrame({"paid": rng.permutation(N), "t": np.arange(N), "hh_id": np.arange(N) // 3})
    found = kinds_of_notes(ss.synthesize(data, groups=[]))
    assert {name for name, kind in found if kind == "identifier"} == {"t", "hh_id"}
    made = ss.synthesize(data, "cart", identifiers=["hh_id"], groups=[])[0]
    assert made["t"].isin(data["t"]).all()
    assert not made["hh_id"].isin(data["hh_id"]).any()
    with pytest.raises(ss.SynthstatError, match="'t', which gets fresh values"):
        ss.synthesize(data, rules=[rules.Require("t > 0")], groups=[])


@pytest.mark.parametrize("method", ["cart", "parametric", "rf"])
@pytest.mark.parametrize("order", [["area", "density", "coast"], ["coast", "density", "area"]])
def test_exact_functions_stay_exact(rng, kinds_of_notes, method, order):
    area = rng.zipf(1.5, N) % 60
    data = pd.DataFrame({"x": rng.normal(area), "area": area.astype(str)})
    data = data.assign(density=rng.random(40)[area % 40], coast=rng.random(60)[area] < 0.5)
    synthesis = ss.synthesize(data[["x", *order]], method, seed=1)
    assert len(synthesis[0][order].merge(data[order].drop_duplicates())) == N
    assert ("density", "function_kept") in kinds_of_notes(synthesis)


def test_bands_of_a_number_stay_its_bands(rng):
    pay = rng.lognormal(size=N)
    data = pd.DataFrame({"band": pd.cut(pay, [0, 0.5, 1, 3, np.inf]), "pay": pay})
    made = ss.synthesize(data, "parametric", seed=1)[0]
    assert made["band"].equals(pd.cut(made["pay"], [0, 0.5, 1, 3, np.inf]))


def test_nothing_counts_as_a_function_of_a_unique_column(rng):
    data = pd.DataFrame(
        {"x": rng.normal(size=N), "y": rng.normal(size=N), "z": rng.integers(9, size=N)}
    )
    synthesis = ss.synthesize(data, seed=1)
    assert not synthesis.notes
    assert len(synthesis[0].merge(data)) < 0.1 * N
