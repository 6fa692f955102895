"""A lower bound on epsilon, from telling runs with a planted record from runs without it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import codec_for
from synthstat.core.data.table import as_frame, assemble
from synthstat.core.errors import PlanError, require_between, require_columns, require_whole
from synthstat.core.notes import Note
from synthstat.core.result import Measure
from synthstat.core.types import Array, Progress
from synthstat.privacy.guarantee import Privacy
from synthstat.risk.repeated_runs import Likeness, Trials, grouped, repeat, within_each_distance

_SHARE_FOR_CHOOSING = 0.3


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class EpsilonAudit(Measure):
    """With the stated `confidence`, the method's epsilon is at least `epsilon_lower`.

    `claimed` is what the method states, if anything, and `ceiling` the bound that a perfect attack
    would reach in so many runs. The rates are those of the attack, on runs that did not shape it.
    """

    epsilon_lower: float
    claimed: float | None
    ceiling: float
    confidence: float

    def headline(self) -> str:
        bound = f"epsilon is at least {self.epsilon_lower:.3g}"
        return f"Audit with a planted record: {bound}, with {100 * self.confidence:g}% confidence"

    def interpretation(self) -> list[str]:
        return ["A bound above a claimed epsilon refutes the claim. A low bound proves nothing."]


def audit_epsilon(
    data: pd.DataFrame,
    method: object,
    *,
    record: Mapping[Any, object] | None = None,
    runs: int = 200,
    delta: float | None = None,
    confidence: float = 0.95,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
    cluster: object = None,
) -> EpsilonAudit:
    """Run a method with and without a planted record, and bound how well the two can be told apart.

    Parameters
    ----------
    method, options, progress, cluster
        As for `empirical_dp`. A private method draws its default number of rows, which is thereby
        audited too. Any other draws as many as `data` has, with or without the record.
    record
        The values to plant, by column. Other columns get their rarest value.
    runs
        The number of runs with the record, and also without it.
    delta
        The delta at which to bound epsilon; by default the method's own, or 0.
    """
    data = as_frame(data).reset_index(drop=True)
    require_whole(runs, "runs", least=10)
    require_whole(seed, "seed", least=0)
    require_between(confidence, "confidence", 0.5, 0.999999)
    trials, planted = Trials(data, method, options), _planted(data, record)
    claim, likeness = trials.privacy, Likeness(planted, [len(data)])
    delta = (claim.delta if claim else 0.0) if delta is None else delta
    require_between(delta, "delta", claim.delta if claim else 0, 1)

    def traces(run: int, run_seed: int) -> Array:
        frame = trials.release(planted if run % 2 else data, None if claim else len(data), run_seed)
        agreements = next(likeness.agreements(frame))
        nearby, by_column = within_each_distance(agreements), agreements.sum(axis=2)
        return np.concatenate([nearby.ravel(), by_column.ravel(), [len(frame)]])

    found = (
        repeat(traces, 2 * runs, seed, n_jobs, cluster, progress).reshape(runs, 2, -1).astype(float)
    )
    first, rest = np.split(found, [round(_SHARE_FOR_CHOOSING * runs)])
    weights, threshold, sought = _best_attack(first, delta, confidence)
    flagged = (rest @ weights >= threshold).sum(axis=0)
    hits, errors = flagged[sought], flagged[1 - sought]
    bound = max(0.0, float(_lower_bound(hits, errors, len(rest), delta, confidence)))
    ceiling = max(0.0, float(_lower_bound(len(rest), 0, len(rest), delta, confidence)))
    rates = flagged / len(rest) if sought else 1 - flagged / len(rest)
    claimed = claim.epsilon if claim else None
    figures = {"epsilon_lower": bound, "claimed": claimed, "ceiling": ceiling}
    figures |= {"true_positive_rate": rates[1], "false_positive_rate": rates[0]}
    return EpsilonAudit(
        figures=pd.DataFrame(figures, pd.Index([runs], name="runs"), dtype=float),
        notes=(*trials.notes, *_verdict(bound, claim, ceiling)),
        epsilon_lower=bound,
        claimed=claimed,
        ceiling=ceiling,
        confidence=confidence,
    )


def _planted(data: pd.DataFrame, record: Mapping[Any, object] | None) -> pd.DataFrame:
    if not isinstance(record, Mapping | None):
        raise PlanError("`record` must be a dictionary of values by column.")
    require_columns(record or (), data.columns, "`record`")
    columns = []
    for name, column in data.items():
        classes = grouped(column)
        longer = column.iloc[[*range(len(data)), np.bincount(classes)[classes].argmin()]]
        longer = longer.reset_index(drop=True)
        columns.append(_ending_in(longer, record[name]) if record and name in record else longer)
    planted = assemble(columns, data.columns)
    planted.attrs = data.attrs
    return planted


def _ending_in(column: pd.Series, value: object) -> pd.Series:
    """The dtype stays, or it would give the record away by itself."""
    codec = codec_for(column, [value])
    cell, unfit = codec.convert(pd.Series([value]))
    codec.cells[slice(-1, None)] = cell
    if unfit.any() or (changed := codec.decode(codec.cells)).dtype != column.dtype:
        raise PlanError(
            f"`record` gives {column.name!r} a value that its dtype cannot hold. Change the value, "
            "or give the column a dtype with room for it."
        )
    return changed


def _best_attack(found: Array, delta: float, confidence: float) -> tuple[Array, float, int]:
    """Weights for the traces, a threshold, and the side (1 is with the record) that lies above it.

    It tries each trace alone and their best linear mix, in both directions.
    """
    means = found.mean(axis=0)
    within = np.cov((found - means).reshape(-1, found.shape[2]), rowvar=False)
    ridge = np.diag(0.1 * within.diagonal() + 0.01)
    mix = np.linalg.solve(within + ridge, means[1] - means[0])
    attacks = []
    for direction in (*np.eye(len(mix)), mix):
        sign = 1 if direction @ (means[1] - means[0]) >= 0 else -1
        for sought, weights in ((1, sign * direction), (0, -sign * direction)):
            values = found @ weights
            distinct = np.unique(values)
            cuts = np.append(distinct[:1], distinct[:-1] / 2 + distinct[1:] / 2)
            above = [len(v) - np.searchsorted(np.sort(v), cuts) for v in values.T]
            bounds = _lower_bound(above[sought], above[1 - sought], len(found), delta, confidence)
            attacks.append((bounds.max(), (weights, float(cuts[bounds.argmax()]), sought)))
    return max(attacks, key=lambda attack: attack[0])[1]


def _lower_bound(hits: Any, errors: Any, runs: int, delta: float, confidence: float) -> Array:
    """Privacy means that hit rate <= exp(epsilon) * error rate + delta.

    Each rate gets a one-sided Clopper-Pearson limit, with half of the allowed doubt.
    """
    from scipy.special import betaincinv

    doubt = (1 - confidence) / 2
    least = np.where(hits > 0, betaincinv(np.maximum(hits, 1), runs - hits + 1, doubt), 0)
    most = np.where(
        errors < runs, betaincinv(errors + 1, np.maximum(runs - errors, 1), 1 - doubt), 1
    )
    return np.log(np.maximum(least - delta, 1e-300) / most)


def _verdict(bound: float, claim: Privacy | None, ceiling: float) -> list[Note]:
    if claim and bound > claim.epsilon:
        message = "The bound exceeds the claimed epsilon. Release nothing made by this method."
        return [Note(None, "claim_refuted", message)]
    if claim and ceiling <= claim.epsilon:
        message = "So few runs could not refute the claim, however false it were. Raise `runs`."
        return [Note(None, "few_runs", message)]
    return []
