"""Read a file for a private method, so that no row changes how another is read.

`read` gives a column the type that suits all of its cells, and one odd cell can turn it to text.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from synthstat.core.errors import PlanError
from synthstat.core.notes import Note
from synthstat.core.types import Name
from synthstat.io import read_with_notes
from synthstat.io.formats import format_of
from synthstat.io.labels import Labelling, labels_of
from synthstat.methods.domain import Bounds, Extent

_DECIMAL_COMMA = str.maketrans({".": "", ",": "."})


def read_cell_by_cell(
    file: Path, reading: Mapping[str, Any], domain: Mapping[Name, Extent]
) -> tuple[pd.DataFrame, list[Note]]:
    return (_stored if format_of(file).has_types else _as_text)(file, dict(reading), domain)


def _as_text(
    file: Path, reading: dict[str, Any], domain: Mapping[Name, Extent]
) -> tuple[pd.DataFrame, list[Note]]:
    if reading.get("date_order"):
        raise PlanError(
            "With a private method, give each date's pattern in `types`, such as %d/%m/%Y, in "
            "place of `date_order`."
        )
    patterns = reading.get("types", {})
    fixed = {"types": dict.fromkeys(domain, "text"), "categorical": ()}
    unguessed = {"missing": [], "skip_rows": [], "row_names": False}
    data, notes = read_with_notes(file, **unguessed | reading | fixed)
    for name, extent in domain.items():
        if "%" in (pattern := str(patterns.get(name))):
            data[name] = pd.to_datetime(data[name], format=pattern, errors="coerce")
        elif reading.get("decimal") == "," and _holds_numbers(extent):
            data[name] = data[name].astype("string").str.translate(_DECIMAL_COMMA)
    return data, notes


def _stored(
    file: Path, reading: dict[str, Any], domain: Mapping[Name, Extent]
) -> tuple[pd.DataFrame, list[Note]]:
    """Every code gets its label, and gets back its code where the domain has numbers."""
    data, notes = read_with_notes(file, **reading | {"types": {}, "categorical": list(domain)})
    labels = labels_of(data)
    for name in (name for name, extent in domain.items() if _holds_numbers(extent)):
        if codes := {level: code for code, level in labels.get(name, Labelling()).levels().items()}:
            data[name] = pd.Series([codes.get(v, v) for v in data[name]], data.index, object)
    return data, notes


def _holds_numbers(extent: Extent) -> bool:
    values = [extent.low] if isinstance(extent, Bounds) else extent.values
    return all(map(pd.api.types.is_number, values))
