"""What is to be done to a table: settled and checked before any fitting."""

from synthstat.plan.plan import Plan, Step
from synthstat.plan.planner import Prepared, prepare
from synthstat.plan.resolve_method import Fresh, Keep
from synthstat.plan.settings import Settings
from synthstat.plan.weights import Reweigh, Weights

__all__ = ["Fresh", "Keep", "Plan", "Prepared", "Reweigh", "Settings", "Step", "Weights", "prepare"]
