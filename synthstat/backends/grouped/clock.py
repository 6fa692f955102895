"""Count time in positions, so that the wait from one row of a unit to the next is a number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from synthstat.core.binning import nearest_rank
from synthstat.core.data.codecs import Cells, Codec, Scale
from synthstat.core.types import Array, Name
from synthstat.core.units import FEW, count_units

_ON_WAVES = 0.9  # the share of rows at times that many units share
_FINEST = 10**6  # steps from the first time to the last, if the times show no precision


@dataclass(frozen=True, repr=False)
class Clock:
    """Positions count the `waves`, or else steps of the column's precision from an `origin`.

    No row comes before the column `since` or after the column `until`, if the level's context has
    such columns. With neither waves nor a step, the positions are those of the group's calendar.
    """

    waves: Array | None = None
    origin: float = 0
    step: float = 0
    last: int = 2**62
    since: Name = None
    until: Name = None

    @classmethod
    def of(cls, codec: Codec, ranks: Array, roots: Array) -> tuple[Self, Array]:
        """Give the real rows' positions too. A time that few groups have is not taken over."""
        values, is_shared = codec.cells.values, count_units(ranks, roots) >= FEW
        if is_shared[ranks].mean() >= _ON_WAVES or not isinstance(codec, Scale):
            by_rank = np.zeros(len(is_shared), values.dtype)
            by_rank[ranks] = values
            shared = np.flatnonzero(is_shared) if is_shared.any() else np.arange(len(by_rank))
            return cls(by_rank[shared], last=len(shared) - 1), nearest_rank(shared, ranks)
        step = codec.step or float(np.ptp(values)) / _FINEST or 1.0
        origin = values.min() - values.min() // step % 1000 * step  # which shows no real time
        clock = cls(None, origin.item(), step)
        positions = np.rint((values - origin) / step).astype(np.int64)
        return cls(None, clock.origin, step, shared_maximum(positions, roots)), positions

    def times(self, positions: Array, codec: Codec) -> Cells:
        gaps = np.zeros(len(positions), bool)
        if self.waves is not None:
            return Cells(self.waves[positions], gaps)
        assert isinstance(codec, Scale)
        return Cells(codec.snap(self.origin + positions * float(self.step)), gaps)

    def position_of(self, times: Cells, is_start: bool) -> Array:
        """Give the first position from these times on, or else the last one up to them."""
        if self.waves is not None:
            side, back = ("left", 0) if is_start else ("right", 1)
            found = np.searchsorted(self.waves, times.values, side) - back  # type: ignore[call-overload]
        else:
            exact = ((times.values - self.origin) / self.step).round(6)
            found = (np.ceil if is_start else np.floor)(exact).clip(-(2**60), 2**60)
        return np.where(times.missing, 0 if is_start else self.last, found).astype(np.int64)


def shared_maximum(values: Array, roots: Array) -> int:
    """Give the largest whole number that the rows of a few groups reach."""
    largest = np.full(roots.max(initial=0) + 1, values.min(initial=0))
    np.maximum.at(largest, roots, values)
    return int(np.sort(largest)[-min(FEW, len(largest))])
