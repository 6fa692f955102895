"""The small JSON file beside synthetic sets, which says what they are and how they were made.

A new optional key raises the minor version, and readers ignore the keys that they do not know. Only
a change that an earlier reader would misread raises the major version.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.types import Name
from synthstat.io.layout import Layout
from synthstat.io.source import unreadable
from synthstat.io.tables import type_name

MAJOR, MINOR = 1, 4
SUFFIX = ".json"
SIDECAR = "_synthstat.json"  # of a folder of partitions; readers of Parquet pass over it


FORMAT = "synthstat-sidecar"
_STATEMENT = (
    "These data are synthetic: they were drawn from models of a real table, and are not "
    "observations. Check any finding against the real data."
)
_ON_KEPT = " The columns listed under 'kept' are the exception: they are copies of real values."
_ON_PRIVACY = " They are differentially private as 'privacy' says, and 'n' is a noisy estimate."
_MOST_LEVELS = 1000


def sidecar_of(file: Path) -> Path:
    return file.with_name(file.name + SUFFIX)


def is_sidecar(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            return FORMAT.encode() in stream.read(2**12)
    except OSError:
        return False


class Summary:
    """What a sidecar says of the columns, gathered from each set or piece as it passes."""

    def __init__(self) -> None:
        self.layout = Layout()
        self._columns: dict[Name, dict[str, Any]] = {}
        self._shown: dict[Name, pd.Series] = {}  # by categorical column, a flag for each level
        self._untyped: set[Name] = set()  # objects that have shown only gaps so far

    def add(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self._columns:
            self._start(frame)
        for name in [name for name in self._untyped if frame[name].notna().any()]:
            self._columns[name]["type"] = type_name(frame[name])
            self._untyped.remove(name)
        for name, shown in list(self._shown.items()):
            if isinstance(frame[name].dtype, pd.CategoricalDtype):
                shown |= shown.index.isin(list(frame[name].dropna().unique()))
            else:
                del self._shown[name], self._columns[name]["ordered"]
        return frame

    def _start(self, frame: pd.DataFrame) -> None:
        self.layout = Layout.of(frame) or Layout()
        for name, column in frame.items():
            self._columns[name] = {"name": str(name), "type": type_name(column)}
            if column.dtype.kind == "m":
                self._columns[name]["duration"] = True
            elif column.dtype == object and column.isna().all():
                self._untyped.add(name)
            elif isinstance(column.dtype, pd.CategoricalDtype):
                self._columns[name]["ordered"] = bool(column.cat.ordered)
                self._shown[name] = pd.Series(False, column.cat.categories)

    def columns(self, k: int) -> list[dict[str, Any]]:
        """Only the levels that the files show anyway are listed."""
        columns = {name: dict(column) for name, column in self._columns.items()}
        for name, shown in self._shown.items():
            if shown.sum() <= min(_MOST_LEVELS, max(20, k / 2)):
                columns[name]["levels"] = list(shown.index[shown.to_numpy()])
        return list(columns.values())


def describe_sets(
    summary: Summary, rows: Sequence[int], drafts: Mapping[Path, Path], facts: Mapping[str, Any]
) -> bytes:
    return describe(len(rows), rows[0], {**facts, **contents_of(summary, rows, drafts)})


def contents_of(
    summary: Summary, rows: Sequence[int], drafts: Mapping[Path, Path]
) -> dict[str, Any]:
    """`drafts` has, by the name that each set's file will have, where it is now."""
    files = [
        {"name": file.name, "rows": count, "sha256": digest_of(now)}
        for count, (file, now) in zip(rows, drafts.items(), strict=True)
    ]
    return {"files": files, "columns": summary.columns(rows[0]), "layout": asdict(summary.layout)}


def describe(m: int, k: int, facts: Mapping[str, Any]) -> bytes:
    statement = _STATEMENT
    if facts.get("kept"):
        statement += _ON_KEPT
    if facts.get("privacy"):
        statement += _ON_PRIVACY
    described = {
        "format": FORMAT,
        "version": f"{MAJOR}.{MINOR}",
        "synthetic": True,
        "statement": statement,
        "m": m,
        "k": k,
        **facts,
    }
    return json.dumps(described, indent=2, ensure_ascii=False, default=_plain).encode() + b"\n"


def digest_of(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(file, f"{error.strerror}.") from None


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return {str(name): item for name, item in value.items()}
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)
