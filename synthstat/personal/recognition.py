"""Tell what kind of personal field a column is, from its name and the form and rarity of values."""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Codec, Labels, Numbers, codec_for
from synthstat.core.data.dtypes import without_categories
from synthstat.core.data.spelling import Amounts, Spelling, spelling_of
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name
from synthstat.core.units import FEW, MANY
from synthstat.personal import headings
from synthstat.personal.words import best_locale


class Kind(StrEnum):
    """The kinds of field. Those that Faker has go by its names."""

    FORENAME = "first_name"
    SURNAME = "last_name"
    NAME = "name"
    EMAIL = "email"
    PHONE = "phone_number"
    ADDRESS = "street_address"
    COMPANY = "company"
    IBAN = "iban"
    NATIONAL_NUMBER = "ssn"
    POSTCODE = "postcode"
    CODE = "code"  # any other identifier
    TEXT = "text"

    @property
    def marks_a_unit(self) -> bool:
        """Rows with the same value are of one unit. Strangers may share a name or a postcode."""
        return self in (Kind.EMAIL, Kind.PHONE, Kind.IBAN, Kind.NATIONAL_NUMBER, Kind.CODE)


class Finding(NamedTuple):
    """A column that is not `plain` is an identifier only by a guess that may well be wrong."""

    kind: Kind
    is_plain: bool = True


POSTCODE = r"[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d"
TELLTALE = {  # forms that give an identifier away, however few values have them
    Kind.EMAIL: r"[^@\s]+@[^@\s]+\.[A-Za-z]{2,}",
    Kind.IBAN: r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?",
    Kind.NATIONAL_NUMBER: r"[A-Z]{2}(?: ?\d\d){3} ?[A-D]|\d{3}-\d\d-\d{4}",
    Kind.PHONE: r"(?:\+|\(?0)(?:[ ()-]{0,2}\d){9,14}",
    Kind.CODE: r"(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})",
}
_PLACEHOLDER = re.compile(
    r"\W*(|none|null|nil|na|n/a|n\.a\.|nan|missing|unknown|refused|withheld|declined|anonymous|anon|"
    r"redacted|other|tbc|x+|not? \w+( \w+)?|do(n't| not) know|0+|9{3,}|(\d)\3{5,}|-\d{1,3})\W*",
    re.IGNORECASE,
)
_HEADINGS = {
    Kind.FORENAME: r"(first|given|christian|middle) ?names?|forenames?|fname|vorname|prenom|imie",
    Kind.SURNAME: r"(last|family|maiden) ?name|surname|lname|nachname|nazwisko|apellidos?",
    Kind.COMPANY: r"(company|employer|firm|business|organi[sz]ation|enterprise)( ?name)?$",
    Kind.ADDRESS: r"address|addr|street|adresse|strasse",
    Kind.PHONE: r"phone|telephone|tel|mobile|fax",
    Kind.POSTCODE: r"post(al)? ?code|zip( ?code)?|plz",
}
_LEGAL_FORM = r".*\b(Ltd|Limited|PLC|plc|LLC|LLP|Inc|Corp|GmbH|AG|S\.?A|SARL|B\.?V|Sons|Group)\.?"
_STREET = (
    r"(?i)(?=.*\d).*(\b(street|st|road|rd|avenue|ave|lane|drive|close|way|court|place|rue|via|"
    r"calle|ul|flat|apt|suite)\b|stra(ss|ß)e|str\.|weg\b|straat).*"
)
_PERSON = r"[^\W\d_a-z][^\W\d_]*([-'’., ]{1,2}[^\W\d_]+){0,4}\.?"  # noqa: RUF001
_PERIOD_OR_RANGE = r"(19|20)\d\d\W?[A-Z]?\d\d?|\D{0,2}\d+ ?(-|to) ?\D?\d*[09]"

_SAMPLE = 500
_MANY_VALUES = 20
_SMALL_GROUP = 60  # rows
_NEARLY_UNIQUE = 0.9


def recognise(column: pd.Series) -> Finding | None:
    """Say what kind of personal field a named column is, if it is one."""
    return Values(column.name, codec_for(column)).finding()


def is_named_like_postcode(name: Name) -> bool:
    return headings.mentions(name, _HEADINGS[Kind.POSTCODE])


