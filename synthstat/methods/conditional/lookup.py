"""The method that the planner chooses for a column that is an exact function of another."""

from dataclasses import dataclass, replace

import numpy as np

from synthstat.core.types import Array, Rng
from synthstat.core.units import FEW, count_units
from synthstat.methods.base import Sampler
from synthstat.methods.bins import Bins
from synthstat.methods.conditional.auto import Auto
from synthstat.methods.conditional.donors import Nested
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Traits


@dataclass(frozen=True)
class Lookup(Nested):
    """Look the value up from `group`. With `hides_rare_values`, "auto" stands in for rare ones."""

    hides_rare_values: bool = False

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return replace(Nested.traits, hides_rare_values=self.hides_rare_values, uses_blas=True)

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        results, rank = np.unique(y.values, return_inverse=True)
        is_shown = count_units(rank, x.units) >= (FEW if self.hides_rare_values else 0)
        is_formula = self.hides_rare_values and not (y.n_classes or x.columns[0].kind.has_levels)
        others = Auto().fit(x, y, rng) if is_formula or not is_shown.all() else None
        # A straight line also holds for the values of `group` that the original lacks.
        if others and getattr(others, "is_exact", False):
            return others
        column, (codes,) = x.columns[0], x.codes()
        entries = np.where(is_shown, is_shown.cumsum() - 1, -1)[rank]
        entry_of_code = np.full(column.n_codes, np.bincount(entries + 1).argmax() - 1)
        entry_of_code[codes] = entries
        bins = Bins.from_codes(column, entry_of_code, np.bincount(codes, None, column.n_codes) > 0)
        return _Table(bins, results[is_shown], None if is_shown.all() else others)

    def fit_proper(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        return self.fit(x, y, rng)


@dataclass(frozen=True, repr=False)
class _Table:
    entries: Bins  # -1 where the result is rare
    results: Array
    others: Sampler | None

    def draw(self, x: Predictors, rng: Rng) -> Array:
        entries = self.entries.of(x.cells(x.names[0]))
        if self.others is None:
            return self.results[entries]
        drawn, is_known = self.others.draw(x, rng), entries >= 0
        drawn[is_known] = self.results[entries[is_known]]
        return drawn
