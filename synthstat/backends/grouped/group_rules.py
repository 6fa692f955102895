"""Rules and formulas that read the other rows of a group: the user's, and those that are found."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from synthstat.backends.grouped.history import has_few_values
from synthstat.backends.grouped.levels import ByName, Forest, Home, Part, stacked, taken
from synthstat.backends.grouped.planning import Design, in_table, is_over_groups
from synthstat.core.data.codecs import Cells, Codec, Kind
from synthstat.core.data.column import Column
from synthstat.core.data.grouping import EVIDENCE, crossed, first_rows
from synthstat.core.errors import RuleError, listing
from synthstat.core.expressions import Columns, Expression
from synthstat.core.expressions.over_groups import InGroups, Scope
from synthstat.core.expressions.syntax import Call, Reference
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name, Names
from synthstat.methods import Passive
from synthstat.methods.traits import Role
from synthstat.plan.training_table import fixed_cell
from synthstat.rules import Fixed, Require, RowRule

_MOST_FOUND = 8
_MOST_LEVELS = 50


@dataclass(frozen=True, repr=False, kw_only=True)
class _Item:
    """It reads the columns `names`, and is evaluated on the rows of `level`."""

    level: int
    names: Names
    expression: Expression | None

    @property
    def looks_back_only(self) -> bool:
        """This says that it can be evaluated as soon as a row is drawn."""
        return not (self.expression and self.expression.aggregates)


@dataclass(frozen=True, repr=False, kw_only=True)
class Check(_Item):
    """A rule that groups are drawn again for. One that was only found gives way in the end."""

    rule: RowRule
    is_found: bool = False

    def broken(self, columns: Columns, size: int) -> Array:
        return self.rule.judge(columns, size).broken


@dataclass(frozen=True, repr=False, kw_only=True)
class Edit(_Item):
    """A value that is written over what the models drew. It fills gaps only if it `is_total`."""

    column: Name
    formula: Passive | Fixed
    is_total: bool = True

    def apply(self, columns: Columns, codec: Codec, cells: Cells) -> tuple[Array, Cells]:
        """Give the rows that are to change, and their new cells."""
        if isinstance(self.formula, Fixed):
            rows = np.flatnonzero(self.formula.expression.test(columns, len(cells))[0])
            return rows, fixed_cell(self.formula, codec)[np.zeros(len(rows), np.int64)]
        new = self.formula.compute(self.column, codec, columns, len(cells))
        rows = np.flatnonzero(self.is_total | (~new.missing & ~cells.missing))
        return rows, new[rows]


class _Formula(Passive):
    """One side of an equation."""

    def __init__(self, text: str, side: Expression) -> None:
        vars(self).update(formula=text, expression=side)


class View(NamedTuple):
    """The rows of a level as rules see them."""

    part: Part
    scope: Scope | None


class GroupRules:
    def __init__(self, design: Design) -> None:
        self._is_linked, self.notes = design.is_linked, list[Note]()
        self.edits: list[Edit] = []
        self.checks: list[Check] = []
        names = tuple(dict.fromkeys(name for split in design.tree for name in split.source))
        for name, method in design.settings.method.items():
            if is_over_groups(method) and isinstance(method, Passive):
                used = method.inputs(names)
                self._add_edit(design, name, method, used, is_total=name not in used)
        for rule in design.rules:
            if not isinstance(rule, RowRule):
                raise RuleError(f"{rule!r} must name columns of one table and of its parents.")
            self._add_rule(design, rule, rule.columns_in(names))
        self._judge_original(design)
        levels = design.real.levels
        for number in range(1, len(levels)) if self._is_linked else [len(levels) - 1]:
            self._discover(design, number)
        self._follow_edits(design, names)

    def _level_for(self, design: Design, what: object, names: Names, in_groups: bool) -> int:
        """Linked tables are read from the table of the innermost column, and a file by row."""
        levels = design.real.levels
        able = [
            level.number
            for level in levels[in_groups:]
            if all(name in level.columns or name in level.context for name in names)
        ]
        owners = [number for number in able if set(names) & set(levels[number].columns)]
        if not able:
            raise RuleError(
                f"{what!r} uses {listing(names)}, which no table has together with its parents. "
                "Keys and identifiers cannot be used."
            )
        if self._is_linked and len(owners or able) > 1 and (in_groups or not owners):
            tables = listing(levels[number].name for number in owners or able)
            raise RuleError(f"{what!r} could be about {tables}. Use a column that only one has.")
        return (owners or able)[-1] if self._is_linked else len(levels) - 1

    def _add_edit(
        self, design: Design, name: Name, formula: Passive | Fixed, used: Names, is_total: bool
    ) -> None:
        names, expression = tuple(dict.fromkeys([*used, name])), formula.expression
        level = self._level_for(design, formula, names, expression.needs_groups)
        home = _home(design.real, level, name)
        if name not in design.planned[home.level].plan.kept:
            where: dict[str, Any] = {"level": level, "names": names, "expression": expression}
            self.edits.append(Edit(column=name, formula=formula, is_total=is_total, **where))

    def _add_rule(
        self, design: Design, rule: RowRule, names: Names, is_found: bool = False
    ) -> None:
        level = self._level_for(design, rule, names, rule.needs_groups)
        expression = rule.expression if isinstance(rule, Fixed | Require) else None
        where: dict[str, Any] = {"level": level, "names": names, "expression": expression}
        self.checks.append(Check(rule=rule, is_found=is_found, **where))
        if isinstance(rule, Fixed) and rule.needs_groups:
            self._add_edit(design, rule.column, rule, names, True)
        elif isinstance(rule, Require) and (equation := _equation(rule.expression)):
            (name,), side = equation[0].columns(names), equation[1]
            is_outer = _home(design.real, level, name).level != level
            if is_outer == side.aggregates or (not is_outer and name not in side.columns(names)):
                self._add_edit(design, name, _Formula(rule.condition, side), names, False)

    def _judge_original(self, design: Design) -> None:
        for check in self.checks:
            count, total = np.count_nonzero(self._broken(design.real, check)), len(design.real)
            if count == total:
                raise RuleError(
                    f"{check.rule!r} cannot be met: every original group breaks it. Correct it."
                )
            if count:
                message = f"{count} of the {total} original groups break {check.rule!r}."
                self.notes.append(Note(None, "original_breaks_rule", message))

    def _discover(self, design: Design, number: int) -> None:
        """Find totals of the members' columns, and values that no two members share."""
        real, edited = design.real, {edit.column for edit in self.edits}
        part, scope = self._view(real, number)
        assert scope is not None
        names = [n for n in design.visible(number) if _is_drawn(design, number, n)]
        cells, first = real.seen_from(number, part, names), first_rows(scope.groups)
        counted = np.ones(part.size, bool) if scope.counted is None else scope.counted
        outer = [
            name
            for name in names
            if (home := _home(real, number, name).level) != number
            and (self._is_linked or home in (0, real.levels[number].calendar))
        ]
        sizes = np.bincount(scope.groups, counted)
        totals, once = {"count()": sizes}, list[str]()
        for name in (name for name in names if name not in outer):
            column, values = real.column(number, name), cells[name].values
            if column.kind is Kind.NUMBER:
                totals[f"sum({_quoted(name, '`')})"] = np.bincount(scope.groups, values)
            if has_few_values(column) and column.n_codes <= _MOST_LEVELS:
                counts = dict(_counts(name, column, cells[name], scope.groups))
                totals |= counts
                once += _at_most_once(counts, sizes)
        found = once[:_MOST_FOUND]
        for name in (n for n in outer if real.column(number, n).kind is Kind.NUMBER):
            stated = cells[name][first]
            values = stated.values[~stated.missing]
            if name not in edited and len(values) - _commonest(values) >= EVIDENCE / 2:
                same = (t for t in totals if np.allclose(totals[t][~stated.missing], values, 1e-9))
                if total := next(same, None):
                    found.append(f"{_quoted(name, '`')} == {total}")
                    note = Note(
                        name, "function_kept", f"It equals {total} in each group, and will."
                    )
                    self.notes.append(in_table(note, design, number))
        for rule in map(Require, found):
            used = rule.columns_in(tuple(names))
            where: dict[str, Any] = {"level": number, "names": used, "expression": rule.expression}
            if equation := _equation(rule.expression):
                formula, (name,) = _Formula(rule.condition, equation[1]), equation[0].columns(used)
                self.edits.append(Edit(column=name, formula=formula, is_total=False, **where))
            if all(rule != check.rule for check in self.checks):
                self.checks.append(Check(rule=rule, is_found=True, **where))

    def _follow_edits(self, design: Design, names: Names) -> None:
        """Formulas and rules that the levels have met must still hold once a column is edited."""
        for planned in design.planned:
            for step in planned.plan.steps:
                used, edited = step.method.inputs(names), {edit.column for edit in self.edits}
                if isinstance(step.method, Passive) and edited & set(used):
                    self._add_edit(design, step.columns[0], step.method, used, True)
            for rule in planned.plan.rules:
                used = rule.columns_in(names)
                if isinstance(rule, RowRule) and {edit.column for edit in self.edits} & set(used):
                    self._add_rule(design, rule, used)

    def _view(self, forest: Forest, number: int) -> View:
        part, level = forest.parts[number], forest.levels[number]
        if not number:
            return View(part, None)
        if not self._is_linked:
            return View(
                part, Scope(forest.rows_in(level.calendar or 0, number, part), part.parents)
            )
        childless = np.flatnonzero(forest.sizes(number) == 0)  # each gets a row of gaps
        if len(childless):
            gaps = {name: taken(c, np.full(len(childless), -1)) for name, c in part.cells.items()}
            part = Part(np.append(part.parents, childless), stacked([part.cells, gaps]))
        counted = np.arange(part.size) < part.size - len(childless)
        return View(part, Scope(part.parents, part.parents, None, counted))

    def _columns(self, forest: Forest, item: _Item) -> tuple[Part, Columns, Array]:
        """Also flag the rows that count: without an aggregate, no stand-in for a child does."""
        part, scope = self._view(forest, item.level)
        columns = forest.operands(item.level, part, item.names)
        counts = (np.arange(part.size) < forest.parts[item.level].size) | (not item.looks_back_only)
        return part, InGroups(columns, scope) if scope else columns, counts

    def _broken(self, forest: Forest, check: Check) -> Array:
        part, columns, counts = self._columns(forest, check)
        broken = np.zeros(len(forest), bool)
        if part.size:
            roots = forest.rows_in(0, check.level, part)
            broken[roots[check.broken(columns, part.size) & counts]] = True
        return broken

    def settle(self, forest: Forest) -> dict[str, tuple[Array, bool]]:
        """Edit the groups in place. By rule, flag those that break it, and say if it must hold."""
        for edit in self.edits:
            part, columns, counts = self._columns(forest, edit)
            if not part.size:
                continue
            home, old = _home(forest, edit.level, edit.column), [edit.column]
            cells = forest.parts[home.level].cells[home.name]
            codec = forest.column(edit.level, edit.column).codec
            rows, new = edit.apply(columns, codec, forest.seen_from(edit.level, part, old)[old[0]])
            targets = forest.rows_in(home.level, edit.level, part)[rows]
            is_real = counts[rows] & (targets < len(cells))
            cells[targets[is_real]] = new[is_real]
        found = {repr(c.rule): (self._broken(forest, c), not c.is_found) for c in self.checks}
        for level in (level for level in forest.levels if level.member is not None):
            part, twice = forest.parts[level.number], np.zeros(len(forest), bool)
            if part.size:
                pairs = crossed(part.parents, pd.factorize(part.cells[level.member].values)[0])
                twice[forest.roots(level.number)[np.bincount(pairs)[pairs] > 1]] = True
            found[f"The numbering of members by {level.member!r}"] = (twice, True)
        return found

    def of_rows(self, forest: Forest, number: int) -> "RowRules":
        """Pick what can be seen to as soon as a row of this level is drawn."""
        level = forest.levels[number]

        def applies(item: _Item) -> bool:
            is_seen = all(name in level.columns or name in level.context for name in item.names)
            is_own = item.level == number or (not self._is_linked and level.clock is not None)
            return item.looks_back_only and is_seen and is_own

        edits = [edit for edit in self.edits if applies(edit) and edit.column in level.columns]
        drawn = set(level.columns) - {level.time}
        return RowRules(edits, [c for c in self.checks if applies(c) and drawn & set(c.names)])


