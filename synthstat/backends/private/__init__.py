"""The route of a differentially private method, which bypasses the planner and the engine.

Those look at the data freely. Here the plan, the dtypes, the notes and the errors follow from the
options and the names of the columns, and the rows go to the curator and nowhere else.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthstat.backends.private import mechanisms
from synthstat.backends.private.rows import RowMaker
from synthstat.backends.sinks import Chunks
from synthstat.backends.sizes import require_room_to_draw
from synthstat.core.data.codecs import Kind, codec_for
from synthstat.core.data.table import Table, assemble
from synthstat.core.errors import PlanError, listing, require_whole
from synthstat.core.notes import Note
from synthstat.core.parallel.chunks import Chunk, chunk_rows, chunks_of
from synthstat.core.parallel.threads import stream
from synthstat.core.types import FrozenMap, Name, Names, Progress
from synthstat.methods import AIM, MST
from synthstat.methods.domain import Bounds
from synthstat.methods.private import MarginalMethod, PrivateMethod, as_public_domain
from synthstat.plan import Fresh, Keep, Plan, Prepared, Settings, Step
from synthstat.privacy.axes import MOST_CELLS, as_table, axes_of, column_of
from synthstat.privacy.budget import as_budget
from synthstat.privacy.curator import UNIT, Clique, Curator
from synthstat.privacy.domain_check import count_outside
from synthstat.privacy.guarantee import Privacy
from synthstat.privacy.libraries import library, opendp
from synthstat.result import Synthesis, outline_of

_WEAK_EPSILON, _WEAK_DELTA = 10, 1e-5
_MOST_TABLES = 200_000  # in a workload, with their margins
_EXAMPLE_ROWS = 1000
_REFUSED = {
    "proper": "There is no posterior to draw from",
    "visit_sequence": "All columns are made together",
    "predictors": "The method chooses its own tables",
    "smoothing": "Numbers are spread over their bins already",
    "strata": "The groups and their sizes would come from the data",
    "minstratumsize": "The groups and their sizes would come from the data",
    "weights": "Each row must count once, though a column of weights can be made like any other",
}


class _Fitted(NamedTuple):
    plan: Plan
    header: pd.Index
    model: mechanisms.Model


def is_private(settings: Settings) -> bool:
    chosen = (settings.default_method, *settings.method.values())
    return any(isinstance(method, PrivateMethod) for method in chosen)


class PrivateRoute:
    def __init__(self, settings: Settings, backend: str) -> None:
        method = _sole_method(settings)
        _check_options(settings, backend, method.name)
        self.budget = as_budget(method.budget)
        self._settings, self._method = settings, replace(method, budget=None)
        self._domain = as_public_domain(method.domain)
        self._axes = self._with_bins(
            method._usual_bins if isinstance(method, MarginalMethod) else 1
        )
        empty = np.empty(0, np.int64)
        self._kinds = {name: codec_for(a.series(empty)).kind for name, a in self._axes.items()}
        self._check_columns()
        self._check_size()
        self._workload = self._tables_of(method) if isinstance(method, AIM) else []
        self._rows = RowMaker(self._axes, settings.rules)
        self._fitted: _Fitted | None = None

    @property
    def fitted(self) -> _Fitted:
        if self._fitted is None:
            raise PlanError("The Synthesizer is not fitted. Call `fit(data)` first.")
        return self._fitted

    def fit(self, data: pd.DataFrame, progress: Progress) -> None:
        """Whatever can be refused is refused before the budget is charged."""
        data = as_table(data, self._domain)
        method, plan = self._method, self._plan(tuple(data.columns))
        opendp()
        if isinstance(method, MarginalMethod):
            library("mbi")
        progress("fit", 0, 1)
        if self.budget:
            self.budget._spend(method.name, method.epsilon, method._delta)
        curator = Curator(data, self._axes, method.epsilon, method._delta)
        if isinstance(method, AIM):
            model = mechanisms.aim(curator, self._workload, method.max_cells, progress)
        elif isinstance(method, MST):
            model = mechanisms.mst(curator, progress)
        else:
            scales = sum(isinstance(extent, Bounds) for extent in self._domain.values())
            model = mechanisms.histogram(curator, scales, self._with_bins)
        self._fitted = _Fitted(plan, data.columns.copy(), model)
        progress("fit", 1, 1)

    def rows_to_draw(self, k: int | None, given: object) -> int:
        if given is not None:
            raise PlanError(
                f"{self._method.name!r} cannot honour `given`, whose rows would be copied outside "
                "the guarantee. Draw many rows, which costs nothing, and select among them."
            )
        estimated = round(self.fitted.model.rows)
        return estimated if k is None else require_whole(k, "k")

    def require_room(self, k: int, m: int) -> None:
        require_room_to_draw(k, m, len(self._domain))

    def sample(self, k: int, m: int, seed: int, progress: Progress) -> Synthesis:
        self.require_room(k, m)
        frames = []
        for copy in range(m):
            frames.append(self._draw(seed, copy, Chunk(0, k, k)))
            progress("draw", copy + 1, m)
        return replace(self.outline(seed), _frames=tuple(frames))

    def in_chunks(self, k: int, m: int, seed: int, progress: Progress) -> Chunks:
        for copy in range(m):
            for chunk in chunks_of(k, chunk_rows(len(self.fitted.header))):
                yield self._draw(seed, copy, chunk)
                progress("draw", copy * k + chunk.stop, k * m)

    def _draw(self, seed: int, copy: int, chunk: Chunk) -> pd.DataFrame:
        _, header, model = self.fitted
        rng, row_numbers = stream(seed, copy, *chunk.branch), np.arange(chunk.start, chunk.stop) + 1
        columns = self._rows.make(model.axes, model.draw, chunk.size, rng)
        return assemble([columns.get(name, pd.Series(row_numbers)) for name in header], header)

    def outline(self, seed: int) -> Synthesis:
        outline = outline_of(self.fitted.plan, round(self.fitted.model.rows), seed)
        used = ["opendp", "mbi"] if isinstance(self._method, MarginalMethod) else ["opendp"]
        versions = FrozenMap({**outline.versions, **{name: version(name) for name in used}})
        return replace(outline, versions=versions, notes=self._notes())

    def example(self) -> pd.DataFrame:
        """Rows that show how finely values are drawn."""
        return self._draw(0, 0, Chunk(0, _EXAMPLE_ROWS, _EXAMPLE_ROWS))

    def describe(self, data: pd.DataFrame) -> Prepared:
        """For the eyes of the data's holder. It looks at the data, and is no part of a release."""
        data = as_table(data, self._domain)
        plan, notes = self._plan(tuple(data.columns)), [*self._notes(), *self.outside_domain(data)]
        codecs = {name: codec_for(column_of(data, name)) for name in plan.kinds}
        return Prepared(plan, tuple(notes), data.columns, codecs, Table([], 0), ())

    def outside_domain(self, data: pd.DataFrame) -> list[Note]:
        """Exact counts, for the holder alone."""
        notes = []
        for name, counts in count_outside(as_table(data, self._domain), self._axes).iterrows():
            if found := [f"{n:,} {fate.replace('_', ' ')}" for fate, n in counts.items() if n]:
                message = f"Values lie outside its domain: {', '.join(found)}."
                notes.append(Note(name, "outside_domain", message))
        return notes

    def _plan(self, names: Names) -> Plan:
        settings, method, fresh = self._settings, self._method, self._settings.identifiers or ()
        settings.check_names(names)
        if lacking := [name for name in names if name not in (*self._domain, *fresh)]:
            raise PlanError(
                f"`domain` lacks {listing(lacking)}. Give each column its public levels or bounds, "
                "name it in `identifiers`, or drop it."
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
            privacy=Privacy(method.epsilon, method._delta, UNIT),
        )

    def _with_bins(self, bins: int) -> mechanisms.Axes:
        specials: dict[Name, list[object]] = {}
        for name, values in [*self._settings.cont_na.items(), *self._settings.semicont.items()]:
            specials.setdefault(name, []).extend(value for value in values if not pd.isna(value))
        return axes_of(self._domain, bins, specials)

    def _check_columns(self) -> None:
        if both := [name for name in self._settings.identifiers or () if name in self._domain]:
            raise PlanError(f"{listing(both)} is in both `identifiers` and `domain`. Choose one.")
        for name in (*self._settings.cont_na, *self._settings.semicont):
            if self._kinds.get(name, Kind.CATEGORY).has_levels:
                raise PlanError(
                    f"`cont_na` or `semicont` names {name!r}, to which `domain` gives no numbers. "
                    "Leave it out."
                )

    def _check_size(self) -> None:
        largest = sorted(self._axes, key=lambda name: -self._axes[name].size)
        largest = largest[: {MST: 2, AIM: 1}.get(type(self._method))]
        if math.prod(self._axes[name].size for name in largest) > MOST_CELLS:
            advice = "" if isinstance(self._method, MarginalMethod) else ", or `methods.MST`"
            raise PlanError(
                f"The table of {listing(largest)} would have over {MOST_CELLS:,} cells, and noise "
                f"would drown it. Use fewer levels or bins{advice}."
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
        if self._method._delta > _WEAK_DELTA:
            message = "This delta is large. It should be far below 1 / rows."
            notes.append(Note(None, "weak_delta", message))
        return tuple(notes)


def _sole_method(settings: Settings) -> PrivateMethod:
    default, named = settings.default_method, settings.method
    if not isinstance(default, PrivateMethod):
        private = [name for name, method in named.items() if isinstance(method, PrivateMethod)]
        raise PlanError(
            f"A private method is given for {listing(private)} alone, but any other method would "
            "void its guarantee. Give it once, as the `method` of the whole table."
        )
    if kept := [name for name, method in named.items() if method == Keep()]:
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


def _check_options(settings: Settings, backend: str, name: str) -> None:
    if backend != "native":
        raise PlanError(f'{name!r} cannot honour backend="{backend}". Use the native backend.')
    for option, cause in _REFUSED.items():
        if getattr(settings, option) or (option == "smoothing" and settings.default_smoothing):
            raise PlanError(f"{name!r} cannot honour `{option}`. {cause}. Leave it out.")
