"""Hand a node's sums by code down to its children, so that only the smaller child is counted.

Trees of surveys peel a few rows off at each step, so this spares most passes over the rows. A
predictor has sums in every node with enough rows to make that worth while.
"""

from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import inlined_kernel, inner_kernel
from synthstat.kernels.trees.problem import Limits, Problem
from synthstat.kernels.trees.tally import Response, Tally

_MOST_SLOTS = 1 << 19
_NEVER = 1 << 62
_TOGETHER = 20  # columns that are counted in one pass over the rows


class Sums(NamedTuple):
    """By code, a count for each class; or for a number, the count and the total."""

    store: Matrix[np.float64]  # a row for each node that waits
    first_slot: Vector[np.int64]  # by column
    least_rows: Vector[np.int64]  # by column: the size from which a node has them
    width: int
    counted: Vector[np.uint32]  # the columns that were counted last


def allocate_sums(problem: Problem, limits: Limits, n_rows: int) -> Sums:
    width = problem.n_classes or 2
    slots = problem.n_codes * width
    is_plain = not len(problem.weights) and limits.mincriterion < 0
    usable = problem.columns if is_plain and limits.mtry >= len(problem.columns) else np.arange(0)
    usable = usable[np.argsort(slots[usable], kind="stable")]
    usable = usable[(slots[usable].cumsum() <= _MOST_SLOTS) & (slots[usable] <= n_rows)]
    first_slot, least_rows = np.zeros_like(slots), np.full_like(slots, _NEVER)
    first_slot[usable] = slots[usable].cumsum() - slots[usable]
    least_rows[usable] = np.maximum(slots[usable], limits.minsplit)
    store = np.empty((n_rows.bit_length() + 1, slots[usable].sum()))
    return Sums(store, first_slot, least_rows, width, np.zeros(len(usable), np.uint32))


@inner_kernel
def _slots(problem: Problem, sums: Sums, column: int) -> slice:
    first = sums.first_slot[column]
    return slice(first, first + problem.n_codes[column] * sums.width)


@inner_kernel
def count(
    problem: Problem, rows: Array, candidates: Array, size: int, sums: Sums, depth: int
) -> int:
    """Sum up the rows by the candidates that have sums in a node of `size`, and count those."""
    store, n_columns = sums.store[depth], 0
    for column in candidates:
        if column >= 0 and size >= sums.least_rows[column]:
            sums.counted[n_columns], n_columns = column, n_columns + 1
            slots = store[_slots(problem, sums, column)]
            for i in range(len(slots)):
                slots[i] = 0.0
    # A run of rows in one slot waits for each addition, so several columns take turns.
    for first in range(0, n_columns, _TOGETHER):
        columns = sums.counted[first : min(first + _TOGETHER, n_columns)]
        for row in rows:
            y = problem.y[row]
            label = int(y) if problem.n_classes else 0
            for column in columns:
                slot = sums.first_slot[column] + problem.codes[column, row] * sums.width
                store[np.uint64(slot + label)] += 1.0
                if not problem.n_classes:
                    store[np.uint64(slot + 1)] += y
    return n_columns


@inlined_kernel
def hand_down(
    problem: Problem, smaller: Array, n_larger: int, candidates: Array, sums: Sums, depth: int
) -> None:
    """The larger child takes the parent's place in the store, and the smaller the next."""
    n_columns = count(problem, smaller, candidates, n_larger, sums, depth + 1)
    for column in sums.counted[:n_columns]:
        whole = sums.store[depth][_slots(problem, sums, column)]
        part = sums.store[depth + 1][_slots(problem, sums, column)]
        for i in range(len(whole)):
            whole[i] -= part[i]


@inlined_kernel
def tally_sums(
    problem: Problem,
    sums: Sums,
    depth: int,
    column: int,
    response: Response,
    n_classes: int,
    tally: Tally,
) -> int:
    """As `tally_rows` does, without looking at the rows."""
    slots, groups, cells = sums.store[depth][_slots(problem, sums, column)], 0, 0
    for code in range(problem.n_codes[column]):
        first, size = code * sums.width, 0.0
        if problem.n_classes:
            for label in range(n_classes):
                amount = slots[first + response.original[label]]
                tally.cell_label[cells], tally.cell_amount[cells] = label, amount
                cells += amount != 0.0
                size += amount
        elif slots[first]:
            size = slots[first]
            tally.cell_label[cells] = 0
            tally.cell_amount[cells] = slots[first + 1] - size * response.mean[0]
            cells += 1
        if size:
            tally.code[groups], tally.size[groups] = code, size
            groups += 1
            tally.first_cell[groups] = cells
    return groups
