"""What the earlier rows of a group say about the next one, as columns for the models."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Literal

import numpy as np

from synthstat.backends.grouped.levels import ByName, column_of, internal, numbers
from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import REGULAR, Column
from synthstat.core.types import Array, Name
from synthstat.core.units import MANY

Kind = Literal[
    "lag", "first", "last", "reference", "mean", "lead", "min", "max", "count", "balance", "run"
]

_FEW_VALUES, _MOST_RUNS = 20, 200
_MOST_COUNTED, _MOST_COUNTED_OVER_TIME = 12, 3
_VALUES = ("lag", "first", "last", "reference", "min", "max")
_SIGNS = np.array([0, 1, -1], np.int32)  # by code, of a gap and of two values
_MOST_SPARE = 3
_UNPAIRED = 0.25  # the variance of a balance, as a share of what chance would give


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """One summary of one column over the earlier rows.

    "last" is the last regular number, "reference" the value of the reference person, "mean" the
    mean normal score, "lead" how far the last score was above that mean, "count" the number of rows
    with one value, and "run" the rows since a change. "balance" counts the marked rows up for one
    of two values and down for the other, as it does married men and married women.
    """

    kind: Kind
    of: Column
    marker: tuple[Column, int] | None = None  # the code that is counted, or marks the reference
    scores: tuple[Array, Array] | None = None  # some values, and the normal score of each

    @cached_property
    def name(self) -> str:
        code: tuple[object, ...] = self.marker[1:] if self.marker and self.kind == "count" else ()
        if self.marker and self.kind == "balance":
            code = (repr(self.marker[0].name), self.marker[1])
        return internal(self.kind, *code, "of", repr(self.of.name))

    @property
    def is_value(self) -> bool:
        return self.kind in _VALUES

    def column(self, real: Cells) -> Column:
        return renamed(self.of, self.name, real) if self.is_value else column_of(self.name, real)

    def shown(self, cells: Cells, left: Array) -> Cells:
        """A balance is shown as its sign, and the places that are `left` once it has been met."""
        if self.kind != "balance":
            return cells
        spare = (left - np.abs(cells.values)).clip(-1, _MOST_SPARE)
        return numbers(np.sign(cells.values) * (_MOST_SPARE + 2) + spare)

    def before_any(self, size: int) -> Cells:
        if self.is_value:
            return Cells(self.of.blank(size).values, np.ones(size, bool))
        is_score = self.scores is not None
        return Cells(np.zeros(size, np.float64 if is_score else np.int32), np.full(size, is_score))


def renamed(column: Column, name: Name, real: Cells) -> Column:
    column = copy(column)
    column.name, column.has_gaps = name, column.has_gaps or bool(real.missing.any())
    return column


class History:
    """The summaries of some groups, which take in one row of each at a time."""

    def __init__(self, summaries: Sequence[Summary], size: int) -> None:
        self._summaries, self.place = summaries, 0
        self.cells: ByName = {summary.name: summary.before_any(size) for summary in summaries}
        self._previous: ByName = {}

    def keep(self, groups: Array) -> None:
        self.cells = {name: cells[groups] for name, cells in self.cells.items()}
        self._previous = {name: cells[groups] for name, cells in self._previous.items()}

    def add(self, row: ByName) -> None:
        codes: dict[Name, Array] = {}

        def codes_of(column: Column) -> Array:
            if column.name not in codes:
                codes[column.name] = column.codes(row[column.name])
            return codes[column.name]

        for summary in self._summaries:
            old, new, kind = self.cells[summary.name], row[summary.of.name], summary.kind
            if kind == "lag" or (kind == "first" and not self.place):
                old = new
            elif summary.marker:
                is_marked = codes_of(summary.marker[0]) == summary.marker[1]
                if kind == "reference":
                    old = _or(is_marked, new, old)
                else:
                    sign = _SIGNS[codes_of(summary.of)] if kind == "balance" else _SIGNS[1]
                    old = numbers(old.values + is_marked * sign)
            elif summary.scores is not None:
                score = np.interp(new.values, *summary.scores)
                score[~summary.of.is_on_scale(new)] = np.nan
                was = self._previous.get(summary.name, old)
                mean = was.values + (score - was.values) / np.where(was.missing, 1, self.place + 1)
                self._previous[summary.name] = _or(~np.isnan(score), numbers(mean), was)
                shown = np.nan_to_num(mean if kind == "mean" else score - mean).round(2) + 0.0
                old = _or(~np.isnan(score), numbers(shown), old)
            elif kind == "run":
                changes = new.differs_from(self._previous.get(summary.name, new))
                old, self._previous[summary.name] = numbers(old.values * ~changes + 1), new
            elif kind != "first":
                beats = new.values < old.values if kind == "min" else new.values > old.values
                is_regular = summary.of.states(new) == REGULAR
                old = _or(is_regular & (beats | old.missing | (kind == "last")), new, old)
            self.cells[summary.name] = old
        self.place += 1


def _or(condition: Array, one: Cells, other: Cells) -> Cells:
    values = np.where(condition, one.values, other.values)
    return Cells(values, np.where(condition, one.missing, other.missing))


def real_history(
    summaries: Sequence[Summary], cells: ByName, rows: Array, places: Array, is_wanted: Array
) -> ByName:
    """Summarise what precedes the wanted ones of the `rows`, which run in turn from place 0."""
    position = is_wanted.cumsum() - 1
    found: ByName = {s.name: s.before_any(int(is_wanted.sum())) for s in summaries}
    read = {s.of.name for s in summaries} | {s.marker[0].name for s in summaries if s.marker}
    current, following = np.flatnonzero(places == 0), np.append(places[1:], 0)
    history = History(summaries, len(current))
    while len(current) and summaries:
        history.add({name: cells[name][rows[current]] for name in read})
        goes_on = np.flatnonzero(following[current])
        history.keep(goes_on)
        current = current[goes_on] + 1
        for name, summarised in history.cells.items():
            found[name][position[current]] = summarised
    return found


def summaries_of(
    column: Column, real: Cells, is_timed: bool, reference: tuple[Column, int] | None
) -> Iterator[Summary]:
    """Yield the summaries of a column that might tell something about later rows."""
    counts = np.bincount(column.codes(real), minlength=column.n_codes)
    yield from (Summary("lag", column), Summary("first", column))
    if reference:
        yield Summary("reference", column, reference)
    if has_few_values(column):
        common = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        most = 1 if len(common) == 2 else _MOST_COUNTED_OVER_TIME if is_timed else _MOST_COUNTED
        yield from (Summary("count", column, (column, int(code))) for code in common[:most])
    if is_timed and (column.kind.has_levels or has_few_values(column)):
        yield Summary("run", column)
    if not column.kind.has_levels and np.count_nonzero(counts[column.first_on_scale :]) > 2:
        yield Summary("mean", column, scores=_normal_scores(column, real))
        if is_timed:
            yield Summary("lead", column, scores=_normal_scores(column, real))
        else:
            yield from (Summary("min", column), Summary("max", column))
    if not column.kind.has_levels and (column.has_gaps or len(column.specials)):
        yield Summary("last", column)


def has_few_values(column: Column) -> bool:
    return column.kind.has_levels or column.n_codes <= _FEW_VALUES


def _normal_scores(column: Column, real: Cells) -> tuple[Array, Array]:
    """Give the means of runs of the sorted values, and the normal quantile of each run."""
    from scipy.special import ndtri

    ordered = np.sort(real.values[column.is_on_scale(real)]).astype(float)
    runs = np.array_split(ordered, int(np.clip(len(ordered) // (2 * MANY), 2, _MOST_RUNS)))
    means, run = np.unique([run.mean() for run in runs], return_inverse=True)
    return means, ndtri(np.bincount(run, np.arange(len(runs)) + 0.5) / np.bincount(run) / len(runs))


def couples_of(columns: Sequence[Column], cells: ByName, groups: Array) -> list[Summary]:
    """Find the value, such as "married", that members most clearly have in opposite pairs."""
    codes = {c.name: c.codes(cells[c.name]) for c in columns if has_few_values(c)}
    best, least = [], _UNPAIRED
    for side, column in permutations([c for c in columns if c.name in codes], 2):
        if side.n_codes == len(_SIGNS):
            signs = _SIGNS[codes[side.name]]
            for code in np.flatnonzero(np.bincount(codes[column.name], signs**2) >= 10 * MANY):
                marked = signs * (codes[column.name] == code)
                if (share := np.sum(np.bincount(groups, marked) ** 2) / np.sum(marked**2)) < least:
                    best, least = [Summary("balance", side, (column, int(code)))], share
    return best


def reference_of(
    columns: Sequence[Column], cells: ByName, groups: Array, places: Array
) -> tuple[Column, int] | None:
    """Find a value that one member of each group has, such as "head", if that is not the first."""
    best, most = None, 0.95
    for column in filter(has_few_values, columns):
        codes, size = column.codes(cells[column.name]), np.count_nonzero(places == 0)
        for code in np.flatnonzero(abs(np.bincount(codes) - size) <= 0.05 * size):
            share = np.count_nonzero(np.bincount(groups[codes == code]) == 1) / size
            if share > most and (places[codes == code] > 0).mean() > 0.02:
                best, most = (column, int(code)), share
    return best
