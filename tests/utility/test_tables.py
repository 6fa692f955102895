import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import spatial, stats

import synthstat as ss
from synthstat import utility


def from_counts(counts):
    return pd.DataFrame({"x": np.repeat(list("abcd"), counts)})


def test_statistics_agree_with_their_textbook_forms():
    o, s = np.array([30, 50, 20, 0]), np.array([20, 10, 25, 5])
    found = utility.table(from_counts(o), from_counts(s), ["x"]).to_frame().iloc[0]
    c, scores = 60 / 160, s / (o + s)
    real, drawn = np.repeat(scores, o), np.repeat(scores, s)
    expected = {
        "pMSE": np.mean((np.append(real, drawn) - c) ** 2),
        "VW": stats.chi2_contingency([o, s]).statistic / (1 - c),
        "G": stats.power_divergence(s[:3], o[:3] * 0.55, lambda_="log-likelihood").statistic,
        "FT": 4 * ((np.sqrt(s) - np.sqrt(0.6 * o)) ** 2).sum(),
        "JSD": spatial.distance.jensenshannon(o, s, 2) ** 2,
        "MabsDD": spatial.distance.cityblock(o / 100, s / 60),
        "dBhatt": np.sqrt(1 - np.sqrt(o * s / 6000).sum()),
        "SPECKS": stats.ks_2samp(real, drawn).statistic,
        "U": stats.mannwhitneyu(drawn, real).statistic,
        "PO50": 100 * (20 + 50 + 25 + 5) / 160 - 50,
        "df": 3,
        "dfG": 2,
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("k", [500, 2000, 8000])
def test_ratios_average_one_for_a_correct_synthesis(rng, k):
    data = pd.DataFrame({"a": rng.integers(4, size=2000), "b": rng.normal(size=2000)})
    sets = [data.sample(k, replace=True, random_state=seed) for seed in range(60)]
    ratios = utility.table(data, sets, ["a", "b"]).to_frame().filter(like="S_").mean()
    assert list(ratios) == pytest.approx([1] * 6, abs=0.15)


def test_classes_of_numbers_codes_and_gaps():
    data = pd.DataFrame({"x": [*range(1, 9), -8, None]})
    cells = utility.table(data, data, "x", ngroups=4, cont_na={"x": -8}).cells["original"]
    assert [label for (label,) in cells.index][-2:] == ["code -8", "missing"]
    assert list(cells) == [20, 20, 20, 20, 10, 10]


def test_the_worst_table_is_the_broken_link(data, unlinked):
    result = utility.tables(data, unlinked)
    assert result.worst(1).index[0] == ("party", "vote")
    alone = utility.table(data, unlinked, ["vote", "age", "income"]).to_frame().mean()
    three = utility.tables(data, unlinked, ways=3, involving="vote").to_frame()
    assert len(three) == 10
    assert three.loc["vote", "age", "income"].to_dict() == pytest.approx(alone.to_dict())
    assert utility.tables(data, unlinked, ways=1).to_frame()["S_pMSE"].max() < 3


def test_memory_follows_rows_not_cells(rng):
    data, other = (pd.DataFrame(rng.integers(1000, size=(5000, 3))).astype(str) for _ in range(2))
    tracemalloc.start()
    found = utility.table(data, other, [0, 1, 2]).to_frame()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["df"].item() == len(pd.concat([data, other]).drop_duplicates()) - 1
    assert peak < 20e6  # the billion cells would take 8e9


def test_the_worked_example_of_the_unece_guide():
    """Tables 21 to 23. Where the guide gives only a distance, the counts are made to fit it."""
    total, men = 664_864, 318_269
    shifts = {"sex": 352, "age": 266, "race": 118, "ethnicity": 66}
    original = pd.DataFrame(dict.fromkeys(shifts, np.arange(total) < men))
    tree = pd.DataFrame({name: np.arange(total) < men - shift for name, shift in shifts.items()})
    distances = utility.tables(original, tree, ways=1).to_frame()["MabsDD"]
    assert list(distances) == pytest.approx([1.06e-3, 8.00e-4, 3.55e-4, 1.99e-4], rel=3e-3)
    assert distances.mean() == pytest.approx(6.03e-4, rel=1e-3)
    scores = utility.k_marginal(original, [tree, original[::-1]], ways=1).to_frame()["score"]
    assert list(scores.round(1)) == [999.7, 1000]


def test_k_marginal_by_group_on_a_worked_example():
    original = pd.DataFrame({"g": list("aaaabbbb"), "x": list("xxyyxxyy")})
    result = utility.k_marginal(original, original.assign(x=list("xxyyxxxy")), ways=1, by="g")
    assert result.to_frame()["score"].item() == 875
    assert result.groups.to_dict() == {"a": 1000, "b": 500}


def test_a_subsample_is_equivalent_to_itself(rng):
    data = pd.DataFrame(rng.integers(6, size=(4000, 40)))
    result = utility.k_marginal(data, data.head(1200), max_marginals=100)
    assert result.marginals == 100
    assert result.to_frame()["equivalent_subsample"].item() == pytest.approx(30, abs=2)


def test_weights_count_as_repeated_rows(data, good, rng):
    weighted = data.assign(w=rng.integers(4, size=944))[["party", "vote", "w"]]
    repeated = weighted.loc[weighted.index.repeat(weighted["w"])].drop(columns="w")
    for measure, name in [(utility.tables, "MabsDD"), (utility.k_marginal, "score")]:
        found = measure(weighted, good, weights="w")
        expected = measure(repeated, good)
        assert list(found.to_frame()[name]) == pytest.approx(list(expected.to_frame()[name]))
    with pytest.raises(ss.SynthstatError, match="'income' must be numbers from 0 up"):
        utility.tables(data, good, weights="income")


def test_the_null_allows_for_unequal_weights(rng):
    data = pd.DataFrame({"x": rng.integers(20, size=3000), "w": rng.exponential(size=3000)})
    sets = [data.sample(3000, replace=True, random_state=seed) for seed in range(40)]
    assert utility.table(data, sets, "x", weights="w").to_frame()["S_pMSE"].mean() == pytest.approx(
        1, abs=0.15
    )


def test_values_beyond_the_originals_range_lower_the_score():
    data = pd.DataFrame({"sex": [1, 2] * 50})
    assert utility.k_marginal(data, data.replace(2, 99), ways=1).to_frame()["score"].item() == 500


def test_no_result_lists_identifiers(data):
    data = data.assign(name=[f"P{i}" for i in range(944)])
    assert "P1" not in str(utility.table(data, data, ["name", "age"]).to_dict())
    for measure in (utility.k_marginal, utility.subgroups):
        with pytest.raises(ss.SynthstatError, match="an identifier"):
            measure(data, data, by="name")
