"""From a plan to the evidence that each of its models gives about the targets.

A target matters to its own model, and to every later model that has it as a predictor.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from synthstat import methods
from synthstat.backends.native.strata import Strata
from synthstat.core.crosstab import CrossTable
from synthstat.core.data.column import REGULAR
from synthstat.core.data.table import Table
from synthstat.core.errors import DataError
from synthstat.core.notes import Note
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name, Names
from synthstat.evaluation.release import weights_of
from synthstat.methods.base import JointMethod, Method, states_of
from synthstat.methods.defaults import STATE_MODEL
from synthstat.methods.predictors import Predictors, Target, as_classes, target_of
from synthstat.plan import Plan, Step
from synthstat.risk.bayes import sampling
from synthstat.risk.bayes.counting import Cells, Labeller, Leaves
from synthstat.risk.bayes.evidence import Evidence, Rows
from synthstat.risk.matching import Exposure

_LOOSE_FIT = 0.1


@dataclass(frozen=True, repr=False)
class Part:
    """`covers` picks the model's rows of a table, and `free` the records that no rule fixes."""

    evidence: Evidence
    covers: Callable[[Table], Array]
    free: Array

    def log_likelihoods(self, guessed: Table, owners: Array) -> Array:
        rows = np.flatnonzero(self.covers(guessed) & self.free[owners]).astype(np.uint32)
        return self.evidence.log_likelihoods(Rows(guessed, rows), owners)


class Models:
    def __init__(
        self, exposure: Exposure, plan: Plan, tables: Sequence[Table], draws: int, seed: int
    ):
        self._exposure, self._plan, self._tables = exposure, plan, tables
        self._draws, self._seed = draws, seed
        self._strata = Strata(tables[0], plan.strata, plan.minstratumsize)
        self._weights = self._real_weights()

    def _real_weights(self) -> Array | None:
        """Those that the synthesis fitted its models with."""
        release, original = self._exposure.release, self._exposure.frames[0]
        if not release.is_self_weighting:
            return None
        if release.weight_column not in original:
            raise DataError(
                f"The models were weighted by {release.weight_column!r}, which the original lacks. "
                "Add that column."
            )
        return weights_of([original], release.weight_column, [])[0]

    def _refuse_weights(self, name: Name) -> None:
        if self._weights is not None:
            raise DataError(
                f"{name!r} has a weighted model that the attack cannot follow, so a figure would "
                "understate the risk of records with large weights. Use `risk.cap` instead."
            )

    def parts(self, step: Step, notes: list[Note]) -> Iterator[Part]:
        real = self._tables[0]
        for stratum, _ in self._strata.split(real, real.all_rows(), step.stratified):
            covers = partial(self._in_stratum, step.stratified, stratum)
            yield from self._of_step(step, covers, notes)

    def _in_stratum(self, stratified: bool, wanted: int, table: Table) -> Array:
        inside = np.zeros(table.size, bool)
        for stratum, rows in self._strata.split(table, table.all_rows(), stratified):
            inside[rows] = stratum == wanted
        return inside

    def _of_step(
        self, step: Step, covers: Callable[[Table], Array], notes: list[Note]
    ) -> Iterator[Part]:
        is_table = step.method.traits.likelihood == "table"
        if is_table and all(self._tables[0].columns[name].kind.has_levels for name in step.columns):
            self._refuse_weights(step.columns[0])
            yield self._table(step, covers)
            return
        for position, name in enumerate(step.columns):
            method = step.method
            if isinstance(method, JointMethod):
                message = f"{method.name!r} is approximated by trees."
                notes.append(Note(name, "approximated", message))
                method = methods.Cart()
            assert isinstance(method, Method)
            predictors, free = (*step.predictors, *step.columns[:position]), self._free(name)
            for part in _halves(name, method, predictors, covers):
                rows = [
                    Rows(t, np.flatnonzero(part.covers(t) & f).astype(np.uint32))
                    for t, f in zip(self._tables, free, strict=True)
                ]
                if len(rows[0].rows) and (part.is_value or np.ptp(part.values(rows[0]))):
                    yield from (
                        Part(evidence, part.covers, free[0])
                        for evidence in self._evidence(part, rows, notes)
                    )

    def _free(self, name: Name) -> list[Array]:
        """By table, the rows that no rule fixes, and that have some weight."""
        free = [np.ones(table.size, bool) for table in self._tables]
        if self._weights is not None:
            free[0] &= self._weights > 0
        for rule in self._plan.fixed_rules(name):
            for flags, frame in zip(free, self._exposure.frames, strict=True):
                flags &= ~rule.expression.test(dict(frame.items()), len(frame))[0]
        return free

    def _table(self, step: Step, covers: Callable[[Table], Array]) -> Part:
        method: Any = step.method
        rows = [Rows(table, np.flatnonzero(covers(table))) for table in self._tables]
        size = math.prod(
            len(np.unique(self._tables[0].codes_of(name)[rows[0].rows])) for name in step.columns
        )
        evidence = Cells(
            rows,
            _cells(rows, step.columns),
            method.priorn / size,
            self._exposure.release.proper,
        )
        return Part(evidence, covers, np.ones(self._tables[0].size, bool))

    def _evidence(
        self, part: "_Half", rows: Sequence[Rows], notes: list[Note]
    ) -> Iterator[Evidence]:
        method = part.method
        if (regression := self._regression(part, rows)) is not None:
            if not self._exposure.release.proper:
                message = "Its regression is treated as proper; a simple one leaks somewhat more."
                notes.append(Note(part.name, "assumed_proper", message))
            self._refuse_weights(part.name)
            yield regression
            return
        if method.traits.likelihood == "cells":
            leaf_of = _cells(rows, () if method.traits.predictors == "none" else part.predictors)
        elif method.traits.likelihood == "tree":
            leaf_of = self._tree(method, part, rows[0])
        else:
            message = f"{method.name!r} is approximated by a tree and the reuse of real values."
            notes.append(Note(part.name, "approximated", message))
            yield Leaves(rows, _cells(rows, ()), part.values, self._weights)
            yield Leaves(
                rows, self._tree(methods.Cart(), part, rows[0]), part.values, self._weights
            )
            return
        leaves = Leaves(rows, leaf_of, part.values, self._weights)
        if leaves.unexplained > _LOOSE_FIT and part.is_value:
            message = "The assumed model fits the release loosely; the true one may leak more."
            notes.append(Note(part.name, "loose_fit", message))
        yield leaves

    def _tree(self, method: Any, part: "_Half", real: Rows) -> Labeller:
        rng = stream(self._seed)
        x = Predictors(real.table, part.predictors, real.rows, self._weights)
        (tree,) = method.leaves(x, part.target(real), rng).trees

        def leaf_of(some: Rows) -> Array:
            if some is real:
                return tree.own_leaf_starts()[some.rows]
            return tree.leaf_starts(some.table.codes, some.rows, rng)

        return leaf_of

    def _regression(self, part: "_Half", rows: Sequence[Rows]) -> sampling.Regression | None:
        method: Any = part.method
        likelihood, real = method.traits.likelihood, part.values(rows[0])
        if likelihood not in ("multinomial", "normal", "poisson") or not np.ptp(real):
            return None

        def numbers(some: Rows) -> Array:
            return some.table.cells[part.name].values[some.rows]

        if likelihood == "multinomial":
            classes = np.unique(real)
            rows = [Rows(r.table, r.rows[np.isin(part.values(r), classes)]) for r in rows]
            posterior = sampling.multinomial(len(classes))

            def value_of(some: Rows) -> Array:
                return np.searchsorted(classes, part.values(some)).clip(max=len(classes) - 1)
        else:
            known = np.unique(np.concatenate([numbers(r) for r in rows]))
            if objection := method.objection(replace(part.target(rows[0]), values=known)):
                raise DataError(
                    f"{method.name!r} did not make {part.name!r}: it {objection}. Correct `method`."
                )
            is_normal = likelihood == "normal"
            scaled = method.transform(known)[0] if is_normal else known
            posterior = sampling.normal if is_normal else sampling.poisson

            def value_of(some: Rows) -> Array:
                return np.interp(numbers(some), known, scaled)

        return sampling.Regression(
            rows, part.predictors, value_of, posterior, self._draws, self._seed
        )


