"""Dates and times as people and spreadsheets spell them. Each spelling is rewritten as ISO 8601."""

import re
from collections import Counter
from contextlib import suppress
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthstat.core.types import Array
from synthstat.io.parsing.arrow_strings import HEAD, Texts, all_match, matches, rewritten

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {name[:n]: str(i) for i, name in enumerate(_MONTHS, 1) for n in (3, 4, None)}
_NAME = f"(?i:{'|'.join(_MONTH_NUMBERS)})"
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?"
_CLOCK = (
    r"(?:(?:[T:]|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>(?i:[ap]m))?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR_FIRST = r"(?P<year>\d{4})[./-] ?(?P<month>\d\d?)[./-] ?(?P<day>\d\d?)\.?"
_YEAR_LAST = rf"(?P<day>\d\d?)[./-] ?(?P<month>\d\d?)[./-] ?{_YEAR}\.?"  # or the month first
_SHAPES = {
    _YEAR_FIRST: "%Y{0}%m{0}%d",
    _YEAR_LAST: "%d{0}%m{0}%Y",
    rf"{_DAY}\.?[ /-]?(?P<month>{_NAME})\.?,?[ /-]?{_YEAR}": "%d{0}%b{0}%Y",
    rf"(?P<month>{_NAME})\.?[ -]{_DAY},?[ -]{_YEAR}": "%b %d, %Y",
}
_SECTION_NUMBER = r"\d[.-]\d\d?[.-]\d\d|\d\d[.-]\d[.-]\d\d"
_FIRST_SHORT_YEAR = 1930  # as in spreadsheets
_SERIAL_ORIGIN = "1899-12-30"
_DATE_WORDS = re.compile(
    r"(?<![a-z])(dates?|dob|dt|born|birth|timestamp|fecha|naissance|start|end)(?![a-z])"
    r"|(?<!candi)(?<!man)date$|datum|birthday|_at$"
)
_SERIALS_IF_NAMED = (3_000, 73_050)  # 1908 to 2099, which leaves out plain years
_SERIALS = (25_569, 51_136)  # 1970 to 2039
_ENOUGH_SERIALS = 10


class UnclearOrder(Exception):
    """The column does not settle whether the day or the month comes first."""


class Dates(NamedTuple):
    values: pd.Series  # missing where a date is not in the calendar
    pattern: str | None = None  # to write them in, unless that is the default
    has_short_years: bool = False


def read_dates(texts: Texts, order: str | None, likely_order: str | None) -> Dates | None:
    """None unless all are shaped like dates. `likely_order` serves only where the texts fit two."""
    if not len(texts):
        return None
    if iso := _read_iso(texts):
        return iso
    for shape, pattern in _SHAPES.items():
        if all_match(texts, f"{shape}{_CLOCK}") and not matches(texts, _SECTION_NUMBER).any():
            found = pc.extract_regex(texts, f"^{shape}{_CLOCK}$").combine_chunks()
            parts = {field.name: found.field(field.name) for field in found.type}
            separator = re.search(r"[./-]| (?!\d\d?:)|$", texts[0].as_py())
            pattern = pattern.format(separator[0] if separator else "") + _clock_pattern(parts)
            if shape == _YEAR_LAST:
                return _in_order(parts, pattern, order, likely_order)
            return _assembled(parts, pattern)
    return None


def resemble_dates(texts: Texts) -> Array:
    in_any_language = r"\d\d?\.?[ -]\pL{3,12}\.?[ -]\d{2,4}"
    shapes = re.sub(r"\?P<\w+>", "?:", "|".join([*_SHAPES, in_any_language]))
    return matches(texts, rf"(?:{shapes})(?:[T ,:].*)?") & ~matches(texts, _SECTION_NUMBER)


def by_pattern(texts: Texts, pattern: str) -> Dates:
    values = pd.to_datetime(texts.to_pandas(), format=pattern, errors="coerce", utc="%z" in pattern)
    return Dates(values, pattern)


def from_numbers(numbers: pd.Series) -> Dates:
    """Numbers such as 20201231, or else a spreadsheet's count of days."""
    if _is_compact(numbers):
        return by_pattern(pa.chunked_array([numbers]).cast(pa.string()), "%Y%m%d")
    days = numbers.where(numbers.between(1, 2_958_465))
    return Dates(from_epoch(((days + (days < 60)) * 86_400).round(), _SERIAL_ORIGIN))


def may_be_dates(name: str, numbers: pd.Series) -> bool:
    """Whether numbers look like dates that have lost their format."""
    is_named = _DATE_WORDS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    low, high = _SERIALS_IF_NAMED if is_named else _SERIALS
    if len(numbers) < (1 if is_named else _ENOUGH_SERIALS):
        return False
    head = numbers[:HEAD]
    return bool(head.between(low, high).all() or (is_named and _is_compact(head)))


def from_epoch(seconds: pd.Series, origin: str = "1970-01-01") -> pd.Series:
    """To the microsecond, in the unit that pandas gives to dates."""
    return in_usual_unit(as_durations(seconds) + np.datetime64(origin, "us"))


def as_durations(seconds: pd.Series) -> pd.Series:
    values = seconds.to_numpy(float, na_value=np.nan)
    is_time = np.abs(values) < 2**62 / 1e6
    whole, fraction = np.divmod(np.where(is_time, values, 0), 1)
    micros = whole.astype("int64") * 10**6 + np.rint(fraction * 1e6).astype("int64")
    return pd.Series(micros.astype("timedelta64[us]")).where(is_time)


def to_epoch(column: pd.Series, origin: str = "1970-01-01") -> Array:
    """Dates as seconds since the origin, in UTC if they have a zone; durations as seconds."""
    if column.dtype.kind == "M":
        naive = column.dt.tz_convert(None) if column.dt.tz else column
        column = naive.dt.as_unit("us") - np.datetime64(origin, "us")
    return column.to_numpy() / np.timedelta64(1, "s")


def has_no_clock(column: pd.Series) -> bool:
    return column.dt.tz is None and not np.nansum(to_epoch(column) % 86_400)


def in_usual_unit(dates: pd.Series) -> pd.Series:
    with suppress(pd.errors.OutOfBoundsDatetime):
        if dates.dt.unit != "ns":
            return dates.dt.as_unit(pd.to_datetime(["2000-01-01"]).unit)
    return dates


def _is_compact(numbers: pd.Series) -> bool:
    return numbers.dtype.kind == "i" and bool(numbers.between(15_000_101, 29_991_231).all())


def _read_iso(texts: Texts) -> Dates | None:
    if not all_match(texts[:HEAD], _ISO):
        return None
    values = _timestamps(texts)
    if values is None:
        return None
    timed = next((text for text in texts[:HEAD].to_pylist() if len(text) > 10), None)
    if timed is None or values.dt.tz or not all_match(texts[:HEAD], "[^.]*"):
        return Dates(values)
    seconds = "" if all_match(texts[:HEAD], ".{0,16}") else ":%S"
    return Dates(values, f"%Y-%m-%d{timed[10]}%H:%M{seconds}")


def _timestamps(iso: Texts) -> pd.Series | None:
    zone = "UTC" if re.search(r":.*[-+Z]", iso[0].as_py()) else None
    for unit in ("us", "ns"):
        with suppress(pa.ArrowInvalid):
            times = in_usual_unit(iso.cast(pa.timestamp(unit, zone)).to_pandas())
            return times.dt.tz_convert(_commonest_offset(iso)) if zone else times
    return None


def _commonest_offset(iso: Texts) -> tzinfo | None:
    """In UTC, office hours would no longer be office hours."""
    return Counter(pd.Timestamp(text).tz for text in iso[:HEAD].to_pylist()).most_common(1)[0][0]


def _clock_pattern(parts: dict[str, pa.Array]) -> str:
    hour, second, half = (
        pc.any(pc.not_equal(parts[part], "")).as_py() for part in ("hour", "second", "half")
    )
    if not hour:
        return ""
    seconds = ":%S" if second else ""
    return f" %I:%M{seconds} %p" if half else f" %H:%M{seconds}"


def _in_order(
    parts: dict[str, pa.Array], pattern: str, order: str | None, likely_order: str | None
) -> Dates | None:
    first, second = _numbers(parts["day"]), _numbers(parts["month"])
    is_short = pc.max(pc.binary_length(parts["year"])).as_py() == 2
    if order is None or (order == "ymd" and not is_short):
        if is_short and (first > 31).any():
            return None
        day_first, month_first = (first > 12).any(), (second > 12).any()
        if day_first != month_first:
            order = "dmy" if day_first else "mdy"
        elif ((first > 12) & (second > 12)).any():
            return None
        elif day_first:
            raise UnclearOrder("some have the day first and others the month")
        elif (order := likely_order) is None and (first != second).any():
            raise UnclearOrder("either the day or the month could come first")
    if order == "mdy":
        swapped = parts | {"day": parts["month"], "month": parts["day"]}
        return _assembled(swapped, f"%m{pattern[2]}%d{pattern[5:]}")
    if order == "ymd":
        swapped = parts | {"day": parts["year"], "year": parts["day"]}
        return _assembled(swapped, f"%Y{pattern[2:6]}%d{pattern[8:]}")
    return _assembled(parts, pattern)


def _assembled(parts: dict[str, pa.Array], pattern: str) -> Dates:
    named = pc.utf8_lower(parts["month"]).dictionary_encode()
    numbered = [int(_MONTH_NUMBERS.get(name, name)) for name in named.dictionary.to_pylist()]
    month = np.array(numbered)[named.indices.to_numpy()].astype("int64")
    year, day, hour, minute = (_numbers(parts[p]) for p in ("year", "day", "hour", "minute"))
    second = _numbers(parts["second"], pa.float64())
    is_short = pc.binary_length(parts["year"]).to_numpy() <= 2
    year = np.where(is_short, _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100, year)
    half = pc.utf8_lower(parts["half"]).to_numpy(zero_copy_only=False)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_real = (days.astype("datetime64[M]") == months) & (month >= 1) & (month <= 12) & (year > 0)
    is_real &= (hour < 24) & (minute < 60) & (second < 60)
    clock = as_durations(pd.Series(hour * 3600 + minute * 60 + second).where(is_real))
    return Dates(in_usual_unit(clock + days.astype("datetime64[us]")), pattern, is_short.any())


def _numbers(part: pa.Array, to: pa.DataType | None = None) -> Array:
    return rewritten(part, "^$", "0").cast(to or pa.int64()).to_numpy()
