"""Find the columns that are sums or differences of others, in all or nearly all rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from synthstat.core.expressions.spelling import spelt_test, spelt_value
from synthstat.core.relations.amounts import (
    Amount,
    Equation,
    most_derived_first,
    noise_in,
    some_rows,
    tried,
)
from synthstat.core.relations.linear import MOST_TERMS, Combination, search
from synthstat.core.types import Array

Signs = dict[Amount, int]  # the columns times their signs add up to a constant

_WRONG_ROWS = 200  # that are searched for a lacking part


def find_sums(amounts: Sequence[Amount]) -> list[Equation]:
    """Find sums of at least two inputs. Each has a result of its own, and none run in a circle."""
    if len(amounts) < 3:
        return []
    found, rows = list[Equation](), some_rows(amounts[0].size)
    values, is_free = np.array([a.at(rows) for a in amounts]), np.ones(len(amounts), bool)

    def settle(combination: Combination) -> int | None:
        whole = np.rint(combination.coefficients)
        if np.abs(combination.coefficients - whole).max() > 0.1 or np.abs(whole).max() != 1:
            return None
        signs = {amounts[combination.target]: -1}
        signs |= {amounts[i]: int(s) for i, s in zip(combination.inputs, whole, strict=True) if s}
        free = [amount for amount, flag in zip(amounts, is_free, strict=True) if flag]
        if best := min(_equations(signs, free), key=lambda e: e.exceptions, default=None):
            found.append(best)
        return amounts.index(best.result) if best else None

    for zeros in (False, True) if np.isnan(values).any() else (False,):
        search(values, is_free, settle, zeros)
    return found


def _equations(signs: Signs, free: Sequence[Amount]) -> Iterator[Equation]:
    """Read a gap in a part as 0, as a spreadsheet does, and then as leaving the sum unknown."""
    for zeros in (True, False) if any(amount.has_gaps for amount in free) else (False,):
        whole, constant = _completed(signs, free, zeros)
        if len(whole) < 3 or np.isnan(constant):
            continue
        result = most_derived_first(amount for amount in free if amount in whole)[0]
        terms = {a: -whole[result] * whole[a] for a in free if a in whole and a is not result}
        formula = _formula(result, terms, whole[result] * constant, zeros)
        if formula and (equation := tried(result, formula, list(terms))):
            yield replace(equation, reads_gaps=zeros)


def _completed(signs: Signs, free: Sequence[Amount], zeros: bool) -> tuple[Signs, float]:
    """Add the parts that so few rows have that the search took them for errors."""
    signs, (first, *_) = dict(signs), signs

    def values(amount: Amount, rows: Array | slice) -> Array:
        is_filled = zeros and not amount.is_date and amount is not first
        return np.nan_to_num(amount.at(rows)) if is_filled else amount.at(rows)

    sample = some_rows(first.size)
    errors = np.asarray(sum(sign * values(a, slice(None)) for a, sign in signs.items()))
    if np.isnan(errors[sample]).all():
        return signs, np.nan
    noise = noise_in(signs, slice(None))
    constant = _tidy(float(np.nanmedian(errors[sample])), float(np.median(noise[sample])))
    errors -= constant
    while len(signs) < MOST_TERMS and len(wrong := np.flatnonzero(np.abs(errors) > noise)):
        rows = np.union1d(wrong[some_rows(len(wrong), _WRONG_ROWS)], sample)
        limit, left = 2 * noise[rows], errors[rows]
        right = {
            (amount, sign): np.count_nonzero(np.abs(left + sign * values(amount, rows)) <= limit)
            for amount in free
            if amount not in signs and not amount.is_date
            for sign in (1, -1)
        }
        if max(right.values(), default=0) <= np.count_nonzero(np.abs(left) <= limit):
            break
        amount, signs[amount] = max(right, key=right.__getitem__)
        errors += signs[amount] * values(amount, slice(None))
        noise = noise + noise_in([amount], slice(None))
    return signs, constant


def _tidy(number: float, noise: float) -> float:
    """Give the shortest decimal that is within the noise of a number."""
    rounded = (round(number, decimals) for decimals in range(16))
    return next((short for short in rounded if abs(short - number) <= noise), number)


def _formula(result: Amount, terms: Signs, constant: float, zeros: bool) -> str | None:
    """Write a sum, unless it makes no sense, as a sum of two dates does not."""
    dates = sorted((a for a in terms if a.is_date), key=lambda amount: -terms[amount])
    if [terms[date] for date in dates] not in ([[1]] if result.is_date else [[], [1, -1]]):
        return None
    numbers = sorted((a for a in terms if not a.is_date), key=lambda amount: -terms[amount])
    texts = [(terms[date], date.text) for date in dates]
    for part in numbers:
        blank = f"ifelse({spelt_test(part.name, [None, *part.codes])}, 0, {part.text})"
        texts.append((terms[part], blank if zeros and part.has_gaps else part.text))
    if constant:
        place = 0 if texts[0][0] < 0 else len(texts)
        texts.insert(place, (1 if constant > 0 else -1, spelt_value(abs(constant))))
    return joined(texts)


def joined(terms: Sequence[tuple[float, str]]) -> str:
    """Write terms one after another, each with the sign of its number."""
    text = " ".join(f"{'+' if sign > 0 else '-'} {term}" for sign, term in terms)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"
