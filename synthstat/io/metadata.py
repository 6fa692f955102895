"""What a file says about its columns, on its way through a synthesis."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import with_room_for_gaps
from synthstat.core.types import Name
from synthstat.core.units import FEW
from synthstat.io.labels import Labelling, attach_labels, labels_of
from synthstat.io.layout import Layout


def declared_missing(data: pd.DataFrame) -> dict[Name, tuple[object, ...]]:
    """By numeric column, the codes that its file declares to be missing."""
    declared = {name: _codes(data[name], labelling) for name, labelling in _declaring(data)}
    return {name: codes for name, codes in declared.items() if codes}


def without_rare_codes(data: pd.DataFrame) -> pd.DataFrame:
    """A rare value in a missing range is someone's own and no code, so it becomes a gap."""
    for name, labelling in _declaring(data):
        counts = data[name][labelling.is_missing(data[name])].value_counts()
        public = [*labelling.missing, *(code for code, _ in labelling.values)]
        if len(rare := counts.index[(counts.to_numpy(int) < FEW) & ~counts.index.isin(public)]):
            data = data.copy(deep=False)
            data[name] = with_room_for_gaps(data[name]).mask(data[name].isin(rare))
    return data


def _declaring(data: pd.DataFrame) -> list[tuple[Name, Labelling]]:
    found = labels_of(data).items()
    return [
        (n, one)
        for n, one in found
        if (one.missing or one.missing_range) and data[n].dtype.kind in "iuf"
    ]


def without_undrawn_levels(frames: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Drop the categories and value labels that no set has, for they may be one person's own."""
    sets, labels = [frame.copy(deep=False) for frame in frames], labels_of(frames[0])
    for name, dtype in frames[0].dtypes.items():
        is_categorical = isinstance(dtype, pd.CategoricalDtype)
        if is_categorical or (name in labels and labels[name].values):
            drawn = pd.concat([pd.Series(f[name].dropna().unique(), dtype=object) for f in frames])
            for frame in (frame for frame in sets if frame[name].dtype == "category"):
                levels = frame[name].cat.categories
                frame[name] = frame[name].cat.remove_categories(levels[~levels.isin(drawn)])
            if name in labels and not is_categorical:
                labels[name] = labels[name].for_values(drawn.infer_objects())
    for frame in sets:
        attach_labels(frame, labels)
        attach_labels(frame, labels_of(frame))  # which follows the categories
    return sets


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
