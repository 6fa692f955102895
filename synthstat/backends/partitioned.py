"""Synthesise a partitioned data set as strata, of which a process holds one at a time.

A first pass plans each partition, to refuse what can be refused and to learn what they must agree
on. A second fits, draws and writes each.
"""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from synthstat.backends.base import Backend, Draw, Feature, Fitted, Prepared
from synthstat.backends.destination import Destination, Written
from synthstat.backends.finishing import Finishing, Rows
from synthstat.backends.native import Native
from synthstat.backends.native.engine import Engine
from synthstat.backends.sizes import Sizes, rows_at_once
from synthstat.core.errors import PlanError, SynthstatError, listing
from synthstat.core.memory import require_room_to_fit
from synthstat.core.notes import Note, caution
from synthstat.core.parallel.workers import Workers
from synthstat.core.sampling import rounded_to_total
from synthstat.core.seeds import SEED_BITS, Branch, derived_seed, stream
from synthstat.core.types import FrozenMap, Name, Names
from synthstat.info import SynthesisInfo, info_of
from synthstat.io import partitions
from synthstat.io.chunked import append_parquet
from synthstat.io.partitions import DATA_FILE, Partition
from synthstat.io.sidecar.writer import SIDECAR, describe, digest_of
from synthstat.io.writing import next_rows
from synthstat.personal.numbering import Numbering
from synthstat.plan import Plan, Planned, Settings, plan_for
from synthstat.plan.personal_columns import MadeUp


class _Survey(NamedTuple):
    """What the first pass learns of one partition."""

    plan: Plan
    notes: list[Note]
    made_up: MadeUp
    people: float  # the rows, or the sum of the weights if the models use them
    counted: int  # the rows, less any of no weight


class _Order(NamedTuple):
    """What the second pass is to do for one partition."""

    partition: Partition
    k: int
    numbering: Numbering
    made_up: MadeUp
    people: float  # whom its rows are to stand for, if the models use the weights


class _Made(NamedTuple):
    """What it did."""

    files: list[Path]  # one for each set
    digests: list[str]
    notes: list[Note]


class Partitioned(Backend):
    name = Native.name
    supports = Native.supports - {Feature.IN_MEMORY, Feature.GIVEN}

    def refusal(self, feature: Feature) -> str:
        return "Partitions are never held together, so draw from them with `write`."

    def prepare(self, data: Any, given: Names = ()) -> Prepared:
        settings, folder = self.settings, Path(data).expanduser().resolve()
        if settings.weights and any(settings.weights.calibrate.values()):
            raise PlanError(
                "The known totals in `calibrate` are for a whole table, and cannot be shared out "
                "among partitions. Calibrate each to its own totals, by naming only the columns."
            )
        found = partitions.partitions_in(folder)
        least = settings.least_stratum(len(found[0].schema))
        if small := [partition.name for partition in found if partition.rows < least]:
            raise PlanError(
                f"The partitions {listing(small)} have fewer than {least} rows, so models of their "
                "own might copy records. Merge them with others, or lower `minstratumsize`."
            )
        surveys = self.workers.map_singly(partial(_survey, settings), found, "fit")
        fresh = [set(survey.made_up.fields) for survey in surveys]
        if doubtful := set.union(*fresh) - set.intersection(*fresh):
            raise PlanError(
                f"{listing(sorted(map(str, doubtful)))} look like identifiers in only some "
                "partitions. Settle it by giving `identifiers`."
            )
        plan, n = surveys[0].plan, sum(partition.rows for partition in found)
        usual, template = _population(surveys) or n, pd.DataFrame()
        notes = _merged([survey.notes for survey in surveys], [part.name for part in found])
        sizes, source = Sizes(plan, n, usual, template), (folder, found, surveys)
        return Prepared(self, plan, tuple(notes), sizes, Finishing(template), source)

    def fit(self, prepared: Prepared, seed: int) -> Fitted:
        return _Deferred(prepared, seed)


