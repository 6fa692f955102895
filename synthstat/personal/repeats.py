"""Find the rows that belong to one person, household or firm, even if no column says so.

Repeats make a rare thing look common. Rows are taken for repeats if they share an identifier, or
agree in more than chance allows. Chance is judged from the rows that *nearly* agree: a coarse
table has many of those beside each duplicate, and a repeated person has none.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import combinations, compress, product

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind, Scale, codec_for
from synthstat.core.data.grouping import first_rows
from synthstat.core.records import Records
from synthstat.core.seeds import stream
from synthstat.core.types import Array
from synthstat.core.units import FEW
from synthstat.personal import headings
from synthstat.personal.recognition import Finding, Values

_LEAST_UNITS = 20
_MANY_UNITS = 200
_USUAL_MOST_ROWS = 60  # groups that are larger, and of uneven size, are more likely areas
_FEW_ROWS = 12
_LARGEST_SHARE = 0.25  # of the rows, for one unit
_FALSE_DISCOVERIES = 0.05
_COINCIDENCE = 0.05  # the most chance of agreeing in all but the rarest value
_PROBES, _MATCHES, _BLOCK = 48, 32, 3000


def find_units(data: pd.DataFrame) -> Array | None:
    """Number the unit of each row from 0, or give None if no two rows seem to share one."""
    columns = [Values(name, codec_for(column)) for name, column in data.items()]
    return units_in({column: column.finding() for column in columns})


def are_mostly_repeats(units: Array) -> bool:
    """A survey's weights and areas can make fewer rows than that look like repeats."""
    return bool(2 * (units.max() + 1) <= len(units))


def units_in(findings: Mapping[Values, Finding | None]) -> Array | None:
    """Do the same for columns whose kinds are known."""
    if not findings or (size := len(next(iter(findings)).codec.cells)) < _LEAST_UNITS:
        return None
    columns = [_Column(one) for one, finding in findings.items() if not finding]
    columns = [column for column in columns if len(column.counts[column.counts > 0]) > 1]
    links = [_repeated(columns)]
    keys = (key for key, finding in findings.items() if finding and finding.kind.marks_a_unit)
    links += [_sharing(key, columns) for key in keys]
    links += [_repeated_in_part(columns), *_repeated_alone(columns)]
    units = np.arange(size)
    for link in (link for link in links if link is not None):
        sizes = np.bincount(joined := _joined(units, link))
        # A link such as an employer's number may chain nearly everyone together.
        if len(sizes) >= _LEAST_UNITS and sizes.max() <= _LARGEST_SHARE * size:
            units = joined
    return None if units.max() + 1 == size else units


class _Column:
    """A value's *share* is that of the rows that have it. Gaps and zeros prove nothing."""

    def __init__(self, values: Values) -> None:
        self.name, self.kind, self._values = values.name, values.codec.kind, values
        self.codes = np.add(values.codes, 1, dtype=np.int32)
        self.counts = np.append(len(self.codes) - values.rows.sum(), values.rows)
        is_zero = np.zeros(len(values.rows), bool) if self.kind.has_levels else values.levels == 0
        self.is_telling = np.append(False, ~is_zero)
        self.shares = np.where(self.is_telling, self.counts / len(self.codes), 1.0)
        self.rows_with = cache(partial(_rows_with, self.codes))

    @property
    def collision(self) -> float:
        """This is the chance that two rows have the same value."""
        return float(self.counts @ self.shares / len(self.codes))

    @property
    def is_measurement(self) -> bool:
        """Labels, the numbers of a dense run and survey weights are those of classes instead."""
        is_named = headings.is_named_like_class(self.name) or headings.is_named_like_weight(
            self.name
        )
        if is_named or not isinstance(codec := self._values.codec, Scale):
            return False
        numbers = self._values.levels.to_numpy(float)
        return bool(np.ptp(numbers) >= 2 * codec.step * len(numbers))


def _rows_with(codes: Array, code: int) -> Array:
    return np.flatnonzero(codes == code)


