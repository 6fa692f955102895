"""Make any method follow a column's earlier values closely.

A method that sees the previous value as one predictor among many blurs what is nearly fixed. So it
is first asked whether the value stays or takes its usual step, then how far it moves, and only then
for a new value.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from synthstat.backends.grouped.reach import Reach, bands_of
from synthstat.core.data.codecs import Kind
from synthstat.core.data.column import REGULAR
from synthstat.core.data.form import Ruler
from synthstat.core.data.grouping import EVIDENCE
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.core.units import FEW, MANY, count_units
from synthstat.methods import Method, Predictors, Sampler, Target, Traits
from synthstat.methods.defaults import STATE_MODEL
from synthstat.methods.predictors import as_classes

Fit = Callable[[Method, Predictors, Target], Sampler]

_TRIES = (1, 1, 2, 4, 8, 16, 32)  # the values drawn for each row that still has none, by round
_WRONG = 2
_FEW_STEPS = 12
_MOST_PAIRS = 250_000  # of levels, whose transitions are counted


@dataclass(frozen=True, repr=False)
class Habit:
    """How a column follows its `anchor`, which is an earlier value of it.

    If it is `usual`, the value often is the anchor plus `step`, which is multiplied by the column
    `elapsed` if there is one. `direction` is 1 if it never falls, and -1 if it never rises.
    """

    name: Name
    anchor: Name
    step: float = 0
    elapsed: Name = None
    share: float = 0
    is_usual: bool = False
    direction: int = 0
    is_strict: bool = False

    @classmethod
    def of(
        cls, x: Predictors, name: Name, anchors: Names, elapsed: Name, is_member: bool
    ) -> Self | None:
        """`elapsed` is None unless the rows follow each other in time."""
        values, is_known = _known(x, name, name)
        if is_member:
            return cls(name, anchors[0], 1, None, 1, True, 1, True)
        best, column = None, x.table.columns[name]
        for anchor in anchors:
            before, has_anchor = _known(x, anchor, name)
            if len(rows := np.flatnonzero(is_known & has_anchor)) < MANY:
                continue
            steps = _steps(values[rows], before[rows])
            ways: list[tuple[Name, Array | float]] = [(None, 1.0)]
            if elapsed is not None and not column.kind.has_levels:
                ways.append((elapsed, x.cells(elapsed).values[rows].clip(min=1)))
            for per, times in ways:
                rates, counts = np.unique(_steps(steps / times, 0), return_counts=True)
                may_move = elapsed is not None and not column.kind.has_levels
                is_clear = counts.max() > 2 * np.sort(counts)[:-1].max(initial=0)
                step = float(rates[counts.argmax()]) if may_move and is_clear else 0.0
                share = counts[rates == step].sum() / len(rows)
                if best is None or share > best.share + 0.02:
                    chance = np.sum(
                        (np.unique(values[rows], return_counts=True)[1] / len(rows)) ** 2
                    )
                    is_fine = not column.kind.has_levels and chance < 0.25
                    gain = (share - chance) / (1 - chance or 1)
                    is_usual = gain >= (0.03 if is_fine or chance < 0.1 else 0.6)
                    has_order = elapsed is not None and column.kind is not Kind.CATEGORY
                    direction = _direction(steps) if has_order else 0
                    best = cls(name, anchor, step, per, share, bool(is_usual), direction)
        return best

    def expected(self, x: Predictors) -> tuple[Array, Array, Array]:
        """Give the anchor, the value that usually follows it, and whether there is an anchor."""
        anchor, has_anchor = _known(x, self.anchor, self.name)
        step = self.step * (1 if self.elapsed is None else x.cells(self.elapsed).values)
        is_whole = anchor.dtype.kind != "f"
        usual = anchor + (np.rint(step).astype(np.int64).astype(anchor.dtype) if is_whole else step)
        return anchor, usual, has_anchor


def _known(x: Predictors, name: Name, like: Name) -> tuple[Array, Array]:
    """Give the codes of a category, for which a gap may be a value, or else the numbers."""
    column, cells = x.table.columns[name], x.cells(name)
    if column.kind.has_levels:
        codes = x.table.codes_of(name)[x.rows].astype(np.int64)
        return codes, (codes > 0) | x.table.columns[like].has_gaps
    return cells.values, column.states(cells) == REGULAR


def _steps(values: Array, before: Array | int) -> Array:
    if values.dtype.kind != "f":
        return (values - before).astype(np.int64).astype(float)
    return (values - before).round(9) + 0.0


def _direction(steps: Array) -> int:
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return int(np.sign(rises - falls)) if not min(rises, falls) and rises + falls >= MANY else 0


@dataclass(frozen=True, repr=False)
class Following(Method):
    """`own` are the summaries of the column itself."""

    method: Method
    habit: Habit
    own: Names
    is_timed: bool

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def traits(self) -> Traits:
        return replace(self.method.traits, uses_blas=True)

    def state_model(self) -> Method | None:
        return self.method.state_model()

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _Follower(self, x, y, rng, proper=False)

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _Follower(self, x, y, rng, proper=True)


def _fit(method: Method, x: Predictors, y: Target, rng: Rng, proper: bool) -> Sampler:
    if not np.ptp(y.values) and len(np.unique(x.units)) >= FEW:
        return _Constant(y.values[0])
    if method.objection(y):  # as a logistic regression has to a count
        method = STATE_MODEL
    if x.weights is not None and not method.traits.takes_weights:
        x, rows = x.resampled(rng)
        y = y.take(rows)
    method = deepcopy(method)  # a user's method may be its own sampler
    return method.fit_proper(x, y, rng) if proper else method.fit(x, y, rng)


@dataclass(frozen=True, repr=False)
class _Constant:
    value: float

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return np.full(len(x), self.value)


class _Follower:
    """It works with the codes of a category, and turns them into classes at the end."""

    _reach: Reach | None = None

    def __init__(self, asked: Following, x: Predictors, y: Target, rng: Rng, proper: bool) -> None:
        habit, fit = asked.habit, partial(_fit, rng=rng, proper=proper)
        self._habit = habit
        values, (anchor, usual, has_anchor) = (
            _known(x, habit.name, habit.name)[0],
            habit.expected(x),
        )
        self._stays, self._never, self._class_of, self._codes = None, None, None, None
        self._names, self._limits, rest = x.names, None, np.arange(len(x))
        ask = partial(fit, asked.method.state_model() or STATE_MODEL)
        if habit.is_usual and has_anchor.any():
            stays = _steps(values, usual) == 0
            self._stays_of = (found := as_classes(stays[has_anchor].astype(np.int64)))[1]
            self._stays = ask(x.take(np.flatnonzero(has_anchor)), found[0])
            rest = np.flatnonzero(~(stays & has_anchor))
            if not _suffice(values[rest] * bool(y.n_classes), x.units[rest]):
                rest = np.arange(len(x))
                self._names = tuple(name for name in x.names if name not in asked.own)
        seen, target = x.take(rest).with_columns(self._names), y.take(rest)
        if y.n_classes:
            self._class_of = np.full(x.table.columns[habit.name].n_codes + 1, -1)
            self._class_of[values] = y.values
            self._never = _never(anchor, values, len(self._class_of)) if asked.is_timed else None
            target, self._codes = as_classes(values[rest], y.kind)
            self._new = fit(asked.method, seen, target)
        elif habit.anchor in self._names and _moves_in_steps(habit, seen, target):
            self._limits = _limits(values, x.units)
            self._new = _Steps(asked.method, habit, seen, target, fit)
        else:
            self._new = fit(asked.method, seen, target)
            if habit.anchor in self._names and not habit.is_strict:
                rows = rest[has_anchor[rest]]
                self._reach = Reach.of(
                    self._new, x.take(rows), values[rows], anchor[rows], ask, rng
                )
        self.notes = getattr(self._new, "notes", ())

    def draw(self, x: Predictors, rng: Rng) -> Array:
        anchor, usual, has_anchor = self._habit.expected(x)
        can_stay = has_anchor.copy()
        if self._class_of is not None:
            can_stay &= self._class_of[usual] >= 0
        values, gaps, moves = usual.copy(), np.zeros(len(x), bool), np.ones(len(x), bool)
        if self._stays and len(rows := np.flatnonzero(can_stay)):
            drawn = self._stays.draw(x.take(rows), rng)
            moves[rows] = (self._stays_of[np.ma.getdata(drawn)] == 0) & ~np.ma.getmaskarray(drawn)
        wanted = np.zeros(len(x), np.int64)
        if self._reach and len(anchored := np.flatnonzero(moves & has_anchor)):
            wanted[anchored] = self._reach.draw(x.take(anchored), rng)
        faults = moves * (_WRONG + 1)
        for tries in _TRIES:
            if not len(rows := np.flatnonzero(faults)):
                break
            tried = rows.repeat(tries)
            drawn = self._new.draw(x.take(tried).with_columns(self._names), rng)
            new, is_gap = np.ma.getdata(drawn), np.ma.getmaskarray(drawn)
            new = new if self._codes is None else self._codes[new.astype(np.int64)]
            found = self._faults(new, anchor[tried], usual[tried], wanted[tried])
            found *= has_anchor[tried] & ~is_gap
            best = found.reshape(-1, tries).argmin(axis=1) + tries * np.arange(len(rows))
            rows = tried[best := best[found[best] < faults[rows]]]
            values = values.astype(np.result_type(values, new), copy=False)
            values[rows], gaps[rows], faults[rows] = new[best], is_gap[best], found[best]
        rows = np.flatnonzero((faults == _WRONG) & can_stay)
        values[rows] = (usual if self._stays else anchor)[rows]
        values = values if self._class_of is None else self._class_of[values].clip(min=0)
        return np.ma.masked_array(values, gaps) if gaps.any() else values

    def _faults(self, new: Array, anchor: Array, usual: Array, wanted: Array) -> Array:
        """Give `_WRONG` for a value that cannot be, 1 for one that misses its band, or else 0."""
        wrong = (new == usual) & bool(self._stays)
        if direction := self._habit.direction:
            steps = direction * (new.astype(float) - anchor)
            wrong |= steps <= 0 if self._habit.is_strict else steps < 0
        if self._never is not None:
            wrong |= self._never[anchor, new]
        if self._limits:
            wrong |= (new < self._limits[0]) | (new > self._limits[1])
        misses = self._reach is not None and bands_of(new, anchor, self._reach.rings) != wanted
        return np.where(wrong, _WRONG, misses)


class _Steps:
    """Draws the step from the anchor, or the value itself where there is no anchor."""

    def __init__(self, method: Method, habit: Habit, x: Predictors, y: Target, fit: Fit) -> None:
        self._habit, (anchor, _, has_anchor) = habit, habit.expected(x)
        rows = np.flatnonzero(has_anchor)
        steps = Target(_steps(y.values[rows], anchor[rows]), 0, Kind.NUMBER, Ruler(y.ruler.step))
        self._steps = fit(method, x.take(rows), steps)
        self._values = fit(method, x.with_columns(()) if has_anchor.all() else x, y)
        self._names = () if has_anchor.all() else x.names

    def draw(self, x: Predictors, rng: Rng) -> Array:
        anchor, _, has_anchor = self._habit.expected(x)
        values = anchor + np.ma.filled(self._steps.draw(x, rng), 0.0)
        if len(rows := np.flatnonzero(~has_anchor)):
            values[rows] = self._values.draw(x.take(rows).with_columns(self._names), rng)
        return values


def _moves_in_steps(habit: Habit, x: Predictors, y: Target) -> bool:
    """It does if it only rises or only falls, or if its steps have far fewer values than it has."""
    anchor, _, has_anchor = habit.expected(x)
    if habit.is_strict or len(np.unique(x.units[has_anchor])) < MANY:
        return False
    steps, values = _steps(y.values, anchor)[has_anchor], y.values[has_anchor]
    distinct = len(np.unique(values))
    return distinct > _FEW_STEPS and (bool(habit.direction) or 3 * len(np.unique(steps)) < distinct)


def _suffice(classes: Array, units: Array) -> bool:
    """Rows suffice for a model if they come from many units, and hardly any class is rare."""
    if len(np.unique(units)) < FEW:
        return False
    classes = classes.astype(np.int64)
    return bool((count_units(classes, units)[classes] < FEW).mean() <= 0.1)


def _limits(values: Array, units: Array) -> tuple[float, float]:
    """Give the natural limits of a number: extremes that several units reach, and zero."""
    low, high = (
        float(end) if len(np.unique(units[values == end])) >= FEW else np.inf * sign
        for end, sign in ((values.min(), -1), (values.max(), 1))
    )
    return max(low, 0.0) if values.min() >= 0 else low, high


def _never(anchor: Array, values: Array, size: int) -> Array | None:
    """Flag the changes that never occur, though by chance many would."""
    if size**2 > _MOST_PAIRS:
        return None
    counts = np.bincount(anchor * size + values, minlength=size**2).reshape(size, size)
    return (counts == 0) & (np.outer(counts.sum(1), counts.sum(0)) >= EVIDENCE / 2 * len(values))
