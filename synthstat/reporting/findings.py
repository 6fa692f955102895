"""Run the measures for one candidate. Whatever cannot run is listed with its reason."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from synthstat.core.errors import DataError, PlanError, SynthstatError, listing
from synthstat.core.notes import Note, as_lines
from synthstat.core.result import Measure
from synthstat.core.types import Name
from synthstat.reporting.input_checks import check_holdout, unmatched_columns
from synthstat.reporting.redaction import without_labels, without_small_counts
from synthstat.reporting.request import MEASURES, Candidate, Json

Found = TypeVar("Found", bound=Measure)

_NAMING_LEVELS = ("subgroups", "models", "survival")


class NotAskedError(PlanError):
    """The report was not given what a measure needs."""


class Findings:
    def __init__(self, candidate: Candidate) -> None:
        self.candidate, self.brief = candidate, candidate.brief
        self.not_run: list[Json] = []
        made = candidate.synthesis.notes if candidate.synthesis else ()
        self._notes = {"Synthesis": list(made), "Comparison": list(candidate.comparison.notes)}
        self._measure = ""
        check_holdout(candidate.trial or candidate)
        self.unmatched = unmatched_columns(candidate)

    def run(self, measure: str, section: Callable[["Findings"], object]) -> object:
        self._measure = measure
        with self.attempt():
            if measure not in self.brief.measures:
                raise NotAskedError("It was left out of `measures`.")
            return section(self) or None
        return None

    @contextmanager
    def attempt(self, part: object = None) -> Iterator[None]:
        try:
            yield
        except SynthstatError as error:
            is_misuse = isinstance(error, PlanError)  # it quotes only what the user wrote
            self.not_run.append(
                {
                    "measure": self._measure,
                    "what": MEASURES[self._measure] + (f" for {part}" if part is not None else ""),
                    "reason": str(error)
                    if is_misuse
                    else self._redacted(str(error), self._measure),
                    "failed": not isinstance(error, NotAskedError),
                }
            )

    def require_matched(self, names: Iterable[Name]) -> None:
        if found := [name for name in names if name in self.unmatched]:
            raise DataError(
                f"Many synthetic values of {listing(found)} are not the original's, so matching on "
                "them would find too little. Recode or round both files alike."
            )

    def require_equal_rows(self) -> None:
        if self.candidate.is_self_weighting:
            raise NotAskedError(
                "It cannot use weights, and this synthesis imitates the weighted population."
            )

    def keep(self, result: Found, but: str = "") -> Found:
        """Take over its notes, unless they were already given."""
        known = {*self.candidate.comparison.notes, *(n for ns in self._notes.values() for n in ns)}
        self._notes.setdefault(MEASURES[self._measure], []).extend(
            replace(note, message=self._redacted(note.message, self._measure))
            for note in result.notes
            if note not in known and note.kind != but
        )
        return result

    def note(self, kind: str, message: str) -> None:
        self._notes.setdefault(MEASURES[self._measure], []).append(Note(None, kind, message))

    def _redacted(self, text: str, measure: str) -> str:
        if measure in _NAMING_LEVELS:
            text = without_labels(text, [*self.candidate.original, *(self.brief.models or ())])
        return without_small_counts(text, self.candidate.least_rows)

    def notes(self) -> list[Json]:
        return [
            {
                "source": source,
                "kind": kind,
                "text": self._redacted(line, ""),
                "needs_attention": flag,
            }
            for source, notes in self._notes.items()
            for kind, flag in dict.fromkeys((note.kind, note.needs_attention) for note in notes)
            for line in as_lines(
                dict.fromkeys(n for n in notes if (n.kind, n.needs_attention) == (kind, flag))
            )
        ]
