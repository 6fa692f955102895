"""Fit an additive model with interactions, for a yes-or-no outcome or for a number.

Main effects enter in order of their evidence. Each effect then proposes subgroups, in which the
other predictors are tried again, the subgroups of the strongest effects first. This is the search
of an alternating decision tree (Freund and Mason 1999), with backfitting between its stages.
"""

from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.additive.backfitting import add_effects, backfit, everyone
from synthstat.kernels.additive.state import Rows, empty_model, n_bins, packed
from synthstat.kernels.additive.subgroups import (
    most_promising,
    propose,
    propose_halves,
    screen,
    select,
)
from synthstat.kernels.additive.terms import MOST_SUBGROUPS, OPENS, PREDICTOR, TABLE, WITHIN, Layout
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import as_index, kernel


class Search(NamedTuple):
    """How hard to look for effects. Evidence is a log Bayes factor."""

    main_evidence: float
    interaction_evidence: float
    subgroups: int  # the most that are searched
    least_units: float  # in a subgroup
    sweeps: int  # of backfitting at the end
    splits: float
    is_thorough: bool  # whether predictors with no main effect propose subgroups too


@kernel
def fit_terms(
    rows: Rows, layout: Layout, forced: Vector[np.bool], search: Search
) -> tuple[Array, Array]:
    """The terms and their tables. The `forced` predictors enter whatever their evidence."""
    model, members = empty_model(layout), [everyone(rows)]
    count = 0
    for _ in range(2):  # some effects show only once others are in
        before = count
        count = add_effects(rows, layout, model, count, 0, members[0], forced, search.main_evidence)
        if count > before:
            backfit(rows, layout, model, count, members, forced)
    main_effects = refitted = count
    screen(model, count)
    count = propose(rows, layout, model, 0, count, members[0], search.splits)
    if search.is_thorough:
        count = propose_halves(rows, layout, model, count, members[0])
    for _ in range(search.subgroups):
        opener = most_promising(model, count)
        if opener < 0 or len(members) == MOST_SUBGROUPS:
            break
        within, j = model.terms[opener, WITHIN], as_index(model.terms[opener, PREDICTOR])
        inside, units = select(rows, j, members[within], model.tables[opener])
        model.evidence[opener] = -1
        if units < search.least_units:
            continue
        before, group = count, len(members)
        count = add_effects(
            rows, layout, model, count, group, inside, forced, search.interaction_evidence
        )
        if count > before:
            model.terms[opener, OPENS] = group
            members.append(inside)
            count = propose(rows, layout, model, before, count, inside, search.splits)
            if count > 2 * refitted + 20:
                backfit(rows, layout, model, count, members, forced)
                refitted = count
    for _ in range(search.sweeps if len(members) > 1 else min(main_effects, search.sweeps - 1)):
        backfit(rows, layout, model, count, members, forced)
    return packed(layout, model, count)


@kernel
def refit_terms(
    rows: Rows,
    layout: Layout,
    forced: Vector[np.bool],
    search: Search,
    terms: Matrix[np.int32],
    tables: Vector[np.float32],
) -> tuple[Array, Array]:
    """Estimate from all rows the terms that a sample gave, and add main effects that it missed.

    The rows come with the values that those terms fit.
    """
    model, members = empty_model(layout), [everyone(rows)] * MOST_SUBGROUPS
    for t in range(len(terms)):
        for field in range(4):
            model.terms[t, field] = terms[t, field]
        for b in range(n_bins(layout, terms[t, PREDICTOR])):
            model.tables[t, b] = tables[terms[t, TABLE] + b]
        if terms[t, OPENS]:
            among = members[terms[t, WITHIN]]
            inside = select(rows, as_index(terms[t, PREDICTOR]), among, model.tables[t])[0]
            members[terms[t, OPENS]] = inside.copy()
    backfit(rows, layout, model, len(terms), members, forced)
    least = search.main_evidence
    count = add_effects(rows, layout, model, len(terms), 0, members[0], forced, least)
    backfit(rows, layout, model, count, members, forced)
    return packed(layout, model, count)
