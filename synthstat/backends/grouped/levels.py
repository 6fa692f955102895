"""The tree of levels, and the rows that fill it, whether real or synthetic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from synthstat.backends.grouped.clock import Clock
from synthstat.core.data.codecs import Cells, codec_for
from synthstat.core.data.column import Column
from synthstat.core.data.table import Table
from synthstat.core.types import Array, Name, Names

ByName: TypeAlias = dict[Name, Cells]


def internal(*words: object) -> str:
    """Name a column that the models use and that is not released."""
    return f"<{' '.join(map(str, words))}>"


ORIGIN = internal("real row")  # only where the groups are kept as they are


class Home(NamedTuple):
    """Where a column is made: the position of its level, and its name there."""

    level: int
    name: Name


@dataclass(repr=False, eq=False, kw_only=True)
class Level:
    """One kind of row, such as households, people or visits. It holds no records.

    A parent's `opener` column says how its children begin. It is their number or, if they follow a
    `clock`, the position in time of the first. Each of those then has the `wait` until the next.
    """

    name: str
    number: int
    parent: int | None
    calendar: int | None = None
    clock: Clock | None = None
    time: Name = None
    member: Name = None
    least: int = 1  # rows of one parent
    most: int = 1
    columns: dict[Name, Column] = field(default_factory=dict)
    context: dict[Name, Home] = field(default_factory=dict)  # the columns of other levels

    @property
    def opener(self) -> str:
        return internal("start of" if self.clock else "size of", self.name)

    @property
    def wait(self) -> str:
        return internal("wait in", self.name)

    @property
    def position(self) -> str:
        return internal("position in", self.name)

    @property
    def length(self) -> str:
        """The number of the parent's rows in time. Only later levels may know it."""
        return internal("length of", self.name)

    @property
    def place(self) -> str:
        return internal("place in", self.name)


class Part(NamedTuple):
    """The rows of one level, in the order of their `parents`."""

    parents: Array
    cells: ByName

    @property
    def size(self) -> int:
        return len(self.parents)


@dataclass(frozen=True, repr=False)
class Forest:
    """Some whole groups, with a part for each level. While it is drawn, the last parts lack."""

    levels: list[Level]
    parts: list[Part]

    def __len__(self) -> int:
        return self.parts[0].size

    def sizes(self, number: int) -> Array:
        """Count, for each row of the parent level, its rows at this one."""
        parent = self.levels[number].parent or 0
        return np.bincount(self.parts[number].parents, minlength=self.parts[parent].size)

    def starts(self, number: int) -> Array:
        sizes = self.sizes(number)
        return sizes.cumsum() - sizes

    def roots(self, number: int) -> Array:
        """Give the outermost group of each row of a level."""
        return self.rows_in(0, number, self.parts[number])

    def rows_in(self, other: int, number: int, part: Part) -> Array:
        """Give the row of an `other` level that goes with each row of `part`, or -1.

        That is the row's ancestor, its group's row at the same time, or its parent's first child
        in the other level.
        """
        level = self.levels[number]
        if other == number:
            return np.arange(part.size)
        if other == level.calendar:
            starts = self.starts(other)[self.rows_in(0, number, part)]
            return starts + part.cells[level.position].values
        assert level.parent is not None
        if other == level.parent:
            return part.parents
        if self.levels[other].parent == level.parent:
            return np.where(self.sizes(other) > 0, self.starts(other), -1)[part.parents]
        above = Part(self.parts[level.parent].parents[part.parents], {})
        return self.rows_in(other, level.parent, above)

    def seen_from(self, number: int, part: Part, names: Iterable[Name]) -> ByName:
        """Gather some columns for the rows of `part`: their own, and those of their context."""
        context, found = self.levels[number].context, {}
        rows: dict[int, Array] = {}
        for name in names:
            if name in part.cells:
                found[name] = part.cells[name]
            elif home := context.get(name):
                if home.level not in rows:
                    rows[home.level] = self.rows_in(home.level, number, part)
                found[name] = taken(self.parts[home.level].cells[home.name], rows[home.level])
        return found

    def column(self, number: int, name: Name) -> Column:
        home = self.levels[number].context.get(name, Home(number, name))
        return self.levels[home.level].columns[home.name]

    def operands(self, number: int, part: Part, names: Names) -> dict[Name, pd.Series]:
        seen = self.seen_from(number, part, names)
        return {name: self.column(number, name).codec.operand(seen[name]) for name in names}

    def take(self, roots: Array) -> Self:
        """Select whole groups, in any order."""
        rows, parts = [roots], [Part(np.zeros(len(roots), np.int64), part_of(self.parts[0], roots))]
        for level in self.levels[1 : len(self.parts)]:
            above = rows[level.parent or 0]
            sizes = self.sizes(level.number)[above]
            rows.append(np.repeat(self.starts(level.number)[above], sizes) + places_in(sizes))
            parents = np.repeat(np.arange(len(above)), sizes)
            parts.append(Part(parents, part_of(self.parts[level.number], rows[-1])))
        return type(self)(self.levels, parts)

    @classmethod
    def joined(cls, forests: Sequence[Self]) -> Self:
        if len(forests) == 1:
            return forests[0]
        levels, parts = forests[0].levels, []
        for level in levels:
            pieces = [forest.parts[level.number] for forest in forests]
            above = [0 if level.parent is None else f.parts[level.parent].size for f in forests]
            shifts = np.cumsum([0, *above])
            parents = [piece.parents + shift for piece, shift in zip(pieces, shifts, strict=False)]
            parts.append(Part(np.concatenate(parents), stacked([piece.cells for piece in pieces])))
        return cls(levels, parts)


def places_in(sizes: Array) -> Array:
    """Count from 0 within each of some runs."""
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)


def part_of(part: Part, rows: Array) -> ByName:
    return {name: cells[rows] for name, cells in part.cells.items()}


def stacked(pieces: Sequence[ByName]) -> ByName:
    return {
        name: Cells(
            np.concatenate([piece[name].values for piece in pieces]),
            np.concatenate([piece[name].missing for piece in pieces]),
        )
        for name in pieces[0]
    }


def taken(cells: Cells, rows: Array) -> Cells:
    """The row -1 gives a gap."""
    if not len(cells):
        return numbers(np.zeros(len(rows), cells.values.dtype), np.ones(len(rows), bool))
    return numbers(cells.values[rows], cells.missing[rows] | (rows < 0))


def numbers(values: Array, missing: Array | None = None) -> Cells:
    if missing is None:
        return Cells(values, np.zeros(len(values), bool))
    return Cells(np.where(missing, values.dtype.type(0), values), missing)


def column_of(name: Name, cells: Cells) -> Column:
    """Describe an internal column of numbers."""
    distinct = np.unique(cells.values[~cells.missing] if not cells.missing.all() else cells.values)
    column = Column(name, codec_for(pd.Series(distinct)), numbers(distinct))
    column.has_gaps = bool(cells.missing.any())
    return column


def table_of(columns: Sequence[Column], cells: ByName, size: int) -> Table:
    """Make a table of these columns, of which those in `cells` are filled."""
    table = Table(columns, size)
    for column in columns:
        if column.name in cells:
            table.adopt(column.name, cells[column.name])
    return table
