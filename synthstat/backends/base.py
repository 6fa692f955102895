"""The protocol of a backend: read a file, prepare a table, fit models to it, and draw from them."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from synthstat.backends.destination import Destination, Written
from synthstat.backends.finishing import Finishing, Rows
from synthstat.backends.sizes import Sizes
from synthstat.core.errors import PlanError
from synthstat.core.notes import Note
from synthstat.core.parallel.workers import Workers
from synthstat.core.seeds import SEED_BITS
from synthstat.core.types import Name, Names
from synthstat.info import info_of
from synthstat.io import read_with_notes
from synthstat.io.writing import next_rows
from synthstat.methods.defaults import DEFAULT_METHOD
from synthstat.plan import Plan, Planned, Settings, plan_for
from synthstat.privacy.guarantee import Privacy
from synthstat.result import Synthesis


class Feature(StrEnum):
    """What a backend may support. Each value is worded to follow "cannot"."""

    IN_MEMORY = "draw in memory"
    CHUNKS = "draw in chunks"
    PARTITIONS = "work partition by partition"
    GIVEN = "honour `given`"
    CLUSTER = "use `cluster`"
    TIMEOUT = "honour `timeout`"
    PROPER = "honour `proper`"
    VISIT_SEQUENCE = "honour `visit_sequence`"
    PREDICTORS = "honour `predictors`"
    SMOOTHING = "honour `smoothing`"
    RULES = "honour `rules`"
    STRATA = "honour `strata`"
    MINSTRATUMSIZE = "honour `minstratumsize`"
    WEIGHTS = "honour `weights`"
    GROUPS = "honour `groups`"
    TIME = "honour `time`"
    LINKS = "honour `links`"


@dataclass(frozen=True, repr=False)
class Draw:
    """A request for `m` sets of `k` rows. The backend adds what it notices to `notes`."""

    k: int
    m: int
    seed: int
    given: Mapping[Name, pd.Series] = field(default_factory=dict)
    in_chunks: bool = False
    is_k_given: bool = False  # if not, a set has as many groups as the original
    notes: list[Note] = field(default_factory=list)


class Fitted(ABC):
    """Fitted models. A backend writes `draw`; what must follow it is done here, for all."""

    def __init__(self, prepared: "Prepared", versions: Mapping[str, str] | None = None) -> None:
        self.backend, self.plan, self.notes = prepared.backend, prepared.plan, prepared.notes
        self.sizes, self._finishing = prepared.sizes, prepared.finishing
        self.info = info_of(self.plan, self.sizes.n, self.backend.name, versions)

    @abstractmethod
    def draw(self, request: Draw) -> Iterator[Rows]:
        """Yield one set after another, without identifiers: whole, or else `in_chunks`."""

    def script(self, request: Draw) -> str | None:
        """Give the R code that draws the same, if there is any."""
        return None

    def losses(self) -> list[tuple[float, float]]:
        """Give the losses of a network's training, if there was one."""
        return []

    def original(self) -> pd.DataFrame:
        """Give the table to plan afresh for `given` columns, if the backend supports those."""
        raise NotImplementedError

    def sample(self, request: Draw) -> Synthesis:
        frames = tuple(self._finished(request))
        return Synthesis(
            frames,
            **self.info.facts,
            seed=request.seed,
            plan=self.plan,
            r_script=self.script(request),
            notes=tuple(dict.fromkeys([*self.notes, *request.notes])),
        )

    def write(self, request: Draw, destination: Destination) -> Written:
        with closing(self._finished(request)) as chunks:
            sets = (next_rows(chunks, request.k) for _ in range(request.m))
            paths, _ = destination.fill(sets, request.m, self.info, self._finishing.finest_times)
            next(chunks, None)  # which completes the notes
        return Written(paths, request.k, request.seed, (*self.notes, *request.notes))

    def _finished(self, request: Draw) -> Generator[pd.DataFrame, None, None]:
        return self._finishing.apply(
            self.draw(request), request.k, request.seed, request.given, request.in_chunks
        )


@dataclass(frozen=True, repr=False)
class Prepared:
    """A table that has been planned and checked, with its `plan` and `notes`. It is confidential.

    Nothing has been fitted yet, and no privacy budget has been spent.
    """

    backend: "Backend"
    plan: Plan
    notes: tuple[Note, ...]
    sizes: Sizes
    finishing: Finishing
    source: Any  # what the backend's `fit` learns from; by default the planner's `Planned`

    def fit(self, seed: int) -> Fitted:
        return self.backend.fit(self, seed)


class Backend(ABC):
    """A way to carry out a synthesis. It states what it `supports`, and the rest is refused."""

    name: ClassVar[str]
    supports: ClassVar[frozenset[Feature]] = frozenset({Feature.IN_MEMORY})
    default_method: ClassVar[str] = DEFAULT_METHOD
    follows_synthpop: ClassVar[bool] = False
    seed_bits: ClassVar[int] = SEED_BITS
    privacy: Privacy | None = None

    def __init__(self, settings: Settings, workers: Workers, timeout: float | None = None) -> None:
        self.settings, self.workers, self.timeout = settings, workers, timeout
        asked = {
            Feature.CLUSTER: workers.has_cluster,
            Feature.TIMEOUT: timeout,
            Feature.SMOOTHING: settings.smoothing or settings.default_smoothing,
        }
        for feature in Feature:  # the others are named after their options
            if asked.get(feature, getattr(settings, feature.name.lower(), None)):
                self.require(feature)

    def require(self, feature: Feature) -> None:
        if feature not in self.supports:
            raise PlanError(self.refusal(feature))

    def refusal(self, feature: Feature) -> str:
        return f"The backend {self.name!r} cannot {feature}. Do without, or use the native backend."

    def read(self, file: Path, reading: Mapping[str, Any]) -> tuple[pd.DataFrame, list[Note]]:
        """Read a file as this backend is to see it. `reading` has the keywords of `read`."""
        return read_with_notes(file, **reading)

    def prepare(self, data: Any, given: Names = ()) -> Prepared:
        """Plan, and refuse whatever can be refused. The columns `given` will come from the user."""
        return self.prepared(plan_for(data, self.settings, given, self.follows_synthpop))

    def prepared(self, planned: Planned) -> Prepared:
        sizes = Sizes(planned.plan, planned.n, self.default_rows(planned), planned.template)
        return Prepared(self, planned.plan, planned.notes, sizes, Finishing.of(planned), planned)

    def default_rows(self, planned: Planned) -> int | None:
        return planned.n

    @abstractmethod
    def fit(self, prepared: Prepared, seed: int) -> Fitted:
        """Learn from the original. Take all randomness from `seed`."""
