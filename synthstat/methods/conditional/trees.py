"""Methods that draw a real value from a leaf of a tree."""

import math
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.errors import (
    PlanError,
    require_between,
    require_whole,
    suggestion,
)
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.base import JointMethod, JointSampler, Method, PlanDraft, Sampler, bootstrap
from synthstat.methods.conditional.balance import BalancedLeaves
from synthstat.methods.conditional.balance.visit_order import visit_numbers_late
from synthstat.methods.conditional.leaves import Leaves, OneTree, WholeDonors, grow_leaves
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Traits

_MINBUCKET = 5
_DRAWS = ("random", "balanced")
_NTREE = 10
_CTREE_MINSPLIT = 20


_BALANCED = Traits(
    takes_weights=True,
    models_first_column=True,
    is_balanced=True,
    needs_all_rows="balances its draws over a whole table",
    reveals="keeps counts almost exactly, so what the others leave over is the target's value",
)


class _TreeMethod(Method):
    def state_model(self) -> Method:
        return self


@dataclass(frozen=True, kw_only=True)
class Cart(_TreeMethod):
    """A classification or regression tree (Reiter 2005), which is the default of synthpop.

    A leaf has at least `minbucket` people, and a node is split only if it has three times that.
    A split must remove the share `cp` of the total impurity; by default any gain will do.

    With `draw="balanced"` each leaf deals out its values in their real proportions, to the rows
    that keep the column's table by each predictor closest to the real one. That removes most
    sampling noise, and with it the cover that noise gives; see `Guarded`.
    """

    minbucket: int = _MINBUCKET
    cp: float | None = None
    draw: str = "random"

    def __post_init__(self) -> None:
        require_whole(self.minbucket, "minbucket")
        require_between(self.cp or 0, "cp", 0, 1)
        if self.draw not in _DRAWS:
            raise PlanError(f"There is no `draw` {self.draw!r}. {suggestion(self.draw, _DRAWS)}")

    @property
    def traits(self) -> Traits:
        usual = _BALANCED if self.draw == "balanced" else Ctree.traits
        return replace(usual, may_copy=True) if self.minbucket < _MINBUCKET else usual

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        leaves = self.leaves(x, y, rng)
        if self.draw == "balanced":
            return BalancedLeaves(leaves, x, y, self.minbucket)
        return OneTree.of(leaves)

    def leaves(self, x: Predictors, y: Target, rng: Rng) -> Leaves:
        return grow_leaves(x, y, [x.rows], rng, self.minbucket, 3 * self.minbucket, cp=self.cp or 0)


@dataclass(frozen=True, kw_only=True)
class Guarded(_TreeMethod):
    """Trees with large leaves and balanced draws, whose rare numbers are smoothed.

    It keeps tables better than `Cart` and copies fewer records. But margins are nearly exact, so
    it does not protect a person from an intruder who knows all the other records.

    By default `minbucket` is 5 times the cube root of the rows for a category, and 15 times for a
    number, but at most a twentieth of the rows and at least 40. Numbers are drawn late.
    """

    minbucket: int | None = None
    traits = replace(_BALANCED, smoothing="rare")

    def __post_init__(self) -> None:
        if self.minbucket is not None:
            require_whole(self.minbucket, "minbucket")

    def adjust_plan(self, draft: PlanDraft) -> None:
        visit_numbers_late(draft, [n for n, m in draft.methods.items() if isinstance(m, Guarded)])

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        size = self.minbucket or self._leaf_size(x, y)
        # A higher bar for splitting would leave distinct groups, each big enough, in one leaf.
        return BalancedLeaves(grow_leaves(x, y, [x.rows], rng, size, 2 * size), x, y, size)

    def _leaf_size(self, x: Predictors, y: Target) -> int:
        """An exact number does most to make a copy, and its slopes make up for larger leaves."""
        people = len(x) / x.rows_per_unit
        size = (5 if y.n_classes else 15) * math.cbrt(people)
        return round(max(min(size, people / 20), 40))


