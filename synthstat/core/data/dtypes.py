"""Reduce pandas' many dtypes to the few plain ones that the codecs handle, and restore them."""

from collections.abc import Callable
from decimal import Context, Decimal
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from synthstat.core.types import Array

Restore: TypeAlias = Callable[[pd.Series], pd.Series]

_EXACT_FLOAT_DIGITS = 15
_PLAIN_DTYPE_OF_OBJECTS = {
    "boolean": "boolean",
    "integer": "Int64",
    "floating": "float64",
    "mixed-integer-float": "float64",
}


def simplify(series: pd.Series) -> tuple[pd.Series, Restore]:
    """The same values in a plain dtype, and the function that takes such values back.

    Numbers, dates and durations get a NumPy or nullable dtype however they were stored.
    Anything else is left as it is, to be treated as labels.
    """
    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        dense = series.sparse.to_dense()
        return dense, lambda plain: plain.astype(dtype) if plain.dtype == dense.dtype else plain
    if isinstance(dtype, pd.ArrowDtype):
        return _simplify_arrow(series)
    if isinstance(dtype, pd.PeriodDtype):
        starts = series.dt.to_timestamp()
        return starts, lambda plain: plain.dt.to_period(dtype.freq)
    if pd.api.types.is_object_dtype(dtype):
        return _simplify_objects(series)
    return series, lambda plain: plain


def _simplify_arrow(series: pd.Series) -> tuple[pd.Series, Restore]:
    dtype, stored = series.dtype, series.dtype.pyarrow_dtype
    array = pa.array(series)
    if pa.types.is_integer(stored):
        plain = array.to_pandas(types_mapper=lambda _: _nullable(dtype.numpy_dtype))
    else:
        plain = with_room_for_gaps(array.to_pandas())
    plain, restore = simplify(plain.set_axis(series.index))

    def to_arrow(values: pd.Series) -> pd.Series:
        rebuilt = pa.array(restore(values), from_pandas=True)
        if pa.types.is_null(stored):
            rebuilt = pa.nulls(len(values))
        return pd.Series(rebuilt.cast(stored), dtype=dtype)

    return plain, to_arrow


def _simplify_objects(series: pd.Series) -> tuple[pd.Series, Restore]:
    gaps = series.isna().to_numpy()
    marker = series[gaps].iloc[0] if gaps.any() else None
    present = series[~gaps]
    content = pd.api.types.infer_dtype(present)
    marked = pd.Series(
        np.where(gaps, np.array(None), series.to_numpy()), series.index, dtype=object
    )

    def to_objects(values: pd.Series) -> pd.Series:
        objects = values.to_numpy(dtype=object, copy=True)
        objects[values.isna().to_numpy()] = marker
        return pd.Series(objects, dtype=object)

    if content == "decimal":
        return _simplify_decimals(marked, present, to_objects)
    try:
        if content == "date" and not any(hasattr(value, "hour") for value in present):
            days = marked.to_numpy().astype("datetime64[s]")
            return pd.Series(days, index=series.index), lambda plain: to_objects(plain.dt.date)
        if content in ("date", "datetime"):
            return pd.to_datetime(marked), to_objects
        if content == "timedelta":
            return pd.to_timedelta(marked), to_objects
        if content in _PLAIN_DTYPE_OF_OBJECTS:
            return marked.astype(_PLAIN_DTYPE_OF_OBJECTS[content]), to_objects
    except (OverflowError, TypeError, ValueError):
        pass  # integers beyond 64 bits or times in mixed zones: exact only as labels
    return series, to_objects


def _simplify_decimals(
    series: pd.Series, present: pd.Series, to_objects: Restore
) -> tuple[pd.Series, Restore]:
    if not all(value.is_finite() for value in present):
        return series.astype("float64"), to_objects
    places = max(-value.as_tuple().exponent for value in present)
    if max(value.adjusted() for value in present) + 1 + places > _EXACT_FLOAT_DIGITS:
        return series, to_objects
    context, unit = Context(prec=400), Decimal(1).scaleb(-places)

    def to_decimals(values: pd.Series) -> pd.Series:
        rounded = values.map(lambda v: context.quantize(Decimal(v), unit), na_action="ignore")
        return to_objects(rounded)

    return series.astype("float64"), to_decimals


def from_arrow(table: pa.Table, date_as_object: bool = True) -> pd.DataFrame:
    """Integers with gaps stay exact, where Arrow's own conversion would give floats."""
    # pandas cannot read its own name for the dtype of an Arrow dictionary.
    is_unreadable = b'"dictionary<' in (table.schema.metadata or {}).get(b"pandas", b"")
    for position, field in enumerate(table.schema):
        # Polars has unsigned indices, which an older Arrow cannot hand to pandas.
        if pa.types.is_dictionary(field.type) and pa.types.is_unsigned_integer(
            field.type.index_type
        ):
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(position, field.name, table[position].cast(signed))
    frame = table.to_pandas(date_as_object=date_as_object, ignore_metadata=is_unreadable)
    if frame.columns.has_duplicates:
        return frame
    for name in set(frame.columns) & set(table.column_names):
        stored = table[name]
        if pa.types.is_integer(stored.type) and frame[name].dtype.kind == "f":
            whole = stored.fill_null(0).to_numpy()
            whole = whole if whole.dtype == np.uint64 else whole.astype(np.int64)
            frame[name] = pd.arrays.IntegerArray(whole.copy(), stored.is_null().to_numpy())
        elif pa.types.is_boolean(stored.type) and frame[name].dtype == object:
            frame[name] = frame[name].astype("boolean")
    return frame


def without_attrs(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas copies all of a file's labels whenever a column is selected."""
    return pd.DataFrame(frame, copy=False)


def without_categories(series: pd.Series) -> pd.Series:
    """A categorical as the values that it stands for. Any other column is returned as it is."""
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return series
    levels = with_room_for_gaps(pd.Series(series.cat.categories))
    values = levels.array.take(series.cat.codes.to_numpy(), allow_fill=True)
    return pd.Series(values, series.index, dtype=levels.dtype)


def days_to_duration(days: Array) -> Array:
    """To the microsecond, which hides the rounding error of a fractional day."""
    micros = np.rint(days * 86_400e6)
    return np.where(np.abs(micros) < 2**62, micros, np.nan).astype("timedelta64[us]")


def with_room_for_gaps(series: pd.Series) -> pd.Series:
    """NumPy integers and booleans cannot be missing; their nullable twins can."""
    return series if holds_gaps(series.dtype) else series.astype(_nullable(series.dtype))


def holds_gaps(dtype: object) -> bool:
    return not (isinstance(dtype, np.dtype) and dtype.kind in "iub")


def _nullable(dtype: np.dtype) -> pd.api.extensions.ExtensionDtype:
    return pd.array(np.empty(0, dtype)).dtype
