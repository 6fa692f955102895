"""Empirical differential privacy: how much does the output change when one row is left out?"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from synthstat.core.data.table import as_frame
from synthstat.core.data.variables import pool
from synthstat.core.errors import DataError, require_whole
from synthstat.core.notes import Note
from synthstat.core.seeds import seeded
from synthstat.core.types import Array, Progress, Rng
from synthstat.risk.matching import Risk
from synthstat.risk.repeated_runs import Likeness, Trials, grouped, repeat, within_each_distance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REFERENCE_RUNS = 8
_STANDARD_ERRORS = 3
_ROWS_PER_RECORD, _LEAST_ROWS, _MOST_ROWS = 100, 10_000, 1_000_000
_TOO_FEW_PER_RECORD = 25


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class EmpiricalDP(Risk):
    """`score` is the worst over the rows left out, and `baseline` the same with none left out.

    `records` has both for each of those rows, by position, and the expected numbers of synthetic
    records near it `with` and `without` it, at the `distance` where they differ most.
    """

    score: float
    baseline: float

    def headline(self) -> str:
        return f"Empirical differential privacy, at worst over {len(self._records)} outlying rows"

    def interpretation(self) -> list[str]:
        return [
            "At 1, leaving a row out changes nothing that chance would not; at 0, the output near "
            "it is due to that row alone. The baseline is the score of a run on the same data.",
            "This is not an epsilon, and guarantees nothing.",
        ]

    def plot(self) -> "Figure":
        from synthstat.core import plots

        shown = self._records.sort_values("score")[["baseline", "score"]]
        picture, axes = plots.figure(7, 2 + 0.3 * len(shown))
        plots.paired_bars(axes, shown.set_axis(["same data", "row left out"], axis=1), "Score")
        axes.set(xlim=(0, 1), ylabel="Position of the row", title="Empirical differential privacy")
        picture.legend(loc="outside lower center", ncols=2)
        return picture


def empirical_dp(
    data: pd.DataFrame,
    method: object = None,
    *,
    rows: int = 20,
    k: int | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
    cluster: object = None,
) -> EmpiricalDP:
    """Fit with and without each of some outlying rows, and compare the output near that row.

    Parameters
    ----------
    method, options
        As for `Synthesizer`, with its other keywords in a dictionary. For another tool, a function
        of (data, k, seed) that returns `k` synthetic rows.
    rows
        How many rows to leave out, one at a time. The method is run nine times more than this.
    k
        The rows to draw in each run; by default 100 for each real row, up to a million.
    progress
        Whether to show a bar; or a function of (stage, done, total).
    cluster
        As for `synthesize`. Each run is then a task of its own.
    """
    data = as_frame(data).reset_index(drop=True)
    if len(data) < 2:
        raise DataError("The table needs at least two rows, so that one can be left out.")
    usual = int(np.clip(_ROWS_PER_RECORD * len(data), _LEAST_ROWS, _MOST_ROWS))
    k = usual if k is None else require_whole(k, "k")
    chosen = _outlying(data, require_whole(rows, "rows"), seeded(seed))
    trials, likeness = Trials(data, method, options), Likeness(data, chosen)

    def nearby(run: int, run_seed: int) -> Array:
        table = data.drop(index=chosen[run]).reset_index(drop=True) if run < len(chosen) else data
        frame = trials.release(table, k, run_seed)
        counts = [within_each_distance(found).ravel() for found in likeness.agreements(frame)]
        return np.array(counts) * len(data) / len(frame)

    runs = repeat(nearby, len(chosen) + 1 + _REFERENCE_RUNS, seed, n_jobs, cluster, progress)
    each, on_all_rows = np.arange(len(chosen)), runs[len(chosen) :]
    without = runs[each, each]
    # The rows take turns in which run is their control, so that the baseline also varies by row.
    turns = (np.arange(len(on_all_rows))[:, None] + each) % len(on_all_rows)
    control, reference = on_all_rows[turns[0], each], on_all_rows[turns[1:], each]
    scores = _scores(reference, without, len(data) / k)
    worst = scores.argmin(axis=1)
    records = pd.DataFrame(
        {
            "score": scores.min(axis=1),
            "baseline": _scores(reference, control, len(data) / k).min(axis=1),
            "distance": worst % data.shape[1],
            "with": reference.mean(axis=0)[each, worst],
            "without": without[each, worst],
        },
        chosen,
    )
    if k < _TOO_FEW_PER_RECORD * len(data):
        message = (
            f"With under {_TOO_FEW_PER_RECORD} synthetic rows for each real one, chance hides a "
            "row's effect and the score is too high. Raise `k`, or test a sample of the table."
        )
        trials.notes.append(Note(None, "few_rows_drawn", message))
    summary = records[["score", "baseline"]].agg(["min", "median"])
    return EmpiricalDP(
        figures=summary.set_axis(pd.Index(["worst", "median"], name="row")),
        _records=records,
        notes=tuple(trials.notes),
        score=float(records["score"].min()),
        baseline=float(records["baseline"].min()),
    )


def _scores(reference: Array, other: Array, weight: float) -> Array:
    """1 less the share of nearby records that `other` lacks, net of the variation between runs.

    The share is of at least one record. Each synthetic row counts as `weight` records.
    """
    usual = reference.mean(axis=0)
    variance = np.maximum(reference.var(axis=0, ddof=1), usual * weight) * (1 + 1 / len(reference))
    excess = (usual - other).clip(min=0) ** 2 - _STANDARD_ERRORS**2 * variance
    return 1 - np.sqrt(excess.clip(min=0)) / np.maximum(usual, 1)


def _outlying(data: pd.DataFrame, count: int, rng: Rng) -> list[int]:
    """In turns, the rows with the rarest values overall, and those at a column's far end."""
    order = rng.permutation(len(data))  # decides ties
    surprise, ends = np.zeros(len(data)), []
    for name, column in data.iloc[order].items():
        classes, variable = grouped(column), pool(name, [column])
        frequency = np.bincount(classes)[classes]
        surprise -= np.log(frequency)
        if variable.kind.has_levels or not len(variable.present()):
            ends.append(frequency.argmin())
        else:
            ends.append(np.nanargmax(np.abs(variable.parts[0] - np.median(variable.present()))))
    rarest = np.argsort(-surprise, kind="stable")[:count]
    in_turns = (row for pair in zip_longest(rarest, ends) for row in pair if row is not None)
    return order[list(dict.fromkeys(in_turns))[:count]].tolist()
