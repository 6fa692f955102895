"""Turn predictors into the sparse matrix of a regression."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from synthstat.core.data.column import REGULAR, Column
from synthstat.core.data.table import Table
from synthstat.core.errors import listing
from synthstat.core.types import Array, Name, Names

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_RARE = 3  # a level with fewer rows would be fitted exactly, and so reveal them
_MOST_LEVELS = 500
_COLLINEAR = 1e-9


@dataclass(frozen=True)
class _Term:
    """Where a predictor goes in the matrix; -1 is nowhere."""

    name: Name
    slope: int
    indicators: Array  # by level, or by state of a number


class Design:
    """A constant, then for each predictor its z-score and the indicators of its levels."""

    def __init__(self) -> None:
        self._terms: list[_Term] = []
        self.width = 1
        self.notes: list[str] = []

    @classmethod
    def complete(cls, table: Table, names: Names) -> Self:
        """With an indicator for all that the schema allows."""
        design = cls()
        for name in names:
            design._add(table.columns[name], np.arange(_n_levels(table.columns[name])))
        return design

    @classmethod
    def plain(cls, table: Table, names: Names) -> Self:
        """The same span, without the indicator of regular numbers that the constant implies."""
        design = cls()
        for column in (table.columns[name] for name in names):
            design._add(column, np.arange(_n_levels(column)) - (not column.kind.has_levels))
        return design

    @classmethod
    def estimable(cls, table: Table, names: Names, rows: Array) -> Self:
        """With only what these rows can estimate: rare levels pooled, nothing collinear."""
        design, pooled = cls(), []
        for name in names:
            column = table.columns[name]
            levels = column.classes(table.cells[name][rows])
            counts = np.bincount(levels, minlength=_n_levels(column))
            indicator = _indicators(counts, has_slope=not column.kind.has_levels)
            design._add(column, indicator)
            if np.count_nonzero(counts) > indicator.max() + 2:
                pooled.append(name)
        if pooled:
            design.notes.append(f"Rare levels of {listing(pooled)} were pooled in its model.")
        design._drop_collinear(table, rows)
        return design

    def matrix(self, table: Table, rows: Array) -> "csr_array":
        from scipy.sparse import csr_array

        places, values = [np.zeros(len(rows), np.int32)], [np.ones(len(rows))]
        for term in self._terms:
            column, cells = table.columns[term.name], table.cells[term.name][rows]
            if term.slope >= 0:
                places.append(np.broadcast_to(np.int32(term.slope), len(rows)))
                values.append(column.standardised(cells))
            indicators = term.indicators[column.classes(cells)]
            if indicators.max(initial=-1) >= 0:
                places.append(indicators)
                values.append(values[0])
        place, value = np.array(places).T, np.array(values).T
        used = place >= 0
        starts = np.append(0, used.sum(axis=1).cumsum())
        return csr_array((value[used], place[used], starts), shape=(len(rows), self.width))

    def _add(self, column: Column, indicator: Array) -> None:
        slope = -1 if column.kind.has_levels else self.width
        first = self.width + (slope >= 0)
        places = np.where(indicator >= 0, first + indicator, -1).astype(np.int32)
        self._terms.append(_Term(column.name, slope, places))
        self.width = first + int(indicator.max()) + 1

    def _drop_collinear(self, table: Table, rows: Array) -> None:
        """Keep each column of the matrix unless those before it already explain it."""
        from synthstat.kernels.regression import independent_columns

        kept = independent_columns(self.matrix(table, rows), _COLLINEAR)
        place = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)
        lost = [
            term.name
            for term in self._terms
            if not np.append(kept, True)[[term.slope, *term.indicators]].all()
            and np.ptp(table.codes_of(term.name)[rows])
        ]
        if lost:
            self.notes.append(
                f"Terms of {listing(lost)} are collinear with other predictors, and were left out "
                "of its model."
            )
        self._terms = [_Term(t.name, int(place[t.slope]), place[t.indicators]) for t in self._terms]
        self.width = int(kept.sum())


def _n_levels(column: Column) -> int:
    return column.n_codes if column.kind.has_levels else 2 + len(column.specials)


def _indicators(counts: Array, has_slope: bool) -> Array:
    """Each level's indicator. The commonest has none; the rare share one if enough rows do."""
    by_size = np.argsort(-counts, kind="stable")
    baseline = REGULAR if has_slope and counts[REGULAR] else by_size[0]
    common = by_size[(counts[by_size] >= _RARE) & (by_size != baseline)][:_MOST_LEVELS]
    indicator = np.full(len(counts), -1)
    indicator[common] = np.arange(len(common))
    rare = (indicator < 0) & (np.arange(len(counts)) != baseline)
    if counts[rare].sum() >= _RARE:
        indicator[rare] = len(common)
    return indicator
