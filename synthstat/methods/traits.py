"""What a method says about itself, so that no other part needs to know its class."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal


class Role(Enum):
    """Where the values of a column come from."""

    MODELLED = auto()
    COMPUTED = auto()  # by a formula
    KEPT = auto()  # copied from the original, or given by the user
    IDENTIFIER = auto()  # made afresh, once the backend has drawn the other columns
    WEIGHT = auto()  # worked out from the finished rows


@dataclass(frozen=True, kw_only=True)
class Traits:
    """The properties of a method that planning, backends and measures rely on.

    The defaults suit any method, so state only what differs.

    Parameters
    ----------
    predictors
        "earlier" for all earlier columns, "inputs" for those that `inputs` names, or "none".
    predicts_others
        Whether later columns get this one as a predictor by default.
    models_first_column
        Whether it also makes a column that has no predictors, which is otherwise sampled.
    takes_weights
        Whether `fit` uses `x.weights`. If not, it is fitted to a weighted resample.
    needs_weights
        Whether it models the population, so that survey weights must go into the fit.
    takes_categories, takes_fixed_values
        Whether a joint method can make categorical columns, and columns under a `Fixed` rule.
    models_missing_apart
        Whether it is first decided if a category is missing, so that missing is not a class.
    invents_values
        Whether it makes new numbers, instead of drawing real ones.
    hides_rare_values
        Whether it releases no value that few people have. Rules and exact functions then do not.
    can_be_smoothed, smoothing
        Whether its real numbers may be smoothed, and the smoothing that rare ones get unasked.
    may_copy
        Whether it gives whole real records by design, so that the last look is not to stop it.
    learns_nothing
        Whether its values rest on no real data at all.
    uses_blas
        Whether it does linear algebra, which is then held to one thread for each fit.
    is_balanced
        Whether rows are drawn together, and so with less noise than one by one.
    needs_all_rows
        Why a set cannot be drawn in chunks, as words that follow the method's name.
    reveals
        What it tells someone who knows all other records, as words that follow its name.
    likelihood
        The model that `risk.bayesian` is to assume. Without one, it approximates the method.
    """

    predictors: Literal["earlier", "inputs", "none"] = "earlier"
    predicts_others: bool = True
    models_first_column: bool = False
    takes_weights: bool = False
    needs_weights: bool = False
    takes_categories: bool = True
    takes_fixed_values: bool = False
    models_missing_apart: bool = False
    invents_values: bool = False
    hides_rare_values: bool = False
    can_be_smoothed: bool = True
    smoothing: str | None = None
    may_copy: bool = False
    learns_nothing: bool = False
    uses_blas: bool = False
    is_balanced: bool = False
    needs_all_rows: str | None = None
    reveals: str | None = None
    likelihood: Literal["cells", "tree", "table", "multinomial", "normal", "poisson", None] = None
