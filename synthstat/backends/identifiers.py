"""New identifiers: unique, and never equal to a real one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Codec, Labels, Numbers, codec_for
from synthstat.core.data.dtypes import without_categories
from synthstat.core.errors import PlanError
from synthstat.core.types import Array, Name, Rng

_OUR_LABEL = re.compile(r"SYN[0-9]{1,18}")


class Numbering(NamedTuple):
    """The place of some rows among all that get identifiers.

    If the original is in parts, `obstacles` has by column those of all the parts.
    """

    first: int
    total: int
    obstacles: Mapping[Name, Sequence[Any]] | None = None


def fresh_values(name: Name, codec: Codec, size: int, rng: Rng, numbering: Numbering) -> pd.Series:
    """Make values with the original's dtype and share of missing ones, or new categories."""
    if numbers := _numeric_categories(codec):
        return fresh_values(name, numbers, size, rng, numbering).astype("category")
    missing = rng.random(size) < codec.cells.missing.mean()
    places = numbering.first + np.arange(size)
    if isinstance(codec, Numbers):
        return codec.decode(Cells(_unused_numbers(name, codec, places, numbering), missing))
    assert isinstance(codec, Labels)
    real = obstacles_in(codec) if numbering.obstacles is None else numbering.obstacles[name]
    real = [label for label in real if isinstance(label, str)]  # other parts may hold numbers
    labels = pd.Series(_unused_labels(real, places, numbering.total), dtype=object).mask(missing)
    if isinstance(codec.plain_dtype, pd.CategoricalDtype):
        return labels.astype("category")
    return labels.astype(codec.decode(codec.cells[np.arange(0)]).dtype if codec.is_text else object)


def obstacles_in(codec: Codec) -> list[Any]:
    """The few real values that new ones must avoid: the largest, or labels that look like ours."""
    codec = _numeric_categories(codec) or codec
    if isinstance(codec, Labels):
        return list(filter(_OUR_LABEL.fullmatch, map(str, codec.levels.tolist())))
    return [int(codec.cells.values.max(initial=0))]


def _numeric_categories(codec: Codec) -> Codec | None:
    dtype = codec.plain_dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "iuf":
        return codec_for(without_categories(codec.decode(codec.cells)))
    return None


def _unused_labels(real: Iterable[str], places: Array, total: int) -> list[str]:
    spell = f"SYN{{:0{len(str(total))}d}}".format
    taken = [int(label[3:]) for label in real if label == spell(int(label[3:]))]
    return list(map(spell, _free(np.array(taken, np.int64), places).tolist()))


def _unused_numbers(name: Name, codec: Numbers, places: Array, numbering: Numbering) -> Array:
    """Count up from a power of ten above the real ones, which shows nothing but their length.

    In a dtype too narrow for that, take the lowest numbers that are free.
    """
    values, dtype, known = codec.cells.values, codec.numpy_dtype, numbering.obstacles
    largest = int(np.iinfo(dtype).max) if codec.is_whole else 2 ** (np.finfo(dtype).nmant + 1)
    start = 10 ** len(str(max(obstacles_in(codec) if known is None else known[name]))) + 1
    if start + numbering.total <= largest:
        return places.astype(values.dtype) + values.dtype.type(start)
    is_in_reach = (values >= 1) & (values <= numbering.total + len(values))
    taken = values[is_in_reach & (values % 1 == 0)].astype(np.int64)
    if known is not None or int(_free(taken, np.array([numbering.total - 1]))[0]) > largest:
        raise PlanError(
            f"The identifier {name!r} has dtype {dtype}, which has no room for {numbering.total} "
            "new values. Convert it to int64 or to text, or drop it."
        )
    return _free(taken, places).astype(values.dtype)


def _free(taken: Array, places: Array) -> Array:
    """The numbers at these places among the positive whole numbers that are not taken."""
    taken = np.unique(taken[taken > 0])
    free_below = taken - 1 - np.arange(len(taken))
    return places + 1 + np.searchsorted(free_below, places, "right")
