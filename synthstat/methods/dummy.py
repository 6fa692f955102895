"""Dummy values, which come from a schema and from no data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind, Numbers, Scale, codec_for
from synthstat.core.data.table import as_frame, assemble
from synthstat.core.errors import PlanError, require_columns
from synthstat.core.sampling import dealt
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.base import MethodBase, PlanDraft, Sampler
from synthstat.methods.conditional.donors import Sample
from synthstat.methods.domain import Bounds, Extent, Levels, as_domain
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Role

_STAND_IN_ROWS = 20_000
_SHARE_MISSING = 0.1
_PLACEHOLDERS = ("a", "b", "c")
_USUAL = {
    Kind.NUMBER: Bounds(0.0, 100.0, False),
    Kind.DATE: Bounds(pd.Timestamp("2000-01-01"), pd.Timestamp("2019-12-31"), False),
    Kind.DURATION: Bounds(pd.Timedelta(0), pd.Timedelta(days=100), False),
}


@dataclass(frozen=True)
class Dummy(Sample):
    """Uniform random values that use only a column's dtype, and its entry in `domain`.

    An entry is a list of levels, in which None allows gaps, or a tuple of two bounds. Whole
    bounds give whole numbers.
    """

    domain: Mapping[Any, Any] = field(default_factory=dict)
    traits = replace(Sample.traits, learns_nothing=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "domain", as_domain(self.domain))

    def adjust_plan(self, draft: PlanDraft) -> None:
        for name, method in draft.methods.items():
            if method == self:
                draft.methods[name] = Dummy({n: e for n, e in self.domain.items() if n == name})

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """`y` holds stand-ins, which include both bounds, and `domain` only this column."""
        if y.n_classes or any(isinstance(extent, Levels) for extent in self.domain.values()):
            return super().fit(x, y, rng)
        return _Between(y.values.min(), y.values.max(), not (y.values % 1).any())

    def _stand_in(self, name: Name, dtype: Any, size: int, rng: Rng) -> pd.Series:
        """Make values to take the place of the real ones, before anything else looks at them."""
        extent = self.domain.get(name) or _usual_extent(dtype)
        try:
            values = _uniform(extent, dtype, size, rng)
        except (TypeError, ValueError, OverflowError):
            raise PlanError(
                f"`domain` gives {name!r} values that do not fit its dtype, {dtype}. Change one."
            ) from None
        codec = codec_for(values)
        if extent.missing:
            codec.cells.missing[2:] = rng.random(size)[2:] < _SHARE_MISSING
        return codec.decode(codec.cells)


def uses_no_data(default: MethodBase, by_column: Mapping[Name, MethodBase]) -> bool:
    """Say whether every column is a dummy, or is computed from dummies."""
    others = (m for m in by_column.values() if m.role is not Role.COMPUTED)
    return all(isinstance(method, Dummy) for method in (default, *others))


def with_stand_ins(
    data: pd.DataFrame, default: MethodBase, by_column: Mapping[Name, MethodBase]
) -> pd.DataFrame:
    """Replace the real values of the dummy columns, so that nothing can learn from them."""
    dummies = [m for m in (default, *by_column.values()) if isinstance(m, Dummy)]
    if not dummies:
        return data
    header, is_all = data.columns, uses_no_data(default, by_column)
    if not len(header) and isinstance(default, Dummy):
        header = pd.Index(list(default.domain), tupleize_cols=False)
    if not len(header):
        raise PlanError("A dummy file needs columns. Give a table with some, or a `domain`.")
    require_columns([name for dummy in dummies for name in dummy.domain], header, "`domain`")
    columns, dtypes = [], list(data.dtypes) or [None] * len(header)
    size = _STAND_IN_ROWS if is_all else len(data)
    for position, (name, dtype) in enumerate(zip(header, dtypes, strict=True)):
        method = by_column.get(name, default)
        method = default if is_all and method.role is Role.COMPUTED else method
        if isinstance(method, Dummy):
            column = method._stand_in(name, dtype, size, stream(0, position))
        else:
            column = data.iloc[:, position].reset_index(drop=True)
        columns.append(column.rename(None))
    stand_in = assemble(columns, header)
    stand_in.attrs = data.attrs
    return as_frame(stand_in)


@dataclass(frozen=True)
class _Between:
    low: Any
    high: Any
    is_whole: bool

    def draw(self, x: Predictors, rng: Rng) -> Array:
        if self.is_whole and self.high < 2**63:
            return rng.integers(int(self.low), int(self.high), len(x), endpoint=True)
        return rng.uniform(self.low, self.high, len(x))


def _usual_extent(dtype: Any) -> Extent:
    if isinstance(dtype, pd.CategoricalDtype):
        return Levels(tuple(dtype.categories) or (None,), False)
    if dtype.kind == "b":
        return Levels((False, True), False)
    if pd.api.types.is_string_dtype(dtype):
        return Levels(_PLACEHOLDERS, False)
    return _USUAL.get(codec_for(pd.Series([], dtype=dtype)).kind) or Levels((None,), False)


def _uniform(extent: Extent, dtype: Any, size: int, rng: Rng) -> pd.Series:
    if isinstance(extent, Levels):
        if dtype is None:
            levels = extent.series()
        elif isinstance(dtype, pd.CategoricalDtype):
            levels = pd.Series(extent.values)
            levels = levels.astype(pd.CategoricalDtype(levels.dropna(), dtype.ordered))
        else:
            levels = pd.Series(extent.values, dtype=dtype)
        return levels.iloc[dealt(len(levels), size, rng)].reset_index(drop=True)
    ends = pd.Series([extent.low, extent.high])
    has_dtype = dtype is not None and not pd.api.types.is_object_dtype(dtype)
    codec = codec_for(pd.Series([extent.low, extent.high], dtype=dtype) if has_dtype else ends)
    if not isinstance(codec, Scale):
        raise TypeError
    low, high = codec.cells.values
    cells = codec.cells[np.zeros(size, np.int64)]
    if isinstance(codec, Numbers) and not codec.is_whole and ends.dtype.kind == "f":
        cells.values[:] = rng.uniform(low, high, size).round(_decimals(high - low)).clip(low, high)
    else:
        step = int(codec.step)
        cells.values[:] = (
            step * rng.integers(int((high - low) // step), size=size, endpoint=True) + low
        )
    cells.values[:2] = (low, high)[:size]
    return codec.decode(cells)


def _decimals(width: float) -> int:
    return max(2, 3 - int(np.log10(width or 1)))
