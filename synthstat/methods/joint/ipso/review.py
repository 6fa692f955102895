"""Measure what IPSO kept in the finished table, after rounding, bounds and rules."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from synthstat.core.errors import listing
from synthstat.core.notes import Note, caution
from synthstat.core.seeds import stream
from synthstat.core.types import Array
from synthstat.methods.design_matrix import Design
from synthstat.methods.joint import numeric_block
from synthstat.methods.joint.ipso.algebra import Span
from synthstat.methods.joint.ipso.options import Options
from synthstat.methods.joint.ipso.sampler import has_all, standardised
from synthstat.methods.predictors import Predictors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_EXACT = 1e-9


class _Summary(NamedTuple):
    """Of the complete rows, in the original's standard deviations."""

    means: Array
    covariances: Array
    coefficients: Array
    residual_covariances: Array
    rank: int


class Review:
    def __init__(self, method: Options, real: Predictors) -> None:
        self._method, self._x = method, tuple(method.x)
        self._design = Design.plain(real.table, self._x)
        self._values = numeric_block.numbers_in(real)
        self._centre, spread = numeric_block.centre_and_spread(self._values, real.weights_or_ones)
        self._spread = np.where(spread > 0, spread, 1)
        self._real, self._is_weighted = self._complete(real), real.weights is not None
        self._summary = self._summarise(self._real, self._matrix(self._real))

    def _complete(self, block: Predictors) -> Predictors:
        has_y = ~numeric_block.states_in(block).any(axis=1)
        return block.take(np.flatnonzero(has_y & has_all(block.with_columns(self._x))))

    def _matrix(self, block: Predictors) -> "csr_array":
        return self._design.matrix(block.table, block.rows)

    def _summarise(self, block: Predictors, matrix: "csr_array") -> _Summary | None:
        if len(block) < 2:
            return None
        weights, x = block.weights_or_ones, block.with_columns(self._x)
        scores = (numeric_block.numbers_in(block) - self._centre) / self._spread
        both, roots = np.array([*scores.T, *standardised(x)]).T, np.sqrt(weights)[:, None]
        means = weights @ both / len(block)
        deviations = (both - means) * roots
        span = Span(matrix if block.weights is None else (matrix * roots).tocsr())
        coefficients, residuals = span.regress(scores * roots)
        return _Summary(
            means,
            deviations.T @ deviations / (len(block) - 1),
            coefficients,
            residuals.T @ residuals / max(span.freedom, 1),
            len(block) - span.freedom,
        )

    def notes(self, block: Predictors, is_aligned: bool) -> list[str | Note]:
        leaks = [*self._likeness(block, is_aligned), *(self._repeats(block) if is_aligned else ())]
        cautions = [caution(None, "copies_records", message) for message in leaks]
        return [self._exactness(block), *self._ranges(block), *cautions]

    def _exactness(self, block: Predictors) -> str:
        complete = self._complete(block)
        matrix = self._matrix(complete)
        real, found = self._summary, self._summarise(complete, matrix)
        if real is None or found is None:
            return "IPSO has too few complete rows for anything to be exact."
        errors = {
            "means": found.means - real.means,
            "covariances": found.covariances - real.covariances,
            "coefficients": matrix @ (found.coefficients - real.coefficients),
            "residual covariances": found.residual_covariances - real.residual_covariances,
        }
        worst = {what: np.abs(e).max() for what, e in list(errors.items())[: 4 if self._x else 2]}
        exact = ", ".join(what for what, error in worst.items() if error < _EXACT) or "nothing"
        text = f"IPSO keeps exactly: {exact}."
        if inexact := [(what, error) for what, error in worst.items() if error >= _EXACT]:
            limits = ", ".join(f"{what} {_power_above(e)}" for what, e in inexact)
            text += f" In standard deviations, the rest differ by less than: {limits}."
        if found.rank < real.rank:
            text += " The synthetic `x` varies too little to estimate all the coefficients."
        if len(self._real) < len(self._values):
            means = numeric_block.centre_and_spread(
                numeric_block.numbers_in(block), np.ones(len(block))
            )[0]
            shift = np.abs((means - self._centre) / self._spread).max()
            overall = "exact" if shift < _EXACT else f"within {_power_above(shift)}"
            text += " That is among the rows without gaps or special values."
            text += f" Means over all rows are {overall}."
        if self._is_weighted:
            text += " The original is weighted."
        return text + self._rounding(block)

    def _rounding(self, block: Predictors) -> str:
        whole = [
            c.name for c in numeric_block.columns_of(block) if getattr(c.codec, "is_whole", False)
        ]
        return f" {listing(whole)} were rounded; `as_float=True` avoids that." if whole else ""

    def _ranges(self, block: Predictors) -> list[str]:
        values = numeric_block.numbers_in(block)
        low, high = np.fmin.reduce(self._values), np.fmax.reduce(self._values)
        leaves = ((values < low) | (values > high)).any(axis=0)
        names = [n for n, out in zip(block.names, leaves, strict=True) if out]
        free = [name for name in names if name not in self._method.bounds]
        message = f"Values of {listing(free)} leave the real range. Set `bounds` to limit them."
        return [message] if free else []

    def _repeats(self, block: Predictors) -> list[str]:
        """Whole numbers recur by chance, so only what is well beyond chance is mentioned."""
        values, tolerance = numeric_block.numbers_in(block), _EXACT * self._spread
        same, by_chance = (
            (np.abs(made - self._values) <= tolerance).mean(axis=0)
            for made in (values, stream(0).permutation(values))
        )
        return [
            f"{share:.0%} of the rows keep their real values of {name!r}."
            for name, share, chance in zip(block.names, same, by_chance, strict=True)
            if share > 1.5 * chance + 0.05
        ]

    def _likeness(self, block: Predictors, is_aligned: bool) -> list[str]:
        if not self._method._follows_rows:
            return []
        text = "Each row is a masked real one, with its gaps and special values in place."
        if not is_aligned:
            return [text]
        both = np.hstack([self._values, numeric_block.numbers_in(block)]) - np.tile(self._centre, 2)
        links = numeric_block.pairwise_correlations(
            both / np.tile(self._spread, 2), np.ones(len(both))
        )
        pairs = zip(block.names, links.diagonal(len(block.names)), strict=True)
        shown = ", ".join(f"{name!r} {link:.2f}" for name, link in pairs)
        return [f"{text} Correlations with the real values: {shown}."]


def _power_above(error: float) -> str:
    """Coarse, so that several sets share one note."""
    return f"{10 ** np.ceil(np.log10(error)):g}"
