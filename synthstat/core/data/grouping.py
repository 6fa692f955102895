"""Which rows belong together: the keys of households or units, and the column of time."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import simplify, without_attrs, without_categories
from synthstat.core.errors import DataError
from synthstat.core.types import Array, Name, Names

_UNIT = (
    "hh|hhld|hhold|household|house|home|dwelling|family|fam|person|pers|individual|ind|member|"
    "patient|pat|subject|subj|participant|respondent|resp|case|customer|client|user|employee|"
    "worker|student|pupil|child|firm|company|enterprise|establishment|farm|account|unit"
)
_NUMBER = "code|no|nr|num|number|index|idx|seq"
_KEY = "id|ident|identifier|key|idno|serial|serialno|ref|seqn|mrn|ssn|nino|pesel|pidp|uuid"
_UNIT_KEY = re.compile(rf"(({_UNIT}) ?({_NUMBER}|{_KEY})?|({_KEY}) ?({_UNIT})?|[hp]id)( \d+)?")
_ANY_KEY = re.compile(rf"\b({_KEY})\b|(?<![ao])(?<!ac|lu|gr|ip|qu|ol|al|ov)id\b")  # not "paid"
_CLASSIFICATION = re.compile(
    r"\b(area|region|state|county|district|province|municipality|city|town|village|ward|tract|zip|"
    r"zipcode|postcode|postal|puma|psu|stratum|strata|country|place|location|industry|sector|naics|"
    r"nace|sic|occupation|occ|job|isco|soc|icd|diagnosis|drug|product|item|type|category|class|"
    r"status|language|weight|income|age) ?(id|code)?\b"
)
_TIME = re.compile(
    r"\b(time|timestamp|date|datetime|year|yr|syear|quarter|month|week|day|wave|round|period|visit|"
    r"sweep|occasion|t)\b"
)
_BIRTH = re.compile(r"birth|born|\bdob\b")
_MEMBER = re.compile(rf"({_UNIT}|per|p|line) ?({_NUMBER}|{_KEY})?")

_LEAST_GROUPS = 10
_MANY_GROUPS = 120  # more than there are ages, or points on most scales
_SMALL = 30  # the size of the average row's group
_LONGEST_UNNAMED = 400
_SCREENING_ROWS = 5000
EVIDENCE = 20  # a pattern is no accident if chance would give so many exceptions to it


class Grouping(NamedTuple):
    """The keys of the groups, outermost first, and the column that orders a unit's rows."""

    groups: Names = ()
    time: Name = None


def group_numbers(frame: pd.DataFrame, keys: Sequence[Name]) -> Array:
    """Number each row's group from 0, in order of appearance. A row without a key is alone."""
    numbers = np.zeros(len(frame), np.int64)
    for key in keys:
        codes = pd.factorize(frame[key])[0]
        gaps = codes < 0
        codes[gaps] = codes.max() + 1 + np.arange(np.count_nonzero(gaps))
        numbers = crossed(numbers, codes)
    return numbers


def first_rows(numbers: Array) -> Array:
    """Give the first row of each group."""
    first = np.zeros(numbers.max(initial=-1) + 1, np.int64)
    first[numbers[::-1]] = np.arange(len(numbers))[::-1]
    return first


def time_ranks(time: pd.Series, units: Array) -> Array:
    """Rank the times from 0. Text is ordered as in the file's units, or else by its numbers."""
    plain = simplify(time)[0]
    is_ordered = isinstance(plain.dtype, pd.CategoricalDtype) and plain.cat.ordered
    plain = plain if is_ordered else simplify(without_categories(plain))[0]
    if is_ordered or plain.dtype.kind in "iufbmM":
        return pd.factorize(plain, sort=True)[0]
    codes, labels = pd.factorize(plain.astype(str))
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), label) for label in labels]
    ranks, order = np.argsort(np.argsort(padded))[codes], np.argsort(units, kind="stable")
    follows = np.flatnonzero((np.diff(units[order]) == 0) & (np.diff(codes[order]) != 0))
    steps, is_numbered = np.diff(ranks[order])[follows], padded != list(labels)
    if (steps > 0).all() or (is_numbered and (steps < 0).all()):
        return ranks
    graph = TopologicalSorter[int](dict.fromkeys(range(len(labels)), ()))
    for earlier, later in np.unique([codes[order][follows], codes[order][follows + 1]], axis=1).T:
        graph.add(later, earlier)
    with suppress(CycleError):
        return np.argsort(list(graph.static_order()))[codes]
    if len({re.sub(r"\d+", "", label) for label in labels}) == 1:
        return ranks
    raise DataError(
        f"The time {time.name!r} is text, and the rows do not show its order. Make it a date, a "
        "number or an ordered category, or sort the rows by time."
    )


