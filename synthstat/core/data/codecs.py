"""Carry a pandas column to plain arrays and back, without changing its dtype or any value."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import (
    Restore,
    days_to_duration,
    holds_gaps,
    simplify,
    without_categories,
)
from synthstat.core.errors import DataError
from synthstat.core.types import Array

_MOST_DECIMALS = 10
_NOISY_BITS = 16  # times the spacing of floats
_MOST_NOISE = 1e-3  # as a share of the last decimal
_LARGEST_ROUNDABLE = 1e290
_STEPS = ("D", "h", "m", "s", "ms", "us", "ns")
_CALENDAR_SECONDS = (-6.2e10, 2.5e11)  # the years that Python's own dates can hold
_MOST_TICKS = 9.2e18


class Kind(StrEnum):
    """How a column is modelled."""

    CATEGORY = "category"
    ORDINAL = "ordered category"
    NUMBER = "number"
    DATE = "date"
    DURATION = "duration"

    @property
    def has_levels(self) -> bool:
        return self in (Kind.CATEGORY, Kind.ORDINAL)


@dataclass(frozen=True, repr=False)
class Cells:
    """A column's content: numbers, clock ticks or level positions, which are 0 where missing."""

    values: Array
    missing: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.values[rows], self.missing[rows])

    def __setitem__(self, rows: Array | slice, cells: "Cells") -> None:
        self.values[rows], self.missing[rows] = cells.values, cells.missing

    def differs_from(self, other: "Cells") -> Array:
        return (self.values != other.values) | (self.missing != other.missing)


class Codec(ABC):
    """The translation for one column. `cells` holds the column that it was made from."""

    kind: Kind
    cells: Cells
    source: "Codec | None" = None  # the column as it is, if this is only what the models see of it

    def __init__(self, plain: pd.Series, restore: Restore) -> None:
        self.plain_dtype = plain.dtype
        self._restore = restore

    def decode(self, cells: Cells) -> pd.Series:
        """A new column of the original dtype, or of its nullable twin if gaps demand that."""
        return self._restore(self.to_plain(cells))

    def operand(self, cells: Cells) -> pd.Series:
        """The values in the form that is quickest to compute with."""
        return self.to_plain(cells)

    def convert(self, series: pd.Series) -> tuple[Cells, Array]:
        """Encode values from elsewhere, and flag those that this column cannot hold."""
        missing = series.isna().to_numpy(copy=True)
        values = np.zeros(len(series), self.cells.values.dtype)
        unfit = np.zeros(len(series), bool)
        if not missing.all():
            present = simplify(without_categories(series[~missing]))[0]
            values[~missing], unfit[~missing] = self._convert(present)
        values[unfit] = 0
        return Cells(values, missing), unfit

    @abstractmethod
    def to_plain(self, cells: Cells) -> pd.Series: ...

    @abstractmethod
    def _convert(self, present: pd.Series) -> tuple[Array, Array | bool]: ...


class Labels(Codec):
    """Categoricals, text, booleans and anything else that can only be told apart."""

    def __init__(self, plain: pd.Series, restore: Restore, extra: Sequence[object]) -> None:
        super().__init__(plain, restore)
        self.kind = Kind.CATEGORY
        self.is_text = False
        if isinstance(plain.dtype, pd.CategoricalDtype):
            codes = plain.cat.codes.to_numpy()
            self.levels = pd.Categorical.from_codes(
                np.arange(len(plain.cat.categories)), dtype=plain.dtype
            )
            self.kind = Kind.ORDINAL if plain.cat.ordered else Kind.CATEGORY
        elif plain.dtype.kind == "b":
            codes = plain.to_numpy(dtype=np.int32, na_value=-1) if plain.hasnans else plain
            self.levels = pd.Series([False, True], dtype=plain.dtype).array
        else:
            codes, found = _factorize(plain)
            self.is_text = all(isinstance(level, str) for level in found)
            if self.is_text:
                found += sorted({label for label in extra if isinstance(label, str)} - set(found))
            self.levels = pd.Series(found, dtype=plain.dtype).array
        codes = np.asarray(codes, dtype=np.int32)
        self.cells = Cells(np.maximum(codes, 0), codes < 0)

    def to_plain(self, cells: Cells) -> pd.Series:
        positions = np.where(cells.missing, -1, cells.values)
        if isinstance(self.plain_dtype, pd.CategoricalDtype):
            return pd.Series(pd.Categorical.from_codes(positions, dtype=self.plain_dtype))
        if cells.missing.any() and not holds_gaps(self.plain_dtype):
            return pd.Series(pd.arrays.BooleanArray(cells.values == 1, cells.missing.copy()))
        return pd.Series(self.levels.take(positions, allow_fill=True), dtype=self.plain_dtype)

    def operand(self, cells: Cells) -> pd.Series:
        if not self.is_text:
            return self.to_plain(cells)
        positions = np.where(cells.missing, -1, cells.values)
        return pd.Series(pd.Categorical.from_codes(positions, self.levels))

    def convert(self, series: pd.Series) -> tuple[Cells, Array]:
        given, own = (getattr(d, "categories", None) for d in (series.dtype, self.plain_dtype))
        if given is not None and given.identical(own):
            codes = series.cat.codes.to_numpy(np.int32)
            return Cells(np.maximum(codes, 0), codes < 0), np.zeros(len(codes), bool)
        return super().convert(series)

    def _convert(self, present: pd.Series) -> tuple[Array, Array]:
        position = {level: i for i, level in enumerate(self.levels)}
        codes, found = _factorize(present)
        values = np.array([position.get(label, -1) for label in found])[codes]
        return values, values < 0


