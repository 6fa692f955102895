"""Read a file for a private method, so that no row changes how another is read.

`read` looks at the rows to guess the delimiter, the header, the decimal mark and each column's
type. Here those follow from the options, the domain and the header, and each cell is read alone.
"""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.errors import FileError, PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.types import Name
from synthstat.io import read_with_notes
from synthstat.io.atomic import remember_input
from synthstat.io.formats import TEXT, check_content, format_of, is_gzipped
from synthstat.io.labels import Labelling, labels_of
from synthstat.io.layout import Layout
from synthstat.io.options import Options
from synthstat.io.source import content_of, unpacked, unreadable
from synthstat.io.text.decoding import decoded
from synthstat.methods.domain import Bounds, Extent
from synthstat.privacy.axes import as_table, for_each
from synthstat.privacy.integer_scales import meaning
from synthstat.privacy.labels import holds_numbers

_DELIMITERS = ",;\t| "
_MOST_TITLES = 100  # rows above the header
_OTHER_MARK = {".": ",", ",": "."}
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+") for mark in ".,"}


def read_cell_by_cell(
    file: Path, reading: Mapping[str, Any], domain: Mapping[Name, Extent]
) -> tuple[pd.DataFrame, list[Note]]:
    options, kind = Options.of(**reading), format_of(file)
    if options.date_order:
        raise PlanError(
            "With a private method, give each date's pattern in `types`, such as %d/%m/%Y, in "
            "place of `date_order`."
        )
    if kind is TEXT:
        data, layout = _delimited(file, options, domain)
        layout.attach_to(data)
        notes, thousands = list[Note](), _OTHER_MARK[layout.decimal]
    else:
        data, notes = read_with_notes(file, **_unguessed(reading, domain, kind.has_types))
        thousands = "" if options.decimal == "," else ","  # a stored number has a point
    options.check_names(list(as_table(data, domain).columns))
    labels = labels_of(data)
    for name, extent in domain.items():
        if codes := options.codes_of(name):
            data[name] = _with_gaps(data[name], codes, labels.get(name, Labelling()))
        if parse := _parser(options.type_of(name), extent, thousands, bool(options.decimal)):
            data[name] = _with_texts_parsed(data[name], parse)
    return data, notes


def _unguessed(
    reading: Mapping[str, Any], domain: Collection[Name], has_types: bool
) -> dict[str, Any]:
    """Give the options under which `read` takes the cells of a binary file as they are stored."""
    plain: dict[str, Any] = {"missing": [], "categorical": (), "types": {}, "decimal": None}
    if has_types:
        return {**reading, **plain}
    usual = {"header": 1, "skip_rows": [], "row_names": False}
    given = {name: value for name, value in reading.items() if value is not None}
    return {**usual, **given, **plain, "types": dict.fromkeys(domain, "text")}


def _delimited(
    file: Path, options: Options, wanted: Collection[Name]
) -> tuple[pd.DataFrame, Layout]:
    content = content_of(file)
    content = unpacked(file, content) if is_gzipped(file) else content
    check_content(file, content, TEXT)
    text, encoding = decoded(file, content, options.encoding)
    lines = list(io.StringIO(text, newline=""))
    header, delimiter, names = _header(file, lines, options, wanted)
    rows = list(_rows(file, lines, header, delimiter))
    filled = [number for number, row in rows if any(row)]
    skipped = {n if n > 0 else filled[n] for n in options.skip_rows or () if n >= -len(filled)}
    keeps_blanks = options.keep_blank_rows or len(names) == 1
    records = [
        _record(file, number, row, names, bool(options.row_names))
        for number, row in rows
        if number not in skipped and (keeps_blanks or any(row))
    ]
    data = pd.DataFrame(records, columns=names, dtype=object).drop(columns="", errors="ignore")
    remember_input(file)
    decimal = options.decimal or ("," if delimiter == ";" else ".")
    return data, Layout(delimiter, decimal, encoding)


