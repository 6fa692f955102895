"""How well a domain covers a table. This looks at the data, so it is outside any guarantee."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.types import Name
from synthstat.methods.private import as_public_domain
from synthstat.privacy.axes import (
    MISSING,
    UNKNOWN,
    Axis,
    Binned,
    axes_of,
    column_of,
    for_each,
)
from synthstat.privacy.labels import in_terms_of

_COUNTS: Sequence[str] = ("clamped", "made_missing", "left_out")


def outside_domain(data: pd.DataFrame, domain: Mapping[Any, Any]) -> pd.DataFrame:
    """Count, by column, the values that lie outside a domain. Keep the result confidential.

    `clamped` numbers count in the first or last bin, and unknown values are `made_missing`. Only
    where the domain says `"missing": False` are rows with such values, or with gaps, `left_out`.
    """
    extents = as_public_domain(domain)
    return count_outside(in_terms_of(extents, data, {}), axes_of(extents, 1, {}))


def count_outside(data: pd.DataFrame, axes: Mapping[Name, Axis]) -> pd.DataFrame:
    rows = [_outside(column_of(data, name), axis) for name, axis in axes.items()]
    return pd.DataFrame(rows, pd.Index(list(axes), name="column", tupleize_cols=False), _COUNTS)


def _outside(column: pd.Series, axis: Axis) -> tuple[int, int, int]:
    codes = for_each(column, axis.class_of)
    unknown, gaps = (int(np.sum(codes == code)) for code in (UNKNOWN, MISSING))
    clamped = 0
    if isinstance(axis, Binned):
        clamped = int(np.sum((for_each(column, axis.is_clamped) == 1) & (codes >= 0)))
    return (clamped, unknown, 0) if axis.has_gaps else (clamped, 0, unknown + gaps)
