"""Write R code. Values go in only as escaped literals, so no text can become code."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

import numpy as np

_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9._]*")
_RESERVED = "if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA"
# Few enough that synthpop, which searches a rule's text for operators, finds none in a label.
_UNESCAPED = re.compile(r"[A-Za-z0-9 _./:,+-]")


class Code(str):
    """R code that was made here, and needs no quoting."""


def is_plain_name(name: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(name)) and name.split("_")[0] not in _RESERVED.split()


def literal(value: object) -> Code:
    """None is NA, a mapping a named list, and any other collection a vector."""
    if isinstance(value, Code):
        return value
    if value is None:
        return Code("NA")
    if isinstance(value, bool | np.bool_):
        return Code("TRUE" if value else "FALSE")
    if isinstance(value, Real):
        return _number(value)
    if isinstance(value, str):
        return Code('"' + "".join(map(_escaped, value)) + '"')
    if isinstance(value, Mapping):
        return call("list", **value)
    assert isinstance(value, Iterable)
    elements = list(value)
    return literal(elements[0]) if len(elements) == 1 else call("c", *elements)


def quoted(code: Code) -> Code:
    """Code as a string, which is how synthpop takes rules and formulas."""
    return Code("'" + code.replace("\\", "\\\\") + "'")


def call(function: str, /, *arguments: object, **named: object) -> Code:
    parts = [literal(argument) for argument in arguments]
    labelled = [f"{n if is_plain_name(n) else literal(n)} = {literal(v)}" for n, v in named.items()]
    line = f"{function}({', '.join([*parts, *labelled])})"
    if len(line) <= 90 or not named:
        return Code(line)
    body = ",\n".join([*parts, *labelled]).replace("\n", "\n  ")
    return Code(f"{function}(\n  {body}\n)")


def _number(value: Real) -> Code:
    if isinstance(value, Integral) or (float(value).is_integer() and abs(float(value)) < 1e15):
        return Code(f"{value:.0f}" if isinstance(value, float) else value)
    text = repr(float(value))
    # R reads a long decimal to within a bit or so, but hexadecimal exactly.
    return Code(text if len(text) < 16 else float(value).hex())


def _escaped(character: str) -> str:
    return character if _UNESCAPED.fullmatch(character) else f"\\U{{{ord(character):x}}}"
