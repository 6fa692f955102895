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
from synthstat.core.types import Array, FrozenMap, Name
from synthstat.info import SynthesisInfo
from synthstat.io.align_names import matched, respellings
from synthstat.io.metadata import declared_missing
from synthstat.io.sidecar.reader import FACTS
from synthstat.result import Synthesis

Synthetic: TypeAlias = Synthesis | pd.DataFrame | Iterable[pd.DataFrame]

_BACKENDS = ("native", "r")


@dataclass(frozen=True, repr=False, eq=False)
class Release(SynthesisInfo):
    frames: Sequence[pd.DataFrame]

    @classmethod
    def of(cls, synthetic: Synthetic, cont_na: Mapping[Any, object] | None) -> Self:
        """`cont_na` replaces that of a `Synthesis`, or the codes that a file declares."""
        frames = as_frames(synthetic, "A synthetic set")
        if not isinstance(cont_na, Mapping | None):
            raise PlanError("`cont_na` must be a dictionary by column.")
        info = synthetic if isinstance(synthetic, Synthesis) else _as_read(frames[0])
        codes = {name: as_values(values) for name, values in (cont_na or {}).items()}
        if cont_na is None:
            codes = {**({} if info.methods else declared_missing(frames[0])), **info.cont_na}
        return replace(cls(frames, **info.facts), cont_na=codes)

    def matched_to(self, original: pd.DataFrame, notes: list[Note]) -> Self:
        """Take the original's spelling of columns and levels that differ in case or spaces."""
        pairs = [matched(original, frame, "the synthetic data") for frame in self.frames]
        notes += dict.fromkeys(note for _, found in pairs for note in found)
        names = dict(zip(self.frames[0].columns, pairs[0][0].columns, strict=True))
        names |= respellings([self.weight_column], original.columns)
        return replace(self.renamed(names), frames=tuple(frame for frame, _ in pairs))

    @property
    def is_full(self) -> bool:
        """This says that it is known to have no row that stands for a person."""
        return bool(self.methods) and not self.kept

    @property
    def is_self_weighting(self) -> bool:
        """This says that its rows imitate the weighted original, and not the sample."""
        return self.effective_n is not None

    @property
    def k(self) -> float:
        return float(np.mean([len(frame) for frame in self.frames]))


def _as_read(frame: pd.DataFrame) -> SynthesisInfo:
    """A set that was read beside its sidecar knows how it was made, and so do some of its rows."""
    stored = frame.attrs.get(FACTS) or {}
    info = SynthesisInfo().with_json(stored)
    if info.methods.keys().isdisjoint(frame.columns):
        return SynthesisInfo()
    share = min(len(frame) / stored["k"], 1)
    n, effective_n = (size and max(1, round(size * share)) for size in (info.n, info.effective_n))
    codes = FrozenMap({name: found for name, found in info.cont_na.items() if name in frame})
    return replace(info, n=n, effective_n=effective_n, cont_na=codes)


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