class Scale(Codec):
    """A column whose values lie on a line, so that a model can draw new ones."""

    @property
    @abstractmethod
    def step(self) -> float:
        """The precision of the original values; 0 if they have no visible limit."""

    @abstractmethod
    def snap(self, numbers: Array) -> Array:
        """Round modelled numbers to the precision of the original and the range of its dtype."""


class Numbers(Scale):
    kind = Kind.NUMBER

    def __init__(self, plain: pd.Series, restore: Restore) -> None:
        super().__init__(plain, restore)
        self.numpy_dtype = np.dtype(getattr(plain.dtype, "numpy_dtype", plain.dtype))
        self.is_whole = self.numpy_dtype.kind != "f"
        values = np.array(plain.to_numpy(dtype=self.numpy_dtype, na_value=0))  # Arrow's are frozen
        missing = plain.isna().to_numpy() | (values != values)
        values[missing] = 0
        self.cells = Cells(values.astype(self.numpy_dtype.kind + "8"), missing)

    def to_plain(self, cells: Cells) -> pd.Series:
        values = cells.values.astype(self.numpy_dtype)
        if not isinstance(self.plain_dtype, np.dtype):
            return pd.Series(self.plain_dtype.construct_array_type()(values, cells.missing.copy()))
        if not self.is_whole:
            values[cells.missing] = np.nan
        elif cells.missing.any():
            return pd.Series(pd.arrays.IntegerArray(values, cells.missing.copy()))
        return pd.Series(values)

    def _convert(self, present: pd.Series) -> tuple[Array, Array]:
        if present.dtype.kind not in "iufb":
            return np.zeros(len(present)), np.ones(len(present), bool)
        given = present.to_numpy(dtype=getattr(present.dtype, "numpy_dtype", present.dtype))
        with np.errstate(all="ignore"):
            stored = given.astype(self.numpy_dtype)
        if self.is_whole:
            return stored, (stored != given) | ((stored < 0) != (given < 0))
        return stored, ~np.isfinite(stored)

    @cached_property
    def _decimals(self) -> int | None:
        if self.is_whole:
            return 0
        values = np.unique(self.cells.values)
        # Arithmetic leaves noise in the last bits, as in 117.96000000000001.
        noise = _NOISY_BITS * np.finfo(self.numpy_dtype).eps * np.abs(values).max(initial=0)
        with np.errstate(all="ignore"):
            for decimals in range(_MOST_DECIMALS + 1):
                error = np.abs(values.round(decimals).astype(self.numpy_dtype) - values)
                if (error <= min(noise, _MOST_NOISE * 10.0**-decimals)).all():
                    return decimals
        return None

    @property
    def step(self) -> float:
        return 0.0 if self._decimals is None else 10.0**-self._decimals

    def snap(self, numbers: Array) -> Array:
        if self.is_whole:
            limits = np.iinfo(self.numpy_dtype)
            return _round_within(numbers, limits.min, limits.max).astype(self.cells.values.dtype)
        largest = min(float(np.finfo(self.numpy_dtype).max), _LARGEST_ROUNDABLE)
        numbers = numbers.clip(-largest, largest)
        if self._decimals is not None:
            numbers = numbers.round(self._decimals) + 0.0  # adding zero turns -0.0 into 0.0
        return numbers.astype(self.numpy_dtype).astype(np.float64)


