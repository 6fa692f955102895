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
_NEARLY, _TRIED_ROWS = 0.95, 20_000
_LEAST_UNITS = 5 * MANY


@dataclass(frozen=True, repr=False)
class Reach:
    rings: Array  # the distances that part near, middling and far
    bands: Array  # by class
    sampler: Sampler

    @classmethod
    def of(
        cls,
        model: Sampler,
        x: Predictors,
        values: Array,
        anchors: Array,
        fit: Callable[[Predictors, Target], Sampler],
        rng: Rng,
    ) -> Self | None:
        """Give None if the `model` of the values hits the real bands clearly more often.

        Bands would then only blur what that model knows, and flatten its slopes.
        """
        if len(np.unique(x.units)) < _LEAST_UNITS:
            return None
        rings = np.quantile(np.abs(values.astype(float) - anchors), _RINGS)
        rings *= 1 + 1e-9  # equal steps may differ by float noise
        target, bands = as_classes(real := bands_of(values, anchors, rings))
        reach, rows = cls(rings, bands, fit(x, target)), rng.integers(len(x), size=_TRIED_ROWS)
        by_model = bands_of(np.ma.getdata(model.draw(x.take(rows), rng)), anchors[rows], rings)
        hits = [np.mean(drawn == real[rows]) for drawn in (reach.draw(x.take(rows), rng), by_model)]
        return reach if hits[0] > _NEARLY * hits[1] else None

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.bands[np.ma.getdata(self.sampler.draw(x, rng))]


def bands_of(values: Array, anchors: Array, rings: Array) -> Array:
    steps = values.astype(float) - anchors
    return 2 * np.searchsorted(rings, np.abs(steps)) + (steps > 0)
