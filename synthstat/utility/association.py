"""Compare the strength of the link between each two columns."""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthstat.core.crosstab import CrossTable
from synthstat.core.errors import DataError, PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.result import Measure
from synthstat.core.types import Array
from synthstat.evaluation.comparison import Codes, Columns, Comparison
from synthstat.evaluation.release import Synthetic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METHODS = ("mixed", "pearson", "kendall")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Associations(Measure):
    """`to_frame()` has a row for each pair, with the mean over the sets less the original."""

    method: str
    mean_abs_difference: float

    def headline(self) -> str:
        gap = self.mean_abs_difference
        return f"Associations ({self.method}) differ by {gap:.3f} on average. The worst:"

    def shown(self) -> pd.DataFrame:
        return self.figures.sort_values("difference", key=abs, ascending=False).head()

    def plot(self) -> "Figure":
        from matplotlib.colors import CenteredNorm

        from synthstat.core import plots

        gaps = self.figures["difference"]
        scale = CenteredNorm(halfrange=max(0.2, gaps.abs().max()))
        return plots.heat_map(
            gaps, "Synthetic less original", f"Associations ({self.method})", "PuOr_r", scale
        )


def associations(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    method: str = "mixed",
    columns: Columns = None,
    cont_na: Codes = None,
) -> Associations:
    """By "pearson", "kendall" or "mixed", on the rows in which both columns have values.

    The first two take numbers and ordered or binary categories. "mixed" takes any column: Pearson's
    r for those, the correlation ratio beside an unordered category, and Cramér's V for two.
    """
    if method not in _METHODS:
        raise PlanError(f"`method` must be one of {listing(_METHODS)}, not {method!r}.")
    comparison = Comparison(original, synthetic, cont_na)
    variables = comparison.variables(columns, least=2)
    if method != "mixed":
        message = 'Not scored. Its levels have no order; use method="mixed".'
        comparison.notes += [Note(v.name, "not_scored", message) for v in variables if v.is_nominal]
        variables = [variable for variable in variables if not variable.is_nominal]
    if len(variables) < 2:
        raise DataError(
            f'{method!r} needs two numeric, ordered or binary columns. Use method="mixed".'
        )
    rows = []
    for pair in combinations(variables, 2):
        first, second = sorted(pair, key=lambda variable: variable.is_nominal)
        name = method if method != "mixed" else "pearson"
        name = "cramers_v" if first.is_nominal else "eta" if second.is_nominal else name
        real, *drawn = (
            _strength(name, *parts) for parts in zip(first.regular, second.regular, strict=True)
        )
        rows.append([pair[0].name, pair[1].name, name, real, np.mean(drawn), np.mean(drawn) - real])
    names = ["first", "second", "measure", "original", "synthetic", "difference"]
    frame = pd.DataFrame(rows, columns=names).set_index(names[:2])
    if len(lost := frame.index[frame["difference"].isna()]):
        message = (
            f"The pairs {listing(lost, most=4)} are not scored: a column is constant in their rows."
        )
        comparison.note(None, "not_scored", message)
    gap = float(frame["difference"].abs().mean())
    return Associations(
        figures=frame, notes=tuple(comparison.notes), method=method, mean_abs_difference=gap
    )


def _strength(measure: str, x: Array, y: Array) -> float:
    from scipy import stats

    complete = ~np.isnan(x) & ~np.isnan(y)
    x, y = x[complete], y[complete]
    if not (len(x) and np.ptp(x) and np.ptp(y)):
        return np.nan
    if measure == "pearson":
        return float(np.corrcoef(x, y)[0, 1])
    if measure == "kendall":
        return float(stats.kendalltau(x, y).statistic)
    group = y.astype(np.int64)
    sizes = np.bincount(group)
    if measure == "eta":
        means = np.bincount(group, x)[group] / sizes[group]
        return float(means.std() / x.std())
    other = x.astype(np.int64)
    table, other_sizes = CrossTable([group, other], len(x)), np.bincount(other)
    phi_squared = (table.counts[table.cell] / (sizes[group] * other_sizes[other])).sum() - 1
    return float(
        np.sqrt(max(phi_squared, 0) / (min(map(np.count_nonzero, (sizes, other_sizes))) - 1))
    )
