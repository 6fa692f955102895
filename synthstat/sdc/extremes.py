"""Hide extreme and rare numbers: top and bottom coding, and smoothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.table import as_frame
from synthstat.core.errors import DataError, require_columns, require_whole
from synthstat.core.types import Array
from synthstat.evaluation.comparison import Codes
from synthstat.methods.smoothing import SMOOTHERS
from synthstat.sdc.inputs import Columns, Data, Sets, require_choice, require_one, setting_for
from synthstat.sdc.noise import Chance
from synthstat.sdc.numeric_column import Line

_FEWEST_IN_MEAN = 3  # of two, each could work out the other's value


def top_code(
    data: Data,
    columns: Columns,
    *,
    at: Any = None,
    min_count: int | Mapping[Any, int] | None = None,
    value: str = "limit",
    cont_na: Codes = None,
) -> Data:
    """Give all the values from a limit upwards one value.

    Parameters
    ----------
    at, min_count
        The limit; or the rows that must reach it in each set, and then a round one is chosen.
    value
        "limit", or "mean" for the mean of the values replaced, which keeps the total of all sets.
    """
    return _code_tail(Sets(data, cont_na), columns, at, min_count, value, is_top=True)


def bottom_code(
    data: Data,
    columns: Columns,
    *,
    at: Any = None,
    min_count: int | Mapping[Any, int] | None = None,
    value: str = "limit",
    cont_na: Codes = None,
) -> Data:
    """Give all the values from a limit downwards one value. The options are as for `top_code`."""
    return _code_tail(Sets(data, cont_na), columns, at, min_count, value, is_top=False)


def _code_tail(
    sets: Sets[Data], columns: Columns, at: Any, min_count: Any, value: str, is_top: bool
) -> Data:
    require_one(at=at, min_count=min_count)
    require_choice(value, "value", ("limit", "mean"))
    for name in sets.names(columns):
        line = Line(name, sets.column(name), sets.cont_na.get(name, ()))
        owner = sets.set_of_row[line.rows]
        if at is None:
            count = require_whole(setting_for(name, min_count, "min_count"), "min_count", least=2)
            parts = [line.values[owner == number] for number in range(len(sets.sizes))]
            limit = _round_limit(line, parts, count, is_top)
        else:
            limit = line.parse([setting_for(name, at, "at")], "at")[0]
        in_tail = line.values >= limit if is_top else line.values <= limit
        values = line.values.copy()
        is_averaged = value == "mean" and (values[in_tail] != limit).any()
        values[in_tail] = _mean_of(line, values[in_tail]) if is_averaged else limit
        sets.put(name, line.with_values(values))
    return sets.finish(f"{'Top' if is_top else 'Bottom'}-coded, to the {value}.")


def _round_limit(line: Line, parts: list[Array], count: int, is_top: bool) -> Any:
    """The `count`-th value is somebody's, so take a round one within `count` more rows of it."""
    if min(map(len, parts)) < count:
        raise DataError(
            f"The column {line.name!r} has fewer than {count} values. Lower `min_count`."
        )
    inward = [np.sort(part)[:: -1 if is_top else 1] for part in parts]
    ordered = (min if is_top else max)(inward, key=lambda part: part[count - 1])
    edge = ordered[count - 1]
    later = ordered[min(2 * count, len(ordered)) - 1 :]
    later = later[later != edge]
    return line.roundest(edge, later[0]) if len(later) else edge


def _mean_of(line: Line, tail: Array) -> Array:
    # Distinct values, since one real record may have been drawn many times.
    if len(np.unique(tail)) < _FEWEST_IN_MEAN:
        raise DataError(
            f"Fewer than {_FEWEST_IN_MEAN} distinct values of {line.name!r} reach the limit, so "
            'their mean would give them away. Move the limit, or use value="limit".'
        )
    return line.snap(tail.mean(keepdims=True))


def smooth(
    data: Data,
    columns: Columns,
    *,
    method: str = "spline",
    original: pd.DataFrame | None = None,
    semicont: Codes = None,
    seed: int | None = None,
    cont_na: Codes = None,
) -> Data:
    """Move rare and extreme numbers off their values, keeping the column's precision.

    Parameters
    ----------
    method
        "spline", "density" or "rmean", as for the `smoothing` of a synthesis.
    original
        Take the curve from this table, so that a real extreme moves however often it was drawn.
    semicont
        By column, spikes such as 0 that stay as they are; by default those of a `Synthesis`.
    """
    require_choice(method, "method", SMOOTHERS)
    sets, rng = Sets(data, cont_na, reads_original=original is not None), Chance(seed).rng
    plan = sets.synthesis.plan if sets.synthesis else None
    spikes = dict(plan.semicont if plan else {}) | sets.by_column(semicont, "semicont")
    for name in sets.names(columns):
        codes = (*sets.cont_na.get(name, ()), *spikes.get(name, ()))
        line = Line(name, sets.column(name), codes)
        real = None if original is None else _real_values(original, line, codes)
        values = line.values.copy()
        for number in range(len(sets.sizes)):
            rows = sets.set_of_row[line.rows] == number
            basis = np.sort(values[rows] if real is None else real).astype(float)
            if len(basis) and basis[0] < basis[-1]:
                values[rows] = line.snap(SMOOTHERS[method](basis)(values[rows].astype(float), rng))
        if real is None and sets.synthesis and len(values) and values.max() == line.values.max():
            message = "Its highest value stays, and may be one person's. Pass `original`."
            sets.caution(name, "extreme_stays", message)
        sets.put(name, line.with_values(values))
    return sets.finish(f"Smoothed by {method!r}.")


def _real_values(original: pd.DataFrame, line: Line, codes: tuple[object, ...]) -> Array:
    original = as_frame(original, "`original`")
    require_columns([line.name], original.columns, "For `original`, `columns`")
    real = Line(line.name, original[line.name], codes)
    if real.codec.kind is not line.codec.kind or not len(real.rows):
        raise DataError(f"In `original`, {line.name!r} has no values of the same kind. Correct it.")
    if real.codec.plain_dtype.kind in "mM":  # its clock may tick at another rate
        return line.codec.convert(original[line.name].iloc[real.rows])[0].values
    return real.values
