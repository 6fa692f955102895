"""Checks on the tables themselves, without which a risk could read as low by mistake."""

import numpy as np
import pandas as pd

from synthstat.core.data.table import shared_codes
from synthstat.core.data.variables import Variable
from synthstat.core.errors import DataError, listing
from synthstat.core.records import row_hashes
from synthstat.core.types import Name
from synthstat.core.units import count_units
from synthstat.reporting.request import Candidate
from synthstat.risk.matching import Exposure

_LEAST_KNOWN_LABELS = 0.8
_LEAST_KNOWN_NUMBERS = 0.05
_SAME_ROWS = 0.9
_ALIGNED_ROWS = 200_000  # are enough to tell if a column is in its original order


def unmatched_columns(c: Candidate) -> list[Name]:
    """Those whose synthetic values are seldom real ones, because they are recoded or invented."""
    exposure = Exposure(c.original, c.synthetic, c.cont_na)

    def is_unmatched(variable: Variable) -> bool:
        if not variable.kind.has_levels:  # as the risk measures see it, whatever the storage
            variable = exposure.variable(variable.name)
        real, *made = variable.frequencies()[1]
        least = _LEAST_KNOWN_LABELS if variable.kind.has_levels else _LEAST_KNOWN_NUMBERS
        return bool(np.sum(made @ (real > 0)) < least * np.sum(made))

    return [name for name, variable in c.variables.items() if is_unmatched(variable)]


def copied_columns(c: Candidate) -> tuple[list[Name], list[Name]]:
    """The columns that are the original's row by row, and the identifiers with real values."""
    in_place, identifiers = dict[Name, None](), dict[Name, None]()
    ids = [n for n in c.original if n not in c.units.groups[1:] and c.comparison.is_identifier(n)]
    by_design = (*c.units.groups[1:], c.units.time)  # as the years of a balanced panel are
    for frame in c.comparison.frames[1:]:
        for name in (n for n in c.original if n in frame and n not in c.release.kept):
            some = slice(None, None, 1 if name in ids else 1 + len(frame) // _ALIGNED_ROWS)
            real, made = shared_codes(c.original[name].iloc[some], frame[name].iloc[some])
            chance = np.sum((np.bincount(real) / len(real)) ** 2)
            is_aligned = len(c.original) == len(frame) and name not in by_design
            if is_aligned and np.mean(real == made) > _SAME_ROWS + chance / 10:
                in_place[name] = None
            elif name in ids and np.isin(made[made > 0], real).any():
                identifiers[name] = None
    return list(in_place), list(identifiers)


def check_holdout(c: Candidate) -> None:
    if (holdout := c.brief.holdout) is None:
        return
    if lacking := [name for name in c.variables if name not in holdout]:
        raise DataError(f"The holdout lacks {listing(lacking)}. Give it the original's columns.")
    exposure = Exposure(c.original, c.original, holdout=holdout, groups=c.units)
    codes = [exposure.variables([name])[0].ranks[1] for name in c.variables]
    own, others = (row_hashes([column[side] for column in codes]) for side in (0, -1))
    # A stranger has a twin in the original about as often as its own people have.
    cell, records = pd.factorize(own)
    found = np.mean(pd.Index(others).isin(records))
    expected = np.mean(count_units(cell, c.units.for_uniques(c.original))[cell] > 1)
    real, held = (exposure.owners(side).max() + 1 for side in (0, -1))
    noise = np.sqrt(max(expected * (1 - expected), 0.01) * (1 / held + 2 / real))
    if found > expected + 4 * noise + 0.02:
        raise DataError(
            f"{found:.0%} of the holdout's rows are in the original, where about {expected:.0%} "
            "would be by chance. Drop the holdout from the original before you synthesise, "
            "and keep all of a person's rows on one side."
        )
