"""The order in which "guarded" draws: numbers late, so that columns of subgroups come early."""

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Codec
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name
from synthstat.methods.base import PlanDraft
from synthstat.methods.conditional.balance.limits import NUMBER_GROUPS
from synthstat.methods.traits import Role

_SURELY_SEEN = 20  # so many rows of a level are not absent from a range by chance
_MOVED = (
    'As a number of many values, or a column that one limits, "guarded" makes it later. That '
    "keeps subgroups better. Set `visit_sequence` to change it."
)


def visit_numbers_late(draft: PlanDraft, guarded: list[Name]) -> None:
    """Visit the numbers of many values last, each followed by the columns that it limits most.

    An age drawn after a job, from large leaves, would give children jobs. Predictors and other
    models mean something else in another order, so with those the table's order stays.
    """
    has_other_models = any(
        name not in guarded and method.role is Role.MODELLED and method.traits.predicts_others
        for name, method in draft.methods.items()
    )
    numbers = [name for name in guarded if _has_many_numbers(draft.codecs[name])]
    if has_other_models or draft.has_order or draft.late or not numbers:
        return
    ranks = _Ranks([draft.codecs[name].cells for name in numbers])
    groups = [[name] for name in numbers]
    # The first column stays, since tables are balanced by it.
    first = next(n for n, m in draft.methods.items() if n in guarded or m.role is Role.KEPT)
    for name in (name for name in guarded if name not in (first, *numbers)):
        absent = ranks.absent_rows(draft.codecs[name].cells)
        if absent.max() > _SURELY_SEEN:
            groups[absent.argmax()].append(name)
    draft.late = tuple(name for group in groups for name in group)
    last_early = max((i for i, name in enumerate(guarded) if name not in draft.late), default=0)
    overtaken = (name for name in guarded[:last_early] if name in draft.late)
    draft.notes += [Note(name, "reordered", _MOVED) for name in overtaken]


def _has_many_numbers(codec: Codec) -> bool:
    if codec.kind.has_levels:
        return False
    return len(np.unique(codec.cells.values[~codec.cells.missing])) > NUMBER_GROUPS


class _Ranks:
    """Holds, for each row and number, the shares of the rows that lie below it and above it."""

    def __init__(self, numbers: list[Cells]) -> None:
        table = pd.DataFrame(
            dict(enumerate(np.where(n.missing, np.nan, n.values) for n in numbers))
        )
        self._shares = [
            (table.rank(method="min", ascending=ascending) - 1) / table.count()
            for ascending in (True, False)
        ]

    def absent_rows(self, column: Cells) -> Array:
        """Measure how strongly each number limits `column`.

        That is the count of a level's rows that would lie outside the level's observed range if
        the two were independent, for the most limited level.
        """
        level = np.where(column.missing, np.inf, column.values)
        by_level = [shares.groupby(level) for shares in self._shares]
        return pd.concat([ends.min() * ends.count() for ends in by_level]).max().to_numpy()
