"""What an intruder could learn. Each measure takes the original, and then the synthetic data.

`empirical_dp` and `audit_epsilon` take a method instead, and run it many times.
Every result carries a yardstick. None can show that a release is safe.
"""

from synthstat.risk.attribution import cap
from synthstat.risk.auditing import audit_epsilon
from synthstat.risk.bayes import bayesian
from synthstat.risk.classical import anonymity, scaled_variance
from synthstat.risk.copies import exact_matches
from synthstat.risk.disclosures import disclosure
from synthstat.risk.guessing import attribute_prediction
from synthstat.risk.influence import empirical_dp
from synthstat.risk.linkage import match_risk, reidentification
from synthstat.risk.members import membership
from synthstat.risk.uniques import rare_values, replicated_uniques

__all__ = [
    "anonymity",
    "attribute_prediction",
    "audit_epsilon",
    "bayesian",
    "cap",
    "disclosure",
    "empirical_dp",
    "exact_matches",
    "match_risk",
    "membership",
    "rare_values",
    "reidentification",
    "replicated_uniques",
    "scaled_variance",
]
