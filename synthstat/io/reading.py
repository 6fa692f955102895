"""Read one file, or several to the schema of the first."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from synthstat.core.data.dtypes import without_categories
from synthstat.core.errors import FileError, listing
from synthstat.core.notes import Note
from synthstat.io.align_names import matched, respellings
from synthstat.io.labels import Labelling, labels_of, without_codes
from synthstat.io.layout import Layout
from synthstat.io.options import Options
from synthstat.io.parsing.column_types import USUAL_CODES
from synthstat.io.sidecar.reader import read_folder, read_one_set, read_sets
from synthstat.io.sidecar.writer import SIDECAR, SUFFIX, is_sidecar, sidecar_of
from synthstat.io.source import Contents, unreadable
from synthstat.io.tables import read_tables, type_name

FilePath: TypeAlias = str | os.PathLike[str]


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike) or not Path(path).name:
        raise FileError("`path` must be the name of a file, such as 'survey.csv'.")
    return Path(path).expanduser()


def load(
    path: FilePath, options: Options, read_data: Callable[[Path, Options], Contents] = read_tables
) -> Contents:
    file = as_path(path)
    if (file / SIDECAR).is_file():
        return read_folder(file)
    if file.suffix.lower() == SUFFIX:
        return read_sets(file, options)
    if not os.path.lexists(file) and is_sidecar(beside := sidecar_of(file)):
        raise unreadable(file, f"there is no such file. To get all of its sets, read {beside}.")
    contents = read_data(file, options)
    pa.default_memory_pool().release_unused()  # Arrow would keep twice the table's size
    return contents


def read_with_notes(path: FilePath, **reading: Any) -> tuple[pd.DataFrame, list[Note]]:
    """One table. `reading` has the keywords of `synthstat.read`."""
    contents = load(path, Options.of(**reading))
    message = f"{path} holds {len(contents.frames)} synthetic sets, and only the first is read."
    several = [Note(None, "first_set", message)] if len(contents.frames) > 1 else []
    return contents.frames[0], contents.notes + several


def read_together(
    original: FilePath, *others: FilePath, **reading: Any
) -> tuple[pd.DataFrame, list[Contents], list[Note]]:
    """The original, the contents of each other file in the original's schema, and all the notes.

    `reading` applies to every file, except that `header`, `skip_rows` and `row_names` describe the
    original alone: synthetic files do not repeat its title or totals.
    """
    first, notes = read_with_notes(original, **reading)
    options, found = _like(first, Options.of(**reading)), []
    for path in others:
        contents = load(path, options, read_one_set)
        own = [replace(note, message=f"In {path}: {note.message}") for note in contents.notes]
        names = respellings(contents.frames[0].columns, first.columns)
        frames = [_conformed(first, frame, str(path), own) for frame in contents.frames]
        own = list(dict.fromkeys(own))
        found.append(Contents(frames, own, contents.facts and _renamed(contents.facts, names)))
        notes += own
    if any(not labels_of(frame) for contents in found for frame in contents.frames):
        first = without_codes(first, like=[frame for one in found for frame in one.frames])
    return first, found, notes


def _like(original: pd.DataFrame, given: Options) -> Options:
    """Options under which another file's columns get the original's types and gaps."""
    types, codes = {}, dict(given.missing_by_column)
    for name, column in original.items():
        if column.notna().any():
            pattern = given.types.get(name, "")
            types[name] = pattern if "%" in pattern else type_name(column)
        if types.get(name) == "text" and given.codes_of(name) is None:
            real = set(column[column.isin(USUAL_CODES)])
            codes |= {name: [code for code in USUAL_CODES if code not in real]} if real else {}
    return replace(
        given,
        missing_by_column=codes,
        types=types,
        header=None,
        skip_rows=None if given.skip_rows else given.skip_rows,
        row_names=None if given.row_names else given.row_names,
        like=Layout.of(original) or Layout(),
    )


def _conformed(
    original: pd.DataFrame, frame: pd.DataFrame, what: str, notes: list[Note]
) -> pd.DataFrame:
    frame, matches = matched(original, frame, what)
    shared = [name for name in original.columns if name in frame.columns]
    if not shared:
        raise FileError(
            f"{what} has no column in common with the original, which has "
            f"{listing(original.columns)}. Is it the right file, with the same delimiter?"
        )
    extra = [name for name in frame.columns if name not in shared]
    notes += matches
    notes += [Note(n, "absent", f"It is not in {what}.") for n in original if n not in shared]
    notes += [Note(n, "extra", f"It is in {what}, and not in the original.") for n in extra]
    frame, labels = frame[shared + extra].copy(), labels_of(original)
    for name in shared:
        if isinstance(original[name].dtype, pd.CategoricalDtype):
            labelling = labels.get(name, Labelling())
            frame[name] = _with_levels(frame[name], original[name].dtype, labelling)
        elif isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = without_categories(frame[name])
    return frame


def _with_levels(column: pd.Series, like: pd.CategoricalDtype, labelling: Labelling) -> pd.Series:
    """The original's levels in their order, then any others. Codes become their labels."""
    values = column.astype(object)
    if labelling.values and not set(found := values.dropna().unique()) <= set(like.categories):
        values = values.map({code: labelling.level_of(code) for code in found})
    new = [value for value in values.dropna().unique() if value not in like.categories]
    return values.astype(
        pd.CategoricalDtype([*like.categories, *new], like.ordered) if new else like
    )


def _renamed(facts: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """The facts that name columns follow the columns."""
    renamed = {
        fact: [names.get(name, name) for name in facts.get(fact) or ()]
        for fact in ("kept", "protected")
    }
    by_column = {
        fact: {names.get(name, name): value for name, value in (facts.get(fact) or {}).items()}
        for fact in ("cont_na", "methods")
    }
    return {**facts, **renamed, **by_column}
