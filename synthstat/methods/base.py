"""The contract between the engine and a method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Kind
from synthstat.core.data.column import REGULAR
from synthstat.core.data.table import Table, assemble
from synthstat.core.sampling import in_proportion
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.design_matrix import Design


class Predictors:
    """Some rows of the columns that a method may use. `names` lists those columns."""

    def __init__(
        self, table: Table, names: Names, rows: Array, weights: Array | None = None
    ) -> None:
        self._table, self.names, self._rows = table, names, rows
        self._table_weights = weights

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, positions: Array) -> Self:
        """The rows at these positions."""
        return type(self)(self._table, self.names, self._rows[positions], self._table_weights)

    def to_frame(self) -> pd.DataFrame:
        """The predictors in their own dtypes."""
        if not self.names:
            return pd.DataFrame(index=pd.RangeIndex(len(self)))
        series = self._table.series(self.names, self._rows)
        return assemble(list(series.values()), pd.Index(self.names, tupleize_cols=False))

    def to_numpy(self) -> Array:
        """Floats without gaps: a constant, z-scores, and indicators of levels and of gaps."""
        return Design.complete(self._table, self.names).matrix(self._table, self._rows).toarray()

    @property
    def _weights(self) -> Array | None:
        """The survey weights of these rows, with a mean of 1, if the model is to use any."""
        if self._table_weights is None:
            return None
        weights = self._table_weights[self._rows]
        return weights / weights.mean()

    @property
    def _weights_or_ones(self) -> Array:
        return np.ones(len(self)) if (weights := self._weights) is None else weights

    def _with(self, names: Names) -> Self:
        """Other columns of the same rows."""
        return type(self)(self._table, names, self._rows, self._table_weights)

    def _resampled(self, rng: Rng) -> tuple[Self, Array]:
        """Unweighted rows that stand for the weighted ones, and their positions among them."""
        positions = in_proportion(self._weights_or_ones, len(self), rng)
        return type(self)(self._table, self.names, self._rows[positions]), positions

    def _codes(self) -> list[Array]:
        return [self._table.codes_of(name)[self._rows] for name in self.names]

    def _cells(self, name: Name) -> Cells:
        return self._table.cells[name][self._rows]


@dataclass(frozen=True, repr=False)
class Target:
    """What a method is to model. It has no gaps and no special codes.

    For a category, `values` are classes from 0 to `n_classes - 1`, all of which occur; a gap is
    one more class. Otherwise `n_classes` is 0 and `values` are numbers, or ticks of a clock.
    """

    values: Array
    n_classes: int
    kind: Kind

    def take(self, positions: Array) -> Self:
        """The values at these positions. Some classes may then not occur."""
        return replace(self, values=self.values[positions])


class Sampler(Protocol):
    """A fitted model. It may have `notes`, sentences to pass on to the user."""

    def draw(self, x: Predictors, rng: Rng) -> Array:
        """A class or a number for each row of `x`."""


class Technique:
    """What a plan needs to know about any way of making columns."""

    _uses_algebra: ClassVar[bool] = False
    _invents_numbers: ClassVar[bool] = False  # as opposed to drawing real ones
    _takes_weights: ClassVar[bool] = False  # otherwise it is fitted to a weighted resample
    _can_be_smoothed: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def _is_balanced(self) -> bool:
        """Whether rows are drawn together, and so with less noise than one by one."""
        return False

    def _inputs(self, columns: Names) -> Names:
        """The columns that must be made first."""
        return ()

    def _gives_away(self) -> str | None:
        """What it reveals to someone who knows all other records, if a tree would reveal less."""
        return None


class Method(Technique, ABC):
    """A way to draw one column given others. Subclass it and write `fit`.

    The engine deals with gaps, special codes, rules and dtypes. Take all randomness from `rng`.
    """

    _gaps_apart: ClassVar[bool] = False  # a missing category is drawn first, and is not a class
    _can_be_smoothed: ClassVar[bool] = True

    @abstractmethod
    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """Learn from the original data."""

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """Draw a model from its posterior; unless overridden, by fitting to a bootstrap sample."""
        rows = bootstrap(len(x), rng)
        return self.fit(x.take(rows), y.take(rows), rng)

    def objection(self, y: Target) -> str | None:
        """Why the method does not suit this column, in words that follow "it", or None."""
        return None

    def _objection_to_inputs(self, name: Name, x: Predictors, y: Target) -> str | None:
        return None

    def _for_states(self) -> "Method":
        """The method that decides whether a cell is missing, special or regular."""
        from synthstat.methods.conditional.trees import Cart  # which itself imports this file

        return Cart()


class BlockSampler(Protocol):
    def draw(self, x: Predictors, rng: Rng) -> Sequence[Cells]: ...


class JointMethod(Technique, ABC):
    """A way to draw several columns at once."""

    @abstractmethod
    def _fit(self, x: Predictors, block: Predictors, rng: Rng) -> BlockSampler: ...

    def _fit_proper(self, x: Predictors, block: Predictors, rng: Rng) -> BlockSampler:
        rows = bootstrap(len(x), rng)
        return self._fit(x.take(rows), block.take(rows), rng)

    @abstractmethod
    def _objection(self, block: Predictors) -> str | None: ...


class BlockMethod(JointMethod, ABC):
    """Draws together all the columns that are given it, before the other columns are drawn."""

    _takes_categories: ClassVar[bool] = True
    _takes_predictors: ClassVar[bool] = False


def bootstrap(size: int, rng: Rng) -> Array:
    return np.sort(rng.integers(size, size=size))


def needs_numbers(y: Target) -> str | None:
    return "needs numbers or dates" if y.n_classes else None


def needs_categories(y: Target) -> str | None:
    return None if y.n_classes else "needs a categorical column"


def states_of(x: Predictors, name: Name, method: Method) -> Array:
    """The state of each cell. The method itself models only those that are regular."""
    column = x._table.columns[name]
    if column.kind.has_levels and not method._gaps_apart:
        return np.full(len(x), REGULAR, np.int32)
    return column.states(x._cells(name))


def target_of(x: Predictors, name: Name) -> tuple[Target, Array | None]:
    """The target in these rows and, for a category, the code that each class stands for."""
    kind = x._table.columns[name].kind
    if kind.has_levels:
        return as_classes(x._table.codes_of(name)[x._rows], kind)
    return Target(x._cells(name).values, 0, kind), None


def as_classes(codes: Array, kind: Kind = Kind.CATEGORY) -> tuple[Target, Array]:
    occurs = np.bincount(codes) > 0
    return Target((occurs.cumsum() - 1).take(codes), int(occurs.sum()), kind), np.flatnonzero(
        occurs
    )
