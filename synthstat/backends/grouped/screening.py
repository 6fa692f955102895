"""Choose the summaries of other columns that say something about a column.

All summaries of all columns would make the models slow, and would let them fit noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.data.table import Table
from synthstat.core.types import Array, Name, Names

SCREENING_ROWS = 4000
_BINS = 6
_MOST_ROLES = 30
_PRICE = 2.2  # of a degree of freedom, in deviance
_ROWS_FOR_TWO = 1000  # conditions


class _Bins(NamedTuple):
    of: Array
    size: int

    def crossed(self, other: "_Bins") -> "_Bins":
        return _Bins(self.of * other.size + other.of, self.size * other.size)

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


def role_of(frame: pd.DataFrame, places: Array | None) -> Names:
    """Name the column, if any, that best tells a group's first member from the others.

    It is usually the relation to the head. Ages are far easier to draw once that is known.
    """
    if places is None or not places.any():
        return ()
    is_first, explained = places[:SCREENING_ROWS] == 0, {}
    for name, column in frame.iloc[:SCREENING_ROWS].items():
        codes = pd.factorize(column.astype(str), use_na_sentinel=False)[0]
        if codes.max() < _MOST_ROLES:
            shares = np.bincount(codes, is_first) / np.bincount(codes)
            explained[name] = shares[codes].var() / (is_first.var() or 1)
    best = max(explained, key=explained.__getitem__, default=None)
    return (best,) if best is not None and explained[best] > 0.3 else ()


def _binned(table: Table, name: Name) -> _Bins:
    codes = table.codes_of(name)
    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    if table.columns[name].kind is Kind.CATEGORY or len(counts) <= 2 * _BINS:
        bins = np.argsort(np.argsort(-counts, kind="stable")).clip(max=2 * _BINS - 1)
    else:
        bins = ((counts.cumsum() - counts / 2) * _BINS / len(codes)).astype(np.int64)
    return _Bins(bins[codes], int(bins.max(initial=0)) + 1)
