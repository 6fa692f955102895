"""Draw whole groups: level by level, and within a level one row of every parent at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synthstat.backends.grouped.group_rules import GroupRules
from synthstat.backends.grouped.history import History
from synthstat.backends.grouped.levels import (
    ORIGIN,
    ByName,
    Forest,
    Level,
    Part,
    numbers,
    part_of,
    places_in,
    stacked,
    table_of,
)
from synthstat.backends.grouped.pointers import Matching
from synthstat.backends.grouped.stages import Stage, has_cousins, known_for
from synthstat.backends.grouped.structure import limits_of
from synthstat.backends.native.fitted_steps import FittedStep
from synthstat.backends.native.rule_enforcement import Drawing, Effort
from synthstat.core.errors import RuleError
from synthstat.core.types import Array, Rng

_ROW_REDRAWS = 12
_ROUNDS, _ROUNDS_KEEPING_ROOT, _ROUNDS_FOR_FOUND = 14, 4, 3
_MOST_TRIES, _MOST_CANDIDATES = 64, 20_000

Broken = dict[
    str, tuple[Array, bool]
]  # by rule: the groups that break it, and whether it must hold


class FittedStage(NamedTuple):
    stage: Stage
    steps: Sequence[FittedStep]


@dataclass(frozen=True, repr=False)
class Models:
    """All that is needed to draw groups. `kept` has the real groups, if they are kept."""

    levels: list[Level]
    first: Sequence[FittedStage | None]  # by level
    later: Sequence[FittedStage | None]
    matchings: Sequence[Sequence[Matching]]
    rules: GroupRules
    kept: Forest | None


class Drawn(NamedTuple):
    forest: Forest
    effort: Effort  # of the rules within rows
    redrawn: Counter[str]  # groups, by the rule that they broke


def draw_groups(models: Models, count: int, rng: Rng) -> Drawn:
    """A group that breaks a rule gets new members, and in the end is drawn again whole."""
    effort: Effort = Counter()
    origins = np.arange(count)
    forest = _Grower(models, rng, effort).grow(_Grower(models, rng, effort).roots(origins))
    broken, ties = _settle(models, forest, rng)
    redrawn = Counter({rule: int(flags.sum()) for rule, (flags, must) in broken.items() if must})
    badness, grower = _badness(broken, count), _Grower(models, rng, Counter())
    for round_ in range(_ROUNDS):
        if not len(bad := np.flatnonzero(badness > (round_ >= _ROUNDS_FOR_FOUND))):
            break
        tries = int(np.clip(_MOST_CANDIDATES // len(bad), 1, min(2 ** (round_ + 1), _MOST_TRIES)))
        again = np.repeat(bad, tries)
        if round_ < _ROUNDS_KEEPING_ROOT:
            candidates = grower.grow(Part(again * 0, part_of(forest.parts[0], again)))
        else:
            candidates = grower.grow(grower.roots(again))
        broken, new_ties = _settle(models, candidates, rng)
        # Simple groups work out more often, and must not take the place of involved ones.
        is_unlike = (np.abs(new_ties - ties[again]) > 1).any(axis=1)
        found = np.maximum(_badness(broken, len(again)), is_unlike).reshape(-1, tries)
        is_better, chosen = found.min(axis=1) < badness[bad], np.arange(count)
        best = np.arange(len(bad)) * tries + found.argmin(axis=1)
        chosen[bad[is_better]] = count + best[is_better]
        badness[bad[is_better]] = found.min(axis=1)[is_better]
        forest = Forest.joined([forest, candidates]).take(chosen)
    if stuck := np.count_nonzero(badness > 1):
        worst = max(broken, key=lambda rule: broken[rule][0].sum() * broken[rule][1])
        raise RuleError(
            f"{worst} cannot be met: {stuck} groups still break it after many redraws. Loosen it, "
            "or write it as an equation with one column alone on its left."
        )
    return Drawn(forest, effort, +redrawn)


def _settle(models: Models, forest: Forest, rng: Rng) -> tuple[Broken, Array]:
    """Complete the groups, and flag those that break a rule or point to nobody.

    Also count their ties: for each pointer, the members who were drawn to point to another.
    """
    broken, ties = models.rules.settle(forest), []
    for level, matchings in zip(models.levels, models.matchings, strict=True):
        part, earlier = forest.parts[level.number], list[Array]()
        for matching in matchings:
            roots, is_inside = (
                forest.roots(level.number),
                _point(part, level, matching, earlier, rng),
            )
            unmatched = np.bincount(roots, is_inside & (earlier[-1] < 0), len(forest))
            broken[matching.pointer.offset] = unmatched > 0, False
            ties.append(np.bincount(roots, is_inside, len(forest)))
    return broken, np.reshape(ties, (len(ties), len(forest))).T


def _badness(broken: Broken, count: int) -> Array:
    """It is 2 for a group that breaks a rule that must hold, and 1 if it breaks only others."""
    return np.max(
        [np.zeros(count, int), *(flags * (1 + must) for flags, must in broken.values())], 0
    )


def _point(part: Part, level: Level, matching: Matching, earlier: list[Array], rng: Rng) -> Array:
    """Add the rows that are pointed at to `earlier`, and flag the members who were to point."""
    pointer, cells = matching.pointer, part.cells[matching.pointer.name]
    inside, outside = pointer.states(level.columns[pointer.name].codec)
    is_inside = ~cells.differs_from(inside)
    earlier.append(rows := matching.draw(part, is_inside, earlier, rng))
    cells[is_inside] = outside
    part.cells[pointer.offset] = numbers(rows - np.arange(part.size), rows < 0)
    return is_inside


class _Grower:
    def __init__(self, models: Models, rng: Rng, effort: Effort) -> None:
        self._models, self._rng, self._effort = models, rng, effort
        self._forest = Forest(models.levels, [])

    def roots(self, origins: Array) -> Part:
        """`origins` are the real groups, if those are kept, and otherwise only tell how many."""
        level, kept = self._models.levels[0], self._models.kept
        part = Part(origins * 0, part_of(kept.parts[0], origins) if kept else {})
        return self._filled(level, self._models.first[0], part, {}, [])[0]

    def grow(self, roots: Part) -> Forest:
        self._forest = forest = Forest(self._models.levels, [roots])
        for level in forest.levels[1:]:
            forest.parts.append(part := self._level(level))
            if level.clock:
                part.cells[level.length] = numbers(forest.sizes(level.number)[part.parents])
        return forest

    def _level(self, level: Level) -> Part:
        later = self._models.later[level.number]
        part, past = self._first_rows(level)
        pieces, history = [part], History(later.stage.summaries if later else (), part.size)
        depth = self._models.rules.of_rows(self._forest, level.number).depth
        while later and part.size:
            history.add(part.cells)
            goes_on, part = self._next(level, part, later.stage, history.place)
            history.keep(goes_on)
            past = [{n: c[goes_on] for n, c in row.items()} for row in past]
            if part.size:
                part, seen = self._filled(level, later, part, history.cells, past)
                pieces.append(part)
                past = [past[0], *[*past[1:], seen][-depth or len(past) :]]
        return _in_order(pieces)

    def _first_rows(self, level: Level) -> tuple[Part, list[ByName]]:
        forest, first = self._forest, self._models.first[level.number]
        above = forest.parts[level.parent or 0]
        opener = above.cells[level.opener]
        if not level.clock:
            opener[:] = numbers(opener.values.clip(level.least, level.most))
        is_open = ~opener.missing if level.clock else opener.values > 0
        parents = np.flatnonzero(is_open & (first is not None))
        if not len(parents):
            blank = {name: column.blank(0) for name, column in level.columns.items()}
            return Part(
                parents, blank | ({ORIGIN: numbers(parents)} if self._models.kept else {})
            ), []
        positions = None
        if level.clock:
            earliest, latest = limits_of(forest, level, Part(parents, {}))
            positions = np.minimum(earliest + opener.values[parents].clip(min=0), latest)
        part = self._skeleton(level, parents, 0, positions)
        if not has_cousins(level):
            part, seen = self._filled(level, first, part, {}, [])
            return part, [seen]
        assert first is not None
        places = places_in(np.bincount(above.parents[parents]))
        rows, following = np.flatnonzero(places == 0), np.append(places[1:], 0)
        history, pieces, views = History(first.stage.summaries, len(rows)), [], []
        while len(rows):
            piece = Part(parents[rows], part_of(part, rows))
            piece, seen = self._filled(level, first, piece, history.cells, [])
            pieces.append(piece)
            views.append(Part(piece.parents, seen))
            history.add(piece.cells)
            history.keep(goes_on := np.flatnonzero(following[rows]))
            rows = rows[goes_on] + 1
        return _in_order(pieces), [_in_order(views).cells]

    def _next(self, level: Level, part: Part, stage: Stage, place: int) -> tuple[Array, Part]:
        """Give the rows that have a next one, and what is known of that beforehand."""
        positions, latest = None, limits_of(self._forest, level, part)[1]
        if self._models.kept:
            sizes = self._models.kept.sizes(level.number)
            goes_on = place < sizes[self._origins(level, part.parents)]
        elif level.clock:
            waits = part.cells[level.wait]
            waits[:] = numbers(waits.values.clip(min=1), waits.missing)
            positions = part.cells[level.position].values + waits.values
            goes_on = ~waits.missing & (positions <= latest) & (place < level.most)
            for name, is_ending in stage.endings.items():
                goes_on &= ~is_ending[level.columns[name].codes(part.cells[name])]
            waits[:], positions = numbers(waits.values, ~goes_on), positions[goes_on]
        else:
            goes_on = place <= latest
        rows = np.flatnonzero(goes_on)
        return rows, self._skeleton(level, part.parents[rows], place, positions)

    def _origins(self, level: Level, parents: Array) -> Array:
        return self._forest.parts[level.parent or 0].cells[ORIGIN].values[parents]

    def _skeleton(self, level: Level, parents: Array, place: int, positions: Array | None) -> Part:
        if kept := self._models.kept:
            rows = kept.starts(level.number)[self._origins(level, parents)] + place
            return Part(parents, part_of(kept.parts[level.number], rows))
        cells: ByName = {level.place: numbers(np.full(len(parents), place))}
        if level.clock and positions is not None:
            cells[level.position] = numbers(positions)
            if level.time is not None:
                cells[level.time] = level.clock.times(positions, level.columns[level.time].codec)
        return Part(parents, cells)

    def _filled(
        self,
        level: Level,
        fitted: FittedStage | None,
        part: Part,
        history: ByName,
        past: Sequence[ByName],
    ) -> tuple[Part, ByName]:
        """Draw the rows' columns. Also give those that the rules will want to look back on."""
        assert fitted is not None
        schema = fitted.stage.source.original.columns
        made = {name for step in fitted.steps for name in step.step.columns}
        known = known_for(self._forest, level, part, fitted.stage.summaries, history)
        known = {name: cells for name, cells in known.items() if name not in made}
        rules = self._models.rules.of_rows(self._forest, level.number)
        codecs, effort = {name: schema[name].codec for name in rules.names}, self._effort
        rows, found = np.arange(part.size), ByName()
        for attempt in range(_ROW_REDRAWS):
            given = {name: cells[rows] for name, cells in known.items()} if attempt else known
            table = table_of(list(schema.values()), given, len(rows))
            effort += Drawing(table, fitted.steps, fitted.stage.constraints, self._rng).complete()
            broken, effort = rows[:0], Counter()
            if rules.names:
                before = [{name: cells[rows] for name, cells in row.items()} for row in past]
                broken = rules.settle(table.cells, before, codecs)
            for name in made if attempt else ():
                found[name][rows] = table.cells[name]
            found = found or dict(table.cells)
            if not len(rows := rows[broken]):
                break
        own = part.cells | {name: found[name] for name in level.columns}
        return Part(part.parents, own), {name: found[name] for name in rules.names}


def _in_order(pieces: Sequence[Part]) -> Part:
    part = Part(np.concatenate([p.parents for p in pieces]), stacked([p.cells for p in pieces]))
    order = np.argsort(part.parents, kind="stable")
    return Part(part.parents[order], part_of(part, order))
