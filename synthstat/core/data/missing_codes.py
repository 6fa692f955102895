"""Find the values that stand for a missing answer, such as -8 or 999, if nothing declares them.

A code has a customary spelling, and many rows have it although none has the values between it and
the rest of the scale.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from synthstat.core.binning import nearest_rank
from synthstat.core.data.codecs import Cells, Codec, Numbers, Times
from synthstat.core.types import Array
from synthstat.core.units import FEW, MANY, count_units

_CUSTOMARY_NUMBER = re.compile(
    r"-[1-9]|[789]|-?(9+[5-9]|9{2,}[0-4]|7{2,}|8{2,}|6{3,}|9{2,}\.9+)|-(9[0-4]|66|1{2,}|9\.9+)"
)
_CUSTOMARY_DATES = re.compile(
    r"(0001|1753|1800|19(00|01|04|60|70)|[239]999|9000)-01-01|1899-12-3[01]|(2099|[239]999)-12-31|"
    r"9999-09-09"
)
_MOST_CODES = 9  # at one end of a scale
_NEIGHBOURS = 10
_MANY_VALUES = 20
_HEAP = 5  # times as many rows as any neighbour has
_LIKELY, _BEYOND_DOUBT = 10, 40  # the log of the odds against chance


class Code(NamedTuple):
    """A value that seems to mean missing. One that `is_evident` can hardly mean anything else."""

    value: object
    rows: int
    is_evident: bool


def evident_codes(codec: Codec, units: Array | None = None) -> tuple[object, ...]:
    """Give a column's evident codes. This costs little unless one of its extremes is customary."""
    if not isinstance(codec, Numbers | Times) or codec.cells.missing.all():
        return ()
    values = codec.cells.values[~codec.cells.missing]
    if not any(_customary(codec, np.array([values.min(), values.max()]))):
        return ()
    return tuple(code.value for code in likely_codes(codec, units) if code.is_evident)


def likely_codes(codec: Codec, units: Array | None = None) -> list[Code]:
    """Give a column's likely codes in order, leaving out any that few of the `units` have."""
    if not isinstance(codec, Numbers | Times) or codec.cells.missing.all():
        return []
    scale = _Scale(codec, units)
    found = dict(scale.apart_at_end(is_top=False))
    found |= scale.apart_at_end(is_top=True, taken=len(found))
    for position, is_evident in scale.heaps():
        found[position] = found.get(position, False) or is_evident
    return [
        Code(_plain(codec, scale.values[[i]])[0], int(scale.rows[i]), bool(found[i]))
        for i in sorted(found)
        if scale.units[i] >= FEW
    ]


def _plain(codec: Codec, values: Array) -> list[object]:
    """Give numbers as Python's own and dates as text, which any sidecar or recipe can hold."""
    series = codec.to_plain(Cells(values, np.zeros(len(values), bool)))
    if isinstance(codec, Times):
        return [str(time)[:19].removesuffix(" 00:00:00") for time in series]
    numbers = (float(str(number)) for number in series.to_numpy())  # float32 by its spelling
    return [int(number) if number.is_integer() else number for number in numbers]


def _customary(codec: Codec, values: Array) -> list[bool]:
    pattern = _CUSTOMARY_DATES if isinstance(codec, Times) else _CUSTOMARY_NUMBER
    return [bool(pattern.fullmatch(str(value))) for value in _plain(codec, values)]


