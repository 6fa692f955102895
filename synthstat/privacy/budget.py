"""A limit on the privacy loss of several releases from the same people."""

import json
import math
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, NoReturn

import pandas as pd

from synthstat.core.errors import FileError, PlanError, require_between
from synthstat.core.result import Result

_FORMAT, _VERSION = "synthstat-budget", 1  # the first files had no version, and are read as 1


class Loss(NamedTuple):
    epsilon: float
    delta: float

    def __str__(self) -> str:
        return f"epsilon {self.epsilon:.12g} and delta {self.delta:.12g}"


class _Entry(NamedTuple):
    time: str
    method: str
    epsilon: float
    delta: float


class Budget(Result):
    """Adds up the `epsilon` and `delta` of releases, and refuses one that would pass either limit.

    Pass it as `budget` to a private method. With a `file`, the account outlasts the program and
    can be shared between programs. `to_frame()` lists the releases.
    """

    def __init__(
        self, epsilon: float, delta: float = 0.0, *, file: str | os.PathLike[str] | None = None
    ) -> None:
        require_between(epsilon, "epsilon", 0, 1e6)
        require_between(delta, "delta", 0, 1)
        if not isinstance(file, str | os.PathLike | None):
            raise PlanError("The `file` of a budget must be a path.")
        self._limit = Loss(float(epsilon), float(delta))
        self._file = None if file is None else Path(file).expanduser().resolve()
        self._in_memory: list[_Entry] = []
        self._lock = threading.Lock()
        self._entries()  # refuse a damaged file where it is named

    @property
    def spent(self) -> Loss:
        return Loss(*map(float, _totals(self._entries())))

    @property
    def remaining(self) -> Loss:
        return Loss(*map(float, self._left(self._entries())))

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self._entries(), columns=list(_Entry._fields))
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="release"))

    def __reduce__(self) -> NoReturn:
        raise PlanError("A copy of a Budget could be spent twice. To keep one, give it a `file`.")

    def __repr__(self) -> str:
        return super().__repr__() if self._entries() else self.headline()

    def headline(self) -> str:
        return f"Budget of {self._limit}, of which {self.remaining} remain"

    def spend(self, method: str, epsilon: float, delta: float) -> _Entry:
        """Call this before measuring. The charge stands even if the release then fails."""
        entry = _Entry(datetime.now(UTC).isoformat(timespec="seconds"), method, epsilon, delta)
        with self._lock, self._revising() as entries:
            if min(self._left([*entries, entry])) < 0:
                raise PlanError(
                    f"{method!r} would spend {Loss(epsilon, delta)}, but the budget has only "
                    f"{self.remaining} left. Nothing was measured. Ask for less."
                )
            entries.append(entry)
        return entry

    def lower_charge(self, entry: _Entry, epsilon: float) -> None:
        """Lower a charge to the `epsilon` that a method had used when it gave up."""
        with self._lock, self._revising() as entries:
            entries[entries.index(entry)] = entry._replace(epsilon=epsilon)

    def _left(self, entries: Sequence[_Entry]) -> list[Fraction]:
        return [_exact(a) - b for a, b in zip(self._limit, _totals(entries), strict=True)]

    def _entries(self) -> list[_Entry]:
        if self._file is None:
            return self._in_memory
        try:
            stored = json.loads(self._file.read_text("utf-8"))
            if dict(stored).get("version", 1) > _VERSION:
                raise FileError(f"{self._file} is from a later synthstat. Upgrade synthstat.")
            limit = Loss(float(stored["epsilon"]), float(stored["delta"]))
            entries = [_Entry(**entry) for entry in stored["releases"]]
            if not all(0 <= x < math.inf for e in entries for x in (e.epsilon, e.delta)):
                raise ValueError
        except FileNotFoundError:
            return []
        except (OSError, KeyError, TypeError, ValueError):
            raise FileError(
                f"{self._file} cannot be read as a budget. Restore it, or name another file."
            ) from None
        if limit != self._limit:
            raise PlanError(f"{self._file} holds a budget of {limit}. Give the same limits.")
        return entries

    @contextmanager
    def _revising(self) -> Iterator[list[_Entry]]:
        """The draft of the new file is also the lock that keeps other programs out."""
        if self._file is None:
            yield self._in_memory
            return
        draft = self._file.with_name(f"{self._file.name}.lock")
        try:
            draft.touch(exist_ok=False)
            try:
                yield (entries := self._entries())
                stored = {"format": _FORMAT, "version": _VERSION, **self._limit._asdict()}
                stored["releases"] = [entry._asdict() for entry in entries]
                with draft.open("w", encoding="utf-8") as stream:
                    print(json.dumps(stored, indent=2), file=stream, flush=True)
                    os.fsync(stream.fileno())
                draft.replace(self._file)
            except BaseException:
                draft.unlink(missing_ok=True)
                raise
        except FileExistsError:
            raise FileError(
                f"Another program is charging the budget. Try again; if none is, delete {draft}."
            ) from None
        except OSError as error:
            raise FileError(
                f"Cannot write the budget {self._file}: {error.strerror}. Nothing was measured."
            ) from None


def as_budget(given: object) -> Budget | None:
    if isinstance(given, Budget | None):
        return given
    is_complete = isinstance(given, Mapping) and set(given) - {"delta"} == {"epsilon", "file"}
    if isinstance(given, Mapping) and is_complete and given["file"] is not None:
        return Budget(**given)
    raise PlanError(
        '`budget` takes a `privacy.Budget`, or {"epsilon": 3, "delta": 1e-6, "file": "spent.json"}.'
    )


def _exact(number: float) -> Fraction:
    """The decimal as it was written, so that 0.1 and 0.2 fit into 0.3."""
    return Fraction(repr(float(number)))


def _totals(entries: Sequence[_Entry]) -> tuple[Fraction, Fraction]:
    return (
        sum((_exact(entry.epsilon) for entry in entries), Fraction()),
        sum((_exact(entry.delta) for entry in entries), Fraction()),
    )
