"""Methods that draw a real value from the rows that match exactly, or from all rows."""

from dataclasses import dataclass, replace

import numpy as np

from synthstat.core.crosstab import CrossTable, Groups
from synthstat.core.errors import require_columns
from synthstat.core.notes import Note, caution
from synthstat.core.sampling import dealt
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.core.units import count_units
from synthstat.methods.base import Method, Sampler
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Traits

_EXPOSING_SHARE = 0.1


@dataclass(frozen=True)
class Sample(Method):
    """Draw from the column's own values, whatever the other columns hold."""

    traits = Traits(
        predictors="none", models_first_column=True, takes_weights=True, likelihood="cells"
    )

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _AnyValue(y.values, x.weights)

    def state_model(self) -> Method:
        return self


@dataclass(frozen=True)
class Permute(Sample):
    """Shuffle the column: its values stay, and all links with other columns go."""

    traits = replace(
        Sample.traits,
        takes_weights=False,
        needs_all_rows="deals out the real values over a whole table",
        reveals="releases each real value once, so the one that they do not know is the target's",
    )

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _EachValue(y.values)


@dataclass(frozen=True)
class Satcat(Method):
    """Draw from the rows that agree on every predictor: a saturated model.

    Where no row does, the last predictors are ignored until some row does.
    """

    traits = Traits(takes_weights=True, likelihood="cells", may_copy=True)

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return _MatchingValue(x, y.values)

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """Resample within each cell, so that none is lost."""
        cell = CrossTable(x.codes(), len(x)).cell
        rows = Groups(cell).draw(cell, rng)
        return self.fit(x.take(rows), y.take(rows), rng)

    def state_model(self) -> Method:
        return self


@dataclass(frozen=True)
class Nested(Satcat):
    """Draw a detailed classification from the rows in the same broader `group`."""

    group: Name
    traits = replace(Satcat.traits, predictors="inputs", predicts_others=False, may_copy=False)

    def inputs(self, columns: Names) -> Names:
        require_columns([self.group], columns, repr(self))
        return (self.group,)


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
        self._codes, self._values, self._weights = x.codes(), values, x.weights
        self._table = CrossTable(self._codes, len(x))
        self._groups = Groups(self._table.cell, self._weights)
        self.notes = exposure_notes(self._table, x.units)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        codes, donors = x.codes(), np.full(len(x), -1)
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


def exposure_notes(table: CrossTable, units: Array) -> list[Note]:
    """Warn where drawing within cells amounts to copying records."""
    alone = table.counts[count_units(table.cell, units) == 1].sum() / len(table.cell)
    message = (
        f"{alone:.0%} of the original rows are alone in their cell, so their combinations of "
        "values are copied. Use fewer or coarser columns."
    )
    return [caution(None, "copies_records", message)] if alone >= _EXPOSING_SHARE else []
