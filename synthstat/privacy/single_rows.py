"""Check that a table has one row for each person, as the guarantee presumes.

This looks at the data without noise. So it only refuses, and nothing that it sees is released.
"""

from collections.abc import Iterator

import pandas as pd

from synthstat.core.data.grouping import group_numbers, guess_grouping, is_named_like_key
from synthstat.core.errors import DataError, listing
from synthstat.core.types import Array, Names
from synthstat.personal.repeats import are_plainly_repeated, find_units
from synthstat.privacy.axes import for_each


def require_single_rows(data: pd.DataFrame, identifiers: Names = ()) -> None:
    if data.empty:
        return
    table = pd.DataFrame({name: _typed(column) for name, column in data.items()})
    for sign, units in _signs_of_groups(table, identifiers):
        if (count := units.max() + 1) < len(table):
            raise DataError(
                f"The {len(table):,} rows seem to be of {count:,} people or households, going by "
                f"{sign}. A private method protects one row, so it would protect a unit with "
                "several far less than epsilon says. Reduce the table to one row for each unit. If "
                "each row is to count as a person of its own, pass `groups=[]`."
            )


def _signs_of_groups(table: pd.DataFrame, identifiers: Names) -> Iterator[tuple[str, Array]]:
    # Strangers may share one identifier, such as a name, but not a key and not all of them.
    keys = [(name,) for name in identifiers if is_named_like_key(name)]
    for names in filter(None, [*keys, identifiers, guess_grouping(table).groups[:1]]):
        yield listing(names), group_numbers(table, names)
    units = find_units(table)
    if units is not None and are_plainly_repeated(units):
        yield "the values that they share", units


def _typed(column: pd.Series) -> pd.Series:
    """Give numbers or text, since a private method takes any cell, and reads a file as text."""
    places: dict[str, int] = {}
    codes = for_each(column, lambda value: places.setdefault(str(value), len(places)))
    texts = pd.Series(list(places), dtype="string")
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    values = numbers if (numbers.abs() < 2**53).all() else texts
    return values.reindex(codes).reset_index(drop=True)
