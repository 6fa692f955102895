"""Carry a table's columns to R as factors, logicals and doubles, and bring the results back."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthstat.backends.synthpop import objects
from synthstat.backends.synthpop.code import is_plain_name
from synthstat.core.data.codecs import Cells, Codec, Kind, Labels, Scale, Times
from synthstat.core.errors import RError
from synthstat.core.types import Array, Name

_EXACT_IN_DOUBLE = 2**53
_LIKE_A_HELPER = re.compile(r".*\.[0-9]+|orig\..*")  # synthpop names its own columns so


class LabelColumn:
    """A factor with its levels in our order, or a logical vector."""

    def __init__(self, name: str, codec: Labels) -> None:
        self.name, self.codec, self.is_ordered = name, codec, codec.kind is Kind.ORDINAL
        self.is_logical = codec.plain_dtype.kind == "b"
        self.levels = ["FALSE", "TRUE"] if self.is_logical else list(map(str, codec.levels))
        is_usable = all(
            label.isprintable() and label not in ("", "NAtemp") for label in self.levels
        )
        self.is_relabelled = not is_usable or len(set(self.levels)) < len(self.levels)
        if self.is_relabelled:
            self.levels = [
                f"L{i + 1:0{len(str(len(self.levels)))}d}" for i in range(len(self.levels))
            ]

    def to_r(self, cells: Cells) -> objects.RObject:
        if self.is_logical:
            return objects.integer(cells.values, cells.missing, "logical")
        return objects.factor(cells.values, cells.missing, self.levels, self.is_ordered)

    def literals(self, cells: Cells) -> list[object]:
        labels = [False, True] if self.is_logical else self.levels
        return [
            None if gap else labels[i] for i, gap in zip(cells.values, cells.missing, strict=True)
        ]

    def from_r(self, vector: Any) -> Cells:
        if isinstance(vector, np.ma.MaskedArray) and self.is_logical:
            return Cells(vector.filled(False).astype(np.int64), np.ma.getmaskarray(vector))
        found = pd.Categorical(vector)
        positions = pd.Index(self.levels).get_indexer(found.categories.astype(str))
        values = np.append(positions, 0)[found.codes]
        if (values < 0).any():
            raise RError(f"R returned levels that {self.name!r} does not have.")
        return Cells(values, found.codes < 0)


class NumberColumn:
    """Doubles: days for dates, seconds for times, and huge integers less their minimum.

    Never R's integer64, which synthpop takes for a constant and copies.
    """

    def __init__(self, name: str, codec: Scale) -> None:
        self.name, self.codec = name, codec
        present = codec.cells.values[~codec.cells.missing]
        self.ticks, self.per_day, self.offset = 1, 1, 0
        if isinstance(codec, Times):
            is_days = codec.zone is None and codec.step == codec.ticks_per("D")
            self.ticks = codec.ticks_per("D" if is_days else "s")
            self.per_day = 1 if is_days else 86400
        elif present.dtype.kind != "f" and len(present):
            low, high = int(present.min()), int(present.max())
            is_huge = max(-low, high) > _EXACT_IN_DOUBLE
            self.offset = low if is_huge and high - low <= _EXACT_IN_DOUBLE else 0

    def doubles(self, values: Array) -> Array:
        if self.ticks == 1:
            return (values - values.dtype.type(self.offset)).astype(float)
        return values // self.ticks + values % self.ticks / self.ticks

    def to_r(self, cells: Cells) -> objects.RObject:
        return objects.double(self.doubles(cells.values), cells.missing)

    def literals(self, cells: Cells) -> list[object]:
        return np.where(cells.missing, np.array(None), self.doubles(cells.values)).tolist()

    def from_r(self, vector: Any) -> Cells:
        if isinstance(vector, pd.Categorical):  # synthpop makes a factor of a constant
            vector = pd.to_numeric(np.asarray(vector, dtype=object))
        numbers = np.ma.filled(vector.astype(float), np.nan)
        missing = ~np.isfinite(numbers)
        numbers = np.where(missing, 0.0, numbers)
        dtype = self.codec.cells.values.dtype
        if dtype.kind == "f":
            return Cells(numbers, missing)  # exactly R's, with however many decimals
        if self.offset:
            values = np.rint(numbers).astype(np.int64).astype(dtype) + dtype.type(self.offset)
        else:
            values = self.codec.snap(numbers * self.ticks)
        if self._is_lossy:
            real, as_sent = self._real_values
            found = np.searchsorted(as_sent, numbers).clip(max=len(real) - 1)
            values = np.where(as_sent[found] == numbers, real[found], values)
        values[missing] = 0
        return Cells(values, missing)

    @property
    def _is_lossy(self) -> bool:
        return not self.offset and np.abs(self.codec.cells.values.astype(float)).max() > 2**52

    @cached_property
    def _real_values(self) -> tuple[Array, Array]:
        real = np.unique(self.codec.cells.values)
        return real, self.doubles(real)


def columns_for_r(codecs: Mapping[Name, Codec]) -> dict[Name, LabelColumn | NumberColumn]:
    """A name that R or synthpop could misread is replaced by a generated one."""
    columns: dict[Name, LabelColumn | NumberColumn] = {}
    for position, (name, codec) in enumerate(codecs.items(), start=1):
        is_safe = (
            isinstance(name, str) and is_plain_name(name) and not _LIKE_A_HELPER.fullmatch(name)
        )
        in_r = str(name) if is_safe else f"column{position}"
        while not is_safe and in_r in codecs:
            in_r += "x"
        if isinstance(codec, Labels):
            columns[name] = LabelColumn(in_r, codec)
        else:
            assert isinstance(codec, Scale)
            columns[name] = NumberColumn(in_r, codec)
    return columns
