"""Draw whether a number lands near an earlier one or far from it, and on which side.

Siblings are a few years apart at any age, which a model of the age itself learns only in part.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from synthstat.core.types import Array, Rng
from synthstat.core.units import MANY
from synthstat.methods import Predictors, Sampler, Target
from synthstat.methods.predictors import as_classes

_RINGS = (0.25, 0.6)  # the shares of the values that count as near their anchor, and as not far
_CLEARLY_MORE = 1.25
_LEAST_UNITS = 5 * MANY


@dataclass(frozen=True, repr=False)
class Reach:
    rings: Array  # the distances that part near, middling and far
    bands: Array  # by class
    sampler: Sampler

    @classmethod
    def of(
        cls,
        x: Predictors,
        values: Array,
        anchors: Array,
        fit: Callable[[Predictors, Target], Sampler],
    ) -> Self | None:
        """Give None unless near values are clearly more common than by chance."""
        if len(np.unique(x.units)) < _LEAST_UNITS:
            return None
        distances = np.abs(values.astype(float) - anchors)
        by_chance = np.abs(np.roll(values, len(values) // 2).astype(float) - anchors)
        rings = np.quantile(distances, _RINGS) * (1 + 1e-9)  # equal steps may differ by float noise
        if np.mean(distances <= rings[0]) < _CLEARLY_MORE * np.mean(by_chance <= rings[0]):
            return None
        target, bands = as_classes(bands_of(values, anchors, rings))
        return cls(rings, bands, fit(x, target))

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.bands[np.ma.getdata(self.sampler.draw(x, rng))]


def bands_of(values: Array, anchors: Array, rings: Array) -> Array:
    steps = values.astype(float) - anchors
    return 2 * np.searchsorted(rings, np.abs(steps)) + (steps > 0)
