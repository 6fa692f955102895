"""Bring the original into one shape: a tree of tables, whose rows each have one parent.

A file of people in households over months becomes four tables: the households, their months, the
people, and the people's months. Linked tables have this shape already.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.grouping import (
    Grouping,
    counts_rows,
    crossed,
    first_rows,
    group_numbers,
    is_named_like_member,
    is_unique_within,
    time_ranks,
)
from synthstat.core.data.table import as_frame, shared_codes
from synthstat.core.errors import DataError, PlanError, listing, require_columns
from synthstat.core.types import Array, Name, Names
from synthstat.plan.links import Link, in_tree_order

_MOST_MEMBER_NUMBERS = 200


@dataclass(repr=False, eq=False, kw_only=True)
class Split:
    """One table of the tree. Its rows are in the order of their parents, and then of time."""

    name: str
    source: pd.DataFrame  # the user's table
    rows: Array  # the rows of `source` that stand for this table's
    parent: int | None = None  # the position of the parent table in the tree
    parents: Array | None = None  # the row of each row's parent
    columns: list[Name] = field(default_factory=list)  # those that are made here
    key: Names = ()  # these get fresh values
    member: Name = None  # it numbers the rows of one parent
    time: Name = None
    calendar: int | None = None  # the table with the times, if the members of a group share them
    waves: Array | None = None  # the row of that table
    inherited: dict[Name, Name] = field(default_factory=dict)  # copies of the parent's columns

    def frame(self, names: Sequence[Name]) -> pd.DataFrame:
        return self.source[list(names)].take(self.rows).reset_index(drop=True)


def split_table(
    data: pd.DataFrame, grouping: Grouping, needs: Mapping[Name, Names], varying: Names
) -> list[Split]:
    """Put each column in the outermost table within whose rows it is constant.

    A column goes no further out than the columns that it `needs`. Those in `varying` stay inside.
    """
    groups, time = grouping
    require_columns(groups, data.columns, "`groups`")
    require_columns([] if time is None else [time], data.columns, "`time`")
    if time in groups:
        raise PlanError(f"{time!r} is in both `groups` and `time`. Choose one.")
    numbers = [group_numbers(data, groups[: depth + 1]) for depth in range(len(groups))]
    ranks = None if time is None else _ranks(data, time, numbers[-1], groups)
    tree: list[Split] = []
    row_in: list[Array] = []  # by table, the row that each row of the data falls in

    def add(name: str, units: Array, parent: int | None, order: Array | None, **more: Any) -> None:
        rows = first_rows(units)
        split = Split(name=name, source=data, rows=rows, parent=parent, **more)
        if parent is not None:
            _sort(split, row_in[parent], order)
        place = np.empty(len(rows), np.int64)
        place[units[split.rows]] = np.arange(len(rows))
        tree.append(split)
        row_in.append(place[units])

    add(str(groups[0]), numbers[0], None, None, key=groups[:1])
    has_calendar, parent = ranks is not None and len(groups) > 1, 0
    if ranks is not None and has_calendar:
        add(f"{groups[0]} and {time}", crossed(numbers[0], ranks), 0, ranks, time=time)
    for key, units in zip(groups[1:], numbers[1:], strict=True):
        is_member = data[key].nunique() <= min(_MOST_MEMBER_NUMBERS, (units.max() + 1) / 3)
        if is_member:
            add(str(key), units, parent, _codes(data[key]), member=key)
        else:
            add(str(key), units, parent, None, key=(key,))
        parent = len(tree) - 1
    add("row", np.arange(len(data)), parent, ranks, time=None if has_calendar else time)
    if has_calendar:
        tree[-1].calendar, tree[-1].waves = 1, row_in[1][tree[-1].rows]
    own = {n: i for i, s in enumerate(tree) for n in (*s.key, s.member, s.time) if n is not None}
    homes = {n: own[n] if n in own else _home(data[n], tree, row_in) for n in data}
    homes |= {name: len(tree) - 1 for name in varying if name not in own}
    for _ in needs:
        for name in (name for name in needs if name not in own):
            homes[name] = _seeing_all([homes[n] for n in (name, *needs[name])], has_calendar, tree)
    for name, home in homes.items():
        tree[home].columns.append(name)
    if time is None:
        _find_member(tree[-1], row_in[parent])
    return tree


def _home(column: pd.Series, tree: Sequence[Split], row_in: Sequence[Array]) -> int:
    codes = _codes(column, sort=False)
    # What is constant for a person is theirs, even if no two members happen to differ.
    outer = sorted(range(len(tree) - 1), key=lambda i: tree[i].time is not None)
    constant = (i for i in outer if (codes == codes[tree[i].rows][row_in[i]]).all())
    return next(constant, len(tree) - 1)


def _seeing_all(homes: Sequence[int], has_calendar: bool, tree: Sequence[Split]) -> int:
    return len(tree) - 1 if has_calendar and 1 in homes and max(homes) > 1 else max(homes)


def split_linked(data: object, links: Sequence[Link], time: Name) -> list[Split]:
    """`time` applies to each child table that has the column, and no `time` in its link."""
    if not isinstance(data, Mapping) or not all(isinstance(name, str) for name in data):
        raise DataError(
            '`links` needs a dictionary of tables by name, such as {"homes": h, "people": p}. '
            "For households in one table, use `groups`."
        )
    order = in_tree_order(list(data), links)
    tables = {name: as_frame(data[name], f"The table {name!r}") for name, _ in order}
    if time is not None:
        require_columns([time], [n for name, _ in order[1:] for n in tables[name]], "`time`")
    tree: list[Split] = []
    for name, link in order:
        table = tables[name]
        split = Split(name=name, source=table, rows=np.arange(len(table)), columns=list(table))
        if link:
            split.parent = [s.name for s in tree].index(link.parent)
            _attach(split, tree[split.parent], link, time if time in table else None)
        for own in (own for own in links if own.parent == name):
            require_columns(own.parent_key, table.columns, f"The link from {own.child!r}")
            made = [n for n in own.parent_key if n not in split.inherited]
            is_inside = set(own.parent_key) >= set(link.child_key if link else [None])
            if made and not (is_inside and {split.member, split.time} & set(made)):
                split.key = tuple(dict.fromkeys([*split.key, made[-1]]))
        if split.member in split.key:
            split.member = None
        tree.append(split)
    return tree


def _attach(child: Split, parent: Split, link: Link, usual_time: Name) -> None:
    table, what = child.source, f"The link from {link.child!r} to {link.parent!r}"
    require_columns([*link.child_key, *([] if link.time is None else [link.time])], table, what)
    above = parent.frame(link.parent_key)
    keys, has_gap = np.zeros(len(above) + len(table), np.int64), np.zeros(len(above), bool)
    for own, theirs in link.on.items():
        codes = np.concatenate(shared_codes(above[theirs], table[own]))
        keys, has_gap = crossed(keys, codes), has_gap | (codes[: len(above)] == 0)
    if bad := int((pd.Series(keys[: len(above)]).duplicated().to_numpy() | has_gap).sum()):
        raise DataError(
            f"In {link.parent!r}, {bad:,} of {len(above):,} rows lack the key "
            f"{listing(link.parent_key)} or repeat an earlier row's. Give each row a key of its "
            "own, or add to `on` the columns that tell them apart."
        )
    parents = keys[len(above) :]
    if orphans := np.count_nonzero(parents >= len(above)):
        raise DataError(
            f"In {link.child!r}, {orphans:,} of {len(table):,} rows have no parent: their "
            f"{listing(link.child_key)} is missing, or is not in {link.parent!r}. Add the parents "
            "or drop those rows, and check that the keys have the same type in both tables."
        )
    child.inherited = dict(link.on)
    for name in (n for n in table if n in parent.source and n not in child.inherited):
        ours, theirs = shared_codes(table[name], parent.frame([name])[name])
        if (ours == theirs[parents]).all():
            child.inherited[name] = name
    child.time = usual_time if link.time is None else link.time
    if child.time in child.inherited:
        raise PlanError(f"{what} has the time {child.time!r}, which is the parent's. Leave it out.")
    child.columns = [name for name in table if name not in child.inherited]
    ranks = None if child.time is None else _ranks(table, child.time, parents, link.child_key)
    _sort(child, parents, ranks)
    if ranks is None:
        _find_member(child, parents)


def _sort(split: Split, parents: Array, order: Array | None) -> None:
    """`parents` and `order` have an entry for each row of the source."""
    keys = [parents] if order is None else [order, parents]
    split.rows = split.rows[np.lexsort([key[split.rows] for key in keys])]
    split.parents = parents[split.rows]


def _find_member(split: Split, parents: Array) -> None:
    """Find the column that numbers a group's members, if any, and sort them by it."""
    for name in sorted(split.columns, key=lambda name: not is_named_like_member(name)):
        column = split.source[name]
        if column.dtype.kind in "bmM" or column.isna().any():
            continue
        codes = _codes(column)
        if not 0 < codes.max() < min(_MOST_MEMBER_NUMBERS, len(codes) / 3):
            continue
        is_named = is_named_like_member(name) and is_unique_within(parents, codes)
        if is_named or counts_rows(codes, parents):
            split.member = name
            _sort(split, parents, codes)
            return


def _ranks(table: pd.DataFrame, time: Name, units: Array, keys: Names) -> Array:
    if gaps := int(table[time].isna().sum()):
        raise DataError(f"The time {time!r} is missing in {gaps:,} rows. Fill it in, or drop them.")
    ranks = time_ranks(table[time], units)
    if repeats := len(table) - 1 - int(crossed(units, ranks).max()):
        raise DataError(
            f"{repeats:,} of {len(table):,} rows repeat the {listing(keys)} and {time!r} of an "
            "earlier row. Drop them, add the key of the inner units to `groups`, or leave `time` "
            "out."
        )
    return ranks


def _codes(column: pd.Series, sort: bool = True) -> Array:
    try:
        return pd.factorize(column, sort=sort)[0]
    except TypeError:  # nested or mixed values, which the planner will deal with
        return pd.factorize(column.astype(str), sort=sort)[0]
