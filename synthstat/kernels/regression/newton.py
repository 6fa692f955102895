"""Newton's method with a weak normal prior, which keeps a separated fit finite."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from synthstat.core.parallel.threads import stop_if_cancelled
from synthstat.core.types import Array, Rng

Solver: TypeAlias = Callable[[Array], Array]

_MOST_STEPS = 100
_MOST_HALVINGS = 40
_HELD_BY_PRIOR = 0.5


class Family(ABC):
    """A likelihood for fixed data. Parameters are one flat array."""

    ridge = 0.01  # the precision of the prior: a standard deviation of 10 on the log-odds scale

    def __init__(self, x: csr_array, y: Array, weights: Array) -> None:
        self.x, self.y, self.weights = x, y, weights

    @abstractmethod
    def start(self) -> Array: ...

    @abstractmethod
    def loss(self, parameters: Array) -> float:
        """Minus the log likelihood."""

    @abstractmethod
    def slope(self, parameters: Array) -> tuple[Array, Solver]:
        """The gradient of the loss, and a solver for its Hessian plus `ridge` on the diagonal."""

    @abstractmethod
    def draw(self, parameters: Array, x: csr_array, rng: Rng) -> Array: ...


class Optimum(NamedTuple):
    parameters: Array
    converged: bool
    separated: bool


def minimise(family: Family, enough: float = 1e-3) -> Optimum:
    """The mode of the posterior, under a prior centred on the model without predictors.

    It stops when less than `enough` log likelihood is still to be gained.
    """
    centre = parameters = family.start()

    def objective(at: Array) -> float:
        stop_if_cancelled()
        with np.errstate(all="ignore"):
            return family.loss(at) + family.ridge / 2 * float((at - centre) @ (at - centre))

    current = objective(parameters)
    for _ in range(_MOST_STEPS):
        gradient, solve = family.slope(parameters)
        gradient = gradient + family.ridge * (parameters - centre)
        step = solve(gradient)
        to_gain = float(gradient @ step) / 2
        for _ in range(_MOST_HALVINGS):
            if (tried := objective(parameters - step)) <= current:
                parameters, current = parameters - step, tried
                break
            step = step / 2
        else:
            break
        if to_gain < enough:
            break
    # Under separation the estimates would run on, were the prior taken away.
    pull = np.abs(solve(family.ridge * (parameters - centre))).max()
    return Optimum(parameters, to_gain < enough, bool(pull > _HELD_BY_PRIOR))
