"""What a report is asked to cover, checked before anything is measured."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import codec_for
from synthstat.core.data.grouping import group_numbers
from synthstat.core.data.missing_codes import evident_codes
from synthstat.core.errors import PlanError, as_values, listing, require_columns, suggestion
from synthstat.core.memory import require_room
from synthstat.core.types import Name, Names
from synthstat.evaluation.comparison import Codes, Comparison
from synthstat.evaluation.release import Release
from synthstat.evaluation.units import Units
from synthstat.io.align_names import respellings
from synthstat.io.metadata import declared_missing
from synthstat.plan import Plan
from synthstat.rules import Rule
from synthstat.synthesis import Synthesis

Json = dict[str, Any]

_BYTES_PER_CELL = 40  # of the original and the sets
_MOST_COLUMNS = 1000  # they make half a million two-way tables

MEASURES = {
    "distributions": "Distributions",
    "tables": "Two-way tables",
    "propensity": "Propensity",
    "detection": "Detection",
    "k_marginal": "k-marginal score",
    "subgroups": "Subgroups",
    "structure": "Structure of groups",
    "survival": "Survival curves",
    "models": "Models",
    "rules": "Rule audit",
    "copies": "Copied records",
    "identity": "Replicated uniques",
    "extremes": "Extreme values",
    "attribute": "CAP and DiSCO",
    "bayesian": "Bayesian attribute risk",
    "membership": "Membership",
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Brief:
    """An option that is None, such as `rules` or `groups`, is settled for each candidate."""

    original: pd.DataFrame
    holdout: pd.DataFrame | None
    keys: Names
    targets: Names
    models: Mapping[str, str] | None
    by: tuple[Names, ...] | None
    rules: tuple[Rule, ...] | None
    weights: Name
    groups: Names | None
    time: Name
    cont_na: Codes
    measures: tuple[str, ...]
    min_count: int
    seed: int

    def __post_init__(self) -> None:
        if (width := self.original.shape[1]) > _MOST_COLUMNS:
            raise PlanError(
                f"A report covers at most {_MOST_COLUMNS:,} columns, and the original has "
                f"{width:,}. Report on some of the columns at a time."
            )
        groups = [name for names in self.by or () for name in names]
        weights = [] if self.weights is None else [self.weights]
        named = {"keys": self.keys, "targets": self.targets, "by": groups, "weights": weights}
        for option, names in named.items():
            require_columns(names, self.original.columns, f"`{option}`")
        if both := [name for name in self.targets if name in self.keys]:
            raise PlanError(f"{listing(both)} are in both `keys` and `targets`. Choose one.")
        require_measures(self.measures)


def require_measures(names: Iterable[object]) -> None:
    for name in names:
        if not isinstance(name, str) or name not in MEASURES:
            raise PlanError(f"There is no measure {name!r}. {suggestion(name, MEASURES)}")


def as_models(given: object) -> dict[str, str] | None:
    """Each formula's family."""
    if given is None:
        return None
    models = dict(given) if isinstance(given, Mapping) else dict.fromkeys(as_values(given), "")
    if not all(isinstance(text, str) for pair in models.items() for text in pair):
        raise PlanError("`models` is a list of formulas, or a dictionary of their families.")
    return models


