"""Which rows of a sheet or text file are not records: titles, the header, units, totals, notes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, zip_longest
from typing import TypeAlias

from synthstat.io.parsing.column_types import USUAL_CODES

Rows: TypeAlias = Mapping[int, Sequence[str]]  # stripped cells by row number, from 1

TOP_ROWS = 200
LAST_ROWS = 30

_VALUE = re.compile(r"[-+(\N{MINUS SIGN}$€£]?[.,]?\d[\d\s.,:/'T+-]*([eE][-+]?\d+)?[%)Z]?")
_DIGITS = re.compile(r"^-|\d")
_GAP_OR_BOUND = re.compile(r"[-_]|[.?*]+|\.[a-z]|[NX]|(?i:[-+]?inf)|[<>≤≥]=? ?[\d.,]+")
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_TOTAL = re.compile(
    r"((grand|overall|column) )?(totals?|totale|totaal|totalt|sum|summe|suma|somme|soma|gesamt|"
    r"insgesamt|gesamtergebnis|razem|ogółem|celkem|összesen|yhteensä|i alt|итого|всего|合计|合計|"
    r"average|mean)( ?\(.*\))?:?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(sources?|notes?|quellen?|fuente|fonte|bron|źródło)\b.*:.*|[*#©].+|```|\(\d+ rows.*\)|\x1a",
    re.IGNORECASE | re.DOTALL,
)
_MOSTLY = 0.8
_LONGEST_PREAMBLE = 15


def find_header(rows: Rows) -> int:
    """The first row that names most columns, unless it only heads a better one."""
    filled = {number: row for number, row in rows.items() if any(row)}
    numbers = list(filled)
    used = {i for row in filled.values() for i, cell in enumerate(row) if cell}
    full = (
        n for n in numbers if _count(filled[n]) > len(used) / 2 or _follows_row_names(filled[n])
    )
    header = next(full, numbers[0])
    following = numbers[numbers.index(header) :][:_LONGEST_PREAMBLE] if len(used) > 1 else []
    for place, number in enumerate(following[1:], 1):
        row, above = filled[number], [filled[n] for n in following[:place]]
        if _names_values(number, filled) and not _repeats(row):
            widest = max(map(_count, above))
            is_apart = following[place - 1] < number - 1 and number + 1 in filled
            are_groups = place == 1 and (is_apart or _repeats(above[0]))
            are_details = widest <= 2 and (is_apart or widest < _count(row))
            return number if are_groups or are_details or widest < _count(row) - 1 else header
    return header


def is_record(header: int, rows: Rows) -> bool:
    """Whether the row that should name the columns is plainly one more record."""
    columns = _columns_below(header, rows)
    numeric = [cell for i, cell in enumerate(rows[header]) if cell and _is_numeric(columns, i)]
    if not numeric or not all(map(_VALUE.fullmatch, numeric)):
        return False
    texts = [(i, cell) for i, cell in enumerate(rows[header]) if cell and cell not in numeric]
    if any(cell in columns.get(i, ()) for i, cell in texts):
        return True
    if _has_new_shapes(rows[header], columns):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(numeric) if (a + b).isdecimal()}
    is_series = all(map(str.isdecimal, numeric)) and steps <= {1}  # such as years
    return not is_series and not all(re.fullmatch(r"(19|20)\d\d(\D.*)?", cell) for cell in numeric)


def has_doubtful_names(header: int, rows: Rows) -> bool:
    """Whether names recur as values, or are all numbers where the columns are."""
    columns, row = _columns_below(header, rows), rows[header]
    numeric = [cell for i, cell in enumerate(row) if cell and _is_numeric(columns, i)]
    if numeric:
        return all(map(_VALUE.fullmatch, numeric))
    return any(cell in columns.get(i, ()) for i, cell in enumerate(row))


def find_units(header: int, rows: Rows) -> int | None:
    """A row just below the header that describes the columns once more."""
    number = next((n for n, row in rows.items() if n > header and any(row)), None)
    if number is None or not _names_values(number, rows, everywhere=False):
        return None
    columns = _columns_below(number, rows)
    cells = {i: cell for i, cell in enumerate(rows[number]) if cell}
    units = [cell for i, cell in cells.items() if _is_numeric(columns, i)]
    is_ruler = set(cells.values()) == {"-"}
    if all(map(_GAP_OR_BOUND.fullmatch, units)) and not is_ruler:
        return None
    is_bare = len(units) == len(cells) and len(units) > 1  # one code alone may stand for a gap
    is_plain = len(set(units)) > 1 or is_bare or all(map(_BRACKETED.fullmatch, units))
    return number if is_plain else None


def find_footer(rows: Rows) -> Iterator[tuple[int, str]]:
    """From the last row upwards, each one that holds totals or a footnote, and which of them."""
    numbers = [number for number in sorted(rows, reverse=True) if any(rows[number])]
    for place, number in enumerate(numbers[:-1]):
        cells = [cell for cell in rows[number] if cell]
        if len(cells) > 1 and _TOTAL.fullmatch(cells[0]) and has_values(cells):
            yield number, "totals"
        elif len(cells) == 1 and _is_footnote(numbers[place:], rows):
            yield number, "a note"
        else:
            return


def _is_footnote(upwards: Sequence[int], rows: Rows) -> bool:
    """A lone text that is marked as a note, or is in a block that a blank row sets apart."""
    for number, above in pairwise(upwards):
        cells = [cell for cell in rows[number] if cell]
        if len(cells) > 1 or _VALUE.fullmatch(cells[0]):
            break
        if _FOOTNOTE.fullmatch(cells[0]) or (above < number - 1 and " " in cells[0]):
            return True
    return False


def _names_values(number: int, rows: Rows, everywhere: bool = True) -> bool:
    """Whether a row has only new words, with some or all of the numeric columns beneath them."""
    if has_values(row := rows[number]):
        return False
    columns = _columns_below(number, rows)
    if any(cell in USUAL_CODES or cell in columns.get(i, ()) for i, cell in enumerate(row)):
        return False
    over_numbers = [bool(cell) for i, cell in enumerate(row) if _is_numeric(columns, i)]
    is_enough = not everywhere or all(over_numbers[1:])
    return any(over_numbers) and is_enough


def _columns_below(number: int, rows: Rows) -> dict[int, list[str]]:
    below, gaps = [row for n, row in rows.items() if n > number], {None, "", *USUAL_CODES}
    columns = ([cell for cell in cells if cell not in gaps] for cells in zip_longest(*below))
    return {i: cells for i, cells in enumerate(columns) if cells}


def _is_numeric(columns: Mapping[int, list[str]], i: int) -> bool:
    cells = columns.get(i, [])[:20]
    return bool(cells) and sum(1 for c in cells if _VALUE.fullmatch(c)) >= _MOSTLY * len(cells)


def _has_new_shapes(row: Sequence[str], columns: Mapping[int, list[str]]) -> bool:
    """Whether most numerals are punctuated unlike those beneath, as the names 0-4 or 10% are."""
    are_new = [
        _DIGITS.sub("", cell) not in {"", *(_DIGITS.sub("", below) for below in columns[i])}
        for i, cell in enumerate(row)
        if cell and _is_numeric(columns, i)
    ]
    return sum(are_new) > len(are_new) / 2


def _follows_row_names(row: Sequence[str]) -> bool:
    return len(row) == 2 and not row[0]


def has_values(row: Sequence[str]) -> bool:
    return any(map(_VALUE.fullmatch, row))


def _repeats(row: Sequence[str]) -> bool:
    return len(set(row) - {""}) < _count(row)


def _count(row: Sequence[str]) -> int:
    return sum(map(bool, row))
