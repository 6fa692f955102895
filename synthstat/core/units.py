"""Count the people, households or firms behind some rows. A unit may have many rows."""

import numpy as np

from synthstat.core.types import Array

FEW = 5  # what fewer units have is never released
MANY = 10  # a number that so many units share says nothing about any one of them


def unit_shares(units: Array) -> Array:
    """Each row's share of its unit. Their sum over any rows is at most the units among them."""
    if (units[1:] > units[:-1]).all():
        return np.ones(len(units))
    return 1 / np.bincount(units)[units]


def count_units(groups: Array, units: Array, size: int = 0) -> Array:
    """The number of distinct units in each group, for groups that are numbered from 0."""
    counts = np.bincount(groups, minlength=size)
    if not (units[1:] > units[:-1]).all():
        rows, base = np.flatnonzero(np.bincount(units)[units] > 1), int(units.max()) + 1
        pairs = np.sort(groups[rows].astype(np.int64) * base + units[rows])
        counts -= np.bincount(pairs[1:][pairs[1:] == pairs[:-1]] // base, minlength=len(counts))
    return counts
