"""Read delimited text: find the delimiter and the header, and take every cell as text first."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from synthstat.core.errors import FileError
from synthstat.core.notes import Note
from synthstat.core.types import Array
from synthstat.io.layout import Layout
from synthstat.io.options import Options
from synthstat.io.parsing.arrow_strings import Texts, as_texts, byte_range
from synthstat.io.parsing.non_data_rows import TOP_ROWS, Rows, has_values
from synthstat.io.parsing.records import Grid, header_row, records_of
from synthstat.io.parsing.typed_table import typed_table
from synthstat.io.source import Contents, check_shape, unreadable
from synthstat.io.text.decoding import decoded
from synthstat.io.text.formulas import unescaped

_DELIMITERS = ",;\t|"
_DECLARED = re.compile(rb'"?sep=(.)"?[\r\n]')  # a first line that Excel understands
_R_TABLE = re.compile(rb'"[^"\r\n]*"( "[^"\r\n]*")+[\r\n]')  # the header from `write.table`
_OTHER_DELIMITERS = {" ": r" +", ":": ":", "^": r"\^", "~": "~"}
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*(,\d+)?|NA")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")
_MOST_RAGGED = 1000
_BLOCK = 2**20


def read_text(file: Path, content: bytes, options: Options) -> Contents:
    text, encoding = decoded(file, content, options.encoding)
    content, notes = text.encode(errors="replace"), list[Note]()
    del text
    if not content.endswith((b"\n", b"\r")):
        content += b"\n"
    count = TOP_ROWS + (options.header or 0)
    delimiter = options.delimiter or _delimiter(file, content, count)
    if b'\\"' in content and not _is_standard(content, delimiter):
        doubled = content.replace(b'\\"', b'""')  # R's `write.table` escapes by a backslash
        content = doubled if _is_standard(doubled, delimiter) else content
    top, ends = _top(file, content, delimiter, count)
    header = header_row(file, top, options)
    start = ends.get(header, 0)
    names = _names(file, top, header, content[start : start + 1] == b'"', delimiter, options)
    check_shape(file, 0, len(names))
    body, has_quotes = _body(content, start, delimiter, len(names)), content.find(b'"', start) >= 0
    grid = Grid(top, header, names, *_split(file, body, delimiter, len(names), header, has_quotes))
    records = records_of(file, grid, options)
    if records.ragged:
        raise _ragged_error(file, content, delimiter, records.ragged, len(names))
    if has_quotes:
        notes += _check_quotes(file, content, delimiter, grid)
    if len(names) == 1 and not options.delimiter:
        notes += _doubt_one_column(file, top)
    if b"'" in content and (options.like is None or options.like.escape_formulas):
        names = unescaped(as_texts(list(records.columns))).to_pylist()
        columns = dict(zip(names, map(unescaped, records.columns.values()), strict=True))
        records = replace(records, columns=columns)
    line_end = re.search(rb"\r\n|\r|\n", content[max(0, start - 2) : start + _BLOCK])
    newline = line_end[0].decode() if line_end else "\n"
    contents = typed_table(records, Layout(delimiter, ".", encoding, newline), options)
    return Contents(contents.frames, notes + contents.notes)


def _rows(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


def _is_standard(content: bytes, delimiter: str) -> bool:
    with suppress(csv.Error):
        lines = io.StringIO(content.decode(), newline="")
        deque(csv.reader(lines, delimiter=delimiter, strict=True), maxlen=0)
        return True
    return False


def _top(file: Path, content: bytes, delimiter: str, count: int) -> tuple[Rows, dict[int, int]]:
    """The first rows, and the byte at which each ends."""
    rows, ends, end = {}, dict[int, int](), 0

    def lines() -> Iterable[str]:
        nonlocal end
        for line in _LINE.finditer(content):
            end = line.end()
            yield line[0].decode()

    try:
        for number, row in enumerate(islice(_rows(lines(), delimiter), count), 1):
            check_shape(file, 0, len(row))
            rows[number], ends[number] = [cell.strip() for cell in row], end
    except csv.Error:
        cause = f"a quote in row {len(rows) + 1} is never closed, or a cell there has "
        cause += f"over {csv.field_size_limit():,} characters, the limit for the first rows."
        raise unreadable(file, f"{cause} Correct it, or set `delimiter`.") from None
    if _DECLARED.match(content):
        rows[1] = []
    return rows, ends


def _delimiter(file: Path, content: bytes, count: int) -> str:
    """The one that splits the most rows into the same number of fields."""
    if declared := _DECLARED.match(content):
        return declared[1].decode()
    if _R_TABLE.match(content):
        return " "
    merits, failure = {}, None
    for delimiter in _DELIMITERS:
        try:
            rows = [row for row in _top(file, content, delimiter, count)[0].values() if any(row)]
        except FileError as error:
            failure = failure or error
            continue
        if delimiter == "," and _is_one_column_of_decimals(rows):
            return ";"
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, alike = widths.most_common(1)[0] if widths else (1, 0)
        splits_first = bool(rows) and len(rows[0]) > 1
        if splits_first or alike > max(1, len(rows) / 3):
            alike += bool(rows) and len(rows[0]) == width - 1 > 1  # R names no row names
            merits[delimiter] = (alike, splits_first, width)
    if failure and not merits:
        raise failure
    return max(merits, key=merits.__getitem__, default=",")


def _doubt_one_column(file: Path, top: Rows) -> list[Note]:
    """If each value is a whole record, a synthesis would copy them."""
    lines = [row[0] for row in top.values() if any(row)]
    for delimiter, pattern in _OTHER_DELIMITERS.items():
        names, *rows = (re.split(pattern, line) for line in lines or [""])
        is_even = len(names) > 1 and set(map(len, rows)) in ({len(names)}, {len(names) + 1})
        if is_even and (delimiter != " " or any(map(has_values, rows))):
            message = f"{file} is read as one column, but {delimiter!r} splits every row alike."
            return [Note(None, "delimiter", f"{message} To settle it, set `delimiter`.")]
    return []


def _is_one_column_of_decimals(rows: list[Sequence[str]]) -> bool:
    if not rows or len(rows[0]) > 1 or all(len(row) == 1 for row in rows):
        return False
    return all(_DECIMAL_COMMA.fullmatch(",".join(row)) for row in rows[1:])


def _names(
    file: Path, top: Rows, header: int, starts_quoted: bool, delimiter: str, options: Options
) -> list[str]:
    """One for each field of a record. R's `write.table` gives none to its row names."""
    below = [row for number, row in top.items() if number > header and any(row)]
    widths = Counter(map(len, below))
    width, alike = widths.most_common(1)[0] if below else (0, 0)
    if not header:
        return [""] * width
    names = list(top[header])
    if alike <= len(below) / 2:
        return names
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in below):
        return (names + [""] * width)[:width]  # they differ only in empty fields at the end
    may_be_r = options.row_names is not None or starts_quoted or delimiter != ","
    return ["", *names] if width == len(names) + 1 and may_be_r else names


