"""Cross-classification whose cost follows the rows, not the product of the levels."""

from collections.abc import Sequence

import numpy as np

from synthstat.core.types import Array, Rng


class CrossTable:
    """The combinations of codes that occur in some rows, numbered from 0.

    `cell` gives each row's combination and `counts` the rows in each.
    """

    def __init__(self, codes: Sequence[Array], size: int) -> None:
        self.cell = np.zeros(size, np.int64)
        self._keys: list[Array] = []
        for column in codes:
            keys, self.cell = np.unique(_pair(self.cell, column), return_inverse=True)
            self._keys.append(keys)
        self.counts = np.bincount(self.cell)

    def find(self, codes: Sequence[Array], size: int) -> Array:
        """The combination of each of some other rows, or -1 where it does not occur."""
        cell = np.zeros(size, np.int64)
        for keys, column in zip(self._keys, codes, strict=True):
            wanted = _pair(cell, column)
            found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            cell = np.where(keys[found] == wanted, found, -1)
        return cell


class Groups:
    """Rows gathered by a label from 0 up, to draw donors from."""

    def __init__(self, label: Array) -> None:
        self._rows = np.argsort(label, kind="stable")
        self._counts = np.bincount(label)
        self._starts = np.cumsum(self._counts) - self._counts

    def draw(self, label: Array, rng: Rng) -> Array:
        """One row at random from each of these groups, none of which may be empty."""
        return self._rows[self._starts[label] + rng.integers(self._counts[label])]


def _pair(cell: Array, codes: Array) -> Array:
    return (cell << 32) + codes
