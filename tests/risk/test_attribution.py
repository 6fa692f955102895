import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import risk

KEYS = ["age", "area"]


def brute_force_cap(data, other, unmatched, is_right):
    scores = []
    for row in data.itertuples():
        distance = (other["age"] != row.age).astype(int) + (other["area"] != row.area)
        near = other[distance == (distance.min() if unmatched == "nearest" else 0)]
        scores.append(
            is_right(row, near).mean() if len(near) else {"zero": 0, "omit": np.nan}[unmatched]
        )
    return np.array(scores)


@pytest.mark.parametrize("unmatched", ["zero", "omit", "nearest"])
def test_cap_against_brute_force(people, unmatched):
    data, sets = people(150), [people(400), people(400)]
    found = risk.cap(data, sets, keys=KEYS, target="pay", tolerance=0.5, unmatched=unmatched)
    for column, other in {"original": data, "set_2": sets[1], "pooled": pd.concat(sets)}.items():
        expected = brute_force_cap(
            data, other, unmatched, lambda row, near: (near["pay"] - row.pay).abs() <= 0.5
        )
        np.testing.assert_allclose(found.records[column], expected)
    assert found.pooled["DCAP"] == pytest.approx(100 * np.nanmean(expected))


def test_a_tolerance_does_not_reach_codes_or_gaps():
    data = pd.DataFrame({"k": 1, "t": [-8, -7, None]})
    other = pd.DataFrame({"k": 1, "t": [-7, -6, -8, None]})
    found = risk.cap(data, other, keys="k", target="t", tolerance=5, cont_na={"t": -8})
    assert list(found.records["set_1"]) == [1 / 4, 2 / 4, 1 / 4]


def test_cap_at_both_ends(people):
    data = people()
    found = risk.cap(
        data, [data, people()], keys=KEYS, target="secret", unmatched="nearest"
    ).to_frame()
    assert found.loc[1, "DCAP"] == pytest.approx(found.loc[1, "CAPd"])
    assert found.loc[2, "DCAP"] == pytest.approx(found.loc[2, "baseCAPd"], abs=2.5)
    assert found.loc[2, "baseCAPd"] == pytest.approx(25 + 9 + 4, abs=1.5)


def test_disclosure_of_a_worked_example():
    data = pd.DataFrame({"k": list("abccddef"), "t": list("xyxxxyxy")})
    other = pd.DataFrame({"k": list("abbcdg"), "t": list("xxyxyx")})
    found = risk.disclosure(data, other, keys=["k"], target="t")
    people = {
        "UiO": 4,
        "UiOiS": 2,
        "repU": 1,
        "Dorig": 6,
        "iS": 6,
        "DiS": 5,
        "DiSCO": 4,
        "DiSDiO": 3,
        "DCAP": 4.5,
        "CAPd": 7,
    }
    expected = {name: 100 * count / 8 for name, count in people.items()}
    expected |= {
        "UiS": 400 / 6,
        "Dsyn": 400 / 6,
        "TCAP": 400 / 6,
        "max_denom": 2,
        "mean_denom": 4 / 3,
    }
    assert found.to_frame().iloc[0][list(expected)].to_dict() == pytest.approx(expected)
    assert list(found.records["t"]) == [1, 0, 1, 1, 0, 1, 0, 0]


def test_disclosure_at_both_ends_for_every_target(people):
    data = people()
    found = risk.disclosure(data, [data, people()], keys=KEYS).to_frame()
    assert list(found.xs(1, level="set")["DiSCO"]) == list(found.xs(1, level="set")["Dorig"])
    assert found.loc[("pay", 1), "repU"] == found.loc[("pay", 1), "UiO"]
    assert found.loc[("pay", 2), "DiSCO"] == 0


@pytest.mark.parametrize("backend", ["native", pytest.param("r", marks=pytest.mark.synthpop)])
def test_a_numeric_target_lines_up_when_the_synthesis_lacks_some_values(backend):
    """synthpop sorts one table as text and the other as numbers, and reports less."""
    data = pd.DataFrame({"k": list("abcd"), "j": "z", "t": [2, 10, 100, 3]})
    found = risk.disclosure(
        data, data.head(3), keys=["k", "j"], target="t", backend=backend
    ).to_frame()
    assert list(found.iloc[0][["DiSCO", "DCAP"]]) == [75, 75]


def test_numeric_keys_match_whatever_their_width():
    """synthpop pads each file's keys to its own width, and finds no match."""
    found = risk.replicated_uniques(
        pd.DataFrame({"k": [1, 2, 100]}), pd.DataFrame({"k": [1, 2, 3]}), keys="k"
    )
    assert list(found.to_frame().iloc[0]) == [3, 3, 2, 2]


@pytest.mark.synthpop
def test_disclosure_is_that_of_synthpop(survey):
    synthesis = ss.synthesize(survey, m=2, k=700, seed=1)
    options = {"keys": ["age", "education"], "target": "income", "ngroups": 4}
    ours, theirs = (
        risk.disclosure(survey, synthesis, backend=b, **options).to_frame() for b in ("native", "r")
    )
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


def test_prediction_at_both_ends(people):
    data, options = people(), {"keys": [*KEYS, "pay"], "target": "secret", "holdout": people()}
    leaked, unrelated = (
        risk.attribute_prediction(data, other, **options).to_frame() for other in (data, people())
    )
    assert leaked.loc["nearest", "original"] == 100
    assert leaked.loc["nearest", "holdout"] < leaked.loc["nearest", "majority"]
    assert (unrelated["original"] - unrelated["holdout"]).abs().max() < 5
    assert (unrelated["original"] < unrelated["majority"] + 2).all()
