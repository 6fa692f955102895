"""Utility from cross-tabulations: one table, or all those of one, two or three columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthstat.backends.synthpop.code import Code, call, literal
from synthstat.backends.synthpop.measures import run_on_variables
from synthstat.core.crosstab import CrossTable
from synthstat.core.data.variables import Classes, Variable
from synthstat.core.errors import PlanError, as_names, listing
from synthstat.core.result import Measure
from synthstat.core.types import Name, Names
from synthstat.evaluation.comparison import Codes, Columns, Comparison, pooled_classes
from synthstat.evaluation.release import Synthetic, uses_r
from synthstat.utility.statistics import STATISTICS, table_statistics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

READING = "S_pMSE is 1 on average for a correct synthesis; above 10 is a problem."
_SHOWN = ["pMSE", "S_pMSE", "df", "SPECKS", "JSD"]
_MOST_BARS = 25


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Table(Measure):
    """`to_frame()` has a row for each set."""

    columns: Names
    _cells: pd.DataFrame

    @property
    def cells(self) -> pd.DataFrame:
        """The percentages, averaged over the sets. A cell may be one person, so JSON omits them."""
        return self._cells.copy()

    def headline(self) -> str:
        return f"Utility of the table of {listing(self.columns)}"

    def shown(self) -> pd.DataFrame:
        return self.figures[_SHOWN]

    def interpretation(self) -> list[str]:
        return [READING]

    def plot(self) -> "Figure":
        """The cells side by side; of a large table, those that differ most."""
        from synthstat.core import plots

        gap = (self.cells["synthetic"] - self.cells["original"]).abs().to_numpy()
        shown = self.cells.iloc[np.sort(np.argsort(-gap)[:_MOST_BARS])]
        picture, axes = plots.figure(7.5, 1.5 + 0.42 * len(shown))
        plots.paired_bars(axes, shown, "Percent of rows")
        part = f": the {len(shown)} cells that differ most" if len(shown) < len(gap) else ""
        picture.suptitle(plots.wrapped([self.columns], 60)[0] + part)
        axes.legend()
        return picture


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Tables(Measure):
    """`to_frame()` has a row for each table, with means over the sets."""

    ways: int
    involving: Name

    def worst(self, count: int = 5) -> pd.DataFrame:
        """The tables with the largest S_pMSE."""
        return self.figures.nlargest(count, "S_pMSE")

    def headline(self) -> str:
        ratios = self.figures["S_pMSE"]
        return (
            f"Utility of {len(ratios)} {self.ways}-way tables: the median S_pMSE is "
            f"{ratios.dropna().median():.2f}, and {(ratios > 10).sum()} are above 10. The worst:"
        )

    def shown(self) -> pd.DataFrame:
        return self.worst()[_SHOWN]

    def interpretation(self) -> list[str]:
        return [READING]

    def plot(self) -> "Figure":
        """A heat map of S_pMSE where the tables form one; otherwise bars for the worst."""
        from matplotlib.colors import LogNorm

        from synthstat.core import plots

        ratios, free = self.figures["S_pMSE"], self.ways - (self.involving is not None)
        title = f"{self.ways}-way tables"
        if self.involving is not None:
            title += f" with {self.involving}"
        label = "S_pMSE (1 is ideal, above 10 is a problem)"
        if free == 2:
            pairs = ratios if self.ways == 2 else ratios.droplevel(0)
            scale = LogNorm(1, max(10, ratios.max()), clip=True)
            return plots.heat_map(
                pairs.clip(lower=1e-3), label, plots.wrapped([title], 60)[0], "YlOrBr", scale
            )
        picture, axes = plots.bars(
            ratios.nlargest(_MOST_BARS), label, f"The worst {plots.wrapped([title], 60)[0]}"
        )
        axes.axvline(1, color="black", linestyle=":")
        return picture


def table(
    original: pd.DataFrame,
    synthetic: Synthetic,
    columns: Iterable[Name],
    *,
    ngroups: int = 5,
    use_na: bool = True,
    cont_na: Codes = None,
    weights: Name = None,
    backend: str = "native",
) -> Table:
    """Compare the cross-tabulation of some columns. Numbers are cut into `ngroups` classes.

    A missing value is a class too. Without `use_na`, the statistics leave out the rows with one.
    """
    comparison = _comparison(original, synthetic, cont_na, weights, backend)
    variables = [comparison.variable(name) for name in as_names(columns, "columns")]
    if not variables:
        raise PlanError("`columns` must name at least one column.")
    classes = [pooled_classes(variable, ngroups) for variable in variables]
    if uses_r(backend, weights):
        rows = _in_r(comparison, variables, [range(len(variables))], ngroups, use_na)[0]
    else:
        rows = _natively(comparison, classes, [tuple(range(len(classes)))], use_na)[0]
    frame = pd.DataFrame(rows, comparison.sets, list(STATISTICS))
    _add_notes(comparison, variables, frame)
    return Table(
        figures=frame,
        notes=tuple(comparison.notes),
        columns=tuple(variable.name for variable in variables),
        _cells=percentages(comparison, variables, classes),
    )


def tables(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    ways: int = 2,
    columns: Columns = None,
    involving: Name = None,
    ngroups: int = 5,
    use_na: bool = True,
    cont_na: Codes = None,
    weights: Name = None,
    backend: str = "native",
) -> Tables:
    """Compare all tables of 1, 2 or 3 of the `columns`, or only those `involving` one column."""
    if ways not in (1, 2, 3):
        raise PlanError(f"`ways` must be 1, 2 or 3, not {ways!r}.")
    comparison = _comparison(original, synthetic, cont_na, weights, backend)
    fixed = [] if involving is None else [comparison.variable(involving, "`involving`")]
    others = comparison.variables(columns, without=[v.name for v in fixed], least=ways - len(fixed))
    variables = [*fixed, *others]
    free = combinations(range(len(fixed), len(variables)), ways - len(fixed))
    chosen = [(*range(len(fixed)), *rest) for rest in free]
    if uses_r(backend, weights):
        by_table = _in_r(comparison, variables, chosen, ngroups, use_na)
    else:
        classes = [pooled_classes(variable, ngroups).narrowed() for variable in variables]
        by_table = _natively(comparison, classes, chosen, use_na)
    names = [tuple(variables[i].name for i in positions) for positions in chosen]
    index = pd.MultiIndex.from_tuples(names, names=["first", "second", "third"][:ways])
    index = index if ways > 1 else index.get_level_values(0).rename("column")
    frame = pd.DataFrame(np.mean(by_table, axis=1), index, list(STATISTICS))
    _add_notes(comparison, variables, frame)
    return Tables(figures=frame, notes=tuple(comparison.notes), ways=ways, involving=involving)


def _comparison(
    original: pd.DataFrame, synthetic: Synthetic, cont_na: Codes, weights: Name, backend: str
) -> Comparison:
    """Weights are scaled to Kish's effective sample size, so that the null still roughly holds."""
    comparison = Comparison(original, synthetic, cont_na, weights, can_weigh=not uses_r(backend))
    comparison.weights = [w if w is None else w * w.sum() / (w @ w) for w in comparison.weights]
    return comparison


