"""Choose the summaries of other columns that say something about a column.

All summaries of all columns would make the models slow, and would let them fit noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.data.table import Table
from synthstat.core.types import Array, Name

SCREENING_ROWS = 4000
_BINS = 6
_PRICE = 2.2  # of a degree of freedom, in deviance
_ROWS_FOR_TWO = 1000  # conditions


class _Bins(NamedTuple):
    of: Array
    count: int

    def crossed(self, other: "_Bins") -> "_Bins":
        return _Bins(self.of * other.count + other.of, self.count * other.count)

    def fit(self) -> complex:
        """Give the sum of n log n over the cells, and as the imaginary part their number."""
        counts = np.bincount(self.of)
        counts = counts[counts > 0]
        return complex(counts @ np.log(counts), len(counts))


class Screen:
    """Tests on a few classes of each column of a sample."""

    def __init__(self, table: Table) -> None:
        self._size = table.size
        self._bins = {name: _binned(table, name) for name in table.columns}

    def best(
        self, name: Name, known: Sequence[Name], others: Sequence[Name], most: int
    ) -> list[Name]:
        """List those of the `others` that add most to the best of the `known` predictors."""
        given = _Bins(np.zeros(self._size, np.int64), 1)
        for _ in range(1 + (self._size >= _ROWS_FOR_TWO)):
            for best in self._ranked(name, given, known)[:1]:
                given = given.crossed(self._bins[best])
        return self._ranked(name, given, others)[:most]

    def _ranked(self, name: Name, given: _Bins, candidates: Sequence[Name]) -> list[Name]:
        both = given.crossed(self._bins[name])
        without, gains = both.fit() - given.fit(), {}
        for other in candidates:
            bins = self._bins[other]
            change = both.crossed(bins).fit() - given.crossed(bins).fit() - without
            gains[other] = 2 * change.real - _PRICE * max(change.imag, 2)
        return sorted((other for other in gains if gains[other] > 0), key=lambda n: -gains[n])


def _binned(table: Table, name: Name) -> _Bins:
    codes = table.codes_of(name)
    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    if table.columns[name].kind is Kind.CATEGORY or len(counts) <= 2 * _BINS:
        bins = np.argsort(np.argsort(-counts, kind="stable")).clip(max=2 * _BINS - 1)
    else:
        bins = ((counts.cumsum() - counts / 2) * _BINS / len(codes)).astype(np.int64)
    return _Bins(bins[codes], int(bins.max(initial=0)) + 1)
