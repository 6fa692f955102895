"""Plan each level as a table of its own, in which the columns of the levels above are given."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from synthstat.backends.grouped.levels import (
    ORIGIN,
    Forest,
    Home,
    Level,
    Part,
    column_of,
    internal,
    numbers,
    places_in,
)
from synthstat.backends.grouped.pointers import Pointer, find_pointers
from synthstat.backends.grouped.screening import role_of
from synthstat.backends.grouped.splitting import Split
from synthstat.backends.grouped.structure import add_structure
from synthstat.core.data.codecs import Kind, codec_for
from synthstat.core.errors import PlanError, SynthstatError, listing, require_columns
from synthstat.core.expressions import Expression
from synthstat.core.notes import Note, caution
from synthstat.core.relations.amounts import amounts_of
from synthstat.core.relations.sums import find_sums
from synthstat.core.types import Array, FrozenMap, Name, Names
from synthstat.core.units import FEW
from synthstat.methods import Method, Passive, Sample
from synthstat.methods.base import MethodBase
from synthstat.methods.defaults import STATE_MODEL
from synthstat.methods.special import Fresh, Keep
from synthstat.methods.traits import Role
from synthstat.plan import Planned, Settings, Weights, plan_for
from synthstat.plan.weight_roles import settle_weights
from synthstat.rules import Fixed, Rule

# The planner sees these two in every level. The first stands for all that the level is given.
CONTEXT, _FILLER = internal("context"), internal("filler")


class UnsuitedToGroups(PlanError):
    """The options cannot be honoured for groups, though they might be for single rows."""


@dataclass(repr=False, eq=False)
class Design:
    """The plans of all levels, and the real rows that they are fitted to. It is confidential."""

    settings: Settings
    tree: Sequence[Split]
    real: Forest
    is_kept: bool  # whether the synthetic rows are the real ones, in the real groups
    weights: Weights | None
    planned: list[Planned] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)  # those that no level's plan can enforce
    pointers: list[dict[Pointer, Array]] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def is_linked(self) -> bool:
        return bool(self.settings.links)

    @property
    def helper(self) -> Method:
        """This method draws what the user gave none for, such as the sizes of the groups."""
        default = self.settings.default_method
        return (default.state_model() if isinstance(default, Method) else None) or STATE_MODEL

    def visible(self, number: int) -> Names:
        """Name the user's columns that the rows of a level can read."""
        level = self.real.levels[number]
        above = [name for name, home in level.context.items() if name == home.name]
        return (*self.tree[number].columns, *above)


def is_over_groups(method: MethodBase) -> bool:
    return isinstance(method, Passive) and method.expression.needs_groups


def needs_of(settings: Settings, names: Names) -> dict[Name, Names]:
    """Say, for each column that is made from others, from which."""
    needs: dict[Name, Names] = {}
    for name, method in settings.method.items():
        if name in names and not is_over_groups(method):
            needs[name] = (*method.inputs(names), *method.partners())
            needs |= dict.fromkeys(method.partners(), (name,))
    for name, predictors in settings.predictors.items():
        needs[name] = (*needs.get(name, ()), *predictors)
    return {name: used for name, used in needs.items() if used}


def design_for(tree: Sequence[Split], settings: Settings) -> Design:
    names = tuple(dict.fromkeys(name for split in tree for name in split.source))
    chosen = {name: settings.method_of(name) for name in names}
    _check_methods(tree, settings, chosen)
    is_kept = Keep() in chosen.values()
    design = Design(settings, tree, Forest([], []), is_kept, settle_weights(chosen, settings))
    computed = [name for name, method in chosen.items() if method.role is Role.WEIGHT]
    for number, split in enumerate(tree):
        try:
            _add_level(design, number, [name for name in split.columns if name not in computed])
        except SynthstatError as error:
            if not design.is_linked:
                raise
            raise type(error)(f"In the table {split.name!r}: {error}") from None
    planned = [rule for one in design.planned for rule in one.plan.rules]
    design.rules = [rule for rule in settings.rules if rule not in planned]
    design.notes += add_structure(design.real, tree, is_kept)
    for level in design.real.levels:
        level.context = _context(design, level, with_elders=True)
    if is_kept:
        message = "With kept columns, each group has the size of the real one."
        design.notes.append(caution(None, "sizes_kept", message))
    return design


