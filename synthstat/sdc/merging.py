"""Merge clusters until none gives its target away, as `risk.anonymity` would judge it."""

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Variable
from synthstat.core.types import Array
from synthstat.evaluation.comparison import original_classes
from synthstat.risk.classical import ORDERED_CLASSES
from synthstat.risk.matching import exact_classes

_ROUNDING_ERROR = 1e-12


class Demands:
    """That a cluster be within `t` of the whole table, and have `diversity` distinct values."""

    def __init__(self, target: Variable, t: float | None, diversity: int | None) -> None:
        self._t, self._diversity = t, diversity
        self._values = self._classes = exact_classes(target).codes[0]
        self._is_ordered = target.kind is not Kind.CATEGORY
        if self._is_ordered:
            present = ~np.isnan(target.regular[0])
            classes = original_classes(target, ORDERED_CLASSES).codes[0][present]
            self._classes = np.full(len(present), -1)
            self._classes[present] = np.unique(classes, return_inverse=True)[1]
        counts = np.bincount(self._classes[self._classes >= 0])
        self._whole = counts / max(counts.sum(), 1)

    def shortfall(self, rows: Array) -> float:
        """Above 0 for a cluster that fails. Too few values are worse than any distance."""
        if self._diversity and len(np.unique(self._values[rows])) < self._diversity:
            return 2.0
        return 0.0 if self._t is None else self._distance(rows) - self._t - _ROUNDING_ERROR

    def _distance(self, rows: Array) -> float:
        classes = self._classes[rows]
        if not len(classes := classes[classes >= 0]):
            return 0.0
        excess = np.bincount(classes, minlength=len(self._whole)) / len(classes) - self._whole
        if self._is_ordered:
            return np.abs(excess.cumsum()).sum() / max(len(excess) - 1, 1)
        return np.abs(excess).sum() / 2


def merge(cluster: Array, points: Array, demands: Demands) -> Array:
    """Again and again, the worst cluster joins the one whose centre is nearest."""
    members = np.split(np.argsort(cluster, kind="stable"), np.bincount(cluster).cumsum()[:-1])
    centres = np.array([points[rows].mean(axis=0) for rows in members])
    shortfalls = np.array([demands.shortfall(rows) for rows in members])
    lengths = (centres**2).sum(axis=1)  # infinite for a cluster that is gone
    cluster = cluster.copy()
    while shortfalls[worst := shortfalls.argmax()] > 0:
        shortfalls[worst], lengths[worst] = 0, np.inf
        nearest = (lengths - 2 * (centres @ centres[worst])).argmin()
        cluster[members[worst]] = nearest
        sizes = [len(members[nearest]), len(members[worst])]
        centres[nearest] = np.average(centres[[nearest, worst]], axis=0, weights=sizes)
        members[nearest] = np.concatenate([members[nearest], members[worst]])
        members[worst] = members[worst][:0].copy()
        lengths[nearest] = centres[nearest] @ centres[nearest]
        shortfalls[nearest] = demands.shortfall(members[nearest])
    return cluster
