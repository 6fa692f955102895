"""Parquet and Feather files, which carry their own types."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from synthstat.core.data.dtypes import from_arrow
from synthstat.core.errors import FileError, listing
from synthstat.core.notes import Note
from synthstat.io.labels import Labelling, as_stored, attach_labels, labels_of
from synthstat.io.layout import Layout
from synthstat.io.options import Options
from synthstat.io.source import Contents, check_shape, damaged

_METADATA = b"synthstat"  # what the formats themselves would lose


def read_parquet(file: Path, content: bytes, _: Options) -> Contents:
    import pyarrow.parquet as pq

    try:
        stored = pq.ParquetFile(pa.BufferReader(content))
        check_shape(file, stored.metadata.num_rows, stored.metadata.num_columns)
        return Contents([frame_of(stored.read(use_pandas_metadata=True))])
    except (pa.ArrowException, OSError):
        raise damaged(file, "Parquet") from None


def read_feather(file: Path, content: bytes, _: Options) -> Contents:
    try:
        stored = pa.ipc.open_file(pa.BufferReader(content))
        batches, rows = [], 0
        for number in range(stored.num_record_batches):
            batches.append(stored.get_batch(number))
            check_shape(file, rows := rows + len(batches[-1]), len(stored.schema))
        return Contents([frame_of(pa.Table.from_batches(batches, stored.schema))])
    except (pa.ArrowException, OSError):
        raise damaged(file, "Feather") from None


def frame_of(stored: pa.Table) -> pd.DataFrame:
    frame = from_arrow(stored)
    ours = json.loads((stored.schema.metadata or {}).get(_METADATA, "{}"))
    described = (stored.schema.pandas_metadata or {}).get("columns", [])
    categorical = {c["name"]: c["metadata"] for c in described if c["pandas_type"] == "categorical"}
    # Parquet gives categories of numbers back as plain numbers.
    plain = [n for n, dtype in frame.dtypes.items() if n in categorical and dtype != "category"]
    for name in plain:
        levels = ours.get("levels", {}).get(name)
        frame[name] = pd.Categorical(frame[name], levels, categorical[name]["ordered"])
    if plain:
        frame = frame.copy()  # or the other columns would keep those numbers in memory
    if "layout" in ours:
        Layout.from_dict(ours["layout"]).attach_to(frame)
    if "labels" in ours:
        attach_labels(frame, {n: Labelling.from_dict(one) for n, one in ours["labels"].items()})
    return frame


def write_parquet(frame: pd.DataFrame, _: Path) -> tuple[bytes, list[Note]]:
    import pyarrow.parquet as pq

    out = pa.BufferOutputStream()
    pq.write_table(arrow_table(frame, "Parquet"), out)
    return out.getvalue().to_pybytes(), []


def write_feather(frame: pd.DataFrame, _: Path) -> tuple[bytes, list[Note]]:
    out, table = pa.BufferOutputStream(), arrow_table(frame, "Feather")
    with pa.ipc.new_file(
        out, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
    ) as to:
        to.write_table(table)
    return out.getvalue().to_pybytes(), []


def arrow_table(frame: pd.DataFrame, format_name: str) -> pa.Table:
    bare = frame.rename(columns=str).reset_index(drop=True)
    bare.attrs = {}
    for name, column in bare.select_dtypes("category").items():
        if isinstance(column.cat.categories, pd.IntervalIndex):  # Arrow could not read them back
            bare[name] = column.cat.rename_categories(str)
    try:
        table = pa.Table.from_pandas(bare, preserve_index=False)
    except (pa.ArrowException, OverflowError, TypeError):
        mixed = [name for name in bare if not _fits_arrow(bare[name])]
        raise FileError(
            f"{format_name} cannot store {listing(mixed)}, whose values are of mixed or unusual "
            "types. Convert them to text, or write a CSV file."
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
    if labels := as_stored(labels_of(frame)):
        ours["labels"] = labels
    return table.replace_schema_metadata({**table.schema.metadata, _METADATA: json.dumps(ours)})


def _fits_arrow(column: pd.Series) -> bool:
    try:
        pa.array(column)
    except (pa.ArrowException, OverflowError, TypeError):
        return False
    return True
