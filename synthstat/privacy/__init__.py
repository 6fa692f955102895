"""Around differential privacy: a budget, a check of the domain, and two mechanisms for teaching.

The synthesis itself is done by `methods.DPHistogram`, `methods.MST` and `methods.AIM`.
"""

from synthstat.privacy.budget import Budget
from synthstat.privacy.domain_check import outside_domain
from synthstat.privacy.teaching import laplace_counts, randomised_response

__all__ = ["Budget", "laplace_counts", "outside_domain", "randomised_response"]
