"""Read synthetic sets as their sidecar describes them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from synthstat.core.data.dtypes import from_arrow
from synthstat.core.errors import FileError, listing
from synthstat.core.notes import Note
from synthstat.io.atomic import remember_input
from synthstat.io.formats import TEXT, format_of
from synthstat.io.labels import attach_labels, labels_of
from synthstat.io.layout import Layout
from synthstat.io.options import Options
from synthstat.io.parsing.dates import as_durations
from synthstat.io.sidecar.writer import (
    FORMAT,
    MAJOR,
    SIDECAR,
    SUFFIX,
    digest_of,
    is_sidecar,
    sidecar_of,
)
from synthstat.io.source import Contents, content_of, unreadable
from synthstat.io.tables import read_tables

FACTS = "synthstat_facts"  # the key in `attrs`, for a set that is read beside its sidecar


def family_of(file: Path) -> Path:
    """`x.csv` for `x_1.csv`: the name that several sets were written under."""
    return file.with_name(re.sub(r"_\d+(?=(\.\w+){1,2}$)", "", file.name, count=1))


def unchanged_files(sidecar: Path) -> set[Path]:
    """Give the data files that a sidecar lists, and that are still as they were written."""
    stem = sidecar.name.partition(".")[0]  # a copy under another name marks nothing
    try:
        listed = {entry["name"]: entry["sha256"] for entry in _described(sidecar)["files"]}
        files = [sidecar.with_name(name) for name in listed if name.startswith(stem)]
    except (FileError, AttributeError, KeyError, TypeError, ValueError):
        return set()
    return {file for file in files if file.is_file() and digest_of(file) == listed[file.name]}


def read_one_set(file: Path, options: Options) -> Contents:
    """A data file, with the facts of the sidecar beside it if that still describes it."""
    notes = []
    for beside in filter(is_sidecar, map(sidecar_of, dict.fromkeys([file, family_of(file)]))):
        with suppress(FileError, KeyError, TypeError):
            digests = {entry["name"]: entry["sha256"] for entry in _described(beside)["files"]}
            if file.name not in digests:
                continue
            if digests[file.name] == digest_of(file):
                return read_sets(beside, options, only=file.name)
        message = (
            f"{beside.name} is not used, because it or this file has changed. Name any weights "
            "and kept columns yourself."
        )
        notes.append(Note(None, "changed", message))
    contents = read_tables(file, options)
    return replace(contents, notes=[*contents.notes, *notes])


def facts_beside(file: Path) -> dict[str, Any] | None:
    """Give what a sidecar beside a data file says of how it was made, if it is still that file."""
    for beside in dict.fromkeys(map(sidecar_of, (file, family_of(file)))):
        if is_sidecar(beside) and file in unchanged_files(beside):
            described = _described(beside)
            return {k: v for k, v in described.items() if k not in ("files", "columns", "layout")}
    return None


def read_folder(folder: Path) -> Contents:
    """Read a folder of partitions that synthstat wrote."""
    from pyarrow.dataset import dataset

    described, frames = _described(folder / SIDECAR), []
    try:
        for entry in described["partitions"]:
            if not (file := (folder / entry["name"]).resolve()).is_relative_to(folder.resolve()):
                raise KeyError(file)
            if digest_of(file) != entry["sha256"]:
                raise unreadable(file, "it has changed since it was written. Write the sets again.")
            frames.append(str(file))
    except (KeyError, TypeError):
        raise unreadable(
            folder, "its list of partitions is damaged. Write the sets again."
        ) from None
    found = dataset(frames, partitioning="hive", partition_base_dir=str(folder.resolve()))
    return Contents([from_arrow(found.to_table(), date_as_object=False)], [], described)


def read_sets(file: Path, options: Options, only: str | None = None) -> Contents:
    described = _described(file)
    if "partitions" in described:
        return read_folder(file.parent)
    if "tables" in described:
        described, options = _of_table(file, described, options.table), replace(options, table=None)
    try:
        names = [(entry["name"], entry.get("sha256")) for entry in described["files"]]
        lengths = [int(entry.get("rows", described["k"])) for entry in described["files"]]
        columns = {column["name"]: column for column in described["columns"]}
        exact = _exact_options(columns, Layout.from_dict(described.get("layout", {})), options)
        is_whole = len(names) == described["m"] > 0 and min(int(described["k"]), *lengths) > 0
    except (KeyError, TypeError, AttributeError, ValueError):
        is_whole = False
    if not is_whole or any(Path(str(name)).name != name for name, _ in names):
        raise unreadable(file, "its list of files or columns is damaged. Write the sets again.")
    options.check_names(list(columns))
    frames, notes = [], []
    for (name, digest), rows in zip(names, lengths, strict=True):
        if only not in (None, name):
            continue
        data_file = file.with_name(name)
        is_unchanged = data_file.is_file() and digest_of(data_file) == digest
        # A file that was saved again may be in any dialect.
        loose = replace(options, types=exact.types, like=exact.like)
        as_written = exact if format_of(data_file) is TEXT else _for_binary(exact, options)
        contents = read_tables(data_file, as_written if is_unchanged else loose)
        frame = contents.frames[0]
        if not is_unchanged:
            described = {**described, "privacy": None}  # what it holds now has no guarantee
            notes += contents.notes
            notes.append(Note(None, "changed", f"{data_file} has changed since it was written."))
        elif len(frame) < rows and not format_of(data_file).keeps_blank_end:
            frame = frame.reindex(range(rows))
        frames.append(_restored(data_file, frame, columns, rows, is_unchanged))
    remember_input(file)
    return Contents(frames, notes, described)


def links_in(file: Path) -> tuple[list[str], Any]:
    """Give the names of the linked tables that a sidecar describes, if any, and their links."""
    described = _described(file) if file.suffix.lower() == SUFFIX else {}
    tables = described.get("tables")
    return list(tables) if isinstance(tables, dict) else [], described.get("links")


def _of_table(file: Path, described: dict[str, Any], table: str | None) -> dict[str, Any]:
    """Describe one of the linked tables as if it had a sidecar of its own."""
    try:
        if table not in described["tables"]:
            names = listing(described["tables"])
            raise unreadable(file, f"it describes the tables {names}. Choose one with `table`.")
        files = [entry for entry in described["files"] if entry["table"] == table]
        return {"m": described["m"], **described["tables"][table], "files": files}
    except (KeyError, TypeError):
        raise unreadable(file, "its list of tables is damaged. Write the sets again.") from None


def _described(file: Path) -> dict[str, Any]:
    try:
        described = json.loads(content_of(file))
    except (ValueError, RecursionError):
        described = None
    if not isinstance(described, dict) or described.get("format") != FORMAT:
        raise unreadable(file, "it is not a whole sidecar, as `write` puts beside synthetic sets.")
    version = re.match(r"\d+", str(described.get("version")))
    if not version or int(version[0]) > MAJOR:
        raise unreadable(
            file,
            f"its format has version {described.get('version')}, and this synthstat reads up to "
            f"{MAJOR}.x. Upgrade synthstat, or read the data files themselves.",
        )
    return described


def _exact_options(columns: Mapping[str, Any], layout: Layout, given: Options) -> Options:
    """Nothing need be guessed about a file that is as it was written."""
    gaps = {name: [layout.missing.get(name, ""), *(given.codes_of(name) or ())] for name in columns}
    types = {name: column["type"] for name, column in columns.items()}
    return Options(
        missing_by_column=gaps,
        categorical=given.categorical,
        types=types if given.like else {**types, **given.types},
        encoding=layout.encoding if given.like else given.encoding or layout.encoding,
        delimiter=layout.delimiter,
        decimal=layout.decimal,
        header=1,
        skip_rows=[],
        keep_blank_rows=True,
        row_names=False,
        like=layout,
    )


def _for_binary(exact: Options, given: Options) -> Options:
    """These formats tell an empty text from a gap."""
    codes = {name: list(given.codes_of(name) or ()) for name in exact.missing_by_column}
    return replace(exact, encoding=None, missing_by_column=codes)


def _restored(
    file: Path, frame: pd.DataFrame, columns: Mapping[str, Any], k: int, is_unchanged: bool
) -> pd.DataFrame:
    if is_unchanged and not set(columns) <= set(frame.columns):  # the format forbade some names
        labels = labels_of(frame)
        names = dict(zip(frame.columns, columns, strict=False))
        frame = frame.rename(columns=names)
        attach_labels(frame, {names[name]: labelling for name, labelling in labels.items()})
    if len(frame) != k or set(frame.columns) != set(columns):
        raise unreadable(
            file,
            "it no longer has the rows and columns that its sidecar describes. Write the sets "
            "again, or read the data files and use `Synthesis.from_frames`.",
        )
    for name, column in columns.items():
        if column.get("duration") and frame[name].dtype.kind != "m":
            frame[name] = _durations(frame[name])
        if "ordered" in column:
            values = frame[name].astype("category")
            if not isinstance(frame[name].dtype, pd.CategoricalDtype):
                places = {level: i for i, level in enumerate(column.get("levels", ()))}
                levels = sorted(values.cat.categories, key=lambda v: places.get(v, len(places)))
                values = values.cat.reorder_categories(levels)
            frame[name] = values.cat.as_ordered() if column["ordered"] else values
    return frame


def _durations(texts: pd.Series) -> pd.Series:
    """Formats without durations hold seconds, or pandas' spelling. Anything else stays text."""
    with suppress(ValueError):
        return as_durations(pd.to_numeric(texts))
    with suppress(ValueError):
        return pd.to_timedelta(texts)
    return texts
