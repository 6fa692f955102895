"""Measures from classical disclosure control."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Variable
from synthstat.core.errors import DataError, as_names, listing
from synthstat.core.notes import Note
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name, Names
from synthstat.evaluation.comparison import Codes, Columns, original_classes
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.units import Groups
from synthstat.risk.matching import Counts, Exposure, Keys, Risk, exact_classes, note_gaps

ORDERED_CLASSES = 100


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Anonymity(Risk):
    """A row for the original and for each set. `records` describes each original record's group."""

    keys: Names
    target: Name

    def headline(self) -> str:
        return (
            f"k-anonymity on {listing(self.keys)}; l-diversity and t-closeness of {self.target!r}"
        )

    def interpretation(self) -> list[str]:
        return [
            "Each is for the worst group. Synthetic rows are not people, so a low k is no leak."
        ]


def anonymity(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    keys: Keys,
    target: Name,
    groups: Groups = None,
    cont_na: Codes = None,
) -> Anonymity:
    """Give the size of the smallest group, its fewest distinct targets, and its greatest distance.

    A size counts people or households, however many rows each has.
    The distance to the whole table is the earth mover's, by rank for numbers and ordered levels.
    """
    exposure = Exposure(original, synthetic, cont_na, groups=groups)
    names = as_names(keys, "keys")
    columns = exposure.keys(names, target)
    variable = exposure.variable(target, "`target`")
    values = exact_classes(variable)
    keyed = Counts(columns)
    units = exposure.units_in(keyed)
    cells = Counts([*columns, values])
    margin = Counts([values])
    tables = []
    for table, group in enumerate(keyed.cell):
        size, alike = keyed.seen_from(table, table), cells.seen_from(table, table)
        excess = np.maximum(alike / size - margin.seen_from(table, table) / len(size), 0)
        distance = (
            np.bincount(group, excess / alike)[group]
            if variable.kind is Kind.CATEGORY
            else _ordered_distance(variable, table, group)
        )
        tables.append(
            pd.DataFrame(
                {
                    "k": units[table][group],
                    "l": np.bincount(group, 1 / alike).round().astype(int)[group],
                    "t": distance,
                }
            )
        )
    index = pd.Index(["original", *(f"set_{table}" for table in exposure.sets)], name="table")
    frame = pd.DataFrame(
        [[by_row["k"].min(), by_row["l"].min(), by_row["t"].max()] for by_row in tables],
        index,
        list("klt"),
    )
    return Anonymity(
        figures=frame,
        _records=tables[0],
        notes=note_gaps(frame, exposure.notes, "the target has no values"),
        keys=names,
        target=target,
    )


def _ordered_distance(variable: Variable, table: int, group: Array) -> Array:
    """Among the rows that have a value; NaN for a group with none."""
    present, group = ~np.isnan(variable.regular[table]), np.unique(group, return_inverse=True)[1]
    classes, rank = np.unique(
        original_classes(variable, ORDERED_CLASSES).codes[table][present], return_inverse=True
    )
    sizes = np.bincount(group[present], minlength=group.max() + 1).astype(float)
    sizes[sizes == 0], distance = np.nan, np.zeros(len(sizes))
    for step in range(len(classes) - 1):
        distance += np.abs(
            np.bincount(group[present], rank <= step, len(sizes)) / sizes - np.mean(rank <= step)
        )
    return np.where(np.isnan(sizes), np.nan, distance / max(len(classes) - 1, 1))[group]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ScaledVariance(Risk):
    """A row for each set, summing up the records' values."""

    def headline(self) -> str:
        return "Feature mean scaled variance: how far each row is from its own original"

    def interpretation(self) -> list[str]:
        return ["0 is an unchanged record. `unrelated` is the mean for rows paired at random."]


def scaled_variance(
    original: pd.DataFrame, synthetic: Synthetic, *, columns: Columns = None, cont_na: Codes = None
) -> ScaledVariance:
    """The mean absolute change of each row, with each column scaled to the range of both files.

    It takes numbers, dates, and ordered or binary categories. A gap on one side is a change of 1.
    """
    exposure = Exposure(original, synthetic, cont_na)
    exposure.require_aligned_rows()
    variables = exposure.variables(columns)
    message = "Not scored. Its levels have no order."
    exposure.notes += [Note(v.name, "not_scored", message) for v in variables if v.is_nominal]
    if not (variables := [variable for variable in variables if not variable.is_nominal]):
        raise DataError("This measure needs a numeric, ordered or binary column.")

    def changes(table: int, rows: Array) -> Array:
        found = []
        for variable in variables:
            real = variable.regular[0]
            drawn = variable.regular[table][rows]
            present = variable.present()
            span = (np.ptp(present) if len(present) else 0) or 1
            gap = np.abs(drawn - real) / span
            found.append(np.where(np.isnan(gap), np.isnan(real) != np.isnan(drawn), gap))
        return np.mean(found, axis=0)

    own, others = np.arange(len(original)), stream(0).permutation(len(original))
    records = [changes(table, own) for table in exposure.sets]
    rows = [
        [r.mean(), r.min(), np.quantile(r, 0.05), changes(t, others).mean()]
        for t, r in zip(exposure.sets, records, strict=True)
    ]
    frame = pd.DataFrame(rows, exposure.sets, ["mean", "least", "lowest_5_percent", "unrelated"])
    return ScaledVariance(
        figures=frame, _records=pd.DataFrame(exposure.by_set(records)), notes=tuple(exposure.notes)
    )
