"""Combine a table and the settings into a plan."""

from dataclasses import dataclass

import pandas as pd

from synthstat.core.data.codecs import Codec, Labels, Numbers, codec_for
from synthstat.core.data.column import Column
from synthstat.core.data.table import Table, check_finite
from synthstat.core.errors import PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.sampling import effective_size
from synthstat.core.types import Array, FrozenMap, Name, Names
from synthstat.methods import IPSO, Dummy, Method, Nested, Passive, Sample, Survctree
from synthstat.methods.base import BlockMethod, Technique
from synthstat.plan.blocks import Sharing
from synthstat.plan.functions import keep_functions
from synthstat.plan.identifiers import doubts, looks_like_identifier
from synthstat.plan.lateness import late_columns
from synthstat.plan.plan import Plan, Step
from synthstat.plan.resolve_method import Fresh, Keep, Parametric, check_suits
from synthstat.plan.rule_checks import check_satisfiable, notes_on_rules
from synthstat.plan.settings import Settings
from synthstat.plan.smoothing import asked_smoothing, guard_rare_values
from synthstat.plan.training_table import TrainingCopy, free_rows
from synthstat.plan.visit_order import arrange, needs_of
from synthstat.plan.weighting import real_weights, settle_weights
from synthstat.plan.weights import Reweigh
from synthstat.rules import Fixed

_TINY_TABLE = 30
_UNMODELLED = (Fresh(), Reweigh())


@dataclass(frozen=True, repr=False)
class Prepared:
    """A plan, and the confidential material that carrying it out needs."""

    plan: Plan
    notes: tuple[Note, ...]
    header: pd.Index
    codecs: dict[Name, Codec]
    table: Table  # the training copy, without the identifiers
    ties: tuple[Names, ...]  # each a column and earlier ones that are functions of it
    weights: Array | None = None


def prepare(
    data: pd.DataFrame, settings: Settings, *, given: Names = (), native: bool = True
) -> Prepared:
    """Columns that will be `given` are planned as if kept.

    Only the `native` engine gets kept columns moved to the front and exact functions preserved.
    """
    return _Planner(data, settings, given, native).prepared


