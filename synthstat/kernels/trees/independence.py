"""The permutation test by which a conditional inference tree picks a predictor and stops.

This is the quadratic statistic of Hothorn, Hornik and Zeileis (2006), with an ordered predictor
scored by its codes.
"""

import math

from synthstat.core.types import Array
from synthstat.kernels.compiler import inner_kernel
from synthstat.kernels.trees.tally import Response, Tally, weight_of


@inner_kernel
def standardise(response: Response, size: int, n_classes: int, impurity: float) -> None:
    """Rescale the amounts so that a fall in impurity is a chi-squared statistic over size - 1."""
    for i in range(size):
        variation = impurity if n_classes == 1 else response.total[response.label[i]]
        response.amount[i] /= math.sqrt(variation)
    for label in range(n_classes):
        response.total[label] /= math.sqrt(impurity if n_classes == 1 else response.total[label])


@inner_kernel
def effective_size(weights: Array, rows: Array, mass: float) -> float:
    """Kish's: unequal weights give less evidence than their number of rows."""
    squares = 0.0
    for row in rows:
        squares += weight_of(weights, row) ** 2
    return mass * mass / squares


@inner_kernel
def evidence(
    tally: Tally,
    groups: int,
    total: Array,
    size: float,
    mass: float,
    ordered: bool,
    by_class: Array,
) -> float:
    """The evidence against independence, as a normal deviate: p-values would underflow."""
    freedom = max(len(total) - 1, 1)
    if ordered:
        explained = _explained_by_trend(tally, groups, mass, by_class[: len(total)])
    else:
        explained = _explained_by_groups(tally, groups, total, mass)
        freedom *= groups - 1
    variance = 2 / (9 * freedom)  # Wilson and Hilferty's cube-root approximation
    root = (max(explained, 0.0) * (size - 1) / freedom) ** (1 / 3)
    return (root - 1 + variance) / math.sqrt(variance)


@inner_kernel
def _explained_by_groups(tally: Tally, groups: int, total: Array, mass: float) -> float:
    explained = 0.0
    for group in range(groups):
        for cell in range(tally.first_cell[group], tally.first_cell[group + 1]):
            explained += tally.cell_amount[cell] ** 2 / tally.mass[group]
    for amount in total:
        explained -= amount**2 / mass
    return explained


@inner_kernel
def _explained_by_trend(tally: Tally, groups: int, mass: float, covariance: Array) -> float:
    mean, spread, explained = 0.0, 0.0, 0.0
    for group in range(groups):
        mean += tally.code[group] / mass * tally.mass[group]
    for label in range(len(covariance)):
        covariance[label] = 0.0
    for group in range(groups):
        deviation = tally.code[group] - mean
        spread += tally.mass[group] * deviation**2
        for cell in range(tally.first_cell[group], tally.first_cell[group + 1]):
            covariance[tally.cell_label[cell]] += tally.cell_amount[cell] * deviation
    for amount in covariance:
        explained += amount**2
    return explained / spread


@inner_kernel
def is_significant(deviate: float, tests: int, mincriterion: float) -> bool:
    """Whether 1 - p exceeds `mincriterion`, allowing for the number of predictors tested."""
    return (1 - 0.5 * math.erfc(deviate / math.sqrt(2))) ** tests > mincriterion
