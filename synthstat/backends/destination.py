"""Sets on their way to files, and what is known of them afterwards."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from synthstat.core.notes import Note, as_lines
from synthstat.core.types import Name
from synthstat.info import SynthesisInfo
from synthstat.io import FilePath, WriteOptions
from synthstat.io.writing import write_chunks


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
    options: WriteOptions

    def fill(
        self,
        sets: Iterator[Iterator[pd.DataFrame]],
        m: int,
        info: SynthesisInfo,
        finest_times: Mapping[Name, pd.Series],
    ) -> tuple[tuple[Path, ...], int]:
        """Write `m` sets that come in chunks. Give their files, and the rows of the first."""
        paths, k = write_chunks(sets, m, self.path, info.to_json(), self.options, finest_times)
        return tuple(paths), k
