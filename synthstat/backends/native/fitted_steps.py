"""A fitted step, which fills its columns of a synthetic table and applies their fixed values."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from synthstat.backends.native.column_model import ColumnModel
from synthstat.backends.native.strata import Strata
from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import REGULAR
from synthstat.core.data.grouping import crossed, first_rows
from synthstat.core.data.table import Table
from synthstat.core.notes import Note
from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.core.units import FEW, count_units
from synthstat.methods import Method, Passive, Predictors
from synthstat.methods.number_classes import NumberClasses
from synthstat.methods.predictors import target_of
from synthstat.methods.smoothing import SMOOTHERS, Smoother
from synthstat.plan import Plan, Step
from synthstat.plan.training_table import fires, fixed_cell, free_rows


@dataclass(frozen=True, repr=False)
class Source:
    """What every model is fitted to. `weights` are given only if the models are to use them."""

    plan: Plan
    original: Table
    strata: Strata
    weights: Array | None

    @cached_property
    def rows_by_stratum(self) -> list[Array]:
        """These are sorted out once, and not by each of the many fits."""
        found = self.strata.split(self.original, self.original.all_rows(), stratified=True)
        return [rows.astype(np.uint32) for _, rows in found]

    def predictors(self, names: Names, rows: Array) -> Predictors:
        """Leave out the rows of no weight, which would only seem to fill a leaf."""
        if self.weights is None:
            return Predictors(self.original, names, rows)
        if len(counted := rows[self.weights[rows] > 0]):
            return Predictors(self.original, names, counted, self.weights)
        return Predictors(self.original, names, rows)


class FittedStep(ABC):
    def __init__(self, step: Step, source: Source) -> None:
        self.step, self._plan, self._original = step, source.plan, source.original
        self._strata, self._source = source.strata, source
        self.notes: list[Note] = []

    @abstractmethod
    def draw(self, table: Table, rows: Array, rng: Rng) -> None: ...

    def review(self, table: Table) -> list[Note]:
        """Make notes on the finished table."""
        return []

    def _real_rows(self, name: Name) -> Array:
        """Give the rows whose values may be used: no rule fixes them, and they have some weight."""
        rows = free_rows(self._plan.fixed_rules(name), self._original, self._original.all_rows())
        return self._source.predictors((), rows).rows

    @cached_property
    def _smoothers(self) -> dict[Name, Smoother]:
        smoothed = (name for name in self.step.columns if name in self._plan.smoothing)
        return {name: found for name in smoothed if (found := self._smoother(name))}

    def _smoother(self, name: Name) -> Smoother | None:
        rows = self._real_rows(name)
        if (units := self._original.units) is not None:  # one person's repeats are no heap
            rows = rows[first_rows(crossed(units[rows], self._original.codes_of(name)[rows]))]
        cells = self._original.cells[name][rows]
        is_regular = self._original.columns[name].states(cells) == REGULAR
        ordered = np.sort(cells.values[is_regular]).astype(float)
        varies = len(ordered) and ordered[0] < ordered[-1]
        return SMOOTHERS[self._plan.smoothing[name]](ordered) if varies else None

    def _smoothed(self, name: Name, cells: Cells, rng: Rng) -> Cells:
        if name in self._smoothers:
            column = self._original.columns[name]
            regular = np.flatnonzero(column.states(cells) == REGULAR)
            drawn = cells.values[regular].astype(float)
            smooth = self._smoothers[name](drawn, rng)
            moved = smooth != drawn  # a value that stays must not pass through floats
            cells.values[regular[moved]] = column.regular_values(column.in_form(smooth[moved], rng))
        return cells

    def _fill(self, table: Table, name: Name, rows: Array, cells: Cells) -> None:
        for rule in self._plan.fixed_rules(name):
            cells[fires(rule, table, rows)] = fixed_cell(rule, table.columns[name].codec)
        table.fill(name, rows if len(rows) < table.size else slice(None), cells)


class Conditional(FittedStep):
    """One column by a `Method`, with a model for each stratum, or for `only` some.

    Each stratum has a random stream of its own, so strata can be fitted apart.
    """

    def __init__(
        self, step: Step, source: Source, branch: tuple[int, ...], only: Sequence[int] | None
    ) -> None:
        super().__init__(step, source)
        assert isinstance(step.method, Method)
        plan, original = source.plan, source.original
        self._name, self._column = step.columns[0], original.columns[step.columns[0]]
        self._models = {}
        strata = source.rows_by_stratum if step.stratified else [original.all_rows()]
        for stratum in range(len(strata)) if only is None else only:
            stop_if_cancelled()
            rows = free_rows(plan.fixed_rules(self._name), original, strata[stratum])
            # A row that a rule has moved to another group does not show what belongs there.
            real = original.unaltered(step.method.inputs(tuple(original.columns)), rows)
            x = source.predictors(step.predictors, real if len(real) else rows)
            rng = stream(*branch, stratum) if step.stratified else stream(*branch)
            self._models[stratum] = ColumnModel(x, self._name, step.method, plan.proper, rng)
            self.notes += self._models[stratum].notes

    def extend(self, other: Self) -> None:
        """Take over the models of further strata."""
        self._models |= other._models
        self.notes += other.notes

    @cached_property
    def _donors(self) -> Array:
        rows = self._real_rows(self._name)
        return rows[self._may_be_copied[rows]]

    @cached_property
    def _may_be_copied(self) -> Array:
        """This flags the original rows whose value the method could release, or one like it."""
        x = Predictors(self._original, (self._name,), self._original.all_rows())
        if not self.step.method.traits.hides_rare_values:
            return np.ones(len(x), bool)
        classes = self._column.classes(x.cells(self._name))
        return (count_units(classes, x.units) >= FEW)[classes]

    @cached_property
    def _number_classes(self) -> NumberClasses | None:
        """These give stand-ins for real numbers, if the method hides those."""
        x = Predictors(self._original, (), self._regular_donors)
        if not self.step.method.traits.hides_rare_values or self._column.kind.has_levels:
            return None
        if not len(x) or count_units(np.zeros(len(x), int), x.units)[0] < FEW:
            return None
        y = target_of(x, self._name)[0]
        return NumberClasses.of(y.values, x.units, x.weights_or_ones, y.ruler)[0]

    def _cells_like(self, donors: Array, rng: Rng) -> Cells:
        cells = self._original.cells[self._name][donors]
        if classes := self._number_classes:
            regular = self._column.states(cells) == REGULAR
            drawn = classes.draw(classes.encode(cells.values[regular]), rng)
            is_new = drawn != cells.values[regular]
            drawn[is_new] = self._column.regular_values(drawn[is_new].astype(float))
            cells.values[regular] = drawn
        return cells

    @cached_property
    def _regular_donors(self) -> Array:
        """These are in order of value."""
        rows = self._donors[self._is_regular(self._original, self._donors)]
        return rows[np.argsort(self._original.codes_of(self._name)[rows], kind="stable")]

    def _is_regular(self, table: Table, rows: Array) -> Array:
        return self._column.states(table.cells[self._name][rows]) == REGULAR

    def draw(self, table: Table, rows: Array, rng: Rng, keep_states: bool = False) -> None:
        """With `keep_states`, a regular value is replaced only by another."""
        stay = self._is_regular(table, rows) if keep_states else np.zeros(len(rows), bool)
        x = Predictors(table, self.step.predictors, rows)
        if self.step.stratified:
            cells = self._column.blank(len(rows))
            for stratum, positions in self._strata.split(table, rows, stratified=True):
                model = self._models[stratum]
                cells[positions] = model.draw(x.take(positions), rng, stay[positions])
        else:
            cells = self._models[0].draw(x, rng, stay)
        self._fill(table, self._name, rows, self._smoothed(self._name, cells, rng))

    def copy_from(self, donors: Array, table: Table, rows: Array, rng: Rng, exact: bool) -> None:
        """With `exact`, a number must be the donor's own even if the method would hide it."""
        donors, rows = donors[self._may_be_copied[donors]], rows[self._may_be_copied[donors]]
        cells = self._original.cells[self._name][donors] if exact else self._cells_like(donors, rng)
        self._fill(table, self._name, rows, cells)

    def borrow(self, table: Table, rows: Array, rng: Rng, reach: float, gaps_too: bool) -> None:
        """Take real values from near the present ones: within a few ranks, up to all at reach 1."""
        ranked = self._regular_donors
        if not len(self._donors):
            return
        if gaps_too or not len(ranked):
            donors = rng.choice(self._donors, len(rows))
        elif self._column.kind.has_levels:
            donors = rng.choice(ranked, len(rows))
        else:
            codes = self._original.codes_of(self._name)[ranked]
            current, width = table.codes_of(self._name)[rows], 1 + int(len(ranked) ** reach)
            low = (np.searchsorted(codes, current, "left") - width).clip(min=0)
            high = (np.searchsorted(codes, current, "right") + width).clip(max=len(ranked))
            donors = ranked[rng.integers(low, high)]
        cells = self._smoothed(self._name, self._cells_like(donors, rng), rng)
        self._fill(table, self._name, rows, cells)


class Computed(FittedStep):
    def draw(self, table: Table, rows: Array, rng: Rng) -> None:
        assert isinstance(self.step.method, Passive)
        name, inputs = self.step.columns[0], table.operands(self.step.predictors, rows)
        cells = self.step.method.compute(name, table.columns[name].codec, inputs, len(rows))
        self._fill(table, name, rows, cells)
