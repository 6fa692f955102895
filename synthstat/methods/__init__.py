"""The ways to make a column. Pass one as `method`, or its name in lower case for the defaults."""

from synthstat.methods.contract import Method, Predictors, Sampler, Target
from synthstat.methods.donors import Nested, Sample, Satcat
from synthstat.methods.glm import Logreg, Poisson, Polr, Polyreg
from synthstat.methods.linear import Cubertnorm, Lognorm, Norm, Normrank, Pmm, Sqrtnorm
from synthstat.methods.loglinear import Catall, Ipf
from synthstat.methods.passive import Passive
from synthstat.methods.trees import Bag, Cart, Ctree, Ranger, Rf, Survctree

__all__ = [
    "Bag",
    "Cart",
    "Catall",
    "Ctree",
    "Cubertnorm",
    "Ipf",
    "Lognorm",
    "Logreg",
    "Method",
    "Nested",
    "Norm",
    "Normrank",
    "Passive",
    "Pmm",
    "Poisson",
    "Polr",
    "Polyreg",
    "Predictors",
    "Ranger",
    "Rf",
    "Sample",
    "Sampler",
    "Satcat",
    "Sqrtnorm",
    "Survctree",
    "Target",
]
