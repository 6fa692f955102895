"""Automatic decisions, recorded as data and announced once."""

import inspect
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from synthstat.core.errors import SynthstatWarning

_QUOTED_IN_WARNING = 3


@dataclass(frozen=True)
class Note:
    """One decision or finding. `column` is None where it concerns the whole table."""

    column: Hashable
    kind: str
    message: str

    def __str__(self) -> str:
        return self.message if self.column is None else f"{self.column!r}: {self.message}"


def warn_once(notes: Sequence[Note], rest_in: str | None = "`.notes`") -> None:
    """Raise one warning for all the notes. With nowhere to find the rest, it quotes them all."""
    if not notes:
        return
    shown = notes[:_QUOTED_IN_WARNING] if rest_in else notes
    lines = [str(note) for note in shown]
    if len(notes) > len(shown):
        lines.append(f"... and {len(notes) - len(shown)} more in {rest_in}.")
    warnings.warn("\n".join(lines), SynthstatWarning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    frame, depth = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("synthstat."):
        frame, depth = frame.f_back, depth + 1
    return depth
