"""Sort rows into strata, pooling those that are too small for models of their own."""

from collections.abc import Iterator

import numpy as np

from synthstat.core.crosstab import CrossTable
from synthstat.core.data.table import Table
from synthstat.core.errors import listing
from synthstat.core.notes import Note, caution
from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Names
from synthstat.core.units import count_units

_EXPOSING_SIZE = 5


class Strata:
    def __init__(self, original: Table, names: Names, least_size: int) -> None:
        self._names = names
        self._cells = CrossTable([original.codes_of(name) for name in names], original.size)
        sizes = count_units(self._cells.cell, original.unit_of_rows())
        pooled = sizes < least_size
        self.notes: list[Note] = []
        if pooled.any() and len(sizes) > 1:
            small = pooled.sum()
            if sizes[pooled].sum() < least_size and not pooled.all():
                pooled[np.where(pooled, original.size + 1, sizes).argmin()] = True
            message = (
                f"{small} of the {len(sizes)} strata of {listing(names)} have fewer than "
                f"{least_size} rows, so {pooled.sum()} share one model. Set `minstratumsize` to "
                "change that."
            )
            self.notes.append(Note(None, "strata_pooled", message))
        if names and (tiny := np.count_nonzero(~pooled & (sizes < _EXPOSING_SIZE))):
            message = (
                f"{tiny} strata have fewer than {_EXPOSING_SIZE} rows, so their records are all "
                "but copied. Raise `minstratumsize`."
            )
            self.notes.append(caution(None, "copies_records", message))
        labels = np.where(pooled, -1, np.arange(len(sizes)))
        self._stratum_of_cell = np.unique(labels, return_inverse=True)[1]

    def split(self, table: Table, rows: Array, stratified: bool) -> Iterator[tuple[int, Array]]:
        """Each stratum that occurs among the rows, with its positions among them."""
        if not stratified:
            yield 0, np.arange(len(rows))
            return
        cell = self._cells.find([table.codes_of(name)[rows] for name in self._names], len(rows))
        stratum = self._stratum_of_cell[cell]
        order = np.argsort(stratum, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
            stop_if_cancelled()
            yield int(stratum[positions[0]]), positions