def _natively(
    comparison: Comparison,
    classes: Sequence[Classes],
    chosen: Sequence[tuple[int, ...]],
    use_na: bool,
) -> list[list[list[float]]]:
    """The statistics by table and set."""
    found = {
        table: [table_statistics(original, counts) for counts in sets]
        for table, (original, *sets) in comparison.counts(classes, chosen, use_na)
    }
    return [found[table] for table in chosen]


def _add_notes(comparison: Comparison, variables: Sequence[Variable], frame: pd.DataFrame) -> None:
    comparison.note_kept(variables, "It is a copy, so its tables score below 1 even if correct.")
    if frame.isna().any(axis=None):
        message = (
            "Some ratios are missing, since their tables have only one cell, or one in common."
        )
        comparison.note(None, "not_scored", message)


def percentages(
    comparison: Comparison, variables: Sequence[Variable], classes: Sequence[Classes]
) -> pd.DataFrame:
    codes = [np.concatenate(column.codes) for column in classes]
    crossed = CrossTable(codes, len(codes[0]))
    cells = np.split(crossed.cell, np.cumsum([len(frame) for frame in comparison.frames])[:-1])
    counts = np.array(
        [
            np.bincount(c, w, len(crossed.counts))
            for c, w in zip(cells, comparison.weights, strict=True)
        ]
    )
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    example = np.unique(crossed.cell, return_index=True)[1]
    labels = [
        np.array(column.labels)[code[example]] for column, code in zip(classes, codes, strict=True)
    ]
    index = pd.MultiIndex.from_arrays(labels, names=[str(variable.name) for variable in variables])
    return pd.DataFrame({"original": shares[0], "synthetic": shares[1:].mean(axis=0)}, index)


def _in_r(
    comparison: Comparison,
    variables: Sequence[Variable],
    chosen: Sequence[Iterable[int]],
    ngroups: int,
    use_na: bool,
) -> list[list[list[float]]]:
    """synthpop's `utility.tab` for each table, which is what its `utility.tables` averages."""
    options = {"vars": Code("columns"), "ngroups": ngroups, "useNA": use_na, "print.flag": False}
    wanted = call("list", *([f"v{i + 1}" for i in positions] for positions in chosen))
    found = call("utility.tab", Code("release"), Code("original"), **options)
    code = f"lapply({wanted}, function(columns) do.call(cbind, {found}[{literal(STATISTICS)}]))"
    if any(len(frame) != len(comparison.frames[0]) for frame in comparison.frames):
        message = "synthpop's S_JSD is not 1 for a correct synthesis when k differs from n."
        comparison.note(None, "synthpop_fault", message)
    return run_on_variables(code, variables, comparison.sets, (), comparison.notes)
