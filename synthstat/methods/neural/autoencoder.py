"""Learn a decoder from normal noise to all columns, by the evidence lower bound."""

from dataclasses import replace
from itertools import count

import torch
from torch import Tensor, nn

from synthstat.core.types import Array
from synthstat.methods.neural.drawing import FromNoise
from synthstat.methods.neural.networks import Body, Decoder, as_array
from synthstat.methods.neural.training import Training, descend

_LATENT = 16
_WARM_UP = 400  # steps over which the prior gains its weight, lest the decoder ignore the noise


class _Autoencoder(nn.Module):
    def __init__(self, training: Training, features: int) -> None:
        super().__init__()
        chance, width, known = training.chance, training.options.width, training.known.size
        self.table = chance.weights(features, width, 0.2)
        self.encoder = Body(known, width, 2 * _LATENT, chance)
        self.decoder = Decoder(_LATENT, 0, Body(known, width, features, chance), chance)


def train(training: Training) -> FromNoise:
    chance, segments, basis = training.chance, training.segments, training.basis()
    network, start, steps = _Autoencoder(training, basis.shape[1]), training.log_shares(), count(1)
    optimiser = torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=0.1, fused=True)

    def loss(net: _Autoencoder, rows: Array, noise: Tensor, prior: float) -> Tensor:
        positions, given = training.classes[rows] + segments.offsets, training.given(rows)
        first = nn.functional.embedding_bag(positions, basis @ net.table, mode="sum")
        mean, log_variance = net.encoder(first, given).chunk(2, dim=1)
        logits = net.decoder(mean + noise * (log_variance / 2).exp(), given) @ basis.T + start
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        return (
            prior * divergence - segments.log_softmax(logits).gather(1, positions).sum(dim=1)
        ).mean()

    def step(rows: Array) -> Tensor:
        noise, prior = chance.normal(len(rows), _LATENT), min(next(steps) / _WARM_UP, 1)
        return descend(optimiser, loss(network, rows, noise, prior))

    held = training.held.repeat(max(1, 2000 // len(training.held)))
    noise = chance.normal(len(held), _LATENT)
    best = training.run(
        network, step, lambda net: float(loss(net, held, noise, 1)), batch=256, patience=4
    )
    made = best.decoder.exported(segments.starts, basis.T)
    return replace(made, out=(made.out[0], made.out[1] + as_array(start)))
