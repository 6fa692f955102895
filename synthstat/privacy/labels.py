"""Match a labelled column to its domain, whether it was read as codes or as labels.

A file's value labels and missing codes are its dictionary, which is as public as the names of its
columns. Each value is translated by that dictionary alone.
"""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from synthstat.core.types import Name
from synthstat.io.labels import Labelling, labels_of
from synthstat.methods.domain import Bounds, Extent
from synthstat.privacy.axes import as_table
from synthstat.privacy.integer_scales import meaning


def in_terms_of(
    domain: Mapping[Name, Extent], data: Any, specials: Mapping[Name, Collection[object]]
) -> pd.DataFrame:
    """Give a column its codes where the domain has numbers, and otherwise its labels.

    Under bounds, a code that is declared missing becomes a gap, unless it is among the `specials`.
    """
    table: pd.DataFrame = as_table(data, domain).copy(deep=False)
    for name, labelling in labels_of(table).items():
        if name in domain:
            table[name] = _translated(table[name], labelling, domain[name], specials.get(name, ()))
    return table


def holds_numbers(extent: Extent) -> bool:
    values = [extent.low] if isinstance(extent, Bounds) else extent.values
    return all(map(pd.api.types.is_number, values))


def _translated(
    column: pd.Series, labelling: Labelling, extent: Extent, specials: Collection[object]
) -> pd.Series:
    levels = labelling.levels()
    if not (levels or labelling.missing or labelling.missing_range):
        return column
    has_labels = isinstance(column.dtype, pd.CategoricalDtype)
    codes = {level: code for code, level in levels.items()} if has_labels else {}
    wants_codes, wanted = holds_numbers(extent), _meanings(extent)
    low, high = labelling.missing_range or (1, 0)

    def translate(value: Any) -> Any:
        code = codes.get(value, meaning(value) if has_labels else value)
        if wanted is not None:
            label = levels.get(code)
            return label if not wants_codes and meaning(label) in wanted else code
        is_in_range = pd.api.types.is_number(code) and low <= code <= high
        is_gap = (code in labelling.missing or is_in_range) and code not in specials
        return None if is_gap else code

    positions, values = pd.factorize(column)
    translated = pd.Series([*map(translate, values), None], dtype=object)
    return translated.iloc[positions].set_axis(column.index)


def _meanings(extent: Extent) -> set[Any] | None:
    return None if isinstance(extent, Bounds) else set(map(meaning, extent.values))
