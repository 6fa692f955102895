"""Methods that rest on a linear regression."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.types import Array, Rng
from synthstat.methods.base import Method, Sampler, needs_numbers
from synthstat.methods.conditional.glm import Polyreg
from synthstat.methods.conditional.mean_matching import Matcher
from synthstat.methods.design_matrix import Design
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Traits

if TYPE_CHECKING:
    from synthstat.kernels.regression import LinearFit

Transform: TypeAlias = Callable[[Array], Array]

_LEAST_FREEDOM = 3


@dataclass(frozen=True, repr=False)
class _Line:
    """A fitted line, on a scale on which the column runs from 0 to 1."""

    design: Design
    fit: "LinearFit"
    low: float
    span: float

    def predict(self, x: Predictors) -> Array:
        return self.design.matrix(x.table, x.rows) @ self.fit.coefficients

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.low + self.span * rng.normal(self.predict(x), self.fit.sigma)

    def posterior_draw(self, rng: Rng) -> "_Line":
        return _Line(self.design, self.fit.posterior_draw(rng), self.low, self.span)


def _fit_line(x: Predictors, values: Array) -> _Line:
    from synthstat.kernels.regression import least_squares

    design = Design.estimable(x.table, x.names, x.rows)
    if design.width > 1 and len(x) - design.width < _LEAST_FREEDOM:
        design = Design()
        design.notes.append("Too few rows for its predictors, so its model has none.")
    low = float(values.min())
    span = float(values.max()) - low or 1.0
    matrix, scaled = design.matrix(x.table, x.rows), (values - low) / span
    if x.weights is not None:
        roots = np.sqrt(x.weights)
        matrix, scaled = (matrix * roots[:, None]).tocsr(), scaled * roots
    return _Line(design, least_squares(matrix, scaled), low, span)


@dataclass(frozen=True, repr=False)
class _Normal:
    line: _Line
    back: Transform
    notes: Sequence[str]

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.back(self.line.draw(x, rng))


class _LinearMethod(Method):
    traits = Traits(uses_blas=True)

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return self._sampler(x, y, lambda line: line)

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return self._sampler(x, y, lambda line: line.posterior_draw(rng))

    def objection(self, y: Target) -> str | None:
        return needs_numbers(y)

    def state_model(self) -> Method:
        return Polyreg()

    @abstractmethod
    def _sampler(self, x: Predictors, y: Target, vary: Callable[[_Line], _Line]) -> Sampler: ...


@dataclass(frozen=True)
class Norm(_LinearMethod):
    """Linear regression with normal errors. Values may fall outside the original range."""

    traits = Traits(uses_blas=True, invents_values=True, takes_weights=True, likelihood="normal")

    def _sampler(self, x: Predictors, y: Target, vary: Callable[[_Line], _Line]) -> Sampler:
        transformed, back, notes = self.transform(y.values)
        line = _fit_line(x, transformed)
        return _Normal(vary(line), back, [*notes, *line.design.notes])

    def transform(self, values: Array) -> tuple[Array, Transform, list[str]]:
        """Give the values on the scale of the regression, the way back, and any notes."""
        return values.astype(float), lambda drawn: drawn, []


@dataclass(frozen=True)
class Normrank(Norm):
    """Linear regression on the normal scores of the ranks. It draws only real values."""

    traits = _LinearMethod.traits

    def transform(self, values: Array) -> tuple[Array, Transform, list[str]]:
        from scipy.special import ndtr, ndtri

        distinct, rank, counts = np.unique(values, return_inverse=True, return_counts=True)
        edges = np.append(0, counts.cumsum()) / len(values)
        density = np.exp(-(ndtri(edges) ** 2) / 2) / np.sqrt(2 * np.pi)
        scores = (-np.diff(density) / np.diff(edges))[rank]  # the mean score of each tie
        spread = scores.std() or 1.0  # ties shrink it below 1, which would thin the tails

        def back(drawn: Array) -> Array:
            return distinct[np.searchsorted(edges[1:-1], ndtr(drawn / spread))]

        return scores, back, []


class _NormOfPositive(Norm):
    def objection(self, y: Target) -> str | None:
        if y.n_classes or y.kind is Kind.DATE:
            return "needs numbers"
        if (y.values < 0).any():
            return "cannot take negative values; if they are codes, list them in `cont_na`"
        return None


@dataclass(frozen=True)
class Lognorm(_NormOfPositive):
    """Linear regression on the logarithm."""

    def transform(self, values: Array) -> tuple[Array, Transform, list[str]]:
        shift = (
            0.0 if values.all() else float(values[values > 0].min(initial=values.max() or 1)) / 2
        )
        note = (
            "It has zeros, so half its least positive value was added before taking logarithms. "
            "To model the zeros apart, list 0 in `semicont`."
        )

        def back(drawn: Array) -> Array:
            return np.maximum(np.exp(np.minimum(drawn, 700)) - shift, 0)

        return np.log(values + shift), back, [note] if shift else []


@dataclass(frozen=True)
class Sqrtnorm(_NormOfPositive):
    """Linear regression on the square root."""

    def transform(self, values: Array) -> tuple[Array, Transform, list[str]]:
        return np.sqrt(values), np.square, []


@dataclass(frozen=True)
class Cubertnorm(Norm):
    """Linear regression on the cube root, which also suits skewed values of either sign."""

    def objection(self, y: Target) -> str | None:
        return "needs numbers" if y.n_classes or y.kind is Kind.DATE else None

    def transform(self, values: Array) -> tuple[Array, Transform, list[str]]:
        return np.cbrt(values), lambda drawn: drawn**3, []


@dataclass(frozen=True)
class Pmm(_LinearMethod):
    """Predictive mean matching: a real value from one of the five rows predicted most alike."""

    def _sampler(self, x: Predictors, y: Target, vary: Callable[[_Line], _Line]) -> Sampler:
        line = _fit_line(x, y.values.astype(float))
        return Matcher(x, line.predict(x), y.values, vary(line).predict, line.design.notes)
