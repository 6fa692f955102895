"""The method that the planner chooses for a column that an equation settles."""

from dataclasses import dataclass, replace

import numpy as np

from synthstat.core.data.codecs import Cells, Numbers
from synthstat.core.expressions import Expression
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.methods.base import Method, Sampler
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.traits import Traits


@dataclass(frozen=True)
class Derived(Method):
    """Compute the `column` wherever it has a value and its formula is known.

    The method `others` decides which cells are missing, and draws where the formula is unknown.
    With `skips_codes`, a missing code in an input counts as a gap.
    """

    column: Name
    formula: Expression
    others: Method
    skips_codes: bool

    @property
    def traits(self) -> Traits:
        kept = self.others.traits
        return replace(kept, predictors="earlier", can_be_smoothed=False, likelihood=None)

    def inputs(self, columns: Names) -> Names:
        return self.formula.columns(columns)

    def state_model(self) -> Method | None:
        return self.others.state_model()

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        names = self.inputs(tuple(x.table.columns))
        columns = [x.table.columns[name] for name in names]
        may_be_unknown = any(column.has_gaps or column.first_on_scale > 1 for column in columns)
        # A sampler without predictors is cheap, and serves where a formula divides by zero.
        used = x if may_be_unknown else x.with_columns(())
        return _Formula(self, used.names, self.others.fit(used, y, rng))


@dataclass(frozen=True, repr=False)
class _Formula:
    method: Derived
    names: Names
    others: Sampler

    def draw(self, x: Predictors, rng: Rng) -> Array:
        method, operands = self.method, {}
        for name in method.inputs(tuple(x.table.columns)):
            column, cells = x.table.columns[name], x.cells(name)
            gaps = ~column.is_on_scale(cells) if method.skips_codes else cells.missing
            operands[name] = column.codec.operand(Cells(cells.values, gaps))
        result, codec = (
            method.formula.evaluate(operands, len(x)),
            x.table.columns[method.column].codec,
        )
        if isinstance(codec, Numbers):
            numbers = result.to_numpy(float, na_value=np.nan)
            found = Cells(codec.snap(np.nan_to_num(numbers)), ~np.isfinite(numbers))
        else:
            found = codec.convert(result)[0]
        if not len(rows := np.flatnonzero(found.missing)):
            return found.values
        drawn = self.others.draw(x.take(rows).with_columns(self.names), rng)
        values = np.ma.masked_array(found.values.astype(np.result_type(found.values, drawn)))
        values[rows] = drawn
        return values
