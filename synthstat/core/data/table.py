"""An encoded table, original or synthetic, and the checks on a frame before it becomes one."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import Column
from synthstat.core.data.dtypes import from_arrow, simplify, without_categories
from synthstat.core.errors import DataError, as_values, listing
from synthstat.core.seeds import salt_of
from synthstat.core.types import Array, Name

Derived = TypeVar("Derived")


class Table:
    """Each column's cells, and one matrix of their codes with a row per column."""

    is_part_of_groups = False  # whether its rows are put together as households or life courses

    def __init__(self, columns: Sequence[Column], size: int) -> None:
        self.columns = {column.name: column for column in columns}
        self.position = {column.name: i for i, column in enumerate(columns)}
        self.size = size
        self.cells = {column.name: column.blank(size) for column in columns}
        self.altered: dict[Name, Array] = {}  # where rules or formulas changed the original
        self.units: Array | None = None  # each row's person or household, if rows can share one
        self._codes = np.zeros((len(columns), size), np.uint32)
        self._uncoded: set[Name] = set()
        self.n_codes = np.array([column.n_codes for column in columns], np.int64)

    def blank(self, size: int) -> Self:
        """A table of the same schema, to be filled."""
        return type(self)(list(self.columns.values()), size)

    def salt(self) -> int:
        return salt_of(cells.values for cells in self.cells.values())

    def all_rows(self) -> Array:
        return np.arange(self.size, dtype=np.uint32)

    def unit_of_rows(self) -> Array:
        return self.all_rows() if self.units is None else self.units

    def fill(self, name: Name, rows: Array | slice, cells: Cells) -> None:
        """A whole column gets its codes only once they are asked for, which may be never."""
        self.cells[name][rows] = cells
        self._derived.pop(name, None)
        if isinstance(rows, slice):
            self._uncoded.add(name)
        else:
            self._codes[self.position[name], rows] = self.columns[name].codes(cells)

    def adopt(self, name: Name, cells: Cells) -> None:
        """Fill a whole column without copying the cells, which must then stay as they are."""
        self.cells[name] = cells
        self._derived.pop(name, None)
        self._encode(name)

    def derived(self, name: Name, key: Hashable, derive: Callable[[], Derived]) -> Derived:
        """Compute something from a column once for all models, and again if the column changes."""
        known = self._derived.setdefault(name, {})
        return known[key] if key in known else known.setdefault(key, derive())

    @cached_property
    def _derived(self) -> dict[Name, dict[Hashable, Any]]:
        return {}

    def _encode(self, name: Name) -> None:
        self._codes[self.position[name]] = self.columns[name].codes(self.cells[name])
        self._uncoded.discard(name)

    def unaltered(self, names: Iterable[Name], rows: Array) -> Array:
        """The rows that still show a real combination of these columns."""
        for name in set(names) & set(self.altered):
            rows = rows[~self.altered[name][rows]]
        return rows

    @property
    def codes(self) -> Array:
        for name in tuple(self._uncoded):
            self._encode(name)
        return self._codes

    def codes_of(self, name: Name) -> Array:
        if name in self._uncoded:
            self._encode(name)
        return self._codes[self.position[name]]

    def counts_of(self, name: Name) -> Array:
        """The rows that have each code."""
        size = self.columns[name].n_codes
        return self.derived(name, "counts", lambda: np.bincount(self.codes_of(name), None, size))

    def series(self, names: Iterable[Name], rows: Array | slice) -> dict[Name, pd.Series]:
        """Some columns, back in their original dtypes."""
        return {name: self.columns[name].codec.decode(self.cells[name][rows]) for name in names}

    def operands(self, names: Iterable[Name], rows: Array) -> dict[Name, pd.Series]:
        """Some columns as expressions read them."""
        return {name: self.columns[name].codec.operand(self.cells[name][rows]) for name in names}


def assemble(columns: Sequence[pd.Series], header: pd.Index) -> pd.DataFrame:
    """A frame that keeps each column's dtype and takes any names."""
    frame = pd.concat(columns, axis=1, ignore_index=True)
    frame.columns = header.copy()
    return frame


def as_frame(data: Any, what: str = "The table") -> pd.DataFrame:
    """A DataFrame is returned as it is. A Polars or Arrow table is converted."""
    if not is_table(data):
        is_lazy = hasattr(data, "collect")
        remedy = "Call its `collect()`" if is_lazy else "To load a file, use `synthstat.read(path)`"
        raise DataError(
            f"{what} must be a pandas DataFrame, or a Polars or Arrow table, "
            f"not {type(data).__name__}. {remedy}."
        )
    if not isinstance(data, pd.DataFrame):
        try:
            stored = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
        except pa.ArrowInvalid:
            message = f"{what} has a type that Arrow lacks, such as Int128. Cast that column."
            raise DataError(message) from None
        data = from_arrow(stored, date_as_object=False)
    if data.empty:
        raise DataError(
            f"{what} is empty: it has {len(data)} rows and {data.shape[1]} columns. "
            "Give at least one of each."
        )
    if data.columns.has_duplicates:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise DataError(
            f"{what} has more than one column named {listing(repeated)}. Rename or drop the others."
        )
    return data


def as_frames(data: object, what: str = "The table") -> tuple[pd.DataFrame, ...]:
    """One table or several."""
    is_one = is_table(data) or isinstance(data, Mapping | pd.Series | np.ndarray)
    return tuple(as_frame(one, what) for one in ((data,) if is_one else as_values(data) or (data,)))


def is_table(data: object) -> bool:
    is_arrow = hasattr(data, "__arrow_c_stream__") and hasattr(type(data), "schema")
    return isinstance(data, pd.DataFrame) or is_arrow


def check_finite(name: Name, cells: Cells) -> None:
    if count := int(np.isinf(cells.values).sum()):
        raise DataError(
            f"The column {name!r} has infinite values ({count}), which no model can fit. "
            "Replace them with missing values or with a finite code."
        )


def shared_codes(*columns: pd.Series) -> list[Array]:
    """Codes that are equal where the values are, whatever the dtypes. A gap is 0."""
    plain = [simplify(without_categories(column))[0] for column in columns]
    if len({column.dtype for column in plain}) > 1:
        plain = [column.astype(object) for column in plain]
    codes = pd.factorize(pd.concat(plain, ignore_index=True))[0] + 1
    return np.split(codes, np.cumsum([len(column) for column in plain])[:-1])
