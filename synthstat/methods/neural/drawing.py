"""Trained networks as plain arrays, which draw without PyTorch and can be saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from synthstat.core.data.codecs import Cells
from synthstat.core.notes import Note
from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Rng
from synthstat.methods.conditional.auto.features import Features
from synthstat.methods.neural.encoding import Classes
from synthstat.methods.predictors import Predictors

Layers = tuple[tuple[Array, Array], ...]  # the weights and the bias of each

_ROWS_AT_ONCE = 8192


class Generator(Protocol):
    def draw(self, given: Array, rng: Rng) -> Array:
        """Draw a class for each column. `given` has the positions of each row's known classes."""


def hidden(first: Array, layers: Layers) -> Array:
    """Go from the first layer's sums through these layers. Each adds to what it was given."""
    state = np.maximum(first, 0)
    for weights, bias in layers:
        state = state + np.maximum(state @ weights + bias, 0)
    return state


def from_logits(logits: Array, rng: Rng) -> Array:
    below = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
    return (below < rng.random((len(below), 1)) * below[:, -1:]).sum(axis=1)


def _summed(table: Array, positions: Array) -> Array:
    total = np.zeros((len(positions), table.shape[1]), np.float32)
    for column in positions.T:
        total += table[column]
    return total


@dataclass(frozen=True, repr=False)
class InTurn:
    """Draws one column after another. `table` has what each class adds to the first layer."""

    starts: Array  # of each column's classes, and their end
    table: Array
    known: Array  # the same for the predictors
    bias: Array
    layers: Layers
    out: tuple[Array, Array]

    def draw(self, given: Array, rng: Rng) -> Array:
        first, drawn = self.bias + _summed(self.known, given), []
        for start, end in pairwise(self.starts):
            logits = hidden(first, self.layers) @ self.out[0][:, start:end] + self.out[1][start:end]
            drawn.append(from_logits(logits, rng))
            first += self.table[start + drawn[-1]]
        return np.column_stack(drawn)


@dataclass(frozen=True, repr=False)
class FromNoise:
    """Turns noise into all columns at once. `shares` are those of the conditions, if it has any."""

    starts: Array
    noise: Array
    known: Array
    bias: Array
    layers: Layers
    out: tuple[Array, Array]
    conditions: Array | None = None
    shares: Array | None = None

    def outputs(self, given: Array, rng: Rng) -> Array:
        first = rng.standard_normal((len(given), len(self.noise)), np.float32) @ self.noise
        first += self.bias + _summed(self.known, given)
        if self.conditions is not None:
            first += self.conditions[rng.choice(len(self.conditions), len(given), p=self.shares)]
        return hidden(first, self.layers) @ self.out[0] + self.out[1]

    def classes(self, outputs: Array, rng: Rng) -> Array:
        return np.column_stack(
            [from_logits(outputs[:, a:b], rng) for a, b in pairwise(self.starts)]
        )

    def draw(self, given: Array, rng: Rng) -> Array:
        return self.classes(self.outputs(given, rng), rng)


@dataclass(frozen=True, repr=False)
class Mixture:
    parts: tuple[InTurn, ...]

    def draw(self, given: Array, rng: Rng) -> Array:
        chosen = rng.integers(len(self.parts), size=len(given))
        drawn = [part.draw(given[chosen == i], rng) for i, part in enumerate(self.parts)]
        return np.vstack(drawn)[np.argsort(np.argsort(chosen, kind="stable"))]


@dataclass(frozen=True, repr=False)
class ByModes:
    """The network gives a mode for each column, and for a number also its place within that."""

    network: FromNoise
    below: tuple[Array, ...]  # by column: the share of the rows below each class
    modes: tuple[Array, ...]  # the first class of each mode, and the number of classes

    def draw(self, given: Array, rng: Rng) -> Array:
        from scipy.special import ndtr

        outputs = self.network.outputs(given, rng)
        places = ndtr(rng.normal(outputs[:, -len(self.modes) :]))
        drawn = self.network.classes(outputs, rng)
        for j, (below, modes) in enumerate(zip(self.below, self.modes, strict=True)):
            first, end = modes[drawn[:, j]], modes[drawn[:, j] + 1]
            shares = below[first] + places[:, j] * (below[end] - below[first])
            drawn[:, j] = (np.searchsorted(below, shares, "right") - 1).clip(first, end - 1)
        return drawn


@dataclass(frozen=True, repr=False)
class NeuralSampler:
    columns: tuple[Classes, ...]
    features: Features
    offsets: Array  # of each predictor's bins
    generator: Generator
    losses: Array  # by epoch: on the training rows, and on the held-out ones
    notes: tuple[Note, ...]

    def draw(self, x: Predictors, rng: Rng) -> Sequence[Cells]:
        given, pieces = self.features.of(x).T + self.offsets, []
        for start in range(0, len(x), _ROWS_AT_ONCE):
            stop_if_cancelled()
            pieces.append(self.generator.draw(given[start : start + _ROWS_AT_ONCE], rng))
        drawn = np.vstack(pieces).T
        return [one.cells(classes, rng) for one, classes in zip(self.columns, drawn, strict=True)]
