"""The columns in which repeats are sought, and whether those that go together are a person's."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import combinations

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind, Scale
from synthstat.core.data.grouping import EVIDENCE, first_rows
from synthstat.core.records import Records
from synthstat.core.types import Array
from synthstat.personal import headings
from synthstat.personal.recognition import Values

LEAST_UNITS = 20
USUAL_MOST_ROWS = 60  # groups that are larger, and of uneven size, are more likely areas
LARGEST_SHARE = 0.25  # of the rows, for one unit
COINCIDENCE = 0.05  # the most chance of agreeing in all but the rarest value
NEARLY_ALL = 0.9
_COMPARED_ROWS = 3000


class Column:
    """A value's *share* is that of the rows that have it. Gaps and zeros prove nothing."""

    def __init__(self, values: Values) -> None:
        self.name, self.kind, self._values = values.name, values.codec.kind, values
        self.codes = (values.codes + 1).astype(np.min_scalar_type(-1 - len(values.rows)))
        self.counts = np.append(len(self.codes) - values.rows.sum(), values.rows)
        is_zero = np.zeros(len(values.rows), bool) if self.kind.has_levels else values.levels == 0
        self.is_telling = np.append(False, ~is_zero)
        self.shares = np.where(self.is_telling, self.counts / len(self.codes), 1.0)
        self.rows_with = cache(partial(_rows_with, self.codes))

    @property
    def collision(self) -> float:
        """This is the chance that two rows have the same value."""
        return float(self.counts @ self.shares / len(self.codes))

    def numbers(self, rows: Array | slice) -> Array:
        return self._values.codec.cells.values[rows]

    @property
    def is_measurement(self) -> bool:
        """Labels, the numbers of a dense run and survey weights are those of classes instead."""
        is_named = headings.is_named_like_class(self.name) or headings.is_named_like_weight(
            self.name
        )
        if is_named or not isinstance(codec := self._values.codec, Scale):
            return False
        numbers = self._values.levels.to_numpy(float)
        return bool(np.ptp(numbers) >= 2 * codec.step * len(numbers))


def _rows_with(codes: Array, code: int) -> Array:
    return np.flatnonzero(codes == code)


def fixed_within(link: Array, columns: Sequence[Column]) -> list[Column] | None:
    """Give the columns in which linked rows agree, or None if those rows are areas or classes."""
    rows = np.flatnonzero(link >= 0)
    numbers = pd.factorize(link[rows])[0]
    leads, sizes = rows[first_rows(numbers)], np.bincount(numbers)
    if 2 * sizes[sizes > USUAL_MOST_ROWS].sum() > len(rows):
        return None
    some = slice(None, None, 1 + len(rows) // _COMPARED_ROWS)
    rows, own = rows[some], leads[numbers[some]]
    rows, own = rows[rows != own], own[rows != own]
    fixed = [
        column
        for column in columns
        if (chance := len(rows) * (1 - column.collision)) >= EVIDENCE
        and np.count_nonzero(column.codes[rows] != column.codes[own]) <= (1 - NEARLY_ALL) * chance
    ]
    is_named = any(len(c.counts) >= NEARLY_ALL * len(leads) and not c.is_measurement for c in fixed)
    return None if is_named else fixed


def are_people(link: Array, lasting: Sequence[Column]) -> bool:
    """Areas, dates and the cells of a design also have columns that go with them."""
    rows = np.flatnonzero(link >= 0)
    _, first, numbers, sizes = np.unique(link[rows], True, True, True)
    typical = np.median(sizes[numbers])
    if typical > USUAL_MOST_ROWS and (sizes == typical).mean() < 0.5:
        return False
    codes = {column: column.codes[rows[first]] for column in lasting}

    def distinct(*columns: Column) -> int:
        return len(Records([codes[column] for column in columns]).counts)

    key, *rest = sorted(lasting, key=distinct, reverse=True)
    keys = [column for column in lasting if distinct(column) == len(sizes)]
    if headings.is_named_like_class(key.name) or not all(c.is_measurement for c in keys):
        return False
    if key.kind is Kind.DATE:
        rest = [column for column in rest if not headings.is_named_like_part_of_date(column.name)]
    if not key.kind.has_levels:
        in_order = rows[first][np.argsort(key.numbers(rows[first]))]
        rest = [column for column in rest if not goes_in_steps(column, in_order)]
    if any(c.is_measurement and distinct(c) >= NEARLY_ALL * len(sizes) for c in rest):
        return True  # a second amount of their own
    # A ratio, such as the BMI, all but fixes each of its inputs, and together they fix it.
    collisions = sorted(column.collision for column in rest)
    if (chance := np.prod(collisions)) > COINCIDENCE or np.prod(collisions[1:]) > 0.5:
        return False
    if distinct(*rest) >= NEARLY_ALL * len(sizes) and chance * len(sizes) > 0.3:
        return False
    # Each level of a hierarchy follows from the one below it.
    pairs = combinations([key, *rest][:8], 2)
    return any(distinct(one, other) > distinct(one) for one, other in pairs)


def goes_in_steps(column: Column, rows: Array) -> bool:
    """Say if it seldom changes or never turns, as a band or a tax does along rising incomes."""
    if not column.kind.has_levels and not turns(column.numbers(rows)):
        return True
    return bool(2 * np.mean(np.diff(column.codes[rows]) != 0) < 1 - column.collision)


def turns(numbers: Array) -> int:
    """Count the changes between rising and falling."""
    rises = (numbers[1:] > numbers[:-1])[numbers[1:] != numbers[:-1]]
    return int(np.count_nonzero(np.diff(rises)))
