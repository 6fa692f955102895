"""Choose among the possible values so that the choice does not show the real ones.

Made-up values avoid the real ones, so whoever saw all that can be made would know the rest to be
real. They therefore come from a secret half of the possible values, which is the same in every set.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from synthstat.core.records import scrambled
from synthstat.core.types import Array

KEY_BITS = 64
_MOST_REDRAWS = 24


@dataclass(frozen=True, repr=False)
class Numbering:
    """The place of some rows among all that get identifiers, and the `key` that shuffles those.

    The pieces of a set share `made`, which has by key the sorted hashes of names made so far.
    """

    first: int
    total: int
    key: int = 0
    secret: int = 0
    made: dict[int, Array] = field(default_factory=dict)

    def scattered(self, places: Array, half: int) -> Array:
        """Give each place its own number below twice `half`. The first get the secret half."""
        sides, places = np.divmod(places, half)
        return shuffled(sides * half + shuffled(places, half, self.key), 2 * half, self.secret)


def hashed(texts: Sequence[str] | Array) -> Array:
    return pd.util.hash_array(np.asarray(texts, object), categorize=False)


def is_withheld(texts: Array, secret: int) -> Array:
    """Flag the texts that are outside the secret half."""
    return scrambled(hashed(texts), secret) % 2 == 1


def redrawn(
    texts: Array, is_barred: Callable[[Array], Array], again: Callable[[Array], Array]
) -> Array:
    """`again` makes new texts for some positions. In the end, the last that it made stands."""
    positions = np.arange(len(texts))
    for _ in range(_MOST_REDRAWS):
        if not len(positions := positions[is_barred(texts[positions])]):
            break
        texts[positions] = again(positions)
    return texts


def shuffled(numbers: Array, size: int, key: int) -> Array:
    """Send each number below `size` to another, and no two to the same, by a Feistel network."""
    half = np.uint64(max(1, ((size - 1).bit_length() + 1) // 2))
    mask, found = (np.uint64(1) << half) - np.uint64(1), numbers.astype(np.uint64)
    rows = np.arange(len(found))
    while len(rows):  # a result beyond the size goes round again
        left, right = found[rows] >> half, found[rows] & mask
        for round_ in range(4):
            left, right = right, left ^ scrambled(right, key + round_) & mask
        found[rows] = left << half | right
        rows = rows[found[rows] >= size]
    return found.astype(np.int64)
