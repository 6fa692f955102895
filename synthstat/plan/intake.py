"""The table as the planner is to see it: with stand-ins for the values of dummy columns."""

from dataclasses import dataclass

import pandas as pd

from synthstat.backends.sizes import require_room_to_fit
from synthstat.core.data.table import as_frame, assemble
from synthstat.core.errors import PlanError, require_columns
from synthstat.core.notes import Note
from synthstat.core.parallel.threads import stream
from synthstat.core.types import Names
from synthstat.io.metadata import declared_missing
from synthstat.methods import Dummy, Passive
from synthstat.plan import Prepared, Settings, prepare

_STAND_IN_ROWS = 20_000
_ABOUT_THE_ORIGINAL = {
    *("original_breaks_rule", "original_breaks_formula", "copies_records", "possible_identifier"),
    *("strata_pooled", "tiny_table"),
}


@dataclass(frozen=True, repr=False)
class Intake:
    data: pd.DataFrame
    n: int | None  # None for a schema without rows
    is_dummy: bool = False

    def notes(self, prepared: Prepared) -> list[Note]:
        return [n for n in prepared.notes if not (self.is_dummy and n.kind in _ABOUT_THE_ORIGINAL)]


def take_in(data: pd.DataFrame, settings: Settings) -> Intake:
    methods = [settings.default_method, *settings.method.values()]
    is_dummy = isinstance(methods[0], Dummy) and all(
        isinstance(m, Dummy | Passive) for m in methods
    )
    is_schema = is_dummy and isinstance(data, pd.DataFrame) and data.empty
    data = data if is_schema else as_frame(data)
    n = None if is_schema else len(data)
    if any(isinstance(method, Dummy) for method in methods):
        data = _with_stand_ins(data, settings, _STAND_IN_ROWS if is_dummy else None)
    return Intake(data, n, is_dummy)


def plan_for(
    data: pd.DataFrame, settings: Settings, given: Names = (), native: bool = True
) -> Prepared:
    require_room_to_fit(*data.shape)
    return prepare(data, settings.with_declared(declared_missing(data)), given=given, native=native)


def _with_stand_ins(data: pd.DataFrame, settings: Settings, size: int | None) -> pd.DataFrame:
    """Given a `size`, no value of `data` is used at all."""
    default, header = settings.default_method, data.columns
    if not len(header) and isinstance(default, Dummy):
        header = pd.Index(list(default.domain), tupleize_cols=False)
    if not len(header):
        raise PlanError("A dummy file needs columns. Give a table with some, or a `domain`.")
    for method in (default, *settings.method.values()):
        require_columns(method.domain if isinstance(method, Dummy) else (), header, "`domain`")
    columns, dtypes = [], list(data.dtypes) or [None] * len(header)
    for position, (name, dtype) in enumerate(zip(header, dtypes, strict=True)):
        method = settings.method.get(name, default)
        method = default if size and isinstance(method, Passive) else method
        if isinstance(method, Dummy):
            column = method._stand_in(name, dtype, size or len(data), stream(0, position))
        else:
            column = data.iloc[:, position].reset_index(drop=True)
        columns.append(column.rename(None))
    stand_in = assemble(columns, header)
    stand_in.attrs = data.attrs
    return as_frame(stand_in)
