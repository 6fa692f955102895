"""The section on how rows hang together in households and over time, as plain data."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Classes, Variable
from synthstat.core.types import Array
from synthstat.evaluation.units import Layout
from synthstat.reporting.distributions import coarse_classes, shares, shown, units_off_the_mode
from synthstat.reporting.findings import Findings
from synthstat.reporting.request import Candidate, Json, texts

_LAGS = range(1, 6)
_MOST_STATES = 10  # a number with no more values is taken for a code


def structure(findings: Findings) -> Json | None:
    c = findings.candidate
    if not c.comparison.has_groups:
        return None
    findings.require_equal_rows()
    groups, time = c.units.groups, c.units.time
    variables = [variable for name, variable in c.variables.items() if name != time]
    moving = [v for v in variables if time is not None and _moves(c, v)]
    has_members = time is None or len(groups) > 1
    return {
        "groups": texts(groups),
        "time": None if time is None else str(time),
        "sizes": list(_sizes(c)),
        "agreement": [row for v in variables if has_members and (row := _agreement(c, v))],
        "transitions": [row for v in moving if is_coded(v) and (row := _transitions(c, v))],
        "autocorrelation": [row for v in moving if not is_coded(v) and (row := _memory(c, v))],
    }


def is_coded(variable: Variable) -> bool:
    return variable.kind.has_levels or len(np.unique(variable.present(slice(1)))) <= _MOST_STATES


def _moves(c: Candidate, variable: Variable) -> bool:
    pairs = zip(c.comparison.layouts, variable.parts, strict=True)
    return any((layout.changes(part) & layout.follows).any() for layout, part in pairs)


def _sizes(c: Candidate) -> Iterator[Json]:
    """Count the rows of each group or, if groups are nested, its members and their rows."""
    layouts, (outer, *inner) = c.comparison.layouts, c.units.groups
    each = np.arange(len(layouts[0].sizes))
    counted = {f"Rows for each {outer}": ([layout.sizes for layout in layouts], each)}
    if inner:
        members = [layout.total(~layout.follows) for layout in layouts]
        rows = [np.bincount(np.cumsum(~layout.follows) - 1) for layout in layouts]
        counted = {
            f"Members for each {outer}": (members, each),
            f"Rows for each {inner[-1]}": (rows, layouts[0].group[~layouts[0].follows]),
        }
    for label, (sizes, units) in counted.items():
        variable = Variable(label, Kind.NUMBER, [part.astype(float) for part in sizes])
        classes = coarse_classes(variable, units, c.brief.min_count)
        yield {"label": label, "classes": shares(classes, units, c.brief.min_count)}


def _side_by_side(figures: Sequence[float]) -> Json:
    return {"original": figures[0], "synthetic": float(np.mean(figures[1:]))}


def _agreement(c: Candidate, variable: Variable) -> Json | None:
    """Members who are followed over time are compared as they were first seen."""
    figures: list[float] = []
    for layout, part in zip(c.comparison.layouts, variable.regular, strict=True):
        values = part[layout.order]
        is_used = ~np.isnan(values) & (~layout.follows | (len(c.units.groups) == 1))
        is_used &= layout.total(is_used)[layout.group] > 1
        values, group = values[is_used], layout.group[is_used]
        if not figures and units_off_the_mode(values, group) < c.brief.min_count:
            return None
        figures.append(_among_members(values, group, variable.is_nominal))
    return {"column": str(variable.name), **_side_by_side(figures)}


def _among_members(values: Array, group: Array, is_nominal: bool) -> float:
    """Compare each member with a fellow member taken at random: kappa, or a rank correlation."""
    if not len(values) or not np.ptp(values):
        return np.nan
    fellows = np.bincount(group)[group] - 1
    if is_nominal:
        codes = values.astype(np.int64)
        cell = pd.factorize((group << 32) + codes)[0]
        chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
        return float((np.mean((np.bincount(cell)[cell] - 1) / fellows) - chance) / (1 - chance))
    ranks = pd.Series(values).rank().to_numpy() - (len(values) + 1) / 2
    return float(ranks @ ((np.bincount(group, ranks)[group] - ranks) / fellows) / (ranks @ ranks))


def _pairs(layout: Layout, values: Array, lag: int) -> tuple[Array, Array, Array]:
    """Give the earlier and the later value of rows that are `lag` apart, and their group."""
    member, ordered = np.cumsum(~layout.follows), values[layout.order]
    earlier = np.flatnonzero(member[lag:] == member[:-lag])
    return ordered[earlier], ordered[earlier + lag], layout.group[earlier]


def _transitions(c: Candidate, variable: Variable) -> Json | None:
    least = c.brief.min_count
    classes = coarse_classes(variable, c.comparison.owners(0), least)
    steps = [_pairs(*pair, 1) for pair in zip(c.comparison.layouts, classes.codes, strict=True)]
    (before, _, units), rows = steps[0], []
    for state in np.flatnonzero(shown(before, units, len(classes.labels), least)[0]):
        onward = Classes([after[start == state] for start, after, _ in steps], classes.labels)
        found = shares(onward, units[before == state], least)
        rows.append({"label": classes.labels[state], "classes": found})
    return {"column": str(variable.name), "states": rows} if rows else None


def _memory(c: Candidate, variable: Variable) -> Json | None:
    """Give the rank correlation of a number with its earlier values."""
    ranks, rows = [pd.Series(part).rank().to_numpy() for part in variable.regular], []
    for lag in _LAGS:
        figures: list[float] = []
        for layout, part in zip(c.comparison.layouts, ranks, strict=True):
            before, after, units = _pairs(layout, part, lag)
            both = ~np.isnan(before + after)
            sides = before[both], after[both]
            if not figures and any(
                units_off_the_mode(side, units[both]) < c.brief.min_count for side in sides
            ):
                break
            is_varied = both.any() and all(map(np.ptp, sides))
            figures.append(np.corrcoef(*sides)[0, 1] if is_varied else np.nan)
        else:
            rows.append({"lag": lag, **_side_by_side(figures)})
    return {"column": str(variable.name), "lags": rows} if rows else None
