"""Carry out a plan: fit its steps, and draw sets from them, whole or in chunks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

import pandas as pd

from synthstat.backends.base import Draw
from synthstat.backends.finishing import Rows
from synthstat.backends.native.constraints import constraints_of
from synthstat.backends.native.fitted_steps import FittedStep, Source
from synthstat.backends.native.fitting import fit_steps
from synthstat.backends.native.joint import Joint
from synthstat.backends.native.rule_enforcement import Drawing, Effort, notes_on_effort
from synthstat.backends.native.strata import Strata
from synthstat.backends.native.weights import Weighting
from synthstat.backends.sizes import rows_at_once
from synthstat.core.data.table import Table
from synthstat.core.errors import DataError
from synthstat.core.notes import Note
from synthstat.core.parallel.chunks import Chunk, chunks_of
from synthstat.core.parallel.threads import single_threaded
from synthstat.core.parallel.workers import Workers
from synthstat.core.seeds import Branch, stream
from synthstat.core.types import Name
from synthstat.methods.traits import Role
from synthstat.plan import Planned


class _Drawn(NamedTuple):
    rows: Rows
    size: int
    notes: list[Note]
    effort: Effort


class Engine:
    """It holds the original data and the models, and so is as confidential as they are."""

    def __init__(self, planned: Planned, seed: int, workers: Workers) -> None:
        self._plan, self._original, self._workers = planned.plan, planned.table, workers
        self._steps = [
            s for s in self._plan.steps if s.method.role in (Role.MODELLED, Role.COMPUTED)
        ]
        self._strata = Strata(self._original, self._plan.strata, self._plan.minstratumsize)
        self._constraints, self._salt = constraints_of(planned), self._original.salt()
        weights = self._plan.weights
        used = planned.weights if weights and weights.weighs_models else None
        self._source = Source(self._plan, self._original, self._strata, used)
        is_reweighed = weights and weights.column not in self._plan.kept
        self._weighting = Weighting(planned) if is_reweighed else None
        # Proper synthesis needs new models for each copy; simple synthesis shares these.
        with self._threads():
            self._shared = [] if self._plan.proper else self._fit(seed, 0, workers)

    def _threads(self) -> AbstractContextManager[object]:
        needed = any(step.method.traits.uses_blas for step in self._steps)
        return single_threaded("scipy.linalg") if needed else nullcontext()

    def _fit(self, seed: int, copy: int, workers: Workers) -> list[FittedStep]:
        return fit_steps(self._steps, self._source, (seed, Branch.FITTING, copy), workers)

    def _fitted_for(self, seed: int, copy: int, workers: Workers) -> list[FittedStep]:
        return self._fit(seed, copy, workers) if self._plan.proper else self._shared

    def losses(self) -> list[tuple[float, float]]:
        return [pair for step in self._shared if isinstance(step, Joint) for pair in step.losses]

    def whole(self, request: Draw) -> Iterator[Rows]:
        k, m, seed, given = request.k, request.m, request.seed, request.given

        def make(copy: int) -> _Drawn:
            fitted = self._fitted_for(seed, copy, Workers()) if only is None else only
            return self._draw(fitted, seed, copy, given, Chunk(0, k, k))

        with self._threads():
            # A single set leaves the workers free for its fits, and is not worth sending away.
            only = self._fitted_for(seed, 0, self._workers) if m == 1 else None
            sets = (self._workers.here() if m == 1 else self._workers).map(make, range(m), "draw")
        # Each set is let go once it is finished, so that none is held twice.
        return self._noting((sets.pop(0) for _ in range(m)), request)

    def in_chunks(self, request: Draw) -> Iterator[Rows]:
        k, m, seed = request.k, request.m, request.seed
        most_rows = rows_at_once(self._plan, self._original.size, k)

        def chunks() -> Iterator[_Drawn]:
            done = 0
            with self._threads():
                for copy in range(m):
                    fitted = self._fitted_for(seed, copy, self._workers)
                    draw = partial(self._draw, fitted, seed, copy, {})
                    for drawn in self._workers.in_turn(draw, chunks_of(k, most_rows)):
                        done += drawn.size
                        self._workers.progress("draw", done, k * m)
                        yield drawn

        return self._noting(chunks(), request)

    def _noting(self, pieces: Iterator[_Drawn], request: Draw) -> Iterator[Rows]:
        notes, effort = dict.fromkeys(self._strata.notes), Counter[tuple[str, str]]()
        for drawn in pieces:
            notes |= dict.fromkeys(drawn.notes)
            effort += drawn.effort
            yield drawn.rows
        request.notes.extend([*notes, *notes_on_effort(effort, request.k * request.m)])

    def _draw(
        self,
        fitted: Sequence[FittedStep],
        seed: int,
        copy: int,
        given: Mapping[Name, pd.Series],
        chunk: Chunk,
    ) -> _Drawn:
        rng = stream(seed, Branch.DRAWING, self._salt, copy, *chunk.branch)
        table = self._original.blank(chunk.size)
        for name in self._plan.kept:
            self._copy_in(table, name, given.get(name))
        effort = Drawing(table, fitted, self._constraints, rng).complete()
        columns = table.series(table.columns, slice(None))
        notes = [note for step in fitted for note in (*step.notes, *step.review(table))]
        if weighting := self._weighting:
            columns[weighting.name], remarks = weighting.series(table, chunk, bool(given), rng)
            notes += remarks
        # A table of identifiers alone still needs its size.
        return _Drawn(columns or pd.DataFrame(index=range(chunk.size)), chunk.size, notes, effort)

    def _copy_in(self, table: Table, name: Name, given: pd.Series | None) -> None:
        cells = self._original.cells[name]
        if given is not None:
            codec = table.columns[name].codec
            cells, unfit = codec.convert(given)
            if unfit.any():
                raise DataError(
                    f"In `given`, {unfit.sum()} values of {name!r} are not among its levels or do "
                    f"not fit its dtype, {codec.plain_dtype}. Use values like the original's."
                )
        table.fill(name, slice(None), cells)
