"""Ways to describe a column's values more coarsely, as labels."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.binning import quantile_groups
from synthstat.core.data.codecs import Cells, Kind, Numbers, codec_for
from synthstat.core.errors import PlanError, as_values
from synthstat.core.types import Array, Name
from synthstat.sdc.numeric_column import Line

_SLACK = 0.05  # the share of a class's rows that a cut may move by, to be round


class Coding(NamedTuple):
    """Each row's place among the labels, or -1 for a gap."""

    codes: Array
    labels: list[Any]

    def merged(self, new: Sequence[object]) -> "Coding":
        """With a new label for each old one. Those that get the same become one."""
        place = {label: i for i, label in enumerate(dict.fromkeys(new))}
        return Coding(np.array([*map(place.get, new), -1])[self.codes], list(place))

    def to_categorical(self, ordered: bool = False) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes, self.labels, ordered=ordered)


def exact(column: pd.Series) -> Coding:
    """A label for each value that occurs, in the column's own order."""
    codec = codec_for(column)
    values, codes = np.unique(codec.cells.values[~codec.cells.missing], return_inverse=True)
    by_row = np.full(len(column), -1)
    by_row[~codec.cells.missing] = codes
    return Coding(by_row, codec.decode(Cells(values, np.zeros(len(values), bool))).tolist())


def as_text(value: object) -> str:
    """Numbers are spelt alike whatever their dtype, and dates without a needless midnight."""
    if not isinstance(value, float | np.floating):
        return str(value).removesuffix(" 00:00:00")
    number = float(value)
    is_single = number % 1 and float(np.float32(number)) == number
    return np.format_float_positional(np.float32(number) if is_single else number, trim="-")


def span_label(labels: Sequence[object], first: int, last: int) -> Any:
    """For a run of ordered levels. One at either end is named without its extreme."""
    if first == last:
        return labels[first]
    low, high = as_text(labels[first]), as_text(labels[last])
    if first == 0:
        return "any value" if last == len(labels) - 1 else f"up to {high}"
    return f"{low} or above" if last == len(labels) - 1 else f"{low} to {high}"


def by_mapping(name: Name, values: Coding, groups: object, option: str) -> Coding:
    """`groups` lists the members of each new label. Other values keep their own."""
    if not isinstance(groups, Mapping):
        raise PlanError(f"`{option}` must be a dictionary from each new label to its old ones.")
    new, seen = list(values.labels), set[int]()
    for label, members in groups.items():
        wanted = set(map(as_text, as_values(members)))
        found = {i for i, old in enumerate(values.labels) if as_text(old) in wanted}
        if seen & found:
            raise PlanError(f"`{option}` puts a value of {name!r} in two groups. Choose one.")
        seen |= found
        for position in found:
            new[position] = label
    if not seen:
        raise PlanError(f"`{option}` lists no value that {name!r} has. Check the spelling.")
    return values.merged(new if len(set(map(type, new))) < 2 else list(map(as_text, new)))


def by_breaks(line: Line, breaks: Array) -> Coding:
    """Intervals closed on the left, and open at both ends so that no extreme is shown.

    Each `cont_na` code is a label of its own, after them.
    """
    texts = list(map(as_text, line.codec.decode(Cells(breaks, np.zeros(len(breaks), bool)))))
    inner = [f"{low} to <{high}" for low, high in pairwise(texts)]
    labels = [f"<{texts[0]}", *inner, f"{texts[-1]}+"] if texts else ["any value"]
    is_code = ~line.codec.cells.missing
    is_code[line.rows] = False
    special = exact(line.codec.decode(line.codec.cells[is_code]))
    codes = np.full(len(is_code), -1)
    codes[line.rows] = np.searchsorted(breaks, line.values, side="right")
    codes[is_code] = len(labels) + special.codes
    return Coding(codes, [*labels, *map(as_text, special.labels)])


def given_breaks(line: Line, breaks: object, option: str) -> Array:
    found = line.parse(as_values(breaks), option)
    if not len(found) or (found[1:] <= found[:-1]).any():
        raise PlanError(f"`{option}` must list cut points for {line.name!r} in rising order.")
    return found


def quantile_breaks(line: Line, groups: int) -> Array:
    """Round cut points between classes of about equal size."""
    ordered = np.sort(line.values)
    starts = np.flatnonzero(np.diff(quantile_groups(ordered, groups))) + 1
    sizes = np.diff(starts, prepend=0, append=len(ordered))
    slack = (_SLACK * np.minimum(sizes[:-1], sizes[1:])).astype(int)
    windows = zip(ordered[starts + slack], ordered[starts - 1 - slack], strict=True)
    return np.unique(np.array([line.roundest(*window) for window in windows], ordered.dtype))


def even_breaks(line: Line, width: float, option: str) -> Array:
    """The multiples of `width` on either side of each value, without the outermost two."""
    is_whole = isinstance(line.codec, Numbers) and line.codec.is_whole
    if line.codec.kind is not Kind.NUMBER or not width > 0 or (is_whole and width % 1):
        raise PlanError(f"In `{option}`, {line.name!r} cannot have a width of {width}. Give cuts.")
    counts = np.unique(np.floor(np.round(line.values / width, 9)))
    breaks = np.round(np.union1d(counts, counts + 1)[1:-1] * width, 12)
    return breaks.astype(line.values.dtype)
