"""What a protection works on: one table or all the sets of a `Synthesis`, end to end."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from synthstat.core.data.table import as_frame
from synthstat.core.data.variables import Variable, pool
from synthstat.core.errors import (
    DataError,
    ExpressionError,
    PlanError,
    as_names,
    as_values,
    listing,
    require_columns,
    suggestion,
)
from synthstat.core.notes import Note, warn_once
from synthstat.core.types import Array, FrozenMap, Name, Names
from synthstat.evaluation.comparison import Codes
from synthstat.info import SynthesisInfo
from synthstat.io.labels import Labelling, attach_labels, labels_of
from synthstat.io.layout import Layout
from synthstat.io.metadata import carry_over, declared_missing
from synthstat.result import Synthesis
from synthstat.rules import Combinations, Rule, audit

Data = TypeVar("Data", bound=pd.DataFrame | Synthesis)
Columns = Name | Iterable[Name]


class Sets(Generic[Data]):
    """Columns are read with the sets stacked, so that all are treated alike.

    The frames are copies, for a protection to change and `finish` to hand back.
    """

    def __init__(self, data: Data, cont_na: Codes = None, *, reads_original: bool = False) -> None:
        self.synthesis = data if isinstance(data, Synthesis) else None
        if reads_original and self.synthesis and self.synthesis.privacy:
            raise PlanError(
                "A protection that consults the original would void the guarantee of differential "
                "privacy. Leave out `original`, or this protection."
            )
        self._given = [as_frame(frame) for frame in self.synthesis or [data]]
        self.frames = [frame.copy() for frame in self._given]
        for frame in self.frames:
            frame.attrs = deepcopy(frame.attrs)
            carry_over(frame, [frame])  # which forgets the columns that were dropped
        self.sizes = np.array([len(frame) for frame in self.frames])
        self.set_of_row = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.info = SynthesisInfo(**self.synthesis.facts) if self.synthesis else SynthesisInfo()
        self.cont_na = declared_missing(self._given[0]) | dict(self.info.cont_na)
        self.cont_na |= self.by_column(cont_na, "cont_na")
        self._changed: list[Name] = []
        self._cautions: list[Note] = []

    def names(self, columns: Columns, option: str = "columns") -> Names:
        if columns is None or not (names := as_names(columns, option)):
            raise PlanError(f"`{option}` must name at least one column.")
        require_columns(names, self.frames[0].columns, f"`{option}`")
        return names

    def by_column(self, codes: Codes, option: str) -> dict[Name, tuple[object, ...]]:
        if not isinstance(codes, Mapping | None):
            raise PlanError(f"`{option}` must be a dictionary by column.")
        require_columns(codes or (), self.frames[0].columns, f"`{option}`")
        return {name: as_values(values) for name, values in (codes or {}).items()}

    def column(self, name: Name) -> pd.Series:
        parts = [frame[name] for frame in self._given]
        if all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
            levels = pd.Index(dict.fromkeys(v for part in parts for v in part.cat.categories))
            if any(len(part.cat.categories) < len(levels) for part in parts):
                parts = [part.cat.set_categories(levels) for part in parts]
        return pd.concat(parts, ignore_index=True)

    def variable(self, name: Name) -> Variable:
        """With the stacked column as its only part."""
        return pool(name, [self.column(name)], self.cont_na.get(name, ()))

    def rows(self) -> list[Array]:
        """Where each set lies in a stacked column."""
        return np.split(np.arange(self.sizes.sum()), np.cumsum(self.sizes)[:-1])

    def require_rows(self, least: int, option: str) -> None:
        if self.sizes.min() < least:
            raise DataError(
                f"`{option}` is {least}, but a table has only {self.sizes.min()} rows. Lower it."
            )

    def put(self, name: Name, column: pd.Series) -> None:
        for frame, rows in zip(self.frames, self.rows(), strict=True):
            frame[name] = column.iloc[rows].set_axis(frame.index)
            if name in (stored := labels_of(frame)):
                attach_labels(frame, stored | {name: stored[name].for_values(column)})
        self._changed.append(name)

    def put_labels(self, name: Name, labels: pd.Categorical) -> None:
        """For a column whose old values, and so its `cont_na` codes, have given way to text."""
        self.put(name, pd.Series(labels))
        codes = {other: found for other, found in self.info.cont_na.items() if other != name}
        self.info = replace(self.info, cont_na=FrozenMap(codes))
        for frame in self.frames:  # the old value labels would name what was pooled
            if name in (stored := labels_of(frame)):
                attach_labels(frame, stored | {name: Labelling(stored[name].label)})

    def taken(self, frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
        """The index and new identifiers count up afresh, or they would show the old places."""
        result = frame.iloc[rows].reset_index(drop=True)
        for name in (name for name in frame if name in self.info.identifiers):
            result[name] = frame[name].iloc[: len(rows)].set_axis(result.index)
        return result

    def rename(self, names: Mapping[Name, Name]) -> None:
        for frame in self.frames:
            if layout := Layout.of(frame):
                layout.renamed({str(old): str(new) for old, new in names.items()}).attach_to(frame)
            labels = {names[name]: found for name, found in labels_of(frame).items()}
            frame.columns = pd.Index([names[name] for name in frame], tupleize_cols=False)
            attach_labels(frame, labels)
        self.info = self.info.renamed(names)
        if made := self.synthesis:
            notes = tuple(replace(n, column=names.get(n.column, n.column)) for n in made.notes)
            self.synthesis = replace(made, notes=notes)

    def caution(self, column: Name, kind: str, message: str, needs_attention: bool = False) -> None:
        self._cautions.append(Note(column, kind, message, needs_attention))

    def finish(self, message: str) -> Data:
        """Give the result, with a note of what was done. Only the cautions raise a warning."""
        cautions = [*self._cautions, *self._unequal_copies(), *self._side_effects()]
        warn_once(cautions, "`.notes`" if self.synthesis else None)
        result: Any = self.frames[0]
        if self.synthesis:
            done = [Note(name, "protected", message) for name in self._changed or [None]]
            notes = (*self.synthesis.notes, *done, *cautions)
            protected = tuple(dict.fromkeys([*self.info.protected, *self._changed]))
            facts = self.info.facts | {"protected": protected}
            result = replace(self.synthesis, frames=tuple(self.frames), notes=notes, **facts)
        return result

    def _unequal_copies(self) -> Iterator[Note]:
        message = (
            "It is a copy of real values, and now differs between the sets, so comparing them can "
            "undo the protection. Protect it before synthesis."
        )
        for name in (name for name in self._changed if name in self.info.kept):
            first, *others = (frame[name].astype(object) for frame in self.frames)
            if not all(map(first.equals, others)):
                yield Note(name, "kept_differs", message)

    def _side_effects(self) -> Iterator[Note]:
        """What the plan promised about the changed columns, and may no longer be true."""
        if not (self._changed and self.synthesis and (plan := self.synthesis.plan)):
            return
        changed = set(self._changed)
        for step in (
            step
            for step in plan.steps
            if step.method.traits.predictors == "inputs" and not step.method.is_block
        ):
            tied = [*step.predictors, *step.columns]
            if changed & set(tied) and (others := [n for n in tied if n not in changed]):
                message = (
                    f"It is tied to {listing(n for n in tied if n in changed)}, so it may give "
                    "away the old values, or contradict the new ones. Protect it too."
                )
                yield from (Note(name, "tied_column", message) for name in others)
        for rule in plan.rules:
            if changed & set(rule.columns_in(tuple(plan.kinds))) and (
                verdict := _verdict(rule, self._given, self.frames)
            ):
                yield Note(None, "rule_broken", f"{rule!r} {verdict}.")


def _verdict(rule: Rule, before: Sequence[pd.DataFrame], after: Sequence[pd.DataFrame]) -> str:
    """Empty if the rule still holds."""
    try:
        if isinstance(rule, Combinations):
            count = audit(after, rule, original=pd.concat(before)).violations[0]
            return f"may be broken: {count} rows have a new combination" if count > 0 else ""
        count = audit(after, rule).violations[0]
    except (ExpressionError, PlanError):
        return "can no longer be checked"
    return f"is now broken in {count} rows" if count > 0 else ""


def setting_for(name: Name, setting: Any, option: str) -> Any:
    """An option is one value for all the columns, or a dictionary with one for each."""
    if not isinstance(setting, Mapping):
        return setting
    if name not in setting:
        raise PlanError(f"`{option}` has no entry for the column {name!r}. Add one.")
    return setting[name]


def require_choice(value: object, option: str, choices: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise PlanError(f"`{option}` cannot be {value!r}. {suggestion(value, choices)}")


def require_one(**options: object) -> None:
    if sum(value is not None for value in options.values()) != 1:
        raise PlanError(f"Give exactly one of {', '.join(f'`{name}`' for name in options)}.")
