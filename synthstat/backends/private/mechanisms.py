"""What each private method asks of the curator. Their budgets are shares of its allowance."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from synthstat.backends.private.graphical_model import Estimate, nearest_counts
from synthstat.backends.private.network import cells_in_model
from synthstat.core.errors import PlanError
from synthstat.core.notes import Note, caution
from synthstat.core.sampling import in_proportion
from synthstat.core.types import Array, Name, Progress, Rng
from synthstat.methods.neural import neural_module
from synthstat.methods.neural.drawing import Generator
from synthstat.methods.private import DPGAN
from synthstat.privacy.axes import MOST_CELLS, Axis, as_declared
from synthstat.privacy.curator import Candidate, Clique, Curator, Measurement, estimated_rows

Axes: TypeAlias = Mapping[Name, Axis]

SHARE_FOR_ROWS = 0.05
_SHARE_FOR_CHOICE = 0.1
_ROUNDS_PER_COLUMN = 8
_ANNEALING = 2  # the factor by which a round that told nothing raises the cost of the next
_ROUGH_STEPS, _FINAL_STEPS = 100, 2000
_CLEAR = 4  # the standard deviations of noise by which a count of gaps must exceed 0
_NOTABLE_NOISE = 0.05  # as a share of the rows
_FEWER_CELLS = "Use fewer columns, levels or bins, or `methods.MST`."


class Source(Protocol):
    def draw(self, size: int, rng: Rng) -> Array:
        """Draw classes, by column and row."""


class _Table(NamedTuple):
    weights: Array

    def draw(self, size: int, rng: Rng) -> Array:
        cells = rng.permutation(in_proportion(self.weights.ravel(), size, rng))
        return np.array(np.unravel_index(cells, self.weights.shape))


class _Generated(NamedTuple):
    generator: Generator

    def draw(self, size: int, rng: Rng) -> Array:
        return self.generator.draw(np.zeros((size, 0), np.int64), rng).T


class Model(NamedTuple):
    """This is all that is kept of the data."""

    axes: Axes
    rows: float
    source: "Source"
    notes: tuple[Note, ...] = ()


class DrownedError(PlanError):
    """The histogram was given up, when only its number of rows had been measured."""


def histogram(curator: Curator, scales: int, with_bins: Callable[[int], Axes]) -> Model:
    """The rule for binning the `scales` continuous columns needs the rows, so it pays for them."""
    rows = curator.measure((), SHARE_FOR_ROWS * curator.allowance)
    if scales:
        bins = max(1, round(estimated_rows([rows]) ** (1 / (2 + scales))))
        while math.prod(axis.size for axis in with_bins(bins).values()) > MOST_CELLS:
            bins -= 1
        curator.classify(with_bins(bins))
    _refuse_if_drowned(curator, rows)
    table = curator.measure(tuple(range(len(curator.sizes))), curator.left)
    axes, table = _without_unseen_gaps(curator.axes, table)
    total = estimated_rows([rows, table])
    weights = nearest_counts(table.counts, total)

    # Noise is symmetric, so what it took from empty cells shows what it gave to others.
    shift = table.counts.max() - weights.max()
    invented = (-table.counts - shift).clip(min=0).sum() / total
    message = (
        f"About {min(invented, 1):.0%} of the synthetic rows come from noise in empty cells, which "
        f"blurs every table. {_FEWER_CELLS}"
    )
    notes = (caution(None, "noisy_histogram", message),) if invented > _NOTABLE_NOISE else ()
    return Model(axes, total, _Table(weights), notes)


def _refuse_if_drowned(curator: Curator, rows: Measurement) -> None:
    """Refuse if the positive noise in the cells is all but sure to outnumber the rows."""
    cells = math.prod(axis.size for axis in as_declared(curator.axes).values())
    ratio = math.exp(-curator.left)
    noise = cells * ratio / (1 - ratio**2)
    if noise > estimated_rows([rows]) + 2 * math.sqrt(rows.variance):
        raise DrownedError(
            f"Noise would drown the histogram: it would put about {noise:,.0f} rows into its "
            f"{cells:,} cells, which is more than the table has. {_FEWER_CELLS} "
            f"This attempt spent {SHARE_FOR_ROWS:.0%} of epsilon, to count the rows."
        )


def _without_unseen_gaps(axes: Axes, table: Measurement) -> tuple[Axes, Measurement]:
    """Cut off the provisional gaps that are only noise, each of which sharpens the next test."""
    axes, counts = dict(axes), table.counts
    doubtful = {i: name for i, (name, axis) in enumerate(axes.items()) if axis.is_provisional}
    while doubtful:
        evidence = {i: _evidence(counts.take(-1, i), table.variance) for i in doubtful}
        weakest = min(evidence, key=evidence.__getitem__)
        if evidence[weakest] > _CLEAR:
            break
        name, counts = doubtful.pop(weakest), np.delete(counts, -1, weakest)
        axes[name] = axes[name].as_declared()
    return axes, table._replace(counts=counts)


def _evidence(gaps: Array, variance: float) -> float:
    """Count the standard deviations by which these cells hold more than one row in all."""
    return float((gaps.sum() - 1) / math.sqrt(gaps.size * variance))


def gan(curator: Curator, method: DPGAN, progress: Progress) -> Model:
    """The curator's whole allowance goes to counting the rows, and the rest to the training."""
    module, rows = neural_module("private_gan"), estimated_rows([curator.measure((), curator.left)])
    budget = (1 - SHARE_FOR_ROWS) * method.epsilon, method.delta
    noise = module.noise_multiplier(*budget, module.sampling_rate(rows), method.steps)
    options = method.steps, method.width, method.device
    generator = module.train(curator.classes.T, curator.sizes, rows, noise, options, progress)
    return Model(curator.axes, rows, _Generated(generator))


