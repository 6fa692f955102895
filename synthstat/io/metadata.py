"""What a file says about its columns, on its way through a synthesis."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from synthstat.core.types import Name
from synthstat.io.labels import Labelling, attach_labels, labels_of
from synthstat.io.layout import Layout


def declared_missing(data: pd.DataFrame) -> dict[Name, tuple[object, ...]]:
    """By numeric column, the codes that its file declares to be missing."""
    declared = {
        name: _codes(data[name], labelling)
        for name, labelling in labels_of(data).items()
        if (labelling.missing or labelling.missing_range) and data[name].dtype.kind in "iuf"
    }
    return {name: codes for name, codes in declared.items() if codes}


def carry_over(
    original: pd.DataFrame, frames: Sequence[pd.DataFrame], identifiers: Iterable[Name] = ()
) -> None:
    layout, labels = Layout.of(original), labels_of(original)
    for name in set(identifiers) & set(labels):
        labels[name] = Labelling(labels[name].label)  # an identifier's value labels name people
    for frame in frames:
        attach_labels(frame, labels)
        if layout:
            layout.attach_to(frame)


def _codes(column: pd.Series, labelling: Labelling) -> tuple[object, ...]:
    """Those that occur, and the other single codes that the column's dtype could hold."""
    single = np.array([code for code in labelling.missing if not isinstance(code, str)], float)
    with np.errstate(all="ignore"):
        stored = single.astype(getattr(column.dtype, "numpy_dtype", column.dtype))
    seen = column[labelling.is_missing(column)].tolist()
    return tuple(sorted({*seen, *stored[stored == single].tolist()}))