class _Scale:
    """A column's distinct `values` in order, with the `rows` and `units` that have each."""

    def __init__(self, codec: Numbers | Times, units: Array | None) -> None:
        self._codec, present = codec, ~codec.cells.missing
        self.values, self.rows = np.unique(codec.cells.values[present], return_counts=True)
        self.units = self.rows
        if units is not None:
            ranks = nearest_rank(self.values, codec.cells.values[present])
            self.units = count_units(ranks, units[present])
        self._numbers = self.values.astype(float)

    def apart_at_end(self, is_top: bool, taken: int = 0) -> Iterator[tuple[int, bool]]:
        """Yield the positions of the customary values that lie apart, and if that is evident."""
        inward = np.arange(taken, len(self.values))[:: -1 if is_top else 1]
        is_customary = _customary(self._codec, self.values[inward[:_MOST_CODES]])
        run = min([*is_customary, False].index(False), len(inward) - 2)
        for count in range(run, 0, -1):
            codes, rest = inward[:count], inward[count:]
            odds, is_far = self._odds(codes, self._numbers[rest], is_top)
            if odds >= _LIKELY:
                yield from ((int(i), is_far or odds >= _BEYOND_DOUBT) for i in codes)
                return

    def _odds(self, codes: Array, rest: Array, is_top: bool) -> tuple[float, bool]:
        """Say how unlikely a scale is to skip the gap before the codes, and if the gap is wide.

        `rest` runs away from the codes. A scale that thins out towards its end would have at least
        as many rows on each step of the gap as on each code.
        """
        nearest, span = self._numbers[codes[-1]], float(np.ptp(rest))
        gap, spacings = abs(rest[0] - nearest), np.abs(np.diff(rest[:_NEIGHBOURS]))
        step = float(np.median(spacings))
        is_signed_apart = nearest < 0 <= rest.min()
        if is_signed_apart and len(rest) > _NEIGHBOURS:
            step = min(step, 1.0)
        empty = gap / step - 1
        is_run = (spacings == 1).all()
        if empty < (1 if is_run else 3) or self._continues_scale(codes, rest, is_top, is_run):
            return 0.0, False
        odds = self.units[codes].sum() * np.log1p(empty / len(codes))
        if is_top and empty < 3:  # 7 people may well be followed by 9
            return min(odds, _LIKELY), False
        return odds, bool(is_signed_apart or gap > span)

    def _continues_scale(self, codes: Array, rest: Array, is_top: bool, is_run: bool) -> bool:
        """Ratings from -2 to 2, doses of 1, 2, 4 and 8, and prices that end in 9 have no codes."""
        if isinstance(self._codec, Times):
            return False
        outermost, nearest = self._numbers[codes[[0, -1]]]
        if not is_top:
            return bool(nearest > 0 or (outermost == -rest.max() and len(rest) <= _NEIGHBOURS))
        ends_in_nine = (np.floor(rest) % 10 == 9) | (np.rint(rest * 100) % 100 == 99)
        return bool(nearest < 0 or (nearest < 10 and not is_run) or ends_in_nine.mean() >= 0.5)

    def heaps(self) -> Iterator[tuple[int, bool]]:
        """Yield customary values that are on the scale, but far more common than those nearby."""
        if len(self.values) < _MANY_VALUES:
            return
        common = np.flatnonzero(self.units >= MANY)
        common = common[np.argsort(-self.units[common], kind="stable")[:_MANY_VALUES]]
        suspects = common[np.array(_customary(self._codec, self.values[common]), bool)]
        others = np.setdiff1d(np.flatnonzero(self._numbers), suspects)  # zeros heap anyway
        for position in suspects:
            number, at = self._numbers[position], np.searchsorted(others, position)
            nearby = self.units[others[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]]
            is_small = isinstance(self._codec, Numbers) and 0 < number < 97
            if is_small or not len(nearby) or self.units[position] < _HEAP * (nearby.max() + 1):
                continue
            is_price = number > 0 and (np.floor(self._numbers[common]) % 10 == 9).sum() > 3
            if not is_price:
                yield int(position), bool(number < 0 and self._has_no_other_negative())

    def _has_no_other_negative(self) -> bool:
        negative = self.values[self._numbers < 0]
        is_number = isinstance(self._codec, Numbers)
        return is_number and len(negative) <= _MOST_CODES and all(_customary(self._codec, negative))
