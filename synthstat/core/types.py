"""Short names for the types that recur."""

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Name: TypeAlias = Hashable
Names: TypeAlias = tuple[Name, ...]
Progress: TypeAlias = Callable[[str, int, int], object]
Rng: TypeAlias = np.random.Generator
