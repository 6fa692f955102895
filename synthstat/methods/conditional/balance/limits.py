"""What keeps balance from copying records: coarse groups, tamed outliers and little noise."""

import numpy as np

from synthstat.core.binning import quantile_groups
from synthstat.core.types import Array

NOTHING = 1e-12
NUMBER_GROUPS = 16
MOST_GROUPS = 64


def grouping_of(
    codes: Array, n_codes: int, first_number: int | None, least: int, most: int = MOST_GROUPS
) -> Array:
    """The group of each code. Numbers are cut at quantiles, and groups of few rows are pooled."""
    group = np.arange(n_codes)
    if first_number is not None and len(numbers := np.sort(codes[codes >= first_number])):
        classes = quantile_groups(numbers, int(np.clip(len(numbers) // least, 1, NUMBER_GROUPS)))
        above = np.searchsorted(numbers, group[first_number:]).clip(max=len(numbers) - 1)
        group[first_number:] = first_number + classes[above]
    sizes = np.bincount(group[codes], minlength=group.max() + 1)
    largest_first = np.argsort(-sizes, kind="stable")
    apart = min(np.count_nonzero(sizes >= least), most - 1)
    is_pool_too_small = sizes[largest_first[apart:]].sum() < least
    last = max(apart - is_pool_too_small, 0)
    return np.argsort(largest_first).clip(max=last).astype(np.uint8)[group]


def tamed(values: Array, real: Array, least: int) -> Array:
    """Z-scores in which no outlier stands out, or swaps would hand it to a row like its owner's."""
    ordered = np.sort(real).astype(float)
    tail = min(least - 1, max(10, len(real) // 50), (len(real) - 1) // 2)
    low, high = ordered[tail], ordered[-1 - tail]
    if low == high:
        return np.zeros(len(values))
    size = max(-low, high)
    core = ordered.clip(low, high) / size
    spread = core.std()
    return ((values / size).clip(core[0] - spread, core[-1] + spread) - core.mean()) / spread


def trust_in(found: Array, by_chance: Array, contrasts: Array, most_leaves: float) -> Array:
    """By predictor, the share to restore of what the leaves miss, from sums of squares.

    Many tables of few rows would, if all were met in full, spell out the records. So they copy
    about as much noise as the leaves could; beyond that, the James-Stein estimate of the signal.
    """
    signal = 1 - by_chance / np.maximum(found, NOTHING)
    # A predictor of few contrasts costs little, and is not cut back on account of the others.
    demand = np.minimum(contrasts.sum(), contrasts * contrasts.size).clip(min=1)
    return np.maximum(signal, (most_leaves / demand).clip(max=1))
