"""Compare postcodes and free text by what the models saw of them, since the rest is made up.

Value by value they would never match, which would pass both for poor utility and for no risk.
"""

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import codec_for
from synthstat.core.data.variables import Variable
from synthstat.evaluation.units import Units
from synthstat.personal.recognition import Values, as_text, is_named_like_postcode
from synthstat.personal.stand_ins import STAND_INS, stem_finder

_FEW_LEVELS = 20


def by_stem(
    variable: Variable, original: pd.DataFrame, sets: int, units: Units, is_stated: bool
) -> list[pd.Categorical] | None:
    """Give each table's districts or keywords, if the sets have made-up values around them.

    Sidecars before version 1.4 do not state that, but their made-up values are never real ones.
    """
    name = variable.name
    if len(variable.levels) <= _FEW_LEVELS and not is_named_like_postcode(name):
        return None
    values, places = variable.ranks
    counts = [np.bincount(place, minlength=len(values))[:-1] for place in places[: 1 + sets]]
    is_real, made = counts[0] > 0, np.sum(counts[1:], axis=0)
    found = units.field(original, name) if is_stated or made[~is_real].any() else None
    if not found or found.kind not in STAND_INS:
        return None
    stem_of = stem_finder(Values(name, codec_for(original[name])), found.kind, units.of(original))
    texts = list(map(as_text, variable.levels or values[:-1].tolist()))
    stems = list(map(stem_of, texts))
    has_stem = np.array([stem is not None for stem in stems])
    if not is_stated and made[has_stem & is_real].sum() >= made[has_stem & ~is_real].sum():
        return None
    labels = [
        text if stem is None else f"{stem.strip()}…" if stem else "(other)"
        for text, stem in zip(texts, stems, strict=True)
    ]
    by_value = pd.Categorical([*labels, None])
    return [by_value.take(place) for place in places]
