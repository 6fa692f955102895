"""Look at the synthetic data along the original's principal axes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthstat.core.errors import DataError, require_whole
from synthstat.core.result import Measure
from synthstat.core.types import Array
from synthstat.evaluation.comparison import Codes, Columns, Comparison, feature_matrices
from synthstat.evaluation.release import Synthetic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BINS = 40


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Pca(Measure):
    """`to_frame()` has a row for each component, averaged over the sets; see `loadings`."""

    loadings: pd.DataFrame
    _densities: Array  # of the original and the first set, on the first two components
    _extent: tuple[float, ...]

    def headline(self) -> str:
        return "The synthetic data on the original's principal components"

    def interpretation(self) -> list[str]:
        return [
            "`mean_shift` (in standard deviations) and `KS` should be near 0, `sd_ratio` near 1."
        ]

    def plot(self) -> "Figure":
        """The density on the first two components."""
        from matplotlib.colors import PowerNorm

        from synthstat.core import plots

        picture, pair = plots.figure(11, 5, columns=2, sharex=True, sharey=True)
        labels = [
            f"{name} ({self.figures['explained'][name]:.0%} of variance), led by "
            + plots.wrapped([weights.abs().idxmax()], 40)[0]
            for name, weights in self.loadings.iloc[:, :2].items()
        ]
        scale = PowerNorm(0.5, 0, self._densities.max())
        for axes, name, density in zip(pair, plots.COLOURS, self._densities, strict=True):
            image = axes.imshow(
                density.T,
                origin="lower",
                extent=self._extent,
                aspect="auto",
                cmap="Blues",
                norm=scale,
            )
            axes.set(title=name, xlabel=labels[0])
        pair[0].set_ylabel(labels[1])
        picture.colorbar(image, label="Percent of rows")
        return picture


def pca(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    components: int = 5,
    columns: Columns = None,
    cont_na: Codes = None,
) -> Pca:
    """Find the axes from z-scores and indicators of the original; project each table on them."""
    from scipy import stats

    comparison = Comparison(original, synthetic, cont_na)
    matrices, features = feature_matrices(comparison.variables(columns), comparison.notes)
    centred = [x - matrices[0].mean(axis=0) for x in matrices]
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(centred[0].T @ centred[0]))
    count = min(
        require_whole(components, "components", least=2),
        int((variances > 1e-9 * variances[0]).sum()),
    )
    if count < 2:
        raise DataError("The original varies in fewer than two directions. Name more `columns`.")
    axes = axes[:, :count] * np.sign(axes[np.abs(axes[:, :count]).argmax(axis=0), range(count)])
    real, *sets = ((x @ axes).round(9) for x in centred)
    index = pd.Index([f"PC{i + 1}" for i in range(count)], name="component")
    figures = {
        "explained": variances[:count] / variances.sum(),
        "mean_shift": np.mean([drawn.mean(axis=0) for drawn in sets], axis=0) / real.std(axis=0),
        "sd_ratio": np.mean([drawn.std(axis=0) for drawn in sets], axis=0) / real.std(axis=0),
        "KS": np.mean(
            [stats.ks_2samp(real, drawn, method="asymp").statistic for drawn in sets], axis=0
        ),
    }
    shown = [real[:, :2], sets[0][:, :2]]
    limits = np.quantile(np.vstack(shown), [0.002, 0.998], axis=0).T + np.array([-0.25, 0.25])
    densities = [100 * np.histogram2d(x[:, 0], x[:, 1], _BINS, limits)[0] / len(x) for x in shown]
    return Pca(
        figures=pd.DataFrame(figures, index),
        notes=tuple(comparison.notes),
        loadings=pd.DataFrame(axes, pd.Index(features["label"], name="feature"), list(index)),
        _densities=np.array(densities),
        _extent=tuple(limits.ravel()),
    )
