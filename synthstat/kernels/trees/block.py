"""A compact copy of one node's rows, in which the whole tree below it is grown.

The rows of a small node lie far apart in a large table, where nearly every read misses the cache.
"""

from typing import NamedTuple

import numpy as np

from synthstat.kernels.arrays import Vector
from synthstat.kernels.compiler import inner_kernel
from synthstat.kernels.trees.problem import Problem

_CELLS = 1 << 17  # of codes: half a megabyte
_LEAST_ROWS = 1024


class Block(NamedTuple):
    problem: Problem
    rows: Vector[np.uint32]  # of the copy, as the tree rearranges them
    source: Vector[np.uint32]  # by row of the copy, its row in the table


def rows_in_cache(problem: Problem) -> int:
    """The size of a block for small nodes; 0 where the table itself fits in the cache."""
    size = max(_CELLS // (len(problem.columns) + 2), _LEAST_ROWS)
    return size if len(problem.y) > 2 * size else 0


def allocate_block(problem: Problem, size: int) -> Block:
    copy = problem._replace(
        codes=np.empty((len(problem.codes), size), np.uint32),
        y=np.empty(size),
        weights=np.empty(size if len(problem.weights) else 0),
        units=np.empty(size if problem.n_units else 0, np.int64),
    )
    return Block(copy, np.empty(size, np.uint32), np.empty(size, np.uint32))


@inner_kernel
def gather(
    problem: Problem, rows: Vector[np.uint32], candidates: Vector[np.int64], block: Block
) -> None:
    for i in range(len(rows)):
        block.rows[i], block.source[i], block.problem.y[i] = i, rows[i], problem.y[rows[i]]
        if len(problem.weights):
            block.problem.weights[i] = problem.weights[rows[i]]
        if problem.n_units:
            block.problem.units[i] = problem.units[rows[i]]
    for column in candidates:
        for i in range(len(rows) if column >= 0 else 0):
            block.problem.codes[column, i] = problem.codes[column, rows[i]]


@inner_kernel
def scatter(block: Block, rows: Vector[np.uint32]) -> None:
    """Give the table's rows the order that the copy's have reached."""
    for i in range(len(rows)):
        rows[i] = block.source[block.rows[i]]
