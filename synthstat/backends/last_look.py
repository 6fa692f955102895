"""Compare a release with the original before it leaves, and stop it if it has too much of that.

No row is ever edited or dropped here, since what is lacking would tell an intruder what is real.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Codec
from synthstat.core.data.grouping import crossed, first_rows
from synthstat.core.errors import SynthstatError
from synthstat.core.records import row_hashes
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name
from synthstat.methods.traits import Role
from synthstat.personal.patterns import Taken
from synthstat.personal.recognition import as_text
from synthstat.plan import Planned
from synthstat.rules import Combinations, Require

_ROWS = 5000  # of a set, which are looked at
_LEAST_ROWS, _LEAST_COLUMNS = 50, 3
_MOST_COPIES, _MOST_FROM_DONORS = 0.25, 0.6  # as shares of the rows, beyond twice the chance


class DisclosureError(SynthstatError):
    """A release would give away real identifiers or real records."""


@dataclass(frozen=True, repr=False)
class LastLook:
    identifiers: Mapping[Name, Taken]
    codecs: Mapping[Name, Codec]  # of the columns in which records are compared
    uniques: pd.Index  # the hashes of the records that only one unit has
    chance: float  # that a new real row would equal one of those
    most: float

    @classmethod
    def of(cls, planned: Planned) -> Self:
        plan, table = planned.plan, planned.table
        steps = [step for step in plan.steps if step.method.role is Role.MODELLED]
        free = [s for s in steps if not s.method.inputs(tuple(table.columns))]
        names = [name for step in free for name in step.columns if name in table.columns]
        is_chosen = any(s.method.traits.may_copy or s.method.traits.learns_nothing for s in steps)
        is_chosen |= any(isinstance(rule, Combinations) for rule in plan.rules)
        if is_chosen or len(names) < _LEAST_COLUMNS or table.size < _LEAST_ROWS:
            return cls(planned.exposed, {}, pd.Index([]), 0, 1)
        numbers, hashes = pd.factorize(_hashes([table.cells[name] for name in names]))
        if table.units is not None:
            numbers = numbers[first_rows(crossed(numbers, table.units))]
        units = np.bincount(numbers)
        chance = 2 * np.count_nonzero(units == 2) / len(numbers)  # Good and Turing's estimate
        is_strict = all(step.method.traits.hides_rare_values for step in free)
        is_strict |= any(isinstance(rule, Require) for rule in plan.rules)
        codecs = {name: table.columns[name].codec for name in names}
        most = _MOST_COPIES if is_strict else _MOST_FROM_DONORS
        return cls(planned.exposed, codecs, pd.Index(hashes[units == 1]), chance, most)

    def take(self, columns: Mapping[Name, pd.Series], is_first: bool) -> None:
        for name, real in self.identifiers.items():
            if count := real.has(np.array([*map(as_text, columns[name].dropna().unique())])).sum():
                raise DisclosureError(
                    f"{name!r} is plainly an identifier, and {count:,} of its real values would be "
                    "released. Add it to `identifiers`, or remove that option. If it identifies "
                    "nobody, give it a `method` of its own."
                )
        if is_first and self.codecs and len(columns[next(iter(self.codecs))]) >= _LEAST_ROWS:
            self._count_copies(
                [c.convert(columns[n].iloc[:_ROWS])[0] for n, c in self.codecs.items()]
            )

    def _count_copies(self, cells: list[Cells]) -> None:
        copied, rng = self._share(cells), stream(0)
        if copied <= self.most + 2 * self.chance:
            return
        # In a full grid of values, every row is a real one however it is drawn.
        chance = max(self.chance, self._share([c[rng.permutation(len(c))] for c in cells]))
        if copied > self.most + 2 * chance:
            raise DisclosureError(
                f"{copied:.0%} of the synthetic rows are copies of one real unit's record, where "
                f"chance would give {chance:.0%}, so nothing is released. Loosen rules that only "
                'real records can meet, name repeated people in `groups`, or use the method "auto".'
            )

    def _share(self, cells: list[Cells]) -> float:
        return float((self.uniques.get_indexer(_hashes(cells)) >= 0).mean())


def _hashes(columns: list[Cells]) -> Array:
    bits = (
        (c.values + 0.0).view(np.int64) if c.values.dtype.kind == "f" else c.values for c in columns
    )
    return row_hashes(
        [np.where(c.missing, -7, b.astype(np.int64)) for c, b in zip(columns, bits, strict=True)]
    )
