"""Invent identifiers in the pattern of letters and digits that some real ones have."""

import math
import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from synthstat.core.seeds import stream
from synthstat.core.types import Array, Rng
from synthstat.core.units import FEW
from synthstat.personal.checks import CHECKS, Check
from synthstat.personal.numbering import Numbering, hashed, is_withheld

_CLASSES = (string.digits, string.ascii_uppercase, string.ascii_lowercase)
_FINE = str.maketrans({char: kind[0] for kind in _CLASSES for char in kind})
_COARSE = str.maketrans({char: "0" for kind in _CLASSES for char in kind})
ROOM = 4  # times the real and the new values; in less room, the new would show where the real are
_MOST_TRIES = 400


@dataclass(frozen=True, repr=False)
class Taken:
    """The real values that new ones must avoid, as sorted hashes."""

    hashes: Array

    @classmethod
    def of(cls, texts: Sequence[str] | Array) -> Self:
        return cls(np.sort(hashed(texts)))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(np.unique(np.concatenate([part.hashes for part in parts])))

    def bars(self, texts: Array, secret: int) -> Array:
        """Flag the real values, and those that are withheld to hide them."""
        return self.has(texts) | is_withheld(texts, secret)

    def has(self, texts: Array) -> Array:
        return self.has_hashes(hashed(texts))

    def has_hashes(self, hashes: Array) -> Array:
        if not len(self.hashes):
            return np.zeros(len(hashes), bool)
        return self.hashes.take(np.searchsorted(self.hashes, hashes), mode="clip") == hashes


@dataclass(frozen=True)
class Pattern:
    """The characters that each place may hold, and the name of the check that values pass."""

    alphabets: tuple[str, ...]
    check: str | None = None

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """The texts have one length, and their punctuation in the same places."""
        bare = [re.sub(r"[^A-Za-z0-9]", "", text) for text in texts]
        check = next((check.name for check in CHECKS if _passes(check, bare)), None)
        return cls(tuple(map(_alphabet, zip(*texts, strict=True))), check)

    @property
    def _counted(self) -> list[int]:
        """These are the places that make a value unique, as far as 62 bits reach."""
        codes = self._random(50, stream(0))
        checked, places, size = codes.copy(), list[int](), 1
        self._complete(checked)
        for place in reversed(np.flatnonzero((codes == checked).all(axis=0)).tolist()):
            if (size := size * len(self.alphabets[place])) < 2**62:
                places.append(place)
        return places

    @property
    def size(self) -> int:
        return math.prod(len(self.alphabets[place]) for place in self._counted)

    def freed(self, size: int) -> Self:
        """Let digits such as leading zeros vary too, while there are fewer values than `size`."""
        alphabets, pattern = list(self.alphabets), self
        for place in reversed(range(1, len(alphabets))):
            if alphabets[place].isdigit() and pattern.size < size:
                alphabets[place] = string.digits
                pattern = replace(self, alphabets=tuple(alphabets))
        return pattern

    def longer(self) -> Self:
        ends = [i + 1 for i, chars in enumerate(self.alphabets) if chars.isdigit()]
        end = max(ends, default=len(self.alphabets))
        return type(self)((*self.alphabets[:end], string.digits, *self.alphabets[end:]))

    def spell(self, numbers: Array, rng: Rng) -> tuple[Array, Array]:
        """Give the value that each number below `size` stands for, and whether it is valid."""
        codes = self._random(len(numbers), rng)
        for place in self._counted:
            numbers, digits = np.divmod(numbers, len(self.alphabets[place]))
            codes[:, place] = _codes([self.alphabets[place]])[0][digits]
        is_valid = self._complete(codes)
        return codes.view(f"U{codes.shape[1]}")[:, 0].astype(object), is_valid

    def _random(self, size: int, rng: Rng) -> Array:
        return np.column_stack([rng.choice(_codes([chars])[0], size) for chars in self.alphabets])

    def _complete(self, codes: Array) -> Array:
        if not (check := next((check for check in CHECKS if check.name == self.check), None)):
            return np.ones(len(codes), bool)
        places = [i for i, chars in enumerate(self.alphabets) if chars.isalnum()]
        is_valid = check.complete(bare := codes[:, places])
        codes[:, places] = bare
        return is_valid


def _codes(texts: Sequence[str]) -> Array:
    return np.array(texts).view(np.int32).reshape(len(texts), -1)


def _passes(check: Check, bare: Sequence[str]) -> bool:
    if len(bare) < FEW or not all(re.fullmatch(check.form, text) for text in bare):
        return False
    is_valid = check.complete(checked := _codes(bare))
    return bool((is_valid & (checked == _codes(bare)).all(axis=1)).mean() >= 0.9)


def _alphabet(seen: Sequence[str]) -> str:
    """Keep to the characters that are common in a place, if those are nearly all that it has."""
    chars, counts = np.unique(seen, return_counts=True)
    if counts[counts >= FEW].sum() >= 0.95 * len(seen):
        return "".join(chars[counts >= FEW])
    whole = "".join(kind for kind in _CLASSES if set(kind) & set(seen))
    if set(seen) <= set(string.hexdigits) and whole not in _CLASSES:
        whole = "".join(char for char in whole if char in string.hexdigits)
    return whole if "0" in seen else whole.removeprefix("0")


@dataclass(frozen=True, repr=False)
class Patterns:
    """The patterns that at least a few real values have, with their shares."""

    patterns: tuple[Pattern, ...]
    shares: Array
    taken: Taken

    @classmethod
    def of(cls, sample: Sequence[str], taken: Taken) -> Self:
        for classes in (_FINE, _COARSE):
            shapes: dict[str, list[str]] = {}
            for text in filter(None, sample):
                shapes.setdefault(text.translate(classes), []).append(text)
            common = [texts for texts in shapes.values() if len(texts) >= FEW]
            if common and sum(map(len, common)) >= 0.8 * len(sample):
                common.sort(key=len, reverse=True)
                return cls(tuple(map(Pattern.of, common)), np.array([*map(len, common)]), taken)
        return cls((Pattern((*"SYN", string.digits)),), np.ones(1), taken)

    def invent(self, size: int, numbering: Numbering, rng: Rng) -> Array:
        """No two places of one numbering get the same value, even if they are drawn apart."""
        needed = ROOM * (numbering.total + len(self.taken.hashes))
        patterns = [pattern.freed(needed) for pattern in self.patterns]
        shares = self.shares * [pattern.size >= needed for pattern in patterns]
        spare = max(patterns, key=lambda pattern: len(pattern.alphabets)).longer()
        while spare.size < needed:
            spare = spare.longer()
        chosen = rng.choice(len(shares), size, p=shares / shares.sum()) if shares.any() else None
        values = np.full(size, None, object)
        for number, pattern in enumerate(patterns if chosen is not None else ()):
            self._fill(values, np.flatnonzero(chosen == number), pattern, numbering, rng)
        while len(rows := np.flatnonzero(pd.isna(values))):
            self._fill(values, rows, spare, numbering, rng)
            spare = spare.longer()
        return values

    def _fill(
        self, values: Array, rows: Array, pattern: Pattern, numbering: Numbering, rng: Rng
    ) -> None:
        half = pattern.size // 2
        for attempt in range(min(2 * half // numbering.total, _MOST_TRIES)):
            if not len(rows):
                return
            places = numbering.first + rows + attempt * numbering.total
            texts, is_good = pattern.spell(numbering.scattered(places, half), rng)
            is_good &= ~self.taken.has(texts)
            values[rows[is_good]], rows = texts[is_good], rows[~is_good]
