"""Numbers as people and spreadsheets spell them."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthstat.core.types import Array
from synthstat.io.parsing.arrow_strings import (
    HEAD,
    Texts,
    all_match,
    byte_range,
    matches,
    normalised,
    only,
    rewritten,
)

_WHOLE = r"[-+]?\d+"
_PADDED = r"[-+]?0\d.*"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_PLAIN = rf"[-+]?(?:\d+\.?\d*|\.\d+){_EXPONENT}"
_GROUPED = {
    ".": r"[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}",
    ",": r"[1-9]\d{0,2}(?:[. ']\d{3})+",
}
_NUMBER = {
    mark: rf"[-+]?(?:(?:\d+[{mark}]?\d*|[{mark}]\d+){_EXPONENT}"
    rf"|(?:{grouped})(?:[{mark}]\d*)?|(?i:inf|infinity))"
    for mark, grouped in _GROUPED.items()
}
_LIKE_A_PHONE = r"\d{1,3}(?:[ .]\d{3}){2,}"
_LIKE_A_CODE = r"\d+E\d+|\+\d{7,}"  # programs write an exponent with a point or a sign
_MARK = r"\(\d{1,2}\)|\d-?"  # such as the item (12) or the grade 2-, which are not debts
_UNITS = r"\s*[$€£¥%]\s*"
_SIGNS = {
    "\N{MINUS SIGN}|\N{EN DASH}": "-",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    r"^\((.+)\)$": r"-\1",
    r"^(.+)-$": r"-\1",
}


class Numerals:
    """Texts that may be numbers. If they are `required` to be, units and padding are dropped."""

    def __init__(self, texts: Texts, required: bool = False) -> None:
        self._texts, self._required = texts, required

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that suit all the texts; none if no point or comma occurs."""
        if self._plain is not None:
            if self._plain.dtype.kind == "i":
                return set()
            return {".", ","} if all_match(self._texts, _NUMBER[","]) else {"."}
        if not self._may_be_numbers or all_match(self._tidy, "[^.,]*"):
            return set()
        return {mark for mark, pattern in _NUMBER.items() if all_match(self._tidy, pattern)}

    def shown_mark(self) -> tuple[str, bool]:
        """Which of point and comma occurs, and whether it does in every number."""
        mark = "." if all_match(self._texts, "[^,]*") else ","
        return mark, all_match(self._texts, f".*[{mark}].*")

    def fit(self, mark: str) -> Array:
        return matches(self._tidy, _NUMBER[mark])

    def values(self, mark: str) -> pd.Series | None:
        if self._plain is not None and (mark == "." or self._plain.dtype.kind == "i"):
            return self._plain
        if not (self._may_be_numbers and all_match(self._tidy, _NUMBER[mark])):
            return None
        grouping = "," if mark == "." else "."
        bare = pc.replace_substring(rewritten(self._tidy, rf"^\+|[ '{grouping}]", ""), ",", ".")
        if not (len(bare) and all_match(bare, _WHOLE)):
            return _cast(bare, pa.float64())
        exact = _cast(bare, pa.int64())  # beyond 64 bits, only text is exact
        return _cast(bare, pa.uint64()) if exact is None else exact

    def places(self, mark: str) -> int | None:
        """The decimal places to write, where the first rows agree on them."""
        texts = self._texts[:HEAD].to_pylist()
        places = {len(text.partition(mark)[2]) for text in texts}
        if len(places) == 1 and not any("e" in text.lower() for text in texts):
            return places.pop()
        return None if any(text.endswith(f"{mark}0") for text in texts) else 0

    @cached_property
    def are_codes(self) -> bool:
        """Shown by leading zeros, by groups of digits all of one length, or by marks alone."""
        texts = self._texts
        if self._required or not len(texts):
            return False
        padded = pc.and_(pc.greater_equal(texts, "00"), pc.less(texts, "0:"))
        if pc.any(padded).as_py() or matches(texts[:HEAD], _PADDED).any():
            return True
        if matches(texts[:HEAD], _LIKE_A_CODE).any():
            return True
        if all_match(texts, _MARK) and not all_match(texts, r"\d"):
            return True
        return all_match(texts, _LIKE_A_PHONE) and len(pc.binary_length(texts).unique()) == 1

    @cached_property
    def _plain(self) -> pd.Series | None:
        """The quick way, for numbers as programs write them."""
        head = self._texts[:HEAD]
        if not (len(head) and all_match(head, _PLAIN)) or self.are_codes:
            return None
        if all_match(head, _WHOLE):
            has_letters = byte_range(self._texts).stop > ord("A")  # Arrow would take hexadecimals
            if has_letters and not all_match(self._texts, _WHOLE):
                return None
            return _cast(self._texts, pa.int64())
        values = _cast(self._texts, pa.float64())
        return None if values is None or values.hasnans else values

    @cached_property
    def _may_be_numbers(self) -> bool:
        head = _tidied(self._texts[:HEAD], self._required)
        is_numeric = all_match(head, "|".join(_NUMBER.values())) and not self.are_codes
        return is_numeric and (self._required or not self._has_open_class())

    def _has_open_class(self) -> bool:
        """The only number with a dash after it, and the largest, means "or more", as in 85-."""
        dashed = only(self._texts, matches(self._texts, r"\d{1,9}-")).unique().to_pylist()
        others = only(self._texts, matches(self._texts, r"\d{1,9}")).cast(pa.int64())
        return len(dashed) == 1 and int(dashed[0][:-1]) >= (pc.max(others).as_py() or 2**63)

    @cached_property
    def _tidy(self) -> Texts:
        return _tidied(self._texts, self._required)


def resemble_numbers(texts: Texts) -> Array:
    """Where a text is a number under either mark, or would be without its unit."""
    has_digit = matches(texts, r".*\pN.*")
    found = np.zeros(len(texts), bool)
    found[has_digit] = matches(_tidied(only(texts, has_digit), True), "|".join(_NUMBER.values()))
    return found


def whole_if_possible(column: pd.Series) -> pd.Series:
    """For formats that store every number as a float."""
    values = column.dropna().to_numpy(float)
    if not len(values) or (np.abs(values) > 2**53).any() or (values % 1).any():
        return column.astype(float)
    return column.astype("Int64" if column.hasnans else "int64")


def _tidied(texts: Texts, drop_units: bool) -> Texts:
    if byte_range(texts).stop > 128 and not matches(texts, ".*[\\p{No}].*").any():
        texts = normalised(texts, "NFKC")  # wide digits and thin spaces; never powers or fractions
    if drop_units:
        texts = rewritten(texts, _UNITS, "")
    if not all_match(texts, r"-?[\d.,]*"):
        for pattern, replacement in _SIGNS.items():
            texts = rewritten(texts, pattern, replacement)
    return texts


def _cast(texts: Texts, to: pa.DataType) -> pd.Series | None:
    try:
        chunks = texts.cast(to).chunks or [pa.array([], to)]
    except pa.ArrowInvalid:
        return None
    # Joined by NumPy, since Arrow's own memory is read-only.
    return pd.Series(np.concatenate([chunk.to_numpy() for chunk in chunks]), copy=False)
