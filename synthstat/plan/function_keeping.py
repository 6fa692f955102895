"""Amend a plan so that a column that is an exact function of another stays one."""

from dataclasses import replace

import numpy as np

from synthstat.core.data.table import Table
from synthstat.core.notes import Note
from synthstat.core.types import Name, Names
from synthstat.methods import Method
from synthstat.methods.conditional.lookup import Lookup
from synthstat.plan.exact_functions import exact_functions
from synthstat.plan.plan import Plan
from synthstat.plan.settings import Settings


def keep_functions(
    plan: Plan, table: Table, settings: Settings
) -> tuple[Plan, tuple[Names, ...], list[Note]]:
    """The amended plan, the ties that the engine must keep, and notes.

    A function that comes after its source is looked up from it. One that comes first restricts
    the values that the source may take, which is a *tie*.
    """
    position = {name: i for i, step in enumerate(plan.steps) for name in step.columns}
    steps = list(plan.steps)
    notes: dict[Name, Note] = {}
    ties: dict[Name, list[Name]] = {}
    pairs = list(exact_functions(table, [n for n in plan.visit_sequence if n in table.columns]))
    for source, result in sorted(pairs, key=lambda pair: position[pair[0]] > position[pair[1]]):
        first, second = sorted((source, result), key=position.__getitem__)
        step = steps[position[second]]
        is_looked_up = step is not plan.steps[position[second]]
        if is_looked_up or first not in step.predictors or not isinstance(step.method, Method):
            continue  # already settled, or the user asked for no link between the two
        invents = (
            second == result and result in settings.method and step.method.traits.invents_values
        )
        invents = invents and not plan.kinds[result].has_levels
        is_smoothed = result in plan.smoothing or second in plan.smoothing
        if invents or is_smoothed or _rules_break_it(table, first, second):
            message = f"It is a function of {source!r}, but will not stay one with these settings."
            notes.setdefault(result, Note(result, "function_not_kept", message))
            continue
        if second == result and result not in settings.method and not plan.fixed_rules(result):
            lookup = Lookup(source, step.method.traits.hides_rare_values)
            steps[position[result]] = replace(
                step, method=lookup, predictors=(source,), stratified=False
            )
        else:
            ties.setdefault(second, []).append(first)
        message = f"It is an exact function of {source!r}, and stays one."
        notes.setdefault(result, Note(result, "function_kept", message))
    kept_ties = tuple((*earlier, name) for name, earlier in ties.items())
    return replace(plan, steps=tuple(steps)), kept_ties, list(notes.values())


def _rules_break_it(table: Table, first: Name, second: Name) -> bool:
    """They do if they change the second column, or give the first a value that has no partner."""
    codes, real = table.codes_of(first), table.unaltered([first], table.all_rows())
    changed = table.altered.get(second, np.False_)
    return bool(changed.any() or (len(real) < table.size and not np.isin(codes, codes[real]).all()))
