"""Kernels that are compiled with the package, and what happens where those do not fit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pandas as pd
import pytest

import synthstat as ss
from synthstat.kernels import compiler
from synthstat.kernels.precompile import BATCHES

BUILD = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "scipy", "joblib", "threadpoolctl"]))
from synthstat.kernels import precompile
del precompile.BATCHES[1:]
precompile.precompile()
"""
USE = """
import numpy as np
from synthstat.kernels.cross_products import accumulate
half = np.zeros((2, 2, 1))
accumulate(np.array([0, 2]), np.arange(2), np.array([3, 4], {dtype}), np.full((1, 1), 2.0), half)
print((half[..., 0] + half[..., 0].T).tolist())
"""
PRODUCTS = "[[18.0, 24.0], [24.0, 32.0]]\n"


def test_the_precompiled_types_are_those_in_use(monkeypatch, survey, rng):
    called, call = set(), compiler._Kernel.__call__

    def record(kernel, *arguments):
        called.add((kernel.name, tuple(map(numba.typeof, arguments))))
        return call(kernel, *arguments)

    monkeypatch.setattr(compiler._Kernel, "__call__", record)
    survey = survey.assign(weight=rng.uniform(1, 3, len(survey)))
    large = pd.DataFrame({"x": rng.integers(9, size=250_000), "y": rng.random(250_000) < 0.3})
    for method in ("auto", "cart"):
        ss.synthesize(large, method, seed=1)
        ss.synthesize(survey, method, weights="weight", proper=True, seed=1)
    for method in ("parametric", "ctree", ss.methods.Cart(draw="balanced")):
        ss.synthesize(survey, method, seed=1)
    synthesis = ss.synthesize(survey[:600], seed=1)
    ss.report(survey[:600], synthesis, holdout=survey[600:], keys=["age"], targets=["vote"])
    assert called == {(kernel.name, kernel.types) for batch in BATCHES for kernel in batch}


def run(folder, code, **settings):
    shutil.rmtree(folder / "cache", ignore_errors=True)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | settings
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, "compiling" in done.stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A copy of the package in which one quick kernel is precompiled."""
    folder = tmp_path_factory.mktemp("built")
    left_out = shutil.ignore_patterns("__pycache__", "machine_code")
    shutil.copytree(Path(ss.__file__).parent, folder / "synthstat", ignore=left_out)
    script = folder / "synthstat" / "kernels" / "precompile.py"
    script.write_text(script.read_text().replace("= [\n", "= [[accumulate],\n", 1))
    run(folder, BUILD)
    return folder


def test_a_precompiled_kernel_is_not_compiled_again_wherever_it_is_installed(built, tmp_path):
    shutil.copytree(built, tmp_path / "elsewhere", copy_function=shutil.copy)
    assert run(tmp_path / "elsewhere", USE.format(dtype="float")) == (PRODUCTS, False)


def test_other_types_are_compiled(built):
    assert run(built, USE.format(dtype="np.float32")) == (PRODUCTS, True)


def test_another_numba_compiles_for_itself(built):
    other = "import numba\nnumba.__version__ += '+other'"
    assert run(built, other + USE.format(dtype="float")) == (PRODUCTS, True)


def test_a_processor_that_lacks_a_feature_compiles_for_itself(built):
    if "+avx2" not in numba.core.codegen.get_host_cpu_features():
        pytest.skip("this processor has no AVX2 to do without")
    assert run(built, USE.format(dtype="float"), NUMBA_ENABLE_AVX="0") == (PRODUCTS, True)


def test_changed_source_is_compiled(built, tmp_path):
    shutil.copytree(built, tmp_path / "changed")
    source = tmp_path / "changed" / "synthstat" / "kernels" / "cross_products.py"
    source.write_text(source.read_text().replace("0.5", "0.0"))
    expected = "[[0.0, 24.0], [24.0, 0.0]]\n"
    assert run(tmp_path / "changed", USE.format(dtype="float")) == (expected, True)
