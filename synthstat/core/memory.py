"""Refuse a job that clearly cannot fit in memory, before the system kills it without a word."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from synthstat.core.errors import PlanError, require_whole

_BYTES_TO_FIT = 45  # for each cell
_MOST_SETS = 100_000
_ROOT = Path("/")
_DOUBT = 2  # the factor by which an estimate may be too high


class TooLarge(PlanError, MemoryError):
    """The job needs far more memory than this process may use."""


def require_sets(m: int) -> int:
    """Each set takes some memory, or a file, however few rows it has."""
    if require_whole(m, "m") > _MOST_SETS:
        raise PlanError(f"`m` asks for {m:,} sets, and the limit is {_MOST_SETS:,}. Lower it.")
    return int(m)


def require_room_to_fit(rows: int, columns: int) -> None:
    require_room(
        _BYTES_TO_FIT * rows * columns,
        f"Fitting to {rows:,} rows of {columns:,} columns",
        "Fit to a sample or to fewer columns, or store the table as Parquet in partitions that are "
        "small enough, and give its folder to `Synthesizer.fit` or to the command.",
    )


def require_room(needed: float, job: str, remedy: str) -> None:
    limit = memory_limit()
    if limit is not None and needed > _DOUBT * limit:
        raise TooLarge(
            f"{job} would take about {needed / 2**30:,.1f} GiB of memory, and this process may "
            f"use {limit / 2**30:,.1f} GiB. {remedy}"
        )


def memory_limit() -> int | None:
    """The bytes of the machine or of its container, with swap; None where the system won't say."""
    try:
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, OSError, ValueError):
        return None
    return min([installed, *_container_limits()]) + _swap() if installed > 0 else None


def _container_limits() -> Iterator[int]:
    """Those of this process's control groups, of either version, and of the groups above them."""
    for line in _lines(_ROOT / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (group, *group.parents):
            found = _lines(_ROOT / "sys/fs/cgroup" / controllers / folder / name)
            yield from map(int, filter(str.isdigit, found))


def _swap() -> int:
    lines = _lines(_ROOT / "proc/meminfo")
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith("SwapTotal:"))


def _lines(file: Path) -> list[str]:
    with suppress(OSError):
        return file.read_text(errors="replace").splitlines()
    return []
