"""Train a GAN whose critic learns by DP-SGD (Abadi and others 2016; Xie and others 2018).

Only the critic sees the rows, and the generator sees only the critic. There is no conditional
vector and no early stopping, since either would read the data without paying for it.
"""

import secrets
import warnings
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from opacus import GradSampleModule
from opacus.accountants.utils import get_noise_multiplier
from opacus.optimizers import DPOptimizer
from scipy.special import ndtri

from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Progress
from synthstat.methods.neural.drawing import InTurn, Mixture
from synthstat.methods.neural.networks import Body, Chance, Segments, as_array, critic
from synthstat.methods.neural.training import descend, on_device

_BATCH, _CLIP = 512, 1.0
_RATE, _CRITIC_RATE = 4e-3, 3e-3
_ENTROPY = 0.1  # its reward keeps the generator from dropping classes for good
_KEPT = 60  # the two networks circle round their goal, so many generators are mixed


def secure_uniform(size: int) -> Array:
    bits = np.frombuffer(secrets.token_bytes(8 * size), np.uint64) >> np.uint64(12)
    return (bits + 0.5) / 2**52


class _SecurelyNoised(DPOptimizer):  # type: ignore[misc]
    """Opacus's own secure source is not built for current PyTorch, so this uses the system's."""

    def add_noise(self) -> None:
        for p in self.params:
            # A sum of several draws leaves no gaps among the floats (Holohan and Braghin 2021).
            normal = ndtri(secure_uniform(4 * p.numel())).reshape(4, *p.shape).sum(axis=0) / 2
            noise = self.noise_multiplier * self.max_grad_norm * torch.as_tensor(normal).to(p)
            p.grad = p.summed_grad.view_as(p) + noise


class _Generator(torch.nn.Module):
    """It draws one column after another, since noise alone is too slow to link the columns."""

    def __init__(self, segments: Segments, width: int, chance: Chance) -> None:
        super().__init__()
        self._segments, self._chance = segments, chance
        self.table = chance.weights(segments.size, width, 0.5)
        self.body = Body(0, width, segments.size, chance, depth=0)

    def forward(self, size: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Give some rows, and the log of the chance of each."""
        first, nothing, drawn, logs = (
            self.body.bias.expand(size, -1) * 0,
            self._chance.normal(size, 0),
            [],
            [],
        )
        for start, end in pairwise(self._segments.starts):
            chances = self.body(first, nothing)[:, start:end].log_softmax(dim=1)
            drawn.append(torch.multinomial(chances.exp(), 1, generator=self._chance.generator))
            logs.append(chances.gather(1, drawn[-1]))
            first = first + self.table[start + drawn[-1][:, 0]]
        return self._segments.one_hot(torch.cat(drawn, dim=1)), torch.cat(logs, dim=1).sum(dim=1)

    def exported(self) -> InTurn:
        return InTurn(self._segments.starts, as_array(self.table), *self.body.exported())


@cache
def noise_multiplier(epsilon: float, delta: float, rate: float, steps: int) -> float:
    with warnings.catch_warnings(action="ignore"):
        budget = {
            "target_epsilon": epsilon,
            "target_delta": delta,
            "epsilon_tolerance": epsilon / 100,
        }
        orders = [1 + tenth / 10 for tenth in range(1, 100, 3)] + [
            round(11 * 1.3**i) for i in range(24)
        ]
        return float(get_noise_multiplier(**budget, sample_rate=rate, steps=steps, alphas=orders))


def sampling_rate(noisy_rows: float) -> float:
    return float(min(2.0 ** round(np.log2(_BATCH / max(noisy_rows, 1))), 1))


def train(
    classes: Array,
    sizes: tuple[int, ...],
    noisy_rows: float,
    noise: float,
    options: tuple[int, int, str],
    progress: Progress,
) -> Mixture:
    """`classes` has a row for each person, and `options` are the steps, width and device."""
    (steps, width, name), rate = options, sampling_rate(noisy_rows)
    batch = max(round(rate * noisy_rows), 16)
    with on_device(name) as device, warnings.catch_warnings(action="ignore", category=UserWarning):
        chance = Chance(secrets.randbits(62), device)
        segments, real = Segments(sizes, chance), chance.tensor(classes)
        generator = _Generator(segments, 2 * width, chance)
        judge = GradSampleModule(critic(segments.size, width, chance), loss_reduction="sum")
        how = {"noise_multiplier": noise, "max_grad_norm": _CLIP, "expected_batch_size": batch}
        private = _SecurelyNoised(
            torch.optim.Adam(judge.parameters(), _CRITIC_RATE, (0.5, 0.9)),
            **how,
            loss_reduction="sum",
        )
        public = torch.optim.Adam(generator.parameters(), _RATE, (0.5, 0.9))
        softplus, kept = torch.nn.functional.softplus, list[InTurn]()

        for step in range(steps):
            stop_if_cancelled()
            sample = real[
                chance.tensor(np.flatnonzero(secure_uniform(len(real)) < rate))
            ]  # Poisson
            judge.enable_hooks()
            private.zero_grad()
            scores = judge(torch.cat([segments.one_hot(sample), generator(batch)[0].detach()]))
            (
                softplus(-scores[: len(sample)]).sum() + softplus(scores[len(sample) :]).sum()
            ).backward()  # type: ignore[no-untyped-call]
            private.step()
            judge.disable_hooks()
            public.param_groups[0]["lr"] = _RATE * (1 - step / steps)
            # The critic's slopes between classes mean nothing, so its scores act as rewards.
            drawn, logs = generator(batch)
            rewards = judge(drawn).detach()[:, 0] - _ENTROPY * logs.detach()
            descend(public, -((rewards - rewards.mean()) * logs).mean())
            if step > steps / 3 and not (steps - 1 - step) % max(steps // _KEPT, 1):
                kept.append(generator.exported())
            progress("fit", step + 1, steps)
        return Mixture(tuple(kept) or (generator.exported(),))
