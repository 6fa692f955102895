"""A Gaussian copula with empirical margins, for columns of any type.

Each column is a step function of a latent normal variable. A numeric column with gaps or special
values has two: one for the state of its cells, and one for its regular values.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthstat.core.data.codecs import Cells, Kind
from synthstat.core.data.column import REGULAR
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.base import JointMethod, JointSampler
from synthstat.methods.joint import numeric_block
from synthstat.methods.predictors import Predictors
from synthstat.methods.traits import Traits

_TERMS = 60
_ORDERING_ROUNDS = 4
_GIBBS_SWEEPS = 15
_FAR = 8.0  # as good as infinite, in standard deviations


@dataclass(frozen=True)
class Copula(JointMethod):
    """Keep each column's distribution and the monotone part of each pair's association.

    It draws real values. Kept, given and earlier columns are conditioned on.
    """

    traits = Traits(uses_blas=True, takes_weights=True)

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        given, made = _margins(x), _margins(block)
        margins, weights = [*given, *made], block.weights_or_ones
        _order_levels(margins)
        scores = np.column_stack([margin.scores() for margin in margins])
        observed = numeric_block.pairwise_correlations(scores, weights)
        latent = latent_correlations(observed, np.array([m.hermite() for m in margins]))
        return _Latent(given, made, numeric_block.nearest_valid(latent))


class _Margin:
    """The classes of one latent variable, in the order of their intervals on its line."""

    def __init__(self, x: Predictors, name: Name, of_states: bool) -> None:
        self.column, self.of_states = x.table.columns[name], of_states
        self.is_nominal = of_states or self.column.kind is Kind.CATEGORY
        self._real = self._classes_of(x)
        self._known = self._real >= 0
        self._size = max(self.column.n_codes, 2 + len(self.column.specials))
        self._weights = x.weights_or_ones[self._known]
        self._mass = np.bincount(self._real[self._known], self._weights, self._size)
        self.arrange(np.arange(self._size))

    def _classes_of(self, x: Predictors) -> Array:
        """-1 where the cell has no place on this line."""
        name = self.column.name
        codes = x.table.codes_of(name)[x.rows].astype(np.int64)
        if self.column.kind is Kind.CATEGORY:
            return codes
        states = self.column.states(x.cells(name))
        return states if self.of_states else np.where(states == REGULAR, codes, -1)

    def arrange(self, key: Array) -> None:
        from scipy.special import ndtri

        present = np.flatnonzero(self._mass)
        self._order = present[np.argsort(key[present], kind="stable")]
        self._shares = self._mass[self._order] / (self._mass.sum() or 1)
        self._cuts = ndtri(self._shares.cumsum()[:-1].clip(max=1)).clip(-_FAR, _FAR)

    def arrange_by(self, values: Array) -> None:
        """Line the classes up by their means of these values, one for each original row."""
        sums = np.bincount(self._real[self._known], self._weights * values[self._known], self._size)
        self.arrange(sums / np.maximum(self._mass, 1e-300))

    def class_means(self, matrix: Array) -> Array:
        """Of each column, times the root of the class's share."""
        from scipy.sparse import csr_array

        members = csr_array(
            (self._weights, (self._real[self._known], np.flatnonzero(self._known))),
            shape=(self._size, len(matrix)),
        )
        return members @ matrix / np.sqrt(np.maximum(self._mass, 1e-300))[:, None]

    def _mean_scores(self) -> Array:
        density = np.pad(np.exp(-(self._cuts**2) / 2) / np.sqrt(2 * np.pi), 1)
        return -np.diff(density)[: len(self._shares)] / self._shares

    def scores(self) -> Array:
        """For each original row, the mean of the latent variable over its class's interval."""
        return self._by_class(self._mean_scores(), np.nan)[self._real]

    def _by_class(self, values: Array, otherwise: float) -> Array:
        table = np.full(self._size + 1, otherwise)
        table[self._order] = values
        return table

    def hermite(self) -> Array:
        """The standardised score as a series of orthonormal Hermite polynomials, from the first."""
        scores, terms = self._mean_scores(), np.zeros(_TERMS)
        jumps = np.diff(scores) * np.exp(-(self._cuts**2) / 2) / np.sqrt(2 * np.pi)
        before, current = np.zeros_like(self._cuts), np.ones_like(self._cuts)
        for k in range(1, _TERMS + 1):
            terms[k - 1] = jumps @ current / np.sqrt(k)
            before, current = current, (self._cuts * current - np.sqrt(k - 1) * before) / np.sqrt(k)
        return terms / (np.sqrt(self._shares @ scores**2) or 1)

    def intervals(self, x: Predictors) -> tuple[Array, Array]:
        """Where each row's latent value lies: anywhere, if its class has no interval."""
        classes, edges = self._classes_of(x), np.concatenate([[-_FAR], self._cuts, [_FAR]])
        if not self.is_nominal and len(self._order):  # a stratum may lack the very value
            nearest = np.searchsorted(self._order, classes).clip(max=len(self._order) - 1)
            classes = np.where(classes < 0, -1, self._order[nearest])
        count = len(self._order)
        low, high = self._by_class(edges[:count], -_FAR), self._by_class(edges[1:][:count], _FAR)
        return low[classes], high[classes]

    def classes_at(self, latent: Array) -> Array:
        order = self._order if len(self._order) else np.zeros(1, np.int64)
        return order[np.searchsorted(self._cuts, latent)]


