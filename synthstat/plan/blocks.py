"""Let the methods adjust the plan, and hand what a joint method cannot make to the fallback."""

from collections.abc import Iterable

from synthstat.core.errors import PlanError
from synthstat.core.notes import Note
from synthstat.core.types import Name
from synthstat.methods.base import MethodBase, PlanDraft


def adjust(draft: PlanDraft, asked: Iterable[MethodBase]) -> None:
    """`asked` are the methods that the user gave, each of which gets its turn once."""
    default = draft.default
    if not default.traits.takes_categories:
        draft.hand_over([name for name in draft.free if draft.codecs[name].kind.has_levels])
    draft.hand_over([name for name in _fixed_in_blocks(draft) if name in draft.free])
    done: list[MethodBase] = []
    for method in asked:
        if method not in done:
            done.append(method)
            method.adjust_plan(draft)
    for name in _fixed_in_blocks(draft):
        raise PlanError(
            f"{draft.methods[name].name!r} cannot keep the rows that a `Fixed` rule covers out of "
            f'its model of {name!r}. Give that column "cart", or drop the rule and put its '
            "condition in `strata`."
        )
    if default.is_block:
        message = f'{default.name!r} does not make it, so it gets "{draft.fallback.name}".'
        left = (n for n, m in draft.methods.items() if n in draft.free and m == draft.fallback)
        draft.notes += [Note(name, "method_changed", message) for name in left]


def _fixed_in_blocks(draft: PlanDraft) -> list[Name]:
    """Most joint models would learn a fixed value as if any row could have it."""
    return [
        name
        for name, method in draft.methods.items()
        if name in draft.fixed and method.is_block and not method.traits.takes_fixed_values
    ]
