import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import methods
from synthstat.methods.joint.fleishman import solve_cubic
from synthstat.methods.joint.mixture.gibbs import split_r_hat

QUICK = methods.PseudoLikelihood(components=4, iterations=40)


@pytest.fixture
def mixed(rng):
    size = rng.normal(size=300)
    return pd.DataFrame(
        {
            "size": size,
            "count": pd.array(rng.poisson(4, 300), dtype="Int16"),
            "pay": np.select([size < -1, size > 1.5], [np.nan, -8], rng.gamma(9, 50, 300).round()),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=300), "D"),
            "kind": pd.Categorical(rng.choice(["a", "b", None], 300), ["b", "a", "unused"]),
            "flag": size > 0,
            "constant": 3.5,
            "empty": np.nan,
        }
    )


@pytest.mark.parametrize("proper", [False, True])
@pytest.mark.parametrize(
    "method",
    [
        "permute",
        "copula",
        "smote",
        QUICK,
        "fleishman(kurtosis={day: -1})",
        "ipso(y=[size, pay, day], variant=A)",
    ],
)
def test_the_schema_and_the_states_are_kept(mixed, method, proper):
    syn = ss.synthesize(mixed, method, k=2000, cont_na={"pay": [-8]}, proper=proper, seed=1)
    out = syn[0]
    assert out.dtypes.equals(mixed.dtypes) and (out["day"] == out["day"].dt.normalize()).all()
    assert (out["constant"] == 3.5).all() and out["empty"].isna().all()
    for state in (lambda d: d["pay"].isna(), lambda d: d["pay"] == -8, lambda d: d["kind"].isna()):
        assert state(out).mean() == pytest.approx(state(mixed).mean(), abs=0.08)
    again = ss.synthesize(
        mixed, method, k=2000, cont_na={"pay": [-8]}, proper=proper, seed=1, n_jobs=1
    )
    assert again[0].equals(out)


def test_a_dummy_file_does_not_depend_on_the_data(mixed):
    mixed["name"] = [f"SECRET{i}" for i in mixed.index]
    dummy = methods.Dummy({"count": (1, 3), "pay": {"low": 0, "high": 9, "missing": True}})
    rules = [ss.rules.Require("size >= count")]
    full, bare = (ss.synthesize(d, dummy, k=500, rules=rules, seed=1) for d in (mixed, mixed[:0]))
    assert full[0].equals(bare[0]) and full.notes == bare.notes and bare.n is None
    assert bare[0].dtypes.equals(mixed.dtypes) and set(bare[0]["count"]) == {1, 2, 3}
    assert bare[0]["pay"].hasnans and (bare[0]["size"] >= bare[0]["count"]).all()


def test_a_dummy_file_from_a_domain_alone():
    dummy = methods.Dummy({"age": (18, 20), "sex": ["F", "M", None]})
    out = ss.synthesize(pd.DataFrame(), dummy, k=200, seed=1)[0]
    assert set(out["age"]) == {18, 19, 20} and list(out["sex"].cat.categories) == ["F", "M"]
    with pytest.raises(ss.SynthstatError, match="how many to draw"):
        ss.synthesize(pd.DataFrame(), dummy)


def test_a_dummy_column_covers_its_domain_whatever_the_table(survey):
    method = {"age": methods.Dummy({"age": (0, 99)})}
    counts = ss.synthesize(survey[:30], method, k=20_000, seed=1)[0]["age"].value_counts()
    assert len(counts) == 100 and counts.between(140, 260).all()


def test_a_fixed_value_does_not_spread_to_other_rows(survey):
    survey.loc[survey["age"] < 30, "town_size"] = -1
    rule = ss.rules.Fixed("town_size", -1, when="age < 30")
    out = ss.synthesize(survey, "copula", rules=[rule], seed=1)[0]
    assert ((out["town_size"] == -1) == (out["age"] < 30)).all()


def test_permuting_keeps_each_column_and_nothing_else(mixed):
    out = ss.synthesize(mixed, "permute", seed=1)[0]
    for name in mixed:
        assert out[name].value_counts(dropna=False).to_dict().keys() >= set(mixed[name].dropna())
        assert sorted(out[name].astype(str).fillna("")) == sorted(
            mixed[name].astype(str).fillna("")
        )
    assert abs(out["size"].corr(out["flag"])) < 0.2


def test_the_cubic_of_fleishmans_table():
    np.testing.assert_allclose(solve_cubic(1.75, 3.75), [0.92966, 0.39950, -0.03647], atol=1e-5)


