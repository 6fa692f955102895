"""A column of numbers, dates or durations, to be changed without touching its gaps and codes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Kind, Scale, codec_for
from synthstat.core.data.table import check_finite
from synthstat.core.data.variables import pool
from synthstat.core.errors import DataError, PlanError
from synthstat.core.types import Array, Name


class Line:
    """`values` are those of the ordinary `rows`: numbers, or clock ticks."""

    def __init__(self, name: Name, column: pd.Series, codes: Sequence[object]) -> None:
        codec = codec_for(column)
        if not isinstance(codec, Scale):
            raise PlanError(
                f"The column {name!r} holds categories, and this needs numbers or dates. "
                "Convert it, or use `pool_levels` or `group(levels=...)`."
            )
        check_finite(name, codec.cells)
        self.name, self.codec = name, codec
        self.rows = np.flatnonzero(~np.isnan(pool(name, [column], codes).regular[0]))
        self.values = codec.cells.values[self.rows]
        found, unfit = codec.convert(pd.Series(codes, dtype=object))
        self._codes = found.values[~unfit & ~found.missing]

    def parse(self, given: Sequence[Any], option: str) -> Array:
        """The values of an option, on the scale of `values`."""
        cells, unfit = self.codec.convert(pd.Series(given, dtype=object))
        if unfit.any() or cells.missing.any():
            raise PlanError(
                f"`{option}` must be something that {self.name!r}, a {self.codec.kind} of dtype "
                f"{self.codec.plain_dtype}, can hold."
            )
        return cells.values

    def snap(self, numbers: Array) -> Array:
        """To the column's precision, stepping over any code, which would read as missing."""
        snapped = self.codec.snap(numbers)
        for distance in range(1, 2 * len(self._codes) + 1):
            offset = (distance + 1) // 2 * (-1) ** distance * self.codec.step
            snapped = np.where(
                np.isin(snapped, self._codes), self.codec.snap(numbers + offset), snapped
            )
        return snapped

    def roundest(self, start: Any, before: Any) -> Any:
        """The value with the fewest digits from `start` to just `before` another, up or down."""
        unit = 1 if self.codec.kind is Kind.NUMBER else self.codec.step
        first = math.ceil(math.log10(max(abs(float(start)), abs(float(before))) / unit or 1))
        towards = np.ceil if start < before else np.floor
        for size in np.outer(unit * 10.0 ** np.arange(first, first - 15, -1), [1, 0.5]).ravel():
            multiple = float(f"{towards(round(start / size, 9)) * size:.15g}")
            found = self.codec.snap(np.array([multiple]))[0]
            if (start <= found < before or before < found <= start) and found not in self._codes:
                return found
        return start

    def with_values(self, values: Array) -> pd.Series:
        """The whole column, in its dtype, with these in the ordinary rows."""
        if np.isin(values, self._codes).any():
            raise DataError(
                f"Some new values of {self.name!r} would equal one of its codes, and read as "
                "missing. Choose another limit or base, or turn the code into a gap."
            )
        cells = Cells(self.codec.cells.values.copy(), self.codec.cells.missing)
        cells.values[self.rows] = values
        return self.codec.decode(cells)
