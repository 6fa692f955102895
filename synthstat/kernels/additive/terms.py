"""How a fitted model is stored, and how it scores a row.

A model is a list of terms, each of which looks up the bin of one predictor in a table. A term
applies only within one subgroup of the rows, and subgroup 0 is everyone. It either adds to the
score, or opens a narrower subgroup for the bins at which its table is not zero.
"""

from typing import NamedTuple

from synthstat.core.types import Array
from synthstat.kernels.compiler import inner_kernel

WITHIN, PREDICTOR, TABLE, OPENS = range(4)  # the fields of a term; OPENS is 0 if it adds
MOST_SUBGROUPS = 63  # a row's subgroups are the bits of one integer


class Layout(NamedTuple):
    """The bins of all predictors, end to end."""

    starts: Array  # of each predictor's bins, and the end of the last
    is_ordered: Array  # by predictor
    position: Array  # by bin: the mean z-score
    spacing: Array  # by bin: the share of the scale up to the next bin, or 0 if it is off the scale


@inner_kernel
def score_row(terms: Array, tables: Array, first: int, last: int, bins: Array, row: int) -> float:
    """The sum of the terms from `first` up to `last` for one row."""
    score, inside = 0.0, 1
    for t in range(first, last):
        value = tables[terms[t, TABLE] + bins[terms[t, PREDICTOR], row]]
        applies = inside >> terms[t, WITHIN] & 1
        if terms[t, OPENS]:
            inside |= (applies & (value != 0)) << terms[t, OPENS]
        else:
            score += applies * value
    return score


@inner_kernel
def score_rows(terms: Array, tables: Array, bins: Array, out: Array) -> None:
    for row in range(len(out)):
        out[row] = score_row(terms, tables, 0, len(terms), bins, row)
