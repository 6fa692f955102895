import random
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthstat.core.errors import ExpressionError, PlanError
from synthstat.core.expressions import Expression

TABLE = pd.DataFrame(
    {
        "x": pd.array([1, 4, None], "Int8"),
        "y": np.array([0.1, -2.5, 3], "float32"),
        "big": [2**60 + 1, 2**60, 0],
        "s": ["a", None, "b"],
        "code": pd.Categorical(["1", "N", "2"]),
        "edu": pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True),
        "ok": [True, False, True],
        "day": pd.to_datetime(["2020-02-28", "1999-12-31", None]),
        "zoned": pd.to_datetime(["2020-03-29", "2020-01-01", "2020-01-02"]).tz_localize(
            "Europe/Warsaw"
        ),
        "wait": pd.to_timedelta([36, 0, 24], "h"),
        "odd name": [1, 2, 3],
        "gaps": np.nan,
    }
)
T, F, U = True, False, None


def evaluate(text):
    result = Expression(text).evaluate(dict(TABLE.items()), len(TABLE))
    return [None if pd.isna(value) else value for value in result]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * x ** 2 ^ 1", [3, 33, U]),
        ("-2 ** 2 + x * 100", [96, 396, U]),
        ("2 * 7 % x", [0, 2, U]),
        ("2 * 7 %% x", [0, 6, U]),
        ("x / 0", [U, U, U]),
        ("x // 0", [U, U, U]),
        ("sqrt(y + 1)", [1.1**0.5, U, 2]),
        ("round(y / 3, 1)", [0, -0.8, 1]),
        ("big - 1152921504606846976", [1, 0, -(2**60)]),
        ("big * big > 0", [T, T, F]),
        ("y == 0.1", [T, F, F]),
        ("y + 0.2 == 0.3 and y + 0.2 <= 0.3 and not 0.3 - y - 0.2 < 0", [T, F, F]),
        ("y + 1e-13 > y", [T, T, T]),
        ("0 < x <= 1", [T, F, U]),
        ("x > 2 | y > 2", [F, T, T]),
        ("x > 2 & y > 2", [F, F, U]),
        ("x > 2 and y < 0", [F, T, F]),
        ("!x == 1", [F, T, U]),
        ("s %in% c('a', 'z')", [T, U, F]),
        ("s not in ['a']", [F, U, T]),
        ("s in ('b', None)", [F, T, T]),
        ("x %in% 2:5", [F, T, U]),
        ("is.na(s) | x is missing", [F, T, T]),
        ("s is not None", [T, F, T]),
        ("code == 1", [T, F, F]),
        ("code > 1", [F, U, T]),
        ("edu >= 'mid'", [F, T, T]),
        ("ok + ok", [2, 0, 2]),
        ("ifelse(x > 2, 'big', s)", ["a", "big", U]),
        ("pmax(x, y, 2)", [2, 4, U]),
        ("day + 2 == '2020-03-01'", [T, F, U]),
        ("day - as.Date('1999-12-30')", [7365, 1, U]),
        ("year(day) * 100 + month(day)", [202002, 199912, U]),
        ("zoned + 1 == '2020-03-30'", [T, F, F]),
        ("wait > 1", [T, F, F]),
        ("I(`odd name` * 2)", [2, 4, 6]),
        ("gaps == 'a' or gaps > day", [U, U, U]),
    ],
)
def test_worked_examples(text, expected):
    assert evaluate(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "write == to compare"),
        ("odd name > 1", "backquotes"),
        ("x == NA", "is_missing"),
        ("lg(x)", "Did you mean 'log'"),
        ("codes > 1", "Did you mean 'code'"),
        ("s > 'a'", "no order"),
        ("s + 1", "text as a number"),
        ("edu > 'middle'", "not one of its levels"),
        ("day > 2020", "write a date"),
        ("x and ok", "where a condition belongs"),
        ("(" * 101 + "x" + ")" * 101, "100 levels deep"),
        ("x" + "+x" * 101, "100 levels deep"),
        ("x" * 4001, "4000 characters"),
        ("__import__('os')", "unknown function"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(PlanError, match=message):
        evaluate(text)


def random_text(rng, depth=3):
    if not depth or rng.random() < 0.2:
        constants = "0 -1 2.5 1e300 9223372036854775807 NA TRUE 'a' 'mid' '2020-01-01' '0001-01-01'"
        return rng.choice([*list(TABLE)[:-2], "gaps", *constants.split()])
    a, b, c = (random_text(rng, depth - 1) for _ in range(3))
    operator = rng.choice(["+", "-", "*", "/", "//", "%", "**", "<", ">=", "==", "!=", "&", "|"])
    function = rng.choice(
        ["log", "abs", "floor", "round", "date", "year", "is.na", "-", "!", "exp"]
    )
    forms = [
        f"({a} {operator} {b})",
        f"{function}({a})",
        f"ifelse({a}, {b}, {c})",
        f"min({a}, {b})",
    ]
    return rng.choice([*forms, f"{a} in [1, 'a', NA]", f"round({a}, {b})", f"{a} in '2020-01-01'"])


def test_any_well_formed_text_gives_a_result_or_our_error():
    rng, results = random.Random(1), 0
    for _ in range(1500):
        with suppress(ExpressionError):
            results += len(evaluate(random_text(rng))) == len(TABLE)
    assert results > 300


RUN = []
sys.addaudithook(lambda event, _: event in ("exec", "compile", "os.system") and RUN.append(event))
PIECES = (
    "x s ( ) [ ] , : . ' ` \\ - ** 1 1e9 in is not c( log( ; lambda __class__ eval( exit() \0 ٣"
)


@settings(max_examples=500)
@given(st.text() | st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=12).map("".join))
def test_no_text_runs_code(text):
    evaluate(
        "log(x) in [1] | s == 'a' | x ** 2 > 1"
    )  # anything that this imports is not the text's doing
    RUN.clear()
    with suppress(PlanError):
        evaluate(text)
    assert not RUN
