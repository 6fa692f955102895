"""The models of a level. The first row of a parent has one set of them, and later rows another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from synthstat.backends.grouped.following import Following, Habit
from synthstat.backends.grouped.history import (
    Summary,
    couples_of,
    has_few_values,
    real_history,
    reference_of,
    renamed,
    summaries_of,
)
from synthstat.backends.grouped.levels import (
    ByName,
    Forest,
    Level,
    Part,
    column_of,
    internal,
    numbers,
    part_of,
    places_in,
    table_of,
)
from synthstat.backends.grouped.planning import CONTEXT, Design
from synthstat.backends.grouped.screening import SCREENING_ROWS, Screen
from synthstat.backends.grouped.structure import limits_of
from synthstat.backends.native.constraints import Constraint, constraints_of
from synthstat.backends.native.fitted_steps import Source
from synthstat.backends.native.strata import Strata
from synthstat.core.data.grouping import EVIDENCE
from synthstat.core.data.table import Table
from synthstat.core.types import Array, FrozenMap, Name, Names
from synthstat.methods import Method, Predictors
from synthstat.methods.conditional.derived import Derived
from synthstat.methods.special import Keep
from synthstat.methods.traits import Role
from synthstat.plan import Step

LEFT = internal("left")  # the members that are still to come, or the time that is left
_OTHERS, _OTHERS_OVER_TIME = 10, 4  # summaries of other columns that a model gets
_CAUSES, _CENTRAL = 2, ("lag", "first", "mean")  # predictors whose summaries it gets, and which


@dataclass(frozen=True, repr=False)
class Stage:
    """Some rows of a level, ready to be fitted. It holds those rows, and so is confidential."""

    source: Source
    summaries: tuple[Summary, ...]
    constraints: tuple[Constraint, ...]
    endings: dict[Name, Array]  # by column, flags on the codes after which no row follows

    @classmethod
    def of(cls, design: Design, level: Level, is_later: bool, weights: Array | None) -> Self | None:
        """Give None if there are no such rows."""
        real, steps = design.real, _steps_of(design, level)
        part, planned = real.parts[level.number], design.planned[level.number]
        rows, places = _sequences(real, level, is_later)
        if not (is_modelled := places > 0 if is_later else places >= 0).any():
            return None
        summaries = _summaries(real, level, is_later, rows, places)
        if summaries:
            is_sampled = ((places == 0).cumsum() - 1) % (1 + len(rows) // SCREENING_ROWS) == 0
            sample = _table(real, level, summaries, rows[is_sampled], places[is_sampled], is_later)
            steps = _with_history(steps, level, summaries, Screen(sample), is_later)
            used = {name for step in steps for name in step.predictors}
            summaries = [summary for summary in summaries if summary.name in used]
        table, rows = _table(real, level, summaries, rows, places, is_later), rows[is_modelled]
        table.units = real.roots(level.number)[rows] if level.number else None
        table.is_part_of_groups = True
        table.altered = {name: flags[rows] for name, flags in planned.table.altered.items()}
        context = (
            *level.context,
            *(n for n in (level.position, level.place, LEFT) if n in table.columns),
        )
        steps = [_completed(step, context, table, level, summaries) for step in steps]
        is_steady = [s.columns[0] for s in steps if _share_of_usual(s.method) > 0.5]
        smoothing = {n: how for n, how in planned.plan.smoothing.items() if n not in is_steady}
        plan = replace(planned.plan, steps=tuple(steps), smoothing=FrozenMap(smoothing))
        strata = Strata(table, plan.strata, plan.minstratumsize)
        source = Source(plan, table, strata, None if weights is None else weights[rows])
        endings = _endings(level, part, steps) if level.clock else {}
        return cls(source, tuple(summaries), _constraints(design, level, table), endings)


def known_for(
    forest: Forest, level: Level, part: Part, summaries: Sequence[Summary], history: ByName
) -> ByName:
    """Gather what is known of some rows before their models are asked."""
    known = forest.seen_from(level.number, part, [*part.cells, *level.context])
    if level.number:
        now = part.cells[level.position if level.clock else level.place].values
        known[LEFT] = numbers(limits_of(forest, level, part)[1] - now)
    return known | {s.name: s.shown(history[s.name], known[LEFT].values) for s in summaries}


def has_cousins(level: Level) -> bool:
    """The life courses of one household begin alike, so their first rows are drawn in turn."""
    return level.clock is not None and bool(level.parent)


def _sequences(real: Forest, level: Level, is_later: bool) -> tuple[Array, Array]:
    """Give the rows in the order in which they follow each other, and their places."""
    part = real.parts[level.number]
    if not level.number:
        return np.arange(part.size), np.zeros(part.size, np.int64)
    places = part.cells[level.place].values
    rows = np.flatnonzero(places < (level.most if is_later else min(level.most, 1)))
    if is_later or not has_cousins(level):
        return rows, places[rows]
    above = real.levels[level.parent or 0]
    places = places_in(np.bincount(real.parts[above.number].parents[part.parents[rows]]))
    return rows[places < above.most], places[places < above.most]


def _steps_of(design: Design, level: Level) -> list[Step]:
    """Put the sizes of the children before a level's columns, and what concerns time after."""
    plan, levels = design.planned[level.number].plan, design.real.levels
    steps = [step for step in plan.steps if step.method.role in (Role.MODELLED, Role.COMPUTED)]
    weight = design.weights.column if design.weights else None
    if weight not in plan.strata and weight not in design.settings.visit_sequence:
        steps.sort(key=lambda step: step.columns == (weight,))
    children = [child for child in levels[1:] if child.parent == level.number]
    sizes = [child.opener for child in children if not child.clock]
    times = [
        *(child.opener for child in children if child.clock),
        *[level.wait] * bool(level.clock),
    ]
    if design.is_linked:  # who has a job follows from the age more readily than the reverse
        sizes, times = [], [*sizes, *times]
    known = [name for name in level.columns if name in plan.kept]
    first = max(
        (i + 1 for i, step in enumerate(steps) if step.columns[0] in plan.strata), default=0
    )

    def added(names: Sequence[Name], after: Sequence[Step]) -> list[Step]:
        earlier = [n for s in after for n in s.columns if s.method.traits.predicts_others]
        earlier = [CONTEXT, *known, *(name for name in earlier if name != weight)]
        return [
            Step((name,), design.helper, (*earlier, *names[:i]), bool(plan.strata))
            for i, name in enumerate(() if design.is_kept else names)
        ]

    def amended(step: Step, more: Sequence[Name]) -> Step:
        if CONTEXT not in step.predictors:
            return step
        if step.columns == (weight,):
            more = [*more, *(n for s in steps for n in s.columns)]
        names = (n for n in (*step.predictors, *more) if n == CONTEXT or n in level.columns)
        return replace(step, predictors=tuple(dict.fromkeys(n for n in names if n != weight)))

    before = [amended(step, ()) for step in steps[:first]]
    before += [*added(sizes, before), *(amended(step, sizes) for step in steps[first:])]
    return [*before, *added(times, before)]


