"""What the residuals of a fitted model show: how much its rows tell, and where it is sure."""

import math

import numpy as np

from synthstat.kernels.arrays import Vector
from synthstat.kernels.compiler import inner_kernel

_NEGLIGIBLE = -3.0  # log odds


@inner_kernel
def dispersion(
    y: Vector[np.float64],
    fitted: Vector[np.float64],
    is_binary: bool,
    weights: Vector[np.float64],
    repeats: Vector[np.int32],
    sums: Vector[np.float64],
) -> float:
    """The design effect of weights and repeats, times the variance of a number's residuals.

    `repeats` numbers from 1 the units that have several rows, and `sums` has a zero for each.
    """
    by_row = by_unit = squares = mass = 0.0
    for i in range(len(y)):
        residual = y[i] - (fitted[i] / (1 + fitted[i]) if is_binary else fitted[i])
        weighted = weights[i] * residual
        by_row += weighted**2
        squares, mass = squares + weighted * residual, mass + weights[i]
        if repeats[i]:
            sums[repeats[i]] += weighted
        else:
            by_unit += weighted**2
    for unit in repeats:
        if unit:
            by_unit += sums[unit] ** 2
            sums[unit] = 0
    design_effect = max(by_unit, by_row) / squares if squares else 1.0
    return design_effect * (1.0 if is_binary else max(squares / mass, 1e-3))


@inner_kernel
def sure_beyond(
    y: Vector[np.float64], odds: Vector[np.float64], shares: Vector[np.float64], ample: float
) -> tuple[float, float]:
    """The log odds below which ample rows all say no, and above which they all say yes.

    This finds the zeros that take several predictors.
    """
    lowest_yes, highest_no, yes, units = math.inf, 0.0, 0.0, 0.0
    for i in range(len(y)):
        lowest_yes = min(lowest_yes, odds[i] if y[i] else math.inf)
        highest_no = max(highest_no, 0.0 if y[i] else odds[i])
        yes, units = yes + y[i] * shares[i], units + shares[i]
    low = min(math.log(lowest_yes) - 1, _NEGLIGIBLE)
    high = max(math.log(highest_no) + 1, -_NEGLIGIBLE)
    least, most, below, above = math.exp(low), math.exp(high), 0.0, 0.0
    for i in range(len(y)):
        below += shares[i] * (odds[i] < least)
        above += shares[i] * (odds[i] > most)
    return (
        low if below * yes >= ample * units else -math.inf,
        high if above * (units - yes) >= ample * units else math.inf,
    )
