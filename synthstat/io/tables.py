"""Read one file of any format, and apply the options that all formats share."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import simplify, with_room_for_gaps, without_categories
from synthstat.core.data.table import as_frame
from synthstat.core.errors import DataError
from synthstat.core.expressions import equals
from synthstat.core.types import Name
from synthstat.io.atomic import remember_input
from synthstat.io.formats import check_content, format_of, is_gzipped
from synthstat.io.labels import Labelling, labels_of
from synthstat.io.layout import Layout
from synthstat.io.options import Options
from synthstat.io.parsing.arrow_strings import as_texts
from synthstat.io.parsing.column_types import TextColumn
from synthstat.io.source import Contents, content_of, unpacked, unreadable
from synthstat.io.text.csv_writer import format_column


def read_tables(file: Path, options: Options) -> Contents:
    expected, content = format_of(file), content_of(file)
    if is_gzipped(file):
        content = unpacked(file, content)
    check_content(file, content, expected)
    try:
        contents = expected.read(file, content, options)
    except DataError as error:
        raise unreadable(file, str(error)[0].lower() + str(error)[1:]) from None
    for frame in contents.frames:
        as_frame(frame, str(file))
        options.check_names(list(frame.columns))
        labels = labels_of(frame)
        attrs, frame.attrs = frame.attrs, {}  # pandas would copy them for each column
        for name in frame.columns:
            if expected.has_types and (options.codes_of(name) or options.type_of(name)):
                column = _with_gaps(frame[name], labels.get(name, Labelling()), options)
                frame[name] = _retyped(name, column, options)
            if options.is_categorical(name):
                frame[name] = frame[name].astype("category")
        frame.attrs = attrs
    remember_input(file)
    return contents


def type_name(column: pd.Series) -> str:
    """As in the option `types`. A categorical has the type of its levels."""
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = pd.Series(column.cat.categories) if is_categorical else column
    kind = "O" if isinstance(values.dtype, pd.PeriodDtype) else simplify(values)[0].dtype.kind
    return "number" if kind in "iuf" else {"b": "boolean", "M": "date"}.get(kind, "text")


def _with_gaps(column: pd.Series, labelling: Labelling, options: Options) -> pd.Series:
    """Make missing the values that are, are spelt as, or are the labels of the codes."""
    codes = list(options.codes_of(column.name) or ())
    if isinstance(column.dtype, pd.CategoricalDtype):  # a level that reads as the code comes first
        codes = [code if equals(column, code).any() else labelling.level_of(code) for code in codes]
    for code in codes:
        if (coded := equals(column, code)).any():
            level = column[coded].iloc[0]
            column = with_room_for_gaps(column).mask(coded)
            if isinstance(column.dtype, pd.CategoricalDtype):
                column = column.cat.set_categories(column.cat.categories.drop([level]))
    return column


def _retyped(name: Name, column: pd.Series, options: Options) -> pd.Series:
    """Give a stored column another type, by way of the text that a CSV file would have."""
    wanted, found = options.type_of(name), type_name(column)
    if found == "date" and "%" in str(wanted):
        return column
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if wanted is None or (wanted == found and (options.like or not is_categorical)):
        return column
    if wanted == found:
        return without_categories(column)
    if found == "boolean" and wanted == "number":
        return column.astype("Int64" if column.hasnans else "int64")
    cells = as_texts(format_column("", column, Layout(decimals={"": 0}, escape_formulas=False)))
    as_text = replace(options, types={str(name): wanted})
    decimal = (found == "text" and options.decimal) or "."
    values = TextColumn(str(name), cells, np.arange(len(column)) + 1, as_text).parse(decimal)
    return values.set_axis(column.index)
