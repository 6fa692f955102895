"""Ctrl-C, and jobs that are too large for memory."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.sparse import csr_array

import synthstat as ss
from synthstat.cli import main
from synthstat.core import memory
from synthstat.core.microaggregation import mdav
from synthstat.core.parallel import threads
from synthstat.kernels.regression.algebra import cross_product
from synthstat.methods.joint.mixture.gibbs import Chain

# A shell that starts the tests in the background has them ignore Ctrl-C.
COMMAND = """
import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
from synthstat.cli import main; main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("source", "name"), [("real.csv", "s.csv"), ("real", "s.parquet")])
def test_ctrl_c_stops_an_endless_run_and_leaves_no_file(people, partition, tmp_path, source, name):
    people.to_csv(partition(people).with_suffix(".csv"), index=False)
    (out := tmp_path / "out").mkdir()
    options = [tmp_path / source, "-o", out / name, "--stream", "-k", str(10**12)]
    command = [sys.executable, "-c", COMMAND, "synthesize", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not any(file.is_file() and file.stat().st_size for file in out.rglob("*")):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            complaint = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert "Aborted" in complaint and "Traceback" not in complaint
    assert not list(out.iterdir())


LOOPS = {
    "gibbs": lambda x, rng: next(iter(Chain(x, np.zeros((50, 0), int), np.ones(50), 2, rng))),
    "mdav": lambda x, rng: mdav(x, 3),
    "regression": lambda x, rng: cross_product(csr_array(x)),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_thread_stops_once_its_caller_has_given_up(rng, loop):
    started, given_up, stopped = (threading.Event() for _ in range(3))

    def work(_):
        started.set()
        given_up.wait()
        try:
            LOOPS[loop](rng.normal(size=(50, 2)), rng)
        except CancelledError:
            stopped.set()

    def interrupt(done, total):
        started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        threads.parallel_map(work, [0], 1, interrupt)
    given_up.set()
    assert stopped.wait(30)


@pytest.mark.skipif(sys.platform == "win32", reason="the size of memory is not known")
def test_a_hopeless_draw_is_refused_before_any_fit(people):
    stages = []
    with pytest.raises(MemoryError, match=r"about 116,415\.3 GiB.*Synthesizer\.write") as caught:
        ss.synthesize(people, k=10**12, progress=lambda *stage: stages.append(stage))
    assert isinstance(caught.value, ss.SynthstatError) and not stages


def test_a_hopeless_report_is_refused(people, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: people.size)
    with pytest.raises(MemoryError, match=r"The report would take about .* GiB.*fewer sets"):
        ss.report(people, people)


def test_only_what_clearly_cannot_fit_is_refused(people, partition, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "memory_limit", lambda: 45 * people.size * 0.75)
    fitted = ss.Synthesizer().fit(people)
    with pytest.raises(ss.SynthstatError, match="Drawing 600,000 rows"):
        fitted.sample(m=1000)
    monkeypatch.setattr(memory, "memory_limit", lambda: 45 * people.size * 0.3)
    with pytest.raises(ss.SynthstatError, match=r"Fitting to 600 rows of 5 columns.*partitions"):
        ss.synthesize(people)
    assert ss.Synthesizer().fit(partition(people)).write(tmp_path / "out", k=5000).k == 5000


def test_the_command_refuses_before_it_reads(people, monkeypatch, tmp_path):
    people.to_parquet(real := tmp_path / "real.parquet")
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    done = CliRunner().invoke(main, ["synthesize", str(real), "-o", str(tmp_path / "s.csv")])
    assert done.exit_code == 1 and "Fitting to 600 rows" in done.output
    with pytest.raises(ss.SynthstatError, match=r"Reading .* would take"):
        ss.read(real)


@pytest.mark.skipif(sys.platform == "win32", reason="the size of memory is not known")
@pytest.mark.parametrize(
    "files",
    [
        {"cgroup": "0::/job/step", "job/memory.max": "5000", "job/step/memory.max": "max"},
        {"cgroup": "3:cpu:/a\n4:memory:/outside/view", "memory/memory.limit_in_bytes": "5000"},
    ],
)
def test_a_container_sets_the_limit(tmp_path, monkeypatch, files):
    for name, text in files.items():
        file = tmp_path / ("proc/self" if name == "cgroup" else "sys/fs/cgroup") / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
    (tmp_path / "proc/meminfo").write_text("SwapTotal:  1 kB\n")
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.memory_limit() == 5000 + 1024
