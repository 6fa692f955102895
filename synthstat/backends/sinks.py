"""Sets on their way to files, and what is known of them afterwards."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from synthstat.core.data.dtypes import without_categories
from synthstat.core.notes import Note, as_lines
from synthstat.io import FilePath
from synthstat.io.chunked import finest_times
from synthstat.io.metadata import carry_over
from synthstat.io.writing import write_chunks
from synthstat.plan import Fresh, Plan
from synthstat.result import Synthesis
from synthstat.synthesis.files import facts_of

Chunks = Generator[pd.DataFrame, None, None]


@dataclass(frozen=True, repr=False)
class Written:
    """What `Synthesizer.write` made: a file or folder of `k` rows for each set."""

    paths: tuple[Path, ...]
    k: int
    seed: int
    notes: tuple[Note, ...]

    def __repr__(self) -> str:
        where = ", ".join(map(str, self.paths))
        facts = f"Wrote {self.k:,} rows to {where} (seed {self.seed})."
        return "\n- ".join([facts, *as_lines(self.notes)])


class Destination(NamedTuple):
    path: FilePath
    dialect: Mapping[str, Any]
    escape_formulas: bool

    def fill(
        self, chunks: Chunks, k: int, m: int, outline: Synthesis, like: pd.DataFrame
    ) -> tuple[Path, ...]:
        """`outline` has all but the rows. `like` has the labels, and times as fine as any drawn."""
        assert outline.plan
        with closing(chunks):
            files = write_chunks(
                finished(chunks, like, outline.plan),
                [k] * m,
                self.path,
                facts_of(outline),
                self.dialect,
                self.escape_formulas,
                finest_times(like),
            )
            next(chunks, None)  # which completes their notes
        return tuple(files)


def finished(chunks: Chunks, original: pd.DataFrame, plan: Plan) -> Iterator[pd.DataFrame]:
    """Identifiers lose any categories, of which each chunk would have its own."""
    for chunk in chunks:
        for name in plan._made_by(Fresh):
            chunk[name] = without_categories(chunk[name])
        carry_over(original, [chunk], plan)
        yield chunk
