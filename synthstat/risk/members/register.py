"""What the intruder has: the release, and a register in which members and others are mixed.

Nothing here knows who is a member. So if the release says nothing about its own members, no
attack can score them differently from the others, and its AUC is 0.5 up to sampling error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synthstat.core.data.variables import Variable
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.types import Array


@dataclass(frozen=True, repr=False)
class Coded:
    """One column, for the rows of the register and then those of the release.

    `exact` numbers the values, in their order. `coarse` has numbers in classes.
    """

    exact: Array
    coarse: Array
    is_number: bool

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.exact)

    @cached_property
    def classes(self) -> int:
        return int(self.coarse.max()) + 1


class Register:
    """The original and the holdout as one list of `size` rows, followed by one synthetic set.

    `units` gives the person or household of each listed row, and `targets` the rows to attack.
    """

    def __init__(
        self, variables: Sequence[Variable], table: int, units: Array, targets: Array, ngroups: int
    ) -> None:
        self.units, self.targets, self.size = units, targets, len(units)
        self.columns = parallel_map(lambda v: self._coded(v, table, ngroups), variables, n_jobs=2)
        self.released = len(self.columns[0].exact) - self.size
        self.largest_unit = int(np.bincount(units).max())
        self.has_repeats = self.largest_unit > 1

    def _coded(self, variable: Variable, table: int, ngroups: int) -> Coded:
        values, places = variable.ranks
        codes = np.concatenate([places[side] for side in (0, -1, table)], dtype=np.int32)
        if variable.kind.has_levels:
            return Coded(codes, codes, is_number=False)
        occurs = np.bincount(codes, minlength=len(values)) > 0
        distinct, codes = values[occurs], (occurs.cumsum(dtype=np.int32) - 1)[codes]
        is_special = np.isnan(distinct) | np.isin(distinct, variable.cont_na)
        counts = np.bincount(codes[: self.size], minlength=len(distinct)) * ~is_special
        middles = (counts.cumsum() - counts / 2) / max(counts.sum(), 1)
        classes = np.minimum(middles * ngroups, ngroups - 1).astype(np.int32)
        if np.count_nonzero(~is_special) <= ngroups:
            classes = np.cumsum(~is_special, dtype=np.int32)
        classes[is_special] = ngroups + 1 + np.arange(is_special.sum())
        classes = np.unique(classes, return_inverse=True)[1].astype(np.int32)
        return Coded(codes, classes[codes], is_number=True)

    def by_unit(self, scores: Array) -> Array:
        """Average the targets' scores over each unit's rows, in the order of the units."""
        unit = np.unique(self.units[self.targets], return_inverse=True)[1]
        return np.bincount(unit, scores) / np.bincount(unit)
