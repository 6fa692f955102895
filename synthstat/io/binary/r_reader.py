"""Read R's .rds and .rda files: data frames, and the results of synthpop's `syn`."""

import io
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.table import assemble
from synthstat.core.errors import FileError
from synthstat.core.notes import Note
from synthstat.io.labels import TAGS, Labelling, attach_labels, labelled, plain_code
from synthstat.io.options import Options
from synthstat.io.parsing.dates import as_durations, from_epoch
from synthstat.io.parsing.numbers import whole_if_possible
from synthstat.io.source import Contents, check_shape, chosen_table, damaged, unpacked, unreadable

HAVEN = "haven_labelled"

_LATIN1 = 1 << 2  # among the flags of a string
_TIMES = {"Date", "POSIXct", "difftime"}  # which have no room for a missing code
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


class _Node:
    """One object in rdata's parse tree."""

    def __init__(self, parsed: Any, encoding: str) -> None:
        self._parsed, self._encoding = parsed.referenced_object or parsed, encoding
        self.storage: str = self._parsed.info.type.name

    @cached_property
    def attributes(self) -> dict[str, "_Node"]:
        return self._pairs(self._parsed.attributes)

    @cached_property
    def classes(self) -> list[str]:
        return self.texts("class")

    @property
    def values(self) -> Any:
        if self.storage == "STR":
            return [self._text(item) for item in self._parsed.value]
        if self.storage == "VEC":
            return [_Node(item, self._encoding) for item in self._parsed.value]
        return self._parsed.value if self.storage != "NILVALUE" else []

    def members(self) -> dict[str, "_Node"]:
        if self.storage == "LIST":
            return self._pairs(self._parsed)
        return dict(zip(self.texts("names"), self.values, strict=False))

    def texts(self, attribute: str) -> list[Any]:
        stored = self.attributes.get(attribute)
        return stored.values if stored and stored.storage == "STR" else []

    def _pairs(self, node: Any) -> dict[str, "_Node"]:
        pairs = {}
        while node is not None and node.info.type.name == "LIST":
            symbol, (item, node) = node.tag.referenced_object or node.tag, node.value
            pairs[str(self._text(symbol.value))] = _Node(item, self._encoding)
        return pairs

    def _text(self, item: Any) -> str | None:
        if item.value is None:
            return None
        is_utf8 = item.info.gp & (_LATIN1 << 1)
        encoding = "cp1252" if item.info.gp & _LATIN1 else "utf-8" if is_utf8 else self._encoding
        try:
            return item.value.decode(encoding)
        except LookupError:  # the file declares an encoding that Python lacks
            raise UnicodeError from None


def read_r(file: Path, content: bytes, options: Options) -> Contents:
    import rdata

    content = unpacked(file, content)
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = rdata.parser.parse_data(content, expand_altrep=True)
    except NotImplementedError:  # the file declares a type of object that rdata lacks
        return _read_values_only(file, content, options)
    except Exception:  # the parser has no error class of its own
        raise damaged(file, "R data") from None
    encoding = options.encoding or parsed.extra.encoding or "utf-8"
    try:
        top = _Node(parsed.object, encoding)
        tables = _tables(top)
        if not tables:
            raise FileError(f"{file} holds no data frame. In R, save one with saveRDS().")
        wanted = None if list(tables) == [""] else options.table
        table = tables[chosen_table(file, wanted, list(tables), "data frames")]
        return (_synds if "synds" in table.classes else _frame)(file, table, options)
    except UnicodeError:
        likely = "cp1252" if encoding.lower() == "utf-8" else "utf-8"
        cause = f"its text is not in {encoding}. Set `encoding`, such as {likely!r}."
        raise unreadable(file, cause) from None


def _read_values_only(file: Path, content: bytes, options: Options) -> Contents:
    """pyreadr gets past objects that stop rdata's parser, but gives no attributes."""
    import pyreadr

    try:
        with warnings.catch_warnings(action="ignore"):
            tables = {name or "": t for name, t in pyreadr.read_r(io.BytesIO(content)).items()}
    except (pyreadr.PyreadrError, pyreadr.LibrdataError, ValueError):
        tables = {}
    if not tables:
        raise unreadable(
            file,
            "it is not a whole R data file, or it holds objects that only R can read. In R, save "
            "the one table with saveRDS(); for a synds, first set its `models` to NULL.",
        )
    frame = tables[chosen_table(file, options.table, list(tables), "data frames")]
    message = (
        f"Only the values in {file} could be read, without labels or the order of factors, and it "
        "may be incomplete. In R, save the one table with saveRDS()."
    )
    return Contents([frame.reset_index(drop=True)], [Note(None, "labels", message)])


def _tables(top: _Node) -> dict[str, _Node]:
    def is_table(node: _Node) -> bool:
        return node.storage == "VEC" and bool({"data.frame", "synds"} & set(node.classes))

    if is_table(top):
        return {"": top}
    members = top.members() if top.storage in ("LIST", "VEC") else {}
    return {name: node for name, node in members.items() if is_table(node)}


