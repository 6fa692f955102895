"""Write a model's objects as JSON and raw arrays, and read them back.

Reading only makes plain values, and sets the attributes of synthstat's own classes. It calls none
of their code. Each object is one node, which others name by its number.
"""

import datetime
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from enum import Enum
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from synthstat.core.data.codecs import Codec
from synthstat.core.data.dtypes import simplify
from synthstat.core.errors import PlanError
from synthstat.core.parallel.workers import Workers
from synthstat.core.types import FrozenMap

_PARTS = ("backends", "core", "info", "kernels", "methods", "personal", "plan", "privacy", "rules")
_COLLECTIONS: dict[str, Any] = {k.__name__: k for k in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {k.__name__: k for k in (dict, Counter, FrozenMap)}
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "Timedelta": (pd.Timedelta, pd.Timedelta),
    "Timestamp": (pd.Timestamp, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "Decimal": (Decimal, Decimal),
}
_NUMERIC = "biufmM"


class Writer:
    """`strip` gives what is to be stored in the place of an object."""

    def __init__(self, strip: Callable[[Any], Any]) -> None:
        self._strip, self._numbers, self._nodes = strip, dict[int, int](), list[Any]()
        self._alive: list[Any] = []  # so that no id is used twice
        self.arrays = bytearray()

    def document(self, root: object) -> list[Any]:
        self._value(root)
        return self._nodes

    def _value(self, item: Any) -> Any:
        if item is None or type(item) in (bool, int, float, str):
            return item
        if id(item) not in self._numbers:
            number = self._numbers[id(item)] = len(self._nodes)
            self._alive.append(item)
            self._nodes.append(None)
            tag, *parts = self._parts(self._strip(item))
            self._nodes[number] = [tag, *map(self._value, parts)]
        return [self._numbers[id(item)]]

    def _parts(self, item: Any) -> list[Any]:
        kind, name = type(item), type(item).__name__
        if item is None or item is pd.NA or item is pd.NaT or kind is Workers:
            return [name]
        if _COLLECTIONS.get(name) is kind:
            return [name, *item]
        if _MAPPINGS.get(name) is kind:
            return [name, *(part for pair in item.items() for part in pair)]
        if name in _AS_TEXT and _AS_TEXT[name][0] is kind:
            return [name, str(item)]
        if isinstance(item, np.ndarray | np.generic) and item.dtype.kind in _NUMERIC:
            start, shape = len(self.arrays), item.shape if isinstance(item, np.ndarray) else None
            self.arrays += item.tobytes()
            return ["array", item.dtype.str, start, len(self.arrays), shape]
        if kind.__module__.startswith("synthstat.") and name != "_Shared":
            tag = f"{kind.__module__.removeprefix('synthstat.')}:{name}"
            return [
                tag,
                item.name
                if isinstance(item, Enum)
                else list(item)
                if isinstance(item, tuple)
                else dict(vars(item)),
            ]
        return _of_libraries(item)


def _of_libraries(item: Any) -> list[Any]:
    match item:
        case dict():
            return ["dict", *(part for pair in item.items() for part in pair)]
        case str():
            return ["str", str(item)]
        case np.ndarray() if item.ndim == 1:
            return ["objects", *item.tolist()]
        case pd.DataFrame():
            return ["frame", list(item.columns), [column for _, column in item.items()], item.attrs]
        case pd.Series() | pd.Index() | pd.api.extensions.ExtensionArray():
            form = (
                "series"
                if isinstance(item, pd.Series)
                else "index"
                if isinstance(item, pd.Index)
                else "column"
            )
            return [
                form,
                item.tolist(),
                getattr(item.dtype, "numpy_dtype", None)
                if type(item.dtype).__name__ == "NumpyEADtype"
                else item.dtype,
            ]
        case pd.CategoricalDtype():
            return ["categories", item.categories, item.ordered]
        case pd.ArrowDtype():
            return ["arrow", pa.schema([("x", item.pyarrow_dtype)]).serialize().to_pybytes().hex()]
        case pd.DatetimeTZDtype():
            return ["zoned", item.unit, item.tz]
        case np.dtype() | pd.api.extensions.ExtensionDtype():
            return ["dtype", str(item)]
        case datetime.timezone():
            return ["offset", item.utcoffset(None).total_seconds()]
        case datetime.tzinfo():
            return ["zone", str(item)]
        case datetime.timedelta():
            return ["timedelta", item.days, item.seconds, item.microseconds]
    raise PlanError(f"The model cannot be saved, because it holds a {type(item).__name__}.")


def _frame(names: list[Any], columns: list[pd.Series], attrs: dict[Any, Any]) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis(
        pd.Index(names, tupleize_cols=False), axis=1
    )
    frame.attrs = attrs
    return frame


_MAKERS: dict[str, Callable[..., Any]] = {
    "NoneType": lambda: None,
    "NAType": lambda: pd.NA,
    "NaTType": lambda: pd.NaT,
    "Workers": lambda: Workers(None),
    "str": str,
    "objects": lambda *items: np.fromiter(items, object, len(items)),
    "frame": _frame,
    "series": lambda values, dtype: pd.Series(values, dtype=dtype),
    "index": lambda values, dtype: pd.Index(values, dtype=dtype, tupleize_cols=False),
    "column": lambda values, dtype: pd.Series(values, dtype=dtype).array,
    "categories": pd.CategoricalDtype,
    "arrow": lambda text: pd.ArrowDtype(
        pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(text)))[0].type
    ),
    "zoned": pd.DatetimeTZDtype,
    "dtype": lambda name: (
        pd.Series([""]).dtype if name == "str" else pd.api.types.pandas_dtype(name)
    ),
    "offset": lambda seconds: datetime.timezone(datetime.timedelta(seconds=seconds)),
    "zone": lambda name: pd.Timestamp(0, tz=name).tz,  # whose class depends on pandas' version
    "timedelta": datetime.timedelta,
    **{name: parse for name, (_, parse) in _AS_TEXT.items()},
}


