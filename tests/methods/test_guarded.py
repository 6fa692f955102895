"""Balanced draws, and the preset that rests on them."""

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import methods, risk, rules, utility

N = 3000
BALANCED = [methods.Cart(draw="balanced"), methods.Guarded()]


@pytest.fixture
def people(rng):
    region, sex = rng.integers(6, size=N), rng.integers(2, size=N)
    age = rng.integers(10, 80, N)
    works = rng.random(N) < 0.2 + 0.1 * sex + 0.05 * region + 0.3 * (age < 60)
    pay = np.round(rng.lognormal(7 + 0.3 * sex + age / 100, 0.6), 2)
    return pd.DataFrame(
        {
            "region": pd.Categorical(region),
            "sex": np.array(["f", "m"])[sex],
            "age": age,
            "works": works,
            "pay": np.where(works, np.where(rng.random(N) < 0.2, 1000, pay), np.nan),
        }
    )


def distance(real, made, names, weights=None):
    """Half the L1 distance between two tables of shares."""
    counts = real.assign(n=1 if weights is None else weights).groupby(names, observed=True)["n"]
    drawn = made.groupby(names, observed=True).size() / len(made)
    return drawn.sub(counts.sum() / counts.sum().sum(), fill_value=0).abs().sum() / 2


@pytest.mark.parametrize("method", BALANCED)
@pytest.mark.parametrize("k", [N // 7, N, 3 * N])
def test_the_first_column_is_dealt_in_its_real_proportions(people, method, k):
    for made in ss.synthesize(people, method, k=k, m=2, seed=1):
        gaps = made["region"].value_counts() - people["region"].value_counts() * k / N
        assert gaps.abs().max() < 1


@pytest.mark.parametrize("options", [{}, {"k": 2 * N}, {"strata": ["sex"]}])
def test_tables_have_far_less_noise_than_with_random_draws(people, options):
    def error(method):
        sets = ss.synthesize(people, method, m=4, seed=1, **options)
        pairs = (["region", "works"], ["sex", "works"], ["region", "sex"])
        return np.mean([distance(people, made, pair) for made in sets for pair in pairs])

    assert error("guarded") < error("cart") / 3


def test_each_row_alone_is_a_fair_draw_from_its_leaf():
    data = pd.DataFrame({"x": list("a" * 30 + "b" * 60 + "c" * 10)})
    fitted = ss.Synthesizer("guarded").fit(data, seed=1)
    firsts = pd.Series([made["x"][0] for made in fitted.sample(k=3, m=400)])
    assert firsts.value_counts(normalize=True).to_dict() == pytest.approx(
        {"a": 0.3, "b": 0.6, "c": 0.1}, abs=0.06
    )


def test_row_order_tells_nothing(people):
    ordered = people.sort_values("age", ignore_index=True)[["age", "works"]]
    made = ss.synthesize(ordered, "guarded", seed=1)[0]
    assert made.corrwith(pd.Series(range(N))).abs().max() < 0.06


def test_weighted_tables_are_balanced(people):
    weights = 1 + 4 * people["works"] + 3 * (people["sex"] == "f") * (people["region"] == 0)
    strategy = ss.Weights("w", "sample")
    made = ss.synthesize(people.assign(w=weights), "guarded", weights=strategy, seed=1)[0]
    for pair in (["sex", "works"], ["region", "sex"]):
        assert distance(people, made, pair, weights) < 0.006 < 0.05 < distance(people, made, pair)


def test_rules_hold_and_leave_the_rest_balanced(people):
    laws = [rules.Fixed("works", False, when="age < 16"), rules.Require("pay < 60 * age")]
    made = ss.synthesize(people, "guarded", rules=laws, seed=1)[0]
    assert not made["works"][made["age"] < 16].any()
    assert not (made["pay"] >= 60 * made["age"]).any()
    adults = [frame[frame["age"] >= 16] for frame in (people, made)]
    assert distance(*adults, ["sex", "works"]) < 0.01


def test_proper_sets_vary_as_samples_do(people):
    def spread(proper):
        sets = ss.synthesize(people[["sex", "works"]], "guarded", m=60, proper=proper, seed=1)
        return np.std([made["works"].mean() for made in sets]) / people["works"].sem()

    assert spread(False) < 0.15
    assert spread(True) == pytest.approx(1, abs=0.25)


def test_given_rows_get_their_own_distribution_and_not_the_margin(people):
    given = people.loc[people["age"] >= 60, ["region", "sex", "age"]]
    made = ss.Synthesizer("guarded").fit(people, seed=1).sample(given=given)[0]
    assert made["works"].mean() == pytest.approx(people["works"][given.index].mean(), abs=0.02)


def test_many_tables_of_few_rows_do_not_spell_out_the_records(rng):
    noise = pd.DataFrame(rng.random((200, 150)) < 0.5).add_prefix("x")

    def recovered(method):
        sets = ss.synthesize(noise, {...: "keep", "x0": method}, m=10, seed=1)
        return np.mean([made["x0"] == noise["x0"] for made in sets])

    assert recovered("guarded") < 0.7 < recovered("cart")


def test_rare_numbers_move_and_heaps_stay(people):
    people.loc[people["pay"].idxmax(), "pay"] = 1e7
    synthesis = ss.synthesize(people, "guarded", seed=1)
    pay, real = synthesis[0]["pay"].dropna(), people["pay"].dropna()
    assert dict(synthesis.plan.smoothing) == {"pay": "rare"}
    assert (pay == 1000).mean() == pytest.approx((real == 1000).mean(), abs=0.01)
    assert pay[pay != 1000].isin(real).mean() < 0.03
    assert pay.max() <= real.nlargest(5).mean() + 0.01
    assert ss.synthesize(people, "guarded", smoothing="rmean").plan.smoothing["pay"] == "rmean"


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lone_extreme_beside_a_heap_leaves_no_trace(sign):
    def released(extreme):
        data = pd.DataFrame({"x": sign * np.array([0.0] * 100 + [10.0] * 100 + [extreme])})
        return sorted(ss.synthesize(data, "guarded", seed=1)[0]["x"])

    assert released(123456) == released(999)


@pytest.mark.parametrize(
    ("filler", "options"), [(np.nan, {}), (-8, {"cont_na": {"x": -8}}), (0, {"semicont": {"x": 0}})]
)
@pytest.mark.parametrize("numbers", [[123456.0], [5.0, 7.0, 123456.0]])
def test_numbers_too_few_to_smooth_are_noted(filler, options, numbers, kinds_of_notes):
    data = pd.DataFrame({"x": [filler] * 100 + numbers})
    synthesis = ss.synthesize(data, "guarded", seed=1, **options)
    assert ("x", "rare_values_released") in kinds_of_notes(synthesis)
    assert len(numbers) == 1 or synthesis[0]["x"].max() < max(numbers)


def test_balanced_cart_says_that_it_releases_the_extremes(people, kinds_of_notes):
    bare, smooth = (ss.synthesize(people, BALANCED[0], seed=1, smoothing=s) for s in (None, "rare"))
    assert ("pay", "rare_values_released") in kinds_of_notes(bare) - kinds_of_notes(smooth)


def test_numbers_of_many_values_come_last_and_a_note_says_so(people, kinds_of_notes):
    data = people.assign(children=np.arange(N) % 4)[["children", *people]]
    synthesis = ss.synthesize(data, "guarded", seed=1)
    assert synthesis.plan.visit_sequence == ("children", "region", "sex", "works", "age", "pay")
    assert kinds_of_notes(synthesis) == {("age", "reordered")}
    assert list(synthesis[0]) == list(data)


@pytest.mark.parametrize("columns", [["age", "works"], ["works", "age"]])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_column_that_a_number_limits_follows_it(people, columns, sign):
    data = people.assign(works=people["works"] & (people["age"] >= 30), age=sign * people["age"])
    synthesis = ss.synthesize(data[["region", *columns, "sex"]], "guarded", seed=1)
    assert synthesis.plan.visit_sequence == ("region", "sex", "age", "works")
    assert not synthesis[0]["works"][synthesis[0]["age"].abs() < 30].any()


def test_the_first_column_stays_first_though_a_number_limits_it(people):
    data = people.assign(id=np.arange(N), adult=people["age"] >= 18)[["id", "adult", "age", "sex"]]
    plan = ss.synthesize(data, "guarded", identifiers=["id"], seed=1).plan
    assert [name for name in plan.visit_sequence if name != "id"] == ["adult", "sex", "age"]


@pytest.mark.parametrize(
    "options",
    [
        {"visit_sequence": ["region"]},
        {"predictors": {"works": ["sex"]}},
        {"method": {...: "guarded", "works": "sample"}},
        {"rules": [rules.Fixed("works", False, when="age < 16")]},
    ],
)
def test_the_order_stays_where_the_user_has_shaped_the_model(people, options):
    synthesis = ss.synthesize(people, **{"method": "guarded", **options}, seed=1)
    assert synthesis.plan.visit_sequence == tuple(people)


def test_kept_passive_and_nested_columns_follow_the_new_order(people, rng):
    town = people["region"].astype(str) + rng.choice(list("abc"), N)
    data = people.assign(months=12 * people["age"], town=town)
    method = {
        "sex": "keep",
        "months": methods.Passive("12 * age"),
        "town": methods.Nested("region"),
    }
    made = ss.synthesize(data, {...: "guarded", **method}, seed=1)[0]
    assert made["sex"].equals(data["sex"])
    assert (made["months"] == 12 * made["age"]).all()
    assert (made["town"].str[0] == made["region"].astype(str)).all()


@pytest.mark.parametrize(("rows", "is_kept"), [(8000, True), (400, False)])
def test_three_way_tables_by_the_first_column_are_kept_only_in_large_cells(rng, rows, is_kept):
    area, sex = rng.integers(4, size=rows), rng.integers(2, size=rows)
    data = pd.DataFrame({"area": area, "sex": sex})
    data["works"] = rng.random(rows) < np.where((area + sex) % 2, 0.7, 0.3)
    made = ss.synthesize(data, methods.Guarded(minbucket=rows // 5), seed=1)[0]
    assert (distance(data, made, list(data)) < 0.003) == is_kept


def test_swaps_clear_impossible_cells_that_the_leaves_miss(rng):
    origins = rng.integers(12, size=(N, 8))
    data = pd.DataFrame(origins).add_prefix("x")
    data["goal"] = (origins[:, 7] + rng.integers(1, 12, N)) % 12
    made = ss.synthesize(data.astype("category"), {...: "keep", "goal": "guarded"}, seed=1)[0]
    assert (made["goal"] == made["x7"]).sum() < 10  # of 250 under independence


def test_a_small_table_keeps_a_strong_interaction(rng):
    x, group = rng.normal(size=200), rng.random(200) < 0.5
    data = pd.DataFrame({"group": group, "x": x, "y": np.where(group, x, -x) + group})
    made = pd.concat(list(ss.synthesize(data, "guarded", m=5, seed=1)))
    within = [part["x"].corr(part["y"]) for _, part in made.groupby("group")]
    assert within[0] < -0.5 < 0.5 < within[1]


def test_common_values_keep_all_their_digits():
    values = pd.Series([2**62 + 1] * 50 + [2**61 + 3] * 50 + [2**60])
    made = ss.synthesize(values.to_frame("x"), "guarded", seed=1, identifiers=[])[0]
    assert made["x"].value_counts()[[2**62 + 1, 2**61 + 3]].tolist() == [50, 50]


def test_rare_values_that_cannot_be_smoothed_are_noted(people, kinds_of_notes):
    people.loc[0, "sex"] = "x"
    real_only = rules.Combinations(["works", "pay"])
    synthesis = ss.synthesize(people, "guarded", rules=[real_only], seed=1)
    assert {(name, "rare_values_released") for name in ("sex", "pay")} <= kinds_of_notes(synthesis)


@pytest.mark.parametrize("order", [["pay", "band"], ["band", "pay"]])
def test_a_function_of_a_smoothed_number_stays_one(rng, order):
    pay = rng.normal(1000, 200, N).round(2)
    data = pd.DataFrame({"pay": pay, "band": pd.cut(pay, [0, 900, 1100, 9999])})[order]
    made = ss.synthesize(data, "guarded", seed=1)[0]
    assert made["pay"].isin(pay).mean() < 0.2
    assert (pd.cut(made["pay"], [0, 900, 1100, 9999]) != made["band"]).mean() < 0.002


def test_it_is_closer_and_leaks_less_than_cart(survey):
    train, holdout = survey[::2], survey[1::2]
    scores, aucs = {}, {}
    for method in ("cart", "guarded"):
        sets = ss.synthesize(train, method, m=5, seed=1)
        scores[method] = utility.k_marginal(train, sets).to_frame()["score"].mean()
        aucs[method] = risk.membership(train, sets, holdout=holdout).to_frame()["auc"].mean()
    assert scores["guarded"] > scores["cart"]
    assert aucs["guarded"] < aucs["cart"] - 0.02


@pytest.mark.parametrize("method", BALANCED)
def test_who_knows_all_others_reads_off_the_target_and_the_bayesian_risk_says_so(people, method):
    synthesis = ss.synthesize(people, method, seed=1)
    left_over = synthesis[0]["region"].value_counts() - people["region"][1:].value_counts()
    assert left_over.idxmax() == people["region"][0]
    for described in ((synthesis, None), (synthesis[0], method)):
        with pytest.raises(ss.SynthstatError, match="risk of 'region' to be 1"):
            risk.bayesian(people, described[0], target="region", method=described[1])
    with pytest.raises(ss.SynthstatError, match="has balanced draws"):
        risk.bayesian(people, synthesis, target="region", method="cart")


def test_threads_do_not_change_the_output(people):
    one, two = (ss.synthesize(people, "guarded", m=2, seed=1, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one[1], two[1])


@pytest.mark.parametrize("rows", [1, 2, 7, 40])
def test_tiny_and_odd_tables(people, rows):
    data = people[:rows].assign(
        empty=np.nan, constant=1, day=pd.date_range("2020-01-01", periods=rows)
    )
    made = ss.synthesize(data, "guarded", seed=1, proper=rows == 40)[0]
    pd.testing.assert_series_equal(made.dtypes, data.dtypes)


def test_bad_options_are_refused():
    with pytest.raises(ss.SynthstatError, match="balanced"):
        methods.Cart(draw="balance")
    with pytest.raises(ss.SynthstatError, match="minbucket"):
        methods.Guarded(minbucket=0)