def _repeated(columns: Sequence[_Column]) -> Array | None:
    """Link the rows that agree in all these columns, where that is no accident."""
    if len(columns) < 2 or any(column.counts.max() == 1 for column in columns):
        return None
    records = Records([column.codes for column in columns])
    counts, size = records.counts, len(records.of_row)
    if not _LEAST_UNITS <= len(counts) < size:
        return None
    twice = np.flatnonzero(counts > 1)
    rows, chance, rarest = records.rows[twice], np.ones(len(twice)), np.ones(len(twice))
    for column in columns:
        share = column.shares[column.codes[rows]]
        share = np.where(share < 1, share - (counts[twice] - 1) / size, 1)  # as the others have it
        chance, rarest = chance * share, np.minimum(rarest, share)
    expected, is_unlikely = np.ones(len(counts)), chance <= _COINCIDENCE * rarest
    expected[twice] = np.where(is_unlikely, np.maximum(size * chance, rarest / 2), 1)
    if not _beyond_chance(counts, expected).any():
        return None
    for column, neighbours in zip(columns, records.neighbours(twice), strict=True):
        expected[twice] = np.maximum(expected[twice], neighbours * _odds(column, rows))
    is_repeated = _beyond_chance(counts, expected) & (counts <= _LARGEST_SHARE * size)
    if counts[is_repeated].sum() >= size / 3:  # then those who are like others repeat too
        is_repeated |= (counts > 1) & (counts <= 3 * np.median(counts[is_repeated]))
    return np.where(is_repeated[records.of_row], records.of_row, -1) if is_repeated.any() else None


def _odds(column: _Column, rows: Array) -> Array:
    """Give the rows that chance would put on a record for each that differs in this column."""
    share = column.shares[column.codes[rows]].clip(max=0.5)
    return share / (1 - share)


def _beyond_chance(counts: Array, expected: Array) -> Array:
    """Flag the Poisson counts that are too large, by the rule of Benjamini and Hochberg."""
    log_factorial = np.log(np.arange(1, counts.max() + 1)).cumsum()[counts - 1]
    log_p = np.where(expected < 1, (counts - 1) * np.log(expected) - log_factorial, 0)
    ordered = np.sort(log_p[log_p < 0])
    bar = np.log(_FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / len(counts))
    return log_p <= ordered[ordered <= bar].max(initial=-np.inf)


def _sharing(key: Values, columns: Sequence[_Column]) -> Array | None:
    """Link the rows of one identifier, unless it is that of an interviewer or the like."""
    if not (is_key := key.is_own & ~key.is_unlike_the_rest & (key.rows > 1)).any():
        return None
    rows = np.flatnonzero(np.append(is_key, False)[key.codes])
    numbers = pd.factorize(key.codes[rows])[0]
    sizes = np.bincount(numbers)
    if np.median(key.rows[key.is_own]) > _FEW_ROWS and len(sizes) < _MANY_UNITS:
        leads = rows[first_rows(numbers)][numbers]
        fixed = [c for c in columns if (c.codes[rows] == c.codes[leads]).mean() > 0.99]
        if np.prod([column.collision for column in fixed]) > _COINCIDENCE:
            return None
    link = np.full(len(key.codes), -1)
    link[rows] = numbers
    return link


def _repeated_in_part(columns: Sequence[_Column]) -> Array | None:
    """Link the rows of people who recur with some columns changed, as in a monthly file."""
    for lasting in _lasting_columns([column for column in columns if column.counts.max() > 1]):
        link = _repeated(lasting) if len(lasting) < len(columns) else None
        if link is not None and (link >= 0).mean() >= 0.1 and _are_people(link, lasting):
            return link
    return None


