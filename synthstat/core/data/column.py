"""A column as models see it: a state for each cell, and a dense integer code for each value."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from synthstat.core.binning import distinct_values, nearest_rank
from synthstat.core.data.codecs import Cells, Codec, Labels, Scale
from synthstat.core.data.form import Form, Ruler
from synthstat.core.errors import PlanError
from synthstat.core.types import Array, Name, Rng

REGULAR, MISSING, FIRST_SPECIAL = 0, 1, 2


class Column:
    """The schema of one column, learnt from the original.

    A cell's *state* is regular, missing, or one of the special values (`cont_na` codes, then
    `semicont` spikes). Its *code* is 0 if missing; then come the `cont_na` codes, which are off
    the scale, and then the levels or the distinct numbers in order.
    """

    def __init__(
        self,
        name: Name,
        codec: Codec,
        original: Cells,
        cont_na: Sequence[object] = (),
        semicont: Sequence[object] = (),
    ) -> None:
        self.name, self.codec, self.kind = name, codec, codec.kind
        self._original, self.has_gaps = original, bool(original.missing.any())
        self._off_scale = self._special_values(cont_na, "cont_na")
        spikes = np.setdiff1d(self._special_values(semicont, "semicont"), self._off_scale)
        self.specials = np.concatenate([self._off_scale, spikes])
        self.has_spikes = bool(len(spikes))
        self.first_on_scale = 1 + len(self._off_scale)
        if isinstance(codec, Labels):
            self._distinct = np.arange(len(codec.levels), dtype=original.values.dtype)
        else:
            self._distinct = distinct_values(original.values[self.is_on_scale(original)])
        self.n_codes = self.first_on_scale + len(self._distinct)

    def _special_values(self, values: Sequence[object], option: str) -> Array:
        if not len(values):
            return self._original.values[:0]
        given = pd.Series(list(values), dtype=object).dropna()
        if len(given) and self.kind.has_levels:
            raise PlanError(
                f"`{option}` names {self.name!r}, which is categorical, so each of its values is "
                f"already modelled apart. Leave it out of `{option}`, or make it numeric."
            )
        cells, unfit = self.codec.convert(given)
        if unfit.any():
            raise PlanError(
                f"`{option}` gives {given[unfit].iloc[0]!r} for {self.name!r}, which a column of "
                f"dtype {self.codec.plain_dtype} cannot hold. Give a value of the column's type."
            )
        return np.unique(cells.values)

    def blank(self, size: int) -> Cells:
        return Cells(np.zeros(size, self._distinct.dtype), np.zeros(size, bool))

    def is_on_scale(self, cells: Cells) -> Array:
        return ~cells.missing & ~np.isin(cells.values, self._off_scale)

    def states(self, cells: Cells) -> Array:
        states = np.zeros(len(cells), np.int32)
        for state, value in enumerate(self.specials, start=FIRST_SPECIAL):
            states[cells.values == value] = state
        states[cells.missing] = MISSING
        return states

    def classes(self, cells: Cells) -> Array:
        """What is discrete about each cell: the code of its level, or the state of its number."""
        return self.codes(cells) if self.kind.has_levels else self.states(cells)

    def cells_in(self, states: Array) -> Cells:
        """Cells in these states, the regular ones still to be filled."""
        values = np.concatenate([self.blank(FIRST_SPECIAL).values, self.specials])
        return Cells(values[states], states == MISSING)

    def codes(self, cells: Cells) -> Array:
        """A number that the original lacks takes the code of the nearest one that it has."""
        ranks = cells.values if self.kind.has_levels else nearest_rank(self._distinct, cells.values)
        codes = (ranks + self.first_on_scale).astype(np.uint32)
        for code, value in enumerate(self._off_scale, start=1):
            codes[cells.values == value] = code
        codes *= ~cells.missing
        return codes

    def cells_of(self, codes: Array) -> Cells:
        values = np.concatenate([self.blank(1).values, self._off_scale, self._distinct])
        return Cells(values[codes], codes == 0)

    @cached_property
    def _location_and_scale(self) -> tuple[float, float, float]:
        values = self._original.values[self.is_on_scale(self._original)]
        size = float(np.abs(values.astype(float)).max(initial=0)) or 1.0
        shrunk = values / size if len(values) else np.zeros(1)
        return size, float(shrunk.mean()), float(shrunk.std()) or 1.0

    def standardised(self, cells: Cells) -> Array:
        """Z-scores by the original's mean and spread; 0 for gaps and `cont_na` codes."""
        size, mean, spread = self._location_and_scale
        return np.where(self.is_on_scale(cells), (cells.values / size - mean) / spread, 0.0)

    @cached_property
    def _form(self) -> Form:
        assert isinstance(self.codec, Scale)
        ruler, values = Ruler.of(self.codec), self._original.values
        values = ruler.tidy(values[self.states(self._original) == REGULAR])
        return Form.of(*np.unique(values, return_counts=True), ruler)

    def in_form(self, numbers: Array, rng: Rng) -> Array:
        """Round invented numbers as the real ones are, say to 500 or to the first of a month."""
        real = self._distinct.astype(float)
        return self._form.round(numbers, rng, real[0], real[-1]) if len(real) else numbers

    def regular_values(self, numbers: Array) -> Array:
        """Modelled numbers at the column's precision, kept from posing as special values."""
        assert isinstance(self.codec, Scale)
        values = self.codec.snap(numbers)
        for distance in range(1, len(self.specials) + 1):
            for direction in (1, -1):
                posing = np.isin(values, self.specials)
                shift = direction * distance * (self.codec.step or 1e-9)
                values[posing] = self.codec.snap(numbers[posing] + shift)
        return values
