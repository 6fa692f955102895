import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import synthstat as ss
from synthstat import utility


def test_the_logit_is_that_of_statsmodels(data, unlinked):
    stacked = pd.concat([data.assign(t=0), unlinked[0].assign(t=1)])
    fit = smf.logit("t ~ (age + education + vote)**2", stacked).fit(disp=0)
    found = utility.propensity(data, unlinked[0], columns=["age", "education", "vote"]).to_frame()
    assert found["pMSE"].item() == pytest.approx(fit.predict().var())
    assert found["df"].item() == fit.df_model


@pytest.mark.parametrize(
    ("k", "options", "tolerance"),
    [
        (400, {}, 0.2),
        (3000, {}, 0.2),
        (500, {"model": "cart", "nperms": 3}, 0.25),
        (1000, {"model": "cart", "null": "pairs"}, 0.25),
    ],
)
def test_the_ratio_is_about_one_for_a_correct_synthesis(rng, k, options, tolerance):
    data = pd.DataFrame(rng.normal(size=(1000, 4)))
    sets = [data.sample(k, replace=True, random_state=seed) for seed in range(30)]
    ratios = utility.propensity(data, sets, **options).to_frame()["S_pMSE"]
    assert ratios.mean() == pytest.approx(1, abs=tolerance)


def test_copied_columns_do_not_count_towards_the_null(rng):
    data = pd.DataFrame(rng.normal(size=(1000, 4)), columns=list("abcy"))
    sets = ss.synthesize(data, {...: "keep", "y": "norm"}, m=60, seed=1)
    found = utility.propensity(data, sets).to_frame()
    assert set(found["df"]) == {4}
    assert found["S_pMSE"].mean() == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("model", ["logit", "cart", "boosting"])
def test_the_columns_that_give_it_away_are_named(rng, model):
    data, other = (
        pd.DataFrame(rng.normal(size=(1500, 5)), columns=list("abcde")) for _ in range(2)
    )
    data["d"] = 0.9 * data["b"] + 0.436 * data["d"]  # the margins still agree
    result = utility.propensity(data, other, model=model, nperms=2)
    assert result.to_frame()["S_pMSE"].item() > 3
    assert set(result.importance.index[:2]) == {"b", "d"}
    assert result.histogram.sum().tolist() == pytest.approx([100, 100])


def test_too_many_products_fall_back_to_main_effects_and_say_so(rng, kinds_of_notes):
    data = pd.DataFrame(rng.integers(30, size=(3000, 3))).astype(str)
    result = utility.propensity(data, data[::-1])
    assert (result.maxorder, result.to_frame()["df"].item()) == (0, 87)
    assert kinds_of_notes(result) == {(None, "main_effects_only")}
    assert np.isclose(result.to_frame()["pMSE"].item(), 0)
