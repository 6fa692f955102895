"""Give a finished synthetic table its survey weights."""

import numpy as np
import pandas as pd

from synthstat.backends.native.weights.calibration import Margin, rake, round_keeping_totals
from synthstat.backends.native.weights.totals import Totals, shifted_margins
from synthstat.core.data.codecs import Cells, Numbers
from synthstat.core.data.table import Table
from synthstat.core.errors import PlanError, listing
from synthstat.core.notes import Note, caution
from synthstat.core.parallel.chunks import Chunk
from synthstat.core.types import Array, Rng
from synthstat.methods.traits import Role
from synthstat.plan import Planned

_JITTER = 0.1
_LEAST_MEAN_UNITS = 2  # below this, rounding to the column's precision would flatten the weights
_TOLERABLE_ROUNDING = 0.01
_STRAINED = 5  # the factor by which calibration may change a weight without a note


class Weighting:
    def __init__(self, planned: Planned) -> None:
        weights, real, table = planned.plan.weights, planned.weights, planned.table
        assert weights is not None and real is not None
        self.name, self._strategy = weights.column, weights.strategy
        codec = planned.codecs[self.name]
        assert isinstance(codec, Numbers)
        self._codec, self._real, self._table = codec, real, table
        self._weighs_models = weights.weighs_models
        self._is_formula = self.name in planned.plan.with_role(Role.COMPUTED)
        self._design = Totals(weights.design, None, table, real)
        self._margins = [Totals(n, known, table, real) for n, known in weights.calibrate.items()]
        self._notes = self._design.doubts(real) if weights.design else []
        self._notes += [note for t in (self._design, *self._margins) for note in t.exposures]
        self.total = self._grand_total(list(weights.calibrate.values()))
        if self._strategy == "population" and self.total < 1.01 * np.count_nonzero(real):
            raise PlanError(
                f"The weights {self.name!r} add up to no more than the sample, so they do not give "
                'the size of the population. Use the strategy "sample", with `k`.'
            )

    def _grand_total(self, known: list[object]) -> float:
        """Known totals outrank the original's, whose shares are then kept."""
        stated = [t for t, given in zip(self._margins, known, strict=True) if given is not None]
        for totals in stated:
            if not totals.grand or abs(totals.grand - stated[0].grand) > 1e-6 * totals.grand:
                raise PlanError(
                    f"The totals in `calibrate` add up to {stated[0].grand:,.10g} for "
                    f"{listing(stated[0].names)} and to {totals.grand:,.10g} for "
                    f"{listing(totals.names)}. Make them agree, and positive."
                )
        return (stated or [self._design])[0].grand

    def series(
        self, table: Table, chunk: Chunk, is_given: bool, rng: Rng
    ) -> tuple[pd.Series, list[Note]]:
        """Rows that the user has given are no sample of the population, and keep their scale."""
        notes = list(self._notes)
        weights, margins = self._start(table, is_given, rng, notes), []
        if not is_given and not self._is_formula:
            weights *= self._share(chunk) / weights.sum()
        if is_given:
            message = "Given rows are no sample of the population, so they are not calibrated."
            if self._margins:
                notes.append(caution(self.name, "totals_not_met", message))
        elif self._margins:
            margins = [totals.margin(table, weights, self.total, notes) for totals in self._margins]
            weights = self._calibrated(weights, margins, notes)
        elif self._strategy == "design":
            margins = [self._design.margin(table, weights, weights.sum(), [])]
        whole = Margin(np.zeros(table.size, np.int64), weights.sum(keepdims=True))
        stored = self._stored(weights, margins or [whole], rng, notes)
        self._check(stored.to_numpy(float), margins, notes)
        if self._strategy == "design" and np.isin(stored, self._real).mean() > 0.5:
            message = "The design gives most rows a real weight again, which may reveal its group."
            notes.append(caution(self.name, "copies_records", message))
        if self._weighs_models and not is_given:
            notes += shifted_margins(self._table, self._real, table, weights)
        return stored, notes

    def _share(self, chunk: Chunk) -> float:
        """Of the total. Where weights are rounded, so are the shares, lest the errors add up."""
        if chunk.size == chunk.k:
            return self.total
        ends, step = np.array([chunk.start, chunk.stop]) / chunk.k * self.total, self._codec.step
        if step and self._strategy == "column" and self.total / chunk.k >= _LEAST_MEAN_UNITS * step:
            ends = np.rint(ends / step) * step
        return float(ends[1] - ends[0])

    def _start(self, table: Table, is_given: bool, rng: Rng, notes: list[Note]) -> Array:
        even = np.full(table.size, self._real.mean(), float)
        if self._strategy == "design" and is_given:
            return self._design.mean_weights(table)
        if self._strategy == "design":
            return rake(even, [self._design.margin(table, even, self.total, notes)])
        if self._strategy != "column":
            return even
        drawn = table.cells[self.name].values.astype(float).clip(min=0)
        if self._is_formula:
            return drawn if drawn.any() else even
        # A real weight can be a fingerprint, so none is handed on as it is.
        return (drawn if drawn.any() else even) * rng.uniform(1 - _JITTER, 1 + _JITTER, table.size)

    def _calibrated(self, weights: Array, margins: list[Margin], notes: list[Note]) -> Array:
        raked = rake(weights, margins)
        used = (weights > 0) & (raked > 0)
        factors = raked[used] / weights[used] * weights.sum() / self.total
        if len(factors) and max(factors.max(), 1 / factors.min()) > _STRAINED:
            message = (
                f"Calibration changes some weights more than {_STRAINED}-fold, which makes "
                "estimates noisy. Use fewer or coarser margins."
            )
            notes.append(Note(self.name, "weights_strained", message))
        return raked

    def _stored(
        self, weights: Array, margins: list[Margin], rng: Rng, notes: list[Note]
    ) -> pd.Series:
        """At the column's precision, unless that is too coarse for these weights."""
        codec, step = self._codec, self._codec.step
        rounded: Array | None = None
        is_free = not any(totals.names for totals in (self._design, *self._margins))
        if step and is_free and not np.ptp(weights):
            equal = np.rint(weights / step) * step
            rounded = equal if abs(equal[0] / weights[0] - 1) <= _TOLERABLE_ROUNDING else None
        elif step and weights.mean() >= _LEAST_MEAN_UNITS * step:
            rounded = round_keeping_totals(weights / step, margins, rng) * step
        gaps = np.zeros(len(weights), bool)
        if rounded is not None and np.allclose(snapped := codec.snap(rounded), rounded, 1e-6, 0):
            return codec.decode(Cells(snapped, gaps))
        if not codec.is_whole:
            return codec.decode(Cells(weights, gaps))
        message = f"These weights do not fit the dtype {codec.plain_dtype}, so they are floats."
        notes.append(Note(self.name, "dtype_widened", message))
        return pd.Series(weights)

    def _check(self, weights: Array, margins: list[Margin], notes: list[Note]) -> None:
        for totals, margin in zip(self._margins, margins, strict=False):
            if not totals.names:
                continue
            misses = np.abs(margin.sums(weights) - margin.totals)
            if (misses > np.maximum(1e-6 * margin.totals, 0.999 * self._codec.step)).any():
                message = (
                    f"The weighted totals of {listing(totals.names)} are off by up to "
                    f"{misses.max():.3g}: the margins conflict, or the weights are too coarse."
                )
                notes.append(caution(self.name, "totals_not_met", message))
