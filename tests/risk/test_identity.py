import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import fbeta_score, precision_score, roc_auc_score

import synthstat as ss
from synthstat import risk
from synthstat.kernels.nearest import nearest
from synthstat.personal.repeats import find_units

KEYS = ["age", "area"]


@pytest.mark.parametrize("largest", [4, 70_000])
def test_nearest_against_all_distances(rng, largest):
    queries, known = (
        rng.choice([0, 1, largest % 65_536, largest], size=(5, n)) for n in (700, 4500)
    )
    labels, low = rng.integers(5, size=4500), rng.integers(5, size=700)
    distances = (5 * cdist(queries.T, known.T, "hamming")).round()
    is_nearest = distances == distances.min(axis=1, keepdims=True)
    is_hit = (labels >= low[:, None]) & (labels <= low[:, None] + 1)
    expected = [distances.min(axis=1), is_nearest.sum(axis=1), (is_nearest & is_hit).sum(axis=1)]
    np.testing.assert_array_equal(nearest(queries, known, (labels, low, low + 1)), expected)


def test_membership_against_scikit_learn(rng):
    data, holdout = (pd.DataFrame(rng.integers(5, size=(300, 7))).astype(str) for _ in range(2))
    drawn = ss.synthesize(data, seed=1)[0]
    distance = (
        cdist(pd.concat([data, holdout]).astype(int), drawn.astype(int), "hamming").min(axis=1) * 7
    )
    is_member, claimed = np.arange(600) < 300, distance < 2.5
    result = risk.membership(data, drawn, holdout=holdout, h=2, beta=0.5)
    nearest_auc = result.attacks.loc[(1, "nearest record (exact)"), "auc"]
    assert nearest_auc == pytest.approx(roc_auc_score(is_member, -distance))
    found = result.to_frame().iloc[0]
    expected = {
        "precision": precision_score(is_member, claimed),
        "f1": fbeta_score(is_member, claimed, beta=1),
        "f_beta": fbeta_score(is_member, claimed, beta=0.5),
        "dcr_holdout": distance[300:].mean(),
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_membership_at_both_ends(people):
    data = people()
    found = risk.membership(data, [data, people()], holdout=people(500)).to_frame()
    assert list(found.loc[1, ["auc", "f1", "f1_relative"]]) == [1, 1, pytest.approx(1)]
    assert found.loc[2, "auc_low"] < 0.5 < found.loc[2, "auc_high"] < 0.55
    assert found.loc[2, "f1_relative"] == pytest.approx(0, abs=0.02)


def test_membership_sees_reused_values_and_blurred_ones(people, rng):
    data, holdout = people(), people()
    reused = data.apply(lambda column: rng.permutation(column))
    blurred = data.assign(pay=data["pay"] * 1.0001)
    found = risk.membership(data, [reused, blurred], holdout=holdout).to_frame()
    assert list(found["numbers"]) == ["exact", "grouped"]
    assert found["auc"].min() > 0.5


def test_copies_at_both_ends(people):
    data = people()
    found = risk.exact_matches(data, [data, people()], holdout=people()).to_frame()
    assert (list(found["UEM"]), list(found["UEM_holdout"])) == ([100, 0], [0, 0])
    coarse = risk.exact_matches(data, people(), columns=KEYS).to_frame().iloc[0]
    assert [coarse["UEM"], coarse["UEM_chance"]] == pytest.approx(
        [100 * (1 - np.exp(-1500 / 1800))] * 2, abs=5
    )
    leaked, unrelated = (
        risk.replicated_uniques(data, other, keys=KEYS).agreement for other in (data, people())
    )
    assert list(leaked["agree"]) == [100, 100]
    assert list(unrelated["agree"]) == pytest.approx(list(unrelated["by_chance"]), abs=8)


def test_rare_values_at_both_ends(people):
    data = people()
    leaked, sampled, unrelated = (
        risk.rare_values(data, other).to_frame().loc["pay"]
        for other in (data, ss.synthesize(data, "sample", seed=1), people())
    )
    assert list(leaked[["rare", "reused", "extremes_reused"]]) == [1500, 100, 2]
    assert [sampled["reused"], sampled["resampled"]] == pytest.approx([63.2, 63.2], abs=2.5)
    assert list(unrelated[["reused", "extremes_reused"]]) == [0, 0]


def test_reidentification_of_a_worked_example_and_at_both_ends(people):
    data = pd.DataFrame({"k": list("abbbc"), "t": list("xxxyy")})
    found = risk.reidentification(
        data, pd.DataFrame({"k": list("aab"), "t": list("xyx")}), keys="k", targets="t"
    )
    assert found.to_frame()[["putative", "confirmed"]].to_numpy() == pytest.approx(
        np.array([[1, 1 / 2], [1, 2 / 3], [2, 7 / 6]])
    )
    data, options = people(), {"keys": KEYS, "targets": "secret"}
    assert risk.reidentification(data, data, **options).to_frame().loc["1", "precision"] == 100
    unrelated = risk.reidentification(data, people(), by="area", **options).to_frame()
    assert unrelated.loc["all", "precision"] == pytest.approx(25 + 9 + 4, abs=4)


def test_match_risk_of_a_worked_example_and_at_both_ends(people):
    data = pd.DataFrame({"k": list("abcd")})
    sets = [pd.DataFrame({"k": list(keys)}) for keys in ("aacb", "accb")]
    # a points to row 0; b to row 3; c to row 2; d to none.
    found = risk.match_risk(data, sets, keys="k")
    assert list(found.to_frame().loc["synthetic"]) == pytest.approx([50, 50, 100 / 3])
    data = people()
    leaked, unrelated = (
        risk.match_risk(data, other, keys=KEYS).to_frame() for other in (data, people())
    )
    assert list(leaked["expected"]) == pytest.approx(
        [100 * len(data.drop_duplicates(KEYS)) / 1500] * 2
    )
    assert unrelated.loc["synthetic", "expected"] < 0.3
    with pytest.raises(ss.SynthstatError, match="partial synthesis"):
        risk.match_risk(data, ss.synthesize(data), keys=KEYS)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("HDCC CDHD CHHC", {"k": 4, "l": 2}),
        ("HDCC CDHC HHCD", {"k": 4, "l": 3}),
        ("HDPB CDHP HBCD", {"t": 1 / 6}),
    ],
    ids=["table 12", "table 13", "table 14"],
)
def test_anonymity_in_the_unece_guide(conditions, expected):
    """The caption of Table 14 says 0.25; the guide's own working, and the right value, is 1/6."""
    table = pd.DataFrame(
        {"area": np.repeat([1, 2, 3], 4), "condition": list(conditions.replace(" ", ""))}
    )
    found = risk.anonymity(table, table, keys="area", target="condition").to_frame()
    assert found.loc["original", list(expected)].to_dict() == pytest.approx(expected)


