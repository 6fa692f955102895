"""Fitted steps that make several columns at once."""

from collections.abc import Sequence

import numpy as np

from synthstat.backends.native.fitted_steps import Maker, Source
from synthstat.core.data.codecs import Cells
from synthstat.core.data.table import Table
from synthstat.core.notes import Note
from synthstat.core.types import Array, Rng
from synthstat.methods import IPSO, Predictors
from synthstat.methods.base import BlockSampler, JointMethod
from synthstat.methods.joint.ipso.review import Review
from synthstat.methods.joint.ipso.sampler import Exact
from synthstat.plan import Keep, Step


class Joint(Maker):
    def __init__(self, step: Step, source: Source, rng: Rng) -> None:
        super().__init__(step, source)
        method, original = step.method, source.original
        assert isinstance(method, JointMethod)
        fit = method._fit_proper if source.plan.proper else method._fit
        self._samplers = {}
        for stratum, rows in self._strata.split(original, original.all_rows(), step.stratified):
            x = source.predictors(step.predictors, rows.astype(np.uint32))
            if x._weights is not None and not method._takes_weights:
                x = x._resampled(rng)[0]
            self._samplers[stratum] = fit(x, x._with(step.columns), rng)
            self.notes += self._as_notes(getattr(self._samplers[stratum], "notes", []))

    def draw(self, table: Table, rows: Array, rng: Rng) -> None:
        for stratum, positions in self._strata.split(table, rows, self.step.stratified):
            x = Predictors(table, self.step.predictors, rows[positions])
            drawn = self._draw(self._samplers[stratum], x, len(rows) == table.size, rng)
            for name, cells in zip(self.step.columns, drawn, strict=True):
                self._fill(table, name, rows[positions], self._smoothed(name, cells, rng))

    def _draw(
        self, sampler: BlockSampler, x: Predictors, is_all: bool, rng: Rng
    ) -> Sequence[Cells]:
        return sampler.draw(x, rng)

    def _as_notes(self, messages: Sequence[str]) -> list[Note]:
        return [Note(name, "model", text) for text in messages for name in self.step.columns]


class ExactJoint(Joint):
    """IPSO is exact only over a whole table, and what stays exact in the end is measured."""

    def __init__(self, step: Step, source: Source, rng: Rng) -> None:
        super().__init__(step, source, rng)
        assert isinstance(step.method, IPSO)
        real = source.predictors(step.columns, source.original.all_rows())
        self._review = Review(step.method, real)

    def _draw(
        self, sampler: BlockSampler, x: Predictors, is_all: bool, rng: Rng
    ) -> Sequence[Cells]:
        assert isinstance(sampler, Exact)
        return (
            sampler.draw_all(x, rng, self._is_aligned(x._table)) if is_all else sampler.draw(x, rng)
        )

    def _is_aligned(self, table: Table) -> bool:
        """Whether the rows are the original's, in their order."""
        kept, real = self._plan._made_by(Keep), self._original
        shared = {*kept, *self.step.predictors, *self._plan.strata}
        if not kept or table.size != real.size:
            return False
        return not any(table.cells[name].differs_from(real.cells[name]).any() for name in shared)

    def review(self, table: Table) -> list[Note]:
        block = Predictors(table, self.step.columns, table.all_rows())
        return self._as_notes(self._review.notes(block, self._is_aligned(table)))
