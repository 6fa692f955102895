"""Methods that draw a real value from the rows that match exactly, or from all rows."""

from dataclasses import dataclass

import numpy as np

from synthstat.core.crosstab import CrossTable, Groups
from synthstat.core.errors import require_columns
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.contract import Method, Predictors, Sampler, Target

_EXPOSING_SHARE = 0.1


@dataclass(frozen=True)
class Sample(Method):
    """Draw from the column's own values, whatever the other columns hold."""

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _AnyValue(y.values)

    def _for_states(self) -> Method:
        return self


@dataclass(frozen=True)
class Satcat(Method):
    """Draw from the rows that agree on every predictor: a saturated model.

    Where no row does, the last predictors are ignored until some row does.
    """

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _MatchingValue(x, y.values)

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """Resample within each cell, so that none is lost."""
        cell = CrossTable(x._codes(), len(x)).cell
        return self.fit(x, y.take(Groups(cell).draw(cell, rng)), rng)

    def _for_states(self) -> Method:
        return self


@dataclass(frozen=True)
class Nested(Satcat):
    """Draw a detailed classification from the rows in the same broader `group`."""

    group: Name

    def _inputs(self, columns: Names) -> Names:
        require_columns([self.group], columns, repr(self))
        return (self.group,)


@dataclass(frozen=True)
class Lookup(Nested):
    """Chosen by the planner for a column that is an exact function of `group`."""


@dataclass(frozen=True, repr=False)
class _AnyValue:
    values: Array

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.values[rng.integers(len(self.values), size=len(x))]


class _MatchingValue:
    def __init__(self, x: Predictors, values: Array) -> None:
        self._codes, self._values = x._codes(), values
        self._table = CrossTable(self._codes, len(x))
        self._groups = Groups(self._table.cell)
        self.notes = exposure_notes(self._table)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        codes, donors = x._codes(), np.full(len(x), -1)
        table, groups = self._table, self._groups
        for used in range(len(codes), -1, -1):
            waiting = np.flatnonzero(donors < 0)
            if not len(waiting):
                break
            if used < len(codes):
                table = CrossTable(self._codes[:used], len(self._values))
                groups = Groups(table.cell)
            cell = table.find([column[waiting] for column in codes[:used]], len(waiting))
            donors[waiting[cell >= 0]] = groups.draw(cell[cell >= 0], rng)
        return self._values[donors]


def exposure_notes(table: CrossTable) -> list[str]:
    """A warning where drawing within cells amounts to copying records."""
    alone = np.count_nonzero(table.counts == 1) / len(table.cell)
    if alone < _EXPOSING_SHARE:
        return []
    return [
        f"{alone:.0%} of the original rows are alone in their cell, so their combinations of "
        "values are copied. Use fewer or coarser columns."
    ]
