"""Whose the rows are. Measures count and sample people or households, and not their rows."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from synthstat.core.data.grouping import Grouping, group_numbers, guess_grouping
from synthstat.core.errors import PlanError, as_names, require_columns
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.info import SynthesisInfo
from synthstat.personal.recognition import Finding, recognise
from synthstat.personal.repeats import find_units

_FIRST_LOOK = 200_000


class Units:
    """The groups of an original, and the unit of each row in it or in a table like it.

    `groups` and `time` are the user's, or else those of the synthesis, or else a guess. Measures
    take this object as their `groups`, so that a report finds the units only once.
    """

    def __init__(
        self,
        original: pd.DataFrame,
        groups: Name | Iterable[Name] = None,
        time: Name = None,
        made: SynthesisInfo | None = None,
    ) -> None:
        self._original, self._found = original, dict[int, tuple[pd.DataFrame, Array]]()
        self._recognised: dict[Name, Finding | None] = {}
        self._given = None if groups is None else as_names(groups, "groups")
        require_columns(self._given or (), original.columns, "`groups`")
        require_columns([] if time is None else [time], original.columns, "`time`")
        made = made or SynthesisInfo()
        if self._given is None and made.groups and all(key in original for key in made.groups):
            self._given = made.groups
        self._time = made.time if time is None and self._given == made.groups else time
        self._weight = made.weight_column  # it follows from other columns, and so proves nothing
        self._was_ungrouped = self._given is None and time is None and bool(made.methods)
        if time is not None and (not self.groups or time in self.groups):
            raise PlanError("`time` orders the rows of each unit. Name their key in `groups`.")

    @cached_property
    def _grouping(self) -> Grouping:
        if self._given is None:
            return guess_grouping(self._original, self._time)
        return Grouping(self._given, self._time)

    @property
    def keys(self) -> Names:
        """These columns tell the units apart, whether or not the synthesis kept groups."""
        return self._grouping.groups

    @property
    def groups(self) -> Names:
        """These are the keys of the groups that the release should imitate, outermost first."""
        return () if self._was_ungrouped else self.keys

    @property
    def time(self) -> Name:
        return self._grouping.time if self.groups else None

    @property
    def are_guessed(self) -> bool:
        return self._given is None

    def field(self, frame: pd.DataFrame, name: Name) -> Finding | None:
        """Say what personal field a column is. The original's are looked at only once."""
        known = self._recognised if frame is self._original else {}
        return known[name] if name in known else known.setdefault(name, recognise(frame[name]))

    def of(self, frame: pd.DataFrame) -> Array:
        """Number each row's outermost group from 0. Without groups, repeats share a number."""
        if id(frame) not in self._found:  # the frame is kept, so that its id stays its own
            self._found[id(frame)] = frame, self._numbered(frame)
        return self._found[id(frame)][1]

    def for_uniques(self, frame: pd.DataFrame) -> Array:
        """Do the same, but let no doubtful guess change a figure that other tools also give."""
        return np.arange(len(frame)) if self._are_doubtful else self.of(frame)

    @cached_property
    def _are_doubtful(self) -> bool:
        """Where nearly all equal rows are coincidences, a few seeming repeats may be too."""
        if self.keys or not (repeats := self._repeated_rows()):
            return False
        looks = self._original.iloc[:_FIRST_LOOK], self._original
        return any(10 * repeats < rows.duplicated().sum() for rows in looks)

    def _repeated_rows(self) -> int:
        return len(self._original) - int(self.of(self._original).max()) - 1

    def _numbered(self, frame: pd.DataFrame) -> Array:
        if self.keys and self.keys[0] in frame:
            return group_numbers(frame, self.keys[:1])
        # Rows of a release that are alike, as a protection makes them, are still different people.
        if frame is self._original or (self._repeated_rows() and not self._are_doubtful):
            data = frame.drop(columns=[self._weight], errors="ignore") if self._weight else frame
            return _repeats(data)
        return np.arange(len(frame))

    def with_stand_in(self, frame: pd.DataFrame) -> Self:
        """Give a recoded original the original's units, which its own values may no longer show."""
        self._found[id(frame)] = frame, self.of(self._original)
        return self


Groups: TypeAlias = Name | Iterable[Name] | Units


def _repeats(frame: pd.DataFrame) -> Array:
    """A few pairs of rows are likely coincidences. Larger units make the rare look common."""
    rows = np.arange(len(frame))
    if (found := find_units(frame)) is None:
        return rows
    if found.max() < 0.85 * len(frame):
        return found
    return pd.factorize(np.where(np.bincount(found)[found] > 2, found, -1 - rows))[0]


def some_units(units: Array, count: int, rng: Rng) -> Array:
    """Give all the rows of `count` units that are chosen at random, or of all if they are fewer."""
    return np.flatnonzero(rng.permutation(units.max() + 1)[units] < count)


def is_held_out(units: Array, share: float, rng: Rng) -> Array:
    """Mark the rows of a random share of the units, so that none is on both sides of a split."""
    count = int(units.max()) + 1
    return rng.permutation(count)[units] < int(share * count)


class Layout:
    """Some rows of a table, sorted by group, then by member and time, and else as in the file.

    `order` has their positions. In that order, the groups begin at `starts` and have `sizes`, and
    `follows` marks each row that continues the innermost group of the row before it.
    """

    def __init__(self, groups: Array, members: Array, times: Array | None, rows: Array) -> None:
        by = (*([] if times is None else [times]), members, groups)
        self.order = rows[np.lexsort([key[rows] for key in by])]
        self.starts = np.flatnonzero(np.diff(groups[self.order], prepend=-1))
        self.sizes = np.diff(self.starts, append=len(rows))
        self.follows = np.diff(members[self.order], prepend=-1) == 0

    @cached_property
    def group(self) -> Array:
        """This numbers the group of each sorted row."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def total(self, ordered: Array) -> Array:
        """Sum values of the sorted rows over each group."""
        return np.add.reduceat(ordered.astype(float), self.starts)

    def nth(self, values: Array, place: int) -> Array:
        """Give a column's value in one row of each group, or a gap if the group is too small."""
        rows = self.order[self.starts + np.minimum(place, self.sizes - 1)]
        return np.where(place < self.sizes, values[rows], np.nan)

    def changes(self, values: Array) -> Array:
        """Mark each sorted row whose value differs from that of the row before it in its group."""
        now = values[self.order]
        before = np.roll(now, 1)
        differs = (now != before) & ~(np.isnan(now) & np.isnan(before))
        differs[self.starts] = False
        return differs

    def is_fixed(self, values: Array) -> bool:
        return not self.changes(values).any()
