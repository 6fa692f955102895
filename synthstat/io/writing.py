"""Write one table, or several with their sidecar."""

import gzip
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from synthstat.core.errors import FileError, PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.parallel.chunks import chunk_rows, chunks_of
from synthstat.core.types import Name
from synthstat.io.atomic import check_writable, is_own_output, numbered, replace_all
from synthstat.io.chunked import append_parquet, append_text
from synthstat.io.formats import TEXT, ending, format_of, is_gzipped
from synthstat.io.layout import Layout
from synthstat.io.metadata import without_undrawn_levels
from synthstat.io.options import check_dialect
from synthstat.io.reading import FilePath, as_path
from synthstat.io.sidecar.reader import unchanged_files
from synthstat.io.sidecar.writer import Summary, describe_sets, is_sidecar, sidecar_of


@dataclass(frozen=True)
class WriteOptions:
    """The keywords of `synthstat.write`. None keeps what the table's own layout says."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    escape_formulas: bool = True
    overwrite: bool = False

    def __post_init__(self) -> None:
        check_dialect(self.delimiter, self.decimal, self.encoding)
        for flag in ("escape_formulas", "overwrite"):
            if getattr(self, flag) not in (True, False):
                raise PlanError(f"`{flag}` must be true or false.")

    @property
    def dialect(self) -> dict[str, Any]:
        given = {"delimiter": self.delimiter, "decimal": self.decimal, "encoding": self.encoding}
        return {option: value for option, value in given.items() if value is not None}

    def refuse_dialect(self) -> None:
        if self.dialect:
            raise PlanError(f"{listing(self.dialect)} applies only to text files. Leave it out.")


def destinations(path: FilePath, count: int, options: WriteOptions) -> list[Path]:
    """Give the data files of a release of `count` sets, if they may be written."""
    files = data_files(file := as_path(path), count, options)
    superseded(file, files, options.overwrite)
    return files


def data_files(file: Path, count: int, options: WriteOptions) -> list[Path]:
    if format_of(file, to_write=True) is not TEXT:
        options.refuse_dialect()
    files = numbered(file, ending(file), count)
    for target in files:
        check_writable(target)
    return files


def superseded(file: Path, coming: Sequence[Path], overwrite: bool) -> list[Path]:
    """Give the files of the earlier release named `file` that the `coming` ones do not replace.

    It is an error if a coming file would replace anything but a file of that release.
    """
    check_writable(beside := sidecar_of(file))
    if beside.exists() and not is_sidecar(beside):
        raise FileError(f"Cannot write {beside}: another file has that name. Choose another name.")
    ours = unchanged_files(beside)
    if not overwrite:
        _refuse_foreign(target for target in coming if target.exists() and target not in ours)
    for left in (others := sorted(ours - set(coming))):
        check_writable(left)
    return others


def withdraw(path: FilePath) -> None:
    """Remove the release of this name, if there is one. Files that were changed since stay."""
    file = as_path(path)
    if is_sidecar(beside := sidecar_of(file)):
        with replace_all([], lambda: [*superseded(file, [], False), beside], beside):
            pass


def write_sets(
    frames: Sequence[pd.DataFrame],
    path: FilePath,
    facts: Mapping[str, Any] | None,
    options: WriteOptions,
) -> tuple[list[Path], list[Note]]:
    """Sets with `facts` are a release, and get a sidecar."""
    files = data_files(file := as_path(path), len(frames), options)
    if facts is None and len(files) > 1 and not options.overwrite:  # names that nobody gave
        _refuse_foreign(one for one in files if one.exists() and not is_own_output(one))
    notes: list[Note] = []
    with replace_all(files) if facts is None else replace_release(file, files, options) as drafts:
        if facts is None:
            _put(frames, options, notes, files, drafts)
        else:
            summary, rows = put_sets(frames, options, notes, files, drafts)
            by_name = dict(zip(files, drafts, strict=False))
            drafts[-1].write_bytes(describe_sets(summary, rows, by_name, facts))
    if facts is None and is_sidecar(stale := sidecar_of(file)):
        message = f"{stale} describes earlier data of this name as synthetic. Delete it."
        notes.append(Note(None, "stale_sidecar", message))
    return files, list(dict.fromkeys(notes))


def put_sets(
    frames: Sequence[pd.DataFrame],
    options: WriteOptions,
    notes: list[Note],
    files: Sequence[Path],
    drafts: Sequence[Path],
) -> tuple[Summary, list[int]]:
    """Write the sets of a release to their drafts, and gather what its sidecar is to say."""
    frames = without_undrawn_levels([frame[list(frames[0].columns)] for frame in frames])
    summary = Summary()
    return summary, [len(summary.add(f)) for f in _put(frames, options, notes, files, drafts)]


def _put(
    frames: Sequence[pd.DataFrame],
    options: WriteOptions,
    notes: list[Note],
    files: Sequence[Path],
    drafts: Sequence[Path],
) -> Sequence[pd.DataFrame]:
    target = format_of(files[0], to_write=True)
    assert target.write
    if ending(files[0]).lower() not in (".parquet", ".feather", ".arrow"):
        for name in (n for n in frames[0] if pd.api.types.infer_dtype(frames[0][n]) == "bytes"):
            raise FileError(f"{name!r} holds bytes. Decode them to text, or write Parquet.")
    if target is TEXT:
        frames = [_in_dialect(frame, files[0], options) for frame in frames]
    for frame, name, draft in zip(frames, files, drafts, strict=False):
        notes += target.write(frame, name, draft)
        if is_gzipped(name):
            draft.write_bytes(gzip.compress(draft.read_bytes(), compresslevel=6, mtime=0))
    return frames


@contextmanager
def replace_release(
    file: Path, files: Sequence[Path], options: WriteOptions
) -> Iterator[list[Path]]:
    """Give a draft for each of the data `files` of the release `file`, and one for its sidecar."""
    left_over = partial(superseded, file, files, options.overwrite)
    with replace_all([*files, sidecar_of(file)], left_over) as drafts:
        left_over()  # refuse before the work, too
        yield drafts


def chunked_destinations(path: FilePath, count: int, options: WriteOptions) -> list[Path]:
    files = destinations(path, count, options)
    require_chunks(path)
    return files


def require_chunks(path: FilePath) -> None:
    if format_of(file := as_path(path)) is not TEXT and ending(file).lower() != ".parquet":
        raise FileError(
            f"Cannot write {path} in chunks: its name must end in '.parquet', or in "
            f"{listing(TEXT.suffixes)} with or without '.gz'."
        )


def write_chunks(
    sets: Iterator[Iterator[pd.DataFrame]],
    count: int,
    path: FilePath,
    facts: Mapping[str, Any],
    options: WriteOptions,
    models: Mapping[Name, pd.Series],
) -> tuple[list[Path], int]:
    """Do as `write_sets`, for `count` sets that come in chunks. Give the first one's rows too."""
    files = chunked_destinations(path, count, options)
    with replace_release(as_path(path), files, options) as drafts:
        summary, rows = put_chunks(sets, options, models, files, drafts)
        by_name = dict(zip(files, drafts, strict=False))
        drafts[-1].write_bytes(describe_sets(summary, rows, by_name, facts))
    return files, rows[0]


