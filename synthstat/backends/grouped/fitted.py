"""Fit the stages of all levels, and draw sets of whole groups from them, in chunks."""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np
import pandas as pd

from synthstat.backends.base import Draw, Fitted, Prepared
from synthstat.backends.destination import Destination, Written
from synthstat.backends.finishing import Rows
from synthstat.backends.grouped.drawing import Drawn, FittedStage, Models, draw_groups
from synthstat.backends.grouped.group_rules import GroupRules
from synthstat.backends.grouped.levels import Forest
from synthstat.backends.grouped.output import Output
from synthstat.backends.grouped.planning import Design
from synthstat.backends.grouped.pointers import Matching
from synthstat.backends.grouped.stages import Stage
from synthstat.backends.grouped.weights import GroupWeights
from synthstat.backends.native.fitting import fit_steps
from synthstat.backends.native.rule_enforcement import Effort, notes_on_effort
from synthstat.backends.sizes import rows_at_once
from synthstat.core.errors import PlanError
from synthstat.core.notes import Note
from synthstat.core.parallel.chunks import Chunk, chunk_rows, chunks_of
from synthstat.core.parallel.threads import single_threaded
from synthstat.core.seeds import Branch, derived_seed, stream
from synthstat.core.types import Array
from synthstat.info import SynthesisInfo
from synthstat.io.linked import LinkedTable, write_linked
from synthstat.io.writing import put_chunks, require_chunks, write_chunks
from synthstat.personal.numbering import KEY_BITS, Numbering
from synthstat.plan import Plan
from synthstat.plan.links import links_as_json
from synthstat.result import LinkedSynthesis, Synthesis

_LAST_TRIES = 3  # further batches, to find groups that fit into the last few rows
_ROOM = 3  # times the expected number of rows, for the keys of a set that is drawn in chunks


@dataclass(frozen=True, repr=False)
class Source:
    """What `Grouped.prepare` hands to the fit. `tables` has the facts and plan of each file."""

    design: Design
    rules: GroupRules
    weights: GroupWeights | None
    tables: Mapping[str, tuple[SynthesisInfo, Plan]]


