"""The section of survival curves: for Cox models, for leaving a panel, and for lasting states."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from synthstat.core.data.grouping import first_rows, group_numbers
from synthstat.core.data.variables import Variable
from synthstat.core.types import Array
from synthstat.evaluation.units import Layout
from synthstat.inference.design import Model
from synthstat.inference.formula import Formula
from synthstat.reporting.distributions import coarse_classes, edges, shown
from synthstat.reporting.findings import Findings
from synthstat.reporting.group_sections import is_coded
from synthstat.reporting.request import Candidate, Json


class Spells(NamedTuple):
    """Each has a length, ends in the event or is censored, and belongs to a unit."""

    lengths: Array
    ended: Array
    units: Array


def survival(findings: Findings) -> list[Json]:
    c, found = findings.candidate, dict[str, list[Spells]]()
    for formula, family in (c.brief.models or {}).items():
        if family in ("", "cox") and "Surv" in formula:
            with findings.attempt(formula):
                found |= _of_model(c, formula)
    if c.comparison.has_groups and (times := c.comparison.times):
        found |= _of_panel(c, times)
    if found:
        findings.require_equal_rows()
    curves = {label: _curve(spells, c.brief.min_count) for label, spells in found.items()}
    return [{"label": label, "points": points} for label, points in curves.items() if points]


def _of_model(c: Candidate, formula: str) -> dict[str, list[Spells]]:
    """Someone with several rows counts once, by the first."""
    frames, found = c.comparison.frames, []
    model = Model(formula, "cox", frames, c.cont_na, [None] * len(frames))
    for table, (sample, rows) in enumerate(zip(model.samples, model.rows, strict=True)):
        once = np.arange(len(rows))
        if c.comparison.has_groups and c.units.time is not None:
            once = first_rows(group_numbers(frames[table].iloc[rows], c.units.groups))
        units = c.comparison.owners(table)[rows[once]]
        found.append(Spells(sample.y[once, 0], sample.y[once, 1] > 0, units))
    time, event = (factor.label for factor in Formula(formula, list(c.original)).responses)
    return {f"Free of the event {event}, by {time}": found}


def _of_panel(c: Candidate, times: Variable) -> Iterator[tuple[str, list[Spells]]]:
    layouts, least = c.comparison.layouts, c.brief.min_count
    clocks = [part[layout.order] for layout, part in zip(layouts, times.parts, strict=True)]
    since = f"by {times.name} since entry"
    # Whoever is there at the last time has not left.
    leaving = [
        np.append(~layout.follows[1:], True) & (clock < np.nanmax(clocks[0]))
        for layout, clock in zip(layouts, clocks, strict=True)
    ]
    yield f"Still observed, {since}", list(map(_spells, layouts, clocks, leaving))
    for variable in (v for v in c.variables.values() if v.name != times.name and is_coded(v)):
        classes = coarse_classes(variable, c.comparison.owners(0), least)
        states = [codes[at.order] for at, codes in zip(layouts, classes.codes, strict=True)]
        before, after = states[0][:-1], states[0][1:]
        moves = layouts[0].follows[1:] & (before != after)
        is_shown = shown(states[0], layouts[0].group, len(classes.labels), least)[0]
        for state in (s for s in np.setdiff1d(after[moves], before[moves]) if is_shown[s]):
            spells = map(_spells, layouts, clocks, [codes == state for codes in states])
            yield f"Before {variable.name} is {classes.labels[state]}, {since}", list(spells)


def _spells(layout: Layout, clock: Array, is_event: Array) -> Spells:
    """A member's spell runs from their first row to their first event, or to their last row."""
    starts = np.flatnonzero(~layout.follows)
    first = np.minimum.reduceat(np.where(is_event, np.arange(len(clock)), len(clock)), starts)
    last = np.append(starts[1:], len(clock)) - 1
    lengths = clock[np.minimum(first, last)] - clock[starts]
    known = ~np.isnan(lengths)
    return Spells(lengths[known], (first <= last)[known], layout.group[starts][known])


def _curve(spells: Sequence[Spells], least: int) -> list[Json]:
    """Give points so far apart that at least `least` real units have the event between them."""
    real = spells[0]
    times = edges(real.lengths[real.ended], real.units[real.ended], least)
    percents = np.array([100 * kaplan_meier(part.lengths, part.ended, times) for part in spells])
    points = zip(times, percents[0], percents[1:].mean(axis=0), strict=True)
    return [{"time": time, "original": a, "synthetic": b} for time, a, b in points]


def kaplan_meier(lengths: Array, ended: Array, times: Array) -> Array:
    """Estimate the share of spells that last at least until each of the times."""
    distinct, place, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    hazards = np.bincount(place, ended, len(distinct)) / counts[::-1].cumsum()[::-1]
    return np.append(1, np.cumprod(1 - hazards))[distinct.searchsorted(times)]
