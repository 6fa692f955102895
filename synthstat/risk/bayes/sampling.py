"""Evidence from a regression, by importance sampling (Reiter, Wang and Zhang 2014).

With r = f(guess | θ) / f(truth | θ), the likelihood of a set Z is proportional to the mean of r
given the original and Z, over its mean given the original alone. The usual way weights one sample
of θ by the likelihood of Z, and collapses beyond a few parameters. So each mean has its own sample,
made from the same random numbers.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.special import logsumexp, softmax

from synthstat.core.errors import PlanError
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Names
from synthstat.kernels import regression
from synthstat.kernels.regression.algebra import cross_product, cross_products
from synthstat.methods.design_matrix import Design
from synthstat.risk.bayes.evidence import Rows

Density: TypeAlias = Callable[[sparse.csr_array, Array], Array]  # by row and draw, in logs
Posterior: TypeAlias = Callable[[sparse.csr_array, Array, int, int], Density]

_MOST_PARAMETERS = 5000


def log_mean(log_ratios: Array, log_weights: Array | None = None) -> tuple[Array, Array]:
    """The weighted mean of each row's ratios, in logs, and its effective sample size."""
    log_weights = np.zeros(log_ratios.shape[-1]) if log_weights is None else log_weights
    terms = log_ratios + log_weights
    peak = terms.max(axis=-1, keepdims=True)
    scaled = np.exp(terms - peak)
    total = scaled.sum(axis=-1)
    return np.log(total) + peak[..., 0] - logsumexp(log_weights), total**2 / (scaled**2).sum(
        axis=-1
    )


class Regression:
    def __init__(
        self,
        tables: Sequence[Rows],
        predictors: Names,
        value_of: Callable[[Rows], Array],
        posterior: Posterior,
        draws: int,
        seed: int,
    ) -> None:
        self._original, self._value_of = tables[0], value_of
        self._design = Design.estimable(tables[0].table, predictors, tables[0].rows)
        if self._design.width + 2 > len(tables[0].rows):
            self._design = Design()
        (x, y), *sets = map(self._data, tables)
        both = [
            (sparse.vstack([x, more], format="csr"), np.append(y, values)) for more, values in sets
        ]
        self._densities = [posterior(*data, draws, seed) for data in [(x, y), *both]]
        self._draws = draws
        self.sample_sizes: list[Array] = []

    def _data(self, part: Rows) -> tuple[sparse.csr_array, Array]:
        return self._design.matrix(*part), self._value_of(part)

    def log_likelihoods(self, guessed: Rows, owners: Array) -> Array:
        people, person = np.unique(owners, return_inverse=True)
        covered = np.isin(people, self._original.rows)
        truths = self._data(Rows(self._original.table, people[covered]))
        guesses = self._data(guessed)
        means, sizes = [], []
        for density in self._densities:
            of_truth = np.zeros((len(people), self._draws))
            of_truth[covered] = density(*truths)
            log_ratios = -of_truth[person]
            log_ratios[guessed.rows] += density(*guesses)
            mean, size = log_mean(log_ratios)
            means.append(mean)
            sizes.append(size)
        self.sample_sizes.append(np.min(sizes, axis=0))
        return np.array(means[1:]) - means[0]


def normal(x: sparse.csr_array, y: Array, draws: int, seed: int) -> Density:
    from scipy.stats import chi2

    fit, rng = regression.least_squares(x, y), stream(seed)
    quantiles = rng.permutation(np.arange(draws) + 0.5) / draws
    sigma = max(fit.sigma, 1e-12 * np.abs(y).max()) * np.sqrt(
        fit.freedom / chi2.ppf(quantiles, fit.freedom)
    )
    slopes = fit.coefficients[:, None] + sigma * _noise(fit.root, draws, seed)
    return lambda x, y: -0.5 * ((y[:, None] - x @ slopes) / sigma) ** 2 - np.log(sigma)


def poisson(x: sparse.csr_array, y: Array, draws: int, seed: int) -> Density:
    family = regression.Poisson(x, y, np.ones(len(y)))
    mode = regression.minimise(family).parameters
    information = cross_product(x, np.exp(x @ mode)) + family.ridge * np.eye(len(mode))
    slopes = mode[:, None] + _noise(cholesky(information), draws, seed)
    return lambda x, y: y[:, None] * (eta := x @ slopes) - np.exp(eta.clip(max=50))


def multinomial(classes: int) -> Posterior:
    """Two classes make it a logistic regression."""

    def posterior(x: sparse.csr_array, y: Array, draws: int, seed: int) -> Density:
        width = x.shape[1]
        if width * classes > _MOST_PARAMETERS:
            raise PlanError("A multinomial model is too large to sample. Pass fewer `predictors`.")
        family = regression.Multinomial(x, y, np.ones(len(y)))
        mode = regression.minimise(family).parameters
        p = softmax(x @ mode.reshape(width, classes), axis=1)
        blocks = np.array(
            [cross_products(x, p[:, [c]] * ((np.arange(classes) == c) - p)) for c in range(classes)]
        )
        information = blocks.transpose(2, 0, 3, 1).reshape(len(mode), -1) + family.ridge * np.eye(
            len(mode)
        )
        slopes = (mode[:, None] + _noise(cholesky(information), draws, seed)).reshape(width, -1)

        def density(x: sparse.csr_array, y: Array) -> Array:
            eta = (x @ slopes).reshape(len(y), classes, draws)
            eta -= eta.max(axis=1, keepdims=True)
            return eta[np.arange(len(y)), y] - np.log(np.exp(eta).sum(axis=1))

        return density

    return posterior


def _noise(root: Array, draws: int, seed: int) -> Array:
    """Normal, with root' root as its precision, in opposite pairs."""
    half = stream(seed, 1).standard_normal((len(root), (draws + 1) // 2))
    return solve_triangular(root, np.hstack([half, -half])[:, :draws])
