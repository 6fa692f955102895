"""`read` and `write`, for tables and for a `Synthesis` with its sidecar."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from synthstat.core.data.table import as_frames
from synthstat.core.errors import FileError, listing
from synthstat.core.notes import Note, warn_once
from synthstat.io import Contents, FilePath, WriteOptions, load, write_sets
from synthstat.io.linked import LinkedTable, write_linked
from synthstat.io.options import Options
from synthstat.io.reading import as_path
from synthstat.io.sidecar.reader import FACTS, facts_beside, links_in
from synthstat.io.writing import put_sets
from synthstat.plan.links import links_as_json, links_from
from synthstat.result import LinkedSynthesis, Synthesis


def read(
    path: FilePath,
    *,
    missing: Iterable[object] | Mapping[str, Iterable[object]] | None = None,
    categorical: Iterable[str] | None = None,
    types: Mapping[str, str] | None = None,
    table: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: int | None = None,
    skip_rows: Sequence[int] | None = None,
    keep_blank_rows: bool = False,
    row_names: bool | None = None,
) -> Any:
    """Read a text, Excel, OpenDocument, SPSS, Stata, SAS, R, Parquet or Feather file.

    It gives a DataFrame; or a `Synthesis`, for a sidecar, a folder of synthetic partitions or a
    saved synthpop result.
    What is left as None is guessed. Doubtful guesses raise one warning.

    Parameters
    ----------
    missing
        Codes that mean a missing value, for all columns or by column. An empty cell always does.
        By default, so do `NA` and its like, and one short code such as `N` in a column of numbers.
    categorical
        Columns to make categorical, such as area codes that look like numbers.
    types
        By column, "text", "number", "date", "boolean", "category", or a pattern such as "%d%m%Y".
    table
        The name of the sheet, of the R object, or of one of the linked tables of a sidecar.
    encoding, delimiter, decimal
        Such as "cp1250", ";" and ",".
    date_order
        "dmy", "mdy" or "ymd", for dates such as 01/02/03.
    header
        The number of the row that names the columns, from 1; or 0 if there is none.
    skip_rows
        The numbers of the rows that are not records; -1 is the last. `[]` keeps totals and units.
    keep_blank_rows
        Take rows without any value as records.
    row_names
        Whether the first column holds R's row names, and is to be left out.
    """
    options = Options.of(
        missing=missing,
        categorical=categorical,
        types=types,
        table=table,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        date_order=date_order,
        header=header,
        skip_rows=skip_rows,
        keep_blank_rows=keep_blank_rows,
        row_names=row_names,
    )
    tables, links = links_in(as_path(path))
    if tables and table is None:
        each = {name: load(path, replace(options, table=name)) for name in tables}
        warn_once([note for contents in each.values() for note in contents.notes], rest_in=None)
        return LinkedSynthesis.of(
            {n: _synthesis(one) for n, one in each.items()}, links_from(links)
        )
    contents = load(path, options)
    warn_once(contents.notes, rest_in=None)
    if contents.facts is None and (facts := facts_beside(as_path(path))):
        contents.frames[0].attrs[FACTS] = facts
    return restored(contents)


def write(
    data: pd.DataFrame | Sequence[pd.DataFrame],
    path: FilePath,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    escape_formulas: bool = True,
    overwrite: bool = False,
) -> list[Path]:
    """Write a table or a `Synthesis`, without the index, and return the data files written.

    Several sets go to `name_1.csv`, `name_2.csv` and so on, and a `Synthesis` also gets the sidecar
    `name.csv.json`. Linked tables go to `name_homes.csv`, `name_people.csv` and so on, under
    one such sidecar. Either all are written whole or none is.

    Parameters
    ----------
    delimiter, decimal, encoding
        For a text file. By default they are those of the file that the table came from.
    escape_formulas
        In a text file, put an apostrophe before text that a spreadsheet would run as a formula.
        `read` takes it off again.
    overwrite
        Replace files of these names, whatever they hold. Otherwise a `Synthesis` replaces only an
        earlier release of the same name. A file that was read as input is never replaced.
    """
    options = WriteOptions(delimiter, decimal, encoding, escape_formulas, overwrite)
    if isinstance(data, LinkedSynthesis):
        notes: list[Note] = []
        tables = {
            name: LinkedTable(one.to_json(), partial(put_sets, one.frames, options, notes))
            for name, one in ((name, data.table(name)) for name in data.tables)
        }
        files, _ = write_linked(tables, links_as_json(data.links), data.m, path, options)
    else:
        frames = as_frames(data, "What is to be written")
        facts = _facts_of(data) if isinstance(data, Synthesis) else None
        files, notes = write_sets(frames, path, facts, options)
    warn_once(notes, rest_in=None)
    return files


def restored(contents: Contents) -> pd.DataFrame | Synthesis:
    """Give a `Synthesis` where the file says how its sets were made, and otherwise its table."""
    if contents.facts is None:
        return contents.frames[0]
    return _synthesis(contents)


def _synthesis(contents: Contents) -> Synthesis:
    stored = Synthesis(tuple(contents.frames)).with_json(contents.facts or {})
    Synthesis.from_frames(stored.frames, kept=stored.kept, cont_na=stored.cont_na)  # checks them
    message = "It was changed after the synthesis, to protect people."
    changed = [Note(name, "protected", message) for name in stored.protected]
    return replace(stored, notes=(*contents.notes, *changed))


def _facts_of(synthesis: Synthesis) -> dict[str, Any]:
    made = synthesis.methods if synthesis.privacy else {}
    added = [
        n for frame in synthesis for n in frame if made and n not in made and frame[n].nunique() > 1
    ]
    if added:
        raise FileError(
            f"{listing(dict.fromkeys(added))} were added after the private synthesis, whose "
            "guarantee does not cover them. Drop them, or write the tables: `list(synthesis)`."
        )
    return synthesis.to_json()
