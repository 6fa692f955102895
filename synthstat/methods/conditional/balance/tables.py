"""The tables that swaps aim for."""

from typing import TYPE_CHECKING

import numpy as np

from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array
from synthstat.methods.conditional.balance.limits import MOST_GROUPS, grouping_of, trust_in
from synthstat.methods.predictors import Predictors

if TYPE_CHECKING:
    from synthstat.kernels.trees.swap import Counts

_LEAST_VARIANCE = 30  # of a three-way cell's count; in a smaller cell, one person would show
_MOST_CROSSINGS = 256
_EVIDENCE = 10  # rows that independence would put in an empty cell, for it to be impossible
_COST_OF_IMPOSSIBLE = 20


class Tables:
    """The classes of the response by each predictor, alone and crossed with the first predictor.

    The target for some rows is what their leaves lead one to expect, plus what the leaves miss in
    the original, row for row. So it suits any number and any choice of rows.
    """

    def __init__(self, x: Predictors, leaves: Array, classes: Array, least: int) -> None:
        weights = x.weights_or_ones
        self._groups = _Groups(x, least)
        self._classes, self._each_class = classes, np.eye(int(classes.max()) + 1)
        self._shares = np.zeros((leaves.max() + 1, len(self._each_class)))
        np.add.at(self._shares, (leaves, classes), weights)
        self._shares /= self._shares.sum(axis=1, keepdims=True)
        groups = self._groups.of(x)
        real = self._count(groups, classes, self._each_class, weights)
        missed = real - self._count(groups, leaves, self._shares, weights)
        noise = self._count(groups, leaves, self._shares * (1 - self._shares), weights**2)
        sizes, alone = real.sum(axis=2, keepdims=True), len(x.names)
        trust = _trust(missed[:alone], noise[:alone], sizes[:alone], len(x) / least)
        trust = np.concatenate([trust, trust[list(self._groups.crossings)]])
        is_impossible = (real == 0) & (sizes * real[0].sum(axis=0) > _EVIDENCE * len(x))
        is_impossible[alone:] = False
        self._missed_by_row = np.where(is_impossible, 1, trust) * missed / np.where(sizes, sizes, 1)
        self._costs = np.where(is_impossible, _COST_OF_IMPOSSIBLE, 1.0)
        self._costs[alone:] = noise[alone:] >= _LEAST_VARIANCE

    def errors(self, x: Predictors, leaves: Array, donors: Array) -> "Counts":
        from synthstat.kernels.trees.swap import Counts

        groups, ones = self._groups.of(x), np.ones(len(x))
        dealt = self._count(groups, self._classes[donors], self._each_class, ones)
        target = self._count(groups, leaves, self._shares, ones)
        target = (target + dealt.sum(axis=2, keepdims=True) * self._missed_by_row).clip(min=0)
        return Counts(groups, self._classes, dealt - target, self._costs / np.sqrt(target + 1))

    def _count(self, groups: Array, kinds: Array, shares: Array, weights: Array) -> Array:
        from synthstat.kernels.trees.swap import add_shares

        stop_if_cancelled()
        tables = np.zeros((groups.shape[1], self._groups.width, shares.shape[1]))
        add_shares(groups, kinds.astype(np.int64), shares, weights, tables)
        return tables


class _Groups:
    """A row's group by each predictor, and then by each pair of it and the first that varies."""

    def __init__(self, x: Predictors, least: int) -> None:
        columns = [x.table.columns[name] for name in x.names]
        self._groupings = [
            grouping_of(codes, c.n_codes, None if c.kind.has_levels else c.first_on_scale, least)
            for c, codes in zip(columns, x.codes(), strict=True)
        ]
        self._varying = [j for j, grouping in enumerate(self._groupings) if grouping.any()]
        alone, fewest = self._alone(x), 4 * _LEAST_VARIANCE
        self.crossings = {
            j: grouping_of(self._pairs(alone, j), MOST_GROUPS**2, None, fewest, _MOST_CROSSINGS)
            for j in self._varying[1:]
        }
        self.width = 1 + max(int(g.max()) for g in (*self._groupings, *self.crossings.values()))

    def of(self, x: Predictors) -> Array:
        alone = self._alone(x)
        crossed = [grouping[self._pairs(alone, j)] for j, grouping in self.crossings.items()]
        return np.ascontiguousarray(np.array([*alone, *crossed]).T)

    def _alone(self, x: Predictors) -> list[Array]:
        return [group[codes] for group, codes in zip(self._groupings, x.codes(), strict=True)]

    def _pairs(self, alone: list[Array], j: int) -> Array:
        return alone[self._varying[0]].astype(np.int64) * MOST_GROUPS + alone[j]


def _trust(missed: Array, noise: Array, sizes: Array, most_leaves: float) -> Array:
    found, by_chance = (
        (cells / (noise + 1)).sum(axis=(1, 2), keepdims=True) for cells in (missed**2, noise)
    )
    contrasts = np.count_nonzero(sizes, axis=1, keepdims=True) - 1
    return trust_in(found, by_chance, contrasts, most_leaves)
