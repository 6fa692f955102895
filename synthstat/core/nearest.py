"""Find the nearest records by Hamming distance, in memory that follows the rows.

Importing this loads numba.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synthstat.core.compiler import kernel
from synthstat.core.parallel import parallel_map
from synthstat.core.types import Array

_QUERIES_PER_TASK = 512
_BLOCK = 2048  # of reference rows, so that they stay in the cache


class Nearest(NamedTuple):
    """By query: the least distance, the rows at that distance, and the hits among them."""

    distance: Array
    ties: Array
    hits: Array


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
    dtype = np.uint16 if largest < 2**16 else np.uint32
    asked, known = np.array(queries, dtype).T.copy(), np.array(references, dtype)
    none = np.empty(0, np.int64)
    labels, low, high = (part.astype(np.int64) for part in sought or (none, none, none))
    found = np.zeros((len(asked), 3), np.int64)

    def search(start: int) -> None:
        part = slice(start, start + _QUERIES_PER_TASK)
        _search(asked[part], known, labels, low[part], high[part], found[part])

    parallel_map(search, range(0, len(asked), _QUERIES_PER_TASK), n_jobs=None)
    return Nearest(*found.T)


@kernel
def _search(
    asked: Array, known: Array, labels: Array, low: Array, high: Array, found: Array
) -> None:
    distances = np.zeros(_BLOCK, np.uint16)
    for i in range(len(asked)):
        found[i, 0] = len(known) + 1
    for start in range(0, known.shape[1], _BLOCK):
        size = min(_BLOCK, known.shape[1] - start)
        for i in range(len(asked)):
            for j in range(size):
                distances[j] = 0
            for column in range(len(known)):
                code, codes = asked[i, column], known[column, start : start + size]
                for j in range(size):
                    distances[j] += np.uint16(codes[j] != code)
            least = distances[0]
            for j in range(size):
                least = min(least, distances[j])
            if least < found[i, 0]:
                found[i, 0], found[i, 1], found[i, 2] = least, 0, 0
            if len(labels) and least == found[i, 0]:
                for j in range(size):
                    if distances[j] == least:
                        found[i, 1] += 1
                        found[i, 2] += low[i] <= labels[start + j] <= high[i]
