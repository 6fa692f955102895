"""Where synthpop stalls, copies or is silently wrong: refuse, work round it, or tell the user."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from synthstat import methods
from synthstat.backends.synthpop.columns import LabelColumn, NumberColumn
from synthstat.core.crosstab import CrossTable
from synthstat.core.data.codecs import Kind
from synthstat.core.data.table import Table
from synthstat.core.errors import PlanError, listing
from synthstat.core.expressions.syntax import Call, walk
from synthstat.core.notes import Note, caution
from synthstat.core.types import Name
from synthstat.methods.traits import Role
from synthstat.plan import Plan
from synthstat.rules import Fixed, audit

_STALLING_LEVELS = 20  # rpart tries all 2 ** (levels - 1) splits
_LEAST_VARIANCE = 1e-12  # synthpop 1.9-2 copies a column with variance 1e-14
_FAIL_ON_ORDERED = ("bag", "rf", "ranger", "ctree", "survctree")


def refuse_copies(plan: Plan, table: Table, columns: Mapping[Name, Any]) -> None:
    """synthpop takes a column of tiny variance for a constant, and returns the original."""
    stratum = CrossTable([table.codes_of(name) for name in plan.strata], table.size).cell
    for name, column in columns.items():
        if isinstance(column, NumberColumn) and name not in plan.kept:
            cells = column.codec.cells
            values = pd.Series(column.doubles(cells.values)).mask(cells.missing).groupby(stratum)
            if ((values.var() < _LEAST_VARIANCE) & (values.max() > values.min())).any():
                raise PlanError(
                    f"{name!r} varies so little that synthpop would take it for a constant and "
                    "copy it. Express it in smaller units, or use the native backend."
                )


def stalls(plan: Plan, table: Table) -> Iterator[Note]:
    def classes(name: Name) -> int:
        return len(np.unique(table.columns[name].classes(table.cells[name])))

    trees = [step for step in plan.steps if step.method.name == "cart"]
    for name in table.columns:
        if plan.kinds[name] is Kind.CATEGORY and (levels := classes(name)) > _STALLING_LEVELS:
            targets = [s.columns[0] for s in trees if name in s.predictors]
            if targets := [target for target in targets if classes(target) > 2]:
                message = (
                    f"With {levels} levels it may stall rpart for hours as a predictor of "
                    f"{listing(targets, most=3)}. Visit it last, merge levels, or set `timeout`."
                )
                yield Note(name, "may_stall", message)


def unorder(plan: Plan, columns: Mapping[Name, LabelColumn | NumberColumn]) -> Iterator[Note]:
    """Several of synthpop's methods stop with an error on an ordered factor."""
    for step in plan.steps:
        affected = step.predictors if step.method.name in _FAIL_ON_ORDERED else ()
        for name in step.columns if step.method.is_block else affected:
            if isinstance(column := columns[name], LabelColumn) and column.is_ordered:
                column.is_ordered = False
                message = f"It went to R unordered, since {step.method.name!r} fails otherwise."
                yield Note(name, "sent_unordered", message)


def before_run(plan: Plan, table: Table) -> Iterator[Note]:
    order = plan.visit_sequence
    for rule in (rule for rule in plan.rules if isinstance(rule, Fixed)):
        later = [step for step in plan.steps if rule.column in step.predictors]
        if pd.isna(rule.value) and not plan.kinds[rule.column].has_levels and later:
            message = (
                f"{rule!r} sets a number to missing. In synthpop, later columns then lose their "
                "link to it. Visit it last, or use the native backend."
            )
            yield Note(rule.column, "link_lost", message)
        calls = {node.function for node in walk(rule.expression.tree) if isinstance(node, Call)}
        for name in rule.expression.columns(order) if calls & {"!=", "not", ">", ">="} else ():
            if plan.kinds[name].has_levels and table.columns[name].has_gaps:
                message = f"synthpop takes its gaps for a level, so {rule!r} may apply to them too."
                yield Note(name, "gap_is_level", message)
    first_made = next(i for i, step in enumerate(plan.steps) if step.method.role is not Role.KEPT)
    for step in plan.steps[first_made:]:
        if step.method.role is Role.KEPT:
            message = (
                "It is kept, but columns visited before it are drawn without regard to it. Put it "
                "first in `visit_sequence`."
            )
            yield Note(step.columns[0], "link_lost", message)


def after_run(
    plan: Plan, frames: Sequence[pd.DataFrame], used: Mapping[Name, set[str]]
) -> Iterator[Note]:
    """`used` gives the methods that synthpop says it applied to each column."""
    result = audit(frames, plan.rules)
    for rule, count in zip(result.rules, result.violations, strict=True):
        if count:
            message = (
                f"synthpop left {count} rows that break {rule!r}. The native backend would not."
            )
            yield Note(getattr(rule, "column", None), "rule_broken", message)
    for step in plan.steps:
        name = step.columns[0]
        if "collinear" in used.get(name, ()):
            message = (
                "synthpop found it collinear with another column, and copied the real value that "
                "goes with that column's. If those are unique, real pairs are released."
            )
            yield caution(name, "collinear_copied", message)
        invents = isinstance(step.method, methods.Method) and step.method.traits.invents_values
        if invents and not plan.kinds[name].has_levels and "sample" in used[name]:
            message = f"synthpop sampled real values instead of using {step.method.name!r}."
            yield Note(name, "method_changed", message)
