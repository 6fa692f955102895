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
