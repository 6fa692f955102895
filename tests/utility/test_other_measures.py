import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import spatial, stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mutual_info_score

from synthstat import utility


def test_univariate_tests_leave_out_codes_and_gaps(data, good):
    found = utility.univariate(data, good).to_frame()
    real, drawn = (frame.loc[frame["income"] >= 0, "income"] for frame in (data, good[1]))
    expected = [
        stats.ks_2samp(real, drawn),
        stats.ttest_ind(drawn, real, equal_var=False),
        stats.levene(real, drawn),
    ]
    assert list(found.loc[("income", 2), ["KS", "t", "levene"]]) == pytest.approx(
        [e.statistic for e in expected]
    )
    counts = [frame["vote"].value_counts(sort=False) for frame in (data, good[0])]
    assert found.loc[("vote", 1), "chi2_p"] == pytest.approx(
        stats.chi2_contingency(counts, False).pvalue
    )


def test_associations_of_each_kind(data, unlinked):
    data = data.assign(education=data["education"].cat.as_unordered())
    found = utility.associations(data, unlinked).to_frame()
    expected = {
        ("age", "income"): data["age"].corr(data["income"].mask(data["income"] == -8)),
        ("age", "party"): smf.ols("age ~ party", data).fit().rsquared ** 0.5,
        ("education", "party"): stats.contingency.association(
            pd.crosstab(data["education"], data["party"])
        ),
    }
    assert [found.loc[pair, "original"] for pair in expected] == pytest.approx(
        list(expected.values())
    )
    assert found["difference"].idxmin() == ("party", "vote")
    kendall = utility.associations(data, unlinked, method="kendall")
    assert kendall.to_frame().loc[("age", "tv_news_days"), "original"] == pytest.approx(
        data["age"].corr(data["tv_news_days"], "kendall")
    )
    assert {note.column for note in kendall.notes} == {"education", "party"}


def test_mmd_is_the_sum_over_pairs(rng):
    real, drawn = rng.normal(size=(30, 2)), rng.normal(1, size=(20, 2))
    x, y = ((part - real.mean(axis=0)) / real.std(axis=0) for part in (real, drawn))
    width = np.median(spatial.distance.pdist(x, "sqeuclidean"))

    def mean_kernel(a, b):
        return np.mean(
            [np.exp(-((u - v) ** 2).sum() / 2 / width) for u in a for v in b if (u != v).any()]
        )

    found = utility.mmd(pd.DataFrame(real), pd.DataFrame(drawn)).to_frame()
    assert found["MMD2"].item() == pytest.approx(
        mean_kernel(x, x) + mean_kernel(y, y) - 2 * mean_kernel(x, y)
    )
    assert found["p"].item() < 0.01


def test_mmd_holds_its_level(rng):
    def sample():
        return pd.DataFrame(rng.normal(size=(40, 2)))

    p = [utility.mmd(sample(), sample()).to_frame()["p"].item() for _ in range(100)]
    assert np.mean(np.less(p, 0.25)) == pytest.approx(0.25, abs=0.12)


def test_pca_uses_the_axes_of_the_original(rng):
    data = pd.DataFrame(rng.normal(size=(500, 3)) @ rng.normal(size=(3, 3)))
    expected = PCA().fit(stats.zscore(data))
    found = utility.pca(data, data.mean() + 2 * (data - data.mean()))
    assert list(found.to_frame()["explained"]) == pytest.approx(expected.explained_variance_ratio_)
    assert np.abs(found.loadings.T.to_numpy()) == pytest.approx(np.abs(expected.components_))
    assert list(found.to_frame()["sd_ratio"]) == pytest.approx([2, 2, 2])


def test_prediction_on_known_truth(rng):
    def sample(slope):
        x = rng.normal(size=8000)
        return pd.DataFrame({"x": x, "y": rng.normal(slope * x)})

    options = {"holdout": sample(1), "models": {"line": LinearRegression()}, "epsilon": 0.5}
    result = utility.prediction(sample(1), sample(-1), "y", **options)
    scores = result.to_frame().loc["line"].to_dict()
    assert scores == pytest.approx(
        {"TRTR": 0.5, "TSTR": -1.5, "TRTS": -1.5, "TSTS": 0.5, "TMTR": 0.16}, abs=0.12
    )
    # Each error grows by epsilon times the slope: E(|e| + 0.5)² = 1 + √(2/π) + 0.25.
    assert list(result.robustness.loc["original"]) == pytest.approx([1, 2.05], abs=0.08)


def test_classification_shows_lost_links(data, good, unlinked):
    kept, lost = (utility.prediction(data, sets[0], "vote") for sets in (good, unlinked))
    assert kept.to_frame()["TSTR"].min() > 0.9
    assert lost.to_frame()["TSTS"].max() < 0.62
    assert (kept.robustness["log_loss_attacked"] > kept.robustness["log_loss"]).all()
    scores = lost.to_frame()[["TRTR", "TSTS"]]
    assert lost.ranking_agreement == pytest.approx((1 + scores.corr("kendall").iloc[0, 1]) / 2)


def test_subgroups_find_the_group_that_was_served_badly(rng):
    x = rng.integers(4, size=4000)
    data = pd.DataFrame({"g": ["tied", "free"] * 2000, "x": x})
    data["y"] = np.where(data["g"] == "tied", x, rng.integers(4, size=4000))
    drawn = data.assign(y=rng.permutation(data["y"]))
    result = utility.subgroups(data, drawn, "g", formula="y ~ x")
    found, free = result.to_frame(), data[data["g"] == "free"]
    assert found.loc["tied", "score"] == pytest.approx(250, abs=30)
    assert found.loc["free", "score"] == pytest.approx(found.loc["free", "resampled"], abs=30)
    assert found["dispersal"].to_dict() == pytest.approx({"free": 4, "tied": 1})
    explained = mutual_info_score(free["x"], free["y"]) / stats.entropy(free["y"].value_counts())
    assert found["uncertainty"].to_dict() == pytest.approx({"free": explained, "tied": 1})
    assert result.coefficients.loc[("free", "x"), "original"] == pytest.approx(
        np.polyfit(free["x"], free["y"], 1)[0]
    )
    assert "fits the original exactly" in result.notes[0].message


def test_disparate_impact_and_its_noise():
    data = pd.DataFrame({"sex": list("FFFFMMMM") * 100, "pay": [9, 1, 1, 1, 9, 9, -8, None] * 100})
    sets = [data.sample(400, replace=True, random_state=seed) for seed in range(200)]
    found = utility.disparate_impact(
        data, sets, outcome="pay > 5", protected="sex == 'F'", cont_na={"pay": -8}
    ).to_frame()
    assert set(found["original"]) == {0.25}
    assert found["change"].std() == pytest.approx(found["noise"].mean(), rel=0.15)


def test_the_regressions_of_subgroups_count_a_household_once(rng):
    homes = pd.DataFrame({"g": ["a", "b"] * 500, "x": rng.normal(size=1000)})
    homes["y"] = homes["x"] + rng.normal(size=1000)
    data = homes.loc[homes.index.repeat(4)].reset_index(names="home")
    found = utility.subgroups(data, data, "g", formula="y ~ x", groups="home").coefficients
    expected = stats.linregress(homes["x"][::2], homes["y"][::2]).stderr
    assert found.loc[("a", "x"), "original_se"] == pytest.approx(expected, rel=0.15)
