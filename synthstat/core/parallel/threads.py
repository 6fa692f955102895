"""Threads for work that releases the GIL, with results that never depend on their number."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache, partial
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

    pool: ThreadPoolExecutor | None = None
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
    cancelled = (*_crew.get().cancelled, threading.Event())

    def join() -> None:
        _crew.set(_Crew(pool, threads, cancelled))

    pool = ThreadPoolExecutor(threads, initializer=join)
    try:
        futures = [pool.submit(function, item) for item in items]
        on_done(0, len(futures))
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            on_done(done, len(futures))
        return [future.result() for future in futures]
    finally:
        cancelled[-1].set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_cancelled() -> None:
    """Long work calls this now and then, since Ctrl-C reaches only the main thread."""
    if any(event.is_set() for event in _crew.get().cancelled):
        raise CancelledError


def in_slices(function: Callable[[slice], object], size: int) -> None:
    """Apply `function` to slices that cover a range. Threads that are or fall idle join in."""
    pool, threads, _ = _crew.get()
    threads = max(1, min(threads, size // _LEAST_SLICE))
    step = min(-(-size // threads), _LARGEST_SLICE)
    tasks = deque(partial(function, slice(i, i + step)) for i in range(0, size, step or 1))
    helpers = [pool.submit(_work_off, tasks) for _ in range(threads - 1)] if pool else []
    _work_off(tasks)
    for helper in helpers:
        if not helper.cancel():  # one that never began may be queued behind this very item
            helper.result()


def _work_off(tasks: deque[partial[object]]) -> None:
    while True:
        stop_if_cancelled()
        try:
            task = tasks.popleft()
        except IndexError:
            return
        task()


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
