"""A block of columns as the axes of a table: numbers grouped, and impossible cells marked."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from synthstat.core.binning import quantile_groups
from synthstat.core.crosstab import CrossTable, Groups
from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import REGULAR, Column
from synthstat.core.errors import PlanError, as_values, listing, require_columns
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.predictors import Predictors

_DEFAULT_GROUPS = 5


class Grid:
    """`observed` holds the cell of each possible original row, with a row for each axis."""

    def __init__(
        self,
        block: Predictors,
        numtocat: Mapping[Name, int],
        structzero: Sequence[Mapping[Name, object]],
    ) -> None:
        require_columns(numtocat, block.names, "`numtocat` of the joint method")
        for zero in structzero:
            require_columns(zero, block.names, "`structzero` of the joint method")
        self._cells = [block.cells(name) for name in block.names]
        self._zeros: list[dict[int, Array]] = [{} for _ in structzero]
        levels, unasked = [], []
        for axis, (name, cells) in enumerate(zip(block.names, self._cells, strict=True)):
            column = block.table.columns[name]
            listed = {
                i: _is_listed(column, cells, zero[name])
                for i, zero in enumerate(structzero)
                if name in zero
            }
            groups = _groups(column, cells, numtocat.get(name, _DEFAULT_GROUPS))
            # A group is cut where a structural zero begins, so that the zero holds exactly.
            level = CrossTable([*groups, *listed.values()], len(block)).cell
            for i, rows in listed.items():
                self._zeros[i][axis] = np.bincount(level, rows) > 0
            if name not in numtocat and level.max() + 1 < len(np.unique(column.codes(cells))):
                unasked.append(name)
            levels.append(level)
        self._donors = [Groups(level) for level in levels]
        self.shape = tuple(int(level.max()) + 1 for level in levels)
        impossible = self.is_zero(levels)
        self.observed = np.array(levels)[:, ~impossible]
        self.notes = []
        if unasked:
            self.notes.append(
                f"The numbers in {listing(unasked)} were cut into {_DEFAULT_GROUPS} groups for the "
                "table. Set `numtocat` for another number."
            )
        if impossible.any():
            self.notes.append(
                f"{impossible.sum()} original rows in structural zeros were left out."
            )

    def is_zero(self, cells: Sequence[Array] | Array) -> Array:
        found = np.zeros(np.shape(cells[0]), bool)
        for zero in self._zeros:
            found = found | reduce(np.logical_and, (on[cells[axis]] for axis, on in zero.items()))
        return found

    def values_in(self, cells: Array, rng: Rng) -> list[Cells]:
        """For each axis, a real value from each row's level."""
        axes = zip(self._cells, self._donors, cells, strict=True)
        return [values[donors.draw(level, rng)] for values, donors, level in axes]


def _groups(column: Column, cells: Cells, count: int) -> list[Array]:
    if column.kind.has_levels:
        return [column.codes(cells)]
    states, groups = column.states(cells), np.zeros(len(cells), np.int64)
    groups[states == REGULAR] = quantile_groups(cells.values[states == REGULAR], count)
    return [states, groups]


def _is_listed(column: Column, cells: Cells, values: object) -> Array:
    listed = pd.Series(as_values(values), dtype=object)
    wanted, unfit = column.codec.convert(listed)
    if unfit.any():
        raise PlanError(
            f"`structzero` gives {listed[unfit].iloc[0]!r} for {column.name!r}, which is not one "
            "of its possible values. Check the spelling and the type."
        )
    is_value = np.isin(cells.values, wanted.values[~wanted.missing])
    return np.where(cells.missing, wanted.missing.any(), is_value)
