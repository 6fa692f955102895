"""Find questions that some people skip, and codes that nest in others."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from synthstat.checking.finding import Finding, in_rows
from synthstat.core.data.codecs import Cells, Codec, Labels, Numbers
from synthstat.core.expressions import Expression
from synthstat.core.expressions.spelling import spelt_name, spelt_test, spelt_value
from synthstat.core.relations.amounts import is_no_accident, some_rows
from synthstat.core.types import Array, Name
from synthstat.core.units import MANY
from synthstat.personal.recognition import is_placeholder
from synthstat.rules import Fixed

_ROWS = 5000
_FEW_VALUES = 30
_NEARLY_ALL = 0.99


class Coded:
    """A column's values in a sample of the rows, numbered in order. A gap is the last."""

    def __init__(self, name: Name, codec: Codec, rows: Array | None = None) -> None:
        self.name, self.codec = name, codec
        cells = codec.cells if rows is None else codec.cells[rows]
        cells = cells[some_rows(len(cells), _ROWS)]
        distinct, self.codes = np.unique(cells.values, return_inverse=True)
        self.codes[cells.missing] = len(distinct)
        self.counts = np.bincount(self.codes, minlength=len(distinct) + 1)
        self._distinct = distinct

    def values(self, codes: Sequence[int] | Array) -> list[object]:
        known = [code for code in codes if code < len(self._distinct)]
        cells = Cells(self._distinct[known], np.zeros(len(known), bool))
        return [*self.codec.to_plain(cells).tolist(), *[None] * (len(codes) - len(known))]


def find_skips(
    columns: Sequence[Coded], cont_na: Mapping[Name, Sequence[object]]
) -> Iterator[Finding]:
    """Each column gets the condition on an earlier one that explains most of its blanks."""
    for position, column in enumerate(columns):
        common = np.flatnonzero(column.counts >= MANY)[-_FEW_VALUES:]
        for code, blank in zip(common, column.values(common), strict=True):
            is_label = isinstance(blank, str) and blank != "0"
            is_label = is_label and (blank == "N" or is_placeholder(blank))
            if not (blank is None or is_label or blank in cont_na.get(column.name, ())):
                continue
            is_blank = column.codes == code
            found = filter(None, (_condition(other, is_blank) for other in columns[:position]))
            if best := max(found, key=lambda one: one[0], default=None):
                yield from _skip(column, blank, *best[1:])


def _condition(driver: Coded, is_blank: Array) -> tuple[int, Coded, str] | None:
    """Give the rows, and the values of the `driver`, that nearly all have a blank."""
    counts, blanks = driver.counts, np.bincount(driver.codes, is_blank, len(driver.counts))
    if isinstance(driver.codec, Numbers) and len(counts) > _FEW_VALUES:
        is_filled = blanks[:-1] < _NEARLY_ALL * counts[:-1]
        low, high = int(is_filled.argmax()), len(is_filled) - 1 - int(is_filled[::-1].argmax())
        is_low = counts[:low].sum() >= counts[high + 1 : -1].sum()
        codes, limit = (
            (np.arange(low), low) if is_low else (np.arange(high + 1, len(is_filled)), high)
        )
        if counts[limit] < MANY:  # it would be one person's value
            return None
        sign, value = "<" if is_low else ">", spelt_value(driver.values([limit])[0])
        text = f"{spelt_name(driver.name)} {sign} {value}"
    elif isinstance(driver.codec, Labels | Numbers):
        codes = np.flatnonzero((counts >= MANY) & (blanks >= _NEARLY_ALL * counts))
        if not 0 < len(codes) <= _FEW_VALUES:
            return None
        text = spelt_test(driver.name, driver.values(codes))
    else:
        return None
    rows = int(counts[codes].sum())
    is_real = is_no_accident(rows - blanks[codes].sum(), rows * (1 - is_blank.mean()))
    return (rows, driver, text) if is_real and rows >= is_blank.sum() / 5 else None


def _skip(column: Coded, blank: object, driver: Coded, when: str) -> Iterator[Finding]:
    rule, size = Fixed(column.name, blank, when=when), len(column.codec.cells)
    operands = {one.name: one.codec.operand(one.codec.cells) for one in (column, driver)}
    rows = int(Expression(when).test(operands, size)[0].sum())
    exceptions = int(rule.judge(operands, size).broken.sum())
    if exceptions <= (1 - _NEARLY_ALL) * rows:
        what = "missing" if blank is None else repr(blank)
        evidence = f"It is {what} {in_rows(exceptions, rows)} where {when}."
        yield Finding(column.name, "skip pattern", evidence, repr(rule), not exceptions, rule)


def find_nesting(columns: Sequence[Coded]) -> Iterator[Finding]:
    """Find finer codes, such as districts, each of which nearly always has one coarser code."""
    coded = [c for c in columns if isinstance(c.codec, Labels | Numbers) and len(c.counts) > 2]
    coded = [c for c in coded if 5 * len(c.counts) <= len(c.codes) and _is_whole(c.codec)]
    for fine in coded:
        lead = np.zeros(len(fine.counts), np.int64)
        lead[fine.codes] = np.arange(len(fine.codes))
        for coarse in (other for other in coded if len(other.counts) < len(fine.counts)):
            known = (fine.codes < len(fine.counts) - 1) & (coarse.codes < len(coarse.counts) - 1)
            shares = np.bincount(coarse.codes[known]) / max(known.sum(), 1)
            by_chance = (known.sum() - len(fine.counts)) * (1 - shares @ shares)
            if ((coarse.codes != coarse.codes[lead[fine.codes]]) & known).sum() > 0.2 * by_chance:
                continue
            cells = {i: one.codec.cells for i, one in enumerate((fine, coarse))}
            pairs = pd.DataFrame({i: c.values for i, c in cells.items()})
            counts = pairs[~cells[0].missing & ~cells[1].missing].value_counts()
            rows, exceptions = (
                int(counts.sum()),
                int(counts.sum() - counts.groupby(level=0).max().sum()),
            )
            if is_no_accident(5 * exceptions * len(fine.codes) / len(pairs), by_chance):
                evidence = f"It follows from {fine.name!r} {in_rows(exceptions, rows)}."
                action = "correct the exceptions" if exceptions else "kept unasked"
                yield Finding(coarse.name, "nested codes", evidence, action, not exceptions)


def _is_whole(codec: Codec) -> bool:
    return not isinstance(codec, Numbers) or codec.step >= 1
