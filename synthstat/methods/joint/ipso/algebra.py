"""Replace the residuals of a regression by others with the same cross-products (Langsrud 2019).

Write Y = fitted + QR. Any Q* with orthonormal columns that are orthogonal to X gives a
Y* = fitted + Q*R with the same means, coefficients and covariances. The methods differ in Q*.
"""

from typing import TYPE_CHECKING

import numpy as np

from synthstat.core.types import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_COLLINEAR = 1e-12  # as a share of a column's sum of squares
_NEGLIGIBLE = 1e-11  # as a share of a column's length
_REFINEMENTS = 3
_SETTLED = 1e-12  # a refinement this small, beside the coefficients, is the last
_DENSE_SHARE = 0.3
_CELLS_AT_ONCE = 4_000_000


class Span:
    """The space of the columns of a sparse matrix, which need not be independent."""

    def __init__(self, x: "csr_array") -> None:
        from synthstat.kernels.regression.algebra import cross_product, independent_in

        self._width, present = x.shape[1], np.flatnonzero(np.bincount(x.indices))
        x = x if len(present) == self._width else x[:, present]
        is_dense = _DENSE_SHARE * x.shape[0] * len(present) <= x.nnz
        matrix = x.toarray() if is_dense else x
        gram = matrix.T @ matrix if is_dense else cross_product(matrix)
        kept = np.flatnonzero(independent_in(gram, _COLLINEAR))
        self._used = present[kept]
        self._x = matrix if len(kept) == len(present) else matrix[:, kept]
        self._whitener = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(kept, kept)]))
        self.freedom = x.shape[0] - len(self._used)

    def regress(self, y: Array) -> tuple[Array, Array]:
        """Coefficients, 0 for a redundant column, and residuals."""
        coefficients, residuals = np.zeros((self._width, y.shape[1])), y
        for _ in range(_REFINEMENTS):  # each wins back digits that the normal equations lose
            step = self._whitener.T @ (self._whitener @ (self._x.T @ residuals))
            coefficients[self._used] += step
            residuals = residuals - self._x @ step
            if (np.abs(step) <= _SETTLED * np.abs(coefficients).max(axis=0)).all():
                break
        return coefficients, residuals

    def residuals(self, y: Array) -> Array:
        return self.regress(y)[1]

    def leverages(self) -> Array:
        step = max(1, _CELLS_AT_ONCE // len(self._used))
        parts = (self._x[i : i + step] @ self._whitener.T for i in range(0, self._x.shape[0], step))
        return np.concatenate([np.einsum("ij,ij->i", part, part) for part in parts])


def orthonormal(matrix: Array) -> Array:
    """The Q of the QR decomposition whose R has a positive diagonal."""
    from scipy.linalg import qr  # twice as quick as NumPy's on a tall matrix

    q, r = qr(matrix, mode="economic", check_finite=False)
    return q * np.where(r.diagonal() < 0, -1, 1)


def triangle(residuals: Array, lengths: Array) -> tuple[Array, list[int]]:
    """R, and the columns that Q is made from: those above rounding error beside `lengths`."""
    small, kept = np.asarray(np.linalg.qr(residuals, "r")), list[int]()
    for j in range(small.shape[1]):
        r = np.linalg.qr(small[:, [*kept, j]]).R
        if len(r) > len(kept) and abs(r[-1, -1]) > _NEGLIGIBLE * lengths[j]:
            kept.append(j)
    return orthonormal(small[:, kept]).T @ small, kept


def fresh(span: Span, noise: Array) -> Array:
    """Q* of plain IPSO."""
    return orthonormal(span.residuals(noise))


def masked(span: Span, q: Array, noise: Array, amount: float) -> Array:
    """Q* of random orthogonal matrix masking (Ting, Fienberg and Trottini 2008)."""
    return fresh(span, q + amount * noise)


def by_components(span: Span, q: Array, noise: Array, correlations: Array) -> Array:
    """Q* whose columns have these correlations with those of Q."""
    return q * correlations + _beside(span, q, noise) * np.sqrt(1 - correlations**2)


def by_similarity(span: Span, q: Array, r: Array, noise: Array, similarity: Array) -> Array | None:
    """New residuals whose columns have these correlations with the old, if any can.

    This is the method of Muralidhar and Sarathy (2008).
    """
    values, vectors = np.linalg.eigh(r.T @ r * (1 - np.outer(similarity, similarity)))
    spare = len(values) - len(r)
    if values[0] < -1e-10 * values[-1] or (values[:spare] > 1e-10 * values[-1]).any():
        return None
    root = (vectors * np.sqrt(values.clip(min=0)))[:, spare:].T
    return q @ r * similarity + _beside(span, q, noise) @ root


def nearest_with(residuals: Array, r: Array) -> Array:
    """The matrix nearest to these residuals that has the cross-products R'R (Procrustes)."""
    left, _, right = np.linalg.svd(residuals @ r.T, full_matrices=False)
    return left @ right @ r


def _beside(span: Span, q: Array, noise: Array) -> Array:
    """Orthonormal columns that are orthogonal to both X and Q."""
    return orthonormal(np.hstack([q, span.residuals(noise)]))[:, q.shape[1] :]
