"""`synthesize`, and the `Synthesizer` whose stages it runs: prepare, fit and draw."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import Any, NoReturn, Self

import pandas as pd

from synthstat.backends.base import Backend, Draw, Feature, Fitted, Prepared
from synthstat.backends.choice import backend_for_data, backend_for_settings, backend_named
from synthstat.backends.destination import Destination, Written
from synthstat.backends.sizes import rows_at_once
from synthstat.core.data.table import as_frame
from synthstat.core.errors import (
    PlanError,
    listing,
    require_between,
    require_columns,
    require_whole,
)
from synthstat.core.memory import require_sets
from synthstat.core.notes import Note, warn_once
from synthstat.core.parallel.workers import Workers
from synthstat.core.seeds import Branch, chosen_seed, derived_seed, stream
from synthstat.core.types import Name, Names, Progress
from synthstat.io import FilePath, WriteOptions
from synthstat.io.reading import as_path
from synthstat.plan import Link, Plan, Settings, Weights
from synthstat.privacy.guarantee import Privacy
from synthstat.result import Synthesis
from synthstat.rules import Rule
from synthstat.saving import load_model, save_model

_PLANNING = list(signature(Settings).parameters)[2:]


def synthesize(
    data: pd.DataFrame | Mapping[str, pd.DataFrame],
    method: object = None,
    *,
    m: int = 1,
    k: int | None = None,
    seed: int | None = None,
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
    groups: Name | Iterable[Name] = None,
    time: Name = None,
    links: Iterable[Link] | None = None,
    backend: str | type[Backend] = "native",
    n_jobs: int | None = None,
    progress: Progress | None = None,
    timeout: float | None = None,
    cluster: object = None,
) -> Synthesis:
    """Make `m` synthetic versions of a table, each column drawn given those before it.

    Parameters
    ----------
    method
        A name such as "cart" or "parametric", an object from `synthstat.methods`, a scikit-learn
        estimator, or a dictionary of these by column, in which the key `...` stands for all other
        columns; without it they get the default. Only the method "keep" copies a column.
    m, k
        The number of sets, and the rows in each; by default as many as in `data`, which a
        differentially private method estimates. With groups, a set has as many groups as `data`, or
        as many whole ones as fit into `k` rows. With `links`, `k` counts the top table's rows.
    seed
        Decides the output, except for privacy noise. Without one, one is chosen and recorded.
    proper
        Draw each set's models from their posterior, instead of using the best fit.
    visit_sequence
        The columns to make first, in order. The others follow in the order of the table.
    predictors
        By column, the earlier columns that its model may use; by default all of them.
    cont_na, semicont
        By numeric column, codes that mean missing (such as -8), and spikes (such as 0).
    smoothing
        "spline", "density", "rmean" or "rare", for all numeric columns or by column.
    rules
        Objects from `synthstat.rules`, which hold in every synthetic row.
    strata, minstratumsize
        Columns within whose groups the others are modelled apart, and the size below which groups
        are pooled; by default 10 and a further 10 for each column.
    weights
        The column of survey weights, or a `Weights` that also says how to treat it.
    identifiers
        The columns that get fresh values. By default they are guessed; `[]` means none.
    groups, time
        The key of the households or units whose rows are made together, or several keys, outermost
        first; and the column that orders a unit's rows. By default both are guessed; `groups=[]`
        takes each row for a person of its own.
    links
        If `data` is a dictionary of tables, a `Link` from each table to its parent. Each set is
        then such a dictionary too.
    backend
        "native", or "r" for R's synthpop.
    n_jobs
        The number of threads; by default one for each core. It never changes the output.
    progress
        Called with the stage ("fit" or "draw"), the parts done, and the parts in all.
    timeout
        For the R backend, the seconds after which a call is stopped.
    cluster
        A `dask.distributed.Client`, or a scheduler's address, to do the work. The confidential
        data then travel there. It never changes the output.
    """
    options = {k: v for k, v in locals().items() if k not in ("data", "m", "k", "seed")}
    synthesizer = Synthesizer(**options)
    return synthesizer.fit(synthesizer.prepare(data, k=k, m=m), seed=seed).sample(k, m=m)


class Synthesizer:
    """Fit once and draw often. The options are those of `synthesize`.

    Once fitted it holds the original data, so it is confidential and refuses to be pickled.
    With a differentially private method, each `fit` spends epsilon, and `sample` spends nothing.
    """

    def __init__(
        self,
        method: object = None,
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
        groups: Name | Iterable[Name] = None,
        time: Name = None,
        links: Iterable[Link] | None = None,
        backend: str | type[Backend] = "native",
        n_jobs: int | None = None,
        progress: Progress | None = None,
        timeout: float | None = None,
        cluster: object = None,
    ) -> None:
        options = {name: given for name, given in locals().items() if name in _PLANNING}
        asked = backend_named(backend)
        settings = Settings(method, asked.default_method, **options)
        if timeout is not None:
            require_between(timeout, "timeout", 0.001, 1e9)
        workers = Workers(n_jobs, cluster, progress)
        self._backend = backend_for_settings(asked, settings)(settings, workers, timeout)
        self._fits: dict[Names, Fitted] = {}  # by the columns that are given
        self._calls = 0

    @property
    def privacy(self) -> Privacy | None:
        """This is the guarantee of a differentially private method, and otherwise None."""
        return self._backend.privacy

    def choose_seed(self, seed: int | None = None) -> int:
        """Check a seed, or choose one that nobody could search for: of 128 bits, or R's 31."""
        return chosen_seed(seed, self._backend.seed_bits)

    def read(self, path: FilePath, **reading: Any) -> tuple[pd.DataFrame, list[Note]]:
        """Read a file as this synthesizer is to see it, and give the notes on that too.

        The keywords are those of `synthstat.read`. For a private method each cell is read alone,
        so that no row changes how another is read.
        """
        return self._backend.read(Path(path), reading)

    def prepare(
        self,
        data: pd.DataFrame | Mapping[str, pd.DataFrame] | FilePath,
        *,
        k: int | None = None,
        m: int = 1,
        stream: bool = False,
    ) -> Prepared:
        """Plan and check, without fitting or spending a budget. Pass the result to `fit`.

        The result has the `plan` and its `notes`. It is refused now if `m` sets of `k` rows could
        not be drawn later: in memory, or with `stream` by `write`.
        """
        backend = backend_for_data(self._backend, data)
        require_sets(m)
        backend.require(Feature.CHUNKS if stream else Feature.IN_MEMORY)
        prepared = backend.prepare(data)
        sizes = prepared.sizes
        if k is not None or sizes.usual is not None:
            if not stream:
                sizes.require_room(sizes.rows(k), m)
            elif Feature.IN_MEMORY in backend.supports:
                rows_at_once(prepared.plan, sizes.n or 0, sizes.rows(k))
        return prepared

    def fit(
        self,
        data: pd.DataFrame | Mapping[str, pd.DataFrame] | FilePath | Prepared,
        *,
        seed: int | None = None,
    ) -> Self:
        """Plan and fit. The next `sample()` equals `synthesize` with the same seed.

        `data` may be the folder of a partitioned Parquet data set. Its partitions are then planned
        as strata, and `write` fits and draws one after another.
        """
        seed = self.choose_seed(seed)
        if not isinstance(data, Prepared):
            data = backend_for_data(self._backend, data).prepare(data)
        self._fits, self._seed, self._calls = {(): data.fit(seed)}, seed, 0
        return self

    @property
    def plan(self) -> Plan:
        """This says what is done to each column, and in which order."""
        return self._fitted().plan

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
        fitted, m = self._fitted(), require_sets(m)
        fitted.backend.require(Feature.IN_MEMORY)
        columns, is_k_given = {}, k is not None
        if given is None:
            k = fitted.sizes.rows(k)
        else:
            given = as_frame(given, "`given`")
            fitted, k = self._fitted_for(given, k), len(given)
            columns = dict(given.reset_index(drop=True).items())
        fitted.sizes.require_room(k, m)
        with self._next_seed(seed) as seed:
            synthesis = fitted.sample(Draw(k, m, seed, columns, is_k_given=is_k_given))
        warn_once(synthesis.notes)
        return synthesis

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
        escape_formulas: bool = True,
        overwrite: bool = False,
    ) -> Written:
        """Draw in chunks straight to Parquet or text files, so that only the disk bounds `k`.

        The options are those of `sample` and of `synthstat.write`. After a fit to partitions,
        `path` is a new folder. The result has the `paths` written, `k`, the `seed` and `notes`.
        """
        options = WriteOptions(delimiter, decimal, encoding, escape_formulas, overwrite)
        fitted, m = self._fitted(), require_sets(m)
        fitted.backend.require(Feature.CHUNKS)
        with self._next_seed(seed) as seed:
            request = Draw(fitted.sizes.rows(k), m, seed, in_chunks=True, is_k_given=k is not None)
            written = fitted.write(request, Destination(path, options))
        warn_once(written.notes)
        return written

    @property
    def losses(self) -> pd.DataFrame:
        """These are a network's losses by epoch, on its training rows and on held-out ones."""
        return pd.DataFrame(self._fitted().losses(), columns=["training", "held_out"]).rename_axis(
            "epoch"
        )

    def save(self, path: FilePath) -> None:
        """Keep the fitted model in a file. It holds no table of records.

        The file is confidential, unless the method is private. "auto", the neural methods and the
        private ones can be saved. Those that draw real values cannot.
        """
        save_model(as_path(path), self._fitted(), self._seed, self._calls)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Open a model from `save`, to `sample` or `write` from. No code in the file is run."""
        made = cls()
        fitted, made._seed, made._calls = load_model(as_path(path))
        made._backend, made._fits = fitted.backend, {(): fitted}
        return made

    def __reduce__(self) -> NoReturn:
        raise PlanError(
            "A Synthesizer may hold the original data, so it cannot be pickled or copied. "
            "To keep its model, call `save`."
        )

    def _fitted(self) -> Fitted:
        if not self._fits:
            raise PlanError("The Synthesizer is not fitted. Call `fit(data)` first.")
        return self._fits[()]

    def _fitted_for(self, given: pd.DataFrame, k: int | None) -> Fitted:
        """Give the models that rest on the given columns. Identifiers are only passed through."""
        whole, plan, names = self._fitted(), self.plan, list(given.columns)
        whole.backend.require(Feature.GIVEN)
        require_columns(names, plan.kinds, "`given`")
        if k not in (None, len(given)):
            raise PlanError(f"`given` has {len(given)} rows, so `k` cannot be {k}. Leave `k` out.")
        if lacking := [name for name in plan.kept if name not in names]:
            raise PlanError(f"`given` must also have the kept columns {listing(lacking)}.")
        key = tuple(
            n for n in plan.kinds if n in names and n not in (*plan.kept, *plan.identifiers)
        )
        if key not in self._fits:
            self._fits[key] = whole.backend.prepare(whole.original(), key).fit(self._seed)
        return self._fits[key]

    @contextmanager
    def _next_seed(self, given: int | None) -> Iterator[int]:
        """A call that fails uses up no seed, so a second try draws what it would have drawn."""
        if given is not None:
            yield require_whole(given, "seed", least=0)
            return
        later = stream(self._seed, Branch.LATER_CALLS, self._calls + 1)
        yield derived_seed(later, self._backend.seed_bits) if self._calls else self._seed
        self._calls += 1
