"""Write one table, or several with their sidecar."""

import gzip
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from synthstat.core.errors import FileError, PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.parallel.chunks import chunk_rows, chunks_of
from synthstat.core.types import Name
from synthstat.io.atomic import check_writable, numbered, replace_all
from synthstat.io.chunked import append_parquet, append_text
from synthstat.io.formats import TEXT, ending, format_of, is_gzipped
from synthstat.io.layout import Layout
from synthstat.io.options import check_dialect
from synthstat.io.reading import FilePath, as_path
from synthstat.io.sidecar.writer import Summary, describe_sets, is_sidecar, sidecar_of
from synthstat.io.text.csv_writer import without_formulas


def destinations(path: FilePath, count: int) -> list[Path]:
    """The data files that `count` sets would go to, once it is known that they may."""
    file = as_path(path)
    format_of(file, to_write=True)
    files = numbered(file, ending(file), count)
    for target in files:
        check_writable(target)
    return files


def write_sets(
    frames: Sequence[pd.DataFrame],
    path: FilePath,
    facts: Mapping[str, Any] | None,
    dialect: Mapping[str, Any],
    escape_formulas: bool,
) -> tuple[list[Path], list[Note]]:
    """Sets with `facts` get a sidecar. `dialect` replaces parts of a text file's layout."""
    file, files = as_path(path), destinations(path, len(frames))
    target, beside = format_of(file, to_write=True), [] if facts is None else [_sidecar(path)]
    assert target.write
    if target is TEXT:
        frames = [_in_dialect(frame, file, dialect) for frame in frames]
    else:
        refuse_dialect(dialect)
    if facts is not None:
        frames = [frame[list(frames[0].columns)] for frame in frames]
    notes: list[Note] = []
    with replace_all([*files, *beside]) as drafts:
        for frame, name, draft in zip(frames, files, drafts, strict=False):
            is_escaped = escape_formulas and target is TEXT
            notes += target.write(without_formulas(frame) if is_escaped else frame, name, draft)
            if is_gzipped(name):
                draft.write_bytes(gzip.compress(draft.read_bytes(), compresslevel=6, mtime=0))
        if facts is not None:
            summary, by_name = Summary(), dict(zip(files, drafts, strict=False))
            rows = [len(summary.add(frame)) for frame in frames]
            drafts[-1].write_bytes(describe_sets(summary, rows, by_name, facts))
    if facts is None and is_sidecar(stale := sidecar_of(file)):
        message = f"{stale} describes earlier data of this name as synthetic. Delete it."
        notes.append(Note(None, "stale_sidecar", message))
    return files, list(dict.fromkeys(notes))


def chunked_destinations(path: FilePath, count: int) -> list[Path]:
    files = destinations(path, count)
    if format_of(files[0]) is not TEXT and ending(files[0]).lower() != ".parquet":
        raise FileError(
            f"Cannot write {path} in chunks: its name must end in '.parquet', or in "
            f"{listing(TEXT.suffixes)} with or without '.gz'."
        )
    _sidecar(path)
    return files


def write_chunks(
    chunks: Iterator[pd.DataFrame],
    rows: Sequence[int],
    path: FilePath,
    facts: Mapping[str, Any],
    dialect: Mapping[str, Any],
    escape_formulas: bool,
    models: Mapping[Name, pd.Series],
) -> list[Path]:
    """As `write_sets`, for sets of so many `rows` that come one after another in `chunks`."""
    file, files, summary = as_path(path), chunked_destinations(path, len(rows)), Summary()
    if is_text := format_of(file) is TEXT:
        check_dialect(**dialect)
        chunks = (_in_dialect(chunk, file, dialect) for chunk in chunks)
    else:
        refuse_dialect(dialect)
    with replace_all([*files, sidecar_of(file)]) as drafts:
        for count, name, draft in zip(rows, files, drafts, strict=False):
            pieces: Iterator[pd.DataFrame] = map(summary.add, next_rows(chunks, count))
            if is_text:
                pieces = map(without_formulas, pieces) if escape_formulas else pieces
                append_text(pieces, name, draft, models)
            else:
                append_parquet(pieces, draft)
        by_name = dict(zip(files, drafts, strict=False))
        drafts[-1].write_bytes(describe_sets(summary, rows, by_name, facts))
    return files


def next_rows(chunks: Iterator[pd.DataFrame], count: int) -> Iterator[pd.DataFrame]:
    """The chunks of one set, with any large one in pieces."""
    while count:
        chunk = next(chunks)
        count -= len(chunk)
        for piece in chunks_of(len(chunk), chunk_rows(chunk.shape[1])):
            yield chunk.iloc[piece.start : piece.stop]


def refuse_dialect(dialect: Mapping[str, Any]) -> None:
    if given := [option for option, value in dialect.items() if value is not None]:
        raise PlanError(f"{listing(given)} applies only to text files. Leave it out.")


def _sidecar(path: FilePath) -> Path:
    file = sidecar_of(as_path(path))
    check_writable(file)
    if file.exists() and not is_sidecar(file):
        raise FileError(f"Cannot write {file}: another file has that name. Choose another name.")
    return file


def _in_dialect(frame: pd.DataFrame, file: Path, dialect: Mapping[str, Any]) -> pd.DataFrame:
    check_dialect(**dialect)
    layout = Layout.of(frame) or Layout()
    if ending(file).lower().startswith(".tsv"):
        layout = replace(layout, delimiter="\t")
    given = {option: value for option, value in dialect.items() if value is not None}
    frame = frame.copy(deep=False)
    frame.attrs = dict(frame.attrs)
    replace(layout, **given).attach_to(frame)
    return frame
