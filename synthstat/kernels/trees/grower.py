"""Drive the kernel that grows a tree, and share the branches of a large one among threads."""

from typing import NamedTuple

import numpy as np

from synthstat.core.parallel.threads import in_slices, stop_if_cancelled
from synthstat.core.types import Array, Rng
from synthstat.kernels.trees.block import allocate_block, gather, rows_in_cache, scatter
from synthstat.kernels.trees.crowds import allocate_crowd
from synthstat.kernels.trees.grow import KEPT, Progress, Workspace, grow
from synthstat.kernels.trees.nodes import N_FIELDS, SIZE, START, renumber
from synthstat.kernels.trees.problem import Limits, Problem
from synthstat.kernels.trees.split import allocate_line
from synthstat.kernels.trees.sums import allocate_sums
from synthstat.kernels.trees.tally import allocate

# The size of a branch must not follow the number of threads, lest the tree do.
_BRANCH_ROWS, _BRANCH_CELLS = 200_000, 8_000_000
_SCREENED_SHARE = 2
_SEEDS = (1, 2**31 - 1)


class Grown(NamedTuple):
    nodes: Array
    levels: Array
    least_gain: float


def grow_nodes(problem: Problem, rows: Array, limits: Limits, rng: Rng) -> Grown:
    """Rearrange `rows` leaf by leaf. A large tree is a trunk, with a branch on each of its tips."""
    seed = rng.integers(*_SEEDS, size=1)[0]
    if problem.n_units:
        problem = problem._replace(largest_unit=int(np.bincount(problem.units.take(rows)).max()))
    if limits.mincriterion < 0 and limits.mtry >= len(problem.columns) > 2 * KEPT:
        limits = limits._replace(screened_rows=len(rows) // _SCREENED_SHARE)
    most = min(_BRANCH_ROWS, _BRANCH_CELLS // (len(problem.columns) + 1))
    if len(rows) <= max(most, _BRANCH_ROWS) or limits.minsplit > most:
        return _Grower(problem, len(rows), limits).grow(rows, seed)
    trunk = _Grower(problem, len(rows), limits._replace(minsplit=most + 1)).grow(rows, seed)
    starts, sizes = trunk.nodes[:, START], trunk.nodes[:, SIZE]
    tips = np.flatnonzero((limits.minsplit <= sizes) & (sizes <= most))
    seeds, branches = rng.integers(*_SEEDS, size=len(sizes)), dict[int, Grown]()

    def grow_branches(part: slice) -> None:
        copy = allocate_block(problem, most)
        grower = _Grower(copy.problem, most, limits)
        for tip in tips[(part.start <= starts[tips]) & (starts[tips] < part.stop)]:
            members = rows[starts[tip] :][: sizes[tip]]
            gather(problem, members, problem.columns, copy)
            branches[tip] = grower.grow(copy.rows[: len(members)], seeds[tip], trunk.least_gain)
            scatter(copy, members)

    in_slices(grow_branches, len(rows))
    return _grafted(trunk, branches)


def _grafted(trunk: Grown, branches: dict[int, Grown]) -> Grown:
    """The root of each branch takes the place of its tip, and the other nodes go to the end."""
    nodes, levels = [trunk.nodes], [trunk.levels]
    n_nodes, n_levels = len(trunk.nodes), len(trunk.levels)
    for tip, branch in sorted(branches.items()):
        renumber(branch.nodes, trunk.nodes[tip, START], n_nodes - 1, n_levels)
        trunk.nodes[tip] = branch.nodes[0]
        nodes.append(branch.nodes[1:])
        levels.append(branch.levels)
        n_nodes, n_levels = n_nodes + len(nodes[-1]), n_levels + len(levels[-1])
    return Grown(np.concatenate(nodes), np.concatenate(levels), trunk.least_gain)


class _Grower:
    """The space in which one thread grows trees of at most `n_rows` rows, one after another."""

    def __init__(self, problem: Problem, n_rows: int, limits: Limits) -> None:
        self._problem, self._limits = problem, limits
        n_codes = int(problem.n_codes[problem.columns].max(initial=1))
        is_weighted, depth = len(problem.weights) > 0, n_rows.bit_length() + 1
        response, tally, scratch = allocate(n_rows, n_codes, problem.n_classes, is_weighted)
        self._work = Workspace(
            response,
            tally,
            scratch,
            line=allocate_line(tally, problem.n_classes),
            crowd=allocate_crowd(problem, n_rows, n_codes),
            levels=np.zeros_like(tally.code),
            side=np.zeros(n_codes, np.uint8),
            spare_rows=np.empty(n_rows, np.uint32),
            random=np.zeros(1, np.int64),
            sums=allocate_sums(problem, limits, n_rows),
            block=allocate_block(problem, rows_in_cache(problem)),
            waiting=np.zeros(depth, np.int64),
            candidates=np.zeros((depth, len(problem.columns)), np.int64),
            gains=np.zeros(len(problem.columns)),
        )

    def grow(self, rows: Array, seed: int, least_gain: float = -1.0) -> Grown:
        problem, limits, work = self._problem, self._limits, self._work
        work.waiting[0], work.candidates[0], work.random[0] = 0, problem.columns, seed
        nodes = np.zeros((2 * (len(rows) // limits.minbucket) + 1, N_FIELDS), np.uint32)
        nodes[0, SIZE] = len(rows)
        levels, progress = np.zeros(0, np.uint32), Progress(least_gain=least_gain)
        while progress.top >= 0:
            stop_if_cancelled()
            if progress.n_levels + len(work.levels) > len(levels):
                levels = np.resize(levels, 2 * (len(levels) + len(work.levels)))
            progress = grow(problem, rows, limits, work, nodes, levels, progress)
        nodes, levels = nodes[: progress.n_nodes], levels[: progress.n_levels]
        return Grown(nodes.copy(), levels.copy(), progress.least_gain)
