"""What holds for every measure of risk."""

import json
from functools import partial

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import synthstat as ss
from synthstat import risk

KEYS = {"keys": ["age", "area"]}
MEASURES = {
    "cap": partial(risk.cap, target="secret", **KEYS),
    "disclosure": partial(risk.disclosure, **KEYS),
    "bayesian": partial(risk.bayesian, target="area"),
    "attribute_prediction": partial(risk.attribute_prediction, target="secret", **KEYS),
    "membership": lambda data, other: risk.membership(
        data, other, holdout=data.assign(age=data["age"] + 1)
    ),
    "exact_matches": risk.exact_matches,
    "replicated_uniques": partial(risk.replicated_uniques, **KEYS),
    "rare_values": risk.rare_values,
    "reidentification": partial(risk.reidentification, targets="secret", **KEYS),
    "match_risk": partial(risk.match_risk, **KEYS),
    "anonymity": partial(risk.anonymity, target="pay", **KEYS),
    "scaled_variance": risk.scaled_variance,
}


@pytest.mark.parametrize("name", MEASURES)
def test_equal_values_match_across_dtypes_and_no_record_is_shown(people, name):
    data = people(300).astype({"area": "category"})
    data["pay"] += 777_000
    drawn = ss.synthesize(data, seed=1)[0]
    expected = MEASURES[name](data, drawn)
    found = MEASURES[name](data, drawn.astype({"age": float, "area": object, "secret": "category"}))
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert "777000" not in repr(found) + found._repr_html_() + json.dumps(
        found.to_dict(), allow_nan=False
    )
    if hasattr(found, "plot"):
        picture = found.plot()
        picture.canvas.draw()
        assert picture.axes[0].get_xlabel()
        plt.close(picture)


@pytest.mark.parametrize("name", MEASURES)
def test_a_recoded_column_never_reads_as_low_risk(people, name):
    data = people(300)
    try:
        result = MEASURES[name](data, data.assign(area=data["area"].str.upper()))
    except ss.SynthstatError as error:
        message = str(error)
    else:
        message = " ".join(note.message for note in result.notes if note.column == "area")
    assert "no label in common" in message
