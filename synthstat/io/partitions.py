"""Parquet data sets in folders such as `state=NY/sex=F`, read and written a partition at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from synthstat.core.errors import FileError, listing
from synthstat.io.atomic import numbered, work_folder
from synthstat.io.binary.arrow import frame_of
from synthstat.io.binary.arrow_schemas import common_schema, in_schema, reads_alike
from synthstat.io.chunked import reopened
from synthstat.io.formats import format_of
from synthstat.io.reading import FilePath, as_path
from synthstat.io.source import damaged, unreadable

DATA_FILE = "part-0.parquet"
_HIDDEN = (".", "_")  # as for all readers of such data sets
_LOGS = ("_delta_log", ".hoodie")  # of formats that keep deleted and replaced rows in their folders


class Partition(NamedTuple):
    name: str  # its folder, within that of the data set
    files: tuple[Path, ...]
    rows: int
    schema: pa.Schema  # with the types of the whole data set, and its own labels

    @property
    def keys(self) -> list[str]:
        return [part.split("=")[0] for part in self.name.split("/")]

    def read(self) -> pd.DataFrame:
        tables = []
        for file in self.files:
            with _opened(file) as stored:
                tables.append(stored.read())
        has_columns = all(set(self.schema.names) <= set(table.column_names) for table in tables)
        if sum(map(len, tables)) != self.rows or not has_columns:
            raise unreadable(self.files[0].parent, "it has changed since `fit`. Fit again.")
        return frame_of(pa.concat_tables(in_schema(table, self.schema) for table in tables))


class _Footer(NamedTuple):
    file: Path
    rows: int
    schema: pa.Schema  # without any index
    blank: set[str]  # the columns without a value, whose types their writer had to guess

    def informative(self, names: Sequence[str]) -> pa.Schema:
        types = {n: pa.null() if n in self.blank else self.schema.field(n).type for n in names}
        return pa.schema(types, self.schema.metadata)


def as_folder(data: object) -> Path | None:
    if isinstance(data, str | os.PathLike) and data and Path(data).expanduser().is_dir():
        return Path(data).expanduser()
    return None


def stored_shape(file: Path) -> tuple[int, int]:
    """The rows and columns of a Parquet file, without reading them."""
    with _opened(file) as stored:
        return stored.metadata.num_rows, len(stored.schema_arrow)


def partitions_in(folder: Path) -> list[Partition]:
    """Those that have rows, in order of name. Only the files' footers are read."""
    footers = _footers_by_partition(folder)
    every = [footer for own in footers.values() for footer in own]
    names = every[0].schema.names
    for footer in every:
        if odd := set(names) ^ set(footer.schema.names):
            cause = f"only some of its files have {listing(sorted(odd))}."
            raise unreadable(folder, f"{cause} Give all the same columns.")
    # A column without any value has nothing to go by but its type in the first file.
    every[0].blank.difference_update(set.intersection(*(footer.blank for footer in every)))
    whole = common_schema([footer.informative(names) for footer in every])
    found = [
        Partition(
            name,
            tuple(footer.file for footer in own),
            sum(footer.rows for footer in own),
            common_schema([own[0].informative(names), whole]),
        )
        for name, own in footers.items()
    ]
    if any(partition.keys != found[0].keys for partition in found):
        raise unreadable(folder, "its folders are not all named after the same columns.")
    return found


def _footers_by_partition(folder: Path) -> dict[str, list[_Footer]]:
    """Of the files that have rows."""
    if logs := [name for name in _LOGS if (folder / name).exists()]:
        cause = f"it is a Delta or Hudi table (it has {logs[0]}), whose files may hold deleted rows"
        raise unreadable(folder, f"{cause}. Export it as plain Parquet.")
    found = {}
    for name, files in sorted(_files_by_folder(folder)):
        if not all("=" in part for part in name.split("/")):
            cause = f"{files[0]} is not in a partition. Give it folders such as 'region=north'"
            raise unreadable(folder, f"{cause}, or name a single file.")
        if footers := [footer for footer in map(_footer, files) if footer.rows]:
            found[name] = footers
    if not found:
        raise unreadable(folder, "it has no rows of Parquet in folders such as 'region=north'.")
    return found


