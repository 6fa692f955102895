"""The methods that columns get when the user names none."""

from synthstat.methods.base import Method
from synthstat.methods.conditional.auto import Auto

DEFAULT_METHOD = "auto"
# It decides which cells are missing, for a method that does not say how.
STATE_MODEL: Method = Auto()
