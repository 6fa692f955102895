"""Real records, unique keys and rare values that reappear in the synthetic data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Classes, Variable
from synthstat.core.errors import as_names, listing, require_between, require_whole
from synthstat.core.result import Measure
from synthstat.core.seeds import seeded, stream
from synthstat.core.types import Array, Names
from synthstat.evaluation.comparison import Codes, Columns
from synthstat.evaluation.release import Synthetic
from synthstat.risk.matching import Counts, Exposure, Keys, Risk, exact_classes, note_gaps, percent

_STRANGERS = 20


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ExactMatches(Risk):
    """Percentages, with a row for each set. `records` counts each record's copies."""

    def headline(self) -> str:
        return "Whole records that reappear, in percent"

    def interpretation(self) -> list[str]:
        return [
            "UEM is of the unique original records, and `copies` of the synthetic rows.",
            "UEM_chance is for shuffled columns, and UEM_holdout for people who were never seen.",
        ]


def exact_matches(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    columns: Columns = None,
    holdout: pd.DataFrame | None = None,
    seed: int = 0,
) -> ExactMatches:
    """Count the records that agree in every column. Identifiers are left out."""
    exposure = Exposure(original, synthetic, holdout=holdout)
    rng = seeded(seed)
    classes = [exact_classes(variable) for variable in exposure.variables(columns)]
    rows = Counts(classes)
    shuffled = Counts(
        [Classes([c.codes[0], *map(rng.permutation, c.codes[1:])], c.labels) for c in classes]
    )

    def uem(counts: Counts, side: int, table: int) -> float:
        """A person held out is unique if they would be so in the original, whatever the sizes."""
        is_unique = counts.seen_from(side, 0) == (1 if side == 0 else 0)
        return percent(is_unique & (counts.seen_from(side, table) > 0), is_unique)

    figures = [
        {
            "UEM": uem(rows, 0, table),
            "UEM_chance": uem(shuffled, 0, table),
            **({} if holdout is None else {"UEM_holdout": uem(rows, -1, table)}),
            "unique": 100 * np.mean(rows.seen_from(0, 0) == 1),
            "copies": 100 * np.mean(rows.seen_from(table, 0) > 0),
        }
        for table in exposure.sets
    ]
    frame = pd.DataFrame(figures, exposure.sets)
    copies = [rows.seen_from(0, t) for t in exposure.sets]
    return ExactMatches(
        figures=frame,
        _records=pd.DataFrame({"original": rows.seen_from(0, 0), **exposure.by_set(copies)}),
        notes=note_gaps(frame, exposure.notes, "no real record is unique"),
    )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ReplicatedUniques(Risk):
    """Counts, with a row for each set.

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
    tolerance: float = 0.2,
    cont_na: Codes = None,
) -> ReplicatedUniques:
    """Find keys that are unique in both files. A number agrees if within the share `tolerance`."""
    require_between(tolerance, "tolerance", 0, 100)
    exposure = Exposure(original, synthetic, cont_na)
    names = as_names(keys, "keys")
    groups = Counts(exposure.keys(names))
    others = exposure.variables(None, without=names, least=0)
    real = groups.counts[0]
    counts = [
        {
            "original_uniques": np.sum(real == 1),
            "synthetic_uniques": np.sum(drawn == 1),
            "synthetic_uniques_in_original": np.sum((drawn == 1) & (real > 0)),
            "replicated_uniques": np.sum((drawn == 1) & (real == 1)),
        }
        for drawn in groups.counts[1:]
    ]
    flags = [(groups.seen_from(0, 0) == 1) & (groups.seen_from(0, t) == 1) for t in exposure.sets]
    agreeing = np.zeros((len(others), 2))
    for table, is_replicated in zip(exposure.sets, flags, strict=True):
        people = np.flatnonzero(is_replicated)
        partners = _twins_and_strangers(groups, table, people)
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
    real, drawn = variable.parts[0][people], variable.parts[table][rows]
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
        return f"Values that at most {self.rarity} original record(s) have, and the percent reused"

    def interpretation(self) -> list[str]:
        return [
            "`resampled` is what plain sampling would reuse. Extremes are the lowest and highest."
        ]


def rare_values(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    columns: Columns = None,
    rarity: int = 1,
    cont_na: Codes = None,
) -> RareValues:
    """A rare value, such as the top income, can name a person by itself."""
    require_whole(rarity, "rarity")
    exposure, rows = Exposure(original, synthetic, cont_na), {}
    draws = sum(map(len, exposure.release.frames))
    for variable in exposure.variables(columns):
        values, counts = np.unique(variable.present(slice(1)), return_counts=True)
        is_rare, is_reused = counts <= rarity, np.isin(values, variable.present(slice(1, None)))
        chances = 1 - (1 - counts[is_rare] / len(original)) ** draws
        ends = (
            np.unique([0, len(values) - 1])
            if len(values) and not variable.kind.has_levels
            else np.arange(0)
        )
        rows[variable.name] = {
            "rare": is_rare.sum(),
            "reused": percent(is_rare & is_reused, is_rare),
            "resampled": percent(chances, is_rare),
            "rare_extremes": is_rare[ends].sum(),
            "extremes_reused": (is_rare & is_reused)[ends].sum(),
        }
    frame = pd.DataFrame(
        list(rows.values()), pd.Index(list(rows), name="column", tupleize_cols=False)
    )
    return RareValues(
        figures=frame,
        notes=note_gaps(frame, exposure.notes, "those columns have no rare value"),
        rarity=rarity,
    )
