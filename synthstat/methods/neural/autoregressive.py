"""Hide some columns of each row at random, and learn to predict them from the rest."""

import numpy as np
import torch
from torch import Tensor, nn

from synthstat.core.types import Array
from synthstat.methods.neural.drawing import InTurn
from synthstat.methods.neural.networks import Body, as_array
from synthstat.methods.neural.training import Training, descend

_RATE, _LEAST_DECAY, _DECAY_IN_ROWS = 3e-3, 0.3, 2700
_IN_ORDER, _FADING = 0.8, 0.3
_WORTHWHILE = 0.001  # the last small gains are the combinations that hardly ever occur
_HELD_OUT_MASKS = 8000


class _Masked(nn.Module):
    def __init__(self, training: Training, features: int) -> None:
        super().__init__()
        chance, width = training.chance, training.options.width
        self.table = chance.weights(features, width, 0.1)
        self.body = Body(training.known.size, width, features, chance)


def train(training: Training) -> InTurn:
    chance, segments, basis = training.chance, training.segments, training.basis()
    network, start = _Masked(training, basis.shape[1]), training.log_shares()
    decay = float(np.clip(_DECAY_IN_ROWS / len(training.rows), _LEAST_DECAY, 1.2))
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=decay, fused=True)

    def masks(size: int) -> Tensor:
        """Give each column's place in an order: negative if it is seen, and 0 if it is next."""
        count = len(training.columns)
        places = chance.uniform(size, count).argsort(dim=1)
        # Most rows have the order of the table, in which the columns are drawn.
        places = places.where(chance.uniform(size, 1) > _IN_ORDER, chance.tensor(range(count)))
        return places - (chance.uniform(size, 1) * count).floor()

    def loss(net: _Masked, rows: Array, places: Tensor) -> Tensor:
        is_seen, weights = places < 0, (places >= 0) * _FADING ** places.clamp(min=0)
        positions = training.classes[rows] + segments.offsets
        first = nn.functional.embedding_bag(
            positions, basis @ net.table, mode="sum", per_sample_weights=is_seen.float()
        )
        logits = net.body(first, training.given(rows)) @ basis.T + start
        surprise = -segments.log_softmax(logits).gather(1, positions) * weights
        return (surprise.sum(dim=1) / weights.sum(dim=1)).mean()

    held = training.held.repeat(max(1, _HELD_OUT_MASKS // len(training.held)))
    held_masks = masks(len(held))
    best = training.run(
        network,
        lambda rows: descend(optimiser, loss(network, rows, masks(len(rows)))),
        lambda net: float(loss(net, held, held_masks)),
        batch=256,
        patience=3,
        worthwhile=_WORTHWHILE,
    )
    known, bias, layers, (out, out_bias) = best.body.exported(basis.T)
    table = as_array(basis @ best.table)
    made = InTurn(segments.starts, table, known, bias, layers, (out, out_bias + as_array(start)))
    training.calibrate(made, training.real)
    return made