class _Deferred(Fitted):
    """Each partition is fitted only while it is being written."""

    def __init__(self, prepared: Prepared, seed: int) -> None:
        super().__init__(prepared)
        self._seed, (self._folder, self._partitions, self._surveys) = seed, prepared.source
        self._people = np.array([survey.people for survey in self._surveys])
        self.info = self._joint_info()

    def draw(self, request: Draw) -> Iterator[Rows]:
        raise PlanError(self.backend.refusal(Feature.IN_MEMORY))

    def write(self, request: Draw, destination: Destination) -> Written:
        destination.options.refuse_dialect()
        m, settings, workers = request.m, self.backend.settings, self.backend.workers
        targets = partitions.new_folders(destination.path, m, self._folder)
        orders, seeds = self._orders(request.k, request.seed), (self._seed, request.seed)
        with partitions.draft_folder(targets[0]) as draft:
            make = partial(_make, settings, workers.quiet(), seeds, draft, m)
            made = workers.map_singly(make, orders, "draw")
            digests = {f: d for one in made for f, d in zip(one.files, one.digests, strict=True)}
            digests |= {file: digest_of(file) for file in partitions.give_one_schema(list(digests))}
            sets = [draft / str(copy) for copy in range(m)]
            for copy, folder in enumerate(sets):
                files = [one.files[copy] for one in made]
                self._gather(folder, orders, {file: digests[file] for file in files}, m)
            partitions.move_all(sets, targets)
        notes = self._notes(orders, [one.notes for one in made])
        return Written(tuple(targets), request.k, request.seed, (*self.notes, *notes))

    def _orders(self, k: int, seed: int) -> list[_Order]:
        """Each partition gets its share of the rows, and its own run of identifiers."""
        made_up = MadeUp.as_one([survey.made_up for survey in self._surveys])
        orders, first, are_equal = [], 0, self.info.weights is None
        sizes = self._shares(k, may_be_empty=are_equal)
        for i, (partition, survey) in enumerate(zip(self._partitions, self._surveys, strict=True)):
            size = sizes[i]
            rows_at_once(survey.plan, partition.rows, size)
            people = self._people.sum() * size / k if are_equal else survey.people
            orders.append(_Order(partition, size, Numbering(first, k, seed), made_up[i], people))
            first += size
        return [order for order in orders if order.k]

    def _shares(self, k: int, may_be_empty: bool) -> list[int]:
        """Where analyses need weights, a partition without a row would lose its weighted total."""
        exact = self._people * k / self._people.sum()
        sizes = rounded_to_total(exact, k).astype(int)
        if not may_be_empty and k < len(sizes):
            raise PlanError(
                f"Each of the {len(sizes)} partitions needs a row to carry its weights. Raise `k`."
            )
        for empty in () if may_be_empty else np.flatnonzero(sizes == 0):
            sizes[sizes.argmax()] -= 1
            sizes[empty] = 1
        return list(map(int, sizes))

    def _notes(self, orders: list[_Order], drawn: list[list[Note]]) -> list[Note]:
        names = [partition.name for partition in self._partitions]
        filled = [order.partition.name for order in orders]
        notes = _merged(drawn, filled)
        if empty := sorted(set(names) - set(filled)):
            message = f"The shares of {listing(empty)} round to no rows, so they are left out."
            notes.append(caution(None, "totals_not_met", f"{message} Raise `k`."))
        return notes

    def _gather(self, folder: Path, orders: list[_Order], digests: dict[Path, str], m: int) -> None:
        """Move the files of one set to their places, and add its sidecar."""
        listed = []
        for order, (file, digest) in zip(orders, digests.items(), strict=True):
            name = f"{order.partition.name}/{DATA_FILE}"
            (folder / name).parent.mkdir(parents=True)
            file.rename(folder / name)
            listed.append({"name": name, "rows": order.k, "sha256": digest})
        facts = self.info.to_json()
        facts |= {"partitioned_by": self._partitions[0].keys, "partitions": listed}
        (folder / SIDECAR).write_bytes(describe(m, sum(order.k for order in orders), facts))

    def _joint_info(self) -> SynthesisInfo:
        each = [info_of(s.plan, self.sizes.n, self.backend.name) for s in self._surveys]
        methods = {
            name: " or ".join(sorted({one.methods[name] for one in each}))
            for name in each[0].methods
        }
        cont_na: dict[Name, tuple[object, ...]] = {}
        for name, codes in (item for one in each for item in one.cont_na.items()):
            cont_na[name] = tuple(dict.fromkeys((*cont_na.get(name, ()), *codes)))
        made_up = (n for n in methods if all(n in one.partly_made_up for one in each))
        return replace(
            each[0],
            partly_made_up=tuple(made_up),
            methods=FrozenMap(methods),
            cont_na=FrozenMap(cont_na),
            effective_n=self._effective_n(),
        )

    def _effective_n(self) -> int | None:
        if self.plan.effective_n is None:
            return None
        squares = sum(s.people**2 / (s.plan.effective_n or 1) for s in self._surveys)
        return round(float(self._people.sum()) ** 2 / squares)


