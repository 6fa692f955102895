"""Fit one additive model, with the evidence of its rows discounted for weights and for repeats."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from synthstat.core.types import Array
from synthstat.core.units import MANY
from synthstat.kernels.additive.fitting import Rows, Search, fit_terms
from synthstat.kernels.additive.terms import Layout, score_rows
from synthstat.methods.conditional.auto.zeros import AMPLE

_SEARCH = Search(
    main_evidence=1.5,
    interaction_evidence=3.0,
    subgroups=20,
    least_units=2.0 * MANY,
    sweeps=3,
    splits=10.0,
    is_thorough=False,
)
# A column has one model of its mean, and analysts estimate its slopes, so it is worth more work.
_SEARCH_OF_MEAN = _SEARCH._replace(sweeps=8, is_thorough=True)
_REFITS = 3
_CLEARLY_LESS = 0.75
_NEGLIGIBLE = -3.0  # log odds


@dataclass(frozen=True, repr=False)
class Sample:
    """The rows that a model is fitted to."""

    bins: Array  # a row for each predictor
    weights: Array
    units: Array | None  # None if each row is its own
    shares: Array  # of each row in its unit

    def take(self, rows: Array) -> Self:
        units = None if self.units is None else self.units[rows]
        return type(self)(
            self.bins.take(rows, axis=1), self.weights[rows], units, self.shares[rows]
        )

    def design_effect(self, residuals: Array) -> float:
        """How many times more a weighted sum of residuals varies than its weights suggest."""
        weighted = self.weights * residuals
        by_row = np.sum(weighted**2)
        by_unit = by_row if self.units is None else np.sum(np.bincount(self.units, weighted) ** 2)
        return float(max(by_unit, by_row) / (np.sum(weighted * residuals) or 1)) or 1.0


@dataclass(frozen=True, repr=False)
class Additive:
    terms: Array
    tables: Array

    def scores(self, bins: Array) -> Array:
        scores = np.empty(bins.shape[1])
        score_rows(self.terms, self.tables, bins, scores)
        return scores


def fit_number(sample: Sample, y: Array, layout: Layout, forced: Array) -> Additive:
    """A model of the mean of `y`, which has a mean of 0 and a variance of about 1."""
    return _fit(sample, y, layout, forced, None)[0]


def fit_decision(
    sample: Sample, yes: Array, layout: Layout, forced: Array
) -> tuple[Additive, tuple[float, float, float]]:
    """A model of the log odds, with its constant and the limits beyond which the answer is sure."""
    odds = np.sum(sample.weights * yes) / np.sum(sample.weights * ~yes)
    if not len(sample.bins):
        return Additive(np.zeros((0, 4), np.int32), np.zeros(0, np.float32)), (
            np.log(odds),
            -np.inf,
            np.inf,
        )
    model, fitted = _fit(sample, yes.astype(float), layout, forced, odds)
    if not len(model.terms):
        return model, (np.log(odds), -np.inf, np.inf)
    scores = np.log(fitted)
    limits = _never_below(scores, yes, sample.shares), -_never_below(-scores, ~yes, sample.shares)
    return model, (np.log(odds), *limits)


def _never_below(scores: Array, yes: Array, shares: Array) -> float:
    """Log odds below which ample rows all say no. This finds zeros that take several predictors."""
    limit = min(scores[yes].min() - 1, _NEGLIGIBLE)
    expected = shares[scores < limit].sum() * shares[yes].sum() / shares.sum()
    return float(limit) if expected >= AMPLE else -np.inf


def _fit(
    sample: Sample, y: Array, layout: Layout, forced: Array, odds: float | None
) -> tuple[Additive, Array]:
    """Fit again while the residuals show that the rows were discounted too much."""
    is_binary = odds is not None

    def dispersion(fitted: Array) -> float:
        residuals = y - (fitted / (1 + fitted) if is_binary else fitted)
        variance = 1 if is_binary else np.average(residuals**2, weights=sample.weights)
        return sample.design_effect(residuals) * max(float(variance), 1e-3)

    search = _SEARCH if is_binary else _SEARCH_OF_MEAN
    start = np.full(len(y), odds or 0.0)
    assumed = dispersion(start)
    for _ in range(_REFITS):
        fitted, weights, slopes = start.copy(), sample.weights / assumed, np.empty((len(y), 2))
        rows = Rows(sample.bins, y, weights, sample.shares, is_binary, fitted, slopes)
        model = Additive(*fit_terms(rows, layout, forced, search))
        if (found := dispersion(fitted)) > _CLEARLY_LESS * assumed:
            break
        assumed = found
    return model, fitted
