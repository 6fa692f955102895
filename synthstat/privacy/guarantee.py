"""The formal guarantee of a differentially private synthesis."""

import math
from dataclasses import dataclass
from typing import Any, Self

from synthstat.core.errors import PlanError


@dataclass(frozen=True)
class Privacy:
    """(`epsilon`, `delta`)-differential privacy for the `unit`, over all the sets together."""

    epsilon: float
    delta: float
    unit: str

    @classmethod
    def of(cls, given: Any) -> Self:
        try:
            stated = given if isinstance(given, cls) else cls(**given)
            if 0 < stated.epsilon < math.inf and 0 <= stated.delta < 1:
                return cls(float(stated.epsilon), float(stated.delta), str(stated.unit))
        except TypeError:
            pass
        raise PlanError('`privacy` is written as {"epsilon": 1, "delta": 0, "unit": "one row"}.')

    def __str__(self) -> str:
        return f"epsilon {self.epsilon:.12g} and delta {self.delta:.12g} for {self.unit}"
