"""Microaggregation: similar rows share their keys. Clusters merge for t-closeness and diversity."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Kind, codec_for
from synthstat.core.data.variables import Variable
from synthstat.core.errors import DataError, PlanError, require_between, require_whole
from synthstat.core.microaggregation import mdav
from synthstat.core.types import Array, Name
from synthstat.evaluation.comparison import Codes, feature_matrices
from synthstat.sdc.inputs import Columns, Data, Sets
from synthstat.sdc.merging import Demands, merge
from synthstat.sdc.numeric_column import Line
from synthstat.sdc.small_groups import crossed, strays


def microaggregate(
    data: Data,
    keys: Columns,
    *,
    k: int = 5,
    target: Name = None,
    t: float | None = None,
    diversity: int | None = None,
    cont_na: Codes = None,
) -> Data:
    """Gather each set's rows into clusters of `k` or more by MDAV, and give each its centre's keys.

    The centre is the mean of numbers and dates, the median of ordered levels, and else the mode.

    Parameters
    ----------
    target, t, diversity
        Merge clusters until in each the `target` is within the earth mover's distance `t` of the
        whole set's, and has `diversity` distinct values (Soria-Comas and others 2015).
    """
    k = require_whole(k, "k", least=2)
    sets = Sets(data, cont_na)
    names = sets.names(keys, "keys")
    sets.require_rows(k, "k")
    sensitive = _target(sets, target, t, diversity, names)
    variables = [sets.variable(name) for name in names]
    points = feature_matrices([_by_rank(variable) for variable in variables], [])[0][0]
    states = [_states(variable) for variable in variables]
    cluster = np.zeros(len(points), np.int64)
    for rows in sets.rows():
        found = _clusters(points[rows], crossed(*(state[rows] for state in states)), k)
        if sensitive:
            demands = Demands(replace(sensitive, parts=[sensitive.parts[0][rows]]), t, diversity)
            found = merge(found, points[rows], demands)
        cluster[rows] = found
    cluster = crossed(sets.set_of_row, cluster)
    for variable, state in zip(variables, states, strict=True):
        sets.put(variable.name, _centres(sets, variable, state, cluster))
    return sets.finish(f"Microaggregated into {cluster.max() + 1} clusters of {k} rows or more.")


def _target(
    sets: Sets[Data], target: Name, t: float | None, diversity: int | None, keys: Sequence[Name]
) -> Variable | None:
    if (target is None) != (t is None and diversity is None):
        raise PlanError("`target` goes with `t` or `diversity`. Give both, or neither.")
    if target is None:
        return None
    if target in keys:
        raise PlanError(f"The target {target!r} cannot also be a key.")
    variable = sets.variable(sets.names([target], "target")[0])
    if t is not None:
        require_between(t, "t", 0, 1)
    least = 1 if diversity is None else require_whole(diversity, "diversity")
    if any(len(np.unique(variable.parts[0][rows])) < least for rows in sets.rows()):
        raise DataError(f"{target!r} has fewer than {least} distinct values. Lower `diversity`.")
    return variable


def _by_rank(variable: Variable) -> Variable:
    return replace(variable, kind=Kind.NUMBER) if variable.kind is Kind.ORDINAL else variable


def _states(variable: Variable) -> Array:
    """What cannot be averaged: a category, a gap or a code. All values with an order have 0."""
    return _by_rank(variable).classes().codes[0]


def _clusters(points: Array, state: Array, k: int) -> Array:
    """Rows of one state are clustered apart, so that it survives. Rare states go together."""
    everyone = np.zeros(len(state), np.int64)
    is_stray = strays(everyone, state, k, _distances_to_rare(points, state, k))
    stratum = np.where(is_stray, 0, state + 1)
    cluster = everyone.copy()
    for rows in pd.Series(stratum).groupby(stratum).indices.values():
        varies = np.ptp(points[rows], axis=0) > 0
        if varies.any():
            cluster[rows] = mdav(points[rows][:, varies], k)
        else:
            cluster[rows] = np.minimum(np.arange(len(rows)) // k, len(rows) // k - 1)
    return crossed(stratum, cluster)


def _distances_to_rare(points: Array, state: Array, k: int) -> Array:
    is_rare = np.bincount(state)[state] < k
    return np.linalg.norm(points - (points[is_rare].mean(axis=0) if is_rare.any() else 0), axis=1)


def _centres(sets: Sets[Data], variable: Variable, state: Array, cluster: Array) -> pd.Series:
    name, column = variable.name, sets.column(variable.name)
    donor = _typical_rows(variable.parts[0], state, cluster)[cluster]
    if variable.kind is not Kind.CATEGORY and (count := np.count_nonzero(state != state[donor])):
        message = f"{count} rows gained or lost a gap or a code, to match their clusters."
        sets.caution(name, "gaps_changed", message)
    if variable.kind.has_levels:
        centres = column.iloc[donor]
        return centres.cat.remove_unused_categories() if hasattr(centres, "cat") else centres
    line = Line(name, column, sets.cont_na.get(name, ()))
    means = pd.Series(line.values, dtype=float).groupby(cluster[line.rows]).transform("mean")
    codec = codec_for(column)
    cells = Cells(codec.cells.values.copy(), codec.cells.missing)
    cells.values[line.rows] = line.snap(means.to_numpy())
    return codec.decode(cells[donor])


def _typical_rows(values: Array, state: Array, cluster: Array) -> Array:
    """For each cluster, the row with the median value among those of its commonest state."""
    pair = crossed(cluster, state)
    alike = np.bincount(pair)[pair]
    order = np.lexsort((values, state, -alike, cluster))
    starts = np.unique(cluster[order], return_index=True)[1]
    return order[starts + (alike[order[starts]] - 1) // 2]
