"""A fitted step that makes several columns at once."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import pandas as pd

from synthstat.backends.native.column_model import as_notes, checked_fit
from synthstat.backends.native.fitted_steps import FittedStep, Source
from synthstat.core.data.codecs import Cells
from synthstat.core.data.table import Table
from synthstat.core.errors import PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.base import JointMethod, WholeSetSampler
from synthstat.methods.predictors import Predictors
from synthstat.plan import Step


class Joint(FittedStep):
    def __init__(self, step: Step, source: Source, rng: Rng) -> None:
        super().__init__(step, source)
        assert isinstance(step.method, JointMethod)
        self._what = f"The method {step.method.name!r} for {listing(step.columns)}"
        self._samplers, original = {}, source.original
        for stratum, rows in self._strata.split(original, original.all_rows(), step.stratified):
            method = deepcopy(step.method)  # what `fit` stores on it must not reach the plan
            x = source.predictors(step.predictors, rows.astype(np.uint32))
            if x.weights is not None and not method.traits.takes_weights:
                x = x.resampled(rng)[0]
            fit = method.fit_proper if source.plan.proper else method.fit
            sampler = checked_fit(self._what, fit, x, x.with_columns(step.columns), rng)
            self._samplers[stratum] = sampler
            self.notes += as_notes(getattr(sampler, "notes", ()), step.columns)
        self._reviewer = step.method.reviewer(source.predictors(step.columns, original.all_rows()))

    @property
    def losses(self) -> list[tuple[float, float]]:
        return [pair for one in self._samplers.values() for pair in getattr(one, "losses", ())]

    def draw(self, table: Table, rows: Array, rng: Rng) -> None:
        for stratum, positions in self._strata.split(table, rows, self.step.stratified):
            x, sampler = (
                Predictors(table, self.step.predictors, rows[positions]),
                self._samplers[stratum],
            )
            drawn: pd.DataFrame | Sequence[Cells]
            if len(rows) == table.size and isinstance(sampler, WholeSetSampler):
                drawn = sampler.draw_all(x, rng, self._is_aligned(table))
            else:
                drawn = sampler.draw(x, rng)
            if isinstance(drawn, pd.DataFrame):
                drawn = [self._encoded(drawn, name, len(x)) for name in self.step.columns]
            for name, cells in zip(self.step.columns, drawn, strict=True):
                self._fill(table, name, rows[positions], self._smoothed(name, cells, rng))

    def _encoded(self, drawn: pd.DataFrame, name: Name, size: int) -> Cells:
        """A table comes from a user's own method, so it is checked."""
        if name not in drawn or len(drawn) != size:
            raise PlanError(f"{self._what} must draw each of its columns for each row of `x`.")
        codec = self._original.columns[name].codec
        cells, unfit = codec.convert(drawn[name])
        if unfit.any():
            raise PlanError(
                f"{self._what} drew {unfit.sum()} values that are not among the levels of {name!r} "
                f"or do not fit its dtype, {codec.plain_dtype}. Draw values like the original's."
            )
        return cells

    def _is_aligned(self, table: Table) -> bool:
        """Say whether the rows are the original's, in their order."""
        kept, real = self._plan.kept, self._original
        shared = {*kept, *self.step.predictors, *self._plan.strata}
        if not kept or table.size != real.size:
            return False
        return not any(table.cells[name].differs_from(real.cells[name]).any() for name in shared)

    def review(self, table: Table) -> list[Note]:
        if self._reviewer is None:
            return []
        block = Predictors(table, self.step.columns, table.all_rows())
        return as_notes(self._reviewer(block, self._is_aligned(table)), self.step.columns)
