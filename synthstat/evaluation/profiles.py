"""Describe each group by one wide record, so that a measure for rows can judge whole groups.

Each new variable keeps the name of the column that it describes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Variable
from synthstat.core.types import Array
from synthstat.evaluation.comparison import Comparison
from synthstat.evaluation.units import Layout

SIZE = "(size of the group)"
_FIRST_ROWS = 3
_MOST_COUNTED = 8  # levels
_FEW_VALUES = 20  # a number with no more may well be a code


def first_members(
    comparison: Comparison, variables: Sequence[Variable], layouts: Sequence[Layout] = ()
) -> list[Variable]:
    """Give each group's size, its fixed columns, and the other columns of its first rows."""
    layouts = layouts or comparison.layouts
    found = [Variable(SIZE, Kind.NUMBER, [layout.sizes.astype(float) for layout in layouts])]
    longest = min(_FIRST_ROWS, max(layout.sizes.max() for layout in layouts))
    for variable in variables:
        for place in range(1 if layouts[0].is_fixed(variable.parts[0]) else longest):
            pairs = zip(layouts, variable.parts, strict=True)
            found.append(replace(variable, parts=[at.nth(part, place) for at, part in pairs]))
    return found


def summaries(variables: Sequence[Variable], layouts: Sequence[Layout]) -> Iterator[Variable]:
    """Yield each group's counts of levels, spreads of numbers, and changes from row to row."""
    for variable in variables:
        real = variable.parts[0][layouts[0].order]
        is_fixed = layouts[0].is_fixed(variable.parts[0])
        values, counts = np.unique(real[~np.isnan(real)], return_counts=True)
        is_coded = variable.kind.has_levels or len(values) <= _FEW_VALUES
        counted = values[np.argsort(-counts, kind="stable")[: _MOST_COUNTED * is_coded]]
        by_table = []
        for layout, part, regular in zip(layouts, variable.parts, variable.regular, strict=True):
            found = [layout.total(layout.changes(part))]
            if not is_fixed:
                found += [layout.total(part[layout.order] == value) for value in counted]
            if not is_fixed and not variable.kind.has_levels:
                numbers = regular[layout.order]
                steps = np.where(layout.follows, np.diff(numbers, prepend=np.nan), np.nan)
                found += [*_spread(numbers, layout), *_spread(steps, layout)]
            by_table.append(found)
        for parts in zip(*by_table, strict=True):
            yield Variable(variable.name, Kind.NUMBER, list(parts))


def _spread(values: Array, layout: Layout) -> list[Array]:
    count = layout.total(~np.isnan(values))
    mean = layout.total(np.nan_to_num(values)) / np.where(count, count, np.nan)
    return [np.fmin.reduceat(values, layout.starts), mean, np.fmax.reduceat(values, layout.starts)]
