"""Attacks that ask if a person has a closer neighbour in the release than among other people.

Neighbours are sought beside the person in several sortings of the rows. That takes time in
proportion to the rows, and a copy is always found.
"""

import math
from itertools import zip_longest

import numpy as np

from synthstat.core.crosstab import packed
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.records import maybe_among, scrambled
from synthstat.core.types import Array, Rng
from synthstat.risk.members.register import Coded, Register

_SORTINGS = 12
_WINDOW = np.arange(-3, 3)
_AT_ONCE = 1000  # targets, so that their neighbours stay in the cache


def from_neighbours(register: Register, rng: Rng) -> dict[str, Array]:
    """Agreeing in a column counts for more the less likely it is to happen by chance.

    For "rare neighbour" only equal values agree. For "density ratio" a number also agrees in so
    far as few rows lie between the two values. Similarity is then minus the log of the volume
    that reaches the neighbour, so its difference estimates the log of the ratio of two densities.
    """
    varied = sorted(register.columns, key=lambda column: column.counts @ column.counts)
    leaders = varied[: _SORTINGS // 2]  # the other sortings start at random
    sortings = zip_longest([rng.permutation(len(varied)) for _ in range(_SORTINGS)], leaders)
    found = parallel_map(lambda one: _beside(register, _key(register, *one)), sortings, n_jobs=2)
    released, listed = (np.hstack(side) for side in zip(*found, strict=True))
    own = register.units[register.targets, None]
    similarity = _Similarity(register.columns)
    scores = []
    for start in range(0, len(own), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        rows, is_other = register.targets[some], register.units[listed[some]] != own[some]
        in_release = similarity.between(rows, released[some]).max(axis=2)
        scores.append(in_release - (similarity.between(rows, listed[some]) * is_other).max(axis=2))
    return dict(zip(("rare neighbour", "density ratio"), np.hstack(scores), strict=True))


def _key(register: Register, order: Array, leader: Coded | None) -> Array:
    """Sort by the exact values of the `leader`, and then by the classes of columns in `order`."""
    codes, sizes = ([leader.exact], [len(leader.counts)]) if leader else ([], [])
    for column in (register.columns[position] for position in order):
        if math.prod(sizes) * column.classes >= 2**63:
            break
        codes.append(column.coarse)
        sizes.append(column.classes)
    return packed(codes, sizes)


def _beside(register: Register, key: Array) -> tuple[Array, Array]:
    """Give the rows of the release, and those of the register, that sort next to each target."""
    sought = key[register.targets]
    listed = _sorted_near(key[: register.size], sought, _WINDOW.size * register.largest_unit)
    if register.has_repeats:  # or a unit's own rows would fill the window
        listed = listed[np.diff(register.units[listed], prepend=-1) != 0]
    released = register.size + _sorted_near(key[register.size :], sought, _WINDOW.size)

    def window(order: Array) -> Array:
        at = key[order].searchsorted(sought)
        return order[(at[:, None] + _WINDOW).clip(0, len(order) - 1)].astype(np.int32)

    return window(released), window(listed)


def _sorted_near(key: Array, sought: Array, reach: int) -> Array:
    """Sort at least the rows within `reach` of those sought. Bare keys sort much more quickly."""
    if 2 * reach * len(sought) > len(key) // 4:
        return np.argsort(key)
    ordered = np.sort(key)
    near = (ordered.searchsorted(np.sort(sought))[:, None] + np.arange(-reach, reach)).ravel()
    some = maybe_among(scrambled(key), scrambled(ordered.take(near, mode="clip")))
    return some[np.argsort(key[some])]


class _Similarity:
    def __init__(self, columns: list[Coded]) -> None:
        self._columns = columns
        self._upto = [column.counts.cumsum() for column in columns]

    def between(self, rows: Array, others: Array) -> Array:
        """Give both kinds of similarity, by row and neighbour."""
        exact, near = found = np.zeros((2, *others.shape), np.float32)
        for column, upto in zip(self._columns, self._upto, strict=True):
            own, theirs = column.exact[rows, None], column.exact.take(others)
            surprise = np.log(upto[-1] / column.counts[own], dtype=np.float32)
            exact += (agreement := surprise * (own == theirs))
            if column.is_number:
                lower = np.minimum(own, theirs)
                span = upto.take(np.maximum(own, theirs)) - upto.take(lower)
                agreement = np.log(upto[-1] / (span + column.counts.take(lower)), dtype=np.float32)
            near += agreement
        return found
