"""Models that tell synthetic rows from original ones. Each is fitted as it is made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from synthstat.core.data.variables import Variable
from synthstat.core.types import Array, Rng

_LEAVES = 100
_MINBUCKET = 5
_MOST_BOOSTED_LEVELS = 255
_PLACES = 1 << 31


@dataclass(frozen=True, repr=False)
class Feature:
    """A column of the stacked tables, as in `Variable.features`."""

    place: Array
    value: Array
    has_levels: bool

    @classmethod
    def stacked(cls, variable: Variable, tables: Sequence[int]) -> "Feature":
        place, value = map(
            np.concatenate, zip(*(variable.features[t] for t in tables), strict=True)
        )
        return cls(place, value, variable.kind.has_levels)

    def take(self, rows: Array) -> "Feature":
        return replace(self, place=self.place[rows], value=self.value[rows])

    @cached_property
    def ranks(self) -> Array:
        """Dense codes, with gaps and special codes above all numbers."""
        if self.has_levels:
            return np.unique(self.place, return_inverse=True)[1]
        return np.unique(
            np.where(self.place, self.value.max() + self.place, self.value), return_inverse=True
        )[1]


class Classifier(Protocol):
    def scores(self, features: Sequence[Feature]) -> Array:
        """The probability of being synthetic, for the fitted rows or a rearrangement of them."""


class LogitDesign:
    """A constant, main effects and, for order 1, all products of two columns."""

    def __init__(self, features: Sequence[Feature], order: int) -> None:
        self._terms = [
            t for ways in range(1, order + 2) for t in combinations(range(len(features)), ways)
        ]
        # A category's commonest level is left out, which keeps the matrix sparse.
        self._baselines = [np.bincount(f.place).argmax() if f.has_levels else -1 for f in features]
        keys = (np.unique(self._keys(features, term)[0]) for term in self._terms)
        self._used = [found[found >= 0] for found in keys]
        self.width = 1 + sum(map(len, self._used))

    def _keys(self, features: Sequence[Feature], term: tuple[int, ...]) -> tuple[Array, Array]:
        size = len(features[0].place)
        key = np.zeros(size, np.int64)
        value = np.ones(size)
        is_baseline = np.zeros(size, bool)
        for i in term:
            key, value = key * _PLACES + features[i].place, value * features[i].value
            is_baseline = is_baseline | (features[i].place == self._baselines[i])
        return np.where(is_baseline, -1, key), value

    def matrix(self, features: Sequence[Feature]) -> csr_array:
        size, start = len(features[0].place), 1
        entries = [(np.arange(size), np.zeros(size, np.int64), np.ones(size))]
        for term, used in zip(self._terms, self._used, strict=True):
            key, value = self._keys(features, term)
            rows = np.flatnonzero(np.isin(key, used))
            entries.append((rows, start + np.searchsorted(used, key[rows]), value[rows]))
            start += len(used)
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        return csr_array((values, (rows, columns)), shape=(size, self.width))

    def independent(self, features: Sequence[Feature]) -> Array:
        from synthstat.kernels.regression import independent_columns

        return np.flatnonzero(independent_columns(self.matrix(features), 1e-9))


class Logit:
    def __init__(
        self, features: Sequence[Feature], y: Array, design: LogitDesign, kept: Array
    ) -> None:
        from synthstat.kernels.regression import Binomial, minimise

        self._design, self._kept = design, kept
        family = Binomial(design.matrix(features)[:, kept], y, np.ones(len(y)))
        family.ridge = 1e-12  # as good as none, yet a separated fit stays finite
        self._parameters = minimise(family, enough=1e-8).parameters

    def scores(self, features: Sequence[Feature]) -> Array:
        return expit(self._design.matrix(features)[:, self._kept] @ self._parameters)


class Tree:
    """Grown without pruning to leaves of a hundredth of the rows.

    Pruning would stop at the root wherever the margins agree, and call any synthesis perfect.
    """

    def __init__(self, features: Sequence[Feature], y: Array, rng: Rng) -> None:
        from synthstat.kernels.trees import Limits, Problem, grow_tree

        codes, minbucket = self._codes(features), _leaf_size(y)
        ordered = np.array([not feature.has_levels for feature in features])
        problem = Problem(
            codes, np.arange(len(codes)), codes.max(axis=1).astype(np.int64) + 1, ordered, y, 0
        )
        limits = Limits(minbucket, 2 * minbucket, 0.0, len(codes), -1.0)
        self._tree, self._rng = grow_tree(problem, np.arange(len(y)), limits, rng), rng
        self._share = np.zeros(len(y))
        for rows in self._tree.leaves():
            self._share[rows] = y[rows].mean()

    def _codes(self, features: Sequence[Feature]) -> Array:
        return np.array([feature.ranks for feature in features], np.uint32)

    def scores(self, features: Sequence[Feature]) -> Array:
        rows = np.arange(len(self._share), dtype=np.uint32)
        return self._share[self._tree.donors(self._codes(features), rows, self._rng)]


class Boosting:
    def __init__(self, features: Sequence[Feature], y: Array, rng: Rng) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        x = self._matrix(features)
        self._model = HistGradientBoostingClassifier(
            max_iter=50,
            max_leaf_nodes=16,
            min_samples_leaf=_leaf_size(y),
            categorical_features=np.array([f.has_levels for f in features])
            & (x.max(axis=0) < _MOST_BOOSTED_LEVELS),
            early_stopping=False,
            random_state=int(rng.integers(2**31)),
        ).fit(x, y)

    def _matrix(self, features: Sequence[Feature]) -> Array:
        return np.column_stack([feature.ranks for feature in features])

    def scores(self, features: Sequence[Feature]) -> Array:
        return self._model.predict_proba(self._matrix(features))[:, 1]


def _leaf_size(y: Array) -> int:
    return max(_MINBUCKET, len(y) // _LEAVES)
