"""The functions that read the other rows of a group. Those that sum up a group skip its gaps."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.expressions.values import Mismatch, Type, Value, as_number, as_truth
from synthstat.core.types import Array, Name

AGGREGATES = ("count", "sum", "group_min", "group_max", "any", "all")
OVER_GROUPS = (*AGGREGATES, "lag", "first")
_ROUNDING = 1e-13


class Scope(NamedTuple):
    """Aggregates go over the `groups`, and `lag` and `first` over the `units`, both from 0.

    `order` lists the rows by time, unless they are in that order. A row that is not `counted`
    only stands for a group without rows.
    """

    groups: Array
    units: Array
    order: Array | None = None
    counted: Array | None = None


class InGroups(dict[Name, pd.Series]):
    """Columns whose rows are in groups."""

    def __init__(self, columns: Mapping[Name, pd.Series], scope: Scope) -> None:
        super().__init__(columns)
        self.scope = scope


def over_groups(function: str, value: Value, columns: Mapping[Name, pd.Series]) -> Value:
    if not isinstance(columns, InGroups):
        name = function.removeprefix("group_")
        raise Mismatch(f"{name}() reads the other rows of a group, so name the key in `groups`")
    scope = columns.scope
    value = value.stretched(len(scope.groups))
    if function not in AGGREGATES:
        return _earlier(value, scope, function == "first")
    present = ~value.missing if scope.counted is None else ~value.missing & scope.counted
    groups, size = scope.groups[present], int(scope.groups.max(initial=-1)) + 1
    if function in ("group_min", "group_max"):
        return _taken(value, _extremes(value, present, scope, function == "group_max"))
    known = np.zeros(len(present), bool)
    if function == "sum":
        data = as_number(value).data[present]
        sums = np.zeros(size, data.dtype)
        np.add.at(sums, groups, data)
        is_exact = data.dtype.kind == "i"
        slack = 0.0 if is_exact else _ROUNDING * np.bincount(groups, abs(data), size)[scope.groups]
        return Value(Type.NUMBER, sums[scope.groups], known, slack=slack)
    if function == "count" and value.type is not Type.TRUTH:
        return Value(Type.NUMBER, np.bincount(groups, minlength=size)[scope.groups], known)
    is_true = as_truth(value).data[present]
    counts = np.bincount(groups[is_true != (function == "all")], minlength=size)[scope.groups]
    if function == "count":
        return Value(Type.NUMBER, counts, known)
    return Value(Type.TRUTH, counts > 0 if function == "any" else counts == 0, known)


def _earlier(value: Value, scope: Scope, is_first: bool) -> Value:
    order = np.arange(len(scope.units)) if scope.order is None else scope.order
    order = order[np.argsort(scope.units[order], kind="stable")]
    starts = np.diff(scope.units[order], prepend=-1) != 0
    rows = np.empty_like(order)
    if is_first:
        rows[order] = order[starts][starts.cumsum() - 1]
    else:
        rows[order] = np.where(starts, -1, np.roll(order, 1))
    return _taken(value, rows)


def _extremes(value: Value, present: Array, scope: Scope, is_largest: bool) -> Array:
    """Give each row the row of its group that has the extreme, or -1 if none has a value."""
    if value.type is Type.TEXT:
        raise Mismatch("min() and max() take numbers or dates")
    rows = np.flatnonzero(present)
    rows = rows[np.argsort(value.data[rows], kind="stable")][:: 1 if is_largest else -1]
    found = np.full(scope.groups.max(initial=-1) + 1, -1)
    found[scope.groups[rows]] = rows
    return found[scope.groups]


def _taken(value: Value, rows: Array) -> Value:
    slack = value.slack[rows] if np.size(value.slack) > 1 else value.slack  # type: ignore[index]
    missing = value.missing[rows] | (rows < 0)
    return replace(value, data=value.data[rows], missing=missing, slack=slack)
