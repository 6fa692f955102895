"""Apply a formula to several tables, so that a coefficient means the same in each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.data.dtypes import with_room_for_gaps
from synthstat.core.data.grouping import group_numbers
from synthstat.core.data.variables import Variable, pool
from synthstat.core.errors import DataError, PlanError, listing, require_columns, suggestion
from synthstat.core.expressions import Expression, equals
from synthstat.core.expressions.syntax import Reference
from synthstat.core.notes import Note
from synthstat.core.types import Array, Name, Names
from synthstat.inference.formula import Factor, Formula, Term

FAMILIES = ("gaussian", "binomial", "poisson", "multinomial", "ordinal", "cox")
_MOST_COEFFICIENTS = 2000
_ROWS_AT_ONCE = 4096
_COLLINEAR = 1e-10


@dataclass(frozen=True, repr=False)
class Sample:
    """The complete rows of one table. For a Cox model `y` has two columns, time and event."""

    x: Array
    y: Array
    offset: Array | None
    weights: Array | None
    clusters: Array | None = None  # of the survey's design; each lies within one stratum
    strata: Array | None = None

    @cached_property
    def root(self) -> Array:
        return triangle(self.x)

    @property
    def freedom(self) -> float:
        """These are the degrees of freedom of a variance between clusters."""
        if self.clusters is None or self.strata is None:
            return np.inf
        return float(self.clusters.max() - self.strata.max())


class Model:
    """`labels` name the columns of a sample's `x`, and `classes` the values of a category `y`."""

    def __init__(
        self,
        formula: str,
        family: str,
        frames: Sequence[pd.DataFrame],
        cont_na: Mapping[Name, Sequence[object]],
        weights: Sequence[Array | None],
        weight_columns: Sequence[Name] = (),
        clusters: Names = (),
        strata: Names = (),
    ) -> None:
        if family not in FAMILIES:
            raise PlanError(f"There is no family {family!r}. {suggestion(family, FAMILIES)}")
        self.family, self.notes = family, list[Note]()
        self.formula = Formula(formula, [name for name in frames[0] if name not in weight_columns])
        self._check_shape()
        self.columns: set[Name] = set()
        self.variables = {f: self._variable(f, frames, cont_na) for f in self.formula.factors}
        self.rows = [self._complete(table, w) for table, w in enumerate(weights)]
        self.classes: list[object] = []
        self.labels, matrices = self._design()
        offsets = list(map(self._values, self.formula.offsets))
        responses = self._responses()
        self.samples = [
            Sample(
                x=matrices[table],
                y=responses[table],
                offset=np.sum([parts[table] for parts in offsets], axis=0) if offsets else None,
                weights=None if row_weights is None else row_weights[self.rows[table]],
            )
            for table, row_weights in enumerate(weights)
        ]
        self._drop_collinear()
        for table, frame in enumerate(frames if clusters or strata else ()):
            require_columns([*clusters, *strata], frame.columns, "`clusters` or `strata`")
            rows = frame[list(dict.fromkeys([*strata, *clusters]))].iloc[self.rows[table]]
            design = {"strata": group_numbers(rows, strata), "clusters": np.arange(len(rows))}
            design |= {"clusters": group_numbers(rows, [*strata, *clusters])} if clusters else {}
            self.samples[table] = replace(self.samples[table], **design)

    def _check_shape(self) -> None:
        if (len(self.formula.responses) == 2) != (self.family == "cox"):
            raise PlanError('The response `Surv(time, event)` and family="cox" go together.')
        if self.formula.offsets and self.family not in ("gaussian", "binomial", "poisson"):
            raise PlanError(f"The family {self.family!r} takes no offset(). Leave it out.")

    def _variable(
        self,
        factor: Factor,
        frames: Sequence[pd.DataFrame],
        cont_na: Mapping[Name, Sequence[object]],
    ) -> Variable:
        expression, columns = Expression(factor.text), []
        for frame in frames:
            inputs = without_codes(expression, frame, cont_na, self.notes)
            self.columns.update(inputs)
            is_column = isinstance(expression.tree, Reference)
            columns.append(
                next(iter(inputs.values()))
                if is_column
                else expression.evaluate(inputs, len(frame))
            )
            gaps = np.any([column.isna() for column in inputs.values()], axis=0)
            if (columns[-1].isna().to_numpy() & ~gaps).any():
                message = "It is undefined in some rows, as log(0) is, and they are left out."
                self.notes.append(Note(factor.label, "undefined", message))
        variable = pool(factor.label, columns)
        return _as_category(variable) if factor.is_category else variable

    def _complete(self, table: int, weights: Array | None) -> Array:
        gaps = np.any([np.isnan(v.parts[table]) for v in self.variables.values()], axis=0)
        rows = np.flatnonzero(~gaps if weights is None else ~gaps & (weights > 0))
        if not len(rows):
            raise DataError(
                f"A table has no complete row for {self.formula.text!r}. Drop a column with gaps."
            )
        return rows

    def _values(self, factor: Factor) -> list[Array]:
        return [
            part[rows] for part, rows in zip(self.variables[factor].parts, self.rows, strict=True)
        ]

    def levels(self, factor: Factor) -> tuple[list[object], list[Array]]:
        """The levels that occur, and each table's positions among them."""
        values, levels = self._values(factor), self.variables[factor].levels
        used = np.unique(np.concatenate(values))
        labels = [levels[int(code)] if levels else _whole(code) for code in used]
        return labels, [np.searchsorted(used, part) for part in values]

    def _design(self) -> tuple[list[str], list[Array]]:
        terms = self.formula.terms
        if self.family in ("ordinal", "cox"):  # thresholds or the baseline hazard take its place
            terms = [(), *filter(None, terms)]
        labels, columns = [], []
        for label, factors in (one for term in terms for one in self._columns_of(term, terms)):
            labels.append(label)
            columns.append(factors)
            if len(labels) > _MOST_COEFFICIENTS:
                raise PlanError(
                    f"The model has over {_MOST_COEFFICIENTS} coefficients. Merge some levels."
                )
        if len(labels) <= (self.family == "cox"):
            raise PlanError(f"{self.formula.text!r} has nothing to estimate. Add a term.")
        matrices = [np.ones((len(rows), len(columns)), order="F") for rows in self.rows]
        for table, x in enumerate(matrices):
            for j, factors in enumerate(columns):
                for values in factors:
                    x[:, j] *= values[table]
        return labels, matrices

    def _drop_collinear(self) -> None:
        kept = estimable(np.vstack([sample.root for sample in self.samples]))[0]
        if not kept.all():
            lost = listing(np.array(self.labels)[~kept].tolist())
            self.notes.append(
                Note(None, "collinear", f"The terms {lost} are collinear, and left out.")
            )
            self.labels = np.array(self.labels)[kept].tolist()
            self.samples = [replace(sample, x=sample.x[:, kept]) for sample in self.samples]

    def _columns_of(self, term: Term, terms: list[Term]) -> Iterator[tuple[str, list[list[Array]]]]:
        """Yield each column's label, and the values by table whose product it is.

        As in R, a category omits its first level if the term without it is in the model.
        """
        options = []
        for factor in term:
            if not self.variables[factor].kind.has_levels:
                options.append([(factor.label, self._values(factor))])
                continue
            labels, codes = self.levels(factor)
            if len(labels) > _MOST_COEFFICIENTS:
                raise PlanError(
                    f"{factor.label!r} has {len(labels)} levels, too many for a model. Merge some."
                )
            omits = set(term) - {factor} in map(set, terms) or self._follows_a_category(term, terms)
            options.append(
                [
                    (f"{factor.label}[{'T.' * omits}{label}]", [part == level for part in codes])
                    for level, label in enumerate(labels)
                ][omits:]
            )
        for choice in product(*options):
            label = ":".join(label for label, _ in choice) or "Intercept"
            yield label, [values for _, values in choice]

    def _follows_a_category(self, term: Term, terms: list[Term]) -> bool:
        """Without an intercept, the first categorical main effect stands in for it."""
        earlier = terms[: terms.index(term)]
        return len(term) == 1 and any(self.variables[t[0]].kind.has_levels for t in earlier if t)

    def _responses(self) -> list[Array]:
        response = self.formula.responses[0]
        if self.family in ("multinomial", "ordinal"):
            if self.family == "ordinal" and self._is_unordered_text(response):
                raise PlanError(
                    f"An ordinal model needs {response.label!r} to be an ordered categorical."
                )
            self.classes, codes = self.levels(response)
            if len(self.classes) < 2:
                raise DataError(f"The response {response.label!r} has only one value.")
            return codes
        if self.family == "binomial":
            return self._binary(response)
        variable, values = self.variables[response], self._values(response)
        if variable.kind.has_levels and variable.levels != (False, True):
            raise PlanError(f"The family {self.family!r} needs {response.label!r} to be numeric.")
        if self.family == "poisson" and min(part.min() for part in values) < 0:
            raise DataError(
                f"The counts {response.label!r} are negative in places. List codes in `cont_na`."
            )
        if self.family == "cox":
            return list(
                map(
                    np.column_stack,
                    zip(values, self._binary(self.formula.responses[1]), strict=True),
                )
            )
        return values

    def _is_unordered_text(self, factor: Factor) -> bool:
        variable = self.variables[factor]
        return variable.kind is Kind.CATEGORY and any(isinstance(v, str) for v in variable.levels)

    def _binary(self, factor: Factor) -> list[Array]:
        labels, codes = self.levels(factor)
        if set(labels) <= {0, 1}:
            return [np.array(labels, float)[part] for part in codes]
        if len(labels) != 2:
            raise PlanError(
                f"{factor.label!r} must have two values here. Write a condition, as in I(y == 'a')."
            )
        if self.family == "cox":
            message = f"{labels[1]!r} is taken as the event. To choose, write a condition."
            self.notes.append(Note(factor.label, "event_assumed", message))
        return [part.astype(float) for part in codes]


