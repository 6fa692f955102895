"""What holds for every measure."""

import json
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import synthstat as ss
from synthstat import utility

OVER_ALL_COLUMNS = {
    "tables": utility.tables,
    "one-way tables": partial(utility.tables, ways=1),
    "logit": partial(utility.propensity, maxorder=0),
    "cart": partial(utility.propensity, model="cart", nperms=2),
    "k_marginal": utility.k_marginal,
    "k_marginal by": partial(utility.k_marginal, by="party"),
    "univariate": utility.univariate,
    "associations": utility.associations,
    "mmd": partial(utility.mmd, max_rows=200),
    "pca": utility.pca,
    "prediction": partial(utility.prediction, target="vote", models={"m": LogisticRegression()}),
    "subgroups": partial(utility.subgroups, by="vote"),
}
MEASURES = OVER_ALL_COLUMNS | {
    "table": partial(utility.table, columns=["day", "code", "owns"]),
    "ci_overlap": partial(utility.ci_overlap, formula="age ~ day + code + owns + income"),
    "disparate_impact": partial(
        utility.disparate_impact, outcome="income > 30000", protected="code == 1"
    ),
}


@pytest.fixture
def pair(data, rng):
    data = data.assign(
        day=pd.Series(
            pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(400, size=944), "D")
        ).mask(data["age"] > 80),
        code=pd.Categorical(rng.choice(["01", "02", "10"], 944)),
        owns=rng.random(944) < 0.4,
    )
    return data, list(ss.synthesize(data, m=2, k=500, seed=1))


@pytest.mark.parametrize("name", MEASURES)
def test_dtypes_and_column_order_make_no_difference(pair, name):
    data, sets = pair
    other = [
        frame.astype(
            {
                "age": str,
                "party": object,
                "education": object,
                "code": int,
                "owns": float,
                "income": "Int64",
            }
        )
        .assign(day=frame["day"].dt.strftime("%Y-%m-%d"))
        .iloc[:, ::-1]
        for frame in sets
    ]
    expected, found = (
        MEASURES[name](data, tables, cont_na={"income": -8}) for tables in (sets, other)
    )
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["rows"]
    assert repr(found).splitlines()[0] in found._repr_html_().replace("&#x27;", "'").replace(
        "&gt;", ">"
    )
    if hasattr(found, "plot"):
        picture = found.plot()
        picture.canvas.draw()
        assert all(a.get_xlabel() or a.get_ylabel() or a.get_title() for a in picture.axes)
        plt.close(picture)


@pytest.mark.parametrize("name", OVER_ALL_COLUMNS)
def test_a_column_that_cannot_be_scored_is_named_and_the_rest_finished(pair, name):
    data, sets = pair
    expected = OVER_ALL_COLUMNS[name](data, sets[0])
    spoilt = data.assign(absent=1.0, garbled=1.5, name=[f"P{i}" for i in range(944)])
    found = OVER_ALL_COLUMNS[name](spoilt, sets[0].assign(garbled="x", name="y"))
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert {n.column for n in found.notes if n.kind == "not_scored"} >= {
        "absent",
        "garbled",
        "name",
    }


@pytest.mark.parametrize("name", OVER_ALL_COLUMNS)
def test_a_missing_figure_is_never_quiet(pair, name):
    data, sets = pair
    extra = {"constant": 1, "empty": np.nan, "no text": None}
    result = OVER_ALL_COLUMNS[name](data.assign(**extra), sets[0].assign(**extra))
    has_gaps = result.to_frame().isna().any(axis=None)
    assert not has_gaps or "not_scored" in {note.kind for note in result.notes}
