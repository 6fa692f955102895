"""Methods that draw a real value from the rows that match exactly, or from all rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from synthstat.core.crosstab import CrossTable, Groups
from synthstat.core.errors import require_columns
from synthstat.core.sampling import dealt
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.base import Method, Predictors, Sampler, Target

_EXPOSING_SHARE = 0.1


@dataclass(frozen=True)
class Sample(Method):
    """Draw from the column's own values, whatever the other columns hold."""

    _takes_weights: ClassVar[bool] = True

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _AnyValue(y.values, x._weights)

    def _for_states(self) -> Method:
        return self


@dataclass(frozen=True)
class Permute(Sample):
    """Shuffle the column: its values stay, and all links with other columns go."""

    _takes_weights: ClassVar[bool] = False

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _EachValue(y.values)

    def _gives_away(self) -> str | None:
        return "releases each real value once, so the one that they do not know is the target's"


@dataclass(frozen=True)
class Satcat(Method):
    """Draw from the rows that agree on every predictor: a saturated model.

    Where no row does, the last predictors are ignored until some row does.
    """

    _takes_weights: ClassVar[bool] = True

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _MatchingValue(x, y.values)

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """Resample within each cell, so that none is lost."""
        cell = CrossTable(x._codes(), len(x)).cell
        rows = Groups(cell).draw(cell, rng)
        return self.fit(x.take(rows), y.take(rows), rng)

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

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        sampler = _MatchingValue(x, y.values)
        sampler.notes.clear()  # a function of a value tells no more than the value does
        return sampler


@dataclass(frozen=True, repr=False)
class _AnyValue:
    values: Array
    weights: Array | None

    def draw(self, x: Predictors, rng: Rng) -> Array:
        chances = None if self.weights is None else self.weights / self.weights.sum()
        return rng.choice(self.values, len(x), p=chances)


@dataclass(frozen=True, repr=False)
class _EachValue:
    values: Array

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.values[dealt(len(self.values), len(x), rng)]


class _MatchingValue:
    def __init__(self, x: Predictors, values: Array) -> None:
        self._codes, self._values, self._weights = x._codes(), values, x._weights
        self._table = CrossTable(self._codes, len(x))
        self._groups = Groups(self._table.cell, self._weights)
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
                groups = Groups(table.cell, self._weights)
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
