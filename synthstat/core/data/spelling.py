"""Numbers, dates and clock times that a column holds as text: read them, and spell new ones."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import time
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from synthstat.core.data.codecs import Cells, Labels, Numbers, Scale, Times
from synthstat.core.types import Array

_LEAST_SHARE = 0.8  # of the distinct texts, that one spelling must read
_MOST_DIGITS = 15
_LEAST_DATES = 10
_CURRENCY = r"[$€£¥₹]|(?:USD|EUR|GBP|CHF|PLN|SEK|NOK|DKK|CAD|AUD|Rs\.?|R\$|kr\.?|zł)"
_AMOUNT = re.compile(
    rf"[-+]?((?:{_CURRENCY}) ?)?[-+]?\d(?:[\d.,' \xa0]*\d)?"
    rf"( ?(?:{_CURRENCY}|%|°[CF]?|[kcm]?[mgl]|lbs?|h)| [a-z]{{1,8}})?"
)
_MARKS = (("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), (" ", "."), ("'", "."))
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_SHORT_YEARS = ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d%b%Y")
_OFFSET = re.compile(r"(?<=:\d\d)(?:\.\d+)?(Z|[-+]\d\d:?\d\d)$")
_BARE = re.compile(rf"-?[1-9]\d{{0,{_MOST_DIGITS - 1}}}|0", re.ASCII)
_PADDING = re.compile(r"(?<![\d:])0(?=\d)")


@dataclass(frozen=True)
class Amounts:
    """Numbers such as "1,200" or "€12.50". With `decimals`, all have that many."""

    before: str
    after: str
    thousands: str
    point: str
    decimals: int | None = None

    def read(self, texts: pd.Series) -> pd.Series:
        before, after, thousands, point = map(re.escape, self._marks)
        grouped = rf"[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+|" if thousands else ""
        number = rf"(?:{grouped}0|[1-9]\d{{0,{_MOST_DIGITS - 1}}})(?:{point}\d+)?"
        parts = texts.str.replace("\xa0", " ").str.extract(
            rf"^\s*([-+]?)(?:{before})?([-+]?)({number})(?:{after})?\s*$"
        )
        digits = parts[2].str.replace(self.thousands, "") if thousands else parts[2]
        values = pd.to_numeric(digits.str.replace(self.point, "."), errors="coerce").astype(float)
        return values.mask((parts[0] == "-") | (parts[1] == "-"), -values)

    @property
    def _marks(self) -> tuple[str, ...]:
        return self.before, self.after, self.thousands, self.point

    def write(self, values: pd.Series) -> list[str]:
        marks = str.maketrans({",": self.thousands, ".": self.point})
        form = f",.{_MOST_DIGITS}g" if self.decimals is None else f",.{self.decimals}f"
        return [
            "-" * (value < 0) + self.before + format(abs(value), form).translate(marks) + self.after
            for value in values.tolist()
        ]


@dataclass(frozen=True)
class Moments:
    """Dates or clock times in a `form` of strftime's. They are read as the clock shows them."""

    form: str
    offset: str = ""
    is_padded: bool = True

    def read(self, texts: pd.Series) -> pd.Series:
        bare = texts.str.strip().str.replace(
            r"(?<=\d)(Z|[-+]\d\d:?\d\d)$" * bool(self.offset), "", regex=True
        )
        return pd.to_datetime(bare, format=self.form, errors="coerce").dt.as_unit("us")

    def write(self, values: pd.Series) -> list[str]:
        texts = values.dt.strftime(self.form).tolist()
        return [(t if self.is_padded else _PADDING.sub("", t)) + self.offset for t in texts]


Spelling: TypeAlias = Amounts | Moments


def spelling_of(sample: Sequence[str]) -> Spelling | None:
    """Find the spelling that reads most of some distinct texts, if one does."""
    with_digits = [text.strip() for text in sample if re.search(r"\d", text)]
    if not with_digits or len(with_digits) < _LEAST_SHARE * len(sample):
        return None
    if all(map(_BARE.fullmatch, with_digits)):  # the usual case, which needs no trials
        return Amounts("", "", "", ".")
    texts = pd.Series(with_digits, dtype=object)
    candidates: list[Spelling] = [*_amounts(with_digits), *_moments(texts)]
    scores = {one: one.read(texts).count() for one in candidates}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] < _LEAST_SHARE * len(texts):
        return None
    values = best.read(texts).dropna()
    if isinstance(best, Moments):
        styles: list[Spelling] = [best, replace(best, is_padded=False)]
    else:
        styles = [best, *(replace(best, decimals=decimals) for decimals in range(1, 7))]
    return max(styles, key=lambda style: (texts[values.index] == style.write(values)).sum())


def _amounts(texts: Sequence[str]) -> Iterator[Amounts]:
    affixes = Counter(found.groups("") for found in map(_AMOUNT.fullmatch, texts) if found)
    for (before, after), _ in affixes.most_common(1):
        yield from (Amounts(before, after.replace("\xa0", " "), *marks) for marks in _MARKS)


