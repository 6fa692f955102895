"""The graphical model that fits noisy tables best (McKenna, Sheldon and Miklau 2019).

It minimises the squared errors of the model's tables, each weighted by its precision, by mirror
descent with momentum. It never sees the data.
"""

from collections.abc import Callable, Sequence

import numpy as np

from synthstat.backends.private.network import Elimination, Network
from synthstat.core.types import Array
from synthstat.privacy.curator import Clique, Measurement, estimated_rows

_LEAST_COUNT = 0.01
_BOLDNESS = 4  # times the step that is always safe
_GROWTH = 1.05  # of the step, while the loss falls
_PATIENCE = 20
_SETTLED = 1  # a fall in the loss, which is half a chi-squared, that is not worth going on for


class Estimate:
    """Gathers measurements. After `fit`, `network` and `rows` take account of them all."""

    def __init__(self, sizes: Sequence[int], margins: Sequence[Measurement]) -> None:
        """It starts from the one-way `margins`, with the columns independent."""
        self._sizes = tuple(sizes)
        self.measured: dict[Clique, Measurement] = {(i,): m for i, m in enumerate(margins)}
        self.rows = estimated_rows(margins)
        self._potentials = {
            clique: np.log(nearest_counts(m.counts, self.rows).clip(min=_LEAST_COUNT))
            for clique, m in self.measured.items()
        }
        self.network = Network(sizes, self._potentials)

    def counts(self, clique: Clique) -> Array:
        return self.rows * self.network.shares(clique)

    def add(self, clique: Clique, new: Measurement) -> None:
        """A table that is measured again gets the mean, weighted by precision."""
        if old := self.measured.get(clique):
            share = old.variance / (old.variance + new.variance)
            new = Measurement(old.counts + share * (new.counts - old.counts), share * new.variance)
        self.measured[clique] = new
        self._potentials.setdefault(clique, np.zeros(new.counts.shape))

    def fit(self, most_steps: int) -> None:
        tables = list(self.measured.values())
        self.rows = estimated_rows(tables)
        model = Elimination(self._sizes, list(self.measured))
        noisy = model.joined([m.counts for m in tables])
        precision = model.joined([np.full(m.counts.shape, 1 / m.variance) for m in tables])

        def loss_and_slope(potentials: Array) -> tuple[float, Array]:
            errors = self.rows * model.shares(potentials) - noisy
            return float(errors**2 @ precision / 2), errors * precision

        start = model.joined([self._potentials[clique] for clique in self.measured])
        step = _BOLDNESS / (self.rows * sum(1 / m.variance for m in tables))
        self._potentials = model.split(_descend(loss_and_slope, start, step, most_steps))
        self.network = Network(self._sizes, self._potentials)


def _descend(
    loss_and_slope: Callable[[Array], tuple[float, Array]], best: Array, step: float, most: int
) -> Array:
    """Use Nesterov's momentum, and start afresh with a shorter step whenever the loss rises."""
    (least, slope), plain, run, earlier = loss_and_slope(best), best, 0, np.inf
    for done in range(most):
        if done % _PATIENCE == 0:
            if earlier - least < _SETTLED:
                break
            earlier = least
        stepped = best - step * slope
        trial = stepped + run / (run + 3) * (stepped - plain)
        loss, new_slope = loss_and_slope(trial)
        if loss < least:
            best, plain, least, slope = trial, stepped, loss, new_slope
            run, step = run + 1, step * _GROWTH
        else:
            run, step = 0, step / 2
    return best


def nearest_counts(noisy: Array, total: float) -> Array:
    """Find, by least squares, the counts from 0 up that have this total."""
    shifts = (np.sort(noisy, None)[::-1].cumsum() - total) / np.arange(1, noisy.size + 1)
    return (noisy - shifts.max()).clip(min=0)
