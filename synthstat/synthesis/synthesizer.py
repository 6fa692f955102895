"""Plan, fit and draw."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NoReturn, Self

import pandas as pd

from synthstat.backends.native import Engine
from synthstat.backends.native.chunk_limits import rows_at_once
from synthstat.backends.partitioned import Partitioned
from synthstat.backends.private import PrivateRoute, is_private
from synthstat.backends.sinks import Destination, Written
from synthstat.backends.sizes import require_room_to_draw, rows_to_draw
from synthstat.backends.synthpop import Synthpop
from synthstat.core.data.table import as_frame
from synthstat.core.errors import (
    PlanError,
    listing,
    require_between,
    require_columns,
    require_whole,
)
from synthstat.core.notes import warn_once
from synthstat.core.parallel.threads import stream
from synthstat.core.parallel.workers import Workers
from synthstat.core.types import FrozenMap, Name, Names, Progress
from synthstat.evaluation.release import uses_r
from synthstat.io import FilePath
from synthstat.io.metadata import carry_over
from synthstat.io.partitions import as_folder
from synthstat.plan import Fresh, Keep, Plan, Prepared, Settings, Weights
from synthstat.plan.intake import Intake, plan_for, take_in
from synthstat.result import Synthesis, outline_of
from synthstat.rules import Rule

_SEEDS = 2**31 - 1  # as many as R accepts
_LATER_SEEDS = 2  # a branch of the random streams that the engine does not use


class Synthesizer:
    """Fit once and draw often. The options are those of `synthesize`.

    Once fitted it holds the original data, so it is confidential and refuses to be pickled.
    With a differentially private method, each `fit` spends epsilon, and `sample` spends nothing.
    """

    def __init__(
        self,
        method: object = "cart",
        *,
        proper: bool = False,
        visit_sequence: Iterable[Name] | None = None,
        predictors: Mapping[Any, Iterable[Name]] | None = None,
        cont_na: Mapping[Any, object] | None = None,
        semicont: Mapping[Any, object] | None = None,
        smoothing: str | Mapping[Any, str] | None = None,
        rules: Iterable[Rule] | None = None,
        strata: Iterable[Name] | None = None,
        minstratumsize: int | None = None,
        weights: Name | Weights = None,
        identifiers: Iterable[Name] | None = None,
        backend: str = "native",
        n_jobs: int | None = None,
        progress: Progress | None = None,
        timeout: float | None = None,
        cluster: object = None,
    ) -> None:
        self._settings = Settings(
            method,
            proper=proper,
            visit_sequence=visit_sequence,
            predictors=predictors,
            cont_na=cont_na,
            semicont=semicont,
            smoothing=smoothing,
            rules=rules,
            strata=strata,
            minstratumsize=minstratumsize,
            weights=weights,
            identifiers=identifiers,
        )
        self._in_r = uses_r(backend, weights)
        if timeout is not None:
            require_between(timeout, "timeout", 0.001, 1e9)
            if not self._in_r:
                raise PlanError('`timeout` applies only to backend="r". Leave it out.')
        self._backend, self._timeout = backend, timeout
        self._workers = Workers(n_jobs, cluster, progress)
        self._progress = self._workers.progress
        self._runs: dict[Names, tuple[Prepared, Engine | Synthpop]] = {}
        self._partitioned: Partitioned | None = None
        self._calls = 0
        self._private = (
            PrivateRoute(self._settings, backend) if is_private(self._settings) else None
        )
        if cluster is not None:
            self._require_engine("use `cluster`")

    def fit(self, data: pd.DataFrame | FilePath, *, seed: int | None = None) -> Self:
        """Plan and fit. The next `sample()` equals `synthesize` with the same seed.

        `data` may be the folder of a partitioned Parquet data set. Its partitions are then planned
        as strata, and `write` fits and draws one after another.
        """
        if folder := as_folder(data):
            self._require_engine("work partition by partition")
            seed = _first_seed(seed)
            self._partitioned = Partitioned(folder, self._settings, self._workers, seed)
            self._runs = {}
        elif self._private:
            seed = _first_seed(seed)
            self._private.fit(data, self._progress)
        else:
            intake = take_in(data, self._settings)
            return self._fit(intake, self._plan_for(intake.data), seed)
        self._seed, self._calls = seed, 0
        return self

    @property
    def plan(self) -> Plan:
        if self._partitioned:
            return self._partitioned.plan
        return self._private.fitted.plan if self._private else self._run(())[0].plan

    def sample(
        self,
        k: int | None = None,
        *,
        m: int = 1,
        seed: int | None = None,
        given: pd.DataFrame | None = None,
    ) -> Synthesis:
        """Draw `m` sets of `k` rows. Without a `seed`, each call gives new ones.

        With `given`, a table of some of the columns, each of its rows is completed. The models for
        a new choice of columns are fitted on first use.
        """
        with self._one_call():
            synthesis = self._sample(k, require_whole(m, "m"), seed, given)
        warn_once(synthesis.notes)
        return synthesis

    def _sample(
        self, k: int | None, m: int, seed: int | None, given: pd.DataFrame | None
    ) -> Synthesis:
        if self._private:
            k = self._private.rows_to_draw(k, given)
            return self._private.sample(k, m, self._next_seed(seed), self._progress)
        given = None if given is None else as_frame(given, "`given`")
        prepared, runner = self._run(self._conditions(given, k))
        k = rows_to_draw(prepared, self._intake.n, k) if given is None else len(given)
        require_room_to_draw(k, m, len(prepared.header), self._intake.data)
        seed = self._next_seed(seed)
        columns = {} if given is None else dict(given.reset_index(drop=True).items())
        frames, notes = runner.sample(k, m, seed, columns)
        carry_over(self._intake.data, frames, prepared.plan)
        outline = outline_of(prepared.plan, self._intake.n, seed)
        return replace(
            outline,
            _frames=tuple(frames),
            backend=self._backend,
            versions=FrozenMap({**outline.versions, **runner.versions}),
            r_script=runner.script(k, m, seed) if isinstance(runner, Synthpop) else None,
            notes=(*self._intake.notes(prepared), *notes),
        )

    def write(
        self,
        path: FilePath,
        k: int | None = None,
        *,
        m: int = 1,
        seed: int | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        escape_formulas: bool = False,
    ) -> Written:
        """Draw in chunks straight to Parquet or text files, so that only the disk bounds `k`.

        The options are those of `sample` and of `synthstat.write`. After a fit to partitions,
        `path` is a new folder. The result has the `paths` written, `k`, the `seed` and `notes`.
        """
        dialect = {"delimiter": delimiter, "decimal": decimal, "encoding": encoding}
        destination = Destination(path, dialect, escape_formulas)
        with self._one_call():
            written = self._write(destination, k, require_whole(m, "m"), seed)
        warn_once(written.notes)
        return written

    def _write(self, destination: Destination, k: int | None, m: int, seed: int | None) -> Written:
        if self._partitioned:
            return self._partitioned.write(destination, k, m, self._next_seed(seed))
        if private := self._private:
            k, seed = private.rows_to_draw(k, None), self._next_seed(seed)
            outline, like = private.outline(seed), private.example()
            notes, chunks = list(outline.notes), private.in_chunks(k, m, seed, self._progress)
        else:
            self._require_engine("draw in chunks")
            prepared, engine = self._run(())
            assert isinstance(engine, Engine)
            k, seed = rows_to_draw(prepared, self._intake.n, k), self._next_seed(seed)
            outline, like = outline_of(prepared.plan, self._intake.n, seed), self._intake.data
            notes = self._intake.notes(prepared)
            chunks = engine.in_chunks(k, m, seed, notes)
        return Written(destination.fill(chunks, k, m, outline, like), k, seed, tuple(notes))

    def _fit_for_chunks(self, data: pd.DataFrame, k: int | None, seed: int | None) -> Self:
        """As `fit`, but what `write` would refuse is refused before time or a budget is spent."""
        k = None if k is None else require_whole(k, "k")
        if self._private:
            return self.fit(data, seed=seed)
        self._require_engine("draw in chunks")
        intake = take_in(data, self._settings)
        prepared = self._plan_for(intake.data)
        rows_at_once(prepared.plan, len(intake.data), rows_to_draw(prepared, intake.n, k))
        return self._fit(intake, prepared, seed)

    def _require_engine(self, task: str) -> None:
        if self._in_r:
            raise PlanError(f"synthpop cannot {task}. Use the native backend.")
        if self._private:
            raise PlanError(
                f"A differentially private method cannot {task}: its guarantee and its budget "
                "rest on one fit to the whole table, in this process. Do without one or the other."
            )

    def __reduce__(self) -> NoReturn:
        raise PlanError(
            "A Synthesizer may hold the original data, so it cannot be saved or copied."
        )

    def _prepare(self, data: pd.DataFrame) -> Prepared:
        if self._private:
            return self._private.describe(data)
        return self._plan_for(take_in(data, self._settings).data)

    def _plan_for(self, data: pd.DataFrame, given: Names = ()) -> Prepared:
        return plan_for(data, self._settings, given, native=not self._in_r)

    def _fit(self, intake: Intake, prepared: Prepared, seed: int | None) -> Self:
        seed = _first_seed(seed)
        self._runs, self._partitioned = {(): (prepared, self._runner(prepared, seed))}, None
        self._intake = replace(intake, data=intake.data.copy())
        self._seed, self._calls = seed, 0
        return self

    def _runner(self, prepared: Prepared, seed: int) -> Engine | Synthpop:
        if self._in_r:
            return Synthpop(prepared, self._settings, self._timeout, self._progress)
        return Engine(prepared, seed, self._workers)

    def _run(self, given: Names) -> tuple[Prepared, Engine | Synthpop]:
        if self._partitioned:
            raise PlanError("Partitions are never held together, so draw from them with `write`.")
        if not self._runs:
            raise PlanError("The Synthesizer is not fitted. Call `fit(data)` first.")
        if given not in self._runs:
            prepared = self._plan_for(self._intake.data, given)
            self._runs[given] = prepared, self._runner(prepared, self._seed)
        return self._runs[given]

    def _conditions(self, given: pd.DataFrame | None, k: int | None) -> Names:
        """The given columns that models must rest on. Identifiers are merely passed through."""
        if given is None:
            return ()
        if self._in_r:
            raise PlanError("synthpop cannot honour `given`. Use the native backend.")
        require_columns(given.columns, self.plan.kinds, "`given`")
        if k not in (None, len(given)):
            raise PlanError(f"`given` has {len(given)} rows, so `k` cannot be {k}. Leave `k` out.")
        kept, fresh = self.plan._made_by(Keep), self.plan._made_by(Fresh)
        if lacking := [name for name in kept if name not in list(given.columns)]:
            raise PlanError(f"`given` must also have the kept columns {listing(lacking)}.")
        conditions = [name for name in self.plan.kinds if name in list(given.columns)]
        return tuple(name for name in conditions if name not in (*kept, *fresh))

    @contextmanager
    def _one_call(self) -> Iterator[None]:
        """One that fails uses up no seed, so that a second try draws what it would have drawn."""
        calls = self._calls
        try:
            yield
        except BaseException:
            self._calls = calls
            raise

    def _next_seed(self, given: int | None) -> int:
        if given is not None:
            return require_whole(given, "seed", least=0)
        self._calls += 1
        if self._calls == 1:
            return self._seed
        return int(stream(self._seed, _LATER_SEEDS, self._calls).integers(_SEEDS))


def _first_seed(seed: int | None) -> int:
    return secrets.randbelow(_SEEDS) if seed is None else require_whole(seed, "seed", least=0)
