"""The distinct records of a table, and how many rows differ from each in only one column."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from synthstat.core.pieces import pieces
from synthstat.core.types import Array

_GOLDEN = 0x9E3779B97F4A7C15
_SIEVE_PER_HASH = 16


def scrambled(numbers: Array, key: int = 0) -> Array:
    """Give each whole number 64 bits that look random, by the finaliser of SplitMix64."""
    hashes = numbers.astype(np.uint64)
    for rows in pieces(len(hashes)):
        bits = hashes[rows]
        bits += np.uint64((key + 1) * _GOLDEN % 2**64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits ^= bits >> np.uint64(shift)
            bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(31)
    return hashes


def row_hashes(columns: Sequence[Array]) -> Array:
    """Give a number that is the same for equal rows, of columns that hold whole numbers."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for rows in pieces(len(hashes)):
        for position, column in enumerate(columns):
            hashes[rows] += cell_hashes(column[rows], position)
    return hashes


def cell_hashes(column: Array, position: int) -> Array:
    """Give one column's part of those numbers."""
    if column.min() >= 0 and (count := int(column.max()) + 1) < len(column):
        return scrambled(np.arange(count), position << 32).take(column)
    return scrambled(column, position << 32)


def maybe_among(hashes: Array, sought: Array) -> Array:
    """Give the positions of all hashes that are sought, and of a few more, without a search."""
    mask = np.uint64((_SIEVE_PER_HASH << len(sought).bit_length()) - 1)
    is_possible = np.zeros(int(mask) + 1, bool)
    is_possible[sought & mask] = True
    found = np.empty(len(hashes), bool)
    for rows in pieces(len(hashes)):
        found[rows] = is_possible.take((hashes[rows] & mask).view(np.int64))
    return np.flatnonzero(found)


class Records:
    """`of_row` numbers each row's record. Each record has a `hash`, a `row` and its `count`."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self._columns = columns
        self.of_row, self.hashes = pd.factorize(row_hashes(columns))
        self.counts = np.bincount(self.of_row)
        self.rows = np.zeros(len(self.counts), np.int64)
        self.rows[self.of_row] = np.arange(len(self.of_row))

    def neighbours(self, wanted: Array) -> Iterator[Array]:
        """For each column in turn, count the rows that differ in it alone from these records."""
        for position, column in enumerate(self._columns):
            rests = self.hashes - cell_hashes(column.take(self.rows), position)
            some = maybe_among(rests, rests[wanted])
            alike = pd.factorize(rests[some])[0]
            own = alike[some.searchsorted(wanted)]
            yield np.bincount(alike, self.counts[some])[own] - self.counts[wanted]
