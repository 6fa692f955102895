"""Combine the fits to m synthetic sets (Raab, Nowok and Dibben 2016; Reiter 2003)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synthstat.core.errors import listing
from synthstat.core.notes import Note
from synthstat.core.types import Array
from synthstat.evaluation.release import Release
from synthstat.inference.design import Model, Sample
from synthstat.inference.estimation import Estimate, coefficient_names, estimate

_ROUNDING = 1e-12  # a variance, in the original's, that is only an error of arithmetic


class Variance(NamedTuple):
    covariance: Array
    freedom: Array  # by coefficient; infinite for a normal reference


class Combined:
    """`params` is the mean estimate, over the sets that can determine each coefficient."""

    def __init__(
        self, model: Model, release: Release, n: int, fits: Sequence[Estimate], notes: list[Note]
    ):
        self.names, self._release, self._n = coefficient_names(model), release, n
        params = np.ma.masked_invalid([fit.params for fit in fits])
        self.params = params.mean(axis=0).filled(np.nan)
        self.sets = params.count(axis=0)
        within = np.ma.masked_invalid([fit.covariance for fit in fits]).mean(axis=0).filled(np.nan)
        self.expected_original = within * release.k / n
        self.has_kept = bool(model.columns & set(release.kept))
        self.is_partial = self.has_kept and len(fits) > 1
        # Balance leaves an unknown part of the usual noise, which only the sets can show.
        self._measures_noise = self.is_partial or (release.balanced and len(fits) > 1)
        deviations = (params - self.params).filled(0) / np.sqrt(np.maximum(self.sets - 1, 1))
        self.between = deviations.T @ deviations
        if lacking := [
            name for name, count in zip(self.names, self.sets, strict=True) if count < len(fits)
        ]:
            message = f"Only the sets that can determine {listing(lacking)} are used for them."
            notes.append(Note(None, "not_estimable", message))

    @property
    def rule(self) -> str:
        if self._measures_noise:
            return "partial" if self.is_partial else "balanced"
        return "proper" if self._release.proper else "simple"

    @property
    def _set_noise(self) -> float:
        """The variance of one set's estimate about the original's, in the original's variance."""
        return self._n / self._release.k + self._release.proper

    def variance(self, base: Array, population: bool) -> Variance:
        """From `base`, the covariance that the original data give or would give."""
        normal, m = np.full(len(base), np.inf), np.maximum(self.sets, 1)
        if not population:
            return Variance(base, normal)
        inflation = np.sqrt(1 + self._set_noise / m)
        whole = base * np.outer(inflation, inflation)
        if not self._measures_noise:
            return Variance(whole, normal)
        added, several = self.between / np.sqrt(np.outer(m, m)), m > 1
        with np.errstate(all="ignore"):
            freedom = (m - 1) * (1 + base.diagonal() / added.diagonal()) ** 2
        return Variance(
            np.where(np.outer(several, several), base + added, whole),
            np.where(several, freedom, np.inf),
        )

    def lack_of_fit(self, original: Estimate, notes: list[Note]) -> tuple[float, float]:
        """The test that the synthesis model gives the original's coefficients, and its p-value."""
        from scipy import stats

        m = len(self._release.frames)
        used = (self.sets == m) & ~np.isnan(original.params)
        p, gap = int(used.sum()), (self.params - original.params)[used]
        if not p or (self.has_kept and m <= p):
            message = f"With kept columns, the lack-of-fit test needs more than {p} sets."
            notes.append(
                Note(None, "not_tested", message if p else "No coefficient is in every fit.")
            )
            return np.nan, np.nan
        noise = (self.between if self.has_kept else original.covariance * self._set_noise) / m
        # On the scale of correlations, so that no predictor's units decide what is negligible.
        spread = np.sqrt(original.covariance.diagonal()[used])
        scaled = noise[np.ix_(used, used)] / np.outer(spread, spread)
        if scaled.max() < _ROUNDING:  # the sets agree, as after IPSO, so only a real gap counts
            scaled = _ROUNDING * np.eye(p)
        inverse = np.linalg.pinv(scaled, 1e-13, hermitian=True)
        statistic = float((gap / spread) @ inverse @ (gap / spread))
        if self.has_kept:
            statistic *= (m - p) / (p * (m - 1))
            return statistic, float(stats.f.sf(statistic, p, m - p))
        return statistic, float(stats.chi2.sf(statistic, p))


def estimate_sets(model: Model, samples: Sequence[Sample], notes: list[Note]) -> list[Estimate]:
    return [
        estimate(model, sample, f"Synthetic set {i + 1}", notes) for i, sample in enumerate(samples)
    ]
