"""Write names and values as the text of an expression, so that they read back as themselves."""

import re
from contextlib import suppress

from synthstat.core.errors import ExpressionError
from synthstat.core.expressions.syntax import Reference
from synthstat.core.expressions.tokens import tokenize
from synthstat.core.types import Name


def spelt_name(name: Name) -> str:
    """Give a column's name, in backquotes unless it is a plain word."""
    with suppress(ExpressionError):
        first = tokenize(str(name))[0]
        if first.text == str(name) and first.node == Reference(first.text):
            return first.text
    return _quoted(str(name), "`")


def spelt_value(value: object) -> str:
    """Give a number, a truth or a gap as it is, and anything else as quoted text."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value) if isinstance(value, int | float | None) else _quoted(str(value), "'")


def spelt_test(name: Name, values: list[object]) -> str:
    """Give the condition that a column has one of these values. None stands for a gap."""
    if values == [None]:
        return f"is_missing({spelt_name(name)})"
    if len(values) == 1:
        return f"{spelt_name(name)} == {spelt_value(values[0])}"
    return f"{spelt_name(name)} in [{', '.join(map(spelt_value, values))}]"


def _quoted(text: str, quote: str) -> str:
    return quote + re.sub(rf"([\\{quote}])", r"\\\1", text) + quote