class RowRules:
    """Rules that look back only. They see a unit's first row, its last few, and the new one."""

    def __init__(self, edits: Sequence[Edit], checks: Sequence[Check]) -> None:
        self._edits, self._checks = edits, checks
        items = [*edits, *checks]
        self.names = tuple(dict.fromkeys(name for item in items for name in item.names))
        self.depth = max((item.expression.lags for item in items if item.expression), default=0)

    def settle(self, row: ByName, past: Sequence[ByName], codecs: dict[Name, Codec]) -> Array:
        """Edit the new rows in place, and list those that break a rule."""
        size = len(row[self.names[0]])
        units, new = np.tile(np.arange(size), len(past) + 1), np.arange(size) + size * len(past)

        def view() -> tuple[ByName, Columns]:
            cells = stacked([*past, {name: row[name] for name in self.names}])
            return cells, InGroups(
                {n: codecs[n].operand(cells[n]) for n in cells}, Scope(units, units)
            )

        for edit in self._edits:
            cells, columns = view()
            rows, values = edit.apply(columns, codecs[edit.column], cells[edit.column])
            row[edit.column][rows[rows >= new[0]] - new[0]] = values[rows >= new[0]]
        columns, broken = view()[1], np.zeros(size, bool)
        for check in self._checks:
            broken |= check.broken(columns, len(units))[new]
        return np.flatnonzero(broken)


