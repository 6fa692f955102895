"""Grow trees on a method's predictors, and draw donors from their leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from synthstat.core.data.codecs import Cells, Kind
from synthstat.core.types import Array, Rng
from synthstat.methods.predictors import Predictors, Target

if TYPE_CHECKING:
    from synthstat.kernels.trees import Tree


@dataclass(frozen=True, repr=False)
class Leaves:
    trees: Sequence["Tree"]
    values: Array  # by row of the original table

    def donors(self, x: Predictors, rng: Rng) -> Array:
        chosen = rng.integers(len(self.trees), size=len(x))
        donors = np.empty(len(x), np.int64)
        for number, tree in enumerate(self.trees):
            donors[chosen == number] = tree.donors(x.table.codes, x.rows[chosen == number], rng)
        return donors

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.values.take(self.donors(x, rng))


@dataclass(frozen=True, repr=False)
class OneTree:
    """The values lie leaf by leaf, which spares the memory for the rows and a scattered read."""

    tree: "Tree"
    values: Array

    @classmethod
    def of(cls, leaves: Leaves) -> Self:
        (tree,) = leaves.trees
        return cls(replace(tree, rows=tree.rows[:0].copy()), leaves.values.take(tree.rows))

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.values.take(self.tree.positions(x.table.codes, x.rows, rng))


@dataclass(frozen=True, repr=False)
class WholeDonors:
    leaves: Leaves
    columns: Sequence[Cells]

    def draw(self, x: Predictors, rng: Rng) -> list[Cells]:
        donors = self.leaves.donors(x, rng)
        return [cells[donors] for cells in self.columns]


def grow_leaves(
    x: Predictors,
    y: Target,
    samples: Sequence[Array],
    rng: Rng,
    minbucket: int,
    minsplit: int,
    *,
    cp: float = 0,
    mtry: int | None = None,
    mincriterion: float = -1,
) -> Leaves:
    from synthstat.kernels.trees import Limits, Problem, grow_tree

    table = x.table
    stored = np.min_scalar_type(-y.n_classes) if y.n_classes else y.values.dtype
    values, response = np.zeros(table.size, stored), np.zeros(table.size)
    rows = x.rows.astype(np.intp)
    values[rows], response[rows] = y.values, y.values if y.n_classes else _scaled(y.values)
    problem = Problem(
        codes=table.codes,
        columns=np.array([table.position[name] for name in x.names], np.int64),
        n_codes=table.n_codes,
        ordered=np.array([column.kind is not Kind.CATEGORY for column in table.columns.values()]),
        y=response,
        n_classes=y.n_classes,
        weights=np.zeros(0) if x.table_weights is None else x.table_weights,
    )
    if table.units is not None:
        units = table.units.astype(np.int64, copy=False)
        problem = problem._replace(units=units, n_units=int(units.max()) + 1)
    minbucket, minsplit = (min(size, 2**31) for size in (minbucket, minsplit))
    tried = int(mtry or len(x.names))
    limits = Limits(
        int(minbucket), int(minsplit), float(cp), tried, float(mincriterion), int(minbucket)
    )
    return Leaves([grow_tree(problem, sample, limits, rng) for sample in samples], values)


def _scaled(values: Array) -> Array:
    """Floats whose squares cannot overflow, and which keep the differences of huge integers."""
    if values.dtype.kind != "f":
        values = (values - values.min()).view(np.uint64)
    return values / (np.abs(values).max() or 1)
