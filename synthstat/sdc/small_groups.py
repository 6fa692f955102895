"""Rows in groups too small to stand alone, and the company that they need."""

import numpy as np

from synthstat.core.crosstab import CrossTable
from synthstat.core.types import Array


def crossed(*codes: Array) -> Array:
    """Each row's combination of these codes, numbered from 0."""
    return CrossTable(codes, len(codes[0])).cell


def strays(parent: Array, child: Array, k: int, commonness: Array) -> Array:
    """Flag rows so that each child, and the flagged part of each parent, has none or `k` or more.

    Children divide the parents, each of which has `k` rows or more. Where the rows of small
    children are too few, the largest child lends its least common rows, or else the smallest of
    the others joins them whole.
    """
    sizes = np.bincount(child)
    is_stray = sizes[child] < k
    found = np.bincount(parent, is_stray).astype(int)
    lacking = np.where(found > 0, k - found, 0)
    rows = np.flatnonzero((lacking[parent] > 0) & ~is_stray)
    if not len(rows):
        return is_stray
    rows = rows[np.lexsort((commonness[rows], child[rows], -sizes[child[rows]], parent[rows]))]
    _, starts, family, counts = np.unique(
        parent[rows], return_index=True, return_inverse=True, return_counts=True
    )
    largest, smallest = child[rows[starts]][family], child[rows[starts + counts - 1]][family]
    wanted = lacking[parent[rows]]
    is_lent = np.arange(len(rows)) - starts[family] < wanted
    is_stray[rows] = np.where(sizes[largest] - wanted >= k, is_lent, child[rows] == smallest)
    return is_stray