@dataclass(frozen=True, kw_only=True)
class Ctree(_TreeMethod):
    """A conditional inference tree: a node is split while a test gives 1 - p > `mincriterion`."""

    minbucket: int = _MINBUCKET
    mincriterion: float = 0.9
    traits = Traits(takes_weights=True, likelihood="tree")

    def __post_init__(self) -> None:
        require_whole(self.minbucket, "minbucket")
        require_between(self.mincriterion, "mincriterion", 0, 1)

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return OneTree.of(self.leaves(x, y, rng))

    def leaves(self, x: Predictors, y: Target, rng: Rng) -> Leaves:
        minsplit = max(_CTREE_MINSPLIT, 2 * self.minbucket)
        return grow_leaves(
            x, y, [x.rows], rng, self.minbucket, minsplit, mincriterion=self.mincriterion
        )


@dataclass(frozen=True, kw_only=True)
class Bag(_TreeMethod):
    """Bagging: `ntree` trees on bootstrap samples. Each row draws from one, chosen at random.

    Natively the defaults are 10 trees and leaves of 5 rows; in R they are synthpop's.
    """

    minbucket: int | None = None
    ntree: int | None = None
    traits = Traits(takes_weights=True, may_copy=True)  # a leaf may have a single row

    def __post_init__(self) -> None:
        for option, count in vars(self).items():
            if count is not None:
                require_whole(count, option)

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        # Repeats are dropped, so that a leaf holds `minbucket` different records.
        samples = [x.rows[np.unique(bootstrap(len(x), rng))] for _ in range(self.ntree or _NTREE)]
        minbucket, mtry = self.minbucket or _MINBUCKET, self._predictors_tried(len(x.names), y)
        return grow_leaves(x, y, samples, rng, minbucket, 2 * minbucket, mtry=mtry)

    def _predictors_tried(self, available: int, y: Target) -> int:
        return available


@dataclass(frozen=True, kw_only=True)
class Rf(Bag):
    """A random forest: bagging in which each split sees `mtry` predictors, chosen at random.

    The default is the square root of their number for a category, and a third for a number.
    """

    mtry: int | None = None

    def _predictors_tried(self, available: int, y: Target) -> int:
        return self.mtry or max(1, math.isqrt(available) if y.n_classes else available // 3)


@dataclass(frozen=True, kw_only=True)
class Ranger(Rf):
    """Natively the same as `Rf`. With the R backend, synthpop's forest from the ranger package."""


@dataclass(frozen=True)
class Survctree(JointMethod):
    """A survival tree for a time, drawn together with its `event` column from one donor.

    The event is marked by 1, by True, or by the second of two levels. Splits use the log-rank test.
    """

    event: Name
    _: KW_ONLY
    minbucket: int = _MINBUCKET
    traits = Traits(takes_weights=True, can_be_smoothed=False)

    def __post_init__(self) -> None:
        require_whole(self.minbucket, "minbucket")

    def partners(self) -> Names:
        return (self.event,)

    def objection(self, block: Predictors) -> str | None:
        time, event = (block.table.columns[name] for name in block.names)
        if time.kind.has_levels:
            return "needs a time that is a number or a duration"
        if not np.isin(block.cells(event.name).values, (0, 1)).all():
            return f"needs the event {event.name!r} to be 0 or 1, a boolean, or of two levels"
        return None

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        time, event = map(block.cells, block.names)
        known = block.table.columns[block.names[0]].is_on_scale(time) & ~event.missing
        scores = np.zeros(len(x))
        scores[known] = logrank_scores(time.values[known], event.values[known])
        minsplit = max(_CTREE_MINSPLIT, 2 * self.minbucket)
        target = Target(scores, 0, Kind.NUMBER)
        leaves = grow_leaves(x, target, [x.rows], rng, self.minbucket, minsplit, mincriterion=0.9)
        return WholeDonors(leaves, [block.table.cells[name] for name in block.names])


def logrank_scores(time: Array, event: Array) -> Array:
    """The event less the Nelson-Aalen cumulative hazard at the row's time."""
    rank = np.unique(time, return_inverse=True)[1]
    at_risk = np.bincount(rank)[::-1].cumsum()[::-1]
    return event - (np.bincount(rank, event) / at_risk).cumsum()[rank]
