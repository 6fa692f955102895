"""Translate a parsed expression into R, for synthpop's rules and passive formulas."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from synthstat.backends.synthpop.code import Code, literal
from synthstat.backends.synthpop.columns import LabelColumn, NumberColumn
from synthstat.core.data.codecs import Cells, Kind
from synthstat.core.errors import PlanError
from synthstat.core.expressions import Expression
from synthstat.core.expressions.syntax import Call, Literal, Node, Reference, walk
from synthstat.core.types import Name

_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPERATORS = {
    **{symbol: symbol for symbol in [*_MIRRORED, "+", "-", "*", "/"]},
    **{"//": "%/%", "%": "%%", "**": "^", "and": "&", "or": "|"},
}
_SAME_NAME = ("abs", "exp", "floor", "ifelse", "log", "log10", "log1p", "log2", "round", "sqrt")
_FUNCTIONS = {
    **{name: name for name in _SAME_NAME},
    **{"ceil": "ceiling", "is_missing": "is.na", "min": "pmin", "max": "pmax"},
    **{"not": "!", "negative": "-"},
}


class Translator:
    """`owner` describes the rule or method, for error messages."""

    def __init__(
        self, expression: Expression, columns: Mapping[Name, LabelColumn | NumberColumn], owner: str
    ) -> None:
        self._expression, self._owner = expression, owner
        self._columns = {str(name): columns[name] for name in expression.columns(columns)}

    def rule(self) -> Code:
        return _bare(self._condition(self._expression.tree))

    def formula(self) -> Code:
        return _bare(self._value(self._expression.tree))

    def _refusal(self, cause: str) -> PlanError:
        return PlanError(
            f"synthpop cannot honour {self._owner}: {cause}. Rewrite it, or use the native backend."
        )

    def _condition(self, node: Node) -> str:
        """synthpop accepts only comparisons that start with a column, joined by &, | and !."""
        match node:
            case Call("and" | "or" as function, (left, right)):
                return f"({self._condition(left)} {_OPERATORS[function]} {self._condition(right)})"
            case Call("not", (inner,)):
                return f"(!{self._condition(inner)})"
        if (test := self._test(node)) is not None:
            return test
        if isinstance(node, Call) and node.function in _MIRRORED:
            symbol, (left, right) = node.function, node.arguments
            if not isinstance(left, Reference):
                symbol, left, right = _MIRRORED[symbol], right, left
            if isinstance(left, Reference) and "(" not in self._value(left):
                return f"({self._value(left)} {symbol} {self._value(right)})"
        raise self._refusal("each comparison in its rules must have a plain column on one side")

    def _test(self, node: Node) -> str | None:
        """A test of one column against plain values, or None for anything else."""
        match node:
            case Call("is_missing", (Reference(name),)):
                return f"is.na({self._columns[name].name})"
            case Call("in", (Reference(name) as left, *members)) if self._is_number(name):
                tests = [
                    Call("is_missing", (left,)) if m == Literal(None) else Call("==", (left, m))
                    for m in members
                ]
                return f"({' | '.join(map(self._condition, tests))})"
            case Call(function, (left, Reference() as right)) if (
                function in _MIRRORED and not _names(left)
            ):
                return self._test(Call(_MIRRORED[function], (right, left)))
            case Call(function, (Reference(name), right)) if function in _MIRRORED and not _names(
                right
            ):
                column = self._columns[name]
                is_unordered = isinstance(column, LabelColumn) and not column.is_ordered
                r_can_compare = function in ("==", "!=") or not is_unordered
                if r_can_compare and (value := self._as_value_of(column, right)) is not None:
                    return f"({column.name} {function} {value})"
        names = _names(node)
        if len(names) == 1 and isinstance(column := self._columns[names[0]], LabelColumn):
            return self._by_levels(node, names[0], column)
        return None

    def _is_number(self, name: str) -> bool:
        return isinstance(self._columns[name], NumberColumn)

    def _as_value_of(self, column: LabelColumn | NumberColumn, constant: Node) -> Code | None:
        value = Expression.of(constant).evaluate({}, 1)
        if isinstance(column, NumberColumn) and column.codec.kind is Kind.NUMBER:
            return None if value.isna()[0] else literal(pd.to_numeric(value)[0] - column.offset)
        if isinstance(column, LabelColumn) and not isinstance(value[0], str):
            return None  # R would compare the number with the levels as text
        cells, unfit = column.codec.convert(value)
        return None if unfit[0] else literal(column.literals(cells)[0])

    def _by_levels(self, node: Node, name: str, column: LabelColumn) -> str | None:
        """Work the test out for each level here, and give R the levels that pass."""
        positions = np.arange(len(column.levels) + 1)
        cells = Cells(positions % len(column.levels), positions == len(column.levels))
        result = Expression.of(node).evaluate({name: column.codec.operand(cells)}, len(cells))
        if result.dtype.kind != "b":
            return None
        passing = column.literals(cells[result.to_numpy(dtype=bool, na_value=False)])
        tests = [
            f"is.na({column.name})" if level is None else f"{column.name} == {literal(level)}"
            for level in passing
        ]
        first = literal(column.literals(cells)[0])
        return f"({' | '.join(tests) or f'{column.name} == {first} & {column.name} != {first}'})"

    def _value(self, node: Node) -> str:
        if isinstance(node, Literal):
            text = literal(node.value)
            return f"({text})" if text.startswith("-") else text
        if isinstance(node, Reference):
            return self._column(node.column)
        if (test := self._test(node)) is not None:
            return test
        has_text = any(isinstance(n, Literal) and isinstance(n.value, str) for n in node.arguments)
        if has_text and node.function != "ifelse":
            return self._days_since_1970(node)
        arguments = [self._value(argument) for argument in node.arguments]
        if node.function in _OPERATORS:
            return f"({arguments[0]} {_OPERATORS[node.function]} {arguments[1]})"
        if node.function not in _FUNCTIONS:
            raise self._refusal(f"{node.function!r} has no counterpart there")
        code = f"{_FUNCTIONS[node.function]}({', '.join(arguments)})"
        return f"({code})" if node.function in ("not", "negative") else code

    def _days_since_1970(self, node: Call) -> str:
        if node.function != "date":
            raise self._refusal(
                'text may only be compared with a column; write a date as date("...")'
            )
        date = Expression.of(node).evaluate({}, 1)[0].tz_localize(None)
        return f"({literal(date.timestamp() / 86400)})"

    def _column(self, name: str) -> str:
        column = self._columns[name]
        if isinstance(column, LabelColumn):
            if not column.is_logical:
                raise self._refusal(f"it computes with the category {name!r}")
            return f"({column.name} == TRUE)"
        if column.offset:
            raise self._refusal(f"it computes with {name!r}, whose integers are too large for R")
        return column.name if column.per_day == 1 else f"({column.name} / {column.per_day})"


def _names(node: Node) -> list[str]:
    return list(dict.fromkeys(n.column for n in walk(node) if isinstance(n, Reference)))


def _bare(code: str) -> Code:
    """Without the outermost brackets, which every compound part brings along."""
    return Code(code[1:-1] if code.startswith("(") else code)
