"""The rules that make a number valid, such as its check digit.

Each works on a matrix of character codes, with a row for each value.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from synthstat.core.types import Array

ZERO, NINE, LETTER_A = map(ord, "09A")


@dataclass(frozen=True)
class Check:
    """`complete` writes the check digits in place, and flags the rows that are then valid.

    `form` is a regular expression for the letters and digits, without any punctuation.
    """

    name: str
    form: str
    complete: Callable[[Array], Array]


def _weighted(weights: tuple[int, ...], modulus: int, codes: Array) -> Array:
    """The last digit makes the weighted sum a multiple of the modulus."""
    digit = -((codes[:, :-1] - ZERO) @ np.array(weights)) % modulus
    codes[:, -1] = ZERO + digit % 10
    return digit < 10


def _luhn(codes: Array) -> Array:
    digits = codes[:, -2::-1] - ZERO
    digits[:, ::2] = np.array([0, 2, 4, 6, 8, 1, 3, 5, 7, 9])[digits[:, ::2]]
    codes[:, -1] = ZERO + -digits.sum(axis=1) % 10
    return np.ones(len(codes), bool)


def _iban(codes: Array) -> Array:
    """This is ISO 7064's MOD 97-10, in which a letter counts as two digits."""
    codes[:, 2:4], rest = ZERO, np.zeros(len(codes), np.int32)
    for column in np.roll(codes, -4, axis=1).T:
        is_digit = column <= NINE
        rest = np.where(is_digit, rest * 10 + column - ZERO, rest * 100 + column - LETTER_A + 10)
        rest %= 97
    codes[:, 2], codes[:, 3] = (ZERO + digit for digit in np.divmod(98 - rest, 10))
    return np.ones(len(codes), bool)


def _number(codes: Array) -> Array:
    return (codes - ZERO) @ 10 ** np.arange(codes.shape[1])[::-1]


def _pesel(codes: Array) -> Array:
    """It starts with a date of birth, whose month is raised by 20 after 1999."""
    month, day = _number(codes[:, 2:4]), _number(codes[:, 4:6])
    days = np.array([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, *[0] * 7])[month % 20]
    return (
        _weighted((1, 3, 7, 9) * 2 + (1, 3), 10, codes) & (month < 40) & (day > 0) & (day <= days)
    )


def _dni(codes: Array) -> Array:
    codes[:, -1] = np.frombuffer(b"TRWAGMYFPDXBNJZSQVHLCKE", np.uint8)[_number(codes[:, :-1]) % 23]
    return np.ones(len(codes), bool)


def _cpf(codes: Array) -> Array:
    for place in (9, 10):
        codes[:, place] = (
            ZERO + 10 * ((codes[:, :place] - ZERO) @ np.arange(place + 1, 1, -1)) % 11 % 10
        )
    return np.ones(len(codes), bool)


def _nino(codes: Array) -> Array:
    barred = [256 * ord(a) + ord(b) for a, b in ("BG", "GB", "KN", "NK", "NT", "TN", "ZZ")]
    has_barred_letter = np.isin(codes[:, :2], list(b"DFIQUV")).any(axis=1) | (codes[:, 1] == 79)
    is_barred = has_barred_letter | np.isin(256 * codes[:, 0] + codes[:, 1], barred)
    return ~is_barred & (codes[:, -1] <= ord("D"))


def _ssn(codes: Array) -> Array:
    area, group, serial = _number(codes[:, :3]), _number(codes[:, 3:5]), _number(codes[:, 5:])
    return (area > 0) & (area < 900) & (area != 666) & (group > 0) & (serial > 0)


# Those that chance is least likely to meet come first.
CHECKS = (
    Check("IBAN", r"[A-Z]{2}\d\d[A-Z\d]{11,30}", _iban),
    Check("PESEL", r"\d{11}", _pesel),
    Check("CPF", r"\d{11}", _cpf),
    Check("DNI", r"\d{8}[A-Z]", _dni),
    Check("NHS", r"\d{10}", partial(_weighted, tuple(range(10, 1, -1)), 11)),
    Check("BSN", r"\d{9}", partial(_weighted, tuple(range(-9, -1)), 11)),
    Check("EAN", r"\d{13}", partial(_weighted, (1, 3) * 6, 10)),
    Check("Luhn", r"\d{7,19}", _luhn),
    Check("NINO", r"[A-Z]{2}\d{6}[A-Z]", _nino),
    Check("SSN", r"\d{9}", _ssn),
)
