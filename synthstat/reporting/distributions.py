"""Each column's shares, in classes of which none shows a small count of the original."""

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Classes, Variable
from synthstat.core.types import Array
from synthstat.reporting.request import Candidate, Json

_GROUPS = 8
_MOST_CLASSES = 10


def shares(candidate: Candidate, variable: Variable) -> list[Json]:
    least = candidate.brief.min_count
    classes = coarse_classes(variable, least)
    size = len(classes.labels)
    pairs = zip(classes.codes, candidate.comparison.weights, strict=True)
    masses = np.array([np.bincount(codes, weights, size) for codes, weights in pairs], float)
    percents = 100 * masses / masses.sum(axis=1, keepdims=True)
    real, made = percents[0], percents[1:].mean(axis=0)
    weights = candidate.comparison.weights[0]
    counted = classes.codes[0] if weights is None else classes.codes[0][weights > 0]
    is_shown = _shown(np.bincount(counted, minlength=size), least)
    rows = [(classes.labels[i], real[i], made[i]) for i in np.flatnonzero(is_shown)]
    if real[~is_shown].any() or made[~is_shown].any():
        label = "(all other)" if rows else "(all)"
        rows.append((label, real[~is_shown].sum(), made[~is_shown].sum()))
    return [{"label": label, "original": a, "synthetic": b} for label, a, b in rows]


def _shown(counts: Array, least: int) -> Array:
    """The rest are pooled, and the pool is not small either, or subtraction would give it."""
    by_size = np.argsort(-counts, kind="stable")
    shown = min(int((counts >= least).sum()), _MOST_CLASSES)
    if 0 < counts[by_size[shown:]].sum() < least:
        shown = max(shown - 1, 0)
    return np.isin(np.arange(len(counts)), by_size[:shown])


def coarse_classes(variable: Variable, least: int) -> Classes:
    if variable.kind.has_levels:
        return variable.classes()
    real = np.sort(variable.present(slice(1)))
    distinct = np.unique(real)
    is_coded = variable.kind is Kind.NUMBER and len(distinct) <= _MOST_CLASSES
    if is_coded and np.isin(variable.present(), distinct).all():
        return _by_value(variable, distinct)
    return variable.classes(_edges(real, least))


def _by_value(variable: Variable, distinct: Array) -> Classes:
    classes = variable.classes(distinct[1:])
    named = [f"{value:.12g}" for value in distinct]
    return Classes(classes.codes, [*named, *classes.labels[len(named) :]])


def _edges(ordered: Array, least: int) -> Array:
    """Near the quantiles, with at least `least` rows between any two and beyond the last."""
    edges, below = [], 0
    for share in np.arange(1, _GROUPS) / _GROUPS if len(ordered) else ():
        value = ordered[int(share * len(ordered))]
        cuts = (int(np.searchsorted(ordered, value, side)) for side in ("left", "right"))
        usable = [cut for cut in cuts if below + least <= cut <= len(ordered) - least]
        if usable:
            below = usable[0]
            edges.append(_roundest(ordered[below - 1], ordered[below]))
    return np.array(edges)


def _roundest(below: float, upto: float) -> float:
    """The number with the fewest digits that is above the one and not above the other."""
    for digits in range(-15, 16):
        rounded = np.floor(upto * 10.0**digits) / 10.0**digits
        if below < rounded <= upto:
            return float(rounded)
    return upto