def without_codes(
    expression: Expression,
    frame: pd.DataFrame,
    cont_na: Mapping[Name, Sequence[object]],
    notes: list[Note],
) -> dict[Name, pd.Series]:
    """The columns that an expression reads, with their `cont_na` codes as gaps."""
    inputs = {name: frame[name] for name in expression.columns(frame.columns)}
    for name in inputs:
        for code in filter(pd.notna, cont_na.get(name, ())):
            if (coded := equals(inputs[name], code)).any():
                inputs[name] = with_room_for_gaps(inputs[name]).mask(coded)
                notes.append(Note(name, "codes_missing", "Its `cont_na` codes count as missing."))
    return inputs


def triangle(x: Array) -> Array:
    """R of the QR decomposition, found in pieces that fit in the cache."""
    step = max(_ROWS_AT_ONCE, 4 * x.shape[1])
    if len(x) > step:
        x = np.vstack([np.linalg.qr(x[i : i + step], "r") for i in range(0, len(x), step)])
    return np.asarray(np.linalg.qr(x, "r"))


def leverages(x: Array) -> Array:
    """The diagonal of the hat matrix."""
    root = triangle(x)
    lengths = np.linalg.norm(root, axis=0).clip(min=np.finfo(float).tiny)
    basis = np.linalg.pinv(root / lengths, _COLLINEAR / 100) / lengths[:, None]
    pieces = np.array_split(x, 1 + len(x) // _ROWS_AT_ONCE)
    return np.concatenate([((piece @ basis) ** 2).sum(axis=1) for piece in pieces])


def estimable(x: Array) -> tuple[Array, Array]:
    """The columns to keep for a fit, and those whose coefficients do not depend on that choice."""
    root = triangle(x)  # cross-products would lose half the digits
    scaled = root / np.maximum(np.linalg.norm(root, axis=0), np.finfo(float).tiny)
    kept, spanned = np.zeros(x.shape[1], bool), np.zeros_like(scaled)
    for j, rest in enumerate(scaled.T):
        for _ in range(2):
            rest = rest - spanned @ (spanned.T @ rest)
        if (length := np.linalg.norm(rest)) > _COLLINEAR:
            kept[j], spanned[:, j] = True, rest / length
    unique = kept.copy()
    if not kept.all():
        shares = np.linalg.lstsq(scaled[:, kept], scaled[:, ~kept])[0]
        unique[kept] = np.abs(shares).max(axis=1) < 1e-6
    return kept, unique


def _as_category(variable: Variable) -> Variable:
    if variable.kind.has_levels:
        return variable
    levels = np.unique(variable.present())
    parts = [
        np.where(np.isnan(part), np.nan, np.searchsorted(levels, part)) for part in variable.parts
    ]
    return replace(variable, kind=Kind.CATEGORY, parts=parts, levels=tuple(map(_whole, levels)))


def _whole(number: float) -> object:
    return int(number) if number.is_integer() else float(number)
