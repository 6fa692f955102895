"""The backend of a differentially private method, which bypasses the planner and the engine.

Those look at the data freely. Here the plan, the dtypes, the notes and the errors follow from the
options and the names of the columns. Once they are seen to be single people, the rows go to the
curator and nowhere else.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthstat.backends.base import Backend, Draw, Feature, Fitted, Prepared
from synthstat.backends.finishing import Finishing, Rows
from synthstat.backends.private import mechanisms
from synthstat.backends.private.reading import read_cell_by_cell
from synthstat.backends.private.rows import RowMaker
from synthstat.backends.sizes import Sizes
from synthstat.core.data.codecs import Kind, codec_for
from synthstat.core.errors import PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.parallel.chunks import chunk_rows, chunks_of
from synthstat.core.parallel.workers import Workers
from synthstat.core.seeds import stream
from synthstat.core.types import FrozenMap, Name, Names, Rng
from synthstat.io.chunked import finest_times
from synthstat.methods import AIM, MST
from synthstat.methods.domain import Bounds
from synthstat.methods.neural import neural_module
from synthstat.methods.private import DPGAN, MarginalMethod, PrivateMethod, as_public_domain
from synthstat.methods.special import Fresh
from synthstat.methods.traits import Role
from synthstat.plan import Plan, Settings, Step
from synthstat.plan.personal_columns import MadeUp
from synthstat.privacy.axes import MOST_CELLS, as_declared, axes_of
from synthstat.privacy.budget import as_budget
from synthstat.privacy.curator import UNIT, Clique, Curator
from synthstat.privacy.domain_check import count_outside
from synthstat.privacy.guarantee import Privacy
from synthstat.privacy.labels import in_terms_of
from synthstat.privacy.libraries import library, opendp
from synthstat.privacy.single_rows import require_single_rows

_WEAK_EPSILON, _WEAK_DELTA = 10, 1e-5
_MOST_TABLES = 200_000  # in a workload, with their margins
_EXAMPLE_ROWS = 1000
_ONE_FIT = "Its guarantee and its budget rest on one fit to the whole table, in this process."
_FROM_DATA = "The groups and their sizes would come from the data."
_REASONS = {
    Feature.PROPER: "There is no posterior to draw from.",
    Feature.VISIT_SEQUENCE: "All columns are made together.",
    Feature.PREDICTORS: "The method chooses its own tables.",
    Feature.SMOOTHING: "Numbers are spread over their bins already.",
    Feature.STRATA: _FROM_DATA,
    Feature.MINSTRATUMSIZE: _FROM_DATA,
    Feature.GROUPS: "It protects one row, so reduce the table to one row for each unit.",
    Feature.WEIGHTS: "Each row must count once, though weights can be made like any column.",
    Feature.GIVEN: "Its rows would be copied outside the guarantee; draw many rows and select.",
    Feature.TIMEOUT: 'It applies only to backend="r".',
}


def is_private(settings: Settings) -> bool:
    chosen = (settings.default_method, *settings.method.values())
    return any(isinstance(method, PrivateMethod) for method in chosen)


class Private(Backend):
    name = "native"
    supports = frozenset({Feature.IN_MEMORY, Feature.CHUNKS, Feature.RULES})

    def __init__(self, settings: Settings, workers: Workers, timeout: float | None = None) -> None:
        method = _sole_method(settings)
        super().__init__(settings, workers, timeout)
        self.privacy = Privacy(method.epsilon, method.spent_delta, UNIT)
        self._budget = as_budget(method.budget)
        self._method = replace(method, budget=None)
        self._domain = as_public_domain(method.domain)
        self._specials: dict[Name, list[object]] = {}
        for name, values in [*settings.cont_na.items(), *settings.semicont.items()]:
            self._specials.setdefault(name, []).extend(filter(pd.notna, values))
        self._axes = self._with_bins(method.usual_bins)
        empty, declared = np.empty(0, np.int64), as_declared(self._axes)
        self._kinds = {name: codec_for(a.series(empty)).kind for name, a in declared.items()}
        self._check_columns()
        self._check_size()
        self._workload = self._tables_of(method) if isinstance(method, AIM) else []
        self._rows = RowMaker(self._axes, settings.rules)

    def refusal(self, feature: Feature) -> str:
        reason = _REASONS.get(feature, _ONE_FIT)
        return f"A differentially private method cannot {feature}. {reason} Do without it."

    def read(self, file: Path, reading: Mapping[str, Any]) -> tuple[pd.DataFrame, list[Note]]:
        """The notes have exact counts, for the holder of the data alone."""
        data, notes = read_cell_by_cell(file, reading, self._domain)
        table = in_terms_of(self._domain, data, self._specials)
        for name, counts in count_outside(table, self._axes).iterrows():
            if found := [f"{n:,} {fate.replace('_', ' ')}" for fate, n in counts.items() if n]:
                message = f"Values lie outside its domain: {', '.join(found)}."
                notes.append(Note(name, "outside_domain", message))
        return data, notes

    def prepare(self, data: Any, given: Names = ()) -> Prepared:
        data = in_terms_of(self._domain, data, self._specials)
        plan, template = self._plan(tuple(data.columns)), pd.DataFrame(columns=data.columns.copy())
        if self.settings.groups is None:
            require_single_rows(data, plan.identifiers)
        finishing = Finishing(template, MadeUp(dict.fromkeys(plan.identifiers)))
        return Prepared(
            self, plan, self._notes(), Sizes(plan, None, None, template), finishing, data
        )

    def fit(self, prepared: Prepared, seed: int) -> Fitted:
        """Whatever can be refused is refused before the budget is charged."""
        method, progress = self._method, self.workers.progress
        opendp()
        library("opt_einsum")
        if isinstance(method, DPGAN):
            neural_module("private_gan")
            neural_module("training").device_named(method.device)
        progress("fit", 0, 1)
        budget = self._budget
        charge = budget.spend(method.name, method.epsilon, method.spent_delta) if budget else None
        is_gan = isinstance(method, DPGAN)
        loss = (
            (mechanisms.SHARE_FOR_ROWS * method.epsilon, 0.0)
            if is_gan
            else (method.epsilon, method.spent_delta)
        )
        curator = Curator(prepared.source, self._axes, *loss)
        try:
            model = self._model(curator)
        except mechanisms.DrownedError:
            if budget and charge:
                budget.lower_charge(charge, round(mechanisms.SHARE_FOR_ROWS * method.epsilon, 15))
            raise
        progress("fit", 1, 1)
        return _NoisyModel(prepared, {"opendp": version("opendp")}, model, self._rows)

    def _model(self, curator: Curator) -> mechanisms.Model:
        method, progress = self._method, self.workers.progress
        if isinstance(method, AIM):
            return mechanisms.aim(curator, self._workload, method.max_cells, progress)
        if isinstance(method, DPGAN):
            return mechanisms.gan(curator, method, progress)
        if isinstance(method, MST):
            return mechanisms.mst(curator, progress)
        scales = sum(isinstance(extent, Bounds) for extent in self._domain.values())
        return mechanisms.histogram(curator, scales, self._with_bins)

    def _plan(self, names: Names) -> Plan:
        settings, method, fresh = self.settings, self._method, self.settings.identifiers or ()
        settings.check_names(names)
        if lacking := [name for name in names if name not in (*self._domain, *fresh)]:
            raise PlanError(
                f"`domain` lacks {listing(lacking)}. Give each column its public levels or bounds, "
                "or name it in `identifiers` if it tells who a row is about. Drop any other."
            )
        steps = [Step((name,), Fresh()) for name in fresh]
        return Plan(
            steps=(*steps, Step(tuple(name for name in names if name in self._domain), method)),
            kinds=FrozenMap({name: self._kinds.get(name, Kind.NUMBER) for name in names}),
            proper=False,
            cont_na=settings.cont_na,
            semicont=settings.semicont,
            smoothing=FrozenMap(),
            rules=settings.rules,
            strata=(),
            minstratumsize=1,
            privacy=self.privacy,
        )

    def _with_bins(self, bins: int) -> mechanisms.Axes:
        return axes_of(self._domain, bins, self._specials)

    def _check_columns(self) -> None:
        if both := [name for name in self.settings.identifiers or () if name in self._domain]:
            raise PlanError(f"{listing(both)} is in both `identifiers` and `domain`. Choose one.")
        for name in (*self.settings.cont_na, *self.settings.semicont):
            if self._kinds.get(name, Kind.CATEGORY).has_levels:
                raise PlanError(
                    f"`cont_na` or `semicont` names {name!r}, to which `domain` gives no numbers. "
                    "Leave it out."
                )

    def _check_size(self) -> None:
        largest = sorted(self._axes, key=lambda name: -self._axes[name].size)
        largest = largest[: {MST: 2, AIM: 1, DPGAN: 1}.get(type(self._method))]
        if math.prod(self._axes[name].size for name in largest) > MOST_CELLS:
            advice = "" if isinstance(self._method, MarginalMethod) else ", or `methods.MST`"
            raise PlanError(
                f"The table of {listing(largest)} would have over {MOST_CELLS:,} cells, and noise "
                f"would drown it. Use fewer levels or bins{advice}. A column's gaps count as a "
                'level, unless its domain says `"missing": False`.'
            )

    def _tables_of(self, method: AIM) -> list[Clique]:
        names, workload = list(self._domain), method.workload
        if isinstance(workload, Iterable):
            tables = [tuple(sorted(map(names.index, table))) for table in workload]
            if sum(2 ** len(table) for table in tables) <= _MOST_TABLES:
                return tables
        else:
            ways = min(workload, len(names))
            if math.comb(len(names), ways) * 2**ways <= _MOST_TABLES:
                return list(combinations(range(len(names)), ways))
        raise PlanError("`workload` has too many tables to weigh. Name fewer, or smaller ones.")

    def _notes(self) -> tuple[Note, ...]:
        notes = []
        if self._method.epsilon > _WEAK_EPSILON:
            message = f"An epsilon above {_WEAK_EPSILON} guarantees next to nothing."
            notes.append(Note(None, "weak_epsilon", message))
        if self._method.spent_delta > _WEAK_DELTA:
            message = "This delta is large. It should be far below 1 / rows."
            notes.append(Note(None, "weak_delta", message))
        return tuple(notes)


class _NoisyModel(Fitted):
    """It has never seen the rows, so drawing from it spends nothing."""

    def __init__(
        self, prepared: Prepared, versions: dict[str, str], model: mechanisms.Model, rows: RowMaker
    ) -> None:
        self._model, self._rows, n = model, rows, round(model.rows)
        times = finest_times(pd.DataFrame(self._make(_EXAMPLE_ROWS, stream(0))))
        sizes = replace(prepared.sizes, n=n, usual=n)
        finishing = replace(prepared.finishing, finest_times=times)
        notes = (*prepared.notes, *model.notes)
        super().__init__(replace(prepared, sizes=sizes, finishing=finishing, notes=notes), versions)

    def _make(self, size: int, rng: Rng) -> dict[Name, pd.Series]:
        return self._rows.make(self._model.axes, self._model.source.draw, size, rng)

    def draw(self, request: Draw) -> Iterator[Rows]:
        k, m = request.k, request.m
        for copy in range(m):
            for chunk in chunks_of(k, chunk_rows(len(self.plan.kinds)) if request.in_chunks else k):
                yield self._make(chunk.size, stream(request.seed, copy, *chunk.branch))
                self.backend.workers.progress("draw", copy * k + chunk.stop, k * m)


def _sole_method(settings: Settings) -> PrivateMethod:
    default, named = settings.default_method, settings.method
    if not isinstance(default, PrivateMethod):
        private = [name for name, method in named.items() if isinstance(method, PrivateMethod)]
        raise PlanError(
            f"A private method is given for {listing(private)} alone, but any other method would "
            "void its guarantee. Give it once, as the `method` of the whole table."
        )
    if kept := [name for name, method in named.items() if method.role is Role.KEPT]:
        raise PlanError(
            f"Keeping {listing(kept)} would void the guarantee of {default.name!r}. Synthesise "
            "every column, or drop it."
        )
    if named:
        raise PlanError(
            f"{listing(named)} cannot have a method apart from {default.name!r}, whose guarantee "
            "covers the whole table. Give one `method`, and compute derived columns afterwards."
        )
    return default
