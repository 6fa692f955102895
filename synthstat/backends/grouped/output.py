"""Turn drawn groups into the user's tables, with fresh keys that hold them together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from synthstat.backends.finishing import Finishing
from synthstat.backends.grouped.levels import Forest
from synthstat.backends.grouped.planning import Design
from synthstat.backends.grouped.pointers import Pointer
from synthstat.core.data.dtypes import with_room_for_gaps, without_categories
from synthstat.core.data.table import assemble
from synthstat.core.types import Array, Name, Rng
from synthstat.io.metadata import carry_over
from synthstat.personal.numbering import Numbering
from synthstat.personal.people import People


class _Shape(NamedTuple):
    """How the rows of one level are finished, and which table they go to."""

    name: str
    finishing: Finishing
    pointers: tuple[Pointer, ...]
    inherited: dict[Name, Name]
    template: pd.DataFrame
    order: Array | None  # which restores the original's order of rows, if they are kept


@dataclass(frozen=True, repr=False)
class Output:
    shapes: tuple[_Shape, ...]
    is_linked: bool

    @classmethod
    def of(cls, design: Design) -> Self:
        shapes = (
            _Shape(
                split.name,
                Finishing.of(planned),
                tuple(pointers),
                split.inherited,
                split.source.iloc[:0].copy(),
                np.argsort(split.rows) if design.is_kept else None,
            )
            for split, planned, pointers in zip(
                design.tree, design.planned, design.pointers, strict=True
            )
        )
        return cls(tuple(shapes), design.is_linked)

    def finest_times(self, table: str) -> dict[Name, pd.Series]:
        """Give the dates that show how a table's columns are to be spelt in a text file."""
        shapes = sorted(self.shapes, key=lambda shape: shape.name == table)
        return {name: t for s in shapes for name, t in s.finishing.finest_times.items()}

    def tables(
        self,
        forest: Forest,
        numberings: Sequence[Numbering],
        weights: tuple[int, Name, pd.Series] | None,
        in_chunks: bool,
        rng: Rng,
    ) -> dict[str, pd.DataFrame]:
        """`weights` has a level, and a column for its rows. A single table is named by ''."""
        made: list[dict[Name, pd.Series]] = []
        people: list[People | None] = []
        for level, shape, numbering in zip(forest.levels, self.shapes, numberings, strict=True):
            parents = forest.parts[level.number].parents
            above = None if level.parent is None else people[level.parent]
            how = numbering, in_chunks, rng, (above, parents) if above else None
            columns, named = _finished(forest, level.number, shape, *how)
            people.append(named)
            for own, theirs in shape.inherited.items():
                columns[own] = _taken(made[level.parent or 0][theirs], parents)
            if weights and weights[0] == level.number:
                columns[weights[1]] = weights[2]
            made.append(columns)
        fresh = [name for shape in self.shapes for name in shape.finishing.renewed]
        fresh += [
            name
            for shape in self.shapes
            for name in shape.inherited
            if shape.inherited[name] in fresh
        ]
        fresh += [p.name for shape in self.shapes for p in shape.pointers if p.target in fresh]
        if self.is_linked:
            return {s.name: _frame(c, s, fresh) for s, c in zip(self.shapes, made, strict=True)}
        leaf, columns = len(made) - 1, made.pop()
        for number, outer in enumerate(made):
            rows = forest.rows_in(number, leaf, forest.parts[leaf])
            columns = {name: _taken(column, rows) for name, column in outer.items()} | columns
        return {"": _frame(columns, self.shapes[-1], fresh)}


def _finished(
    forest: Forest,
    number: int,
    shape: _Shape,
    numbering: Numbering,
    in_chunks: bool,
    rng: Rng,
    above: tuple[People, Array] | None,
) -> tuple[dict[Name, pd.Series], People | None]:
    """Identifiers are made once for each row of their own level, so a person keeps theirs."""
    part, schema, finishing = forest.parts[number], forest.levels[number].columns, shape.finishing
    header = finishing.template.columns
    columns = {n: schema[n].codec.decode(part.cells[n]) for n in header if n in schema}
    if not part.size:
        return {name: finishing.template[name] for name in header}, None
    rows = columns or pd.DataFrame(index=range(part.size))
    columns, people = finishing.complete(rows, numbering, in_chunks, rng, above)
    for pointer in shape.pointers:
        offsets, column = part.cells[pointer.offset], columns[pointer.name]
        targets = _taken(columns[pointer.target], np.arange(part.size) + offsets.values)
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        plain, targets = without_categories(column), without_categories(targets)
        plain = with_room_for_gaps(plain) if plain.hasnans else plain
        pointing = targets.astype(object).where(~offsets.missing, plain.astype(object))
        columns[pointer.name] = pointing.astype("category" if is_categorical else plain.dtype)
    return columns, people


def _taken(column: pd.Series, rows: Array) -> pd.Series:
    return column.take(rows).reset_index(drop=True)


def _frame(columns: dict[Name, pd.Series], shape: _Shape, fresh: Sequence[Name]) -> pd.DataFrame:
    header = shape.template.columns
    frame = assemble([columns[name] for name in header], header)
    if shape.order is not None:
        frame = frame.take(shape.order).reset_index(drop=True)
    carry_over(shape.template, [frame], fresh)
    return frame
