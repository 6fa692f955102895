"""What the measures that run a method many times share: the runs, and their likeness to records."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from synthstat.backends.base import Draw
from synthstat.core.binning import nist_edges
from synthstat.core.data.table import as_frame
from synthstat.core.data.variables import pool
from synthstat.core.errors import DataError, PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.parallel.threads import single_threaded, stop_if_cancelled
from synthstat.core.parallel.workers import Workers
from synthstat.core.seeds import R_SEED_BITS, Branch, stream
from synthstat.core.types import Array, Progress
from synthstat.methods.private import PrivateMethod
from synthstat.plan.resolve_method import as_method
from synthstat.privacy.guarantee import Privacy
from synthstat.synthesis import Synthesizer

_GROUPS = 20


class Trials:
    """`method` is as for `synthesize`, or a function of (data, k, seed) that gives a table."""

    def __init__(self, data: pd.DataFrame, method: Any, options: Mapping[str, Any] | None) -> None:
        self.notes: list[Note] = []
        self.privacy: Privacy | None = None
        self._method, self._options = method, options or {}
        self._is_function = callable(method) and not isinstance(method, type)
        if self._is_function and options:
            raise PlanError("`options` go to `Synthesizer`, so a function cannot take them.")
        if not self._is_function:
            self._method = self._without_budget(method)
            plan = self._synthesizer().prepare(data).plan
            if kept := plan.kept:
                raise PlanError(
                    f"Keeping {listing(kept)} shows for certain who is in the data. For a partial "
                    "synthesis, use `risk.match_risk`."
                )
            self.privacy = plan.privacy

    def release(self, data: pd.DataFrame, k: int | None, seed: int) -> pd.DataFrame:
        if not self._is_function:
            # `Synthesizer.sample` would warn in each run.
            fitted = self._synthesizer().prepare(data, k=k).fit(seed)
            return fitted.sample(Draw(fitted.sizes.rows(k), 1, seed))[0]
        frame = as_frame(self._method(data.copy(), k, seed), "What `method` returns")
        if lacking := [name for name in data.columns if name not in frame.columns]:
            raise DataError(f"What `method` returns lacks {listing(lacking)}. Return all columns.")
        return frame

    def _synthesizer(self) -> Synthesizer:
        try:
            return Synthesizer(self._method, **{**self._options, "n_jobs": 1})
        except TypeError:
            raise PlanError("`options` must be a dictionary of `Synthesizer`'s keywords.") from None

    def _without_budget(self, method: Any) -> Any:
        if isinstance(method, Mapping):
            return {name: self._without_budget(given) for name, given in method.items()}
        resolved = None if method is None else as_method(method)
        if not isinstance(resolved, PrivateMethod) or resolved.budget is None:
            return resolved
        message = "These runs are not charged to the budget. Keep the result confidential."
        self.notes.append(Note(None, "budget_not_charged", message))
        return replace(resolved, budget=None)


def repeat(
    run: Callable[[int, int], Array],
    times: int,
    seed: int,
    n_jobs: int | None,
    cluster: object,
    progress: Progress | bool,
) -> Array:
    """`run(number, seed)` in parallel, with seeds that do not depend on the threads."""
    seeds = stream(seed, Branch.REPEATED_RUNS).integers(2**R_SEED_BITS, size=times).tolist()
    with _reporter(progress, times) as report, single_threaded():
        workers = Workers(n_jobs, cluster, report)
        return np.array(workers.map(lambda i: run(i, seeds[i]), range(times), "fit"))


@contextmanager
def _reporter(progress: Progress | bool, total: int) -> Iterator[Progress]:
    from tqdm import tqdm

    if callable(progress):
        yield progress
        return
    with tqdm(total=total, unit="run", leave=False, disable=not progress) as bar:
        yield lambda stage, done, total: bar.update(done - bar.n)


class Likeness:
    """Compares tables with some `rows` of the data, with numbers both exact and in classes."""

    def __init__(self, data: pd.DataFrame, rows: Sequence[int]) -> None:
        self._data, self._rows = data, list(rows)

    def agreements(self, frame: pd.DataFrame) -> Iterator[Array]:
        """For each of the rows, where `frame` agrees: by way of matching, column and row."""
        columns = [_codes(self._data[name], frame[name]) for name in self._data.columns]
        for row in self._rows:
            stop_if_cancelled()
            matches = [other == real[:, [row]] for real, other in columns]
            yield np.stack(matches, axis=1)


def within_each_distance(agreements: Array) -> Array:
    """By way of matching, the rows that differ in at most 0, 1, ... but not in all columns."""
    width = agreements.shape[1]
    distances = width - agreements.sum(axis=1)
    return np.array([np.bincount(d, minlength=width + 1).cumsum()[:-1] for d in distances])


def grouped(column: pd.Series) -> Array:
    return _codes(column, column)[0][1].astype(np.int64)


def _codes(real: pd.Series, other: pd.Series) -> tuple[Array, Array]:
    stop_if_cancelled()
    variable = pool(real.name, [real, other])
    edges = None if variable.kind.has_levels else nist_edges(variable.present(slice(1)), _GROUPS)
    classes = variable.classes(edges).codes
    exact = [np.where(np.isnan(part), np.inf, part) for part in variable.parts]
    return np.array([exact[0], classes[0]]), np.array([exact[1], classes[1]])
