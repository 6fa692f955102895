import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synthstat as ss
from synthstat import methods
from synthstat.rules import Combinations, Fixed, Pattern, Require

N = 600


def people():
    rng = np.random.default_rng(5)
    age, start = rng.integers(90, size=N), rng.integers(1000, size=N)
    days = pd.Series(start + rng.integers(-2, 30, N)).mask(rng.random(N) < 0.2)
    return pd.DataFrame(
        {
            "age": age,
            "marital": np.where(age < 15, "single", rng.choice(["single", "wed", "widowed"], N)),
            "pay": rng.lognormal(age / 30).round(1),
            "region": np.where(age % 7 == 0, "north", rng.choice(["east", "west"], N)),
            "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(start, "D"),
            "end": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )


PEOPLE = people()
PAIRS = set(zip(PEOPLE["age"], PEOPLE["region"], strict=True))
CHECKS = {
    Fixed("marital", "single", when="age < 18"): lambda d: (d.age >= 18) | (d.marital == "single"),
    Fixed("pay", None, when="age < 15"): lambda d: (d.age >= 15) | d.pay.isna(),
    Fixed("pay", 0, when="age > 85"): lambda d: (d.age <= 85) | (d.pay == 0),
    Require("start <= end"): lambda d: ~(d.start > d.end),
    Require("pay >= 0 & pay < age"): lambda d: ~((d.pay < 0) | (d.pay >= d.age)),
    Require("marital != 'widowed' or age > 40"): lambda d: (d.marital != "widowed") | (d.age > 40),
    Combinations(["region", "age"]): lambda d: pd.MultiIndex.from_frame(d[["age", "region"]]).isin(
        PAIRS
    ),
    Pattern("region", "[a-z]+st|north"): lambda d: d.region.isin(["east", "west", "north"]),
}
TABLE = methods.Ipf(numtocat={"age": 4})
METHODS = [
    *("cart", "ctree", "rf", "sample", "parametric"),
    {"age": "norm", "pay": "lognorm", "end": "norm"},
    {"age": TABLE, "marital": TABLE, "region": TABLE},
]


@settings(max_examples=50)
@given(
    rules=st.lists(st.sampled_from(list(CHECKS)), min_size=1, unique=True),
    method=st.sampled_from(METHODS),
    columns=st.permutations(list(PEOPLE)),
    extra=st.sampled_from([{}, {"proper": True}, {"smoothing": "density"}]),
    seed=st.integers(0, 1000),
)
def test_any_rules_hold_with_any_method_and_order(rules, method, columns, extra, seed):
    if method == METHODS[-1]:
        columns = ["age", *(name for name in columns if name != "age")]
    made = ss.synthesize(PEOPLE[columns], method, rules=rules, k=300, seed=seed, **extra)[0]
    assert len(made) == 300
    for rule in rules:
        assert CHECKS[rule](made).all(), rule


def test_fixed_rows_are_left_out_of_the_model_and_seen_by_later_columns(rng):
    child = rng.random(3000) < 0.4
    data = pd.DataFrame({"child": child, "pay": np.where(child, 0, rng.normal(100, 5, 3000))})
    data["tax"] = data["pay"] / 2 + rng.normal(size=3000)
    options = {"predictors": {"pay": [], "tax": ["pay"]}, "rules": [Fixed("pay", 0, "child")]}
    made = ss.synthesize(data, {"pay": "norm"}, seed=1, **options)[0]
    assert made.loc[~made["child"], "pay"].std() == pytest.approx(5, abs=0.4)
    assert made.loc[made["child"], "tax"].abs().max() < 5


def test_a_gap_fires_no_rule(rng):
    data = pd.DataFrame({"age": rng.choice([10, 30, np.nan], N), "job": rng.choice(["a", "b"], N)})
    made = ss.synthesize(data, rules=[Fixed("job", "none", when="not age > 20")], seed=1)[0]
    assert (made["job"] == "none").equals(made["age"] == 10)


def test_redrawing_does_not_breed_gaps(rng):
    data = pd.DataFrame(
        {"x": pd.Series(rng.exponential(size=9000) ** 4).mask(rng.random(9000) < 0.3)}
    )
    made = ss.synthesize(data, {"x": "norm"}, rules=[Require("x >= 0")], seed=1)[0]
    assert made["x"].min() >= 0
    assert made["x"].isna().mean() == pytest.approx(0.3, abs=0.02)


def test_a_rule_on_a_formula_redraws_its_inputs():
    data, method = PEOPLE[["age", "pay"]].assign(sum=0.0), {"sum": methods.Passive("age + pay")}
    synthesis = ss.synthesize(data, method, rules=[Require("sum < 60")], seed=1)
    assert (synthesis[0].eval("age + pay") < 60).sum() == N
    assert "drawn again whole" in synthesis.notes[-1].message


def test_an_integer_column_makes_room_for_a_fixed_gap(survey, kinds_of_notes):
    synthesis = ss.synthesize(survey, rules=[Fixed("income", None, when="age < 25")], seed=1)
    assert synthesis[0]["income"].dtype == "Int64"
    assert ("income", "dtype_widened") in kinds_of_notes(synthesis)


def test_the_original_is_audited_and_slips_are_noticed():
    rules = [Require("start <= end"), Require("marital != 'widow' | age > 15")]
    notes = [note.message for note in ss.synthesize(PEOPLE, rules=rules, seed=1).notes]
    assert notes[0].startswith(f"{(PEOPLE['start'] > PEOPLE['end']).sum()} original rows break")
    assert "No original row has 'widow'" in notes[1]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([Require("age > 200")], "'age > 200'.* cannot be met"),
        ([Require("end < '2021-01-01'"), Require("end > '2022-01-01'")], "contradict"),
        ([Fixed("pay", 0, "age < 18"), Fixed("pay", 1, "age < 5")], "contradict"),
        ([Fixed("pay", 0, "age < 18"), Require("pay > 0")], "contradict"),
        ([Fixed("pay", 0, "age < 18"), Fixed("age", 0, "pay < 1")], "in a circle"),
        ([Fixed("pay", 9, "pay > 9")], "before it is made"),
        ([Fixed("age", 1.5, "pay > 9")], "cannot hold"),
        (["age > 0"], "takes rules such as"),
    ],
)
def test_impossible_rules_are_refused_before_fitting(rules, message):
    calls = []
    with pytest.raises(ss.SynthstatError, match=message):
        ss.synthesize(PEOPLE, rules=rules, progress=lambda *count: calls.append(count))
    assert not calls


