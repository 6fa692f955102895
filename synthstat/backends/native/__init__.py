"""The native backend, which fits every column's model to the original and then draws in order."""

from collections.abc import Iterator

import pandas as pd

from synthstat.backends.base import Backend, Draw, Feature, Fitted, Prepared
from synthstat.backends.finishing import Rows
from synthstat.backends.native.engine import Engine
from synthstat.backends.native.weights import Weighting
from synthstat.core.errors import PlanError
from synthstat.plan import Planned


class Native(Backend):
    name = "native"
    supports = frozenset(Feature) - {Feature.TIMEOUT}

    def refusal(self, feature: Feature) -> str:
        return '`timeout` applies only to backend="r". Leave it out.'

    def default_rows(self, planned: Planned) -> int | None:
        if planned.plan.weights and planned.plan.weights.strategy == "population":
            return max(1, round(Weighting(planned).total))
        return planned.n

    def fit(self, prepared: Prepared, seed: int) -> Fitted:
        return _Models(prepared, Engine(prepared.source, seed, self.workers))


class _Models(Fitted):
    def __init__(self, prepared: Prepared, engine: Engine) -> None:
        super().__init__(prepared)
        self._engine, self._planned = engine, prepared.source

    def draw(self, request: Draw) -> Iterator[Rows]:
        return self._engine.in_chunks(request) if request.in_chunks else self._engine.whole(request)

    def original(self) -> pd.DataFrame:
        if self._planned is None:
            raise PlanError("A model that was saved has no records to fit `given` columns to.")
        return self._planned.original()

    def losses(self) -> list[tuple[float, float]]:
        return self._engine.losses()
