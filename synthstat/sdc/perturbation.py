"""Tables with noise: counts rounded at random, and totals of noised contributions."""

import numpy as np
import pandas as pd

from synthstat.core.data.table import as_frame
from synthstat.core.errors import DataError, PlanError, require_between, require_whole
from synthstat.core.types import Array, Name
from synthstat.evaluation.comparison import Codes
from synthstat.sdc.inputs import Columns, Sets
from synthstat.sdc.noise import Chance
from synthstat.sdc.tabulation import Tabulation

_KEYS = 10**9  # nine decimals survive any file format, and add exactly as whole numbers
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)
# Fewer than a key has. In full, a lone record's total would fit only one value and one key.
_DIGITS = 7
_FALSE_ALARM = 1e-9


def record_keys(
    data: pd.DataFrame, *, column: Name = "record_key", seed: int | None = None
) -> pd.DataFrame:
    """Add a `column` of random numbers from 0 to below 1. Make them once, and keep them secret."""
    frame = Sets(as_frame(data)).frames[0]
    if column in frame:
        raise PlanError(
            f"The table already has a column {column!r}. Keep using it: tables made with new keys "
            "could be averaged with the old ones."
        )
    frame[column] = np.floor(Chance(seed).uniforms(len(frame)) * _KEYS) / _KEYS
    return frame


def round_counts(
    data: pd.DataFrame,
    by: Columns,
    *,
    base: int = 3,
    record_key: Name = None,
    margins: bool = False,
    seed: int | None = None,
) -> pd.DataFrame:
    """Count the records in each cell, and round at random to a multiple of `base`, without bias.

    With a `record_key` column, the same records get the same count in every table. `margins` adds
    totals, each rounded on its own.
    """
    table = Tabulation(data, by, margins)
    if record_key is None:
        draws = Chance(seed).uniforms(table.size)
    elif seed is None:
        draws = _cell_keys(table, _keys(table, record_key))
    else:
        raise PlanError("With a `record_key` nothing is drawn. Leave `seed` out.")
    return table.to_frame([("count", _rounded(table.counts(), base, draws))])


def noise_totals(
    data: pd.DataFrame,
    by: Columns,
    *,
    value: Name,
    record_key: Name,
    noise: float = 0.1,
    base: int = 3,
    margins: bool = False,
    cont_na: Codes = None,
) -> pd.DataFrame:
    """Noised counts and magnitudes: each cell's rounded count, and its total of `value`.

    Each record's key fixes a factor that moves its value up or down by between `noise` and twice
    that. A cell whose count is shown as 0 has no total, which would show that it is not empty.
    """
    require_between(noise, "noise", 0.001, 0.5)
    table = Tabulation(data, by, margins, cont_na)
    if value == record_key:
        raise PlanError("`value` cannot be the record key, which must stay secret.")
    keys, values = _keys(table, record_key), np.nan_to_num(table.numbers(value, "value"))
    counts = _rounded(table.counts(), base, _cell_keys(table, keys))
    # Scrambled, or the way that a lone record's count was rounded would give away its factor.
    signed = (keys * _SCRAMBLER) / 2.0**63 - 1
    totals = table.sums(values * (1 + noise * (np.copysign(1, signed) + signed)))
    shown = np.array([float(f"{total:.{_DIGITS}g}") for total in totals])
    return table.to_frame([("count", counts), (value, np.where(counts > 0, shown, np.nan))])


def _rounded(counts: Array, base: int, draws: Array) -> Array:
    rest = counts % require_whole(base, "base", least=2)
    return counts - rest + base * (draws < rest / base)


def _cell_keys(table: Tabulation, keys: Array) -> Array:
    return table.sums(keys) % _KEYS / _KEYS


def _keys(table: Tabulation, name: Name) -> Array:
    keys = table.numbers(name, "record_key")
    # By the Dvoretzky-Kiefer-Wolfowitz bound, true random keys all but never fail this.
    gap = np.abs(np.sort(keys) - (np.arange(len(keys)) + 0.5) / len(keys)).max()
    is_even = gap <= np.sqrt(np.log(2 / _FALSE_ALARM) / (2 * len(keys)))
    if not (is_even and ((keys >= 0) & (keys < 1)).all()):
        raise DataError(
            f"The record keys {name!r} must be spread evenly from 0 to below 1, without gaps. "
            "Make them with `record_keys`."
        )
    return np.rint(keys * _KEYS).astype(np.uint64)
