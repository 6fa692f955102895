"""What all the networks share: the encoded rows, the loop that trains, and the checks after it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from synthstat.core.data.codecs import Kind
from synthstat.core.errors import DataError, PlanError
from synthstat.core.notes import Note, caution
from synthstat.core.parallel.threads import PROGRESS, stop_if_cancelled
from synthstat.core.types import Array, Rng
from synthstat.methods.conditional.auto.features import Features
from synthstat.methods.neural.drawing import FromNoise, Generator, InTurn, NeuralSampler
from synthstat.methods.neural.encoding import Classes, basis
from synthstat.methods.neural.networks import Chance, Segments
from synthstat.methods.predictors import Predictors

Network = TypeVar("Network", bound=nn.Module)

_HELD_OUT, _MOST_HELD_OUT = 0.1, 5000
_LEAST_UNITS = 30
_LEAST_STEPS, _MOST_STEPS = 25, 200  # in an epoch
_WORTHWHILE = 0.003  # a smaller fall in the loss does more for an intruder than for a user
_MOST_CLASSES = 5000
_CALIBRATION, _SLACK = (5000, 5000, 10_000, 20_000), 30
_COLLAPSED = 0.5  # the distance between the shares of a column's real and drawn classes
_ONE_AT_A_TIME = threading.Lock()


def device_named(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, ImportError, RuntimeError, TypeError):
        raise PlanError(f'PyTorch cannot use the `device` {name!r} here. Try "cpu".') from None


@contextmanager
def on_device(name: str) -> Iterator[torch.device]:
    """PyTorch is held to one thread, so that a seed repeats whatever `n_jobs` is."""
    device = device_named(name)
    with _ONE_AT_A_TIME:
        before = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # tiny chances would slow every product
        try:
            yield device
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(before)


class Training:
    """The rows as `classes`, with the `given` predictors, split into `rows` and `held` ones."""

    def __init__(
        self, options: Any, x: Predictors, block: Predictors, chance: Chance, rng: Rng
    ) -> None:
        self.options, self.chance, self.rng = options, chance, rng
        self.columns, classes = zip(
            *(Classes.of(block, name, rng) for name in block.names), strict=True
        )
        self.features, axes = Features.fit(x)
        sizes, self.real = list(map(len, self.columns)), np.column_stack(classes)
        if sum(sizes) > _MOST_CLASSES:
            raise PlanError(f"Its columns have over {_MOST_CLASSES:,} classes. Give it fewer.")
        self.segments, self.known = (
            Segments(sizes, chance),
            Segments([len(a.position) for a in axes], chance),
        )
        self.bins = self.features.of(x).T.astype(np.int64)
        self.classes, self._given = chance.tensor(self.real), chance.tensor(self.bins)
        unit = np.unique(x.units, return_inverse=True)[1]
        if unit.max() + 1 < _LEAST_UNITS:
            raise DataError(f'A network needs {_LEAST_UNITS} people or more. Use "auto".')
        share = min(_HELD_OUT, _MOST_HELD_OUT / len(x))
        is_held = rng.permutation(unit.max() + 1)[unit] < max(share * (unit.max() + 1), 5)
        self.rows, self.held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        self.losses: list[tuple[float, float]] = []
        self.notes: list[Note] = []

    def given(self, rows: Array) -> Tensor:
        return self.known.one_hot(self._given[rows])

    def basis(self) -> Tensor:
        """Give the features of all classes, with a row for each class."""
        unordered = (
            len(c) if c.column.kind is Kind.CATEGORY else len(c.discrete) * bool(c.numbers)
            for c in self.columns
        )
        blocks = (basis(len(c), first) for c, first in zip(self.columns, unordered, strict=True))
        return torch.block_diag(*map(self.chance.tensor, blocks))  # type: ignore[no-untyped-call]

    def log_shares(self) -> Tensor:
        """A network that starts from these has the margins right at once."""
        counts = np.bincount(
            (self.real + self.segments.starts[:-1]).ravel(), None, self.segments.size
        )
        return self.chance.tensor(np.log((counts + 0.5) / len(self.real)))

    def calibrate(self, network: InTurn | FromNoise, real: Array) -> None:
        """Shift the logits until each column's drawn classes have the shares of the `real` ones."""
        starts, bias = network.starts, network.out[1]
        wanted = np.bincount((real + starts[:-1]).ravel(), None, starts[-1]) / len(real)
        for size in _CALIBRATION:
            given = self.bins[self.rng.integers(len(real), size=size)] + self.known.starts[:-1]
            drawn = np.bincount(
                (network.draw(given, self.rng) + starts[:-1]).ravel(), None, starts[-1]
            )
            # Small classes are hardly moved, since their exact counts would tell who is in them.
            slack = _SLACK / len(real) + 5 / size
            bias[: starts[-1]] += 0.7 * np.log((wanted + slack) / (drawn / size + slack))

    def run(
        self,
        network: Network,
        step: Callable[[Array], Tensor],
        held_out_loss: Callable[[Network], float],
        *,
        batch: int,
        patience: int,
        worthwhile: float = _WORTHWHILE,
    ) -> Network:
        """Take steps until the held-out loss has no `worthwhile` fall for `patience` epochs.

        What is judged, and returned at its best, is a running mean of the weights.
        """
        steps = int(np.clip(len(self.rows) // batch, _LEAST_STEPS, _MOST_STEPS))
        mean, best, deadline = (
            deepcopy(network),
            network,
            time.monotonic() + self.options.max_seconds,
        )
        pairs = list(zip(mean.parameters(), network.parameters(), strict=True))
        lowest, since = np.inf, 0
        for epoch in range(self.options.epochs):
            total = 0.0
            for number, rows in enumerate(self.rng.choice(self.rows, (steps, batch))):
                stop_if_cancelled()
                total += float(step(rows).detach()) / steps
                for averaged, current in pairs:
                    averaged.data.lerp_(current.data, max(0.01, 4 / (4 + epoch * steps + number)))
            with torch.no_grad():
                self.losses.append((total, held_out_loss(mean)))
            if not np.isfinite(self.losses[-1]).all():
                raise DataError('Its training diverged. Try another `width` or seed, or "auto".')
            since += 1
            if self.losses[-1][1] < (1 - worthwhile) * lowest:
                best, lowest, since = deepcopy(mean), self.losses[-1][1], 0
            PROGRESS.get()("fit", epoch + 1, min(epoch + 1 + patience - since, self.options.epochs))
            if since >= patience:
                return best
            if time.monotonic() > deadline:
                break
        message = "Training stopped while it still improved. Raise `epochs` or `max_seconds`."
        self.notes.append(caution(None, "training_cut_short", message))
        return best


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> Tensor:
    optimiser.zero_grad()
    loss.backward(inputs=[p for group in optimiser.param_groups for p in group["params"]])  # type: ignore[no-untyped-call]
    optimiser.step()
    return loss


def fit_network(
    options: Any, train: Callable[[Training], Generator], x: Predictors, block: Predictors, rng: Rng
) -> NeuralSampler:
    with on_device(options.device) as device:
        training = Training(options, x, block, Chance(int(rng.integers(2**62)), device), rng)
        generator = train(training)
    offsets = training.known.starts[:-1]
    drawn = generator.draw(training.bins[rng.integers(len(x), size=4000)] + offsets, rng)
    for one, real, made in zip(training.columns, training.real.T, drawn.T, strict=True):
        shares = [np.bincount(classes, None, len(one)) / len(classes) for classes in (real, made)]
        if np.abs(shares[0] - shares[1]).sum() / 2 > _COLLAPSED:
            raise DataError(
                f"Its training collapsed: it misses most of the values of {one.column.name!r}. "
                'Try more `epochs` or another seed, or "auto".'
            )
    losses, notes = np.array(training.losses), tuple(training.notes)
    return NeuralSampler(training.columns, training.features, offsets, generator, losses, notes)