def _check_methods(
    tree: Sequence[Split], settings: Settings, chosen: Mapping[Name, MethodBase]
) -> None:
    if (count := len(tree[0].rows)) < FEW:
        raise UnsuitedToGroups(
            f"There are only {count} groups of {tree[0].name!r}, too few to hide any one. If they "
            "are areas or classes, name them in `strata` instead."
        )
    for method in chosen.values():
        if method.is_block or method.traits.learns_nothing:
            raise UnsuitedToGroups(
                f"The method {method.name!r} cannot draw a row given the other rows of its group. "
                'Use a method that draws one column at a time, such as "auto" or "cart".'
            )
    for split in tree:
        for name in (*split.key, split.time, *split.inherited):
            is_own = name not in split.inherited or name not in tree[split.parent or 0].columns
            if name in settings.method and is_own and chosen[name] != Keep():
                raise UnsuitedToGroups(
                    f"{name!r} is a key or a time, which is made with the groups. Leave it out of "
                    '`method`, or give it "keep".'
                )
        if split.time is not None and Keep() in chosen.values() and chosen[split.time] != Keep():
            raise UnsuitedToGroups(
                f"Kept columns need the real rows, whose times {split.time!r} would then be "
                'copied. Give it "keep" too, or keep nothing.'
            )


def _add_level(design: Design, number: int, own: list[Name]) -> None:
    split, real, settings = design.tree[number], design.real, design.settings
    level = Level(name=split.name, number=number, parent=split.parent, calendar=split.calendar)
    level.time, level.member = split.time, split.member
    parents = np.zeros(len(split.rows), np.int64) if split.parents is None else split.parents
    part = Part(parents, {ORIGIN: numbers(np.arange(len(parents)))} if design.is_kept else {})
    real.levels.append(level)
    real.parts.append(part)
    roots = real.roots(number)
    if split.calendar is not None and split.waves is not None:
        part.cells[level.position] = numbers(split.waves - real.starts(split.calendar)[roots])
    level.context = _context(design, level, with_elders=False)
    frame, rules = split.frame(own), _rules_of(design, number)
    given = _given(design, number, rules, _addends(design, frame) if number else ())
    for name, cells in real.seen_from(number, part, [n for n in given if n not in own]).items():
        frame[name] = real.column(number, name).codec.decode(cells)
    for key in split.key:  # a row without a key was made a group of its own, and gets one
        if frame[key].hasnans and settings.method_of(key) != Keep():
            frame[key] = frame[key].ffill().bfill()
    design.pointers.append({} if split.time is not None or not number else _pointers(design, frame))
    frame[CONTEXT] = frame[_FILLER] = np.int8(0)
    planned = plan_for(
        frame,
        _narrowed(design, frame, rules, given),
        (*given, CONTEXT),
        units=roots if number else None,
    )
    made = [name for name in planned.table.columns if name in own]
    level.columns = {name: planned.table.columns[name] for name in made}
    level.member = level.member if level.member in made else None
    part.cells.update({name: planned.table.cells[name] for name in made})
    if number:
        part.cells[level.place] = numbers(places_in(real.sizes(number)))
        level.columns[level.place] = column_of(level.place, part.cells[level.place])
    steps = tuple(step for step in planned.plan.steps if step.columns[0] in own)
    codes = [level.member, *(pointer.name for pointer in design.pointers[-1])]
    smoothing = FrozenMap({n: how for n, how in planned.plan.smoothing.items() if n not in codes})
    kinds = FrozenMap({name: planned.plan.kinds[name] for name in own})
    plan = replace(planned.plan, steps=steps, kinds=kinds, smoothing=smoothing)
    design.planned.append(replace(planned, plan=plan, template=planned.template[own]))
    notes = [note for note in planned.notes if note.column is None or note.column in own]
    design.notes += [in_table(note, design, number) for note in notes]


def in_table(note: Note, design: Design, number: int) -> Note:
    prefix = f"In {design.tree[number].name!r}: " if design.is_linked else ""
    return replace(note, message=prefix + note.message)


def _context(design: Design, level: Level, with_elders: bool) -> dict[Name, Home]:
    """A level sees its calendar, its ancestors, and the first rows of its parent's earlier levels.

    A column keeps its name there, unless a nearer one has that name.
    """
    levels, context = design.real.levels, dict[Name, Home]()
    above = [] if level.calendar is None else [level.calendar]
    parent = level.parent
    while parent is not None:
        above.append(parent)
        parent = levels[parent].parent
    elders = [other.number for other in levels[1 : level.number] if other.parent == level.parent]
    for number in (*above, *(elders if with_elders else ())):
        for name in levels[number].columns:
            is_hidden = name in context or name in design.tree[level.number].columns
            alias = internal(levels[number].name, repr(name))
            context[alias if is_hidden or number in elders else name] = Home(number, name)
    return context


def _rules_of(design: Design, number: int) -> list[Rule]:
    """List the rules that a level can meet by drawing its own columns again."""
    split, visible = design.tree[number], design.visible(number)
    names = tuple(dict.fromkeys(name for other in design.tree for name in other.source))
    drawn, found = set(split.columns) - {split.time}, []
    for rule in design.settings.rules:
        used = set(rule.columns_in(names))
        changed = {rule.column} if isinstance(rule, Fixed) else used
        if not rule.needs_groups and used <= set(visible) and changed & drawn:
            found.append(rule)
    return found


