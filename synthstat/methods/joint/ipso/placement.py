"""Settle which columns IPSO makes, and check that the others allow it to be exact."""

from dataclasses import replace

from synthstat.core.data.codecs import codec_for
from synthstat.core.errors import PlanError, listing, require_columns
from synthstat.core.notes import Note
from synthstat.core.types import Name, Names
from synthstat.methods.base import PlanDraft
from synthstat.methods.joint.ipso.options import Options
from synthstat.methods.traits import Role


def place(asked: Options, draft: PlanDraft) -> None:
    inputs = asked.inputs(tuple(draft.methods))
    holders = [name for name, given in draft.methods.items() if given == asked]
    method = replace(asked, y=asked.y or tuple(name for name in holders if name not in inputs))
    _claim(tuple(method.y), holders, draft)
    draft.hand_over(holders)
    _check_inputs(method, inputs, draft)
    numbers = tuple(n for n in method.x if n in holders and n not in method._cluster_column)
    if asked == draft.default and numbers:
        method = _with_numbers_of_x(method, numbers, draft)
    _assign(method, draft)


def _assign(method: Options, draft: PlanDraft) -> None:
    for name in method.y:
        draft.methods[name], codec = method, draft.codecs[name]
        if method.as_float and getattr(codec, "is_whole", False):
            draft.codecs[name] = codec_for(codec.decode(codec.cells).astype("float64"))


def _claim(y: Names, holders: list[Name], draft: PlanDraft) -> None:
    require_columns(y, draft.methods, "`y` of IPSO")
    if not y:
        raise PlanError("IPSO has no numeric column to make. Give it one, or another method.")
    for name in y:
        is_available = name in holders or name in draft.free
        if draft.methods[name].role in (Role.IDENTIFIER, Role.WEIGHT) or not is_available:
            raise PlanError(
                f"IPSO has {name!r} in `y`, but it is kept, given, an identifier, the weight, "
                "or has another method. Take it out of one or the other."
            )
        draft.free.discard(name)
    if strays := [name for name in holders if name not in y and name not in draft.free]:
        raise PlanError(f"{listing(strays)} are given IPSO, but are not in its `y`. Add them.")


def _check_inputs(method: Options, inputs: Names, draft: PlanDraft) -> None:
    if draft.proper and method.variant != "A":
        raise PlanError("IPSO cannot be both exact and `proper`. Use variant 'A', or drop one.")
    kept = [name for name, given in draft.methods.items() if given.role is Role.KEPT]
    drawn = [name for name in inputs if name not in kept]
    if method._follows_rows and (drawn or draft.has_weighted_models):
        remedy = f'Give {listing(drawn)} the method "keep".' if drawn else "Drop the strategy."
        raise PlanError(
            "This hybrid of IPSO makes each row from a real one, so it needs the real `x` and "
            f"no weighted models. {remedy}"
        )
    message = 'IPSO\'s `x` is synthesised too. To release it as it is, give it "keep".'
    draft.notes += [Note(name, "x_synthesised", message) for name in drawn]
    if not method._follows_rows:
        message = "It is not in IPSO's `x`, so `y` is drawn without regard to it."
        ignored = (name for name in kept if name not in (*inputs, *draft.strata))
        draft.notes += [Note(name, "not_a_predictor", message) for name in ignored]


def _with_numbers_of_x(method: Options, numbers: Names, draft: PlanDraft) -> Options:
    """Let IPSO make the numbers of `x` as well, so that all means and covariances stay."""
    rest = tuple(name for name in method.x if name not in numbers)
    if method.variant == "C":
        return replace(method, y=(*numbers, *method.y), x=rest)
    variant = "A" if draft.proper else "C"
    shared = {"clusters": method.clusters, "as_float": method.as_float}
    _assign(type(method)(numbers, rest, variant=variant, **shared), draft)  # type: ignore[arg-type]
    return method
