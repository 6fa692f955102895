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
    def _of(cls, given: Any) -> Self:
        try:
            stated = given if isinstance(given, cls) else cls(**given)
            if 0 < stated.epsilon < math.inf and 0 <= stated.delta < 1:
                return cls(float(stated.epsilon), float(stated.delta), str(stated.unit))
        except TypeError:
            pass
        raise PlanError('`privacy` is written as {"epsilon": 1, "delta": 0, "unit": "one row"}.')

    def _instead_of_a_posterior(self) -> PlanError:
        proviso = ", but for the allowance delta" if self.delta > 0 else ""
        return PlanError(
            "The synthesis is differentially private, and its guarantee takes the place of this "
            "measure: whatever an intruder knows, the release multiplies the odds between two "
            f"guesses at a record by at most exp({2 * self.epsilon:g}){proviso}. To try an attack, "
            "use `risk.cap` or `risk.audit_epsilon`."
        )

    def __str__(self) -> str:
        return f"epsilon {self.epsilon:.12g} and delta {self.delta:.12g} for {self.unit}"
