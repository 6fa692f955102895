"""Real records, and whole real groups, that reappear in the synthetic data."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.data.variables import Variable
from synthstat.core.notes import caution
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.seeds import seeded
from synthstat.core.types import Array, Rng
from synthstat.evaluation.comparison import Columns
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.units import Groups
from synthstat.risk.matching import Exposure, Risk, note_gaps, percent


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ExactMatches(Risk):
    """It has percentages, with a row for each set. `records` counts each record's copies."""

    def headline(self) -> str:
        return "Whole records that reappear, in percent"

    def shown(self) -> pd.DataFrame:
        return self.figures.T

    def interpretation(self) -> list[str]:
        return [
            "UEM is of the unique original records, and `copies` of the synthetic rows. "
            "`near_copies` lets one column differ.",
            "..._holdout is for people who were never seen, ..._chance for a shuffled release, "
            "and ..._original for a search among the other real people.",
        ]


def exact_matches(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    columns: Columns = None,
    holdout: pd.DataFrame | None = None,
    groups: Groups = None,
    seed: int = 0,
) -> ExactMatches:
    """Count the records that reappear in every column, or in all but one, and the whole groups.

    Identifiers are left out. A record is unique if only one person or household has it. `groups`
    are the keys of those, which are by default those of the synthesis, or are guessed.
    """
    exposure = Exposure(original, synthetic, holdout=holdout, groups=groups)
    rng, variables = seeded(seed), exposure.variables(columns)
    hashes, owners = _Hashes(variables), exposure.units.for_uniques(exposure.frames[0])
    rows = _Matches(hashes.rows, owners)
    shuffled = _Matches(hashes.with_shuffled_columns(rng), owners)
    held = {} if holdout is None else {"_holdout": -1}
    sides = {"": 0, **held}
    near, near_original = _near_twins(hashes, owners, exposure.sets, list(sides.values()))
    figures = [
        {
            "UEM": rows.reappearing(0, table),
            "UEM_chance": shuffled.reappearing(0, table),
            **{f"UEM{end}": rows.reappearing(side, table) for end, side in held.items()},
            **{f"near_copies{e}": rows.of_unique(s, near[s, table]) for e, s in sides.items()},
            "near_copies_original": rows.of_unique(0, near_original),
            **(_whole_groups(hashes, exposure, table, sides, rng) if exposure.has_groups else {}),
            "unique": 100 * np.mean(rows.is_unique(0)),
            "copies": 100 * np.mean(rows.seen_from(table, 0) > 0),
        }
        for table in exposure.sets
    ]
    frame = pd.DataFrame(figures, exposure.sets)
    if any(rows.are_the_same(table) for table in exposure.sets):
        message = "A set has just the original's rows, each as often, and so is a copy of it."
        exposure.notes.append(caution(None, "same_rows", message))
    copies = [rows.seen_from(0, table) for table in exposure.sets]
    return ExactMatches(
        figures=frame,
        _records=pd.DataFrame({"original": rows.seen_from(0, 0), **exposure.by_set(copies)}),
        notes=note_gaps(frame, exposure.notes, "no real record or group is unique"),
    )


class _Hashes:
    """A row's hash is the sum of its cells' hashes, so that a column can be taken out again.

    They have 64 bits. Among ten million rows, two unequal ones share a hash once in 400,000 runs.
    """

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = variables
        self.rows = [np.zeros(len(part), np.uint64) for part in variables[0].parts]
        for column in range(len(self)):
            for total, cells in zip(self.rows, self.cells(column), strict=True):
                total += cells

    def __len__(self) -> int:
        return len(self._variables)

    def cells(self, column: int) -> list[Array]:
        salt = _mixed(np.array([column + 1], np.uint64))
        parts = (np.where(np.isnan(p), np.inf, p + 0.0) for p in self._variables[column].parts)
        return [_mixed(part.view(np.uint64) ^ salt) for part in parts]

    def with_shuffled_columns(self, rng: Rng) -> list[Array]:
        """Only the original stays as it is."""
        rows = [self.rows[0], *map(np.zeros_like, self.rows[1:])]
        for column in range(len(self)):
            for total, cells in zip(rows[1:], self.cells(column)[1:], strict=True):
                total += rng.permutation(cells)
        return rows


def _mixed(hashes: Array) -> Array:
    return pd.util.hash_array(hashes)


class _Matches:
    """The records of each table that are equal. `units` are those of the original's records."""

    def __init__(self, hashes: Sequence[Array], units: Array) -> None:
        cell, distinct = pd.factorize(np.concatenate(hashes))
        self._cell = np.split(cell, np.cumsum([len(part) for part in hashes])[:-1])
        self._counts = [np.bincount(part, minlength=len(distinct)) for part in self._cell]
        owner = np.zeros(len(distinct), np.int64)
        owner[self._cell[0]] = units
        is_shared = np.zeros(len(distinct), bool)
        is_shared[self._cell[0][owner[self._cell[0]] != units]] = True
        self._is_alone = ~is_shared[self._cell[0]]

    def seen_from(self, side: int, table: int) -> Array:
        return self._counts[table][self._cell[side]]

    def is_unique(self, side: int) -> Array:
        """Someone held out is unique if they would be so in the original, whatever the sizes."""
        return self._is_alone if side == 0 else self.seen_from(side, 0) == 0

    def of_unique(self, side: int, flags: Array) -> float:
        """Give the percentage of unique records that are flagged. A repeated one counts once."""
        once = self.is_unique(side) / self.seen_from(side, side)
        return percent(once * flags, once)

    def reappearing(self, side: int, table: int) -> float:
        return self.of_unique(side, self.seen_from(side, table) > 0)

    def are_the_same(self, table: int) -> bool:
        return np.array_equal(self._counts[0], self._counts[table])


def _near_twins(
    hashes: _Hashes, owners: Array, sets: Iterable[int], sides: Sequence[int]
) -> tuple[dict[tuple[int, int], Array], Array]:
    """Mark the real records with a near twin in each set, and in another unit of the original."""
    near = {(s, t): np.zeros(len(hashes.rows[s]), bool) for t in sets for s in sides}
    among_real = np.zeros(len(hashes.rows[0]), bool)
    lock = threading.Lock()

    def leave_out(column: int) -> None:
        rest = [row - cell for row, cell in zip(hashes.rows, hashes.cells(column), strict=True)]
        matches = _Matches(rest, owners)
        with lock:
            among_real[~matches.is_unique(0)] = True
            for (side, table), flags in near.items():
                flags |= matches.seen_from(side, table) > 0

    parallel_map(leave_out, range(len(hashes)), n_jobs=2)  # more would take too much memory
    return near, among_real


def _whole_groups(
    hashes: _Hashes, exposure: Exposure, table: int, sides: dict[str, int], rng: Rng
) -> dict[str, float]:
    """A group is a copy if it has the same rows, in any order."""

    def summed(side: int, units: Array) -> Array:
        totals = np.zeros(units.max() + 1, np.uint64)
        np.add.at(totals, units, _mixed(hashes.rows[side]))
        return totals

    real = [summed(side, exposure.owners(side)) for side in sides.values()]
    made = exposure.owners(table)
    sets = [summed(table, made), summed(table, rng.permutation(made))]
    groups = _Matches([real[0], *sets, *real[1:]], np.arange(len(real[0])))
    found = {f"group_copies{end}": groups.reappearing(side, 1) for end, side in sides.items()}
    return found | {"group_copies_chance": groups.reappearing(0, 2)}