def _body(content: bytes, start: int, delimiter: str, width: int) -> pa.Buffer:
    end = len(content)
    if width > 1:  # in a single column, an empty line is a gap
        tail = content[max(start, end - 2**16) :]
        end -= max(0, len(tail) - len(tail.rstrip(b"\r\n")) - 1)
    is_padded = delimiter != " " and f"{delimiter} ".encode() in content[: start + 2**12]
    if is_padded and b' "' in content:
        # Arrow knows a quote only at the very start of a field.
        tidy, lines = io.StringIO(), io.StringIO(content[start:end].decode(), newline="")
        with suppress(csv.Error):
            rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            csv.writer(tidy, delimiter=delimiter).writerows(rows)
            return pa.py_buffer(tidy.getvalue().encode())
    return pa.py_buffer(content)[start:end]


def _split(
    file: Path, body: pa.Buffer, delimiter: str, width: int, header: int, has_quotes: bool
) -> tuple[list[Texts], Array, Rows]:
    """The columns, the numbers of their rows, and the rows that have another number of fields."""
    ragged: dict[int, list[str]] = {}
    columns = [as_texts([])] * width

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if len(ragged) <= _MOST_RAGGED or not row.text.strip():
            fields: list[str] = next(_rows([row.text[: csv.field_size_limit()]], delimiter), [])
            ragged[header + row.number] = [cell.strip() for cell in fields]
        return "skip" if header + row.number in ragged else "error"

    # Only a single thread knows the numbers of the rows, so that is the second attempt.
    for on_ragged in (None, set_aside) if len(body) else ():
        with suppress(pa.ArrowInvalid):  # its message would quote the row
            columns = _parsed(body, delimiter, width, has_quotes, on_ragged)
            break
        if on_ragged and not any(map(any, ragged.values())):
            raise unreadable(file, "a quote is never closed. Correct it.")
    rows = np.arange(header + 1, header + 1 + len(columns[0]) + len(ragged))
    return columns, rows[~np.isin(rows, list(ragged))][: len(columns[0])], ragged


