"""Compare the columns one at a time."""

import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthstat.core.data.variables import Variable
from synthstat.core.result import Measure
from synthstat.core.types import Array
from synthstat.evaluation.comparison import Codes, Columns, Comparison, pooled_classes
from synthstat.evaluation.release import Synthetic
from synthstat.utility.statistics import STATISTICS, table_statistics
from synthstat.utility.tabular import READING, percentages

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TESTS = ["chi2", "chi2_p", "KS", "KS_p", "t", "t_p", "levene", "levene_p"]
_MOST_BARS = 12


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Univariate(Measure):
    """`to_frame()` has a row for each column and set; `shares` has the percentages by class."""

    shares: pd.DataFrame

    def headline(self) -> str:
        return "Each column on its own"

    def shown(self) -> pd.DataFrame:
        return self.figures[["S_pMSE", *_TESTS[1::2]]]

    def interpretation(self) -> list[str]:
        return [
            READING,
            "KS, t and Levene are for numbers. All tests are lenient, as the tables are related.",
        ]

    def plot(self) -> "Figure":
        """A panel for each column; of many classes, the commonest."""
        from synthstat.core import plots

        panels = list(self.shares.groupby(level="column", sort=False))
        across = min(3, len(panels))
        down = math.ceil(len(panels) / across)
        picture, grid = plots.figure(4.8 * across, 0.4 + 3.4 * down, down, across, squeeze=False)
        for axes, (name, shares) in zip(grid.flat, panels, strict=False):
            common = np.sort(np.argsort(-shares.max(axis=1).to_numpy())[:_MOST_BARS])
            part = f" ({len(common)} of {len(shares)} classes)" if len(common) < len(shares) else ""
            plots.paired_bars(
                axes, shares.droplevel("column").iloc[common], f"Percent of rows{part}"
            )
            axes.set_title(plots.wrapped([name])[0])
            axes.tick_params(labelsize=8)
        for axes in grid.flat[len(panels) :]:
            axes.remove()
        picture.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
        return picture


def univariate(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    columns: Columns = None,
    ngroups: int = 10,
    cont_na: Codes = None,
) -> Univariate:
    """S_pMSE and a chi-squared test for every column; KS, Welch's t and Levene's for numbers."""
    comparison = Comparison(original, synthetic, cont_na)
    rows, shares = [], {}
    for variable in comparison.variables(columns):
        classes = pooled_classes(variable, ngroups)
        ((_, counts),) = comparison.counts([classes], [(0,)])
        shares[str(variable.name)] = percentages(comparison, [variable], [classes])
        for table in comparison.sets:
            ratio = table_statistics(counts[0], counts[table])[STATISTICS.index("S_pMSE")]
            tests = _tests(variable, table, counts[[0, table]])
            rows.append([variable.name, table, ratio, *tests])
            if np.isnan([ratio, *tests[: 2 if variable.kind.has_levels else None]]).any():
                comparison.note(variable.name, "not_scored", "It varies too little for some tests.")
    frame = pd.DataFrame(rows, columns=["column", "set", "S_pMSE", *_TESTS]).set_index(
        ["column", "set"]
    )
    by_class = pd.concat(shares).rename_axis(["column", "class"])
    return Univariate(figures=frame, notes=tuple(comparison.notes), shares=by_class)


def _tests(variable: Variable, table: int, counts: Array) -> list[float]:
    from scipy import stats

    results = [stats.chi2_contingency(counts[:, counts.any(axis=0)], correction=False)]
    samples = variable.present(slice(1)), variable.present(slice(table, table + 1))
    if not variable.kind.has_levels and min(map(len, samples)) > 1:
        with warnings.catch_warnings(
            action="ignore"
        ):  # a constant column gives NaN, which is noted
            results += [
                stats.ks_2samp(*samples, method="asymp"),
                stats.ttest_ind(*samples[::-1], equal_var=False),
                stats.levene(*samples),
            ]
    found = [float(value) for result in results for value in (result.statistic, result.pvalue)]
    return found + [np.nan] * (len(_TESTS) - len(found))
