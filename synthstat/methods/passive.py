"""A column that is computed from others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Cells, Codec, Numbers
from synthstat.core.errors import PlanError
from synthstat.core.expressions import Columns, Expression
from synthstat.core.types import Name, Names
from synthstat.methods.base import MethodBase
from synthstat.methods.traits import Role, Traits


@dataclass(frozen=True)
class Passive(MethodBase):
    """Compute the column by a formula, such as "weight / height ** 2".

    It is missing exactly where the formula is. A column of integers gets the nearest integer.
    """

    formula: str
    role = Role.COMPUTED
    traits = Traits(predictors="inputs", can_be_smoothed=False)

    def __post_init__(self) -> None:
        self.expression  # noqa: B018 - a bad formula should fail where it is written

    @cached_property
    def expression(self) -> Expression:
        return Expression(self.formula)

    def inputs(self, columns: Names) -> Names:
        return self.expression.columns(columns)

    def compute(self, name: Name, codec: Codec, inputs: Columns, size: int) -> Cells:
        result = self.expression.evaluate(inputs, size)
        if isinstance(codec, Numbers) and codec.is_whole and result.dtype.kind == "f":
            result = pd.Series(np.rint(result.to_numpy()))
        elif isinstance(codec, Numbers) and result.dtype.kind == "f":
            tidy = codec.snap(result.fillna(0).to_numpy())  # 0.1 + 0.2 is 0.3 in a column of tenths
            result = result.mask(np.isclose(result, tidy, rtol=1e-12, atol=0), tidy)
        cells, unfit = codec.convert(result)
        if unfit.any():
            raise PlanError(
                f"{self!r} gives values that {name!r}, of dtype {codec.plain_dtype}, cannot hold "
                f"({unfit.sum()} rows). Change the formula, or the column's dtype or categories."
            )
        return cells
