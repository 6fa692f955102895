"""Guess which columns identify a record."""

import re

import numpy as np

from synthstat.core.data.codecs import Codec, Labels, Numbers
from synthstat.core.notes import Note, caution
from synthstat.core.types import Array, Name

_LEAST_ROWS = 5
_LEAST_ROWS_IN_ORDER = 10  # fewer may be sorted by chance
_NEARLY_UNIQUE = 0.9
_MANY_SINGLETONS = 0.1
_ID_WORDS = {
    *("id", "ident", "identifier", "key", "idno", "serial", "serialno", "seqn", "telephone"),
    *("ssn", "nino", "pesel", "mrn", "phone", "ref", "no", "nr", "number"),
}
_NOT_ID = ("aid", "bid", "oid", "acid", "fluid", "grid", "lipid", "liquid", "solid", "valid")
_TOO_FEW_TO_DOUBT = 20
_LONG_NUMBER = 10**5
_COUNTING_WORDS = {"no", "nr", "number"}  # as likely to name a count, unless values are unique


def _words(name: Name) -> set[str]:
    words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))}
    return {"id" if word.endswith("id") and not word.endswith(_NOT_ID) else word for word in words}


def is_named_like_id(name: Name) -> bool:
    return bool(_words(name) & _ID_WORDS)


def looks_like_identifier(name: Name, codec: Codec) -> bool:
    """Nearly unique labels, or whole numbers that are unique and in order or named like an id."""
    values = codec.cells.values[~codec.cells.missing]
    if len(values) < _LEAST_ROWS:
        return False
    if isinstance(codec, Labels):
        return bool(np.count_nonzero(np.bincount(values)) >= _NEARLY_UNIQUE * len(values))
    if not isinstance(codec, Numbers):
        return False
    rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
    is_long = len(values) >= _LEAST_ROWS_IN_ORDER
    is_suspect = (rises.all() or falls.all()) and (is_long or (np.diff(values) == 1).all())
    if not is_suspect and is_named_like_id(name):
        is_suspect = len(np.unique(values)) >= _NEARLY_UNIQUE * len(values)
    return bool(is_suspect and not (values % 1).any())


def doubts(name: Name, codec: Codec) -> list[Note]:
    """Notes on a column that is not treated as an identifier, but may give people away."""
    values = codec.cells.values[~codec.cells.missing]
    remedy = "Its real values will appear in the output; if they identify anyone, name it in "
    if _words(name) & (_ID_WORDS - _COUNTING_WORDS) and len(np.unique(values)) > _TOO_FEW_TO_DOUBT:
        cause = "It is named like an identifier."
    elif isinstance(codec, Labels):
        once = np.count_nonzero(np.bincount(values) == 1)
        if once < max(_LEAST_ROWS, _MANY_SINGLETONS * len(values)):
            return []
        cause = f"{once} of its labels occur only once."
    elif _is_long_and_unique(codec, values):
        cause = "Its values are long whole numbers, and all differ."
    else:
        return []
    return [caution(name, "possible_identifier", f"{cause} {remedy}`identifiers`.")]


def _is_long_and_unique(codec: Codec, values: Array) -> bool:
    if not isinstance(codec, Numbers) or len(values) < _TOO_FEW_TO_DOUBT:
        return False
    is_long = np.median(values) >= _LONG_NUMBER and not (values % 1).any()
    return bool(is_long and len(np.unique(values)) == len(values))
