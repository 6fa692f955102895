"""Numbers, dates and durations as whole steps on a scale that the public bounds alone decide."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.errors import PlanError
from synthstat.core.types import Array, Name
from synthstat.methods.domain import Bounds

_DAY = 86_400
_MOST_STEPS = 2**53  # beyond this, floats skip whole numbers
_TRUTHS = {"true": True, "false": False}


def meaning(value: Any) -> Any:
    """What a value spells, so that it finds its class whichever type its column was given."""
    if isinstance(value, str):
        for read in (int, float, lambda text: _TRUTHS[text.lower()], datetime.fromisoformat):
            with suppress(ValueError, KeyError):
                found = read(value.strip())
                return meaning(found) if found == found else value  # "nan" is a word
        return value
    if isinstance(value, np.float32 | Decimal):
        return float(str(value))
    return pd.Timestamp(value) if isinstance(value, date | np.datetime64) else value


class Ruler(ABC):
    """`first` and `last` are the steps at the bounds, or next inside them."""

    def __init__(self, extent: Bounds) -> None:
        self.first, self.last = self.at_or_above(extent.low), math.floor(self.place(extent.high))

    def place(self, value: Any) -> float:
        """In steps, perhaps between two. It raises an error for a value of another kind."""
        place = self._place(meaning(value))
        if math.isnan(place):
            raise ValueError
        return round(place, 6)  # 0.29 * 100 falls just short of 29

    def at_or_above(self, value: Any) -> int:
        return math.ceil(self.place(value))

    def exactly(self, value: Any) -> int | None:
        with suppress(TypeError, ValueError, OverflowError):
            if (place := self.place(value)).is_integer() and abs(place) < _MOST_STEPS:
                return int(place)
        return None

    @abstractmethod
    def _place(self, value: Any) -> float: ...

    @abstractmethod
    def values(self, steps: Array) -> pd.Series: ...


class _Numbers(Ruler):
    """Whole bounds give whole numbers. Others give at least two decimals and 10,000 steps."""

    def __init__(self, extent: Bounds) -> None:
        self._is_whole = all(isinstance(end, Integral) for end in (extent.low, extent.high))
        width = float(extent.high) - float(extent.low) or 1e-2
        self._per_unit = 1 if self._is_whole else 10 ** max(2, 4 - math.floor(math.log10(width)))
        super().__init__(extent)

    def _place(self, value: Any) -> float:
        if not isinstance(value, Real | np.bool_):
            raise TypeError
        return float(value) * self._per_unit

    def values(self, steps: Array) -> pd.Series:
        return pd.Series(steps if self._is_whole else steps / float(self._per_unit))


class _Times(Ruler):
    """Steps are days if both bounds are whole days without a time zone, and otherwise seconds."""

    def __init__(self, extent: Bounds) -> None:
        self._is_date = isinstance(extent.low, date)
        self._zone = getattr(extent.low, "tzinfo", None)
        has_hours = any(self._seconds(end) % _DAY for end in (extent.low, extent.high))
        self._step = 1 if has_hours or self._zone else _DAY
        super().__init__(extent)

    def _seconds(self, value: Any) -> float:
        if not self._is_date:
            if not isinstance(value, timedelta | np.timedelta64):
                raise TypeError
            return pd.Timedelta(value).total_seconds()
        if not isinstance(value, pd.Timestamp):
            raise TypeError
        if not (self._zone and value.tz):  # then go by the wall clock
            value = value.tz_localize(None).tz_localize(self._zone, True, "shift_forward")
        return value.timestamp()

    def _place(self, value: Any) -> float:
        return self._seconds(value) / self._step

    def values(self, steps: Array) -> pd.Series:
        times = pd.Series((steps * self._step).astype("M8[s]" if self._is_date else "m8[s]"))
        return times.dt.tz_localize("UTC").dt.tz_convert(self._zone) if self._zone else times


def ruler_for(name: Name, extent: Bounds) -> Ruler:
    is_time = isinstance(extent.low, date | timedelta | np.timedelta64)
    with suppress(TypeError, ValueError, OverflowError):
        ruler = _Times(extent) if is_time else _Numbers(extent)
        if -_MOST_STEPS < ruler.first <= ruler.last < _MOST_STEPS:
            return ruler
    raise PlanError(
        f"The bounds of {name!r} in `domain` must be numbers, dates or durations that need at most "
        "15 digits. Rescale the column, or list its levels."
    )
