"""Against the real synthpop, run by hand-written R in a process of its own."""

import warnings

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import methods
from synthstat.rules import Fixed

pytestmark = pytest.mark.synthpop

LOAD = """
suppressMessages(library(synthpop))
data <- original <- read.csv("data.csv", na.strings = "", check.names = FALSE)
"""
SAVE = """
last <- if (result$m > 1) result$syn[[result$m]] else result$syn
write.csv(last, "{}.csv", row.names = FALSE, na = "")
"""
CALLS = {
    "syn(data": {},
    "syn(data, 'parametric', m = 2, k = 99, proper = TRUE": {
        "method": "parametric",
        "m": 2,
        "k": 99,
        "proper": True,
    },
    "syn(data, 'ctree', ctree.minbucket = 9, visit.sequence = 5:1": {
        "method": methods.Ctree(minbucket=9),
        "visit_sequence": ["vote", "pay", "party", "age", "owns"],
    },
    "syn(data, c('sample', 'norm', 'polyreg', 'normrank', 'logreg')": {
        "method": {...: "parametric", "age": "norm"}
    },
    "syn(data, 'rf', rf.ntree = 3": {"method": methods.Rf(ntree=3)},
    "syn(data, c('', 'norm', 'polyreg', 'cart', 'logreg')": {
        "method": {"owns": "keep", "age": "norm", "party": "polyreg", "vote": "logreg"}
    },
    "syn(data, rules = list(vote = 'age < 25'), rvalues = list(vote = 'Dole')": {
        "rules": [Fixed("vote", "Dole", "age < 25")]
    },
    "syn(data, cont.na = list(pay = -8), smoothing = list(pay = 'spline')": {
        "cont_na": {"pay": -8},
        "smoothing": {"pay": "spline"},
    },
    "syn(data, semicont = list(pay = 0)": {"semicont": {"pay": 0}},
    "syn.strata(data, strata = 'vote'": {"strata": "vote"},
}


@pytest.fixture
def data(survey, rng, tmp_path):
    pay = survey["income"].astype(float).mask(rng.random(944) < 0.1, -8).mask(rng.random(944) < 0.1)
    table = survey[["age", "party", "vote"]].astype({"party": str, "vote": str})
    table = table.assign(owns=rng.random(944) < 0.5, pay=pay)[
        ["owns", "age", "party", "pay", "vote"]
    ]
    table.assign(owns=table["owns"].astype(str).str.upper()).to_csv(
        tmp_path / "data.csv", index=False
    )
    return table


def test_values_are_those_of_plain_r(data, rscript, tmp_path):
    factors = "data[c('party', 'vote')] <- lapply(data[c('party', 'vote')], factor)\n"
    calls = [f"result <- {call}, seed = 7)\n{SAVE.format(i)}" for i, call in enumerate(CALLS)]
    rscript(LOAD + factors + "".join(calls))
    for i, (call, options) in enumerate(CALLS.items()):
        found = ss.synthesize(data, backend="r", seed=7, **options)[-1]
        pd.testing.assert_frame_equal(
            found, pd.read_csv(tmp_path / f"{i}.csv"), check_dtype=False, obj=call
        )


def test_the_script_reproduces_the_result(data, rscript, tmp_path):
    data = data.rename(columns={"age": "age (years)"}).assign(id=range(944))
    data.assign(owns=data["owns"].astype(str).str.upper()).to_csv(
        tmp_path / "data.csv", index=False
    )
    rules = [Fixed("vote", "Dole", "`age (years)` < 30 and party in ['independent']")]
    synthesis = ss.synthesize(data, backend="r", rules=rules, predictors={"pay": ["party"]})
    rscript(LOAD + synthesis.r_script + SAVE.format("out"))
    expected = pd.read_csv(tmp_path / "out.csv").set_axis(data.columns[:-1], axis=1)
    pd.testing.assert_frame_equal(synthesis[0].drop(columns="id"), expected, check_dtype=False)
    assert synthesis.versions["synthpop"] == rscript('cat(packageDescription("synthpop")$Version)')


def test_silent_faults_are_reported(data, rng, kinds_of_notes):
    data["party"] = data["party"].mask(rng.random(944) < 0.2)
    data["twin"] = data["age"] + rng.normal(size=944) / 1000
    rules = [Fixed("vote", "Dole", "is_missing(party)"), Fixed("pay", None, "age < 25")]
    found = kinds_of_notes(ss.synthesize(data, backend="r", rules=rules, seed=1))
    assert found >= {
        ("vote", "rule_broken"),
        ("pay", "link_lost"),
        ("twin", "collinear_copied"),
        (None, "r_says"),
    }


def test_a_stall_is_announced_first_and_can_be_stopped(rng):
    data = pd.DataFrame(
        {"area": rng.integers(45, size=2000), "kind": rng.integers(4, size=2000)}
    ).astype(str)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with pytest.raises(ss.SynthstatError, match="`timeout`"):
            ss.synthesize(data, backend="r", timeout=1)
    assert "'area': With 45 levels it may stall" in str(caught[0].message)


def test_huge_integers_are_not_copied(data, rng):
    data["big"] = 2**62 + rng.integers(5, size=944)
    made = ss.synthesize(data, backend="r", seed=1)[0]
    assert set(made["big"]) == set(data["big"])
    assert np.mean(made["big"] == data["big"]) < 0.3


def test_a_rule_on_order_holds_when_the_factor_goes_unordered(survey):
    rules = [Fixed("vote", "Dole", "education > 'some college'")]
    made = ss.synthesize(survey[["age", "education", "vote"]], "ctree", rules=rules, backend="r")[0]
    assert set(made.loc[made["education"] > "some college", "vote"]) == {"Dole"}


def test_the_method_that_synthpop_cannot_run_is_refused(data):
    with pytest.raises(ss.SynthstatError, match="'pmm' for 'age'"):
        ss.synthesize(data, {"age": "pmm"}, backend="r")
