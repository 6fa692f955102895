"""A graphical model in the form that is easy to draw from: each column given a few earlier ones."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array, Rng
from synthstat.privacy.curator import Clique
from synthstat.privacy.libraries import library

_LEAST_LOG = -60  # smaller chances would end in subnormal floats, which are very slow


class _Stage(NamedTuple):
    """One column is summed out. Its family's table has a row for each of that column's classes."""

    column: int
    parents: Clique
    cells: list[tuple[slice, Array]]  # each factor's place, and its cell for each of the family's
    message: slice  # the place of the factor that this stage leaves for a later one


class Elimination:
    """Sums the columns out one by one, which gives a model's tables (belief propagation).

    The tables of all the `cliques` lie end to end in one vector, and the messages follow them.
    """

    def __init__(self, sizes: Sequence[int], cliques: Sequence[Clique]) -> None:
        self._sizes, self._end, self.stages = sizes, 0, list[_Stage]()
        self._places = {clique: self._new_place(clique) for clique in cliques}
        self._known, factors = self._end, list(self._places.items())
        for column, family in eliminate(sizes, cliques):
            parents = _without(family, column)
            cells = [
                (place, self._cells(clique, column, parents))
                for clique, place in factors
                if column in clique
            ]
            self.stages.append(_Stage(column, parents, cells, self._new_place(parents)))
            factors = [factor for factor in factors if column not in factor[0]]
            factors.append((parents, self.stages[-1].message))

    def _new_place(self, clique: Clique) -> slice:
        start = self._end
        self._end += math.prod(self._shape(clique))
        return slice(start, self._end)

    def _shape(self, clique: Clique) -> list[int]:
        return [self._sizes[i] for i in clique]

    def _cells(self, clique: Clique, column: int, parents: Clique) -> Array:
        family = tuple(sorted((column, *parents)))
        numbers = np.arange(math.prod(self._shape(clique))).reshape(self._shape(clique))
        cells = np.broadcast_to(spread(numbers, clique, family), self._shape(family))
        return np.moveaxis(cells, family.index(column), 0).flatten()

    def joined(self, tables: Iterable[Array]) -> Array:
        return np.concatenate([table.ravel() for table in tables])

    def split(self, vector: Array) -> dict[Clique, Array]:
        return {c: vector[place].reshape(self._shape(c)) for c, place in self._places.items()}

    def chances(self, potentials: Array) -> list[Array]:
        """Give, for each stage, the chances of its column's classes in each cell of its parents."""
        logs, found = np.append(potentials, np.zeros(self._end - self._known)), []
        for stage in self.stages:
            joint = reduce(iadd, (logs[place].take(cells) for place, cells in stage.cells))
            joint = joint.reshape(self._sizes[stage.column], -1)
            top = joint.max(axis=0)
            chances = np.exp((joint - top).clip(min=_LEAST_LOG))
            total = chances.sum(axis=0)
            logs[stage.message] = top + np.log(total)
            found.append(chances / total)
        return found

    def shares(self, potentials: Array) -> Array:
        """Give the model's table of each clique, laid out as the potentials are."""
        shares = np.ones(self._end)
        for stage, chances in zip(self.stages[::-1], self.chances(potentials)[::-1], strict=True):
            joint = (chances * shares[stage.message]).ravel()
            for place, cells in stage.cells:
                shares[place] = np.bincount(cells, joint)
        return shares[: self._known]


class Network:
    """The distribution whose logarithm is the sum of the `potentials`, which cover all columns."""

    def __init__(self, sizes: Sequence[int], potentials: Mapping[Clique, Array]) -> None:
        self._sizes, model = sizes, Elimination(sizes, list(potentials))
        self._chances: dict[int, tuple[Clique, Array]] = {}  # children come before their parents
        found = model.chances(model.joined(potentials.values()))
        for stage, chances in zip(model.stages, found, strict=True):
            family = (stage.column, *stage.parents)
            self._chances[stage.column] = family, chances.reshape([sizes[i] for i in family])

    def shares(self, clique: Clique) -> Array:
        """Give the model's table of these columns, which sums to 1."""
        needed, operands = set(clique), list[object]()
        for column, (family, chances) in self._chances.items():
            if column in needed:
                needed.update(family)
                operands += [chances, family]
        return library("opt_einsum").contract(*operands, clique, optimize="greedy")

    def draw(self, size: int, rng: Rng) -> Array:
        """Draw classes by column and row. Each occurs about as often as its chance earns."""
        codes = np.zeros((len(self._sizes), size), np.int64)
        for column, (family, chances) in reversed(self._chances.items()):
            group, width = np.zeros(size, np.int64), self._sizes[column]
            for parent in _without(family, column):
                group = group * self._sizes[parent] + codes[parent]
            below = np.moveaxis(chances, family.index(column), -1).cumsum()  # 1 for each group
            cell = np.searchsorted(below, group + _evenly_spaced(group, rng), side="right")
            codes[column] = (cell - group * width).clip(0, width - 1)
        return codes


def eliminate(sizes: Sequence[int], cliques: Iterable[Clique]) -> Iterator[tuple[int, Clique]]:
    """Yield each column, cheapest first, with the columns that are tied by summing it out."""
    families = {column: {column} for column in range(len(sizes))}
    for clique in cliques:
        for column in clique:
            families[column].update(clique)
    while families:
        column = min(families, key=lambda i: math.prod(sizes[j] for j in families[i]))
        family = families.pop(column)
        for other in family - {column}:
            families[other] = (families[other] | family) - {column}
        yield column, tuple(sorted(family))


def cells_in_model(sizes: Sequence[int], cliques: Iterable[Clique]) -> int:
    return sum(math.prod(sizes[i] for i in family) for _, family in eliminate(sizes, cliques))


def spread(table: Array, clique: Clique, wider: Clique) -> Array:
    """Give the table an axis of length 1 for each further column."""
    return np.expand_dims(table, [i for i, column in enumerate(wider) if column not in clique])


def _without(family: Clique, column: int) -> Clique:
    return tuple(other for other in family if other != column)


def _evenly_spaced(group: Array, rng: Rng) -> Array:
    """Draw uniform numbers in random order, which within each group are a systematic sample."""
    order, counts = np.lexsort((rng.random(len(group)), group)), np.bincount(group)
    rank = np.empty(len(group))
    rank[order] = np.arange(len(group)) - (counts.cumsum() - counts)[group[order]]
    return (rank + rng.random(len(counts))[group]) / counts[group]
