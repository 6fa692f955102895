"""What is to be done to a table: settled and checked before any fitting."""

from synthstat.plan.links import Link
from synthstat.plan.plan import Plan, Step
from synthstat.plan.planner import Planned, plan_for
from synthstat.plan.settings import Settings
from synthstat.plan.weights import Weights

__all__ = ["Link", "Plan", "Planned", "Settings", "Step", "Weights", "plan_for"]
