"""Send new rows down a grown tree to their leaves."""

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import inner_kernel
from synthstat.kernels.trees.nodes import COLUMN, LAST_BIT, LEFT, RIGHT, SEEN, SIZE, THRESHOLD


@inner_kernel
def route(
    nodes: Matrix[np.uint32],
    levels: Vector[np.uint32],
    codes: Matrix[np.uint32],
    rows: Vector[np.uint32],
    uniforms: Vector[np.float64],
    leaves: Vector[np.uint32],
    going: Vector[np.uint32],
) -> None:
    """Fill `leaves`, which starts as zeros, and leave a uniform number for the draw within each.

    As many rows as `going` holds take each step together, so that their reads overlap.
    """
    for first in range(0, len(rows) if nodes[0, LEFT] else 0, len(going)):
        count = min(len(going), len(rows) - first)
        for i in range(count):
            going[i] = first + i
        while count:
            for position in range(count):
                i = going[position]
                place = leaves[i]
                code = codes[nodes[place, COLUMN], rows[i]]
                bit = min(code, LAST_BIT)
                side = (code > nodes[place, THRESHOLD]) | (nodes[place, RIGHT] >> bit & 1)
                if not nodes[place, SEEN] >> bit & 1:
                    side = _unusual_side(nodes, place, levels, code, uniforms, i)
                leaves[i] = nodes[place, LEFT] + side
            still = 0
            for position in range(count):  # apart, or each step would wait for the one before
                going[still] = i = going[position]
                still += nodes[leaves[i], LEFT] != 0
            count = still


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
