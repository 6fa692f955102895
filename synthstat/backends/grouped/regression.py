"""Draw a number that depends strongly on its own past, by a regression between normal scores.

The method draws the residual. The result is a rank, and the value at that rank comes from a pool
that the method drew too, so it has the form and the protection of the method's own numbers. Each
wave of a panel has its own ranks and pool, since prices rise and top codes change.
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
_MOST_WAVES, _LEAST_WAVE = 40, 50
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
    wave: Names  # the column that tells the waves apart, if they are large enough
    pools: Array  # a row for each of its codes

    @classmethod
    def fit(
        cls,
        method: Method,
        own: Names,
        position: Name,
        x: Predictors,
        y: Target,
        fit: Callable[[Method, Predictors, Target], Sampler],
        rng: Rng,
    ) -> Self | None:
        """Give None unless the column's `own` past explains much of it."""
        if len(np.unique(y.values)) <= _FEW_VALUES:
            return None
        sizes = np.bincount(x.table.codes_of(position)[x.rows])
        is_in_waves = len(sizes) <= _MOST_WAVES and sizes[sizes > 0].min() >= _LEAST_WAVE
        wave = (position,) if is_in_waves else ()
        waves = _waves(x, wave)
        scores = _scores(y.values, waves, x.weights_or_ones, rng)
        rows = np.sort(rng.choice(len(x), min(len(x), _ROWS), replace=False))
        candidates = _candidates(x.take(rows), own, scores[rows])
        matrix = np.array([term.of(x.take(rows)) for term in candidates]).reshape(-1, len(rows))
        chosen = _forward(matrix, scores[rows])
        terms = tuple(candidates[j] for j in chosen)
        if not any(name in own for term in terms for name in term.names):
            return None
        design = np.vstack([matrix[chosen], np.ones(len(rows))]).T
        coefficients = np.linalg.lstsq(design, scores[rows], rcond=None)[0]
        residuals = scores - _predicted(terms, coefficients, x)
        if residuals.var() > 1 - _LEAST_EXPLAINED:
            return None
        # A wave that these rows lack takes the pool of the first row's.
        standing = np.zeros(x.table.columns[position].n_codes if wave else 1, np.int64)
        standing[waves] = np.arange(len(x))
        size = int(np.clip(2 * len(x), _LEAST_POOL, _MOST_POOL)) // len(standing)
        bare = x.with_columns(wave)
        pools = fit(method, bare, y).draw(bare.take(standing.repeat(size)), rng)
        if np.ma.is_masked(pools):
            return None
        noise = fit(method, x, Target(residuals, 0, Kind.NUMBER))
        return cls(terms, coefficients, noise, wave, np.sort(pools.reshape(-1, size)))

    def draw(self, x: Predictors, rng: Rng) -> Array:
        from scipy.special import ndtr

        residuals, size = np.ma.filled(self.residuals.draw(x, rng), 0.0), self.pools.shape[1]
        ranks = ndtr(_predicted(self.terms, self.coefficients, x) + residuals) * size
        return self.pools[_waves(x, self.wave), ranks.astype(np.int64).clip(max=size - 1)]


def _waves(x: Predictors, wave: Names) -> Array:
    return x.with_columns(wave).codes()[0] if wave else np.zeros(len(x), np.int64)


def _scores(values: Array, waves: Array, weights: Array, rng: Rng) -> Array:
    """Give the normal quantile of each value's weighted rank in its wave. Ties fall at random."""
    from scipy.special import ndtri

    order, totals = (
        np.lexsort([rng.random(len(values)), values, waves]),
        np.bincount(waves, weights),
    )
    below = np.empty(len(values))
    below[order] = weights[order].cumsum() - weights[order] / 2
    shares = (below - (totals.cumsum() - totals)[waves]) / totals[waves]
    return ndtri(shares.clip(0.5 / len(values), 1 - 0.5 / len(values)))


def _predicted(terms: tuple[_Term, ...], coefficients: Array, x: Predictors) -> Array:
    predicted = np.full(len(x), coefficients[-1])
    for term, coefficient in zip(terms, coefficients, strict=False):
        predicted += coefficient * term.of(x)
    return predicted


def _candidates(x: Predictors, own: Names, scores: Array) -> list[_Term]:
    """List the scores of numbers and the flags of levels, and the products of the best of each.

    With these, last year's pay may count in one way for those in work and in another for the rest.
    """
    slopes: list[_Term] = []
    flags: dict[Name, list[_Term]] = {}
    for name, codes in zip(x.names, x.codes(), strict=True):
        column = x.table.columns[name]
        counts = np.bincount(codes, minlength=column.n_codes)
        is_level = column.kind.has_levels | (np.arange(len(counts)) < column.first_on_scale)
        common = np.argsort(-counts * is_level, kind="stable")[:_COMMON_LEVELS]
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
