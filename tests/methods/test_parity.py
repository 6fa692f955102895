"""Native methods against synthpop's recorded answers, from r_scripts/make_fixtures.R."""

from itertools import combinations

import numpy as np
import pytest

import synthstat as ss
from synthstat.methods.smoothing import sheather_jones


def two_way_distance(original, synthetic):
    def grouped(name, frame):
        if original[name].dtype == "category":
            return frame[name].cat.codes.to_numpy()
        edges = np.quantile(original[name], [0.2, 0.4, 0.6, 0.8], method="inverted_cdf")
        return np.searchsorted(edges, frame[name])

    def shares(frame, a, b):
        return np.bincount(10 * grouped(a, frame) + grouped(b, frame), minlength=100) / len(frame)

    pairs = combinations(original, 2)
    return np.mean([np.abs(shares(original, *p) - shares(synthetic, *p)).sum() / 2 for p in pairs])


@pytest.mark.parametrize(
    "name", ["cart", "ctree", "rf", "bag", "parametric", "norm", "sqrtnorm", "cubertnorm"]
)
def test_two_way_tables_are_as_close_as_synthpops(survey, fixture_table, name):
    data = survey[["party", "age", "education", "tv_news_days", "vote"]]
    data = data.assign(party=data["party"].cat.as_unordered())
    numeric = {...: "parametric", "age": name, "tv_news_days": name}
    sets = ss.synthesize(data, numeric if name.endswith("norm") else name, m=30, seed=1)
    expected = fixture_table("two_way_distances").set_index("method")["distance"][name]
    assert np.mean([two_way_distance(data, frame) for frame in sets]) < 1.05 * expected


def test_the_bandwidth_is_that_of_r(survey, fixture_table):
    for name, expected in fixture_table("bandwidths").itertuples(index=False):
        assert sheather_jones(survey[name].to_numpy(float)) == pytest.approx(expected, rel=0.02)
