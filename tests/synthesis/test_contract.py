"""What `synthesize` promises, whichever backend does the work."""

import gc
import pickle
import random
import re
import types

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import methods
from synthstat.rules import Fixed

N = 600


@pytest.fixture(params=["native", pytest.param("r", marks=pytest.mark.synthpop)])
def synthesize(request):
    return lambda *args, **options: ss.synthesize(
        *args, backend=request.param, **{"seed": 1} | options
    )


@pytest.fixture
def data(survey):
    table = survey[["party", "age", "education", "tv_news_days", "vote"]]
    return table.assign(party=table["party"].cat.as_unordered())


def link(frame):
    return frame["party"].cat.codes.corr(frame["vote"].cat.codes)


def test_dtypes_names_and_gaps_survive(synthesize, rng):
    def some(values, dtype=None):
        return pd.Series(rng.choice(values, N), dtype=dtype).mask(rng.random(N) < 0.2)

    data = pd.DataFrame(
        {
            "age (years)": some(np.arange(90), "Int16"),
            "płeć": some(["K", "M'\"\\"], pd.CategoricalDtype(["M'\"\\", "X", "K"])),
            7: some([1, 2, 3], pd.CategoricalDtype([3, 2, 1], ordered=True)),
            "if": some([True, False], "boolean"),
            "text": some(["NA", "", "NAtemp"]),
            "big": some(2**62 + np.arange(9), "Int64"),
            "big.1": some(rng.random(20), "float32"),
            "day": some(pd.date_range("1950-01-01", periods=40)),
            "time": some(
                pd.date_range("2020-10-25", periods=40, freq="1234567891234ns", tz="Europe/Warsaw")
            ),
            "wait": some(pd.to_timedelta(np.arange(9), "min")),
            "constant": 4,
            "empty": np.nan,
        }
    )
    pd.testing.assert_series_equal(synthesize(data)[0].dtypes, data.dtypes)
    made = synthesize(data, "cart")[0]
    pd.testing.assert_series_equal(made.dtypes, data.dtypes)
    assert (made.isna().mean() - data.isna().mean()).abs().max() < 0.08
    for name in data:
        assert set(made[name].dropna()) <= set(data[name].dropna()), name


def test_the_seed_decides_and_no_global_state_is_touched(synthesize, data):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first = synthesize(data, m=2, k=200, seed=None, proper=True, n_jobs=1)
    again = synthesize(data, m=2, k=200, seed=first.seed, proper=True, n_jobs=3)
    assert (first.m, first.k, first.n, first.proper) == (2, 200, 944, True)
    pd.testing.assert_frame_equal(first[1], again[1])
    assert not first[0].equals(first[1])
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


@pytest.mark.parametrize(
    "method",
    [
        *("cart", "ctree", "rf", "bag", "parametric"),
        methods.Ranger(ntree=5, minbucket=3),
        *({"age": name} for name in ("norm", "lognorm", "sqrtnorm", "cubertnorm", "normrank")),
        {"party": "catall", "vote": "catall"},
        dict.fromkeys(["party", "age", "education", "vote"], methods.Ipf(numtocat={"age": 3})),
        {"vote": methods.Nested("party")},
        {"age": methods.Survctree("vote")},
    ],
    ids=str,
)
def test_methods_keep_means_and_links(synthesize, data, method):
    made = synthesize(data, method)[0]
    pd.testing.assert_series_equal(made.dtypes, data.dtypes)
    assert made["age"].mean() == pytest.approx(data["age"].mean(), abs=2)
    assert link(made) > 0.5


def test_options_and_predictors_take_effect(synthesize, data):
    assert abs(link(synthesize(data, methods.Cart(minbucket=500))[0])) < 0.1
    assert abs(link(synthesize(data, predictors={"vote": ["age"]})[0])) < 0.1
    assert link(synthesize(data, "sample", strata=["vote"])[0]) > 0.7
    made = synthesize(data, {"vote": "satcat"}, predictors={"vote": ["party"]})[0]
    assert link(made) > 0.7


