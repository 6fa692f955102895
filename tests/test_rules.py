import json

import pandas as pd
import pytest

import synthstat as ss
from synthstat.rules import Combinations, Fixed, Pattern, Require, audit

TABLE = pd.DataFrame(
    {
        "age": [7, 7, 40, None],
        "marital": ["widowed", None, "wed", "widowed"],
        "postcode": ["EH8 9YL", "xEH8 9YL", "EH8 9YL\n", None],
    }
)


def test_audit_of_a_worked_example():
    original = pd.DataFrame(
        {"age": pd.array([7, None], "Int8"), "marital": pd.Categorical([None, "widowed"])}
    )
    rules = [
        Fixed("marital", "single", when="age < 16"),
        Fixed("marital", None, when="age < 16"),
        Require("age > 18 or marital == 'single'"),
        Pattern("postcode", r"[A-Z]{1,2}\d \d[A-Z]{2}"),
        Pattern("age", r"\d"),
        Combinations(["age", "marital"]),
    ]
    result = audit(TABLE, rules, original=original)
    assert result.violations == (2, 1, 1, 2, 1, 2)
    assert result.unknown == (1, 1, 2, 1, 1, 0)
    assert not result.passed
    assert json.loads(json.dumps(result.to_dict()))["rows"][0]["violations"] == 2
    assert "age &lt; 16" in result._repr_html_()


def test_several_sets_are_counted_together():
    result = audit([TABLE, TABLE], Require("age > 10"))
    assert (result.violations, result.rows) == ((4,), 8)


def test_a_check_that_cannot_run_says_so():
    with pytest.raises(ss.SynthstatError, match="Pass `original`"):
        audit(TABLE, [Combinations(["age"])])
    with pytest.raises(ss.SynthstatError, match="bad pattern"):
        Pattern("postcode", "a)|(b")
