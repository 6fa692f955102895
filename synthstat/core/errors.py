"""The exception tree. A message names the column, the cause and the remedy, never a data value."""

from collections import Counter
from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


class SynthstatError(Exception):
    """Base of every error that synthstat raises on purpose."""


class DataError(SynthstatError, ValueError):
    """The table cannot be used as it is."""


class PlanError(SynthstatError, ValueError):
    """The settings are wrong, or do not suit the table."""


class ExpressionError(PlanError):
    """An expression cannot be parsed or evaluated."""


class RuleError(PlanError):
    """A rule is malformed, contradicts another, or cannot be met."""


class FileError(SynthstatError):
    """A file cannot be read or written."""


class RError(SynthstatError):
    """R is not available, or a call to it failed or was stopped."""


class SynthstatWarning(UserWarning):
    """synthstat decided or noticed something that deserves a look."""


def listing(names: Iterable[Hashable], most: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(word: object, choices: Iterable[Hashable]) -> str:
    """A sentence that offers the closest choice, or else lists the choices."""
    by_spelling = {str(choice).casefold(): choice for choice in choices}
    close = get_close_matches(str(word).casefold(), by_spelling, n=1)
    if close:
        return f"Did you mean {by_spelling[close[0]]!r}?"
    return f"Choose from {listing(by_spelling.values(), most=25)}."


def require_columns(names: Iterable[Hashable], columns: Iterable[Hashable], where: str) -> None:
    known = list(columns)
    for name in names:
        if name not in known:
            raise PlanError(
                f"{where} names the column {name!r}, which is not in the table. "
                + suggestion(name, known)
            )


def require_whole(value: object, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise PlanError(f"`{name}` must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def require_between(value: object, name: str, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise PlanError(f"`{name}` must be a number from {low:g} to {high:g}, not {value!r}.")


def as_values(values: object) -> tuple[Any, ...]:
    """One value or several, as a tuple."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return tuple(values)
    return (values,)


def as_names(names: object, option: str) -> tuple[Hashable, ...]:
    """One name or several, as a tuple without repeats."""
    found = as_values(names)
    if not all(isinstance(name, Hashable) for name in found):
        raise PlanError(f"`{option}` must be a list of column names.")
    if repeated := [name for name, count in Counter(found).items() if count > 1]:
        raise PlanError(f"`{option}` names {listing(repeated)} more than once. Name each once.")
    return found
