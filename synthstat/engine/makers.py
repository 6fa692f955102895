"""A fitted step, which fills its columns of a synthetic table and applies their fixed values."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from synthstat.core.codecs import Cells
from synthstat.core.column import REGULAR
from synthstat.core.notes import Note
from synthstat.core.table import Table
from synthstat.core.types import Array, Name, Rng
from synthstat.engine.column_model import ColumnModel
from synthstat.engine.strata import Strata
from synthstat.methods import Method, Passive, Predictors
from synthstat.methods.contract import JointMethod, bootstrap
from synthstat.methods.smoothing import SMOOTHERS
from synthstat.plan import Plan, Step
from synthstat.plan.training import fires, fixed_cell, free_rows


class Maker(ABC):
    def __init__(self, step: Step, plan: Plan, original: Table, strata: Strata) -> None:
        self.step, self._plan, self._original, self._strata = step, plan, original, strata
        self.notes: list[Note] = []

    @abstractmethod
    def draw(self, table: Table, rows: Array, rng: Rng) -> None: ...

    def _fill(self, table: Table, name: Name, rows: Array, cells: Cells) -> None:
        for rule in self._plan._fixed(name):
            cells[fires(rule, table, rows)] = fixed_cell(rule, table.columns[name].codec)
        table.fill(name, rows, cells)

    def _note(self, messages: list[str]) -> None:
        self.notes += [Note(self.step.columns[0], "model", message) for message in messages]


class Conditional(Maker):
    """One column by a `Method`, with a model for each stratum."""

    def __init__(self, step: Step, plan: Plan, original: Table, strata: Strata, rng: Rng) -> None:
        super().__init__(step, plan, original, strata)
        assert isinstance(step.method, Method)
        self._name, self._column = step.columns[0], original.columns[step.columns[0]]
        self._models = {}
        for stratum, rows in strata.split(original, original.all_rows(), step.stratified):
            rows = free_rows(plan._fixed(self._name), original, rows.astype(np.uint32))
            # A row that a rule has moved to another group does not show what belongs there.
            real = original.unaltered(step.method._inputs(tuple(original.columns)), rows)
            x = Predictors(original, step.predictors, real if len(real) else rows)
            self._models[stratum] = ColumnModel(x, self._name, step.method, plan.proper, rng)
            self._note(self._models[stratum].notes)
        self._smoother = None
        if self._name in plan.smoothing:
            ordered = original.cells[self._name].values[self._regular_donors].astype(float)
            if len(ordered) and ordered[0] < ordered[-1]:
                self._smoother = SMOOTHERS[plan.smoothing[self._name]](ordered)

    @cached_property
    def _donors(self) -> Array:
        return free_rows(self._plan._fixed(self._name), self._original, self._original.all_rows())

    @cached_property
    def _regular_donors(self) -> Array:
        """In order of value."""
        rows = self._donors[self._is_regular(self._original, self._donors)]
        return rows[np.argsort(self._original.codes_of(self._name)[rows], kind="stable")]

    def _is_regular(self, table: Table, rows: Array) -> Array:
        return self._column.states(table.cells[self._name][rows]) == REGULAR

    def draw(self, table: Table, rows: Array, rng: Rng, keep_states: bool = False) -> None:
        """With `keep_states`, a regular value is replaced only by another."""
        stay = self._is_regular(table, rows) if keep_states else np.zeros(len(rows), bool)
        cells = self._column.blank(len(rows))
        for stratum, positions in self._strata.split(table, rows, self.step.stratified):
            x = Predictors(table, self.step.predictors, rows[positions])
            cells[positions] = self._models[stratum].draw(x, rng, stay[positions])
        self._fill(table, self._name, rows, self._smoothed(cells, rng))

    def copy_from(self, donors: Array, table: Table, rows: Array) -> None:
        self._fill(table, self._name, rows, self._original.cells[self._name][donors])

    def borrow(self, table: Table, rows: Array, rng: Rng, reach: float, gaps_too: bool) -> None:
        """Take real values from near the present ones: within a few ranks, up to all at reach 1."""
        ranked = self._regular_donors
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
        cells = self._smoothed(self._original.cells[self._name][donors], rng)
        self._fill(table, self._name, rows, cells)

    def _smoothed(self, cells: Cells, rng: Rng) -> Cells:
        if self._smoother:
            regular = self._column.states(cells) == REGULAR
            moved = self._smoother(cells.values[regular].astype(float), rng)
            cells.values[regular] = self._column.regular_values(moved)
        return cells


class Joint(Maker):
    def __init__(self, step: Step, plan: Plan, original: Table, strata: Strata, rng: Rng) -> None:
        super().__init__(step, plan, original, strata)
        assert isinstance(step.method, JointMethod)
        self._samplers = {}
        for stratum, rows in strata.split(original, original.all_rows(), step.stratified):
            rows = (rows[bootstrap(len(rows), rng)] if plan.proper else rows).astype(np.uint32)
            x, block = (
                Predictors(original, names, rows) for names in (step.predictors, step.columns)
            )
            self._samplers[stratum] = step.method._fit(x, block, rng)
            self._note(getattr(self._samplers[stratum], "notes", []))

    def draw(self, table: Table, rows: Array, rng: Rng) -> None:
        for stratum, positions in self._strata.split(table, rows, self.step.stratified):
            x = Predictors(table, self.step.predictors, rows[positions])
            drawn = self._samplers[stratum].draw(x, rng)
            for name, cells in zip(self.step.columns, drawn, strict=True):
                self._fill(table, name, rows[positions], cells)


class Computed(Maker):
    def draw(self, table: Table, rows: Array, rng: Rng) -> None:
        assert isinstance(self.step.method, Passive)
        name, inputs = self.step.columns[0], table.operands(self.step.predictors, rows)
        cells = self.step.method._compute(name, table.columns[name].codec, inputs, len(rows))
        self._fill(table, name, rows, cells)


def fit_maker(step: Step, plan: Plan, original: Table, strata: Strata, rng: Rng) -> Maker:
    if isinstance(step.method, Passive):
        return Computed(step, plan, original, strata)
    kind = Joint if isinstance(step.method, JointMethod) else Conditional
    return kind(step, plan, original, strata, rng)
