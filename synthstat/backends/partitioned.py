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

from synthstat.backends.identifiers import Numbering, obstacles_in
from synthstat.backends.native import Engine
from synthstat.backends.native.chunk_limits import rows_at_once
from synthstat.backends.sinks import Destination, Written, finished
from synthstat.backends.sizes import require_all_kept, require_room_to_fit
from synthstat.core.errors import PlanError, SynthstatError, listing, require_whole
from synthstat.core.notes import Note
from synthstat.core.parallel.threads import stream
from synthstat.core.parallel.workers import Workers
from synthstat.core.sampling import rounded_to_total
from synthstat.core.types import FrozenMap, Name
from synthstat.io import partitions
from synthstat.io.chunked import append_parquet
from synthstat.io.partitions import DATA_FILE, SIDECAR, Partition
from synthstat.io.sidecar.writer import describe, digest_of
from synthstat.io.writing import next_rows, refuse_dialect
from synthstat.plan import Fresh, Plan, Prepared, Settings
from synthstat.plan.intake import Intake, plan_for, take_in
from synthstat.result import Synthesis, outline_of
from synthstat.synthesis.files import facts_of

_PARTITION_SEEDS = 3  # a branch of the random streams


class _Survey(NamedTuple):
    """What the first pass learns of one partition."""

    plan: Plan
    notes: list[Note]
    obstacles: dict[Name, list[Any]]
    people: float  # the rows, or the sum of the weights if the models use them
    counted: int  # the rows, less any of no weight


class _Order(NamedTuple):
    """What the second pass is to do for one partition."""

    partition: Partition
    k: int
    numbering: Numbering
    people: float  # whom its rows are to stand for, if the models use the weights


class _Made(NamedTuple):
    """What it did."""

    files: list[Path]  # one for each set
    digests: list[str]
    notes: list[Note]


