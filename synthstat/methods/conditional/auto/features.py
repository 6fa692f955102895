"""Reduce each predictor to a few bins, none of which rests on a handful of units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from synthstat.core.binning import even_runs
from synthstat.core.data.codecs import Kind
from synthstat.core.data.column import Column
from synthstat.core.types import Array, Name
from synthstat.core.units import FEW, count_units, unit_shares
from synthstat.kernels.additive.terms import Layout
from synthstat.methods.bins import Bins
from synthstat.methods.predictors import Predictors

_MOST_LEVELS = 4096
_MOST_BINS = 100


class Axis(NamedTuple):
    """How the bins of one predictor lie. The fields are those of `Layout`."""

    is_ordered: bool
    position: Array
    spacing: Array


@dataclass(frozen=True, repr=False)
class Features:
    """The bins of every predictor."""

    bins: tuple[Bins, ...]

    @classmethod
    def fit(cls, x: Predictors) -> tuple[Self, list[Axis]]:
        table = x.table
        if _is_most(x):
            whole = Predictors(table, x.names, table.all_rows())
            found = [table.derived(n, "bins", partial(_fit_bins, whole, n)) for n in x.names]
        else:
            found = [_fit_bins(x, name) for name in x.names]
        return cls(tuple(bins for bins, _ in found)), [axis for _, axis in found]

    def of(self, x: Predictors, spare: int = 0) -> Array:
        """Give the bins of these rows, with a row for each predictor and some `spare` ones."""
        binned, table = np.empty((len(self.bins) + spare, len(x)), np.uint16), x.table
        is_all = len(x) == table.size and (x.rows[1:] > x.rows[:-1]).all()
        for row, bins, name in zip(binned, self.bins, x.names, strict=False):
            if _is_most(x):
                whole = table.derived(name, bins, partial(bins.of, table.cells[name]))
                row[:] = whole if is_all else whole[x.rows]
            else:
                row[:] = bins.of(x.cells(name))
        return binned


def _is_most(x: Predictors) -> bool:
    """Models of most of a table's rows share the bins of the whole table, which saves time."""
    return 2 * len(x) > x.table.size


def _fit_bins(x: Predictors, name: Name) -> tuple[Bins, Axis]:
    column, codes = x.table.columns[name], x.table.codes_of(name)[x.rows]
    if column.kind is Kind.CATEGORY:
        return _for_levels(column, count_units(codes, x.units, column.n_codes))
    return _for_scale(column, np.bincount(codes, unit_shares(x.units), column.n_codes))


def _for_levels(column: Column, units: Array) -> tuple[Bins, Axis]:
    """Rare levels, and those that never occur, share the last bin."""
    is_common = units >= FEW
    is_common[np.argsort(-units, kind="stable")[_MOST_LEVELS:]] = False
    bins = np.where(is_common, is_common.cumsum() - 1, is_common.sum())
    unused = np.zeros(is_common.sum() + 1)
    return Bins.from_codes(column, _narrow(bins), units > 0), Axis(False, unused, unused)


def _for_scale(column: Column, mass: Array) -> tuple[Bins, Axis]:
    """A gap or special code has a bin of its own, unless it is rare: then it counts as typical."""
    first = column.first_on_scale
    codes = np.flatnonzero(mass[first:]) + first
    firsts, axis = scale_of(column.cells_of(codes).values.astype(float), mass[codes], _MOST_BINS)
    is_apart = mass[:first] >= FEW - 1e-6
    apart, bins = np.zeros(np.count_nonzero(is_apart)), np.zeros(len(mass), np.uint16)
    typical = len(apart) + np.abs(axis.position).argmin()
    bins[:first] = np.where(is_apart, is_apart.cumsum() - 1, typical)
    bins[codes] = len(apart) + np.searchsorted(firsts[1:], np.arange(len(codes)), "right")
    axis = Axis(True, np.append(apart, axis.position), np.append(apart, axis.spacing))
    return Bins.from_codes(column, _narrow(bins), mass > 0), axis


def _narrow(bins: Array) -> Array:
    return bins.astype(np.min_scalar_type(bins.max()))


def scale_of(values: Array, mass: Array, most: int) -> tuple[Array, Axis]:
    """Bin some sorted values, and give the first value of each bin."""
    if not len(values):
        return np.zeros(1, np.int64), Axis(True, np.zeros(1), np.ones(1))
    starts, below = even_runs(mass, most), np.append(0, mass.cumsum())
    firsts, least = [0], FEW - 1e-6
    for start, reached in zip(starts.tolist(), below[starts].tolist(), strict=True):
        if reached - below[firsts[-1]] >= least and below[-1] - reached >= least:
            firsts.append(start)
    sizes = np.add.reduceat(mass, firsts)
    means = np.add.reduceat(values / (np.abs(values).max() or 1) * mass, firsts) / sizes
    sizes /= sizes.sum()
    means -= np.sum(means * sizes)
    position = means / (np.sqrt(np.sum(means**2 * sizes)) or 1)
    spacing = (sizes + np.append(sizes[1:], 0)) / 4 + 0.5 / len(sizes)
    return np.array(firsts), Axis(True, position, spacing)


def layout_of(axes: Sequence[Axis]) -> Layout:
    return Layout(
        np.cumsum([0, *(len(axis.position) for axis in axes)]),
        np.array([axis.is_ordered for axis in axes], bool),
        np.concatenate([np.zeros(0), *(axis.position for axis in axes)]),
        np.concatenate([np.zeros(0), *(axis.spacing for axis in axes)]),
    )
