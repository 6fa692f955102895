"""From the cells of a sheet or text file to the records and their columns, still as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from synthstat.core.errors import FileError, listing
from synthstat.core.notes import Note
from synthstat.core.types import Array
from synthstat.io.options import Options
from synthstat.io.parsing import non_data_rows
from synthstat.io.parsing.arrow_strings import HEAD, Texts, all_match, as_texts, cleaned, only
from synthstat.io.parsing.non_data_rows import Rows
from synthstat.io.source import unreadable


@dataclass(frozen=True, repr=False)
class Grid:
    """Rows have the numbers that a spreadsheet would show."""

    top: Rows
    header: int  # 0 if there is none
    names: Sequence[str]
    columns: Sequence[Texts]  # the cells below the header
    rows: Array
    ragged: Rows = field(default_factory=dict)  # left out of `columns` for their number of fields


@dataclass(frozen=True, repr=False)
class Records:
    columns: dict[str, Texts]
    places: dict[str, int]  # in the grid
    rows: Array
    notes: list[Note]
    ragged: Rows  # those that nothing explains


def header_row(file: Path, top: Rows, options: Options) -> int:
    if not any(map(any, top.values())):
        raise FileError(f"{file} is empty. It needs a header and at least one row.")
    if options.header is not None:
        if options.header and not any(top.get(options.header, ())):
            raise unreadable(file, f"row {options.header} is empty, so it cannot be the `header`.")
        return options.header
    skipped = options.skip_rows or ()
    rows = {n: row for n, row in top.items() if n not in skipped and any(row)} or top
    header = non_data_rows.find_header(rows)
    if non_data_rows.is_record(header, rows):
        raise unreadable(
            file,
            f"row {header} looks like a record, not like the names of the columns. Set `header` "
            "to the row that has the names, or to 0 if there is none.",
        )
    return header


def records_of(file: Path, grid: Grid, options: Options) -> Records:
    notes = list(_notes_on_header(grid)) if options.header is None else []
    is_blank = _blank_rows(grid)
    if options.skip_rows is None:
        found = _guess_margins(grid, options)
        notes += [_note_on_margin(number, what) for number, what in sorted(found.items())]
        skipped = list(found)
    else:
        skipped = _row_numbers(file, grid, is_blank, options.skip_rows)
    is_record = ~np.isin(grid.rows, skipped)
    if not options.keep_blank_rows and len(grid.columns) > 1 and (is_blank & is_record).any():
        count, is_record = (is_blank & is_record).sum(), is_record & ~is_blank
        message = f"{count} blank row(s) are left out. If they are records, set `keep_blank_rows`."
        notes.append(Note(None, "blank_rows", message))
    columns = [only(column, is_record) for column in grid.columns]
    places = _places(file, grid, columns, options, notes)
    ragged = {n: row for n, row in grid.ragged.items() if any(row) and n not in skipped}
    named = {name: columns[place] for name, place in places.items()}
    return Records(named, places, grid.rows[is_record], notes, ragged)


def _notes_on_header(grid: Grid) -> Iterator[Note]:
    if any(any(row) for number, row in grid.top.items() if number < grid.header):
        message = f"Row {grid.header} is read as the header, and what is above it is left out."
        yield Note(None, "header", f"{message} If that is wrong, set `header`.")
    elif non_data_rows.has_doubtful_names(grid.header, grid.top):
        message = f"Row {grid.header} is read as the header, but it looks like a record."
        yield Note(None, "header", f"{message} Set `header` to {grid.header}, or to 0 for none.")


def _note_on_margin(number: int, what: str) -> Note:
    message = f"Row {number} looks like {what}, and is left out. To choose, set `skip_rows`."
    return Note(None, "skipped_row", message)


def _blank_rows(grid: Grid) -> Array:
    is_blank = np.ones(len(grid.rows), bool)
    for column in grid.columns:
        is_blank[is_blank] = pc.equal(cleaned(only(column, is_blank)), "").to_numpy()
        if not is_blank.any():
            break
    return is_blank


def _guess_margins(grid: Grid, options: Options) -> dict[int, str]:
    if len(grid.columns) == 1:
        return {}
    filled = np.flatnonzero(~_blank_rows(grid))
    start = max(0, (filled[-1] if len(filled) else 0) - non_data_rows.LAST_ROWS)
    stop = start + non_data_rows.LAST_ROWS + 1
    cells = zip(*(cleaned(column[start:stop]).to_pylist() for column in grid.columns), strict=True)
    last: dict[int, Sequence[str]] = dict(zip(grid.rows[start:stop].tolist(), cells, strict=True))
    last |= {n: row for n, row in grid.ragged.items() if n > min(last, default=0)}
    found = {}
    for number, what in non_data_rows.find_footer(last):
        if what == "totals" and _label_recurs(grid, last[number]):
            break
        found[number] = what
    top = {number: row for number, row in grid.top.items() if number not in found}
    units = non_data_rows.find_units(grid.header, top) if grid.header else None
    if units and not _has_codes(grid, top[units], options):
        found[units] = "units or a second header"
    return found


def _label_recurs(grid: Grid, row: Sequence[str]) -> bool:
    """A "Total" that other rows have too is one of the column's categories."""
    place = next(i for i, cell in enumerate(row) if cell)
    return _recurs(grid.columns[min(place, len(grid.columns) - 1)], row[place])


