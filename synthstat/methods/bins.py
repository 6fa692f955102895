"""Sort the cells of a column into numbered bins, by limits that are no one's values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from synthstat.core.data.codecs import Cells, Kind, Scale
from synthstat.core.data.column import Column
from synthstat.core.data.form import Ruler
from synthstat.core.types import Array


@dataclass(frozen=True, repr=False, eq=False)
class Bins:
    """A map from cells to bins. A label has its own entry, and numbers are cut into runs."""

    cuts: Array | None  # the lowest value of each run but the first; None for labels
    bin_of_run: Array  # or of each label
    off_scale: Array  # the special codes
    bin_of_other: Array  # of a gap, and then of each special code

    @classmethod
    def from_codes(cls, column: Column, bin_of_code: Array, occurs: Array) -> Self:
        """Give each of the column's codes its bin. Only numbers that `occur` decide the cuts."""
        first = column.first_on_scale
        others = column.cells_of(np.arange(1, first)).values, bin_of_code[:first]
        if column.kind is Kind.CATEGORY:
            return cls(None, bin_of_code[first:], *others)
        codes = np.flatnonzero(occurs[first:]) + first
        values, bins = column.cells_of(codes).values, bin_of_code[codes]
        steps = np.flatnonzero(bins[1:] != bins[:-1])
        ruler = Ruler.of(column.codec) if isinstance(column.codec, Scale) else Ruler(1)
        cuts = ruler.round_cuts(values[steps], values[steps + 1])
        runs = bins[np.append(0, steps + 1)] if len(codes) else bin_of_code[:1]
        return cls(cuts, runs, *others)

    def of(self, cells: Cells) -> Array:
        runs = cells.values
        if self.cuts is not None:
            runs = np.searchsorted(self.cuts, cells.values, "right")
        # A column of gaps alone has no label.
        bins = np.append(self.bin_of_run, self.bin_of_other[0])[runs]
        for value, number in zip(self.off_scale, self.bin_of_other[1:], strict=True):
            bins[cells.values == value] = number
        bins[cells.missing] = self.bin_of_other[0]
        return bins
