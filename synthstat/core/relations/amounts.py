"""A column of numbers or dates as the search for equations sees it, and a test of one equation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from synthstat.core.binning import entropy
from synthstat.core.data.codecs import Cells, Codec, Kind, Numbers, Times
from synthstat.core.data.grouping import EVIDENCE
from synthstat.core.expressions import Expression
from synthstat.core.expressions.parser import MOST_CHARACTERS
from synthstat.core.expressions.spelling import spelt_name
from synthstat.core.types import Array, Name

SCREENING_ROWS = 2000
_MOST_EXCEPTIONS = 0.05  # as a share of those that chance would give
_LARGEST = 1e100  # squares must not overflow


def some_rows(size: int, most: int = SCREENING_ROWS) -> Array:
    """Choose rows at random, but the same ones every time."""
    return np.random.default_rng(0).choice(size, min(size, most), replace=False)


def is_no_accident(exceptions: float, by_chance: float) -> bool:
    """A relation is real if unrelated columns would break it often, and far more often."""
    return by_chance >= EVIDENCE and exceptions <= _MOST_EXCEPTIONS * by_chance


class Amount:
    """Dates and durations count in days. The missing `codes` count as gaps."""

    def __init__(self, name: Name, codec: Numbers | Times, codes: Sequence[object]) -> None:
        self.name, self.text, self.codec, self.codes = name, spelt_name(name), codec, list(codes)
        self.is_date, self.size = codec.kind is Kind.DATE, len(codec.cells)
        self._unit = codec.ticks_per("D") if isinstance(codec, Times) else 1
        is_single = isinstance(codec, Numbers) and codec.numpy_dtype == np.float32
        self.noise = 3e-7 if is_single else 1e-13  # how far storing a number moves it, relatively
        self._gaps = codec.cells.missing
        if codes:
            cells, unfit = codec.convert(pd.Series(self.codes, dtype=object).dropna())
            self._gaps = self._gaps | np.isin(codec.cells.values, cells.values[~unfit])
        self.has_gaps = bool(self._gaps.any())

    def at(self, rows: Array | slice) -> Array:
        """Give the values in some rows, with NaN for a gap."""
        return np.where(self._gaps[rows], np.nan, self.codec.cells.values[rows] / self._unit)

    def operand(self, rows: Array) -> pd.Series:
        return self.codec.operand(Cells(self.codec.cells.values[rows], self._gaps[rows]))

    @property
    def step(self) -> float:
        """This is the precision of the values, or 0 if they have no visible limit."""
        return self.codec.step / self._unit

    @cached_property
    def entropy(self) -> float:
        """This is high for a total or a ratio, which lacks the heaps and limits of its inputs."""
        values = self.at(some_rows(self.size))
        values = values[~np.isnan(values)]
        return entropy(values, self.step or 1e-9 * float(np.ptp(values)) or 1.0)


def amounts_of(
    codecs: Mapping[Name, Codec], cont_na: Mapping[Name, Sequence[object]]
) -> list[Amount]:
    """Pick out the numbers and dates."""
    return [
        Amount(name, codec, cont_na.get(name, ()))
        for name, codec in codecs.items()
        if isinstance(codec, Numbers | Times)
        and -_LARGEST < codec.cells.values.min() <= codec.cells.values.max() < _LARGEST
    ]


def most_derived_first(amounts: Iterable[Amount]) -> list[Amount]:
    """Order the columns of an equation by how little is lost if each is computed from the others.

    They come in the order of the table, in which a later one wins a close contest.
    """
    ranked = sorted(enumerate(amounts), key=lambda pair: -pair[1].entropy - 0.03 * pair[0] ** 0.5)
    return [amount for _, amount in ranked]


@dataclass(frozen=True, repr=False)
class Equation:
    """The `result` equals the `formula` of the `inputs` in all but `exceptions` of the `rows`.

    Only rows in which both sides are known count. `by_chance` is the number of exceptions that
    there would be if the result were shuffled.
    """

    result: Amount
    formula: str
    inputs: tuple[Amount, ...]
    rows: int
    exceptions: int
    by_chance: int
    reads_gaps: bool = False  # whether the formula itself deals with gaps and codes

    @property
    def holds(self) -> bool:
        return is_no_accident(self.exceptions, self.by_chance)


def tried(
    result: Amount, formula: str, inputs: Sequence[Amount], slack: float = 0.0
) -> Equation | None:
    """Give the equation if it holds to within `slack`, first on some rows and then on all."""
    if len(formula) > MOST_CHARACTERS // 2:
        return None
    expression = Expression(f"{result.text} - ({formula})")
    equation, members = None, (result, *inputs)
    for most in sorted({min(result.size, 5 * SCREENING_ROWS), result.size}):
        rows = some_rows(result.size, most) if most < result.size else np.arange(most)
        operands = {amount.name: amount.operand(rows) for amount in members}
        errors = expression.evaluate(operands, most).to_numpy(float, na_value=np.nan)
        rows, errors = rows[~np.isnan(errors)], errors[~np.isnan(errors)]
        real = result.at(rows)
        limit = slack + noise_in(members, rows)
        shuffled = errors - real + np.random.default_rng(0).permutation(real)
        wrong, by_chance = (int(np.count_nonzero(np.abs(e) > limit)) for e in (errors, shuffled))
        equation = Equation(result, formula, tuple(inputs), len(rows), wrong, by_chance)
        if not equation.holds:
            return None
    return equation


def noise_in(amounts: Iterable[Amount], rows: Array | slice) -> Array:
    """Give, for each row, the error that storing these numbers may bring into an equation."""
    return np.asarray(sum(a.noise * np.abs(np.nan_to_num(a.at(rows))) for a in amounts))
