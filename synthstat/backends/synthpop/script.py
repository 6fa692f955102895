"""The lines of R that put a table into the form in which the worker receives it."""

from collections.abc import Iterator, Mapping

import pandas as pd

from synthstat.backends.synthpop.code import Code, call, literal
from synthstat.backends.synthpop.columns import LabelColumn, NumberColumn
from synthstat.core.data.codecs import Times
from synthstat.core.types import Name, Names


def preparation(columns: Mapping[Name, LabelColumn | NumberColumn], header: Names) -> Iterator[str]:
    """No line quotes the data: levels of text are found by R, and offsets computed there."""
    if len(columns) < len(header):
        positions = [position for position, name in enumerate(header, start=1) if name in columns]
        yield f"data <- data[{literal(positions)}]  # without the identifiers"
    if any(column.name != name for name, column in columns.items()):
        yield f"names(data) <- {literal([column.name for column in columns.values()])}"
    for column in columns.values():
        vector = Code(f"data${column.name}")
        if (converted := _converted(column, vector)) != vector:
            yield f"{vector} <- {converted}"


def _converted(column: LabelColumn | NumberColumn, vector: Code) -> str:
    if isinstance(column, NumberColumn):
        if column.offset:
            return f"as.numeric({vector} - min({vector}, na.rm = TRUE))"
        if isinstance(column.codec, Times):
            return f"as.numeric({vector})  # in {'days' if column.per_day == 1 else 'seconds'}"
        return vector
    if column.is_logical:
        return vector
    if isinstance(column.codec.plain_dtype, pd.CategoricalDtype):
        was_unordered = column.codec.plain_dtype.ordered and not column.is_ordered
        return (
            call("factor", vector, call("levels", vector), ordered=False)
            if was_unordered
            else vector
        )
    return call("factor", vector, call("sort", call("unique", vector), method="radix"))
