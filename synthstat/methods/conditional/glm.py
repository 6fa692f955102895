"""Methods that rest on a generalised linear model."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.errors import PlanError, require_columns
from synthstat.core.notes import Note, caution
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.base import Method, Sampler, needs_categories
from synthstat.methods.design_matrix import Design
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Traits

if TYPE_CHECKING:
    from synthstat.kernels.regression import Binomial, Family

_MOST_CLASSES = 500
_MOST_CELLS = 2e8  # of each of the solver's arrays


class _Fitted:
    """A model of `y`. Where `classes` are given, `y` holds positions among them."""

    def __init__(
        self,
        family: Callable[..., "Family"],
        x: Predictors,
        y: Array,
        weights: Array,
        classes: Array | None = None,
    ) -> None:
        from synthstat.kernels.regression import minimise

        self._design, self._classes = Design.estimable(x.table, x.names, x.rows), classes
        cells = max(self._design.width**2, len(x)) * (1 if classes is None else len(classes))
        if cells > _MOST_CELLS:
            raise PlanError(
                "This regression has too many classes and predictors' levels to fit in memory. "
                'Give it fewer `predictors`, or use "cart" or `Nested`.'
            )
        self._family = family(self._design.matrix(x.table, x.rows), y, weights)
        self._parameters, converged, separated = minimise(self._family)
        self.notes: list[str | Note] = list(self._design.notes)
        if separated:
            self.notes.append(
                "Its predictors rule some outcomes in or out (separation); a weak prior keeps the "
                "fit finite."
            )
        if not converged:
            message = 'Its model stopped short of convergence. Check it, or use "cart".'
            self.notes.append(caution(None, "not_converged", message))

    def draw(self, x: Predictors, rng: Rng) -> Array:
        drawn = self._family.draw(self._parameters, self._design.matrix(x.table, x.rows), rng)
        return drawn if self._classes is None else self._classes[drawn]


class _Successes(_Fitted):
    _family: "Binomial"

    def __init__(self, denom: Name, x: Predictors, y: Array, weights: Array) -> None:
        from synthstat.kernels.regression import Binomial

        self._denom = denom
        trials = self._trials(x).filled(0)
        super().__init__(Binomial, x, y / np.maximum(trials, 1), weights * trials)

    def _trials(self, x: Predictors) -> np.ma.MaskedArray:
        cells = x.cells(self._denom)
        known = x.table.columns[self._denom].is_on_scale(cells)
        return np.ma.MaskedArray(np.maximum(cells.values, 0).astype(np.int64), ~known)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        trials, matrix = self._trials(x), self._design.matrix(x.table, x.rows)
        drawn = self._family.draw(self._parameters, matrix, rng, trials.filled(0))
        return np.ma.MaskedArray(drawn, trials.mask)


class _Glm(Method):
    traits = Traits(
        uses_blas=True, invents_values=True, takes_weights=True, likelihood="multinomial"
    )

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return self._fit_weighted(x, y, x.weights_or_ones)

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """The weighted likelihood bootstrap (Newton and Raftery 1994).

        The usual normal approximation to the posterior gives absurd draws under separation.
        """
        shares = rng.dirichlet(np.ones(len(x)))
        return self._fit_weighted(x, y, len(x) * shares * x.weights_or_ones)

    def state_model(self) -> Method:
        return Polyreg()

    @abstractmethod
    def _fit_weighted(self, x: Predictors, y: Target, weights: Array) -> Sampler: ...


@dataclass(frozen=True)
class Polyreg(_Glm):
    """Multinomial logistic regression."""

    def objection(self, y: Target) -> str | None:
        if y.n_classes > _MOST_CLASSES:
            return f"takes at most {_MOST_CLASSES} levels"
        return needs_categories(y)

    def _fit_weighted(self, x: Predictors, y: Target, weights: Array) -> Sampler:
        from synthstat.kernels.regression import Binomial, Multinomial

        classes, position = np.unique(y.values, return_inverse=True)
        return _Fitted(Multinomial if len(classes) > 2 else Binomial, x, position, weights, classes)


@dataclass(frozen=True, kw_only=True)
class Logreg(Polyreg):
    """Logistic regression of a column with two values, or of successes out of `denom` trials."""

    denom: Name = None

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        likelihood = Polyreg.traits.likelihood if self.denom is None else None
        return replace(Polyreg.traits, models_missing_apart=True, likelihood=likelihood)

    def objection(self, y: Target) -> str | None:
        if self.denom is not None:
            return _needs_counts(y)
        return "needs two values, or a `denom`" if len(np.unique(y.values)) > 2 else None

    def inputs(self, columns: Names) -> Names:
        denominators = () if self.denom is None else (self.denom,)
        require_columns(denominators, columns, repr(self))
        return denominators

    def objection_to_inputs(self, name: Name, x: Predictors, y: Target) -> str | None:
        if self.denom is None:
            return None
        if x.table.columns[name].has_spikes:
            return "cannot keep `semicont` values within their denominators"
        column, trials = x.table.columns[self.denom], x.cells(self.denom)
        known = column.is_on_scale(trials)
        if _needs_counts(Target(trials.values[known], 0, column.kind)):
            return f"needs its denominator {self.denom!r} to be a count"
        if excess := np.count_nonzero(known & (y.values > trials.values)):
            return f"finds more successes than {self.denom!r} has trials in {excess} rows"
        return None

    def _fit_weighted(self, x: Predictors, y: Target, weights: Array) -> Sampler:
        if self.denom is None:
            return super()._fit_weighted(x, y, weights)
        return _Successes(self.denom, x, y.values, weights)


@dataclass(frozen=True)
class Polr(_Glm):
    """Proportional odds regression of an ordered category."""

    traits = replace(_Glm.traits, models_missing_apart=True)

    def objection(self, y: Target) -> str | None:
        return None if y.kind is Kind.ORDINAL else "needs an ordered categorical"

    def _fit_weighted(self, x: Predictors, y: Target, weights: Array) -> Sampler:
        from synthstat.kernels.regression import Ordinal

        classes, position = np.unique(y.values, return_inverse=True)
        return _Fitted(Ordinal, x, position, weights, classes)


@dataclass(frozen=True)
class Poisson(_Glm):
    """Poisson regression of a count."""

    traits = replace(_Glm.traits, likelihood="poisson")

    def objection(self, y: Target) -> str | None:
        return _needs_counts(y)

    def _fit_weighted(self, x: Predictors, y: Target, weights: Array) -> Sampler:
        from synthstat.kernels import regression

        return _Fitted(regression.Poisson, x, y.values.astype(float), weights)


def _needs_counts(y: Target) -> str | None:
    if y.kind is not Kind.NUMBER or (y.values < 0).any() or (y.values % 1).any():
        return "needs whole numbers from 0 up; list any negative codes in `cont_na`"
    return None
