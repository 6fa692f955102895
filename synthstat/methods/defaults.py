"""The methods that columns get when the user names none."""

from synthstat.methods.base import Method
from synthstat.methods.conditional.trees import Cart

DEFAULT_METHOD = "cart"
# It makes what the method that was asked for cannot, such as the categories beside IPSO's numbers.
FALLBACK_METHOD: Method = Cart()
