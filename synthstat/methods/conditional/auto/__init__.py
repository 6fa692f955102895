"""The default method, which learns each column's distribution and hands out nobody's values."""

from dataclasses import dataclass

import numpy as np

from synthstat.core.types import Array, Rng
from synthstat.methods.base import Method, Sampler
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Traits


@dataclass(frozen=True)
class Auto(Method):
    """Additive models with interactions, as detailed as the data support. This is the default.

    It has no options. Labels that fewer than five people have are not released, and numbers that
    few people share are replaced by invented ones of the same form.
    """

    traits = Traits(
        models_first_column=True, takes_weights=True, hides_rare_values=True, uses_blas=True
    )

    def state_model(self) -> Method:
        return self

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return self._fit(x, y, x.weights_or_ones, rng)

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        """Use the Bayesian bootstrap of units, which unlike resampling loses no label."""
        unit = np.unique(x.units, return_inverse=True)[1]
        return self._fit(x, y, x.weights_or_ones * rng.exponential(size=unit.max() + 1)[unit], rng)

    def _fit(self, x: Predictors, y: Target, weights: Array, rng: Rng) -> Sampler:
        from synthstat.methods.conditional.auto.samplers import fit_sampler  # this loads numba

        return fit_sampler(x, y, weights, rng)
