"""What is public about a column: its levels, or the bounds of its values."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from synthstat.core.errors import PlanError
from synthstat.core.types import FrozenMap, Name

_FORMS = (
    'a list of levels such as ["F", "M", None], a tuple of bounds such as (0, 99), or '
    '{"low": 0, "high": 99, "missing": True}'
)


@dataclass(frozen=True)
class Levels:
    values: tuple[Any, ...]
    missing: bool | None  # None leaves it to the noisy counts whether the column has gaps
    ordered: bool | None = None  # if given, even numbers make a categorical

    def series(self) -> pd.Series:
        """Give the levels in the dtype that they themselves imply."""
        levels = pd.Series(self.values)
        if self.ordered is None and levels.dtype.kind in "biufmM":
            return levels
        return levels.astype(pd.CategoricalDtype(levels, bool(self.ordered)))


@dataclass(frozen=True)
class Bounds:
    low: Any
    high: Any
    missing: bool | None
    bins: int | tuple[Any, ...] | None = None  # their number, or the values at which they start


Extent: TypeAlias = Levels | Bounds


def as_domain(given: object) -> FrozenMap[Name, Extent]:
    if not isinstance(given, Mapping):
        raise PlanError(f"`domain` is a dictionary that gives each column {_FORMS}.")
    return FrozenMap({name: _as_extent(name, extent) for name, extent in given.items()})


def _as_extent(name: Name, given: Any) -> Extent:
    if isinstance(given, Levels | Bounds):
        return given
    if isinstance(given, tuple) and len(given) == 2 and all(map(_is_on_a_scale, given)):
        return _bounds(name, *given)
    if isinstance(given, Mapping):
        if {"low", "high"} <= set(given) <= {"low", "high", "missing", "bins"}:
            return _bounds(name, **given)
        if {"levels"} <= set(given) <= {"levels", "missing", "ordered"}:
            return _levels(name, given["levels"], given.get("missing"), bool(given.get("ordered")))
    return _levels(name, given)


def _levels(name: Name, given: Any, missing: Any = None, ordered: bool | None = None) -> Levels:
    if isinstance(given, Iterable) and not isinstance(given, str | set | Mapping):
        levels = pd.Series(list(given), dtype=object)
        if levels.notna().any() and all(map(pd.api.types.is_hashable, levels)):
            values = tuple(dict.fromkeys(levels.dropna()))
            return Levels(values, bool(levels.hasnans) or _flag(missing), ordered)
    raise PlanError(f"`domain` must give {name!r} {_FORMS}.")


def _is_on_a_scale(value: object) -> bool:
    if isinstance(value, str):
        return bool(re.match(r"\d{4}-\d\d-\d\d", value))
    return isinstance(value, Real | Decimal | date | timedelta | np.datetime64) and not isinstance(
        value, bool
    )


def _bounds(name: Name, low: Any, high: Any, missing: Any = None, bins: Any = None) -> Bounds:
    try:
        low, high = _point(low), _point(high)
        is_valid = low <= high and not (isinstance(low, Real) and high - low == float("inf"))
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise PlanError(f"`domain` must give {name!r} finite bounds of one type, the lower first.")
    return Bounds(low, high, _flag(missing), _bins(name, bins, low, high))


def _flag(given: object) -> bool | None:
    return None if given is None else bool(given)


def _point(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return pd.Timestamp(value) if isinstance(value, str | date | np.datetime64) else value


def _bins(name: Name, given: Any, low: Any, high: Any) -> int | tuple[Any, ...] | None:
    if given is None:
        return None
    if isinstance(given, Integral) and not isinstance(given, bool) and int(given) > 0:
        return int(given)
    try:
        starts = tuple(map(_point, given))
        if low <= starts[0] and starts[-1] <= high and all(a < b for a, b in pairwise(starts)):
            return starts
    except (TypeError, ValueError, IndexError):
        pass
    raise PlanError(
        f"`domain` must give the bins of {name!r} as their number, or as a rising list of the "
        "values at which they start, all within the bounds."
    )