def _summaries(
    real: Forest, level: Level, is_later: bool, rows: Array, places: Array
) -> list[Summary]:
    if not is_later and not has_cousins(level):
        return []
    cells, is_timed = real.parts[level.number].cells, is_later and level.clock is not None
    unused = (level.place, level.position, level.time, level.length)
    columns = [column for name, column in level.columns.items() if name not in unused]
    reference, couples = None, []
    if not is_timed:
        roles = [column for column in columns if column.name != level.member]
        seen = {column.name: cells[column.name][rows] for column in roles}
        groups = (places == 0).cumsum() - 1
        reference = reference_of(roles, seen, groups, places)
        if not level.clock:
            some = np.flatnonzero(groups < SCREENING_ROWS)
            couples = couples_of(roles, {name: seen[name][some] for name in seen}, groups[some])
    found = (s for c in columns for s in summaries_of(c, cells[c.name], is_timed, reference))
    return [*found, *couples]


def _table(
    real: Forest,
    level: Level,
    summaries: Sequence[Summary],
    rows: Array,
    places: Array,
    is_later: bool,
) -> Table:
    part = real.parts[level.number]
    history = real_history(summaries, part.cells, rows, places, places >= is_later)
    rows = rows[places >= is_later]
    is_whole = len(rows) == part.size
    part = part if is_whole else Part(part.parents[rows], part_of(part, rows))
    known = known_for(real, level, part, summaries, history)
    columns = [
        *level.columns.values(),
        *(renamed(real.column(level.number, n), n, known[n]) for n in level.context),
        *([column_of(LEFT, known[LEFT])] if level.number else []),
        *(summary.column(known[summary.name]) for summary in summaries),
    ]
    return table_of(columns, known, len(rows))


