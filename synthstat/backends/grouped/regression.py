"""Draw a number that depends strongly on its own past, by a regression between normal scores.

The method draws the residual. The result is a rank, and the value at that rank comes from a pool
that the method drew too, so it has the form and the protection of the method's own numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from synthstat.backends.grouped.history import normal_scores
from synthstat.core.data.codecs import Kind
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods import Method, Predictors, Sampler, Target

_ROWS = 10_000  # that the regression is fitted to
_FEW_VALUES = 12
_LEAST_POOL, _MOST_POOL = 20_000, 200_000
_LEAST_EXPLAINED = 0.2
_MOST_TERMS = 20
_COMMON_LEVELS = 8


class _Term(NamedTuple):
    """The product of some columns, each of which is turned into a number by its code."""

    names: Names
    by_code: tuple[Array, ...]

    def of(self, x: Predictors) -> Array:
        factors = zip(self.names, self.by_code, strict=True)
        return np.prod([by_code[x.table.codes_of(n)[x.rows]] for n, by_code in factors], axis=0)


@dataclass(frozen=True, repr=False)
class Regression:
    terms: tuple[_Term, ...]
    coefficients: Array  # the last is the constant
    residuals: Sampler
    pool: Array

    @classmethod
    def fit(
        cls,
        method: Method,
        own: Names,
        x: Predictors,
        y: Target,
        fit: Callable[[Method, Predictors, Target], Sampler],
        rng: Rng,
    ) -> Self | None:
        """Give None unless the column's `own` past explains much of it."""
        from scipy.special import ndtri

        if len(np.unique(y.values)) <= _FEW_VALUES:
            return None
        ranks = np.argsort(np.lexsort([rng.random(len(x)), y.values]))
        scores = ndtri((ranks + 0.5) / len(x))
        rows = np.sort(rng.choice(len(x), min(len(x), _ROWS), replace=False))
        terms = _candidates(x.take(rows), own, scores[rows])
        matrix = np.array([term.of(x.take(rows)) for term in terms]).reshape(-1, len(rows))
        chosen = _forward(matrix, scores[rows])
        if not any(name in own for j in chosen for name in terms[j].names):
            return None
        design = np.vstack([matrix[chosen], np.ones(len(rows))]).T
        coefficients = np.linalg.lstsq(design, scores[rows], rcond=None)[0]
        terms = tuple(terms[j] for j in chosen)
        residuals = scores - _predicted(terms, coefficients, x)
        if residuals.var() > 1 - _LEAST_EXPLAINED:
            return None
        alone, size = x.with_columns(()), int(np.clip(2 * len(x), _LEAST_POOL, _MOST_POOL))
        pool = fit(method, alone, y).draw(alone.take(np.zeros(size, np.int64)), rng)
        if not len(pool := np.sort(np.ma.compressed(pool))):
            return None
        if x.weights is not None:  # the pool stands for the population, and so must the ranks
            below = np.bincount(ranks, x.weights).cumsum()[ranks] - x.weights / 2
            scores = ndtri((below / len(x)).clip(0.5 / len(x), 1 - 0.5 / len(x)))
            residuals = scores - _predicted(terms, coefficients, x)
        return cls(terms, coefficients, fit(method, x, Target(residuals, 0, Kind.NUMBER)), pool)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        from scipy.special import ndtr

        residuals = np.ma.filled(self.residuals.draw(x, rng), 0.0)
        ranks = ndtr(_predicted(self.terms, self.coefficients, x) + residuals) * len(self.pool)
        return self.pool[ranks.astype(np.int64).clip(max=len(self.pool) - 1)]


def _predicted(terms: tuple[_Term, ...], coefficients: Array, x: Predictors) -> Array:
    predicted = np.full(len(x), coefficients[-1])
    for term, coefficient in zip(terms, coefficients, strict=False):
        predicted += coefficient * term.of(x)
    return predicted


def _candidates(x: Predictors, own: Names, scores: Array) -> list[_Term]:
    """List the scores of numbers and the flags of levels, and the products of the best of each.

    With these, a head's age may count in one way for a spouse and in another for a child.
    """
    slopes: list[_Term] = []
    flags: dict[Name, list[_Term]] = {}
    for name, codes in zip(x.names, x.codes(), strict=True):
        column = x.table.columns[name]
        counts = np.bincount(codes, minlength=column.n_codes)
        is_level = column.kind.has_levels | (np.arange(len(counts)) < column.first_on_scale)
        common = [c for c in np.argsort(-counts * is_level, kind="stable")[:_COMMON_LEVELS]]
        flags[name] = [
            _Term((name,), (np.arange(len(counts)) == code,))
            for code in common
            if is_level[code] and 20 <= counts[code] <= len(codes) - 20
        ]
        if not column.kind.has_levels:
            slopes.append(_Term((name,), (np.nan_to_num(normal_scores(column, counts)),)))

    def explained(name: Name) -> float:
        codes = x.table.codes_of(name)[x.rows]
        return float(np.sum(np.bincount(codes, scores) ** 2 / np.bincount(codes).clip(min=20)))

    levels = [name for name in x.names if x.table.columns[name].kind.has_levels]
    products = [
        _Term(flag.names + slope.names, flag.by_code + slope.by_code)
        for name in sorted(levels, key=explained)[-2:]
        for flag in flags[name]
        for slope in slopes
        if slope.names[0] in own
    ]
    return [*slopes, *(flag for found in flags.values() for flag in found), *products]


def _forward(matrix: Array, y: Array) -> list[int]:
    """Add the rows of the matrix that explain most, while the Bayesian criterion improves."""
    centred = np.vstack([matrix, y])
    centred -= centred.mean(axis=1, keepdims=True)
    gram, chosen = centred @ centred.T, list[int]()
    least = 1e-3 * gram.diagonal()[:-1] + 1e-9
    while len(chosen) < _MOST_TERMS and len(matrix):
        left = gram.diagonal()[:-1]
        gains = np.where(left > least, gram[-1, :-1] ** 2 / np.maximum(left, least), 0)
        best = int(gains.argmax())
        if gains[best] * len(y) <= 1.5 * np.log(len(y)) * gram[-1, -1]:
            break
        chosen.append(best)
        gram = gram - np.outer(gram[best], gram[best]) / gram[best, best]
    return chosen
