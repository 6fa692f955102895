"""What each private method asks of the curator. Their budgets are shares of its allowance."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from synthstat.backends.private.graphical_model import Estimate
from synthstat.backends.private.network import cells_in_model
from synthstat.core.sampling import in_proportion
from synthstat.core.types import Array, Name, Progress, Rng
from synthstat.privacy.axes import MOST_CELLS, Axis
from synthstat.privacy.curator import Candidate, Clique, Curator, estimated_rows

Axes: TypeAlias = Mapping[Name, Axis]

_SHARE_FOR_ROWS = 0.05
_SHARE_FOR_CHOICE = 0.1
_ROUNDS_PER_COLUMN = 16
_ROUGH_STEPS, _FINAL_STEPS = 500, 5000


class Model(NamedTuple):
    """All that is kept of the data."""

    axes: Axes
    rows: float
    draw: Callable[[int, Rng], Array]  # classes by column and row


def histogram(curator: Curator, scales: int, with_bins: Callable[[int], Axes]) -> Model:
    """The rule for binning the `scales` continuous columns needs the rows, so it pays for them."""
    rows = curator.measure((), _SHARE_FOR_ROWS * curator.allowance)
    if scales:
        bins = max(1, round(estimated_rows([rows]) ** (1 / (2 + scales))))
        while math.prod(axis.size for axis in with_bins(bins).values()) > MOST_CELLS:
            bins -= 1
        curator.classify(with_bins(bins))
    table = curator.measure(tuple(range(len(curator.sizes))), curator.left)
    weights = table.counts.clip(min=0) if table.counts.max() > 0 else np.ones(curator.sizes)

    def draw(size: int, rng: Rng) -> Array:
        cells = rng.permutation(in_proportion(weights.ravel(), size, rng))
        return np.array(np.unravel_index(cells, weights.shape))

    return Model(curator.axes, estimated_rows([rows, table]), draw)


def mst(curator: Curator, progress: Progress) -> Model:
    """A third each for the margins, for choosing a spanning tree, and for the tree's tables."""
    width = len(curator.sizes)
    third = curator.allowance / (3 if width > 1 else 1)
    estimate = _from_margins(curator, third / width)
    cost = third / max(1, width - 1)
    pairs = [_candidate(estimate, pair, 1, cost) for pair in combinations(range(width), 2)]
    component = np.arange(width)
    for done in range(1, width):
        bridges = [c for c in pairs if component[c.clique[0]] != component[c.clique[1]]]
        a, b = chosen = curator.select(bridges, cost)
        component[component == component[a]] = component[b]
        estimate.add(chosen, curator.measure(chosen, cost))
        progress("fit", done, width)
    if width > 1:
        estimate.fit(_FINAL_STEPS)
    return Model(curator.axes, estimate.rows, estimate.network.draw)


def aim(curator: Curator, workload: Iterable[Clique], max_cells: int, progress: Progress) -> Model:
    """Choose, measure and refit, spending more on each round once rounds stop telling anything."""
    weights = _relevance(list(workload), curator.sizes, max_cells)
    cost = curator.allowance / (_ROUNDS_PER_COLUMN * len(curator.sizes))
    estimate, is_last = _from_margins(curator, (1 - _SHARE_FOR_CHOICE) * cost), False
    while not is_last:
        if is_last := curator.left < 2 * cost:
            cost = curator.left
        used = 1 - (curator.left - cost) / curator.allowance
        for_table = (1 - _SHARE_FOR_CHOICE) * cost
        candidates = [
            _candidate(estimate, clique, weight, for_table)
            for clique, weight in weights.items()
            if _has_room(curator.sizes, list(estimate.measured), clique, used * max_cells)
        ]
        chosen = curator.select(candidates, _SHARE_FOR_CHOICE * cost)
        before = estimate.counts(chosen)
        estimate.add(chosen, curator.measure(chosen, for_table))
        estimate.fit(_FINAL_STEPS if is_last else _ROUGH_STEPS)
        if np.abs(estimate.counts(chosen) - before).sum() <= _expected_noise(before, for_table):
            cost *= 4
        progress("fit", round(100 * used), 100)
    return Model(curator.axes, estimate.rows, estimate.network.draw)


def _from_margins(curator: Curator, cost: float) -> Estimate:
    return Estimate(curator.sizes, [curator.measure((i,), cost) for i in range(len(curator.sizes))])


def _candidate(estimate: Estimate, clique: Clique, weight: int, cost: float) -> Candidate:
    """A table is worth measuring as far as its error exceeds the noise that it would get."""
    counts = estimate.counts(clique)
    return Candidate(clique, counts, weight, _expected_noise(counts, cost))


def _expected_noise(table: Array, cost: float) -> float:
    """The L1 norm of Gaussian noise with variance 1 / (2 cost)."""
    return table.size / math.sqrt(math.pi * cost)


def _relevance(workload: Sequence[Clique], sizes: Sequence[int], most: int) -> dict[Clique, int]:
    """The workload's tables and their margins, each weighted by its overlap with the workload."""
    uses = Counter(column for table in workload for column in table)
    parts = {
        part
        for table in workload
        for ways in range(1, len(table) + 1)
        for part in combinations(table, ways)
        if ways == 1 or math.prod(sizes[i] for i in part) <= min(most, MOST_CELLS)
    }
    return {part: sum(uses[column] for column in part) for part in sorted(parts)}


def _has_room(sizes: Sequence[int], measured: list[Clique], new: Clique, cells: float) -> bool:
    is_covered = any(set(new) <= set(clique) for clique in measured)
    return is_covered or cells_in_model(sizes, [*measured, new]) <= cells
