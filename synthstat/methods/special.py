"""Methods that stand for something other than a model of their own."""

from dataclasses import dataclass

import numpy as np

from synthstat.core.data.codecs import Kind
from synthstat.core.data.table import Table
from synthstat.core.types import Name
from synthstat.methods.base import Method, MethodBase
from synthstat.methods.conditional.glm import Logreg, Polr, Polyreg
from synthstat.methods.conditional.linear import Normrank
from synthstat.methods.traits import Role, Traits


@dataclass(frozen=True)
class Keep(MethodBase):
    """Copy the column."""

    role = Role.KEPT
    traits = Traits(predictors="none", can_be_smoothed=False)


@dataclass(frozen=True)
class Fresh(MethodBase):
    """Give an identifier new values."""

    role = Role.IDENTIFIER
    traits = Traits(predictors="none", predicts_others=False, can_be_smoothed=False)


@dataclass(frozen=True)
class Reweigh(MethodBase):
    """Compute the survey weights once the other columns are made."""

    role = Role.WEIGHT
    traits = Fresh.traits


@dataclass(frozen=True)
class Parametric(MethodBase):
    """Use the regression that suits the column's type."""

    def suited_to(self, table: Table, name: Name) -> Method:
        column, codes = table.columns[name], table.codes_of(name)
        if not column.kind.has_levels:
            return Normrank()
        if np.count_nonzero(np.bincount(codes)) <= 2 and not column.has_gaps:
            return Logreg()
        return Polr() if column.kind is Kind.ORDINAL else Polyreg()