@dataclass(frozen=True, repr=False)
class _Half:
    """The model of a column's states, or that of its regular values."""

    name: Name
    method: Method
    predictors: Names
    covers: Callable[[Table], Array]
    values: Labeller
    is_value: bool

    def target(self, real: Rows) -> Target:
        if self.is_value:
            return target_of(Predictors(real.table, (), real.rows), self.name)[0]
        return as_classes(self.values(real))[0]


def _halves(
    name: Name, method: Method, predictors: Names, covers: Callable[[Table], Array]
) -> list[_Half]:
    def states(some: Rows) -> Array:
        return states_of(Predictors(some.table, (), some.rows), name, method)

    def covers_regular(table: Table) -> Array:
        return covers(table) & (states(Rows(table, table.all_rows())) == REGULAR)

    return [
        _Half(
            name,
            method.state_model() or STATE_MODEL,
            predictors,
            covers,
            states,
            is_value=False,
        ),
        _Half(
            name,
            method,
            predictors,
            covers_regular,
            lambda some: some.table.codes_of(name)[some.rows],
            is_value=True,
        ),
    ]


def _cells(tables: Sequence[Rows], names: Names) -> Labeller:
    """Numbers the combinations that occur in any table; all others share one further number."""

    def codes(some: Rows) -> list[Array]:
        return [some.table.codes_of(name)[some.rows] for name in names]

    stacked = list(map(np.concatenate, zip(*map(codes, tables), strict=True)))
    seen = CrossTable(stacked, sum(len(some.rows) for some in tables))
    return lambda some: seen.find(codes(some), len(some.rows)) % (len(seen.counts) + 1)
