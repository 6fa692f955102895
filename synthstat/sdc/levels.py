"""Make categories broader: pool the rare ones, or group values as told."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind, codec_for
from synthstat.core.data.table import as_frame
from synthstat.core.data.variables import pool
from synthstat.core.errors import DataError, PlanError, as_values, require_columns, require_whole
from synthstat.core.types import Array, Name
from synthstat.evaluation.comparison import Codes
from synthstat.sdc.inputs import Columns, Data, Sets, require_one, setting_for
from synthstat.sdc.labels import (
    Coding,
    as_text,
    by_breaks,
    by_mapping,
    exact,
    given_breaks,
    quantile_breaks,
    span_label,
)
from synthstat.sdc.numeric_column import Line


def pool_levels(
    data: Data,
    columns: Columns,
    *,
    min_count: int | Mapping[Any, int] = 5,
    label: str = "other",
    original: pd.DataFrame | None = None,
) -> Data:
    """Leave no level with fewer than `min_count` rows, in any set or in the `original`.

    Rare levels become `label`, joined by the next rarest if that is still rare. An ordered level
    joins its neighbour instead. Levels that no row has leave the dtype.
    """
    if not isinstance(label, str):
        raise PlanError("`label` must be text.")
    sets = Sets(data, reads_original=original is not None)
    for name in sets.names(columns):
        column, least = sets.column(name), setting_for(name, min_count, "min_count")
        if not (kind := codec_for(column).kind).has_levels:
            raise PlanError(
                f"The column {name!r} is a {kind}. Make it categorical, or use `group`."
            )
        values = exact(column)
        counts = _counts(sets, name, values, original)
        if values.labels and counts.sum(axis=0).min() < require_whole(least, "min_count"):
            raise DataError(f"{name!r} has fewer than {least} values in all. Lower `min_count`.")
        if kind is Kind.ORDINAL:
            new = _with_neighbours(values.labels, counts, least)
        else:
            new = _with_other(values.labels, counts, least, label)
        sets.put(name, _like(column, values, new))
    return sets.finish("Rare levels were pooled.")


def _counts(sets: Sets[Data], name: Name, values: Coding, original: pd.DataFrame | None) -> Array:
    """A row for each level, and a column for each set and the original."""
    parts = [values.codes[rows] for rows in sets.rows()]
    if original is not None:
        original = as_frame(original, "`original`")
        require_columns([name], original.columns, "For `original`, `columns`")
        levels = pd.Series(pd.Categorical(values.labels, values.labels))
        parts.append(np.nan_to_num(pool(name, [levels, original[name]]).parts[1], nan=-1))
    size = len(values.labels)
    return np.array([np.bincount(p[p >= 0].astype(int), minlength=size)[:size] for p in parts]).T


def _with_other(labels: list[Any], counts: Array, least: int, other: str) -> list[Any]:
    fewest = counts.min(axis=1)
    if not (is_pooled := fewest < least).any():
        return labels
    is_pooled |= np.array([label == other for label in labels])
    if counts[is_pooled].sum(axis=0).min() < least:
        is_pooled[np.where(is_pooled, np.inf, counts.sum(axis=1)).argmin()] = True
    return [other if pooled else label for label, pooled in zip(labels, is_pooled, strict=True)]


def _with_neighbours(labels: list[Any], counts: Array, least: int) -> list[Any]:
    """The rarest run joins its smaller neighbour."""
    runs = [[i] for i in range(len(labels))]
    sizes = list(counts)
    while runs and (fewest := np.min(sizes, axis=1)).min() < least:
        rarest = int(fewest.argmin())
        beside = [i for i in (rarest - 1, rarest + 1) if 0 <= i < len(runs)]
        left = min(rarest, min(beside, key=lambda i: fewest[i]))
        runs[left] += runs.pop(left + 1)
        sizes[left] = sizes[left] + sizes.pop(left + 1)
    return [span_label(labels, run[0], run[-1]) for run in runs for _ in run]


def _like(column: pd.Series, values: Coding, new: list[Any]) -> pd.Series:
    """Text stays text, and anything else that gains a label becomes a categorical of text."""
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if new == values.labels:
        return column.cat.remove_unused_categories() if is_categorical else column
    pooled = values.merged(list(map(as_text, new)))
    labels = pd.Series(pooled.to_categorical(is_categorical and column.cat.ordered))
    if is_categorical or not all(isinstance(label, str) for label in values.labels):
        return labels
    return column.where(column.isna(), labels.astype(object).astype(column.dtype))


def group(
    data: Data,
    columns: Columns,
    *,
    breaks: Sequence[Any] | Mapping[Any, Sequence[Any]] | None = None,
    ngroups: int | Mapping[Any, int] | None = None,
    levels: Mapping[Any, Any] | None = None,
    cont_na: Codes = None,
) -> Data:
    """Replace values with broader categories, in one of three ways.

    Parameters
    ----------
    breaks
        Cut points for numbers or dates. Each starts a class.
    ngroups
        The number of classes of about equal size; ties may leave fewer.
    levels
        The old values for each new label, as in `{"degree": ["BSc", "MSc"]}`. Others stay.
    """
    require_one(breaks=breaks, ngroups=ngroups, levels=levels)
    sets = Sets(data, cont_na)
    for name in sets.names(columns):
        column = sets.column(name)
        if levels is not None:
            sets.put_labels(name, _regrouped(sets, name, column, levels))
            continue
        line = Line(name, column, sets.cont_na.get(name, ()))
        if breaks is None:
            count = require_whole(setting_for(name, ngroups, "ngroups"), "ngroups", least=2)
            cuts = quantile_breaks(line, count)
        else:
            cuts = given_breaks(line, setting_for(name, breaks, "breaks"), "breaks")
        sets.put_labels(name, by_breaks(line, cuts).to_categorical(ordered=True))
    return sets.finish("Grouped.")


def _regrouped(
    sets: Sets[Data], name: Name, column: pd.Series, levels: Mapping[Any, Any]
) -> pd.Categorical:
    values = exact(column)
    merged = by_mapping(name, values, levels, "levels")
    known = column.cat.categories if hasattr(column, "cat") else values.labels
    listed = {as_text(old) for members in levels.values() for old in as_values(members)}
    if unknown := listed - set(map(as_text, known)):
        message = f"`levels` lists {len(unknown)} value(s) that it lacks. Check the spelling."
        sets.caution(name, "unknown_level", message)
    keeps_order = (np.diff(merged.codes[np.argsort(values.codes)]) >= 0).all()
    return merged.to_categorical(bool(keeps_order) and codec_for(column).kind is not Kind.CATEGORY)
