import pandas as pd
import pytest

import synthstat as ss
from synthstat import risk


@pytest.fixture
def patients():
    """Table 11 of the UNECE guide, Synthetic Data for Official Statistics (2022)."""
    jobs = {"T": "Teacher", "E": "Electrician", "D": "Doctor"}
    conditions = {"H": "Heart Disease", "D": "Diabetes", "C": "Cancer"}
    return pd.DataFrame(
        {
            "fsa": [
                "A1A",
                "A1B",
                "A1C",
                "A1D",
                "C3E",
                "C3E",
                "C3R",
                "C3O",
                "C2R",
                "C4M",
                "C8S",
                "C8Z",
            ],
            "age": [27, 28, 29, 24, 35, 37, 40, 40, 50, 48, 49, 50],
            "occupation": [jobs[letter] for letter in "TETDTEDTEDDT"],
            "condition": [conditions[letter] for letter in "HDCCCDHDCHHC"],
        }
    )


@pytest.fixture
def people(survey, rng):
    """With a skewed column that has gaps and the code -8."""
    wealth = pd.Series(rng.lognormal(10, 1, len(survey)).round(2))
    wealth[::13], wealth[5::17] = -8, None
    return survey[["age", "education", "income", "party", "vote"]].assign(wealth=wealth)


@pytest.fixture
def synthesis(people):
    return ss.synthesize(people, m=2, seed=1, cont_na={"wealth": -8})


@pytest.fixture
def anonymity():
    def measure(frame, keys, target, **options):
        frame = frame.assign(person=range(len(frame)))
        found = risk.anonymity(frame, frame, keys=keys, target=target, groups="person", **options)
        return found.to_frame().iloc[0]

    return measure
