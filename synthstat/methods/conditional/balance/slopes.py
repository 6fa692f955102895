"""The slopes that swaps aim for. Tables alone would flatten them, being blind within a class."""

from typing import TYPE_CHECKING

import numpy as np

from synthstat.core.data.column import Column
from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Name
from synthstat.methods.conditional.balance.limits import NOTHING, grouping_of, tamed, trust_in
from synthstat.methods.predictors import Predictors

if TYPE_CHECKING:
    from synthstat.kernels.trees.swap import Products


class Slopes:
    """The slope within leaves of the response on a score for each predictor.

    A number scores itself, and a category its mean residual. Without `numbers` there is no slope.
    """

    def __init__(self, x: Predictors, leaves: Array, numbers: Array | None, least: int) -> None:
        weights = x.weights_or_ones
        self._response = np.zeros(len(x)) if numbers is None else tamed(numbers, numbers, least)
        residuals = _centred(self._response, leaves, weights)
        self._unit = max(float(residuals.std()), NOTHING)
        self._score_of_code: dict[Name, Array] = {}
        contrasts = []
        for name in x.names if residuals.any() else ():
            stop_if_cancelled()
            column, codes = x.table.columns[name], x.table.codes_of(name)[x.rows]
            if column.kind.has_levels:
                group = grouping_of(codes, column.n_codes, None, least)
                self._score_of_code[name] = _means(residuals, group[codes], weights)[group]
                contrasts.append(int(group.max()))
            else:
                self._score_of_code[name] = _number_scores(column, codes, least)
                contrasts.append(1)
        scores = self._scores(x, leaves, weights)
        sums, noise = (weights * residuals) @ scores, (weights * residuals) ** 2 @ scores**2
        trust = trust_in(sums**2, noise * contrasts, np.array(contrasts), len(x) / least)
        self._slopes = trust * sums / np.maximum(weights @ scores**2, NOTHING)

    def errors(self, x: Predictors, leaves: Array, donors: Array) -> "Products":
        from synthstat.kernels.trees.swap import Products

        scores = self._scores(x, leaves, np.ones(len(x)))
        squares = (scores**2).sum(axis=0)
        excess = self._response[donors] @ scores - self._slopes * squares
        # On this scale, an error of one standard deviation costs as much as in a cell of all rows.
        scale = len(x) ** 0.25 / self._unit / np.sqrt(np.maximum(squares, NOTHING))
        return Products(scores * scale, self._response, excess * scale)

    def _scores(self, x: Predictors, leaves: Array, weights: Array) -> Array:
        scores = np.empty((len(x), len(self._score_of_code)))
        for j, (name, score) in enumerate(self._score_of_code.items()):
            stop_if_cancelled()
            scores[:, j] = _centred(score[x.table.codes_of(name)[x.rows]], leaves, weights)
        return scores


def _means(values: Array, labels: Array, weights: Array) -> Array:
    return np.bincount(labels, weights * values) / np.maximum(np.bincount(labels, weights), NOTHING)


def _centred(values: Array, leaves: Array, weights: Array) -> Array:
    return values - _means(values, leaves, weights)[leaves]


def _number_scores(column: Column, codes: Array, least: int) -> Array:
    """A tamed number for each code, and the mean for gaps and codes that are off the scale."""
    values = column.cells_of(np.arange(column.n_codes)).values
    scores, first = np.zeros(column.n_codes), column.first_on_scale
    if len(real := values[codes[codes >= first]]):
        scores[first:] = tamed(values[first:], real, least)
    return scores
