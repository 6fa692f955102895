"""What is right only if all the rows of a set are drawn together."""

from synthstat.core.errors import PlanError, listing
from synthstat.core.parallel.chunks import chunk_rows
from synthstat.methods import IPSO, Permute
from synthstat.plan import Keep, Plan


def rows_at_once(plan: Plan, n: int, k: int) -> int:
    """A set that must be whole is drawn so, if it is no larger than the original of `n` rows."""
    usual = chunk_rows(len(plan.kinds))
    if not (need := _need_for_all_rows(plan)):
        return usual
    if k > (most := max(usual, n)):
        raise PlanError(
            f"{need}, so {k:,} rows cannot be drawn in chunks. Do without that, write at most "
            f"{most:,} rows, or draw them in memory."
        )
    return most


def _need_for_all_rows(plan: Plan) -> str | None:
    if names := plan._made_by(Keep):
        return f"{listing(names)} are kept row by row"
    if names := plan._made_by(IPSO):
        return f"IPSO makes {listing(names)} exact over a whole table"
    if names := plan._made_by(Permute):
        return f"'permute' deals out the values of {listing(names)} over a whole table"
    if names := tuple(n for step in plan.steps if step.method._is_balanced for n in step.columns):
        return f"The draws of {listing(names)} are balanced over a whole table"
    if plan.weights and (plan.weights.calibrate or plan.weights.design):
        option = "calibrate" if plan.weights.calibrate else "design"
        return f"`{option}` fits the weights {plan.weights.column!r} to a whole table's totals"
    return None
