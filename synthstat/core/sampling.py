"""Draws with unequal chances, and draws that leave as little to chance as they can."""

import numpy as np

from synthstat.core.types import Array, Rng


def within_runs(starts: Array, sizes: Array, uniforms: Array, weights: Array | None) -> Array:
    """A position in each run, chosen by its uniform number in proportion to the weights."""
    if weights is None:
        return starts + np.minimum((uniforms * sizes).astype(np.int64), sizes - 1)
    below = np.append(0, weights.cumsum())
    low, high = below[starts], below[starts + sizes]
    positions = np.searchsorted(below, low + uniforms * (high - low), "right") - 1
    return positions.clip(starts, starts + sizes - 1)


def in_proportion(weights: Array, size: int, rng: Rng) -> Array:
    """Sorted positions, each as often as its weight earns, rounded up or down at random."""
    order = rng.permutation(len(weights))
    below = weights[order].cumsum()
    points = (np.arange(size) + rng.random()) * below[-1] / size
    return np.sort(order[np.searchsorted(below, points, "right").clip(max=len(order) - 1)])


def dealt(count: int, size: int, rng: Rng) -> Array:
    """Positions below `count` in random order, none of which recurs until all have been used."""
    rounds, rest = divmod(size, count)
    extra = rng.choice(count, rest, replace=False)
    return rng.permutation(np.append(np.tile(np.arange(count), rounds), extra))


def effective_size(weights: Array) -> float:
    """The size of an unweighted sample that is as precise (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def rounded_to_total(values: Array, total: float) -> Array:
    """Whole numbers with this sum: those with the largest remainders are rounded up."""
    floors = np.floor(values)
    short = max(0, int(np.rint(total - floors.sum())))
    floors[np.argsort(floors - values, kind="stable")[:short]] += 1
    return floors