class Candidate:
    """One synthesis under review, with what follows from its plan.

    `trial` is the one whose brief has a holdout, if any has: itself, or a second synthesis.
    """

    def __init__(
        self, name: str, given: Any, brief: Brief, trial: "Candidate | None" = None
    ) -> None:
        self.name, self.brief, self.original = name, brief, brief.original
        self.trial = trial or (None if brief.holdout is None else self)
        release = Release.of(given, brief.cont_na)
        codes = (
            brief.cont_na if brief.cont_na or release.methods else _evident_codes(brief.original)
        )
        self.synthesis = given if isinstance(given, Synthesis) else None
        self.synthetic = self.synthesis or list(release.frames)
        self.plan: Plan | None = self.synthesis.plan if self.synthesis else None
        made = respellings([release.weight_column], brief.original).get(
            release.weight_column, release.weight_column
        )
        self.weights = made if brief.weights is None and made in brief.original else brief.weights
        self.rules = self.plan.rules if self.plan and brief.rules is None else brief.rules or ()
        self.comparison = Comparison(
            brief.original,
            self.synthetic,
            codes,
            self.weights,
            groups=brief.groups,
            time=brief.time,
        )
        self.units: Units = self.comparison.units
        self.release = self.comparison.release
        # Settled once, so that samples of the sets and the holdout are read with the same codes.
        self.cont_na = {n: codes for n, codes in self.release.cont_na.items() if n in self.original}
        needed = _BYTES_PER_CELL * sum(frame.size for frame in self.comparison.frames)
        require_room(needed, "The report", "Report on fewer sets or columns, or area by area.")
        # A weight that differs would hide a record that is otherwise copied, so it is left out.
        self.variables = {v.name: v for v in self.comparison.variables(None)}
        self.as_given = self.comparison.frames
        if self.comparison.stems:
            self._keep_only_stems()

    def _keep_only_stems(self) -> None:
        """Recode made-up columns once, so that all measures and their controls see the same."""
        given, holdout = self.comparison, self.brief.holdout
        every = Comparison(self.original, self.synthetic, holdout=holdout, groups=self.units)
        every.variables(given.stems, least=0)
        frames = [frame.copy(deep=False) for frame in every.frames]
        for name, stems in every.stems.items():
            for frame, column in zip(frames, stems, strict=True):
                frame[name] = column
        self.original, self.synthetic = frames[0], self.as_release(*frames[1:][: len(given.sets)])
        held = None if holdout is None else frames[-1]
        self.brief = replace(self.brief, original=self.original, holdout=held)
        self.cont_na = {n: codes for n, codes in self.cont_na.items() if n not in every.stems}
        units = self.units.with_stand_in(self.original)
        self.comparison = Comparison(
            self.original, self.synthetic, self.cont_na, self.weights, groups=units
        )
        self.comparison.notes = given.notes

    @property
    def options(self) -> dict[str, Any]:
        """These are the options for the measures that take any columns."""
        return {"columns": list(self.variables), "cont_na": self.cont_na}

    @property
    def options_by_unit(self) -> dict[str, Any]:
        """These are for the measures that also count people or households."""
        return {**self.options, "groups": self.units}

    @cached_property
    def joined(self) -> Synthesis:
        """This is all the sets as one table, which is what an intruder has."""
        sets = self.comparison.frames[1:]
        if len(sets) == 1:
            return self.as_release(*sets)
        joined = pd.concat(sets, ignore_index=True)
        for key in (key for key in self.units.keys[:1] if key in joined):  # sets may share keys
            numbers = [group_numbers(frame, [key]) * len(sets) + i for i, frame in enumerate(sets)]
            joined[key] = np.concatenate(numbers)
        return self.as_release(joined)

    @cached_property
    def least_rows(self) -> int:
        """So many rows of the original must belong to at least `min_count` units."""
        sizes = np.sort(np.bincount(self.comparison.owners(0)))[::-1]
        return max(1 + int(sizes[: self.brief.min_count - 1].sum()), self.brief.min_count)

    @cached_property
    def is_self_weighting(self) -> bool:
        """Whether the synthetic rows count equally though the original's do not."""
        real, *made = self.comparison.weights
        is_flat = all(w is None or w.max() - w.min() <= 0.05 * w.mean() for w in made)
        if self.release.weight_column is not None:
            return self.release.is_self_weighting
        return real is not None and is_flat and real.max() > 1.05 * real.min()

    def as_release(self, *frames: pd.DataFrame) -> Synthesis:
        """Other tables in the place of the sets: samples of them, or real people as a control."""
        made = self.synthesis or Synthesis(frames, **self.release.facts)
        return replace(made, frames=frames, partly_made_up=())  # those are recoded already

    def levels_in(self, name: Name) -> int:
        """0 for a column that is not scored or is on a scale."""
        variable = self.variables.get(name)
        if variable is None or not variable.kind.has_levels:
            return 0
        return int(pd.Series(variable.parts[0]).nunique())


def _evident_codes(original: pd.DataFrame) -> Codes:
    """Files from elsewhere do not say which numbers mean missing."""
    declared = declared_missing(original)
    numbers = (
        n for n, dtype in original.dtypes.items() if dtype.kind in "iuf" and n not in declared
    )
    found = {name: evident_codes(codec_for(original[name])) for name in numbers}
    return {name: codes for name, codes in found.items() if codes} or None


def texts(names: Iterable[Name]) -> list[str]:
    return list(map(str, names))
