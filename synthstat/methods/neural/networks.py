"""The pieces of which all the networks are built. Each takes its randomness from one generator."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from synthstat.core.types import Array
from synthstat.methods.neural.drawing import FromNoise, Layers


class Chance:
    """Random tensors on one device. PyTorch's global generator is left alone."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.device, self.generator = device, torch.Generator(device).manual_seed(seed)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def weights(self, inputs: int, outputs: int, size: float | None = None) -> nn.Parameter:
        return nn.Parameter(
            self.normal(inputs, outputs) * (max(inputs, 1) ** -0.5 if size is None else size)
        )

    def tensor(self, values: Any) -> Tensor:
        array = np.array(values)
        return torch.as_tensor(
            array.astype(np.float32 if array.dtype.kind == "f" else np.int64), device=self.device
        )


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()


class Segments:
    """The classes of all columns lie side by side. This works on each column's own."""

    def __init__(self, sizes: Sequence[int], chance: Chance) -> None:
        self.starts, self._chance = np.cumsum([0, *sizes]), chance
        self.size, self.offsets = int(self.starts[-1]), chance.tensor(self.starts[:-1])
        self.column_of = chance.tensor(np.repeat(np.arange(len(sizes)), sizes))
        self._members = nn.functional.one_hot(self.column_of, max(len(sizes), 1)).float()

    def one_hot(self, classes: Tensor) -> Tensor:
        flags = torch.zeros(len(classes), self.size, device=classes.device)
        return flags.scatter_(1, classes + self.offsets, 1.0)

    def log_softmax(self, logits: Tensor) -> Tensor:
        logits = logits.clamp(-40, 40)  # so that no column's sum of powers needs shifting
        return logits - (logits.exp() @ self._members).log() @ self._members.T

    def gumbel_softmax(self, logits: Tensor, temperature: float) -> Tensor:
        noisy = logits - (-self._chance.uniform(*logits.shape).clamp(1e-9, 1 - 1e-7).log()).log()
        parts = (noisy[:, a:b] / temperature for a, b in pairwise(self.starts))
        return torch.cat([part.softmax(dim=1) for part in parts], dim=1)


class Body(nn.Module):
    """It is `drawing.hidden`, with the first layer's bias, the predictors and the output."""

    def __init__(
        self, known: int, width: int, outputs: int, chance: Chance, depth: int = 1
    ) -> None:
        super().__init__()
        self.known = chance.weights(known, width, 0.1)
        self.bias, self.out_bias = chance.weights(1, width, 0), chance.weights(1, outputs, 0)
        self.inner = nn.ParameterList(chance.weights(width, width) for _ in range(depth))
        self.biases = nn.ParameterList(chance.weights(1, width, 0) for _ in range(depth))
        self.out = chance.weights(width, outputs, 0.01)

    def forward(self, first: Tensor, given: Tensor) -> Tensor:
        state = (first + self.bias + given @ self.known).relu()
        for weights, bias in zip(self.inner, self.biases, strict=True):
            state = state + (state @ weights + bias).relu()
        return state @ self.out + self.out_bias

    def exported(
        self, to_classes: Tensor | None = None
    ) -> tuple[Array, Array, Layers, tuple[Array, Array]]:
        """`to_classes` takes the outputs to the logits, if they are features of the classes."""
        out, bias = (p if to_classes is None else p @ to_classes for p in (self.out, self.out_bias))
        layers = tuple(
            (as_array(w), as_array(b)) for w, b in zip(self.inner, self.biases, strict=True)
        )
        return as_array(self.known), as_array(self.bias), layers, (as_array(out), as_array(bias)[0])


class Decoder(nn.Module):
    """It turns noise, a condition and the predictors into outputs."""

    def __init__(self, noise: int, conditions: int, body: Body, chance: Chance) -> None:
        super().__init__()
        width = body.bias.shape[1]
        self.noise, self.body = chance.weights(noise, width), body
        self.conditions = chance.weights(conditions, width, 0.5)

    def forward(self, noise: Tensor, given: Tensor, conditions: Tensor | None = None) -> Tensor:
        first = noise @ self.noise
        return self.body(
            first if conditions is None else first + self.conditions[conditions], given
        )

    def exported(
        self, starts: Array, to_classes: Tensor | None = None, shares: Array | None = None
    ) -> FromNoise:
        conditions = None if shares is None else as_array(self.conditions)
        return FromNoise(
            starts, as_array(self.noise), *self.body.exported(to_classes), conditions, shares
        )


def critic(inputs: int, width: int, chance: Chance) -> nn.Sequential:
    layers: list[nn.Module] = []
    for size, following in pairwise((inputs, width, width, 1)):
        linear = nn.utils.skip_init(nn.Linear, size, following, device=chance.device)  # type: ignore[no-untyped-call]
        linear.weight.data, linear.bias.data = (
            chance.weights(size, following).data.T.contiguous(),
            chance.normal(following) * 0,
        )
        layers += [linear, nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers[:-1])
