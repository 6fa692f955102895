"""One method's model of one column: first the state of a cell, then its value."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from synthstat.core.binning import distinct_values
from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import MISSING, REGULAR
from synthstat.core.errors import PlanError, SynthstatError
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.base import Method, states_of
from synthstat.methods.defaults import STATE_MODEL
from synthstat.methods.predictors import Predictors, Target, as_classes, target_of


class ColumnModel:
    def __init__(self, x: Predictors, name: Name, method: Method, proper: bool, rng: Rng) -> None:
        self._column, self._invents = x.table.columns[name], method.traits.invents_values
        states = states_of(x, name, method)
        self._states: _Part | None = None
        self._values: _Part | None = None
        if states.any():
            y, self._state_of_class = as_classes(states)
            self._states = _Part(name, method.state_model() or STATE_MODEL, x, y, proper, rng)
            # A gap or special code that is too rare to be released is not worth a note.
            self._states.notes = [n for n in self._states.notes if n.kind != "rare_labels"]
            x = x.take(np.flatnonzero(states == REGULAR))
        if len(x):
            y, self._code_of_class = target_of(x, name)
            if not y.n_classes:
                self._real = distinct_values(y.values)
            self._values = _Part(name, method, x, y, proper, rng)
        self.notes = [note for part in (self._states, self._values) if part for note in part.notes]

    def draw(self, x: Predictors, rng: Rng, stay_regular: Array) -> Cells:
        """The rows flagged in `stay_regular` get a value, not a gap or a special code."""
        if self._states is None:
            return self._regular(x, rng)
        drawn = self._states.draw(x, rng)
        states = np.where(np.ma.getmask(drawn), MISSING, self._state_of_class[np.ma.getdata(drawn)])
        if self._values is None:
            return self._column.cells_in(states)
        states[stay_regular] = REGULAR
        cells = self._column.cells_in(states)
        if len(regular := np.flatnonzero(states == REGULAR)):
            cells[regular] = self._regular(x.take(regular), rng)
        return cells

    def _regular(self, x: Predictors, rng: Rng) -> Cells:
        assert self._values
        drawn = self._values.draw(x, rng)
        if self._invents and self._code_of_class is None:
            drawn = self._column.in_form(drawn.astype(float), rng)
        cells, gaps = self._as_cells(np.ma.getdata(drawn)), np.ma.getmaskarray(drawn)
        cells[gaps] = self._column.cells_in(np.full(np.count_nonzero(gaps), MISSING))
        return cells

    def _as_cells(self, drawn: Array) -> Cells:
        if self._code_of_class is not None:
            return self._column.cells_of(self._code_of_class[drawn])
        values = np.zeros(len(drawn), self._real.dtype)
        is_new = np.ones(len(drawn), bool)
        if drawn.dtype == self._real.dtype:  # real values must not pass through floats
            values = drawn.copy()
            is_new = ~np.isin(drawn, self._real)
        if is_new.any():
            values[is_new] = self._column.regular_values(drawn[is_new].astype(float))
        return Cells(values, np.zeros(len(values), bool))


def checked_fit(what: str, fit: Callable[..., Any], *arguments: object) -> Any:
    """Call a method's `fit`, and say which method and column any error comes from."""
    try:
        sampler = fit(*arguments)
    except SynthstatError as error:
        raise type(error)(f"{what} cannot be fitted. {error}") from None
    except Exception as error:
        error.add_note(f"{what} raised this while being fitted.")
        raise
    if not hasattr(sampler, "draw"):
        raise PlanError(f"{what} must return from `fit` an object with `draw`.")
    return sampler


def as_notes(given: Iterable[str | Note], columns: Names) -> list[Note]:
    notes = (Note(None, "model", note) if isinstance(note, str) else note for note in given)
    return [replace(note, column=name) for note in notes for name in columns]


class _Part:
    """A fitted method, whose draws are checked because it may be the user's own."""

    def __init__(
        self, name: Name, method: Method, x: Predictors, y: Target, proper: bool, rng: Rng
    ) -> None:
        self._what, self._n_classes = f"The method {method.name!r} for {name!r}", y.n_classes
        self._only_value, self._sampler = y.values[0], None
        is_constant = (y.values == self._only_value).all() and not method.traits.hides_rare_values
        if not is_constant or method.inputs(tuple(x.table.columns)):
            method = deepcopy(method)  # what `fit` stores on it must not reach the plan
            if x.weights is not None and not method.traits.takes_weights:
                x, rows = x.resampled(rng)
                y = y.take(rows)
            self._sampler = checked_fit(
                self._what, method.fit_proper if proper else method.fit, x, y, rng
            )
        self.notes = as_notes(getattr(self._sampler, "notes", ()), (name,))

    def draw(self, x: Predictors, rng: Rng) -> Array:
        if self._sampler is None:
            return np.full(len(x), self._only_value)
        drawn = np.asanyarray(self._sampler.draw(x, rng))
        if drawn.shape != (len(x),) or drawn.dtype.kind not in "iufb" or np.isnan(drawn).any():
            raise PlanError(f"{self._what} must draw an array with one number for each row.")
        if not self._n_classes:
            return drawn
        has_fractions = drawn.dtype.kind == "f" and (drawn % 1).any()
        if drawn.min() < 0 or drawn.max() >= self._n_classes or has_fractions:
            raise PlanError(f"{self._what} must draw classes from 0 to {self._n_classes - 1}.")
        return drawn.astype(np.int64, copy=False)