def counts_rows(codes: Array, numbers: Array) -> bool:
    """A column does if it has few values, and yet no group has one of them twice."""
    sizes, shares = np.bincount(numbers), np.bincount(codes) / len(codes)
    by_chance = sizes @ (sizes - 1) / 2 * (shares @ shares)
    return bool(by_chance >= EVIDENCE) and is_unique_within(numbers, codes)


def is_named_like_member(name: Name) -> bool:
    """This goes by the name alone: "pernum" and "line_no" are."""
    return bool(_MEMBER.fullmatch(_words(name)))


def is_named_like_key(name: Name) -> bool:
    """This goes by the name alone: "hhcode" and "patient_id" are, and "region_id" is not."""
    words = _words(name)
    is_key = _UNIT_KEY.fullmatch(words) or _ANY_KEY.search(words)
    return bool(is_key) and not _CLASSIFICATION.search(words)


def is_named_like_unit(name: Name) -> bool:
    """A bare "child" or "house" may be a key, but as well an allowance or a price."""
    return bool(re.fullmatch(_UNIT, _words(name)))


def guess_grouping(
    frame: pd.DataFrame, time: Name = None, exclude: Collection[Name] = ()
) -> Grouping:
    """Find the households or units of a table, if it has any.

    A key repeats in many small groups, and is named like a key or organises the other columns.
    `time` is the column of time, if that is known. The columns in `exclude` are never chosen.
    """
    frame = without_attrs(frame)
    table = _Columns(frame, time, exclude)
    if not (found := max(table.keys(), key=lambda key: key.merit, default=None)):
        return Grouping()
    groups, numbers = found.names, table.codes(found.names[0])
    if found.time is not None and len(groups) == 1:  # the units may live in households
        fixed = [n for n in frame if n not in groups and table.is_constant(n, numbers)]
        units = _Columns(frame[fixed].iloc[first_rows(numbers)], None, exclude)
        outer = max(units.keys(), key=lambda key: key.merit, default=None)
        groups = (*outer.names[:1], *groups) if outer else groups
    return Grouping(groups, found.time)


class _Key(NamedTuple):
    names: Names
    time: Name
    merit: tuple[int, ...]


