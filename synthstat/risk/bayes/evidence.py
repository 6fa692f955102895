"""The contract of one model's evidence about a record, and the encoded tables that it works on."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind, codec_for
from synthstat.core.data.column import Column
from synthstat.core.data.table import Table
from synthstat.core.data.variables import Variable, pool
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.types import Array, Names
from synthstat.plan import Plan, Step
from synthstat.risk.matching import Exposure


class Rows(NamedTuple):
    """The rows of a table that a model covers."""

    table: Table
    rows: Array


class Evidence(Protocol):
    def log_likelihoods(self, guessed: Rows, owners: Array) -> Array:
        """By set and by row of the whole table: the log likelihood of the set, were the original
        record `owners[row]` replaced by that row. Terms that are the same for all of one owner's
        rows may be left out."""


def encode(exposure: Exposure, plan: Plan, steps: Sequence[Step], targets: Names) -> list[Table]:
    """The original and each set, in the schema that the engine would give the original."""
    used = {name for step in steps for name in (*step.columns, *step.predictors)}
    used |= {*targets, *plan.strata}
    variables = [exposure.variable(name) for name in plan.kinds if name in used]
    columns = []
    for variable in variables:
        codec, name = codec_for(_series(variable, 0)), variable.name
        spikes = pool(name, [exposure.frames[0][name]], plan.semicont.get(name, ())).cont_na
        columns.append(Column(name, codec, codec.cells, variable.cont_na, spikes))
    tables = [Table(columns, len(frame)) for frame in exposure.frames]

    def fill(variable: Variable) -> None:
        codec = tables[0].columns[variable.name].codec
        tables[0].adopt(variable.name, codec.cells)
        for number, table in enumerate(tables[1:], start=1):
            table.adopt(variable.name, codec.convert(_series(variable, number))[0])

    parallel_map(fill, variables, n_jobs=2)
    return tables


def _series(variable: Variable, table: int) -> pd.Series:
    if not variable.kind.has_levels:
        return pd.Series(variable.parts[table])
    values, places = variable.ranks
    codes = np.nan_to_num(values, nan=-1).astype(np.int32).take(places[table])
    is_ordered = variable.kind is Kind.ORDINAL
    return pd.Series(pd.Categorical.from_codes(codes, range(len(variable.levels)), is_ordered))


def with_guesses(original: Table, owners: Array, targets: Sequence[object], donors: Array) -> Table:
    """The records `owners`, with the targets' values taken from the records `donors`."""
    table = original.blank(len(owners))
    for name, position in original.position.items():
        rows = donors if name in targets else owners
        table.cells[name] = original.cells[name][rows]
        table.codes[position] = original.codes[position, rows]
    return table
