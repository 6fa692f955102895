"""Combine a table and the settings into a plan."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Codec, codec_for
from synthstat.core.data.column import Column
from synthstat.core.data.dtypes import without_attrs
from synthstat.core.data.missing_codes import evident_codes
from synthstat.core.data.table import Table, as_frame, assemble, check_finite
from synthstat.core.errors import PlanError, listing
from synthstat.core.memory import require_room_to_fit
from synthstat.core.notes import Note, caution
from synthstat.core.sampling import effective_size
from synthstat.core.types import Array, FrozenMap, Name, Names
from synthstat.core.units import FEW, count_units
from synthstat.io.chunked import finest_times
from synthstat.io.metadata import declared_missing, without_rare_codes
from synthstat.methods import Method, Passive, Sample
from synthstat.methods.base import MethodBase, PlanDraft
from synthstat.methods.conditional.derived import Derived
from synthstat.methods.dummy import uses_no_data, with_stand_ins
from synthstat.methods.special import Keep
from synthstat.methods.traits import Role
from synthstat.personal.patterns import Taken
from synthstat.plan.blocks import adjust
from synthstat.plan.equations import solve_equations
from synthstat.plan.function_keeping import keep_functions
from synthstat.plan.personal_columns import MadeUp, PersonalColumns
from synthstat.plan.plan import Plan, Step
from synthstat.plan.resolve_method import check_suits
from synthstat.plan.rule_checks import check_satisfiable, notes_on_rules
from synthstat.plan.settings import Settings
from synthstat.plan.smoothing import asked_smoothing, guard_rare_values
from synthstat.plan.training_table import TrainingCopy, free_rows
from synthstat.plan.visit_order import arrange, needs_of
from synthstat.plan.weight_roles import real_weights, settle_weights
from synthstat.rules import Fixed, Require

_TINY_TABLE = 30
_ABOUT_THE_ORIGINAL = {  # kinds of note that mean nothing for a dummy file
    *("original_breaks_rule", "original_breaks_formula", "copies_records", "repeats"),
    *("strata_pooled", "tiny_table"),
}


@dataclass(frozen=True, repr=False)
class Planned:
    """A plan, and the confidential material that carrying it out needs."""

    plan: Plan
    notes: tuple[Note, ...]
    n: int | None  # the rows of the original; None for a schema without rows
    codecs: dict[Name, Codec]
    table: Table  # the training copy, without the identifiers
    ties: tuple[Names, ...]  # each a column and earlier ones that are functions of it
    weights: Array | None
    template: pd.DataFrame  # no rows, but the original's header, dtypes and labels
    finest_times: dict[Name, pd.Series]
    limits: tuple[Require, ...]  # that computed columns should keep to, as the real ones do
    made_up: MadeUp
    exposed: dict[Name, Taken]  # the real identifiers that a model might release

    def undrawn_levels(self) -> dict[Name, list[object]]:
        """List the categories that no row has, or that are too rare for their method to draw."""
        found, units, dtypes = {}, self.table.unit_of_rows(), self.template.dtypes.to_dict()
        for step in (step for step in self.plan.steps if step.method.role is Role.MODELLED):
            for name in (name for name in step.columns if not self.plan.fixed_rules(name)):
                codec, traits = self.codecs[name], step.method.traits
                is_categorical = isinstance(dtypes[name], pd.CategoricalDtype)
                if is_categorical and not codec.source and not traits.learns_nothing:
                    levels = dtypes[name].categories
                    counts, least = self.table.counts_of(name), 1
                    if traits.hides_rare_values:
                        codes = self.table.codes_of(name)
                        counts, least = count_units(codes, units, len(counts)), FEW
                    found[name] = levels[counts[1:] < least].tolist()
        return {name: levels for name, levels in found.items() if levels}

    def original(self) -> pd.DataFrame:
        """Rebuild the table from its codecs, which spares keeping a second copy of it."""
        codecs = (codec.source or codec for codec in self.codecs.values())
        columns = [codec.decode(codec.cells) for codec in codecs]
        frame = assemble(columns, self.template.columns)
        frame.attrs = self.template.attrs
        # The stand-ins of a dummy file are not as many as the real rows.
        return frame if self.n == len(frame) else frame.take(np.arange(self.n or 0) % len(frame))


def plan_for(
    data: pd.DataFrame,
    settings: Settings,
    given: Names = (),
    as_synthpop: bool = False,
    units: Array | None = None,
) -> Planned:
    """Plan the synthesis of a table. Columns that will be `given` are planned as if kept.

    synthpop neither moves kept columns to the front nor preserves exact functions. `units` numbers
    the person or household of each row; without it, they are found from the rows that repeat.
    """
    is_dummy = uses_no_data(settings.default_method, settings.method)
    is_schema = is_dummy and isinstance(data, pd.DataFrame) and data.empty
    data = data if is_schema else as_frame(data)
    n = None if is_schema else len(data)
    data = with_stand_ins(data, settings.default_method, settings.method)
    require_room_to_fit(*data.shape)
    data = without_rare_codes(data)
    settings = settings.with_declared(declared_missing(data))
    planned = _Planner(data, settings, given, not as_synthpop, units).planned
    notes = (note for note in planned.notes if not (is_dummy and note.kind in _ABOUT_THE_ORIGINAL))
    return replace(planned, n=n, notes=tuple(notes))


class _Planner:
    def __init__(
        self,
        data: pd.DataFrame,
        settings: Settings,
        given: Names,
        native: bool,
        units: Array | None,
    ) -> None:
        self._settings, self._names = settings, tuple(data.columns)
        self._notes: list[Note] = []
        settings.check_names(self._names)
        self._codecs = {n: self._codec(n, column) for n, column in without_attrs(data).items()}
        weight = settings.weights and settings.weights.column
        weights = real_weights(weight, self._codecs[weight]) if settings.weights else None
        self._personal = personal = PersonalColumns(self._codecs, settings, units)
        self._identifiers = personal.identifiers
        chosen = {name: self._method(name, given) for name in self._names}
        self._weights = settle_weights(chosen, settings)
        bound = {name for rule in settings.rules for name in rule.columns_in(self._names)}
        bound |= {name for method in chosen.values() for name in method.inputs(self._names)}
        made_up = personal.settle(chosen, dict(data.dtypes.items()), bound)
        self._notes += personal.notes
        self._settings = settings = self._with_missing_codes(chosen, native)
        late, limits = self._adjusted(chosen).late, list[Require]()
        if native:
            limits, sums = solve_equations(chosen, self._codecs, settings)
            self._notes += sums
        steps, moves = arrange(chosen, settings, late, keep_first=native)
        moves = [note for note in moves if not isinstance(chosen[note.column], Derived)]
        self._check_roles(steps)
        made_last = (Role.IDENTIFIER, Role.WEIGHT)
        codecs = {n: codec for n, codec in self._codecs.items() if chosen[n].role not in made_last}
        copy = TrainingCopy(codecs, steps, settings.rules, len(data))
        table = self._encode(copy, len(data))
        plan = self._plan(self._complete(steps, table), weights, made_up)
        ties: tuple[Names, ...] = ()
        if native:
            plan, ties, kept_exact = keep_functions(plan, table, settings)
            plan, unguarded = guard_rare_values(plan, table, ties)
            self._notes += [*kept_exact, *unguarded]
        self._notes += [*moves, *copy.notes, *notes_on_rules(plan, codecs, table)]
        check_satisfiable(plan.rules, table)
        for step in plan.steps:
            rows = free_rows(plan.fixed_rules(step.columns[0]), table, table.all_rows())
            check_suits(step, table, rows)
        if len(data) < _TINY_TABLE:
            message = f"With only {len(data)} rows, synthetic records may well equal real ones."
            self._notes.append(caution(None, "tiny_table", message))
        self.planned = Planned(
            plan=plan,
            notes=tuple(self._notes),
            n=len(data),
            codecs=self._codecs,
            table=table,
            ties=ties,
            limits=tuple(limits),
            weights=weights,
            template=data.iloc[:0].copy(),
            finest_times=finest_times(data),
            made_up=made_up,
            exposed=personal.exposed(chosen),
        )

    def _adjusted(self, chosen: dict[Name, MethodBase]) -> PlanDraft:
        """Let the methods change `chosen` and the codecs in place."""
        settings, default = self._settings, self._settings.default_method
        draft = PlanDraft(
            methods=chosen,
            codecs=self._codecs,
            default=default,
            fallback=settings.usual_method,
            free={n for n in chosen if n not in settings.method and chosen[n] == default},
            fixed={rule.column for rule in settings.rules if isinstance(rule, Fixed)},
            strata=settings.strata,
            proper=settings.proper,
            has_weighted_models=bool(self._weights and self._weights.weighs_models),
            has_order=bool(settings.visit_sequence or settings.predictors),
            notes=self._notes,
        )
        adjust(draft, [*settings.method.values(), default])
        return draft

    def _codec(self, name: Name, series: pd.Series) -> Codec:
        method, rules = self._settings.method.get(name), self._settings.rules
        labels = [rule.value for rule in rules if isinstance(rule, Fixed) and rule.column == name]
        labels += method.expression.labels() if isinstance(method, Passive) else []
        codec = codec_for(series, labels)
        check_finite(name, codec.cells)
        return codec

    def _with_missing_codes(self, chosen: dict[Name, MethodBase], native: bool) -> Settings:
        """Odd texts among numbers are missing codes, and so are evident ones such as -8."""
        found = {name: odd for name, odd in self._personal.odd_texts.items() if odd}
        for name in (name for name in self._names if name not in self._settings.cont_na):
            codec, is_modelled = self._codecs[name], chosen[name].role is Role.MODELLED and native
            is_plain = is_modelled and not codec.source and name not in self._settings.semicont
            if is_plain and (codes := evident_codes(codec, self._personal.units)):
                found[name] = codes
                message = f"{listing(codes)} is taken to mean missing. `cont_na` changes that."
                self._notes.append(Note(name, "missing_code", message))
        return self._settings.with_declared(found)

    def _method(self, name: Name, given: Names) -> MethodBase:
        method = self._settings.method_of(name)
        if name in given:
            derived = method.role is Role.COMPUTED and set(method.inputs(self._names)) - set(given)
            if derived or method.partners():
                raise PlanError(
                    f"`given` has {name!r}, but {method!r} ties it to columns that would then be "
                    "drawn without regard to that. Leave it out of `given`."
                )
            return Keep()
        return self._personal.method_of(name) if name in self._identifiers else method

    def _check_roles(self, steps: list[Step]) -> None:
        settings, names = self._settings, self._names
        roles = {step.method.role for step in steps}
        if Role.KEPT in roles and roles.isdisjoint((Role.MODELLED, Role.COMPUTED)):
            raise PlanError(
                "Every column is kept, given or an identifier, so nothing would be synthesised. "
                "Leave at least one column to a method."
            )
        uses = dict.fromkeys(settings.strata, "`strata`")
        uses |= {name: repr(rule) for rule in settings.rules for name in rule.columns_in(names)}
        for step in steps:
            uses |= needs_of(step, settings, names)
            uses |= dict.fromkeys(step.columns[1:], repr(step.method))
        for step in steps:
            if step.method.role is Role.IDENTIFIER and (name := step.columns[0]) in uses:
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
        table.altered, table.units = copy.altered, self._personal.units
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
            method = method.suited_to(table, name)
            is_first = isinstance(method, Method) and not predictors
            if is_first and name not in settings.method and not method.traits.models_first_column:
                method = Sample()
            complete.append(Step(step.columns, method, predictors, stratified))
            strata_left -= set(step.columns)
            if method.traits.predicts_others and name not in self._identifiers:
                earlier += step.columns
        return complete

    def _predictors(self, step: Step, earlier: Names, stratified: bool) -> Names:
        method = step.method
        if method.traits.predictors == "inputs":
            return method.inputs(self._names)
        if method.traits.predictors == "none":
            ignored = [n for n in earlier if not (stratified and n in self._settings.strata)]
            if method.is_block and ignored:
                raise PlanError(
                    f"{method.name!r} would draw {listing(step.columns)} without regard to "
                    f"{listing(ignored)}. Its columns must come first, with none kept or given."
                )
            return ()
        return self._settings.predictors.get(step.columns[0], earlier)

    def _plan(self, steps: list[Step], weights: Array | None, made_up: MadeUp) -> Plan:
        settings, effective_n = self._settings, None
        if weights is not None and self._weights and self._weights.weighs_models:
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
            minstratumsize=settings.least_stratum(len(self._names)),
            weights=self._weights,
            effective_n=effective_n,
            partly_made_up=tuple(made_up.stand_ins),
        )
