"""Find columns that are exact functions of another."""

from collections.abc import Iterator, Sequence

import numpy as np

from synthstat.core.data.grouping import crossed, first_rows
from synthstat.core.data.table import Table
from synthstat.core.types import Array, Name

_SCREENING_ROWS = 1000
_LEAST_MEAN_GROUP = 5
_LEAST_EVIDENCE = 20  # exceptions that there would be, were the two columns independent


def exact_functions(table: Table, names: Sequence[Name]) -> Iterator[tuple[Name, Name]]:
    """Pairs (source, function of it).

    Everything is trivially a function of a column whose values are nearly unique, and keeping that
    would copy records. So the source's values must repeat, or the function must be a few steps.
    """
    if not names:
        return
    rows = table.unaltered(names, table.all_rows())
    rows = rows if len(rows) else table.all_rows()
    sample = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SCREENING_ROWS)).astype(np.int64)]
    screen = np.array([table.codes_of(name)[sample] for name in names])
    distinct = np.array([np.count_nonzero(table.counts_of(name)) for name in names])
    repeats = _LEAST_MEAN_GROUP * (distinct - 1) <= table.size
    for i, source in enumerate(names):
        agrees = (screen == screen[:, _representatives(screen[i])]).all(axis=1)
        if not repeats[i]:
            in_order = screen[:, np.argsort(screen[i])[np.count_nonzero(screen[i] == 0) :]]
            agrees &= np.count_nonzero(np.diff(in_order), axis=1) < 2 * distinct
        found = np.flatnonzero(agrees & repeats & (distinct > 1)).tolist()
        for name in (names[j] for j in found if j != i):
            real = table.unaltered((source, name), table.all_rows())
            codes, result = table.codes_of(source)[real], table.codes_of(name)[real]
            is_function = len(real) and (result == result[_representatives(codes)]).all()
            if not is_function:
                continue
            if table.units is not None:  # a person's repeats are no evidence
                units = table.units[real]
                once = np.bincount(units)[units] == 1
                several = np.flatnonzero(~once)
                once[several[first_rows(crossed(units[several], codes[several]))]] = True
                codes, result = codes[once], result[once]
            if _is_no_accident(codes, result, table.columns[source].kind.has_levels):
                yield source, name


def _representatives(codes: Array) -> Array:
    """For each row, the one row that stands for all with its code."""
    row_of_code = np.zeros(codes.max() + 1, np.int64)
    row_of_code[codes] = np.arange(len(codes))
    return row_of_code[codes]


def _is_no_accident(codes: Array, result: Array, has_levels: bool) -> bool:
    # Gaps that coincide are a pattern that the models keep anyway, and no evidence of a function.
    codes, result = codes[codes > 0], result[codes > 0]
    if not len(codes):
        return False
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 0]
    shares = np.bincount(result) / len(result)
    steps = 1 + int(np.count_nonzero(np.diff(result[np.argsort(codes)])))
    is_steps = not has_levels and steps <= 2 * np.count_nonzero(shares)
    runs = steps if is_steps else len(sizes)
    repeats = len(codes) >= _LEAST_MEAN_GROUP * runs and (is_steps or np.median(sizes) >= 2)
    return bool(repeats and (len(codes) - runs) * (1 - shares @ shares) >= _LEAST_EVIDENCE)
