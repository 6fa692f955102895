"""Grow a tree depth first, rearranging the rows so that each node is a run of them."""

from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import inlined_kernel, inner_kernel
from synthstat.kernels.trees.block import Block, gather, scatter
from synthstat.kernels.trees.crowds import Crowd, close_thin_cuts, count_people, smaller_side
from synthstat.kernels.trees.independence import (
    effective_size,
    evidence,
    is_significant,
    standardise,
)
from synthstat.kernels.trees.nodes import COLUMN, LEFT, SIZE, START, store_split
from synthstat.kernels.trees.problem import Limits, Problem
from synthstat.kernels.trees.split import TIE, Line, best_cut, line_up
from synthstat.kernels.trees.sums import Sums, count, hand_down, tally_sums
from synthstat.kernels.trees.tally import (
    Response,
    Scratch,
    Tally,
    describe_classes,
    describe_numbers,
    tally_rows,
    weigh_groups,
)

KEPT = 24  # predictors, where a wide table is screened
_SMALL_NODE = 300  # rows. Such nodes are many, and have few splits to come, so they keep half
_STEPS_PER_CALL = 20_000_000  # rows times predictors: a fraction of a second


class Workspace(NamedTuple):
    response: Response
    tally: Tally
    scratch: Scratch
    line: Line
    crowd: Crowd
    levels: Vector[np.uint32]  # the best split so far, in the form of an unordered split
    side: Vector[np.uint8]  # by code
    spare_rows: Vector[np.uint32]
    random: Vector[np.int64]  # the state of a generator that only shuffles predictors
    sums: Sums
    block: Block
    waiting: Vector[np.int64]  # nodes. The smaller child is grown first, so at most log2(rows) wait
    candidates: Matrix[np.int64]  # for each of those, its predictors
    gains: Vector[np.float64]  # of each candidate, in the node at hand


class Progress(NamedTuple):
    n_nodes: int = 1
    n_levels: int = 0
    top: int = 0  # the last node that waits; -1 once the tree is grown
    copied: int = -1  # the node that the block holds
    copied_top: int = -1  # where that node waited
    least_gain: float = -1.0  # negative until the root has set it


@inner_kernel
def grow(
    problem: Problem,
    rows: Vector[np.uint32],
    limits: Limits,
    work: Workspace,
    nodes: Matrix[np.uint32],
    levels: Vector[np.uint32],
    progress: Progress,
) -> Progress:
    """Fill `nodes` and `levels`, and rearrange `rows`, for a while or until `levels` is full."""
    n_nodes, n_levels, top, copied, copied_top, least_gain = progress
    if least_gain < 0:
        least_gain = limits.cp * _describe(problem, rows, work.response)[1]
    if n_nodes == 1:
        count(problem, rows, problem.columns, len(rows), work.sums, 0)
    steps = 0
    while top >= 0 and steps < _STEPS_PER_CALL and n_levels + len(work.levels) <= len(levels):
        node, candidates = nodes[work.waiting[top]], work.candidates[top]
        members, here = rows[_run(node, 0)], problem
        if copied < 0 and limits.minsplit <= len(members) <= len(work.block.rows):
            gather(problem, members, candidates, work.block)
            copied, copied_top = work.waiting[top], top
        if copied >= 0:
            members = work.block.rows[_run(node, nodes[copied, START])]
            here = work.block.problem
        steps += (len(members) + 50) * (len(candidates) + 1)
        column, groups = _choose(here, members, top, limits, least_gain, work)
        if column >= 0:
            node[COLUMN], node[LEFT] = column, n_nodes
            split = work.levels[:groups]
            n_levels = store_split(node, split, problem.ordered[column], levels, n_levels)
            _branch(
                here,
                members,
                _partition(here.codes[column], members, split, work),
                top,
                work,
                nodes,
            )
            n_nodes, top = n_nodes + 2, top + 1
            continue
        top -= 1
        if top < copied_top:
            scatter(work.block, rows[_run(nodes[copied], 0)])
            copied, copied_top = -1, -1
    return Progress(n_nodes, n_levels, top, copied, copied_top, least_gain)


@inner_kernel
def _run(node: Array, offset: int) -> slice:
    start = np.int64(node[START]) - offset
    return slice(start, start + node[SIZE])


@inlined_kernel
def _branch(
    problem: Problem, rows: Array, n_left: int, top: int, work: Workspace, nodes: Array
) -> None:
    """Make the children of the node at the top, and let them wait in its place."""
    parent = nodes[work.waiting[top]]
    left, left_is_larger = np.int64(parent[LEFT]), 2 * n_left > len(rows)
    nodes[left, START], nodes[left, SIZE] = parent[START], n_left
    nodes[left + 1, START], nodes[left + 1, SIZE] = parent[START] + n_left, len(rows) - n_left
    work.waiting[top], work.waiting[top + 1] = left + (not left_is_larger), left + left_is_larger
    _copy(work.candidates[top], work.candidates[top + 1])
    smaller = rows[n_left:] if left_is_larger else rows[:n_left]
    hand_down(problem, smaller, len(rows) - len(smaller), work.candidates[top], work.sums, top)


@inner_kernel
def _describe(problem: Problem, rows: Array, response: Response) -> tuple[int, float]:
    if problem.n_classes:
        return describe_classes(problem.y, problem.weights, rows, response)
    return 1, describe_numbers(problem.y, problem.weights, rows, response)


