"""Turn numbers into ordered classes, and classes back into numbers that are nobody's own.

A value that many units share is a *piece* of its own. The other values fall into ranges, which are
pieces too. Within a range new values are invented, in the form of the real ones, from an
exponential density that has the range's real mean. Ranges are narrow in the tails, end at gaps, and
stop short of the extremes. A class is one piece, or a run of pieces if there are too many.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from synthstat.core.binning import even_runs, nearest_rank
from synthstat.core.data.form import Form, Ruler, as_type
from synthstat.core.types import Array, Rng
from synthstat.core.units import FEW, MANY, count_units, unit_shares

_MOST_RANGES = 128
_SHORT_SCALE = 12  # among so few values, each is rather a label, and a few units make it common
_WIDEST = 0.25  # the most of the column's units that one range of rare values may span
_GAP_EVIDENCE = 7.0  # a log likelihood ratio
_WIDE_GAP = 6.0  # times the mean distance between the values of a range
_DOMINANCE = 4.0  # how many times further out than the rest of a tail together one unit may count
OUTERMOST = 3  # the units whose mean is the limit of a tail
_ROOMY, _MISFIT = 50, 0.7  # a range of fewer units is cut off only for a clear misfit
_PARTS = 20
_RETRIES = 12
_TILTS = np.sinh(np.linspace(-9, 9, 1000))
_MEANS = 0.5 + 0.5 / np.tanh(_TILTS / 2) - 1 / _TILTS  # of exp(tilt * t) between 0 and 1


@dataclass(frozen=True, repr=False)
class NumberClasses:
    """The classes of one column's numbers or ticks, in rising order. It holds no rare value.

    `of` learns the classes, `encode` gives the class of any number, and `draw` goes back.
    """

    shared: Array  # by piece: the value, in the column's own type, or 0 for a range
    low: Array  # by piece; for a shared value it equals `high`
    high: Array
    means: Array
    below: Array  # the weight of the pieces before each, and of all
    firsts: Array  # the first piece of each class, and the number of pieces
    form: Form

    def __len__(self) -> int:
        return len(self.firsts) - 1

    @classmethod
    def of(
        cls, values: Array, units: Array, weights: Array, ruler: Ruler, most: int = 512
    ) -> tuple[Self, Array]:
        """Give about `most` classes at most, and the class of each value.

        `units` numbers the person of each value. There must be `FEW` of them or more.
        """
        distinct, rank = np.unique(ruler.tidy(values), return_inverse=True)
        line = _Line(distinct, rank, units, weights)
        runs, is_own = list(line.ranges()), line.is_shared.copy()
        for members in runs:
            is_own[members] = len(members) == 1
        own, ranges = np.flatnonzero(is_own), [members for members in runs if len(members) > 1]
        piece_of = np.full(len(distinct), -1)
        piece_of[own] = np.arange(len(own))
        for number, members in enumerate(ranges, start=len(own)):
            piece_of[members] = number
        rare = np.flatnonzero(piece_of >= len(own))
        form = Form.of(distinct[rare], line.mass[rare], ruler, common_to=distinct)
        described = np.array([line.describe(members) for members in ranges]).reshape(-1, 3)
        described[:, 0], described[:, 1] = form.widened(described[:, 0], described[:, 1])
        low, high, means = np.vstack([np.tile(line.x[own, None], 3), described]).T
        # What is too rare even for a range counts as its nearest neighbour.
        placed, strays = np.flatnonzero(piece_of >= 0), np.flatnonzero(piece_of < 0)
        piece_of[strays] = piece_of[placed[nearest_rank(line.x[placed], line.x[strays])]]
        order = np.argsort(means, kind="stable")
        piece_of = np.argsort(order)[piece_of]
        shared = np.append(distinct[own], np.zeros(len(ranges), distinct.dtype))
        below = np.append(0, np.bincount(piece_of, line.weights).cumsum())
        firsts = np.append(even_runs(np.bincount(piece_of, line.mass), most), len(order))
        classes = cls(shared[order], low[order], high[order], means[order], below, firsts, form)
        return classes, classes._class_of(piece_of)[rank]

    @property
    def points(self) -> Array:
        """These are the values of the classes that have only one, and NaN for the others."""
        low, high = self.low[self.firsts[:-1]], self.high[self.firsts[1:] - 1]
        return np.where(low == high, low, np.nan)

    def _class_of(self, pieces: Array) -> Array:
        return np.searchsorted(self.firsts, pieces, "right") - 1

    def encode(self, values: Array) -> Array:
        """Give the class of each value: that which holds it, or else the nearest."""
        numbers = self.form.ruler.tidy(values).astype(float)
        pieces = nearest_rank(self.means, numbers)
        if len(ranges := np.flatnonzero(self.low < self.high)):
            around = ranges[np.searchsorted(self.high[ranges[:-1]], numbers)]
            is_inside = (self.low[around] <= numbers) & (numbers <= self.high[around])
            pieces = np.where(is_inside & (self.means[pieces] != numbers), around, pieces)
        return self._class_of(pieces)

    def draw(self, classes: Array, rng: Rng) -> Array:
        """Draw a value from each of these classes, of the type that the real values have."""
        pieces, ends = self.firsts[classes], self.firsts[classes + 1]
        if len(self) < len(self.means):
            places = rng.uniform(self.below[pieces], self.below[ends])
            pieces = (np.searchsorted(self.below, places, "right") - 1).clip(pieces, ends - 1)
        values, is_range = self.shared[pieces], self.low < self.high
        rows, taken = np.flatnonzero(is_range[pieces]), self.means[~is_range]
        widths = np.where(is_range, self.high / 2 - self.low / 2, 1)
        tilts = np.interp((self.means / 2 - self.low / 2) / widths, _MEANS, _TILTS)
        chosen = np.zeros(len(rows), np.int64)
        for attempt in range(_RETRIES):
            if not len(rows):
                break
            ranges = pieces[rows]
            if attempt % 4 == 0:  # a grid is kept for a while, lest round numbers lose their share
                chosen = self.form.choose_grids(self.low, self.high, ranges, rng)
            fractions = _tilted(tilts[ranges], rng)
            invented = self.form.between(self.low[ranges], self.high[ranges], fractions, chosen)
            values[rows] = as_type(invented, values.dtype)
            # A shared value has its own piece, and must not become more common than it is.
            again = np.isin(invented, taken)
            rows, chosen = rows[again], chosen[again]
        return values


def _tilted(tilts: Array, rng: Rng) -> Array:
    """Draw between 0 and 1 from the densities that are proportional to exp(tilt * t)."""
    rates = np.abs(tilts) + 1e-9
    falling = np.log1p(rng.random(len(tilts)) * np.expm1(-rates)) / -rates
    return np.where(tilts < 0, falling, 1 - falling)


class _Line:
    """The distinct values in order, with the units and the weight at each."""

    def __init__(self, distinct: Array, rank: Array, units: Array, weights: Array) -> None:
        self.x, self.weights = distinct.astype(float), np.bincount(rank, weights)
        self.is_shared = count_units(rank, units) >= (MANY if len(distinct) > _SHORT_SCALE else FEW)
        self.mass = np.bincount(rank, unit_shares(units))
        self._below = np.append(0, self.mass.cumsum())
        self._rare = np.flatnonzero(~self.is_shared)
        self._rare_below = np.append(0, self.mass[self._rare].cumsum())
        # A unit whose values lie all over the scale tells more about its shape than one value does.
        part = (self._below[rank] / self._below[-1] * _PARTS).astype(np.int64)
        self._spread = count_units(part, units).sum() / self._below[-1]
        fair = min((self._spread * self._below[-1]) ** 0.4, _MOST_RANGES)
        self._fair_mass = self._below[-1] / fair

    def ranges(self) -> Iterator[Array]:
        """Yield runs of rare values, each with at least a few units."""
        pending = [(0, len(self._rare))] if len(self._rare) else []
        while pending:
            first, end = pending.pop()
            if self._units(first, end) < FEW - 1e-6 and self.is_shared.any():
                continue
            if cut := self._cut(first, end):
                pending += [(cut, end), (first, cut)]
            else:
                yield self._rare[first:end]

    def _units(self, first: int | Array, end: int | Array) -> Array:
        return self._rare_below[end] - self._rare_below[first]

    def _cut(self, first: int, end: int) -> int:
        """Say where to split a run of rare values, or give 0 to leave it whole."""
        members, cuts = self._rare[first:end], np.arange(first + 1, end)
        if not len(cuts):
            return 0
        smaller = np.minimum(self._units(first, cuts), self._units(cuts, end)) + 1e-6
        spanned = self._below[members[-1] + 1] - self._below[members[0]]
        between = self._below[members[1:]] - self._below[members[:-1] + 1]
        # Rare values on the two sides of a mass of shared ones have nothing in common.
        if between.max() > _WIDEST * self._below[-1]:
            return int(cuts[between.argmax()])
        gaps = np.diff(self.x[members] / 2) * (smaller >= FEW)
        share = gaps.max() / (self.x[members[-1]] / 2 - self.x[members[0]] / 2 or 1)
        if share > 0.2 and (1 - share) ** len(cuts) * len(cuts) < np.exp(-_GAP_EVIDENCE):
            return int(cuts[gaps.argmax()])
        is_tail = first == 0 or end == len(self._rare)
        size = smaller.max() * self._spread if smaller.max() >= FEW else 0
        is_wanted = size >= MANY and (spanned > self._fair_mass or is_tail)
        # Each small range takes over some of its units' chance shape, which shows that they are in.
        if is_wanted and (size >= _ROOMY or self._misfit(members) > _MISFIT):
            return int(cuts[smaller.argmax()])
        return 0

    def _misfit(self, members: Array) -> float:
        """Give Kolmogorov's statistic for a run against the exponential density of its mean."""
        x, mass = self.x[members] / 2, self.mass[members]
        places, reached = (x - x[0]) / (x[-1] - x[0] or 1), (mass.cumsum() - mass / 2) / mass.sum()
        tilt = np.interp(np.average(places, weights=mass), _MEANS, _TILTS.clip(-500, 500))
        expected = np.expm1(tilt * places) / np.expm1(tilt or 1e-9)
        return float(np.abs(reached - expected).max() * np.sqrt(mass.sum() * self._spread))

    def describe(self, members: Array) -> tuple[float, float, float]:
        """Give the two limits of a range, and its mean."""
        x, mass, weights = self.x[members], self.mass[members], self.weights[members]
        first, last = members[0], members[-1]
        x, high = _upper_end(x, mass, self.x[last + 1] if last + 1 < len(self.x) else np.inf)
        x, low = _upper_end(-x[::-1], mass[::-1], -self.x[first - 1] if first else np.inf)
        return -low, high, -float(np.sum(x[::-1] * (weights / weights.sum())))


def _upper_end(x: Array, mass: Array, following: float) -> tuple[Array, float]:
    """Give the values of a range as they count for its mean, and its upper limit.

    The limit lies halfway to the `following` value. Before a gap it is the mean of the last few
    units, so it shows no one's extreme and never passes a natural bound. There, one unit is also
    pulled in if the mean would otherwise be its own.
    """
    if following / 2 - x[-1] / 2 < _WIDE_GAP * (x[-1] / 2 - x[0] / 2) / (len(x) - 1):
        return x, x[-1] / 2 + following / 2
    above = mass.sum() - mass.cumsum()
    others = np.count_nonzero(above > 1 - 1e-6)
    if others > 1:
        x = np.minimum(x, x[others - 1] + _DOMINANCE * np.sum(((x - x[0]) * mass)[:others]))
    counted = (OUTERMOST - above).clip(0, mass)
    return x, float(np.sum(x * (counted / counted.sum())))
