"""Turn the shape of the real groups into columns that can be modelled: sizes, starts and waits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from synthstat.backends.grouped.clock import Clock, shared_maximum
from synthstat.backends.grouped.levels import Forest, Level, Part, column_of, numbers
from synthstat.backends.grouped.splitting import Split
from synthstat.core.data.codecs import Cells, Scale
from synthstat.core.data.grouping import time_ranks
from synthstat.core.errors import PlanError
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name
from synthstat.core.units import FEW

LARGEST_GROUP = 10_000
_CLOSE = 0.1  # the share of units that come within one wait of a limit, if it is one


def add_structure(real: Forest, tree: Sequence[Split], is_kept: bool) -> list[Note]:
    notes = []
    for level, split in zip(real.levels[1:], tree[1:], strict=True):
        assert level.parent is not None
        sizes = real.sizes(level.number)
        level.most = (
            int(sizes.max()) if is_kept else shared_maximum(sizes, real.roots(level.parent))
        )
        level.least = min(int(sizes.min()), 1)
        if level.most > LARGEST_GROUP:
            raise PlanError(
                f"Groups of {real.levels[level.parent].name!r} have over {LARGEST_GROUP:,} rows, "
                "which is too many. If they are areas or classes, name them in `strata` instead."
            )
        if lost := int((sizes - level.most).clip(min=0).sum()):
            message = (
                "Its largest groups are cut to a size that several reach, so that none is known by "
                "its size."
            )
            name = tree[level.parent].key[0] if tree[level.parent].key else None
            notes.append(Note(name, "sizes_capped", message, lost > 0.05 * sizes.sum()))
        if level.time is None and level.calendar is None:
            _add(real, level.parent, level.opener, numbers(sizes.clip(max=level.most)))
        else:
            _add_times(real, level, split, sizes)
    return notes


def limits_of(forest: Forest, level: Level, part: Part) -> tuple[Array, Array]:
    """Give the first and the last position or place that the rows of `part` may have."""
    first, clock = np.zeros(part.size, np.int64), level.clock
    if clock is None:
        sizes = forest.parts[level.parent or 0].cells[level.opener].values
        return first, sizes[part.parents] - 1
    if level.calendar is not None:
        return first, forest.sizes(level.calendar)[forest.rows_in(0, level.number, part)] - 1
    last, seen = (
        first + clock.last,
        forest.seen_from(level.number, part, [clock.since, clock.until]),
    )
    if clock.until is not None:
        last = np.minimum(last, clock.position_of(_times(forest, level, clock.until, seen), False))
    if clock.since is not None:
        first = clock.position_of(_times(forest, level, clock.since, seen), True)
    return first.clip(0, last.clip(min=0)), last.clip(min=0)


def _times(forest: Forest, level: Level, name: Name, seen: dict[Name, Cells]) -> Cells:
    """Give a column of the context in the ticks of the level's time."""
    column, cells = forest.column(level.number, name), seen[name]
    cells = numbers(cells.values, ~column.is_on_scale(cells))
    own = level.columns[level.time].codec
    is_alike = getattr(own, "unit", None) == getattr(column.codec, "unit", None)
    return cells if is_alike else own.convert(column.codec.to_plain(cells))[0]


def _add(real: Forest, number: int, name: Name, cells: Cells) -> None:
    real.parts[number].cells[name] = cells
    real.levels[number].columns[name] = column_of(name, cells)


def _add_times(real: Forest, level: Level, split: Split, sizes: Array) -> None:
    part, starts = real.parts[level.number], real.starts(level.number)[sizes > 0]
    if level.calendar is None:
        ranks = time_ranks(split.source[level.time], _units(split))[split.rows]
        codec = level.columns[level.time].codec
        level.clock, positions = Clock.of(codec, ranks, real.roots(level.number))
    else:
        level.clock, positions = Clock(), part.cells[level.position].values
    _add(real, level.number, level.position, numbers(positions))
    lengths = sizes.clip(max=level.most)[part.parents]
    _add(real, level.number, level.length, numbers(lengths))
    is_last = part.cells[level.place].values + 1 >= lengths
    waits = np.diff(positions, append=0).clip(min=1)
    _add(real, level.number, level.wait, numbers(waits, is_last))
    if level.calendar is None and not is_last.all():
        _find_limits(real, level, starts, float(np.median(waits[~is_last])))
    first = np.zeros(len(sizes), np.int64)
    first[sizes > 0] = (positions - limits_of(real, level, part)[0])[starts].clip(min=0)
    _add(real, level.parent or 0, level.opener, numbers(first, sizes == 0))


def _units(split: Split) -> Array:
    units = np.arange(len(split.source)) + len(split.source)
    assert split.parents is not None
    units[split.rows] = split.parents
    return units


def _find_limits(real: Forest, level: Level, starts: Array, usual_wait: float) -> None:
    """Find the columns, such as dates of entry and of death, between which all rows lie."""
    part, clock, time = real.parts[level.number], level.clock, level.columns[level.time]
    assert clock is not None
    times, positions = part.cells[level.time].values, part.cells[level.position].values
    closest: dict[str, tuple[float, Name]] = dict.fromkeys(("since", "until"), (_CLOSE, None))
    for name in level.context:
        column = real.column(level.number, name)
        if (
            column.kind is not time.kind
            or not isinstance(column.codec, Scale)
            or column.n_codes < 4
        ):
            continue
        limit = _times(real, level, name, real.seen_from(level.number, part, [name]))
        for role, rows in (("since", starts), ("until", np.append(starts[1:], len(times)) - 1)):
            beyond = times < limit.values if role == "since" else times > limit.values
            if (
                len(rows := rows[~limit.missing[rows]]) >= FEW
                and not (beyond & ~limit.missing).any()
            ):
                distances = abs(clock.position_of(limit[rows], role == "since") - positions[rows])
                is_inside = (
                    (positions[rows] > 0) if role == "since" else positions[rows] < clock.last
                )
                if (share := (is_inside & (distances <= usual_wait)).mean()) > closest[role][0]:
                    closest[role] = (share, name)
    level.clock = replace(clock, since=closest["since"][1], until=closest["until"][1])