def _lasting_columns(columns: Sequence[_Column]) -> list[list[_Column]]:
    """Propose sets of columns in which some rows agree with those that are most like them."""
    if len(columns) < 3:
        return []
    size = len(columns[0].codes)
    probes = stream(0).choice(size, min(size, _PROBES), replace=False)
    shares = np.array([column.shares[column.codes[probes]] for column in columns]).T
    odds = np.array([_odds(column, probes) for column in columns]).T
    agree = np.array([_matches(columns, row, s) for row, s in zip(probes, shares, strict=True)])
    surprise = -(agree * np.log(shares)[:, None]).sum(axis=2)
    so_far = agree.cumsum(axis=1) / np.arange(1, _MATCHES + 1)[:, None]
    scores: dict[tuple[bool, ...], float] = {}  # the share of the probes that each set isolates
    for depth, quarters in product(range(_MATCHES - 1, -1, -1), (1, 3)):
        best = np.argsort(-surprise[:, depth])[: quarters * len(probes) // 4]
        lasts = so_far[best, depth].mean(axis=0) >= 0.95
        if lasts.sum() >= 3 and tuple(lasts) not in scores:
            differ = ~agree[:, :, lasts]
            misses = differ.sum(axis=2)
            near = ((differ & (misses == 1)[:, :, None]).sum(axis=1) * odds[:, lasts]).max(axis=1)
            is_alone = (near < 1) & (shares[:, lasts].prod(axis=1) * size < 1)
            scores[tuple(lasts)] = ((misses == 0).any(axis=1) & is_alone).mean()
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [list(compress(columns, lasts)) for lasts in ranked[:3] if scores[lasts] >= 0.15]


def _matches(columns: Sequence[_Column], row: int, shares: Array) -> Array:
    """Flag the columns in which a row agrees with each of those that are most like it."""
    size = len(columns[0].codes)
    others = np.arange(size)
    if size > _BLOCK:
        rarest = [columns[i] for i in np.argsort(shares) if shares[i] * size > 1.5][:3]
        blocks = [column.rows_with(int(column.codes[row])) for column in rarest]
        starts = [max(0, int(np.searchsorted(block, row)) - _BLOCK // 2) for block in blocks]
        near = [block[start:][:_BLOCK] for block, start in zip(blocks, starts, strict=True)]
        others = np.sort(np.concatenate([[row], *near]))
        others = others[np.diff(others, prepend=-1) > 0]
    others = others[others != row]
    agree = np.array([column.codes.take(others) == column.codes[row] for column in columns])
    chances = np.einsum("j,ji", np.log(shares), agree)
    nearest = np.flatnonzero(chances <= np.sort(chances)[:_MATCHES].max(initial=-np.inf))
    best = agree.T[nearest[np.argsort(chances[nearest], kind="stable")[:_MATCHES]]]
    return np.vstack([best, np.zeros((_MATCHES - len(best), len(columns)), bool)])


def _are_people(link: Array, lasting: Sequence[_Column]) -> bool:
    """Areas, dates and the cells of a design also have columns that go with them."""
    rows = np.flatnonzero(link >= 0)
    _, first, numbers, sizes = np.unique(link[rows], True, True, True)
    typical = np.median(sizes[numbers])
    if typical > _USUAL_MOST_ROWS and (sizes == typical).mean() < 0.5:
        return False
    codes = {column: column.codes[rows[first]] for column in lasting}

    def distinct(*columns: _Column) -> int:
        return len(Records([codes[column] for column in columns]).counts)

    key, *rest = sorted(lasting, key=distinct, reverse=True)
    keys = [column for column in lasting if distinct(column) == len(sizes)]
    if headings.is_named_like_class(key.name) or not all(c.is_measurement for c in keys):
        return False
    if key.kind is Kind.DATE:
        rest = [column for column in rest if not headings.is_named_like_part_of_date(column.name)]
    chance = np.prod([column.collision for column in rest])
    if chance > _COINCIDENCE or (distinct(*rest) == len(sizes) and chance * len(sizes) > 0.3):
        return False
    # Each level of a hierarchy follows from the one below it.
    pairs = combinations([key, *rest][:8], 2)
    return any(distinct(one, other) > distinct(one) for one, other in pairs)


def _repeated_alone(columns: Sequence[_Column]) -> Iterator[Array]:
    """Link a few people who recur among many who do not, and so make a false heap of a number."""
    for key in (column for column in columns if not column.kind.has_levels):
        size, counts = len(key.codes), key.counts[key.is_telling]
        is_heap = key.is_telling & (key.counts >= FEW)
        if not is_heap.any() or counts[counts < FEW].sum() < size / 2:
            continue
        rows = np.flatnonzero(is_heap[key.codes])
        heaps = pd.factorize(key.codes[rows])[0]
        leads, sizes = rows[first_rows(heaps)], np.bincount(heaps)
        chance, agreeing = np.ones(len(sizes)), np.ones(len(sizes))
        for column in (column for column in columns if column is not key):
            agrees = np.bincount(heaps, column.codes[rows] != column.codes[leads][heaps]) == 0
            share = column.shares[column.codes[leads]]
            chance *= np.where(agrees & (share < 1), share - (sizes - 1) / size, 1)
            agreeing += agrees & (share < 1)
        is_person = (chance <= _COINCIDENCE) & (agreeing >= max(3, len(columns) / 2))
        if is_person.any():
            link = np.full(size, -1)
            link[rows] = np.where(is_person[heaps], heaps, -1)
            yield link


def _joined(units: Array, link: Array) -> Array:
    """Merge the units that have rows with the same link. A link of -1 is none."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, count = np.flatnonzero(link >= 0), units.max() + 1
    nodes = count + link.max() + 1
    edges = coo_array((np.ones(len(rows), bool), (units[rows], count + link[rows])), (nodes, nodes))
    return pd.factorize(connected_components(edges, directed=False)[1][units])[0]
