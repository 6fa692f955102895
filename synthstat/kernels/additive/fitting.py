"""Fit an additive model with interactions, for a yes-or-no outcome or for a number.

Main effects enter in order of their evidence. Each effect then proposes subgroups, in which the
other predictors are tried again, the subgroups of the strongest effects first. This is the search
of an alternating decision tree (Freund and Mason 1999), with backfitting between its stages.
"""

import math
from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.additive.effects import level_effects, ordered_effects
from synthstat.kernels.additive.terms import MOST_SUBGROUPS, OPENS, PREDICTOR, TABLE, WITHIN, Layout
from synthstat.kernels.compiler import as_index, inner_kernel, kernel

_MOST_TERMS = 400
_LONGEST_STEP = 2.0  # in log odds; Newton's method overshoots where an outcome is rare
_FEW_LEVELS = 8
_SCREENED_ROWS = 2000
_KEPT = 24  # of more than twice as many predictors, so many are tried in subgroups
_FREE_VARIANCE = 1.0  # so wide a prior that it hardly shrinks


class Search(NamedTuple):
    """How hard to look for effects. Evidence is a log Bayes factor."""

    main_evidence: float
    interaction_evidence: float
    subgroups: int  # the most that are searched
    least_units: float  # in a subgroup
    sweeps: int  # of backfitting at the end
    splits: float
    is_thorough: bool  # whether predictors with no main effect propose subgroups too


class Rows(NamedTuple):
    """The training rows, and the state of the fit in each."""

    bins: Array  # a row for each predictor
    y: Array
    weights: Array
    unit_shares: Array
    is_binary: bool
    fitted: Array  # the odds, or the number
    slopes: Array  # the first and the second derivative of the log likelihood


class _Model(NamedTuple):
    terms: Array
    tables: Array  # a row for each term
    evidence: Array  # by term
    work: Array  # four rows as long as a table
    interest: Array  # by predictor, its evidence as a main effect; -inf once it is screened out


@kernel
def fit_terms(rows: Rows, layout: Layout, forced: Array, search: Search) -> tuple[Array, Array]:
    """The terms and their tables. The `forced` predictors enter whatever their evidence."""
    model, members = _empty_model(layout), [_everyone(rows)]
    count = 0
    for _ in range(2):  # some effects show only once others are in
        before = count
        count = _add_effects(
            rows, layout, model, count, 0, members[0], forced, search.main_evidence
        )
        if count > before:
            _backfit(rows, layout, model, count, members, forced)
    main_effects = refitted = count
    _screen(model, count)
    count = _propose(rows, layout, model, 0, count, members[0], search.splits)
    if search.is_thorough:
        count = _propose_halves(rows, layout, model, count, members[0])
    for _ in range(search.subgroups):
        opener = _most_promising(model, count)
        if opener < 0 or len(members) == MOST_SUBGROUPS:
            break
        within, j = model.terms[opener, WITHIN], as_index(model.terms[opener, PREDICTOR])
        inside, units = _select(rows, j, members[within], model.tables[opener])
        model.evidence[opener] = -1
        if units < search.least_units:
            continue
        before, group = count, len(members)
        count = _add_effects(
            rows, layout, model, count, group, inside, forced, search.interaction_evidence
        )
        if count > before:
            model.terms[opener, OPENS] = group
            members.append(inside)
            count = _propose(rows, layout, model, before, count, inside, search.splits)
            if count > 2 * refitted + 20:
                _backfit(rows, layout, model, count, members, forced)
                refitted = count
    for _ in range(search.sweeps if len(members) > 1 else min(main_effects, search.sweeps - 1)):
        _backfit(rows, layout, model, count, members, forced)
    return _packed(layout, model, count)