def test_fleishman_keeps_four_moments_and_correlations(rng):
    shared = rng.gamma(3, size=(3000, 1))
    data = pd.DataFrame(shared * [1, -1, 0.5] + rng.gamma(2, size=(3000, 3)))
    out = ss.synthesize(data, "fleishman", k=300_000, seed=1)[0]
    for statistic, tolerance in {
        "mean": 0.02,
        "std": 0.02,
        "skew": 0.04,
        "kurt": 0.2,
        "corr": 0.006,
    }.items():
        np.testing.assert_allclose(
            getattr(out, statistic)(), getattr(data, statistic)(), atol=tolerance
        )


def test_an_infeasible_shape_or_correlation_is_named(rng):
    data = pd.DataFrame({"a": rng.normal(size=200), "coin": rng.integers(2, size=200)})
    with pytest.raises(ss.SynthstatError, match=r"kurtosis -(2|1\.9\d*) of 'coin'"):
        ss.synthesize(data, "fleishman")
    shapes = methods.Fleishman(skewness={"a": 2, "b": -2}, kurtosis={"a": 7, "b": 7})
    with pytest.raises(ss.SynthstatError, match="'a' and 'b' their correlation"):
        ss.synthesize(data[["a"]].assign(b=data["a"] + data["coin"] / 9), shapes)


@pytest.fixture
def latent(rng):
    z = rng.multivariate_normal(np.zeros(4), 0.3 * np.eye(4) + 0.7, 4000)
    return pd.DataFrame(
        {
            "pay": np.exp(z[:, 0]),
            "owner": z[:, 1] > 0.5,
            "job": np.array(list("cadb"))[np.digitize(z[:, 2], [-1, 0, 1])],
            "bonus": np.where(z[:, 3] > 0, rng.normal(size=4000), np.nan),
        }
    )


def associations(frame):
    by_job = frame.groupby("job")["owner"].mean()
    return [
        *by_job,
        np.log(frame["pay"]).corr(frame["owner"]),
        frame["bonus"][frame["owner"]].isna().mean(),
    ]


def test_the_copula_recovers_a_latent_normal_model(latent):
    out = ss.synthesize(latent, "copula", k=40_000, seed=1)[0]
    np.testing.assert_allclose(associations(out), associations(latent), atol=0.03)
    assert out["pay"].isin(latent["pay"]).all()
    assert (
        not ss.synthesize(latent, "copula", smoothing="spline")[0]["pay"].isin(latent["pay"]).any()
    )


def test_conditional_draws_equal_rejection_sampling(latent):
    synthesizer = ss.Synthesizer("copula").fit(latent, seed=1)
    chosen = synthesizer.sample(k=200_000)[0].query("owner and job == 'd'")
    drawn = synthesizer.sample(given=chosen[["owner", "job"]])[0]
    logs = [np.log(frame["pay"]).agg(["mean", "std"]) for frame in (drawn, chosen)]
    np.testing.assert_allclose(*logs, atol=0.02)


def test_smote_stays_between_neighbours_and_says_so(rng):
    x = np.append(rng.uniform(0, 1, 50), rng.uniform(10, 11, 50))
    syn = ss.synthesize(pd.DataFrame({"x": x, "y": 2 * x + 1, "far": x > 5}), "smote", seed=1)
    out = syn[0]
    np.testing.assert_allclose(out["y"], 2 * out["x"] + 1)
    assert not out["x"].between(1, 10).any() and not out["x"].isin(x).any()
    assert (out["far"] == (out["x"] > 5)).all() and "interpolates real" in syn.notes[0].message


def test_the_mixture_finds_two_modes_and_converges(rng):
    side = rng.random(600) < 0.3
    data = pd.DataFrame({"x": rng.normal(10 * side), "side": side})
    syn = ss.synthesize(
        data, methods.PseudoLikelihood(components=4, iterations=200), k=5000, seed=1
    )
    assert syn[0]["x"].between(3.5, 6.5).mean() < 0.02
    assert ((syn[0]["x"] > 5) == syn[0]["side"]).mean() > 0.97
    assert "chains agree" in syn.notes[0].message


def test_r_hat_tells_chains_apart(rng):
    traces = rng.normal(size=(2, 2000, 2))
    traces[1, :, 1] += 3
    np.testing.assert_allclose(split_r_hat(traces), [1, 2], atol=0.05)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cart(minbuket=3)", "Did you mean 'minbucket'"),
        ("cart(3)", "Give them by name"),
        ("cart(minbucket=__import__('os').getpid())", "Cannot read"),
        ("cart(**{})", "Cannot read"),
        ("print(1)", "no method 'print'"),
    ],
)
def test_a_method_written_as_text_is_only_parsed(survey, text, message):
    with pytest.raises(ss.SynthstatError, match=message):
        ss.synthesize(survey, text)
