"""Estimate the effect of one predictor, shrunk as far as its marginal likelihood asks.

The effects of levels are independent and normal. The effects of ordered bins are a straight line
plus a random walk. Both have a free constant. The data enter as each bin's `information` (the sum
of second derivatives) and `total` (that times the bin's working response).
"""

import math

from synthstat.core.types import Array
from synthstat.kernels.compiler import inner_kernel

_GROWTH = 4.0  # from one variance tried to the next
_MOST_LEVEL_VARIANCE = 30.0
_MOST_WALK_VARIANCE = 2000.0
_PATIENCE = 1.5  # the fall in log likelihood at which the search for a variance ends
_OFF_SCALE_VARIANCE = 1.0  # of the step from a gap or a special code to the next bin
_SLOPE_OF_WALK = 0.3  # a rough curve may also be steep
_ADAPTED = 0.6  # the part of a walk's variance that goes to where the effect is steep
_EVEN_ODDS, _DOUBT = 1.5, 4.0  # the evidence at which half an effect is kept, and its scale
_MOST_TRUST, _SMALL_LEVEL = 3.0, 20.0
_TINY = 1e-9


@inner_kernel
def level_effects(total: Array, information: Array, least_variance: float, out: Array) -> float:
    """Fill `out` with an effect for each level, and return the log Bayes factor against none."""
    variance = chosen = 0.25 * len(total) / (_sum(information) + _TINY)
    best = -math.inf
    while True:
        evidence = _level_evidence(total, information, variance)
        if evidence > best:
            best, chosen = evidence, variance
        variance *= _GROWTH
        if evidence < best - _PATIENCE or variance > _MOST_LEVEL_VARIANCE:
            break
    variance = min(max(chosen, least_variance), _MOST_LEVEL_VARIANCE)
    pooled_total, pooled_information = 0.0, _TINY
    for b in range(len(total)):
        out[b] = 1 / (1 + information[b] * variance * _trust(information[b]))
        pooled_total += total[b] * out[b]
        pooled_information += information[b] * out[b]
    for b in range(len(total)):
        out[b] *= pooled_total / pooled_information + variance * _trust(information[b]) * total[b]
    return best - _constant_evidence(total, information)


@inner_kernel
def _trust(information: float) -> float:
    """Scale a level's variance, since a small level shows its people most and matters least."""
    return _MOST_TRUST * information / (information + _SMALL_LEVEL)


@inner_kernel
def _level_evidence(total: Array, information: Array, variance: float) -> float:
    fit, determinant, pooled_total, pooled_information = 0.0, 1.0, 0.0, _TINY
    for b in range(len(total)):
        kept = 1 / (1 + information[b] * variance)
        fit += total[b] ** 2 * variance * kept
        pooled_total += total[b] * kept
        pooled_information += information[b] * kept
        determinant *= kept
        if determinant < 1e-200:  # one logarithm for many bins
            fit, determinant = fit + math.log(determinant), 1.0
    fit += pooled_total**2 / pooled_information
    return 0.5 * (fit + math.log(determinant / pooled_information))


@inner_kernel
def ordered_effects(
    total: Array,
    information: Array,
    position: Array,
    spacing: Array,
    line: float,
    kept: Array,
    out: Array,
) -> float:
    """Fill `out` with an effect for each bin, and return the log Bayes factor against none.

    `spacing` is the share of the walk's variance between a bin and the next, or 0 if the bin is
    off the scale. `line` is the variance of the slope, and `kept` is room to work in.
    """
    variance, chosen, slope, best = 0.0, 0.0, 0.0, -math.inf
    while variance <= _MOST_WALK_VARIANCE:
        evidence, found = _walk_evidence(total, information, position, spacing, variance, line)
        if evidence > best:
            best, chosen, slope = evidence, variance, found
        if evidence < best - _PATIENCE:
            break
        variance = max(variance * _GROWTH, 30 / (_sum(information) + _TINY))
    # A Kalman filter forwards over what the line leaves, and then its smoother backwards.
    carried_total, carried_information = 0.0, _TINY
    for b in range(len(total)):
        carried_total += total[b] - slope * position[b] * information[b]
        carried_information += information[b]
        step = _step_variance(spacing[b], chosen) if b < len(total) - 1 else 0.0
        kept[b] = 1 / (1 + carried_information * step)
        out[b] = carried_total * step
        carried_total *= kept[b]
        carried_information *= kept[b]
    walk = carried_total / carried_information
    for b in range(len(total) - 1, -1, -1):
        walk = (walk + out[b]) * kept[b]
        out[b] = walk + slope * position[b]
    return best - _constant_evidence(total, information)


