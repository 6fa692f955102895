"""What is done to the rows of every backend: made-up fields, a last look, and the labels."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from synthstat.backends.last_look import LastLook
from synthstat.core.data.dtypes import without_categories
from synthstat.core.data.table import assemble
from synthstat.core.seeds import SEED_BITS, Branch, derived_seed, stream
from synthstat.core.types import Array, Name, Rng
from synthstat.io.metadata import carry_over
from synthstat.personal.numbering import KEY_BITS, Numbering
from synthstat.personal.people import People
from synthstat.plan import Planned
from synthstat.plan.personal_columns import MadeUp

Rows: TypeAlias = Mapping[Name, pd.Series] | pd.DataFrame


@dataclass(frozen=True, repr=False)
class Finishing:
    """`undrawn` has the levels that no set can have, which a file in chunks must not list."""

    template: pd.DataFrame
    made_up: MadeUp = field(default_factory=MadeUp)
    finest_times: Mapping[Name, pd.Series] = field(default_factory=dict)
    last_look: LastLook | None = None
    undrawn: Mapping[Name, list[object]] = field(default_factory=dict)

    @classmethod
    def of(cls, planned: Planned) -> Self:
        parts = planned.finest_times, LastLook.of(planned), planned.undrawn_levels()
        return cls(planned.template, planned.made_up, *parts)

    def apply(
        self,
        drawn: Iterator[Rows],
        k: int,
        seed: int,
        given: Mapping[Name, pd.Series],
        in_chunks: bool,
        part: Numbering | None = None,
    ) -> Generator[pd.DataFrame, None, None]:
        """Finish the pieces of sets of `k` rows, which come in order. Each may be only a `part`."""
        done, part = 0, part or Numbering(0, k, seed)
        for rows in drawn:
            copy, start = divmod(done, k)
            if not start:
                key = derived_seed(stream(part.key, Branch.IDENTIFIERS, copy), KEY_BITS)
                whole = Numbering(part.first, part.total, key)
            rng = stream(seed, Branch.IDENTIFIERS, copy, start)
            numbering = replace(whole, first=part.first + start)
            columns, _ = self.complete(rows, numbering, in_chunks, rng)
            columns |= {name: given[name] for name in self.made_up.fields if name in given}
            frame = assemble([columns[name] for name in self.template], self.template.columns)
            carry_over(self.template, [frame], self.renewed)
            done += len(frame)
            yield frame

    @property
    def renewed(self) -> list[Name]:
        """These columns have none of their real values, and so must have none of their labels."""
        return [*self.made_up.fields, *self.made_up.stand_ins]

    def complete(
        self,
        rows: Rows,
        numbering: Numbering,
        in_chunks: bool,
        rng: Rng,
        above: tuple[People, Array] | None = None,
    ) -> tuple[dict[Name, pd.Series], People]:
        """`above` has the households of these rows, and the household of each."""
        columns = {name: column.reset_index(drop=True) for name, column in rows.items()}
        size, made_up = len(next(iter(columns.values()), rows)), self.made_up
        if self.last_look:
            self.last_look.take(columns, is_first=not numbering.first)
        rng = stream(derived_seed(rng, SEED_BITS), made_up.secret)
        for name, stand_in in made_up.stand_ins.items():
            columns[name] = stand_in.complete(columns[name], self._own(numbering, name).secret, rng)
        people = People(made_up.naming, columns, size, rng, above)
        # A full name may need another forename, so the fields that follow it must wait.
        full_names = [name for name, one in made_up.fields.items() if one and one.kind == "name"]
        for name in dict.fromkeys([*full_names, *made_up.fields]):
            # Two names of the same people would differ only where one was real.
            whose = people.others() if name in full_names[1:] else people
            one, own = made_up.fields[name], self._own(numbering, name)
            columns[name] = (
                one.invent(whose, own) if one else pd.Series(own.first + 1 + np.arange(size))
            )
        for name in self.renewed if in_chunks else ():  # each would have categories of its own
            columns[name] = without_categories(columns[name])
        for name, levels in self.undrawn.items() if in_chunks else ():
            columns[name] = columns[name].cat.remove_categories(levels)
        return columns, people

    def _own(self, numbering: Numbering, name: Name) -> Numbering:
        """Each column has a secret of its own, or one would show what another withholds."""
        path = self.made_up.secret, list(self.template).index(name)
        key, secret = (
            derived_seed(rng, KEY_BITS) for rng in (stream(numbering.key, *path), stream(*path))
        )
        return replace(numbering, key=key, secret=secret)
