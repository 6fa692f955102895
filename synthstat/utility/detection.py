"""Detection: how well boosted trees can tell synthetic records from real ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from synthstat.core.crosstab import CrossTable
from synthstat.core.data.grouping import first_rows
from synthstat.core.data.variables import Variable
from synthstat.core.errors import DataError
from synthstat.core.parallel.threads import single_threaded
from synthstat.core.result import Measure
from synthstat.core.seeds import seeded
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.core.units import MANY, count_units
from synthstat.evaluation.comparison import Codes, Columns, Comparison
from synthstat.evaluation.profiles import first_members, summaries
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.roc import TAIL, Estimate, auc, normal_quantile
from synthstat.evaluation.units import Groups, some_units

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FOLDS = 3
_MOST_CELLS = 500_000  # of each table
_MOST_RECORDS, _LEAST_RECORDS = 25_000, 2000
_FEATURES_PER_COLUMN = 8  # about so many describe a column of a group
_MOST_CODES = 250
_RECORDS_PER_LEAF = 100
_MOST_SHUFFLED = 4000
_MOST_BARS = 20


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Detection(Measure):
    """It has each set's `auc` with a 95% interval, and the number of `records` that were used.

    `importance` has, by column, how far the AUC falls when that column is shuffled. It is empty
    if no set could be told from the original.
    """

    groups: Names
    importance: pd.Series

    def headline(self) -> str:
        return f"Telling synthetic {'groups' if self.groups else 'rows'} from real ones"

    def interpretation(self) -> list[str]:
        lines = [
            "Other real people give an auc of 0.5, and 1 means that the two are always told apart."
        ]
        if len(telling := self.importance[self.importance > 0].head(3)):
            lines.append(f"The columns that tell most are {', '.join(map(str, telling.index))}.")
        return lines

    def plot(self) -> "Figure":
        """Draw the columns that give the release away."""
        from synthstat.core import plots

        label = "Fall in the AUC when the column is shuffled"
        if self.importance.empty:
            return plots.bars(pd.Series({"(none)": 0.0}), label, "No column tells")[0]
        return plots.bars(self.importance.head(_MOST_BARS), label, "The columns that tell")[0]


def detection(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    holdout: pd.DataFrame | None = None,
    groups: Groups = None,
    time: Name = None,
    columns: Columns = None,
    cont_na: Codes = None,
    weights: Name = None,
    seed: int = 0,
) -> Detection:
    """Train boosted trees to tell the two files apart, and test them on records that they lacked.

    A release that echoes the original's own records scores lower than it deserves. A `holdout`,
    of people whom the synthesis never saw, prevents that: they are then the real test records.

    `groups` are the keys of households or of units that are followed over `time`. Each whole
    group is then one record. By default both are those of the synthesis, or are guessed.
    """
    comparison = Comparison(
        original, synthetic, cont_na, weights, holdout, can_weigh=True, groups=groups, time=time
    )
    rng = seeded(seed)
    records = _records(comparison, comparison.variables(columns), rng)
    rows, falls = [], []
    with single_threaded("sklearn.ensemble"):
        for table in comparison.sets:
            contest = _Contest(records, [table, 0, *([] if holdout is None else [-1])], rng)
            found = contest.cross_validated()
            # Each record is both trained and tested on, which can double the variance.
            margin = normal_quantile(TAIL) * found.error * 2**0.5
            limits = max(found.value - margin, 0), min(found.value + margin, 1)
            rows.append((found.value, *limits, len(found.influence)))
            if limits[0] > 0.5:
                falls.append(contest.importance())
    if any(high < 0.5 for _, _, high, _ in rows):
        message = "The release echoes the original's own records, which hides its faults here."
        comparison.note(None, "echo", message + " Give a `holdout`." * (holdout is None))
    importance = pd.concat(falls, axis=1).mean(axis=1) if falls else pd.Series(dtype=float)
    return Detection(
        figures=pd.DataFrame(rows, comparison.sets, ["auc", "auc_low", "auc_high", "records"]),
        notes=tuple(comparison.notes),
        groups=comparison.units.groups if comparison.has_groups else (),
        importance=importance.sort_values(ascending=False).rename_axis("column").rename("fall"),
    )


@dataclass(frozen=True, repr=False)
class _Records:
    """These are the rows or groups to tell apart, with their units and weights by table."""

    variables: Sequence[Variable]
    units: list[Array]
    weights: list[Array]


def _records(comparison: Comparison, variables: Sequence[Variable], rng: Rng) -> _Records:
    width = len(variables) * (_FEATURES_PER_COLUMN if comparison.has_groups else 1)
    most = int(np.clip(_MOST_CELLS // width, _LEAST_RECORDS, _MOST_RECORDS))
    owners = [comparison.owners(table) for table in range(len(comparison.frames))]
    weights = [
        np.ones(len(units)) if given is None else given
        for units, given in zip(owners, comparison.weights, strict=True)
    ]
    if min(units.max() + 1 for units in owners) < MANY:
        raise DataError(f"Detection needs {MANY} people or groups in each table. Give more rows.")
    if not comparison.has_groups:
        chosen = [rng.permutation(len(units))[:most] for units in owners]
    else:
        chosen = [some_units(units, most, rng) for units in owners]
    if any(len(rows) < len(units) for rows, units in zip(chosen, owners, strict=True)):
        what = "groups" if comparison.has_groups else "rows"
        message = f"A seeded random sample of up to {most:,} {what} of each table was used."
        comparison.note(None, "sampled", message)
    if not comparison.has_groups:

        def taken(parts: Sequence[Array]) -> list[Array]:
            return [part[rows] for part, rows in zip(parts, chosen, strict=True)]

        some = [replace(v, parts=list(starmap(v.at, enumerate(chosen)))) for v in variables]
        return _Records(some, taken(owners), taken(weights))
    layouts = [comparison.layout(table, rows) for table, rows in enumerate(chosen)]
    return _Records(
        [*first_members(comparison, variables, layouts), *summaries(variables, layouts)],
        [np.arange(len(layout.sizes)) for layout in layouts],
        [at.total(w[at.order]) / at.sizes for at, w in zip(layouts, weights, strict=True)],
    )


class _Contest:
    """One set against real records. `tables` are the set, the original and any holdout."""

    def __init__(self, records: _Records, tables: Sequence[int], rng: Rng) -> None:
        def stacked(parts: Sequence[Array]) -> Array:
            return np.concatenate([parts[table] for table in tables])

        side = np.repeat(np.arange(len(tables)), [len(records.units[t]) for t in tables])
        self._rng, self._is_made = rng, side == 0
        self._weights = stacked([weights / (weights.mean() or 1) for weights in records.weights])
        self._trains = (self._weights > 0) & (side < 2)
        self._tests = (self._weights > 0) & (self._is_made | (side == len(tables) - 1))
        self._names = [variable.name for variable in records.variables]
        self._is_nominal = np.array([variable.is_nominal for variable in records.variables])
        exact = [np.unique(stacked(v.parts), return_inverse=True)[1] for v in records.variables]
        self._x = np.column_stack(list(map(_at_most_one_byte, exact, self._is_nominal)))
        self._units = pd.factorize(stacked(records.units) * len(tables) + side)[0]
        self._fold = self._folds(CrossTable(exact, len(side)).cell, side)

    def _folds(self, record: Array, side: Array) -> Array:
        """Keep a unit's rows in one fold, and so too the copies of a rare record.

        A tree that has seen a record's twin would otherwise be tested on what it remembers.
        """
        is_rare = count_units(record, self._units)[record] < MANY
        cluster = np.where(is_rare, record, len(record) + self._units)
        cluster = pd.factorize(cluster[first_rows(self._units)][self._units])[0]
        sides = side[first_rows(cluster)]
        dealt = np.lexsort((self._rng.random(len(sides)), sides))
        return np.argsort(dealt)[cluster] % _FOLDS

    def cross_validated(self) -> Estimate:
        values, influence = [], np.zeros(len(self._x))
        for fold in range(_FOLDS):
            taught = self._trains & (self._fold != fold)
            tested = np.flatnonzero(self._tests & (self._fold == fold))
            if any(len(np.unique(self._is_made[rows])) < 2 for rows in (taught, tested)):
                raise DataError("Detection has too few distinct records to test on. Give more.")
            self._model, self._tested = self._fitted(taught), tested
            found = self._auc(self._x[tested], tested)
            values.append(found.value)
            influence[tested] = found.influence / _FOLDS
        return Estimate(float(np.mean(values)), np.bincount(self._units, influence))

    def _fitted(self, rows: Array) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        weights = self._weights[rows]
        return HistGradientBoostingClassifier(
            learning_rate=0.15,
            max_iter=int(np.clip(len(weights) // 40, 15, 60)),
            max_leaf_nodes=int(np.clip(len(weights) // _RECORDS_PER_LEAF, 6, 31)),
            min_samples_leaf=int(np.clip(len(weights) // 20, 2, 20)),
            categorical_features=self._is_nominal if self._is_nominal.any() else None,
            early_stopping=False,
            random_state=0,
        ).fit(self._x[rows], self._is_made[rows], weights if np.ptp(weights) else None)

    def _auc(self, x: Array, rows: Array) -> Estimate:
        scores, is_made = self._model.decision_function(x), self._is_made[rows]
        weights = self._weights[rows]
        return auc(scores[is_made], scores[~is_made], (weights[is_made], weights[~is_made]))

    def importance(self) -> pd.Series:
        """Shuffle in turn all that describes each column, in the last fold that was tested."""
        rows = self._rng.permutation(self._tested)[:_MOST_SHUFFLED]
        x, falls = self._x[rows], {}
        whole = self._auc(x, rows).value
        for name in dict.fromkeys(self._names):
            is_shuffled = np.array([other == name for other in self._names])
            shuffled = np.where(is_shuffled, self._rng.permutation(x), x)
            falls[name] = whole - self._auc(shuffled, rows).value
        return pd.Series(list(falls.values()), pd.Index(list(falls), tupleize_cols=False))


def _at_most_one_byte(codes: Array, is_nominal: bool) -> Array:
    """Pool the rarest levels, or cut numbers into classes of about equal size."""
    counts = np.bincount(codes)
    if len(counts) <= _MOST_CODES:
        return codes
    if is_nominal:
        return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_CODES)[codes]
    return ((counts.cumsum() - counts / 2) * _MOST_CODES // len(codes))[codes]
