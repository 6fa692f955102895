"""Simulate numbers with given moments (Fleishman 1978; Vale and Maurelli 1983)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np

from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import Column
from synthstat.core.errors import PlanError, require_between, require_columns
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.base import JointMethod, JointSampler
from synthstat.methods.joint import numeric_block
from synthstat.methods.predictors import Predictors
from synthstat.methods.traits import Traits

_OTHERWISE = 'or use "copula", which keeps any shape'
_TOLERABLE_CHANGE = 0.02  # of a correlation


@dataclass(frozen=True, kw_only=True)
class Fleishman(JointMethod):
    """Keep means, variances, correlations, skewness and kurtosis, in expectation, and no more.

    `skewness` and `kurtosis` (the excess over 3) replace those of the data, by column.
    """

    skewness: Mapping[Name, float] = field(default_factory=dict)
    kurtosis: Mapping[Name, float] = field(default_factory=dict)
    traits = Traits(
        predictors="none",
        uses_blas=True,
        invents_values=True,
        takes_weights=True,
        takes_categories=False,
    )

    def __post_init__(self) -> None:
        for option, given in vars(self).items():
            if not isinstance(given, Mapping):
                raise PlanError(f'`{option}` is a dictionary by column, as in {{"age": 0}}.')
            for value in given.values():
                require_between(value, option, -1e3, 1e3)

    def objection(self, block: Predictors) -> str | None:
        require_columns([*self.skewness, *self.kurtosis], block.names, "`Fleishman`")
        return numeric_block.needs_all_numbers(block)

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        values, weights = numeric_block.numbers_in(block), block.weights_or_ones
        centre, spread = numeric_block.centre_and_spread(values, weights)
        scores = (values - centre) / np.where(spread > 0, spread, np.nan)
        cubics = np.array(
            [self._cubic(name, z, weights) for name, z in zip(block.names, scores.T, strict=True)]
        )
        wanted = numeric_block.pairwise_correlations(scores, weights)
        normal = numeric_block.nearest_valid(_normal_correlations(block.names, cubics, wanted))
        misses = np.abs(_correlations_after(cubics, normal) - wanted)
        if misses.max() > _TOLERABLE_CHANGE:
            first, second = (
                block.names[i] for i in np.unravel_index(misses.argmax(), misses.shape)
            )
            raise PlanError(
                f"No simulation has these correlations together with this skewness and kurtosis; "
                f"that of {first!r} and {second!r} would be off by {misses.max():.2f}. Give one "
                f"of them another method, {_OTHERWISE}."
            )
        coefficients = np.column_stack([-cubics[:, 1], cubics]).T * spread
        coefficients[0] += centre
        root, states = np.linalg.cholesky(normal), numeric_block.states_in(block)
        return _Cubics(
            numeric_block.columns_of(block), coefficients, root, states, weights / len(block)
        )

    def _cubic(self, name: Name, scores: Array, weights: Array) -> Array:
        known = ~np.isnan(scores)
        if not known.any():
            return np.array([1.0, 0, 0])
        third, fourth = (np.average(scores[known] ** k, weights=weights[known]) for k in (3, 4))
        skewness, kurtosis = self.skewness.get(name, third), self.kurtosis.get(name, fourth - 3)
        if (cubic := solve_cubic(skewness, kurtosis)) is None:
            raise PlanError(
                f"No Fleishman polynomial has the skewness {skewness:.3g} and excess kurtosis "
                f"{kurtosis:.3g} of {name!r}{_what_would_do(skewness, kurtosis)}. Set `skewness` "
                f"or `kurtosis` for that column, {_OTHERWISE}."
            )
        return cubic


def solve_cubic(skewness: float, kurtosis: float) -> Array | None:
    """(b, c, d) such that -c + bZ + cZ² + dZ³ has variance 1 and this shape, if any does."""
    from scipy.optimize import root

    nodes, chances = np.polynomial.hermite_e.hermegauss(7)  # exact up to the power 13
    basis, chances = np.array([nodes, nodes**2 - 1, nodes**3]), chances / chances.sum()

    def errors(cubic: Array) -> Array:
        return (cubic @ basis) ** np.array([[2], [3], [4]]) @ chances - (1, skewness, kurtosis + 3)

    starts = product((1.0, 0.5, 0.0, 1.4), (0.1, 0.4), (0.0, 0.2, -0.15))
    found = [root(errors, (b, c * np.sign(skewness), d)).x for b, c, d in starts]
    exact = [cubic for cubic in found if np.abs(errors(cubic)).max() < 1e-6]
    # Of several solutions, the one that follows Z most closely distorts least.
    return max(exact, key=lambda cubic: cubic[0] + 3 * cubic[2], default=None)


def _what_would_do(skewness: float, kurtosis: float) -> str:
    higher = (round(kurtosis + 0.05 * 1.5**step, 2) for step in range(16))
    found = next((value for value in higher if solve_cubic(skewness, value) is not None), None)
    return "" if found is None else f"; a kurtosis of {found:g} would do"


def _series(cubics: Array) -> Array:
    """By power, from the first: what the correlation of the normals adds to that of the cubics."""
    b, c, d = cubics.T
    return np.array([np.outer(h, h) for h in (b + 3 * d, np.sqrt(2) * c, np.sqrt(6) * d)])


def _correlations_after(cubics: Array, normal: Array) -> Array:
    return (_series(cubics) * normal ** np.arange(1, 4)[:, None, None]).sum(axis=0)


def _normal_correlations(names: Names, cubics: Array, wanted: Array) -> Array:
    normal, series = np.eye(len(names)), _series(cubics)
    for i, j in combinations(range(len(names)), 2):
        roots = np.roots([*series[::-1, i, j], -wanted[i, j]])
        usable = roots.real[(np.abs(roots.imag) < 1e-6) & (np.abs(roots) < 1 + 1e-6)]
        if not len(usable):
            raise PlanError(
                f"No simulation gives {names[i]!r} and {names[j]!r} their correlation of "
                f"{wanted[i, j]:.2f} with their skewness and kurtosis. Give one of them another "
                f"method, {_OTHERWISE}."
            )
        normal[i, j] = normal[j, i] = usable[np.abs(usable - wanted[i, j]).argmin()]
    return normal


@dataclass(frozen=True, repr=False)
class _Cubics:
    columns: Sequence[Column]
    coefficients: Array  # by power and column
    root: Array
    states: Array  # of the original rows
    chances: Array  # of those rows

    def draw(self, x: Predictors, rng: Rng) -> list[Cells]:
        normal = rng.standard_normal((len(x), len(self.root))) @ self.root.T
        drawn = np.polynomial.polynomial.polyval(normal, self.coefficients, tensor=False)
        states = rng.choice(self.states, len(x), p=self.chances)
        return list(map(numeric_block.modelled_cells, self.columns, states.T, drawn.T))
