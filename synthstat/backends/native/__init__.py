"""Carry out a plan natively: fit every column's model to the original, then draw in order."""

from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

import pandas as pd

from synthstat.backends.identifiers import Numbering, fresh_values
from synthstat.backends.native.chunk_limits import rows_at_once
from synthstat.backends.native.constraints import constraints_of
from synthstat.backends.native.fitted_steps import Maker, Source
from synthstat.backends.native.fitting import fit_steps
from synthstat.backends.native.rule_enforcement import Drawing, Effort, notes_on_effort
from synthstat.backends.native.strata import Strata
from synthstat.backends.native.weights import Weighting
from synthstat.core.data.table import Table, assemble
from synthstat.core.errors import DataError
from synthstat.core.notes import Note
from synthstat.core.parallel.chunks import Chunk, chunks_of
from synthstat.core.parallel.threads import single_threaded, stream
from synthstat.core.parallel.workers import Workers
from synthstat.core.types import Name
from synthstat.plan import Fresh, Keep, Prepared, Reweigh

_FITTING, _DRAWING = 0, 1  # the first branch of the random streams


class _Drawn(NamedTuple):
    frame: pd.DataFrame
    notes: list[Note]
    effort: Effort


class Engine:
    """Holds the original data and the models, and so is as confidential as they are."""

    def __init__(self, prepared: Prepared, seed: int, workers: Workers) -> None:
        self._prepared, self._workers = prepared, workers
        self.versions: dict[str, str] = {}
        self._plan, self._original = prepared.plan, prepared.table
        self._steps = [
            s for s in self._plan.steps if not isinstance(s.method, Keep | Fresh | Reweigh)
        ]
        self._strata = Strata(self._original, self._plan.strata, self._plan.minstratumsize)
        self._constraints = constraints_of(prepared)
        weights = self._plan.weights
        used = prepared.weights if weights and weights._weighs_models else None
        self._source = Source(self._plan, self._original, self._strata, used)
        is_reweighed = weights and weights.column not in self._plan._made_by(Keep)
        self._weighting = Weighting(prepared) if is_reweighed else None
        # Proper synthesis needs new models for each copy; simple synthesis shares these.
        with self._threads():
            self._makers = [] if self._plan.proper else self._fit(seed, 0, workers)

    def _threads(self) -> AbstractContextManager[object]:
        needed = any(step.method._uses_algebra for step in self._steps)
        return single_threaded("scipy.linalg") if needed else nullcontext()

    def _fit(self, seed: int, copy: int, workers: Workers) -> list[Maker]:
        return fit_steps(self._steps, self._source, (seed, _FITTING, copy), workers)

    def _makers_for(self, seed: int, copy: int, workers: Workers) -> list[Maker]:
        return self._fit(seed, copy, workers) if self._plan.proper else self._makers

    def sample(
        self, k: int, m: int, seed: int, given: Mapping[Name, pd.Series]
    ) -> tuple[list[pd.DataFrame], list[Note]]:
        def make(copy: int) -> _Drawn:
            makers = self._makers_for(seed, copy, Workers()) if only is None else only
            return self._draw(makers, seed, copy, Chunk(0, k, k), given, Numbering(0, k))

        with self._threads():
            # A single set leaves the workers free for its fits, and is not worth sending away.
            only = self._makers_for(seed, 0, self._workers) if m == 1 else None
            copies = (self._workers.here() if m == 1 else self._workers).map(make, range(m), "draw")
        notes = [*self._strata.notes, *(note for drawn in copies for note in drawn.notes)]
        notes += notes_on_effort(sum((drawn.effort for drawn in copies), Counter()), k * m)
        return [drawn.frame for drawn in copies], list(dict.fromkeys(notes))

    def in_chunks(
        self, k: int, m: int, seed: int, notes: list[Note], numbering: Numbering | None = None
    ) -> Generator[pd.DataFrame, None, None]:
        """The chunks of one set after another. `notes` is complete once they have run out."""
        most_rows = rows_at_once(self._plan, self._original.size, k)
        effort: Effort = Counter()
        numbering = numbering or Numbering(0, k)
        found, done = dict.fromkeys(self._strata.notes), 0
        with self._threads():
            for copy in range(m):
                makers = self._makers_for(seed, copy, self._workers)
                draw = partial(self._draw, makers, seed, copy, given={}, numbering=numbering)
                for drawn in self._workers.in_turn(draw, chunks_of(k, most_rows)):
                    found |= dict.fromkeys(drawn.notes)
                    effort += drawn.effort
                    done += len(drawn.frame)
                    self._workers.progress("draw", done, k * m)
                    yield drawn.frame
        notes += [*found, *notes_on_effort(effort, k * m)]

    def _draw(
        self,
        makers: Sequence[Maker],
        seed: int,
        copy: int,
        chunk: Chunk,
        given: Mapping[Name, pd.Series],
        numbering: Numbering,
    ) -> _Drawn:
        rng, table = stream(seed, _DRAWING, copy, *chunk.branch), self._original.blank(chunk.size)
        for name in self._plan._made_by(Keep):
            self._copy_in(table, name, given.get(name))
        effort = Drawing(table, makers, self._constraints, rng).complete()
        columns = table.series(table.columns, table.all_rows())
        numbering = numbering._replace(first=numbering.first + chunk.start)
        for name in self._plan._made_by(Fresh):
            fresh = partial(fresh_values, name, self._prepared.codecs[name], chunk.size)
            columns[name] = given[name] if name in given else fresh(rng, numbering)
        notes = [note for maker in makers for note in (*maker.notes, *maker.review(table))]
        if weighting := self._weighting:
            columns[weighting.name], remarks = weighting.series(table, chunk, bool(given), rng)
            notes += remarks
        frame = assemble([columns[name] for name in self._plan.kinds], self._prepared.header)
        return _Drawn(frame, notes, effort)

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
