"""The cells of a table to be published, empty ones included, with or without its margins."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.data.table import as_frame
from synthstat.core.errors import DataError, PlanError
from synthstat.core.types import Array, Name
from synthstat.evaluation.comparison import Codes
from synthstat.sdc.inputs import Columns, Sets
from synthstat.sdc.labels import Coding, as_text, exact

TOTAL = "Total"

_MOST_CELLS = 2_000_000


class Tabulation:
    """Every combination of levels is a cell: to list only those with records would reveal them."""

    def __init__(self, data: pd.DataFrame, by: Columns, margins: bool, cont_na: Codes = None):
        self.sets = Sets(as_frame(data), cont_na)
        self.by, self.margins = self.sets.names(by, "by"), bool(margins)
        self._axes = [self._axis(name) for name in self.by]
        self.shape = tuple(len(axis.labels) for axis in self._axes)
        self.size = math.prod(self.shape)
        if self.size > _MOST_CELLS:
            raise PlanError(
                f"The table would have {self.size:,} cells. Use fewer columns, or `group` them."
            )

    def _axis(self, name: Name) -> Coding:
        column = self.sets.column(name)
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, labels = column.cat.codes.to_numpy(np.int64), list(column.cat.categories)
        else:
            codes, labels = exact(column)
        if self.margins and TOTAL in map(as_text, labels):
            raise DataError(f"{name!r} has a level named as the margins are. Rename it.")
        extra = ([None] if (codes < 0).any() else []) + ([TOTAL] if self.margins else [])
        return Coding(np.where(codes < 0, len(labels), codes), [*labels, *extra])

    def memberships(self) -> Iterator[Array]:
        """Each record's cell: in the body of the table first, and then in each margin."""
        choices = [
            [axis.codes, np.full_like(axis.codes, len(axis.labels) - 1)][: 1 + self.margins]
            for axis in self._axes
        ]
        return (np.ravel_multi_index(codes, self.shape) for codes in product(*choices))

    def sums(self, values: Array) -> Array:
        """In the dtype of the values, so that whole numbers add exactly."""
        sums = np.zeros(self.size, values.dtype)
        for cell in self.memberships():
            np.add.at(sums, cell, values)
        return sums

    def counts(self) -> Array:
        return self.sums(np.ones(len(self.sets.set_of_row), np.int64))

    def numbers(self, name: Name, option: str) -> Array:
        """A column as floats, with NaN for gaps and codes."""
        variable = self.sets.variable(self.sets.names([name], option)[0])
        if variable.kind is not Kind.NUMBER or name in self.by:
            raise PlanError(f"`{option}` must be a column of numbers outside `by`, not {name!r}.")
        return variable.regular[0]

    def to_frame(self, figures: Sequence[tuple[Name, Array]]) -> pd.DataFrame:
        names = [*self.by, *(name for name, _ in figures)]
        if len(set(names)) < len(names):
            raise PlanError("The result has its own column 'count'. Rename yours.")
        places = np.unravel_index(np.arange(self.size), self.shape)
        columns = [self._labels(axis, p) for axis, p in zip(self._axes, places, strict=True)]
        return pd.DataFrame(dict(zip(names, [*columns, *(v for _, v in figures)], strict=True)))

    def _labels(self, axis: Coding, places: Array) -> pd.Categorical:
        labels = [v if v is None or not self.margins else as_text(v) for v in axis.labels]
        return pd.Categorical(labels, [label for label in labels if label is not None])[places]
