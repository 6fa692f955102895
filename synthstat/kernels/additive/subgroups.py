"""Choose where to look for interactions: in which subgroups, and with which predictors."""

import math

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.additive.backfitting import estimate, tally
from synthstat.kernels.additive.state import MOST_TERMS, Model, Rows, is_tried, n_bins
from synthstat.kernels.additive.terms import OPENS, PREDICTOR, WITHIN, Layout
from synthstat.kernels.compiler import as_index, inner_kernel, kernel
from synthstat.kernels.sorting import argsort

_SCREENED_ROWS = 2000
_KEPT = 24  # of more than twice as many predictors, so many are tried in subgroups


@kernel
def screen(model: Model, count: int) -> None:
    for t in range(count):
        model.interest[model.terms[t, PREDICTOR]] = model.evidence[t]
    if len(model.interest) > 2 * _KEPT:
        order = np.empty(len(model.interest), np.int64)
        argsort(model.interest, order)
        for j in order[:-_KEPT]:
            model.interest[j] = -math.inf


@kernel
def propose(
    rows: Rows, layout: Layout, model: Model, first: int, count: int, inside: Array, splits: float
) -> int:
    """Add terms that could open subgroups: the bins at which each new effect is high, or low.

    Of two sides the smaller is taken, since the effects outside it already describe the other.
    """
    for t in range(first, count):
        j = as_index(model.terms[t, PREDICTOR])
        width = n_bins(layout, j)
        if not is_tried(layout, model, j):
            continue
        effect, information = model.tables[t, :width], model.work[1, :width]
        tally(rows, j, inside, model.work[0, :width], information)
        order = np.empty(width, np.int64)
        argsort(effect, order)
        pending = [(0, width, max(model.evidence[t], 1.0))]
        whole = 0.0
        while pending and count < len(model.terms):
            low, high, promise = pending.pop()
            cut, gain, is_low_smaller = _best_cut(effect, information, order, low, high)
            whole = whole or gain
            if not gain or (gain < whole and promise * gain / whole < splits):
                continue
            model.tables[count, :width] = 0
            for place in range(low, cut) if is_low_smaller else range(cut, high):
                model.tables[count, order[place]] = 1
            model.terms[count, WITHIN], model.terms[count, PREDICTOR] = model.terms[t, WITHIN], j
            model.terms[count, OPENS], model.evidence[count] = -1, promise * gain / whole
            count += 1
            pending.append((low, cut, promise))
            pending.append((cut, high, promise))
    return count


@kernel
def propose_halves(rows: Rows, layout: Layout, model: Model, count: int, inside: Array) -> int:
    """Propose half of each predictor, as opposite slopes in the halves leave no main effect.

    A half's promise is the strongest evidence for any effect in a sample of its rows.
    """
    step = 1 + len(inside) // _SCREENED_ROWS
    some = inside[::step].copy()
    for j in range(len(layout.is_ordered)):
        width = n_bins(layout, j)
        if not is_tried(layout, model, j) or count + 2 > MOST_TERMS // 2:
            continue
        information = model.work[1, :width]
        tally(rows, j, some, model.work[0, :width], information)
        middle, below = information.sum() / 2, 0.0
        for b in range(width):
            model.tables[count, b] = below + information[b] / 2 < middle
            below += information[b]
        half, promise = select(rows, j, some, model.tables[count])[0], 0.0
        for other in range(len(layout.is_ordered)):
            if other != j and is_tried(layout, model, other):
                model.tables[count + 1, : n_bins(layout, other)] = 0
                evidence = estimate(rows, layout, model, count + 1, other, half, False)
                promise = max(promise, evidence * step)
        model.terms[count, WITHIN], model.terms[count, PREDICTOR] = 0, j
        model.terms[count, OPENS], model.evidence[count] = -1, promise
        count += 1
    return count


@inner_kernel
def _best_cut(
    effect: Array, information: Array, order: Array, low: int, high: int
) -> tuple[int, float, bool]:
    """The cut of some sorted effects that leaves least variance on its two sides."""
    mass = moment = 0.0
    for b in order[low:high]:
        mass += information[b]
        moment += information[b] * effect[b]
    cut, best, is_low_smaller, below, moment_below = low, 0.0, True, 0.0, 0.0
    for place in range(low + 1, high):
        b = order[place - 1]
        below += information[b]
        moment_below += information[b] * effect[b]
        if 1e-9 * mass < below < (1 - 1e-9) * mass:
            gain = (moment_below - moment * below / mass) ** 2 * mass / (below * (mass - below))
            if gain > best:
                cut, best, is_low_smaller = place, gain, 2 * below < mass
    return cut, best, is_low_smaller


@inner_kernel
def most_promising(model: Model, count: int) -> int:
    """The proposed subgroup to search next, or -1 if none is left."""
    best, promise = -1, 0.0
    for t in range(count):
        if model.terms[t, OPENS] < 0 and model.evidence[t] > promise:
            best, promise = t, model.evidence[t]
    return best


@kernel
def select(rows: Rows, j: int, among: Array, table: Array) -> tuple[Array, float]:
    inside, size, units = np.empty(len(among), np.uint32), 0, 0.0
    for i in among:
        inside[size] = i
        size += table[rows.bins[j, i]] != 0
    for i in inside[:size]:
        units += rows.unit_shares[i]
    return inside[:size], units
