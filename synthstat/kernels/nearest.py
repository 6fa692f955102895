"""Find the nearest records by Hamming distance, in memory that follows the rows.

The reference rows are sorted into blocks of similar ones. A query skips a block that lacks too many
of its codes to hold a nearest row, so the result is exact. Importing this loads numba.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from synthstat.core.parallel.threads import parallel_map
from synthstat.core.types import Array
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import inner_kernel

_PAIRS_PER_TASK = 200_000_000  # a fraction of a second, so that Ctrl-C is heard
_MOST_QUERIES_PER_TASK = 512
_BLOCK = 1024  # of reference rows, so that they stay in the cache
_SAMPLE = 10_000
_DISTANCE, _TIES, _HITS = range(3)


class Nearest(NamedTuple):
    """By query: the least distance, the rows at that distance, and the hits among them."""

    distance: Array
    ties: Array
    hits: Array


class _Blocks(NamedTuple):
    codes: Matrix[np.uint16]  # a row per column
    present: Matrix[np.int64]  # by block and column, a bit for each code there, modulo 64
    labels: Vector[np.int64]


def nearest(
    queries: Sequence[Array],
    references: Sequence[Array],
    sought: tuple[Array, Array, Array] | None = None,
) -> Nearest:
    """Both are codes, column by column.

    `sought` gives a label for each reference row, and for each query the lowest and the highest
    label that is a hit. Without it, only the distances are found.
    """
    largest = max(int(column.max(initial=0)) for column in (*queries, *references))
    dtype: Any = np.uint16 if largest < 2**16 else np.uint32  # the wider is not precompiled
    none = np.empty(0, np.int64)
    labels, low, high = (part.astype(np.int64) for part in sought or (none, none, none))
    asked, blocks = np.array(queries, dtype).T.copy(), _in_blocks(references, labels, dtype)
    found = np.zeros((len(asked), 3), np.int64)
    found[:, _DISTANCE] = len(references) + 1
    step = min(1 + _PAIRS_PER_TASK // len(references[0]), _MOST_QUERIES_PER_TASK)

    def search(start: int) -> None:
        part = slice(start, start + step)
        search_nearest(
            asked[part], blocks, low[part], high[part], found[part], np.zeros(_BLOCK, np.uint16)
        )

    parallel_map(search, range(0, len(asked), step), n_jobs=None)
    return Nearest(*found.T)


def _in_blocks(references: Sequence[Array], labels: Array, dtype: type) -> _Blocks:
    order = _similar_together(references)
    codes = np.array([column.astype(dtype)[order] for column in references])
    starts = np.arange(0, len(order), _BLOCK)
    present = [np.bitwise_or.reduceat(1 << (row & 63).astype(np.int64), starts) for row in codes]
    return _Blocks(codes, np.column_stack(present), labels[order] if len(labels) else labels)


def _similar_together(columns: Sequence[Array]) -> Array:
    """Sort by the least varied columns first, so that many are constant within a block."""

    def agreement(column: Array) -> int:
        counts = np.unique(column[:: 1 + len(column) // _SAMPLE], return_counts=True)[1]
        return int(counts @ counts)

    key, room = np.zeros(len(columns[0]), np.int64), 63
    for column in sorted(columns, key=agreement, reverse=True):
        if (bits := int(column.max()).bit_length()) <= room:
            key, room = key << bits | column, room - bits
    return np.argsort(key)


@inner_kernel
def search_nearest(
    asked: Matrix[np.uint16],
    blocks: _Blocks,
    low: Vector[np.int64],
    high: Vector[np.int64],
    found: Matrix[np.int64],
    distances: Vector[np.uint16],
) -> None:
    """The blocks that may hold a twin come first, since a near row rules out most others."""
    wants_ties = len(blocks.labels) > 0
    for may_hold_twin in (True, False):
        for block in range(len(blocks.present)):
            start = block * _BLOCK
            here = distances[: blocks.codes.shape[1] - start]
            for i in range(len(asked)):
                bound = _lacking(asked[i], blocks.present[block])
                if (bound == 0) != may_hold_twin or bound >= found[i, _DISTANCE] + wants_ties:
                    continue
                least = _measure(asked[i], blocks.codes, start, here)
                if least < found[i, _DISTANCE]:
                    found[i, _DISTANCE], found[i, _TIES], found[i, _HITS] = least, 0, 0
                if wants_ties and least == found[i, _DISTANCE]:
                    for j in range(len(here)):
                        if here[j] == least:
                            found[i, _TIES] += 1
                            found[i, _HITS] += low[i] <= blocks.labels[start + j] <= high[i]


@inner_kernel
def _lacking(query: Array, present: Array) -> int:
    count = 0
    for column in range(len(query)):
        count += 1 - (present[column] >> (query[column] & 63) & 1)
    return count


@inner_kernel
def _measure(query: Array, codes: Array, start: int, distances: Array) -> int:
    """Fill in the distances to the rows from `start` on, and return the least."""
    for j in range(len(distances)):
        distances[j] = 0
    for column in range(len(query)):
        code, known = query[column], codes[column, start : start + len(distances)]
        for j in range(len(distances)):
            distances[j] += np.uint16(known[j] != code)
    least = distances[0]
    for j in range(len(distances)):
        least = min(least, distances[j])
    return int(least)
