"""What the risk measures share: exact matching, and a refusal to mistake a mismatch for safety."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from synthstat.core.binning import nearest_rank
from synthstat.core.data.variables import Classes, Variable
from synthstat.core.errors import DataError, PlanError, as_names, require_columns
from synthstat.core.notes import Note
from synthstat.core.result import Measure
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name
from synthstat.core.units import count_units
from synthstat.evaluation.comparison import Comparison, cross, pooled_classes
from synthstat.evaluation.units import some_units

Keys = Iterable[Name]

_SAMPLING = 1  # a branch of the random streams
_MOST_PAIRS, _LEAST_SAMPLE = 2 * 10**9, 5000
_LEAST_UNITS = 500
_SINGLE_ERROR = 1.2e-7  # of a float32
_TEXT_ERROR = 1e-14  # of the 15 digits that R writes


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Risk(Measure):
    _records: pd.DataFrame

    @property
    def records(self) -> pd.DataFrame:
        """The values for each original record that was attacked, by position. JSON omits them."""
        return self._records.rename_axis("record").copy()


class Exposure(Comparison):
    def _default_weights(self, can_weigh: bool) -> Name:
        """Risk is borne by the people in the sample, each of whom counts once."""
        return None

    def variable(self, name: Name, option: str = "`columns`") -> Variable:
        variable = super().variable(name, option)
        if variable.kind.has_levels:
            return variable
        is_single = any(str(frame[name].dtype).lower() == "float32" for frame in self.frames)
        variable = _undo_storage(variable, self.sets, _SINGLE_ERROR if is_single else _TEXT_ERROR)
        if not self.sets_share_values(variable):
            message = "No value equals a real one, so nothing can match exactly on this column."
            self.note(name, "no_common_value", message)
        return variable

    def _on_no_common_label(self, name: Name) -> None:
        raise DataError(
            f"The column {name!r} has no label or value in common with the original, so nothing "
            "could match. Give both the same labels."
        )

    def keys(
        self, keys: Keys, target: Name = None, ngroups: int | Mapping[Name, int] | None = None
    ) -> list[Classes]:
        names = as_names(keys, "keys")
        if not names or target in names:
            raise PlanError(
                "`keys` must name the columns that the intruder knows, and not the target."
            )
        variables = [self._as_looked_up(self.variable(name, "`keys`")) for name in names]
        for variable in (v for v in variables if not self.sets_share_values(v)):
            # Values that recur are codes. Measurements may all differ without any mistake.
            real = variable.present(slice(1))
            if len(np.unique(real)) < len(real) / 2:
                self._on_no_common_label(variable.name)
        by_key = ngroups if isinstance(ngroups, Mapping) else dict.fromkeys(names, ngroups)
        require_columns(by_key, names, "`ngroups_keys`")
        return [exact_classes(variable, by_key.get(variable.name)) for variable in variables]

    def _as_looked_up(self, key: Variable) -> Variable:
        """If a key's numbers are invented or shifted, an intruder goes by the closest ones."""
        if key.kind.has_levels:
            return key
        known = np.concatenate([p for table, p in enumerate(key.regular) if table not in self.sets])
        if len(real := np.unique(known[~np.isnan(known)])) < 2:
            return key
        parts, reach = list(key.parts), np.ptp(real) / (len(real) - 1) / 2
        for table in self.sets:
            made = key.regular[table]
            closest = real[nearest_rank(real, made)]
            is_inside = (real[0] - reach <= made) & (made <= real[-1] + reach)
            if np.sum(closest == made) < is_inside.sum() / 2:
                parts[table] = np.where(is_inside, closest, parts[table])
                message = "Most of its values are not real ones, and count as the closest real one."
                self.note(key.name, "closest_value", message)
        return replace(key, parts=parts)

    def some_units(self, table: int, most: int, seed: int) -> Array:
        """Give the rows to attack: all, or about `most` that belong to a sample of the units."""
        units = self.owners(table)
        count = int(units.max()) + 1
        wanted = max(most * count // len(units), min(most, _LEAST_UNITS))
        if wanted < count:
            message = f"A seeded random sample of {wanted:,} people or groups was attacked"
            self.note(None, "sampled", f"{message}, among {count:,}, using the whole release.")
        return some_units(units, wanted, stream(seed, _SAMPLING))

    def units_in(self, cells: "Counts") -> list[Array]:
        """For each table, count the people or households in each cell."""
        owners = [self.units.for_uniques(frame) for frame in self.frames]
        if not self.units.keys and owners[0].max() + 1 < len(owners[0]):
            message = "Rows that look like one person's count once. Name their key in `groups`."
            self.note(None, "repeats", message)
        return [count_units(cell, owners[t], cells.size) for t, cell in enumerate(cells.cell)]

    def some_people(self, table: int, most: int, seed: int) -> Array:
        """The rows to attack: all, or in a large table a sample. The release is always whole."""
        size = len(self.frames[table])
        if size <= most:
            return np.arange(size)
        message = f"A seeded random sample of {most:,} people was attacked, among {size:,}."
        self.note(None, "sampled", message)
        return np.sort(stream(seed, _SAMPLING).choice(size, most, replace=False))

    @property
    def affordable_searches(self) -> int:
        """How many people can each be compared with every row of the largest set."""
        return max(_LEAST_SAMPLE, _MOST_PAIRS // max(map(len, self.release.frames)))

    def by_set(self, columns: Sequence[Array]) -> dict[str, Array]:
        return {f"set_{table}": column for table, column in zip(self.sets, columns, strict=True)}

    def require_aligned_rows(self) -> None:
        if any(len(frame) != len(self.frames[0]) for frame in self.frames) or (
            self.release.is_full
        ):
            raise DataError(
                "This measure needs each synthetic row to stand for the original row in its "
                "position, as in partial synthesis. For fully synthetic data use `risk.disclosure`."
            )
        for name in self.release.kept:
            real, *drawn = exact_classes(self.variable(name)).codes
            if any((codes != real).any() for codes in drawn):
                raise DataError(
                    f"The kept column {name!r} differs row by row, so the tables are not in the "
                    "same order. Pass the original as it was synthesised."
                )
        if not self.release.kept:
            self.note(None, "rows_assumed", "Rows are taken to be in the original's order.")


def _undo_storage(variable: Variable, sets: Sequence[int], error: float) -> Variable:
    """A real value that was stored with fewer digits is still that value."""
    values, places = variable.ranks
    is_real = np.zeros(len(values), bool)
    for place in (place for table, place in enumerate(places) if table not in sets):
        is_real[place] = True
    if not len(real := values[is_real & ~np.isnan(values)]):
        return variable
    nearest = real[nearest_rank(real, values)]
    restored = np.where(np.abs(nearest - values) <= error * np.abs(nearest), nearest, values)
    if np.array_equal(restored, values, equal_nan=True):
        return variable
    return replace(variable, parts=[restored[place] for place in places])


def exact_classes(variable: Variable, ngroups: int | None = None) -> Classes:
    """A class for each value and one for gaps, unless numbers are to be cut into `ngroups`."""
    if variable.kind.has_levels or ngroups is not None:
        return pooled_classes(variable, 2 if ngroups is None else ngroups)
    values, places = variable.ranks
    return Classes([place.astype(np.int32) for place in places], values.astype(str).tolist())


class Counts:
    """Each table's `cell` by row, and its `counts` by cell, for some columns together."""

    def __init__(self, columns: Sequence[Classes]) -> None:
        self.cell, self.size = cross(columns)
        self.counts = [np.bincount(cell, minlength=self.size) for cell in self.cell]

    def seen_from(self, table: int, counted: int) -> Array:
        """For each row of one table, how many rows of another (or of itself) share its cell."""
        return self.counts[counted][self.cell[table]]


def percent(part: Array | float, whole: Array | float) -> float:
    """NaN where there is nothing to take a share of."""
    return 100 * float(np.sum(part)) / float(np.sum(whole)) if np.sum(whole) else np.nan


def share(part: Array, whole: Array) -> Array:
    return part / np.maximum(whole, 1)


def note_gaps(frame: pd.DataFrame, notes: list[Note], cause: str) -> tuple[Note, ...]:
    if frame.isna().any(axis=None):
        notes.append(Note(None, "not_scored", f"Some figures are missing, not low: {cause}."))
    return tuple(notes)