def test_closeness_of_numbers_counts_how_far_they_are():
    table = pd.DataFrame({"g": list("aaabbbccc"), "pay": [3, 4, 5, 6, 8, 11, 7, 9, 10]})
    found = risk.anonymity(table, table.assign(g="a"), keys="g", target="pay")
    assert list(found.records["t"][[0, 3]]) == pytest.approx([27 / 72, 12 / 72])
    assert list(found.to_frame().loc["set_1"]) == [9, 9, 0]


def test_scaled_variance_in_the_unece_guide():
    """Tables 15 to 19. The guide's formula takes each field's own range, which would make the first
    record 0; its tables say 0.1, which follows only from the range of both files."""
    units = np.array([1, 2, 5, 10, 100, 0.5, 0.2, 0.1, -1, -0.5])
    original, factors = np.outer(np.arange(1, 11), units), np.ones((10, 10))
    factors[1, :1] = factors[2, :2] = factors[3, :5] = factors[9] = 0
    factors[4] = 0.5
    factors[5] = np.arange(0.05, 1, 0.1)
    factors[6] = np.tile(np.arange(5) / 4, 2)
    factors[7], factors[8] = 0.9, 0.8
    found = risk.scaled_variance(
        pd.DataFrame(original), [pd.DataFrame(original * factors), pd.DataFrame(original)]
    )
    assert list(found.records["set_1"]) == pytest.approx(
        [0, 0.02, 0.06, 0.2, 0.25, 0.3, 0.35, 0.08, 0.18, 1]
    )
    assert found.to_frame().loc[2, "mean"] == 0


def test_unrelated_rows_are_as_far_as_the_yardstick(people):
    found = risk.scaled_variance(people(), people()).to_frame().iloc[0]
    assert found["mean"] == pytest.approx(found["unrelated"], rel=0.06)


def test_a_doubtful_repeat_among_many_coincidences_changes_no_count_of_uniques(rng):
    real, made = (pd.DataFrame(rng.geometric(0.5, (3000, 4)), columns=[*"abcd"]) for _ in "12")
    real.iloc[:6] = made.iloc[0] = 40
    assert len(set(find_units(real)[:6])) == 1
    uniques = real.drop_duplicates(keep=False)
    found = risk.exact_matches(real, made).to_frame().iloc[0]
    assert found["UEM"] == pytest.approx(
        100 * len(uniques.merge(made.drop_duplicates())) / len(uniques)
    )
    figures = risk.disclosure(real, made, keys=[*"abc"], target="d").to_frame().iloc[0]
    assert figures["UiO"] == pytest.approx(100 * (~real.duplicated([*"abc"], keep=False)).mean())