class Partitioned:
    def __init__(self, folder: Path, settings: Settings, workers: Workers, seed: int) -> None:
        if settings.weights and any(settings.weights.calibrate.values()):
            raise PlanError(
                "The known totals in `calibrate` are for a whole table, and cannot be shared out "
                "among partitions. Calibrate each to its own totals, by naming only the columns."
            )
        self._folder, self._settings, self._workers = folder.resolve(), settings, workers
        self._seed, self._partitions = seed, partitions.partitions_in(self._folder)
        self._refuse_small_partitions()
        self._surveys = workers.map_singly(partial(_survey, settings), self._partitions, "fit")
        self.plan = self._surveys[0].plan
        self._rows = np.array([partition.rows for partition in self._partitions])
        self._people = np.array([survey.people for survey in self._surveys])
        self._refuse_doubtful_identifiers()
        counted = sum(survey.counted for survey in self._surveys)
        if _is_population(self.plan) and self._people.sum() < 1.01 * counted:
            raise PlanError(
                "The weights add up to no more than the sample, so they do not give the size of "
                'the population. Use the strategy "sample", with `k`.'
            )

    def _refuse_doubtful_identifiers(self) -> None:
        fresh = [set(survey.obstacles) for survey in self._surveys]
        if doubtful := set.union(*fresh) - set.intersection(*fresh):
            raise PlanError(
                f"{listing(sorted(map(str, doubtful)))} look like identifiers in only some "
                "partitions. Settle it by giving `identifiers`."
            )

    def _refuse_small_partitions(self) -> None:
        least = self._settings.minstratumsize or 10 + 10 * len(self._partitions[0].schema)
        if small := [partition.name for partition in self._partitions if partition.rows < least]:
            raise PlanError(
                f"The partitions {listing(small)} have fewer than {least} rows, so models of their "
                "own might copy records. Merge them with others, or lower `minstratumsize`."
            )

    def write(self, destination: Destination, k: int | None, m: int, seed: int) -> Written:
        refuse_dialect(destination.dialect)
        targets, orders = partitions.new_folders(destination.path, m, self._folder), self._orders(k)
        with partitions.draft_folder(targets[0]) as draft:
            make = partial(
                _make, self._settings, self._workers.quiet(), (self._seed, seed), draft, m
            )
            made = self._workers.map_singly(make, orders, "draw")
            digests = {f: d for one in made for f, d in zip(one.files, one.digests, strict=True)}
            digests |= {file: digest_of(file) for file in partitions.give_one_schema(list(digests))}
            sets = [draft / str(copy) for copy in range(m)]
            for copy, folder in enumerate(sets):
                files = [one.files[copy] for one in made]
                self._gather(folder, orders, {file: digests[file] for file in files}, m)
            partitions.move_all(sets, targets)
        notes = self._notes(orders, [one.notes for one in made])
        return Written(tuple(targets), sum(order.k for order in orders), seed, tuple(notes))

    def _orders(self, k: int | None) -> list[_Order]:
        """Each partition gets its share of the rows, and its own run of identifiers."""
        usual = round(self._people.sum()) if _is_population(self.plan) else int(self._rows.sum())
        k = require_whole(usual if k is None else k, "k")
        require_all_kept(self.plan, int(self._rows.sum()), k)
        obstacles = {
            name: [value for survey in self._surveys for value in survey.obstacles[name]]
            for name in self.plan._made_by(Fresh)
        }
        orders, first, are_equal = [], 0, self._outline().weights is None
        sizes = self._sizes(k, may_be_empty=are_equal)
        for partition, survey, size in zip(self._partitions, self._surveys, sizes, strict=True):
            rows_at_once(survey.plan, partition.rows, size)
            people = self._people.sum() * size / k if are_equal else survey.people
            orders.append(_Order(partition, size, Numbering(first, k, obstacles), people))
            first += size
        return [order for order in orders if order.k]

    def _sizes(self, k: int, may_be_empty: bool) -> list[int]:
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
        notes = _merged([survey.notes for survey in self._surveys], names) + _merged(drawn, filled)
        if empty := sorted(set(names) - set(filled)):
            message = f"The shares of {listing(empty)} round to no rows, so they are left out."
            notes.append(Note(None, "totals_not_met", f"{message} Raise `k`."))
        return notes

    def _gather(self, folder: Path, orders: list[_Order], digests: dict[Path, str], m: int) -> None:
        """Move the files of one set to their places, and add its sidecar."""
        listed = []
        for order, (file, digest) in zip(orders, digests.items(), strict=True):
            name = f"{order.partition.name}/{DATA_FILE}"
            (folder / name).parent.mkdir(parents=True)
            file.rename(folder / name)
            listed.append({"name": name, "rows": order.k, "sha256": digest})
        facts = facts_of(self._outline())
        facts |= {"partitioned_by": self._partitions[0].keys, "partitions": listed}
        (folder / SIDECAR).write_bytes(describe(m, sum(order.k for order in orders), facts))

    def _outline(self) -> Synthesis:
        each = [outline_of(s.plan, None, None) for s in self._surveys]
        methods = {
            name: " or ".join(sorted({one.methods[name] for one in each}))
            for name in each[0].methods
        }
        cont_na: dict[Name, tuple[object, ...]] = {}
        for name, codes in (item for one in each for item in one.cont_na.items()):
            cont_na[name] = tuple(dict.fromkeys((*cont_na.get(name, ()), *codes)))
        return replace(
            each[0],
            n=int(self._rows.sum()),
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
        intake, prepared = _planned(settings, partition)
    plan, people, counted = prepared.plan, float(partition.rows), partition.rows
    if plan.weights and plan.weights._weighs_models and prepared.weights is not None:
        people, counted = float(prepared.weights.sum()), int(np.count_nonzero(prepared.weights))
    obstacles = {name: obstacles_in(prepared.codecs[name]) for name in plan._made_by(Fresh)}
    return _Survey(plan, intake.notes(prepared), obstacles, people, counted)


def _make(
    settings: Settings, workers: Workers, seeds: Sequence[int], draft: Path, m: int, order: _Order
) -> _Made:
    """Write a partition's file for each set.

    Each attempt has names of its own, since a cluster may repeat a task, even one that has ended.
    """
    partition, notes = order.partition, list[Note]()
    fitting_seed, drawing_seed = (_seed_of(partition, seed) for seed in seeds)
    files = [draft / f"{secrets.token_hex(16)}.parquet" for _ in range(m)]
    with _naming(partition):
        intake, prepared = _planned(settings, partition)
        engine = Engine(_standing_for(order.people, prepared), fitting_seed, workers)
        drawn = engine.in_chunks(order.k, m, drawing_seed, notes, order.numbering)
        with closing(drawn):
            chunks = finished(drawn, intake.data, prepared.plan)
            for file in files:
                append_parquet(next_rows(chunks, order.k), file, partition.schema)
            next(drawn, None)  # which completes the notes
    return _Made(files, list(map(digest_of, files)), notes)


def _is_population(plan: Plan) -> bool:
    return plan.weights is not None and plan.weights.strategy == "population"


def _standing_for(people: float, prepared: Prepared) -> Prepared:
    """As a sample of so many people, since in a fully enumerated partition they equal the rows."""
    plan, real = prepared.plan, prepared.weights
    if real is None or not (plan.weights and plan.weights._weighs_models):
        return prepared
    plan = replace(plan, weights=replace(plan.weights, strategy="sample"))
    return replace(prepared, plan=plan, weights=real * (people / real.sum()))


def _planned(settings: Settings, partition: Partition) -> tuple[Intake, Prepared]:
    require_room_to_fit(partition.rows, len(partition.schema))
    intake = take_in(partition.read(), settings)
    return intake, plan_for(intake.data, settings)


def _seed_of(partition: Partition, seed: int) -> int:
    """From its name, so that no other partition has a say in it."""
    name = int.from_bytes(hashlib.sha256(partition.name.encode()).digest()[:16])
    return int(stream(seed, _PARTITION_SEEDS, name).integers(2**63))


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
