"""Who does the parts of a job: this machine's threads, or a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from synthstat.core.errors import PlanError, require_whole
from synthstat.core.parallel.cluster import check_cluster, spread
from synthstat.core.parallel.threads import Item, Result, parallel_map, usable_cores
from synthstat.core.types import Progress

_MOST_AHEAD = 8  # results that may wait in memory for their turn


class Workers:
    """The results are the same whoever works them out."""

    def __init__(
        self, n_jobs: int | None = 1, cluster: object = None, progress: Progress | None = None
    ) -> None:
        self._n_jobs = None if n_jobs in (None, -1) else require_whole(n_jobs, "n_jobs")
        if not (progress is None or callable(progress)):
            raise PlanError("`progress` must be a function of (stage, done, total).")
        self.progress: Progress = progress or _ignore
        self._cluster = None if cluster is None else check_cluster(cluster)

    def __reduce__(self) -> tuple[Any, ...]:
        """On a worker of a cluster, a part of a job has one thread and nobody to report to."""
        return Workers, ()

    @property
    def has_cluster(self) -> bool:
        return self._cluster is not None

    def here(self) -> "Workers":
        """Those of this machine alone."""
        return Workers(self._n_jobs, None, self.progress)

    def quiet(self) -> "Workers":
        """For the work within one part of a job, which stays where it is."""
        return Workers(self._n_jobs)

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        stage: str,
        shared: Sequence[object] = (),
    ) -> list[Result]:
        """`shared` are large objects that the results refer to, and that need not be sent back."""
        on_done = partial(self.progress, stage)
        if not self.has_cluster:
            return parallel_map(function, items, self._n_jobs, on_done)
        with spread(self._cluster, function, shared) as job:
            return job.all(items, on_done)

    def map_singly(
        self, function: Callable[[Item], Result], items: Sequence[Item], stage: str
    ) -> list[Result]:
        """For items so large that this machine is to work on only one at a time."""
        if self.has_cluster:
            return self.map(function, items, stage)
        results = []
        self.progress(stage, 0, len(items))
        for item in items:
            results.append(function(item))
            self.progress(stage, len(results), len(items))
        return results

    def in_turn(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """The results in order, of which only a few are ever held."""
        if self.has_cluster:
            with spread(self._cluster, function) as job:
                yield from job.in_turn(items, _MOST_AHEAD)
            return
        waiting, count = iter(items), min(self._n_jobs or usable_cores(), _MOST_AHEAD)
        while batch := list(islice(waiting, count)):
            yield from parallel_map(function, batch, self._n_jobs)


def _ignore(stage: str, done: int, total: int) -> None:
    pass