def is_placeholder(value: object) -> bool:
    """A placeholder, such as "none" or 999999999, stands where someone has no value."""
    return bool(_PLACEHOLDER.fullmatch(as_text(value)))


def as_text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def share_matching(form: str, texts: Sequence[str]) -> float:
    return sum(bool(re.fullmatch(form, text, re.DOTALL)) for text in texts) / max(len(texts), 1)


class Values:
    """The distinct values of a column, with the rows that have each.

    `codes` numbers each row's value among the `levels`, and is -1 for a gap.
    """

    def __init__(self, name: Name, codec: Codec) -> None:
        dtype, self.name = codec.plain_dtype, name
        self.is_declared = isinstance(dtype, pd.CategoricalDtype)
        if self.is_declared and dtype.categories.dtype.kind in "iuf":
            codec = codec_for(without_categories(codec.decode(codec.cells)))
        self.codec = codec

    @cached_property
    def _coded(self) -> tuple[Array, pd.Series]:
        cells = self.codec.cells
        if isinstance(self.codec, Labels):
            return cells.values - cells.missing, pd.Series(self.codec.levels)
        codes, levels = pd.factorize(cells.values)
        return np.where(cells.missing, -1, codes.astype(np.int32, copy=False)), pd.Series(levels)

    @property
    def codes(self) -> Array:
        return self._coded[0]

    @property
    def levels(self) -> pd.Series:
        return self._coded[1]

    @cached_property
    def rows(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    @cached_property
    def is_own(self) -> Array:
        """This flags the levels that occur and are no placeholders."""
        is_own = self.rows > 0
        commonest = np.argsort(-self.rows, kind="stable")[:100]
        is_own[commonest] &= ~np.fromiter(map(is_placeholder, self.levels.array[commonest]), bool)
        return is_own

    @cached_property
    def is_unlike_the_rest(self) -> Array:
        """This flags common words among rare codes, such as "by post" among e-mail addresses."""
        flags = self.is_own & (self.rows >= MANY * np.median(self.rows[self.is_own]))
        flags[flags] = [not re.search(r"[\d@]", as_text(v)) for v in self.levels[flags].tolist()]
        return flags

    def sample(self, flags: Array, size: int = _SAMPLE) -> list[str]:
        """Spell some of the flagged levels."""
        chosen = np.flatnonzero(flags)
        chosen = chosen if len(chosen) <= size else stream(0).choice(chosen, size, replace=False)
        return list(map(as_text, self.levels.iloc[chosen].tolist()))

    def spelling(self) -> Spelling | None:
        """Find how a column of text spells numbers or dates, if it has too many to be labels."""
        is_varied = isinstance(self.codec, Labels) and self.is_own.sum() >= _MANY_VALUES
        if not is_varied or headings.is_named_like_class(self.name):
            return None
        rare = self.rows[self.rows < FEW].sum() / self.rows.sum()
        spelling = spelling_of(sample := self.sample(self.is_own)) if rare >= 0.05 else None
        # Whole numbers that somebody has made text of, with nothing else among them, are codes.
        are_codes = self.is_declared or (
            spelling and self.is_own.all() and all(map(str.isdigit, sample))
        )
        return None if are_codes and rare < 0.5 else spelling

    def finding(self) -> Finding | None:
        if isinstance(self.codec, Labels):
            return self._of_text() if self.is_own.any() else None
        if not isinstance(self.codec, Numbers):
            return None
        values = self.codec.cells.values[~self.codec.cells.missing]
        if len(values) < FEW or not _are_whole(values[:100]):
            is_key = headings.words_of(self.name)[-2:] in (["record", "key"], ["rkey"])
            return Finding(Kind.CODE, False) if is_key else None
        return self._of_numbers(values) if _are_whole(values) else None

    def _of_numbers(self, values: Array) -> Finding | None:
        """`values` are whole, and are those of the rows in order."""
        name, is_named = self.name, headings.is_named_like_id(self.name)
        is_measured = headings.is_named_like_amount(name) or headings.is_named_like_time(name)
        is_postcode = is_named_like_postcode(name)
        if is_named or is_postcode or self.is_declared or values.max() >= 10**6:
            if is_postcode:
                return Finding(Kind.POSTCODE, False) if self._is_sparse() else None
            rarity = _Rarity(self.rows[self.is_own])
            is_class = headings.is_named_like_class(name) and not rarity.is_unique
            own = self.levels.to_numpy()[self.is_own]
            if rarity.distinct < FEW or is_class:
                return None
            is_sure = headings.is_named_like_id(name, for_sure=True)
            is_rare = rarity.is_unique or rarity.is_in_small_groups
            if is_rare and (is_sure or not is_measured) and _are_long_codes(own):
                return Finding(Kind.CODE, is_named or np.median(own) >= 10**8)
            if (is_sure and is_rare) or (rarity.is_unique and (is_named or self.is_declared)):
                return Finding(Kind.CODE, False) if is_sure or not is_measured else None
        return Finding(Kind.CODE, False) if not is_measured and _count_rows(values) else None

    def _is_sparse(self) -> bool:
        """Values that many rows share are labels like any others."""
        rarity = _Rarity(self.rows[self.is_own])
        return rarity.distinct >= _MANY_VALUES and rarity.is_in_small_groups

    def _of_text(self) -> Finding | None:
        name, texts = self.name, self.sample(self.is_own)
        rarity, least = _Rarity(self.rows[self.is_own]), 0.5 if len(texts) < 3 else 0.6
        for kind, form in TELLTALE.items():
            if share_matching(form, texts) >= least:
                return Finding(kind)
        if rarity.distinct < FEW:
            return None
        has_digits = share_matching(r".*\d.*", texts) >= 0.8
        is_postal = is_named_like_postcode(name) and has_digits
        if is_postal or share_matching(POSTCODE, texts) >= 0.8:
            return Finding(Kind.POSTCODE, False) if self._is_sparse() else None
        if headings.mentions(name, _HEADINGS[Kind.PHONE]) and share_matching(
            r"(\D*\d){7}.*", texts
        ):
            return Finding(Kind.PHONE)
        if has_digits and (spelling := spelling_of(texts)):
            is_rare = rarity.is_unique or rarity.is_in_small_groups
            return self._of_spelt(spelling) if is_rare else None
        if named := self._of_words(texts, rarity):
            return Finding(named, named is not Kind.COMPANY)
        return self._of_codes(texts) or self._of_prose(rarity)

    def _of_spelt(self, spelling: Spelling) -> Finding | None:
        """Bare whole numbers are judged as numbers are."""
        if spelling != Amounts("", "", "", "."):
            return None
        values = spelling.read(self.levels.astype(object).map(str)).to_numpy()
        numbers = pd.Series(np.append(values, np.nan)[self.codes])
        return Values(self.name, codec_for(numbers)).finding()

    def _of_words(self, texts: Sequence[str], rarity: "_Rarity") -> Kind | None:
        def is_named(kind: Kind) -> bool:
            return headings.mentions(self.name, _HEADINGS[kind])

        is_rare = rarity.is_unique or self._is_sparse()
        has_words = share_matching(r".*[^\W\d]{3}.*", texts) >= 0.8
        if has_words and share_matching(r"\D+", texts) >= 0.8:
            for kind in filter(is_named, (Kind.FORENAME, Kind.SURNAME)):
                return kind
        has_spaces = share_matching(r".+ .+", texts) >= 0.5
        is_street = is_named(Kind.ADDRESS) and has_spaces
        if is_rare and has_words and (is_street or share_matching(_STREET, texts) >= 0.6):
            return Kind.ADDRESS if is_street or share_matching("[A-Z\\d].*", texts) > 0.8 else None
        is_firm = is_named(Kind.COMPANY) and share_matching(r"\D+", texts) >= 0.5
        if is_rare and has_words and (is_firm or share_matching(_LEGAL_FORM, texts) >= 0.4):
            return Kind.COMPANY
        says_name = headings.mentions(self.name, "name|fullname")
        if headings.is_named_like_class(self.name) or share_matching(_PERSON, texts) < 0.8:
            return None
        if rarity.distinct < _MANY_VALUES and not says_name:
            return None
        words = [re.findall(r"[^\W\d_]+", text) for text in texts]
        least = 0.25 if says_name else 0.6
        forenames = best_locale([w for one in words for w in one[: 1 + has_spaces]], "first")[1]
        surnames = best_locale([one[-1] for one in words if one], "last")[1]
        if has_spaces:
            is_known = 2 * forenames >= least and (says_name or surnames >= least / 2)
            return Kind.NAME if is_known or (says_name and rarity.is_unique) else None
        if max(forenames, surnames) >= least:
            return Kind.FORENAME if forenames >= surnames else Kind.SURNAME
        return None

    def _of_codes(self, texts: Sequence[str]) -> Finding | None:
        name, labels = self.name, self.is_unlike_the_rest
        if labels.sum() > 1 or share_matching(r".*[^\W\d]{3}\S* \S*[^\W\d]{2}.*", texts) >= 0.3:
            return None
        rarity = _Rarity(self.rows[self.is_own & ~labels])  # one label is a placeholder
        is_named = headings.is_named_like_id(name, for_sure=True)
        is_long = share_matching(r"(\D*\d){5}.*|(?=.*\d).{7,}", texts) >= 0.8
        is_class = headings.is_named_like_class(name) or headings.is_named_like_time(name)
        if rarity.is_unique:
            return Finding(Kind.CODE, is_named or (is_long and not is_class))
        if (
            is_class
            or not rarity.is_in_small_groups
            or share_matching(_PERIOD_OR_RANGE, texts) > 0.8
        ):
            return None
        is_numbered = share_matching(r".*\d.*", texts) >= 0.8
        if is_named or is_long or rarity.is_even or (is_numbered and rarity.typical <= 2):
            return Finding(Kind.CODE, is_named and is_long)
        return None

    def _of_prose(self, rarity: "_Rarity") -> Finding | None:
        """A declared category is free text only if many of its rows are alone in their level."""
        rows = self.rows[self.is_own]
        least = (0.2 if self.is_declared else 0.02) * rows.sum()
        one_offs = self.sample(self.is_own & (self.rows < FEW))
        has_words = share_matching(r".*[^\W\d]{3}\S* .*|\D+", one_offs) >= 0.5
        is_prose = has_words and len(one_offs) >= MANY and rows[rows < FEW].sum() >= least
        return Finding(Kind.TEXT, False) if is_prose or rarity.is_unique else None


class _Rarity:
    """How many rows have each of some values. `typical` is that number for the median row."""

    def __init__(self, rows: Array) -> None:
        sizes, counts = np.unique(np.append(0, rows), return_counts=True)
        self.distinct, reached = len(rows), (sizes * counts).cumsum()
        self.typical = int(sizes[np.searchsorted(reached, reached[-1] / 2)])
        alone = np.count_nonzero(rows == 1)
        self.is_unique = self.distinct >= FEW and alone >= (2 * _NEARLY_UNIQUE - 1) * reached[-1]
        self.is_even = self.distinct >= 100 and counts.max() >= 0.8 * self.distinct
        self.is_in_small_groups = self.is_even or (
            self.distinct >= _MANY_VALUES and self.typical <= _SMALL_GROUP
        )


def _are_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or bool((np.rint(values) == values).all())


def _are_long_codes(distinct: Array) -> bool:
    """Codes are of one length and not round. Amounts also crowd round their median."""
    values = distinct.astype(float)
    low, lower, median, upper, high = np.quantile(values, [0.01, 0.25, 0.5, 0.75, 0.99])
    if median < 10**6 or low < 0 or (distinct % 10 == 0).mean() > 0.5:
        return False
    if low > 18_000_000 and high < 22_000_000 and (values % 100 <= 31).all():  # dates
        return False
    lengths = np.bincount(np.log10(values.clip(min=1)).astype(int))
    is_flat = upper - lower >= 0.4 * (high - low)
    return bool(lengths.max() >= 0.8 * len(values) and (is_flat or median >= 10**8))


def _count_rows(values: Array) -> bool:
    """Row numbers rise or fall all the way, mostly by one. Years are no such numbers."""
    ordered = values if values[0] < values[-1] else values[::-1]
    if not (ordered[1:] > ordered[:-1]).all() or (ordered[0] >= 1500 and ordered[-1] <= 2200):
        return False
    by_one = (np.diff(ordered) == 1).mean()
    return bool(by_one == 1 or (by_one >= 0.5 and len(values) >= MANY))
