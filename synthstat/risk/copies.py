"""Real records, unique keys and rare values that reappear in the synthetic data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.codecs import Kind
from synthstat.core.errors import as_names, listing, require_between, require_whole
from synthstat.core.parallel import stream
from synthstat.core.result import Measure
from synthstat.core.types import Array, Names
from synthstat.core.variables import Classes, Variable
from synthstat.risk.exposure import Counts, Exposure, Keys, Risk, exact_classes, note_gaps, percent
from synthstat.synthesis.comparison import Codes, Columns
from synthstat.synthesis.release import Synthetic


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ExactMatches(Risk):
    """Percentages, with a row for each set. `records` counts each record's copies."""

    def _headline(self) -> str:
        return "Whole records that reappear, in percent"

    def _reading(self) -> list[str]:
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
    exposure = Exposure(original, synthetic, None, holdout)
    rng = stream(require_whole(seed, "seed", 0))
    classes = [exact_classes(variable) for variable in exposure.variables(columns)]
    rows = Counts(classes)
    shuffled = Counts(
        [Classes([c.codes[0], *map(rng.permutation, c.codes[1:])], c.labels) for c in classes]
    )

    def uem(counts: Counts, side: int, table: int) -> float:
        is_unique = counts.seen_from(side, side) == 1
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
        _frame=frame,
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

    def _headline(self) -> str:
        return f"Records that are unique on {listing(self.keys)}"

    def _reading(self) -> list[str]:
        table = self.agreement.to_string(float_format="{:.1f}".format, na_rep="-")
        return ["Percent of replicated uniques whose other columns agree:", table] * bool(
            len(self.agreement)
        )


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
    real, rng = groups.counts[0], stream(0)
    figures, flags, right, by_chance = [], [], [], []
    for table in exposure.sets:
        drawn = groups.counts[table]
        is_replicated = (real == 1) & (drawn == 1)
        figures.append(
            [
                (real == 1).sum(),
                (drawn == 1).sum(),
                ((drawn == 1) & (real > 0)).sum(),
                is_replicated.sum(),
            ]
        )
        flags.append(is_replicated[groups.cell[0]])
        row_of_cell = np.zeros(groups.size, np.int64)
        row_of_cell[groups.cell[table]] = np.arange(len(groups.cell[table]))
        people = np.flatnonzero(flags[-1])
        twins = row_of_cell[groups.cell[0][people]]
        strangers = rng.integers(len(groups.cell[table]), size=(20, len(people)))
        right.append(
            [_agree(variable, table, people, twins, tolerance).sum() for variable in others]
        )
        by_chance.append(
            [
                _agree(variable, table, people, strangers, tolerance).sum() / len(strangers)
                for variable in others
            ]
        )
    headings = [
        "original_uniques",
        "synthetic_uniques",
        "synthetic_uniques_in_original",
        "replicated_uniques",
    ]
    totals = {"agree": np.sum(right, axis=0), "by_chance": np.sum(by_chance, axis=0)}
    index = pd.Index([variable.name for variable in others], name="column", tupleize_cols=False)
    agreement = 100 * pd.DataFrame(totals, index) / (np.sum(flags) or np.nan)
    return ReplicatedUniques(
        _frame=pd.DataFrame(figures, exposure.sets, headings),
        _records=pd.DataFrame(exposure.by_set(flags)),
        notes=note_gaps(agreement, exposure.notes, "no unique is replicated"),
        keys=names,
        agreement=agreement,
    )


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

    def _headline(self) -> str:
        return f"Values that at most {self.rarity} original record(s) have, and the percent reused"

    def _reading(self) -> list[str]:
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
        _frame=frame,
        notes=note_gaps(frame, exposure.notes, "those columns have no rare value"),
        rarity=rarity,
    )
