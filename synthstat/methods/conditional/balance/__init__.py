"""Draw from the leaves of a tree with as little noise as possible.

First each leaf *deals* its values in their real proportions. Then rows of one leaf *swap* values,
until the tables of the column by its predictors are close to the real ones, and so are the slopes
of a number. A swap changes no leaf's values, so whatever the tree has learnt stays.
"""

import numpy as np

from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.sampling import within_runs
from synthstat.core.types import Array, Rng
from synthstat.methods.conditional.balance.limits import grouping_of
from synthstat.methods.conditional.balance.slopes import Slopes
from synthstat.methods.conditional.balance.tables import Tables
from synthstat.methods.conditional.leaves import Leaves
from synthstat.methods.predictors import Predictors, Target

_SWEEPS = 10


class BalancedLeaves:
    """The leaves of one tree. No group of under `least` people is balanced."""

    def __init__(self, grown: Leaves, x: Predictors, y: Target, least: int) -> None:
        least = round(least * x.rows_per_unit)
        self._tree = tree = grown.trees[0]
        values = grown.values.astype(y.values.dtype, copy=False)
        self._starts, self._sizes = tree.runs()
        leaves = np.repeat(np.arange(len(self._sizes)), self._sizes)
        by_value = np.lexsort((values[tree.rows], leaves))
        rows = tree.rows[by_value]
        self._values = values[rows]
        self._weights = None if tree.weights is None else tree.weights[by_value]
        ranks = np.unique(self._values, return_inverse=True)[1]
        first_number = None if y.n_classes else 0
        classes = grouping_of(ranks, ranks.max() + 1, first_number, least)[ranks]
        donors = Predictors(x.table, x.names, rows, x.table_weights)
        self._tables = Tables(donors, leaves, classes, least) if x.names else None
        self._slopes = Slopes(donors, leaves, None if y.n_classes else self._values, least)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        from synthstat.kernels.trees.swap import swap

        # Shuffled, or else the order of the rows would follow that of the values.
        shuffled = rng.permutation(len(x))
        leaves = self._tree.leaves_of(x.table.codes, x.rows[shuffled], rng)
        by_leaf = np.argsort(leaves, kind="stable")
        order, leaves = shuffled[by_leaf], leaves[by_leaf]
        counts = np.bincount(leaves)
        firsts, mates = (counts.cumsum() - counts)[leaves], counts[leaves]
        evenly = (np.arange(len(x)) - firsts + rng.random(len(counts))[leaves]) / mates
        donors = within_runs(self._starts[leaves], self._sizes[leaves], evenly, self._weights)
        if self._tables:
            tables = self._tables.errors(x.take(order), leaves, donors)
            slopes = self._slopes.errors(x.take(order), leaves, donors)
            for _ in range(_SWEEPS):
                stop_if_cancelled()
                swap(firsts + rng.integers(mates), donors, tables, slopes)
        drawn = np.empty(len(x), self._values.dtype)
        drawn[order] = self._values[donors]
        return drawn
