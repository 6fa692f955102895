"""Solve equations for one column each: those that rules require, and the sums that the data have.

Were a row drawn again until it met an equation, a real record would be the likeliest to do so.
"""

from collections.abc import Collection, Iterator, Mapping

from synthstat.core.data.codecs import Codec, Numbers, Scale
from synthstat.core.expressions import Expression
from synthstat.core.expressions.spelling import spelt_name
from synthstat.core.expressions.syntax import Call, Node, Reference, walk
from synthstat.core.notes import Note
from synthstat.core.relations.amounts import amounts_of
from synthstat.core.relations.sums import find_sums
from synthstat.core.types import Name
from synthstat.methods.base import Method, MethodBase
from synthstat.methods.conditional.derived import Derived
from synthstat.plan.settings import Settings
from synthstat.rules import Fixed, Require

_INVERSES = {"+": "-", "-": "+", "*": "/", "/": "*"}


def solve_equations(
    chosen: dict[Name, MethodBase], codecs: Mapping[Name, Codec], settings: Settings
) -> tuple[list[Require], list[Note]]:
    """Change `chosen` in place. Also give the limits that the solved columns should keep to."""
    names, notes, limits = tuple(chosen), [], []
    bound = {*settings.strata, *settings.predictors, *settings.smoothing}
    bound |= {rule.column for rule in settings.rules if isinstance(rule, Fixed)}
    bound |= {n for method in chosen.values() for n in method.partners()}

    def settle(name: Name, formula: Expression, is_found: bool) -> bool:
        method, used = chosen[name], formula.columns(names)
        if name in bound or not isinstance(method, Method) or method.inputs(names):
            return False
        order, needed = [*settings.visit_sequence], _needs(used, chosen, settings)
        is_early = name in order and not needed <= set(order[: order.index(name)])
        if name in needed or is_early or not isinstance(codecs[name], Scale):
            return False
        chosen[name] = Derived(name, formula, method, skips_codes=is_found)
        cells, codes = codecs[name].cells, settings.cont_na.get(name, ())
        if isinstance(codecs[name], Numbers) and not codes and cells.values.min() >= 0:
            limits.append(Require(f"{spelt_name(name)} >= 0"))
        return True

    for rule in (rule for rule in settings.rules if isinstance(rule, Require)):
        for solutions in () if rule.needs_groups else _equations(rule.expression.tree):
            by_text = {str(name): name for name in names}
            any(settle(by_text[text], Expression.of(side), False) for text, side in solutions)
    plain = {n: codecs[n] for n, m in chosen.items() if m.traits.predicts_others and not m.is_block}
    plain = {n: codec for n, codec in plain.items() if not chosen[n].traits.learns_nothing}
    for found in find_sums(amounts_of(plain, settings.cont_na)):
        name, is_free = found.result.name, found.result.name not in settings.method
        if is_free and not found.exceptions and settle(name, Expression(found.formula), True):
            notes.append(
                Note(name, "sum_kept", f"It equals {found.formula} in every row, and will.")
            )
    return limits, notes


def _needs(
    names: Collection[Name], chosen: Mapping[Name, MethodBase], settings: Settings
) -> set[Name]:
    """Give these columns, and all that must be made before them."""
    found, waiting, every = set[Name](), list(names), tuple(chosen)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += [*chosen[name].inputs(every), *settings.predictors.get(name, ())]
            fixed = (r for r in settings.rules if isinstance(r, Fixed) and r.column == name)
            waiting += [other for rule in fixed for other in rule.columns_in(every)]
    return found


def _equations(tree: Node) -> Iterator[list[tuple[str, Node]]]:
    """For each equation that must hold, list its solutions. A column alone on a side is first."""
    if isinstance(tree, Call) and tree.function == "and":
        for part in tree.arguments:
            yield from _equations(part)
    elif isinstance(tree, Call) and tree.function == "==":
        left, right = tree.arguments
        columns = [node.column for node in walk(tree) if isinstance(node, Reference)]
        found = [*_solutions(right, left), *_solutions(left, right)]
        found = [(name, side) for name, side in found if columns.count(name) == 1]
        found.sort(key=lambda one: (one[1] not in (left, right), -columns.index(one[0])))
        yield found if len(columns) > 1 else []


def _solutions(side: Node, other: Node) -> Iterator[tuple[str, Node]]:
    if isinstance(side, Reference):
        yield side.column, other
    elif isinstance(side, Call) and side.function in _INVERSES:
        (first, second), inverse = side.arguments, _INVERSES[side.function]
        yield from _solutions(first, Call(inverse, (other, second)))
        if side.function in "+*":
            yield from _solutions(second, Call(inverse, (other, first)))
        else:
            yield from _solutions(second, Call(side.function, (first, other)))
