"""The ways to make a column. Pass one as `method`, or its name in lower case for the defaults."""

from synthstat.methods.base import JointMethod, JointSampler, Method, Sampler
from synthstat.methods.conditional.auto import Auto
from synthstat.methods.conditional.donors import Nested, Permute, Sample, Satcat
from synthstat.methods.conditional.glm import Logreg, Poisson, Polr, Polyreg
from synthstat.methods.conditional.linear import Cubertnorm, Lognorm, Norm, Normrank, Pmm, Sqrtnorm
from synthstat.methods.conditional.trees import Bag, Cart, Ctree, Guarded, Ranger, Rf, Survctree
from synthstat.methods.dummy import Dummy
from synthstat.methods.fake import Fake
from synthstat.methods.joint.copula import Copula
from synthstat.methods.joint.fleishman import Fleishman
from synthstat.methods.joint.ipso import IPSO
from synthstat.methods.joint.loglinear import Catall, Ipf
from synthstat.methods.joint.mixture import PseudoLikelihood
from synthstat.methods.joint.smote import Smote
from synthstat.methods.neural import CTGAN, Autoencoder, Autoregressive
from synthstat.methods.passive import Passive
from synthstat.methods.predictors import Predictors, Target
from synthstat.methods.private import AIM, DPGAN, MST, DPHistogram
from synthstat.methods.traits import Traits

__all__ = [
    "AIM",
    "CTGAN",
    "DPGAN",
    "IPSO",
    "MST",
    "Auto",
    "Autoencoder",
    "Autoregressive",
    "Bag",
    "Cart",
    "Catall",
    "Copula",
    "Ctree",
    "Cubertnorm",
    "DPHistogram",
    "Dummy",
    "Fake",
    "Fleishman",
    "Guarded",
    "Ipf",
    "JointMethod",
    "JointSampler",
    "Lognorm",
    "Logreg",
    "Method",
    "Nested",
    "Norm",
    "Normrank",
    "Passive",
    "Permute",
    "Pmm",
    "Poisson",
    "Polr",
    "Polyreg",
    "Predictors",
    "PseudoLikelihood",
    "Ranger",
    "Rf",
    "Sample",
    "Sampler",
    "Satcat",
    "Smote",
    "Sqrtnorm",
    "Survctree",
    "Target",
    "Traits",
]
