"""NIST's k-marginal score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from synthstat.core.data.variables import Classes
from synthstat.core.errors import require_whole
from synthstat.core.marginals import marginals
from synthstat.core.notes import Note
from synthstat.core.result import Measure
from synthstat.core.seeds import seeded
from synthstat.core.types import Array, Name, Rng
from synthstat.evaluation.comparison import Codes, Columns, Comparison, narrow_classes
from synthstat.evaluation.release import Synthetic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PERCENTS = (1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90)
_MOST_BARS = 30


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class KMarginal(Measure):
    """`to_frame()` has each set's `score`, and the percentage of the original that scores as well.

    `groups` has the score of each group of `by`, and `subsamples` that of each size of subsample.
    """

    ways: int
    by: Name
    marginals: int
    groups: pd.Series | None
    subsamples: pd.Series

    def headline(self) -> str:
        within = f", each also by {self.by!r}" if self.by is not None else ""
        return f"k-marginal score over {self.marginals} marginals of {self.ways} column(s){within}"

    def interpretation(self) -> list[str]:
        return [
            "1000 is identical and 0 disjoint. A random subsample of the original with "
            "`equivalent_subsample` percent of its rows scores as well."
        ]

    def plot(self) -> "Figure":
        """The scores of the worst groups, or else the score among those of subsamples."""
        from synthstat.core import plots

        if self.groups is not None:
            worst = self.groups.nsmallest(_MOST_BARS)
            title = f"Lowest scores by {plots.wrapped([self.by], 50)[0]}"
            return plots.bars(worst, "k-marginal score (1000 is identical)", title)[0]
        picture, axes = plots.figure(6.5, 4)
        axes.plot(
            self.subsamples,
            "o-",
            color=plots.COLOURS["original"],
            label="subsample of the original",
        )
        axes.axhline(
            self.figures["score"].mean(), color=plots.COLOURS["synthetic"], label="synthetic"
        )
        axes.set(
            xlabel="Percent of rows in the subsample", ylabel="k-marginal score (1000 is identical)"
        )
        axes.legend()
        return picture


def k_marginal(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    ways: int = 2,
    by: Name = None,
    columns: Columns = None,
    ngroups: int = 20,
    max_marginals: int = 500,
    cont_na: Codes = None,
    weights: Name = None,
    seed: int = 0,
) -> KMarginal:
    """1000 less 500 times the mean absolute difference between the tables of `ways` columns.

    The column `by` is added to every table, and each of its groups is scored too. Beyond
    `max_marginals`, a random sample of the tables is used.
    """
    comparison = Comparison(original, synthetic, cont_na, weights, can_weigh=True)
    rng = seeded(seed)
    grouping = [] if by is None else [comparison.grouping(by, ngroups)]
    variables = comparison.variables(
        columns, without=[by] * len(grouping), least=require_whole(ways, "ways")
    )
    classes = narrow_classes(variables, ngroups)
    chosen = some_marginals(len(classes), ways, max_marginals, rng, comparison.notes)
    distances, by_group = _distances(comparison, grouping, classes, chosen, rng)
    scores = 1000 - 500 * distances
    index = pd.Index(_PERCENTS, name="percent")
    subsamples = pd.Series(
        np.maximum.accumulate(scores[len(comparison.sets) :]), index, name="score"
    )
    frame = pd.DataFrame({"score": scores[: len(comparison.sets)]}, comparison.sets)
    frame["equivalent_subsample"] = np.interp(
        frame["score"], [0, *subsamples, 1000], [0, *_PERCENTS, 100]
    )
    groups = None
    if grouping:
        labels = pd.Index(grouping[0].labels, name="group")
        groups = pd.Series(1000 * (1 - by_group), labels, name="score").dropna()
    return KMarginal(
        figures=frame,
        notes=tuple(comparison.notes),
        ways=ways,
        by=by,
        marginals=len(chosen),
        groups=groups,
        subsamples=subsamples,
    )


def some_marginals(
    columns: int, ways: int, most: int, rng: Rng, notes: list[Note]
) -> list[tuple[int, ...]]:
    total = math.comb(columns, ways)
    if total <= require_whole(most, "max_marginals"):
        return list(combinations(range(columns), ways))
    notes.append(Note(None, "sampled", f"A random {most} of the {total:,} marginals were scored."))
    chosen: set[tuple[int, ...]] = set()
    while len(chosen) < most:
        chosen.add(tuple(sorted(rng.choice(columns, ways, replace=False).tolist())))
    return sorted(chosen)


def _distances(
    comparison: Comparison,
    grouping: Sequence[Classes],
    classes: Sequence[Classes],
    chosen: Sequence[tuple[int, ...]],
    rng: Rng,
) -> tuple[Array, Array]:
    """Mean distances from the original: of each set, then of each subsample; and by group."""
    n, sets = len(comparison.frames[0]), len(comparison.sets)
    # Each subsample holds the smaller ones, so the original is counted once, in slices.
    ends, place = np.maximum(np.array(_PERCENTS) * n // 100, 1), rng.permutation(n)
    slices = [np.flatnonzero((a <= place) & (place < b)) for a, b in pairwise([0, *ends, n])]

    def sliced(real: Any, *made: Any) -> list[Any]:
        return [*made, *(None if real is None else real[rows] for rows in slices)]

    columns = [column._replace(codes=sliced(*column.codes)) for column in (*classes, *grouping)]
    tables = [(*table, *range(len(classes), len(columns))) for table in chosen]
    distances = np.zeros(sets + len(_PERCENTS))
    by_group = np.zeros(len(grouping[0].labels) if grouping else 0)
    for _, (counts, cells) in marginals(columns, tables, sliced(*comparison.weights)):
        counts[sets:] = counts[sets:].cumsum(axis=0)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
        gaps = np.abs(shares[:-1] - shares[-1])
        distances += gaps.sum(axis=1)
        if grouping:
            share = np.bincount(cells[-1], shares[-1], len(by_group))
            parts = np.array([np.bincount(cells[-1], gap, len(share)) for gap in gaps[:sets]])
            by_group += np.minimum(1, parts / np.where(share > 0, share, np.nan)).mean(axis=0)
    return distances / len(chosen), by_group / len(chosen)
