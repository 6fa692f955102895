"""On a real cluster of worker processes on loopback, which these tests start themselves."""

import gc
import os
import signal
import sys
import threading
import time

import pandas as pd
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat import methods, risk, rules
from synthstat.backends.native import fitting
from synthstat.cli import main
from synthstat.core.parallel import cluster as clusters

on_a_cluster = pytest.mark.dask


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    import dask
    from distributed import Client, LocalCluster

    place = {"host": "127.0.0.1", "local_directory": str(tmp_path_factory.mktemp("workers"))}
    web = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set({"distributed.scheduler.http.routes": []}),
        LocalCluster(n_workers=2, threads_per_worker=2, **place, **web) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_done(client):
    return client.cluster.scheduler.n_tasks


def assert_same(here, there):
    assert here.notes == there.notes
    for mine, theirs in zip(here, there, strict=True):
        pd.testing.assert_frame_equal(mine, theirs, check_exact=True)


@on_a_cluster
@pytest.mark.parametrize(
    "options",
    [
        {"strata": ["region"], "rules": [rules.Require("pay > 150")], "m": 3},
        {"method": "parametric", "proper": True},
        {"proper": True, "m": 2, "weights": ss.Weights("pay", "sample", calibrate=["region"])},
        {"method": {"region": "keep", "pay": methods.IPSO(y=["pay"], x=["age"])}, "m": 2},
        {"method": {...: "guarded", "pay": methods.Passive("age * 2")}, "m": 2},
    ],
)
def test_the_output_is_that_of_one_machine(client, people, options):
    before = tasks_done(client)
    there = ss.synthesize(people, seed=5, cluster=client, **options)
    assert tasks_done(client) > before
    assert_same(ss.synthesize(people, seed=5, **options), there)


@on_a_cluster
@pytest.mark.parametrize(
    ("options", "tasks"),
    [
        ({"smoothing": "spline"}, 1 + 3 * 2),
        ({"method": "parametric"}, 1 + 3 * 2),
        ({"method": {"pay": "rf"}}, 1 + 3 * 2),
        ({"method": {"age": "normrank"}, "weights": ss.Weights("pay", "sample")}, 1 + 2 * 2),
        ({"proper": True}, 1 + 3 * 2),
    ],
)
def test_batches_of_strata_are_tasks(client, people, monkeypatch, options, tasks):
    monkeypatch.setattr(fitting, "_LEAST_ROWS", 250)  # the north, and the other two together
    data, totals = people.drop(columns="id"), {}
    options = {"strata": ["region"], "predictors": {"age": ["region"]}, "seed": 5, **options}

    def count(stage, done, total):
        totals[stage] = total

    there = ss.synthesize(data, cluster=client, progress=count, **options)
    assert totals["fit"] == tasks
    assert_same(ss.synthesize(data, **options), there)


@on_a_cluster
def test_leaving_one_out_gives_the_same_scores(client, people):
    options, before = {"rows": 2, "k": 2000, "progress": False}, tasks_done(client)
    there = risk.empirical_dp(people, cluster=client, **options)
    assert tasks_done(client) - before >= 11
    pd.testing.assert_frame_equal(there.records, risk.empirical_dp(people, **options).records)


@on_a_cluster
@pytest.mark.parametrize("source", ["real", "real.csv"])
def test_the_command_takes_an_address(client, people, partition, tmp_path, contents, source):
    people.to_csv(partition(people).with_suffix(".csv"), index=False)
    before = tasks_done(client)
    for place, more in {"here": [], "there": ["--cluster", client.scheduler.address]}.items():
        (tmp_path / place).mkdir()
        files = [str(tmp_path / source), "-o", str(tmp_path / place / "s.parquet")]
        done = CliRunner().invoke(main, ["synthesize", *files, "--stream", "--seed", "1", *more])
        assert done.exit_code == 0, done.output
    assert contents(tmp_path / "here") == contents(tmp_path / "there")
    assert tasks_done(client) > before