def _with_history(
    steps: Sequence[Step],
    level: Level,
    summaries: Sequence[Summary],
    screen: Screen,
    is_later: bool,
) -> list[Step]:
    """Give each model the summaries of its own column, and the most telling of the others."""
    is_timed, amended = is_later and level.clock is not None, []
    for step in steps:
        name, names = step.columns[0], list(step.predictors)
        own = [summary for summary in summaries if summary.of.name == name]
        if step.method.traits.predictors == "earlier":
            lags = [s.name for s in own if s.kind == "lag"]
            if CONTEXT in names:
                others = [summary.name for summary in summaries if summary not in own]
                known = [*(other for other in names if other != CONTEXT), *lags]
                names += screen.best(
                    name, known, others, _OTHERS_OVER_TIME if is_timed else _OTHERS
                )
                names += [s.name for s in summaries if s.kind == "balance"]
                names += [] if is_timed else _earlier_causes(step, summaries, screen)
            names += [s.name for s in own]
            names += [s.name for s in summaries if s.kind == "lag" and s.of.name == level.wait]
        amended.append(replace(step, predictors=tuple(dict.fromkeys(names))))
    return amended


def _earlier_causes(step: Step, summaries: Sequence[Summary], screen: Screen) -> list[str]:
    """Name the summaries of a number's strongest numeric predictors.

    An earlier member's value is high or low only beside the causes that it had.
    """
    name, numbers = step.columns[0], [s.of.name for s in summaries if s.kind == "mean"]
    if name not in numbers:
        return []
    causes = screen.best(name, [], [n for n in step.predictors if n in numbers], _CAUSES)
    return [s.name for s in summaries if s.of.name in causes and s.kind in _CENTRAL]


def _completed(
    step: Step, context: Names, table: Table, level: Level, summaries: Sequence[Summary]
) -> Step:
    """Spell out the context, and let the method follow the column's earlier values."""
    name, method, names = step.columns[0], step.method, step.predictors
    if CONTEXT in names:
        names = tuple(
            n for n in dict.fromkeys([*context, *names]) if n not in (CONTEXT, level.time)
        )
        names = tuple(n for n in names if np.ptp(table.codes_of(n)) or n not in context)
    own = {s.kind: s.name for s in summaries if s.of.name == name and s.name in names}
    is_free = isinstance(method, Method) and not isinstance(method, Derived)
    if "lag" in own and isinstance(method, Method) and is_free and name != level.wait:
        is_timed = level.clock is not None and table.cells[level.place].values.any()
        kinds = ["last" if "last" in own else "lag"]
        kinds += [] if is_timed or name == level.member else ["first", "reference"]
        anchors = tuple(own[kind] for kind in kinds if kind in own)
        waits = (s.name for s in summaries if s.kind == "lag" and s.of.name == level.wait)
        x = Predictors(table, (), table.all_rows()[:: 1 + table.size // 200_000])
        if habit := Habit.of(
            x, name, anchors, next(waits) if is_timed else None, name == level.member
        ):
            mine = tuple(s.name for s in summaries if s.of.name == name and s.name in names)
            method = Following(method, habit, mine, bool(is_timed))
    return replace(step, method=method, predictors=names)


def _share_of_usual(method: object) -> float:
    return method.habit.share if isinstance(method, Following) else 0


def _constraints(design: Design, level: Level, table: Table) -> tuple[Constraint, ...]:
    """These are the level's own rules. What only the levels above can break is left to them."""
    planned = design.planned[level.number]
    above = [name for name in planned.table.columns if name in level.context]
    given = [Step((name,), Keep()) for name in above]
    plan = replace(planned.plan, steps=(*given, *planned.plan.steps))
    found = constraints_of(replace(planned, plan=plan, table=table))
    return tuple(c for c in found if not set(c.columns) <= {*above, level.time})


def _endings(level: Level, part: Part, steps: Sequence[Step]) -> dict[Name, Array]:
    """Find the values, such as "dead", after which no row follows, though many would by chance."""
    goes_on, endings = ~part.cells[level.wait].missing, {}
    for name in (step.columns[0] for step in steps if step.columns[0] != level.wait):
        if has_few_values(column := level.columns[name]):
            codes = column.codes(part.cells[name])
            counts, followed = (
                np.bincount(c, minlength=column.n_codes) for c in (codes, codes[goes_on])
            )
            if (flags := (followed == 0) & (counts * goes_on.mean() >= EVIDENCE / 2)).any():
                endings[name] = flags
    return endings
