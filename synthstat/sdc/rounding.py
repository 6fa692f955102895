"""Round numbers to a base or to significant digits, and dates to a period."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Kind, Numbers, Times
from synthstat.core.errors import DataError, PlanError, require_between, require_whole
from synthstat.core.types import Array
from synthstat.evaluation.comparison import Codes
from synthstat.sdc.inputs import Columns, Data, Sets, require_choice, require_one, setting_for
from synthstat.sdc.noise import Chance
from synthstat.sdc.numeric_column import Line

_PERIODS = {"year": "Y", "quarter": "Q", "month": "M", "week": "W", "day": "D", "hour": "h"}
_SPANS = {"week": "W", "day": "D", "hour": "h", "minute": "m"}


class _Bracket(NamedTuple):
    """The round values on either side, and how far along each value lies, from 0 to below 1."""

    low: Array
    high: Array
    fraction: Array
    is_odd: Array  # whether `low` is an odd multiple


def round_values(
    data: Data,
    columns: Columns,
    *,
    base: float | str | Mapping[Any, float | str] | None = None,
    digits: int | Mapping[Any, int] | None = None,
    method: str = "nearest",
    seed: int | None = None,
    cont_na: Codes = None,
) -> Data:
    """Round to multiples of `base`, or to significant `digits`.

    Parameters
    ----------
    base
        A number; for dates and durations, a period such as "month" or "day".
    method
        "nearest", with ties to the even multiple; "down"; or "random", which goes up with the
        chance that makes each value unbiased.
    """
    require_one(base=base, digits=digits)
    require_choice(method, "method", ("nearest", "down", "random"))
    sets, chance = Sets(data, cont_na), Chance(seed)
    for name in sets.names(columns):
        line = Line(name, sets.column(name), sets.cont_na.get(name, ()))
        bracket = _bracket(
            line, setting_for(name, base, "base"), setting_for(name, digits, "digits")
        )
        values = np.where(_goes_up(bracket, method, chance), bracket.high, bracket.low)
        if isinstance(line.codec, Numbers):
            _require_room(line, line.codec, values)
        sets.put(name, line.with_values(values))
    return sets.finish(f"Rounded ({method}).")


def _goes_up(bracket: _Bracket, method: str, chance: Chance) -> Array:
    if method == "random":
        return chance.uniforms(len(bracket.low)) < bracket.fraction
    is_nearer = (bracket.fraction > 0.5) | ((bracket.fraction == 0.5) & bracket.is_odd)
    return is_nearer & (method == "nearest")


def _bracket(line: Line, base: Any, digits: Any) -> _Bracket:
    codec, values = line.codec, line.values
    if isinstance(codec, Times):
        periods = _PERIODS if codec.kind is Kind.DATE else _SPANS
        if not isinstance(base, str) or base not in periods:
            raise PlanError(f"For {line.name!r}, `base` must be one of {', '.join(periods)}.")
        if codec.kind is Kind.DATE:
            return _periods(codec, values, periods[base])
        return _whole_multiples(values, codec.ticks_per(periods[base]))
    assert isinstance(codec, Numbers)
    if base is None:
        sizes = np.log10(np.abs(np.where(values == 0, 1, values).astype(float)))
        powers = np.floor(sizes).astype(int) + 1 - require_whole(digits, "digits")
        if codec.is_whole:
            return _whole_multiples(values, 10 ** powers.clip(0).astype(object))
        return _multiples(codec, values, 1, powers.clip(-300))
    require_between(base, "base", 1e-15, 1e18)
    if codec.is_whole:
        if base % 1:
            raise PlanError(f"{line.name!r} holds whole numbers, so `base` must be whole too.")
        return _whole_multiples(values, int(base))
    power = int(Decimal(str(base)).normalize().as_tuple().exponent)
    return _multiples(codec, values, int(Decimal(str(base)).scaleb(-power)), np.array(power))


def _whole_multiples(values: Array, base: Array | int) -> _Bracket:
    exact = values.astype(object)  # Python's integers neither overflow nor lose digits
    count, rest = exact // base, exact % base
    return _Bracket(count * base, (count + 1) * base, (rest / base).astype(float), count % 2 == 1)


def _multiples(codec: Numbers, values: Array, factor: int, power: Array) -> _Bracket:
    """For the base `factor` * 10 ** `power`, kept apart so that three tenths come out as 0.3."""
    up, down = factor * 10.0 ** power.clip(0), 10.0 ** (-power).clip(0)
    ratio = values * down / up
    halves = np.rint(2 * ratio) / 2
    is_on_mark = np.isclose(ratio, halves, rtol=2 * np.finfo(codec.numpy_dtype).eps, atol=0)
    count, fraction = np.divmod(np.where(is_on_mark, halves, ratio), 1)
    return _Bracket(count * up / down + 0.0, (count + 1) * up / down, fraction, count % 2 == 1)


def _periods(codec: Times, ticks: Array, frequency: str) -> _Bracket:
    """By the local clock."""
    times = codec.to_plain(Cells(ticks, np.zeros(len(ticks), bool)))
    periods = pd.PeriodIndex(times.dt.tz_localize(None).dt.to_period(frequency))

    def start(of: pd.PeriodIndex) -> Array:
        is_summer = np.ones(len(of), bool)  # of an hour that occurs twice, take the first
        local = of.start_time.tz_localize(codec.zone, is_summer, nonexistent="shift_forward")
        return codec.convert(pd.Series(local))[0].values

    low, high = start(periods), start(periods + 1)
    return _Bracket(low, high, (ticks - low) / (high - low), periods.asi8 % 2 == 1)


def _require_room(line: Line, codec: Numbers, values: Array) -> None:
    limits = np.iinfo(codec.numpy_dtype) if codec.is_whole else np.finfo(codec.numpy_dtype)
    if len(values) and (values.min() < limits.min or values.max() > limits.max):
        raise DataError(
            f"Rounded, some values of {line.name!r} do not fit its dtype, {codec.plain_dtype}. "
            "Give it a wider one."
        )
