"""How well scores separate two sides, with each case's influence on the figure.

A case's influence is its small share of the figure's sampling error. Summing the squares of the
influences gives the variance, and summing their products gives the covariance of two figures.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array

TAIL = 0.025  # of a 95% interval


class Estimate(NamedTuple):
    """`influence` has the cases of the side that should score higher first, then the others."""

    value: float
    influence: Array

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.influence))


def normal_quantile(tail: float) -> float:
    return NormalDist().inv_cdf(1 - tail)


def auc(high: Array, low: Array, weights: tuple[Array, Array] | None = None) -> Estimate:
    """Estimate the chance that a case of `high` outscores one of `low` (DeLong et al. 1988).

    A tie counts half.
    """
    of_high, of_low = (w / w.sum() for w in weights or (np.ones(len(high)), np.ones(len(low))))
    wins, losses = _share_below(high, low, of_low), 1 - _share_below(low, high, of_high)
    value = float(np.average(wins, weights=of_high).round(12))
    return Estimate(value, np.append(of_high * (wins - value), of_low * (losses - value)))


def _share_below(scores: Array, others: Array, shares: Array) -> Array:
    order = np.argsort(others)
    ordered, below = others[order], np.append(0, shares[order].cumsum())
    return (below[ordered.searchsorted(scores)] + below[ordered.searchsorted(scores, "right")]) / 2


class Curve:
    """The ROC curve: the share of `high` that is found for each number of false alarms in `low`.

    Ties are broken at random, which makes the curve a straight line across them.
    """

    def __init__(self, high: Array, low: Array) -> None:
        self._high, self._low = high, low
        self._scores, place = np.unique(-np.append(high, low), return_inverse=True)
        found, self._alarms = (
            np.append(0, np.bincount(part, minlength=len(self._scores)).cumsum())
            for part in np.split(place, [len(high)])
        )
        self._found = found / len(high)

    def found(self, alarms: float) -> float:
        return float(np.interp(alarms, self._alarms, self._found, left=0))

    def at(self, rate: float) -> Estimate:
        """Estimate the share that is found when the share `rate` of `low` are false alarms."""
        alarms, size = rate * len(self._low), len(self._low)
        value, reach = self.found(alarms), max(alarms**0.5, 1)
        first, last = max(alarms - reach, 0), alarms + reach
        slope = size * (self.found(last) - self.found(first)) / (last - first)
        least = -self._scores[self._alarms.searchsorted(alarms, "right") - 1]
        hits, false = self._high > least, self._low > least
        influence = (hits - hits.mean()) / len(hits), slope * (false.mean() - false) / size
        return Estimate(value, np.concatenate(influence))

    def interval(self, rate: float, tail: float) -> tuple[float, float]:
        """Give limits for `at(rate)` that hold even if only a few false alarms are expected.

        The threshold lies between two order statistics of `low`, and the share of `high` beyond
        it has Clopper and Pearson's limits. The two errors are added in squares.
        """
        from scipy.special import betaincinv
        from scipy.stats import binom

        fewest, most = binom.ppf([tail, 1 - tail], len(self._low), rate)
        value, size = self.found(rate * len(self._low)), len(self._high)
        hits = value * size
        least = betaincinv(hits, size - hits + 1, tail) if hits else 0
        greatest = betaincinv(hits + 1, size - hits, 1 - tail) if hits < size else 1
        down = np.hypot(value - self.found(fewest - 1e-9), value - least)
        up = np.hypot(self.found(most + 1 - 1e-9) - value, greatest - value)
        return max(value - down, 0), min(value + up, 1)
