"""The backend for households, panels and linked tables, which it treats as one tree of levels.

Each level is planned and drawn by the native backend's means. A row is drawn given its ancestors,
its place, and summaries of the rows of its parent that came before it.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import pandas as pd

from synthstat.backends.base import Backend, Feature, Fitted, Prepared
from synthstat.backends.finishing import Finishing
from synthstat.backends.grouped.fitted import FittedGroups, Source
from synthstat.backends.grouped.group_rules import GroupRules
from synthstat.backends.grouped.planning import (
    CONTEXT,
    Design,
    UnsuitedToGroups,
    design_for,
    is_over_groups,
    needs_of,
)
from synthstat.backends.grouped.splitting import split_linked, split_table
from synthstat.backends.grouped.weights import GroupWeights
from synthstat.backends.native import Native
from synthstat.backends.sizes import Sizes
from synthstat.core.data.codecs import Kind
from synthstat.core.data.grouping import Grouping, guess_grouping
from synthstat.core.data.table import as_frame, is_table
from synthstat.core.errors import PlanError
from synthstat.core.memory import require_room_to_fit
from synthstat.core.notes import Note, caution
from synthstat.core.parallel.workers import Workers
from synthstat.core.sampling import effective_size
from synthstat.core.types import FrozenMap, Name, Names
from synthstat.info import info_of
from synthstat.methods.special import Fresh, Keep, Reweigh
from synthstat.plan import Plan, Settings, Step, plan_for


def grouping_of(data: object, settings: Settings) -> Grouping:
    """Give the groups that the user named, or else those that the table seems to have."""
    if settings.groups is not None:
        return Grouping(settings.groups, settings.time)
    if not is_table(data) or settings.default_method.traits.learns_nothing:
        return Grouping((), settings.time)
    frame = as_frame(data)
    settings.check_names(tuple(frame.columns))
    modelled = [name for name, method in settings.method.items() if method != Keep()]
    weight = [settings.weights.column] if settings.weights else []
    found = guess_grouping(frame, settings.time, [*modelled, *settings.strata, *weight])
    if settings.time is not None:
        return found._replace(time=settings.time)
    kept = [name for name in frame if settings.method_of(name) == Keep()]
    return found._replace(time=None) if kept and found.time not in kept else found


class Grouped(Backend):
    name = Native.name
    supports = Native.supports - {Feature.GIVEN, Feature.PARTITIONS}

    def __init__(self, settings: Settings, workers: Workers, grouping: Grouping) -> None:
        super().__init__(settings, workers)
        self.grouping = grouping

    def refusal(self, feature: Feature) -> str:
        return (
            f"With groups, the native backend cannot {feature}. If the rows are unrelated, pass "
            '`groups=[]`. To hold some columns as they are, give them "keep".'
        )

    def prepare(self, data: Any, given: Names = ()) -> Prepared:
        settings = self.settings
        if settings.links:
            tree = split_linked(data, settings.links, settings.time)
            settings.check_names(tuple(name for split in tree for name in split.source))
            return self._prepared(design_for(tree, settings))
        data = as_frame(data)
        names = tuple(data.columns)
        settings.check_names(names)
        require_room_to_fit(*data.shape)
        by_row = [name for name, method in settings.method.items() if _looks_back(method)]
        tree = split_table(data, self.grouping, needs_of(settings, names), tuple(by_row))
        try:
            return self._prepared(design_for(tree, settings))
        except UnsuitedToGroups as error:
            if settings.groups or settings.time is not None:
                raise PlanError(str(error)) from None
            return self._row_by_row(data, str(error))

    def fit(self, prepared: Prepared, seed: int) -> Fitted:
        return FittedGroups(prepared, seed)

    def _prepared(self, design: Design) -> Prepared:
        rules, tree = GroupRules(design), design.tree
        if design.is_linked:
            plans = {
                split.name: _plan(design, [i], _keys(design, i)) for i, split in enumerate(tree)
            }
        else:
            plans = {"": _plan(design, list(range(len(tree))), self.grouping)}
        weighted = [name for name, plan in plans.items() if plan.weights]
        weights = GroupWeights(design, plans[weighted[0]]) if weighted else None
        if weights and design.weights and design.weights.weighs_models:
            size = round(effective_size(weights.real / weights.real.max()))
            plans[weighted[0]] = replace(plans[weighted[0]], effective_n=size)
        tables = {
            name: (info_of(plan, len(split.source), self.name), plan)
            for (name, plan), split in zip(plans.items(), tree, strict=False)
        }
        plan, template = _joined(plans) if design.is_linked else plans[""], tree[0].source.iloc[:0]
        usual = n = len(tree[0].source)
        if weights and design.weights and design.weights.strategy == "population":
            usual = max(1, round(weights.total))
        notes = (*self._notes(design), *design.notes, *rules.notes)
        sizes, finishing = Sizes(plan, n, usual, template.copy()), Finishing(pd.DataFrame())
        return Prepared(self, plan, notes, sizes, finishing, Source(design, rules, weights, tables))

    def _notes(self, design: Design) -> list[Note]:
        (groups, time), notes, source = self.grouping, [], design.tree[0].source
        if groups and not self.settings.groups:
            order = "" if time is None else f", in the order of {time!r}"
            message = (
                f"The rows of one {' and '.join(map(repr, groups))} are made together{order}, and "
                "the key gets fresh values. Set `groups` and `time` to change that; `groups=[]` "
                "takes each row for a person of its own."
            )
            notes.append(Note(groups[0], "groups_guessed", message))
        for key in groups:
            if gaps := int(source[key].isna().sum()):
                message = f"It is missing in {gaps:,} rows, each of which counts as a group."
                notes.append(caution(key, "key_missing", message))
        return notes

    def _row_by_row(self, data: pd.DataFrame, reason: str) -> Prepared:
        """Groups that were only guessed are given up, but their key is still protected."""
        settings, (key, *inner) = copy(self.settings), self.grouping.groups
        keys = [key, *(name for name in inner if data[name].nunique() > data[key].nunique())]
        keys = [n for n in keys if settings.method_of(n) != Keep()]
        fresh = {name: Fresh() for name in keys if name not in (settings.identifiers or ())}
        settings.method = FrozenMap({**settings.method, **fresh})
        native = Native(settings, self.workers)
        prepared = native.prepared(plan_for(data, settings))
        message = (
            f"Its rows seem to form groups, but are made one by one, with fresh keys. {reason}"
        )
        return replace(prepared, notes=(caution(key, "groups_ignored", message), *prepared.notes))


def _looks_back(method: Any) -> bool:
    return is_over_groups(method) and method.expression.lags > 0


def _keys(design: Design, number: int) -> Grouping:
    """Give the groups of a linked table: the keys of its ancestors that it has, and its time."""
    split, links = design.tree[number], {link.child: link for link in design.settings.links}
    if not number:
        return Grouping()
    own, above = links[split.name].child_key, _keys(design, split.parent or 0).groups
    outer = [name for name, theirs in split.inherited.items() if theirs in above]
    return Grouping(tuple(dict.fromkeys([*outer, *own])), split.time)


def _plan(design: Design, numbers: list[int], grouping: Grouping) -> Plan:
    """Show the plans of some levels as one, with the user's columns only."""
    source, steps, kinds = design.tree[numbers[0]].source, list[Step](), dict[Name, Kind]()
    options: dict[str, dict[Name, Any]] = {"cont_na": {}, "semicont": {}, "smoothing": {}}
    constant, made_up = dict[Name, str](), list[Name]()
    for number in numbers:
        split, plan = design.tree[number], design.planned[number].plan
        for own, theirs in split.inherited.items():
            home, name = design.tree[split.parent or 0], theirs
            while name in home.inherited:
                home, name = design.tree[home.parent or 0], home.inherited[name]
            above = design.planned[design.tree.index(home)].plan
            made = (step.method for step in above.steps if name in step.columns)
            steps.append(Step((own,), next(made, Reweigh())))
            kinds[own] = above.kinds.get(name, Kind.NUMBER)
        context = [name for name in design.visible(number) if name not in split.columns]
        for step in plan.steps:
            name = step.columns[0]
            names = [*(context if CONTEXT in step.predictors else ()), *step.predictors]
            method = design.helper if name == split.time and not design.is_kept else step.method
            method = design.settings.method.get(name, method) if name not in plan.kept else method
            method = method if is_over_groups(method) or name == split.time else step.method
            predictors = tuple(dict.fromkeys(n for n in names if n in source))
            steps.append(replace(step, method=method, predictors=predictors))
        kinds |= plan.kinds
        made_up += plan.partly_made_up
        for option, found in options.items():
            found |= {n: item for n, item in getattr(plan, option).items() if n in plan.kinds}
        if number != numbers[-1]:
            constant |= {name: split.name for name in split.columns if name not in split.key}
    steps += [Step((name,), Reweigh()) for name in source if name not in kinds]
    weights = design.weights
    is_weighted = weights and any(weights.column in design.tree[i].columns for i in numbers)
    every = tuple(dict.fromkeys(name for split in design.tree for name in split.source))
    frozen: dict[str, Any] = {option: FrozenMap(found) for option, found in options.items()}
    return replace(
        design.planned[numbers[-1]].plan,
        steps=tuple(steps),
        kinds=FrozenMap({name: kinds.get(name, Kind.NUMBER) for name in source}),
        rules=tuple(r for r in design.settings.rules if set(r.columns_in(every)) <= set(source)),
        strata=tuple(name for name in design.settings.strata if name in source),
        weights=weights if is_weighted else None,
        groups=grouping.groups,
        time=grouping.time,
        partly_made_up=tuple(made_up),
        constant_within=FrozenMap(constant),
        **frozen,
    )


def _joined(plans: Mapping[str, Plan]) -> Plan:
    """Show the plans of linked tables as one, in which a column is named "table.column"."""
    steps = [
        replace(step, columns=tuple(f"{table}.{name}" for name in step.columns))
        for table, plan in plans.items()
        for step in plan.steps
    ]
    kinds: dict[Name, Kind] = {
        f"{t}.{name}": kind for t, plan in plans.items() for name, kind in plan.kinds.items()
    }
    weights = next((plan.weights for plan in plans.values() if plan.weights), None)
    top = next(iter(plans.values()))
    return replace(top, steps=tuple(steps), kinds=FrozenMap(kinds), rules=(), weights=weights)
