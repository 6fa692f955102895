"""The small language of rules and formulas. Text is parsed and interpreted, never run as code."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from synthstat.core.errors import ExpressionError, require_columns
from synthstat.core.expressions.operations import OPERATIONS
from synthstat.core.expressions.over_groups import AGGREGATES, OVER_GROUPS, over_groups
from synthstat.core.expressions.parser import parse
from synthstat.core.expressions.syntax import Call, Literal, Node, Reference, walk
from synthstat.core.expressions.values import Mismatch, Value, as_truth, from_constant, from_series
from synthstat.core.types import Array, Name, Names

Columns: TypeAlias = Mapping[Name, pd.Series]


class Expression:
    """A parsed expression. It names a column by the text of its name."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise ExpressionError(
                f'An expression is text, such as "age < 18", not {type(text).__name__}.'
            )
        self.text, self.tree = text, parse(text)

    @classmethod
    def of(cls, tree: Node) -> Self:
        """Make an expression of a part of another."""
        part = cls("None")
        part.text, part.tree = "a part of an expression", tree
        return part

    def references(self) -> list[str]:
        return [node.column for node in walk(self.tree) if isinstance(node, Reference)]

    def columns(self, names: Iterable[Name]) -> Names:
        """Say which of these columns it reads."""
        by_text = {str(name): name for name in names}
        used = self.references()
        require_columns(used, by_text, f"The expression {self.text!r}")
        return tuple(by_text[text] for text in dict.fromkeys(used))

    def labels(self) -> list[str]:
        """List all the text that it quotes."""
        literals = (node.value for node in walk(self.tree) if isinstance(node, Literal))
        return [value for value in literals if isinstance(value, str)]

    def labels_sought(self) -> Iterator[tuple[str, str]]:
        """Yield each column that is tested for being some text, with that text."""
        for node in walk(self.tree):
            if isinstance(node, Call) and node.function in ("==", "!=", "in"):
                for column in (a.column for a in node.arguments if isinstance(a, Reference)):
                    values = (a.value for a in node.arguments if isinstance(a, Literal))
                    yield from ((column, value) for value in values if isinstance(value, str))

    def tests_gaps(self) -> bool:
        return any(
            node == Literal(None) or (isinstance(node, Call) and node.function == "is_missing")
            for node in walk(self.tree)
        )

    @property
    def needs_groups(self) -> bool:
        """This says whether it reads other rows than the one that it is evaluated for."""
        return self._calls(OVER_GROUPS) > 0

    @property
    def aggregates(self) -> bool:
        """This says whether it needs a whole group, and not only the earlier rows."""
        return self._calls(AGGREGATES) > 0

    @property
    def lags(self) -> int:
        """It looks no more than so many rows back, apart from the first."""
        return self._calls(["lag"])

    def _calls(self, functions: Container[str]) -> int:
        return sum(isinstance(n, Call) and n.function in functions for n in walk(self.tree))

    def evaluate(self, columns: Columns, size: int) -> pd.Series:
        return self._run(columns, lambda value: value).stretched(size).to_series()

    def test(self, columns: Columns, size: int) -> tuple[Array, Array]:
        """Flag where it is true, and where it is false. Elsewhere a gap leaves it unknown."""
        truth = self._run(columns, as_truth).stretched(size)
        return truth.data & ~truth.missing, ~truth.data & ~truth.missing

    def _run(self, columns: Columns, finish: Callable[[Value], Value]) -> Value:
        values = {str(name): from_series(columns[name]) for name in self.columns(columns)}

        def visit(node: Node) -> Value:
            if isinstance(node, Call) and node.function in OVER_GROUPS:
                return over_groups(node.function, visit(node.arguments[0]), columns)
            if isinstance(node, Call):
                return OPERATIONS[node.function](*map(visit, node.arguments))
            return values[node.column] if isinstance(node, Reference) else from_constant(node.value)

        try:
            with np.errstate(all="ignore"):
                return finish(visit(self.tree))
        except Mismatch as mismatch:
            cause = str(mismatch)
        except (OverflowError, pd.errors.OutOfBoundsDatetime, NotImplementedError):
            cause = "it gives a date beyond the calendar"
        raise ExpressionError(f"Cannot evaluate {self.text!r}: {cause}.")


def equals(column: pd.Series, constant: object) -> Array:
    """Flag where a column holds a value, by the language's `==`. None stands for a gap."""
    values, wanted = from_series(column), from_constant(constant)
    if wanted.missing.all():
        return values.missing
    try:
        return OPERATIONS["=="](values, wanted).data & ~values.missing
    except Mismatch:
        return np.zeros(len(column), bool)
