"""Turn each column into classes for a network, and classes back into values that are nobody's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import MISSING, REGULAR, Column
from synthstat.core.types import Array, Name, Rng
from synthstat.core.units import FEW, count_units
from synthstat.methods.number_classes import NumberClasses
from synthstat.methods.predictors import Predictors, target_of

_MOST_NUMBERS, _MOST_LABELS = 48, 1000


@dataclass(frozen=True, repr=False)
class Classes:
    """The first classes are the labels, or the gaps and special codes. `numbers` has the rest."""

    column: Column
    discrete: Array  # the code or state of each of the first classes
    numbers: NumberClasses | None

    def __len__(self) -> int:
        return len(self.discrete) + len(self.numbers or ())

    @classmethod
    def of(cls, x: Predictors, name: Name, rng: Rng) -> tuple[Self, Array]:
        """Give each row's class too. A row whose own is too rare takes that of another row."""
        column, units = x.table.columns[name], x.units
        states = column.classes(x.cells(name)).astype(np.int64)
        counts, classes, numbers = count_units(states, units), np.full(len(x), -1), None
        counts[np.argsort(-counts, kind="stable")[_MOST_LABELS:]] = 0
        has_numbers = not column.kind.has_levels and counts[REGULAR] >= FEW
        discrete = np.flatnonzero(counts >= FEW)[int(has_numbers) :]
        is_listed = np.isin(states, discrete)
        classes[is_listed] = np.searchsorted(discrete, states[is_listed])
        if has_numbers:
            regular = x.take(rows := np.flatnonzero(states == REGULAR))
            y = target_of(regular, name)[0]
            how = regular.units, regular.weights_or_ones, y.ruler, _MOST_NUMBERS
            numbers, found = NumberClasses.of(y.values, *how)
            classes[rows] = len(discrete) + found
        if (is_rare := classes < 0).all():
            gap = 0 if column.kind.has_levels else MISSING
            return cls(column, np.array([gap]), None), classes * 0
        classes[is_rare] = rng.choice(classes[~is_rare], is_rare.sum())
        return cls(column, discrete, numbers), classes

    def cells(self, classes: Array, rng: Rng) -> Cells:
        if self.column.kind.has_levels:
            return self.column.cells_of(self.discrete[classes])
        cells = self.column.cells_in(
            np.append(self.discrete, REGULAR)[classes.clip(max=len(self.discrete))]
        )
        if self.numbers and len(rows := np.flatnonzero(classes >= len(self.discrete))):
            drawn = self.numbers.draw(classes[rows] - len(self.discrete), rng)
            is_exact = np.abs(drawn) > 2**53  # these must not pass through floats
            cells.values[rows] = np.where(
                is_exact, drawn, self.column.regular_values(drawn.astype(float))
            )
        return cells


def basis(size: int, unordered: int) -> Array:
    """Give features for each class: a flag of its own, and bumps that it shares with neighbours.

    The bumps cover the ordered classes, which come after the `unordered` ones.
    """
    places = np.linspace(0, 1, size - unordered)[:, None]
    counts = [count for count in (2, 5, 12) if 1.5 * count <= len(places)]
    bumps = [np.exp(-0.7 * ((places - np.linspace(0, 1, n)) * (n - 1)) ** 2) for n in counts]
    shared = np.pad(np.hstack([places[:, :0], *bumps]), ((unordered, 0), (0, 0)))
    own = np.where((np.arange(size) >= unordered) & (len(counts) > 1), 0.5, 1)
    return np.hstack([np.diag(own), shared]).astype(np.float32)
