"""From what the user wrote as a method to the object that does the work."""

from inspect import isabstract, signature
from typing import Any

import numpy as np

from synthstat import methods
from synthstat.core.data.codecs import Numbers
from synthstat.core.data.column import REGULAR
from synthstat.core.data.table import Table
from synthstat.core.errors import PlanError, listing, suggestion
from synthstat.core.types import Name
from synthstat.methods.base import JointMethod, Method, MethodBase, states_of
from synthstat.methods.conditional.estimator import Estimator
from synthstat.methods.predictors import Predictors, target_of
from synthstat.methods.special import Keep, Parametric
from synthstat.plan.method_text import parse_call
from synthstat.plan.plan import Step

_NEED_ARGUMENTS = {
    "fake": 'methods.Fake("email")',
    "nested": 'methods.Nested("group")',
    "passive": 'methods.Passive("a + b")',
    "survctree": 'methods.Survctree("event")',
}
_CLASSES = [Keep, Parametric, *(getattr(methods, name) for name in methods.__all__)]
BY_NAME: dict[str, type[MethodBase]] = {
    kind.__name__.lower(): kind
    for kind in _CLASSES
    if MethodBase in kind.__mro__ and not isabstract(kind)
}


def as_method(given: object) -> MethodBase:
    if isinstance(given, MethodBase):
        return given
    if isinstance(given, str) and "(" in given:
        return _with_options(*parse_call(given))
    if isinstance(given, str):
        if given in _NEED_ARGUMENTS:
            raise PlanError(f"{given!r} needs an argument: write `{_NEED_ARGUMENTS[given]}`.")
        return _with_options(given, [], {})
    if isinstance(given, type):
        raise PlanError(f"`method` needs an object, not a class: write `{given.__name__}()`.")
    if hasattr(given, "get_params") and hasattr(given, "fit"):
        from sklearn.base import clone

        return Estimator(clone(given))  # a clone is unfitted, and so holds no records
    raise PlanError(
        "`method` takes a name, a `methods.Method`, a scikit-learn estimator, or a dictionary of "
        f"these by column, not {type(given).__name__}."
    )


def _with_options(name: str, arguments: list[Any], options: dict[str, Any]) -> MethodBase:
    if name not in BY_NAME:
        raise PlanError(f"There is no method {name!r}. {suggestion(name, sorted(BY_NAME))}")
    known = signature(BY_NAME[name])
    for option in options:
        if option not in known.parameters:
            hint = suggestion(option, known.parameters) if known.parameters else "It has none."
            raise PlanError(f"The method {name!r} has no option {option!r}. {hint}")
    try:
        return BY_NAME[name](*arguments, **options)
    except TypeError:
        raise PlanError(
            f"The options do not suit {name!r}. Give them by name: {listing(known.parameters)}."
        ) from None


def _may_object(kind: type[Method]) -> bool:
    """Most methods suit any column, and so are spared a pass over its rows."""
    hooks = ("objection", "objection_to_inputs")
    return any(getattr(kind, hook) is not getattr(Method, hook) for hook in hooks)


def _is_too_large(table: Table, name: Name, method: MethodBase) -> bool:
    """Squares must not overflow, and whole numbers must not merge as floats."""
    traits = method.traits
    if name not in table.columns or not isinstance(table.columns[name].codec, Numbers):
        return False
    if traits.hides_rare_values or not (traits.is_balanced or traits.invents_values):
        return False
    values = table.cells[name].values[~table.cells[name].missing].astype(float)
    largest = float(np.abs(values).max(initial=0))
    is_blurred = traits.invents_values and largest > 2**53 and np.ptp(values / largest) < 1e-12
    return bool(largest > 1e150 or is_blurred)


def check_suits(step: Step, table: Table, rows: np.ndarray) -> None:
    """Refuse a method that cannot model its column in these rows."""
    method, name, objection = step.method, step.columns[0], None
    if too_large := [n for n in step.columns if _is_too_large(table, n, method)]:
        objection = f"cannot compute with numbers as large as those of {listing(too_large)}"
    elif isinstance(method, JointMethod):
        objection = method.objection(Predictors(table, step.columns, table.all_rows()))
    elif isinstance(method, Method) and _may_object(type(method)):
        x = Predictors(table, step.predictors, rows)
        x = x.take(np.flatnonzero(states_of(x, name, method) == REGULAR))
        if len(x) and np.ptp(table.codes_of(name)[x.rows]):
            y = target_of(x, name)[0]
            objection = method.objection(y) or method.objection_to_inputs(name, x, y)
    if objection:
        kind = f" ({table.columns[name].kind})" if len(step.columns) == 1 else ""
        raise PlanError(
            f"The method {method.name!r} does not suit {listing(step.columns)}{kind}: it "
            f'{objection}. Choose another method; "auto" suits any column.'
        )
