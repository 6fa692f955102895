"""Write a table piece by piece, as Parquet or as text, with one schema and one spelling."""

import gzip
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from synthstat.core.data.dtypes import without_categories
from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Name
from synthstat.io.binary.arrow import arrow_table
from synthstat.io.binary.arrow_schemas import common_schema, in_schema, in_types_of, reads_alike
from synthstat.io.formats import is_gzipped
from synthstat.io.text.csv_writer import encoded


def append_text(
    pieces: Iterable[pd.DataFrame], file: Path, draft: Path, models: Mapping[Name, pd.Series]
) -> None:
    """`models` are as from `finest_times`."""
    with ExitStack() as stack:
        out: Any = stack.enter_context(draft.open("wb"))
        if is_gzipped(file):
            out = stack.enter_context(gzip.GzipFile("", "wb", 6, out, mtime=0))
        out.writelines(encoded(pieces, file, models))


def finest_times(data: pd.DataFrame) -> dict[Name, pd.Series]:
    """By column of times, values that need as many digits as any. They are never written.

    pandas spells a column as briefly as its values allow, which could differ between pieces.
    """
    models = {}
    for name, column in data.items():
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        if (column.dtype.categories if is_categorical else column).dtype.kind in "mM":
            times = without_categories(column).dropna()
            wall = (
                times.dt.tz_localize(None) if isinstance(times.dtype, pd.DatetimeTZDtype) else times
            )
            if isinstance(wall.dtype, np.dtype) and len(wall):
                is_finer = (wall != wall.dt.floor(unit) for unit in ("D", "s", "ms", "us"))
                models[name] = times.iloc[[flags.argmax() for flags in is_finer]]
    return models


def append_parquet(
    pieces: Iterable[pd.DataFrame], draft: Path, like: pa.Schema | None = None
) -> None:
    """If a piece needs a wider type than those before it, they are written again in that.

    Columns get the types of `like` if their values fit.
    """
    import pyarrow.parquet as pq

    writer = None
    try:
        for piece in pieces:
            table = arrow_table(piece, "Parquet")
            table = table if like is None else in_types_of(table, like)
            if writer is None:
                writer = pq.ParquetWriter(draft, table.schema)
            elif not reads_alike(
                wider := common_schema([writer.schema, table.schema]), writer.schema
            ):
                writer.close()
                writer = reopened(draft, wider)
            writer.write_table(in_schema(table, writer.schema))
    finally:
        if writer is not None:
            writer.close()


def reopened(file: Path, schema: pa.Schema) -> Any:
    """A writer that has copied a Parquet file into a wider schema, and can add to it."""
    import pyarrow.parquet as pq

    earlier = file.rename(file.with_name(f"{file.name}.narrow"))
    try:
        with ExitStack() as on_failure, pq.ParquetFile(earlier) as stored:
            writer = on_failure.enter_context(pq.ParquetWriter(file, schema))
            for group in range(stored.num_row_groups):
                stop_if_cancelled()
                writer.write_table(in_schema(stored.read_row_group(group), schema))
            on_failure.pop_all()
            return writer
    finally:
        earlier.unlink()
