"""Find products, ratios and powers, ages that follow from two dates, and ordered pairs."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

import numpy as np

from synthstat.core.expressions.spelling import spelt_value
from synthstat.core.relations.amounts import (
    Amount,
    Equation,
    is_no_accident,
    most_derived_first,
    some_rows,
    tried,
)
from synthstat.core.relations.linear import Combination, search

_MOST_FACTORS = 4
_YEAR = 365.25


def find_products(amounts: Sequence[Amount]) -> list[Equation]:
    """A product of powers is a sum of logarithms."""
    numbers, found = [amount for amount in amounts if not amount.is_date], list[Equation]()
    if len(numbers) < 2:
        return []
    values = np.array([amount.at(some_rows(amount.size)) for amount in numbers])
    logs = np.log(np.where(values > 0, values, np.nan))

    def settle(combination: Combination) -> int | None:
        halves = np.rint(2 * combination.coefficients) / 2
        if np.abs(combination.coefficients - halves).max() > 0.1 or np.abs(halves).max() > 3:
            return None
        powers = {int(i): p for i, p in zip(combination.inputs, halves, strict=True) if p}
        if not 0 < len(powers) <= _MOST_FACTORS:
            return None
        powers[combination.target] = -1
        for result in most_derived_first(numbers[i] for i in sorted(powers)):
            target = numbers.index(result)
            others = {i: -power / powers[target] for i, power in powers.items() if i != target}
            with np.errstate(all="ignore"):
                rest = np.prod([values[i] ** power for i, power in others.items()], axis=0)
                ratios = (values[target] / rest)[(values[target] > 0) & (rest > 0)]
            factors = {numbers[i]: power for i, power in sorted(others.items())}
            for digits in (1, 2, 3, 4, 6) if len(ratios) else ():
                formula = _product(float(f"{np.median(ratios):.{digits}g}"), factors)
                if equation := _as_rounded(result, formula, list(factors)):
                    found.append(equation)
                    return target
        return None

    search(logs, np.ones(len(numbers), bool), settle)
    return found


def _product(constant: float, powers: dict[Amount, float]) -> str:
    text = spelt_value(constant)
    for amount, power in sorted(powers.items(), key=lambda item: item[1] < 0):
        raised = "" if abs(power) == 1 else f" ** {abs(power):.6g}"
        text += f" {'*' if power > 0 else '/'} {amount.text}{raised}"
    return text.removeprefix("1 * ")


def _as_rounded(result: Amount, formula: str, inputs: Sequence[Amount]) -> Equation | None:
    """Find the rounding with which the formula gives the very numbers that are stored."""
    decimals = round(-np.log10(result.step)) if result.step else None
    forms = (
        [formula] if decimals is None else [f"round({formula}, {decimals})", f"floor({formula})"]
    )
    found = (tried(result, form, inputs) for form in forms)
    return min(filter(None, found), key=lambda equation: equation.exceptions, default=None)


def find_ages(amounts: Sequence[Amount]) -> Iterator[Equation]:
    dates, rows = (
        [a for a in amounts if a.is_date],
        some_rows(amounts[0].size if amounts else 0, 200),
    )
    for age, (born, then) in product(amounts, permutations(dates, 2)):
        errors = np.abs((then.at(rows) - born.at(rows)) / _YEAR - age.at(rows))
        if age.is_date or not np.count_nonzero(errors < 1.01) > 2 * np.count_nonzero(
            errors >= 1.01
        ):
            continue
        years = f"year({then.text}) - year({born.text})"
        days = [f"100 * month({date.text}) + day({date.text})" for date in (then, born)]
        found = [
            tried(age, f"{years} - ifelse({days[0]} < {days[1]}, 1, 0)", (born, then)),
            tried(age, years, (born, then)),
            _as_rounded(age, f"({then.text} - {born.text}) / {_YEAR}", (born, then)),
        ]
        yield from sorted(filter(None, found), key=lambda equation: equation.exceptions)[:1]


def find_orders(amounts: Sequence[Amount]) -> Iterator[tuple[Amount, Amount, int, int]]:
    """Yield pairs of which the first is hardly ever the larger, with the exceptions and the rows.

    A pair is left out if it follows from two others.
    """
    if len(amounts) < 2:
        return
    values = np.array([amount.at(some_rows(amount.size)) for amount in amounts])
    holds = np.zeros((len(amounts),) * 2, bool)
    for i, low in enumerate(values):
        above, below = (low > values).sum(axis=1), (low < values).sum(axis=1)
        for j in np.flatnonzero((below > 0) & (above <= 0.01 * below)).tolist():
            pair = values[[i, j]][:, ~np.isnan(low + values[j])]
            by_chance = int(np.count_nonzero(pair[0] > np.roll(pair[1], 1)))
            is_alike = amounts[i].codec.kind is amounts[j].codec.kind
            holds[i, j] = is_alike and is_no_accident(5 * above[j], by_chance)
    for i, j in np.argwhere(holds & ~(holds @ holds)):
        low, high = amounts[i].at(slice(None)), amounts[j].at(slice(None))
        known = int(np.count_nonzero(~np.isnan(low + high)))
        yield amounts[i], amounts[j], int(np.count_nonzero(low > high)), known
