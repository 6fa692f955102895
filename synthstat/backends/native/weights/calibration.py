"""Scale weights to given totals by raking (Deming and Stephan 1940), also in whole numbers."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from synthstat.core.crosstab import CrossTable, Groups
from synthstat.core.sampling import rounded_to_total
from synthstat.core.types import Array, Rng

_MOST_ROUNDS = 2000
_MOST_CELLS_SEARCHED = 2000
_TOLERANCE = 1e-13  # as a share of the grand total


class Margin(NamedTuple):
    level: Array  # by row
    totals: Array  # by level

    def sums(self, weights: Array) -> Array:
        return np.bincount(self.level, weights, len(self.totals))


def rake(weights: Array, margins: Sequence[Margin]) -> Array:
    """Multiply by one factor for each level of each margin. The first margin is met last."""
    cell, by_cell = _crossed(margins)
    before = np.bincount(cell, weights)
    after = before.astype(float)
    for _ in range(_MOST_ROUNDS):
        previous = after.copy()
        for margin in reversed(by_cell):
            sums = margin.sums(after)
            after *= (margin.totals / np.where(sums > 0, sums, 1))[margin.level]
        if np.abs(after - previous).max() <= _TOLERANCE * after.sum():
            break
    return weights * (after / np.where(before > 0, before, 1))[cell]


def round_keeping_totals(weights: Array, margins: Sequence[Margin], rng: Rng) -> Array:
    """Whole numbers with the same totals. With three margins or more, a few may be a unit off."""
    cell, by_cell = _crossed(margins)
    totals = _controlled(np.bincount(cell, weights), by_cell)
    rounded = np.zeros(len(weights))
    for rows, total in zip(Groups(cell), totals, strict=True):
        shuffled = rng.permutation(rows)  # so that ties do not follow the order of the rows
        rounded[shuffled] = _share_out(weights[shuffled], total)
    return rounded


def _share_out(weights: Array, total: float) -> Array:
    """No positive weight becomes 0 if the total allows that."""
    least = (weights > 0) * float(total >= np.count_nonzero(weights))
    excess = np.maximum(weights - least, 1e-9 * least)
    return rounded_to_total(least + excess * (total - least.sum()) / (excess.sum() or 1), total)


def _controlled(sums: Array, margins: Sequence[Margin]) -> Array:
    """Round each cell up or down. With two margins, every vertex of this programme is whole."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, vstack

    floors, cells = np.floor(sums + 1e-7), np.arange(len(sums))
    members = vstack(
        [
            csr_array((np.ones(len(sums)), (m.level, cells)), (len(m.totals), len(sums)))
            for m in margins
        ]
    )
    rests = members @ (sums - floors)
    limits = np.concatenate([np.ceil(rests - 1e-4), -np.floor(rests + 1e-4)])
    solve = partial(
        linprog, 0.5 - (sums - floors), vstack([members, -members]), limits, bounds=(0, 1)
    )
    answer = solve(method="highs-ds")
    if len(margins) > 2 and len(sums) <= _MOST_CELLS_SEARCHED:
        whole = solve(integrality=1, options={"mip_rel_gap": 1e6, "mip_max_nodes": 200})
        answer = whole if whole.success else answer
    return rounded_to_total(floors + answer.x.round(6) if answer.success else sums, sums.sum())


def _crossed(margins: Sequence[Margin]) -> tuple[Array, list[Margin]]:
    """Each row's cell in the crossing of all the margins, and the margins by cell."""
    cell = CrossTable([margin.level for margin in margins], len(margins[0].level)).cell
    examples = np.unique(cell, return_index=True)[1]
    return cell, [Margin(margin.level[examples], margin.totals) for margin in margins]
