"""Postcodes and free text. The models see a label that many share, and the rest is made up.

For a postcode that label is its district. For a rare text it is its most telling common word.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Codec, Labels, Numbers
from synthstat.core.data.grouping import first_rows
from synthstat.core.types import Array, Rng
from synthstat.core.units import FEW, MANY, count_units
from synthstat.personal.fields import as_dtype, bare
from synthstat.personal.numbering import redrawn
from synthstat.personal.patterns import ROOM, Pattern, Patterns, Taken
from synthstat.personal.recognition import POSTCODE, Kind, Values, as_text

_MARK = "\x1f"  # it starts a label that is to be completed
_TRIES = 8
_MOST_KEYWORDS = 200
_LONGEST = 12  # words on each side of the keyword
_MOST_TEXTS = 20_000  # that are learnt from, or made for one keyword
_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_NO_WORDS = "other"


class Coarsened(Labels):
    """The labels that stand in for a column, which is kept as `source`."""

    def __init__(self, source: Codec, labels: Array, codes: Array) -> None:
        plain = pd.Series(np.array([*labels, None], object)[codes], dtype=object)
        super().__init__(plain, lambda plain: plain, ())
        self.source = source


@dataclass(frozen=True, repr=False)
class _Completion:
    taken: Taken
    dtype: Any
    is_number: bool

    def complete(self, labels: pd.Series, secret: int, rng: Rng) -> pd.Series:
        codes, distinct = pd.factorize(labels)
        values = np.array([*distinct, None], object)[codes]
        stems = np.array([*(text[1:] if text[:1] == _MARK else None for text in distinct), None])
        if len(rows := np.flatnonzero(pd.notna(stems)[codes])):
            values[rows] = self._made(stems[codes[rows]], secret, rng)
        if self.is_number:
            values = pd.to_numeric(pd.Series(values)).to_numpy()
        return as_dtype(values, self.dtype)

    def _made(self, stems: Array, secret: int, rng: Rng) -> Array:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Postcodes(_Completion):
    starts: Pattern  # of the districts that few share
    ends: Pattern

    @classmethod
    def of(cls, column: Values, dtype: Any, units: Array) -> tuple[Self, Coarsened]:
        texts = np.array(list(map(as_text, column.levels.tolist())), object)
        sample = column.sample(column.is_own)
        cut = _length_after_district(sample)
        districts = np.array([text[:-cut] for text in texts], object)
        is_common = _units_with(districts, column.codes, units) >= MANY
        is_kept = ~column.is_own & (_units_with(texts, column.codes, units) >= FEW)
        labels = np.where(is_kept, texts, _MARK + np.where(is_common, districts, ""))
        nothing = Taken.of([])
        starts, ends = (
            Patterns.of([text[part] for text in sample], nothing).patterns[0]
            for part in (slice(-cut), slice(-cut, None))
        )
        # In a crowded district, avoiding the real codes would show them, or leave no others.
        number = pd.factorize(districts)[0]
        needed = ROOM * np.bincount(number, np.sign(column.rows) + column.rows)[number]
        is_number = isinstance(column.codec, Numbers)
        made = cls(Taken.of(texts[needed <= ends.size]), bare(dtype), is_number, starts, ends)
        return made, Coarsened(column.codec, labels, column.codes)

    def _made(self, stems: Array, secret: int, rng: Rng) -> Array:
        codes, is_barred = self._within(stems, rng), partial(self.taken.bars, secret=secret)
        return redrawn(codes, is_barred, lambda some: self._within(stems[some], rng))

    def _within(self, districts: Array, rng: Rng) -> Array:
        starts, ends = (
            pattern.spell(rng.integers(pattern.size, size=len(districts)), rng)[0]
            for pattern in (self.starts, self.ends)
        )
        return np.where(districts == "", starts, districts) + ends


@dataclass(frozen=True, repr=False)
class Texts(_Completion):
    """A text grows outward from its keyword, by pairs of words that several people wrote."""

    before: dict[str, dict[str, int]]  # by word, the counts of its neighbours; "" ends the text
    after: dict[str, dict[str, int]]

    @classmethod
    def of(cls, column: Values, dtype: Any, units: Array) -> tuple[Self, Coarsened]:
        texts = np.array(list(map(str, column.levels.tolist())), object)
        is_rare = _units_with(texts, column.codes, units) < FEW
        words = [
            _WORD.findall(text) if rare else [] for text, rare in zip(texts, is_rare, strict=True)
        ]
        writers = units[first_rows(column.codes + 1)[1:]].tolist()
        used = _by_units(zip(writers, words, strict=False))
        words = [[word for word in some if used[word] >= MANY] for some in words]
        pairs = _by_units(zip(writers, (pairwise(["", *some, ""]) for some in words), strict=False))
        before, after = dict[str, dict[str, int]](), dict[str, dict[str, int]]()
        for (first, second), count in sorted(pairs.items()):
            if count >= FEW:
                after.setdefault(first, {})[second] = before.setdefault(second, {})[first] = count
        keywords = [min(some, key=lambda word: (used[word], word), default="") for some in words]
        common = {
            word for word, count in Counter(keywords).most_common(_MOST_KEYWORDS) if count >= MANY
        }
        stems = [
            next((w for w in sorted(some, key=used.__getitem__) if w in common), "")
            for some in words
        ]
        labels = np.where(is_rare, _MARK + np.array(stems, object), texts)
        made = cls(Taken.of(texts[is_rare]), bare(dtype), False, before, after)
        return made, Coarsened(column.codec, labels, column.codes)

    def _made(self, stems: Array, secret: int, rng: Rng) -> Array:
        """A text that is `taken` is made again, and in the end becomes a gap."""
        made, rows = np.empty(len(stems), object), np.arange(len(stems))
        for attempt in range(_TRIES):
            places = pd.Series(rows).groupby(stems[rows]).indices
            for keyword, own in places.items():
                size = min(len(own), _MOST_TEXTS // len(places) + 1)
                some = [self._text(keyword, attempt, rng) for _ in range(size)]
                made[rows[own]] = rng.permutation(np.resize(np.array(some, object), len(own)))
            rows = rows[self.taken.has(made[rows])]
        made[rows] = None
        return made

    def _text(self, keyword: str, attempt: int, rng: Rng) -> str:
        """Texts get shorter with each attempt, since a part of a real text is seldom one too."""
        most = _LONGEST if attempt < _TRIES / 2 else max(_TRIES - 2 - attempt, 0)
        start = _walk(self.before, keyword, most, rng)[::-1] if keyword else []
        words = [*start, keyword, *_walk(self.after, keyword, most, rng)]
        ending = "..." if attempt == _TRIES - 1 else ""  # even the bare keyword was a rare text
        return (" ".join(filter(None, words)) or _NO_WORDS) + ending


STAND_INS: dict[Kind, type[Postcodes | Texts]] = {Kind.POSTCODE: Postcodes, Kind.TEXT: Texts}


def stem_finder(column: Values, kind: Kind, units: Array) -> Callable[[str], str | None]:
    """Give a rule for the district or keyword of any value, which is "" if it has no common one.

    It gives None for a value that the models see as it is.
    """
    seen = STAND_INS[kind].of(column, object, units)[1]
    rows = dict(zip(seen.levels, np.bincount(seen.cells.values[~seen.cells.missing]), strict=False))
    cut = _length_after_district(column.sample(column.is_own))

    def stem(text: str) -> str | None:
        parts = [text[:-cut]] if kind is Kind.POSTCODE else _WORD.findall(text)
        known = sorted((rows[_MARK + part], part) for part in parts if _MARK + part in rows)
        return None if text in rows else known[0][1] if known else ""

    return stem


def _length_after_district(sample: list[str]) -> int:
    is_british = sum(bool(re.fullmatch(POSTCODE, text)) for text in sample) > len(sample) / 2
    return 3 if is_british else max(1, int(np.median(list(map(len, sample)))) // 2)


def _walk(neighbours: dict[str, dict[str, int]], word: str, most: int, rng: Rng) -> list[str]:
    found: list[str] = []
    while len(found) < most and (counts := neighbours.get(word)):
        left = rng.random() * sum(counts.values())
        if not (word := next(other for other, n in counts.items() if (left := left - n) < 0)):
            break
        found.append(word)
    return found


def _by_units(written: Iterable[tuple[int, Iterable[Any]]]) -> Counter[Any]:
    return Counter(item for _, item in {(unit, item) for unit, items in written for item in items})


def _units_with(labels: Array, codes: Array, units: Array) -> Array:
    """Count, for each level, the units that have any level with the same label."""
    numbers = pd.factorize(labels)[0]
    return count_units(numbers[codes[codes >= 0]], units[codes >= 0], len(numbers))[numbers]