def test_a_rule_that_the_model_cannot_meet_is_named(rng):
    data = pd.DataFrame({"a": rng.normal(size=N)}).eval("b = a")
    with pytest.raises(ss.SynthstatError, match=r"'abs.* cannot be met: 600 rows"):
        ss.synthesize(
            data, {"a": "norm", "b": "sample"}, rules=[Require("abs(a - b) <= 0")], seed=1
        )


def test_kept_rows_that_break_a_rule_are_never_released():
    with pytest.raises(ss.SynthstatError, match="kept or given"):
        ss.synthesize(PEOPLE, {"start": "keep", "end": "keep"}, rules=[Require("start <= end")])


def test_meeting_a_rule_never_exceeds_a_denominator(rng):
    data = pd.DataFrame({"trials": rng.integers(1, 20, N)})
    data["y"], method = rng.binomial(data["trials"], 0.8), {"y": methods.Logreg(denom="trials")}
    made = ss.synthesize(data, method, rules=[Require("y >= 3")], seed=1)[0]
    assert made["y"].between(3, made["trials"]).all()
    with pytest.raises(ss.SynthstatError, match="`semicont`"):
        ss.synthesize(data, method, semicont={"y": 5})


@pytest.mark.parametrize("method", ["cart", methods.Nested("group")])
def test_rows_that_a_rule_moves_do_not_break_a_nesting(rng, method):
    data = PEOPLE[["age"]].assign(group=rng.choice(["A", "B"], N))
    data["detail"] = data["group"] + rng.choice(["1", "2"], N)
    made = ss.synthesize(data, {"detail": method}, rules=[Fixed("group", "A", "age < 30")], seed=1)[
        0
    ]
    assert made["detail"].str[0].equals(made["group"])
    assert (made["age"] < 30).mean() == pytest.approx(1 / 3, abs=0.06)


@pytest.mark.parametrize(
    "options",
    [{"rules": [Combinations(["pay", "start"])]}, {"strata": "start", "minstratumsize": 1}],
)
def test_settings_that_copy_records_say_so(kinds_of_notes, options):
    synthesis = ss.synthesize(PEOPLE[["pay", "start"]], **options)
    assert (None, "copies_records") in kinds_of_notes(synthesis)
