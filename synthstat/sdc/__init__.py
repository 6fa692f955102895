"""Disclosure control for records, before or after synthesis, and for tables made from them.

A protection of records returns what it was given, a DataFrame or a `Synthesis`, as a new object.
"""

from synthstat.sdc.extremes import bottom_code, smooth, top_code
from synthstat.sdc.generalisation import k_anonymize
from synthstat.sdc.levels import group, pool_levels
from synthstat.sdc.microaggregation import microaggregate
from synthstat.sdc.perturbation import noise_totals, record_keys, round_counts
from synthstat.sdc.presentation import label, shuffle
from synthstat.sdc.rounding import round_values
from synthstat.sdc.suppression import suppress_totals
from synthstat.sdc.uniques import redraw_replicated_uniques, remove_replicated_uniques

__all__ = [
    "bottom_code",
    "group",
    "k_anonymize",
    "label",
    "microaggregate",
    "noise_totals",
    "pool_levels",
    "record_keys",
    "redraw_replicated_uniques",
    "remove_replicated_uniques",
    "round_counts",
    "round_values",
    "shuffle",
    "smooth",
    "suppress_totals",
    "top_code",
]
