"""What each operator and function does. A gap in gives a gap out, except where logic decides."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import days_to_duration
from synthstat.core.expressions.values import (
    Mismatch,
    Type,
    Value,
    as_date,
    as_number,
    as_truth,
    in_common,
    number,
)
from synthstat.core.types import Array

_MOST_DIGITS = 15
_ROUNDING = 1e-14


def _arithmetic(function: np.ufunc, *values: Value) -> Value:
    numbers = [as_number(value) for value in values]
    missing = reduce(np.logical_or, (value.missing for value in numbers))
    result = number(function(*(value.data.astype(float) for value in numbers)), missing)
    keeps_whole = "l" * function.nin + "->l" in function.types
    if keeps_whole and (np.abs(result.data[~result.missing]) < 9.2e18).all():
        exact = function(*(value.data for value in numbers))
        if exact.dtype.kind == "i":
            return replace(result, data=exact)
    if function in (np.add, np.subtract, np.negative, np.abs):
        return replace(result, slack=sum(v.slack + _ROUNDING * np.abs(v.data) for v in numbers))
    return replace(result, slack=_ROUNDING * np.abs(result.data))


def _add(left: Value, right: Value) -> Value:
    if left.type is not Type.DATE:
        return _add(right, left) if right.type is Type.DATE else _arithmetic(np.add, left, right)
    days = as_number(right)
    if left.zone:  # a day is a day on the clock, whatever daylight saving does
        clock = as_date(Value(Type.DATE, _on_the_clock(left).to_numpy(), left.missing))
        return as_date(_add(clock, days), left.zone)
    data = left.data + days_to_duration(days.data.astype(float))
    return Value(Type.DATE, data, left.missing | days.missing | np.isnat(data))


def _subtract(left: Value, right: Value) -> Value:
    if left.type is Type.DATE and right.type is Type.NUMBER:
        return _add(left, _arithmetic(np.negative, right))
    if Type.DATE not in (left.type, right.type):
        return _arithmetic(np.subtract, left, right)
    left, right = in_common(left, right)
    return number((left.data - right.data) / np.timedelta64(1, "D"), left.missing | right.missing)


def _round(value: Value, digits: Value | None = None) -> Value:
    if digits is not None and (len(digits.data) != 1 or digits.data.dtype.kind != "i"):
        raise Mismatch("round() needs a plain whole number of digits")
    places = 0 if digits is None else int(digits.data.clip(-_MOST_DIGITS, _MOST_DIGITS)[0])
    value = as_number(value)
    return number(value.data.round(places), value.missing)


def _tied(left: Value, right: Value) -> tuple[Value, Value]:
    """Make numbers equal where only rounding error parts them, as with 0.1 + 0.2 and 0.3."""
    if not np.any(slack := left.slack + right.slack):
        return left, right
    is_tie = np.abs(left.data - right.data) <= slack
    return replace(left, data=np.where(is_tie, right.data, left.data)), right


def _equal(left: Value, right: Value) -> Value:
    missing = left.missing | right.missing
    left, right = _tied(*in_common(left, right))
    # Text that spells no number is known to differ from every number.
    return Value(Type.TRUTH, (left.data == right.data) & ~left.missing & ~right.missing, missing)


def _order(function: np.ufunc, left: Value, right: Value) -> Value:
    left, right = _tied(*_comparable(left, right))
    return Value(Type.TRUTH, function(left.data, right.data), left.missing | right.missing)


def _comparable(*values: Value) -> list[Value]:
    common = in_common(*values)
    if common[0].type is not Type.TEXT:
        return common
    if any(value.type is Type.GAP for value in values):
        return [Value(Type.GAP, np.zeros(1), np.ones(1, bool)) for _ in values]
    levels = next((value.levels for value in values if value.is_ordered), None)
    if levels is None:
        raise Mismatch("text has no order; use `in`, or make the column an ordered category")
    ranks = [pd.Index(levels).get_indexer(value.data) for value in values]
    if any(((rank < 0) & ~value.missing).any() for rank, value in zip(ranks, values, strict=True)):
        raise Mismatch("it compares an ordered category with text that is not one of its levels")
    return [number(rank, value.missing) for rank, value in zip(ranks, values, strict=True)]


def _extreme(function: np.ufunc, *values: Value) -> Value:
    common = in_common(*values)
    if common[0].type is Type.TEXT:
        raise Mismatch("min() and max() take numbers or dates")
    missing = reduce(np.logical_or, (value.missing for value in common))
    return replace(common[0], data=reduce(function, (v.data for v in common)), missing=missing)


def _is_in(value: Value, *members: Value) -> Value:
    """Unknown for a gap, unless the list itself names the missing value."""
    present = [member for member in members if member.type is not Type.GAP]
    found = np.zeros(len(value.data), bool)
    for kind in {member.type for member in present}:
        data = np.concatenate([member.data for member in present if member.type is kind])
        levels = tuple(data) if kind is Type.TEXT else ()
        tested, listed = in_common(value, Value(kind, data, np.zeros(len(data), bool), levels))
        found |= (
            pd.Series(tested.data).isin(listed.data[~listed.missing]).to_numpy() & ~tested.missing
        )
    if len(present) < len(members):
        return Value(Type.TRUTH, found | value.missing, np.zeros_like(found))
    return Value(Type.TRUTH, found, value.missing)


def _not(value: Value) -> Value:
    return Value(Type.TRUTH, ~as_truth(value).data, value.missing)


def _or(left: Value, right: Value) -> Value:
    true = (as_truth(left).data & ~left.missing) | (as_truth(right).data & ~right.missing)
    return Value(Type.TRUTH, true, (left.missing | right.missing) & ~true)


def _ifelse(condition: Value, yes: Value, no: Value) -> Value:
    chosen, (yes, no) = as_truth(condition).data, in_common(yes, no)
    missing = condition.missing | np.where(chosen, yes.missing, no.missing)
    data = np.where(chosen, yes.data, no.data)
    return Value(yes.type, data, missing, yes.levels + no.levels, zone=yes.zone)


def _on_the_clock(dates: Value) -> pd.Series:
    return dates.to_series().dt.tz_localize(None)


def _date_part(part: str, value: Value) -> Value:
    dates = as_date(value)
    data: Array = getattr(_on_the_clock(dates).dt, part).fillna(0).to_numpy(np.int64)
    return number(data, dates.missing)


_NUMERIC: dict[str, np.ufunc] = {
    "*": np.multiply,
    "/": np.true_divide,
    "//": np.floor_divide,
    "%": np.remainder,
    "**": np.float_power,
    "negative": np.negative,
    **{
        name: getattr(np, name)
        for name in ["abs", "ceil", "exp", "floor", "log", "log10", "log1p", "log2", "sqrt"]
    },
}
_ORDERS: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
OPERATIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(_arithmetic, function) for name, function in _NUMERIC.items()},
    **{name: partial(_order, function) for name, function in _ORDERS.items()},
    **{part: partial(_date_part, part) for part in ("year", "month", "day")},
    "+": _add,
    "-": _subtract,
    "==": _equal,
    "!=": lambda left, right: _not(_equal(left, right)),
    "in": _is_in,
    "not": _not,
    "or": _or,
    "and": lambda left, right: _not(_or(_not(left), _not(right))),
    "is_missing": lambda value: Value(Type.TRUTH, value.missing, np.zeros_like(value.missing)),
    "ifelse": _ifelse,
    "round": _round,
    "min": partial(_extreme, np.minimum),
    "max": partial(_extreme, np.maximum),
    "date": as_date,
}