def _parsed(
    body: pa.Buffer, delimiter: str, width: int, has_quotes: bool, on_ragged: object
) -> list[Texts]:
    names = list(map(str, range(width)))
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=names,
            use_threads=not on_ragged,
            block_size=_BLOCK * (64 if on_ragged else 1),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=has_quotes,  # which takes a further pass, on one thread
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    ).columns


def _ragged_error(file: Path, content: bytes, delimiter: str, rows: Rows, width: int) -> FileError:
    number = min(rows)
    line, last_line = _line_of(content, delimiter, number), len(content.rstrip().splitlines())
    if content.count(b'"') % 2 and (line == last_line or "\n" in rows[number][-1]):
        return _open_quote(file, line)
    remedy = f"Put text that contains {delimiter!r} in quotes, or set `delimiter` or `skip_rows`."
    if line == last_line and len(rows[number]) < width:
        remedy = "The file may be cut short. Copy it again, or set `skip_rows` to [-1]."
    cause = f"row {number} has {len(rows[number])} fields, and the header {width}"
    return unreadable(file, f"{cause} (line {line}). {remedy}")


def _line_of(content: bytes, delimiter: str, row: int) -> int:
    """Rows and lines differ once a cell has a line break."""
    rows = _rows((line[0].decode() for line in _LINE.finditer(content)), delimiter)
    with suppress(csv.Error):
        deque(islice(rows, row - 1), maxlen=0)
    return rows.line_num + 1


def _open_quote(file: Path, line: int) -> FileError:
    cause = f"a quote in line {line} is never closed."
    return unreadable(file, f"{cause} Correct it, or copy the file again if it was cut short.")


def _check_quotes(file: Path, content: bytes, delimiter: str, grid: Grid) -> list[Note]:
    """A stray quote swallows the rows up to the next one, or to the end, without an error."""
    if not len(grid.rows):
        return []
    is_open = grid.columns[-1][-1].as_py().endswith(("\n", "\r"))
    if is_open and not content[-(2**16) :].rstrip().endswith(b'"'):
        raise _open_quote(file, _line_of(content, delimiter, grid.rows[-1]))
    for column in (column for column in grid.columns if ord("\n") in byte_range(column)):
        delimiters = pc.count_substring(column, delimiter).to_numpy()
        breaks = pc.count_substring(column, "\n").to_numpy()
        is_rows = (breaks > 0) & (delimiters == breaks * (len(grid.columns) - 1)) & (delimiters > 0)
        if is_rows.any():
            message = (
                f"A quoted cell in row {grid.rows[is_rows.argmax()]} seems to hold whole rows. "
                "Look for a stray quote there."
            )
            return [Note(None, "stray_quote", message)]
    return []
