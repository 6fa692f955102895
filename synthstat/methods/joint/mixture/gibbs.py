"""Gibbs sampling of a mixture whose likelihood raises each row to the power of its weight.

Within a component the numbers are multivariate normal, and the categories are independent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from synthstat.core.crosstab import CrossTable, Groups
from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Rng
from synthstat.methods.joint.numeric_block import nearest_valid, pairwise_correlations

_PRIOR_ROWS = 0.1  # what the prior knows of a component's mean
_PRIOR_FREEDOM = 4  # beyond the number of columns
_PRIOR_SCATTER = 0.3  # times the overall covariance: a component is expected to have a tenth of it


@dataclass(frozen=True, repr=False)
class Mixture:
    """One draw of the parameters. Each array is by component."""

    shares: Array
    means: Array
    covariances: Array
    chances: Sequence[Array]  # for each categorical column, by component and class

    def draw(self, size: int, rng: Rng) -> tuple[Array, Array]:
        """Numbers and classes, by row and column."""
        scores = rng.standard_normal((size, self.means.shape[1]))
        classes = np.zeros((size, len(self.chances)), np.int64)
        for k, rows in enumerate(Groups(rng.choice(len(self.shares), size, p=self.shares))):
            scores[rows] = self.means[k] + scores[rows] @ np.linalg.cholesky(self.covariances[k]).T
            for j, chances in enumerate(self.chances):
                classes[rows, j] = rng.choice(chances.shape[1], len(rows), p=chances[k])
        return scores, classes


class Chain:
    """`scores` are standardised, with NaN where unknown. `classes` count from 0, by column."""

    def __init__(self, scores: Array, classes: Array, weights: Array, size: int, rng: Rng) -> None:
        self._classes, self._weights, self._size, self._rng = classes, weights, size, rng
        self._scatter = _PRIOR_SCATTER * nearest_valid(pairwise_correlations(scores, weights))
        self._overall = [np.bincount(column, weights) / weights.sum() for column in classes.T]
        unknown = np.isnan(scores)
        patterns = Groups(CrossTable(list(unknown.T), len(scores)).cell)
        self._patterns = [(rows, unknown[rows[0]]) for rows in patterns if unknown[rows[0]].any()]
        self._scores = np.where(unknown, rng.standard_normal(scores.shape), scores)
        self._component = self._start()

    def _start(self) -> Array:
        """Each row joins the nearest of some random rows, so that chains start apart."""
        distances = np.zeros((self._size, len(self._scores)))
        for k, row in enumerate(self._rng.integers(len(self._scores), size=self._size)):
            stop_if_cancelled()
            distances[k] = ((self._scores - self._scores[row]) ** 2).sum(axis=1)
            distances[k] += (self._classes != self._classes[row]).sum(axis=1)
        return distances.argmin(axis=0)

    def __iter__(self) -> Iterator[tuple[Mixture, float]]:
        """Without end: the parameters, and the log pseudo-likelihood that they give."""
        while True:
            stop_if_cancelled()
            mixture = self._parameters()
            log_likelihood = self._assign(mixture)
            self._impute(mixture)
            yield mixture, log_likelihood

    def _parameters(self) -> Mixture:
        mass = np.bincount(self._component, self._weights, self._size)
        means, covariances = zip(*map(self._normal, range(self._size)), strict=True)
        chances = []
        for column, overall in zip(self._classes.T, self._overall, strict=True):
            cell = self._component * len(overall) + column
            counts = np.bincount(cell, self._weights, self._size * len(overall))
            chances.append(self._dirichlet(counts.reshape(self._size, -1) + overall))
        shares = self._dirichlet(mass + 1 / self._size)
        return Mixture(shares, np.array(means), np.array(covariances), chances)

    def _dirichlet(self, counts: Array) -> Array:
        drawn = self._rng.gamma(counts).clip(min=1e-300)
        return drawn / drawn.sum(axis=-1, keepdims=True)

    def _normal(self, k: int) -> tuple[Array, Array]:
        """From the normal-inverse-Wishart posterior, by Bartlett's decomposition."""
        members = self._component == k
        scores, weights, p = self._scores[members], self._weights[members], len(self._scatter)
        mass = weights.sum() + _PRIOR_ROWS
        centre = weights @ scores / mass
        scatter = self._scatter + (scores.T * weights) @ scores - mass * np.outer(centre, centre)
        freedom = weights.sum() + p + _PRIOR_FREEDOM
        bartlett = np.tril(self._rng.standard_normal((p, p)), -1)
        bartlett += np.diag(np.sqrt(self._rng.chisquare(freedom - np.arange(p))))
        root = np.linalg.cholesky(scatter) @ np.linalg.inv(bartlett).T
        return centre + root @ self._rng.standard_normal(p) / np.sqrt(mass), root @ root.T

    def _assign(self, mixture: Mixture) -> float:
        """A row's component is drawn unweighted: its weight counts it, and does not sharpen it."""
        whiteners = np.linalg.inv(np.linalg.cholesky(mixture.covariances))
        heights = np.log(np.diagonal(whiteners, axis1=1, axis2=2)).sum(axis=1)
        logs = np.empty((len(self._scores), self._size))
        for k, whitener in enumerate(whiteners):
            stop_if_cancelled()
            white = (self._scores - mixture.means[k]) @ whitener.T
            logs[:, k] = -0.5 * np.einsum("ij,ij->i", white, white)
        logs += heights + np.log(mixture.shares)
        for column, chances in zip(self._classes.T, mixture.chances, strict=True):
            stop_if_cancelled()
            logs += np.log(chances.T.copy())[column]
        top = logs.max(axis=1)
        below = np.exp((logs - top[:, None]).clip(min=-700)).cumsum(axis=1)
        self._component = (below < self._rng.random((len(top), 1)) * below[:, -1:]).sum(axis=1)
        return float(self._weights @ (top + np.log(below[:, -1])))

    def _impute(self, mixture: Mixture) -> None:
        precisions = np.linalg.inv(mixture.covariances)
        for rows, unknown in self._patterns:
            stop_if_cancelled()
            covariances = np.linalg.inv(precisions[:, unknown][:, :, unknown])
            slopes = -covariances @ precisions[:, unknown][:, :, ~unknown]
            k = self._component[rows]
            offsets = self._scores[rows] - mixture.means[k]
            noise = self._rng.standard_normal((len(rows), unknown.sum()))
            self._scores[np.ix_(rows, unknown)] = (
                mixture.means[k][:, unknown]
                + np.einsum("ijk,ik->ij", slopes[k], offsets[:, ~unknown])
                + np.einsum("ijk,ik->ij", np.linalg.cholesky(covariances)[k], noise)
            )


def split_r_hat(traces: Array) -> Array:
    """Gelman and Rubin's ratio over the halves of chains, from values by chain and iteration."""
    half = traces.shape[1] // 2
    halves = np.concatenate([traces[:, :half], traces[:, -half:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    between = halves.mean(axis=1).var(axis=0, ddof=1)
    return np.sqrt((half - 1) / half + between / np.maximum(within, 1e-300))
