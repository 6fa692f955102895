"""Send new rows down a grown tree to their leaves."""

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import inner_kernel
from synthstat.kernels.trees.nodes import (
    COLUMN,
    LAST_BIT,
    LEFT,
    RIGHT,
    SEEN,
    SIZE,
    START,
    THRESHOLD,
)


@inner_kernel
def route(
    nodes: Matrix[np.uint32],
    levels: Vector[np.uint32],
    codes: Matrix[np.uint32],
    rows: Vector[np.uint32],
    uniforms: Vector[np.float64],
    starts: Vector[np.int64],
    sizes: Vector[np.int64],
    space: Matrix[np.uint32],
) -> None:
    """Fill in where each row's leaf starts and its size, and leave a uniform number to draw in it.

    As many rows as `space` has columns take each step together, so that their reads overlap.
    """
    going, places = space[0], space[1]
    for first in range(0, len(rows), len(going)):
        batch, draws = rows[first : first + len(going)], uniforms[first:]
        for i in range(len(batch)):
            going[i], places[i] = i, 0
        count = len(batch) if nodes[0, LEFT] else 0
        while count:
            for i in going[:count]:
                place = places[i]
                code = codes[nodes[place, COLUMN], batch[i]]
                bit = min(code, LAST_BIT)
                side = (code > nodes[place, THRESHOLD]) | (nodes[place, RIGHT] >> bit & 1)
                if not nodes[place, SEEN] >> bit & 1:
                    side = _unusual_side(nodes, place, levels, code, draws, i)
                places[i] = nodes[place, LEFT] + side
            still = 0
            for i in going[:count]:  # apart, or each step would wait for the one before
                going[np.uint64(still)] = i
                still += nodes[places[i], LEFT] != 0
            count = still
        for i in range(len(batch)):
            starts[first + i], sizes[first + i] = nodes[places[i], START], nodes[places[i], SIZE]


@inner_kernel
def _unusual_side(
    nodes: Array, place: int, levels: Array, code: int, uniforms: Array, i: int
) -> int:
    """A level that no training row at the node had goes to either side, in proportion to their
    sizes, so the predictors further down still count."""
    node = nodes[place]
    side = -1 if node[SEEN] else _side_of_level(levels[node[THRESHOLD] : node[RIGHT]], code)
    if side < 0:
        share, uniform = nodes[node[LEFT], SIZE] / node[SIZE], uniforms[i]
        side = int(uniform >= share)
        # What is left of the number is again uniform, and serves the next choice.
        uniforms[i] = (uniform - share) / (1 - share) if side else uniform / share
    return side


@inner_kernel
def _side_of_level(split: Array, code: int) -> int:
    low, span = 0, len(split)
    while span > 1:
        half = span // 2
        low += half * (split[low + half] >> 1 <= code)
        span -= half
    return int(split[low] & 1) if split[low] >> 1 == code else -1
