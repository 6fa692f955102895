"""IPSO on a table: which rows form the groups, and what becomes of gaps, bounds and integers."""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthstat.core.crosstab import CrossTable, Groups
from synthstat.core.data.codecs import Cells, Numbers
from synthstat.core.data.column import REGULAR, Column
from synthstat.core.errors import PlanError, listing
from synthstat.core.microaggregation import mdav
from synthstat.core.notes import Note, caution
from synthstat.core.sampling import in_proportion, rounded_to_total
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.conditional.trees import Cart
from synthstat.methods.design_matrix import Design
from synthstat.methods.joint import numeric_block
from synthstat.methods.joint.ipso.group import Group
from synthstat.methods.joint.ipso.options import MOST_SIMILAR, Options
from synthstat.methods.predictors import Predictors, as_classes

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_EXPOSING_LEVERAGE = 0.8
_NO_GROUP = -1


class Exact:
    """`draw_all` makes a whole table at once. `draw` makes any rows, and is never exact."""

    def __init__(self, method: Options, x: Predictors, block: Predictors, rng: Rng) -> None:
        self._method, self._real_x, self._columns = method, x, numeric_block.columns_of(block)
        self._names, self._design = block.names, Design.plain(x.table, tuple(method.x))
        values, self._states = numeric_block.numbers_in(block), numeric_block.states_in(block)
        self._centre, self._spread = numeric_block.centre_and_spread(values, block.weights_or_ones)
        self._unit = np.where(self._spread > 0, self._spread, 1)
        self._scores = (values - self._centre) / self._unit
        self._limits = np.array([self._bounds_of(column) for column in self._columns]).T
        self._pattern = CrossTable(list(self._states.T), len(x)).cell
        self._cells = CrossTable(self._keys(x, self._states), len(x))
        self._real_group = self._clusters(x)
        self.notes: list[str | Note] = []
        self._fit(x)
        self._gaps = None
        if x.names and self._states.any():
            self._gaps = Cart().fit(x, as_classes(self._pattern)[0], rng)

    def _bounds_of(self, column: Column) -> Array:
        given = pd.Series(list(self._method.bounds.get(column.name, (None, None))), dtype=object)
        ends, unfit = column.codec.convert(given.mask(given.isin([-np.inf, np.inf])))
        limits = np.where(ends.missing, (-np.inf, np.inf), ends.values)
        if unfit.any() or limits[0] >= limits[1]:
            raise PlanError(
                f"`bounds` for {column.name!r} must be a low and a higher value of dtype "
                f"{column.codec.plain_dtype}, or None."
            )
        return limits

    def _keys(self, x: Predictors, states: Array) -> list[Array]:
        """Each pattern of gaps is a group, since rows with gaps differ from the others."""
        clusters = x.with_columns(self._method._cluster_column).codes()
        return [*clusters, ~has_all(x.with_columns(tuple(self._method.x))), *states.T]

    def _clusters(self, x: Predictors) -> Array:
        group = self._cells.cell.copy()
        if (size := self._method._cluster_size) is not None:
            usable = has_all(x) & ~self._states.any(axis=1)
            points = np.column_stack([self._scores, *standardised(x)])
            group[usable] = 1 + group.max() + mdav(points[usable], size)
        return group

    def _fit(self, x: Predictors) -> None:
        matrix, weights = self._matrix(x), x.weights

        def fit(rows: Array) -> Group:
            known = self._states[rows[0]] == REGULAR
            names = tuple(compress(self._names, known))
            used = None if weights is None else weights[rows]
            return Group(self._method, names, matrix[rows], self._scores[rows][:, known], used)

        if not len(complete := np.flatnonzero(~self._states.any(axis=1))):
            raise PlanError(f"No row has all of {listing(self._names)}. Give IPSO fewer columns.")
        self._pooled, self._groups = fit(complete), dict[int, Group]()
        self._require_protection(self._pooled, complete)
        leverages, has_x = np.zeros(len(x)), has_all(x.with_columns(tuple(self._method.x)))
        for label, rows in _split(self._real_group):
            if self._states[rows[0]].all():
                continue
            group = self._pooled if np.array_equal(rows, complete) else fit(rows)
            if has_x[rows[0]] and not self._states[rows[0]].any():
                self._require_protection(group, rows)
            if group.freedom >= group.needed_freedom and not self._determined(group, rows):
                self._groups[label], leverages[rows] = group, group.leverages
        leverages[complete] = np.maximum(leverages[complete], self._pooled.leverages)
        self._flag(np.bincount(x.rows, leverages))  # a bootstrap sample repeats records

    def _determined(self, group: Group, rows: Array) -> list[Name]:
        """The columns that vary, but that `x` gives to within their own precision."""
        known = self._states[rows[0]] == REGULAR
        steps = (
            np.array([getattr(column.codec, "step", 0) for column in self._columns]) / self._unit
        )
        spread, left = group.spread, group.residual_spread
        is_given = (
            (left < np.maximum(1e-9, steps[known] / 2)) & (left < spread / 10) & (spread > 1e-9)
        )
        return list(compress(compress(self._names, known), is_given))

    def _require_protection(self, group: Group, rows: Array) -> None:
        is_cluster = self._method.clusters is not None and group is not self._pooled
        where = " in a cluster" if is_cluster else ""
        if group.freedom < group.needed_freedom:
            raise PlanError(
                f"IPSO would all but return the real {listing(self._names)}: the complete rows"
                f"{where} leave {group.freedom} residual degrees of freedom, and it needs "
                f"{group.needed_freedom}. Use fewer columns, or larger clusters or strata."
            )
        if names := self._determined(group, rows):
            raise PlanError(
                f"`x` determines {listing(names)}{where}, so IPSO would return the real values. "
                "Take them out of `y`, or use `Passive`."
            )
        if self._method.romm is not None and group is self._pooled:
            likeness = (1 + group.freedom * self._method.romm**2) ** -0.5
            if likeness > MOST_SIMILAR:
                raise PlanError(
                    "With so small a `romm`, IPSO would return the real values. Raise it."
                )
            self.notes.append(f"New and real residuals have a correlation of about {likeness:.2f}.")

    def _flag(self, leverages: Array) -> None:
        if len(exposed := np.flatnonzero(leverages >= _EXPOSING_LEVERAGE)):
            exactly = f", exactly for {np.count_nonzero(leverages > 1 - 1e-8)}"
            message = (
                f"Leverage exposes {len(exposed)} record(s), at the positions "
                f"{listing(exposed.tolist())} from 0: their `x` is so unusual that the fit gives "
                f"away their real values{exactly * (self._method.variant != 'A')}. Pool rare "
                "levels of `x`, top-code it, or use larger clusters."
            )
            self.notes.append(caution(None, "copies_records", message))

    def _matrix(self, x: Predictors) -> "csr_array":
        return self._design.matrix(x.table, x.rows)

    def draw(self, x: Predictors, rng: Rng) -> list[Cells]:
        states = self._drawn_states(x, rng)
        scores = self._scores_for(x, states, self._group_of(x, states), rng, is_exact=False)
        return self._as_cells(scores, states)

    def draw_all(self, x: Predictors, rng: Rng, is_aligned: bool) -> list[Cells]:
        if self._method._follows_rows:
            self._require_real_rows(x, is_aligned)
            states, group = self._states, self._real_group
        else:
            states = self._drawn_states(x, rng)
            group = self._group_of(x, states)
        scores = self._scores_for(x, states, group, rng, is_exact=True)
        order = np.arange(len(x)) if is_aligned or x.names else rng.permutation(len(x))
        return self._as_cells(scores[order], states[order])

    def _scores_for(
        self, x: Predictors, states: Array, group: Array, rng: Rng, is_exact: bool
    ) -> Array:
        """Rows of a group that has no model of its own draw from that of all complete rows."""
        matrix, scores = self._matrix(x), np.zeros(states.shape)
        limits = (self._limits - self._centre) / self._unit
        loose = np.flatnonzero(~np.isin(group, list(self._groups)))
        scores[loose] = self._pooled.noisy(matrix[loose], rng)
        for label, rows in _split(group):
            if model := self._groups.get(label):
                known, part = states[rows[0]] == REGULAR, matrix[rows]
                drawn = (
                    model.exact(part, limits[:, known], rng) if is_exact else model.noisy(part, rng)
                )
                scores[np.ix_(rows, known)] = drawn
        return scores

    def _require_real_rows(self, x: Predictors, is_aligned: bool) -> None:
        if not is_aligned and (x.names or len(x) != len(self._real_x)):
            raise PlanError(
                "This hybrid of IPSO makes each row from a real one, so it needs the original's "
                "rows. Leave out `k`, `given` and rules on earlier columns, and keep any strata."
            )

    def _group_of(self, x: Predictors, states: Array) -> Array:
        return self._cells.find(self._keys(x, states), len(x))

    def _drawn_states(self, x: Predictors, rng: Rng) -> Array:
        """Gaps and special values are drawn too, since to leave them in place is to copy them."""
        if self._gaps is None:
            rows = in_proportion(self._real_x.weights_or_ones, len(x), rng)
            return self._states[rng.permutation(rows)]
        examples = np.unique(self._pattern, return_index=True)[1]
        return self._states[examples[self._gaps.draw(x, rng)]]

    def _as_cells(self, scores: Array, states: Array) -> list[Cells]:
        values = (self._centre + scores * self._spread).clip(*self._limits)
        return list(map(_stored, self._columns, states.T, values.T))


