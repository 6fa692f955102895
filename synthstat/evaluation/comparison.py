"""An original and its synthetic sets, column by column. Table 0 is the original."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.binning import nist_edges, pooled_edges
from synthstat.core.crosstab import joint_cells
from synthstat.core.data.grouping import group_numbers
from synthstat.core.data.table import as_frame, shared_codes
from synthstat.core.data.variables import Classes, Variable, pool
from synthstat.core.errors import (
    DataError,
    PlanError,
    as_names,
    listing,
    require_columns,
    require_whole,
)
from synthstat.core.marginals import marginals
from synthstat.core.notes import Note, as_lines, caution
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.types import Array, Name
from synthstat.core.units import MANY, count_units
from synthstat.evaluation.made_up import by_stem
from synthstat.evaluation.release import Release, Synthetic, weights_of
from synthstat.evaluation.units import Groups, Layout, Units
from synthstat.io.align_names import matched
from synthstat.io.metadata import declared_missing
from synthstat.personal.headings import is_named_like_id
from synthstat.personal.stand_ins import STAND_INS
from synthstat.result import Synthesis

Columns = Iterable[Name] | None
Codes = Mapping[Any, object] | None

_NEARLY_UNIQUE = 0.9
_MANY_LEVELS = 20
_FIRST_LOOK = 1000


class Comparison:
    """A holdout, if there is one, is the last table.

    `can_weigh` says that the measure uses `self.weights`, whose column is `weights_name`.
    """

    def __init__(
        self,
        original: pd.DataFrame,
        synthetic: Synthetic,
        cont_na: Codes = None,
        weights: Name = None,
        holdout: pd.DataFrame | None = None,
        *,
        can_weigh: bool = False,
        groups: Groups = None,
        time: Name = None,
    ) -> None:
        original, self.notes = as_frame(original, "The original"), list[Note]()
        self.release = Release.of(synthetic, cont_na).matched_to(original, self.notes)
        self.stems: dict[Name, list[pd.Categorical]] = {}  # of the made-up columns seen so far
        stated = synthetic.cont_na if isinstance(synthetic, Synthesis) else {}
        if cont_na is None and not (isinstance(synthetic, Synthesis) and synthetic.methods):
            declared = {
                n: codes for n, codes in declared_missing(original).items() if n not in stated
            }
            self.release = replace(self.release, cont_na={**self.release.cont_na, **declared})
        require_columns(cont_na or (), original.columns, "`cont_na`")
        self.frames = [original, *self.release.frames]
        if holdout is not None:
            holdout, notes = matched(original, as_frame(holdout, "`holdout`"), "the holdout")
            self.notes += [note for note in notes if note.kind != "new_levels"]  # as in any sample
            self.frames.append(holdout)
        self.weights_name = self._default_weights(can_weigh) if weights is None else weights
        self.weights = weights_of(self.frames, self.weights_name, self.notes)
        if isinstance(groups, Units):
            self.units = groups
        else:
            self.units = Units(original, groups, time, self.release)
            for frame in self.frames if groups is not None else ():
                require_columns(self.units.groups, frame.columns, "`groups`")
        if holdout is not None:
            self._require_apart(holdout)

    def _require_apart(self, holdout: pd.DataFrame) -> None:
        """A household that is partly held out would make its members look like strangers."""
        for key in (key for key in self.units.keys[:1] if key in holdout):
            real, held = shared_codes(self.frames[0][key], holdout[key])
            if np.isin(held[held > 0], real).any():
                raise DataError(
                    f"Some values of {key!r} are in both the original and the holdout. Hold out "
                    "whole groups. If these are different groups, give them different keys; if "
                    f"{key!r} is no key of groups, pass `groups=[]`."
                )

    def _default_weights(self, can_weigh: bool) -> Name:
        """Rows that imitate the weighted original are bound to differ from the unweighted one."""
        name = self.release.weight_column
        if name is None:
            return None
        if not self.release.is_self_weighting:
            remedy = f" To use them, pass `weights={name!r}`." if can_weigh else ""
            message = "These survey weights are ignored, so the samples are compared." + remedy
        elif can_weigh and name in self.frames[0]:
            self.note(name, "weights_used", "They are used, as they were by the synthesis.")
            return name
        else:
            message = (
                "The synthesis imitates the weighted original, and is compared with the unweighted "
                "one. So a correct synthesis can score badly."
            )
        self.note(name, "weights_ignored", message)
        return None

    @property
    def weight_columns(self) -> list[Name]:
        """They are not data. Synthetic weights are invented, and would hide every copied record."""
        made = self.release.weight_column
        names = [self.weights_name, None if made in self.release.kept else made]
        return [name for name in names if name is not None]

    def note(self, column: Name, kind: str, message: str) -> None:
        self.notes.append(Note(column, kind, message))

    @property
    def sets(self) -> pd.RangeIndex:
        """The numbers of the synthetic tables."""
        return pd.RangeIndex(1, 1 + len(self.release.frames), name="set")

    def owners(self, table: int) -> Array:
        """Number from 0 the person or household that each row of a table belongs to."""
        return self.units.of(self.frames[table])

    @cached_property
    def has_groups(self) -> bool:
        """This says whether every table is made of groups, which can then be compared."""
        if not (groups := self.units.groups):
            return False
        names = [*groups, *([] if self.units.time is None else [self.units.time])]
        if lacking := [n for n in names if not all(n in frame for frame in self.frames)]:
            message = f"Groups are not compared, since a table lacks {listing(lacking)}."
            self.notes.append(caution(None, "groups_lacking", message))
            return False
        if self.units.are_guessed:
            course = "" if self.units.time is None else f", in the order of {self.units.time!r}"
            message = f"Rows are taken to be grouped by {listing(groups)}{course}."
            self.note(None, "groups_guessed", f"{message} If they are not, pass `groups=[]`.")
        return True

    def layout(self, table: int, rows: Array | None = None) -> Layout:
        """Sort the rows of a table, or those of some of its groups."""
        frame, groups = self.frames[table], self.owners(table)
        is_nested = len(self.units.groups) > 1
        members = group_numbers(frame, self.units.groups) if is_nested else groups
        times = None if self.times is None else self.times.parts[table]
        return Layout(groups, members, times, np.arange(len(frame)) if rows is None else rows)

    @cached_property
    def layouts(self) -> list[Layout]:
        return [self.layout(table) for table in range(len(self.frames))]

    @cached_property
    def times(self) -> Variable | None:
        name = self.units.time
        return None if name is None else pool(name, [frame[name] for frame in self.frames])

    def variable(self, name: Name, option: str = "`columns`") -> Variable:
        require_columns([name], self.frames[0].columns, option)
        if not all(name in frame for frame in self.frames):
            raise DataError(f"The column {name!r} is not in every table.")
        variable = self._pooled(name)
        if variable.kind.has_levels and not (shares_values(variable) or self._by_chance(variable)):
            self._on_no_common_label(name)
        return variable

    def _pooled(self, name: Name) -> Variable:
        if name in self.stems:
            return pool(name, list(map(pd.Series, self.stems[name])))
        columns = [frame[name] for frame in self.frames]
        variable = pool(name, columns, self.release.cont_na.get(name, ()))
        is_ours = name in self.release.methods  # what other tools make up is not known
        sets, is_stated = len(self.sets), name in self.release.partly_made_up
        if is_ours and (stems := by_stem(variable, self.frames[0], sets, self.units, is_stated)):
            message = "It is partly made up, so only its district or keyword is compared."
            self.note(name, "made_up", message)
            self.stems[name] = stems
            return self._pooled(name)
        return variable

    def sets_share_values(self, variable: Variable) -> bool:
        return shares_values(replace(variable, parts=variable.parts[: len(self.sets) + 1]))

    def _by_chance(self, variable: Variable) -> bool:
        """A holdout may lack all of the original's labels if few people share one, as postcodes."""
        if not self.sets_share_values(variable):
            return False
        values, (real, *_, held) = variable.ranks
        known, new = (
            count_units(places, self.owners(side), len(values))[:-1]
            for places, side in ((real, 0), (held, -1))
        )
        return bool(new.sum() * known[known > 1].sum() < MANY * known.sum())

    def grouping(self, name: Name, ngroups: int) -> Classes:
        """Classes whose labels a result will show."""
        variable = self.variable(name, "`by`")
        if self.is_identifier(name):
            raise PlanError(
                f"`by` names {name!r}, an identifier, which would be shown. Use a coarser column."
            )
        return original_classes(variable, ngroups)

    def _on_no_common_label(self, name: Name) -> None:
        message = "It has no label in common with the original. Was it recoded?"
        self.notes.append(caution(name, "no_common_label", message))

    def variables(
        self, columns: Columns, *, without: Sequence[Name] = (), least: int = 1
    ) -> list[Variable]:
        """Those that can be scored. The others are named in the notes."""
        if columns is None:
            no_data = (*self.weight_columns, *self.units.groups, *self.release.identifiers)
            names = [name for name in self.frames[0] if name not in no_data]
        else:
            names = list(as_names(columns, "columns"))
            require_columns(names, self.frames[0].columns, "`columns`")
        found = []
        for name in (name for name in names if name not in without):
            try:
                if columns is None and self.is_identifier(name):
                    raise DataError("It is an identifier.")
                found.append(self.variable(name))
            except DataError as error:
                cause = str(error).replace(f"The column {name!r}", "It")
                self.notes.append(caution(name, "not_scored", f"Not scored. {cause}"))
        if len(found) < least:
            causes = " ".join(as_lines(self.notes))
            raise DataError(
                f"This measure needs {least} column(s) that both tables have. {causes}".strip()
            )
        return found

    def is_identifier(self, name: Name) -> bool:
        column = self.frames[0][name]
        if name in self.release.identifiers or name in self.units.keys:
            return True
        found = self.units.field(self.frames[0], name)
        if not found or found.kind in STAND_INS:
            if found and self._is_made_up(name):
                return False
            is_text = pd.api.types.infer_dtype(column) in ("string", "categorical")
            return is_text and column.nunique() >= max(
                _MANY_LEVELS, _NEARLY_UNIQUE * column.count()
            )
        if column.dtype.kind in "iuf" and not (found.is_plain or is_named_like_id(name)):
            # Whole numbers may be data, unless they were replaced as an identifier is.
            return not shares_values(self.variable(name))
        return found.is_plain or column.dtype.kind in "iuf" or column.nunique() >= _MANY_LEVELS

    def _is_made_up(self, name: Name) -> bool:
        if name in self.release.methods and all(name in frame for frame in self.frames):
            with suppress(DataError):  # `variables` says why such a column cannot be compared
                self._pooled(name)
        return name in self.stems

    def note_kept(self, variables: Sequence[Variable], message: str) -> None:
        self.notes += [
            Note(v.name, "kept", message) for v in variables if v.name in self.release.kept
        ]

    def counts(
        self, columns: Sequence[Classes], tables: Sequence[tuple[int, ...]], use_na: bool = True
    ) -> Iterator[tuple[tuple[int, ...], Array]]:
        """Yield each of the `tables` with its counts, by frame and by cell that any fills."""
        for table, (counts, classes) in marginals(columns, tables, self.weights):
            gaps = [len(columns[i].labels) - 1 for i in table]  # the last class is theirs
            yield table, counts if use_na else counts[:, (np.transpose(classes) != gaps).all(1)]