def _has_codes(grid: Grid, row: Sequence[str], options: Options) -> bool:
    """A word that is listed as missing, or that its column has again, is not a unit."""
    return any(
        cell and (cell in (options.codes_of(name) or ()) or _recurs(column, cell))
        for name, column, cell in zip(grid.names, grid.columns, row, strict=False)
    )


def _recurs(column: Texts, cell: str) -> bool:
    return (pc.sum(pc.equal(cleaned(column), cell)).as_py() or 0) > 1


def _row_numbers(file: Path, grid: Grid, is_blank: Array, given: Sequence[int]) -> list[int]:
    filled = np.union1d(grid.rows[~is_blank], [n for n, row in grid.ragged.items() if any(row)])
    for number in given:
        if not -len(filled) <= number <= filled.max(initial=0):
            raise unreadable(file, f"`skip_rows` names row {number}, and it has no such row.")
    return [int(filled[number]) if number < 0 else number for number in given]


def _places(
    file: Path, grid: Grid, columns: Sequence[Texts], options: Options, notes: list[Note]
) -> dict[str, int]:
    """Leave out row names, and the columns with neither name nor content that spreadsheets add."""
    names = cleaned(as_texts(grid.names)).to_pylist()
    used = [i for i, name in enumerate(names) if name or not all_match(columns[i], r"\s*")]
    if not grid.header:
        names = [f"V{sum(place <= i for place in used)}" for i in range(len(names))]
    if options.row_names:
        used = used[1:]
    elif options.row_names is None and _are_row_names(used, names, columns):
        used = used[1:]
        message = "The first column has no name, and is left out as row names."
        notes.append(Note(None, "row_names", f"{message} To keep it, set `row_names` to false."))
    if repeated := [name for name, count in Counter(names[i] for i in used).items() if count > 1]:
        if "" in repeated:
            cause = f"several columns have no name in row {grid.header}."
            raise unreadable(file, f"{cause} Name them, or set `header` to the row with the names.")
        raise FileError(f"{file} has more than one column named {listing(repeated)}. Rename them.")
    return {names[i]: i for i in used}


def _are_row_names(used: Sequence[int], names: Sequence[str], columns: Sequence[Texts]) -> bool:
    if len(used) < 2 or names[used[0]]:
        return False
    head = columns[used[0]][: 100 * HEAD]
    return len(head.unique()) == len(head)
