"""What SPSS, Stata, SAS and R files say about their columns. It travels in `attrs`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import compress
from string import ascii_lowercase
from typing import Any, Self

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import with_room_for_gaps
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name
from synthstat.io.options import Options

# The lettered gaps .a to .z of Stata and SAS need numbers. These are Stata's own.
TAGS = {letter: 2_147_483_622 + i for i, letter in enumerate(ascii_lowercase + "_")}
TRUTH_LABELS = [[0, "FALSE"], [1, "TRUE"]]

_KEY = "synthstat_labels"


@dataclass(frozen=True)
class Labelling:
    """Of one column."""

    label: str | None = None
    values: list[list[Any]] = field(default_factory=list)  # each a code and its label
    missing: list[Any] = field(default_factory=list)  # codes
    missing_range: list[float] | None = None
    format: str | None = None  # where it alone says what the numbers mean

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})

    def is_missing(self, codes: pd.Series) -> Array:
        found = codes.isin(self.missing).to_numpy(bool)
        if self.missing_range and codes.dtype.kind in "iuf":
            found = found | codes.between(*self.missing_range).to_numpy(bool, na_value=False)
        return found

    def levels(self) -> dict[Any, str]:
        """By code. Codes that share a label stay apart."""
        uses = Counter(label for _, label in self.values)
        return {
            code: label if label and uses[label] == 1 else f"{label} ({_spelt(code)})".strip()
            for code, label in self.values
        }

    def for_dtype(self, dtype: Any) -> Self:
        """Without the labels of levels that were removed or recoded, perhaps to hide them."""
        if isinstance(dtype, pd.CategoricalDtype):
            kept = {code for code, level in self.levels().items() if level in dtype.categories}
        else:
            is_text = dtype.kind in "OU"
            kept = {code for code, _ in self.values if isinstance(code, str) == is_text}
        return replace(self, values=[pair for pair in self.values if pair[0] in kept])

    def for_values(self, column: pd.Series) -> Self:
        """Without the labels of values that are gone, apart from missing codes."""
        if isinstance(column.dtype, pd.CategoricalDtype) or not self.values:
            return self
        codes = pd.Series([code for code, _ in self.values])
        is_kept = codes.isin(column.dropna().unique().tolist()) | self.is_missing(codes)
        return replace(self, values=list(compress(self.values, is_kept)))

    def level_of(self, code: str) -> str:
        """For a code as a text file spells it."""
        levels = self.levels()
        return levels.get(code) or levels.get(_number(code)) or code

    def codes(self, levels: pd.Index) -> list[Any] | None:
        """The file's own code for each level, if all have one."""
        known = {level: code for code, level in self.levels().items()}
        if not known:
            return None
        is_text = isinstance(self.values[0][0], str)
        codes = [known.get(level, level if is_text else _number(level)) for level in levels]
        return None if None in codes or len(set(codes)) < len(codes) else codes


class _Shared(dict[str, Any]):
    """pandas copies `attrs` deeply in each operation, which is slow for a survey's labels."""

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def labels_of(frame: pd.DataFrame) -> dict[Name, Labelling]:
    """Only for the columns, and the levels, that the table still has."""
    stored = frame.attrs.get(_KEY) or {}
    return {
        name: Labelling.from_dict(stored[name]).for_dtype(dtype)
        for name, dtype in frame.dtypes.items()
        if name in stored
    }


def as_stored(labels: Mapping[Any, Labelling]) -> dict[str, Any]:
    described = {name: asdict(labelling).items() for name, labelling in labels.items()}
    parts = {name: {key: part for key, part in items if part} for name, items in described.items()}
    return {name: found for name, found in parts.items() if found}


def attach_labels(frame: pd.DataFrame, labels: Mapping[Any, Labelling]) -> None:
    frame.attrs.pop(_KEY, None)
    if stored := as_stored(labels):
        frame.attrs[_KEY] = _Shared(stored)


def labelled(
    name: str, codes: pd.Series, labelling: Labelling, ordered: bool, options: Options
) -> tuple[pd.Series, list[Note]]:
    """A column becomes categorical if all its values have labels, apart from missing codes."""
    levels, notes = labelling.levels(), list[Note]()
    if not (levels or labelling.missing) or codes.dtype.kind in "mM":
        return codes, notes
    present = pd.Series(codes.dropna().unique())
    regular = present[~labelling.is_missing(present)]
    is_labelled = regular.isin(list(levels))
    if (
        labelling.values == TRUTH_LABELS
        and present.isin([0, 1]).all()
        and not options.type_of(name)
    ):
        return codes.astype("boolean" if codes.hasnans else bool), notes
    # Levels that are numbers were perhaps given other codes when they were written.
    has_numerals = options.like and all(_number(level) is not None for level in levels.values())
    if levels and (options.type_of(name) != "number" or has_numerals):
        if options.is_categorical(name) or (len(regular) and is_labelled.all()):
            return _as_categories(codes, present, levels, ordered), notes
        if is_labelled.any() and options.type_of(name) is None:
            message = "Only some of its values have labels, so it keeps its codes. For the labels, "
            notes.append(Note(name, "partly_labelled", f"{message}name it in `categorical`."))
    if present.isin(list(TAGS.values())).any():
        message = (
            f"Its gaps .a, .b, ... are read as the missing codes {TAGS['a']}, {TAGS['b']}, ..."
        )
        notes.append(Note(name, "missing_code", message))
    return codes, notes


def as_codes(column: pd.Series, codes: list[Any]) -> pd.Series:
    """A categorical with a code in place of each level."""
    dtype = object if any(isinstance(code, str) for code in codes) else float
    return pd.Series(np.array([*codes, np.nan], dtype)[column.cat.codes.to_numpy()], dtype=dtype)


def without_codes(frame: pd.DataFrame, like: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """Turn declared missing codes into gaps, for formats in which they would pass for numbers.

    A column is left as it is if one of the tables that it is to be `like` has such codes.
    """
    for name, labelling in labels_of(frame).items():
        is_number = frame[name].dtype.kind in "iuf"
        is_coded = any(labelling.is_missing(other[name]).any() for other in like if name in other)
        if is_number and not is_coded and (gaps := labelling.is_missing(frame[name])).any():
            frame = frame.copy(deep=False)
            frame[name] = with_room_for_gaps(frame[name]).mask(gaps)
    return frame


def plain_code(code: object) -> Any:
    """As JSON holds it."""
    return code if isinstance(code, str) else _number(code)


def _as_categories(
    codes: pd.Series, present: pd.Series, levels: Mapping[Any, str], ordered: bool
) -> pd.Series:
    known = sorted({*levels, *map(plain_code, present)}, key=lambda c: (isinstance(c, str), c))
    names = [levels.get(code, _spelt(code)) for code in known]
    if len(set(names)) < len(names):  # a label reads like another value's code
        names = [f"{name} ({_spelt(code)})" for name, code in zip(names, known, strict=True)]
    positions = pd.Index(known, dtype=object).get_indexer(codes.astype(object))
    return pd.Series(pd.Categorical.from_codes(positions, names, ordered))


def _spelt(code: object) -> str:
    return next((f".{tag}" for tag, number in TAGS.items() if number == code), str(code))


def _number(value: Any) -> float | None:
    if isinstance(value, str) and value[:1] == "." and value[1:] in TAGS:
        return TAGS[value[1:]]
    try:
        return int(number) if (number := float(value)).is_integer() else number
    except (TypeError, ValueError):
        return None
