"""Rules as the engine tests them, each as soon as its last column has been drawn."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

from synthstat.core.crosstab import CrossTable, Groups
from synthstat.core.data.table import Table
from synthstat.core.errors import RuleError, listing
from synthstat.core.types import Array, Names, Rng
from synthstat.plan import Plan, Planned
from synthstat.rules import Combinations, Fixed, Pattern, Require


class Constraint(ABC):
    """`columns` are in the order of visit. A soft constraint gives way to the user's rules."""

    def __init__(self, label: str, columns: Names, *, is_soft: bool = False) -> None:
        self.label, self.columns, self.is_soft = label, columns, is_soft
        self.tests_gaps = True

    @abstractmethod
    def broken(self, table: Table, rows: Array) -> Array: ...


class Holds(Constraint):
    def __init__(
        self, rule: Fixed | Require | Pattern, columns: Names, is_soft: bool = False
    ) -> None:
        super().__init__(repr(rule), columns, is_soft=is_soft)
        self._rule = rule
        self.tests_gaps = isinstance(rule, Fixed) or (
            isinstance(rule, Require) and rule.expression.tests_gaps()
        )

    def broken(self, table: Table, rows: Array) -> Array:
        return self._rule.judge(table.operands(self.columns, rows), len(rows)).broken


class Seen(Constraint):
    """Only combinations that these rows of the original have.

    Unless it must be `exact`, a new number passes for the nearest real one.
    """

    def __init__(
        self,
        label: str,
        columns: Names,
        original: Table,
        rows: Array,
        *,
        exact: bool,
        is_soft: bool,
    ) -> None:
        super().__init__(label, columns, is_soft=is_soft)
        self.original, self._rows, self.exact = original, rows, exact
        self._codes = [original.codes_of(name)[rows] for name in columns]
        self._seen = CrossTable(self._codes, len(rows))

    def broken(self, table: Table, rows: Array) -> Array:
        codes = [table.codes_of(name)[rows] for name in self.columns]
        broken = self._seen.find(codes, len(rows)) < 0
        for name, code in zip(self.columns, codes, strict=True) if self.exact else ():
            broken |= table.columns[name].cells_of(code).differs_from(table.cells[name][rows])
        return broken

    @cached_property
    def _by_earlier_columns(self) -> tuple[CrossTable, Groups]:
        earlier = CrossTable(self._codes[:-1], len(self._rows))
        return earlier, Groups(earlier.cell)

    def donors(self, table: Table, rows: Array, rng: Rng) -> Array:
        """Original rows that agree with these on all but the last column, where there are any."""
        earlier, groups = self._by_earlier_columns
        cell = earlier.find([table.codes_of(name)[rows] for name in self.columns[:-1]], len(rows))
        return self._rows[groups.draw(cell.clip(min=0), rng)]


def constraints_of(planned: Planned) -> list[Constraint]:
    plan, original = planned.plan, planned.table

    def in_order(names: Names) -> Names:
        return tuple(name for name in plan.visit_sequence if name in names)

    def seen(label: str, names: Names, rows: Array, exact: bool, is_soft: bool) -> Iterator[Seen]:
        """Also test the first columns on their own, so that a dead end is met early."""
        for count in range(1 if exact else 2, len(names) + 1):
            columns = in_order(names)[:count]
            yield Seen(label, columns, original, rows, exact=exact, is_soft=is_soft)

    found: list[Constraint] = []
    for rule in plan.rules:
        names = rule.columns_in(plan.visit_sequence)
        if isinstance(rule, Combinations):
            found += seen(repr(rule), names, _unaltered(planned, rule), True, False)
        elif isinstance(rule, Require | Pattern) or (
            isinstance(rule, Fixed) and _may_fail(rule, plan)
        ):
            found.append(Holds(rule, in_order(names)))
    for limit in planned.limits:
        found.append(Holds(limit, limit.columns_in(plan.visit_sequence), is_soft=True))
    found += seen("`strata`", plan.strata, original.all_rows(), False, False)
    for tie in planned.ties:
        rows = original.unaltered(tie, original.all_rows())
        found += (
            seen(f"the tie between {listing(tie)}", tie, rows, False, True) if len(rows) else ()
        )
    return found


def _may_fail(rule: Fixed, plan: Plan) -> bool:
    """A fixed value is simply written in, unless its column is kept or has other fixed values."""
    return rule.column in plan.kept or len(plan.fixed_rules(rule.column)) > 1


def _unaltered(planned: Planned, rule: Combinations) -> Array:
    if not len(real := planned.table.unaltered(rule.columns, planned.table.all_rows())):
        raise RuleError(
            f"{rule!r} cannot be met: other rules or formulas change those columns in every "
            "original row. Drop one of them."
        )
    return real
