"""The copy of the original that models learn from: its formulas and fixed values hold."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Codec, Labels, Numbers
from synthstat.core.data.dtypes import holds_gaps
from synthstat.core.data.table import Table
from synthstat.core.errors import RuleError
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name
from synthstat.methods import Passive
from synthstat.methods.traits import Role
from synthstat.plan.plan import Step
from synthstat.rules import Fixed, Rule


def fixed_cell(rule: Fixed, codec: Codec) -> Cells:
    cell, unfit = codec.convert(pd.Series([rule.value], dtype=object))
    if unfit[0]:
        remedy = (
            "Check its spelling and type, or add it to the column's categories."
            if isinstance(codec, Labels)
            else f"Give a value of dtype {codec.plain_dtype}."
        )
        raise RuleError(f"{rule!r} gives a value that {rule.column!r} cannot hold. {remedy}")
    return cell


def fires(rule: Fixed, table: Table, rows: Array) -> Array:
    inputs = table.operands(rule.expression.columns(table.columns), rows)
    return rule.expression.test(inputs, len(rows))[0]


def free_rows(rules: Sequence[Fixed], table: Table, rows: Array) -> Array:
    """The rows that none of these rules covers, or else all, since a model needs some."""
    free = rows
    for rule in rules:
        free = free[~fires(rule, table, free)] if len(free) else free
    return free if len(free) else rows


class TrainingCopy:
    """Each column's `cells`, and for the columns that were edited, which rows were `altered`."""

    def __init__(
        self, codecs: Mapping[Name, Codec], steps: Sequence[Step], rules: Sequence[Rule], size: int
    ) -> None:
        self._codecs, self._size = codecs, size
        self.cells = {name: codec.cells for name, codec in codecs.items()}
        self.altered: dict[Name, Array] = {}
        self.notes: list[Note] = []
        for step in steps:
            for name in () if step.method.role is Role.KEPT else step.columns:
                fixed = [rule for rule in rules if isinstance(rule, Fixed) and rule.column == name]
                if fixed or isinstance(step.method, Passive):
                    self._edit(name, step, fixed)

    def _inputs(self, names: Sequence[Name]) -> dict[Name, pd.Series]:
        return {name: self._codecs[name].operand(self.cells[name]) for name in names}

    def _edit(self, name: Name, step: Step, rules: Sequence[Fixed]) -> None:
        codec, names = self._codecs[name], tuple(self._codecs)
        cells = codec.cells[np.arange(self._size)]
        if isinstance(step.method, Passive):
            cells = step.method.compute(
                name, codec, self._inputs(step.method.inputs(names)), self._size
            )
        applied: list[tuple[Fixed, Cells, Array]] = []
        for rule in rules:
            cell = fixed_cell(rule, codec)
            rows = rule.expression.test(self._inputs(rule.expression.columns(names)), self._size)[0]
            for other, other_cell, other_rows in applied:
                if (both := (rows & other_rows).sum()) and cell.differs_from(other_cell).any():
                    raise RuleError(
                        f"{other!r} and {rule!r} contradict each other: both apply to {both} "
                        "original rows. Narrow one of the conditions."
                    )
            applied.append((rule, cell, rows))
            cells[rows] = cell
        self.cells[name], self.altered[name] = cells, cells.differs_from(codec.cells)
        if isinstance(step.method, Passive):
            self._note_disagreement(name, step.method)
        if cells.missing.any() and not holds_gaps(codec.plain_dtype):
            message = (
                f"A rule or formula leaves gaps, so dtype {codec.plain_dtype} becomes nullable."
            )
            self.notes.append(Note(name, "dtype_widened", message))

    def _note_disagreement(self, name: Name, method: Passive) -> None:
        codec, computed = self._codecs[name], self.cells[name]
        if isinstance(codec, Numbers) and not codec.is_whole:
            close = np.isclose(computed.values, codec.cells.values, 1e-6, codec.step * 0.501)
            self.altered[name] = ~close | (computed.missing != codec.cells.missing)
        if count := self.altered[name].sum():
            message = f"{count} original rows do not follow {method!r}. Every synthetic row does."
            self.notes.append(Note(name, "original_breaks_formula", message))
