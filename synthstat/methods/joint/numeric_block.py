"""A block of numeric columns as a matrix of floats, and the way back."""

import numpy as np

from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import REGULAR, Column
from synthstat.core.errors import listing
from synthstat.core.types import Array
from synthstat.methods.predictors import Predictors


def columns_of(block: Predictors) -> list[Column]:
    return [block.table.columns[name] for name in block.names]


def states_in(block: Predictors) -> Array:
    """By row and column: regular, missing, or one of the special values."""
    states = np.zeros((len(block), len(block.names)), np.int16, order="F")
    for j, column in enumerate(columns_of(block)):
        states[:, j] = column.states(block.cells(column.name))
    return states


def numbers_in(block: Predictors) -> Array:
    """By row and column, with NaN in every cell that is not regular."""
    numbers = np.empty((len(block), len(block.names)), order="F")
    for j, column in enumerate(columns_of(block)):
        cells = block.cells(column.name)
        numbers[:, j] = cells.values
        numbers[column.states(cells) != REGULAR, j] = np.nan
    return numbers


def modelled_cells(column: Column, states: Array, numbers: Array) -> Cells:
    """Cells in these states; the regular ones hold the numbers at the column's precision."""
    cells, regular = column.cells_in(states), states == REGULAR
    cells.values[regular] = column.regular_values(numbers[regular])
    return cells


def needs_all_numbers(block: Predictors) -> str | None:
    others = [column.name for column in columns_of(block) if column.kind.has_levels]
    return f"needs numbers or dates, and {listing(others)} are not" if others else None


def centre_and_spread(numbers: Array, weights: Array) -> tuple[Array, Array]:
    """Of each column's known values. The spread of a constant is 0."""
    found = np.zeros((2, numbers.shape[1]))
    for j, column in enumerate(numbers.T):
        known = ~np.isnan(column)
        if (mass := weights[known].sum()) > 0:
            origin, shares = np.nanmin(column), weights[known] / mass
            shifted = column[known] - origin
            centre, size = (shares * shifted).sum(), shifted.max(initial=1e-300)
            variance = (shares * ((shifted - centre) / size) ** 2).sum()
            found[:, j] = origin + centre, size * np.sqrt(variance)
    return found[0], found[1]


def pairwise_correlations(numbers: Array, weights: Array) -> Array:
    """Each over the rows that have both values; 0 where those show nothing."""
    known, values = ~np.isnan(numbers) * 1.0, np.nan_to_num(numbers)
    weighted = known * weights[:, None]
    with np.errstate(all="ignore"):
        mass = known.T @ weighted
        means = values.T @ weighted / mass
        variances = (values**2).T @ weighted / mass - means**2
        covariances = values.T @ (values * weights[:, None]) / mass - means * means.T
        correlations = covariances / np.sqrt(variances * variances.T)
    is_informed = (variances > 1e-12) & (variances.T > 1e-12) & (known.T @ known > 2)
    correlations = np.where(is_informed, correlations, 0).clip(-1, 1)
    np.fill_diagonal(correlations, 1)
    return correlations


def nearest_valid(correlations: Array) -> Array:
    """A positive definite matrix of correlations, by raising the eigenvalues that are not."""
    values, vectors = np.linalg.eigh(correlations)
    raised = vectors * values.clip(min=1e-6) @ vectors.T
    spread = np.sqrt(raised.diagonal())
    return raised / np.outer(spread, spread)
