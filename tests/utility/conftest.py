import matplotlib
import pytest

import synthstat as ss

matplotlib.use("Agg")


@pytest.fixture
def data(survey, rng):
    """With gaps and a special code."""
    table = survey[["age", "education", "income", "tv_news_days", "party", "vote"]]
    income = table["income"].mask(rng.random(944) < 0.1, -8).mask(rng.random(944) < 0.1)
    party = table["party"].cat.as_unordered().mask(rng.random(944) < 0.05)
    return table.assign(income=income, party=party)


@pytest.fixture
def good(data):
    return ss.synthesize(data, m=2, k=700, cont_na={"income": -8}, seed=1)


@pytest.fixture
def unlinked(data):
    """Right margins, and no links between columns."""
    return ss.synthesize(data, "sample", m=2, k=700, cont_na={"income": -8}, seed=1)
