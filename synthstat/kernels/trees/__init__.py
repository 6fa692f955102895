"""Classification and regression trees over integer codes, in compiled kernels.

Importing this loads numba, so methods import it when they first fit.
"""

from dataclasses import dataclass

import numpy as np

from synthstat.core.parallel.threads import in_slices
from synthstat.core.sampling import within_runs
from synthstat.core.types import Array, Rng
from synthstat.kernels.trees.grower import grow_nodes
from synthstat.kernels.trees.nodes import LEFT, SIZE, START
from synthstat.kernels.trees.problem import Limits, Problem
from synthstat.kernels.trees.route import route

__all__ = ["Limits", "Problem", "Tree", "grow_tree"]

_ROUTED_TOGETHER = 256


@dataclass(frozen=True, repr=False)
class Tree:
    nodes: Array
    levels: Array
    rows: Array  # the training rows, leaf by leaf
    weights: Array | None  # of those rows

    def donors(self, codes: Array, rows: Array, rng: Rng) -> Array:
        """For each of the `rows` of `codes`, a training row from its leaf."""
        return self.rows[self.positions(codes, rows, rng)]

    def positions(self, codes: Array, rows: Array, rng: Rng) -> Array:
        """Where those donors stand in `rows`."""
        return within_runs(*self._route(codes, rows, rng), self.weights)

    def runs(self) -> tuple[Array, Array]:
        """Where each leaf starts in `rows`, in order, and its size."""
        starts = np.sort(self.nodes[self.nodes[:, LEFT] == 0, START]).astype(np.int64)
        return starts, np.diff(starts, append=len(self.rows))

    def leaves_of(self, codes: Array, rows: Array, rng: Rng) -> Array:
        """For each of the `rows` of `codes`, the number of its leaf among the `runs`."""
        return np.searchsorted(self.runs()[0], self.leaf_starts(codes, rows, rng))

    def leaf_starts(self, codes: Array, rows: Array, rng: Rng) -> Array:
        """For each of the `rows` of `codes`, where its leaf starts in `rows`."""
        return self._route(codes, rows, rng)[0]

    def own_leaf_starts(self) -> Array:
        """The same for the training rows, by row of their table. These need no routing."""
        starts = np.zeros(int(self.rows.max()) + 1, np.int64)
        starts[self.rows] = np.repeat(*self.runs())
        return starts

    def _route(self, codes: Array, rows: Array, rng: Rng) -> tuple[Array, Array, Array]:
        (starts, sizes), uniforms = np.empty((2, len(rows)), np.int64), rng.random(len(rows))

        def send(part: slice) -> None:
            found = uniforms[part], starts[part], sizes[part]
            space = np.empty((2, _ROUTED_TOGETHER), np.uint32)
            route(self.nodes, self.levels, codes, rows[part], *found, space)

        in_slices(send, len(rows))
        return starts, sizes, uniforms

    def leaves(self) -> list[Array]:
        """The training rows of each leaf."""
        leaves = self.nodes[self.nodes[:, LEFT] == 0]
        return [self.rows[start : start + size] for start, size in leaves[:, [START, SIZE]]]


def grow_tree(problem: Problem, rows: Array, limits: Limits, rng: Rng) -> Tree:
    """Fit a tree to some rows, which may repeat. No predictor is binned: every cut is tried."""
    rows = rows.astype(np.uint32)
    nodes, levels, _ = grow_nodes(problem, rows, limits, rng)
    return Tree(nodes, levels, rows, problem.weights[rows] if len(problem.weights) else None)
