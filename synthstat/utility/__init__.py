"""How useful synthetic data are. Each measure takes the original, and then the synthetic data.

That is a `Synthesis`, a DataFrame or a list of DataFrames, from any tool. A result has
`to_frame()`, `to_dict()`, `notes` and, where a picture helps, `plot()`.
"""

from synthstat.utility.association import associations
from synthstat.utility.components import pca
from synthstat.utility.detection import detection
from synthstat.utility.distributions import univariate
from synthstat.utility.fairness import disparate_impact
from synthstat.utility.groups import subgroups
from synthstat.utility.kernel import mmd
from synthstat.utility.marginals import k_marginal
from synthstat.utility.overlap import ci_overlap, interval_overlap
from synthstat.utility.propensities import propensity
from synthstat.utility.tabular import table, tables
from synthstat.utility.tasks import prediction

__all__ = [
    "associations",
    "ci_overlap",
    "detection",
    "disparate_impact",
    "interval_overlap",
    "k_marginal",
    "mmd",
    "pca",
    "prediction",
    "propensity",
    "subgroups",
    "table",
    "tables",
    "univariate",
]
