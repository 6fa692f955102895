"""Count many small tables of the same columns, in far fewer passes than there are tables.

Columns with few classes are crossed into *bundles*. The rows are counted by bundle, and each table
is a margin of one such count.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from synthstat.core.crosstab import is_dense, joint_cells, packed
from synthstat.core.data.variables import Classes
from synthstat.core.pieces import pieces
from synthstat.core.types import Array

_ROWS_PER_CELL = 50  # so that a margin takes little time beside a pass over the rows
_LARGEST_BUNDLE = 256


class Marginal(NamedTuple):
    """The cells that any of the files fills."""

    counts: Array  # by file and cell
    classes: Sequence[Array]  # by column and cell


def marginals(
    columns: Sequence[Classes],
    tables: Sequence[tuple[int, ...]],
    weights: Sequence[Array | None],
) -> Iterator[tuple[tuple[int, ...], Marginal]]:
    """Yield each of the `tables`, which are positions among the columns, in no set order."""
    sizes, rows = [len(column.labels) for column in columns], sum(map(len, columns[0].codes))
    largest = min((rows / _ROWS_PER_CELL) ** (1 / len(tables[0])), _LARGEST_BUNDLE)
    bundles = [_Bundle(columns, members) for members in _bundled(sizes, largest)]
    home = {member: bundle for bundle in bundles for member in bundle.members}
    sharing = defaultdict[tuple[_Bundle, ...], list[tuple[int, ...]]](list)
    for table in tables:
        sharing[tuple(sorted({home[i] for i in table}, key=lambda b: b.members))].append(table)
    for crossed, margins in sharing.items():
        counts, cells = _counted([b.codes for b in crossed], [b.size for b in crossed], weights)
        classes: dict[int, Array] = {}
        for bundle, codes in zip(crossed, cells, strict=True):
            classes.update(zip(bundle.members, np.unravel_index(codes, bundle.shape), strict=True))
        for table in margins:
            parts = [[classes[i]] * len(counts) for i in table]
            yield table, _counted(parts, [sizes[i] for i in table], list(counts))


def _bundled(sizes: Sequence[int], largest: float) -> list[list[int]]:
    """Put each column, from the largest down, in the first bundle that has room for it."""
    bundles: list[list[int]] = []
    for i in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        roomy = (b for b in bundles if sizes[i] * math.prod(sizes[j] for j in b) <= largest)
        if bundle := next(roomy, None):
            bundle.append(i)
        else:
            bundles.append([i])
    return bundles


class _Bundle:
    def __init__(self, columns: Sequence[Classes], members: list[int]) -> None:
        self.members, self.shape = members, [len(columns[i].labels) for i in members]
        self.size, self.codes = math.prod(self.shape), columns[members[0]].codes
        for i, size in zip(members[1:], self.shape[1:], strict=True):
            pairs = zip(self.codes, columns[i].codes, strict=True)
            self.codes = [(codes * np.int16(size) + own).astype(np.uint8) for codes, own in pairs]


def _counted(
    columns: Sequence[Sequence[Array]], sizes: Sequence[int], weights: Sequence[Array | None]
) -> Marginal:
    if is_dense(sizes, sum(map(len, columns[0]))):
        files = zip(zip(*columns, strict=True), weights, strict=True)
        counts = np.array([_dense_counts(codes, sizes, given) for codes, given in files])
        filled = np.flatnonzero(counts.any(axis=0))
        return Marginal(counts[:, filled], np.unravel_index(filled, sizes))
    cells, size = joint_cells(columns, sizes)
    counts = np.array([np.bincount(c, w, size) for c, w in zip(cells, weights, strict=True)], float)
    filled = np.flatnonzero(counts.any(axis=0))
    classes = np.zeros((len(columns), size), np.int64)
    classes[:, np.concatenate(cells)] = [np.concatenate(parts) for parts in columns]
    return Marginal(counts[:, filled], list(classes[:, filled]))


def _dense_counts(columns: Sequence[Array], sizes: Sequence[int], weights: Array | None) -> Array:
    counts = np.zeros(math.prod(sizes))
    for rows in pieces(len(columns[0]), least=len(counts)):
        cell = packed([column[rows] for column in columns], sizes)
        counts += np.bincount(cell, None if weights is None else weights[rows], len(counts))
    return counts