def mst(curator: Curator, progress: Progress) -> Model:
    """Spend a third each on the margins, on choosing a spanning tree, and on the tree's tables."""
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
    return Model(curator.axes, estimate.rows, estimate.network)


def aim(curator: Curator, workload: Iterable[Clique], max_cells: int, progress: Progress) -> Model:
    """Choose, measure and refit, spending more on each round once rounds stop telling anything."""
    cost = curator.allowance / (_ROUNDS_PER_COLUMN * len(curator.sizes))
    estimate, is_last = _from_margins(curator, (1 - _SHARE_FOR_CHOICE) * cost), False
    weights = _relevance(list(workload), curator.sizes, max_cells)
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
            cost *= _ANNEALING
        progress("fit", round(100 * used), 100)
    return Model(curator.axes, estimate.rows, estimate.network)


def _from_margins(curator: Curator, cost: float) -> Estimate:
    """Measure each column, and fill its provisional gaps if noise could explain their count."""
    margins = []
    for position, axis in enumerate(list(curator.axes.values())):
        counts, variance = curator.measure((position,), cost)
        if axis.is_provisional and _evidence(counts[-1:], variance) <= _CLEAR:
            counts = counts[:-1]
            total = max(counts.sum(), 1)
            curator.fill_gaps(position, nearest_counts(counts, total) / total)
        margins.append(Measurement(counts, variance))
    return Estimate(curator.sizes, margins)


def _candidate(estimate: Estimate, clique: Clique, weight: int, cost: float) -> Candidate:
    """A table is worth measuring as far as its error exceeds the noise that it would get."""
    counts = estimate.counts(clique)
    return Candidate(clique, counts, weight, _expected_noise(counts, cost))


def _expected_noise(table: Array, cost: float) -> float:
    """Give the L1 norm of Gaussian noise with variance 1 / (2 cost)."""
    return table.size / math.sqrt(math.pi * cost)


def _relevance(workload: Sequence[Clique], sizes: Sequence[int], most: int) -> dict[Clique, int]:
    """Weigh the workload's tables, and their margins, by their overlap with the workload."""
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
