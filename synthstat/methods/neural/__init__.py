"""Methods that learn with neural networks. They train in PyTorch, and draw in NumPy."""

from abc import abstractmethod
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from synthstat.core.errors import PlanError, require_between, require_whole
from synthstat.core.types import Rng
from synthstat.methods.base import JointMethod, JointSampler
from synthstat.methods.predictors import Predictors
from synthstat.methods.traits import Traits

if TYPE_CHECKING:
    from synthstat.methods.neural.drawing import Generator
    from synthstat.methods.neural.training import Training


def neural_module(name: str) -> ModuleType:
    try:
        return import_module(f"synthstat.methods.neural.{name}")
    except ModuleNotFoundError as error:
        raise PlanError(
            f"The neural methods need the extra `neural`, and {error.name} cannot be loaded. "
            'In a clone of synthstat, run: pip install ".[neural]"'
        ) from error


@dataclass(frozen=True, kw_only=True)
class _Neural(JointMethod):
    width: int = 128
    epochs: int = 1000
    max_seconds: float = 600
    device: str = "cpu"
    traits = Traits(
        takes_fixed_values=True, hides_rare_values=True, can_be_smoothed=False, uses_blas=True
    )

    def __post_init__(self) -> None:
        require_between(require_whole(self.width, "width"), "width", 4, 4096)
        require_whole(self.epochs, "epochs")
        require_between(self.max_seconds, "max_seconds", 0, 1e9)

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        return neural_module("training").fit_network(self, self._train, x, block, rng)

    @abstractmethod
    def _train(self, training: "Training") -> "Generator": ...


@dataclass(frozen=True, kw_only=True)
class Autoregressive(_Neural):
    """A network that predicts any column from any of the others (Uria and others 2014).

    Parameters
    ----------
    width
        The size of each hidden layer.
    epochs, max_seconds
        The most passes over the data, and the most time. Training stops earlier once the fit to
        held-out rows no longer improves. A seed repeats only if the time is not used up.
    device
        Where PyTorch trains, such as "cuda". Only the CPU has been tested.
    """

    def _train(self, training: "Training") -> "Generator":
        return neural_module("autoregressive").train(training)


@dataclass(frozen=True, kw_only=True)
class Autoencoder(_Neural):
    """A variational autoencoder (Kingma and Welling 2014), with `Autoregressive`'s options."""

    def _train(self, training: "Training") -> "Generator":
        return neural_module("autoencoder").train(training)


@dataclass(frozen=True, kw_only=True)
class CTGAN(_Neural):
    """The conditional tabular GAN of Xu and others (2019), with `Autoregressive`'s options."""

    def _train(self, training: "Training") -> "Generator":
        return neural_module("ctgan").train(training)
