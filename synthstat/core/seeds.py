"""Seeds, and the independent random streams that follow from one."""

import secrets
from enum import IntEnum

import numpy as np

from synthstat.core.errors import require_whole
from synthstat.core.types import Rng

LARGEST_R_SEED = 2**31 - 1


class Branch(IntEnum):
    """The uses of one seed. Each has streams of its own, so that none repeats another's draws."""

    FITTING = 0
    DRAWING = 1
    LATER_CALLS = 2
    PARTITIONS = 3
    HOLDOUT = 4
    IDENTIFIERS = 5
    REPEATED_RUNS = 6


def stream(seed: int, *path: int) -> Rng:
    """Give the random stream of one piece of work, which is the same whichever thread does it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=path))


def seeded(seed: int) -> Rng:
    """Give the stream for a seed that the user gave."""
    return stream(require_whole(seed, "seed", least=0))


def chosen_seed(given: object) -> int:
    """Check the user's seed, or choose one from a secure source if they gave none."""
    if given is None:
        return secrets.randbelow(LARGEST_R_SEED)
    return require_whole(given, "seed", least=0)


def derived_seed(rng: Rng) -> int:
    """Draw a seed for a further synthesis, in the range that every backend accepts."""
    return int(rng.integers(LARGEST_R_SEED))