def _files_by_folder(folder: Path) -> Iterator[tuple[str, tuple[Path, ...]]]:
    def fail(error: OSError) -> None:
        raise unreadable(Path(error.filename), f"{error.strerror}.")

    for place, inner, names in os.walk(folder, onerror=fail, followlinks=True):
        inner[:] = [name for name in inner if "=" in name or not name.startswith(_HIDDEN)]
        if files := sorted(Path(place, name) for name in names if not name.startswith(_HIDDEN)):
            yield Path(place).relative_to(folder).as_posix(), tuple(files)


def _footer(file: Path) -> _Footer:
    with _opened(file) as stored:
        schema, facts = stored.schema_arrow, stored.metadata
        index = (schema.pandas_metadata or {}).get("index_columns", ())
        fields = [field for field in schema if field.name not in index]
        blank = {
            facts.schema.column(i).path for i in range(facts.num_columns) if _is_blank(facts, i)
        }
        return _Footer(file, facts.num_rows, pa.schema(fields, schema.metadata), blank)


def _is_blank(facts: Any, column: int) -> bool:
    groups = map(facts.row_group, range(facts.num_row_groups))
    return all(
        (seen := group.column(column).statistics) is not None and seen.null_count == group.num_rows
        for group in groups
    )


@contextmanager
def _opened(file: Path) -> Iterator["pa.parquet.ParquetFile"]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file) as stored:
            yield stored
    except (FileNotFoundError, PermissionError):
        cause = "it is gone, or closed to this process. Workers too must see it at that path."
        raise unreadable(file, cause) from None
    except (pa.ArrowException, OSError):
        raise damaged(file, "Parquet") from None


def new_folders(path: FilePath, count: int, source: Path) -> list[Path]:
    """The folders that `count` sets would go to, once it is known that they may."""
    given = as_path(path)
    end = given.suffix if given.suffix.lower() == ".parquet" else ""
    if not end and _names_a_format(given):
        raise FileError(f"Cannot write {given}: partitions go to a folder of Parquet. Name one.")
    folders = numbered(given, end, count)
    for folder in folders:
        if folder.resolve().is_relative_to(source):
            raise FileError(f"Cannot write {folder}: it is within the input. Choose another place.")
        if not os.access(folder.parent, os.W_OK):
            cause = f"the folder {folder.parent} is missing or read-only"
            raise FileError(f"Cannot write {folder}: {cause}. Choose another place.")
        if os.path.lexists(folder):
            raise FileError(f"Cannot write {folder}: it exists. Delete it, or choose another name.")
    return folders


def _names_a_format(path: Path) -> bool:
    try:
        return bool(format_of(path))
    except FileError:
        return False


def move_all(folders: Sequence[Path], targets: Sequence[Path]) -> None:
    """All or none."""
    with ExitStack() as on_failure:
        for folder, target in zip(folders, targets, strict=True):
            on_failure.callback(folder.rename(target).rename, folder)
        on_failure.pop_all()


@contextmanager
def draft_folder(beside: Path) -> Iterator[Path]:
    """A hidden folder to work in. What is to last must be moved out of it."""
    try:
        with work_folder(beside.absolute()) as work:
            (draft := work / "new" / "sets").mkdir()
            try:
                yield draft
            finally:
                draft.rename(draft.with_name("gone"))  # so that a busy worker can add nothing
    except OSError as error:
        raise FileError(f"Cannot write {beside}: {error.strerror or error}.") from None


def give_one_schema(files: Sequence[Path]) -> list[Path]:
    """Widen the types of any files that need it, and return those."""
    import pyarrow.parquet as pq

    schemas = [pq.read_schema(file) for file in files]
    widest, changed = common_schema(schemas), []
    for file, schema in zip(files, schemas, strict=True):
        if not reads_alike(schema, wider := common_schema([schema, widest])):
            reopened(file, wider).close()
            changed.append(file)
    return changed
