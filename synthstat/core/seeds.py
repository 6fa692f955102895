"""Seeds, and the independent random streams that follow from one."""

import hashlib
import secrets
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from synthstat.core.errors import require_whole
from synthstat.core.types import Array, Rng

SEED_BITS, R_SEED_BITS = 128, 31
_SALTING_ROWS = 50_000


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


def chosen_seed(given: object, bits: int = SEED_BITS) -> int:
    """Check the user's seed, or choose one from a secure source if they gave none."""
    return secrets.randbits(bits) if given is None else require_whole(given, "seed", least=0)


def derived_seed(rng: Rng, bits: int = R_SEED_BITS) -> int:
    """Draw a seed for a further synthesis, by default in the range that every backend accepts."""
    return int.from_bytes(rng.bytes(SEED_BITS // 8)) >> (SEED_BITS - bits)


def salt_of(columns: Iterable[Array]) -> int:
    """Give a digest of the numbers that stand for the original's cells.

    It is mixed into the draws, or else the release alone would confirm a guess at a small seed.
    """
    digest = hashlib.sha256()
    for column in columns:
        digest.update(column[:: 1 + len(column) // _SALTING_ROWS].astype("<f8").data)
    return int.from_bytes(digest.digest()[:16])
