"""From records as text to a table, with the decisions that concern all of its columns."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa

from synthstat.core.errors import DataError, listing
from synthstat.core.notes import Note
from synthstat.io.layout import Layout
from synthstat.io.options import Options
from synthstat.io.parsing.arrow_strings import HEAD
from synthstat.io.parsing.column_types import TextColumn
from synthstat.io.parsing.records import Records
from synthstat.io.source import Contents

_LEAST_SUMMED = 5


def typed_table(
    records: Records, dialect: Layout, options: Options, stored_as_numbers: Collection[str] = ()
) -> Contents:
    """The columns that a workbook `stored_as_numbers` have a decimal point, whatever others do."""
    options.check_names(list(records.columns))

    def examine(name: str) -> TextColumn:
        column = TextColumn(name, records.columns[name], records.rows, options)
        _ = column.numerals.marks  # the costly part, done while other threads do the same
        return column

    def parse(column: TextColumn) -> pd.Series:
        return column.parse("." if column.name in stored_as_numbers else decimal)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list(pool.map(examine, records.columns))
        spelt = [column for column in columns if column.name not in stored_as_numbers]
        decimal, doubts = _decimal_mark(spelt, dialect.delimiter, options)
        values = dict(zip(records.columns, pool.map(parse, columns), strict=True))
        may_have_totals = options.skip_rows is None and len(records.rows) > _LEAST_SUMMED
        is_summed = pool.map(_ends_in_its_sum, values.values()) if may_have_totals else ()
        summed = list(compress(values, is_summed))
    frame = pd.DataFrame(values, copy=False)
    notes = [*records.notes, *doubts, *_notes_on_codes(columns)]
    notes += [note for column in columns for note in column.notes]
    if summed:
        notes.append(_doubt_last_row(summed, records.rows[-1]))
    layout = replace(dialect, decimal=decimal, delimiter=dialect.delimiter or ",;"[decimal == ","])
    for column in columns:
        for part, spelling in column.spelling.items():
            getattr(layout, part)[column.name] = spelling
    layout.attach_to(frame)
    return Contents([frame], notes)


def _decimal_mark(
    columns: Sequence[TextColumn], delimiter: str, options: Options
) -> tuple[str, list[Note]]:
    """One mark for the file. A number such as 1.234 suits both, so the others must decide."""
    if options.decimal:
        return options.decimal, []
    votes = Counter(
        mark for c in columns if len(c.numerals.marks) == 1 for mark in c.numerals.marks
    )
    unclear = [column for column in columns if len(column.numerals.marks) == 2]
    if len(votes) == 2 and unclear and delimiter != ",":
        raise _unclear_numbers(unclear)
    if votes[","] > votes["."]:
        message = "Commas in numbers are read as decimal marks. If they are not, set `decimal`."
        return ",", ([Note(None, "decimal", message)] if delimiter == "," else [])
    if votes or not unclear:
        return ".", []
    if options.like and options.like.delimiter == delimiter:
        return options.like.decimal, []
    shown = {column.numerals.shown_mark() for column in unclear}
    marks = {mark for mark, _ in shown}
    if delimiter == "," and marks == {"."}:
        return ".", []
    if delimiter != "," and (len(marks) > 1 or not all(is_in_all for _, is_in_all in shown)):
        raise _unclear_numbers(unclear)
    mark = "." if delimiter == "," else marks.pop()
    message = (
        f"Its numbers, shaped like 1.234 or 1,234, may have decimals or thousands. {mark!r} is "
        "read as the decimal mark; to settle it, set `decimal`."
    )
    return mark, [Note(column.name, "decimal", message) for column in unclear]


def _unclear_numbers(columns: Sequence[TextColumn]) -> DataError:
    return DataError(
        f"The numbers in {listing(column.name for column in columns)}, shaped like 1.234 or 1,234, "
        "may have decimals or thousands. Set `decimal` to '.' or ','."
    )


def _notes_on_codes(columns: Sequence[TextColumn]) -> Iterator[Note]:
    for code in dict.fromkeys(c.guessed_code for c in columns if c.guessed_code):
        names = listing((c.name for c in columns if c.guessed_code == code), most=30)
        message = f"{code!r} is read as missing, and written back as {code!r}, in {names}."
        yield Note(None, "missing_code", f"{message} If it is a real value, set `missing`.")


def _doubt_last_row(summed: Sequence[str], number: int) -> Note:
    """Totals that have no label, or one in an unknown language, show in the arithmetic."""
    message = (
        f"Row {number} holds the sum of the rows above it in {listing(summed)}. If it is a row of "
        "totals, set `skip_rows` to [-1]; if it is a record, to []."
    )
    if len(summed) > 1:
        raise DataError(message)
    return Note(None, "totals", message)


def _ends_in_its_sum(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf" or pd.isna(last := column.iloc[-1]):
        return False
    above = column.iloc[:-1]
    if ((head := above.iloc[:HEAD].dropna()) >= 0).all() and head.sum() > 2 * abs(last):
        return False  # as nearly always, and without a pass over a long column
    with np.errstate(all="ignore"):
        is_sum = np.isfinite(last) and np.isclose(float(above.sum()), last, rtol=1e-4, atol=0)
    return bool(is_sum and last and (above.fillna(0) != 0).sum() >= _LEAST_SUMMED)
