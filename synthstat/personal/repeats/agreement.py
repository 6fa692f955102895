"""Link the rows that agree in more than chance allows.

Chance is judged from the rows that *nearly* agree: a coarse table has many of those beside each
duplicate, and a repeated person has none.
"""

from collections.abc import Sequence
from itertools import compress, product

import numpy as np

from synthstat.core.binning import distinct_values
from synthstat.core.records import Records
from synthstat.core.seeds import stream
from synthstat.core.types import Array
from synthstat.personal.repeats.columns import (
    COINCIDENCE,
    LARGEST_SHARE,
    LEAST_UNITS,
    Column,
    are_people,
)

_FALSE_DISCOVERIES = 0.05
_PROBES, _MATCHES, _BLOCK = 48, 32, 3000


def repeated(columns: Sequence[Column]) -> Array | None:
    """Link the rows that agree in all these columns, where that is no accident."""
    if len(columns) < 2 or any(column.counts.max() == 1 for column in columns):
        return None
    records = Records([column.codes for column in columns])
    counts, size = records.counts, len(records.of_row)
    if not LEAST_UNITS <= len(counts) < size:
        return None
    twice = np.flatnonzero(counts > 1)
    rows, chance, rarest = records.rows[twice], np.ones(len(twice)), np.ones(len(twice))
    for column in columns:
        share = column.shares[column.codes[rows]]
        share = np.where(share < 1, share - (counts[twice] - 1) / size, 1)  # as the others have it
        chance, rarest = chance * share, np.minimum(rarest, share)
    expected, is_unlikely = np.ones(len(counts)), chance <= COINCIDENCE * rarest
    expected[twice] = np.where(is_unlikely, np.maximum(size * chance, rarest / 2), 1)
    if not _beyond_chance(counts, expected).any():
        return None
    suspects = np.flatnonzero(expected < 1)
    for column, neighbours in zip(columns, records.neighbours(suspects), strict=True):
        nearby = neighbours * _odds(column, records.rows[suspects])
        expected[suspects] = np.maximum(expected[suspects], nearby)
    is_repeated = _beyond_chance(counts, expected) & (counts <= LARGEST_SHARE * size)
    if counts[is_repeated].sum() >= size / 3:  # then those who are like others repeat too
        is_repeated |= (counts > 1) & (counts <= 3 * np.median(counts[is_repeated]))
    return np.where(is_repeated[records.of_row], records.of_row, -1) if is_repeated.any() else None


def _odds(column: Column, rows: Array) -> Array:
    """Give the rows that chance would put on a record for each that differs in this column."""
    share = column.shares[column.codes[rows]].clip(max=0.5)
    return share / (1 - share)


def _beyond_chance(counts: Array, expected: Array) -> Array:
    """Flag the Poisson counts that are too large, by the rule of Benjamini and Hochberg."""
    log_factorial = np.log(np.arange(1, counts.max() + 1)).cumsum()[counts - 1]
    log_p = np.where(expected < 1, (counts - 1) * np.log(expected) - log_factorial, 0)
    ordered = np.sort(log_p[log_p < 0])
    bar = np.log(_FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / len(counts))
    return log_p <= ordered[ordered <= bar].max(initial=-np.inf)


def repeated_in_part(columns: Sequence[Column]) -> Array | None:
    """Link the rows of people who recur with some columns changed, as in a monthly file."""
    for lasting in _lasting_columns([column for column in columns if column.counts.max() > 1]):
        link = repeated(lasting) if len(lasting) < len(columns) else None
        if link is not None and (link >= 0).mean() >= 0.1 and are_people(link, lasting):
            return link
    return None


def _lasting_columns(columns: Sequence[Column]) -> list[list[Column]]:
    """Propose sets of columns in which some rows agree with those that are most like them."""
    if len(columns) < 3:
        return []
    size = len(columns[0].codes)
    probes = stream(0).choice(size, min(size, _PROBES), replace=False)
    shares = np.array([column.shares[column.codes[probes]] for column in columns]).T
    odds = np.array([_odds(column, probes) for column in columns]).T
    agree = np.array([_matches(columns, row, s) for row, s in zip(probes, shares, strict=True)])
    surprise = -(agree * np.log(shares)[:, None]).sum(axis=2)
    so_far = agree.cumsum(axis=1) / np.arange(1, _MATCHES + 1)[:, None]
    scores: dict[tuple[bool, ...], float] = {}  # the share of the probes that each set isolates
    for depth, quarters in product(range(_MATCHES - 1, -1, -1), (1, 3)):
        best = np.argsort(-surprise[:, depth])[: quarters * len(probes) // 4]
        lasts = so_far[best, depth].mean(axis=0) >= 0.95
        if lasts.sum() >= 3 and tuple(lasts) not in scores:
            differ = ~agree[:, :, lasts]
            misses = differ.sum(axis=2)
            near = ((differ & (misses == 1)[:, :, None]).sum(axis=1) * odds[:, lasts]).max(axis=1)
            is_alone = (near < 1) & (shares[:, lasts].prod(axis=1) * size < 1)
            scores[tuple(lasts)] = ((misses == 0).any(axis=1) & is_alone).mean()
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [list(compress(columns, lasts)) for lasts in ranked[:3] if scores[lasts] >= 0.15]


def _matches(columns: Sequence[Column], row: int, shares: Array) -> Array:
    """Flag the columns in which a row agrees with each of those that are most like it."""
    others = _candidates(columns, row, shares)
    agree = np.array([column.codes.take(others) for column in columns])
    agree = agree == np.array([[column.codes[row]] for column in columns])
    chances = np.einsum("j,ji", np.log(shares), agree)
    nearest = np.flatnonzero(chances <= np.sort(chances)[:_MATCHES].max(initial=-np.inf))
    nearest = nearest[np.argsort(chances[nearest], kind="stable")[:_MATCHES]]
    best = np.zeros((_MATCHES, len(columns)), bool)
    best[: len(nearest)] = agree.T[nearest]
    return best


def _candidates(columns: Sequence[Column], row: int, shares: Array) -> Array:
    """Give the other rows; in a large table, only some that share one of its rarest values."""
    size = len(columns[0].codes)
    if size <= _BLOCK:
        return np.delete(np.arange(size), row)
    near = [np.array([row])]
    for i in [i for i in np.argsort(shares) if shares[i] * size > 1.5][:3]:
        block = columns[i].rows_with(int(columns[i].codes[row]))
        near.append(block[max(0, int(block.searchsorted(row)) - _BLOCK // 2) :][:_BLOCK])
    others = distinct_values(np.concatenate(near))
    return others[others != row]
