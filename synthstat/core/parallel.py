"""Threads for work that releases the GIL, with results that never depend on their number."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager
from importlib import import_module
from typing import TypeVar

import numpy as np

from synthstat.core.errors import require_whole
from synthstat.core.types import Rng

Item = TypeVar("Item")
Result = TypeVar("Result")


def stream(seed: int, *path: int) -> Rng:
    """The random stream of one piece of work, the same whichever thread does it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=path))


def seeded(seed: int) -> Rng:
    """The stream for a seed that the user gave."""
    return stream(require_whole(seed, "seed", least=0))


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    on_done: Callable[[int, int], object] = lambda done, total: None,
) -> list[Result]:
    """Apply `function` to each item, calling `on_done` from the caller's thread as they finish."""
    pool = ThreadPoolExecutor(n_jobs or _usable_cores())
    try:
        futures = [pool.submit(function, item) for item in items]
        on_done(0, len(futures))
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            on_done(done, len(futures))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def single_threaded(*modules: str) -> AbstractContextManager[object]:
    """Stop the BLAS and OpenMP of these modules from starting threads, which stall when busy."""
    from threadpoolctl import threadpool_limits

    for module in modules:
        import_module(module)  # only libraries that are loaded can be limited
    return threadpool_limits(1)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
