import pandas as pd
import pytest

import synthstat as ss
from synthstat.risk import bayes, copies, matching


@pytest.mark.parametrize(
    ("measure", "options", "column"),
    [
        (
            ss.risk.cap,
            {"keys": ["age", "income"], "target": "vote", "unmatched": "nearest"},
            "set_1",
        ),
        (ss.risk.membership, {}, "set_1"),
        (ss.risk.bayesian, {"target": "party"}, "probability"),
    ],
)
def test_sampled_people_get_the_figures_that_they_get_in_the_whole(
    survey, monkeypatch, measure, options, column
):
    data, syn = survey[::2], ss.synthesize(survey[::2], seed=1)
    options = options or {"holdout": survey[1::2], "columns": ["education", "party", "own_view"]}
    whole = measure(data, syn, **options)
    monkeypatch.setattr(matching, "_MOST_PAIRS", 0)
    monkeypatch.setattr(matching, "_LEAST_SAMPLE", 100)
    monkeypatch.setattr(bayes, "_MOST_PEOPLE", 100)
    monkeypatch.setattr(bayes, "SAMPLED_PEOPLE", 100)
    some = measure(data, syn, **options)
    assert len(some.records) == 100 and "sampled" in {note.kind for note in some.notes}
    expected = whole.records[column][some.records.index]
    assert some.records[column].corr(expected) > 0.99


def test_near_copies_of_a_sample_are_sought_in_the_whole_release(rng, monkeypatch):
    """Half of the unique rows have a near copy, and none has a copy."""
    data = pd.DataFrame(rng.integers(10**6, size=(4000, 4))) / 8
    made = data[:2000].copy()
    made[0] = made[0].to_numpy()[::-1]
    data = data.reindex(range(400_000), fill_value=0)
    monkeypatch.setattr(copies, "_MOST_SOUGHT", 1000)
    result = ss.risk.exact_matches(data, made, groups=[])
    found = result.to_frame().iloc[0]
    assert "sampled" in {note.kind for note in result.notes}
    assert found["near_copies"] == pytest.approx(50, abs=4) and found["UEM"] == 0


def test_a_holdout_may_lack_all_rare_labels_but_no_common_ones(rng):
    people = pd.DataFrame({"age": rng.integers(18, 90, 400), "sex": rng.choice(["f", "m"], 400)})
    people["street"] = [f"street {number}" for number in (0, *range(399))]
    data, holdout = people[:300], people[300:]
    options = {"columns": list(people), "groups": []}
    found = ss.risk.exact_matches(data, data, holdout=holdout, **options)
    assert "not_scored" not in {note.kind for note in found.notes}
    assert found.to_frame()["UEM_holdout"].item() == 0
    recoded = ss.risk.exact_matches(data, data, holdout=holdout.assign(sex="x"), **options)
    assert [note.column for note in recoded.notes if note.kind == "not_scored"] == ["sex"]


def test_a_small_holdout_is_a_fair_yardstick_for_copies(rng):
    """A release of other real people copies nobody, so both figures are chance."""
    people = pd.DataFrame(rng.geometric(0.3, size=(41_000, 4)))
    data, others, holdout = people[:20_000], people[20_000:38_000], people[38_000:]
    found = ss.risk.exact_matches(data, others, holdout=holdout).to_frame().iloc[0]
    assert found["UEM_holdout"] == pytest.approx(found["UEM"], abs=6)