def _header(
    file: Path, lines: list[str], options: Options, wanted: Collection[Name]
) -> tuple[int, str, list[str]]:
    """Find the first line that names the domain's columns, its delimiter, and all of its names."""
    if options.header == 0:
        delimiter = options.delimiter or ","
        first = next((row for _, row in _rows(file, lines, 0, delimiter) if row), [])
        return 0, delimiter, [f"V{place + 1}" for place in range(len(first))]
    numbers = [options.header] if options.header else range(1, _MOST_TITLES)
    for number in (number for number in numbers if number <= len(lines)):
        splits: dict[Any, Any] = {}
        for delimiter in options.delimiter or _DELIMITERS:
            with suppress(FileError):
                names = next(_rows(file, lines[number - 1 : number], 0, delimiter))[1]
                splits |= {delimiter: names} if set(wanted) <= set(names) else {}
        if splits:
            # A tab leaves the decimal commas of a single column whole.
            delimiter = max(splits, key=lambda one: (len(splits[one]) > 1, one == "\t"))
            return number, delimiter, splits[delimiter]
    raise unreadable(
        file,
        f"no row at its top names all the columns of `domain`, which are {listing(wanted)}. "
        "Check their spelling, or set `header`, `delimiter` or `encoding`.",
    )


def _rows(
    file: Path, lines: list[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each row below the line `start`."""
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, row in enumerate(rows, start + 1):
            yield number, [cell.strip() for cell in row]
    except csv.Error:
        cause = f"a quote is misplaced, or a cell is very long, by line {start + rows.line_num}."
        raise unreadable(file, f"{cause} Correct it.") from None


def _record(
    file: Path, number: int, row: list[str], names: list[str], has_row_name: bool
) -> list[str | None]:
    """Line a row up with the names. The two may differ in empty fields at the end."""
    cells = row[1:] if has_row_name and len(row) > len(names) else row
    if any(cells[len(names) :]) or (any(cells) and any(names[len(cells) :])):
        raise unreadable(
            file,
            f"row {number} has {len(row)} fields, and the header {len(names)}. Correct it, or set "
            "`skip_rows`, `delimiter` or `row_names`.",
        )
    return [cell or None for cell in (cells + [""] * len(names))[: len(names)]]


def _with_gaps(column: pd.Series, codes: Collection[str], labelling: Labelling) -> pd.Series:
    """Make missing the values whose code or label is among the `codes`."""
    given, levels = set(map(meaning, codes)), labelling.levels()
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    coded = {level: code for code, level in levels.items()} if is_categorical else {}

    def is_code(value: Any) -> bool:
        code = coded.get(value, value)
        return meaning(code) in given or levels.get(code) in codes

    return column.mask(for_each(column, is_code) == 1)


def _parser(
    kind: str | None, extent: Extent, thousands: str, is_certain: bool
) -> Callable[[str], object] | None:
    """Choose how to read a column's texts, if plain numbers and ISO dates will not do."""
    if kind and "%" in kind:
        return lambda text: datetime.strptime(text, kind)
    if not holds_numbers(extent):
        return None
    values = (extent.low, extent.high) if isinstance(extent, Bounds) else extent.values
    largest = np.inf if is_certain else max(map(abs, values))

    def number(text: str) -> str:
        """Read 1,234 as thousands if that mark groups digits, and the domain reaches so far."""
        for mark, grouped in _GROUPED.items():
            whole, point, _ = text.partition(_OTHER_MARK[mark])
            plain = text.replace(mark, "").replace(",", ".")
            if grouped.fullmatch(whole) and (
                point or whole.count(mark) > 1 or (mark == thousands and abs(int(plain)) <= largest)
            ):
                return plain
        return text.replace(",", ".")

    return number


def _with_texts_parsed(column: pd.Series, parse: Callable[[str], object]) -> pd.Series:
    """A text that cannot be parsed stays as it is."""

    @cache
    def parsed(text: str) -> object:
        with suppress(ValueError, re.error):
            return parse(text)
        return text

    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind not in "OU":
        return column
    cells = [parsed(cell) if isinstance(cell, str) else cell for cell in column]
    return pd.Series(cells, column.index, object)
