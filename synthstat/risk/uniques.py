"""Unique keys and rare values that reappear in the synthetic data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Variable
from synthstat.core.errors import as_names, listing, require_between, require_whole
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.result import Measure
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Names
from synthstat.core.units import count_units
from synthstat.evaluation.comparison import Codes, Columns
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.units import Groups
from synthstat.risk.matching import Counts, Exposure, Keys, Risk, note_gaps, percent

_STRANGERS = 20


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ReplicatedUniques(Risk):
    """It has counts of records, with a row for each set.

    `agreement` is the percentage of replicated uniques whose other columns are right, over all
    sets, beside that for a synthetic row taken at random.
    """

    keys: Names
    agreement: pd.DataFrame

    def headline(self) -> str:
        return f"Records that are unique on {listing(self.keys)}"

    def interpretation(self) -> list[str]:
        if self.agreement.empty:
            return []
        table = self.agreement.to_string(float_format="{:.1f}".format, na_rep="-")
        return ["Percent of replicated uniques whose other columns agree:", table]


def replicated_uniques(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    keys: Keys,
    groups: Groups = None,
    tolerance: float = 0.2,
    cont_na: Codes = None,
) -> ReplicatedUniques:
    """Find the records whose keys belong to only one person or household, in both files.

    A number agrees if it is within the share `tolerance` of the real one.
    """
    require_between(tolerance, "tolerance", 0, 100)
    exposure = Exposure(original, synthetic, cont_na, groups=groups)
    names = as_names(keys, "keys")
    cells = Counts(exposure.keys(names))
    others = exposure.variables(None, without=names, least=0)
    real, *made = exposure.units_in(cells)
    counts = [
        {
            "original_uniques": cells.counts[0] @ (real == 1),
            "synthetic_uniques": rows @ (drawn == 1),
            "synthetic_uniques_in_original": rows @ ((drawn == 1) & (real > 0)),
            "replicated_uniques": cells.counts[0] @ ((drawn == 1) & (real == 1)),
        }
        for drawn, rows in zip(made, cells.counts[1:], strict=True)
    ]
    flags = [((real == 1) & (drawn == 1))[cells.cell[0]] for drawn in made]
    agreeing = np.zeros((len(others), 2))
    for table, is_replicated in zip(exposure.sets, flags, strict=True):
        people = np.flatnonzero(is_replicated)
        partners = _twins_and_strangers(cells, table, people)
        for row, variable in zip(agreeing, others, strict=True):
            row += [
                _agree(variable, table, people, r, tolerance).mean(axis=0).sum() for r in partners
            ]
    index = pd.Index([variable.name for variable in others], name="column", tupleize_cols=False)
    agreement = pd.DataFrame(
        100 * agreeing / (np.sum(flags) or np.nan), index, ["agree", "by_chance"]
    )
    return ReplicatedUniques(
        figures=pd.DataFrame(counts, exposure.sets),
        _records=pd.DataFrame(exposure.by_set(flags)),
        notes=note_gaps(agreement, exposure.notes, "no unique is replicated"),
        keys=names,
        agreement=agreement,
    )


def _twins_and_strangers(groups: Counts, table: int, people: Array) -> tuple[Array, Array]:
    """Synthetic rows, with a column for each person: the one with their keys, and random ones."""
    size, row_of_cell = len(groups.cell[table]), np.zeros(groups.size, np.int64)
    row_of_cell[groups.cell[table]] = np.arange(size)
    strangers = stream(table).integers(size, size=(_STRANGERS, len(people)))
    return row_of_cell[groups.cell[0][people]][None], strangers


def _agree(variable: Variable, table: int, people: Array, rows: Array, tolerance: float) -> Array:
    real, drawn = variable.at(0, people), variable.at(table, rows)
    agree = (real == drawn) | (np.isnan(real) & np.isnan(drawn))
    if variable.kind in (Kind.NUMBER, Kind.DURATION):
        gap = np.abs(variable.regular[table][rows] - variable.regular[0][people])
        agree |= gap <= tolerance * np.abs(real)
    return agree


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RareValues(Measure):
    """A row for each column, over all the sets together."""

    rarity: int

    def headline(self) -> str:
        return f"Values that at most {self.rarity} people have, and the percent reused"

    def interpretation(self) -> list[str]:
        return [
            "`resampled` is what plain sampling would reuse. Extremes are the lowest and highest."
        ]


def rare_values(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    groups: Groups = None,
    columns: Columns = None,
    rarity: int = 1,
    cont_na: Codes = None,
) -> RareValues:
    """Count the values that few people or households have, and that reappear.

    Such a value, as the top income, can name a person by itself.
    """
    require_whole(rarity, "rarity")
    exposure = Exposure(original, synthetic, cont_na, groups=groups)
    draws, owners = sum(map(len, exposure.release.frames)), exposure.owners(0)

    def figures(variable: Variable) -> dict[str, float]:
        values, (counts, *made) = variable.frequencies()
        values, is_reused = values[counts > 0], np.any(made, axis=0)[counts > 0]
        counts = counts[counts > 0]
        is_rare = count_units(variable.ranks[1][0], owners)[values] <= rarity
        chances = 1 - (1 - counts[is_rare] / len(original)) ** draws
        ends = (
            np.unique([0, len(values) - 1])
            if len(values) and not variable.kind.has_levels
            else np.arange(0)
        )
        return {
            "rare": is_rare.sum(),
            "reused": percent(is_rare & is_reused, is_rare),
            "resampled": percent(chances, is_rare),
            "rare_extremes": is_rare[ends].sum(),
            "extremes_reused": (is_rare & is_reused)[ends].sum(),
        }

    variables = exposure.variables(columns)
    index = pd.Index([variable.name for variable in variables], name="column", tupleize_cols=False)
    frame = pd.DataFrame(parallel_map(figures, variables, n_jobs=2), index)
    return RareValues(
        figures=frame,
        notes=note_gaps(frame, exposure.notes, "those columns have no rare value"),
        rarity=rarity,
    )