def _synds(file: Path, node: _Node, options: Options) -> Contents:
    """Only what inference needs is taken: the call and the models may hold real records."""
    parts = node.members()
    sets = [parts["syn"]] if "syn" in parts else []
    if sets and "data.frame" not in sets[0].classes:
        sets = sets[0].values
    if not sets or not all("data.frame" in one.classes for one in sets):
        raise FileError(f"{file} holds a synds without data. In R, make it with m = 1 or more.")
    tables = [_frame(file, one, options) for one in sets]
    names = list(tables[0].frames[0].columns)
    facts: dict[str, Any] = {}
    if "n" in parts:
        facts["n"] = int(np.sum(parts["n"].values))  # syn.strata() has one for each stratum
    if "proper" in parts:
        facts["proper"] = bool(np.all(parts["proper"].values))
    if "method" in parts:
        methods = {name: max(used) for name, used in _by_column(parts["method"]).items()}
        facts["methods"] = {name: methods[name] or "keep" for name in names if name in methods}
        facts["kept"] = [name for name in names if methods.get(name) == ""]
    if "cont.na" in parts:
        facts["cont_na"] = _cont_na(parts["cont.na"], names)
    return Contents([table.frames[0] for table in tables], tables[0].notes, facts)


def _by_column(node: _Node) -> dict[str, list[Any]]:
    """A setting's value in each stratum. Only a stratified synthesis has more than one."""
    shape = node.attributes.get("dimnames")
    names, values = shape.values[1].values if shape else node.texts("names"), node.values
    strata = len(values) // max(1, len(names))
    return {name: values[i * strata : (i + 1) * strata] for i, name in enumerate(names)}


def _cont_na(node: _Node, names: list[str]) -> dict[str, list[Any]]:
    stored = {name: found[0] for name, found in _by_column(node).items() if name in names}
    codes = {name: _vector(one).dropna() for name, one in stored.items() if len(one.values)}
    return {name: list(map(plain_code, found)) for name, found in codes.items() if len(found)}


def _frame(file: Path, node: _Node, options: Options) -> Contents:
    names, columns, labels, notes = node.texts("names"), [], {}, []
    check_shape(file, 0, len(names))
    for name, stored in zip(names, node.values, strict=True):
        shape = stored.attributes["dim"].values if "dim" in stored.attributes else []
        if stored.storage not in ("LGL", "INT", "REAL", "STR") or np.prod(shape[1:]) > 1:
            cause = f"the column {name!r} is a list, a matrix or of another unusual type."
            raise unreadable(file, f"{cause} In R, convert it to a plain vector or drop it.")
        labels[name] = _labelling(stored)
        column, doubts = labelled(name, _column(stored), labels[name], False, options)
        columns.append(column)
        notes += doubts
    frame = assemble(columns, pd.Index(names)) if columns else pd.DataFrame()
    attach_labels(frame, labels)
    return Contents([frame], notes)


def _labelling(node: _Node) -> Labelling:
    def codes(attribute: str) -> list[Any]:
        stored = node.attributes.get(attribute)
        is_vector = stored is not None and stored.storage in ("INT", "REAL", "STR")
        return [plain_code(code) for code in _vector(stored)] if stored and is_vector else []

    label = next(iter(node.texts("label")), None)
    if "factor" in node.classes:
        return Labelling(label)
    names = node.attributes["labels"].texts("names") if "labels" in node.attributes else []
    values = [[c, name] for c, name in zip(codes("labels"), names, strict=False) if pd.notna(c)]
    seen = {*codes("labels"), *(_vector(node).unique() if node.storage == "REAL" else ())}
    missing = codes("na_values") + [tag for tag in TAGS.values() if tag in seen]
    return Labelling(label, values, missing, codes("na_range") or None, HAVEN if values else None)


def _column(node: _Node) -> pd.Series:
    if "integer64" in node.classes:
        whole = np.asarray(node.values).view("int64")
        return pd.Series(pd.arrays.IntegerArray(whole.copy(), whole == -(2**63)))
    values = _vector(node, keep_tags=not _TIMES & set(node.classes))
    if "factor" in node.classes:
        places, levels = pd.factorize(pd.Series(node.texts("levels")))  # R allows NA as a level
        codes = np.append(-1, places)[values.fillna(0).to_numpy(int)]
        return pd.Series(pd.Categorical.from_codes(codes, levels, "ordered" in node.classes))
    if "Date" in node.classes:
        days = np.floor(values.astype(float))
        return (as_durations(days * 86_400) + np.datetime64(0, "us")).dt.as_unit("s")
    if "POSIXct" in node.classes:
        return _in_zone(from_epoch(values), next(iter(node.texts("tzone")), ""))
    if "difftime" in node.classes:
        return as_durations(values.astype(float) * _SECONDS[node.texts("units")[0]])
    return whole_if_possible(values) if HAVEN in node.classes and node.storage == "REAL" else values


def _in_zone(times: pd.Series, zone: str | None) -> pd.Series:
    if not zone:
        return times
    try:
        return times.dt.tz_localize("UTC").dt.tz_convert(zone)
    except (KeyError, ValueError, OSError):  # R too takes an unknown zone, such as CEST, as UTC
        return times.dt.tz_localize("UTC")


def _vector(node: _Node, keep_tags: bool = True) -> pd.Series:
    stored = node.values
    if node.storage == "STR":
        return pd.Series([np.nan if s is None else s for s in stored], dtype=pd.Series([""]).dtype)
    values, gaps = np.ma.getdata(stored), np.ma.getmaskarray(stored)
    if node.storage == "REAL":
        # haven keeps the letter of a tagged gap in a spare byte of the NaN.
        letters = np.where(np.isnan(values), (values.view("uint64") >> 32) & 0xFF, 0)
        values = np.where(np.isnan(values) | gaps, np.nan, values)
        for letter in np.unique(letters[letters > 0]) if keep_tags else ():
            values[letters == letter] = TAGS.get(chr(letter).lower(), np.nan)
        return pd.Series(values)
    if not gaps.any():
        return pd.Series(values)
    masked = pd.arrays.BooleanArray if node.storage == "LGL" else pd.arrays.IntegerArray
    return pd.Series(masked(values, gaps))
