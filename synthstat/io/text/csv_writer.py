"""Write delimited text, with each value spelt as the input spelt it."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import without_categories
from synthstat.core.errors import FileError
from synthstat.core.notes import Note
from synthstat.core.types import Name
from synthstat.io.labels import without_codes
from synthstat.io.layout import Layout
from synthstat.io.text.formulas import escaped


def write_text(frame: pd.DataFrame, file: Path) -> tuple[bytes, list[Note]]:
    return b"".join(encoded([frame], file, {})), []


def encoded(
    pieces: Iterable[pd.DataFrame], file: Path, models: Mapping[Name, pd.Series]
) -> Iterator[bytes]:
    """Give the bytes of a table that comes in pieces. `models` are as from `finest_times`."""
    for number, piece in enumerate(pieces):
        if not number:  # one encoder for all, or each piece would get a byte order mark
            encoding = (Layout.of(piece) or Layout()).encoding
            encoder = codecs.getincrementalencoder(encoding)()
        try:
            yield encoder.encode(_spelt_rows(piece, not number, models))
        except UnicodeEncodeError:
            raise FileError(
                f"Cannot write {file}: {encoding} lacks some of its letters. Set `encoding` to "
                "'utf-8', or write Parquet."
            ) from None


def _spelt_rows(frame: pd.DataFrame, with_header: bool, models: Mapping[Name, pd.Series]) -> str:
    """A column is spelt as if it also had the values of its model."""
    layout, columns = Layout.of(frame) or Layout(), []
    for name, column in without_codes(frame).items():
        if name in models:
            column = pd.concat([without_categories(column), models[name]])
        columns.append(format_column(str(name), column, layout)[: len(frame)])
    out = io.StringIO(newline="")
    # The writer quotes only the line ends that it writes itself, so give it both.
    writer = csv.writer(_WithLineEnd(out, layout.newline), delimiter=layout.delimiter)
    if with_header:
        names = map(str, frame.columns)
        writer.writerow(map(escaped, names) if layout.escape_formulas else names)
    writer.writerows(zip(*columns, strict=True))
    return out.getvalue()


class _WithLineEnd:
    def __init__(self, out: io.StringIO, newline: str) -> None:
        self._out, self._newline = out, newline

    def write(self, row: str) -> None:
        self._out.write(row[:-2] + self._newline)


def format_column(name: str, column: pd.Series, layout: Layout) -> list[str]:
    positions, distinct = pd.factorize(without_categories(column))
    texts = _spell(name, pd.Series(distinct), layout)
    if layout.escape_formulas and distinct.dtype.kind in "OU":
        texts = list(map(escaped, texts))
    return np.array([*texts, layout.missing.get(name, "")], dtype=object)[positions].tolist()


def _spell(name: str, values: pd.Series, layout: Layout) -> list[str]:
    if values.dtype.kind == "b":
        return [layout.truth.get(name, ["False", "True"])[int(value)] for value in values]
    if values.dtype.kind == "f":
        plain = values.to_numpy(getattr(values.dtype, "numpy_dtype", None))
        return [
            _spell_number(v, layout.decimals.get(name)).replace(".", layout.decimal) for v in plain
        ]
    if values.dtype.kind == "M" and (pattern := layout.date_format.get(name)):
        texts = values.dt.strftime(pattern)
        if (pd.to_datetime(texts, format=pattern, errors="coerce") == values).all():
            return texts.tolist()
    if values.dtype == object and layout.decimal != ".":  # it may hold numbers too
        return [
            str(v).replace(".", layout.decimal) if isinstance(v, float | Decimal) else str(v)
            for v in values
        ]
    return values.astype(str).tolist()


def _spell_number(value: np.floating, places: int | None) -> str:
    """With the input's decimal places, unless that would change the value."""
    padded = f"{value:.{places}f}" if places is not None and abs(value) < 1e16 else None
    return padded if padded and type(value)(padded) == value else str(value)
