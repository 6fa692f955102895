"""Write R's .rds and .rda files, with the classes that base R and haven would give."""

import gzip
import io
import re
from dataclasses import dataclass, field
from datetime import timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import simplify
from synthstat.core.notes import Note
from synthstat.io.binary.r_reader import HAVEN
from synthstat.io.labels import Labelling, as_codes, labels_of
from synthstat.io.parsing.dates import has_no_clock, to_epoch

_NA_DOUBLE = np.array(0x7FF00000000007A2, np.uint64).view(np.float64)  # to R, other NaNs are not NA
_HOUR = timedelta(hours=1)
_NA_INTEGER = -(2**31)


@dataclass
class _Vector:
    values: Any
    attributes: dict[str, Any] = field(default_factory=dict)


def write_r(frame: pd.DataFrame, file: Path) -> tuple[bytes, list[Note]]:
    """In an .rda file, the data frame is named after the file."""
    from rdata.conversion import convert_python_to_r_data
    from rdata.unparser import unparse_fileobj

    labels = labels_of(frame)
    columns = [_column(c, labels.get(name, Labelling())) for name, c in frame.items()]
    attributes = {
        "names": _texts(frame.columns),
        "class": "data.frame",
        "row.names": np.array([_NA_INTEGER, -len(frame)], np.int32),
    }
    table = _Vector(columns, attributes)
    kind = "rds" if ".rds" in map(str.lower, file.suffixes[-2:]) else "rda"
    name = re.sub(r"^(?=[\d_])|^$", "x", re.sub(r"\W", "_", file.name.partition(".")[0]))
    converted = convert_python_to_r_data(
        table if kind == "rds" else {name: table},
        constructor_dict={_Vector: _with_attributes},
        file_type=kind,
    )
    out = io.BytesIO()
    unparse_fileobj(out, converted, file_type=kind)
    return gzip.compress(out.getbuffer(), compresslevel=6, mtime=0), []


def _with_attributes(vector: _Vector, converter: Any) -> Any:
    from rdata.conversion.to_r import build_r_object

    # Values before attributes: a symbol is spelt out where it is first met, then referred to.
    bare = converter.convert_to_r_object(vector.values)
    if not vector.attributes:
        return bare
    return build_r_object(
        bare.info.type,
        value=bare.value,
        is_object="class" in vector.attributes,
        attributes=converter.convert_to_r_attributes(vector.attributes),
    )


def _column(column: pd.Series, labelling: Labelling) -> _Vector:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = labelling.codes(column.cat.categories) if labelling.format == HAVEN else None
        vector = _factor(column) if codes is None else _labelled(as_codes(column, codes), labelling)
    else:
        vector = _labelled(simplify(column)[0], labelling)
    if labelling.label:
        vector.attributes["label"] = labelling.label
    return vector


def _factor(column: pd.Series) -> _Vector:
    codes = column.cat.codes.to_numpy(np.int32)
    classes = ["ordered", "factor"] if column.cat.ordered else ["factor"]
    attributes = {"levels": _texts(column.cat.categories), "class": _texts(classes)}
    return _Vector(np.where(codes < 0, _NA_INTEGER, codes + 1).astype(np.int32), attributes)


def _labelled(column: pd.Series, labelling: Labelling) -> _Vector:
    vector, is_text = _plain(column), column.dtype.kind in "OU"
    values = [pair for pair in labelling.values if isinstance(pair[0], str) == is_text]
    missing = [code for code in labelling.missing if isinstance(code, str) == is_text]
    span = None if is_text else labelling.missing_range
    if vector.attributes or column.dtype.kind == "b" or not (values or missing or span):
        return vector
    store = _texts if is_text else _doubles
    classes = [HAVEN, "vctrs_vctr", "character" if is_text else "double"]
    attributes: dict[str, Any] = {}
    if values:
        codes, names = zip(*values, strict=True)
        attributes["labels"] = _Vector(store(codes), {"names": _texts(names)})
    if missing:
        attributes["na_values"] = store(missing)
    if span:
        attributes["na_range"] = _doubles(span)
    attributes["class"] = _texts(([f"{HAVEN}_spss"] if missing or span else []) + classes)
    return _Vector(store(column), attributes)


def _plain(column: pd.Series) -> _Vector:
    kind, gaps = column.dtype.kind, column.isna().to_numpy()
    if kind == "b":
        return _Vector(np.ma.MaskedArray(column.to_numpy(bool, na_value=False), gaps))
    if kind in "iu" and column.dropna().between(_NA_INTEGER + 1, -_NA_INTEGER - 1).all():
        return _Vector(column.astype("Int32").to_numpy(np.int32, na_value=_NA_INTEGER))
    if kind == "f" or (kind in "iu" and column.dropna().between(-(2**53), 2**53).all()):
        return _Vector(_doubles(column))
    if kind == "i":
        whole = column.astype("Int64").to_numpy(np.int64, na_value=-(2**63))
        return _Vector(whole.view(np.float64), {"class": "integer64"})
    if kind == "m":
        return _Vector(_doubles(to_epoch(column)), {"class": "difftime", "units": "secs"})
    if kind != "M":
        return _Vector(_texts(column))
    if has_no_clock(column):
        return _Vector(_doubles(to_epoch(column) / 86_400), {"class": "Date"})
    # Without a zone, R would show other clock times on each computer.
    zone = getattr(column.dt.tz, "key", getattr(column.dt.tz, "zone", None)) or "UTC"
    if isinstance(column.dt.tz, timezone) and (hours := column.dt.tz.utcoffset(None) / _HOUR):
        zone = f"Etc/GMT{-hours:+.0f}" if hours.is_integer() else "UTC"
    classes = _texts(["POSIXct", "POSIXt"])
    return _Vector(_doubles(to_epoch(column)), {"class": classes, "tzone": zone})


def _doubles(values: object) -> Any:
    numbers = pd.Series(values).to_numpy(float, na_value=np.nan)
    return np.where(np.isnan(numbers), _NA_DOUBLE, numbers)


def _texts(values: Any) -> Any:
    return np.array([None if pd.isna(value) else str(value) for value in values], dtype=object)