def _margins(x: Predictors) -> list[_Margin]:
    margins = []
    for column in numeric_block.columns_of(x):
        margins.append(_Margin(x, column.name, of_states=False))
        if column.kind is not Kind.CATEGORY and column.states(x.cells(column.name)).any():
            margins.append(_Margin(x, column.name, of_states=True))
    return margins


def _order_levels(margins: Sequence[_Margin]) -> None:
    """Line up unordered levels along the direction in which the other columns tell them apart."""
    scores = np.nan_to_num(np.column_stack([margin.scores() for margin in margins]))
    for _ in range(_ORDERING_ROUNDS):
        for j, margin in enumerate(margins):
            if margin.is_nominal:
                scores[:, j] = 0
                direction = np.linalg.svd(margin.class_means(scores), full_matrices=False)[2][0]
                margin.arrange_by(scores @ direction)
                scores[:, j] = np.nan_to_num(margin.scores())


def latent_correlations(observed: Array, hermite: Array) -> Array:
    """Invert Mehler's formula by bisection, so that ties do not weaken the associations."""
    low, high = np.full_like(observed, -1), np.full_like(observed, 1)
    for _ in range(30):
        middle, implied = (low + high) / 2, np.zeros_like(observed)
        for terms in hermite.T[::-1]:
            implied = (implied + np.outer(terms, terms)) * middle
        is_short = implied < observed
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    latent = np.where(observed == 0, 0, (low + high) / 2)
    np.fill_diagonal(latent, 1)
    return latent


class _Latent:
    def __init__(self, given: list[_Margin], made: list[_Margin], correlations: Array) -> None:
        self._given, self._made, count = given, made, len(given)
        self._precision = np.linalg.inv(correlations[:count, :count])
        self._slopes = self._precision @ correlations[:count, count:]
        explained = correlations[count:, :count] @ self._slopes
        self._root = np.linalg.cholesky(correlations[count:, count:] - explained)

    def draw(self, x: Predictors, rng: Rng) -> list[Cells]:
        latent = rng.standard_normal((len(x), len(self._root))) @ self._root.T
        if self._given:
            latent += self._behind(x, rng) @ self._slopes
        drawn: list[Cells] = []
        for margin, line in zip(self._made, latent.T, strict=True):
            classes = margin.classes_at(line)
            if margin.of_states:
                drawn[-1][classes != REGULAR] = margin.column.cells_in(classes[classes != REGULAR])
            else:
                drawn.append(margin.column.cells_of(classes))
        return drawn

    def _behind(self, x: Predictors, rng: Rng) -> Array:
        """Latent values that lead to the given ones, by Gibbs sampling of a truncated normal."""
        intervals = [margin.intervals(x) for margin in self._given]
        latent = np.column_stack([_truncated_normal(*ends, rng) for ends in intervals])
        for _ in range(_GIBBS_SWEEPS if len(intervals) > 1 else 0):
            for j, (low, high) in enumerate(intervals):
                spread = self._precision[j, j] ** -0.5
                mean = latent[:, j] - latent @ self._precision[j] * spread**2
                drawn = _truncated_normal((low - mean) / spread, (high - mean) / spread, rng)
                latent[:, j] = mean + spread * drawn
        return latent


def _truncated_normal(low: Array, high: Array, rng: Rng) -> Array:
    from scipy.special import ndtr, ndtri

    side = np.where(low > 0, -1, 1)  # the lower tail is the one that floats resolve
    start, end = ndtr(side * low), ndtr(side * high)
    drawn = ndtri(start + (end - start) * rng.random(len(low)))
    return (side * drawn).clip(low, high)
