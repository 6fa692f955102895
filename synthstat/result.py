"""Synthetic data sets, with what is needed to analyse and to reproduce them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from html import escape
from typing import Any, Self, overload

import pandas as pd

from synthstat.core.data.table import as_frames
from synthstat.core.errors import (
    DataError,
    as_names,
    as_values,
    require_columns,
    require_whole,
    suggestion,
)
from synthstat.core.notes import Note, as_lines
from synthstat.core.types import FrozenMap, Name
from synthstat.info import SynthesisInfo
from synthstat.plan import Link, Plan
from synthstat.privacy.guarantee import Privacy


@dataclass(frozen=True, repr=False, eq=False)
class Synthesis(SynthesisInfo, Sequence[pd.DataFrame]):
    """A sequence of `m` synthetic DataFrames. It holds neither the original nor any model.

    Attributes
    ----------
    n, k, m
        The rows of the original, the rows of each set (of the first, if rows were removed from
        some), and the number of sets.
    effective_n
        If the models were weighted, the size of a simple random sample as precise as the original.
    weights, weight_column
        The column of survey weights that analyses need, which is None if the rows count equally;
        and the column that holds weights, even if they are equal.
    identifiers, protected, is_thinned
        The columns that got fresh values; those that a protection changed after the synthesis;
        and whether rows that matched real ones were taken out.
    partly_made_up
        The postcodes and free texts of which only the district or a keyword was modelled.
    groups, time
        The keys of the households or units, outermost first, and the column that orders their rows.
    balanced
        Whether any column had balanced draws.
    proper, kept, cont_na
        Whether parameters were drawn, which columns are copies, and the codes for missing values.
    seed, plan, backend, versions
        How it was made; None or empty for files made elsewhere.
    methods
        By column, the name of its method. Unlike the plan, it is stored with the files.
    privacy
        The `epsilon`, `delta` and `unit` of its guarantee, if it has one. `n` is then an estimate.
    r_script
        From the R backend, the script that gives the same values in plain R.
    notes
        What was decided or noticed on the way. Each has a `column`, a `kind`, a `message`, and
        the flag `needs_attention`.
    """

    frames: tuple[pd.DataFrame, ...]
    _: KW_ONLY
    seed: int | None = None
    plan: Plan | None = None
    r_script: str | None = None
    notes: tuple[Note, ...] = ()

    @classmethod
    def from_frames(
        cls,
        frames: pd.DataFrame | Iterable[pd.DataFrame],
        *,
        n: int | None = None,
        proper: bool = False,
        kept: Iterable[Name] = (),
        cont_na: Mapping[Any, object] | None = None,
        privacy: Mapping[str, Any] | Privacy | None = None,
    ) -> Self:
        """Describe synthetic files that were made elsewhere from an original of `n` rows.

        `privacy` has the `epsilon`, `delta` and `unit` that their maker states. It is not checked.
        """
        if isinstance(frames, list | tuple) and not frames:
            raise DataError("`frames` is empty. Give at least one synthetic table.")
        sets = as_frames(frames, "A synthetic set")
        for frame in sets:
            if set(frame.columns) != set(sets[0].columns):
                raise DataError("The synthetic sets must all have the same columns.")
        copied = as_names(kept, "kept")
        if copied and privacy is not None:
            raise DataError("Files with `kept` columns cannot have `privacy`. Drop one.")
        require_columns(copied, sets[0].columns, "`kept`")
        require_columns(cont_na or (), sets[0].columns, "`cont_na`")
        return cls(
            sets,
            n=None if n is None else require_whole(n, "n"),
            proper=bool(proper),
            kept=copied,
            privacy=None if privacy is None else Privacy.of(privacy),
            cont_na=FrozenMap({name: as_values(codes) for name, codes in (cont_na or {}).items()}),
        )

    @property
    def m(self) -> int:
        return len(self.frames)

    @property
    def k(self) -> int:
        return len(self.frames[0])

    def __len__(self) -> int:
        return len(self.frames)

    @overload
    def __getitem__(self, index: int) -> pd.DataFrame: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[pd.DataFrame]: ...
    def __getitem__(self, index: int | slice) -> pd.DataFrame | Sequence[pd.DataFrame]:
        if isinstance(index, str):
            raise TypeError(f"A Synthesis is a sequence of tables. Try `synthesis[0][{index!r}]`.")
        return self.frames[index]

    def __repr__(self) -> str:
        sets = "1 set" if self.m == 1 else f"{self.m} sets"
        lengths = sorted(map(len, self.frames))
        rows = " to ".join(f"{length:,}" for length in sorted({lengths[0], lengths[-1]}))
        facts = [f"{sets} of {rows} rows and {self.frames[0].shape[1]} columns"]
        if self.kept:
            facts.append(f"{len(self.kept)} of them copied")
        if self.seed is not None:
            facts.append(f"seed {self.seed}")
        lines = as_lines(self.notes)
        if self.privacy:
            lines = [f"Differentially private: {self.privacy}. No seed fixes the noise.", *lines]
        return "\n- ".join([f"Synthesis: {', '.join(facts)}", *lines])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LinkedSynthesis(Synthesis):
    """A synthesis of linked tables, each of whose sets is a dictionary of DataFrames by name.

    `table(name)` gives one table as an ordinary `Synthesis`, for measures, reports and fits.
    `n` and `k` count the rows of the top table.
    """

    tables: Mapping[str, Synthesis] = field(default_factory=FrozenMap)
    links: tuple[Link, ...] = ()

    @classmethod
    def of(cls, tables: Mapping[str, Synthesis], links: Iterable[Link]) -> Self:
        """Join the syntheses of some tables, of which the top one comes first."""
        top = next(iter(tables.values()))
        sets: Any = tuple({name: one[i] for name, one in tables.items()} for i in range(top.m))
        notes = tuple(dict.fromkeys(note for one in tables.values() for note in one.notes))
        shared = {
            fact: getattr(top, fact) for fact in ("n", "proper", "backend", "versions", "seed")
        }
        return cls(sets, tables=FrozenMap(tables), links=tuple(links), notes=notes, **shared)

    def table(self, name: str) -> Synthesis:
        """Give one table of every set. Its `groups` are the keys that lead to its parent."""
        if name not in self.tables:
            raise DataError(f"There is no table {name!r}. {suggestion(name, self.tables)}")
        return replace(self.tables[name], frames=tuple(tables[name] for tables in self.frames))

    @property
    def k(self) -> int:
        return len(self.frames[0][next(iter(self.tables))])

    def __repr__(self) -> str:
        sets = "1 set" if self.m == 1 else f"{self.m} sets"
        tables = ", ".join(f"{name} ({len(rows):,} rows)" for name, rows in self.frames[0].items())
        seed = "" if self.seed is None else f", seed {self.seed}"
        return "\n- ".join([f"Synthesis: {sets} of {tables}{seed}", *as_lines(self.notes)])