def test_kept_columns_are_copied_and_predict(synthesize, data):
    synthesis = synthesize(data, {"vote": "keep"}, visit_sequence=["vote"])
    assert synthesis.kept == ("vote",)
    assert synthesis[0]["vote"].equals(data["vote"])
    assert link(synthesis[0]) > 0.7


def test_a_partial_visit_sequence_copies_nothing(synthesize, data):
    made = synthesize(data, visit_sequence=["vote"])[0]
    assert (made["age"] == data["age"]).mean() < 0.1


def test_fixed_values_formulas_and_denominators_hold(synthesize, data):
    data = data.assign(week=7 + data["age"] % 2, decade=data["age"] // 10)
    rules = [
        Fixed("vote", "Dole", when="party in ['independent', 'weak Democrat'] and not 30 < age"),
        Fixed("vote", None, when='age > 30 & education == "master\'s degree"'),
    ]
    method = {"decade": methods.Passive("age // 10"), "tv_news_days": methods.Logreg(denom="week")}
    made = synthesize(data, method, rules=rules)[0]
    young = made["party"].isin(["independent", "weak Democrat"]) & (made["age"] <= 30)
    assert set(made.loc[young, "vote"]) == {"Dole"}
    assert made["vote"].isna().equals((made["age"] > 30) & (made["education"] == "master's degree"))
    assert made["decade"].equals(made["age"] // 10)
    assert (made["tv_news_days"] <= made["week"]).all()


def test_codes_and_spikes_escape_smoothing(synthesize, data, rng):
    data["pay"] = np.where(
        data["age"] > 65, 0, rng.choice([-8, *rng.lognormal(7, 1, 9)], len(data))
    )
    made = synthesize(data, cont_na={"pay": -8}, semicont={"pay": 0}, smoothing={"pay": "density"})[
        0
    ]
    assert made["pay"].eq(0).equals(made["age"] > 65)
    assert made["pay"].eq(-8).mean() == pytest.approx(data["pay"].eq(-8).mean(), abs=0.04)
    assert made["pay"].nunique() > 100


def reachable(root):
    seen, waiting = {}, [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(
            item, type | types.ModuleType | types.FunctionType
        ):
            seen[id(item)] = item
            waiting += gc.get_referents(item)
    return seen


def test_no_original_row_is_returned_printed_or_saved(
    synthesize, rng, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    data = pd.DataFrame(rng.normal(size=(N, 8)), columns=list("abcdefgh"))
    data["name"] = pd.Categorical([f"SECRET{i}" for i in range(N)])
    data.index, data.attrs = data["name"].astype(str), {"source": "SECRET"}
    synthesis = synthesize(data, k=10)
    ss.write(synthesis, "out.csv")
    ss.write(synthesis, "out.parquet")
    assert synthesis[0].index.equals(pd.RangeIndex(10))
    assert synthesis[0].drop(columns="name").merge(data.reset_index(drop=True)).empty
    sizes = {len(x) for x in reachable(synthesis).values() if getattr(x, "shape", ())}
    assert 10 in sizes and N not in sizes  # no array or table as long as the original
    assert capfd.readouterr().out == ""
    written = sorted(file.name for file in tmp_path.iterdir())
    assert written == ["out.csv", "out.csv.json", "out.parquet", "out.parquet.json"]
    texts = [repr(synthesis), repr(synthesis.plan), synthesis.r_script or ""]
    texts.append((tmp_path / "out.csv.json").read_text())
    everything = b"".join(
        [pickle.dumps(synthesis), *map(str.encode, texts), (tmp_path / "out.csv").read_bytes()]
    )
    assert not set(re.findall(r"SECRET\d*", everything.decode("latin-1"))) & {
        "SECRET",
        *data["name"],
    }
    unused = data.loc[~data["a"].isin(synthesis[0]["a"]), "a"].to_numpy()
    assert not any(
        v.tobytes() in everything or f"{v:.9f}"[:-1].encode() in everything for v in unused
    )
