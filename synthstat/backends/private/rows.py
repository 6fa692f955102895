"""From a model's classes to rows that obey the rules. All of it is post-processing."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from synthstat.backends.private.mechanisms import Axes
from synthstat.core.errors import RuleError
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Name, Rng
from synthstat.privacy.axes import GAP, as_declared
from synthstat.rules import Fixed, RowRule, Rule

_TRIAL_ROWS = 50_000
_LEAST_BATCH, _MOST_BATCHES = 1000, 30


class RowMaker:
    """Fixed values are written in, and a row that still breaks a rule is drawn again.

    The rules are tried on the whole domain first. So whether they raise an error is settled before
    any budget is spent, and the data have no say in it.
    """

    def __init__(self, axes: Axes, rules: Sequence[Rule]) -> None:
        self._axes = axes = as_declared(axes)
        self._names = tuple(axes)
        self._rules = [_as_row_rule(rule) for rule in rules]
        self._fixed = [(r, self._position(r)) for r in self._rules if isinstance(r, Fixed)]
        if rules:
            rng = stream(0)
            codes = np.array([rng.integers(axis.size, size=_TRIAL_ROWS) for axis in axes.values()])
            self._reserve = self._valid(axes, codes, rng)
            if not self._reserve.size:
                raise RuleError(
                    f"The rules hold in none of {_TRIAL_ROWS:,} rows drawn from the `domain`. "
                    "Relax them, or compute the columns that they determine after the synthesis."
                )

    def make(
        self, axes: Axes, draw: Callable[[int, Rng], Array], size: int, rng: Rng
    ) -> dict[Name, pd.Series]:
        """`axes` are those of the model, whose bins and gaps may differ from the first ones."""
        positions = self._valid(axes, draw(size, rng), rng)
        for _ in range(_MOST_BATCHES):
            if positions.shape[1] >= size:
                break
            more = self._valid(axes, draw(max(size, _LEAST_BATCH), rng), rng)
            positions = np.hstack([positions, more])
        if (short := size - positions.shape[1]) > 0:
            spare = positions if positions.size else self._reserve
            positions = np.hstack([positions, rng.choice(spare, short, axis=1)])
        return self._columns(axes, positions[:, :size], self._names)

    def _valid(self, axes: Axes, codes: Array, rng: Rng) -> Array:
        positions = np.array(
            [a.positions(c, rng) for a, c in zip(axes.values(), codes, strict=True)]
        )
        for _ in self._fixed:  # one fixed value may set off another
            for rule, position in self._fixed:
                is_broken = self._broken(axes, rule, positions)
                positions[self._names.index(rule.column), is_broken] = position
        for any_rule in self._rules:
            positions = positions[:, ~self._broken(axes, any_rule, positions)]
        return positions

    def _broken(self, axes: Axes, rule: RowRule, positions: Array) -> Array:
        columns = self._columns(axes, positions, rule.columns_in(self._names))
        return rule.judge(columns, positions.shape[1]).broken

    def _columns(
        self, axes: Axes, positions: Array, names: Sequence[Name]
    ) -> dict[Name, pd.Series]:
        return {name: axes[name].series(positions[self._names.index(name)]) for name in names}

    def _position(self, rule: Fixed) -> int:
        rule.columns_in(self._names)
        axis = self._axes[rule.column]
        if pd.isna(rule.value):
            position = GAP if axis.has_gaps else None
        else:
            position = axis.position_of(rule.value)
        if position is None:
            raise RuleError(f"{rule!r} sets a value that `domain` does not allow. Add it there.")
        return position


def _as_row_rule(rule: Rule) -> RowRule:
    if not isinstance(rule, RowRule):
        raise RuleError(
            f"{rule!r} would reveal which combinations occur, so a private method cannot honour "
            "it. State the possible ones with `rules.Require` or `rules.Fixed`."
        )
    return rule
