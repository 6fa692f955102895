"""Even out the chance ups and downs in the counts of neighbouring values, such as years of age.

Taken over as they are, these make a release less like the population, and tell who was counted.
"""

import numpy as np

from synthstat.core.types import Array

_KERNEL = np.array([1, 2, 3, 4, 5, 4, 3, 2, 1]) / 25
_LEAST_POINTS = 16
_SPIKE = 3.5  # standard errors


def evening_factors(values: Array, y: Array, weights: Array) -> Array:
    """Give the factor by which to scale the weight of each class.

    `values` has each class's one value, or NaN if it has several. A count moves toward the mean of
    its neighbours as far as chance explains their differences, so real heaps stay.
    """
    factors, reach = np.ones(len(values)), len(_KERNEL) // 2
    if len(values) < _LEAST_POINTS + 2 * reach:
        return factors
    counts, variances = np.bincount(y, weights), np.bincount(y, weights**2)
    spacings = np.lib.stride_tricks.sliding_window_view(np.diff(values), 2 * reach)
    is_even = np.isclose(spacings, spacings[:, :1], atol=0).all(axis=1)
    errors = counts[reach:-reach] - np.convolve(counts, _KERNEL, "valid")
    contrast = np.eye(len(_KERNEL))[reach] - _KERNEL
    squares = errors**2 / np.convolve(variances, contrast**2, "valid")
    is_spike = squares > _SPIKE**2
    is_plain = is_even & ~np.convolve(is_spike, np.ones(len(_KERNEL)), "full")[reach:-reach].astype(
        bool
    )
    if np.count_nonzero(is_plain) >= _LEAST_POINTS:
        by_chance = 1 / max(squares[is_plain].mean(), 1)
        factors[reach:-reach] -= is_plain * by_chance * errors / counts[reach:-reach]
    return factors
