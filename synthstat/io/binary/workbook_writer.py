"""Write Excel and OpenDocument workbooks. Text is stored as text, and so is never a formula."""

import datetime
import io
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import pandas as pd

from synthstat.core.data.dtypes import simplify, without_categories
from synthstat.core.errors import FileError
from synthstat.core.notes import Note
from synthstat.core.types import Name
from synthstat.io.labels import without_codes
from synthstat.io.parsing.dates import has_no_clock

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_575, 16_384, 32_767
_MOST_EXACT = 10**15 - 1
_FIRST_DAY = pd.Timestamp("1900-03-01")  # before it, spreadsheets disagree on the calendar
_SHEET = "data"

_ODS = "application/vnd.oasis.opendocument.spreadsheet"
_URN = "urn:oasis:names:tc:opendocument:xmlns"
_MANIFEST = f"""<?xml version="1.0" encoding="UTF-8"?>
<manifest:manifest xmlns:manifest="{_URN}:manifest:1.0" manifest:version="1.2">
<manifest:file-entry manifest:full-path="/" manifest:media-type="{_ODS}"/>
<manifest:file-entry manifest:full-path="content.xml" manifest:media-type="text/xml"/>
</manifest:manifest>"""
_DAY = "<number:text>-</number:text>".join(
    f'<number:{part} number:style="long"/>' for part in ("year", "month", "day")
)
_CLOCK = "<number:text>:</number:text>".join(
    f'<number:{part} number:style="long"/>' for part in ("hours", "minutes", "seconds")
)
_OPENING = f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document-content xmlns:office="{_URN}:office:1.0" xmlns:table="{_URN}:table:1.0"
 xmlns:text="{_URN}:text:1.0" xmlns:style="{_URN}:style:1.0" xmlns:number="{_URN}:datastyle:1.0"
 office:version="1.2"><office:automatic-styles>
<number:date-style style:name="day">{_DAY}</number:date-style>
<number:date-style style:name="clock">{_DAY}<number:text> </number:text>{_CLOCK}</number:date-style>
<style:style style:name="date" style:family="table-cell" style:data-style-name="day"/>
<style:style style:name="time" style:family="table-cell" style:data-style-name="clock"/>
</office:automatic-styles><office:body><office:spreadsheet><table:table table:name="{_SHEET}">"""
_CLOSING = "</table:table></office:spreadsheet></office:body></office:document-content>"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")


def write_xlsx(frame: pd.DataFrame, file: Path) -> tuple[bytes, list[Note]]:
    import xlsxwriter

    out, notes = io.BytesIO(), list[Note]()
    rows = _rows(frame, file, notes)
    with xlsxwriter.Workbook(out, {"in_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet(_SHEET)
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        sheet.set_column(0, frame.shape[1] - 1, 18)
        sheet.freeze_panes(1, 0)
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                if isinstance(cell, str):
                    sheet.write_string(i, j, cell)
                elif isinstance(cell, datetime.date):
                    sheet.write_datetime(i, j, cell, time if hasattr(cell, "hour") else day)
                elif cell is not None:
                    sheet.write(i, j, cell)
    return out.getvalue(), notes


def write_ods(frame: pd.DataFrame, file: Path) -> tuple[bytes, list[Note]]:
    out, notes = io.BytesIO(), list[Note]()
    parts = [_OPENING, f'<table:table-column table:number-columns-repeated="{frame.shape[1]}"/>']
    for row in _rows(frame, file, notes):
        parts.append(f"<table:table-row>{''.join(map(_ods_cell, row))}</table:table-row>")
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", _ODS, zipfile.ZIP_STORED)
        archive.writestr("META-INF/manifest.xml", _MANIFEST)
        archive.writestr("content.xml", "".join([*parts, _CLOSING]))
    return out.getvalue(), notes


def _ods_cell(cell: object) -> str:
    if cell is None:
        return "<table:table-cell/>"
    if isinstance(cell, str):
        text = escape(_NOT_IN_XML.sub("", cell)).replace("  ", " <text:s/>")
        lines = text.replace("\n", "</text:p><text:p>")
        stored = 'office:value-type="string"'
        return f"<table:table-cell {stored}><text:p>{lines}</text:p></table:table-cell>"
    if isinstance(cell, bool):
        stored = f'"boolean" office:boolean-value="{str(cell).lower()}"'
    elif isinstance(cell, datetime.date):
        style = "time" if hasattr(cell, "hour") else "date"
        stored = f'"date" office:date-value="{cell.isoformat()}" table:style-name="{style}"'
    else:
        stored = f'"float" office:value="{cell!r}"'
    return f"<table:table-cell office:value-type={stored}/>"


def _rows(frame: pd.DataFrame, file: Path, notes: list[Note]) -> Iterator[tuple[Any, ...]]:
    """The header and the records, as the plain Python values that a sheet can hold."""
    if len(frame) > _MOST_ROWS or frame.shape[1] > _MOST_COLUMNS:
        raise FileError(
            f"Cannot write {file}: a sheet holds at most {_MOST_ROWS:,} rows and "
            f"{_MOST_COLUMNS:,} columns. Choose another format."
        )
    columns = [[str(name), *_cells(name, c, notes)] for name, c in without_codes(frame).items()]
    return zip(*columns, strict=True)


def _cells(name: Name, column: pd.Series, notes: list[Note]) -> list[Any]:
    column = simplify(without_categories(column))[0]
    kind, gaps = column.dtype.kind, column.isna().tolist()
    if kind == "M" and column.dt.tz:
        notes.append(Note(name, "format", "A sheet has no time zones, so it is written in UTC."))
        column = column.dt.tz_convert(None)
    if kind == "M" and not (column < _FIRST_DAY).any():
        values = column.dt.date if has_no_clock(column) else column.dt.floor("us")
    elif kind in "bf" or (
        kind in "iu" and column.dropna().between(-_MOST_EXACT, _MOST_EXACT).all()
    ):
        values = [str(v) if isinstance(v, float) and math.isinf(v) else v for v in column.tolist()]
    else:
        values = column.astype(str).tolist()
        if any(len(str(text)) > _LONGEST_TEXT for text in values):
            raise FileError(
                f"The column {name!r} has text longer than the {_LONGEST_TEXT:,} characters that "
                "a cell holds. Shorten it, or choose another format."
            )
    return [None if is_gap else value for value, is_gap in zip(values, gaps, strict=True)]