class FittedGroups(Fitted):
    def __init__(self, prepared: Prepared, seed: int) -> None:
        super().__init__(prepared)
        source: Source = prepared.source
        design, weights, real = source.design, source.weights, source.design.real
        self._rules, self._tables, self._output = source.rules, source.tables, Output.of(design)
        self._weights = None if weights and weights.name in self.plan.kept else weights
        self._levels, self._kept = real.levels, real if design.is_kept else None
        self._counted = 0 if design.is_linked else len(real.levels) - 1  # the rows that `k` counts
        self._groups, self._per_group = len(real), [part.size / len(real) for part in real.parts]
        self._cells = sum(
            (len(level.columns) + len(level.context)) * rows
            for level, rows in zip(real.levels, self._per_group, strict=True)
        )
        self._salt = design.planned[-1].table.salt()
        self._own = [set(split.columns) for split in design.tree]
        self._stages = [
            [
                Stage.of(
                    design,
                    level,
                    is_later,
                    weights.for_models(real, level.number) if weights else None,
                )
                for level in real.levels
            ]
            for is_later in (False, True)
        ]
        self._matchings = [_matchings(design, number) for number in range(len(real.levels))]
        self._shared = None if self.plan.proper else self._fit(seed, 0)

    def _fit(self, seed: int, copy: int) -> Models:
        workers = self.backend.workers

        def fit(stage: Stage | None, *branch: int) -> FittedStage | None:
            if stage is None:
                return None
            path = (seed, Branch.FITTING, copy, *branch)
            return FittedStage(
                stage, fit_steps(stage.source.plan.steps, stage.source, path, workers)
            )

        with single_threaded("scipy.linalg"):
            first, later = (
                [fit(stage, kind, number) for number, stage in enumerate(stages)]
                for kind, stages in enumerate(self._stages)
            )
        return Models(self._levels, first, later, self._matchings, self._rules, self._kept)

    def draw(self, request: Draw) -> Iterator[Rows]:
        return (tables[""] for one in self._sets(request) for tables in one)

    def sample(self, request: Draw) -> Synthesis:
        sets = [tables for one in self._sets(request) for tables in one]
        notes = tuple(dict.fromkeys([*self.notes, *request.notes]))
        each = {
            name: Synthesis(
                tuple(tables[name] for tables in sets),
                **info.facts,
                seed=request.seed,
                plan=plan,
                notes=notes,
            )
            for name, (info, plan) in self._tables.items()
        }
        if not (links := self.backend.settings.links):
            return each[""]
        return replace(LinkedSynthesis.of(each, links), plan=self.plan)

    def write(self, request: Draw, destination: Destination) -> Written:
        """Linked tables are written in turn, and the same groups are drawn again for each."""
        path, options = destination
        with ExitStack() as stack:

            def sets_of(name: str) -> Iterator[Iterator[pd.DataFrame]]:
                for one in stack.enter_context(closing(self._sets(request))):
                    yield (tables[name] for tables in one)

            sets = {name: sets_of(name) for name in self._tables}
            times = {name: self._output.finest_times(name) for name in self._tables}
            if links := self.backend.settings.links:
                require_chunks(path)
                tables = {
                    name: LinkedTable(
                        i.to_json(), partial(put_chunks, sets[name], options, times[name])
                    )
                    for name, (i, _) in self._tables.items()
                }
                paths, k = write_linked(tables, links_as_json(links), request.m, path, options)
            else:
                paths, k = write_chunks(
                    sets[""], request.m, path, self.info.to_json(), options, times[""]
                )
            next(next(iter(sets.values())), None)  # which completes the notes
        return Written(tuple(paths), k, request.seed, (*self.notes, *request.notes))

    def _sets(self, request: Draw) -> Generator[Iterator[dict[str, pd.DataFrame]], None, None]:
        """Yield each set, as its pieces. Unless it is asked for in chunks, there is one."""
        tally = _Tally()
        for copy in range(request.m):
            models = self._shared or self._fit(request.seed, copy)
            tally.notes += self._notes_of(models)
            yield self._pieces(models, request, copy, tally)
        request.notes.extend(tally.as_notes())

    def _pieces(
        self, models: Models, request: Draw, copy: int, tally: "_Tally"
    ) -> Iterator[dict[str, pd.DataFrame]]:
        by_rows = bool(self._counted) and (request.is_k_given or request.k != self.sizes.n)
        by_rows &= self._kept is None
        groups = request.k if not self._counted else self._groups
        expected = request.k / self._per_group[self._counted]
        most = max(1, int(2 * chunk_rows(1) / self._cells)) if self._kept is None else groups
        forests = self._forests(models, request, copy, None if by_rows else groups, most, tally)
        is_whole = not request.in_chunks or expected <= most
        is_whole = is_whole or rows_at_once(self.plan, self.sizes.n or 0, request.k) >= request.k
        done, made = [0] * len(self._levels), dict[int, Array]()
        for piece, forest in enumerate([Forest.joined(list(forests))] if is_whole else forests):
            rng = stream(request.seed, Branch.IDENTIFIERS, self._salt, copy, piece)
            sizes = _sizes(forest)
            totals = sizes if is_whole else [int(_ROOM * expected * n) for n in self._per_group]
            weights = None
            if self._weights:
                level, total = (self._counted, request.k) if by_rows else (0, groups)
                chunk = Chunk(done[level], done[level] + sizes[level], total)
                chunk = Chunk(0, sizes[level], sizes[level]) if is_whole else chunk
                series, notes = self._weights.series(forest, chunk, rng)
                weights, tally.notes = (
                    (self._weights.level, self._weights.name, series),
                    tally.notes + notes,
                )
            keys = stream(request.seed, Branch.IDENTIFIERS, copy)
            pairs = zip(done, totals, strict=True)
            numberings = [
                Numbering(*pair, derived_seed(keys, KEY_BITS), made=made) for pair in pairs
            ]
            yield self._output.tables(forest, numberings, weights, request.in_chunks, rng)
            done = [before + size for before, size in zip(done, sizes, strict=True)]

    def _forests(
        self,
        models: Models,
        request: Draw,
        copy: int,
        groups: int | None,
        most: int,
        tally: "_Tally",
    ) -> Iterator[Forest]:
        """Yield so many `groups`, or else as many as fit into `k` rows."""
        workers, left, last_tries = self.backend.workers, request.k, _LAST_TRIES
        for batch in count():
            wanted = groups or int(1.02 * left / self._per_group[self._counted]) + 50
            draw = partial(
                _draw_chunk, models, (request.seed, Branch.DRAWING, self._salt, copy, batch)
            )
            with single_threaded("scipy.linalg"):
                for drawn in workers.in_turn(draw, chunks_of(wanted, most)):
                    forest, rows = drawn.forest, drawn.forest.parts[self._counted].size
                    tally.add(drawn)
                    if groups is None and rows > left:
                        sizes = np.bincount(forest.roots(self._counted), minlength=len(forest))
                        forest, last_tries = forest.take(_fitting(sizes, left)), last_tries - 1
                    left -= forest.parts[self._counted].size
                    done = request.k * (copy + 1) - max(left, 0)
                    workers.progress("draw", done, request.k * request.m)
                    if len(forest):
                        yield forest
            if groups or not left or last_tries <= 0:
                break
        if left == request.k:
            raise PlanError(f"No whole group fits into {request.k} rows. Raise `k`.")
        workers.progress("draw", request.k * (copy + 1), request.k * request.m)

    def _notes_of(self, models: Models) -> list[Note]:
        """What the models note of sizes and waits would mean nothing to the user."""
        return [
            note
            for stages in (models.first, models.later)
            for own, fitted in zip(self._own, stages, strict=True)
            if fitted
            for notes in (fitted.stage.source.strata.notes, *(step.notes for step in fitted.steps))
            for note in notes
            if note.column is None or note.column in own
        ]


