"""Columns that point to another member of the group, such as the number of one's spouse.

The models draw only whether that person lives in the group. Who it is gets settled once the group
is whole, by a conditional logit of the pairs that the original has.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from synthstat.backends.grouped.levels import Part, internal, places_in
from synthstat.core.data.codecs import Cells, Codec, Kind
from synthstat.core.data.column import Column
from synthstat.core.data.grouping import EVIDENCE, first_rows
from synthstat.core.data.table import shared_codes
from synthstat.core.types import Array, Name, Rng
from synthstat.core.units import FEW, MANY, count_units

_LARGEST_GROUP = 100
_MOST_PAIRS = 100_000  # that are learnt from
_MOST_VALUES = 20
_SWEEPS = 4
_IMPOSSIBLE = 0.02  # times the pairs that chance would give


class Pointer(NamedTuple):
    """The column `name` holds the `target` of a member. The models see `inside` for any of them."""

    name: Name
    target: Name
    inside: object
    outside: object  # the commonest other value

    @property
    def offset(self) -> str:
        """This names the column that has the rows from each member to the one pointed at."""
        return internal("offset of", repr(self.name))

    def states(self, codec: Codec) -> tuple[Cells, Cells]:
        cells = codec.convert(pd.Series([self.inside, self.outside], dtype=object))[0]
        return cells[np.array([0])], cells[np.array([1])]


def find_pointers(
    frame: pd.DataFrame, parents: Array, roots: Array, member: Name, free: Collection[Name]
) -> Iterator[tuple[Pointer, Array, pd.Series]]:
    """Yield each pointer, the rows that it points to or -1, and the column for the models."""
    if np.bincount(parents).max() > _LARGEST_GROUP:
        return
    plain = [name for name in frame if frame[name].dtype.kind not in "bmM"]
    targets = [n for n in plain if n == member or (_is_whole(frame[n]) and frame[n].is_unique)]
    found: set[Name] = set()
    for target, name in product(targets, plain):
        is_like = frame[name].iloc[:2000].isin(frame[target].iloc[:2100]).any()
        if name in found or name not in free or name in targets or not is_like:
            continue
        numbers, values = shared_codes(frame[target], frame[name])
        base = max(numbers.max(), values.max()) + 1
        rows = pd.Index(parents * base + numbers).get_indexer(pd.Index(parents * base + values))
        is_inside, is_self = rows >= 0, rows == np.arange(len(rows))
        by_chance = (1 / np.bincount(parents)[parents[is_inside]]).sum()
        is_valid = is_inside.sum() >= 0.95 * np.isin(values, numbers).sum()
        is_valid &= len(np.unique(values[is_inside])) > 2
        if is_valid and by_chance >= EVIDENCE / 2 and is_self.sum() <= 0.05 * by_chance:
            found.add(name)
            values = np.where(is_inside, base, values)
            is_code = count_units(values, roots)[values] >= FEW
            column = frame[name].take(first_rows(values)[values]).reset_index(drop=True)
            column = column if is_code.all() else column.mask(~is_code)
            others = column[~is_inside].value_counts().index  # a gap would say that there is nobody
            inside, outside = column[is_inside].iloc[0], next(iter(others), None)
            yield Pointer(name, target, inside, outside), np.where(is_self, -1, rows), column


def _is_whole(column: pd.Series) -> bool:
    return not column.hasnans and not (column.dtype.kind == "f" and (column % 1).any())


class _Pairs:
    """Some members, each with every other member of their group."""

    def __init__(self, parents: Array, members: Array) -> None:
        sizes = np.bincount(parents)
        self.places, first = places_in(sizes), (sizes.cumsum() - sizes)[parents[members]]
        sizes = sizes[parents[members]]
        one, other = np.repeat(members, sizes), np.repeat(first, sizes) + places_in(sizes)
        self.one, self.other = one[one != other], other[one != other]


@dataclass(frozen=True, repr=False)
class Matching:
    """The log odds of a pair are a sum over its features, each of which has a table."""

    pointer: Pointer
    columns: tuple[Column, ...]
    edges: Mapping[Name, Array]  # of the differences between two members' numbers
    tables: tuple[Array, ...]
    is_mutual: bool

    @classmethod
    def fit(
        cls, pointer: Pointer, columns: Sequence[Column], real: Part, rows: Sequence[Array]
    ) -> Self:
        """`rows` has the rows that each earlier pointer points to, and last those of this one."""
        *earlier, targets = rows
        members = np.flatnonzero(targets >= 0)
        is_mutual = (targets[targets[members]] == members).mean() > 0.95
        sizes = np.bincount(real.parents)[real.parents[members]]
        pairs = _Pairs(real.parents, members[:: 1 + sizes.sum() // _MOST_PAIRS])
        is_true, edges = targets[pairs.one] == pairs.other, {}
        used = tuple(c for c in columns if c.kind is not Kind.CATEGORY or c.n_codes <= _MOST_VALUES)
        for column in (column for column in used if column.n_codes > _MOST_VALUES):
            gaps = _differences(column, real, pairs)
            if len(true := gaps[is_true & ~np.isnan(gaps)]) >= 10 * MANY:
                tail = max(0.003, FEW / len(true))
                cuts = np.quantile(true, np.linspace(tail, 1 - tail, 12))
                edges[column.name] = np.unique(cuts + np.sign(cuts - np.median(true)) * 1e-6)
        unfitted = cls(pointer, used, edges, (), bool(is_mutual))
        features = list(unfitted._features(real, pairs, earlier))
        member = np.unique(pairs.one, return_inverse=True)[1]
        tables = [np.zeros(size) for _, size in features]
        scores, chance = np.zeros(len(member)), 1 / np.bincount(member)[member]
        for _ in range(_SWEEPS):
            for (cells, size), table in zip(features, tables, strict=True):
                odds = np.exp(scores)
                expected = np.bincount(cells, odds / np.bincount(member, odds)[member], size)
                change = np.log((np.bincount(cells, is_true, size) + 2) / (expected + 2))
                table += change
                scores += change[cells]
        for (cells, size), table in zip(features, tables, strict=True):
            expected = np.bincount(cells, chance, size)
            is_never = np.bincount(cells, is_true, size) < _IMPOSSIBLE * expected
            table[is_never & (expected >= FEW)] = -np.inf
        return cls(pointer, used, edges, tuple(tables), bool(is_mutual))

    def _features(
        self, part: Part, pairs: _Pairs, earlier: Sequence[Array]
    ) -> Iterator[tuple[Array, int]]:
        one, other = pairs.one, pairs.other
        for column in self.columns:
            if column.name in self.edges:
                edges, gaps = self.edges[column.name], _differences(column, part, pairs)
                yield np.where(np.isnan(gaps), 0, 1 + np.searchsorted(edges, gaps)), len(edges) + 2
            elif (size := column.n_codes) <= _MOST_VALUES:
                codes = column.codes(part.cells[column.name]).astype(np.int64)
                yield codes[one] * size + codes[other], size**2
        yield (other - one).clip(-4, 4) + 4, 9
        yield pairs.places[other].clip(max=4), 5
        for rows in earlier:
            yield (rows[one] == other) + 2 * (rows[other] == one), 4
        for first, second in product(earlier, repeat=2):  # such as the spouse of one's father
            reached = np.where(first[one] >= 0, second[first[one]], -1)
            yield (reached >= 0).astype(np.int64) + (reached == other), 3

    def draw(self, part: Part, is_inside: Array, earlier: Sequence[Array], rng: Rng) -> Array:
        """Give the row that each member points to, or -1 where nobody is a plausible match."""
        pairs, targets = _Pairs(part.parents, np.flatnonzero(is_inside)), np.full(part.size, -1)
        features = zip(self._features(part, pairs, earlier), self.tables, strict=True)
        scores = sum(
            (table[cells] for (cells, _), table in features), rng.gumbel(size=len(pairs.one))
        )
        is_possible = np.isfinite(scores)
        if self.is_mutual:
            is_possible &= is_inside[pairs.other] & (pairs.one < pairs.other)
        order = np.flatnonzero(is_possible)[np.argsort(scores[is_possible], kind="stable")]
        one, other = pairs.one[order], pairs.other[order]
        if not self.is_mutual:
            targets[one] = other  # the best comes last
            return targets
        while len(one):  # match the pairs that are the best for both
            best, ranks = np.full(part.size, -1), np.arange(len(one))
            np.maximum.at(best, np.append(one, other), np.append(ranks, ranks))
            won = (best[one] == ranks) & (best[other] == ranks)
            targets[one[won]], targets[other[won]] = other[won], one[won]
            are_free = (targets[one] < 0) & (targets[other] < 0)
            one, other = one[are_free], other[are_free]
        return targets


def _differences(column: Column, part: Part, pairs: _Pairs) -> Array:
    cells = part.cells[column.name]
    values = np.where(column.is_on_scale(cells), cells.values, np.nan)
    return values[pairs.other] - values[pairs.one]
