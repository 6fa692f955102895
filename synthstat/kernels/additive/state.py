"""What a fit works on: its rows, and the model while it grows."""

import math
from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.additive.terms import OPENS, PREDICTOR, TABLE, Layout
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import inner_kernel, kernel

MOST_TERMS = 400


class Rows(NamedTuple):
    """The training rows, and the state of the fit in each."""

    bins: Matrix[np.uint16]  # a row for each predictor
    y: Vector[np.float64]
    weights: Vector[np.float64]
    unit_shares: Vector[np.float64]
    is_binary: bool
    fitted: Vector[np.float64]  # the odds, or the number
    slopes: Matrix[np.float32]  # the first and the second derivative of the log likelihood


class Model(NamedTuple):
    terms: Array
    tables: Array  # a row for each term
    evidence: Array  # by term
    work: Array  # five rows as long as a table
    interest: Array  # by predictor, its evidence as a main effect; -inf once it is screened out


@kernel
def empty_model(layout: Layout) -> Model:
    room, widest = MOST_TERMS + len(layout.is_ordered), 1
    for j in range(len(layout.is_ordered)):
        widest = max(widest, n_bins(layout, j))
    terms, tables = np.zeros((room, 4), np.int32), np.empty((room, widest))
    interest = np.zeros(len(layout.is_ordered))
    return Model(terms, tables, np.zeros(room), np.zeros((5, widest)), interest)


@kernel
def packed(layout: Layout, model: Model, count: int) -> tuple[Array, Array]:
    """Without the subgroups that were proposed in vain, and with the tables end to end."""
    size = used = 0
    for t in range(count):
        if model.terms[t, OPENS] >= 0:
            size, used = size + n_bins(layout, model.terms[t, PREDICTOR]), used + 1
    terms, tables = np.empty((used, 4), np.int32), np.empty(size, np.float32)
    size = used = 0
    for t in range(count):
        if model.terms[t, OPENS] >= 0:
            model.terms[t, TABLE] = size
            for field in range(4):
                terms[used, field] = model.terms[t, field]
            for b in range(n_bins(layout, model.terms[t, PREDICTOR])):
                tables[size] = model.tables[t, b]
                size += 1
            used += 1
    return terms, tables


@inner_kernel
def is_tried(layout: Layout, model: Model, j: int) -> bool:
    return n_bins(layout, j) > 1 and model.interest[j] > -math.inf


@inner_kernel
def n_bins(layout: Layout, j: int) -> int:
    return int(layout.starts[j + 1] - layout.starts[j])
