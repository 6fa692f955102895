"""Threads for work that releases the GIL, with results that never depend on their number."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_LEAST_SLICE, _LARGEST_SLICE = 8_000, 500_000
# A fit that takes long tells the user's callback of its own progress.
PROGRESS: ContextVar[Callable[[str, int, int], object]] = ContextVar(
    "progress", default=lambda *_: None
)


class _Crew(NamedTuple):
    """What a piece of work knows of the `parallel_map` that runs it."""

    threads: int = 1
    cancelled: tuple[threading.Event, ...] = ()


_ALONE = _Crew()
_crew = ContextVar("crew", default=_ALONE)


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    on_done: Callable[[int, int], object] = lambda done, total: None,
) -> list[Result]:
    """Apply `function` to each item, calling `on_done` from the caller's thread as they finish.

    Threads that the items leave idle are theirs to use, through `in_slices`.
    """
    items, threads = list(items), n_jobs or usable_cores()
    crew = _Crew(max(1, threads // max(len(items), 1)), (*_crew.get().cancelled, threading.Event()))
    pool = ThreadPoolExecutor(threads, initializer=_crew.set, initargs=(crew,))
    try:
        futures = [pool.submit(function, item) for item in items]
        on_done(0, len(futures))
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            on_done(done, len(futures))
        return [future.result() for future in futures]
    finally:
        crew.cancelled[-1].set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_cancelled() -> None:
    """Long work calls this now and then, since Ctrl-C reaches only the main thread."""
    if any(event.is_set() for event in _crew.get().cancelled):
        raise CancelledError


def in_slices(function: Callable[[slice], object], size: int) -> None:
    """Apply `function` to slices that cover a range, on any threads that are to spare."""
    threads = min(_crew.get().threads, size // _LEAST_SLICE)
    step = min(-(-size // max(threads, 1)), _LARGEST_SLICE)
    slices = [slice(start, start + step) for start in range(0, size, step or 1)]
    if threads > 1:
        parallel_map(function, slices, threads)
        return
    for part in slices:
        stop_if_cancelled()
        function(part)


def single_threaded(*modules: str) -> AbstractContextManager[object]:
    """Stop the BLAS and OpenMP of these modules from starting threads, which stall when busy."""
    from threadpoolctl import threadpool_limits

    for module in modules:
        import_module(module)  # only libraries that are loaded can be limited
    return threadpool_limits(1)


@cache
def usable_cores() -> int:
    from joblib import cpu_count  # it heeds a container's quota, but is slow to import

    return int(cpu_count())


def report_to(progress: Callable[[str, int, int], object]) -> None:
    PROGRESS.set(progress)
