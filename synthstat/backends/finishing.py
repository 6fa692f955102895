"""What is done to the rows of every backend: fresh identifiers, the header, and the labels."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from synthstat.backends.identifiers import Numbering, fresh_values
from synthstat.core.data.codecs import Codec
from synthstat.core.data.dtypes import without_categories
from synthstat.core.data.table import assemble
from synthstat.core.seeds import Branch, stream
from synthstat.core.types import Name
from synthstat.io.metadata import carry_over
from synthstat.plan import Planned

Rows: TypeAlias = Mapping[Name, pd.Series] | pd.DataFrame


@dataclass(frozen=True, repr=False)
class Finishing:
    """An identifier without a codec gets row numbers, which rest on no real value."""

    template: pd.DataFrame
    identifiers: Mapping[Name, Codec | None]
    finest_times: Mapping[Name, pd.Series]
    numbering: Numbering | None = None  # if these rows are only a part of each set

    @classmethod
    def of(cls, planned: Planned) -> Self:
        identifiers = {name: planned.codecs[name] for name in planned.plan.identifiers}
        return cls(planned.template, identifiers, planned.finest_times)

    def apply(
        self,
        drawn: Iterator[Rows],
        k: int,
        seed: int,
        given: Mapping[Name, pd.Series],
        in_chunks: bool,
    ) -> Generator[pd.DataFrame, None, None]:
        """Finish the pieces of sets of `k` rows, which come in order."""
        done, header = 0, self.template.columns
        for rows in drawn:
            columns = {name: column.reset_index(drop=True) for name, column in rows.items()}
            size = len(next(iter(columns.values()), rows))
            for position, name in enumerate(self.identifiers):
                fresh = self._fresh(name, size, k, *divmod(done, k), position, seed)
                # Each chunk would have categories of its own.
                columns[name] = given.get(name, without_categories(fresh) if in_chunks else fresh)
            frame = assemble([columns[name] for name in header], header)
            carry_over(self.template, [frame], self.identifiers)
            done += size
            yield frame

    def _fresh(
        self, name: Name, size: int, k: int, copy: int, start: int, position: int, seed: int
    ) -> pd.Series:
        if (codec := self.identifiers[name]) is None:
            return pd.Series(np.arange(start, start + size) + 1)
        numbering = self.numbering or Numbering(0, k)
        rng = stream(seed, Branch.IDENTIFIERS, copy, start, position)
        return fresh_values(
            name, codec, size, rng, numbering._replace(first=numbering.first + start)
        )
