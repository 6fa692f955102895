import subprocess
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

import synthstat as ss
from synthstat.backends.synthpop import doctor, installation

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_EXTRAS = {"dp": ("opendp", "opt_einsum"), "dask": ("distributed",), "neural": ("torch", "opacus")}
_PAGES_OF_EXTRAS = {"[privacy.md]": "dp", "[neural.md]": "neural"}


def pytest_addoption(parser):
    parser.addoption("--require-r", action="store_true", help="fail where R or rpy2 is missing")
    for extra in _EXTRAS:
        parser.addoption(f"--require-{extra}", action="store_true", help="fail without the extra")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if extra := _PAGES_OF_EXTRAS.get(item.name.removeprefix("test_the_examples_run")):
            item.add_marker(extra)


@cache
def _lacking():
    return {finding.part for finding in doctor.examine() if finding.fix}


def pytest_runtest_setup(item):
    for extra, modules in _EXTRAS.items():
        if item.get_closest_marker(extra) and not all(map(find_spec, modules)):
            stop = pytest.fail if item.config.getoption(f"--require-{extra}") else pytest.skip
            stop(f"the extra `{extra}` is not installed")
    needs_synthpop = item.get_closest_marker("synthpop")
    if needs_synthpop or item.get_closest_marker("r"):
        if _lacking() & {"R", "rpy2"}:
            stop = pytest.fail if item.config.getoption("--require-r") else pytest.skip
            stop("R or rpy2 is not installed")
        if needs_synthpop and _lacking():
            pytest.skip("synthpop is not installed")


@pytest.fixture
def rng():
    return np.random.default_rng(2024)


@pytest.fixture
def survey():
    return ss.datasets.election()


@pytest.fixture
def fixture_table():
    return lambda name: pd.read_csv(Path(__file__).parent / "fixtures" / f"{name}.csv")


@pytest.fixture
def kinds_of_notes():
    return lambda synthesis: {(note.column, note.kind) for note in synthesis.notes}


@pytest.fixture
def rscript(tmp_path):
    """Run R code in a plain R process, in the test's own folder."""

    def run(code):
        (tmp_path / "script.R").write_text(code, encoding="utf-8")
        command = [installation.r_home() / "bin" / "Rscript", "script.R"]
        environment = installation.worker_environment()
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
