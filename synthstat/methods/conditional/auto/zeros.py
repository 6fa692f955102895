"""Find structural zeros: the classes that ample data never show beside a predictor's value."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.additive import choices
from synthstat.kernels.additive.terms import Layout


@dataclass(frozen=True, repr=False)
class Zeros:
    allowed: Array  # by bin, the classes that may occur, as the bits of some words
    limiting: Array  # the predictors that rule out any class, each with its first bin

    @classmethod
    def of(cls, counts: Array, layout: Layout, decisions: Array, is_ordered: bool) -> Self:
        """`counts` has the units in each bin and class."""
        allowed = np.ones((len(counts), -(-counts.shape[1] // 64) * 64), bool)
        if len(counts):
            below = np.pad(counts, ((0, 0), (1, 0))).cumsum(axis=1)
            choices.rule_out_bins(below, layout, decisions, allowed)
        if len(counts) and is_ordered:
            sizes = counts[: layout.starts[1]].sum(axis=0)
            choices.rule_out_classes(counts, sizes / sizes.sum(), allowed)
        limiting_bins = np.flatnonzero(~allowed.all(axis=1))
        predictors = np.unique(np.searchsorted(layout.starts, limiting_bins, "right") - 1)
        words = np.packbits(allowed, axis=1, bitorder="little").view(np.int64)
        return cls(words, np.column_stack([predictors, layout.starts[predictors]]))
