"""How a fitted model is stored, and how it scores a row.

A model is a list of terms, each of which looks up the bin of one predictor in a table. A term
applies only within one subgroup of the rows, and subgroup 0 is everyone. It either adds to the
score, or opens a narrower subgroup for the bins at which its table is not zero.
"""

from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import inner_kernel, kernel

WITHIN, PREDICTOR, TABLE, OPENS = range(4)  # the fields of a term; OPENS is 0 if it adds
MOST_SUBGROUPS = 63
BLOCK = 4096  # the rows that are scored together


class Layout(NamedTuple):
    """The bins of all predictors, end to end."""

    starts: Vector[np.int64]  # of each predictor's bins, and the end of the last
    is_ordered: Vector[np.bool]  # by predictor
    position: Vector[np.float64]  # by bin: the mean z-score
    spacing: Vector[np.float64]  # by bin: the share of the scale up to the next; 0 if it is off it


@kernel
def score_rows(
    terms: Matrix[np.int32],
    tables: Vector[np.float32],
    bins: Matrix[np.uint16],
    out: Vector[np.float64],
) -> None:
    members, scores = room_for_block()
    for start in range(0, len(out), BLOCK):
        size = min(BLOCK, len(out) - start)
        for row in range(size):
            members[0, row] = row
        score_block(terms, tables, bins, start, size, members, scores)
        for row in range(size):
            out[start + row] = scores[row]


@kernel
def room_for_block() -> tuple[Array, Array]:
    """The last place for the members of a subgroup holds their number."""
    return np.empty((MOST_SUBGROUPS, BLOCK + 1), np.uint16), np.empty(BLOCK)


@inner_kernel
def score_block(
    terms: Array, tables: Array, bins: Array, start: int, size: int, members: Array, scores: Array
) -> None:
    """Score the `size` rows that `members[0]` lists, counted from `start`.

    A term visits only its subgroup's rows, and a block of them stays in the processor's cache.
    """
    members[0, BLOCK] = size
    for row in members[0, :size]:
        scores[row] = 0
    for t in range(len(terms)):
        table, column = tables[terms[t, TABLE] :], bins[terms[t, PREDICTOR], start:]
        rows, opened = members[terms[t, WITHIN]], members[terms[t, OPENS]]
        if not terms[t, OPENS]:
            for place in range(rows[BLOCK]):
                scores[rows[place]] += table[column[rows[place]]]
            continue
        count = 0
        for place in range(rows[BLOCK]):
            opened[count] = rows[place]
            count += table[column[rows[place]]] != 0
        opened[BLOCK] = count
