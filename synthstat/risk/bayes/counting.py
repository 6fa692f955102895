"""Evidence in closed form, from methods that draw real values within cells or leaves."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from synthstat.core.types import Array
from synthstat.risk.bayes.evidence import Rows

Labeller: TypeAlias = Callable[[Rows], Array]

_STRENGTHS = np.geomspace(1e-9, 1e6, 61)
_CONVINCING = 5  # the gain in log likelihood that it takes to doubt the leaves


class _Tally:
    """How often each key occurs. The first is -1, so that there always is one."""

    def __init__(self, keys: Array, weights: Array | None = None) -> None:
        self.keys, self.counts = np.unique(np.append(keys, -1), return_counts=True)
        if weights is not None:
            self.counts = np.bincount(np.searchsorted(self.keys, keys), weights, len(self.keys))

    def by(self, coarser: Callable[[Array], Array]) -> "_Tally":
        return _Tally(coarser(self.keys[1:]), self.counts[1:])

    def __getitem__(self, keys: Array) -> Array:
        order, found = np.argsort(keys), np.empty(len(keys), np.int64)  # in order is far quicker
        found[order] = np.searchsorted(self.keys, keys[order]).clip(max=len(self.keys) - 1)
        return np.where(self.keys[found] == keys, self.counts[found], 0)


class Leaves:
    """In a leaf, a value has the chance (count + strength * share) / (size + strength).

    The strength is fitted to the release. It is near 0 if these very leaves made it, and large if
    they explain nothing, so a wrong model gives no false certainty. With `weights`, by row of the
    original, a record counts as often as it is drawn.
    """

    def __init__(
        self,
        tables: Sequence[Rows],
        leaf_of: Labeller,
        value_of: Labeller,
        weights: Array | None = None,
    ) -> None:
        self._leaf_of, self._value_of = leaf_of, value_of
        real, *sets = tables
        self._weights = None if weights is None else weights / weights[real.rows].mean()
        own = None if self._weights is None else self._weights[real.rows]
        self._own_cell = np.full(real.table.size, -1 << 32)
        self._own_cell[real.rows] = cells = self._cells(real)
        made = list(map(self._cells, sets))
        self._counts = [_Tally(cells, own), *map(_Tally, made)]
        self._sizes = [counts.by(lambda cell: cell >> 32) for counts in self._counts]
        pooled = self._counts[1] if len(made) == 1 else _Tally(np.concatenate(made))
        drawn, times = pooled.keys[1:], pooled.counts[1:]
        self._shares, self._total = pooled.by(lambda cell: cell & 0xFFFFFFFF), max(times.sum(), 1)
        count, size, share = self._counts[0][drawn], self._sizes[0][drawn >> 32], self._share(drawn)
        fits = np.array([times @ np.log((count + a * share) / (size + a)) for a in _STRENGTHS])
        self._strength = _STRENGTHS[fits.argmax() if fits.max() - fits[0] > _CONVINCING else 0]
        self.unexplained = float(times @ (self._strength / (size + self._strength))) / self._total

    def _cells(self, rows: Rows) -> Array:
        """Give each row's leaf and value as the two halves of one number."""
        return (self._leaf_of(rows) << 32) + self._value_of(rows)

    def _share(self, cells: Array) -> Array:
        """Among the other synthetic rows: a row must not explain itself."""
        return np.maximum(self._shares[cells & 0xFFFFFFFF] - 1, 0.5) / self._total

    def log_likelihoods(self, guessed: Rows, owners: Array) -> Array:
        cell, own = self._cells(guessed), self._own_cell[owners[guessed.rows]]
        leaf = cell >> 32
        weight = 1.0 if self._weights is None else self._weights[owners[guessed.rows]]
        count = self._counts[0][cell] - weight * (own == cell) + self._strength * self._share(cell)
        size = self._sizes[0][leaf] - weight * (own >> 32 == leaf) + self._strength
        found = np.zeros((len(self._counts) - 1, len(owners)))
        for row, counts, sizes in zip(found, self._counts[1:], self._sizes[1:], strict=True):
            row[guessed.rows] = counts[cell] * np.log1p(weight / count) - sizes[leaf] * np.log1p(
                weight / size
            )
        return found


class Cells:
    """A saturated table with a Dirichlet `prior` in each cell (Reiter, Wang and Zhang 2014)."""

    def __init__(
        self, tables: Sequence[Rows], cell_of: Labeller, prior: float, proper: bool
    ) -> None:
        self._cell_of, self._prior, self._proper = cell_of, max(prior, 1e-12), proper
        self._counts = [_Tally(cell_of(table)) for table in tables]
        self._own_cell = np.full(tables[0].table.size, -2)
        self._own_cell[tables[0].rows] = cell_of(tables[0])

    def log_likelihoods(self, guessed: Rows, owners: Array) -> Array:
        cell = self._cell_of(guessed)
        others = (
            self._counts[0][cell] - (self._own_cell[owners[guessed.rows]] == cell) + self._prior
        )
        found = np.zeros((len(self._counts) - 1, len(owners)))
        for row, counts in zip(found, self._counts[1:], strict=True):
            drawn = counts[cell]
            row[guessed.rows] = (
                np.log1p(drawn / others) if self._proper else drawn * np.log1p(1 / others)
            )
        return found
