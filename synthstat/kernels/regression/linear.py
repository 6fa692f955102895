"""Least squares, and draws from its posterior."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.sparse import csr_array

from synthstat.core.types import Array, Rng
from synthstat.kernels.regression.algebra import cross_product


@dataclass(frozen=True, repr=False)
class LinearFit:
    coefficients: Array
    sigma: float
    freedom: int
    root: Array  # upper triangular, with root' root = X'X

    def posterior_draw(self, rng: Rng) -> Self:
        """Under the usual flat prior (Rubin 1987, example 5.1)."""
        sigma = self.sigma * np.sqrt(self.freedom / rng.chisquare(self.freedom))
        noise = solve_triangular(self.root, rng.standard_normal(len(self.root)))
        return replace(self, coefficients=self.coefficients + sigma * noise, sigma=sigma)


def least_squares(x: csr_array, y: Array) -> LinearFit:
    """`x` must have independent columns, and fewer of them than rows."""
    root = cholesky(cross_product(x))
    coefficients = cho_solve((root, False), x.T @ y)
    # One round of refinement wins back the digits that the normal equations lose.
    coefficients += cho_solve((root, False), x.T @ (y - x @ coefficients))
    residuals, freedom = y - x @ coefficients, x.shape[0] - x.shape[1]
    return LinearFit(coefficients, float(np.sqrt(residuals @ residuals / freedom)), freedom, root)
