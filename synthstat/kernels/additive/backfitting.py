"""Add effects to a model, and estimate each one given the others."""

import math

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.additive.effects import adapt_spacing, hedge, level_effects, ordered_effects
from synthstat.kernels.additive.state import Model, Rows, is_tried, n_bins
from synthstat.kernels.additive.terms import OPENS, PREDICTOR, WITHIN, Layout
from synthstat.kernels.compiler import as_index, inner_kernel, kernel

_LONGEST_STEP = 2.0  # in log odds; Newton's method overshoots where an outcome is rare
_FEW_LEVELS = 8
_FREE_VARIANCE = 1.0  # so wide a prior that it hardly shrinks
_SLOPE_VARIANCE = 0.1
_SUBGROUP_PRIOR = 5.0  # a subgroup was chosen for its high or low effect, so its constant is shrunk
_CLEAR_SHAPE = 60.0  # the evidence from which an effect's steep parts are not chance


@kernel
def everyone(rows: Rows) -> Array:
    """Set the slopes of all rows from their fitted values, and give those rows."""
    inside = np.empty(len(rows.y), np.uint32)
    for i in range(len(inside)):
        inside[i] = i
        _set_slopes(rows, i, rows.fitted[i])
    return inside


@inner_kernel
def _set_slopes(rows: Rows, i: int, fitted: float) -> None:
    if rows.is_binary:
        residual = rows.weights[i] * (rows.y[i] - 1 + 1 / (1 + fitted))
        rows.slopes[i, 0], rows.slopes[i, 1] = residual, abs(residual) / 2
    else:
        rows.slopes[i, 0] = rows.weights[i] * (rows.y[i] - fitted)
        rows.slopes[i, 1] = rows.weights[i]


@kernel
def add_effects(
    rows: Rows,
    layout: Layout,
    model: Model,
    count: int,
    group: int,
    inside: Array,
    forced: Array,
    least_evidence: float,
) -> int:
    """Add the predictors that matter in a subgroup, and return the new count of terms."""
    promise = np.empty(len(forced))
    for j in range(len(forced)):
        promise[j] = -math.inf
        if (
            is_tried(layout, model, j)
            and count < len(model.terms)
            and not _has(model, count, group, j)
        ):
            model.tables[count, : n_bins(layout, j)] = 0
            promise[j] = estimate(rows, layout, model, count, j, inside, False)
            if not group:
                model.interest[j] = promise[j]
            if forced[j] and not group:
                promise[j] = max(promise[j], least_evidence + 1)
    while count < len(model.terms):
        j = _largest(promise)
        if not promise[j] > least_evidence:
            break
        promise[j], is_forced = -math.inf, forced[j] and not group
        model.tables[count, : n_bins(layout, j)] = 0
        # The effects that entered since the screening may have explained this one.
        evidence = estimate(rows, layout, model, count, j, inside, is_forced)
        if evidence > least_evidence or is_forced:
            model.terms[count, WITHIN], model.terms[count, PREDICTOR] = group, j
            model.evidence[count] = evidence
            _accept(rows, layout, model, count, inside)
            count += 1
    return count


@kernel
def backfit(
    rows: Rows, layout: Layout, model: Model, count: int, members: list[Array], forced: Array
) -> None:
    """Estimate each effect again given the others. Main effects come last, to fit the margins."""
    for t in range(count - 1, -1, -1):
        if not model.terms[t, OPENS]:
            group, j = model.terms[t, WITHIN], as_index(model.terms[t, PREDICTOR])
            is_forced = forced[j] and not group
            model.evidence[t] = estimate(rows, layout, model, t, j, members[group], is_forced)
            _accept(rows, layout, model, t, members[group])


@inner_kernel
def estimate(
    rows: Rows, layout: Layout, model: Model, t: int, j: int, inside: Array, is_forced: bool
) -> float:
    """Put a new table for term `t` in the third row of `work`, and return its evidence."""
    width, start = n_bins(layout, j), layout.starts[j]
    total, information, new = model.work[0, :width], model.work[1, :width], model.work[2, :width]
    tally(rows, j, inside, total, information)
    for b in range(width):
        total[b] += information[b] * model.tables[t, b]
    if layout.is_ordered[j]:
        position, spacing = layout.position[start:], model.work[4, :width]
        for b in range(width):
            spacing[b] = layout.spacing[start + b]
        if model.evidence[t] > _CLEAR_SHAPE:
            adapt_spacing(model.tables[t], spacing)
        line = _FREE_VARIANCE if is_forced else _SLOPE_VARIANCE
        evidence = ordered_effects(total, information, position, spacing, line, model.work[3], new)
    else:
        least_variance = _FREE_VARIANCE if is_forced and width <= _FEW_LEVELS else 0.0
        evidence = level_effects(total, information, least_variance, new)
    if not is_forced:
        hedge(total, information, evidence, _SUBGROUP_PRIOR * (len(inside) < len(rows.y)), new)
    return evidence


@inner_kernel
def tally(rows: Rows, j: int, inside: Array, total: Array, information: Array) -> None:
    for b in range(len(total)):
        total[b] = information[b] = 0
    bins, slopes = rows.bins[j], rows.slopes
    for i in inside:
        total[bins[i]] += slopes[i, 0]
        information[bins[i]] += slopes[i, 1]


@inner_kernel
def _accept(rows: Rows, layout: Layout, model: Model, t: int, inside: Array) -> None:
    """Move term `t` to the table that `estimate` has found."""
    j = as_index(model.terms[t, PREDICTOR])
    step = model.work[2, : n_bins(layout, j)]
    for b in range(len(step)):
        step[b] -= model.tables[t, b]
        if rows.is_binary:
            step[b] = min(max(step[b], -_LONGEST_STEP), _LONGEST_STEP)
        model.tables[t, b] += step[b]
    _move(rows, j, inside, step, model.work[3])


@inner_kernel
def _move(rows: Rows, j: int, inside: Array, step: Array, factor: Array) -> None:
    bins, fitted = rows.bins[j], rows.fitted
    if not rows.is_binary:
        for i in inside:
            fitted[i] += step[bins[i]]
            _set_slopes(rows, as_index(i), fitted[i])
        return
    # Odds are multiplied, which takes one exponential for each bin and none for each row.
    for b in range(len(step)):
        factor[b] = math.exp(step[b])
    for i in inside:
        fitted[i] *= factor[bins[i]]
        _set_slopes(rows, as_index(i), fitted[i])


@inner_kernel
def _has(model: Model, count: int, group: int, j: int) -> bool:
    found = False
    for t in range(count):
        found |= model.terms[t, WITHIN] == group and model.terms[t, PREDICTOR] == j
    return found


@inner_kernel
def _largest(values: Array) -> int:
    best = 0
    for i in range(len(values)):
        if values[i] > values[best]:
            best = i
    return best
