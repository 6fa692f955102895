"""Try the rules on the original, to catch slips and contradictions before any fitting."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from synthstat.core.crosstab import CrossTable
from synthstat.core.data.codecs import Codec, Labels
from synthstat.core.data.table import Table
from synthstat.core.errors import RuleError
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name
from synthstat.methods import Passive
from synthstat.methods.conditional.donors import exposure_notes
from synthstat.plan.plan import Plan
from synthstat.plan.training_table import fires
from synthstat.rules import Combinations, Fixed, Require, RowRule, Rule


def notes_on_rules(plan: Plan, codecs: Mapping[Name, Codec], table: Table) -> list[Note]:
    """Count the original's violations, and point out text that matches nothing."""
    size = table.size
    notes, by_text = [], {str(name): name for name in codecs}
    for rule in _row_rules(plan.rules):
        names = rule.columns_in(tuple(codecs))
        columns = {name: codecs[name].operand(codecs[name].cells) for name in names}
        if count := rule.judge(columns, size).broken.sum():
            message = f"{count} original rows break {rule!r}."
            notes.append(Note(names[-1], "original_breaks_rule", message))
    for joint in (r for r in plan.rules if isinstance(r, Combinations) and len(r.columns) > 1):
        cells = CrossTable([table.codes_of(name) for name in joint.columns], size)
        exposed = exposure_notes(cells, table.unit_of_rows())
        notes += [replace(note, message=f"For {joint!r}: {note.message}") for note in exposed]
    expressions = [rule.expression for rule in plan.rules if isinstance(rule, Fixed | Require)]
    expressions += [s.method.expression for s in plan.steps if isinstance(s.method, Passive)]
    sought = [(by_text[c], text) for e in expressions for c, text in e.labels_sought()]
    fixed = [rule for rule in plan.rules if isinstance(rule, Fixed)]
    sought += [(rule.column, rule.value) for rule in fixed if isinstance(rule.value, str)]
    for name, text in dict.fromkeys(sought):
        codec = codecs[name]
        if isinstance(codec, Labels):
            present = np.unique(codec.cells.values[~codec.cells.missing])
            if text not in map(str, codec.levels[present]):
                message = f"No original row has {text!r}, which a rule or formula names. A slip?"
                notes.append(Note(name, "unseen_label", message))
    return notes


def check_satisfiable(rules: Sequence[Rule], table: Table) -> None:
    """Refuse rules that no original row could meet, alone, in pairs or all together.

    Rows that a gap leaves unknown do not count, or the output would be all gaps.
    """
    rows, checked = table.all_rows(), _row_rules(rules)
    judged: list[tuple[RowRule, Array, Array]] = []
    for rule in checked:
        verdict = rule.judge(table.operands(rule.columns_in(tuple(table.columns)), rows), len(rows))
        judged.append((rule, verdict.broken, ~verdict.unknown))
    for group in [
        *combinations(judged, 1),
        *combinations(judged, 2),
        *([judged] if len(judged) > 2 else []),
    ]:
        known = np.all([known for _, _, known in group], axis=0)
        if known.any() and np.any([broken for _, broken, _ in group], axis=0)[known].all():
            raise _contradiction([rule for rule, _, _ in group])
    for fixed in (rule for rule in checked if isinstance(rule, Fixed)):
        covered = fires(fixed, table, rows)
        for rule, broken, _ in judged:
            concerns_it = rule is not fixed and fixed.column in rule.columns_in(
                tuple(table.columns)
            )
            if concerns_it and covered.any() and broken[covered].all():
                raise _contradiction([fixed, rule])


def _contradiction(rules: Sequence[Rule]) -> RuleError:
    if len(rules) == 1:
        return RuleError(
            f"{rules[0]!r} cannot be met: no original row meets it, once formulas and fixed values "
            "are applied. Correct the rule."
        )
    return RuleError(
        f"{' and '.join(map(repr, rules))} contradict each other: no original row that they "
        "concern can meet them together. Correct or drop one."
    )


def _row_rules(rules: Sequence[Rule]) -> list[RowRule]:
    return [rule for rule in rules if isinstance(rule, RowRule)]
