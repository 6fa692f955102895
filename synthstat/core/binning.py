"""Group numbers into classes of about equal size."""

import numpy as np
import pandas as pd

from synthstat.core.pieces import pieces
from synthstat.core.types import Array

_WINDOW = 6
_REPEATS = 2
_FEW_EDGES = 50  # comparing with all of so many is quicker than a search
_FITS_IN_CACHE = 20_000  # among more values, a search is quicker for sorted queries


def quantile_groups(values: Array, groups: int) -> Array:
    """Each value's class, from 0. Equal values share a class, so there may be fewer than asked."""
    distinct, rank = np.unique(values, return_inverse=True)
    if len(distinct) <= groups:
        return rank
    edges = np.quantile(values, np.arange(1, groups) / groups, method="lower")
    edges = np.minimum(edges, distinct[-2])  # a heap at the top is a class of its own
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


def pooled_edges(values: Array, groups: int, special_codes: int) -> Array:
    """The inner edges of synthpop's classes for a table, which are closed on the left."""
    ordered, distinct = _sorted_and_distinct(values)
    if len(distinct) <= groups:
        return distinct[1:]
    # In R's order of operations: its rounding decides the class of a value that lies on an edge.
    shares = np.append(np.arange(groups) * (1 / groups), 1)
    position = 1 + (len(values) - 1) * shares
    low = ordered[np.floor(position).astype(int) - 1]
    high = ordered[np.ceil(position).astype(int) - 1]
    edges = np.unique(np.where(low == high, low, (1 - position % 1) * low + position % 1 * high))
    if len(edges) - 1 + special_codes < 3:  # heavy ties have swallowed the quantiles
        edges = np.linspace(distinct[0], distinct[-1], groups + 1)
    return edges[1:-1]


def nist_edges(values: Array, groups: int) -> Array:
    """The inner edges of NIST's classes, from the original alone, made closed on the left.

    Values beyond the original's range have a class at each end.
    """
    ordered, distinct = _sorted_and_distinct(values)
    if len(distinct) <= groups:
        tops = np.append(distinct[:-1] / 2 + distinct[1:] / 2, distinct[-1:])
    else:
        places = np.ceil((len(values) - 1) * (np.arange(1, groups + 1) / groups))
        tops = np.unique(ordered[places.astype(int)])
    return np.append(distinct[:1], np.nextafter(tops, np.inf))


def distinct_values(values: Array) -> Array:
    """Give them in order. `np.unique` hashes integers, which takes several times as long."""
    return _sorted_and_distinct(values)[1]


def _sorted_and_distinct(values: Array) -> tuple[Array, Array]:
    ordered = np.sort(values)
    return ordered, np.append(ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]])


def edges_passed(edges: Array, values: Array) -> Array:
    """Count the sorted edges that are at most each value. The count for a gap means nothing."""
    if len(edges) > _FEW_EDGES:
        return np.searchsorted(edges, values, "right").astype(np.int32)
    passed = np.empty(len(values), np.int32)
    for rows in pieces(len(values)):
        passed[rows] = (values[rows] >= edges[:, None]).sum(axis=0, dtype=np.uint8)
    return passed


def nearest_rank(distinct: Array, values: Array) -> Array:
    """Where the closest of some sorted values stands. An equal one is found exactly."""
    if len(distinct) < 2:
        return np.zeros(len(values), np.int64)
    if len(values) > _REPEATS * len(distinct) + _FITS_IN_CACHE:
        codes, own = pd.factorize(values, use_na_sentinel=False)  # hashing beats searching
        if len(values) > _REPEATS * len(own):
            return nearest_rank(distinct, own)[codes]
    if len(distinct) > _FITS_IN_CACHE and (values[1:] < values[:-1]).any():
        order, ranks = np.argsort(values), np.empty(len(values), np.int64)
        ranks[order] = nearest_rank(distinct, values[order])
        return ranks
    above = np.searchsorted(distinct, values).clip(1, len(distinct) - 1)
    low, high = distinct[above - 1], distinct[above]
    midpoint = low / 2 + high / 2
    return above - ((values <= low) | ((values < midpoint) & (values != high)))


def even_runs(mass: Array, most: int) -> Array:
    """Group ordered values into about `most` runs at most, and give the first value of each.

    The runs have about the same `mass`, but less in the tails. A heavy value stands alone.
    """
    if len(mass) <= most:
        return np.arange(len(mass))
    below, even = np.append(0, mass.cumsum()), np.linspace(0, 1, most + 1)[1:-1]
    marks = below[-1] * (even + (1 - np.cos(np.pi * even)) / 2) / 2
    spanning = np.searchsorted(below, marks) - 1
    firsts = np.concatenate([[0], spanning + 1, spanning[mass[spanning] > below[-1] / most]])
    return np.unique(firsts[firsts < len(mass)])


def entropy(values: Array, resolution: float) -> float:
    """Estimate the mean log improbability of a value, from ties and the spacing of neighbours."""
    ordered, positions = np.sort(values), np.arange(len(values))
    ties = np.searchsorted(ordered, ordered, "right") - np.searchsorted(ordered, ordered)
    low, high = (positions - _WINDOW).clip(min=0), (positions + _WINDOW).clip(max=len(values) - 1)
    nearby = (high - low) / ((ordered[high] - ordered[low]) / resolution + 1)
    return float(-np.log(np.where(ties >= _WINDOW, ties, nearby).clip(min=1e-300)).mean())
