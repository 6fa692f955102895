"""Compile the kernels that Python calls, so that a first run need not. `hatch_build.py` runs this.

It may import nothing but numba and NumPy, since every install has to wait for what it imports.
"""

import gc
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from synthstat.kernels import precompiled
from synthstat.kernels.additive import choices, fitting, residuals, terms
from synthstat.kernels.cross_products import accumulate
from synthstat.kernels.nearest import search_nearest
from synthstat.kernels.trees import block, grow, swap
from synthstat.kernels.trees.route import route

# Kernels that call the same inner ones share a process. The slowest batches start first.
BATCHES: list[list[Any]] = [
    [fitting.fit_terms, fitting.refit_terms],
    [grow.grow, block.gather, block.scatter],
    [choices.choose, choices.open_decisions, terms.score_rows],
    [choices.cross_tabulate, choices.rule_out_bins, choices.rule_out_classes],
    [route, swap.swap, swap.add_shares],
    [search_nearest, accumulate, residuals.dispersion, residuals.sure_beyond],
]


def precompile() -> None:
    finished = precompiled.folder()
    if finished.exists():
        return
    shutil.rmtree(finished.parent, ignore_errors=True)
    unfinished = finished.with_name("unfinished")
    unfinished.mkdir(parents=True)
    # numba reads these when it is imported, hence new processes.
    os.environ.update(
        NUMBA_CPU_NAME="generic",
        NUMBA_CPU_FEATURES=precompiled.processor_features(),
        NUMBA_DISABLE_INTEL_SVML="1",
    )
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=gc.disable) as pool:
        list(pool.map(_compile_batch, range(len(BATCHES)), repeat(unfinished)))
    unfinished.rename(finished)


def _compile_batch(number: int, into: Path) -> None:
    for kernel in BATCHES[number]:
        kernel.precompile(into)


if __name__ == "__main__":
    precompile()
