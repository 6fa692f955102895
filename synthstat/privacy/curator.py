"""The one place where the private methods touch the data. Only noisy answers leave it.

Two tables are neighbours if one has one more row. That row adds 1 to at most one cell of any
cross-tabulation, so counts have sensitivity 1 in both the L1 and the L2 norm. OpenDP draws the
noise, exactly and on whole numbers, and says what each answer costs.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from synthstat.core.types import Array, Name
from synthstat.privacy.axes import Axis, column_of
from synthstat.privacy.libraries import opendp

Clique: TypeAlias = tuple[int, ...]  # the positions of some axes, in rising order

UNIT = "one row, added or removed"
MARGIN = 1 - 1e-9  # spend this share of what is granted, so that no rounding can overspend
_MOST_ROWS = 1e10


class Measurement(NamedTuple):
    counts: Array
    variance: float  # of the noise in each cell


class Candidate(NamedTuple):
    """A table that might be measured. All of this must be public, or follow from noisy answers."""

    clique: Clique
    estimate: Array
    weight: int = 1
    penalty: float = 0


class Curator:
    """Answers until the costs reach the `allowance`: an epsilon if `is_pure`, or else a rho."""

    def __init__(
        self, data: pd.DataFrame, axes: Mapping[Name, Axis], epsilon: float, delta: float
    ) -> None:
        self._is_pure = delta == 0
        self.allowance = MARGIN * (epsilon if self._is_pure else rho_for(epsilon, delta))
        self._left = Fraction(self.allowance)
        self._data = data
        self.classify(axes)

    @property
    def left(self) -> float:
        return float(self._left)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes.values())

    @property
    def classes(self) -> Array:
        """These are the rows themselves, for a mechanism that adds noise of its own."""
        return self._codes

    def classify(self, axes: Mapping[Name, Axis]) -> None:
        """Use these axes from now on. A row that lies outside one of them counts nowhere."""
        self.axes = axes
        codes = np.array([axis.codes(column_of(self._data, name)) for name, axis in axes.items()])
        self._codes = codes[:, (codes >= 0).all(axis=0)]
        self._tables: dict[Clique, Array] = {}

    def fill_gaps(self, position: int, shares: Array) -> None:
        """Give up an axis's provisional class, and put each of its rows in another, at random.

        The `shares` must follow from noisy answers. Each row is drawn on its own, so neighbours
        remain neighbours.
        """
        name, codes = list(self.axes)[position], self._codes[position]
        is_gap = codes == len(shares)
        codes[is_gap] = np.random.default_rng().choice(len(shares), is_gap.sum(), p=shares)
        self.axes = {**self.axes, name: self.axes[name].as_declared()}
        self._tables.clear()

    def measure(self, clique: Clique, cost: float) -> Measurement:
        """Add Laplace noise to a table if the guarantee is pure, and otherwise Gaussian."""
        dp = opendp()
        if self._is_pure:
            scale = 1 / (cost * MARGIN)
            mechanism = dp.m.make_laplace(_whole_numbers(), dp.l1_distance(T="i64"), scale)
            variance = laplace_variance(scale)
        else:
            variance = 1 / (2 * cost * MARGIN)
            mechanism = dp.m.make_gaussian(_whole_numbers(), dp.l2_distance(T="i64"), variance**0.5)
        counts = self._count(clique)
        noisy = self._answer(mechanism, 1, counts.ravel().tolist())
        return Measurement(np.array(noisy, float).reshape(counts.shape), variance)

    def select(self, candidates: Sequence[Candidate], cost: float) -> Clique:
        """Choose, by the exponential mechanism, a table that its estimate fits badly.

        A row moves an L1 error by at most 1, up or down, and so a score by at most its weight.
        Scores are whole numbers, which keeps that exact.
        """
        assert not self._is_pure
        dp, sensitivity = opendp(), max(candidate.weight for candidate in candidates)
        mechanism = dp.m.make_noisy_max(
            _whole_numbers(),
            dp.linf_distance(T="i64", monotonic=False),
            dp.zero_concentrated_divergence(),
            sensitivity / math.sqrt(2 * cost * MARGIN),
        )
        scores = [c.weight * (self._error(c) - round(c.penalty)) for c in candidates]
        return candidates[self._answer(mechanism, sensitivity, scores)].clique

    def _error(self, candidate: Candidate) -> int:
        # Even if the estimation had diverged, no score may overflow.
        estimate = np.rint(np.nan_to_num(candidate.estimate).clip(0, _MOST_ROWS)).astype(np.int64)
        return int(np.abs(self._count(candidate.clique) - estimate).sum())

    def _count(self, clique: Clique) -> Array:
        if clique not in self._tables:
            shape, cell = [self.sizes[i] for i in clique], np.zeros(self._codes.shape[1], np.int64)
            for i, size in zip(clique, shape, strict=True):
                cell = cell * size + self._codes[i]
            self._tables[clique] = np.bincount(cell, minlength=math.prod(shape)).reshape(shape)
        return self._tables[clique]

    def _answer(self, mechanism: Any, sensitivity: int, exact: list[int]) -> Any:
        self._left -= Fraction(mechanism.map(sensitivity))
        if self._left < 0:
            raise RuntimeError("A private method tried to overspend, which is a bug in synthstat.")
        return mechanism(exact)


def laplace_variance(scale: float) -> float:
    """Give the variance of noise on whole numbers. It is kept above 0, to serve as a weight."""
    ratio = math.exp(-1 / scale)
    return max(2 * ratio / (1 - ratio) ** 2, 1e-300)


def estimated_rows(measurements: Sequence[Measurement]) -> float:
    """Average the totals of the tables, each weighted by its precision."""
    variances = np.array([m.variance * m.counts.size for m in measurements])
    totals = [m.counts.sum() for m in measurements]
    return max(1.0, float(np.average(totals, weights=variances.min() / variances)))


@cache
def rho_for(epsilon: float, delta: float) -> float:
    """Find the largest rho for which, by OpenDP's conversion, rho-zCDP gives this guarantee."""
    dp = opendp()

    def gaussian(scale: float) -> Any:
        return dp.m.make_gaussian(_whole_numbers(), dp.l2_distance(T="i64"), scale)

    def suffices(scale: float) -> bool:
        return dp.c.make_zCDP_to_approxDP(gaussian(scale)).map(1).epsilon(delta) <= epsilon

    return gaussian(dp.binary_search(suffices, bounds=(0.02, 1e6), T=float)).map(1)


def _whole_numbers() -> Any:
    dp = opendp()
    return dp.vector_domain(dp.atom_domain(T="i64"))
