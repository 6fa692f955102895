"""The options of the differentially private methods. The private backend carries them out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from synthstat.core.errors import (
    PlanError,
    as_names,
    require_between,
    require_columns,
    require_whole,
)
from synthstat.core.types import FrozenMap, Name
from synthstat.methods.base import MethodBase
from synthstat.methods.domain import Extent, as_domain


def as_epsilon(given: Any) -> float:
    require_between(given, "epsilon", 0.001, 1000)
    return float(given)


def as_public_domain(given: object) -> FrozenMap[Name, Extent]:
    if given is None or not (domain := as_domain(given)):
        raise PlanError(
            "Differential privacy needs a `domain`, because levels and bounds that are read from "
            'the data reveal records. Take it from a codebook: {"sex": ["F", "M"], "age": (0, 99)}.'
        )
    return domain


@dataclass(frozen=True, kw_only=True)
class PrivateMethod(MethodBase):
    """Makes the whole table from noisy counts. It never goes through the ordinary planner."""

    epsilon: float
    domain: Mapping[Any, Any] | None = None
    budget: Any = field(default=None, repr=False, compare=False)
    usual_bins: ClassVar[int] = 1  # for a scale whose `domain` sets none

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", as_epsilon(self.epsilon))
        object.__setattr__(self, "domain", as_public_domain(self.domain))

    @property
    def spent_delta(self) -> float:
        return 0.0


@dataclass(frozen=True, kw_only=True)
class DPHistogram(PrivateMethod):
    """Adds Laplace noise to the table of all columns. It suits a few columns, and needs no delta.

    A table with so many cells that the noise would outweigh the rows is refused.

    Parameters
    ----------
    epsilon
        The privacy loss, for one row added or removed.
    domain
        Each column's public levels or bounds. It must not be derived from the data.
    budget
        A `privacy.Budget` to charge, or a dictionary of its arguments with a `file`.
    """


@dataclass(frozen=True, kw_only=True)
class MarginalMethod(PrivateMethod):
    delta: float = 1e-9
    usual_bins = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self.delta, "delta", 1e-30, 0.01)

    @property
    def spent_delta(self) -> float:
        return float(self.delta)


@dataclass(frozen=True, kw_only=True)
class MST(MarginalMethod):
    """Measures two-way tables that link the columns in a tree (McKenna, Miklau and Sheldon 2021).

    The options are those of `DPHistogram`, and `delta`, which should be far below 1 / rows.
    """


@dataclass(frozen=True, kw_only=True)
class AIM(MarginalMethod):
    """Measures, round by round, a table that its model fits badly (McKenna et al. 2022).

    The options are those of `MST`, and:

    Parameters
    ----------
    workload
        The tables that matter: all those of this many columns, or a list of lists of columns.
    max_cells
        The size up to which the model may grow. Time and memory follow it.
    """

    workload: int | Iterable[Iterable[Name]] = 2
    max_cells: int = 100_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole(self.max_cells, "max_cells")
        if not isinstance(self.workload, Iterable):
            require_whole(self.workload, "workload")
            return
        given = [] if isinstance(self.workload, str) else list(self.workload)
        tables = tuple(as_names(table, "workload") for table in given)
        if not tables or not all(tables) or any(isinstance(table, str) for table in given):
            raise PlanError('`workload` is a number, or lists of columns as in [["sex", "age"]].')
        for table in tables:
            require_columns(table, self.domain or (), "`workload`")
        object.__setattr__(self, "workload", tables)


@dataclass(frozen=True, kw_only=True)
class DPGAN(MarginalMethod):
    """A GAN whose critic is trained by DP-SGD. It needs the extras `dp` and `neural`.

    `epsilon`, `delta`, `domain` and `budget` are as for `MST`, which usually does better.

    Parameters
    ----------
    steps, width
        The number of the critic's steps, and the size of its layers. They are fixed beforehand.
    device
        Where PyTorch trains, such as "cuda". Only the CPU has been tested.
    """

    steps: int = 1000
    width: int = 32
    device: str = "cpu"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self.epsilon, "epsilon", 0.05, 1000)
        require_between(require_whole(self.steps, "steps"), "steps", 1, 10**6)
        require_between(require_whole(self.width, "width"), "width", 2, 1024)
