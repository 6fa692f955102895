"""Joint methods that draw a block of columns from a model of their cross-tabulation."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from synthstat.core.crosstab import CrossTable
from synthstat.core.data.codecs import Cells
from synthstat.core.errors import (
    PlanError,
    as_names,
    listing,
    require_between,
    require_columns,
    require_whole,
)
from synthstat.core.notes import Note, caution
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.base import JointMethod, JointSampler
from synthstat.methods.conditional.donors import exposure_notes
from synthstat.methods.joint.table_axes import Grid
from synthstat.methods.predictors import Predictors
from synthstat.methods.traits import Traits

_MOST_IPF_CELLS = 10**7
_MOST_IPF_ROUNDS = 1000
_IPF_TOLERANCE = 1e-3  # of a row, in any margin
_MOST_PRIOR_TRIES = 1000
_WAYS = {None: 1, "oneway": 1, "twoway": 2}


@dataclass(frozen=True, kw_only=True)
class TableMethod(JointMethod):
    """The options that `Catall` and `Ipf` share."""

    priorn: float = 1
    structzero: Sequence[Mapping[Name, object]] = ()
    numtocat: Mapping[Name, int] = field(default_factory=dict)
    traits = Traits(predictors="none", can_be_smoothed=False, takes_fixed_values=True)

    def __post_init__(self) -> None:
        require_between(self.priorn, "priorn", 0, 1e12)
        if not isinstance(self.numtocat, Mapping):
            raise PlanError('`numtocat` gives columns their numbers of groups, as in {"age": 5}.')
        for groups in self.numtocat.values():
            require_whole(groups, "numtocat")
        if not all(isinstance(zero, Mapping) and zero for zero in self.structzero):
            raise PlanError(
                '`structzero` is a list such as [{"age": range(16), "marital": ["MARRIED"]}].'
            )

    def _grid(self, block: Predictors) -> Grid:
        return Grid(block, self.numtocat, self.structzero)

    def objection(self, block: Predictors) -> str | None:
        return None if len(self._grid(block).observed[0]) else "has every row in a structural zero"


@dataclass(frozen=True, kw_only=True)
class Catall(TableMethod):
    """Draw from the full cross-tabulation of the columns that are given this method.

    `priorn` rows' worth of probability is spread evenly over all cells but the structural zeros.
    Each entry of `structzero` maps columns to values that cannot occur together. A numeric column
    is cut into `numtocat[column]` groups (by default 5), and a real value is drawn from its group.
    """

    traits = replace(TableMethod.traits, likelihood="table", may_copy=True)

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        grid = self._grid(block)
        size = grid.observed.shape[1]

        def draw(count: int, rng: Rng) -> Array:
            cells = grid.observed[:, rng.integers(size, size=count)]
            waiting = np.flatnonzero(rng.random(count) < self.priorn / (size + self.priorn))
            for _ in range(_MOST_PRIOR_TRIES):
                if not len(waiting):
                    break
                anywhere = rng.integers(grid.shape, size=(len(waiting), len(grid.shape))).T
                possible = ~grid.is_zero(anywhere)
                cells[:, waiting[possible]], waiting = anywhere[:, possible], waiting[~possible]
            return cells

        exposure = exposure_notes(CrossTable(list(grid.observed), size), block.units)
        return _FromGrid(grid, draw, [*grid.notes, *exposure])


@dataclass(frozen=True, kw_only=True)
class Ipf(TableMethod):
    """Like `Catall`, but keep only some margins, by iterative proportional fitting.

    `gmargins` is "twoway", "oneway" or None, and `othmargins` lists further sets of columns.
    """

    gmargins: str | None = "twoway"
    othmargins: Sequence[Sequence[Name]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gmargins not in _WAYS:
            raise PlanError(f"`gmargins` must be one of {listing(_WAYS)}, not {self.gmargins!r}.")

    def objection(self, block: Predictors) -> str | None:
        self._margins(block)
        if (cells := math.prod(self._grid(block).shape)) > _MOST_IPF_CELLS:
            return f"takes a table of at most {_MOST_IPF_CELLS:,} cells, and this has {cells:,}"
        return super().objection(block)

    def _margins(self, block: Predictors) -> list[tuple[int, ...]]:
        axes = range(len(block.names))
        margins = list(combinations(axes, min(_WAYS[self.gmargins], len(axes))))
        for margin in (as_names(margin, "othmargins") for margin in self.othmargins):
            require_columns(margin, block.names, "`othmargins` of the joint method")
            margins.append(tuple(map(block.names.index, margin)))
        return margins

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        grid = self._grid(block)
        possible = ~grid.is_zero(np.indices(grid.shape, sparse=True))
        possible = np.broadcast_to(possible, grid.shape)
        counts = possible * (self.priorn / possible.sum())
        np.add.at(counts, tuple(grid.observed), 1)
        fitted, converged = fit_margins(counts, possible, self._margins(block))
        below = fitted.ravel().cumsum()

        def draw(count: int, rng: Rng) -> Array:
            flat = np.searchsorted(below, rng.random(count) * below[-1], side="right")
            return np.array(np.unravel_index(flat, grid.shape))

        stopped = caution(
            None, "not_converged", "Proportional fitting stopped short of convergence."
        )
        return _FromGrid(grid, draw, grid.notes if converged else [*grid.notes, stopped])


def fit_margins(
    counts: Array, possible: Array, margins: Sequence[tuple[int, ...]]
) -> tuple[Array, bool]:
    """The flattest table of the possible cells with these margins, and if it was reached."""
    summed = [tuple(set(range(counts.ndim)) - set(margin)) for margin in margins]
    targets = [counts.sum(axis=axes, keepdims=True) for axes in summed]
    fitted = possible.astype(float)
    for _ in range(_MOST_IPF_ROUNDS):
        worst = 0.0
        for axes, target in zip(summed, targets, strict=True):
            current = fitted.sum(axis=axes, keepdims=True)
            worst = max(worst, np.abs(current - target).max())
            fitted *= target / np.where(current > 0, current, 1)
        if worst < _IPF_TOLERANCE:
            return fitted, True
    return fitted, bool(worst < 0.5)


@dataclass(frozen=True, repr=False)
class _FromGrid:
    grid: Grid
    draw_cells: Callable[[int, Rng], Array]
    notes: Sequence[str | Note]

    def draw(self, x: Predictors, rng: Rng) -> list[Cells]:
        return self.grid.values_in(self.draw_cells(len(x), rng), rng)
