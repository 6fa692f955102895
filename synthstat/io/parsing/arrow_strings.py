"""Tests on whole columns of text, which run in Arrow and do no more work than they must."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthstat.core.types import Array

Texts: TypeAlias = pa.ChunkedArray

HEAD = 500  # enough to rule most things out
SAMPLE = 20_000  # enough to tell shares
ANY_BYTE = range(256)


def as_texts(values: object) -> Texts:
    return pa.chunked_array([pa.array(values, pa.string())])


def matches(texts: Texts, pattern: str) -> Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$").to_numpy()


def all_match(texts: Texts, pattern: str) -> bool:
    return bool(matches(texts[:HEAD], pattern).all() and matches(texts[HEAD:], pattern).all())


def rewritten(texts: Texts, pattern: str, replacement: str) -> Texts:
    return pc.replace_substring_regex(texts, pattern, replacement)


def only(texts: Texts, wanted: Array) -> Texts:
    return texts if wanted.all() else texts.filter(pa.array(wanted))


def byte_range(texts: Texts) -> range:
    """Every byte of the texts lies in it, which rules out many searches at almost no cost."""
    stored = [np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in texts.chunks]
    ends = [int(end) for part in stored if len(part) for end in (part.min(), part.max())]
    return range(min(ends), max(ends) + 1) if ends else range(0)


def cleaned(texts: Texts) -> Texts:
    """Without stray spaces, and with one encoding for each accented letter."""
    return cleaned_with_range(texts)[0]


def cleaned_with_range(texts: Texts) -> tuple[Texts, range]:
    found = byte_range(texts)
    if found.stop > 128:
        texts = pc.replace_substring(normalised(texts, "NFC"), "\N{NO-BREAK SPACE}", " ")
        return pc.utf8_trim_whitespace(texts), ANY_BYTE
    return pc.utf8_trim_whitespace(texts) if found.start <= ord(" ") else texts, found


def among(texts: Texts, wanted: Sequence[str], bytes_used: range = ANY_BYTE) -> Array:
    possible = [text for text in wanted if all(byte in bytes_used for byte in text.encode())]
    if len(possible) == 1:
        return pc.equal(texts, possible[0]).to_numpy()
    return pc.is_in(texts, pa.array(possible, pa.string())).to_numpy()


def distinct(cells: Texts) -> tuple[Texts, Array | None]:
    """The distinct texts and each cell's place among them; or the cells, if few of them recur."""
    sample = cells[:SAMPLE].unique()
    if not len(cells) or len(sample) > SAMPLE / 2:
        return cells, None
    if set(pc.binary_length(sample).unique().to_pylist()) == {1}:
        with suppress(pa.ArrowInvalid):  # a later cell has another length
            # Most survey codes are one byte, and as numbers those need no hashing.
            letters = [chunk.view(pa.uint8()) for chunk in cells.cast(pa.binary(1)).chunks]
            found, positions = _encoded(pa.chunked_array(letters))
            return as_texts(list(map(chr, found.to_pylist()))), positions
    return _encoded(cells)


def _encoded(values: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Array]:
    chunks = values.dictionary_encode().chunks
    positions = np.concatenate([chunk.indices.to_numpy() for chunk in chunks], dtype=np.intp)
    return pa.chunked_array([chunks[-1].dictionary]), positions


def normalised(texts: Texts, form: str) -> Texts:
    return as_texts(texts.to_pandas().astype(object).str.normalize(form)) if len(texts) else texts