@kernel
def refit_terms(
    rows: Rows, layout: Layout, forced: Array, search: Search, terms: Array, tables: Array
) -> tuple[Array, Array]:
    """Estimate from all rows the terms that a sample gave, and add main effects that it missed.

    The rows come with the values that those terms fit.
    """
    model, members = _empty_model(layout), [_everyone(rows)] * MOST_SUBGROUPS
    for t in range(len(terms)):
        for field in range(4):
            model.terms[t, field] = terms[t, field]
        for b in range(_width(layout, terms[t, PREDICTOR])):
            model.tables[t, b] = tables[terms[t, TABLE] + b]
        if terms[t, OPENS]:
            among = members[terms[t, WITHIN]]
            inside = _select(rows, as_index(terms[t, PREDICTOR]), among, model.tables[t])[0]
            members[terms[t, OPENS]] = inside.copy()
    _backfit(rows, layout, model, len(terms), members, forced)
    least = search.main_evidence
    count = _add_effects(rows, layout, model, len(terms), 0, members[0], forced, least)
    _backfit(rows, layout, model, count, members, forced)
    return _packed(layout, model, count)


@kernel
def _empty_model(layout: Layout) -> _Model:
    room, widest = _MOST_TERMS + len(layout.is_ordered), 1
    for j in range(len(layout.is_ordered)):
        widest = max(widest, _width(layout, j))
    terms, tables = np.zeros((room, 4), np.int32), np.empty((room, widest))
    interest = np.zeros(len(layout.is_ordered))
    return _Model(terms, tables, np.zeros(room), np.zeros((4, widest)), interest)


@kernel
def _everyone(rows: Rows) -> Array:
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
def _add_effects(
    rows: Rows,
    layout: Layout,
    model: _Model,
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
            _is_tried(layout, model, j)
            and count < len(model.terms)
            and not _has(model, count, group, j)
        ):
            model.tables[count, : _width(layout, j)] = 0
            promise[j] = _estimate(rows, layout, model, count, j, inside, False)
            if not group:
                model.interest[j] = promise[j]
            if forced[j] and not group:
                promise[j] = max(promise[j], least_evidence + 1)
    while count < len(model.terms):
        j = _largest(promise)
        if not promise[j] > least_evidence:
            break
        promise[j], is_forced = -math.inf, forced[j] and not group
        model.tables[count, : _width(layout, j)] = 0
        # The effects that entered since the screening may have explained this one.
        evidence = _estimate(rows, layout, model, count, j, inside, is_forced)
        if evidence > least_evidence or is_forced:
            model.terms[count, WITHIN], model.terms[count, PREDICTOR] = group, j
            model.evidence[count] = evidence
            _accept(rows, layout, model, count, inside)
            count += 1
    return count


@kernel
def _backfit(
    rows: Rows, layout: Layout, model: _Model, count: int, members: list[Array], forced: Array
) -> None:
    """Estimate each effect again given the others. Main effects come last, to fit the margins."""
    for t in range(count - 1, -1, -1):
        if not model.terms[t, OPENS]:
            group, j = model.terms[t, WITHIN], as_index(model.terms[t, PREDICTOR])
            is_forced = forced[j] and not group
            model.evidence[t] = _estimate(rows, layout, model, t, j, members[group], is_forced)
            _accept(rows, layout, model, t, members[group])


@inner_kernel
def _estimate(
    rows: Rows, layout: Layout, model: _Model, t: int, j: int, inside: Array, is_forced: bool
) -> float:
    """Put a new table for term `t` in the third row of `work`, and return its evidence."""
    width, start = _width(layout, j), layout.starts[j]
    total, information, new = model.work[0, :width], model.work[1, :width], model.work[2, :width]
    _tally(rows, j, inside, total, information)
    for b in range(width):
        total[b] += information[b] * model.tables[t, b]
    if layout.is_ordered[j]:
        position, spacing = layout.position[start:], layout.spacing[start:]
        return ordered_effects(total, information, position, spacing, model.work[3], new)
    least_variance = _FREE_VARIANCE if is_forced and width <= _FEW_LEVELS else 0.0
    return level_effects(total, information, least_variance, new)


@inner_kernel
def _tally(rows: Rows, j: int, inside: Array, total: Array, information: Array) -> None:
    for b in range(len(total)):
        total[b] = information[b] = 0
    bins, slopes = rows.bins[j], rows.slopes
    for i in inside:
        total[bins[i]] += slopes[i, 0]
        information[bins[i]] += slopes[i, 1]


