"""The likelihoods of logistic, Poisson, ordinal and multinomial regression."""

from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, log_expit, logit, softmax

from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Rng
from synthstat.kernels.regression.algebra import cross_product, cross_products
from synthstat.kernels.regression.newton import Family, Solver

_MOST_CG_STEPS = 60
_CG_TOLERANCE = 0.03
_LARGEST_LOG_MEAN = 41.0  # NumPy draws no larger counts


def _solver(hessian: Array, ridge: float) -> Solver:
    diagonal = ridge + 1e-12 * hessian.diagonal()
    return partial(cho_solve, cho_factor(hessian + np.diag(diagonal)))


def _only_constant(value: Array, width: int) -> Array:
    parameters = np.zeros((width, *np.shape(value)))
    parameters[0] = value
    return parameters.ravel()


class Binomial(Family):
    """`y` is the share of successes, and the weights count the trials."""

    def start(self) -> Array:
        share = (self.weights @ self.y + 0.5) / (self.weights.sum() + 1)
        return _only_constant(logit(share), self.x.shape[1])

    def loss(self, parameters: Array) -> float:
        eta = self.x @ parameters
        return self.weights @ (np.logaddexp(0, eta) - self.y * eta)

    def slope(self, parameters: Array) -> tuple[Array, Solver]:
        p = expit(self.x @ parameters)
        hessian = cross_product(self.x, self.weights * p * (1 - p))
        return self.x.T @ (self.weights * (p - self.y)), _solver(hessian, self.ridge)

    def draw(self, parameters: Array, x: csr_array, rng: Rng, trials: Array | int = 1) -> Array:
        return rng.binomial(trials, expit(x @ parameters))


class Poisson(Family):
    def start(self) -> Array:
        mean = (self.weights @ self.y + 0.5) / self.weights.sum()
        return _only_constant(np.log(mean), self.x.shape[1])

    def loss(self, parameters: Array) -> float:
        excess = self.x @ parameters - np.log(np.maximum(self.y, 1))
        return self.weights @ (np.maximum(self.y, 1) * np.exp(excess) - self.y * (1 + excess))

    def slope(self, parameters: Array) -> tuple[Array, Solver]:
        mean = np.exp(self.x @ parameters)
        hessian = cross_product(self.x, self.weights * mean)
        return self.x.T @ (self.weights * (mean - self.y)), _solver(hessian, self.ridge)

    def draw(self, parameters: Array, x: csr_array, rng: Rng) -> Array:
        return rng.poisson(np.exp(np.minimum(x @ parameters, _LARGEST_LOG_MEAN)))


class Ordinal(Family):
    """Proportional odds. The parameters are the slopes, then the thresholds between classes."""

    def __init__(self, x: csr_array, y: Array, weights: Array) -> None:
        super().__init__(x[:, 1:], y, weights)  # the thresholds stand in for the constant

    def start(self) -> Array:
        below = np.bincount(self.y, self.weights).cumsum()
        return np.append(np.zeros(self.x.shape[1]), logit(below[:-1] / below[-1]))

    def _bounds(self, parameters: Array) -> tuple[Array, Array]:
        slopes, thresholds = np.split(parameters, [self.x.shape[1]])
        edges, eta = np.concatenate([[-np.inf], thresholds, [np.inf]]), self.x @ slopes
        return edges[self.y] - eta, edges[self.y + 1] - eta

    def loss(self, parameters: Array) -> float:
        low, high = self._bounds(parameters)
        return -self.weights @ (log_expit(high) + log_expit(-low) + np.log(-np.expm1(low - high)))

    def slope(self, parameters: Array) -> tuple[Array, Solver]:
        low, high = self._bounds(parameters)
        n_classes, rows = int(self.y.max()) + 1, np.arange(len(self.y))

        def by_threshold(of_low: Array, of_high: Array) -> csr_array:
            places = np.append(rows, rows), np.append(self.y, self.y + 1)
            values = np.append(self.weights * of_low, self.weights * of_high)
            return csr_array((values, places), shape=(len(rows), n_classes + 1))[:, 1:-1]

        closeness = np.exp(low - high) / -np.expm1(low - high)
        coupling = closeness * (1 + closeness)
        bend_low, bend_high = expit(low) * expit(-low), expit(high) * expit(-high)
        gradient = np.append(
            self.x.T @ (self.weights * (expit(-high) - expit(low))),
            by_threshold(expit(low) + closeness, -expit(-high) - closeness).sum(axis=0),
        )
        slopes = cross_product(self.x, self.weights * (bend_low + bend_high))
        mixed = -(self.x.T @ by_threshold(bend_low, bend_high)).toarray()
        neighbours = -np.bincount(self.y, self.weights * coupling)[1:-1]
        thresholds = np.diag(by_threshold(bend_low + coupling, bend_high + coupling).sum(axis=0))
        thresholds += np.diag(neighbours, 1) + np.diag(neighbours, -1)
        return gradient, _solver(np.block([[slopes, mixed], [mixed.T, thresholds]]), self.ridge)

    def draw(self, parameters: Array, x: csr_array, rng: Rng) -> Array:
        slopes, thresholds = np.split(parameters, [self.x.shape[1]])
        return np.searchsorted(thresholds, x[:, 1:] @ slopes + rng.logistic(size=x.shape[0]))


class Multinomial(Family):
    """A column of coefficients for each class, summing to zero over the classes."""

    def start(self) -> Array:
        logs = np.log(np.bincount(self.y, self.weights))
        return _only_constant(logs - logs.mean(), self.x.shape[1])

    def _eta(self, parameters: Array, x: csr_array) -> Array:
        return x @ parameters.reshape(x.shape[1], -1)

    def loss(self, parameters: Array) -> float:
        eta = self._eta(parameters, self.x)
        eta -= eta.max(axis=1, keepdims=True)
        return self.weights @ (np.log(np.exp(eta).sum(axis=1)) - eta[np.arange(len(eta)), self.y])

    def slope(self, parameters: Array) -> tuple[Array, Solver]:
        """The Hessian is too large to form, so solve by conjugate gradients."""
        p = softmax(self._eta(parameters, self.x), axis=1)
        expected = self.weights[:, None] * p
        excess = expected.copy()
        excess[np.arange(len(p)), self.y] -= self.weights
        blocks = cross_products(self.x, expected * (1 - p)) + self.ridge * np.eye(self.x.shape[1])
        inverses = np.linalg.inv(blocks)

        def times_hessian(vector: Array) -> Array:
            stop_if_cancelled()
            change = self._eta(vector, self.x)
            change -= np.einsum("ik,ik->i", p, change)[:, None]
            change *= expected
            return (self.x.T @ change).ravel() + self.ridge * vector

        def class_by_class(vector: Array) -> Array:
            guess = (inverses @ vector.reshape(self.x.shape[1], -1).T[:, :, None])[:, :, 0]
            return (guess - guess.mean(axis=0)).T.ravel()

        def solve(vector: Array) -> Array:
            hessian, guess = (
                LinearOperator((len(vector), len(vector)), function, dtype=float)
                for function in (times_hessian, class_by_class)
            )
            return cg(
                hessian, vector, rtol=_CG_TOLERANCE, atol=1e-9, maxiter=_MOST_CG_STEPS, M=guess
            )[0]

        return (self.x.T @ excess).ravel(), solve

    def draw(self, parameters: Array, x: csr_array, rng: Rng) -> Array:
        eta = self._eta(parameters, x)
        return (eta + rng.gumbel(size=eta.shape)).argmax(axis=1)
