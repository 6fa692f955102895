import json

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import compare_methods, risk, utility


@pytest.fixture
def data(survey):
    return survey[["age", "income", "town_size", "party", "vote"]]


def copy(train, seed):
    return train


def test_a_copy_and_a_shuffle_are_the_two_ends(data):
    def worse(train, seed):
        return train.assign(vote=train["vote"].iloc[0])

    trials = compare_methods(data, [copy, "sample", worse], repeats=2)
    table = trials.to_frame()
    assert table.loc["copy", ["score", "UEM"]].tolist() == [1000, 100]
    assert table.loc["copy", "auc"] > 0.95
    assert table.loc["copy", "score_holdout"] == pytest.approx(trials.fresh_score, abs=15)
    assert 0.55 < table.loc["sample", "auc"] < 0.75  # it reuses the members' own incomes
    assert table.loc["sample", "detection"] > 0.6 > table.loc["copy", "detection"]
    assert table["frontier"][["copy", "sample"]].all()
    assert len(trials.runs) == 6
    assert json.loads(json.dumps(trials.to_dict()))["rows"][0]["candidate"] == "copy"
    assert len(trials.plot().legends[0].texts) == 4


def test_a_beaten_candidate_is_off_the_frontier_and_hidden_risks_are_noted(survey):
    trials = compare_methods(survey, ["cart", "guarded"])
    assert trials.to_frame()["frontier"].tolist() == [False, True]
    assert [(n.kind, n.message[:14]) for n in trials.notes] == [
        ("risk_not_shown", "With 'guarded'")
    ]


def test_the_figures_are_the_measures_on_rows_that_all_candidates_share(data):
    seen = []

    def spy(train, seed):
        seen.append((train, ss.synthesize(train.drop(columns="row"), seed=seed)))
        return seen[-1][1]

    named = {"keys": ["age", "party"], "target": "vote"}
    numbered = data.assign(row=range(len(data)))
    options = {"holdout": 0.25, "repeats": 1, "by": "vote", "identifiers": ["row"]}
    row = compare_methods(numbered, {"a": spy, "b": spy}, **options, **named).to_frame().loc["a"]
    (train, made), (again, _) = seen
    pd.testing.assert_frame_equal(train, again)
    others = data.drop(index=train.pop("row"))
    assert len(others) == len(data) // 4
    score = utility.k_marginal(train, made, by="vote")
    assert row["score"] == score.to_frame()["score"].item()
    assert row["worst_group"] == score.groups.min()
    assert row["auc"] == risk.membership(train, made, holdout=others).to_frame()["auc"].item()
    assert row["DiSCO"] == risk.disclosure(train, made, **named).to_frame()["DiSCO"].item()


def test_new_identifiers_and_weights_hide_no_copy(data):
    data = data.assign(person_id=np.arange(len(data)), w=1.0 + data["age"])

    def relabelled(train, seed):
        return train.assign(person_id=train["person_id"] + 10_000, w=train["w"] * 1.01)

    table = compare_methods(data, [relabelled, "cart"], weights="w", repeats=1).to_frame()
    assert table.loc["relabelled", "UEM"] == 100


def test_the_seed_decides_the_result(data):
    one, same, other = (compare_methods(data, "cart", repeats=1, seed=s).runs for s in (1, 1, 2))
    assert one.equals(same)
    assert not one.equals(other)


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        ([], {}, "at least one"),
        (["cart", "cart"], {}, "label of its own"),
        (["crat"], {}, "no method 'crat'"),
        (["logreg"], {}, "candidate 'logreg' failed"),
        ([lambda train, seed: None], {}, "must be a pandas DataFrame"),
        (["cart"], {"holdout": 0.001}, "each part needs 10"),
        (["cart"], {"repeats": 0}, "repeats"),
        (["cart"], {"keys": ["age"]}, "go together"),
        (["cart"], {"by": "Age"}, "'Age'"),
        (["cart"], {"smooth": "spline"}, "no option 'smooth'"),
    ],
)
def test_bad_input_is_refused(data, candidates, options, message):
    with pytest.raises(ss.SynthstatError, match=message):
        compare_methods(data, candidates, **options)
