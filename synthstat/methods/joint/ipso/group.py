"""IPSO within one group of complete rows, on standardised numbers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from synthstat.core.errors import PlanError, listing
from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.joint.ipso import algebra
from synthstat.methods.joint.ipso.options import Options

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SPARE_FREEDOM = 2  # with less, the new residuals are the real ones or a mere turn of them
_BOUNDING_ROUNDS = 200
_MARGIN = 0.01  # in standard deviations


class Group:
    def __init__(
        self, method: Options, names: Names, x: "csr_array", y: Array, weights: Array | None
    ) -> None:
        stop_if_cancelled()
        self._method, self._names, self.spread = method, names, y.std(axis=0)
        if weights is not None:
            roots = np.sqrt(weights / weights.mean())[:, None]
            x, y = (x * roots).tocsr(), y * roots
        self._span = algebra.Span(x)
        self._coefficients, residuals = self._span.regress(y)
        self._r, kept = algebra.triangle(residuals, np.full(y.shape[1], np.sqrt(len(y))))
        self._q = algebra.orthonormal(residuals[:, kept]) if method._hybrids else np.zeros(0)
        self.freedom, self.leverages = self._span.freedom, self._span.leverages()
        self.residual_spread = np.linalg.norm(self._r, axis=0) / np.sqrt(max(self.freedom, 1))

    @property
    def needed_freedom(self) -> int:
        """Real residuals that span all the room there is show no more than a lower bound of it."""
        rank = len(self._r) if len(self._r) < self.freedom else len(self._names)
        is_blend = self._method.similarity is not None or self._method.comp_corr is not None
        return max(rank + _SPARE_FREEDOM, 2 * rank * is_blend)

    def noisy(self, x: "csr_array", rng: Rng) -> Array:
        """Variant A, which suits any number of rows."""
        noise = rng.standard_normal((x.shape[0], len(self._r)))
        return x @ self._coefficients + noise @ self._r / np.sqrt(self.freedom)

    def exact(self, x: "csr_array", limits: Array, rng: Rng) -> Array:
        """As exact as the variant asks and these rows allow. A hybrid needs the real rows' `x`."""
        stop_if_cancelled()
        span = self._span if self._method._follows_rows else algebra.Span(x)
        if self._method.variant == "A" or span.freedom < self.needed_freedom or not len(self._r):
            return self.noisy(x, rng)
        fitted, r = x @ self._coefficients, self._r * np.sqrt(span.freedom / self.freedom)
        residuals = self._residuals(span, r, rng.standard_normal((x.shape[0], len(r))))
        low, high = limits
        margin = np.minimum(_MARGIN, (high - low) / 4)
        for _ in range(_BOUNDING_ROUNDS):
            stop_if_cancelled()
            # Alternate between the values within the bounds and those that are exact.
            values = fitted + residuals
            if ((low <= values) & (values <= high)).all():
                break
            inside = values.clip(low + margin, high - margin)
            residuals = span.residuals(2 * inside - values - fitted)
            if self._method.variant == "C":
                residuals = algebra.nearest_with(residuals, r)
        return fitted + residuals

    def _residuals(self, span: algebra.Span, r: Array, noise: Array) -> Array:
        method = self._method
        if method.variant == "B":
            return span.residuals(noise @ self._r / np.sqrt(self.freedom))
        if method.romm is not None:
            return algebra.masked(span, self._q, noise, method.romm) @ r
        if method.comp_corr is not None:
            leading = (np.abs(r) > 1e-9 * np.abs(r).max(axis=1, keepdims=True)).argmax(axis=1)
            correlations = self._by_column(method.comp_corr)[leading]
            return algebra.by_components(span, self._q, noise, correlations) @ r
        if method.similarity is None:
            return algebra.fresh(span, noise) @ r
        similar = algebra.by_similarity(span, self._q, r, noise, self._by_column(method.similarity))
        if similar is None:
            raise PlanError(
                f"{listing(self._names)} are too closely correlated for such different values of "
                "`similarity`. Bring the values closer together, or use `comp_corr`."
            )
        return similar

    def _by_column(self, given: float | Mapping[Name, float]) -> Array:
        return np.array(
            [given.get(n, 0) if isinstance(given, Mapping) else given for n in self._names]
        )