def has_all(x: Predictors) -> Array:
    """The rows with neither a gap nor a code for one."""
    flags = np.ones(len(x), bool)
    for column in numeric_block.columns_of(x):
        flags &= column.is_on_scale(x.cells(column.name))
    return flags


def standardised(x: Predictors) -> list[Array]:
    """The z-scores of the columns that are on a scale."""
    return [
        c.standardised(x.cells(c.name))
        for c in numeric_block.columns_of(x)
        if not c.kind.has_levels
    ]


def _split(labels: Array) -> list[tuple[int, Array]]:
    groups = enumerate(Groups(labels - _NO_GROUP), start=_NO_GROUP)
    return [(label, rows) for label, rows in groups if label != _NO_GROUP and len(rows)]


def _stored(column: Column, states: Array, values: Array) -> Cells:
    """Floats keep all their digits. Integers are rounded so that their total stays."""
    codec, regular = column.codec, states == REGULAR
    if not isinstance(codec, Numbers):
        return numeric_block.modelled_cells(column, states, values)
    if codec.is_whole:
        values[regular] = rounded_to_total(values[regular], values[regular].sum())
        return numeric_block.modelled_cells(column, states, values)
    cells = column.cells_in(states)
    cells.values[regular] = values[regular].astype(codec.numpy_dtype)
    return cells
