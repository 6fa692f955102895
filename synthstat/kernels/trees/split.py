"""Find the best split of one tally: put its groups in a line, then try every cut."""

from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.arrays import Vector
from synthstat.kernels.compiler import inlined_kernel
from synthstat.kernels.sorting import argsort
from synthstat.kernels.trees.tally import Tally

_POWER_ITERATIONS = 6
_START = np.sin(1.0 + np.arange(64) ** 2)  # a direction that favours no class
_ANY_MASS = 10  # times `minbucket`: so many light rows are a real group, and no chance run
TIE = 1e-10  # gains closer than this share are equal, and the first wins


class Line(NamedTuple):
    """The groups of a tally in the order in which they are cut, and the space to find it."""

    order: Vector[np.uint32]
    score: Vector[np.float64]  # by group
    by_class: Vector[np.float64]
    is_closed: Vector[np.bool]  # by position: whether no cut may follow it


def allocate_line(tally: Tally, n_classes: int) -> Line:
    groups = len(tally.code)
    by_class = np.zeros(max(n_classes, 1))
    return Line(np.zeros(groups, np.uint32), np.zeros(groups), by_class, np.zeros(groups, bool))


@inlined_kernel
def line_up(tally: Tally, groups: int, total: Array, ordered: bool, line: Line) -> None:
    """Keep ordered codes in order; sort levels by mean, or along their class shares.

    Sorting by the mean is exact for a number or two classes (Breiman et al. 1984). For more, the
    first principal direction of the shares is a close heuristic (Coppersmith et al. 1999).
    """
    for group in range(groups):
        line.order[group], line.is_closed[group] = group, False
    if ordered or groups <= 2:
        return
    direction = line.by_class[: len(total)]
    for label in range(len(total)):
        direction[label] = _START[label] if label < len(_START) else 0.5 / label
    _project(tally, groups, direction, line.score)
    if len(total) > 2:
        for _ in range(_POWER_ITERATIONS):
            _turn_towards_spread(tally, groups, line.score, direction)
            _project(tally, groups, direction, line.score)
    argsort(line.score, line.order[:groups])


@inlined_kernel
def _project(tally: Tally, groups: int, direction: Array, score: Array) -> None:
    for group in range(groups):
        along = 0.0
        for cell in range(tally.first_cell[group], tally.first_cell[group + 1]):
            along += tally.cell_amount[cell] * direction[tally.cell_label[cell]]
        score[group] = along / tally.mass[group]


@inlined_kernel
def _turn_towards_spread(tally: Tally, groups: int, score: Array, direction: Array) -> None:
    """One step of power iteration on the size-weighted covariance of the class shares."""
    mean, mass = 0.0, 0.0
    for group in range(groups):
        mean += score[group] * tally.mass[group]
        mass += tally.mass[group]
    for label in range(len(direction)):
        direction[label] = 0.0
    for group in range(groups):
        deviation = (score[group] - mean / mass) / mass
        for cell in range(tally.first_cell[group], tally.first_cell[group + 1]):
            direction[tally.cell_label[cell]] += tally.cell_amount[cell] * deviation


@inlined_kernel
def best_cut(
    tally: Tally,
    groups: int,
    total: Array,
    size: int,
    mass: float,
    minbucket: int,
    least_mass: float,
    line: Line,
) -> tuple[float, int]:
    """The largest fall in impurity, and how many groups go left for it; 0 if none is allowed.

    A chance run of light rows would take more than its share of new rows, hence `least_mass`.
    """
    left, parent = line.by_class, 0.0
    for label in range(len(total)):
        left[label] = 0.0
        parent += total[label] ** 2
    left_size, left_mass, left_squares, right_squares = 0.0, 0.0, 0.0, parent
    best_gain, best = 0.0, 0
    for position in range(groups - 1):
        group = line.order[position]
        left_size += tally.size[group]
        left_mass += tally.mass[group]
        if size - left_size < minbucket:
            break
        for cell in range(tally.first_cell[group], tally.first_cell[group + 1]):
            label, amount = tally.cell_label[cell], tally.cell_amount[cell]
            left_squares += amount * (2 * left[label] + amount)
            right_squares -= amount * (2 * (total[label] - left[label]) - amount)
            left[label] += amount
        is_light = (left_mass < least_mass and left_size < _ANY_MASS * minbucket) or (
            mass - left_mass < least_mass and size - left_size < _ANY_MASS * minbucket
        )
        if left_size >= minbucket and not is_light and not line.is_closed[position]:
            gain = left_squares / left_mass + right_squares / (mass - left_mass) - parent / mass
            if gain > best_gain * (1 + TIE):
                best_gain, best = gain, position + 1
    return best_gain, best
