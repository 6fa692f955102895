"""Read Excel and OpenDocument workbooks. Their cells go the same way as those of a text file."""

import datetime
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.errors import FileError
from synthstat.core.notes import Note
from synthstat.io.layout import Layout
from synthstat.io.options import Options
from synthstat.io.parsing.arrow_strings import as_texts
from synthstat.io.parsing.non_data_rows import TOP_ROWS
from synthstat.io.parsing.records import Grid, header_row, records_of
from synthstat.io.parsing.typed_table import typed_table
from synthstat.io.source import Contents, check_expansion, chosen_table, unreadable

MOST_SHEET_CELLS = 100_000_000  # the library's own limit
_MOST_IF_SPARSE = 10_000_000  # in a sheet whose file has fewer bytes than it has cells

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_REPEATED_ROWS = re.compile(rb'number-rows-repeated="(\d+)"')
_MOST_REPEATED_ROWS = 100_000
_NO_RESULT = re.compile(
    rb' t="e"|value-type="error"|(?<!t="str")><f>[^<]*</f>(?:<v ?/>|<v></v>|</c>)'
)
_HAS_DIGIT = re.compile(r"\d")
_MINOR_SHEET = 0.2  # of the largest sheet's cells


def read_workbook(file: Path, content: bytes, options: Options) -> Contents:
    from python_calamine import CalamineError, CalamineWorkbook

    doubts: list[Note] = []
    try:
        if content.startswith(b"PK"):
            _check_size(file, content)
            doubts = _notes_on_formulas(file, content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheet, notes = _sheet(file, book, options)
            rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError):
        cause = "it is not a whole workbook, or it has a password. Save it again without one."
        raise unreadable(file, cause) from None
    stored = list(zip(*rows, strict=True))
    # Only where some numbers were typed in as text must the others be spelt to match.
    typed_in = [_rows_with_digits_as_text(column) for column in stored]
    top = {
        number: [_text(cell).strip() for cell in row]
        for number, row in enumerate(rows[: TOP_ROWS + (options.header or 0)], 1)
    }
    header = header_row(file, top, options)
    names = top[header] if header else [""] * len(stored)
    columns = [as_texts([_text(cell) for cell in column[header:]]) for column in stored]
    grid = Grid(top, header, names, columns, np.arange(header, len(rows)) + 1)
    records, as_numbers = records_of(file, grid, options), []
    for name, place in records.places.items():
        if not np.isin(typed_in[place], records.rows).any():
            as_numbers.append(name)
        elif options.decimal == ",":
            texts = [_text(stored[place][row - 1], ",") for row in records.rows]
            records.columns[name] = as_texts(texts)
    contents = typed_table(records, Layout(delimiter=""), options, as_numbers)
    (frame,) = contents.frames
    for name, place in records.places.items():
        if options.type_of(name) is None and datetime.timedelta in map(type, stored[place]):
            frame[name] = _as_durations(frame[name], [stored[place][r - 1] for r in records.rows])
        elif name not in as_numbers and frame[name].dtype.kind in "iuf":
            cells = [stored[place][row - 1] for row in records.rows]
            frame[name] = _with_stored_fractions(frame[name], cells)
    return Contents(contents.frames, notes + doubts + contents.notes)


def _check_size(file: Path, content: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could use up the memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_expansion(file, len(content), sum(part.file_size for part in archive.infolist()))
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(2**12))
            width = sum((c - 64) * 26**i for i, c in enumerate(extent[1][::-1])) if extent else 0
            most = min(max(archive.getinfo(name).file_size, _MOST_IF_SPARSE), MOST_SHEET_CELLS)
            if extent and width * int(extent[2]) > most:
                raise unreadable(
                    file,
                    f"a sheet reaches to {(extent[1] + extent[2]).decode()}, beyond the limit of "
                    f"{most:,} cells. Delete the rows and columns outside the table.",
                )
        sheets = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
        for sheet in sheets.split(b"</table:table>"):
            filled = sheet[: max(sheet.rfind(b"office:value-type"), 0)]
            if sum(map(int, _REPEATED_ROWS.findall(filled))) > _MOST_REPEATED_ROWS:
                cause = f"a sheet has a cell more than {_MOST_REPEATED_ROWS:,} rows below the rest."
                raise unreadable(file, f"{cause} Delete the rows outside the table.")


def _notes_on_formulas(file: Path, content: bytes) -> list[Note]:
    """The library gives an error, or a formula that was never computed, as an empty cell."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = (n for n in archive.namelist() if n.startswith(("xl/worksheets/", "content.xml")))
        if not any(_NO_RESULT.search(archive.read(name)) for name in sheets):
            return []
    message = (
        f"Some formulas in {file} show an error or have no saved result, and are read as missing. "
        "If they are in the table, correct them and save it again from a spreadsheet program."
    )
    return [Note(None, "formulas", message)]


def _sheet(file: Path, book: Any, options: Options) -> tuple[Any, list[Note]]:
    """The one that was asked for, or the only one that is more than a page of notes."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if options.table is not None and (options.like is None or options.table in book.sheet_names):
        name = chosen_table(file, options.table, book.sheet_names, "sheets")
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    sheets = {
        sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    }
    sizes = {name: sheet.height * sheet.width for name, sheet in sheets.items() if sheet.height}
    if not sizes:
        raise FileError(f"{file} is empty. It needs a header and at least one row.")
    largest = max(sizes, key=sizes.__getitem__)
    rivals = [
        name
        for name, size in sizes.items()
        if size >= _MINOR_SHEET * sizes[largest]
        and sheets[name].width >= min(2, sheets[largest].width)
    ]
    name = chosen_table(file, None, rivals, "sheets")
    message = f"The sheet {name!r} is read, as the largest. For another, set `table`."
    return sheets[name], ([Note(None, "sheet", message)] if len(sizes) > 1 else [])


def _with_stored_fractions(parsed: pd.Series, cells: list[Any]) -> pd.Series:
    """The number 1.234 has no thousands, though the texts beside it may have decimal commas."""
    stored = np.array([c if isinstance(c, float) and c % 1 else np.nan for c in cells])
    is_fraction = ~np.isnan(stored) & parsed.notna().to_numpy()
    return parsed.astype(float).mask(is_fraction, stored) if is_fraction.any() else parsed


def _as_durations(parsed: pd.Series, cells: list[Any]) -> pd.Series:
    """The library gives a duration of less than a day as a time of day."""
    spans = [pd.Timedelta(str(c)) if isinstance(c, datetime.time) else c for c in cells]
    values = pd.Series(
        [s if isinstance(s, datetime.timedelta) else None for s in spans], dtype="m8[us]"
    )
    return values if values.count() == parsed.count() else parsed


def _rows_with_digits_as_text(cells: tuple[Any, ...]) -> list[int]:
    return [n for n, c in enumerate(cells, 1) if isinstance(c, str) and _HAS_DIGIT.search(c)]


def _text(cell: object, decimal: str = ".") -> str:
    if isinstance(cell, float):
        is_whole = cell.is_integer() and abs(cell) <= 2**53
        return str(int(cell)) if is_whole else repr(cell).replace(".", decimal)
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell)
