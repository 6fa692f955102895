"""The distribution of a class given the predictors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from synthstat.core.parallel.threads import in_slices, stop_if_cancelled
from synthstat.core.types import Array, Rng
from synthstat.kernels.additive import choices
from synthstat.kernels.additive.choices import FIRST, IF_NO, LAST, LOW
from synthstat.kernels.additive.terms import TABLE, Layout
from synthstat.methods.conditional.auto.additive import Additive, Sample, fit_decision, fit_number
from synthstat.methods.conditional.auto.decisions import nominal_decisions, ordered_decisions
from synthstat.methods.conditional.auto.features import Axis, Features, layout_of, scale_of
from synthstat.methods.conditional.auto.zeros import Zeros
from synthstat.methods.predictors import Predictors

_LOCATION_BINS = 24
_TELLING = 0.0002  # the share of the variance at which a decision must heed the location


@dataclass(frozen=True, repr=False)
class Location:
    """Where on its scale a row is expected. As one more predictor, it serves every decision."""

    model: Additive
    cuts: Array

    def fill(self, bins: Array) -> None:
        """Put the location in the last row of `bins`."""
        bins[-1] = np.searchsorted(self.cuts, self.model.scores(bins), "right")


@dataclass(frozen=True, repr=False)
class ClassModel:
    """A series of yes-or-no decisions, each with an additive model of its log odds."""

    features: Features
    location: Location | None
    order: Array  # the classes as the decisions number them
    decisions: Array
    log_odds: Array
    model: Additive  # the terms of all decisions
    zeros: Zeros

    @classmethod
    def fit(cls, x: Predictors, y: Array, weights: Array, is_ordered: bool) -> Self:
        """`y` has two classes or more, numbered from 0, all of which occur."""
        y, (features, axes) = y.astype(np.int32, copy=False), Features.fit(x)
        bins, layout = features.of(x, spare=1), layout_of(axes)
        sample = Sample.of(x, bins[:-1], weights)
        shares = sample.shares
        sizes = np.bincount(y, shares)
        counts = np.zeros((layout.starts[-1], len(sizes)))
        choices.cross_tabulate(sample.bins, layout.starts, y, shares, counts)
        if is_ordered or not axes:
            decisions, order = ordered_decisions(sizes), np.arange(len(sizes))
        else:
            decisions, order = nominal_decisions(sizes, counts)
            y, counts = np.argsort(order).astype(np.int32)[y], counts.take(order, axis=1)
        zeros = Zeros.of(counts, layout, decisions, is_ordered)
        location, forced = None, np.zeros((len(decisions), len(axes)), bool)
        if is_ordered and axes and len(sizes) > 2:
            scores = _normal_scores(np.bincount(y, weights))
            location, axis = _fit_location(sample, scores[y], layout)
            location.fill(bins)
            sample = replace(sample, bins=bins)
            layout = layout_of([*axes, axis])
            forced = np.column_stack(
                [forced, _variance_shares(decisions, scores, sizes) > _TELLING]
            )
        else:
            forced[0] = True  # so that a regression on the release finds what the real one does
        log_odds, model = _fit_decisions(sample, y, layout, decisions, zeros, forced)
        return cls(features, location, order, decisions, log_odds, model, zeros)

    def draw(self, x: Predictors, rng: Rng) -> Array:
        bins, uniforms = self.features.of(x, spare=1), rng.random(len(x))
        drawn = np.empty(len(x), int)
        tree = self.decisions, self.log_odds, self.model.terms, self.model.tables
        zeros = self.zeros.allowed, self.zeros.limiting

        def choose(part: slice) -> None:
            some = np.ascontiguousarray(bins[:, part])
            if self.location:
                self.location.fill(some)
            choices.choose(*tree, *zeros, some, uniforms[part], drawn[part])

        in_slices(choose, len(x))
        return self.order[drawn]


def _normal_scores(sizes: Array) -> Array:
    """The mean that each class would have, were the classes cut from a standard normal."""
    from scipy.special import ndtri

    shares = sizes / sizes.sum()
    density = np.exp(-0.5 * ndtri(np.append(0, shares.cumsum()).clip(0, 1)) ** 2)
    return -np.diff(density) / np.sqrt(2 * np.pi) / shares


def _fit_location(sample: Sample, scores: Array, layout: Layout) -> tuple[Location, Axis]:
    model = fit_number(sample, scores, layout, np.ones(len(sample.bins), bool))
    some = sample.searched(np.zeros(len(scores), np.uint8))
    sample = sample if some is None else sample.take(some)
    distinct, rank = np.unique(model.scores(sample.bins), return_inverse=True)
    firsts, axis = scale_of(distinct, np.bincount(rank, sample.shares), _LOCATION_BINS)
    return Location(model, distinct[firsts[1:]] / 2 + distinct[firsts[1:] - 1] / 2), axis


def _variance_shares(decisions: Array, scores: Array, sizes: Array) -> Array:
    """The part of the scores' variance that lies between the two sides of each decision."""
    mass, moment = (
        np.diff(np.append(0, values.cumsum())[decisions[:, LOW:IF_NO]]) / sizes.sum()
        for values in (sizes, sizes * scores)
    )
    return np.diff(moment / mass)[:, 0] ** 2 * mass.prod(axis=1) / mass.sum(axis=1)


def _fit_decisions(
    sample: Sample, y: Array, layout: Layout, decisions: Array, zeros: Zeros, forced: Array
) -> tuple[Array, Additive]:
    """Give each decision's constant and limits, and all terms, to which `decisions` then points."""
    is_open = choices.open_decisions(decisions, zeros.allowed, zeros.limiting, sample.bins, y)
    is_open = is_open.astype(np.min_scalar_type(is_open.max()))
    log_odds = np.tile([0, -np.inf, np.inf], (len(decisions), 1))
    terms, tables = [np.zeros((0, 4), np.int32)], [np.zeros(0, np.float32)]
    n_terms = n_entries = 0
    reaching = {0: (np.arange(len(y), dtype=np.uint32), 0)}
    for number, (_, middle, _, if_no, if_yes) in enumerate(decisions[:, :FIRST].tolist()):
        stop_if_cancelled()
        rows, depth = reaching.pop(number)
        yes = y[rows] >= middle
        for following, side in ((if_no, ~yes), (if_yes, yes)):
            if following:
                reaching[following] = rows.compress(side), depth + 1
        # A row that the zeros leave no choice says nothing about those that have one.
        chooses = (is_open[rows] >> depth & 1).astype(bool)
        if not chooses.all():
            rows, yes = rows.compress(chooses), yes.compress(chooses)
        if yes.all() or not yes.any():
            log_odds[number, 0] = np.log((yes.sum() + 0.5) / ((~yes).sum() + 0.5))
            continue
        model, log_odds[number] = fit_decision(sample.take(rows), yes, layout, forced[number])
        model.terms[:, TABLE] += n_entries
        decisions[number, [FIRST, LAST]] = n_terms, n_terms + len(model.terms)
        n_terms, n_entries = n_terms + len(model.terms), n_entries + len(model.tables)
        terms.append(model.terms)
        tables.append(model.tables)
    return log_odds, Additive(np.concatenate(terms), np.concatenate(tables))
