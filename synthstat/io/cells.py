"""From a column of text to typed values, and back to the same spelling."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from synthstat.core.dtypes import without_categories
from synthstat.core.errors import listing
from synthstat.core.notes import Note
from synthstat.io.layout import Layout

_USUAL_CODES = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
_WHOLE = re.compile(r"[-+]?[0-9]+")
_PADDED = re.compile(r"[-+]?0[0-9]+")
_NUMBER = {
    mark: re.compile(rf"[-+]?(([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(e[-+]?[0-9]+)?|inf)", re.I)
    for mark in ".,"
}
_SHORT_CODE = re.compile(r"[^0-9]{1,4}")
_DATE = re.compile(
    r"\d{4}-\d\d-\d\d(?:(?P<between>[T ])\d\d:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?"
    r"(?P<zone>Z|[-+]\d\d:?\d\d)?)?"
)
_TRUTH = (["False", "True"], ["FALSE", "TRUE"], ["false", "true"])
_MISREAD = {
    re.compile(r"(\d{1,4}[./-]\d\d?[./-]|\d\d?[ -]\w{3,9}[ -]|\w{3,9} \d\d?, )\d{1,4}( .*)?"): (
        "dates",
        "Write them as 2020-12-31.",
    ),
    re.compile(r"[-+$€£]?\d[\d.,'\s]*%?"): (
        "numbers",
        "Remove any separators and units, and list any codes in `missing`.",
    ),
}
_MOSTLY = 0.8
_MANY = 4


class TextColumn:
    """Types are judged on the distinct spellings, and a type must suit them all."""

    def __init__(self, name: str, cells: pa.ChunkedArray, missing: list[str] | None) -> None:
        self.name, self._may_guess = name, missing is None
        self.notes: list[Note] = []
        self.guessed_code: str | None = None
        encoded = cells.combine_chunks().dictionary_encode()
        self._positions = encoded.indices.to_numpy()
        self._texts: list[str] = [text.strip() for text in encoded.dictionary.to_pylist()]
        self._gaps = {"", *(_USUAL_CODES if missing is None else missing)}

    @property
    def _present(self) -> list[str]:
        return [text for text in self._texts if text not in self._gaps]

    def decimal_mark(self) -> str | None:
        """The mark that this column's numbers use, if it has numbers and they show one."""
        texts = [text for text in self._present if not _SHORT_CODE.fullmatch(text)]
        for mark, number in _NUMBER.items():
            if any(mark in text for text in texts) and all(map(number.fullmatch, texts)):
                return mark
        return None

    def parse(self, layout: Layout, as_category: bool) -> pd.Series:
        """Also records in `layout` how the column was spelt."""
        values = self._numbers(layout, as_category)
        if values is None:
            values = self._truths(layout)
        if values is None:
            values = self._dates(layout)
        if values is None:
            values = self._labels(as_category)
        is_gap = np.array([text in self._gaps for text in self._texts], bool)
        if is_gap.any():
            counts = np.bincount(self._positions) * is_gap
            layout.missing[self.name] = self._texts[counts.argmax()]
        positions = np.where(is_gap, -1, (~is_gap).cumsum() - 1)[self._positions]
        if is_gap.any() and values.dtype.kind in "iub":
            values = values.convert_dtypes()
        return pd.Series(values.array.take(positions, allow_fill=True), dtype=values.dtype)

    def _numbers(self, layout: Layout, as_category: bool) -> pd.Series | None:
        texts = self._present
        others = {text for text in texts if not _NUMBER[layout.decimal].fullmatch(text)}
        numbers = [text for text in texts if text not in others]
        if others and not (numbers and self._is_code(others) and not as_category):
            return None
        if any(map(_PADDED.fullmatch, numbers)):
            return None  # leading zeros mark codes
        if numbers and all(map(_WHOLE.fullmatch, numbers)):
            values = pd.Series([int(text) if len(text) < 25 else None for text in numbers])
            if values.dtype.kind not in "iu":
                return None  # only text is exact beyond 64 bits
        else:
            values = pd.Series([float(text.replace(",", ".")) for text in numbers], dtype=float)
            places = {len(text.partition(layout.decimal)[2]) for text in numbers}
            if len(places) == 1 and not any("e" in text.lower() for text in numbers):
                layout.decimals[self.name] = places.pop()
            elif not any(text.endswith(f"{layout.decimal}0") for text in numbers):
                layout.decimals[self.name] = 0
        self._accept_code(others)
        return values

    def _is_code(self, others: set[str]) -> bool:
        return self._may_guess and len(others) == 1 and all(map(_SHORT_CODE.fullmatch, others))

    def _accept_code(self, others: set[str]) -> None:
        self._gaps |= others
        self.guessed_code = next(iter(others), None)

    def _truths(self, layout: Layout) -> pd.Series | None:
        for spelling in _TRUTH:
            if set(self._present) <= set(spelling):
                layout.truth[self.name] = list(spelling)
                return pd.Series([text == spelling[1] for text in self._present])
        return None

    def _dates(self, layout: Layout) -> pd.Series | None:
        matches = [match for match in map(_DATE.fullmatch, self._present) if match]
        others = set(self._present) - {match[0] for match in matches}
        zones = {match["zone"] is not None for match in matches}
        if len(zones) != 1 or (others and not self._is_code(others)):
            return None
        try:
            values = pd.to_datetime([m[0] for m in matches], format="ISO8601", utc=zones.pop())
        except ValueError:
            message = (
                "It looks like dates, but some are not in the calendar, so it is read as text."
            )
            self.notes.append(Note(self.name, "read_as_text", message))
            return None
        first = matches[0]
        if first["between"] and not first["zone"] and not any(m["fraction"] for m in matches):
            seconds = ":%S" if any(match["seconds"] for match in matches) else ""
            layout.date_format[self.name] = f"%Y-%m-%d{first['between']}%H:%M{seconds}"
        self._accept_code(others)
        return pd.Series(values)

    def _labels(self, as_category: bool) -> pd.Series:
        texts = self._present
        codes = [text for text in self._texts if text and text in self._gaps]
        if codes and self._may_guess and any(len(text) == 2 and text.isupper() for text in texts):
            message = f"{listing(codes)} is read as missing. If it is a real value, set `missing`."
            self.notes.append(Note(self.name, "missing_code", message))
        if not as_category and not any(map(_PADDED.fullmatch, texts)):
            for shape, (what, remedy) in _MISREAD.items():
                if sum(1 for text in texts if shape.fullmatch(text)) >= max(
                    _MANY, _MOSTLY * len(texts)
                ):
                    message = f"It looks like {what}, but is read as text. {remedy}"
                    self.notes.append(Note(self.name, "read_as_text", message))
                    break
        return pd.Series(texts)


def format_column(name: str, column: pd.Series, layout: Layout) -> list[str]:
    positions, distinct = pd.factorize(without_categories(column))
    texts = _spell(name, pd.Series(distinct), layout)
    return np.array([*texts, layout.missing.get(name, "")], dtype=object)[positions].tolist()


def _spell(name: str, values: pd.Series, layout: Layout) -> list[str]:
    if values.dtype.kind == "b":
        return [layout.truth.get(name, _TRUTH[0])[int(value)] for value in values]
    if values.dtype.kind == "f":
        plain = values.to_numpy(getattr(values.dtype, "numpy_dtype", None))
        return [
            _spell_number(v, layout.decimals.get(name)).replace(".", layout.decimal) for v in plain
        ]
    if values.dtype.kind == "M" and name in layout.date_format:
        texts = values.dt.strftime(layout.date_format[name])
        if (pd.to_datetime(texts, format="ISO8601") == values).all():
            return texts.tolist()
    return values.astype(str).tolist()


def _spell_number(value: np.floating, places: int | None) -> str:
    """With the input's decimal places, unless that would change the value."""
    padded = f"{value:.{places}f}" if places is not None and abs(value) < 1e16 else None
    return padded if padded and type(value)(padded) == value else str(value)
