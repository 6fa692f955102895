"""Real records, and whole real groups, that reappear in the synthetic data."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.data.variables import Variable
from synthstat.core.notes import caution
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.records import cell_hashes, maybe_among, row_hashes, scrambled
from synthstat.core.seeds import seeded, stream
from synthstat.core.types import Array, Rng
from synthstat.evaluation.comparison import Columns
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.units import Groups
from synthstat.risk.matching import Exposure, Risk, note_gaps, percent

_MOST_SOUGHT = 250_000  # a percentage from these has a standard error of about 0.1 at most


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
    both = hashes.rows, hashes.with_shuffled_columns(rng)
    rows, shuffled = parallel_map(lambda hashed: _Matches(hashed, owners), both, n_jobs=2)
    held = {} if holdout is None else {"_holdout": -1}
    sides = {"": 0, **held}
    sought = {side: _sought(rows.is_unique(side), exposure, seed) for side in sides.values()}
    near, near_original = _near_twins(hashes, owners, exposure.sets, sought)
    figures = [
        {
            "UEM": rows.reappearing(0, table),
            "UEM_chance": shuffled.reappearing(0, table),
            **{f"UEM{end}": rows.reappearing(side, table) for end, side in held.items()},
            **{
                f"near_copies{end}": rows.of_unique(side, near[side, table], sought[side])
                for end, side in sides.items()
            },
            "near_copies_original": rows.of_unique(0, near_original, sought[0]),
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
        self._places = [variable.ranks[1] for variable in variables]
        self.rows = [row_hashes(columns) for columns in zip(*self._places, strict=True)]

    def __len__(self) -> int:
        return len(self._places)

    def without(self, column: int) -> list[Array]:
        cells = (cell_hashes(places, column) for places in self._places[column])
        return [row - cell for row, cell in zip(self.rows, cells, strict=True)]

    def with_shuffled_columns(self, rng: Rng) -> list[Array]:
        """Only the original stays as it is."""
        tasks = zip(rng.spawn(len(self)), self._places, strict=True)
        shuffled = parallel_map(lambda task: [*map(task[0].permutation, task[1][1:])], tasks, None)
        return [self.rows[0], *map(row_hashes, zip(*shuffled, strict=True))]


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

    def of_unique(self, side: int, flags: Array, rows: Array | slice = slice(None)) -> float:
        """Give the percentage of unique records that are flagged. A repeated one counts once."""
        once = self.is_unique(side) / self.seen_from(side, side)
        return percent(once[rows] * flags[rows], once[rows])

    def reappearing(self, side: int, table: int) -> float:
        return self.of_unique(side, self.seen_from(side, table) > 0)

    def are_the_same(self, table: int) -> bool:
        return np.array_equal(self._counts[0], self._counts[table])


def _near_twins(
    hashes: _Hashes, owners: Array, sets: Iterable[int], sought: Mapping[int, Array]
) -> tuple[dict[tuple[int, int], Array], Array]:
    """Mark the real records with a near twin in each set, and in another unit of the original.

    The marks are complete only for the rows that are `sought`, by side.
    """
    near = {(s, t): np.zeros(len(hashes.rows[s]), bool) for t in sets for s in sought}
    among_real = np.zeros(len(hashes.rows[0]), bool)
    lock = threading.Lock()

    def leave_out(column: int) -> None:
        rests = hashes.without(column)
        wanted = np.concatenate([rests[side][rows] for side, rows in sought.items()])
        some = [maybe_among(rest, wanted) for rest in rests]
        matches = _Matches(list(map(np.take, rests, some)), owners[some[0]])
        with lock:
            among_real[some[0][~matches.is_unique(0)]] = True
            for (side, table), flags in near.items():
                flags[some[side]] |= matches.seen_from(side, table) > 0

    parallel_map(leave_out, range(len(hashes)), n_jobs=2)  # more would take too much memory
    return near, among_real


def _sought(is_unique: Array, exposure: Exposure, seed: int) -> Array:
    if len(rows := np.flatnonzero(is_unique)) <= _MOST_SOUGHT:
        return rows
    message = f"The share with a near copy is from a seeded sample of {_MOST_SOUGHT:,} records."
    exposure.note(None, "sampled", message)
    return np.sort(stream(seed, 1).choice(rows, _MOST_SOUGHT, replace=False))


def _whole_groups(
    hashes: _Hashes, exposure: Exposure, table: int, sides: dict[str, int], rng: Rng
) -> dict[str, float]:
    """A group is a copy if it has the same rows, in any order."""

    def summed(side: int, units: Array) -> Array:
        totals = np.zeros(units.max() + 1, np.uint64)
        np.add.at(totals, units, scrambled(hashes.rows[side]))
        return totals

    real = [summed(side, exposure.owners(side)) for side in sides.values()]
    made = exposure.owners(table)
    sets = [summed(table, made), summed(table, rng.permutation(made))]
    groups = _Matches([real[0], *sets, *real[1:]], np.arange(len(real[0])))
    found = {f"group_copies{end}": groups.reappearing(side, 1) for end, side in sides.items()}
    return found | {"group_copies_chance": groups.reappearing(0, 2)}
