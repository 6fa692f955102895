import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat.rules import Require

N = 4000


@pytest.mark.parametrize("method", ["cart", "norm"])
def test_states_are_drawn_apart_from_values(rng, method):
    x = rng.integers(2, size=N)
    state = np.where(rng.random(N) < 0.2 + 0.4 * x, rng.choice([np.nan, -8, 0], N), 1)
    data = pd.DataFrame({"x": x, "y": np.where(state == 1, rng.normal(50, 2, N), state)})
    made = ss.synthesize(data, {"y": method}, cont_na={"y": [-8]}, semicont={"y": 0}, seed=1)[0]
    for group, share in enumerate([0.2 / 3, 0.6 / 3]):
        y = made.loc[made["x"] == group, "y"]
        assert [y.isna().mean(), y.eq(-8).mean(), y.eq(0).mean()] == pytest.approx(
            [share] * 3, abs=0.035
        )
        assert y[y > 0].std() == pytest.approx(2, abs=0.2)


def test_a_missing_code_is_not_a_low_value_to_later_columns(rng):
    x = pd.Series(rng.normal(size=N)).mask(rng.random(N) < 0.3, -99)
    data = pd.DataFrame({"x": x, "y": np.where(x == -99, 5, 2 * x) + rng.normal(size=N) / 10})
    made = ss.synthesize(data, {"y": "norm"}, cont_na={"x": -99}, seed=1)[0]
    assert (made["y"] - np.where(made["x"] == -99, 5, 2 * made["x"])).std() < 0.11


def test_strata_have_their_own_models_and_small_ones_are_pooled(rng, kinds_of_notes):
    group = np.append(rng.choice(["up", "down"], N), list("abc" * 15))
    x = rng.normal(size=len(group))
    data = pd.DataFrame(
        {"x": x, "y": rng.normal(np.where(group == "down", -x, x), 0.1), "g": group}
    )
    synthesis = ss.synthesize(data, {"y": "norm"}, strata=["g"], seed=1)
    made = synthesis[0]
    assert (made["y"] - np.where(made["g"] == "down", -made["x"], made["x"])).std() < 0.11
    assert kinds_of_notes(synthesis) == {(None, "strata_pooled")}
    assert "3 of the 5 strata" in synthesis.notes[0].message


def test_a_table_method_works_within_strata(survey):
    data = survey[["education", "party", "vote"]]
    made = ss.synthesize(data, {"education": "catall", "party": "catall"}, strata="vote", seed=1)[0]
    assert made["vote"].cat.codes.corr(made["party"].cat.codes) > 0.7


def test_given_rows_are_completed_from_any_columns(survey):
    given = pd.DataFrame({"vote": ["Dole", "Clinton"] * 1000, "age": 40}, index=range(2000, 0, -1))
    made = ss.Synthesizer().fit(survey, seed=1).sample(given=given)[0]
    assert made["vote"].tolist() == given["vote"].tolist()
    pd.testing.assert_series_equal(made.dtypes, survey.dtypes)
    lean = made["party"].cat.codes.groupby(made["vote"], observed=True).mean()
    assert lean["Dole"] - lean["Clinton"] > 2.5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"vote": ["Perot"]}, "1 values of 'vote'"),
        ({"agee": [1]}, "Did you mean 'age'"),
        ({"age": [500]}, "'town_size > age \\* 20'.* cannot be met"),
    ],
)
def test_unusable_conditions_are_refused(survey, given, message):
    synthesizer = ss.Synthesizer(rules=[Require("town_size > age * 20")]).fit(
        survey[["age", "town_size", "vote"]]
    )
    with pytest.raises(ss.SynthstatError, match=message):
        synthesizer.sample(given=pd.DataFrame(given))
