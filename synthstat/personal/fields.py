"""Made-up values for a column of identifiers, in the place of the real ones."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Numbers
from synthstat.core.data.dtypes import holds_gaps
from synthstat.core.errors import PlanError
from synthstat.core.types import Array, Name
from synthstat.core.units import FEW
from synthstat.personal.numbering import Numbering, hashed, is_withheld, redrawn, shuffled
from synthstat.personal.patterns import Patterns, Taken
from synthstat.personal.people import People
from synthstat.personal.recognition import Kind, Values, as_text
from synthstat.personal.words import faker, pool

_DOMAINS = np.array(["@example.com", "@example.org", "@example.net"], object)  # RFC 2606's
_LONG = 10**6
_MOST_FROM_FAKER = 20_000  # it is slow, so more values only follow its patterns
_PLAIN_TRIES = 4
_REACH = 2**31  # numbers that must avoid the real ones stay below it


@dataclass(frozen=True, repr=False)
class Count:
    """Counts up from a power of ten above the real numbers, which shows only their length."""

    name: Name
    start: int
    limit: int  # of the dtype
    taken: Array  # those that a dtype too narrow for `start` must avoid

    def invent(self, size: int, numbering: Numbering) -> Array:
        """A count that stepped over real numbers would show them, so it needs a free stretch."""
        places, total = numbering.first + np.arange(size), numbering.total
        most = min(self.limit, _REACH - 1)
        for start in (self.start, 1, max(1, most + 1 - total)):
            last = start + total - 1
            if last <= self.limit and not ((start <= self.taken) & (self.taken <= last)).any():
                return places.astype(np.uint64) + np.uint64(start)
        if total > (half := (most - len(self.taken)) // 2):
            raise PlanError(
                f"The identifier {self.name!r} has a dtype with no room for {total} new values. "
                "Convert it to int64 or to text, or drop it."
            )
        ranks = numbering.scattered(places, half)
        free_below = self.taken - 1 - np.arange(len(self.taken))
        return ranks + 1 + np.searchsorted(free_below, ranks, "right")


@dataclass(frozen=True, repr=False)
class Field:
    """`kind` is one of Faker's, or None for values in the column's own pattern.

    `blanks` are the gap and the placeholders, such as "none", which keep their `shares`.
    """

    kind: str | None
    locale: str | None
    own: Patterns | Count
    taken: Taken
    is_unique: bool
    blanks: tuple[Any, ...]
    shares: Array
    dtype: Any  # None if the column's own cannot hold text
    is_number: bool
    is_decimal: bool

    @classmethod
    def of(cls, column: Values, dtype: Any, kind: str | None, locale: str | None) -> Self:
        codec, size = column.codec, len(column.codes)
        is_number = isinstance(codec, Numbers) and kind is None
        is_own = (
            column.is_own & ~column.is_unlike_the_rest if column.is_own.any() else column.is_own
        )
        is_blank = ~is_own & (column.rows >= FEW) & (kind is None or not isinstance(codec, Numbers))
        first = np.flatnonzero(~codec.cells.missing)[:1]
        count = _count(column.name, codec, column.levels[is_own]) if is_number else None
        taken = Taken.of([] if count else list(map(as_text, column.levels.tolist())))
        return cls(
            kind,
            locale,
            count or Patterns.of(column.sample(is_own, 2000), taken),
            taken,
            bool(column.rows[is_own].max(initial=1) == 1),
            (None, *column.levels[is_blank].tolist()),
            np.append(np.count_nonzero(column.codes < 0), column.rows[is_blank]) / size,
            bare(dtype) if is_number or not isinstance(codec, Numbers) else None,
            is_number,
            is_number and pd.api.types.infer_dtype(codec.decode(codec.cells[first])) == "decimal",
        )

    @classmethod
    def as_one(cls, parts: Sequence[Self]) -> list[Self]:
        """Let the parts of a table make their values in one way, and avoid those of every part."""
        taken = Taken.joined(part.taken for part in parts)
        texts = [part.own for part in parts if isinstance(part.own, Patterns)]
        counts = [part.own for part in parts if isinstance(part.own, Count)]
        own: dict[bool, Patterns | Count] = {}  # by whether a part holds numbers
        if texts:
            fullest = max(texts, key=lambda patterns: len(patterns.taken.hashes))
            own = dict.fromkeys((False, True), replace(fullest, taken=taken))
        if counts:
            lengths = (len(p.alphabets) for patterns in texts for p in patterns.patterns)
            start = max(*(count.start for count in counts), 10 ** min(max(lengths, default=0), 18))
            stepped = np.unique(np.concatenate([count.taken for count in counts]))
            own[True] = replace(counts[0], start=start, taken=stepped)
        return [replace(part, own=own[part.is_number], taken=taken) for part in parts]

    def invent(self, people: People, numbering: Numbering) -> pd.Series:
        values, rng = self._values(people, numbering), people.rng
        values = np.array([*map(Decimal, values.tolist())]) if self.is_decimal else values
        blank = np.searchsorted(self.shares.cumsum(), rng.random(people.size), "right")
        for number in np.unique(blank[blank < len(self.blanks)]):
            values = values.astype(object)
            values[blank == number] = self.blanks[number]
        return as_dtype(values, self.dtype)

    def _values(self, people: People, numbering: Numbering) -> Array:
        size, rng = people.size, people.rng
        if self.kind in _COMPOSED:
            return self._avoiding(people, numbering)
        if self.kind in (Kind.FORENAME, Kind.SURNAME):  # from public lists, and nobody's alone
            return (people.forenames if self.kind == Kind.FORENAME else people.surnames).copy()
        if self.kind is not None:
            return self._from_faker(self.kind, people, numbering)
        if isinstance(self.own, Count):
            return self.own.invent(size, numbering)
        texts = self.own.invent(size, numbering, rng)
        return texts.astype(np.int64) if self.is_number else texts

    def _avoiding(self, people: People, numbering: Numbering) -> Array:
        """Compose values until they are free. They grow with the number of the attempt."""
        values, rows, attempt = np.empty(people.size, object), np.arange(people.size), 0
        used = np.zeros(0, np.uint64)
        earlier = Taken(numbering.made.get(numbering.key, used))
        while len(rows):
            values[rows] = new = self._composed(people, numbering, rows, attempt)
            is_bad = self.taken.has_hashes(hashes := hashed(new))
            if self.is_unique:
                is_bad |= pd.Index(np.append(used, hashes)).duplicated()[len(used) :]
                is_bad |= earlier.has_hashes(hashes)
                used = np.append(used, hashes[~is_bad])
            rows, attempt = rows[is_bad], attempt + 1
        numbering.made[numbering.key] = np.sort(np.append(earlier.hashes, used), kind="stable")
        return values

    def _composed(self, people: People, numbering: Numbering, rows: Array, attempt: int) -> Array:
        make = partial(_COMPOSED[self.kind], people, numbering)
        if self.kind == Kind.EMAIL:  # whose domains are nobody's
            return make(rows, attempt)
        texts, is_barred = make(rows, attempt), partial(is_withheld, secret=numbering.secret)
        # The first attempt keeps a person's forename, so it cannot serve as a redraw.
        return redrawn(texts, is_barred, lambda some: make(rows[some], attempt or 1))

    def _from_faker(self, kind: str, people: People, numbering: Numbering) -> Array:
        sample = np.array(pool(kind, self.locale), object)
        if len(sample) < _MOST_FROM_FAKER / 10 and not self.is_unique:  # such as towns or jobs
            free = sample[~self.taken.bars(sample, numbering.secret)]
            return people.rng.choice(free if len(free) else sample, people.size)
        patterns = Patterns.of(sample.tolist(), self.taken)
        is_known = kind == Kind.PHONE or all(pattern.check for pattern in patterns.patterns)
        if is_known and numbering.total > _MOST_FROM_FAKER:
            return patterns.invent(people.size, numbering, people.rng)
        drawn = _distinct(kind, self.locale, int(2.2 * numbering.total) + 200, numbering.key)
        free = drawn[~self.taken.bars(drawn, numbering.secret)]
        laps, places = np.divmod(numbering.first + np.arange(people.size), max(len(free), 1))
        return (free if len(free) else drawn)[places] + _numbered(laps + (not len(free)), " ")


def bare(dtype: Any) -> Any:
    """Give a dtype without its categories, which are real values."""
    return pd.CategoricalDtype() if isinstance(dtype, pd.CategoricalDtype) else dtype


def as_dtype(values: Array, dtype: Any) -> pd.Series:
    """Give new values the dtype of a real column, but none of its categories."""
    column = pd.Series(values, dtype=values.dtype)
    if dtype is None or isinstance(dtype, pd.CategoricalDtype):
        column = pd.Series(column.tolist())
        return column if dtype is None else column.astype("category")
    return column.astype(dtype if holds_gaps(dtype) or not column.hasnans else "Int64")


def _count(name: Name, codec: Any, own: pd.Series) -> Count | None:
    """Give None for long and scattered numbers, which keep their length and their check digit."""
    values, dtype = own.to_numpy(), codec.numpy_dtype
    limit = int(np.iinfo(dtype).max) if codec.is_whole else 2 ** (np.finfo(dtype).nmant + 1)
    start = 10 ** len(str(int(codec.cells.values.max(initial=0)))) + 1
    is_long = len(values) >= FEW and values.min() >= max(_LONG, start // 100)
    if is_long and np.ptp(values) > 100 * len(values) and 10 * start <= min(limit, 2**63):
        return None if not (values % 1).any() else Count(name, start, limit, np.zeros(0, int))
    real = np.unique(codec.cells.values) if start + _REACH > limit else np.zeros(0)
    is_in_reach = (real >= 1) & (real < _REACH) & (real % 1 == 0)
    return Count(name, start, limit, real[is_in_reach].astype(np.int64))


@lru_cache(maxsize=8)
def _distinct(kind: str, locale: str | None, draws: int, key: int) -> Array:
    generator = faker(locale)
    generator.seed_instance(key)
    texts = (str(getattr(generator, kind)()).replace("\n", ", ") for _ in range(draws))
    return np.array(list(dict.fromkeys(texts)), object)


def _numbered(numbers: Array, before: str = "") -> Array:
    return np.where(numbers > 0, before + numbers.astype(str).astype(object), "")


def _name(people: People, numbering: Numbering, rows: Array, attempt: int) -> Array:
    if attempt:
        people.forenames[rows] = people.new_forenames(rows)
    names = people.forenames[rows] + " "
    for _ in range(attempt // _PLAIN_TRIES):
        names += people.new_forenames(rows) + " "
    return names + people.surnames[rows]


def _email(people: People, numbering: Numbering, rows: Array, attempt: int) -> Array:
    size = 10 * numbering.total
    numbers = shuffled(numbering.first + rows, size, numbering.key) + 1 + attempt * size
    local = _plain(people.forenames[rows]) + "." + _plain(people.surnames[rows])
    return local + _numbered(numbers) + people.rng.choice(_DOMAINS, len(rows))


def _plain(names: Array) -> Array:
    codes, distinct = pd.factorize(names)
    letters = (
        re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name).lower()) for name in distinct
    )
    return np.array([name or "user" for name in letters], object)[codes]


def _address(
    kind: str, form: str, people: People, numbering: Numbering, rows: Array, attempt: int
) -> Array:
    """`form` splits one of Faker's addresses round its house number, which is drawn afresh."""
    known = pool(kind, people.naming.locale)
    parts = [found.groups() for text in known if (found := re.fullmatch(form, text))]
    before, after = people.rng.choice(np.array(parts or [("", " ")], object), len(rows)).T
    most = max(200, numbering.total // 200) * 2 ** (attempt // 2)
    return before + _numbered(people.rng.integers(1, most, len(rows))) + after


def _company(people: People, numbering: Numbering, rows: Array, attempt: int) -> Array:
    names = people.pick("last_name", len(rows))
    for _ in range(attempt // 2 + (numbering.total > 1000)):
        names += "-" + people.pick("last_name", len(rows))
    return names + " " + people.pick("company_suffix", len(rows))


_COMPOSED: dict[str | None, Callable[[People, Numbering, Array, int], Array]] = {
    Kind.NAME: _name,
    Kind.EMAIL: _email,
    Kind.ADDRESS: partial(_address, "street_address", r"(.*?)\d+(\D*)"),
    "address": partial(_address, "address", r"(\D*)\d{1,3}(\D.*)"),  # longer ones may be postcodes
    Kind.COMPANY: _company,
}
