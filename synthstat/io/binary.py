"""Parquet and R files, which carry their own types."""

import json
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from synthstat.core.dtypes import with_room_for_gaps
from synthstat.core.errors import FileError, listing
from synthstat.core.expressions import equals
from synthstat.io.layout import Layout

_METADATA = b"synthstat"  # what Parquet itself would lose


def read_parquet(file: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        stored = pq.read_table(file)
    except pa.ArrowException:
        raise FileError(f"Cannot read {file}: it is not a whole Parquet file.") from None
    frame = stored.to_pandas()
    ours = json.loads((stored.schema.metadata or {}).get(_METADATA, "{}"))
    if "layout" in ours:
        Layout.from_dict(ours["layout"]).attach_to(frame)
    described = (stored.schema.pandas_metadata or {}).get("columns", [])
    categorical = {c["name"]: c["metadata"] for c in described if c["pandas_type"] == "categorical"}
    for name in set(frame.columns) & set(stored.column_names):
        # Integers with gaps would arrive as floats, and categories of numbers as plain numbers.
        if pa.types.is_integer(stored[name].type) and frame[name].dtype.kind == "f":
            frame[name] = pd.array(stored[name].to_pylist())
        if name in categorical and not isinstance(frame[name].dtype, pd.CategoricalDtype):
            levels = ours.get("levels", {}).get(name)
            frame[name] = pd.Categorical(frame[name], levels, categorical[name]["ordered"])
    return frame


def write_parquet(frame: pd.DataFrame, file: Path) -> None:
    import pyarrow.parquet as pq

    bare = frame.rename(columns=str).reset_index(drop=True)
    bare.attrs = {}
    try:
        table = pa.Table.from_pandas(bare, preserve_index=False)
    except (pa.ArrowException, OverflowError, TypeError):
        mixed = [name for name in bare if not _fits_arrow(bare[name])]
        raise FileError(
            f"Parquet cannot store {listing(mixed)}, whose values are of mixed or unusual types. "
            "Convert them to text, or write a CSV file."
        ) from None
    levels = {
        name: column.cat.categories for name, column in bare.select_dtypes("category").items()
    }
    ours: dict[str, Any] = {
        "levels": {
            name: found.tolist() for name, found in levels.items() if found.dtype.kind in "iuf"
        }
    }
    if layout := Layout.of(frame):
        ours["layout"] = asdict(layout)
    metadata = {**table.schema.metadata, _METADATA: json.dumps(ours)}
    pq.write_table(table.replace_schema_metadata(metadata), file)


def _fits_arrow(column: pd.Series) -> bool:
    try:
        pa.array(column)
    except (pa.ArrowException, OverflowError, TypeError):
        return False
    return True


def read_r(file: Path) -> pd.DataFrame:
    import pyreadr

    try:
        with warnings.catch_warnings(action="ignore"):
            objects = pyreadr.read_r(str(file))
    except (pyreadr.PyreadrError, pyreadr.LibrdataError):
        objects = {}
    described = _r_frames(file)
    tables = [name for name in objects if name in described]
    if len(tables) != 1:
        found = f"the data frames {listing(tables)}" if tables else "no data frame that can be read"
        raise FileError(f"{file} holds {found}. In R, save the one table with saveRDS().")
    frame = objects[tables[0]].reset_index(drop=True)
    for name, column in zip(frame.columns, described[tables[0]], strict=True):
        frame[name] = _with_r_type(frame[name], column)
    return frame


def _r_frames(file: Path) -> dict[str | None, list[Any]]:
    """The unconverted columns of each data frame in the file, for what pyreadr drops."""
    import rdata

    try:
        with warnings.catch_warnings(action="ignore"):
            top = rdata.parser.parse_file(file, expand_altrep=True).object
    except Exception:  # the parser has no error class of its own
        raise FileError(f"Cannot read {file}: it is not a whole R data file.") from None
    objects: dict[Any, Any] = _pairs(top) if top.info.type.name == "LIST" else {None: top}
    return {
        name: item.value for name, item in objects.items() if "data.frame" in _texts(item, "class")
    }


def _pairs(node: Any) -> dict[str, Any]:
    pairs = {}
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag.referenced_object or node.tag
        pairs[symbol.value.value.decode(errors="replace")], node = node.value
    return pairs


def _texts(item: Any, attribute: str) -> list[str]:
    stored = _pairs(item.attributes).get(attribute)
    return [text.value.decode() for text in stored.value if text.value] if stored else []


def _with_r_type(column: pd.Series, stored: Any) -> pd.Series:
    classes, storage = _texts(stored, "class"), stored.info.type.name
    if "ordered" in classes:
        return column.cat.as_ordered()
    if "Date" in classes:
        return pd.Series(column.where(column.notna(), None).to_numpy().astype("datetime64[s]"))
    if "POSIXct" in classes and (zone := _texts(stored, "tzone")):
        return pd.to_datetime(column).dt.tz_localize("UTC").dt.tz_convert(zone[0])
    if "integer64" in classes:
        whole = stored.value.view("int64")
        return pd.Series(pd.arrays.IntegerArray(whole.copy(), whole == -(2**63)))
    if storage in ("INT", "LGL") and not classes and column.hasnans:
        return column.astype("Int32" if storage == "INT" else "boolean")
    return column


def with_gaps(frame: pd.DataFrame, codes: list[str]) -> pd.DataFrame:
    """Make missing the values that are, or are spelt as, these codes."""
    for name in frame.columns:
        for code in codes:
            if (coded := equals(frame[name], code)).any():
                column = with_room_for_gaps(frame[name]).mask(coded)
                if isinstance(column.dtype, pd.CategoricalDtype):
                    column = column.cat.remove_categories(frame[name][coded].iloc[0])
                frame[name] = column
    return frame
