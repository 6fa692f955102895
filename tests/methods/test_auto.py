from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat.methods.conditional.auto.lattice import evening_factors


def test_a_known_conditional_distribution_with_an_interaction_is_recovered(rng):
    x, group = rng.uniform(-2, 2, 8000), rng.choice(["a", "b"], 8000)
    y = np.where(group == "a", x, -x) + rng.normal(0, 0.5, 8000)
    out = ss.synthesize(pd.DataFrame({"g": group, "x": x, "y": y}), k=40_000, seed=1)[0]
    for level, slope in (("a", 1), ("b", -1)):
        part = out[out["g"] == level]
        assert np.polyfit(part["x"], part["y"], 1)[0] == pytest.approx(slope, abs=0.04)
        assert (part["y"] - slope * part["x"]).std() == pytest.approx(0.5, abs=0.04)
    assert not out["y"].isin(y).any()


def test_a_slope_that_differs_a_little_between_levels_is_not_shrunk(rng):
    def difference(frame):
        low, high = (np.polyfit(part["x"], part["y"], 1)[0] for _, part in frame.groupby("g"))
        return high - low

    losses = []
    for _ in range(8):
        x, group = rng.normal(size=1000), rng.random(1000) < 0.4
        data = pd.DataFrame({"g": group, "x": x, "y": rng.normal(x + 0.5 * group * x)})
        losses.append(difference(data) - difference(ss.synthesize(data, k=50_000, seed=1)[0]))
    assert np.mean(losses) == pytest.approx(0, abs=0.06)  # one standard error of the real estimate


def test_a_small_table_shows_little_of_who_has_which_labels_by_chance(rng):
    def excess(frame):
        tables = [
            pd.crosstab(frame[a], frame[b], normalize=True) for a, b in combinations(frame, 2)
        ]
        return np.ravel([table - np.outer(table.sum(axis=1), table.sum()) for table in tables])

    data = pd.DataFrame(rng.choice(list("abcdefghijkl"), (1000, 10)), columns=list("ABCDEFGHIJ"))
    real, made = excess(data), excess(ss.synthesize(data, k=50_000, seed=1)[0])
    assert real @ made / (real @ real) < 0.08  # copied rows give 1, and independent columns 0


def test_a_skewed_amount_keeps_its_mean_and_hides_its_extreme(rng):
    amounts = rng.lognormal(8, 1.3, 4000).round(2)
    out = ss.synthesize(pd.DataFrame({"x": amounts}), k=400_000, seed=1)[0]["x"]
    assert out.mean() == pytest.approx(amounts.mean(), rel=0.01)
    assert out.max() < amounts.max() and (out.round(2) == out).all()


def test_what_ample_data_never_show_does_not_occur(rng):
    age = rng.integers(0, 90, 6000)
    job = np.where((age >= 16) & (rng.random(6000) < 0.6), rng.choice(list("abc"), 6000), None)
    for columns in (["age", "job"], ["job", "age"]):
        out = ss.synthesize(pd.DataFrame({"age": age, "job": job})[columns], k=30_000, seed=1)[0]
        assert out.loc[out["age"] < 16, "job"].isna().all()


def test_the_thin_end_of_a_trend_is_not_taken_for_impossible(rng):
    def sample(size):
        grade = rng.integers(0, 12, size)
        band = (grade + rng.normal(0, 2.2, size)).round().clip(0, 11).astype(int)
        return pd.DataFrame({"grade": grade, "band": band}).map("c{}".format)

    out, fresh = ss.synthesize(sample(1800), k=100_000, seed=1)[0], sample(100_000)
    never_made = ~pd.MultiIndex.from_frame(fresh).isin(pd.MultiIndex.from_frame(out))
    assert never_made.mean() < 0.001


def test_an_edge_stays_sharp(rng):
    age = rng.integers(0, 90, 5000)
    data = pd.DataFrame({"age": age, "pupil": rng.random(5000) < np.where(age < 18, 0.9, 0.1)})
    shares = ss.synthesize(data, k=200_000, seed=1)[0].groupby("age")["pupil"].mean()
    assert shares[17] - shares[18] > 0.65


def test_an_amount_that_is_a_share_of_another_keeps_that_share_and_its_mean(rng):
    income = rng.lognormal(8, 1.2, 500).round()
    data = pd.DataFrame({"income": income, "rent": (income * rng.lognormal(-1, 0.2, 500)).round()})
    out = ss.synthesize(data, k=100_000, seed=1)[0]
    assert np.log(out["rent"] / out["income"]).std() == pytest.approx(0.2, abs=0.025)
    assert out["rent"].mean() == pytest.approx(data["rent"].mean(), rel=0.02)


@pytest.mark.parametrize("method", ["auto", "guarded", "norm"])
def test_invented_values_have_the_form_of_the_real_ones(rng, method):
    months = pd.date_range("1960-01-01", periods=700, freq="MS")
    data = pd.DataFrame({"pay": 500 * rng.integers(20, 400, 400), "born": rng.choice(months, 400)})
    out = ss.synthesize(data, {"pay": method, "born": method}, seed=1)[0]
    assert (out["pay"] % 500 == 0).all() and (out["born"].dt.day == 1).all()


def test_chance_in_neighbouring_counts_is_evened_out_and_heaps_stay(rng):
    values = np.arange(80.0)
    for chances, limit in ((np.ones(80), 0.7), (np.where(values % 5, 1, 6), 1.1)):
        y = rng.choice(80, 4000, p=(chances := chances / chances.sum()))
        counts = np.bincount(y)
        evened = counts * evening_factors(values, y, np.ones(4000))
        assert np.abs(evened - 4000 * chances).sum() < limit * np.abs(counts - 4000 * chances).sum()


def test_thirty_rows_do(rng):
    data = pd.DataFrame({"x": rng.normal(size=30), "g": rng.choice(["a", "b"], 30)})
    out = ss.synthesize(data, k=3000, seed=1)[0]
    assert out.notna().all(axis=None) and out["x"].mean() == pytest.approx(
        data["x"].mean(), abs=0.1
    )


def test_a_large_table_is_searched_in_part_and_estimated_from_all_rows(rng):
    size = 300_000
    area = np.where(rng.random(size) < 0.001, "small", "large")
    x, g = rng.normal(size=size).round(1), rng.random(size) < 0.3
    log_odds = -3 + x + g * (0.5 - x) + 2 * (area == "small")
    data = pd.DataFrame({"area": area, "x": x, "g": g, "y": log_odds > rng.logistic(size=size)})
    syn = ss.synthesize(data, {...: "keep", "y": "auto"}, m=4, seed=1)
    formula = "y ~ x * g + area"
    real = ss.fit(formula, data, family="binomial")
    gaps = (ss.fit(formula, syn, family="binomial").params - real.params) / real.bse
    assert gaps.abs().max() < 1.5  # the mean of four sets has a standard error of a half
