"""A column's public domain as the classes of a table, and the way back from classes to values.

The guarantee needs each value's class to follow from that value and the domain alone. So nothing
here infers a type from a whole column, and no value can raise an error or a warning.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from synthstat.core.data.dtypes import with_room_for_gaps
from synthstat.core.data.table import as_frame, is_table
from synthstat.core.errors import DataError, PlanError, listing, require_columns
from synthstat.core.types import Array, Name, Rng
from synthstat.io.labels import TAGS
from synthstat.methods.domain import Bounds, Extent, Levels
from synthstat.privacy.integer_scales import meaning, ruler_for

UNKNOWN, MISSING = -1, -2  # what a value may be, other than a member of a class
GAP = np.iinfo(np.int64).min  # the position of a missing value
MOST_CELLS = 1_000_000  # in one table
_LETTERED_GAPS = frozenset(TAGS.values())


class Axis(ABC):
    """Classes are numbered from 0, with gaps last. A *position* stands for one exact value.

    Unless the domain rules gaps out, they have a class, so that a row with a gap still counts. If
    the domain is silent, that class is `provisional`: it stays only if the noisy counts show gaps.
    """

    def __init__(self, classes: int, missing: bool | None) -> None:
        self.has_gaps, self.is_provisional = missing is not False, missing is None
        self.size = classes + self.has_gaps

    def as_declared(self) -> Self:
        """Give the axis without its class for gaps, if that is provisional."""
        axis = copy(self)
        if self.is_provisional:
            axis.has_gaps, axis.is_provisional, axis.size = False, False, self.size - 1
        return axis

    def codes(self, column: pd.Series) -> Array:
        """Each value's class. An unknown value counts as a gap, or is negative if there is none."""
        codes = for_each(column, self.class_of)
        return np.where(codes < 0, self.size - 1, codes) if self.has_gaps else codes

    def positions(self, codes: Array, rng: Rng) -> Array:
        """A position at random in each of these classes."""
        is_gap = codes == self.size - self.has_gaps
        return np.where(is_gap, GAP, self._positions(np.where(is_gap, 0, codes), rng))

    def series(self, positions: Array) -> pd.Series:
        is_gap = positions == GAP
        values = self._values(np.where(is_gap, self._any_position, positions))
        return with_room_for_gaps(values).mask(is_gap) if self.has_gaps else values

    _any_position = 0

    @abstractmethod
    def class_of(self, value: Any) -> int: ...

    @abstractmethod
    def position_of(self, value: Any) -> int | None:
        """None if the column cannot take exactly this value."""

    @abstractmethod
    def _positions(self, codes: Array, rng: Rng) -> Array: ...

    @abstractmethod
    def _values(self, positions: Array) -> pd.Series: ...


class Listed(Axis):
    def __init__(self, name: Name, extent: Levels) -> None:
        super().__init__(len(extent.values), extent.missing)
        self._levels = extent.series()
        self._by_meaning = {meaning(level): code for code, level in enumerate(extent.values)}
        is_huge = any(isinstance(m, int) and abs(m) > 2**53 for m in self._by_meaning)
        if is_huge or len(self._by_meaning) < len(extent.values):
            raise PlanError(
                f"The levels of {name!r} in `domain` must stay apart when read as floats, which "
                '"01" and "1", or numbers of 17 digits, do not. Recode the column.'
            )
        for level, code in list(self._by_meaning.items()):
            if isinstance(level, float) and abs(level) < 1e38:  # a float32 that was widened
                self._by_meaning.setdefault(float(np.float32(level)), code)

    def class_of(self, value: Any) -> int:
        return self._by_meaning.get(meaning(value), UNKNOWN)

    def position_of(self, value: Any) -> int | None:
        return None if (code := self.class_of(value)) == UNKNOWN else code

    def _positions(self, codes: Array, rng: Rng) -> Array:
        return codes

    def _values(self, positions: Array) -> pd.Series:
        return self._levels.iloc[positions].reset_index(drop=True)


