"""Find earlier numbers that all but fix a number, so that only the difference need be modelled.

Classes are too coarse for a discharge that follows an admission by days, or for a total.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from synthstat.core.binning import entropy
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.predictors import Predictors

_ROWS = 2000  # that are looked at
_MOST_INPUTS = 24
_UNITS_PER_INPUT = 20
_FINE = 100  # distinct values; classes and bins resolve fewer exactly
_LEAST_GAIN, _LEAST_GAIN_IF_COARSE = 0.3, 1.2  # in entropy
_SIMPLER = 0.05  # the entropy by which a later, less simple sum must be better
_MOST_LEVELS, _MOST_SLOPES = 8, 3
_SKEWED = 2.0  # the ratio of the last decile to the first from which logarithms are tried
_CLEAR = 4  # standard errors


class Term(NamedTuple):
    """A `number`, or else 1. With a `label`, it is 0 in the rows that have another `level`."""

    number: Name
    label: Name = None
    level: int = 0

    def of(self, x: Predictors, in_logs: bool = False) -> Array:
        values = np.ones(len(x)) if self.number is None else _numbers(x, self.number, in_logs)[0]
        return values if self.label is None else values * _has(x, self.label, self.level)


@dataclass(frozen=True, repr=False)
class Baseline:
    """A weighted sum of some predictors, in whole steps. A gap or special code counts as 0.

    If it is `in_logs`, so are the predictors and the number, whose differences are then ratios.
    """

    terms: tuple[Term, ...]
    coefficients: Array
    step: float
    in_logs: bool = False

    def of(self, x: Predictors) -> Array:
        inputs = np.array([term.of(x, self.in_logs) for term in self.terms])
        return in_steps(np.einsum("j,ji", self.coefficients, inputs), self.step)

    def differences(self, x: Predictors, y: Array) -> Array:
        return (np.log(y) if self.in_logs else y) - self.of(x)

    def plus(self, x: Predictors, differences: Array) -> Array:
        sums = self.of(x) + differences
        return np.exp(sums.clip(max=700)) if self.in_logs else sums

    @classmethod
    def find(cls, x: Predictors, y: Array, step: float, is_date: bool, rng: Rng) -> Self | None:
        """The sum that leaves least to chance, if it leaves much less than there is in `y`."""
        if all(column.kind.has_levels for column in x.columns):
            return None
        has_ratios = not is_date and y.min() > 0
        rows = np.sort(rng.choice(len(x), min(len(x), _ROWS), replace=False))
        x, y = x.take(rows), y[rows].astype(float)
        resolution = step or 1e-9 * float(np.ptp(y)) or 1.0
        least_gain = _LEAST_GAIN if len(np.unique(y)) > _FINE else _LEAST_GAIN_IF_COARSE
        best, bar = None, entropy(y, resolution) - least_gain
        for baseline in cls._candidates(x, y, step, in_logs=False):
            if (left := baseline._left(x, y, resolution)) < bar:
                best, bar = baseline, left - _SIMPLER
        sloped = best._with_slopes(x, y) if best else None
        if sloped and (left := sloped._left(x, y, resolution)) < bar + _SIMPLER:
            best, bar = sloped, left - _SIMPLER
        if has_ratios and np.quantile(y, 0.9) / _SKEWED > np.quantile(y, 0.1):
            for baseline in cls._candidates(x, np.log(y), 0, in_logs=True):
                if (left := baseline._left(x, y, resolution)) < bar:
                    best, bar = baseline, left - _SIMPLER
        return best

    @classmethod
    def _candidates(cls, x: Predictors, y: Array, step: float, in_logs: bool) -> Iterator[Self]:
        """Yield single predictors, then a sum with whole coefficients, then least squares."""
        names = [column.name for column in x.columns if not column.kind.has_levels]
        found = (_numbers(x, name, in_logs) for name in names)
        inputs, is_known = map(np.array, zip(*found, strict=True))
        if max(np.abs(inputs).max(), np.abs(y).max()) > 1e100:  # squares would overflow
            return
        most = min(_MOST_INPUTS, max(1, len(np.unique(x.units)) // _UNITS_PER_INPUT))
        fitted = _least_squares(inputs, is_known, y, most)
        for coefficients in (*np.eye(len(names))[fitted != 0], fitted.round(), fitted):
            if len(used := np.flatnonzero(coefficients)):
                yield cls(tuple(Term(names[j]) for j in used), coefficients[used], step, in_logs)

    def _left(self, x: Predictors, y: Array, resolution: float) -> float:
        """Give the entropy of the differences, on the scale of `y`."""
        resolution /= np.exp(np.log(y).mean()) if self.in_logs else 1
        return entropy(in_steps(self.differences(x, y), resolution), resolution)

    def _with_slopes(self, x: Predictors, y: Array) -> Self | None:
        """Give a level a slope of its own where that is clear, since a search would shrink it."""
        levels = [
            Term(None, column.name, level)
            for column in x.columns
            if column.kind.has_levels and column.n_codes <= _MOST_LEVELS
            for level in range(column.n_codes)
            if len(np.unique(x.units[_has(x, column.name, level)])) >= _UNITS_PER_INPUT
        ]
        if not levels:
            return None
        terms, inside = [Term(None), *self.terms], np.array([term.of(x) for term in levels])
        numbers = np.array([term.of(x) for term in self.terms])
        coefficients, residuals = _fitted(terms, x, y)
        for _ in range(_MOST_SLOPES):
            scores = np.array([_evidence_of_slopes(inside, n, residuals) for n in numbers])
            number, level = np.unravel_index(scores.argmax(), scores.shape)
            if scores.max() < _CLEAR:
                break
            terms += [levels[level], levels[level]._replace(number=self.terms[number].number)]
            coefficients, residuals = _fitted(terms, x, y)
        is_new = len(terms) > len(self.terms) + 1
        return type(self)(tuple(terms[1:]), coefficients[1:], self.step) if is_new else None


def _has(x: Predictors, label: Name, level: int) -> Array:
    cells = x.cells(label)
    return (cells.values == level) & ~cells.missing


def _fitted(terms: list[Term], x: Predictors, y: Array) -> tuple[Array, Array]:
    """Give the coefficients and the residuals of least squares."""
    design = np.array([term.of(x) for term in terms]).T
    lengths = np.linalg.norm(design, axis=0).clip(min=1e-300)
    coefficients = np.linalg.lstsq(design / lengths, y)[0] / lengths
    return coefficients, y - design @ coefficients


def _evidence_of_slopes(inside: Array, numbers: Array, residuals: Array) -> Array:
    """Give a score statistic for each level, which a few outliers cannot make large."""

    def centred(values: Array) -> Array:
        return inside * (values - (inside @ values / inside.sum(axis=1))[:, None])

    products = centred(numbers) * centred(residuals)
    return np.abs(products.sum(axis=1)) / np.linalg.norm(products, axis=1).clip(min=1e-300)


def in_steps(numbers: Array, step: float) -> Array:
    if not step:
        return numbers
    steps = np.rint(numbers / step)
    return steps * step if step >= 1 else steps / (1 / step)


def _numbers(x: Predictors, name: Name, in_logs: bool) -> tuple[Array, Array]:
    cells = x.cells(name)
    is_known = x.table.columns[name].is_on_scale(cells)
    numbers = np.where(is_known, cells.values, 0).astype(float)
    if in_logs:
        is_known = numbers > 0
        numbers = np.log(np.where(is_known, numbers, 1))
    return numbers, is_known


def _least_squares(inputs: Array, is_known: Array, y: Array, most: int) -> Array:
    """The coefficients of the inputs that correlate most with `y`, and 0 for the others."""
    means = inputs.sum(axis=1, keepdims=True) / is_known.sum(axis=1, keepdims=True).clip(min=1)
    centred = (inputs - means) * is_known
    lengths = np.sqrt((centred**2).sum(axis=1))
    lengths[lengths == 0] = np.inf
    centred /= lengths[:, None]
    used = np.argsort(-np.abs(centred @ (y - y.mean())), kind="stable")[:most]
    has_gaps = ~is_known[used].all(axis=1)
    design = np.vstack([centred[used], is_known[used][has_gaps], np.ones(len(y))])
    coefficients = np.zeros(len(inputs))
    solution = np.linalg.lstsq(design @ design.T, design @ (y - y.mean()), rcond=None)[0]
    coefficients[used] = solution[: len(used)] / lengths[used]
    return coefficients
