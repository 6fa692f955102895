"""Allow only the cuts that leave enough people on each side, where a person has many rows.

People are counted as Kish counts a weighted sample: the square of the rows, over the sum of the
squares of each person's rows. That is their number if all have as many rows, and less if one
would dominate the leaf.
"""

from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.arrays import Vector
from synthstat.kernels.compiler import inner_kernel
from synthstat.kernels.trees.problem import Problem
from synthstat.kernels.trees.split import Line
from synthstat.kernels.trees.tally import Tally


class Crowd(NamedTuple):
    rows_of: Vector[np.int64]  # by unit; zero between uses
    in_line: Vector[np.int64]  # the unit of each row, group by group
    next_place: Vector[np.int64]  # by code


def allocate_crowd(problem: Problem, n_rows: int, n_codes: int) -> Crowd:
    sizes = (n_rows, n_codes) if problem.n_units else (0, 0)
    return Crowd(np.zeros(problem.n_units, np.int64), *(np.empty(n, np.int64) for n in sizes))


@inner_kernel
def count_people(units: Array, rows: Array, crowd: Crowd) -> int:
    people = 0
    for row in rows:
        people += crowd.rows_of[units[row]] == 0
        crowd.rows_of[units[row]] = 1
    for row in rows:
        crowd.rows_of[units[row]] = 0
    return people


@inner_kernel
def smaller_side(tally: Tally, line: Line, cut: int, size: int) -> int:
    left = 0
    for position in range(cut):
        left += int(tally.size[line.order[position]])
    return min(left, size - left)


@inner_kernel
def close_thin_cuts(
    codes: Array,
    units: Array,
    rows: Array,
    tally: Tally,
    groups: int,
    least: int,
    ample: int,
    line: Line,
    crowd: Crowd,
) -> None:
    """Set `line.is_closed` after each group that has fewer than `least` people on either side.

    A side with `ample` rows has enough people, whoever they are.
    """
    place = 0
    for position in range(groups):
        crowd.next_place[tally.code[line.order[position]]] = place
        place += int(tally.size[line.order[position]])
    for row in rows:
        crowd.in_line[crowd.next_place[codes[row]]] = units[row]
        crowd.next_place[codes[row]] += 1
    for backwards in range(2):
        passed, squares = 0, 0.0
        for step in range(groups - 1):
            position = groups - 1 - step if backwards else step
            size = int(tally.size[line.order[position]])
            if passed + size >= ample:
                break
            for _ in range(size):
                unit = crowd.in_line[len(rows) - 1 - passed if backwards else passed]
                squares += 2 * crowd.rows_of[unit] + 1
                crowd.rows_of[unit] += 1
                passed += 1
            if passed * passed < least * squares:
                line.is_closed[position - backwards] = True
        for i in range(passed):
            crowd.rows_of[crowd.in_line[len(rows) - 1 - i if backwards else i]] = 0
