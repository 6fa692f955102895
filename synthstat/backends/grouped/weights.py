"""Survey weights for groups. Totals count rows, and what is constant within a group stays so."""

from dataclasses import replace

import numpy as np
import pandas as pd

from synthstat.backends.grouped.levels import Forest, internal, numbers, table_of
from synthstat.backends.grouped.planning import Design, UnsuitedToGroups
from synthstat.backends.native.weights import Weighting
from synthstat.core.data.codecs import Numbers, codec_for
from synthstat.core.data.grouping import crossed, first_rows
from synthstat.core.data.table import Table
from synthstat.core.errors import listing, require_columns
from synthstat.core.notes import Note, caution
from synthstat.core.parallel.chunks import Chunk
from synthstat.core.types import Array, Rng
from synthstat.plan import Plan
from synthstat.plan.weight_roles import real_weights

_SWEEPS, _CLOSE, _TOLERABLE = 500, 1e-7, 0.01


class GroupWeights:
    """The weight is constant within the rows of level `home`. It is for those of `level`."""

    def __init__(self, design: Design, plan: Plan) -> None:
        assert design.weights is not None
        self._asked, self.name = design.weights, design.weights.column
        homes = [i for i, split in enumerate(design.tree) if self.name in split.columns]
        if len(homes) > 1:
            tables = listing(design.tree[i].name for i in homes)
            raise UnsuitedToGroups(
                f"The tables {tables} each have a weight {self.name!r}. Rename one."
            )
        self.home = homes[0]
        self.level = self.home if design.is_linked else len(design.tree) - 1
        if self._asked.strategy == "population" and design.is_linked and self.level:
            raise UnsuitedToGroups('The strategy "population" needs weights in the top table.')
        codec = codec_for(design.tree[self.level].frame([self.name])[self.name])
        self.real = real_weights(self.name, codec)
        assert isinstance(codec, Numbers)
        self._codec, level = codec, design.real.levels[self.level]
        self._names = [n for n in design.visible(self.level) if n in level.columns | level.context]
        self._names = [name for name in self._names if not str(name).startswith(internal()[0])]
        require_columns(self._asked.other_columns, self._names, "`weights`")
        planned, table = design.planned[self.level], self._table(design.real)
        table.units = design.real.roots(self.level)
        self._weighting = Weighting(
            replace(planned, plan=plan, codecs={self.name: codec}, table=table, weights=self.real)
        )
        self.total = self._weighting.total

    def for_models(self, real: Forest, number: int) -> Array | None:
        """A row weighs as much as its ancestor with a weight, or as the mean of its descendants."""
        if not self._asked.weighs_models:
            return None
        line = [self.level]
        while (parent := real.levels[line[-1]].parent) is not None:
            line.append(parent)
        line += [] if (calendar := real.levels[self.level].calendar) is None else [calendar]
        if number not in line:
            above = self.for_models(real, real.levels[number].parent or 0)
            return None if above is None else above[real.parts[number].parents]
        rows, size = (
            real.rows_in(number, self.level, real.parts[self.level]),
            real.parts[number].size,
        )
        counts = np.bincount(rows, minlength=size)
        means = np.bincount(rows, self.real, size) / counts.clip(min=1)
        return np.where(counts > 0, means, self.real.mean())

    def _table(self, forest: Forest) -> Table:
        part = forest.parts[self.level]
        columns = [forest.column(self.level, name) for name in self._names]
        return table_of(columns, forest.seen_from(self.level, part, self._names), part.size)

    def series(self, forest: Forest, chunk: Chunk, rng: Rng) -> tuple[pd.Series, list[Note]]:
        table = self._table(forest)
        series, notes = self._weighting.series(table, chunk, False, rng)
        units = forest.rows_in(self.home, self.level, forest.parts[self.level])
        by_row, units = series.to_numpy(float), np.unique(units, return_inverse=True)[1]
        weights = by_row[first_rows(units)]
        if (weights[units] == by_row).all():
            return series, notes
        weights, miss = self._integrated(table, weights, units, by_row)
        if miss > _TOLERABLE:
            message = "Weights that are constant within groups cannot meet all the totals."
            notes.append(caution(self.name, "totals_not_met", message))
        if np.allclose(self._codec.snap(by_row), by_row, 1e-9, 0):
            return self._codec.decode(numbers(self._codec.snap(weights)[units])), notes
        return pd.Series(weights[units]), notes

    def _integrated(
        self, table: Table, weights: Array, units: Array, by_row: Array
    ) -> tuple[Array, float]:
        """Scale each group by the mean of its rows' factors, until the totals are as `by_row`."""
        margins, sizes, miss = [], np.bincount(units), 0.0
        for names in (self._asked.design, *self._asked.calibrate):
            cells = np.zeros(table.size, np.int64)
            for name in names:
                cells = crossed(cells, table.codes_of(name))
            margins.append((cells, np.bincount(cells, by_row) + 1e-300))
        for _ in range(_SWEEPS):
            miss = 0.0
            for cells, totals in margins:
                factors = np.log(totals / (np.bincount(cells, weights[units]) + 1e-300)).clip(-9, 9)
                weights = weights * np.exp(np.bincount(units, factors[cells]) / sizes)
                miss = max(miss, float(abs(factors).max()))
            if miss < _CLOSE:
                break
        return weights, miss