@inlined_kernel
def _choose(
    problem: Problem,
    rows: Array,
    top: int,
    limits: Limits,
    least_gain: float,
    work: Workspace,
) -> tuple[int, int]:
    """The column to split on (-1 for a leaf) and the length of its split in `work.levels`.

    Candidates that prove constant are struck out (set to -1) for this node and those below it. So
    are those that vary too little to fill a leaf, unless their number counts in a test or a draw.
    """
    size, tally, line, candidates = len(rows), work.tally, work.line, work.candidates[top]
    if size < limits.minsplit:
        return -1, 0
    people = 0  # stands for many, of whom some may repeat
    if problem.n_units and size < limits.minsplit * problem.largest_unit:
        people = count_people(problem.units, rows, work.crowd)
        if people < limits.minsplit:
            return -1, 0
    has_repeats = problem.n_units and people < size
    n_classes, impurity = _describe(problem, rows, work.response)
    if impurity <= least_gain:
        return -1, 0
    testing = limits.mincriterion >= 0
    mass, effective = work.response.mass[0], 0.0
    if testing or len(problem.weights):
        effective = effective_size(problem.weights, rows, mass)
    if testing:
        standardise(work.response, size, n_classes, impurity)
    least_mass = limits.typical_rows * mass / effective if len(problem.weights) else 0.0
    least_gain = TIE if testing else max(least_gain, TIE * impurity)
    total, least = work.response.total[:n_classes], limits.minbucket
    ample = least * problem.largest_unit
    is_plain = not testing and limits.mtry >= len(candidates)
    if limits.mtry < len(candidates):
        _shuffle(candidates, work.random)
    best_merit, best_column, best_groups, tried = -np.inf, -1, 0, 0
    for i in range(len(candidates)):
        column, work.gains[i] = candidates[i], 0
        if column < 0 or (tried >= limits.mtry and best_column >= 0):
            continue
        codes, ordered = problem.codes[column], problem.ordered[column]
        if size >= work.sums.least_rows[column]:
            groups = tally_sums(problem, work.sums, top, column, work.response, n_classes, tally)
        else:
            groups = tally_rows(
                codes, problem.n_codes[column], rows, work.response, n_classes, tally, work.scratch
            )
        if groups < 2:
            candidates[i] = -1
            continue
        tried += 1
        if len(problem.weights):
            weigh_groups(codes, problem.weights, rows, groups, tally, work.scratch)
        line_up(tally, groups, total, ordered, line)
        gain, cut = best_cut(tally, groups, total, size, mass, least, least_mass, line)
        if not cut and is_plain and size - _largest(tally.size[:groups]) < least:
            candidates[i] = -1
        is_wanted = has_repeats and gain > least_gain and (testing or gain > best_merit)
        if is_wanted and smaller_side(tally, line, cut, size) < ample:
            close_thin_cuts(
                codes, problem.units, rows, tally, groups, least, ample, line, work.crowd
            )
            gain, cut = best_cut(tally, groups, total, size, mass, least, least_mass, line)
        merit = work.gains[i] = gain
        if testing:
            merit = evidence(tally, groups, total, effective, mass, ordered, line.by_class)
        if gain > least_gain and merit - TIE * abs(merit) > best_merit:
            best_merit, best_column, best_groups = merit, column, groups
            for position in range(groups):
                group = line.order[position]
                work.levels[group] = 2 * tally.code[group] + (position >= cut)
    if testing and not is_significant(best_merit, tried, limits.mincriterion):
        return -1, 0
    kept = KEPT // 2 if size <= _SMALL_NODE else KEPT
    if size <= limits.screened_rows and tried > kept:
        _strike_out_worst(candidates, work.gains, kept)
    return best_column, best_groups


@inner_kernel
def _largest(sizes: Array) -> float:
    largest = 0.0
    for size in sizes:
        largest = max(largest, size)
    return largest


@inner_kernel
def _strike_out_worst(candidates: Array, gains: Array, kept: int) -> None:
    """Of equally good ones the earlier is kept, as it would be chosen for the split."""
    for i in range(len(candidates)):
        better, j = 0, 0
        while candidates[i] >= 0 and j < len(candidates) and better < kept:
            better += gains[j] > gains[i] or (j < i and gains[j] == gains[i] > 0)
            j += 1
        if better == kept:
            candidates[i] = -1


@inlined_kernel
def _partition(codes: Array, rows: Array, split: Array, work: Workspace) -> int:
    """Move the rows that go left to the front, keeping their order so that reads stay local."""
    for level in split:
        work.side[level >> 1] = level & 1
    n_left, n_right = 0, 0
    for row in rows:
        side = work.side[codes[row]]
        rows[n_left] = work.spare_rows[n_right] = row
        n_left, n_right = n_left + 1 - side, n_right + side
    _copy(work.spare_rows[:n_right], rows[n_left:])
    return n_left


@inner_kernel
def _shuffle(items: Array, state: Array) -> None:
    for i in range(len(items) - 1, 0, -1):
        state[0] = state[0] * 48271 % 2147483647  # Park and Miller's generator
        j = state[0] % (i + 1)
        items[i], items[j] = items[j], items[i]


@inner_kernel
def _copy(source: Array, target: Array) -> None:
    """Slice assignment would do, but takes seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]