class Binned(Axis):
    """Bins between the bounds, and a class for each special value, wherever it lies."""

    def __init__(self, name: Name, extent: Bounds, bins: int, specials: Sequence[object]) -> None:
        self._ruler = ruler = ruler_for(name, extent)
        self._any_position, stop = ruler.first, ruler.last + 1
        self._specials = {self._special(name, value) for value in specials}
        if isinstance(extent.bins, tuple):
            edges = {ruler.first, stop, *map(ruler.at_or_above, extent.bins)}
        else:
            count = min(extent.bins or bins, stop - ruler.first, MOST_CELLS + 1)
            edges = {ruler.first + i * (stop - ruler.first) // count for i in range(count + 1)}
        inside = {special for special in self._specials if ruler.first <= special < stop}
        ordered = sorted(edges | inside | {special + 1 for special in inside})
        beyond = sorted(self._specials - inside)
        self._edges = np.array(ordered)
        self._beyond = {special: len(ordered) - 1 + i for i, special in enumerate(beyond)}
        self._starts = np.array([*ordered[:-1], *beyond])
        self._stops = np.array([*ordered[1:], *(special + 1 for special in beyond)])
        super().__init__(len(self._starts), extent.missing)

    def _special(self, name: Name, value: object) -> int:
        if (position := self._ruler.exactly(value)) is None:
            raise PlanError(
                f"`cont_na` or `semicont` gives {value!r} for {name!r}, which is not of the type "
                "and precision of its bounds in `domain`. Change one."
            )
        return position

    def class_of(self, value: Any) -> int:
        place = self._ruler.place(value)
        if place in self._beyond:
            return self._beyond[int(place)]
        if meaning(value) in _LETTERED_GAPS:
            return MISSING
        return int(self._edges[1:-1].searchsorted(place, side="right"))

    def is_clamped(self, value: Any) -> bool:
        place = self._ruler.place(value)
        return not (self._edges[0] <= place < self._edges[-1] or place in self._beyond)

    def position_of(self, value: Any) -> int | None:
        position = self._ruler.exactly(value)
        return None if position is None or self.is_clamped(value) else position

    def _positions(self, codes: Array, rng: Rng) -> Array:
        return rng.integers(self._starts[codes], self._stops[codes])

    def _values(self, positions: Array) -> pd.Series:
        return self._ruler.values(positions)


def axes_of(
    domain: Mapping[Name, Extent], bins: int, specials: Mapping[Name, Sequence[object]]
) -> dict[Name, Axis]:
    """`bins` applies to the bounds that give none of their own."""
    return {
        name: Listed(name, extent)
        if isinstance(extent, Levels)
        else Binned(name, extent, bins, specials.get(name, ()))
        for name, extent in domain.items()
    }


def as_declared(axes: Mapping[Name, Axis]) -> dict[Name, Axis]:
    return {name: axis.as_declared() for name, axis in axes.items()}


def as_table(data: Any, needed: Iterable[Name]) -> pd.DataFrame:
    """With only those checks that say nothing about the rows, of which there may be none."""
    if not is_table(data):
        as_frame(data)  # for its message
    if not isinstance(data, pd.DataFrame):
        stored = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
        data = stored.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)  # as it is
    if repeated := list(data.columns[data.columns.duplicated()].unique()):
        raise DataError(f"The table has several columns named {listing(repeated)}. Rename them.")
    require_columns(needed, data.columns, "`domain`")
    return data


def column_of(data: pd.DataFrame, name: Name) -> pd.Series:
    return data.iloc[:, list(data.columns).index(name)]


def for_each(column: pd.Series, read: Callable[[Any], int]) -> Array:
    """`read` of each value: MISSING for a gap, and UNKNOWN wherever it fails."""
    rows = np.arange(len(column))
    if isinstance(column.dtype, pd.CategoricalDtype):
        rows, values = column.cat.codes.to_numpy(), column.cat.categories.array
    elif column.dtype.kind in "biuf":
        is_swapped = not getattr(column.dtype, "isnative", True)
        native = column.astype(column.dtype.newbyteorder()) if is_swapped else column
        rows, values = pd.factorize(native.values)
    elif pd.api.types.is_string_dtype(column.dtype):
        # Not factorised: that merges objects that are equal but unlike, and lets the first decide.
        values = column.to_numpy(dtype=object)
    else:
        values = column.array
    found = np.full(len(values) + 1, UNKNOWN)
    found[-1] = MISSING
    read_text = cache(read)
    for i in range(len(values)):
        with suppress(Exception):  # an error would reveal that some record holds an odd value
            if type(value := values[i]) is str:
                found[i] = read_text(value)
            elif pd.api.types.is_scalar(value) and pd.isna(value):
                found[i] = MISSING
            else:
                found[i] = read(value)
    return found[rows]