def fatal_once(stage, victims, marker):
    """A method that kills the first of our own workers to reach this stage of it."""

    def strike(now):
        if now == stage and os.getpid() in victims:
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    class Sampler:
        def __init__(self, values):
            self.values = values

        def draw(self, x, rng):
            strike("draw")
            return rng.choice(self.values, len(x))

    class Fatal(methods.Method):
        def fit(self, x, y, rng):
            strike("fit")
            return Sampler(y.values)

    return Fatal()


@on_a_cluster
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(("stage", "in_parts"), [("fit", False), ("draw", False), ("draw", True)])
def test_a_killed_worker_changes_nothing(
    client, people, partition, tmp_path, request, contents, stage, in_parts
):
    if not in_parts:  # whose chunks the workers cut for themselves
        request.getfixturevalue("small_chunks")
    client.wait_for_workers(2)
    ours = {nanny.pid for nanny in client.cluster.workers.values()}
    method = {"pay": fatal_once(stage, ours, tmp_path / "killed")}
    data = partition(people) if in_parts else people
    for place, cluster in {"here": None, "there": client}.items():
        (tmp_path / place).mkdir()
        fitted = ss.Synthesizer(method, cluster=cluster).fit(data, seed=1)
        fitted.write(tmp_path / place / "s.parquet", k=2500, m=2)
    assert (tmp_path / "killed").exists()
    assert contents(tmp_path / "here") == contents(tmp_path / "there")


@on_a_cluster
def test_this_process_never_reads_a_partition(client, people, partition, tmp_path, monkeypatch):
    monkeypatch.delattr("synthstat.io.partitions.Partition.read")
    ss.Synthesizer(cluster=client).fit(partition(people)).write(tmp_path / "out")
    assert len(pd.read_parquet(tmp_path / "out")) == 600


@on_a_cluster
def test_an_error_comes_back_and_the_cluster_forgets_the_data(client, people):
    impossible = [rules.Require("pay < age - 1000")]
    with pytest.raises(ss.SynthstatError, match="cannot be met") as kept_traceback:
        ss.synthesize(people[:100], k=5, m=2, rules=impossible, cluster=client)
    deadline = time.monotonic() + 30
    while client.cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.02)
    assert kept_traceback and not client.cluster.scheduler.tasks


@on_a_cluster
def test_other_versions_on_a_worker_are_refused(client, people, monkeypatch):
    found = clusters._versions()
    monkeypatch.setattr(clusters, "_versions", lambda: found | {"numpy": "1.0"})
    with pytest.raises(ss.SynthstatError, match=r"A worker has numpy .* this machine 1\.0"):
        ss.synthesize(people, cluster=client)


@on_a_cluster
def test_what_cannot_use_a_cluster_says_so(client, people):
    class Locked(methods.Method):
        lock = threading.Lock()

        def fit(self, x, y, rng):
            raise AssertionError

    private = methods.DPHistogram(epsilon=1, domain={"region": ["north"]})
    refused = {
        "cannot be sent": {"method": {"pay": Locked()}, "cluster": client},
        "synthpop cannot": {"backend": "r", "cluster": client},
        "private method cannot": {"method": private, "cluster": client},
        "must be a `dask.distributed.Client`": {"cluster": ""},
    }
    for cause, options in refused.items():
        with pytest.raises(ss.SynthstatError, match=cause):
            ss.synthesize(people, **options)


@on_a_cluster
def test_tls_without_certificates_fails_at_once_and_sends_nothing(client, people):
    address, before = client.scheduler.address.replace("tcp:", "tls:"), tasks_done(client)
    with pytest.raises(ss.SynthstatError, match=r"Cannot connect.*settings for TLS"):
        ss.synthesize(people, cluster=address)
    gc.collect()
    assert tasks_done(client) == before


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ss.SynthstatError, match=r'pip install "\.\[dask\]"'):
        ss.Synthesizer(cluster=object())
