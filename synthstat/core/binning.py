"""Group numbers into classes of about equal size."""

import numpy as np

from synthstat.core.types import Array


def quantile_groups(values: Array, groups: int) -> Array:
    """Each value's class, from 0. Equal values share a class, so there may be fewer than asked."""
    distinct, rank = np.unique(values, return_inverse=True)
    if len(distinct) <= groups:
        return rank
    edges = np.quantile(values, np.arange(1, groups) / groups, method="lower")
    edges = np.minimum(edges, distinct[-2])  # a heap at the top is a class of its own
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