def _home(forest: Forest, number: int, name: Name) -> Home:
    return forest.levels[number].context.get(name, Home(number, name))


def _is_drawn(design: Design, number: int, name: Name) -> bool:
    home = _home(design.real, number, name)
    plan, pointers = design.planned[home.level].plan, design.pointers[home.level]
    codes = (design.real.levels[home.level].member, *(pointer.name for pointer in pointers))
    return name in plan.with_role(Role.MODELLED) and name not in codes


def _equation(expression: Expression) -> tuple[Expression, Expression] | None:
    """Give the two sides of `column == something that reads other rows`."""
    if isinstance(tree := expression.tree, Call) and tree.function == "==":
        for one, other in (tree.arguments, tree.arguments[::-1]):
            if isinstance(one, Reference) and Expression.of(other).needs_groups:
                return Expression.of(one), Expression.of(other)
    return None


def _counts(name: Name, column: Column, cells: Cells, groups: Array) -> Iterator[tuple[str, Array]]:
    """Yield the expression that counts each value of a column, with its count in each group."""
    codes = column.codes(cells)
    present = np.flatnonzero(np.bincount(codes)[1:]) + 1
    values = column.codec.to_plain(column.cells_of(present)).tolist()
    for code, value in zip(present, values, strict=True):
        if isinstance(value, str | int | float) and len(str(value)) < 200:
            text = _quoted(value, '"') if isinstance(value, str) else str(value)
            counts = np.bincount(groups[codes == code], minlength=groups.max() + 1)
            yield f"count({_quoted(name, '`')} == {text})", counts


def _at_most_once(counts: dict[str, Array], sizes: Array) -> list[str]:
    pairs, found = sizes @ (sizes - 1) / 2, []
    if all(count.max() == 1 for count in counts.values()):
        return []  # it counts the rows, as a wave does
    for text, count in counts.items():
        if count.max() == 1 and pairs * (count.sum() / sizes.sum()) ** 2 >= EVIDENCE:
            found.append(f"{text} {'==' if count.all() else '<='} 1")
    return found


def _commonest(values: Array) -> int:
    return int(np.unique(values, return_counts=True)[1].max(initial=0))


def _quoted(text: object, mark: str) -> str:
    return mark + re.sub(rf"([\\{mark}])", r"\\\1", str(text)) + mark
