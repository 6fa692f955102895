"""What a method is given to learn from: the predictors, and the target that it is to model."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Kind, Scale
from synthstat.core.data.column import Column
from synthstat.core.data.form import Ruler
from synthstat.core.data.table import Table, assemble
from synthstat.core.sampling import in_proportion
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.design_matrix import Design


class Predictors:
    """Some rows of the columns that a method may use. `names` lists those columns."""

    def __init__(
        self, table: Table, names: Names, rows: Array, weights: Array | None = None
    ) -> None:
        self.table, self.names, self.rows, self.table_weights = table, names, rows, weights

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Array) -> Self:
        """Select the rows at these positions."""
        return type(self)(self.table, self.names, self.rows[positions], self.table_weights)

    def with_columns(self, names: Names) -> Self:
        """Select other columns of the same rows."""
        return type(self)(self.table, names, self.rows, self.table_weights)

    def to_frame(self) -> pd.DataFrame:
        """Give the columns in their own dtypes."""
        if not self.names:
            return pd.DataFrame(index=pd.RangeIndex(len(self)))
        series = self.table.series(self.names, self.rows)
        return assemble(list(series.values()), pd.Index(self.names, tupleize_cols=False))

    def to_numpy(self) -> Array:
        """Give a matrix of a constant, z-scores, and indicators of levels and missing values."""
        return Design.complete(self.table, self.names).matrix(self.table, self.rows).toarray()

    def codes(self) -> list[Array]:
        """Give each column as whole numbers: 0 if missing, then its levels or values in order."""
        return [self.table.codes_of(name)[self.rows] for name in self.names]

    @property
    def columns(self) -> list[Column]:
        """These describe the columns, in the order of `names`."""
        return [self.table.columns[name] for name in self.names]

    def cells(self, name: Name) -> Cells:
        """Give one column's `values`, and the flags that say which are `missing`."""
        return self.table.cells[name][self.rows]

    @property
    def units(self) -> Array:
        """This numbers the person or household of each row. Rows that repeat share a number."""
        return self.rows if self.table.units is None else self.table.units[self.rows]

    @property
    def rows_per_unit(self) -> float:
        """This is how many rows the unit of the average row has. It is 1 if units do not repeat."""
        if self.table.units is None:
            return 1.0
        sizes = np.bincount(self.units)
        return float(sizes @ sizes / len(self))

    @property
    def weights(self) -> Array | None:
        """These are the survey weights, scaled to a mean of 1, or None for an unweighted model."""
        if self.table_weights is None:
            return None
        weights = self.table_weights[self.rows]
        return weights / weights.mean()

    @property
    def weights_or_ones(self) -> Array:
        """These are the `weights`, or ones for an unweighted model."""
        return np.ones(len(self)) if (weights := self.weights) is None else weights

    def resampled(self, rng: Rng) -> tuple[Self, Array]:
        """Draw unweighted rows that stand for the weighted ones, and give their positions too."""
        positions = in_proportion(self.weights_or_ones, len(self), rng)
        return type(self)(self.table, self.names, self.rows[positions]), positions


@dataclass(frozen=True, repr=False)
class Target:
    """The column that a method is to model, without missing numbers or special codes.

    For a category, `values` are classes from 0 to `n_classes - 1`, all of which occur; missing is
    one more class. Otherwise `n_classes` is 0, `values` are numbers or ticks of a clock, and
    `ruler` has their precision.
    """

    values: Array
    n_classes: int
    kind: Kind
    ruler: Ruler = field(default_factory=lambda: Ruler(0))

    def take(self, positions: Array) -> Self:
        """Select the values at these positions. Some classes may then not occur."""
        return replace(self, values=self.values[positions])


def target_of(x: Predictors, name: Name) -> tuple[Target, Array | None]:
    """Give the target in these rows and, for a category, the code that each class stands for."""
    codec = x.table.columns[name].codec
    if isinstance(codec, Scale):
        return Target(x.cells(name).values, 0, codec.kind, Ruler.of(codec)), None
    return as_classes(x.table.codes_of(name).take(x.rows), codec.kind)


def as_classes(codes: Array, kind: Kind = Kind.CATEGORY) -> tuple[Target, Array]:
    occurs = np.bincount(codes) > 0
    classes = (occurs.cumsum() - 1).take(codes)
    return Target(classes, int(occurs.sum()), kind), np.flatnonzero(occurs)
