"""The form of a column's numbers or dates, which invented values are given too.

The values are taken to be smooth ones that were each rounded to one of several grids. The share of
each grid is estimated, apart for small and for large numbers (Heitjan and Rubin 1990).
"""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Self

import numpy as np

from synthstat.core.data import grids
from synthstat.core.data.codecs import Kind, Scale, Times, wall_clock
from synthstat.core.data.grids import Grid
from synthstat.core.types import Array, Rng
from synthstat.core.units import FEW

_MOST_BANDS = 6
_BAND_SIZE = 150  # the fewest distinct values from which shares are estimated apart
_MOST_VALUES = 2000  # of a band that are looked at
_HEAVIEST = 0.05  # the most that one value counts for: a single spike is no sign of rounding
_EM_STEPS = 25
_EXACT_FLOATS = 2.0**52


@dataclass(frozen=True)
class Ruler:
    """Measures values in their smallest step, and instants by the local clock."""

    step: float  # 0 if the values show no limit to their precision
    kind: Kind = Kind.NUMBER
    unit: str = ""  # of the ticks of a date or duration
    zone: tzinfo | None = None

    @classmethod
    def of(cls, codec: Scale) -> Self:
        if isinstance(codec, Times):
            return cls(codec.step, codec.kind, codec.unit, codec.zone)
        return cls(codec.step)

    @property
    def second(self) -> float:
        """The steps in a second."""
        return float(np.timedelta64(1, "s") / np.ones((), f"m8[{self.unit}]")) / self.step

    def to_steps(self, numbers: Array) -> Array:
        return (numbers + self._offsets(numbers)) / self.step

    def from_steps(self, steps: Array) -> Array:
        # Dividing by 100 gives the nearest float to a decimal; multiplying by 0.01 may not.
        local = steps * self.step if self.step >= 1 else steps / round(1 / self.step)
        return local - self._offsets(local - self._offsets(local))

    def tidy(self, values: Array) -> Array:
        """Rid floats of the noise that arithmetic leaves, as in 117.96000000000001."""
        if values.dtype.kind != "f" or not self.step:
            return values
        with np.errstate(over="ignore"):
            steps = np.rint(values / self.step)
        return np.where(np.abs(steps) < _EXACT_FLOATS, self.from_steps(steps) + 0.0, values)

    def round_cuts(self, low: Array, high: Array) -> Array:
        """Give the roundest values that lie above `low` and not above `high`.

        If `low` itself is rounder, it is taken to be a limit, and the cut comes just after it.
        """
        bottom, top = low.astype(float), high.astype(float)
        if self.kind is Kind.DATE:
            local = (high + self._offsets(high)).astype(np.int64).view(f"M8[{self.unit}]")
            starts = (local.astype(f"M8[{period}]").astype(local.dtype) for period in "DMY")
            candidates = [high - (local - start).view(np.int64) for start in starts]
            candidates = [np.where(cut > low, cut, low - 1) for cut in candidates]
        else:
            size = 10.0 ** np.floor(
                np.log10(np.maximum(top / 2 - bottom / 2, abs(top) * 1e-17 + 1e-300))
            )
            candidates = [top // (size * times) * (size * times) for times in (1, 5, 10, 100)]
        cuts = bottom / 2 + top / 2
        for candidate in candidates:
            cuts = np.where(candidate >= bottom, candidate, cuts)
        if low.dtype.kind == "f":
            return cuts.clip(np.nextafter(low, np.inf), high)
        return as_type(np.ceil(cuts), low.dtype).clip(low + 1, high)

    def _offsets(self, numbers: Array) -> Array | int:
        if self.zone is None:
            return 0
        ticks = numbers.clip(-9e18, 9e18).astype(np.int64)
        return wall_clock(ticks, self.unit, self.zone) - ticks


@dataclass(frozen=True, repr=False)
class Form:
    """Some grids, the first of which holds every real value, and their shares in each band."""

    ruler: Ruler
    grids: tuple[Grid, ...]  # none if the values are continuous
    edges: Array  # between the bands, in steps
    shares: Array

    @classmethod
    def of(
        cls, distinct: Array, units: Array, ruler: Ruler, common_to: Array | None = None
    ) -> Self:
        """Learn from the sorted distinct values, and the number of units that have each.

        If these are only some of a column's values, all of them in `common_to` show the step best.
        """
        if (steps := _in_steps(distinct, ruler)) is None:
            return cls(ruler, (), np.zeros(0), np.ones((1, 0)))
        wider = None if common_to is None else _in_steps(common_to, ruler)
        step = _divisor(steps if wider is None or len(steps) > _BAND_SIZE else wider)
        candidates = _candidates(steps, units, step, ruler)
        count = np.clip(len(steps) // _BAND_SIZE, 1, _MOST_BANDS if not ruler.unit else 1)
        bands = np.array_split(np.arange(len(steps)), count)
        shares = np.array([_shares(candidates, steps[band], units[band]) for band in bands])
        used = np.union1d(0, np.flatnonzero(shares.any(axis=0)))
        edges = np.array([steps[band[0] - 1] / 2 + steps[band[0]] / 2 for band in bands[1:]])
        return cls(ruler, tuple(candidates[g] for g in used), edges, shares[:, used])

    def holds(self, numbers: Array) -> Array:
        """Whether each number has the form."""
        if not self.grids:
            return np.ones(len(numbers), bool)
        steps = np.rint(self.ruler.to_steps(numbers))
        in_use = self.shares.sum(axis=0) > 0
        return np.any(
            [g.holds(steps) for g, used in zip(self.grids, in_use, strict=True) if used], 0
        )

    def round(self, numbers: Array, rng: Rng, low: float, high: float) -> Array:
        """Give numbers the form. Those from `low` to `high` stay within these limits."""
        if not self.grids:
            return numbers
        steps = self.ruler.to_steps(numbers)
        limits = np.rint(self.ruler.to_steps(np.array([low, high], float))) + np.array([-0.5, 0.5])
        is_within = (limits[0] <= steps) & (steps <= limits[1])
        chosen = _choose(self.shares[np.searchsorted(self.edges, steps)], rng)
        for number, grid in enumerate(self.grids):
            rows = np.flatnonzero(chosen == number)
            first, end = grid.count_to(limits)
            index = grid.index_near(steps[rows])
            steps[rows] = grid.point(np.where(is_within[rows], index.clip(first, end - 1), index))
        return self.ruler.from_steps(steps)

    def widened(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Move the limits of ranges to half a step beyond the outermost points that they hold."""
        if not self.grids:
            return low, high
        finest, slack = self.grids[0], 1e-6
        first = finest.point(finest.count_to(self.ruler.to_steps(low) - slack))
        last = finest.point(finest.count_to(self.ruler.to_steps(high) + slack) - 1)
        last, half = np.maximum(first, last), finest.spacing / 2
        return self.ruler.from_steps(first - half), self.ruler.from_steps(last + half)

    def choose_grids(self, low: Array, high: Array, ranges: Array, rng: Rng) -> Array:
        """A grid for each value that is to lie in one of the `ranges` from `low` to `high`."""
        if len(self.grids) < 2:
            return np.zeros(len(ranges), np.int64)
        low, high = self.ruler.to_steps(low), self.ruler.to_steps(high)
        reach = [(grid.count_to(high) - grid.count_to(low)) * grid.spacing for grid in self.grids]
        chances = self.shares[np.searchsorted(self.edges, low / 2 + high / 2)] * np.transpose(reach)
        chances[~chances.any(axis=1), 0] = 1
        return _choose(chances[ranges], rng)

    def between(self, low: Array, high: Array, fractions: Array, chosen: Array) -> Array:
        """The points of the `chosen` grids that lie these fractions of the way up their ranges."""
        if not self.grids:
            return low * (1 - fractions) + high * fractions
        low, high, steps = self.ruler.to_steps(low), self.ruler.to_steps(high), np.empty(len(low))
        for number, grid in enumerate(self.grids):
            rows = np.flatnonzero(chosen == number)
            first, end = grid.count_to(low[rows]), grid.count_to(high[rows])
            steps[rows] = grid.point(
                np.minimum(first + (end - first) * fractions[rows] // 1, end - 1)
            )
        return self.ruler.from_steps(steps)


def common_step(distinct: Array, ruler: Ruler) -> float:
    """The distance of which all differences between these values are multiples, or 0."""
    steps = _in_steps(distinct, ruler)
    return 0.0 if steps is None else _divisor(steps) * ruler.step


def as_type(numbers: Array, dtype: np.dtype[np.generic]) -> Array:
    """Give floats as the floats or integers in which a column's values are held."""
    if dtype.kind == "f":
        return numbers
    limits = np.iinfo(dtype.name)
    return np.rint(numbers).clip(limits.min, np.nextafter(float(limits.max), 0)).astype(dtype)


def _in_steps(distinct: Array, ruler: Ruler) -> Array | None:
    if not ruler.step or not len(distinct):
        return None
    steps = np.rint(ruler.to_steps(distinct.astype(float)))
    return steps if np.abs(steps).max() <= _EXACT_FLOATS else None


def _divisor(steps: Array) -> int:
    # Among a few values, a common step is chance, and would tell how far apart they are.
    whole = steps.astype(np.int64)
    return max(1, int(np.gcd.reduce(whole - whole[0]))) if len(steps) >= FEW else 1


def _candidates(steps: Array, units: Array, step: int, ruler: Ruler) -> list[Grid]:
    """The coarsest multiples that hold all values, and then the grids that some might keep to."""
    found, span = [grids.multiples(step, steps[0])], float(np.ptp(steps))
    if ruler.kind is Kind.NUMBER:
        return found + grids.round_numbers(step, span)
    if ruler.kind is Kind.DURATION:
        return found + grids.round_durations(step, span, ruler.second)
    return (
        found
        + grids.round_durations(step, span, ruler.second)
        + grids.calendar(steps, units, step, ruler.second)
    )


def _shares(candidates: list[Grid], steps: Array, units: Array) -> Array:
    """The share of the units that round to each grid, by EM. A share within chance is 0."""
    shares = np.zeros(len(candidates))
    every = -(-len(steps) // _MOST_VALUES)
    if every > 1:  # an even stride could fall in step with a grid
        rows = np.random.default_rng(0).choice(len(steps), _MOST_VALUES, replace=False)
        steps, units = steps[rows], units[rows]
    units = np.minimum(units, max(1, _HEAVIEST * units.sum()))
    holds = np.array([grid.holds(steps) for grid in candidates])
    rarity = np.array([grid.spacing for grid in candidates]) / candidates[0].spacing
    by_chance = units.sum() / rarity
    # A share of a grid that has few points in the band varies as those points' counts do.
    noise = 3 * np.sqrt((units**2).sum() / rarity) + FEW - 1
    kept = (holds * units).sum(axis=1) > by_chance + noise
    kept &= holds.sum(axis=1) >= FEW
    kept[0] = True
    while True:
        likelihood = holds[kept] * rarity[kept, None]
        counts = np.ones(len(likelihood))
        for _ in range(_EM_STEPS if len(counts) > 1 else 0):
            counts *= np.einsum("gv,v", likelihood, units / np.einsum("g,gv", counts, likelihood))
        is_slight = counts < FEW
        is_slight[0] = False
        if not is_slight.any():
            break
        slight = np.flatnonzero(kept)[is_slight][np.argsort(counts[is_slight])]
        kept[slight[: -(-len(slight) // 2)]] = False
    # The finest grid is used only if more than a few units need it.
    if len(counts) > 1 and units[~holds[kept][1:].any(axis=0)].sum() < FEW:
        counts[0] = 0
    shares[kept] = counts / counts.sum()
    return shares


def _choose(chances: Array, rng: Rng) -> Array:
    """A column for each row, in proportion to its chances."""
    below = chances.cumsum(axis=1)
    return (below <= rng.random((len(below), 1)) * below[:, -1:]).sum(axis=1)