@inner_kernel
def _accept(rows: Rows, layout: Layout, model: _Model, t: int, inside: Array) -> None:
    """Move term `t` to the table that `_estimate` has found."""
    j = as_index(model.terms[t, PREDICTOR])
    step = model.work[2, : _width(layout, j)]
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


@kernel
def _propose(
    rows: Rows, layout: Layout, model: _Model, first: int, count: int, inside: Array, splits: float
) -> int:
    """Add terms that could open subgroups: the bins at which each new effect is high, or low.

    Of two sides the smaller is taken, since the effects outside it already describe the other.
    """
    for t in range(first, count):
        j = as_index(model.terms[t, PREDICTOR])
        width = _width(layout, j)
        if not _is_tried(layout, model, j):
            continue
        effect, information = model.tables[t, :width], model.work[1, :width]
        _tally(rows, j, inside, model.work[0, :width], information)
        order = np.argsort(effect)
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
def _propose_halves(rows: Rows, layout: Layout, model: _Model, count: int, inside: Array) -> int:
    """Propose half of each predictor, as opposite slopes in the halves leave no main effect.

    A half's promise is the strongest evidence for any effect in a sample of its rows.
    """
    step = 1 + len(inside) // _SCREENED_ROWS
    some = inside[::step].copy()
    for j in range(len(layout.is_ordered)):
        width = _width(layout, j)
        if not _is_tried(layout, model, j) or count + 2 > _MOST_TERMS // 2:
            continue
        information = model.work[1, :width]
        _tally(rows, j, some, model.work[0, :width], information)
        middle, below = information.sum() / 2, 0.0
        for b in range(width):
            model.tables[count, b] = below + information[b] / 2 < middle
            below += information[b]
        half, promise = _select(rows, j, some, model.tables[count])[0], 0.0
        for other in range(len(layout.is_ordered)):
            if other != j and _is_tried(layout, model, other):
                model.tables[count + 1, : _width(layout, other)] = 0
                evidence = _estimate(rows, layout, model, count + 1, other, half, False)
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
def _most_promising(model: _Model, count: int) -> int:
    """The proposed subgroup to search next, or -1 if none is left."""
    best, promise = -1, 0.0
    for t in range(count):
        if model.terms[t, OPENS] < 0 and model.evidence[t] > promise:
            best, promise = t, model.evidence[t]
    return best


@kernel
def _select(rows: Rows, j: int, among: Array, table: Array) -> tuple[Array, float]:
    inside, size, units = np.empty(len(among), np.uint32), 0, 0.0
    for i in among:
        inside[size] = i
        size += table[rows.bins[j, i]] != 0
    for i in inside[:size]:
        units += rows.unit_shares[i]
    return inside[:size], units


@kernel
def _packed(layout: Layout, model: _Model, count: int) -> tuple[Array, Array]:
    """Without the subgroups that were proposed in vain, and with the tables end to end."""
    size = used = 0
    for t in range(count):
        if model.terms[t, OPENS] >= 0:
            size, used = size + _width(layout, model.terms[t, PREDICTOR]), used + 1
    terms, tables = np.empty((used, 4), np.int32), np.empty(size, np.float32)
    size = used = 0
    for t in range(count):
        if model.terms[t, OPENS] >= 0:
            model.terms[t, TABLE] = size
            for field in range(4):
                terms[used, field] = model.terms[t, field]
            for b in range(_width(layout, model.terms[t, PREDICTOR])):
                tables[size] = model.tables[t, b]
                size += 1
            used += 1
    return terms, tables


@kernel
def _screen(model: _Model, count: int) -> None:
    for t in range(count):
        model.interest[model.terms[t, PREDICTOR]] = model.evidence[t]
    if len(model.interest) > 2 * _KEPT:
        for j in np.argsort(model.interest)[:-_KEPT]:
            model.interest[j] = -math.inf


@inner_kernel
def _is_tried(layout: Layout, model: _Model, j: int) -> bool:
    return _width(layout, j) > 1 and model.interest[j] > -math.inf


@inner_kernel
def _has(model: _Model, count: int, group: int, j: int) -> bool:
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


@inner_kernel
def _width(layout: Layout, j: int) -> int:
    return int(layout.starts[j + 1] - layout.starts[j])
