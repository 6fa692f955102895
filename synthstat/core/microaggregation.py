"""Gather similar rows into clusters of a least size: MDAV (Domingo-Ferrer and Torra 2005)."""

from collections.abc import Iterator

import numpy as np

from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array

_BLOCK_ROWS = 10_000
_LEAST_CLUSTERS_IN_BLOCK = 20


def mdav(points: Array, size: int) -> Array:
    """Each row's cluster, of `size` to 2 * `size` - 1 rows, by Euclidean distance.

    MDAV takes quadratic time, so a large table is first cut into blocks along its widest columns.
    """
    cluster = np.zeros(len(points), np.int64)
    blocks = _blocks(points, np.arange(len(points)), size)
    for number, rows in enumerate(c for block in blocks for c in _clusters(points, block, size)):
        cluster[rows] = number
    return cluster


def _blocks(points: Array, rows: Array, size: int) -> Iterator[Array]:
    if len(rows) <= max(_BLOCK_ROWS, _LEAST_CLUSTERS_IN_BLOCK * size) or not points.shape[1]:
        yield rows
        return
    widest = points[rows].var(axis=0).argmax()
    ordered = rows[np.argsort(points[rows, widest], kind="stable")]
    for half in np.split(ordered, [len(rows) // (2 * size) * size]):
        yield from _blocks(points, half, size)


def _clusters(points: Array, rows: Array, size: int) -> Iterator[Array]:
    """In turn around the row farthest from the centre, and the row farthest from that one."""
    left, previous = points[rows], None
    while len(rows) >= 2 * size:
        stop_if_cancelled()
        centre = left.mean(axis=0) if previous is None else previous
        extreme = left[_squared_distances(left, centre).argmax()]
        taken = np.zeros(len(rows), bool)
        taken[np.argpartition(_squared_distances(left, extreme), size - 1)[:size]] = True
        yield rows[taken]
        rows, left = rows[~taken], left[~taken]
        previous = extreme if previous is None else None
    yield rows


def _squared_distances(points: Array, centre: Array) -> Array:
    offsets = points - centre
    return np.einsum("ij,ij->i", offsets, offsets)
