"""Propose columns that are all but a weighted sum of others, despite gaps and a few wrong rows.

One inverse of the correlation matrix shows which columns may belong together. Each such set is
then fitted on its own complete rows, without those that fit worst.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array

MOST_TERMS = 60
_NEIGHBOURHOOD = 150  # columns that are further apart may not be tried together
_LEAST_ROWS = 20
_ROWS_PER_TERM = 3
_LEAST_EXPLAINED = 0.3  # of a column's variance, with the gaps filled in
_SIGNIFICANT = 3.5  # standard errors
_KEPT = 0.9  # the share of rows that a fit rests on
_CLOSE = 0.15  # the spread of the residuals, as a share of the column's
_EXACT = 1e-6
_ROUNDS = 5


class Combination(NamedTuple):
    """The column `target` is nearly the `intercept` plus the `inputs` times the `coefficients`."""

    target: int
    inputs: Array
    coefficients: Array
    intercept: float


def search(
    values: Array, is_free: Array, settle: Callable[[Combination], int | None], zeros: bool = False
) -> None:
    """Offer combinations of the rows of `values`, one for each column, to `settle`.

    It answers with the column that the combination determines, if it accepts it. That column is
    then no longer free, so no equation is found twice and none run in a circle. With `zeros`, a
    gap in an input counts as 0.
    """
    present = [column[~np.isnan(column)] for column in values]
    usable = np.flatnonzero([len(v) >= _LEAST_ROWS and np.ptp(v) > 0 for v in present])
    for start in range(0, max(1, len(usable) - _NEIGHBOURHOOD), _NEIGHBOURHOOD):
        block = usable[start : start + 2 * _NEIGHBOURHOOD]
        if len(block) < 2:
            return
        columns = _Columns(values[block], zeros)
        for target in columns.suspects():
            while is_free[block[target]] and (found := columns.fit(target, is_free[block])):
                found = found._replace(target=int(block[target]), inputs=block[found.inputs])
                if (settled := settle(found)) is None:
                    break
                is_free[settled] = False


class _Columns:
    def __init__(self, values: Array, zeros: bool) -> None:
        self._is_known = ~np.isnan(values)
        self._is_usable = self._is_known | zeros
        values = np.nan_to_num(values) if zeros else values
        self._centres, self._scales = np.array([_centre_and_scale(v) for v in values]).T
        self._z = np.nan_to_num((values - self._centres[:, None]) / self._scales[:, None])
        centred = _centred(self._z)[0]
        centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-300)
        count, size = values.shape
        ridge = 1e-9 if size > count + _LEAST_ROWS // 2 else 0.1
        precision = np.linalg.inv(centred @ centred.T + ridge * np.eye(count))
        diagonal = precision.diagonal()
        self._explained = 1 - 1 / diagonal
        self._partial = np.abs(precision) / np.sqrt(np.outer(diagonal, diagonal))
        self._bar = _SIGNIFICANT / np.sqrt(_SIGNIFICANT**2 + max(size - count, _LEAST_ROWS))

    def suspects(self) -> list[int]:
        """The widest come first, since a total is the easiest of its columns to explain."""
        order = np.argsort(-self._scales, kind="stable")
        return [int(i) for i in order if self._explained[i] >= _LEAST_EXPLAINED]

    def fit(self, target: int, is_free: Array) -> Combination | None:
        is_free = is_free & (np.arange(len(is_free)) != target)
        inputs = _strongest(self._partial[target] * is_free, self._bar)
        seen = np.zeros(len(is_free), bool)
        for _ in range(_ROUNDS):
            inputs, rows = self._complete_rows(target, inputs)
            if len(rows) < _LEAST_ROWS:
                return None
            seen[inputs] = True
            fit = _trimmed_fit(self._z[np.ix_(np.append(target, inputs), rows)])
            inputs, coefficients = inputs[fit.slopes != 0], fit.slopes[fit.slopes != 0]
            if fit.spread < _EXACT:
                break
            if not len(more := self._related(fit.residuals, rows[fit.kept], is_free & ~seen)):
                break
            inputs = np.concatenate([inputs, more])
        if fit.spread > _CLOSE or not len(coefficients):
            return None
        inputs = inputs[: len(coefficients)]
        coefficients = coefficients * self._scales[target] / self._scales[inputs]
        level = self._centres[target] + fit.level * self._scales[target]
        return Combination(
            target, inputs, coefficients, level - coefficients @ self._centres[inputs]
        )

    def _complete_rows(self, target: int, inputs: Array) -> tuple[Array, Array]:
        """Keep the inputs that leave enough rows, and the rows in which something happens."""
        is_complete, kept = self._is_known[target], list[int]()
        for column in inputs:
            both = is_complete & self._is_usable[column]
            least = max(_LEAST_ROWS, _ROWS_PER_TERM * len(kept))
            if len(kept) < MOST_TERMS and np.count_nonzero(both) >= least:
                is_complete, kept = both, [*kept, column]
        is_usual = is_complete & ~self._z[[target, *kept]].any(axis=0)
        is_usual[np.flatnonzero(is_usual)[:_LEAST_ROWS]] = False
        return np.array(kept, int), np.flatnonzero(is_complete & ~is_usual)

    def _related(self, residuals: Array, rows: Array, is_free: Array) -> Array:
        others = self._z[:, rows]
        others -= others.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(others, axis=1).clip(min=1e-300) * np.linalg.norm(residuals)
        bar = _SIGNIFICANT / np.sqrt(_SIGNIFICANT**2 + len(rows))
        return _strongest(np.abs(others @ residuals) / lengths * is_free, bar)


def _strongest(correlations: Array, bar: float) -> Array:
    order = np.argsort(-correlations, kind="stable")[:MOST_TERMS]
    return order[correlations[order] > bar]


def _centre_and_scale(values: Array) -> tuple[float, float]:
    values = np.sort(values[~np.isnan(values)])
    distances = np.abs(values - values[len(values) // 2])
    distances = np.sort(distances[distances > 0])
    return values[len(values) // 2], distances[len(distances) * 3 // 4]


def _centred(z: Array) -> tuple[Array, Array]:
    """Centre the columns, and shrink the extreme rows, which leaves every linear relation true."""
    weights = 1 / (np.abs(z).max(axis=0) / 3).clip(min=1)
    means = z @ weights**2 / (weights @ weights)
    return (z - means[:, None]) * weights, means


class _Fit(NamedTuple):
    slopes: Array
    level: float
    kept: Array  # the positions of the rows that fit best
    residuals: Array  # in those rows
    spread: float


def _trimmed_fit(z: Array) -> _Fit:
    """Regress the first column on the others, again and again on the rows that fit best."""
    size, before = z.shape[1], np.inf
    kept, total = np.arange(size), z[0].std() or 1.0
    while True:
        centred, means = _centred(z[:, kept])
        slopes = _sparse_slopes(centred @ centred.T, len(kept))
        level = float(means[0] - slopes @ means[1:])
        residuals = z[0] - level - slopes @ z[1:]
        kept = np.argpartition(np.abs(residuals), int(_KEPT * size))[: int(_KEPT * size)]
        spread = float(np.sqrt(np.mean(residuals[kept] ** 2)) / min(total, 1.0))
        if spread < _EXACT or spread > 0.8 * before:
            return _Fit(slopes, level, kept, residuals[kept], spread)
        before = spread


def _sparse_slopes(products: Array, size: int) -> Array:
    """Solve least squares with the inputs that are needed, and give the others a slope of 0."""
    left, chosen = products.copy(), list[int]()
    floor = 1e-12 * products.diagonal()
    while left[0, 0] > floor[0] and (is_new := left.diagonal()[1:] > 100 * floor[1:]).any():
        gains = np.where(is_new, left[0, 1:] ** 2 / left.diagonal()[1:].clip(min=1e-300), -1)
        chosen.append(best := 1 + int(gains.argmax()))
        left -= np.outer(left[best], left[best] / left[best, best])
    variance = max(left[0, 0], floor[0]) / max(1, size - len(chosen) - 1)
    slopes = np.zeros(len(products))
    while chosen:
        inverse = np.linalg.inv(products[np.ix_(chosen, chosen)])
        solution = inverse @ products[0, chosen]
        scores = solution**2 / np.abs(inverse.diagonal())
        if scores.min() > _SIGNIFICANT**2 * variance:
            slopes[chosen] = solution
            break
        del chosen[scores.argmin()]
    return slopes[1:]