def put_chunks(
    sets: Iterator[Iterator[pd.DataFrame]],
    options: WriteOptions,
    models: Mapping[Name, pd.Series],
    files: Sequence[Path],
    drafts: Sequence[Path],
) -> tuple[Summary, list[int]]:
    """Do as `put_sets`, for sets that come in chunks."""
    summary, rows, is_text = Summary(), list[int](), format_of(files[0]) is TEXT

    def pieces(chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        rows.append(0)
        for chunk in chunks:
            rows[-1] += len(chunk)
            yield summary.add(_in_dialect(chunk, files[0], options) if is_text else chunk)

    for name, draft, chunks in zip(files, drafts, sets, strict=False):
        if is_text:
            append_text(pieces(chunks), name, draft, models)
        else:
            append_parquet(pieces(chunks), draft)
    return summary, rows


def next_rows(chunks: Iterator[pd.DataFrame], count: int) -> Iterator[pd.DataFrame]:
    """The chunks of one set, with any large one in pieces."""
    while count:
        chunk = next(chunks)
        count -= len(chunk)
        for piece in chunks_of(len(chunk), chunk_rows(chunk.shape[1])):
            yield chunk.iloc[piece.start : piece.stop]


def _refuse_foreign(files: Iterable[Path]) -> None:
    for file in files:
        raise FileError(
            f"Cannot write {file}: it exists, and is not an unchanged file of an earlier release "
            "of this name. Choose another name, or set `overwrite` to replace it."
        )


def _in_dialect(frame: pd.DataFrame, file: Path, options: WriteOptions) -> pd.DataFrame:
    layout = Layout.of(frame) or Layout()
    if ending(file).lower().startswith(".tsv"):
        layout = replace(layout, delimiter="\t")
    frame = frame.copy(deep=False)
    frame.attrs = dict(frame.attrs)
    replace(layout, **options.dialect, escape_formulas=options.escape_formulas).attach_to(frame)
    return frame
