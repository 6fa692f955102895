"""Randomness that protects. A seed is for tests and teaching: whoever has it can undo the noise."""

import secrets

import numpy as np

from synthstat.core.seeds import seeded
from synthstat.core.types import Array, Rng


class Chance:
    def __init__(self, seed: int | None) -> None:
        self._is_seeded = seed is not None
        self.rng: Rng = seeded(secrets.randbits(128) if seed is None else seed)

    def uniforms(self, size: int) -> Array:
        """From 0 to below 1. Without a seed they come straight from the operating system."""
        if self._is_seeded:
            return self.rng.random(size)
        return (np.frombuffer(secrets.token_bytes(8 * size), np.uint64) >> 11) / 2**53
