"""One column across several tables, on a common footing whatever its dtypes were."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.binning import edges_passed
from synthstat.core.data.codecs import Kind, Labels, codec_for
from synthstat.core.data.dtypes import simplify
from synthstat.core.errors import DataError
from synthstat.core.expressions.values import Mismatch, Type, Value, as_date, as_number, from_series
from synthstat.core.types import Array, Name

_DAY = np.timedelta64(1, "D")
_TRUTHS = {"true": 1.0, "false": 0.0}


class Classes(NamedTuple):
    codes: list[Array]  # by table, each from 0
    labels: list[str]

    def narrowed(self) -> "Classes":
        """In the least memory, for counting only: arithmetic on such codes would overflow."""
        dtype = np.min_scalar_type(len(self.labels))
        return Classes([codes.astype(dtype) for codes in self.codes], self.labels)

    def take(self, rows: Sequence[Array]) -> "Classes":
        """Some rows of each table."""
        return Classes([codes[r] for codes, r in zip(self.codes, rows, strict=True)], self.labels)


class _Positions(Sequence[Array]):
    """Positions among some levels, by table. They are floats only while in use, to save memory."""

    def __init__(self, codes: list[Array], levels: int) -> None:
        self.codes, self.floats = codes, np.append(np.arange(levels), np.nan)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, table: int | slice) -> Any:
        if isinstance(table, slice):
            return _Positions(self.codes[table], len(self.floats) - 1)
        return self.floats[self.codes[table]]


@dataclass(frozen=True, repr=False)
class Variable:
    """`parts` has an array of floats for each table, with NaN for a gap.

    They are numbers, days for dates and durations, or positions among the `levels`.
    """

    name: Name
    kind: Kind
    parts: Sequence[Array]
    levels: tuple[object, ...] = ()
    cont_na: tuple[float, ...] = ()

    @property
    def is_nominal(self) -> bool:
        """Whether its values have no order. Any two levels have one."""
        return self.kind is Kind.CATEGORY and len(self.levels) > 2

    @cached_property
    def regular(self) -> Sequence[Array]:
        """The parts with `cont_na` codes as gaps."""
        if not self.cont_na:
            return self.parts
        return [np.where(np.isin(part, self.cont_na), np.nan, part) for part in self.parts]

    @cached_property
    def ranks(self) -> tuple[Array, list[Array]]:
        """Some values in order, with NaN last, and each table's positions among them.

        They are all that occur, and any levels that do not. Work on these is far quicker.
        """
        if isinstance(self.parts, _Positions):
            return self.parts.floats, self.parts.codes
        found = [pd.factorize(part, use_na_sentinel=False) for part in self.parts]
        distinct = [own + 0.0 for _, own in found]  # which makes one of the two zeros
        values, ranks = np.unique(np.concatenate([*distinct, [np.nan]]), return_inverse=True)
        ranks = ranks.astype(np.min_scalar_type(len(values)))
        own = np.split(ranks, np.cumsum([*map(len, distinct)]))
        return values, [own[table][codes] for table, (codes, _) in enumerate(found)]

    def frequencies(self) -> tuple[Array, Array]:
        """The `ranks` that are regular values, and how many rows of each table have each."""
        values, places = self.ranks
        regular = np.flatnonzero(~np.isnan(values) & ~np.isin(values, self.cont_na))
        return regular, np.array([np.bincount(p, minlength=len(values))[regular] for p in places])

    def at(self, table: int, rows: Array | slice) -> Array:
        """Some of a part, without the cost of the whole."""
        if isinstance(self.parts, _Positions):
            return self.parts.floats[self.parts.codes[table][rows]]
        return self.parts[table][rows]

    def present(self, tables: slice = slice(None)) -> Array:
        values = np.concatenate(self.regular[tables])
        return values[~np.isnan(values)]

    def classes(self, edges: Array | None = None) -> Classes:
        """The levels, or the intervals between the edges; then each `cont_na` code; then gaps."""
        edges = np.empty(0) if edges is None else edges
        labels = list(map(str, self.levels)) if self.kind.has_levels else self._intervals(edges)
        first, labels = len(labels), [*labels, *(f"code {c:g}" for c in self.cont_na), "missing"]
        if self.kind.has_levels and isinstance(self.parts, _Positions):
            return Classes([codes.astype(np.int32) for codes in self.parts.codes], labels)

        def coded(part: Array) -> Array:
            codes = part.copy() if self.kind.has_levels else edges_passed(edges, part)
            for number, code in enumerate(self.cont_na, first):
                codes[part == code] = number
            codes[np.isnan(part)] = len(labels) - 1
            return codes.astype(np.int32, copy=False)

        return Classes(list(map(coded, self.parts)), labels)

    def _intervals(self, edges: Array) -> list[str]:
        """Open at the ends, so that no extreme value is shown."""
        if self.kind is Kind.DATE:
            texts = [str(np.datetime64(int(edge // 1), "D")) for edge in edges]
        else:
            texts = [f"{edge:.6g}" if abs(edge) < 1e4 else f"{edge:,.0f}" for edge in edges]
        if not texts:
            return ["any value"]
        inner = [f"{low} to <{high}" for low, high in pairwise(texts)]
        return [f"<{texts[0]}", *inner, f"≥{texts[-1]}"]

    @cached_property
    def features(self) -> list[tuple[Array, Array]]:
        """For each table, each row's one place in a design matrix, and the value that goes there.

        A number's place is 0 and its value a z-score by the first table; a level, a code or a gap
        has its own place and the value 1.
        """
        places = self.classes().codes
        if self.kind.has_levels:
            return [(place, np.ones(len(place))) for place in places]
        basis = next(
            (v for v in (self.present(slice(1)), self.present()) if len(v) and np.ptp(v)),
            np.zeros(1),
        )
        scores = [(part - basis.mean()) / (basis.std() or 1) for part in self.regular]
        return [(p, np.where(p == 0, z, 1.0)) for p, z in zip(places, scores, strict=True)]


def pool(name: Name, columns: Sequence[pd.Series], cont_na: Sequence[object] = ()) -> Variable:
    """The first column decides the kind. Raises `DataError` if another cannot be read that way."""
    lead = simplify(columns[0])[0]
    if lead.dtype.kind not in "iufmM" or lead.isna().all():
        if lead.isna().all() and len(columns) > 1:  # it has no say in the kind
            rest = pool(name, columns[1:], cont_na)
            parts = [np.full(len(lead), np.nan), *rest.parts]
            return Variable(name, rest.kind, parts, rest.levels, rest.cont_na)
        if lead.dtype.kind not in "iufmM":
            return _pool_labels(name, columns)
    kind = {"M": Kind.DATE, "m": Kind.DURATION}.get(lead.dtype.kind, Kind.NUMBER)
    values = [from_series(column) for column in (*columns, pd.Series(cont_na, dtype=object))]
    try:
        *parts, codes = (_on_scale(value, kind, values[0]) for value in values)
    except Mismatch:
        raise DataError(
            f"The column {name!r} is a {kind} in one table, and not in another."
        ) from None
    for column, part in zip(columns, parts, strict=True):
        if (lost := np.isnan(part).sum()) and lost > _gaps(column):
            raise DataError(f"The column {name!r} has text or infinite values among its numbers.")
    return Variable(name, kind, parts, cont_na=tuple(np.unique(codes[~np.isnan(codes)])))


def _gaps(column: pd.Series) -> int:
    """An Arrow column may hold NaN without calling it missing."""
    return int(simplify(column)[0].isna().sum())


def _on_scale(value: Value, kind: Kind, lead: Value) -> Array:
    if kind is Kind.DATE and value.type is not Type.GAP:
        value = as_date(value, lead.zone)
        return np.where(value.missing, np.nan, (value.data - np.datetime64(0, "D")) / _DAY)
    value = as_number(value)
    return np.where(value.missing, np.nan, value.data)


def _pool_labels(name: Name, columns: Sequence[pd.Series]) -> Variable:
    """A label that the first table lacks counts by what it spells: "1", 1.0 and True are one."""
    coded = [_labels_and_codes(column.rename(name)) for column in columns]
    levels = list(coded[0][0])
    position = {label: i for i, label in enumerate(levels)}
    for labels, _ in coded:
        if new := [label for label in labels if label not in position]:
            by_meaning = {_meaning(label): i for i, label in enumerate(levels)}
            for label in new:
                position[label] = by_meaning.setdefault(_meaning(label), len(levels))
                if position[label] == len(levels):
                    levels.append(label)
    codes = [_moved(own, [*map(position.get, labels)], len(levels)) for labels, own in coded]
    parts = _Positions(codes, len(levels))
    is_ordered = isinstance(columns[0].dtype, pd.CategoricalDtype) and columns[0].cat.ordered
    return Variable(name, Kind.ORDINAL if is_ordered else Kind.CATEGORY, parts, tuple(levels))


def _moved(codes: Array, places: list[Any], gap: int) -> Array:
    """Give each code's place, and `gap` for -1."""
    dtype = np.min_scalar_type(gap)
    if places == [*range(len(places))]:  # the usual case, and far quicker
        return np.minimum(codes.astype(dtype), gap)
    return np.array([*places, gap], dtype).take(codes)


def _labels_and_codes(column: pd.Series) -> tuple[list[object], Array]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return list(column.cat.categories), column.cat.codes.to_numpy()
    codec = codec_for(column)
    if isinstance(codec, Labels):
        return list(codec.levels), np.where(codec.cells.missing, -1, codec.cells.values)
    codes, labels = pd.factorize(column, sort=True)
    return labels.tolist(), codes


def _meaning(label: object) -> object:
    if not isinstance(label, str):
        return label if isinstance(label, int | float | np.number | np.bool_) else str(label)
    for read in (int, float, lambda text: _TRUTHS[text.lower()]):
        try:
            return read(label) if label.lower() != "nan" else label
        except (ValueError, KeyError):
            continue
    return label
