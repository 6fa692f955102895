"""How a file presents itself: marked as synthetic, and in an order that tells nothing."""

import numpy as np

from synthstat.core.errors import PlanError
from synthstat.sdc.inputs import Data, Sets
from synthstat.sdc.noise import Chance


def label(
    data: Data,
    *,
    text: str | None = "synthetic",
    column: str = "flag",
    prefix: str = "",
    suffix: str = "",
) -> Data:
    """Add a first `column` that says `text` in every row, and mark the other columns' names.

    With `text` None or empty, no column is added.
    """
    if not all(isinstance(option, str) for option in (text or "", column, prefix, suffix)):
        raise PlanError("`text`, `column`, `prefix` and `suffix` must be text.")
    if not (text or prefix or suffix):
        raise PlanError("Nothing would be labelled. Give `text`, `prefix` or `suffix`.")
    sets = Sets(data)
    if prefix or suffix:
        sets.rename({name: f"{prefix}{name}{suffix}" for name in sets.frames[0]})
    for frame in sets.frames:
        if text and column in frame:
            raise PlanError(f"The table already has a column {column!r}. Give another `column`.")
        if text:
            frame.insert(0, column, text)
    return sets.finish("Labelled as synthetic.")


def shuffle(data: Data, *, seed: int | None = None) -> Data:
    """Put the rows in random order under a new index, so that position links them to nothing."""
    sets, chance = Sets(data), Chance(seed)
    sets.frames = [
        sets.taken(frame, np.argsort(chance.uniforms(len(frame)))) for frame in sets.frames
    ]
    return sets.finish("The rows were shuffled.")
