"""Sum up a node's rows by the codes of one predictor.

Every target is handled as a class and an amount per row. A number is one class whose amount is
its deviation from the node's mean; a category is its class with amount 1. The Gini index is the
squared error of class indicators, so one search serves both. Survey weights multiply the amounts,
and their sum over some rows is the *mass* of those rows.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from synthstat.core.types import Array
from synthstat.kernels.arrays import Vector
from synthstat.kernels.compiler import inlined_kernel, inner_kernel

_HISTOGRAM_SLOTS = 1 << 14
_LANES = 4


class Response(NamedTuple):
    """The target within one node. Its classes are renumbered to those present."""

    label: Vector[np.uint32]  # by position in the node
    amount: Vector[np.float64]  # by position in the node
    total: Vector[np.float64]  # by class
    renumbered: Vector[np.int64]  # by original class; -1 between uses
    original: Vector[np.int64]  # by class
    mass: Vector[np.float64]  # one number
    mean: Vector[np.float64]  # one number
    lanes: Vector[np.float64]  # parts of the totals, so that no addition waits for the one before


class Tally(NamedTuple):
    """A sparse table: a *group* for each code present, in order, with a cell per class present."""

    code: Vector[np.uint32]  # by group
    size: Vector[np.float64]  # by group
    mass: Vector[np.float64]  # by group; without weights, the same array as `size`
    first_cell: Vector[np.uint32]  # by group, and one more
    cell_label: Vector[np.uint32]
    cell_amount: Vector[np.float64]


class Scratch(NamedTuple):
    """Working space, left blank by each use."""

    histogram: Vector[np.float64]
    rows_with: Vector[np.uint32]  # by code
    last_row: Vector[np.int32]  # by code; with `earlier_row`, a chain through the code's rows
    earlier_row: Vector[np.int32]
    present: Vector[np.int64]  # a bit per code
    present_words: Vector[np.int64]  # a bit per word of `present`
    cell_of_label: Vector[np.int64]
    mass_with: Vector[np.float64]  # by code


def allocate(
    n_rows: int, n_codes: int, n_classes: int, is_weighted: bool
) -> tuple[Response, Tally, Scratch]:
    groups, classes = min(n_rows, n_codes) + 1, max(n_classes, 1)
    response = Response(
        np.zeros(n_rows, np.uint32),
        np.empty(n_rows),
        np.zeros(classes),
        np.full(classes, -1),
        np.zeros(classes, np.int64),
        np.zeros(1),
        np.zeros(1),
        np.zeros(_LANES * classes),
    )
    size = np.zeros(groups)
    tally = Tally(
        code=np.zeros(groups, np.uint32),
        size=size,
        mass=np.zeros(groups) if is_weighted else size,
        first_cell=np.zeros(groups, np.uint32),
        cell_label=np.empty(n_rows + 1, np.uint32),
        cell_amount=np.empty(n_rows + 1),
    )
    scratch = Scratch(
        histogram=np.zeros(_HISTOGRAM_SLOTS),
        rows_with=np.zeros(_HISTOGRAM_SLOTS, np.uint32),
        last_row=np.full(n_codes, -1, np.int32),
        earlier_row=np.empty(n_rows, np.int32),
        present=np.zeros((n_codes >> 6) + 1, np.int64),
        present_words=np.zeros((n_codes >> 12) + 1, np.int64),
        cell_of_label=np.full(classes, -1),
        mass_with=np.zeros(n_codes * is_weighted),
    )
    return response, tally, scratch


@inner_kernel
def weight_of(weights: Array, row: int) -> float:
    return weights[row] if len(weights) else 1.0


@inner_kernel
def describe_numbers(y: Array, weights: Array, rows: Array, response: Response) -> float:
    """Fill `response` for a numeric target, and return the node's squared error."""
    origin, mean, mass = y[rows[0]], 0.0, 0.0
    for i in range(len(rows)):
        weight = weight_of(weights, rows[i])
        response.amount[i] = y[rows[i]] - origin  # exactly zero throughout a constant node
        mean += weight * response.amount[i]
        mass += weight
    mean /= mass
    total, error = 0.0, 0.0
    for i in range(len(rows)):
        deviation = response.amount[i] - mean
        response.amount[i] = weight_of(weights, rows[i]) * deviation
        total += response.amount[i]
        error += response.amount[i] * deviation
    response.total[0], response.mass[0], response.mean[0] = total, mass, origin + mean
    return error


