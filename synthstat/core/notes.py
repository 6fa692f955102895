"""Automatic decisions, recorded as data and announced once."""

import inspect
import warnings
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from synthstat.core.errors import SynthstatWarning, listing

_QUOTED_IN_WARNING = 3


@dataclass(frozen=True)
class Note:
    """One automatic decision or finding.

    `column` is None where it concerns the whole table. A report lists the notes that have
    `needs_attention` on its first page.
    """

    column: Hashable
    kind: str
    message: str
    needs_attention: bool = False

    def __str__(self) -> str:
        return self.message if self.column is None else f"{self.column!r}: {self.message}"


def caution(column: Hashable, kind: str, message: str) -> Note:
    """Make a note that whoever decides on a release must see."""
    return Note(column, kind, message, needs_attention=True)


def as_lines(notes: Iterable[Note]) -> list[str]:
    """Give a line for each message, naming all the columns that share it."""
    columns: dict[str, list[Hashable]] = {}
    for note in notes:
        columns.setdefault(note.message, []).extend([] if note.column is None else [note.column])
    return [f"{listing(names)}: {text}" if names else text for text, names in columns.items()]


def warn_once(notes: Sequence[Note], rest_in: str | None = "`.notes`") -> None:
    """Raise one warning for all the notes. With nowhere to find the rest, it quotes them all."""
    if not notes:
        return
    lines = as_lines(notes)
    if rest_in and len(lines) > _QUOTED_IN_WARNING:
        lines[_QUOTED_IN_WARNING:] = [f"... and more in {rest_in}."]
    warnings.warn("\n".join(lines), SynthstatWarning, stacklevel=_depth_of_caller())


@contextmanager
def warnings_into(notes: list[Note]) -> Iterator[None]:
    """Plain tables and files have nowhere to keep notes, and warn instead."""
    with warnings.catch_warnings(record=True, action="always", category=SynthstatWarning) as caught:
        yield
    notes += [Note(None, "warning", str(warning.message)) for warning in caught or ()]


def _depth_of_caller() -> int:
    frame, depth = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("synthstat."):
        frame, depth = frame.f_back, depth + 1
    return depth
