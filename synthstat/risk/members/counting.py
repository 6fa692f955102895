"""Attacks that compare the counts in the release with those in the register."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from synthstat.core.crosstab import packed
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.types import Array, Rng
from synthstat.risk.members.register import Coded, Register

_MOST_TABLES, _LEAST_TABLES = 240, 60
_MOST_ROWS_COUNTED = 2 * 10**8  # over all tables
_WAYS = (2, 3, 4)
_CELLS_PER_ROW = 4  # a larger table is hashed into this many
_RIDGE, _ITERATIONS = 16, 20


class _Cells(NamedTuple):
    """For each target: its cell, and the rows of the register and of the release in that cell."""

    cell: Array
    listed: Array
    released: Array


def rare_values(register: Register) -> Array:
    """Score people whose very values are commoner in the release than the others explain."""
    cells = (_count(register, column.exact) for column in register.columns)
    return sum((_excess(register, found) for found in cells), np.zeros(len(register.targets)))


def from_tables(register: Register, rng: Rng) -> dict[str, Array]:
    """Run the two attacks that rest on the same cross-tabulations."""
    excess, tables = np.zeros(len(register.targets)), _tables(register, rng)
    places, weights, gaps, start = [], [], [], 0
    for found in parallel_map(lambda one: _count(register, _cells(one)), tables, n_jobs=2):
        excess += _excess(register, found)
        place, first = _renumbered(found.cell)
        weight = 1 / np.sqrt(found.listed + 1.0)
        gap = found.released * register.size / register.released - found.listed
        places.append((start + place).astype(np.int32))
        weights.append(weight.astype(np.float32))
        gaps.append((weight * gap)[first].astype(np.float32))
        start += len(first)
    return {"small cells": excess, "reconstruction": _reconstructed(places, weights, gaps)}


def _count(register: Register, cell: Array) -> _Cells:
    own = cell[register.targets]
    listed, released = (
        np.bincount(part, minlength=own.max() + 1)[own] for part in np.split(cell, [register.size])
    )
    return _Cells(own, listed, released)


def _excess(register: Register, found: _Cells) -> Array:
    """Compare the release's count with what the other units in the cell would give.

    Square roots give counts a steady variance. One person stands out less in a large cell, where
    any bias of the synthesis also weighs more, so such cells are given little weight.
    """
    own: Array | int = 1
    if register.has_repeats:
        pairs = (register.units[register.targets].astype(np.int64) << 32) + found.cell
        _, pair, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        own = counts[pair]
    expected = (found.listed - own) * register.released / register.size
    return (np.sqrt(found.released + 0.375) - np.sqrt(expected + 0.375)) / (expected + 1)


def _tables(register: Register, rng: Rng) -> Iterator[list[Coded]]:
    """Yield tables of two to four columns, chosen at random if they are many."""
    columns, rows = register.columns, register.size + register.released
    left = int(np.clip(_MOST_ROWS_COUNTED // rows, _LEAST_TABLES, _MOST_TABLES))
    sizes = [ways for ways in _WAYS if ways <= len(columns)] or [1]
    for done, ways in enumerate(sizes):
        chosen = _some_combinations(len(columns), ways, left // (len(sizes) - done), rng)
        left -= len(chosen)
        yield from ([columns[position] for position in table] for table in chosen)


def _cells(table: list[Coded]) -> Array:
    sizes = [column.classes for column in table]
    cell = packed([column.coarse for column in table], sizes)
    room = _CELLS_PER_ROW * len(cell)
    return cell if math.prod(sizes) <= room else cell % (room + 1)


def _some_combinations(count: int, ways: int, most: int, rng: Rng) -> list[tuple[int, ...]]:
    if math.comb(count, ways) <= most:
        return list(combinations(range(count), ways))
    drawn = np.sort(rng.random((3 * most, count)).argpartition(ways - 1)[:, :ways])
    return list(dict.fromkeys(map(tuple, drawn.tolist())))[:most]


def _renumbered(cell: Array) -> tuple[Array, Array]:
    """Number from 0 the cells that occur, and give a position at which each does."""
    example = np.full(cell.max() + 1, -1)
    example[cell] = np.arange(len(cell))
    return np.cumsum(example >= 0)[cell] - 1, example[example >= 0]


def _reconstructed(places: list[Array], weights: list[Array], gaps: list[Array]) -> Array:
    """Find how often each target must be counted for the register's tables to be the release's.

    This is the linear reconstruction of Dinur and Nissim (2003), by ridge regression. People who
    are not targets stay at the average.
    """
    starts = np.arange(len(places[0]) + 1) * len(places)
    entries = np.column_stack(weights).ravel(), np.column_stack(places).ravel(), starts
    matrix = sparse.csr_array(entries)
    size = matrix.shape[0]
    normal = LinearOperator((size, size), lambda x: matrix @ (x @ matrix) + _RIDGE * x, dtype="f4")
    return cg(normal, matrix @ np.concatenate(gaps), maxiter=_ITERATIONS)[0]
