"""Synthetic data sets, with what is needed to analyse and to reproduce them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from html import escape
from typing import Any, Self, overload

import pandas as pd

from synthstat import __version__
from synthstat.core.data.table import as_frames
from synthstat.core.errors import DataError, as_names, as_values, require_columns, require_whole
from synthstat.core.notes import Note, as_lines
from synthstat.core.types import FrozenMap, Name, Names
from synthstat.plan import Keep, Plan
from synthstat.privacy.guarantee import Privacy


@dataclass(frozen=True, repr=False, eq=False)
class Synthesis(Sequence[pd.DataFrame]):
    """A sequence of `m` synthetic DataFrames. It holds neither the original nor any model.

    Attributes
    ----------
    n, k, m
        The rows of the original, the rows of each set (of the first, if rows were removed from
        some), and the number of sets.
    effective_n
        If the models were weighted, the size of a simple random sample as precise as the original.
    weights
        The column of survey weights that analyses need; None if the rows count equally.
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
        What was decided or noticed on the way. Each has a `column`, a `kind` and a `message`.
    """

    _frames: tuple[pd.DataFrame, ...]
    _: KW_ONLY
    n: int | None
    proper: bool
    kept: Names
    cont_na: Mapping[Name, tuple[object, ...]]
    seed: int | None = None
    plan: Plan | None = None
    backend: str | None = None
    versions: Mapping[str, str] = field(default_factory=FrozenMap)
    r_script: str | None = None
    notes: tuple[Note, ...] = ()
    methods: Mapping[Name, str] = field(default_factory=FrozenMap)
    effective_n: int | None = None
    weights: Name = None
    balanced: bool = False
    privacy: Privacy | None = None

    def __post_init__(self) -> None:
        for name, fact in (_facts_of(self.plan) if self.plan else {}).items():
            object.__setattr__(self, name, getattr(self, name) or fact)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle may be older than some of the attributes."""
        type(self).__init__(self, **state)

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
            privacy=None if privacy is None else Privacy._of(privacy),
            cont_na=FrozenMap({name: as_values(codes) for name, codes in (cont_na or {}).items()}),
        )

    @property
    def m(self) -> int:
        return len(self._frames)

    @property
    def k(self) -> int:
        return len(self._frames[0])

    def __len__(self) -> int:
        return len(self._frames)

    @overload
    def __getitem__(self, index: int) -> pd.DataFrame: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[pd.DataFrame]: ...
    def __getitem__(self, index: int | slice) -> pd.DataFrame | Sequence[pd.DataFrame]:
        if isinstance(index, str):
            raise TypeError(f"A Synthesis is a sequence of tables. Try `synthesis[0][{index!r}]`.")
        return self._frames[index]

    def __repr__(self) -> str:
        sets = "1 set" if self.m == 1 else f"{self.m} sets"
        lengths = sorted(map(len, self._frames))
        rows = " to ".join(f"{length:,}" for length in sorted({lengths[0], lengths[-1]}))
        facts = [f"{sets} of {rows} rows and {self._frames[0].shape[1]} columns"]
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


def outline_of(plan: Plan, n: int | None, seed: int | None) -> Synthesis:
    """All that is known of a native synthesis before any row is drawn."""
    return Synthesis(
        (),
        n=n,
        proper=plan.proper,
        kept=plan._made_by(Keep),
        cont_na=plan.cont_na,
        seed=seed,
        plan=plan,
        backend="native",
        versions=FrozenMap({"synthstat": __version__}),
    )


def _facts_of(plan: Plan) -> dict[str, object]:
    """What analyses need to know of a plan, which itself is not stored with the files."""
    weights = plan.weights
    are_unequal = weights and (not weights._weighs_models or weights.calibrate)
    return {
        "methods": FrozenMap({n: step.method.name for step in plan.steps for n in step.columns}),
        "effective_n": plan.effective_n,
        "weights": weights.column if weights and are_unequal else None,
        "balanced": any(step.method._is_balanced for step in plan.steps),
        "privacy": plan.privacy,
    }
