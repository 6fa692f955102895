"""Weighted cross-products of a sparse matrix, and its rank."""

import numpy as np
from scipy.sparse import csr_array

from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array
from synthstat.kernels.cross_products import accumulate

_ROWS_AT_ONCE = 8192


def cross_products(x: csr_array, weights: Array) -> Array:
    """X' diag(w) X for each column w of `weights`, stacked along the first axis."""
    half = np.zeros((x.shape[1], x.shape[1], weights.shape[1]))
    starts = x.indptr.astype(np.int64, copy=False)
    places = x.indices.astype(np.int64, copy=False)
    weights = np.ascontiguousarray(weights)
    for first in range(0, len(weights), _ROWS_AT_ONCE):
        stop_if_cancelled()
        accumulate(starts[first:], places, x.data, weights[first : first + _ROWS_AT_ONCE], half)
    half = np.moveaxis(half, 2, 0)
    return half + half.swapaxes(1, 2)


def cross_product(x: csr_array, weights: Array | None = None) -> Array:
    return cross_products(x, np.ones((x.shape[0], 1)) if weights is None else weights[:, None])[0]


def independent_columns(x: csr_array, tolerance: float) -> Array:
    """Flag each column of which the earlier ones leave more than this share unexplained."""
    return independent_in(cross_product(x), tolerance)


def independent_in(gram: Array, tolerance: float) -> Array:
    """The same, from X'X."""
    factor, kept = np.zeros_like(gram), np.zeros(len(gram), bool)
    for j in range(len(gram)):  # Cholesky's method, skipping the columns with no pivot
        stop_if_cancelled()
        rest = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if rest[0] > tolerance * gram[j, j]:
            factor[j:, j], kept[j] = rest / np.sqrt(rest[0]), True
    return kept
