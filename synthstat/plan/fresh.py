"""New identifiers: unique, and never equal to a real one."""

from itertools import count

import numpy as np
import pandas as pd

from synthstat.core.codecs import Cells, Codec, Labels, Numbers, codec_for
from synthstat.core.dtypes import without_categories
from synthstat.core.errors import PlanError
from synthstat.core.types import Array, Name, Rng


def fresh_values(name: Name, codec: Codec, size: int, rng: Rng) -> pd.Series:
    """With the dtype and the share of gaps of the original. A categorical gets new categories."""
    if (
        isinstance(dtype := codec.plain_dtype, pd.CategoricalDtype)
        and dtype.categories.dtype.kind in "iuf"
    ):
        numbers = codec_for(without_categories(codec.decode(codec.cells)))
        return fresh_values(name, numbers, size, rng).astype("category")
    missing = rng.random(size) < codec.cells.missing.mean()
    if isinstance(codec, Numbers):
        return codec.decode(Cells(_unused_numbers(name, codec, size), missing))
    assert isinstance(codec, Labels)
    labels = pd.Series(_unused_labels(set(map(str, codec.levels)), size), dtype=object).mask(
        missing
    )
    if isinstance(codec.plain_dtype, pd.CategoricalDtype):
        return labels.astype("category")
    return labels.astype(codec.decode(codec.cells[np.arange(0)]).dtype if codec.is_text else object)


def _unused_labels(real: set[str], size: int) -> list[str]:
    candidates = (f"SYN{number:0{len(str(size))}d}" for number in count(1))
    unused = (label for label in candidates if label not in real)
    return [next(unused) for _ in range(size)]


def _unused_numbers(name: Name, codec: Numbers, size: int) -> Array:
    """Count up from a power of ten above the real ones, which shows nothing but their length.

    In a dtype too narrow for that, take the lowest numbers that are free.
    """
    real, dtype = codec.cells.values[~codec.cells.missing], codec.numpy_dtype
    largest = int(np.iinfo(dtype).max) if codec.is_whole else 2 ** (np.finfo(dtype).nmant + 1)
    start = 10 ** len(str(int(real.max(initial=0)))) + 1
    if start + size <= largest:
        return np.arange(size).astype(real.dtype) + real.dtype.type(start)
    lowest = np.arange(1, min(largest, size + len(real)) + 1).astype(real.dtype)
    if len(free := np.setdiff1d(lowest, real)) < size:
        raise PlanError(
            f"The identifier {name!r} has dtype {dtype}, which has no room for {size} new values. "
            "Convert it to int64 or to text, or drop it."
        )
    return free[:size]
