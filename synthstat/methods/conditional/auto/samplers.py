"""Fitted models of a label and of a number. They hold plain arrays, and no records."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.data.form import Form, Ruler, as_type, common_step
from synthstat.core.notes import Note, caution
from synthstat.core.types import Array, Rng
from synthstat.core.units import FEW, MANY, count_units
from synthstat.methods.base import Sampler
from synthstat.methods.conditional.auto.baseline import Baseline, in_steps
from synthstat.methods.conditional.auto.classes import ClassModel
from synthstat.methods.conditional.auto.lattice import evening_factors
from synthstat.methods.number_classes import OUTERMOST, NumberClasses
from synthstat.methods.predictors import Predictors, Target

_MOST_REPLACED = 0.1  # were more rows given the common labels, those would mislead
_NOTICEABLE = 0.05
_REDRAWS = 10
_TRIED_ROWS = 5000
_RARE_LABELS = f"Labels that fewer than {FEW} people have are not released"


def fit_sampler(x: Predictors, y: Target, weights: Array, rng: Rng) -> Sampler:
    if count_units(np.zeros(len(x), np.int64), x.units)[0] < FEW:
        return Withheld(y.values.dtype.name)
    return Labels.fit(x, y, weights) if y.n_classes else _fit_numbers(x, y, weights, rng)


@dataclass(frozen=True, repr=False)
class Withheld:
    """Draws gaps, in place of values that too few units have for any model to hide them."""

    dtype: str

    @property
    def notes(self) -> tuple[Note, ...]:
        message = f"Fewer than {FEW} people have a value. That is too few to hide, so it has gaps."
        return (caution(None, "values_withheld", message),)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return np.ma.masked_array(np.zeros(len(x), self.dtype), np.ones(len(x), bool))


@dataclass(frozen=True, repr=False)
class Labels:
    """Draws the labels that at least a few units have."""

    labels: Array  # by class; -1 stands for a gap
    model: ClassModel | None
    notes: tuple[Note, ...]

    @classmethod
    def fit(cls, x: Predictors, y: Target, weights: Array) -> Self:
        is_rare = count_units(y.values, x.units, y.n_classes) < FEW
        labels, notes = np.flatnonzero(~is_rare), []
        classes = np.where(is_rare, len(labels), (~is_rare).cumsum() - 1).astype(np.int32)[y.values]
        share = float(is_rare[y.values].mean())
        if share > max(_MOST_REPLACED, min(2 * MANY / len(x), 0.5)):
            labels = np.append(labels, -1)
            notes.append(caution(None, "rare_labels", f"{_RARE_LABELS}, and become gaps."))
        elif share:
            message = f"{_RARE_LABELS}. Commoner labels take their place."
            notes.append(Note(None, "rare_labels", message, needs_attention=share > _NOTICEABLE))
            rows = np.flatnonzero(classes < len(labels))
            x, classes, weights = x.take(rows), classes[rows], weights[rows]
        is_ordered = y.kind is Kind.ORDINAL and labels[-1] >= 0
        model = ClassModel.fit(x, classes, weights, is_ordered) if len(labels) > 1 else None
        return cls(labels, model, tuple(notes))

    def draw(self, x: Predictors, rng: Rng) -> Array:
        drawn = self.labels[_draw_classes(self.model, x, rng)]
        return np.ma.masked_array(drawn.clip(min=0), drawn < 0) if self.labels[-1] < 0 else drawn


@dataclass(frozen=True, repr=False)
class Numbers:
    """Draws a class of numbers, and then a number from the class."""

    classes: NumberClasses
    model: ClassModel | None

    @classmethod
    def fit(cls, x: Predictors, values: Array, weights: Array, ruler: Ruler) -> Self:
        classes, y = NumberClasses.of(values, x.units, weights, ruler)
        weights = weights * evening_factors(classes.points, y, weights)[y]
        return cls(classes, ClassModel.fit(x, y, weights, True) if len(classes) > 1 else None)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self.classes.draw(_draw_classes(self.model, x, rng), rng)


@dataclass(frozen=True, repr=False)
class Differences:
    """Draws a number as its difference from a baseline, within the column's limits and form.

    Redrawing every number beyond a limit would flatten the slope. So with `chance_of_limit` it
    stays at the limit, where it stands for the outermost units.
    """

    baseline: Baseline
    differences: Numbers
    form: Form
    low: float
    high: float
    dtype: str
    chance_of_limit: float = 0

    def with_limits_filled(self, x: Predictors, rng: Rng) -> Self:
        some = x.take(np.arange(0, len(x), 1 + len(x) // _TRIED_ROWS))
        drawn = self._unlimited(some, rng)
        beyond = np.mean((drawn < self.low) | (drawn > self.high)) * len(np.unique(x.units))
        return replace(self, chance_of_limit=2 * OUTERMOST / max(beyond, 2 * OUTERMOST))

    @property
    def is_exact(self) -> bool:
        return not np.ptp([self.differences.classes.low, self.differences.classes.high])

    def _unlimited(self, x: Predictors, rng: Rng) -> Array:
        numbers = self.baseline.plus(x, self.differences.draw(x, rng))
        step = self.form.ruler.step
        if self.baseline.in_logs and self.form.grids:
            step *= self.form.grids[0].spacing
        return in_steps(numbers, step)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        if self.is_exact:
            return as_type(self._unlimited(x, rng), np.dtype(self.dtype))
        numbers, rows, at_limits = np.empty(len(x)), np.arange(len(x)), []
        for _ in range(_REDRAWS):
            numbers[rows] = drawn = self._unlimited(x.take(rows), rng)
            is_beyond = (drawn < self.low) | (drawn > self.high)
            stays = is_beyond & (rng.random(len(rows)) < self.chance_of_limit)
            at_limits.append(rows[stays])
            rows = rows[(is_beyond | ~self.form.holds(drawn)) & ~stays]
            if not len(rows):
                break
        rows = np.concatenate([rows, *at_limits])
        if len(self.form.grids) > 1:  # heaps on round numbers do not survive a sum
            rows = np.arange(len(x))
        numbers[rows] = self.form.round(
            numbers[rows].clip(self.low, self.high), rng, self.low, self.high
        )
        return as_type(numbers, np.dtype(self.dtype))


def _fit_numbers(x: Predictors, y: Target, weights: Array, rng: Rng) -> Numbers | Differences:
    ruler = y.ruler
    distinct, rank = np.unique(y.values, return_inverse=True)
    baseline = Baseline.find(x, y.values, common_step(distinct, ruler), y.kind is Kind.DATE, rng)
    if baseline is None:
        return Numbers.fit(x, y.values, weights, ruler)
    between = replace(ruler, kind=Kind.DURATION, zone=None) if ruler.unit else ruler
    between = Ruler(0) if baseline.in_logs else between
    differences = in_steps(baseline.differences(x, y.values), between.step)
    whole = NumberClasses.of(y.values, x.units, weights, ruler)[0]
    margin = (whole.low < whole.high) * (
        whole.form.grids[0].spacing * ruler.step / 2 if whole.form.grids else 0
    )
    return Differences(
        baseline,
        Numbers.fit(x, differences, weights, between),
        Form.of(distinct, count_units(rank, x.units), ruler),
        float((whole.low + margin).min()),
        float((whole.high - margin).max()),
        y.values.dtype.name,
    ).with_limits_filled(x, rng)


def _draw_classes(model: ClassModel | None, x: Predictors, rng: Rng) -> Array:
    return model.draw(x, rng) if model else np.zeros(len(x), np.int64)
