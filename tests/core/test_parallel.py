import threading

import numpy as np
import pytest

from synthstat.core.parallel.threads import in_slices, parallel_map, stop_if_cancelled


def test_an_interruption_reaches_the_work_that_is_running():
    started, stopped = threading.Event(), threading.Event()

    def work(_):
        started.set()
        try:
            while not stopped.wait(0.001):
                stop_if_cancelled()
        finally:
            stopped.set()

    def interrupt(done, total):
        started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        parallel_map(work, [1], 1, interrupt)
    has_stopped = stopped.wait(30)
    stopped.set()
    assert has_stopped


@pytest.mark.parametrize(("size", "threads"), [(0, 2), (5, 2), (50_001, 3), (1_200_000, 1)])
def test_slices_cover_a_range_once(size, threads):
    visits = np.zeros(size, int)

    def visit(part):
        visits[part] += 1

    parallel_map(lambda _: in_slices(visit, size), [1], threads)
    assert (visits == 1).all()


def test_a_thread_that_falls_idle_takes_slices_of_another_item():
    has_begun, both = threading.Event(), threading.Barrier(2, timeout=30)
    workers = set()

    def visit(_):
        has_begun.set()
        workers.add(threading.get_ident())
        both.wait()

    parallel_map(lambda work: work(), [lambda: in_slices(visit, 100_000), has_begun.wait], 2)
    assert len(workers) == 2


def test_slices_are_done_while_every_thread_is_busy():
    visits, both = np.zeros((2, 100_000), int), threading.Barrier(2, timeout=30)

    def work(item):
        both.wait()
        in_slices(lambda part: np.add.at(visits[item], part, 1), visits.shape[1])
        both.wait()

    parallel_map(work, [0, 1], 2)
    assert (visits == 1).all()


@pytest.mark.parametrize("failing", [0, 50_000])
def test_an_error_in_either_threads_slice_reaches_the_caller(failing):
    both = threading.Barrier(2, timeout=30)

    def visit(part):
        both.wait()
        if part.start == failing:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda _: in_slices(visit, 100_000), [1], 2)
