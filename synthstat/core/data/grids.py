"""Repeating sets of points that values may keep to: multiples, days of a month, office hours."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from synthstat.core.types import Array
from synthstat.core.units import FEW

_ROUND_FACTORS = (1, 2, 2.5, 5)
_ROUND_SECONDS = (1, 60, 300, 600, 900, 1800, 3600)
_HOUR, _DAY, _WEEK = 3600, 86_400, 604_800
_CALENDAR_DAYS = 146_097  # the calendar repeats after 400 years
_LEAST_PERIODS = 4  # in fewer days or weeks, the classes of a model show the pattern themselves


@dataclass(frozen=True, repr=False)
class Grid:
    """In every `period`, a run of `length` points, `step` apart, from each of the `starts`."""

    period: float
    starts: Array
    length: int = 1
    step: float = 1.0

    @property
    def spacing(self) -> float:
        """The mean distance between points."""
        return self.period / (len(self.starts) * self.length)

    def count_to(self, numbers: Array) -> Array:
        """The index of the first point above each number."""
        periods, rest = np.divmod(numbers - self.starts[0], self.period)
        run = np.searchsorted(self.starts - self.starts[0], rest, "right") - 1
        within = np.minimum(
            (rest + self.starts[0] - self.starts[run]) // self.step + 1, self.length
        )
        return (periods * len(self.starts) + run) * self.length + within

    def point(self, indices: Array) -> Array:
        runs, within = np.divmod(indices, self.length)
        periods, run = np.divmod(runs, len(self.starts))
        return periods * self.period + self.starts[run.astype(np.int64)] + within * self.step

    def holds(self, numbers: Array) -> Array:
        if len(self.starts) == self.length == 1:
            return (numbers - self.starts[0]) % self.period == 0
        return self.point(self.count_to(numbers) - 1) == numbers

    def index_near(self, numbers: Array) -> Array:
        """The index of a point nearby, such that all points are equally likely to be chosen."""
        return np.rint((numbers - self.starts[0]) / self.spacing)


def multiples(step: float, origin: float = 0) -> Grid:
    return Grid(float(step), np.array([float(origin % step)]))


def round_numbers(step: float, span: float) -> list[Grid]:
    """Multiples of 2, 5, 10, 20, 25, 50 and so on, coarser than `step` and finer than `span`."""
    sizes = (f * 10.0**power for power in range(len(str(int(span)))) for f in _ROUND_FACTORS)
    return [multiples(size) for size in sizes if step < size <= span / 2 and size % step == 0]


def round_durations(step: float, span: float, second: float) -> list[Grid]:
    sizes = (round(seconds * second, 6) for seconds in (*_ROUND_SECONDS, _DAY, _WEEK))
    return [multiples(size) for size in sizes if step < size <= span / 2 and size % step == 0]


def calendar(times: Array, shares: Array, step: float, second: float) -> list[Grid]:
    """The days and the hours that these dates or instants might favour."""
    day, span = round(_DAY * second), float(np.ptp(times))
    days, clock = np.divmod(times, day)
    grids = [Grid(_CALENDAR_DAYS * day, starts * float(day)) for starts in _days_of_months(days)]
    grids = [grid for grid in grids if grid.spacing <= span / 2]
    period, open_days = day, np.zeros(1)
    if span >= _LEAST_PERIODS * 7 * day:
        period, open_days = 7 * day, _usual(days % 7, shares) * float(day)
    if not len(open_days) or span < _LEAST_PERIODS * day:
        return grids
    if step >= day:
        starts = open_days + clock[0]
        return [*grids, Grid(period, starts), *(multiples(period, start) for start in starts)]
    hour = day / 24
    open_hours = _usual(clock // hour, shares) * hour
    sizes = {step, *(round(seconds * second, 6) for seconds in _ROUND_SECONDS)}
    for size in sorted(size for size in sizes if size % step == 0 and hour % size == 0):
        for hours in (open_hours, *open_hours[:, None]) if len(open_hours) else ():
            starts = (open_days[:, None] + hours).ravel()
            grids.append(Grid(period, starts, int(hour // size), size))
    return grids


def _usual(slots: Array, shares: Array) -> Array:
    """The weekdays or hours that are not rare."""
    return np.flatnonzero(np.bincount(slots.astype(np.int64), shares) >= FEW)


def _days_of_months(days: Array) -> list[Array]:
    """The last day of each month, and the commonest day in each month, quarter and year."""
    firsts = _firsts_of_months()
    within_cycle = days % _CALENDAR_DAYS
    months = np.searchsorted(firsts, within_cycle, "right") - 1
    day_of_month = (within_cycle - firsts[months]).astype(np.int64)
    found = []
    for day in {0, 14, -1, int(np.bincount(day_of_month).argmax())}:
        ends = np.append(firsts[1:], _CALENDAR_DAYS) - 1
        starts = ends if day < 0 else np.minimum(firsts + day, ends)
        if len(matching := months[within_cycle == starts[months]]):
            month = int(np.bincount(matching % 12).argmax())
            found += [starts, starts[month % 3 :: 3], starts[month::12]]
    return found


@cache
def _firsts_of_months() -> Array:
    return np.arange(400 * 12).astype("M8[M]").astype("M8[D]").astype(np.int64)
