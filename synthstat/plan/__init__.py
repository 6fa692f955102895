"""What is to be done to a table: settled and checked before any fitting."""

from synthstat.plan.choice import Fresh, Keep
from synthstat.plan.planner import Prepared, prepare
from synthstat.plan.settings import Settings
from synthstat.plan.steps import Plan, Step

__all__ = ["Fresh", "Keep", "Plan", "Prepared", "Settings", "Step", "prepare"]