class _Planner:
    def __init__(self, data: pd.DataFrame, settings: Settings, given: Names, native: bool) -> None:
        self._settings, self._names = settings, tuple(data.columns)
        self._notes: list[Note] = []
        settings.check_names(self._names)
        self._codecs = {n: self._codec(n, data.iloc[:, i]) for i, n in enumerate(self._names)}
        weight = settings.weights and settings.weights.column
        weights = real_weights(weight, self._codecs[weight]) if settings.weights else None
        self._identifiers = self._find_identifiers()
        chosen = {name: self._technique(name, given) for name in self._names}
        self._weights = settle_weights(chosen, settings)
        kinds = {name: codec.kind for name, codec in self._codecs.items()}
        self._notes += Sharing(chosen, kinds, settings).notes
        self._widen(data, chosen)
        late = late_columns(chosen, self._codecs, settings)
        steps, moves = arrange(chosen, settings, late, keep_first=native)
        self._check_roles(steps)
        codecs = {n: codec for n, codec in self._codecs.items() if chosen[n] not in _UNMODELLED}
        copy = TrainingCopy(codecs, steps, settings.rules, len(data))
        table = self._encode(copy, len(data))
        plan = self._plan(self._complete(steps, table), weights)
        ties: tuple[Names, ...] = ()
        if native:
            plan, ties, kept_exact = keep_functions(plan, table, settings)
            plan, unguarded = guard_rare_values(plan, table, ties)
            self._notes += [*kept_exact, *unguarded]
        self._notes += [*moves, *copy.notes, *notes_on_rules(plan, codecs, table)]
        check_satisfiable(plan.rules, table)
        for step in plan.steps:
            rows = free_rows(plan._fixed(step.columns[0]), table, table.all_rows())
            check_suits(step, table, rows)
        if len(data) < _TINY_TABLE:
            message = f"With only {len(data)} rows, synthetic records may well equal real ones."
            self._notes.append(Note(None, "tiny_table", message))
        notes = tuple(self._notes)
        self.prepared = Prepared(plan, notes, data.columns, self._codecs, table, ties, weights)

    def _widen(self, data: pd.DataFrame, chosen: dict[Name, Technique]) -> None:
        for position, (name, method) in enumerate(chosen.items()):
            is_whole = getattr(self._codecs[name], "is_whole", False)
            if is_whole and isinstance(method, IPSO) and method.as_float:
                self._codecs[name] = codec_for(data.iloc[:, position].astype("float64"))

    def _codec(self, name: Name, series: pd.Series) -> Codec:
        method, rules = self._settings.method.get(name), self._settings.rules
        labels = [rule.value for rule in rules if isinstance(rule, Fixed) and rule.column == name]
        labels += method._expression.labels() if isinstance(method, Passive) else []
        codec = codec_for(series, labels)
        check_finite(name, codec.cells)
        return codec

    def _find_identifiers(self) -> Names:
        named, method = self._settings.identifiers, self._settings.method
        if named is not None:
            for name in named:
                if name in method and method[name] != Keep():
                    raise PlanError(f"{name!r} is in both `identifiers` and `method`. Choose one.")
                if not isinstance(self._codecs[name], Labels | Numbers):
                    raise PlanError(
                        f"`identifiers` names {name!r}, which holds dates or durations. Only text "
                        "and numbers can be given fresh values; drop the column or synthesise it."
                    )
            return named
        found = []
        for name, codec in self._codecs.items():
            is_weight = self._settings.weights and name == self._settings.weights.column
            if is_weight or isinstance(method.get(name, self._settings.default_method), Dummy):
                continue
            if method.get(name, Keep()) == Keep() and looks_like_identifier(name, codec):
                found.append(name)
            else:
                self._notes += doubts(name, codec)
        return tuple(found)

    def _technique(self, name: Name, given: Names) -> Technique:
        method = self._settings.method.get(name, self._settings.default_method)
        if name in given:
            derived = isinstance(method, Passive) and set(method._inputs(self._names)) - set(given)
            if derived or isinstance(method, Survctree):
                raise PlanError(
                    f"`given` has {name!r}, but {method!r} ties it to columns that would then be "
                    "drawn without regard to that. Leave it out of `given`."
                )
            return Keep()
        if name not in self._identifiers:
            return method
        if method == Keep():
            message = 'It looks like an identifier, and "keep" copies it into the output.'
            self._notes.append(Note(name, "identifier_kept", message))
            return method
        message = "It gets fresh values as an identifier. Set `identifiers` to change that."
        self._notes.append(Note(name, "identifier", message))
        return Fresh()

    def _check_roles(self, steps: list[Step]) -> None:
        settings, names = self._settings, self._names
        is_copy = all(isinstance(step.method, Keep | Fresh | Reweigh) for step in steps)
        if is_copy and any(step.method == Keep() for step in steps):
            raise PlanError(
                "Every column is kept, given or an identifier, so nothing would be synthesised. "
                "Leave at least one column to a method."
            )
        uses = dict.fromkeys(settings.strata, "`strata`")
        uses |= {name: repr(rule) for rule in settings.rules for name in rule._columns(names)}
        for step in steps:
            uses |= needs_of(step, settings, names)
            uses |= dict.fromkeys(step.columns[1:], repr(step.method))
        for step in steps:
            if step.method == Fresh() and (name := step.columns[0]) in uses:
                raise PlanError(
                    f"{uses[name]} uses {name!r}, which gets fresh values as an identifier. If it "
                    "is none, pass `identifiers` without it."
                )

    def _encode(self, copy: TrainingCopy, size: int) -> Table:
        cont_na, semicont = self._settings.cont_na, self._settings.semicont
        columns = [
            Column(name, self._codecs[name], cells, cont_na.get(name, ()), semicont.get(name, ()))
            for name, cells in copy.cells.items()
        ]
        table = Table(columns, size)
        table.altered = copy.altered
        for name, cells in copy.cells.items():
            table.adopt(name, cells)
        return table

    def _complete(self, steps: list[Step], table: Table) -> list[Step]:
        """Give each step its predictors, and settle the methods that depend on them."""
        settings, complete = self._settings, []
        earlier: list[Name] = []
        strata_left = set(settings.strata)
        for step in steps:
            method, name = step.method, step.columns[0]
            stratified = bool(settings.strata) and not strata_left
            predictors = self._predictors(step, tuple(earlier), stratified)
            if isinstance(method, Parametric):
                method = method.suited_to(table, name)
            if isinstance(method, Method) and not predictors and name not in settings.method:
                method = method if isinstance(method, Sample) or method._is_balanced else Sample()
            complete.append(Step(step.columns, method, predictors, stratified))
            strata_left -= set(step.columns)
            if not isinstance(method, Nested | Reweigh) and name not in self._identifiers:
                earlier += step.columns
        return complete

    def _predictors(self, step: Step, earlier: Names, stratified: bool) -> Names:
        method = step.method
        if isinstance(method, BlockMethod) and not method._takes_predictors:
            if ignored := [n for n in earlier if not (stratified and n in self._settings.strata)]:
                raise PlanError(
                    f"{method.name!r} would draw {listing(step.columns)} without regard to "
                    f"{listing(ignored)}. Its columns must come first, with none kept or given."
                )
            return ()
        if isinstance(method, Nested | Passive | IPSO):
            return method._inputs(self._names)
        if isinstance(method, Keep | Fresh | Reweigh | Sample):
            return ()
        return self._settings.predictors.get(step.columns[0], earlier)

    def _plan(self, steps: list[Step], weights: Array | None) -> Plan:
        settings, effective_n = self._settings, None
        if weights is not None and self._weights and self._weights._weighs_models:
            effective_n = round(effective_size(weights / weights.max()))
        kinds = FrozenMap({name: codec.kind for name, codec in self._codecs.items()})
        return Plan(
            steps=tuple(steps),
            kinds=kinds,
            proper=settings.proper,
            cont_na=settings.cont_na,
            semicont=settings.semicont,
            smoothing=asked_smoothing(steps, kinds, settings),
            rules=settings.rules,
            strata=settings.strata,
            minstratumsize=settings.minstratumsize or 10 + 10 * len(self._names),
            weights=self._weights,
            effective_n=effective_n,
        )
