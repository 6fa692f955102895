"""Write several linked tables, each to files of its own, under one sidecar."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from synthstat.core.errors import FileError, listing
from synthstat.io.formats import ending
from synthstat.io.reading import FilePath, as_path
from synthstat.io.sidecar.writer import Summary, contents_of, describe
from synthstat.io.writing import WriteOptions, data_files, replace_release, superseded

_UNFIT_FOR_NAMES = re.compile(r'[\\/:*?"<>|\x00-\x1f]')


class LinkedTable(NamedTuple):
    """`put` writes the table's sets, given their files and the drafts of those."""

    facts: Mapping[str, Any]
    put: Callable[[Sequence[Path], Sequence[Path]], tuple[Summary, list[int]]]


def named_after(file: Path, table: str) -> Path:
    """Give `release_people.csv` for `release.csv` and the table "people"."""
    end = ending(file)
    return file.with_name(f"{file.name.removesuffix(end)}_{_UNFIT_FOR_NAMES.sub('_', table)}{end}")


def linked_destinations(
    path: FilePath, tables: Iterable[str], count: int, options: WriteOptions
) -> dict[str, list[Path]]:
    """Give the data files of each table, if they may be written."""
    file = as_path(path)
    files = {name: data_files(named_after(file, name), count, options) for name in tables}
    every = [one for own in files.values() for one in own]
    if len({one.name.casefold() for one in every}) < len(every):
        raise FileError(f"The tables {listing(files)} would share a file's name. Rename one.")
    superseded(file, every, options.overwrite)
    return files


def write_linked(
    tables: Mapping[str, LinkedTable],
    links: Sequence[Mapping[str, Any]],
    count: int,
    path: FilePath,
    options: WriteOptions,
) -> tuple[list[Path], int]:
    """Give the files written, and the rows in the first set of the top table."""
    files = linked_destinations(path, tables, count, options)
    every, listed, described = [one for own in files.values() for one in own], [], {}
    with replace_release(as_path(path), every, options) as drafts:
        draft_of = dict(zip(every, drafts, strict=False))
        for name, table in tables.items():
            own = {file: draft_of[file] for file in files[name]}
            summary, rows = table.put(list(own), list(own.values()))
            contents = contents_of(summary, rows, own)
            listed += [{**entry, "table": name} for entry in contents.pop("files")]
            described[name] = {"k": rows[0], **table.facts, **contents}
        k = next(iter(described.values()))["k"]
        kept = [f"{name}.{column}" for name, one in described.items() for column in one["kept"]]
        facts = {"kept": kept, "links": links, "tables": described, "files": listed}
        drafts[-1].write_bytes(describe(count, k, facts))
    return every, k
