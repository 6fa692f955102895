"""R's vectors and lists on the Python side, in the form in which they travel to the worker."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from synthstat.core.types import Array

RObject: TypeAlias = tuple[str, Any, dict[str, Any]]

_NA_INTEGER = -(2**31)
_NA_DOUBLE = np.array(0x7FF00000000007A2, np.uint64).view(np.float64)  # to R, other NaNs are not NA


def character(texts: Sequence[str | None]) -> RObject:
    return "character", list(texts), {}


def double(values: Array, missing: Array) -> RObject:
    return "double", np.where(missing, _NA_DOUBLE, values).tobytes(), {}


def integer(values: Array, missing: Array, kind: str = "integer") -> RObject:
    payload = values.astype(np.int32)
    payload[missing] = _NA_INTEGER
    return kind, payload.tobytes(), {}


def factor(positions: Array, missing: Array, levels: Sequence[str], ordered: bool) -> RObject:
    kind, payload, _ = integer(positions + 1, missing)
    classes = ["ordered", "factor"] if ordered else ["factor"]
    return kind, payload, {"levels": character(levels), "class": character(classes)}


def named_list(items: Mapping[str, RObject]) -> RObject:
    return "list", list(items.values()), {"names": character(list(items))}


def data_frame(columns: Mapping[str, RObject], size: int) -> RObject:
    kind, payload, attributes = named_list(columns)
    automatic_names = integer(np.array([0, -size]), np.array([True, False]))
    return (
        kind,
        payload,
        attributes | {"class": character(["data.frame"]), "row.names": automatic_names},
    )


def to_python(item: RObject | None) -> Any:
    """A list becomes a list, or a dict if named; a factor a Categorical; a vector an array.

    Logical and integer vectors are masked where NA. An array keeps its `dim`, and loses its names.
    """
    if item is None:
        return None
    kind, payload, stored = item
    attributes = {name: to_python(value) for name, value in stored.items()}
    if kind == "list":
        elements = [to_python(element) for element in payload]
        return (
            dict(zip(attributes["names"], elements, strict=True)) if "names" in stored else elements
        )
    if kind == "character":
        values = np.array(payload, dtype=object)
    else:
        values = np.frombuffer(payload, np.float64 if kind == "double" else np.int32)
    if "levels" in attributes:
        codes, ordered = np.maximum(values, 0) - 1, "ordered" in list(attributes.get("class", []))
        return _categorical(codes, attributes["levels"], ordered)
    if kind in ("logical", "integer"):
        values = np.ma.MaskedArray(
            values != 0 if kind == "logical" else values, values == _NA_INTEGER
        )
    return values.reshape(attributes["dim"].tolist(), order="F") if "dim" in stored else values


def _categorical(codes: Array, levels: Array, ordered: bool) -> pd.Categorical:
    """R allows NA as a level, and pandas does not."""
    position, labels = pd.factorize(levels)
    return pd.Categorical.from_codes(np.append(position, -1)[codes], labels, ordered)
