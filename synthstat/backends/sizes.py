"""How many rows to draw, and whether they can be drawn in memory or in chunks."""

from dataclasses import dataclass

import pandas as pd

from synthstat.core.errors import PlanError, listing, require_whole
from synthstat.core.memory import require_room
from synthstat.core.parallel.chunks import chunk_rows
from synthstat.plan import Plan

_BYTES_TO_DRAW = 25  # for each cell


@dataclass(frozen=True, repr=False)
class Sizes:
    """`n` is the size of the original, and `usual` that of a set. None means not known."""

    plan: Plan
    n: int | None
    usual: int | None
    template: pd.DataFrame

    def rows(self, k: int | None) -> int:
        if k is None and self.usual is None:
            raise PlanError("The schema has no rows, so say how many to draw with `k`.")
        k = require_whole(self.usual if k is None else k, "k")
        if k != self.n and self.plan.kept:
            raise PlanError(
                f"{listing(self.plan.kept)} are kept row by row, so `k` must be {self.n}, as in "
                "the original. Leave `k` out, or pass the rows that you want to "
                "`sample(given=...)`."
            )
        return k

    def require_room(self, k: int, m: int) -> None:
        """A finished set takes far less than one that is being drawn."""
        columns = self.template.shape[1]
        finished = sum(getattr(dtype, "itemsize", 1) for dtype in self.template.dtypes)
        require_room(
            k * (_BYTES_TO_DRAW * columns + (m - 1) * finished),
            f"Drawing {m * k:,} rows of {columns:,} columns",
            "Lower `k` or `m`, or draw straight to a file with `Synthesizer.write` or --stream.",
        )


def rows_at_once(plan: Plan, n: int, k: int) -> int:
    """Give the size of a chunk. A set that must be whole is one, if it is no larger than `n`."""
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
    if plan.kept:
        return f"{listing(plan.kept)} are kept row by row"
    for step in plan.steps:
        if need := step.method.traits.needs_all_rows:
            return f"The method {step.method.name!r} for {listing(step.columns)} {need}"
    if plan.weights and (plan.weights.calibrate or plan.weights.design):
        option = "calibrate" if plan.weights.calibrate else "design"
        return f"`{option}` fits the weights {plan.weights.column!r} to a whole table's totals"
    return None