@inner_kernel
def describe_classes(
    y: Array, weights: Array, rows: Array, response: Response
) -> tuple[int, float]:
    """Fill `response` for a categorical target; return its classes and mass times Gini index."""
    n_classes, lanes = 0, response.lanes
    for i in range(len(rows)):
        original, weight = np.uint32(y[rows[i]]), weight_of(weights, rows[i])
        if response.renumbered[original] < 0:
            response.renumbered[original], response.original[n_classes] = n_classes, original
            n_classes += 1
        response.label[i], response.amount[i] = response.renumbered[original], weight
        lanes[np.uint64(_LANES * original + i % _LANES)] += weight
    squares, mass = 0.0, 0.0
    for label in range(n_classes):
        original = response.original[label]
        response.renumbered[original], response.total[label] = -1, 0.0
        for lane in range(_LANES * original, _LANES * (original + 1)):
            response.total[label], lanes[lane] = response.total[label] + lanes[lane], 0.0
        squares += response.total[label] ** 2
        mass += response.total[label]
    response.mass[0] = mass
    return n_classes, mass - squares / mass if n_classes > 1 else 0.0


@inner_kernel
def weigh_groups(
    codes: Array, weights: Array, rows: Array, groups: int, tally: Tally, scratch: Scratch
) -> None:
    for row in rows:
        scratch.mass_with[codes[row]] += weights[row]
    for group in range(groups):
        tally.mass[group] = scratch.mass_with[tally.code[group]]
        scratch.mass_with[tally.code[group]] = 0.0


@inlined_kernel
def tally_rows(
    codes: Array,
    n_codes: int,
    rows: Array,
    response: Response,
    n_classes: int,
    tally: Tally,
    scratch: Scratch,
) -> int:
    """Fill `tally` and return its number of groups, in time that follows the number of rows."""
    if n_codes * n_classes <= min(_HISTOGRAM_SLOTS, 32 + 4 * len(rows)):
        return _by_histogram(codes, n_codes, rows, response, n_classes, tally, scratch)
    return _by_chains(codes, n_codes, rows, response, tally, scratch)


@inlined_kernel
def _by_histogram(
    codes: Array,
    n_codes: int,
    rows: Array,
    response: Response,
    n_classes: int,
    tally: Tally,
    scratch: Scratch,
) -> int:
    histogram, count, width = scratch.histogram, scratch.rows_with, np.uint32(n_classes)
    for i in range(len(rows)):
        code = codes[rows[i]]
        count[code] += 1
        histogram[code * width + response.label[i]] += response.amount[i]
    groups, cells = 0, 0
    for code in range(n_codes):
        if count[code] == 0:
            continue
        tally.code[groups], tally.size[groups] = code, count[code]
        count[code] = 0
        for label in range(n_classes):
            amount = histogram[code * n_classes + label]
            histogram[code * n_classes + label] = 0.0
            tally.cell_label[cells], tally.cell_amount[cells] = label, amount
            cells += amount != 0.0
        groups += 1
        tally.first_cell[groups] = cells
    return groups


@inlined_kernel
def _by_chains(
    codes: Array, n_codes: int, rows: Array, response: Response, tally: Tally, scratch: Scratch
) -> int:
    """For many codes or classes: chain the rows of each code, and find the codes by their bits."""
    for i in range(len(rows)):
        code = codes[rows[i]]
        scratch.earlier_row[i] = scratch.last_row[code]
        scratch.last_row[code] = i
        scratch.present[code >> 6] |= 1 << (code & 63)
        scratch.present_words[code >> 12] |= 1 << ((code >> 6) & 63)
    groups = 0
    for block in range((n_codes >> 12) + 1):
        while scratch.present_words[block]:
            word = (block << 6) + _pop_lowest_bit(scratch.present_words, block)
            while scratch.present[word]:
                tally.code[groups] = (word << 6) + _pop_lowest_bit(scratch.present, word)
                _follow_chain(groups, response, tally, scratch)
                groups += 1
    return groups


@inner_kernel
def _pop_lowest_bit(words: Array, index: int) -> int:
    bits = words[index]
    words[index] = bits & (bits - 1)
    return trailing_zeros(bits)


@inlined_kernel
def _follow_chain(group: int, response: Response, tally: Tally, scratch: Scratch) -> None:
    first = cells = int(tally.first_cell[group])
    i, size = scratch.last_row[tally.code[group]], 0
    scratch.last_row[tally.code[group]] = -1
    while i >= 0:
        label = response.label[i]
        if scratch.cell_of_label[label] < 0:
            scratch.cell_of_label[label] = cells
            tally.cell_label[cells], tally.cell_amount[cells] = label, 0.0
            cells += 1
        tally.cell_amount[scratch.cell_of_label[label]] += response.amount[i]
        i, size = scratch.earlier_row[i], size + 1
    for cell in range(first, cells):
        scratch.cell_of_label[tally.cell_label[cell]] = -1
    tally.size[group], tally.first_cell[group + 1] = size, cells