class Times(Scale):
    """Dates, times and durations, as ticks of the dtype's unit. Zoned times count in UTC."""

    def __init__(self, plain: pd.Series, restore: Restore) -> None:
        super().__init__(plain, restore)
        self.kind = Kind.DATE if plain.dtype.kind == "M" else Kind.DURATION
        self.unit = plain.dt.unit
        self.zone = getattr(plain.dtype, "tz", None)
        self._numpy_dtype = np.dtype(f"{plain.dtype.kind}8[{self.unit}]")
        missing = plain.isna().to_numpy(copy=True)
        self.cells = Cells(np.where(missing, 0, self._ticks(plain)), missing)

    def ticks_per(self, unit: Any) -> int:
        return int(np.timedelta64(1, unit) / np.timedelta64(1, self.unit))

    def _ticks(self, plain: pd.Series) -> Array:
        return plain.to_numpy(dtype=self._numpy_dtype).view(np.int64)

    def to_plain(self, cells: Cells) -> pd.Series:
        ticks = np.where(cells.missing, np.iinfo(np.int64).min, cells.values)
        plain = pd.Series(ticks.view(self._numpy_dtype))
        return plain.dt.tz_localize("UTC").dt.tz_convert(self.zone) if self.zone else plain

    def _convert(self, present: pd.Series) -> tuple[Array, Array]:
        if self.kind is Kind.DURATION and present.dtype.kind in "iuf":
            present = pd.Series(days_to_duration(present.to_numpy(dtype=float)))
        elif self.kind is Kind.DATE and pd.api.types.is_string_dtype(present):
            present = pd.to_datetime(present, format="ISO8601", errors="coerce")
        if present.dtype.kind != self._numpy_dtype.kind:
            return np.zeros(len(present)), np.ones(len(present), bool)
        if self.kind is Kind.DATE and not (self.zone and present.dt.tz):
            present = present.dt.tz_localize(self.zone, ambiguous="NaT", nonexistent="NaT")
        return self._ticks(present), present.isna().to_numpy()

    def _wall_clock(self, ticks: Array) -> Array:
        return wall_clock(ticks, self.unit, self.zone)

    @cached_property
    def step(self) -> int:
        ticks = self._wall_clock(self.cells.values[~self.cells.missing])
        return next(size for size in map(self.ticks_per, _STEPS) if not (ticks % size).any())

    def snap(self, numbers: Array) -> Array:
        low, high = (seconds * self.ticks_per("s") for seconds in _CALENDAR_SECONDS)
        ticks = _round_within(numbers, max(low, -_MOST_TICKS), min(high, _MOST_TICKS))
        ticks = ticks.astype(np.int64)
        wall = self._wall_clock(ticks)
        rounded = (wall + self.step // 2) // self.step * self.step
        snapped = rounded - (wall - ticks)
        # Rounding may cross a change of daylight saving, and with it the offset from UTC.
        return snapped + (rounded - self._wall_clock(snapped))


def wall_clock(ticks: Array, unit: str, zone: tzinfo | None) -> Array:
    """The ticks that a clock in this zone shows at some instants."""
    if zone is None:
        return ticks
    instants = pd.DatetimeIndex(ticks.view(f"M8[{unit}]"), tz="UTC")
    return instants.tz_convert(zone).tz_localize(None).to_numpy().view(np.int64)


def codec_for(series: pd.Series, extra_labels: Sequence[object] = ()) -> Codec:
    """The codec of a column. A text column also makes room for `extra_labels`."""
    plain, restore = simplify(series)
    if plain.dtype.kind in "iuf":
        return Numbers(plain, restore)
    if plain.dtype.kind in "mM":
        return Times(plain, restore)
    return Labels(plain.rename(series.name), restore, extra_labels)


def _factorize(plain: pd.Series) -> tuple[Array, list[object]]:
    """Codes and their labels, sorted so that the order of the rows plays no part."""
    try:
        codes, found = pd.factorize(plain)
    except TypeError:
        raise DataError(
            f"The column {plain.name!r} holds lists, dictionaries or other nested values. "
            "Flatten it into plain columns, or drop it."
        ) from None
    is_text = isinstance(found.dtype, pd.StringDtype)
    texts = found if is_text else pd.Index([*map(str, found.tolist())], object)
    order = texts.argsort(kind="stable")
    return np.append(np.argsort(order), -1)[codes], found.take(order).tolist()


def _round_within(numbers: Array, low: float, high: float) -> Array:
    # As a float, the largest 64-bit integer is one too large.
    top = float(high) if float(high) <= high else np.nextafter(float(high), 0)
    return np.rint(numbers).clip(low, top)
