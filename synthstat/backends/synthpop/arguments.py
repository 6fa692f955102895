"""From a plan to the arguments of synthpop's `syn`. Only what differs from a default is passed."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NoReturn

import pandas as pd

from synthstat import methods
from synthstat.backends.synthpop.code import Code, call, literal, quoted
from synthstat.backends.synthpop.columns import LabelColumn, NumberColumn
from synthstat.backends.synthpop.expressions import Translator
from synthstat.core.errors import PlanError, as_values, listing
from synthstat.core.types import Name
from synthstat.methods.joint.loglinear import TableMethod
from synthstat.methods.traits import Role
from synthstat.plan import Plan, Settings, Step
from synthstat.plan.resolve_method import BY_NAME
from synthstat.rules import Fixed

_MAXFACLEVELS = 60
# The methods that synthpop has too. Any other is refused, as is a subclass under such a name.
_IN_SYNTHPOP = {
    *("keep", "sample", "cart", "ctree", "survctree", "bag", "rf", "ranger", "passive", "nested"),
    *("norm", "normrank", "lognorm", "sqrtnorm", "cubertnorm", "pmm", "logreg", "polyreg", "polr"),
    *("satcat", "catall", "ipf"),
}
_PASSED_OTHERWISE = ("formula", "group", "event", "denom", "numtocat")
_OPTION_NAMES = {
    ("rf", "minbucket"): "nodesize",
    ("bag", "minbucket"): "nodesize",
    ("ranger", "minbucket"): "min.bucket",
    ("ranger", "ntree"): "num.trees",
}


def refuse(setting: str, cause: str) -> NoReturn:
    raise PlanError(
        f"synthpop cannot honour {setting}: {cause}. Drop it, or use the native backend."
    )


class Arguments:
    """`named` holds the arguments, all but the data, `m`, `k` and the seed."""

    def __init__(
        self, plan: Plan, settings: Settings, columns: Mapping[Name, LabelColumn | NumberColumn]
    ) -> None:
        self._plan, self._settings, self._columns = plan, settings, columns
        self._steps = [step for step in plan.steps if step.method.role is not Role.IDENTIFIER]
        self._step_of = {name: step for step in self._steps for name in step.columns}
        self._events = [name for step in self._steps for name in step.method.partners()]
        every = {
            **self._strata(),
            "method": self._methods(),
            "visit.sequence": self._visit_sequence(),
            "predictor.matrix": self._predictor_matrix(),
            "proper": plan.proper or None,
            "maxfaclevels": self._maxfaclevels(),
            **self._rules(),
            "cont.na": self._values_by_column(plan.cont_na),
            "semicont": self._values_by_column(plan.semicont),
            "smoothing": self._smoothing(),
            "event": self._partners("event"),
            "denom": self._partners("denom"),
            **self._grouping(),
            **self._options(),
        }
        self.named = {name: value for name, value in every.items() if value is not None}

    def _in_r(self, names: Any) -> list[str]:
        return [self._columns[name].name for name in names]

    def _by_column(self, values: Mapping[Name, object]) -> dict[str, object] | None:
        return dict(zip(self._in_r(values), values.values(), strict=True)) or None

    def _literals(self, name: Name, values: object) -> list[object]:
        column = self._columns[name]
        return column.literals(column.codec.convert(pd.Series(as_values(values), dtype=object))[0])

    def _values_by_column(self, values: Mapping[Name, Any]) -> dict[str, object] | None:
        used = {name: codes for name, codes in values.items() if codes and name in self._columns}
        return self._by_column({name: self._literals(name, codes) for name, codes in used.items()})

    def _strata(self) -> dict[str, object]:
        if not self._plan.strata:
            return {}
        if kept := self._plan.kept:
            refuse(f'"keep" for {listing(kept)} with `strata`', "it would resample the kept rows")
        return {
            "strata": self._in_r(self._plan.strata),
            "minstratumsize": self._settings.minstratumsize,
            "tab.strataobs": False,
        }

    def _methods(self) -> object:
        names = [self._method(name, self._step_of[name]) for name in self._columns]
        # In a vector, "parametric" would override the other columns' methods.
        if self._settings.method or self._settings.default_method.is_block:
            return names
        default = self._settings.default_method.name
        return None if default == "cart" else default

    def _method(self, name: Name, step: Step) -> str:
        method = step.method
        if method == methods.Logreg() and isinstance(column := self._columns[name], LabelColumn):
            # The same model, but synthpop's logreg refuses gaps and unused levels.
            is_binary = len(column.levels) == 2 and not column.codec.cells.missing.any()
            return "logreg" if is_binary else "polyreg"
        if method.name not in _IN_SYNTHPOP or type(method) is not BY_NAME[method.name]:
            refuse(f"the method {method.name!r} for {name!r}", "it has no such method")
        if method.traits.is_balanced:
            refuse(f"{method!r} for {name!r}", "it has no balanced draws")
        if method.role is Role.KEPT or name in self._events:
            return ""
        if isinstance(method, methods.Nested):
            return f"nested.{self._columns[method.group].name}"
        if isinstance(method, methods.Passive):
            return quoted(Code(f"~I({self._formula(name, method)})"))
        return method.name

    def _formula(self, name: Name, method: methods.Passive) -> str:
        formula = Translator(method.expression, self._columns, repr(method)).formula()
        column = self._columns[name]
        if isinstance(column, LabelColumn):
            return formula
        if column.offset:
            refuse(repr(method), f"the integers of {name!r} are too large for R")
        return formula if column.per_day == 1 else f"({formula}) * {column.per_day}"

    def _smoothing(self) -> dict[str, object] | None:
        if rare := [name for name, kind in self._plan.smoothing.items() if kind == "rare"]:
            refuse(f'the smoothing "rare" for {listing(rare)}', "it has no such smoothing")
        return self._by_column(self._plan.smoothing)

    def _visit_sequence(self) -> list[str] | None:
        visited = [name for name in self._step_of if name not in self._events]
        return None if visited == list(self._columns) else self._in_r(visited)

    def _predictor_matrix(self) -> Code | None:
        used = {name for step in self._steps for name in step.predictors}
        if not self._settings.predictors and used.issuperset(self._plan.kept):
            return None
        rows = {
            column.name: [int(other in self._step_of[name].predictors) for other in self._columns]
            for name, column in self._columns.items()
        }
        for event in self._in_r(self._events):
            rows[event] = [0] * len(rows)
        return call("`colnames<-`", call("rbind", **rows), list(rows))

    def _maxfaclevels(self) -> int | None:
        counts = [len(c.levels) + 1 for c in self._columns.values() if isinstance(c, LabelColumn)]
        return max(counts) if max(counts, default=0) > _MAXFACLEVELS else None

    def _rules(self) -> dict[str, object]:
        for rule in self._plan.rules:
            if not isinstance(rule, Fixed):
                refuse(repr(rule), "it has only rules like `Fixed`")
            if rule.column in self._plan.kept:
                refuse(repr(rule), f"{rule.column!r} is kept")
        ruled = {name: rules for name in self._columns if (rules := self._plan.fixed_rules(name))}
        conditions = {
            name: [quoted(Translator(r.expression, self._columns, repr(r)).rule()) for r in rules]
            for name, rules in ruled.items()
        }
        values = {name: [rule.value for rule in rules] for name, rules in ruled.items()}
        return {"rules": self._by_column(conditions), "rvalues": self._values_by_column(values)}

    def _partners(self, role: str) -> dict[str, object] | None:
        partners = {step.columns[0]: getattr(step.method, role, None) for step in self._steps}
        return self._by_column({n: self._in_r([p]) for n, p in partners.items() if p is not None})

    def _grouping(self) -> dict[str, object]:
        groups = {
            name: getattr(step.method, "numtocat", {}).get(name, 5)
            for name, step in self._step_of.items()
            if step.method.is_block and not self._plan.kinds[name].has_levels
        }
        return (
            {"numtocat": self._in_r(groups), "catgroups": list(groups.values())} if groups else {}
        )

    def _options(self) -> dict[str, object]:
        """synthpop has one set of options for each method, whatever the column."""
        by_method: dict[str, dict[str, object]] = {}
        for step in self._steps:
            options = self._options_of(step)
            if by_method.setdefault(step.method.name, options) != options:
                refuse(f"{step.method!r} for {step.columns[0]!r}", "other columns set it otherwise")
        return {name: value for options in by_method.values() for name, value in options.items()}

    def _options_of(self, step: Step) -> dict[str, object]:
        method: Any = step.method
        options: dict[str, object] = {}
        for field in fields(method):
            value, name = getattr(method, field.name), field.name
            if name in _PASSED_OTHERWISE or value == field.default or value == []:
                continue
            if name == "structzero":
                value = self._structural_zeros(method)
            elif name == "othmargins":
                value = call("list", *([step.columns.index(n) + 1 for n in m] for m in value))
            in_r = _OPTION_NAMES.get((method.name, name), name)
            options[f"{method.name}.{in_r}"] = Code("NULL") if value is None else literal(value)
        return options

    def _structural_zeros(self, method: TableMethod) -> Code:
        entries = []
        for zero in method.structzero:
            for name, in_r in zip(zero, self._in_r(zero), strict=True):
                if not self._plan.kinds[name].has_levels or "_" in in_r:
                    refuse(f"`structzero` on {name!r}", "it needs categories named without '_'")
            entries.append(
                call("list", **{"_".join(self._in_r(zero)): self._values_by_column(zero)})
            )
        return call("c", *entries)
