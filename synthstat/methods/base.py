"""The contracts that methods fulfil: `Method` for one column, and `JointMethod` for several."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Codec
from synthstat.core.data.column import REGULAR
from synthstat.core.data.table import Table
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Role, Traits


class MethodBase:
    """What a plan needs to know about any way of making columns."""

    role: ClassVar[Role] = Role.MODELLED

    @property
    def name(self) -> str:
        """This is the name in plans and sidecars: the class's, in lower case."""
        return type(self).__name__.lower()

    @property
    def traits(self) -> Traits:
        """A subclass states its own, as in `traits = Traits(takes_weights=True)`."""
        return Traits()

    def inputs(self, columns: Names) -> Names:
        """Say which of the table's columns must be made first."""
        return ()

    def partners(self) -> Names:
        """Name the columns that are drawn together with each column that has this method."""
        return ()

    def adjust_plan(self, draft: "PlanDraft") -> None:
        """Change the methods or the order of the columns, before they are settled."""

    def suited_to(self, table: Table, name: Name) -> "MethodBase":
        """Give the method that does the work for this column, if it is another."""
        return self

    @property
    def is_block(self) -> bool:
        """This says whether all the columns that have this method are drawn together."""
        return False


@dataclass(repr=False, kw_only=True)
class PlanDraft:
    """The plan while methods may still change it, through `methods`, `codecs`, `late` and `notes`.

    `free` are the columns that have the `default` method because the user gave them no other, and
    `fixed` those under a `Fixed` rule. `has_order` says that the user set an order or predictors.
    """

    methods: dict[Name, MethodBase]
    codecs: dict[Name, Codec]
    default: MethodBase
    fallback: MethodBase
    free: set[Name]
    fixed: set[Name]
    strata: Names
    proper: bool
    has_weighted_models: bool
    has_order: bool
    late: Names = ()  # to be visited after the others, in this order
    notes: list[Note] = field(default_factory=list)

    def hand_over(self, names: Sequence[Name]) -> None:
        self.methods |= dict.fromkeys(names, self.fallback)


class Sampler(Protocol):
    """A fitted model of one column. It may have `notes`: sentences or `Note`s for the user."""

    def draw(self, x: Predictors, rng: Rng) -> Array:
        """Draw a class or a number for each row of `x`."""


class Method(MethodBase, ABC):
    """A way to draw one column given others. Subclass it and write `fit`.

    synthstat deals with missing values, special codes, rules and dtypes. Take all randomness from
    `rng`.
    """

    @abstractmethod
    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """Learn from the original data."""

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """Draw a model from its posterior; unless overridden, by fitting to a bootstrap sample."""
        rows = bootstrap(len(x), rng)
        return self.fit(x.take(rows), y.take(rows), rng)

    def objection(self, y: Target) -> str | None:
        """Say why the method does not suit this column, in words that follow "it", if so."""
        return None

    def objection_to_inputs(self, name: Name, x: Predictors, y: Target) -> str | None:
        """Say why the columns that `inputs` names do not suit the method, if so."""
        return None

    def state_model(self) -> "Method | None":
        """Give the method that decides whether a number is missing or special; "auto" if None."""
        return None


class JointSampler(Protocol):
    """A fitted model of several columns. It may have `notes`, as a `Sampler` may."""

    def draw(self, x: Predictors, rng: Rng) -> pd.DataFrame | Sequence[Cells]:
        """Draw the columns for each row of `x`, as a table like `block.to_frame()`."""


@runtime_checkable
class WholeSetSampler(Protocol):
    """A joint sampler that does better when it makes all the rows of a set at once."""

    def draw_all(self, x: Predictors, rng: Rng, is_aligned: bool) -> Sequence[Cells]:
        """`is_aligned` says that the rows are the real ones, as they are if a column is kept."""


Reviewer = Callable[[Predictors, bool], Sequence[str | Note]]


class JointMethod(MethodBase, ABC):
    """A way to draw several columns at once. Subclass it and write `fit`.

    All the columns that are given it form one block, which is made before the other columns.
    """

    @abstractmethod
    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        """Learn the columns of `block` from the original data, given those of `x`."""

    def fit_proper(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        """Draw a model from its posterior; unless overridden, by fitting to a bootstrap sample."""
        rows = bootstrap(len(x), rng)
        return self.fit(x.take(rows), block.take(rows), rng)

    def objection(self, block: Predictors) -> str | None:
        """Say why the method does not suit these columns, in words that follow "it", if so."""
        return None

    def reviewer(self, real: Predictors) -> Reviewer | None:
        """Give a function that makes notes on a finished block, told if its rows are the real."""
        return None

    @property
    def is_block(self) -> bool:
        return not self.partners()


def bootstrap(size: int, rng: Rng) -> Array:
    return np.sort(rng.integers(size, size=size))


def needs_numbers(y: Target) -> str | None:
    return "needs numbers or dates" if y.n_classes else None


def needs_categories(y: Target) -> str | None:
    return None if y.n_classes else "needs a categorical column"


def states_of(x: Predictors, name: Name, method: Method) -> Array:
    """Give the state of each cell. The method itself models only those that are regular."""
    column = x.table.columns[name]
    if column.kind.has_levels and not method.traits.models_missing_apart:
        return np.full(len(x), REGULAR, np.int32)
    return column.states(x.cells(name))
