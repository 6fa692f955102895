"""How many rows to draw, and whether memory has room for the job."""

import pandas as pd

from synthstat.backends.native.weights import Weighting
from synthstat.core.errors import PlanError, listing, require_whole
from synthstat.core.memory import require_room
from synthstat.plan import Keep, Plan, Prepared

_BYTES_TO_FIT, _BYTES_TO_DRAW = 45, 25  # for each cell


def rows_to_draw(prepared: Prepared, n: int | None, k: int | None) -> int:
    if k is None and n is None:
        raise PlanError("The schema has no rows, so say how many to draw with `k`.")
    if k is None and prepared.plan.weights and prepared.plan.weights.strategy == "population":
        return max(1, round(Weighting(prepared).total))
    k = require_whole(n if k is None else k, "k")
    require_all_kept(prepared.plan, n, k)
    return k


def require_all_kept(plan: Plan, n: int | None, k: int) -> None:
    if k != n and (kept := plan._made_by(Keep)):
        raise PlanError(
            f"{listing(kept)} are kept row by row, so `k` must be {n}, as in the original. "
            "Leave `k` out, or pass the rows that you want to `sample(given=...)`."
        )


def require_room_to_fit(rows: int, columns: int) -> None:
    require_room(
        _BYTES_TO_FIT * rows * columns,
        f"Fitting to {rows:,} rows of {columns:,} columns",
        "Fit to a sample or to fewer columns, or store the table as Parquet in partitions that are "
        "small enough, and give its folder to `Synthesizer.fit` or to the command.",
    )


def require_room_to_draw(k: int, m: int, columns: int, like: pd.DataFrame | None = None) -> None:
    """A finished set takes far less than one that is being drawn: at least a byte for each cell."""
    finished = columns if like is None else sum(getattr(t, "itemsize", 1) for t in like.dtypes)
    require_room(
        k * (_BYTES_TO_DRAW * columns + (m - 1) * finished),
        f"Drawing {m * k:,} rows of {columns:,} columns",
        "Lower `k` or `m`, or draw straight to a file with `Synthesizer.write` or --stream.",
    )
