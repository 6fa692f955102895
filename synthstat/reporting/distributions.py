"""Each column's shares, in classes of which none rests on few people of the original."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Classes, Variable
from synthstat.core.types import Array
from synthstat.core.units import FEW, count_units, unit_shares
from synthstat.reporting.request import Json

_GROUPS = 8
_MOST_CLASSES = 10


def shares(
    classes: Classes, units: Array, least: int, weights: Sequence[Array | None] = ()
) -> list[Json]:
    """Give the percentages by class. `units` are those of the original's rows."""
    size, weights = len(classes.labels), weights or [None] * len(classes.codes)
    pairs = zip(classes.codes, weights, strict=True)
    masses = np.array([np.bincount(codes, given, size) for codes, given in pairs], float)
    percents = 100 * masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
    real, made = percents[0], percents[1:].mean(axis=0)
    counted = slice(None) if weights[0] is None else weights[0] > 0
    is_shown, host = shown(classes.codes[0][counted], units[counted], size, least)
    rest = real[~is_shown].sum(), made[~is_shown].sum()
    rows = [(classes.labels[i], real[i], made[i]) for i in np.flatnonzero(is_shown) if i != host]
    if host is not None:
        label = f"{classes.labels[host]} (and a few others)"
        rows.insert(int(is_shown[:host].sum()), (label, real[host] + rest[0], made[host] + rest[1]))
    elif any(rest):
        rows.append(("(all other)" if rows else "(all)", *rest))
    return [{"label": label, "original": a, "synthetic": b} for label, a, b in rows]


def shown(codes: Array, units: Array, size: int, least: int) -> tuple[Array, int | None]:
    """Mark the classes to show. If the rest are few, also give the class that is to hide them."""
    counts = count_units(codes, units, size)
    by_size = np.argsort(-counts, kind="stable")
    count = min(int((counts >= least).sum()), _MOST_CLASSES)
    is_rest = np.isin(np.arange(size), by_size[count:])
    are_few = count and 0 < count_units(is_rest.take(codes), units, 2)[1] < least
    return ~is_rest, int(by_size[count - 1]) if are_few else None


def lost_levels(classes: Classes, units: Array, least: int) -> list[str]:
    """Name the levels that many real units have, and of which chance would have kept some."""
    size, (real, *made) = len(classes.labels), classes.codes
    counts, drawn = (
        count_units(real, units, size),
        np.bincount(np.concatenate(made), minlength=size),
    )
    is_lost = (counts >= least) & (drawn == 0) & (counts * drawn.sum() >= FEW * len(real))
    return [classes.labels[i] for i in np.flatnonzero(is_lost)]


def units_off_the_mode(values: Array, units: Array) -> int:
    """Count the units that lack the commonest value. If they are few, an estimate shows them."""
    distinct, counts = np.unique(values, return_counts=True)
    others = units[values != distinct[counts.argmax()]] if len(values) else units
    return len(pd.unique(others))


def coarse_classes(variable: Variable, units: Array, least: int) -> Classes:
    if variable.kind.has_levels:
        return variable.classes()
    has_value = ~np.isnan(variable.regular[0])
    real = variable.regular[0][has_value]
    distinct = np.unique(real)
    is_coded = variable.kind is Kind.NUMBER and len(distinct) <= _MOST_CLASSES
    if is_coded and np.isin(variable.present(), distinct).all():
        return _by_value(variable, distinct)
    return variable.classes(edges(real, units[has_value], least))


def _by_value(variable: Variable, distinct: Array) -> Classes:
    classes = variable.classes(distinct[1:])
    named = [f"{value:.12g}" for value in distinct]
    return Classes(classes.codes, [*named, *classes.labels[len(named) :]])


def edges(values: Array, units: Array, least: int) -> Array:
    """Cut near the quantiles, with at least `least` units between two cuts and beyond the last."""
    order = np.argsort(values)
    ordered, people = values[order], np.append(0, unit_shares(units)[order].cumsum()).round(6)
    found, below = [], 0
    for share in np.arange(1, _GROUPS) / _GROUPS if len(ordered) else ():
        value = ordered[int(share * len(ordered))]
        cuts = (int(np.searchsorted(ordered, value, side)) for side in ("left", "right"))
        usable = [cut for cut in cuts if people[below] + least <= people[cut] <= people[-1] - least]
        if usable:
            below = usable[0]
            found.append(_roundest(ordered[below - 1], ordered[below]))
    return np.array(found)


def _roundest(below: float, upto: float) -> float:
    """Give the number with the fewest digits that is above the one and not above the other."""
    for digits in range(-15, 16):
        rounded = np.floor(upto * 10.0**digits) / 10.0**digits
        if below < rounded <= upto:
            return float(rounded)
    return upto