def shares_values(variable: Variable) -> bool:
    """Whether every table has some value of the original's, if that has any."""

    def are_shared(rows: slice) -> bool:
        real, *others = (variable.at(table, rows) for table in range(len(variable.parts)))
        return all(np.isin(part, real).any() for part in others)

    is_plain = are_shared(slice(_FIRST_LOOK))
    return is_plain or bool(np.isnan(variable.parts[0]).all()) or are_shared(slice(None))


def cross(columns: Sequence[Classes]) -> tuple[list[Array], int]:
    return joint_cells(
        [column.codes for column in columns], [len(column.labels) for column in columns]
    )


def pooled_classes(variable: Variable, ngroups: int) -> Classes:
    """Numbers grouped as synthpop does, by the quantiles of all the tables together."""
    require_whole(ngroups, "ngroups", least=2)
    if variable.kind.has_levels:
        return variable.classes()
    return variable.classes(pooled_edges(variable.present(), ngroups, len(variable.cont_na)))


def original_classes(variable: Variable, ngroups: int) -> Classes:
    """Numbers grouped as NIST does, by the quantiles of the original."""
    require_whole(ngroups, "ngroups", least=2)
    if variable.kind.has_levels:
        return variable.classes()
    return variable.classes(nist_edges(variable.present(slice(1)), ngroups))