class _Columns:
    def __init__(self, frame: pd.DataFrame, time: Name, exclude: Collection[Name]) -> None:
        self._frame, self._time, self._size = frame, time, len(frame)
        self._free = [name for name in frame if name not in exclude and name != time]
        self._codes: dict[Name, Array] = {}

    def codes(self, name: Name) -> Array:
        """A gap is a value like any other here, and has the last code."""
        if name not in self._codes:
            try:
                codes = pd.factorize(self._frame[name])[0]
            except TypeError:  # nested values, which the planner will refuse
                codes = np.zeros(self._size, np.int64)
            self._codes[name] = np.where(codes < 0, codes.max() + 1, codes).astype(np.int32)
        return self._codes[name]

    def is_constant(self, name: Name, numbers: Array) -> bool:
        codes = self.codes(name)
        return bool((codes == codes[first_rows(numbers)][numbers]).all())

    def keys(self) -> Iterator[_Key]:
        for name in self._free:
            if self._may_be_key(name) and (key := self._as_key(name)):
                yield key

    @cached_property
    def _screened(self) -> Array:
        return np.random.default_rng(0).choice(self._size, min(self._size, _SCREENING_ROWS), False)

    def _may_be_key(self, name: Name) -> bool:
        """Look at a few rows only, since most columns of a large table are plainly no keys."""
        levels = getattr(self._frame[name].dtype, "categories", self._frame.index)
        if 2 * _LONGEST_UNNAMED * len(levels) < self._size and not is_named_like_key(name):
            return False
        sample, words = simplify(self._frame[name].take(self._screened))[0], _words(name)
        if sample.isna().mean() > 0.05 or sample.dtype.kind in "bmMc":
            return False
        if sample.dtype.kind == "f" and (sample.dropna() % 1).any():
            return False
        if is_named_like_key(name):
            return True
        if _CLASSIFICATION.search(words) or _TIME.search(words):
            return False
        counts = sample.value_counts().to_numpy()
        return bool(counts @ (counts - 1) * self._size <= _LONGEST_UNNAMED * len(sample) ** 2)

    def _as_key(self, name: Name) -> _Key | None:
        if not self.codes(name).any():
            return None
        numbers = group_numbers(self._frame, [name])
        sizes, is_named = np.bincount(numbers), is_named_like_key(name)
        if len(sizes) < _LEAST_GROUPS or (sizes[numbers] > 1).mean() < 0.2:
            return None
        if not is_named and not self._is_shaped_like_key(name, len(sizes)):
            return None
        others = [other for other in self._frame if other != name]
        fixed = [other for other in others if self.is_constant(other, numbers)]
        varying = [other for other in others if other not in fixed]
        # Rows that differ in nothing, or only in their own numbers, are repeats and no members.
        are_serial = all(self.codes(other).max() + 1 == self._size for other in varying)
        if not varying or (are_serial and not is_named):
            return None
        inner, time = self._course(numbers, varying)
        if time is None and sizes @ sizes > _SMALL * self._size:
            return None
        telling = sum(self._is_telling(other, name, numbers) for other in fixed)
        is_together = np.count_nonzero(np.diff(numbers)) < 1.05 * len(sizes)
        is_unit = bool(_UNIT_KEY.fullmatch(_words(name))) and not is_named_like_unit(name)
        is_counted = any(counts_rows(self.codes(other), numbers) for other in varying)
        if is_named:
            is_key = is_unit or is_together or is_counted or telling or time is not None
        else:
            is_key = is_counted or telling >= 2 or (telling and (is_together or time is not None))
        merit = (time is not None, not inner, is_unit, is_named, len(fixed), -len(sizes))
        return _Key((name, *inner), time, merit) if is_key else None

    def _is_shaped_like_key(self, name: Name, groups: int) -> bool:
        """Text may be a key. Numbers must be a dense run, or long and of one length."""
        values = simplify(self._frame[name].dropna())[0]
        if values.dtype.kind not in "iuf":
            return groups >= 2 * _LEAST_GROUPS
        low, high = float(values.min()), float(values.max())
        is_run = groups >= _MANY_GROUPS and high - low < 1.25 * groups
        return is_run or (low >= 10**6 and high < 10 * low and bool((values % 10).any()))

    def _is_telling(self, fixed: Name, key: Name, numbers: Array) -> bool:
        """A column that is fixed by chance, or is a coarser version of the key, tells nothing."""
        first, codes = first_rows(numbers), self.codes(fixed)
        shares = np.bincount(codes) / self._size
        values = simplify(self._frame[key].iloc[first])[0].reset_index(drop=True)
        order = (values if values.dtype.kind in "iuf" else values.astype(str)).sort_values().index
        runs = 1 + np.count_nonzero(np.diff(codes[first[order]]))
        is_coarser = runs <= 2 * len(shares) < len(first)
        by_chance = (self._size - len(first)) * (1 - shares @ shares)
        return bool(not is_coarser and by_chance >= EVIDENCE)

    def _is_like_time(self, name: Name) -> bool:
        words, column = _words(name), self._frame[name]
        is_time = _TIME.search(words) or simplify(column.iloc[:100])[0].dtype.kind == "M"
        return bool(is_time) and not _BIRTH.search(words) and not column.isna().any()

    def _course(self, numbers: Array, varying: Sequence[Name]) -> tuple[Names, Name]:
        """Find the time, and the members' number if a group has several rows at one time."""
        free = [name for name in varying if name in self._free]
        times = [self._time] if self._time is not None else list(filter(self._is_like_time, free))
        times.sort(key=lambda name: self.codes(name).max())
        members = [name for name in free if is_named_like_member(name)]
        for inner in [(), *((name,) for name in members)]:
            units = crossed(numbers, self.codes(inner[0])) if inner else numbers
            for time in times if units.max() + 1 < 0.9 * self._size else ():
                if is_unique_within(units, self.codes(time)):
                    return inner, time
        return (), None


def _words(name: Name) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(name))).lower()


def crossed(one: Array, other: Array) -> Array:
    return pd.factorize(one.astype(np.int64) * (int(other.max()) + 1) + other)[0]


def is_unique_within(numbers: Array, codes: Array) -> bool:
    return bool(crossed(numbers, codes).max() + 1 == len(codes))