def _addends(design: Design, frame: pd.DataFrame) -> Names:
    """Name the inputs of the sums in the newest level, which may be columns of a level above."""
    real, number = design.real, len(design.real.levels) - 1
    above = [name for name in design.visible(number) if name not in design.tree[number].columns]
    above = [name for name in above if real.column(number, name).kind is Kind.NUMBER]
    own = frame.select_dtypes("number")
    if not above or own.empty:
        return ()
    codecs = {
        name: codec_for(real.column(number, name).codec.decode(cells))
        for name, cells in real.seen_from(number, real.parts[-1], above).items()
    }
    codecs |= {name: codec_for(column) for name, column in own.items()}
    sums = find_sums(amounts_of(codecs, design.settings.cont_na))
    exact = [Expression(s.formula) for s in sums if not s.exceptions and s.result.name in own]
    return tuple(name for formula in exact for name in formula.columns(tuple(codecs)))


def _given(design: Design, number: int, rules: Iterable[Rule], addends: Names) -> Names:
    """List the time, and the columns from above that the options or sums of a level need."""
    split, visible, settings = design.tree[number], design.visible(number), design.settings
    names = tuple(dict.fromkeys(name for other in design.tree for name in other.source))
    used = [*addends, *(name for rule in rules for name in rule.columns_in(names))]
    for name, needs in needs_of(settings, names).items():
        if name in split.columns:
            require_columns(needs, visible, f"The method or `predictors` of {name!r}")
            used += needs
    above = [n for n in (*used, *settings.strata) if n in visible and n not in split.columns]
    return tuple(dict.fromkeys([*above, *([] if split.time is None else [split.time])]))


def _pointers(design: Design, frame: pd.DataFrame) -> dict[Pointer, Array]:
    """Find the pointers of the newest level, and put what the models are to see into `frame`."""
    level, settings, found = design.real.levels[-1], design.settings, {}
    if level.calendar is not None:
        return {}
    split, names = design.tree[level.number], tuple(frame.columns)
    free = [n for n in split.columns if n in names and settings.method_of(n) != Keep()]
    parents, roots = design.real.parts[-1].parents, design.real.roots(level.number)
    every = tuple(dict.fromkeys(name for other in design.tree for name in other.source))
    used = {*settings.method, *settings.strata}
    used |= {name for rule in settings.rules for name in rule.columns_in(every)}
    used |= {name for method in settings.method.values() for name in method.inputs(every)}
    for pointer, rows, column in list(find_pointers(frame, parents, roots, level.member, free)):
        points = f"It points to the {pointer.target!r} of another member"
        if pointer.name in used:
            message = f"{points}, but will not stay valid, because a rule or method names it."
            note = caution(pointer.name, "pointer_not_kept", message)
        else:
            frame[pointer.name], found[pointer] = column, rows
            note = Note(pointer.name, "pointer", f"{points}, and does so in synthetic groups too.")
        design.notes.append(in_table(note, design, level.number))
    return found


def _narrowed(design: Design, frame: pd.DataFrame, rules: list[Rule], given: Names) -> Settings:
    """Give the settings of the newest level."""
    level, settings = design.real.levels[-1], copy(design.settings)
    own = [name for name in frame if name not in (*given, CONTEXT, _FILLER)]
    keys, pointers = design.tree[level.number].key, [p.name for p in design.pointers[-1]]
    named = [name for name in settings.identifiers or () if name in own and name not in pointers]
    method = {n: m for n, m in settings.method.items() if n in own and not is_over_groups(m)}
    weight = settings.weights and settings.weights.column
    for name in own:
        is_free = name not in method and name not in named and settings.method_of(name) != Keep()
        if name in keys and is_free:
            method[name] = Fresh()
        elif is_free and (name in (level.member, *pointers) or name in settings.method):
            method[name] = design.helper
        elif is_free and name == weight:  # which must not pass for an identifier
            method[name] = settings.default_method
    if fresh := [name for name in settings.strata if name in keys]:
        raise UnsuitedToGroups(f"`strata` names the key {listing(fresh)}. Leave it out there.")
    settings.method = FrozenMap({**method, _FILLER: Sample()})
    settings.identifiers = None if settings.identifiers is None else tuple(named)
    settings.rules, settings.weights = tuple(rules), None
    settings.groups, settings.time, settings.links = (), None, ()
    settings.strata = tuple(name for name in settings.strata if name in frame)
    settings.visit_sequence = tuple(name for name in settings.visit_sequence if name in own)
    if not (design.settings.visit_sequence or settings.predictors) and level.time is None:
        bound = {*method, *named, *(rule.column for rule in rules if isinstance(rule, Fixed))}
        places = places_in(design.real.sizes(level.number)) if level.number else None
        settings.visit_sequence = role_of(frame[[n for n in own if n not in bound]], places)
    for option in ("smoothing", "predictors", "cont_na", "semicont"):
        by_column = getattr(settings, option).items()
        setattr(settings, option, FrozenMap({n: item for n, item in by_column if n in own}))
    return settings
