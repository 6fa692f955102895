"""Which columns "guarded" draws late, so that those that define subgroups come early."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Codec
from synthstat.core.types import Array, Name, Names
from synthstat.methods import Guarded, Nested, Passive
from synthstat.methods.base import Technique
from synthstat.methods.conditional.balance.limits import NUMBER_GROUPS
from synthstat.plan.resolve_method import Fresh, Keep
from synthstat.plan.settings import Settings
from synthstat.plan.weights import Reweigh

_SURELY_SEEN = 20  # so many rows of a level are not absent from a range by chance


def late_columns(
    chosen: Mapping[Name, Technique], codecs: Mapping[Name, Codec], settings: Settings
) -> Names:
    """In order, the numbers of many values, each followed by the columns that it limits most.

    An age drawn after a job, from large leaves, would give children jobs. Predictors and other
    methods mean something else in another order, so they keep the table's.
    """
    order_free = Guarded | Keep | Fresh | Reweigh | Nested | Passive
    is_designed = not all(isinstance(method, order_free) for method in chosen.values())
    if is_designed or settings.visit_sequence or settings.predictors:
        return ()
    guarded = {name: codec for name, codec in codecs.items() if isinstance(chosen[name], Guarded)}
    numbers = [name for name, codec in guarded.items() if _has_many_numbers(codec)]
    if not numbers:
        return ()
    ranks = _Ranks([guarded[name].cells for name in numbers])
    groups = [[name] for name in numbers]
    # It stays, since tables are balanced by it.
    first = next(name for name, method in chosen.items() if isinstance(method, Guarded | Keep))
    for name, codec in guarded.items():
        if name not in (first, *numbers):
            absent = ranks.absent_rows(codec.cells)
            if absent.max() > _SURELY_SEEN:
                groups[absent.argmax()].append(name)
    return tuple(name for group in groups for name in group)


def _has_many_numbers(codec: Codec) -> bool:
    if codec.kind.has_levels:
        return False
    return len(np.unique(codec.cells.values[~codec.cells.missing])) > NUMBER_GROUPS


class _Ranks:
    """For each row and number, the shares of the rows that lie below it and above it."""

    def __init__(self, numbers: list[Cells]) -> None:
        table = pd.DataFrame(
            dict(enumerate(np.where(n.missing, np.nan, n.values) for n in numbers))
        )
        self._shares = [
            (table.rank(method="min", ascending=ascending) - 1) / table.count()
            for ascending in (True, False)
        ]

    def absent_rows(self, column: Cells) -> Array:
        """By number, the most rows that chance would put beyond one end of a level's range."""
        level = np.where(column.missing, np.inf, column.values)
        by_level = [shares.groupby(level) for shares in self._shares]
        return pd.concat([ends.min() * ends.count() for ends in by_level]).max().to_numpy()
