"""Cross-classification whose cost follows the rows, not the product of the levels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from synthstat.core.pieces import pieces
from synthstat.core.sampling import within_runs
from synthstat.core.types import Array, Rng

_DENSE_CELLS = 1000


class CrossTable:
    """The combinations of codes that occur in some rows, numbered from 0.

    `cell` gives each row's combination and `counts` the rows in each.
    """

    def __init__(self, codes: Iterable[Array], size: int) -> None:
        self.cell = np.zeros(size, np.int64)
        self._keys: list[Array] = []
        for column in codes:
            keys, self.cell = _refined(self.cell, column)
            self._keys.append(keys)
        self.counts = np.bincount(self.cell)

    def find(self, codes: Sequence[Array], size: int) -> Array:
        """The combination of each of some other rows, or -1 where it does not occur."""
        cell = np.zeros(size, np.int64)
        for keys, column in zip(self._keys, codes, strict=True):
            wanted = _pair(cell, column)
            found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            cell = np.where(keys[found] == wanted, found, -1)
        return cell


class Groups:
    """Rows gathered by a label from 0 up, to draw donors from."""

    def __init__(self, label: Array, weights: Array | None = None) -> None:
        self._rows = np.argsort(label, kind="stable")
        self._weights = None if weights is None else weights[self._rows]
        self._counts = np.bincount(label)
        self._starts = np.cumsum(self._counts) - self._counts

    def draw(self, label: Array, rng: Rng) -> Array:
        """One row at random from each of these groups, none of which may be empty."""
        starts, counts = self._starts[label], self._counts[label]
        if self._weights is None:
            return self._rows[starts + rng.integers(counts)]
        return self._rows[within_runs(starts, counts, rng.random(len(label)), self._weights)]

    def __iter__(self) -> Iterator[Array]:
        """The rows with each label in turn."""
        return iter(np.split(self._rows, self._starts[1:]))


def _refined(cell: Array, codes: Array) -> tuple[Array, Array]:
    """The pairs that occur, in order, and each row's place among them."""
    width = int(codes.max(initial=0)) + 1
    possible = (int(cell.max(initial=0)) + 1) * width
    if possible > _DENSE_CELLS + 8 * len(cell) or codes.min(initial=0) < 0:
        return np.unique(_pair(cell, codes), return_inverse=True)
    pairs, occurs = cell * width + codes, np.zeros(possible, bool)  # quicker than sorting
    occurs[pairs] = True
    found, place = np.flatnonzero(occurs), np.empty(possible, np.uint32)
    place[found] = np.arange(len(found))
    return _pair(*np.divmod(found, width)), place[pairs].astype(np.int64)


def _pair(cell: Array, codes: Array) -> Array:
    return (cell << 32) + codes


def is_dense(sizes: Sequence[int], rows: int) -> bool:
    """Whether every combination of classes can have a cell, filled or not."""
    return math.prod(sizes) <= _DENSE_CELLS + 2 * rows


def joint_cells(
    columns: Sequence[Sequence[Array]], sizes: Sequence[int]
) -> tuple[list[Array], int]:
    """Cross-classify several tables alike: each table's cell by row, and the number of cells.

    `columns[i][t]` holds table t's codes, below `sizes[i]`. Some cells may be empty, but there
    are never many more cells than rows.
    """
    lengths = [len(part) for part in columns[0]]
    if is_dense(sizes, sum(lengths)):
        return _packed(columns, sizes), math.prod(sizes)
    firsts = [0]
    for i in range(1, len(sizes)):  # each round of a cross table sorts, so it takes many columns
        if math.prod(sizes[firsts[-1] : i + 1]) >= 2**31:
            firsts.append(i)
    runs = [slice(*ends) for ends in pairwise([*firsts, None])]
    table = CrossTable((np.concatenate(_packed(columns[r], sizes[r])) for r in runs), sum(lengths))
    return np.split(table.cell, np.cumsum(lengths)[:-1]), len(table.counts)


def _packed(columns: Sequence[Sequence[Array]], sizes: Sequence[int]) -> list[Array]:
    return [packed(table, sizes) for table in zip(*columns, strict=True)]


def packed(columns: Sequence[Array], sizes: Sequence[int]) -> Array:
    """Make one number of each row's codes. If it fits in 63 bits, it sorts as they do."""
    cells = np.empty(len(columns[0]), np.int64)
    dtype = np.int32 if math.prod(sizes) < 2**31 else np.int64
    for rows in pieces(len(cells)):
        cell: Array = columns[0][rows].astype(dtype)
        for column, size in zip(columns[1:], sizes[1:], strict=True):
            cell *= size
            cell += column[rows]
        cells[rows] = cell
    return cells
