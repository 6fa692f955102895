"""A graphical model in the form that is easy to draw from: each column given a few earlier ones."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from synthstat.core.types import Array, Rng
from synthstat.privacy.curator import Clique
from synthstat.privacy.libraries import library


class Network:
    """The distribution whose logarithm is the sum of the `potentials`, which cover all columns."""

    def __init__(self, sizes: Sequence[int], potentials: Mapping[Clique, Array]) -> None:
        from scipy.special import logsumexp

        self._sizes, factors = sizes, list(potentials.items())
        self._chances: dict[int, tuple[Clique, Array]] = {}  # children come before their parents
        for column, family in eliminate(sizes, potentials):
            own = [spread(table, clique, family) for clique, table in factors if column in clique]
            joint = reduce(np.add, own)
            rest = logsumexp(joint, axis=family.index(column), keepdims=True)
            self._chances[column] = family, np.exp(joint - rest)
            factors = [factor for factor in factors if column not in factor[0]]
            factors.append((_without(family, column), rest.squeeze(family.index(column))))

    def shares(self, clique: Clique) -> Array:
        """The model's table of these columns, which sums to 1."""
        needed, operands = set(clique), list[object]()
        for column, (family, chances) in self._chances.items():
            if column in needed:
                needed.update(family)
                operands += [chances, family]
        return library("opt_einsum").contract(*operands, clique, optimize="greedy")

    def draw(self, size: int, rng: Rng) -> Array:
        """Classes by column and row. Each occurs about as often as its chance earns."""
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
    """Each column in turn, cheapest first, with the columns that are tied by summing it out."""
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
    """The table with an axis of length 1 for each further column."""
    return np.expand_dims(table, [i for i, column in enumerate(wider) if column not in clique])


def _without(family: Clique, column: int) -> Clique:
    return tuple(other for other in family if other != column)


def _evenly_spaced(group: Array, rng: Rng) -> Array:
    """Uniform numbers in random order, which within each group are a systematic sample."""
    order, counts = np.lexsort((rng.random(len(group)), group)), np.bincount(group)
    rank = np.empty(len(group))
    rank[order] = np.arange(len(group)) - (counts.cumsum() - counts)[group[order]]
    return (rank + rng.random(len(counts))[group]) / counts[group]