def _moments(texts: pd.Series) -> Iterator[Moments]:
    if texts.str.contains(r"\d[-/.: ]\w|\d[A-Za-z]{3}\d").mean() < _LEAST_SHARE:
        return
    offsets = Counter(found[1] for found in map(_OFFSET.search, texts) if found).most_common(1)
    offset = offsets[0][0] if offsets else ""
    with warnings.catch_warnings(action="ignore"):
        forms = [guess_datetime_format(t, first) for first in (False, True) for t in texts[:10]]
    dated = [
        form.removesuffix("%z").removesuffix("Z")
        for form in forms
        if form and "%m" in form.replace("%b", "%m").replace("%B", "%m")
    ]
    for form in dict.fromkeys([*dated, *_CLOCKS, *_SHORT_YEARS]):
        yield Moments(form, offset)


class _Spelt(Scale):
    """A scale whose column is text. Each of the `odd` texts has a value far below the others."""

    def __init__(self, labels: Labels, spelling: Spelling, values: pd.Series, odd: Array) -> None:
        """`values` has what each level reads as, and `odd` the levels to keep as they are."""
        self.source, self._spelling, self.odd = labels, spelling, tuple(labels.levels[odd].tolist())
        step = pd.Timedelta(days=1) if isinstance(spelling, Moments) else 1
        low = values.min() - (values.max() - values.min()) - 1000 * step
        low = low.floor("D") if isinstance(spelling, Moments) else np.floor(low)
        values = values.copy()
        for position, level in enumerate(odd):
            values.iloc[level] = low - position * step
        self._odd_values = pd.Index(values.iloc[odd])
        self._are_clocks = isinstance(labels.levels[0], time)
        self._dtype = labels.plain_dtype if labels.is_text else np.dtype(object)
        plain = values.iloc[labels.cells.values].reset_index(drop=True).mask(labels.cells.missing)
        super().__init__(plain, lambda plain: plain)

    def decode(self, cells: Cells) -> pd.Series:
        codes, values = pd.factorize(self.to_plain(cells))
        texts = self._spelling.write(pd.Series(values))
        spelt: list[object] = [
            *(map(time.fromisoformat, texts) if self._are_clocks else texts),
            None,
        ]
        for position, odd in enumerate(self._odd_values.get_indexer(values)):
            spelt[position] = spelt[position] if odd < 0 else self.odd[odd]
        return pd.Series(np.array(spelt, object)[codes], dtype=self._dtype)

    def operand(self, cells: Cells) -> pd.Series:
        return self.decode(cells)

    def convert(self, series: pd.Series) -> tuple[Cells, Array]:
        if series.dtype.kind != "O" or series.isna().all():
            return super().convert(series)
        values = self._spelling.read(series.astype(object).map(str).reset_index(drop=True))
        for odd, value in zip(self.odd, self._odd_values, strict=True):
            values[(series == odd).to_numpy(bool, na_value=False)] = value
        cells, unfit = super().convert(values)
        return cells, unfit | (cells.missing & series.notna().to_numpy())


class _SpeltNumbers(_Spelt, Numbers):
    pass


class _SpeltTimes(_Spelt, Times):
    pass


def on_a_scale(
    labels: Labels, spelling: Spelling, is_shared: Array
) -> tuple[Scale, tuple[object, ...]]:
    """Read a column of text, and give its odd texts too, such as "refused".

    An odd text becomes a gap, unless its level is flagged in `is_shared`.
    """
    values = spelling.read(pd.Series(list(map(str, labels.levels.tolist())), dtype=object))
    kind = _SpeltTimes if isinstance(spelling, Moments) else _SpeltNumbers
    codec = kind(labels, spelling, values, np.flatnonzero(values.isna().to_numpy() & is_shared))
    return codec, codec.odd


def packed_dates(codec: Numbers) -> Times | None:
    """Read whole numbers such as 20200131 as dates, if every one of many is a date."""
    values = codec.cells.values[~codec.cells.missing]
    if not len(values) or values.min() < 18_000_101 or values.max() > 21_001_231:
        return None
    numbers = codec.to_plain(codec.cells)
    dates = pd.to_datetime(
        numbers.astype(float).map("{:.10g}".format), format="%Y%m%d", errors="coerce"
    )
    if dates.count() < len(values) or dates.nunique() < _LEAST_DATES:
        return None
    return _PackedDates(dates.dt.as_unit("s"), codec)


class _PackedDates(Times):
    def __init__(self, dates: pd.Series, numbers: Numbers) -> None:
        super().__init__(dates, lambda plain: plain)
        self._numbers = numbers

    def decode(self, cells: Cells) -> pd.Series:
        dates = self.to_plain(cells)
        packed = dates.dt.year * 10_000 + dates.dt.month * 100 + dates.dt.day
        return self._numbers.decode(self._numbers.convert(packed)[0])

    def operand(self, cells: Cells) -> pd.Series:
        return self.decode(cells)

    def convert(self, series: pd.Series) -> tuple[Cells, Array]:
        if series.dtype.kind != "M":
            texts = pd.to_numeric(series, errors="coerce").astype(float).map("{:.10g}".format)
            series = pd.to_datetime(texts, format="%Y%m%d", errors="coerce")
        return super().convert(series)
