"""Count tables, and exchange values within leaves to bring those tables to a target."""

from typing import NamedTuple

import numpy as np

from synthstat.kernels.arrays import Cube, Matrix, Vector
from synthstat.kernels.compiler import inner_kernel


class Counts(NamedTuple):
    """Counts by table, group and class. Their loss is sum(costs * excess ** 2)."""

    groups: Matrix[np.uint8]  # by record and table
    classes: Vector[np.uint8]  # by donor
    excess: Cube[np.float64]
    costs: Cube[np.float64]


class Products(NamedTuple):
    """Sums of a numeric response times each numeric predictor. Their loss is sum(excess ** 2)."""

    scores: Matrix[np.float64]  # by record and predictor
    response: Vector[np.float64]  # by donor
    excess: Vector[np.float64]


@inner_kernel
def add_shares(
    groups: Matrix[np.uint8],
    kinds: Vector[np.int64],
    shares: Matrix[np.float64],
    weights: Vector[np.float64],
    tables: Cube[np.float64],
) -> None:
    """Add to each record's groups the row of `shares` that its kind picks."""
    for i in range(len(groups)):
        for label in range(shares.shape[1]):
            amount = weights[i] * shares[kinds[i], label]
            if amount > 0:
                for j in range(groups.shape[1]):
                    tables[j, groups[i, j], label] += amount


@inner_kernel
def swap(
    partners: Vector[np.int64], donors: Vector[np.int64], counts: Counts, products: Products
) -> None:
    """Let each record trade donors with its partner, if that lowers the loss."""
    for i in range(len(donors)):
        partner = partners[i]
        mine, theirs = counts.classes[donors[i]], counts.classes[donors[partner]]
        rise = products.response[donors[partner]] - products.response[donors[i]]
        change = 0.0 if mine == theirs else _change_in_counts(counts, i, partner, mine, theirs)
        for j in range(len(products.excess)):
            step = rise * (products.scores[i, j] - products.scores[partner, j])
            change += step * (step + 2 * products.excess[j])
        if change < 0:
            _move(counts, i, mine, theirs)
            _move(counts, partner, theirs, mine)
            for j in range(len(products.excess)):
                products.excess[j] += rise * (products.scores[i, j] - products.scores[partner, j])
            donors[i], donors[partner] = donors[partner], donors[i]


@inner_kernel
def _change_in_counts(counts: Counts, i: int, partner: int, mine: int, theirs: int) -> float:
    change, costs, excess = 0.0, counts.costs, counts.excess
    for j in range(counts.groups.shape[1]):
        here, there = counts.groups[i, j], counts.groups[partner, j]
        if here != there:
            change += costs[j, here, mine] * (1 - 2 * excess[j, here, mine])
            change += costs[j, here, theirs] * (1 + 2 * excess[j, here, theirs])
            change += costs[j, there, theirs] * (1 - 2 * excess[j, there, theirs])
            change += costs[j, there, mine] * (1 + 2 * excess[j, there, mine])
    return change


@inner_kernel
def _move(counts: Counts, i: int, old: int, new: int) -> None:
    for j in range(counts.groups.shape[1]):
        counts.excess[j, counts.groups[i, j], old] -= 1
        counts.excess[j, counts.groups[i, j], new] += 1
