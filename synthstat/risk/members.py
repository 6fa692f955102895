"""Membership disclosure: can an intruder tell who was in the original?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthstat.core.data.table import as_frame
from synthstat.core.data.variables import Classes
from synthstat.core.errors import require_between, require_whole
from synthstat.core.notes import caution
from synthstat.core.seeds import seeded
from synthstat.core.types import Array, Rng
from synthstat.evaluation.comparison import Codes, Columns, original_classes
from synthstat.evaluation.release import Synthetic
from synthstat.risk.matching import Exposure, Risk, exact_classes, note_gaps

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RESAMPLES = 1000
_WITH_INTERVALS = ("auc", "f1", "precision", "recall")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Membership(Risk):
    """A row for each set, with 95% intervals in the columns `..._low` and `..._high`.

    `distances` has the percentage of people at each distance from the closest synthetic record,
    averaged over the sets, and `records` each member's distance.
    """

    distances: pd.DataFrame

    def headline(self) -> str:
        return "Membership attack by the distance to the closest synthetic record"

    def shown(self) -> pd.DataFrame:
        return self.figures[
            ["auc", "auc_low", "auc_high", "h", "f1", "f1_naive", "f1_relative", "numbers"]
        ]

    def interpretation(self) -> list[str]:
        return [
            "With no signal, auc is 0.5 and f1_relative about 0. Releasing the original gives 1."
        ]

    def plot(self) -> "Figure":
        from synthstat.core import plots

        shown = self.distances.loc[: self.distances.index[self.distances.any(axis=1)].max()]
        picture, axes = plots.figure(7, 2 + 0.4 * len(shown))
        plots.paired_bars(axes, shown, "Percent of people")
        axes.set(ylabel="Columns that differ", title="Distance to the closest synthetic record")
        axes.legend()
        return picture


def membership(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    holdout: pd.DataFrame,
    h: int | None = None,
    beta: float = 1,
    columns: Columns = None,
    ngroups: int = 20,
    cont_na: Codes = None,
    seed: int = 0,
) -> Membership:
    """Claim as members those within Hamming distance `h` of a synthetic record.

    `holdout` has people of the same population whom the synthesis never saw. Both sides count
    equally, whatever their sizes. Without `h`, the intruder is granted the one with the best F1.
    Numbers are matched both exactly and in `ngroups` classes, and the stronger attack is reported.
    """
    require_between(beta, "beta", 0, 1000)
    if h is not None:
        require_whole(h, "h", least=0)
    holdout = as_frame(holdout, "`holdout`")
    exposure = Exposure(original, synthetic, cont_na, holdout=holdout)
    rng = seeded(seed)
    variables = exposure.variables(columns)
    ways = {"exact": [exact_classes(variable) for variable in variables]}
    if not all(variable.kind.has_levels for variable in variables):
        ways["grouped"] = [original_classes(variable, ngroups) for variable in variables]
    rows, records, shares = [], [], []
    people = [exposure.some_people(side, exposure.affordable_searches, seed) for side in (0, -1)]
    for table in exposure.sets:
        attacks = {way: _distances(classes, table, people) for way, classes in ways.items()}
        counts = {
            way: np.array([np.bincount(d, minlength=len(variables) + 1) for d in pair])
            for way, pair in attacks.items()
        }
        way = max(counts, key=lambda way: float(_auc(*_shares(counts[way]))))
        rows.append({**_figures(counts[way], h, beta, rng), "numbers": way})
        records.append(attacks[way][0])
        shares.append(100 * _shares(counts[way]).T)
    frame = pd.DataFrame(rows, exposure.sets)
    if len(exposure.sets) > 1:
        message = (
            "Each set is attacked alone. To attack them together, pass them joined as one table."
        )
        exposure.note(None, "sets_apart", message)
    if frame["auc_high"].max() < 0.5:
        message = (
            "The holdout is closer to the synthetic data than the original is. Are they swapped?"
        )
        exposure.notes.append(caution(None, "holdout_closer", message))
    return Membership(
        figures=frame,
        _records=pd.DataFrame(exposure.by_set(records), people[0]),
        notes=note_gaps(frame, exposure.notes, "at this `h` the intruder claims nobody"),
        distances=pd.DataFrame(np.mean(shares, axis=0), columns=["members", "holdout"]).rename_axis(
            "distance"
        ),
    )


def _distances(columns: Sequence[Classes], table: int, people: list[Array]) -> list[Array]:
    from synthstat.kernels.nearest import nearest

    known = [column.codes[table] for column in columns]
    return [
        nearest([column.codes[side][people[side]] for column in columns], known).distance
        for side in (0, -1)
    ]


def _shares(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)


def _auc(members: Array, others: Array) -> Array:
    """From the shares by distance, along the last axis. A tie counts half."""
    return (others * (members.cumsum(axis=-1) - members / 2)).sum(axis=-1)


def _scores(members: Array, others: Array, beta: float) -> dict[str, Array]:
    """For every threshold, along the last axis."""
    recall, false = members.cumsum(axis=-1), others.cumsum(axis=-1)
    return {
        "precision": recall / np.where(recall + false > 0, recall + false, np.nan),
        "recall": recall,
        "f1": 2 * recall / (1 + recall + false),
        "f_beta": (1 + beta**2) * recall / np.maximum(beta**2 + recall + false, 1e-300),
    }


def _figures(counts: Array, h: int | None, beta: float, rng: Rng) -> dict[str, float]:
    members, others = _shares(counts)
    by_threshold = _scores(members, others, beta)
    h = int(by_threshold["f1"].argmax()) if h is None else h
    at = min(h, len(members) - 1)
    figures = {"auc": float(_auc(members, others)), "h": h}
    figures |= {name: float(scores[at]) for name, scores in by_threshold.items()}
    naive = 2 / 3  # the F1 of claiming everyone, when half are members
    figures |= {"f1_naive": naive, "f1_relative": (figures["f1"] - naive) / (1 - naive)}
    resampled = [_shares(rng.multinomial(side.sum(), _shares(side), _RESAMPLES)) for side in counts]
    again = {
        name: scores[:, at] for name, scores in _scores(resampled[0], resampled[1], beta).items()
    }
    again["auc"] = _auc(*resampled)
    for name in _WITH_INTERVALS:
        figures[f"{name}_low"], figures[f"{name}_high"] = pd.Series(again[name]).quantile(
            [0.025, 0.975]
        )
    steps = np.arange(len(members))
    return figures | {"dcr_members": members @ steps, "dcr_holdout": others @ steps}
