"""The maximum mean discrepancy between whole rows (Gretton et al. 2012)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.errors import DataError, require_whole
from synthstat.core.result import Measure
from synthstat.core.seeds import seeded
from synthstat.core.types import Array
from synthstat.evaluation.comparison import Codes, Columns, Comparison, feature_matrices
from synthstat.evaluation.release import Synthetic

_PERMUTATIONS = 199


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Mmd(Measure):
    """`to_frame()` has a row for each set: `MMD2`, the 95th percentile of its null, and `p`."""

    def headline(self) -> str:
        return "Squared maximum mean discrepancy, with a Gaussian kernel"

    def interpretation(self) -> list[str]:
        return ["Two samples of one population give about 0, and exceed `null_95` one time in 20."]


def mmd(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    columns: Columns = None,
    max_rows: int = 1500,
    cont_na: Codes = None,
    seed: int = 0,
) -> Mmd:
    """The unbiased estimate, on at most `max_rows` random rows of each table.

    The kernel's width is the median distance between original rows.
    """
    from scipy.spatial.distance import pdist, squareform

    comparison = Comparison(original, synthetic, cont_na)
    rng = seeded(seed)
    matrices = feature_matrices(comparison.variables(columns), comparison.notes)[0]
    if min(map(len, matrices)) < 2:
        raise DataError("The discrepancy needs at least two rows in each table.")
    if max(map(len, matrices)) > require_whole(max_rows, "max_rows", least=2):
        comparison.note(
            None, "sampled", f"At most {max_rows:,} random rows of each table were used."
        )
    real, *sets = (x[rng.permutation(len(x))[:max_rows]] for x in matrices)
    distances = pdist(real, "sqeuclidean")
    width = np.median(distances[distances > 0]) if distances.any() else 1.0
    rows = []
    for drawn in sets:
        kernel = squareform(np.exp(-pdist(np.vstack([real, drawn]), "sqeuclidean") / (2 * width)))
        labels = np.repeat([0.0, 1.0], [len(real), len(drawn)])
        splits = np.array([labels, *(rng.permutation(labels) for _ in range(_PERMUTATIONS))])
        found = _discrepancies(kernel, splits)
        rows.append([found[0], np.quantile(found[1:], 0.95), np.mean(found >= found[0] - 1e-12)])
    return Mmd(
        figures=pd.DataFrame(rows, comparison.sets, ["MMD2", "null_95", "p"]),
        notes=tuple(comparison.notes),
    )


def _discrepancies(kernel: Array, splits: Array) -> Array:
    """For each row of labels. The kernel's diagonal is zero."""
    k = splits[0].sum()
    n, towards_synthetic = len(kernel) - k, splits @ kernel
    within_synthetic = (towards_synthetic * splits).sum(axis=1)
    across = towards_synthetic.sum(axis=1) - within_synthetic
    within_original = kernel.sum() - within_synthetic - 2 * across
    return within_original / (n * (n - 1)) + within_synthetic / (k * (k - 1)) - 2 * across / (n * k)
