"""Link the rows that have the same amount because they are of one unit, and not of many."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from synthstat.core.data.grouping import EVIDENCE, first_rows
from synthstat.core.types import Array
from synthstat.core.units import FEW
from synthstat.personal.repeats.columns import (
    COINCIDENCE,
    Column,
    are_people,
    fixed_within,
    turns,
)


def repeated_alone(columns: Sequence[Column]) -> Iterator[Array]:
    """Link a few people who recur among many who do not, and so make a false heap of a number."""
    for key in (column for column in columns if not column.kind.has_levels):
        size, counts = len(key.codes), key.counts[key.is_telling]
        is_heap = key.is_telling & (key.counts >= FEW)
        if not is_heap.any() or counts[counts < FEW].sum() < size / 2:
            continue
        rows = np.flatnonzero(is_heap[key.codes])
        heaps = pd.factorize(key.codes[rows])[0]
        leads, sizes = rows[first_rows(heaps)], np.bincount(heaps)
        chance, agreeing = np.ones(len(sizes)), np.ones(len(sizes))
        for column in (column for column in columns if column is not key):
            agrees = np.bincount(heaps, column.codes[rows] != column.codes[leads][heaps]) == 0
            share = column.shares[column.codes[leads]]
            chance *= np.where(agrees & (share < 1), share - (sizes - 1) / size, 1)
            agreeing += agrees & (share < 1)
        is_person = (chance <= COINCIDENCE) & (agreeing >= max(3, len(columns) / 2))
        if is_person.any():
            link = np.full(size, -1)
            link[rows] = np.where(is_person[heaps], heaps, -1)
            yield link


def sharing_a_number(key: Column, columns: Sequence[Column]) -> Array | None:
    """Link the members of households that have no key, but have an amount of their own.

    The amount shows as theirs if they stand together in the file, or agree in other columns.
    """
    size, is_shared = len(key.codes), key.is_telling & (key.counts > 1)
    if 3 * key.counts[is_shared].sum() < size or not key.is_measurement:
        return None
    is_new = np.diff(key.codes, prepend=-1) != 0
    is_together = _stands_together(key, is_new)
    link = np.where(is_shared[key.codes], is_new.cumsum() if is_together else key.codes, -1)
    if (fixed := fixed_within(link, [column for column in columns if column is not key])) is None:
        return None
    return link if is_together or (fixed and are_people(link, [key, *fixed])) else None


def _stands_together(key: Column, is_new: Array) -> bool:
    """Equal numbers do if they often follow each other, though the file is not sorted by them."""
    is_telling = key.is_telling[key.codes]
    repeats = np.count_nonzero(~is_new & is_telling)
    by_chance = key.counts[key.is_telling] @ key.shares[key.is_telling]
    if 4 * repeats < len(is_new) or repeats < 3 * by_chance + EVIDENCE:
        return False
    # Each value counts where it first appears, or missing codes would hide that a file is sorted.
    numbers = pd.unique(key.numbers(np.flatnonzero(is_new & is_telling)))
    return 4 * turns(numbers) > len(numbers)