@inner_kernel
def _walk_evidence(
    total: Array, information: Array, position: Array, spacing: Array, variance: float, line: float
) -> tuple[float, float]:
    """The log marginal likelihood, and the slope of the line."""
    fit, determinant, slope_total, slope_information = 0.0, 1.0, 0.0, 0.0
    carried_total, carried_line, carried_information = 0.0, 0.0, _TINY
    for b in range(len(total)):
        carried_total += total[b]
        carried_line += information[b] * position[b]
        carried_information += information[b]
        slope_total += total[b] * position[b]
        slope_information += information[b] * position[b] ** 2
        if b < len(total) - 1:
            step = _step_variance(spacing[b], variance)
            kept = 1 / (1 + carried_information * step)
            freedom = step * kept
        else:
            kept = freedom = 1 / carried_information  # the free constant
        fit += carried_total**2 * freedom
        slope_total -= carried_total * carried_line * freedom
        slope_information -= carried_line**2 * freedom
        determinant *= kept
        if determinant < 1e-200:
            fit, determinant = fit + math.log(determinant), 1.0
        carried_total *= kept
        carried_line *= kept
        carried_information *= kept
    slope_variance = line + _SLOPE_OF_WALK * variance
    kept = 1 / (1 + max(slope_information, 0.0) * slope_variance)
    slope = slope_total * slope_variance * kept
    return 0.5 * (fit + slope * slope_total + math.log(determinant * kept)), slope


@inner_kernel
def _step_variance(spacing: float, variance: float) -> float:
    return spacing * variance if spacing else _OFF_SCALE_VARIANCE + 0.25 * variance


@inner_kernel
def adapt_spacing(table: Array, spacing: Array) -> None:
    """Let the walk step further where `table` is steep, so that an edge such as age 18 is sharp."""
    roughness = length = 0.0
    for b in range(len(spacing) - 1):
        if spacing[b]:
            roughness += (table[b + 1] - table[b]) ** 2 / spacing[b]
            length += spacing[b]
    for b in range(len(spacing) - 1):
        if spacing[b] and roughness > _TINY:
            share = (table[b + 1] - table[b]) ** 2 / spacing[b] / roughness
            spacing[b] += _ADAPTED * (share * length - spacing[b])


@inner_kernel
def hedge(total: Array, information: Array, evidence: float, prior: float, out: Array) -> None:
    """Keep only part of a doubtful effect, as an average of models with and without it would.

    `prior` is the information that its constant is 0.
    """
    kept = 1 / (1 + math.exp(min((_EVEN_ODDS - evidence) / _DOUBT, 50.0)))
    pooled_total, pooled = _sum(total), _sum(information) + _TINY
    for b in range(len(out)):
        out[b] = kept * (out[b] - pooled_total / pooled) + pooled_total / (pooled + prior)


@inner_kernel
def _constant_evidence(total: Array, information: Array) -> float:
    pooled = _sum(information) + _TINY
    return 0.5 * (_sum(total) ** 2 / pooled - math.log(pooled))


@inner_kernel
def _sum(values: Array) -> float:
    result = 0.0
    for value in values:
        result += value
    return result
