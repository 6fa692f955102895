"""The attack that claims everyone within some Hamming distance of a synthetic record."""

import numpy as np
import pandas as pd

from synthstat.core.parallel.threads import parallel_map
from synthstat.core.types import Array, Rng
from synthstat.evaluation.roc import TAIL
from synthstat.risk.members.register import Register

_RESAMPLES = 1000
_WITH_INTERVALS = ("f1", "precision", "recall")
_NAIVE_F1 = 2 / 3  # that of claiming everyone, when half are members


def distances(register: Register) -> dict[str, Array]:
    """Give each target's distance, with numbers matched "exact" and, if it differs, "grouped"."""
    from synthstat.kernels.nearest import nearest

    ways = {"exact": [column.exact for column in register.columns]}
    if any(c.is_number and c.classes < len(c.counts) for c in register.columns):
        ways["grouped"] = [column.coarse for column in register.columns]

    def least(columns: list[Array]) -> Array:
        targets = [codes[register.targets] for codes in columns]
        return nearest(targets, [codes[register.size :] for codes in columns]).distance

    return dict(zip(ways, parallel_map(least, ways.values(), n_jobs=2), strict=True))


def shares(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)


def figures(counts: Array, h: int | None, beta: float, rng: Rng) -> dict[str, float]:
    """Score the claims. `counts` has the members at each distance, and then the others."""
    members, others = shares(counts)
    by_threshold = _scores(members, others, beta)
    h = int(by_threshold["f1"].argmax()) if h is None else h
    at = min(h, len(members) - 1)
    found = {"h": h} | {name: float(scores[at]) for name, scores in by_threshold.items()}
    found |= {"f1_naive": _NAIVE_F1, "f1_relative": (found["f1"] - _NAIVE_F1) / (1 - _NAIVE_F1)}
    resampled = [shares(rng.multinomial(side.sum(), shares(side), _RESAMPLES)) for side in counts]
    again = _scores(resampled[0], resampled[1], beta)
    for name in _WITH_INTERVALS:
        limits = pd.Series(again[name][:, at]).quantile([TAIL, 1 - TAIL])
        found[f"{name}_low"], found[f"{name}_high"] = limits
    steps = np.arange(len(members))
    return found | {"dcr_members": members @ steps, "dcr_holdout": others @ steps}


def _scores(members: Array, others: Array, beta: float) -> dict[str, Array]:
    """Score every threshold, along the last axis."""
    recall, false = members.cumsum(axis=-1), others.cumsum(axis=-1)
    return {
        "precision": recall / np.where(recall + false > 0, recall + false, np.nan),
        "recall": recall,
        "f1": 2 * recall / (1 + recall + false),
        "f_beta": (1 + beta**2) * recall / np.maximum(beta**2 + recall + false, 1e-300),
    }
