"""Find earlier numbers that all but fix a number, so that only the difference need be modelled.

Classes are too coarse for a discharge that follows an admission by days, or for a total.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from synthstat.core.binning import entropy
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.predictors import Predictors

_ROWS = 2000  # that are looked at
_MOST_INPUTS = 24
_UNITS_PER_INPUT = 20
_FINE = 100  # distinct values; classes and bins resolve fewer exactly
_LEAST_GAIN, _LEAST_GAIN_IF_COARSE = 0.3, 1.2  # in entropy


@dataclass(frozen=True, repr=False)
class Baseline:
    """A weighted sum of some predictors, in whole steps. A gap or special code counts as 0."""

    names: tuple[Name, ...]
    coefficients: Array
    step: float

    def of(self, x: Predictors) -> Array:
        return self._sum(np.array([_numbers(x, name)[0] for name in self.names]))

    def _sum(self, inputs: Array) -> Array:
        return in_steps(np.einsum("j,ji", self.coefficients, inputs), self.step)

    @classmethod
    def find(cls, x: Predictors, y: Array, step: float, rng: Rng) -> Self | None:
        """The sum that leaves least to chance, if it leaves much less than there is in `y`."""
        names = [column.name for column in x.columns if not column.kind.has_levels]
        if not names:
            return None
        rows = np.sort(rng.choice(len(x), min(len(x), _ROWS), replace=False))
        x, y = x.take(rows), y[rows].astype(float)
        inputs, is_known = map(np.array, zip(*(_numbers(x, name) for name in names), strict=True))
        if max(np.abs(inputs).max(), np.abs(y).max()) > 1e100:  # squares would overflow
            return None
        most = min(_MOST_INPUTS, max(1, len(np.unique(x.units)) // _UNITS_PER_INPUT))
        fitted = _least_squares(inputs, is_known, y, most)
        candidates = [*np.eye(len(names))[fitted != 0], fitted.round(), fitted]
        resolution = step or 1e-9 * float(np.ptp(y)) or 1.0
        least_gain = _LEAST_GAIN if len(np.unique(y)) > _FINE else _LEAST_GAIN_IF_COARSE
        best, bar = None, entropy(y, resolution) - least_gain
        for coefficients in candidates:
            used = np.flatnonzero(coefficients)
            baseline = cls(tuple(names[j] for j in used), coefficients[used], step)
            left = entropy(in_steps(y - baseline._sum(inputs[used]), resolution), resolution)
            if len(used) and left < bar:
                best, bar = baseline, left - 0.05  # a later, less simple one must be better
        return best


def in_steps(numbers: Array, step: float) -> Array:
    if not step:
        return numbers
    steps = np.rint(numbers / step)
    return steps * step if step >= 1 else steps / (1 / step)


def _numbers(x: Predictors, name: Name) -> tuple[Array, Array]:
    cells = x.cells(name)
    is_known = x.columns[x.names.index(name)].is_on_scale(cells)
    return np.where(is_known, cells.values, 0).astype(float), is_known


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
