"""Take the records out of a fitted model, and leave what drawing needs.

Rules may borrow a value from the original, so a stand-in takes its place. That has made-up
numbers, only common labels, and columns that are shuffled apart.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthstat.backends.base import Fitted
from synthstat.backends.native.constraints import Seen
from synthstat.core.crosstab import CrossTable
from synthstat.core.data.codecs import Cells, Codec, Labels, Scale
from synthstat.core.data.column import REGULAR, Column
from synthstat.core.data.form import Ruler
from synthstat.core.data.grouping import first_rows
from synthstat.core.data.table import Table
from synthstat.core.errors import PlanError, listing
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name
from synthstat.core.units import FEW, count_units
from synthstat.methods.number_classes import NumberClasses
from synthstat.methods.traits import Role
from synthstat.plan import Plan, Planned
from synthstat.plan.personal_columns import MadeUp
from synthstat.rules import Combinations

_ROWS = 2000
_FEW_VALUES = 20  # groups count these by their codes, which must stay as they are
_MOST_COMBINED = 3
_NOTHING = np.zeros(0, np.int64)
_DROPPED: dict[str, dict[str, object]] = {  # by the name of a class or of a base
    "CrossTable": {"cell": _NOTHING},
    "Source": {"weights": None},
    "_Part": {"_only_value": 0},
    "Finishing": {"last_look": None},
    "GroupWeights": {"real": None},
    "Weighting": {"_weighs_models": False},  # for a note that compares with the original
    "Private": {"_budget": None},
    "PrivateMethod": {"budget": None},
}


def require_savable(plan: Plan, backend: str) -> None:
    modelled = [step for step in plan.steps if step.method.role is Role.MODELLED]
    donors = [step for step in modelled if not step.method.traits.hides_rare_values]
    if plan.privacy:
        return
    if donors or backend != "native":
        cause = f"the method {(donors or modelled)[0].method.name!r} needs real records to draw"
    elif plan.kept:
        cause = f"{listing(plan.kept)} are kept as they are"
    elif plan.proper or plan.smoothing:
        cause = (
            f"`{'proper' if plan.proper else 'smoothing'}` goes back to the records for each set"
        )
    elif any(isinstance(r, Combinations) and len(r.columns) > _MOST_COMBINED for r in plan.rules):
        cause = f"`Combinations` of more than {_MOST_COMBINED} columns are much like records"
    else:
        return
    raise PlanError(
        f'The model cannot be saved, because {cause}. Use "auto", or a neural or private method, '
        "without that."
    )


class Stripper:
    def __init__(self, fitted: Fitted) -> None:
        self._rng, self._done = stream(0), dict[int, Any]()
        parts = list(_own_objects(fitted, set()))
        self._renewed = {
            n for p in parts if isinstance(p, MadeUp) for n in (*p.fields, *p.stand_ins)
        }
        self._together: dict[Name, set[Name]] = {}  # columns whose real combinations rules need
        for seen in (part for part in parts if isinstance(part, Seen)):
            group = set(seen.columns).union(*(self._together.get(n, ()) for n in seen.columns))
            self._together |= dict.fromkeys(group, group)
        weights = fitted.plan.weights
        margins = (
            [*weights.design, *(n for names in weights.calibrate for n in names)] if weights else []
        )
        self._coded = {*self._together, *fitted.plan.strata, *margins}

    def __call__(self, item: Any) -> Any:
        if id(item) not in self._done:
            self._done[id(item)] = stripped = self._stripped(item)
            self._done[id(stripped)], self._done[-id(item)] = stripped, item
        return self._done[id(item)]

    def _stripped(self, item: Any) -> Any:
        match item:
            case Planned():
                return None
            case Table():
                return self._table(item)
            case Column():
                return self._column(item)
            case Codec():
                return _codec(item)
            case Seen():
                table = self(item.original)
                return Seen(
                    item.label,
                    item.columns,
                    table,
                    table.all_rows(),
                    exact=item.exact,
                    is_soft=item.is_soft,
                )
            case pd.DataFrame():  # a template, whose categories may be real identifiers
                frame = item.astype({name: object for name in item if name in self._renewed})
                frame.attrs = {
                    key: {n: v for n, v in part.items() if n not in self._renewed}
                    for key, part in item.attrs.items()
                    if key.startswith("synthstat") and key != "synthstat_facts"
                }
                return frame
        return _without_records(item) if _is_own(item) and hasattr(item, "__dict__") else item

    def _column(self, real: Column) -> Column:
        column, cells = _without_records(real), vars(real)["_original"]
        regular = cells.values[real.states(cells) == REGULAR]
        is_coded = real.kind.has_levels or real.n_codes <= _FEW_VALUES or real.name in self._coded
        vars(column).update(codec=self(real.codec), _original=cells[_NOTHING])
        if not is_coded:
            assert isinstance(real.codec, Scale)
            rows, weights = np.arange(len(regular)), np.ones(len(regular))
            classes, found = NumberClasses.of(regular, rows, weights, Ruler.of(real.codec))
            made = np.unique(classes.draw(self._rng.choice(found, _ROWS), self._rng))
            vars(column).update(_distinct=made, n_codes=real.first_on_scale + len(made))
        return column

    def _table(self, real: Table) -> Table:
        groups = {
            frozenset(self._together.get(name, [name])) & set(real.columns): None
            for name in real.columns
        }
        chosen = [self._rows(real, group) for group in groups]
        size = max(_ROWS, *map(len, chosen), 0) if chosen else 0
        table = Table([self(column) for column in real.columns.values()], size)
        for group, rows in zip(groups, chosen, strict=True):
            rows = self._rng.permutation(np.resize(rows, size))
            for name in group:
                column, cells = table.columns[name], real.cells[name][rows]
                blurred, is_special = (
                    column.cells_of(column.codes(cells)),
                    column.states(cells) != REGULAR,
                )
                table.adopt(
                    name, Cells(np.where(is_special, cells.values, blurred.values), cells.missing)
                )
        return table

    def _rows(self, real: Table, names: frozenset[Name]) -> Array:
        """Choose rows that have no rare label: one of each combination, and others at random."""
        rows, units = real.all_rows(), real.unit_of_rows()
        for name in names & {n for n, column in real.columns.items() if column.kind.has_levels}:
            codes = real.codes_of(name)
            rows = rows[(count_units(codes, units) >= FEW)[codes[rows]]]
        rows = rows if len(rows) else real.all_rows()[:1]
        cells = CrossTable([real.codes_of(name)[rows] for name in names & self._coded], len(rows))
        return np.append(rows[first_rows(cells.cell)], self._rng.choice(rows, _ROWS))


def _codec(real: Codec) -> Codec:
    codec = copy(real)
    specimen = Cells(np.zeros(1, real.cells.values.dtype), np.zeros(1, bool))
    if isinstance(real, Labels):
        counts = np.bincount(real.cells.values[~real.cells.missing], minlength=len(real.levels))
        if real.is_text:  # a rare text is never drawn, so only its place is needed
            levels = pd.Series(real.levels).mask(
                (counts > 0) & (counts < FEW), "\0" + pd.Series(range(len(counts))).astype(str)
            )
            vars(codec)["levels"] = levels.array
        specimen.values[:], specimen.missing[:] = (
            counts.argmax() if len(counts) else 0,
            counts.max(initial=0) < FEW,
        )
    elif isinstance(real, Scale):
        vars(codec)["step"] = real.step  # which is learnt from the cells
        vars(codec).update({k: v for k, v in vars(real).items() if k == "_decimals"})
    restored = vars(real)["_restore"](real.to_plain(specimen))
    vars(codec).update(cells=real.cells[_NOTHING], source=None, _restore=restored)
    return codec


def _without_records(item: Any) -> Any:
    made, names = copy(item), [k.__name__ for k in type(item).__mro__]
    state = vars(made)
    if {"FittedStep", "Source", "Column"} & set(names):
        for name in [n for n in state if isinstance(getattr(type(item), n, None), cached_property)]:
            del state[name]
    for name in names:
        state.update(_DROPPED.get(name, {}))
    if "ColumnModel" in names and "_real" in state:
        state["_real"] = state["_real"][:0]
    if "Weighting" in names:
        state["_real"] = state["_real"].mean(keepdims=True)
    if "Finishing" in names:
        state["finest_times"] = {name: _undated(t) for name, t in state["finest_times"].items()}
    return made


def _undated(times: pd.Series) -> pd.Series:
    """Keep only the time of day, which shows how finely a column is to be spelt."""
    if times.dtype.kind == "m":
        return times - times.dt.floor("D")
    if times.dtype.kind != "M":
        return times.iloc[:0]
    return (times - times.dt.floor("D") + pd.Timestamp("2000-01-01", tz=times.dt.tz)).astype(
        times.dtype
    )


def _is_own(item: object) -> bool:
    return type(item).__module__.startswith("synthstat.") and not isinstance(item, Enum | Mapping)


def _own_objects(item: Any, seen: set[int]) -> Iterator[Any]:
    if id(item) in seen or isinstance(item, Table | Codec | Planned):
        return
    seen.add(id(item))
    if isinstance(item, Mapping | list | tuple):
        for part in item.values() if isinstance(item, Mapping) else item:
            yield from _own_objects(part, seen)
    elif _is_own(item):
        yield item
        yield from _own_objects(getattr(item, "__dict__", ()), seen)
