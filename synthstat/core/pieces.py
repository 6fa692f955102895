"""Several passes over long arrays are quicker piece by piece, since a piece stays in the cache."""

from collections.abc import Iterator

_FITS_IN_CACHE = 50_000


def pieces(size: int, least: int = 0) -> Iterator[slice]:
    """Cover a range with slices, which but for the last have at `least` that length."""
    step = max(_FITS_IN_CACHE, least)
    return (slice(start, start + step) for start in range(0, size, step))
