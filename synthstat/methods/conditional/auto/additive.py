"""Fit one additive model, with the evidence of its rows discounted for weights and for repeats."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from synthstat.core.seeds import stream
from synthstat.core.types import Array
from synthstat.core.units import MANY, unit_shares
from synthstat.kernels.additive.choices import AMPLE
from synthstat.kernels.additive.fitting import Search, fit_terms, refit_terms
from synthstat.kernels.additive.residuals import dispersion, sure_beyond
from synthstat.kernels.additive.state import Rows
from synthstat.kernels.additive.terms import Layout, score_rows
from synthstat.methods.predictors import Predictors

_SEARCH = Search(
    main_evidence=0.5,
    interaction_evidence=1.0,
    subgroups=20,
    least_units=2.0 * MANY,
    sweeps=3,
    splits=10.0,
    is_thorough=False,
)
# A column has one model of its mean, and analysts estimate its slopes, so it is worth more work.
_SEARCH_OF_MEAN = _SEARCH._replace(sweeps=8, is_thorough=True)
# The fewer the people, the more an effect shows of each. So below _SAFE_SIZE rows a decision asks
# for further evidence, of up to these amounts.
_SAFE_SIZE, _FURTHER_FOR_MAIN, _FURTHER_FOR_INTERACTION = 5000, 3.0, 6.0
_REFITS = 3
_CLEARLY_LESS = 0.75
# Subgroups are sought in a sample of a large table, which each decision has its share of.
_SEARCHED_ROWS, _LEAST_SEARCHED = 40_000, 4000


@dataclass(frozen=True, repr=False)
class Sample:
    """The rows that a model is fitted to."""

    bins: Array  # a row for each predictor
    weights: Array
    shares: Array  # of each row in its unit
    repeats: Array  # from 1, the units that have several rows; 0 for the others
    sums: Array  # room for a sum for each of those
    whole: int  # the rows of the column
    is_plain: bool  # whether each row is a unit, with a weight of 1
    search: Search  # for a decision

    @classmethod
    def of(cls, x: Predictors, bins: Array, weights: Array) -> Self:
        units = x.units
        shares, repeats = unit_shares(units), np.zeros(len(units), np.int32)
        repeats[shares < 1] = pd.factorize(units[shares < 1])[0] + 1
        is_plain = bool(shares.min() == weights.min() == weights.max() == 1)
        by_row = weights, weights if is_plain else shares, repeats
        return cls(bins, *by_row, np.zeros(repeats.max() + 1), len(x), is_plain, _search_in(x))

    def take(self, rows: Array) -> Self:
        if len(rows) == len(self.weights):
            return self
        same = slice(len(rows)) if self.is_plain else rows  # a view takes no memory
        by_row = {name: getattr(self, name)[same] for name in ("weights", "shares", "repeats")}
        return replace(self, bins=self.bins.take(rows, axis=1), **by_row)

    def searched(self, sides: Array) -> Array | None:
        """Sample a large table, with as many rows of each side as there are to be had."""
        size = len(sides)
        wanted = max(_SEARCHED_ROWS * size / self.whole, _LEAST_SEARCHED)
        if size <= 2 * wanted:
            return None
        sizes = np.bincount(sides)
        chances = wanted / len(sizes) / sizes
        return np.flatnonzero(stream(size).random(size, np.float32) < chances.astype("f4")[sides])

    def dispersion(self, y: Array, fitted: Array, is_binary: bool) -> float:
        return dispersion(y, fitted, is_binary, self.weights, self.repeats, self.sums)

    def rows(self, y: Array, fitted: Array, is_binary: bool, discount: float) -> Rows:
        weights = self.weights if discount == 1 else self.weights / discount
        slopes = np.empty((len(y), 2), np.float32)
        return Rows(self.bins, y, weights, self.shares, is_binary, fitted, slopes)


def _search_in(x: Predictors) -> Search:
    """A group takes so many draws that the weak effects left out of each would add up."""
    shortfall = 0 if x.table.is_part_of_groups else max(1 - len(x) / _SAFE_SIZE, 0)
    return _SEARCH._replace(
        main_evidence=_SEARCH.main_evidence + shortfall * _FURTHER_FOR_MAIN,
        interaction_evidence=_SEARCH.interaction_evidence + shortfall * _FURTHER_FOR_INTERACTION,
    )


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
    return _fit(sample, y, layout, forced, is_binary=False)[0]


def fit_decision(
    sample: Sample, yes: Array, layout: Layout, forced: Array
) -> tuple[Additive, tuple[float, float, float]]:
    """A model of the log odds, with its constant and the limits beyond which the answer is sure."""
    y = yes.astype(float)
    constant = math.log(_odds(sample, y))
    if not len(sample.bins):
        nothing = Additive(np.zeros((0, 4), np.int32), np.zeros(0, np.float32))
        return nothing, (constant, -np.inf, np.inf)
    model, fitted = _fit(sample, y, layout, forced, is_binary=True)
    return model, (constant, *sure_beyond(y, fitted, sample.shares, AMPLE))


def _odds(sample: Sample, y: Array) -> float:
    return float(np.einsum("i,i", sample.weights, y) / np.einsum("i,i", sample.weights, 1 - y))


def _fit(
    sample: Sample, y: Array, layout: Layout, forced: Array, is_binary: bool
) -> tuple[Additive, Array]:
    """Give the model and its fitted values. Its effects rest on all rows, whichever are searched.

    Sampling by the answer changes only the constant of the log odds (Prentice and Pyke 1979).
    """
    some = sample.searched(((y > 0) & is_binary).view(np.uint8))
    if some is None:
        return _search(sample, y, layout, forced, is_binary)
    model = _search(sample.take(some), y[some], layout, forced, is_binary)[0]
    fitted = model.scores(sample.bins)
    if is_binary:
        fitted = _odds(sample, y) * np.exp(fitted, out=fitted)
    rows = sample.rows(y, fitted, is_binary, sample.dispersion(y, fitted, is_binary))
    return Additive(*refit_terms(rows, layout, forced, _SEARCH, model.terms, model.tables)), fitted


def _search(
    sample: Sample, y: Array, layout: Layout, forced: Array, is_binary: bool
) -> tuple[Additive, Array]:
    """Fit again while the residuals show that the rows were discounted too much."""
    search = sample.search if is_binary else _SEARCH_OF_MEAN
    start = np.full(len(y), _odds(sample, y) if is_binary else 0.0)
    assumed = sample.dispersion(y, start, is_binary)
    for _ in range(_REFITS):
        rows = sample.rows(y, start.copy(), is_binary, assumed)
        model = Additive(*fit_terms(rows, layout, forced, search))
        if (found := sample.dispersion(y, rows.fitted, is_binary)) > _CLEARLY_LESS * assumed:
            break
        assumed = found
    return model, rows.fitted
