"""Read the files of SPSS, Stata and SAS, and what differs among the three."""

import io
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from synthstat.core.notes import Note
from synthstat.io.labels import TAGS, Labelling, attach_labels, labelled, plain_code
from synthstat.io.options import Options
from synthstat.io.parsing.dates import as_durations, from_epoch
from synthstat.io.parsing.numbers import whole_if_possible
from synthstat.io.source import Contents, check_shape, content_of, damaged, unreadable

_DAY = 86_400
_XPORT_RECORD = 80


@dataclass(frozen=True)
class Clock:
    """One way to store time as a number: its unit, the formats that mark it, and one to write."""

    seconds: float
    formats: str
    written: str


@dataclass(frozen=True)
class Package:
    name: str
    suffix: str  # of pyreadstat's functions
    origin: str
    dates: Clock
    times: Clock
    durations: Clock | None = None


SPSS = Package(
    "SPSS",
    "sav",
    "1582-10-14",
    dates=Clock(1, r"[AEJS]?DATE|QYR|MOYR|WKYR", "DATE11"),
    times=Clock(1, r"DATETIME|YMDHMS", "DATETIME20"),
    durations=Clock(1, r"[DM]?TIME", "TIME11"),
)
STATA = Package(
    "Stata",
    "dta",
    "1960-01-01",
    dates=Clock(_DAY, r"%-?t?d.*", "%td"),
    times=Clock(0.001, r"%-?t[cC].*", "%tc"),
)
SAS = Package(
    "SAS",
    "sas7bdat",
    "1960-01-01",
    dates=Clock(
        _DAY,
        r"DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|(E|B|IS)8601DA|MONYY|YYMON|JULIAN"
        r"|(WEEK|WORD)DAT[EX]|NLDATEW?|YEAR|MONNAME|QTR|EURDFDD|EURDFDE",
        "DATE9",
    ),
    times=Clock(
        1, r"DATETIME|DATEAMPM|(E|B|IS)8601D[TNZ]|DTDATE|DTMONYY|MDYAMPM|NLDATM", "DATETIME20"
    ),
    durations=Clock(1, r"TIME|TIMEAMPM|HHMM|MMSS|TOD|(E|B|IS)8601TM", "TIME8"),
)
XPORT = replace(SAS, name="SAS transport", suffix="xport")


def read_package(package: Package, file: Path, content: bytes, options: Options) -> Contents:
    if package is XPORT and len(content) % _XPORT_RECORD:
        raise damaged(file, package.name)
    described = _parsed(package.suffix, file, content, options.encoding, metadataonly=True)[1]
    check_shape(file, described.number_rows or 0, described.number_columns)
    more = {} if package is XPORT else {"user_missing": True}
    stored, meta = _parsed(
        package.suffix, file, content, options.encoding, disable_datetime_conversion=True, **more
    )
    if len(stored) < (described.number_rows or 0):
        raise damaged(file, package.name)
    value_labels, notes = meta.variable_value_labels, list[Note]()
    if package.name.startswith("SAS"):
        value_labels, notes = _from_catalogue(file, meta, options)
    columns, labels = {}, {}
    for name, column in stored.items():
        labels[name] = _labelling(name, meta, value_labels.get(name, {}))
        ordered = meta.variable_measure.get(name) == "ordinal"
        values = _values(package, name, column, meta)
        columns[name], doubts = labelled(name, values, labels[name], ordered, options)
        notes += doubts
    frame = pd.DataFrame(columns)
    attach_labels(frame, labels)
    return Contents([frame], notes)


def _parsed(suffix: str, file: Path, content: bytes, encoding: str | None, **more: Any) -> Any:
    import pyreadstat

    try:
        with warnings.catch_warnings(action="ignore"):
            read = getattr(pyreadstat, f"read_{suffix}")
            return read(io.BytesIO(content), encoding=encoding, **more)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            cause = "its text is not in the encoding expected. Set `encoding`, such as 'cp1252'."
            raise unreadable(file, cause) from None
        raise damaged(file, {"sav": "SPSS", "dta": "Stata"}.get(suffix, "SAS")) from None


def _from_catalogue(file: Path, meta: Any, options: Options) -> tuple[dict[str, Any], list[Note]]:
    """SAS keeps value labels in a file of their own, which lies beside the data."""
    for name in (file.name.partition(".")[0], "formats"):
        if (catalogue := file.with_name(f"{name}.sas7bcat")).is_file():
            sets = _parsed("sas7bcat", catalogue, content_of(catalogue), options.encoding)[1]
            found = {c: sets.value_labels.get(f, {}) for c, f in meta.variable_to_label.items()}
            note = Note(None, "labels", f"The value labels are from {catalogue}.")
            return found, ([note] if any(found.values()) else [])
    return {}, []


def _labelling(name: str, meta: Any, value_labels: dict[Any, str]) -> Labelling:
    is_text = meta.readstat_variable_types[name] == "string"

    def code(value: object) -> Any:
        is_tag = isinstance(value, str) and not is_text
        return TAGS.get(str(value).lower()) if is_tag else plain_code(value)

    values = [[code(value), label] for value, label in value_labels.items() if pd.notna(value)]
    ranges = [(found["lo"], found["hi"]) for found in meta.missing_ranges.get(name, [])]
    tags = {*map(code, meta.missing_user_values.get(name, [])), *(pair[0] for pair in values)}
    stored_as = meta.original_variable_types.get(name) or ""
    return Labelling(
        label=meta.column_names_to_labels.get(name),
        values=[pair for pair in values if pair[0] is not None],
        missing=[code(low) for low, high in ranges if low == high]
        + [tag for tag in TAGS.values() if tag in tags],
        missing_range=next(([low, high] for low, high in ranges if low != high), None),
        format=stored_as if re.match(r"%-?t[wmqhy]", stored_as) else None,
    )


def _values(package: Package, name: str, column: pd.Series, meta: Any) -> pd.Series:
    if meta.readstat_variable_types[name] == "string":
        return column.mask(column == "")
    if column.dtype.kind not in "iuf":
        column = column.map(lambda value: TAGS[value.lower()] if isinstance(value, str) else value)
    numbers = column.astype(float)
    stored_as = meta.original_variable_types.get(name) or ""
    for clock in (package.dates, package.times, package.durations):
        if clock and re.fullmatch(rf"({clock.formats})[\d.]*", stored_as):
            # A date has no room for a code, so declared ones become plain gaps.
            seconds = numbers.mask(_labelling(name, meta, {}).is_missing(numbers)) * clock.seconds
            if clock is package.durations:
                return as_durations(seconds)
            times = from_epoch(seconds, package.origin)
            return times.dt.round("ms") if package is SPSS else times  # its floats are no finer
    return whole_if_possible(numbers)