class Reader:
    def __init__(self, nodes: list[Any], arrays: bytes) -> None:
        self._nodes, self._arrays, self._made = nodes, arrays, dict[int, Any]()

    def root(self) -> Any:
        return self._value([0])

    def _value(self, item: Any) -> Any:
        if not isinstance(item, list):
            return item
        if (number := item[0]) not in self._made:
            tag, *parts = self._nodes[number]
            self._made[number] = self._make(tag, list(map(self._value, parts)))
        return self._made[number]

    def _make(self, tag: str, parts: list[Any]) -> Any:
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](parts)
        if tag in _MAPPINGS:
            return _MAPPINGS[tag](dict(zip(parts[::2], parts[1::2], strict=True)))
        if tag == "array":
            dtype, start, end, shape = parts
            array = np.frombuffer(self._arrays[start:end], dtype).copy()  # which refuses objects
            return array[0] if shape is None else array.reshape(shape)
        return _MAKERS[tag](*parts) if tag in _MAKERS else _own(tag, *parts)


def _own(tag: str, state: Any) -> Any:
    module, name = tag.split(":")
    if module.split(".")[0] not in _PARTS:
        raise KeyError(module)
    try:
        kind: Any = vars(import_module(f"synthstat.{module}"))[name]
    except ImportError:
        raise KeyError(module) from None
    if not isinstance(kind, type) or kind.__module__ != f"synthstat.{module}":
        raise KeyError(name)
    if issubclass(kind, Enum):
        return kind[state]
    if issubclass(kind, tuple):
        return tuple.__new__(kind, state)
    made: Any = object.__new__(kind)
    vars(made).update(state)
    if isinstance(made, Codec):  # a function cannot be stored, but a column that needs it can
        vars(made)["_restore"] = simplify(state["_restore"])[1]
    return made