class _Tally:
    """What it took to meet the rules, and other notes, over all the sets of one request."""

    def __init__(self) -> None:
        self.notes: list[Note] = []
        self._effort: Effort = Counter()
        self._redrawn, self._groups, self._rows = Counter[str](), 0, 0

    def add(self, drawn: Drawn) -> None:
        self._effort += drawn.effort
        self._redrawn += drawn.redrawn
        self._groups += len(drawn.forest)
        self._rows += max(_sizes(drawn.forest))

    def as_notes(self) -> list[Note]:
        redrawn = [
            Note(
                None, "rule_enforced", f"For {rule}, {n} of {self._groups} groups were drawn again."
            )
            for rule, n in self._redrawn.items()
        ]
        return [*dict.fromkeys(self.notes), *notes_on_effort(self._effort, self._rows), *redrawn]


def _draw_chunk(models: Models, branch: Sequence[int], chunk: Chunk) -> Drawn:
    return draw_groups(models, chunk.size, stream(*branch, chunk.start))


def _sizes(forest: Forest) -> list[int]:
    return [part.size for part in forest.parts]


def _fitting(sizes: Array, room: int) -> Array:
    """Choose groups in turn, passing over those that no longer fit."""
    chosen = list(range(np.searchsorted(sizes.cumsum(), room, "right")))
    room -= sizes[: len(chosen)].sum()
    for group in len(chosen) + np.flatnonzero(sizes[len(chosen) :] <= room):
        if sizes[group] <= room:
            chosen.append(int(group))
            room -= sizes[group]
    return np.array(chosen, np.int64)


def _matchings(design: Design, number: int) -> list[Matching]:
    """Mutual pointers come first, since a child's mother is usually the spouse of its father."""
    part, level = design.real.parts[number], design.real.levels[number]
    found = sorted(
        design.pointers[number].items(),
        key=lambda item: -np.mean(item[1][item[1]] == np.arange(part.size)),
    )
    columns = [level.columns[n] for n in design.tree[number].columns if n in level.columns]
    columns = [c for c in columns if c.name not in {pointer.name for pointer, _ in found}]
    return [
        Matching.fit(pointer, columns, part, [rows for _, rows in found[: i + 1]])
        for i, (pointer, _) in enumerate(found)
    ]
