"""Synthetic data as measures and fits take it: a `Synthesis`, a table, or several tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from synthstat.core.data.table import as_frames
from synthstat.core.data.variables import pool
from synthstat.core.errors import DataError, PlanError, as_values, require_columns, suggestion
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name, Names
from synthstat.io.align_names import matched, respellings
from synthstat.io.metadata import declared_missing
from synthstat.plan import Fresh, Reweigh
from synthstat.privacy.guarantee import Privacy
from synthstat.result import Synthesis

Synthetic: TypeAlias = Synthesis | pd.DataFrame | Iterable[pd.DataFrame]

PROTECTED = "protected"  # the kind of the note that says what a protection did
ABSENCE_TELLS = "absence_tells"  # and of the one that says that rows were taken out

_BACKENDS = ("native", "r")


def protected_columns(synthesis: Synthesis) -> Names:
    changed = (note.column for note in synthesis.notes if note.kind == PROTECTED)
    return tuple(name for name in dict.fromkeys(changed) if name is not None)


@dataclass(frozen=True, repr=False)
class Release:
    frames: Sequence[pd.DataFrame]
    n: int | None
    proper: bool
    kept: Names
    cont_na: Mapping[Name, tuple[object, ...]]
    identifiers: Names = ()
    is_full: bool = False  # known to have no row that stands for a person
    effective_n: int | None = None
    weights: Name = None  # their column, even if the rows count equally
    are_weights_needed: bool = False
    balanced: bool = False
    privacy: Privacy | None = None
    protected: Names = ()  # changed after the synthesis
    is_thinned: bool = False  # of rows that matched real ones

    @classmethod
    def of(cls, synthetic: Synthetic, cont_na: Mapping[Any, object] | None) -> Self:
        """`cont_na` replaces that of a `Synthesis`, or the codes that a file declares."""
        frames = as_frames(synthetic, "A synthetic set")
        if not isinstance(cont_na, Mapping | None):
            raise PlanError("`cont_na` must be a dictionary by column.")
        codes = {name: as_values(values) for name, values in (cont_na or {}).items()}
        if not isinstance(synthetic, Synthesis):
            codes = declared_missing(frames[0]) if cont_na is None else codes
            return cls(frames, None, False, (), codes)
        if cont_na is None:
            declared = {} if synthetic.methods else declared_missing(frames[0])
            codes = {**declared, **synthetic.cont_na}
        computed = (name for name, method in synthetic.methods.items() if method == Reweigh().name)
        is_full = bool(synthetic.methods) and not synthetic.kept
        fresh = tuple(name for name, method in synthetic.methods.items() if method == Fresh().name)
        return cls(
            frames,
            synthetic.n,
            synthetic.proper,
            synthetic.kept,
            codes,
            fresh,
            is_full,
            effective_n=synthetic.effective_n,
            weights=next(computed, synthetic.weights),
            are_weights_needed=synthetic.weights is not None,
            balanced=synthetic.balanced,
            privacy=synthetic.privacy,
            protected=protected_columns(synthetic),
            is_thinned=any(note.kind == ABSENCE_TELLS for note in synthetic.notes),
        )

    def matched_to(self, original: pd.DataFrame, notes: list[Note]) -> Self:
        """With the original's spelling of columns and levels that differ in case or spaces."""
        pairs = [matched(original, frame, "the synthetic data") for frame in self.frames]
        notes += dict.fromkeys(note for _, found in pairs for note in found)
        names = dict(zip(self.frames[0].columns, pairs[0][0].columns, strict=True))
        return replace(
            self,
            frames=tuple(frame for frame, _ in pairs),
            kept=tuple(names.get(name, name) for name in self.kept),
            cont_na={names.get(name, name): codes for name, codes in self.cont_na.items()},
            identifiers=tuple(names.get(name, name) for name in self.identifiers),
            weights=respellings([self.weights], original.columns).get(self.weights, self.weights),
        )

    @property
    def is_self_weighting(self) -> bool:
        """Whether its rows imitate the weighted original, and not the sample."""
        return self.effective_n is not None

    @property
    def k(self) -> float:
        return float(np.mean([len(frame) for frame in self.frames]))


def uses_r(backend: str, weights: Name = None) -> bool:
    if backend not in _BACKENDS:
        raise PlanError(f"There is no backend {backend!r}. {suggestion(backend, _BACKENDS)}")
    if backend == "r" and weights is not None:
        raise PlanError("synthpop cannot honour `weights`. Use the native backend.")
    return backend == "r"


def weights_of(frames: Sequence[pd.DataFrame], name: Name, notes: list[Note]) -> list[Array | None]:
    """The first table must have the column. Another without it counts as self-weighting."""
    if name is None:
        return [None] * len(frames)
    if pd.api.types.is_list_like(name) and not isinstance(name, tuple):
        raise PlanError("`weights` must be the name of a column.")
    require_columns([name], frames[0].columns, "`weights`")
    found: list[Array | None] = []
    for frame in frames:
        if name not in frame:
            notes.append(
                Note(name, "unweighted", "A synthetic set lacks it, so its rows count equally.")
            )
            found.append(None)
            continue
        variable = pool(name, [frame[name]])
        values = variable.parts[0]
        if variable.kind.has_levels or not (values >= 0).all() or not values.any():
            raise DataError(
                f"The weights {name!r} must be numbers from 0 up, without gaps. Correct them."
            )
        found.append(values)
    return found
