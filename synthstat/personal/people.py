"""The made-up names of some rows. All fields of a row share them, so an e-mail follows the name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Codec
from synthstat.core.data.grouping import first_rows
from synthstat.core.types import Array, Name, Rng
from synthstat.core.units import FEW
from synthstat.personal import headings
from synthstat.personal.recognition import Kind, Values, as_text
from synthstat.personal.words import best_locale, pool, share_female

_SEX = "sex|gender|geschlecht|sexe|sexo|sesso|plec|geslacht|female|male"
_WOMAN = re.compile(r"f|w|k|female|woman|women|girl|weiblich|femme|mujer|kobieta", re.IGNORECASE)
_MAN = re.compile(r"m|male|man|men|boy|männlich|homme|hombre|mężczyzna", re.IGNORECASE)
_SAMPLE = 2000


@dataclass(frozen=True)
class Naming:
    """How a table names people. `kinship` is the share who have their household's surname."""

    locale: str | None = None
    sex: Name = None
    women: tuple[str, ...] = ()  # the values of `sex`, as text
    men: tuple[str, ...] = ()
    kinship: float = 1.0
    has_forenames: bool = False

    @classmethod
    def of(
        cls,
        fields: Mapping[Kind, Values],
        codecs: Mapping[Name, Codec],
        locale: str | None,
        units: Array | None,
    ) -> Self:
        """`units` are the households of the rows, if they have any."""
        forenames = _words(fields.get(Kind.FORENAME) or fields.get(Kind.NAME), 0)
        surnames = _words(fields.get(Kind.SURNAME) or fields.get(Kind.NAME), -1)
        for names, part in ((surnames, "last"), (forenames, "first")):
            if locale is None and names is not None:
                best, share = best_locale(names.dropna().tolist(), part)
                locale = best if share >= 0.2 else None
        kinship = 1.0
        if surnames is not None and units is not None:
            heads = first_rows(units[:_SAMPLE])[units[:_SAMPLE]]
            is_later, codes = heads != np.arange(len(heads)), pd.factorize(surnames)[0]
            kinship = float((codes == codes[heads])[is_later].mean()) if is_later.any() else 1.0
        return cls(locale, *_sex_of(codecs, forenames), kinship, forenames is not None)


def _words(column: Values | None, place: int) -> pd.Series | None:
    """Give the first or the last word of the first rows."""
    if column is None:
        return None
    texts = column.codec.to_plain(column.codec.cells[np.arange(min(len(column.codes), _SAMPLE))])
    found = (re.findall(r"[^\W\d_]+", text) if isinstance(text, str) else [] for text in texts)
    return pd.Series([words[place] if words else None for words in found], dtype=object)


def _sex_of(
    codecs: Mapping[Name, Codec], forenames: pd.Series | None
) -> tuple[Name, tuple[str, ...], tuple[str, ...]]:
    """Go by the labels, or where those are codes, by the real forenames."""
    for name in sorted(codecs, key=lambda name: not headings.mentions(name, _SEX)):
        cells = codecs[name].cells
        sample = codecs[name].to_plain(cells[np.arange(min(len(cells), _SAMPLE))]).dropna()
        if not 2 <= sample.nunique() <= FEW:
            continue
        sample, is_named = sample.map(as_text).astype(object), headings.mentions(name, _SEX)
        labels = sorted(set(sample))
        women, men = ([text for text in labels if form.fullmatch(text)] for form in (_WOMAN, _MAN))
        if women and men and (is_named or len(labels) == 2):
            return name, tuple(women), tuple(men)
        if is_named and forenames is not None:
            named = (forenames[sample.index[sample == text]].dropna().tolist() for text in labels)
            shares = pd.Series(list(map(share_female, named)), labels, dtype=float)
            return name, tuple(shares.index[shares > 0.7]), tuple(shares.index[shares < 0.3])
    return None, (), ()


class People:
    """Some rows with their other `columns`. `parents` are their rows among the people `above`."""

    def __init__(
        self,
        naming: Naming,
        columns: Mapping[Name, pd.Series],
        size: int,
        rng: Rng,
        above: "tuple[People, Array] | None" = None,
    ) -> None:
        self.naming, self.size, self.rng = naming, size, rng
        self._columns, self._above = columns, above

    def others(self) -> "People":
        """Give as many people who have nothing to do with these."""
        return People(self.naming, {}, self.size, self.rng)

    def pick(self, kind: str, size: int) -> Array:
        return self.rng.choice(np.array(pool(kind, self.naming.locale), object), size)

    @cached_property
    def _is_woman(self) -> Array:
        naming, chances = self.naming, np.full(self.size, 0.5)
        if naming.sex in self._columns:
            codes, labels = pd.factorize(self._columns[naming.sex])
            known = dict.fromkeys(naming.women, 1.0) | dict.fromkeys(naming.men, 0.0)
            chances = np.array([*(known.get(as_text(label), 0.5) for label in labels), 0.5])[codes]
        return self.rng.random(self.size) < chances

    def new_forenames(self, rows: Array) -> Array:
        women, men = (self.pick(f"first_name_{sex}", len(rows)) for sex in ("female", "male"))
        return np.where(self._is_woman[rows], women, men)

    @cached_property
    def forenames(self) -> Array:
        if self._above and self._above[0].naming.has_forenames and not self.naming.has_forenames:
            return self._above[0].forenames[self._above[1]]
        return self.new_forenames(np.arange(self.size))

    @cached_property
    def surnames(self) -> Array:
        own = self.pick("last_name", self.size)
        if not self._above:
            return own
        above, parents = self._above
        is_kin = self.rng.random(self.size) < self.naming.kinship
        is_kin |= np.diff(parents, prepend=-1) != 0  # the first member gives the name
        return np.where(is_kin, above.surnames[parents], own)