def narrow_classes(variables: Sequence[Variable], ngroups: int) -> list[Classes]:
    """Give each one's `original_classes`, for counting only."""
    return parallel_map(lambda one: original_classes(one, ngroups).narrowed(), variables, n_jobs=2)


def feature_matrices(
    variables: Sequence[Variable], notes: list[Note], most: int = 50
) -> tuple[list[Array], pd.DataFrame]:
    """Dense matrices of z-scores and indicators, and each feature's `label` and `is_number`.

    Indicators are scaled so that differing in a category weighs as much as one standard deviation.
    A column's levels beyond the `most` commonest share one.
    """
    blocks, described = [], list[tuple[str, bool]]()
    for variable in variables:
        labels = variable.classes().labels
        counts = np.bincount(
            np.concatenate([place for place, _ in variable.features]), minlength=len(labels)
        )
        used = np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])
        column = np.full(len(labels), len(used))
        column[used] = np.arange(len(used))
        is_number = [not variable.kind.has_levels and place == 0 for place in used]
        names = [
            str(variable.name) if n else f"{variable.name}: {labels[p]}"
            for p, n in zip(used, is_number, strict=True)
        ]
        if np.count_nonzero(counts) > len(used):
            message = f"Only its {most} commonest levels are told apart."
            notes.append(Note(variable.name, "levels_pooled", message))
            names, is_number = [*names, f"{variable.name}: other"], [*is_number, False]
        scales = np.diag(np.where(is_number, 1, 0.5**0.5))
        blocks.append(
            [scales[column[place]] * value[:, None] for place, value in variable.features]
        )
        described += zip(names, is_number, strict=True)
    matrices = [np.hstack(parts) for parts in zip(*blocks, strict=True)]
    return matrices, pd.DataFrame(described, columns=["label", "is_number"])
