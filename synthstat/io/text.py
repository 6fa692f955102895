"""Delimited text: find the encoding and the delimiter, and read every cell as text first."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from synthstat.core.errors import FileError, listing
from synthstat.core.notes import Note
from synthstat.core.types import Names
from synthstat.io.cells import TextColumn, format_column
from synthstat.io.layout import Layout

_DELIMITERS = ",;\t|"
_SNIFFED_CHARACTERS = 1 << 20
_SNIFFED_ROWS = 50
_HEADER_FIRST = "The first row must name the columns; remove any title above it."
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text(
    file: Path, missing: list[str] | None, categorical: Names
) -> tuple[pd.DataFrame, list[Note]]:
    text, encoding = _decode(file)
    text = text.lstrip("\r\n")
    if not text.strip():
        raise FileError(f"{file} is empty. It needs a header and at least one row.")
    delimiter, header = _sniff(file, text[:_SNIFFED_CHARACTERS])
    columns = [
        TextColumn(name, cells, missing)
        for name, cells in zip(
            *_named(file, header, _split(file, text, delimiter, len(header))), strict=True
        )
    ]
    votes = Counter(column.decimal_mark() for column in columns if delimiter != ",")
    decimal = "," if votes[","] > votes["."] else "."
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    layout = Layout(delimiter, decimal, encoding, newline)
    frame = pd.DataFrame({c.name: c.parse(layout, c.name in categorical) for c in columns})
    layout.attach_to(frame)
    notes = [*_notes_on_codes(columns), *(note for column in columns for note in column.notes)]
    if len(columns) > 1 and (blank := frame.isna().all(axis=1).sum()):
        message = f"{blank} rows have no values at all. Remove them unless they are records."
        notes.append(Note(None, "blank_rows", message))
    if encoding == "cp1252":
        message = f"{file} is not UTF-8, and was read as Windows-1252. Check its accented letters."
        notes.insert(0, Note(None, "encoding", message))
    return frame, notes


def _notes_on_codes(columns: list[TextColumn]) -> Iterator[Note]:
    for code in dict.fromkeys(c.guessed_code for c in columns if c.guessed_code):
        names = listing((c.name for c in columns if c.guessed_code == code), most=30)
        message = f"{code!r} is read as missing, and written back as {code!r}, in {names}."
        yield Note(None, "missing_code", message)


def _decode(file: Path) -> tuple[str, str]:
    content = file.read_bytes()
    marked = [encoding for mark, encoding in _MARKS.items() if content.startswith(mark)]
    for encoding in marked or ["utf-8", "cp1252"]:
        try:
            if "\0" not in (text := content.decode(encoding)):
                return text, encoding
        except UnicodeError:
            continue
    raise FileError(f"Cannot read {file}: it is not text in a known encoding. Save it as UTF-8.")


def _sniff(file: Path, start: str) -> tuple[str, list[str]]:
    """The delimiter that splits the header, and gives the most rows as many fields."""

    try:
        samples = {
            delimiter: list(
                islice(
                    csv.reader(io.StringIO(start, newline=""), delimiter=delimiter), _SNIFFED_ROWS
                )
            )
            for delimiter in _DELIMITERS
        }
    except csv.Error:
        raise FileError(f"Cannot read {file}: a quote near the top is never closed.") from None

    def merit(delimiter: str) -> tuple[bool, int, int]:
        widths = list(map(len, samples[delimiter]))
        return widths[0] > 1, widths.count(widths[0]), widths[0]

    best = max(samples, key=merit)
    if len(samples[best][0]) == 1:
        # Read as one column, each value would be a whole record.
        for rows in samples.values():
            width, count = Counter(map(len, rows)).most_common(1)[0]
            if width > 1 and count > len(rows) / 2:
                raise FileError(
                    f"Cannot read {file}: most rows have {width} fields. {_HEADER_FIRST}"
                )
    return best, samples[best][0]


def _split(file: Path, text: str, delimiter: str, width: int) -> list[pa.ChunkedArray]:
    names, ragged = list(map(str, range(width))), []

    def refuse(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip():
            return "skip"
        ragged.append(f"row {row.number} has {row.actual_columns} fields, and the header {width}")
        return "error"

    content = (text if text.endswith(("\n", "\r")) else text + "\n").encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=width > 1,  # in a single column, an empty line is a gap
                invalid_row_handler=refuse,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:  # its message would quote the row
        cause = ragged[0] if ragged else "it is not a table"
        raise FileError(
            f"Cannot read {file}: {cause}. The first row must name the columns, and text that "
            f"contains {delimiter!r} must be in quotes."
        ) from None
    if _has_open_quote(text, table.column(width - 1)[-1].as_py()):
        raise FileError(f"Cannot read {file}: a quote in row {len(table)} is never closed.")
    return table.slice(1).columns


def _has_open_quote(text: str, last_cell: str) -> bool:
    """An open quote in the last column swallows the rest of the file without an error."""
    return last_cell.endswith(("\n", "\r")) and not text.rstrip().endswith('"')


def _named(
    file: Path, header: list[str], columns: list[pa.ChunkedArray]
) -> tuple[list[str], list[pa.ChunkedArray]]:
    """Drop the columns that have neither name nor content, which spreadsheets leave behind."""
    names = [name.strip() for name in header]
    used = [i for i, name in enumerate(names) if name or any(columns[i].unique().to_pylist())]
    if repeated := [name for name, count in Counter(names[i] for i in used).items() if count > 1]:
        if "" in repeated:
            raise FileError(f"Cannot read {file}: several columns have no name. {_HEADER_FIRST}")
        raise FileError(f"{file} has more than one column named {listing(repeated)}. Rename them.")
    return [names[i] for i in used], [columns[i] for i in used]


def write_text(frame: pd.DataFrame, file: Path) -> None:
    layout = Layout.of(frame) or Layout()
    if file.suffix.lower() == ".tsv":
        layout = replace(layout, delimiter="\t")
    columns = [format_column(str(name), column, layout) for name, column in frame.items()]
    try:
        _write_rows(file, list(map(str, frame.columns)), columns, layout)
    except UnicodeEncodeError:  # new text that the input's code page lacks
        _write_rows(file, list(map(str, frame.columns)), columns, replace(layout, encoding="utf-8"))


def _write_rows(file: Path, header: list[str], columns: list[list[str]], layout: Layout) -> None:
    with file.open("w", encoding=layout.encoding, newline="") as out:
        writer = csv.writer(out, delimiter=layout.delimiter, lineterminator=layout.newline)
        writer.writerow(header)
        writer.writerows(zip(*columns, strict=True))
