"""Draw real values by closeness of prediction."""

from collections.abc import Callable, Sequence

import numpy as np

from synthstat.core.crosstab import Groups
from synthstat.core.types import Array, Rng
from synthstat.methods.predictors import Predictors

_DONORS = 5


class Matcher:
    """Draws from the rows of the five nearest people, and from all the rows that tie with them."""

    def __init__(
        self,
        x: Predictors,
        fitted: Array,
        values: Array,
        predict: Callable[[Predictors], Array],
        notes: Sequence[str] = (),
    ) -> None:
        self._values, self._predict, self.notes = values, predict, notes
        tie = np.unique(fitted, return_inverse=True)[1]
        self._ties, self._tie_by_rank = Groups(tie), np.sort(tie)
        self._width = min(round(_DONORS * x.rows_per_unit), len(fitted))
        ranked = np.sort(fitted)
        # Past each of these points, the window of nearest rows moves up by one.
        self._moves = (ranked[: -self._width] + ranked[self._width :]) / 2

    def draw(self, x: Predictors, rng: Rng) -> Array:
        rank = np.searchsorted(self._moves, self._predict(x)) + rng.integers(
            self._width, size=len(x)
        )
        return self._values[self._ties.draw(self._tie_by_rank[rank], rng)]
