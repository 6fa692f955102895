"""Draw a table step by step so that every rule holds.

A row that breaks a rule gets the least drastic remedy that works: its last column is redrawn from
the model; then that column borrows a real value; then the whole row starts again.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from synthstat.backends.native.constraints import Constraint, Seen
from synthstat.backends.native.fitted_steps import Computed, Conditional, FittedStep
from synthstat.core.data.table import Table
from synthstat.core.errors import RuleError
from synthstat.core.notes import Note
from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Rng

Effort: TypeAlias = Counter[tuple[str, str]]  # rows, by constraint and remedy

_REDRAWS = 20
_BORROWINGS = 16
_LEAST_PATIENCE = 60  # fresh starts of a row that may all fail before it is given up
_HOPELESS = 200  # fresh starts for each success
_REMEDIES = {
    "redrawn": "had a value redrawn",
    "borrowed": "took a real value from outside the model",
    "restarted": "were drawn again whole, which shifts the earlier columns",
    "unmet": "break it, because the rules or the given columns allow nothing else",
}


class Drawing:
    """Fills the columns of `table` that the steps make. The others are already there."""

    def __init__(
        self, table: Table, steps: Sequence[FittedStep], constraints: Sequence[Constraint], rng: Rng
    ) -> None:
        self._table, self._steps, self._constraints, self._rng = table, steps, constraints, rng
        self._effort: Effort = Counter()
        self._blocking: Counter[str] = Counter()  # what stopped rows in the latest pass

    def complete(self) -> Effort:
        rows = self._table.all_rows()
        made = {name for fitted in self._steps for name in fitted.step.columns}
        hard = [constraint for constraint in self._constraints if not constraint.is_soft]
        for constraint in hard:
            is_given = made.isdisjoint(constraint.columns)
            if is_given and (count := constraint.broken(self._table, rows).sum()):
                raise RuleError(
                    f"{constraint.label} cannot be met: {count} rows break it in columns that are "
                    "kept or given. Correct those rows, or synthesise one of the columns."
                )
        stuck = self._persist(rows, self._constraints)
        if len(stuck) and len(hard) < len(self._constraints):
            loosened, stuck = stuck, self._persist(stuck, hard)
            for soft in (c for c in self._constraints if c.is_soft and not len(stuck)):
                self._effort[soft.label, "unmet"] += int(soft.broken(self._table, loosened).sum())
        if len(stuck):
            raise RuleError(
                f"{self._blocking.most_common(1)[0][0]} cannot be met: {len(stuck)} rows still "
                "break it after many redraws. Loosen it, check it against the other rules and the "
                "kept or given columns, or write an equation as a `Passive` method."
            )
        return self._effort

    def _persist(self, rows: Array, constraints: Sequence[Constraint]) -> Array:
        """Start stuck rows again while that pays, and return those that stay stuck."""
        rows = self._pass(rows, constraints, self._effort)
        starts = successes = since_success = 0
        while len(rows):
            usual_wait = (starts - since_success) / (successes + 1)
            patience = _LEAST_PATIENCE + 20 * usual_wait
            if since_success > patience or starts > _HOPELESS * (successes + 5):
                break
            stuck = self._pass(rows, constraints, Counter())
            starts, successes = starts + len(rows), successes + len(rows) - len(stuck)
            since_success = since_success + len(rows) if len(stuck) == len(rows) else 0
            rows = stuck
        return rows

    def _pass(self, rows: Array, constraints: Sequence[Constraint], effort: Effort) -> Array:
        """Draw these rows from the first step to the last, and return those that got stuck."""
        going = rows
        self._blocking.clear()
        for fitted in self._steps:
            stop_if_cancelled()
            if not len(going):
                break
            fitted.draw(self._table, going, self._rng)
            if due := [c for c in constraints if c.columns[-1] in fitted.step.columns]:
                stuck = self._enforce(fitted, going, due, effort)
                going = np.setdiff1d(going, stuck, assume_unique=True)
        return rows[:0] if going is rows else np.setdiff1d(rows, going, assume_unique=True)

    def _enforce(
        self, fitted: FittedStep, rows: Array, due: list[Constraint], effort: Effort
    ) -> Array:
        tests_gaps = any(constraint.tests_gaps for constraint in due)
        if not isinstance(fitted, Computed):
            rows = self._offenders(rows, due, effort, "redrawn")
            for _ in range(_REDRAWS):
                if not len(rows):
                    return rows
                if isinstance(fitted, Conditional):
                    # A gap never breaks a comparison, so free redraws would breed gaps.
                    fitted.draw(self._table, rows, self._rng, keep_states=not tests_gaps)
                else:
                    fitted.draw(self._table, rows, self._rng)
                rows = self._offenders(rows, due)
        # A borrowed value would ignore a group or a denominator.
        if isinstance(fitted, Conditional) and not fitted.step.method.inputs(
            tuple(self._table.columns)
        ):
            rows = self._borrow(fitted, rows, due, effort)
        return self._offenders(rows, due, effort, "restarted")

    def _borrow(
        self, fitted: Conditional, rows: Array, due: list[Constraint], effort: Effort
    ) -> Array:
        rows = self._offenders(rows, due, effort, "borrowed")
        for attempt in range(_BORROWINGS):
            for constraint in due:
                if not len(offenders := self._offenders(rows, [constraint])):
                    continue
                if isinstance(constraint, Seen):
                    donors = constraint.donors(self._table, offenders, self._rng)
                    fitted.copy_from(donors, self._table, offenders, self._rng, constraint.exact)
                else:
                    reach = min(1.0, (attempt + 1) / (0.75 * _BORROWINGS))
                    gaps_too = constraint.tests_gaps and attempt % 2 == 1
                    fitted.borrow(self._table, offenders, self._rng, reach, gaps_too)
            rows = self._offenders(rows, due)
        return rows

    def _offenders(
        self, rows: Array, due: list[Constraint], effort: Effort | None = None, remedy: str = ""
    ) -> Array:
        """The rows that break any of these constraints, counted towards the next remedy."""
        stop_if_cancelled()
        offends = np.zeros(len(rows), bool)
        for constraint in due if len(rows) else ():
            broken = constraint.broken(self._table, rows)
            offends |= broken
            if effort is not None and (remedy == "restarted" or not constraint.is_soft):
                effort[constraint.label, remedy] += int(broken.sum())
            if remedy == "restarted":
                self._blocking[constraint.label] += int(broken.sum())
        return rows[offends]


def notes_on_effort(effort: Effort, rows: int) -> list[Note]:
    notes = []
    for label in dict.fromkeys(label for label, _ in effort):
        counts = [f"{effort[label, r]} {text}" for r, text in _REMEDIES.items() if effort[label, r]]
        notes.append(
            Note(None, "rule_enforced", f"For {label}, of {rows} rows {'; '.join(counts)}.")
        )
    return notes
