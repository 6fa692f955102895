"""Arrange classes so that a series of yes-or-no decisions leads to each, like ones together."""

from collections.abc import Callable

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.additive.choices import IF_NO, LAST, LOW

_POWER_STEPS = 6
_FREELY_SPLIT = 16  # of more classes each side gets a quarter at least, which bounds the depth


def ordered_decisions(sizes: Array) -> Array:
    """The decisions for classes in their own order. Each halves the units as nearly as it can."""
    below = np.append(0, sizes.cumsum())

    def halve(low: int, high: int) -> int:
        return (
            low + 1 + int(np.abs(below[low + 1 : high] - (below[low] + below[high]) / 2).argmin())
        )

    return _decisions(len(sizes), halve)


def nominal_decisions(sizes: Array, counts: Array) -> tuple[Array, Array]:
    """The decisions for unordered classes, and the order in which they take those.

    `counts` has a row for each bin of the predictors. The classes are split along the first axis
    of a correspondence analysis, so that the early decisions are those that the predictors explain.
    """
    order = np.arange(len(sizes))

    def divide(low: int, high: int) -> int:
        if high - low == 2:
            return low + 1
        classes = order[low:high]
        scores = _first_axis(counts[:, classes], sizes[classes])
        ranked = np.argsort(scores, kind="stable")
        mass, scores = sizes[classes][ranked], scores[ranked]
        order[low:high] = classes[ranked]
        below = mass.cumsum()[:-1]
        gain = (mass * scores).cumsum()[:-1] ** 2 / (below * (mass.sum() - below))
        margin = len(mass) // 4 if len(mass) > _FREELY_SPLIT else 0
        return low + 1 + margin + int(gain[margin : len(gain) - margin].argmax())

    return _decisions(len(sizes), divide), order


def _first_axis(counts: Array, sizes: Array) -> Array:
    """A score for each class, with a mean of 0, by reciprocal averaging."""
    totals = counts.sum(axis=1)
    counts, totals = counts[totals > 0], totals[totals > 0]
    scores = np.cos(np.arange(len(sizes)))
    for _ in range(_POWER_STEPS):
        scores -= np.sum(scores * sizes) / sizes.sum()
        scores = np.einsum("bk,b", counts, np.einsum("bk,k", counts, scores) / totals) / sizes
        scores /= np.abs(scores).max() or 1
    return scores - np.sum(scores * sizes) / sizes.sum()


def _decisions(classes: int, split: Callable[[int, int], int]) -> Array:
    """A row for each decision, with the fields of `choices`. Each comes after its parent."""
    decisions = np.zeros((classes - 1, LAST + 1), np.int32)
    runs = [(0, classes)]
    for number, (low, high) in enumerate(runs):
        middle = split(low, high)
        decisions[number, LOW:IF_NO] = low, middle, high
        for side, run in enumerate([(low, middle), (middle, high)]):
            if run[1] - run[0] > 1:
                decisions[number, IF_NO + side] = len(runs)
                runs.append(run)
    return decisions