def _survey(settings: Settings, partition: Partition) -> _Survey:
    with _naming(partition):
        planned = _planned(settings, partition)
    plan, people, counted = planned.plan, float(partition.rows), partition.rows
    if plan.weights and plan.weights.weighs_models and planned.weights is not None:
        people, counted = float(planned.weights.sum()), int(np.count_nonzero(planned.weights))
    return _Survey(plan, list(planned.notes), planned.made_up, people, counted)


def _make(
    settings: Settings, workers: Workers, seeds: Sequence[int], draft: Path, m: int, order: _Order
) -> _Made:
    """Write a partition's file for each set.

    Each attempt has names of its own, since a cluster may repeat a task, even one that has ended.
    """
    partition = order.partition
    fitting_seed, drawing_seed = (_seed_of(partition, seed) for seed in seeds)
    files = [draft / f"{secrets.token_hex(16)}.parquet" for _ in range(m)]
    with _naming(partition):
        planned = _planned(settings, partition)
        engine = Engine(_standing_for(order.people, planned), fitting_seed, workers)
        request = Draw(order.k, m, drawing_seed, in_chunks=True)
        finishing = replace(Finishing.of(planned), made_up=order.made_up)
        drawn = engine.in_chunks(request)
        with closing(
            finishing.apply(drawn, order.k, drawing_seed, {}, True, order.numbering)
        ) as chunks:
            for file in files:
                append_parquet(next_rows(chunks, order.k), file, partition.schema)
            next(chunks, None)  # which completes the notes
    return _Made(files, list(map(digest_of, files)), request.notes)


def _population(surveys: Sequence[_Survey]) -> int | None:
    """Give the size of the population, if that is what the weights' strategy asks for."""
    weights, people = surveys[0].plan.weights, sum(survey.people for survey in surveys)
    if not (weights and weights.strategy == "population"):
        return None
    if people < 1.01 * sum(survey.counted for survey in surveys):
        raise PlanError(
            "The weights add up to no more than the sample, so they do not give the size of the "
            'population. Use the strategy "sample", with `k`.'
        )
    return round(people)


def _standing_for(people: float, planned: Planned) -> Planned:
    """Rescale the weights to add up to `people`, and use the strategy "sample".

    "population" needs weights that add up to more than the rows, which a census's do not.
    """
    plan, real = planned.plan, planned.weights
    if real is None or not (plan.weights and plan.weights.weighs_models):
        return planned
    plan = replace(plan, weights=replace(plan.weights, strategy="sample"))
    return replace(planned, plan=plan, weights=real * (people / real.sum()))


def _planned(settings: Settings, partition: Partition) -> Planned:
    require_room_to_fit(partition.rows, len(partition.schema))
    return plan_for(partition.read(), settings)


def _seed_of(partition: Partition, seed: int) -> int:
    """Derive it from the name, so that no other partition has a say in it."""
    name = int.from_bytes(hashlib.sha256(partition.name.encode()).digest()[:16])
    return derived_seed(stream(seed, Branch.PARTITIONS, name), SEED_BITS)


@contextmanager
def _naming(partition: Partition) -> Iterator[None]:
    try:
        yield
    except SynthstatError as error:
        raise type(error)(f"In the partition {partition.name!r}: {error}") from None


def _merged(notes: Sequence[Sequence[Note]], partitions: Sequence[str]) -> list[Note]:
    """A note that is not true of all partitions names its own."""
    places: dict[Note, list[str]] = {}
    for own, partition in zip(notes, partitions, strict=True):
        for note in dict.fromkeys(own):
            places.setdefault(note, []).append(partition)
    merged = []
    for note, names in places.items():
        if len(names) == len(partitions):
            merged.append(note)
        elif note.kind != "unseen_label":  # a label that another partition has is no slip
            merged.append(replace(note, message=f"In {listing(names, most=3)}: {note.message}"))
    return merged
