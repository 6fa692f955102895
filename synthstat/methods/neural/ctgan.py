"""Train a generator against a critic, as Xu and others (2019) describe.

A number is normalised within its mode. Our modes are runs of the encoder's classes, and the
normalised value is the rank within the run, so the protections of the encoder hold. The generator
also matches the two-way tables of each batch, which keeps it from dropping modes.
"""

import numpy as np
import torch
from torch import Tensor

from synthstat.core.binning import even_runs
from synthstat.core.types import Array
from synthstat.methods.neural.drawing import ByModes
from synthstat.methods.neural.encoding import Classes
from synthstat.methods.neural.networks import Body, Decoder, Segments, critic
from synthstat.methods.neural.training import Training, descend

_NOISE, _MODES = 64, 10
_PACK, _BATCH = 10, 500
_TEMPERATURE, _PENALTY, _RATE = 0.2, 10.0, 1.5e-3
_MATCHING = 100.0
_JUDGED_ROWS = 4000


def _modes(one: Classes, counts: Array) -> Array:
    first = len(one.discrete)
    runs = first + even_runs(counts[first:], _MODES) if one.numbers else counts[:0]
    return np.array([*range(first), *runs, len(one)], np.int64)


class _Game:
    def __init__(self, training: Training) -> None:
        self._training, chance, real = training, training.chance, training.real
        counts = [
            np.bincount(c, None, len(one)) for one, c in zip(training.columns, real.T, strict=True)
        ]
        self._modes = tuple(map(_modes, training.columns, counts))
        self._below = tuple(np.append(0, count.cumsum()) / len(real) for count in counts)
        self._segments = segments = Segments([len(modes) - 1 for modes in self._modes], chance)
        mode = np.column_stack(
            [np.searchsorted(m, c, "right") - 1 for m, c in zip(self._modes, real.T, strict=True)]
        )
        self.real_modes = mode
        self._mode, self._places = chance.tensor(mode), self._ranges(mode)
        self._has_place = chance.tensor([float(bool(one.numbers)) for one in training.columns])
        flags = (mode + segments.starts[:-1])[training.rows].ravel()
        self._sizes = np.bincount(flags, None, segments.size)
        self._rows_by_flag = training.rows[np.argsort(flags, kind="stable") // real.shape[1]]
        outputs, width, known = (
            segments.size + real.shape[1],
            training.options.width,
            training.known.size,
        )
        self.generator = Decoder(_NOISE, segments.size, Body(known, width, outputs, chance), chance)
        self.generator.body.out_bias.data[0, : segments.size] = chance.tensor(
            np.log(self._sizes + 0.5) - np.log(len(real))
        )
        self._critic = critic(_PACK * (outputs + segments.size + known), width, chance)
        self._optimisers = [
            torch.optim.Adam(net.parameters(), _RATE, (0.5, 0.9), weight_decay=1e-6, fused=True)
            for net in (self.generator, self._critic)
        ]

    def _ranges(self, mode: Array) -> Tensor:
        """Give the least and the greatest normalised value that each cell's class stands for."""
        ends = np.empty((2, *mode.shape))
        for j, (below, modes) in enumerate(zip(self._below, self._modes, strict=True)):
            low, high = below[modes[mode[:, j]]], below[modes[mode[:, j] + 1]]
            ends[:, :, j] = (
                2 * (below[self._training.real[:, j] + [[0], [1]]] - low) / (high - low) - 1
            )
        return self._training.chance.tensor(ends)

    def _shares(self, weights: Array) -> Array:
        """Choose a column at random, and then one of its modes in proportion to these."""
        starts = self._segments.starts
        return (
            weights
            / np.add.reduceat(weights, starts[:-1]).repeat(np.diff(starts))
            / (len(starts) - 1)
        )

    def step(self, _: Array) -> Tensor:
        """Training by sampling: rare modes are asked for by the logarithm of their counts."""
        training, chance, segments, rng = (
            self._training,
            self._training.chance,
            self._segments,
            self._training.rng,
        )
        flags = rng.choice(segments.size, _BATCH, p=self._shares(np.log1p(self._sizes)))
        rows = self._rows_by_flag[
            (self._sizes.cumsum() - self._sizes)[flags] + rng.integers(self._sizes[flags])
        ]
        conditions, given = chance.tensor(flags), training.given(rows)
        context = torch.cat([torch.nn.functional.one_hot(conditions, segments.size), given], dim=1)
        outputs = self.generator(chance.normal(_BATCH, _NOISE), given, conditions)
        logits, shifts = outputs[:, : segments.size], outputs[:, segments.size :]
        places = ((shifts + chance.normal(*shifts.shape)) / 2**0.5).erf()  # uniform, if unshifted
        real_places = torch.lerp(
            self._places[0, rows], self._places[1, rows], chance.uniform(*places.shape)
        )
        modes = segments.one_hot(self._mode[rows]), segments.gumbel_softmax(logits, _TEMPERATURE)
        real, fake = (
            torch.cat([flags, within * self._has_place, context], dim=1).view(_BATCH // _PACK, -1)
            for flags, within in zip(modes, (real_places, places), strict=True)
        )
        between = torch.lerp(real, fake.detach(), chance.uniform(len(real), 1)).requires_grad_()
        (slopes,) = torch.autograd.grad(self._critic(between).sum(), between, create_graph=True)
        distance = self._critic(real).mean() - self._critic(fake.detach()).mean()
        descend(self._optimisers[1], _PENALTY * ((slopes.norm(dim=1) - 1) ** 2).mean() - distance)
        disobedience = -segments.log_softmax(logits).gather(1, conditions[:, None]).mean()
        tables = [flags.T @ flags / _BATCH for flags in modes]
        mismatch = _MATCHING * ((tables[0] - tables[1]) ** 2).sum() / len(self._modes)
        descend(self._optimisers[0], disobedience + mismatch - self._critic(fake).mean())
        return distance

    def exported(self, generator: Decoder) -> ByModes:
        network = generator.exported(self._segments.starts, shares=self._shares(self._sizes))
        return ByModes(network, self._below, self._modes)

    def held_out_loss(self, generator: Decoder) -> float:
        """A critic's loss says little, so this is the distance between all two-way tables."""
        training, rows = self._training, np.resize(self._training.held, _JUDGED_ROWS)
        given = training.bins[rows] + training.known.starts[:-1]
        drawn = self.exported(generator).network.draw(given, np.random.default_rng(0))
        real, made = (
            torch.cat([self._segments.one_hot(modes), training.given(rows)], dim=1)
            for modes in (self._mode[rows], training.chance.tensor(drawn))
        )
        return float((real.T @ real - made.T @ made).abs().sum() / (2 * real.sum() * real[0].sum()))


def train(training: Training) -> ByModes:
    game = _Game(training)
    best = training.run(game.generator, game.step, game.held_out_loss, batch=_BATCH, patience=20)
    made = game.exported(best)
    training.calibrate(made.network, game.real_modes)
    return made
