"""The values of the language: columns of numbers, truths, text or dates, any of them with gaps."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from enum import StrEnum

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import simplify, without_categories
from synthstat.core.types import Array


class Type(StrEnum):
    NUMBER = "a number"
    TRUTH = "true or false"
    TEXT = "text"
    DATE = "a date"
    GAP = "a missing value"  # nothing but gaps, which pass for any type


class Mismatch(Exception):
    """An operation got a value that it cannot take."""


@dataclass(frozen=True, repr=False)
class Value:
    """`data` means nothing where `missing`. A constant has one row."""

    type: Type
    data: Array
    missing: Array
    levels: tuple[str, ...] = ()  # all that text can be, whichever rows are at hand
    is_ordered: bool = False
    zone: tzinfo | None = None  # of dates, whose `data` is then in UTC
    slack: Array | float = 0.0  # how far rounding error may have moved a computed number

    def stretched(self, size: int) -> "Value":
        data = np.broadcast_to(self.data, size)
        missing = np.broadcast_to(self.missing, size)
        return replace(self, data=data.copy(), missing=missing.copy())

    def to_series(self) -> pd.Series:
        if self.data.dtype.kind == "i":
            return pd.Series(pd.arrays.IntegerArray(self.data, self.missing))
        if self.type is Type.TRUTH:
            return pd.Series(pd.arrays.BooleanArray(self.data, self.missing))
        series = pd.Series(self.data).mask(self.missing)
        return series.dt.tz_localize("UTC").dt.tz_convert(self.zone) if self.zone else series


def number(data: Array, missing: Array) -> Value:
    """What has no finite answer, such as log(0) or 1 / 0, is missing."""
    return Value(Type.NUMBER, data, missing | ~np.isfinite(data))


def from_constant(constant: object) -> Value:
    return from_series(pd.Series([constant], dtype=object))


def from_series(series: pd.Series) -> Value:
    plain = simplify(without_categories(series))[0]
    missing, kind = plain.isna().to_numpy(), plain.dtype.kind
    if kind == "b":
        return Value(Type.TRUTH, plain.to_numpy(dtype=bool, na_value=False), missing)
    if kind == "m":
        return number(plain.to_numpy() / np.timedelta64(1, "D"), missing)
    if kind == "M":
        return _from_dates(plain, missing)
    if missing.all():
        return Value(Type.GAP, np.zeros(len(plain)), missing)
    if kind in "iuf":
        return number(_widened(plain), missing)
    codes, labels = pd.factorize(plain)
    text = np.array([*map(str, labels), ""], dtype=object)[codes]
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = tuple(map(str, series.cat.categories))
        return Value(Type.TEXT, text, missing, levels, series.cat.ordered)
    return Value(Type.TEXT, text, missing, tuple(map(str, labels)))


def _widened(plain: pd.Series) -> Array:
    data = plain.to_numpy(dtype=getattr(plain.dtype, "numpy_dtype", plain.dtype), na_value=0)
    if data.dtype.kind == "f" and data.itemsize < 8:
        distinct, position = np.unique(data, return_inverse=True)
        return distinct.astype(str).astype(float)[position]  # so that a stored 0.1 equals 0.1
    fits_whole = data.dtype.kind != "f" and int(data.max()) < 2**63
    return data.astype(np.int64 if fits_whole else float)


def _from_dates(plain: pd.Series, missing: Array) -> Value:
    zone = plain.dt.tz
    data = (plain.dt.tz_convert(None) if zone else plain).to_numpy()
    coarse = data.astype("datetime64[us]")  # spans all of history, where nanoseconds overflow
    is_exact = plain.dt.unit != "ns" or ((coarse == data) | missing).all()
    return Value(Type.DATE, coarse if is_exact else data, missing, zone=zone)


def as_number(value: Value) -> Value:
    """True counts as 1. Text counts where it spells numbers, as category codes often do."""
    if value.type is Type.TEXT:
        if pd.isna(pd.to_numeric(list(value.levels), errors="coerce")).all():
            raise Mismatch("it uses text as a number")
        codes, labels = pd.factorize(np.where(value.missing, "0", value.data))
        data = pd.to_numeric(labels, errors="coerce")[codes]
        return number(data if data.dtype == np.int64 else data.astype(float), value.missing)
    if value.type is Type.DATE:
        raise Mismatch('it uses a date as a number; write a date as "2020-12-31"')
    data = value.data.astype(np.int64) if value.type is Type.TRUTH else value.data
    return Value(Type.NUMBER, data, value.missing, slack=value.slack)


def as_truth(value: Value) -> Value:
    if value.type not in (Type.TRUTH, Type.GAP):
        raise Mismatch(f"it has {value.type} where a condition belongs; compare it with something")
    return Value(Type.TRUTH, value.data.astype(bool), value.missing)


def as_date(value: Value, zone: tzinfo | None = None) -> Value:
    """Dates without a zone are read on the clock of `zone`."""
    if value.type is Type.GAP:
        return Value(
            Type.DATE, np.zeros(len(value.data), "datetime64[us]"), value.missing, zone=zone
        )
    if value.type not in (Type.DATE, Type.TEXT):
        raise Mismatch(f'it uses {value.type} as a date; write a date as "2020-12-31"')
    dates = value.to_series()
    if value.type is Type.TEXT:
        try:
            dates = pd.to_datetime(dates, format="ISO8601")
        except (ValueError, OverflowError):
            raise Mismatch('it has text that is not a date such as "2020-12-31"') from None
    if zone and dates.dt.tz is None:
        dates = dates.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward")
    return from_series(dates)


def in_common(*values: Value) -> list[Value]:
    """The values in the one type in which they can be compared or mixed."""
    types = {value.type for value in values} - {Type.GAP}
    if Type.DATE in types:
        zone = next((value.zone for value in values if value.zone), None)
        return [as_date(value, zone) for value in values]
    if types == {Type.TEXT}:
        return [replace(v, type=Type.TEXT, data=v.data.astype(object)) for v in values]
    return [(as_truth if types == {Type.TRUTH} else as_number)(value) for value in values]
