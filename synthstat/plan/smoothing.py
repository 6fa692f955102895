"""Settle which columns are smoothed, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.data.column import REGULAR
from synthstat.core.data.table import Table
from synthstat.core.errors import PlanError
from synthstat.core.notes import Note, caution
from synthstat.core.types import Array, FrozenMap, Name, Names
from synthstat.methods.smoothing import COMMON
from synthstat.plan.plan import Plan, Step
from synthstat.plan.settings import Settings
from synthstat.rules import Combinations

_RARE_LEVELS = (
    f"Levels that fewer than {COMMON} people have are all but sure to be released. If they are "
    "telling, pool them first."
)
_TOO_FEW = (
    f"Fewer than {COMMON} people have a number, too few for smoothing to hide them. If their "
    "numbers are telling, drop the column."
)
_MUST_BE_REAL = "Its rare values are released unsmoothed, because they must be real ones."
_COMBINED = "`Combinations` allows only real values, so rare ones are released. Group them first."
_UNSMOOTHED = "Its rare and extreme values are all but sure to be released. Set `smoothing`."


def asked_smoothing(
    steps: Sequence[Step], kinds: Mapping[Name, Kind], settings: Settings
) -> FrozenMap[Name, str]:
    asked, default, smoothing = settings.smoothing, settings.default_smoothing, {}
    for step in steps:
        for name in step.columns:
            kind = kinds[name]
            can = step.method.traits.can_be_smoothed and not step.method.traits.invents_values
            if name in asked and (kind.has_levels or not can):
                raise PlanError(
                    f"`smoothing` names {name!r} ({kind}, method {step.method.name!r}), but it "
                    "applies only to numbers and dates that are drawn from real values."
                )
            if name in asked:
                smoothing[name] = asked[name]
            elif default and can and not kind.has_levels and name not in settings.strata:
                smoothing[name] = default
    return FrozenMap(smoothing)


def guard_rare_values(plan: Plan, table: Table, ties: Sequence[Names]) -> tuple[Plan, list[Note]]:
    """Smooth the rare numbers that "guarded" is sure to draw, and note those that stay real."""
    combined = {n for rule in plan.rules if isinstance(rule, Combinations) for n in rule.columns}
    exact = {
        *combined,
        *plan.strata,
        *(tie[-1] for tie in ties if _is_function_of_earlier(tie, table)),
    }
    smoothing, notes = dict(plan.smoothing), []
    for step in (step for step in plan.steps if step.method.traits.hides_rare_values):
        name = step.columns[0]
        is_copied = name in combined and not plan.kinds[name].has_levels
        if is_copied and (_counts_of_values(table, name) < COMMON).any():
            notes.append(caution(name, "rare_values_released", _COMBINED))
    for step in (step for step in plan.steps if step.method.traits.is_balanced):
        name = step.columns[0]
        counts, has_levels = _counts_of_values(table, name), plan.kinds[name].has_levels
        if not (counts < COMMON).any():
            continue
        if (usual := step.method.traits.smoothing) and not has_levels and name not in exact:
            smoothing.setdefault(name, usual)
        cause = _RARE_LEVELS if has_levels else _TOO_FEW if counts.sum() < COMMON else None
        if not cause and name not in smoothing:
            cause = _MUST_BE_REAL if name in exact else _UNSMOOTHED
        if cause:
            notes.append(Note(name, "rare_values_released", cause))
    return replace(plan, smoothing=FrozenMap(smoothing)), notes


def _is_function_of_earlier(tie: Names, table: Table) -> bool:
    """Then a new number would break the tie. The source of a function may take new ones."""
    distinct = [len(np.unique(table.codes_of(name))) for name in tie]
    return distinct[-1] <= max(distinct[:-1])


def _counts_of_values(table: Table, name: Name) -> Array:
    is_regular = table.columns[name].states(table.cells[name]) == REGULAR
    counts = np.bincount(table.codes_of(name)[is_regular])
    return counts[counts > 0]
