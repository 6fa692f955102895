"""Group columns into blocks, and put the blocks in an order in which all can be made."""

from collections.abc import Mapping
from dataclasses import replace

from synthstat.core.errors import PlanError, listing, require_columns
from synthstat.core.notes import Note
from synthstat.core.types import Name, Names
from synthstat.methods.base import MethodBase
from synthstat.methods.traits import Role
from synthstat.plan.plan import Step
from synthstat.plan.settings import Settings
from synthstat.rules import Fixed


def needs_of(step: Step, settings: Settings, names: Names) -> dict[Name, str]:
    """The columns that must come before a step, each with what asks for it."""
    if step.method.role in (Role.KEPT, Role.IDENTIFIER):
        return {}
    needs = dict.fromkeys(step.method.inputs(names), repr(step.method))
    for position, name in enumerate(step.columns):
        needs |= dict.fromkeys(settings.predictors.get(name, ()), f"`predictors` of {name!r}")
        for rule in settings.rules:
            if isinstance(rule, Fixed) and rule.column == name:
                used = set(rule.expression.columns(names)) - set(step.columns[:position])
                needs |= {other: repr(rule) for other in names if other in used}
    for name in step.columns:
        if name in needs:
            raise PlanError(
                f"{needs[name]} uses {name!r} before it is made. A column can rest only on earlier "
                "ones; to limit its own values, use `Require`."
            )
    return needs


def arrange(
    chosen: Mapping[Name, MethodBase], settings: Settings, late: Names, keep_first: bool
) -> tuple[list[Step], list[Note]]:
    """Order them: kept columns, strata, blocks, `visit_sequence`, the rest, `late`, the weight.

    A column that `visit_sequence` leaves free waits for the columns that it needs.
    """
    names = tuple(chosen)
    order = dict.fromkeys([*settings.visit_sequence, *(n for n in names if n not in late), *late])
    waiting = _blocks({name: chosen[name] for name in order}, settings)
    blocks = [step for step in waiting if step.method.is_block]
    inputs = {name for step in blocks for name in step.method.inputs(names)}
    weight = settings.weights.column if settings.weights else None

    def precedence(step: Step) -> tuple[bool, ...]:
        is_input = bool(inputs & set(step.columns)) and not settings.visit_sequence
        is_block = step in blocks and not settings.visit_sequence
        is_weight = step.columns == (weight,) and weight not in settings.visit_sequence
        is_stratum = any(name in settings.strata for name in step.columns)
        is_kept = step.method.role is Role.KEPT
        first = (is_kept, is_stratum, is_input, is_block) if keep_first else (is_block,)
        is_last = step.method.role in (Role.IDENTIFIER, Role.WEIGHT)
        return is_last, *(not flag for flag in first), is_weight

    waiting.sort(key=precedence)
    needs = {step.columns: needs_of(step, settings, names) for step in waiting}
    steps: list[Step] = []
    made: set[Name] = set()
    notes: dict[Name, Note] = {}
    while waiting:
        for step in waiting:
            name, lacking = step.columns[0], [n for n in needs[step.columns] if n not in made]
            if not lacking:
                break
            cause = f"{needs[step.columns][lacking[0]]} uses {lacking[0]!r}"
            if name in settings.visit_sequence:
                raise PlanError(
                    f"{cause}, which is synthesised after {name!r}. Move {lacking[0]!r} earlier in "
                    "`visit_sequence`."
                )
            notes.setdefault(name, Note(name, "reordered", f"It is made later, because {cause}."))
        else:
            raise PlanError(
                f"No order can make {listing(step.columns[0] for step in waiting)}: their rules, "
                "formulas or predictors need each other in a circle. Drop one, or use `Require`."
            )
        waiting.remove(step)
        steps.append(step)
        made.update(step.columns)
    return steps, list(notes.values())


def _blocks(chosen: Mapping[Name, MethodBase], settings: Settings) -> list[Step]:
    partners = [name for method in chosen.values() for name in method.partners()]
    steps: list[Step] = []
    for name, method in chosen.items():
        if method.partners():
            require_columns(method.partners(), [n for n in chosen if n != name], repr(method))
        if name in partners:
            if name in settings.method or method.role is Role.KEPT or partners.count(name) > 1:
                raise PlanError(
                    f"The event {name!r} is drawn together with one survival time, so it cannot be "
                    "kept, given, shared or have a method of its own."
                )
        elif method.is_block and (twins := [s for s in steps if s.method == method]):
            steps[steps.index(twins[0])] = replace(twins[0], columns=(*twins[0].columns, name))
        else:
            steps.append(Step((name, *method.partners()), method))
    return steps
