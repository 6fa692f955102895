"""Information preserving statistical obfuscation (Burridge 2003), and its hybrids."""

from dataclasses import dataclass

from synthstat.core.types import Rng
from synthstat.methods.base import PlanDraft, Reviewer
from synthstat.methods.joint.ipso.options import Options
from synthstat.methods.joint.ipso.placement import place
from synthstat.methods.joint.ipso.review import Review
from synthstat.methods.joint.ipso.sampler import Exact
from synthstat.methods.predictors import Predictors


@dataclass(frozen=True)
class IPSO(Options):
    """Make new values of the numbers `y` that give the same regression on `x`.

    Parameters
    ----------
    y
        By default, all the numeric columns that are given this method.
    x
        Columns of any type. They are synthesised first, unless their method is "keep".
    variant
        "A" adds noise to the fitted values. "B" also keeps the coefficients exactly, and "C" the
        covariances too.
    similarity, comp_corr
        The correlation of new and real residuals: one number, or a dictionary by column.
        `similarity` applies to the columns, and `comp_corr` to their successive orthogonal parts.
    romm
        Random orthogonal matrix masking with this amount of noise.
    clusters
        A column within whose groups all is exact, or the least size of MDAV clusters.
    bounds
        By column, the least and the greatest value allowed; None leaves one end open.
    as_float
        Make integer columns floats, so that rounding does not spoil exactness.
    """

    def adjust_plan(self, draft: PlanDraft) -> None:
        place(self, draft)

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> Exact:
        return Exact(self, x, block, rng)

    def reviewer(self, real: Predictors) -> Reviewer:
        return Review(self, real).notes
