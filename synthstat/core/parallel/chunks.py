"""Cut the rows that are to be drawn into chunks, of a size that never depends on the machine."""

from collections.abc import Iterator
from typing import NamedTuple

CHUNK_CELLS = 4_000_000


class Chunk(NamedTuple):
    """The rows from `start` to before `stop`, in a set of `k`."""

    start: int
    stop: int
    k: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def branch(self) -> tuple[int, ...]:
        """Of the random streams. A set in one chunk is the same as one that is drawn whole."""
        return () if self.size == self.k else (self.start,)


def chunk_rows(columns: int) -> int:
    return max(1, CHUNK_CELLS // columns)


def chunks_of(k: int, most_rows: int) -> Iterator[Chunk]:
    """Of even sizes, so that the last is no mere remnant."""
    count = -(-k // most_rows)
    return (Chunk(k * i // count, k * (i + 1) // count, k) for i in range(count))
