"""Find the rows that belong to one person, household or firm, even if no column says so.

Repeats make a rare thing look common. Rows are taken for repeats if they share an identifier or an
amount of their own, are numbered in runs, or agree in more than chance allows.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import codec_for
from synthstat.core.data.grouping import first_rows
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.types import Array
from synthstat.core.units import MANY
from synthstat.personal.recognition import Finding, Values
from synthstat.personal.repeats.agreement import repeated, repeated_in_part
from synthstat.personal.repeats.amounts import repeated_alone, sharing_a_number
from synthstat.personal.repeats.columns import (
    COINCIDENCE,
    LARGEST_SHARE,
    LEAST_UNITS,
    NEARLY_ALL,
    Column,
)
from synthstat.personal.repeats.runs import counted_off

_MANY_UNITS = 200
_FEW_ROWS = 12


def find_units(data: pd.DataFrame) -> Array | None:
    """Number the unit of each row from 0, or give None if no two rows seem to share one."""

    def examined(column: pd.Series) -> tuple[Values, Finding | None]:
        values = Values(column.name, codec_for(column))
        return values, values.finding()

    columns = (column for _, column in data.items())
    return units_in(dict(parallel_map(examined, columns, n_jobs=2)), n_jobs=2)


def are_plainly_repeated(units: Array) -> bool:
    """Nearly all rows then have another of their unit. A false alarm leaves many alone."""
    return bool(np.count_nonzero(np.bincount(units) == 1) <= (1 - NEARLY_ALL) * len(units))


def units_in(findings: Mapping[Values, Finding | None], n_jobs: int = 1) -> Array | None:
    """Do the same for columns whose kinds are known."""
    if not findings or (size := len(next(iter(findings)).codec.cells)) < LEAST_UNITS:
        return None
    columns = [Column(one) for one, finding in findings.items() if not finding]
    columns = [column for column in columns if len(column.counts[column.counts > 0]) > 1]
    whole, in_part = parallel_map(lambda find: find(columns), (repeated, repeated_in_part), n_jobs)
    keys = (key for key, finding in findings.items() if finding and finding.kind.marks_a_unit)
    links = [whole, *(_sharing(key, columns) for key in keys), in_part, *repeated_alone(columns)]
    for key in (column for column in columns if not column.kind.has_levels):
        links += [sharing_a_number(key, columns), counted_off(key, columns)]
    units = np.arange(size)
    for link in (link for link in links if link is not None):
        sizes = np.bincount(joined := _joined(units, link))
        # A link such as an employer's number may chain nearly everyone together.
        if len(sizes) >= MANY and sizes.max() <= LARGEST_SHARE * size:
            units = joined
    return None if units.max() + 1 == size else units


def _sharing(key: Values, columns: Sequence[Column]) -> Array | None:
    """Link the rows of one identifier, unless it is that of an interviewer or the like."""
    if not (is_key := key.is_own & ~key.is_unlike_the_rest & (key.rows > 1)).any():
        return None
    rows = np.flatnonzero(np.append(is_key, False)[key.codes])
    numbers = pd.factorize(key.codes[rows])[0]
    sizes = np.bincount(numbers)
    if np.median(key.rows[key.is_own]) > _FEW_ROWS and len(sizes) < _MANY_UNITS:
        leads = rows[first_rows(numbers)][numbers]
        fixed = [c for c in columns if (c.codes[rows] == c.codes[leads]).mean() > 0.99]
        if np.prod([column.collision for column in fixed]) > COINCIDENCE:
            return None
    link = np.full(len(key.codes), -1)
    link[rows] = numbers
    return link


def _joined(units: Array, link: Array) -> Array:
    """Merge the units that have rows with the same link. A link of -1 is none."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, count = np.flatnonzero(link >= 0), units.max() + 1
    nodes = count + link.max() + 1
    edges = coo_array((np.ones(len(rows), bool), (units[rows], count + link[rows])), (nodes, nodes))
    return pd.factorize(connected_components(edges, directed=False)[1][units])[0]
