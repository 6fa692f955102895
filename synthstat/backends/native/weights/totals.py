"""The weighted totals and shares that a synthetic table is to have."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from synthstat.backends.native.weights.calibration import Margin
from synthstat.core.crosstab import CrossTable
from synthstat.core.data.table import Table
from synthstat.core.errors import PlanError, listing
from synthstat.core.notes import Note, caution
from synthstat.core.sampling import effective_size
from synthstat.core.types import Array, Names

_UNEXPLAINED = 0.1
_EXPOSING_SIZE = 5
_LEAST_SHIFT = 0.02


class Totals:
    """The weighted totals that the levels of some columns are to have."""

    def __init__(
        self, names: Names, known: Mapping[Names, float] | None, real: Table, weights: Array
    ) -> None:
        self.names, amounts = names, weights
        codes = [real.codes_of(name) for name in names]
        if known is not None:
            codes = [self._coded(real, j, known) for j in range(len(names))]
            amounts = np.array(list(known.values()), float)
        self._cells = CrossTable(codes, len(amounts))
        self._totals = np.bincount(self._cells.cell, amounts)
        self.grand, self.exposures = float(self._totals.sum()), list[Note]()
        if (
            names
            and known is None
            and (few := np.count_nonzero(self._cells.counts < _EXPOSING_SIZE))
        ):
            message = (
                f"{few} groups of {listing(names)} have fewer than {_EXPOSING_SIZE} rows, so their "
                "totals give away real weights. Use coarser groups."
            )
            self.exposures.append(caution(None, "copies_records", message))
        if lacking := np.count_nonzero((self._levels(real) < 0) & (weights > 0)):
            raise PlanError(
                f"`calibrate` has no total for the levels of {listing(names)} in {lacking} "
                "original rows. Give every level one, with None for a gap."
            )

    def _coded(self, real: Table, position: int, known: Mapping[Names, float]) -> Array:
        column = real.columns[self.names[position]]
        levels = pd.Series([level[position] for level in known], dtype=object)
        cells, unfit = column.codec.convert(levels)
        if unfit.any():  # text files and R spell a numeric level as text
            numeric = pd.to_numeric(levels, errors="coerce")
            cells, unfit = column.codec.convert(levels.mask(unfit & numeric.notna(), numeric))
        codes = column.codes(cells)
        if (unfit := unfit | column.cells_of(codes).differs_from(cells)).any():
            raise PlanError(
                f"`calibrate` gives a total for {levels[unfit].iloc[0]!r}, which is no value of "
                f"{column.name!r}. Check the spelling and the type."
            )
        return codes

    def _levels(self, table: Table) -> Array:
        return self._cells.find([table.codes_of(name) for name in self.names], table.size)

    def mean_weights(self, table: Table) -> Array:
        means = np.append(self._totals / self._cells.counts, self.grand / len(self._cells.cell))
        return means[self._levels(table)]

    def doubts(self, weights: Array) -> list[Note]:
        """Whether these columns, taken as the design, fail to account for the real weights."""
        within = (weights - (self._totals / self._cells.counts)[self._cells.cell]).var()
        if within <= _UNEXPLAINED * weights.var() + 1e-12 * weights.mean() ** 2:
            return []
        message = (
            f"{listing(self.names)} explain only {1 - within / weights.var():.0%} of the variance "
            "of the real weights, so recomputed ones correct less. Add columns to `design`."
        )
        return [Note(None, "design_incomplete", message)]

    def margin(self, table: Table, weights: Array, grand: float, notes: list[Note]) -> Margin:
        """Levels that one table lacks cannot be met; the others then make up the grand total."""
        level = self._levels(table)
        sums = np.bincount(level[level >= 0], weights[level >= 0], len(self._totals))
        totals, strays = self._totals * (sums > 0), weights[level < 0].sum()
        if (absent := np.count_nonzero(totals < self._totals)) or strays:
            message = (
                f"{absent} group(s) of {listing(self.names)} have no synthetic row, and "
                f"{np.count_nonzero(level < 0)} rows are in a group that the original lacks, so "
                "the totals of all its groups are scaled, and not exact. Use coarser groups."
            )
            notes.append(caution(None, "totals_not_met", message))
        totals = np.append(totals, strays / weights.sum() * self.grand)
        return Margin(level % len(totals), totals * (grand / (totals.sum() or 1)))


def shifted_margins(real: Table, weights: Array, table: Table, made: Array) -> list[Note]:
    """Name the categories whose shares miss the weighted original's by far more than chance."""
    noise, notes = (1 / effective_size(weights) + 1 / effective_size(made)) ** 0.5, []
    for name in (name for name, column in real.columns.items() if column.kind.has_levels):
        wanted, found = (
            np.bincount(t.codes_of(name), w / w.sum(), real.columns[name].n_codes)
            for t, w in ((real, weights), (table, made))
        )
        allowed = np.maximum(4 * noise * np.sqrt(wanted * (1 - wanted).clip(min=0)), _LEAST_SHIFT)
        if (np.abs(found - wanted) > allowed).any():
            message = (
                "Its shares miss the weighted original's. Small leaves undo unequal weights only "
                'in part: raise `minbucket`, use "ctree", visit it earlier, or `calibrate` on it.'
            )
            notes.append(caution(name, "totals_not_met", message))
    return notes
