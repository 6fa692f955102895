"""Carry out a plan with the real synthpop, through rpy2 in a worker process."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from synthstat.backends.base import Backend, Draw, Feature, Fitted, Prepared
from synthstat.backends.finishing import Rows
from synthstat.backends.synthpop import pitfalls
from synthstat.backends.synthpop.arguments import Arguments, refuse
from synthstat.backends.synthpop.code import Code, call
from synthstat.backends.synthpop.columns import columns_for_r
from synthstat.backends.synthpop.doctor import versions
from synthstat.backends.synthpop.objects import data_frame
from synthstat.backends.synthpop.script import preparation
from synthstat.backends.synthpop.session import OPENING, SESSION, Reply, as_notes
from synthstat.core.data.table import assemble
from synthstat.core.errors import PlanError, listing
from synthstat.core.notes import Note, warn_once
from synthstat.core.seeds import R_SEED_BITS
from synthstat.personal.repeats import are_plainly_repeated
from synthstat.plan import Planned

# Only these parts leave R; the rest of the object may hold original values.
_RETURNED = """
list(sets = if (result$m == 1) list(result$syn) else unname(result$syn),
     methods = as.list(as.data.frame(rbind(result$method), stringsAsFactors = FALSE)))
"""
_ROUTINE_OUTPUT = ("m = ", "---", "***", "Sample(s) of size", "['ipf' converged")


class Synthpop(Backend):
    name = "r"
    supports = frozenset(Feature) - {
        *(Feature.CHUNKS, Feature.PARTITIONS, Feature.GIVEN, Feature.CLUSTER, Feature.WEIGHTS),
        *(Feature.GROUPS, Feature.TIME, Feature.LINKS),
    }
    default_method = "cart"  # synthpop's own, which those who reproduce its results need
    follows_synthpop = True
    seed_bits = R_SEED_BITS

    def refusal(self, feature: Feature) -> str:
        return f"synthpop cannot {feature}. Use the native backend."

    def prepared(self, planned: Planned) -> Prepared:
        units = planned.table.units
        if self.settings.groups is None and units is not None and are_plainly_repeated(units):
            raise PlanError(
                f"The {len(units):,} rows seem to be of {units.max() + 1:,} people or households, "
                "and synthpop would take one unit's rows for a crowd. Use the native backend. If "
                "each row is to count as a person of its own, pass `groups=[]`."
            )
        return super().prepared(planned)

    def fit(self, prepared: Prepared, seed: int) -> Fitted:
        return _Call(prepared)


class _Call(Fitted):
    """synthpop fits and draws in one call, so this holds the original data until then."""

    def __init__(self, prepared: Prepared) -> None:
        planned, settings = prepared.source, prepared.backend.settings
        self.plan, self._rows = prepared.plan, planned.table.size
        table = planned.table
        if len(table.columns) < 2:
            refuse("this table", "it needs two columns or more, besides identifiers")
        self._columns = columns_for_r({name: planned.codecs[name] for name in table.columns})
        self._notes = [*pitfalls.unorder(self.plan, self._columns)]
        self._arguments = Arguments(self.plan, settings, self._columns).named
        pitfalls.refuse_copies(self.plan, table, self._columns)
        self._stalls = list(pitfalls.stalls(self.plan, table))
        self._notes += pitfalls.before_run(self.plan, table)
        self._versions = versions()
        matched = [step.columns[0] for step in self.plan.steps if step.method.name == "pmm"]
        if self._versions["synthpop"] == "1.9-2" and matched:
            refuse(f"'pmm' for {listing(matched)}", "in version 1.9-2 that method always fails")
        super().__init__(prepared, self._versions)

    def script(self, request: Draw) -> str:
        made_with = ", ".join(f"{name} {version}" for name, version in self._versions.items())
        heading = f"# With the original table in `data`. Run with {made_with}."
        lines = preparation(self._columns, tuple(self.plan.kinds))
        return "\n".join([heading, OPENING, *lines, self._call(request)]) + "\n"

    def _call(self, request: Draw) -> str:
        k, m, seed = request.k, request.m, request.seed
        sizes = {"m": m} if m != 1 else {}
        sizes |= {"k": k} if k != self._rows else {}
        named = {**self._arguments, **sizes, "seed": seed, "print.flag": False}
        return (
            f"result <- {call('syn.strata' if self.plan.strata else 'syn', Code('data'), **named)}"
        )

    def draw(self, request: Draw) -> Iterator[Rows]:
        progress = self.backend.workers.progress
        if request.seed >= 2**R_SEED_BITS:
            raise PlanError(f"R takes a `seed` of at most {2**R_SEED_BITS - 1}.")
        warn_once(self._stalls)  # now, since the call may never return
        vectors = {c.name: c.to_r(c.codec.cells) for c in self._columns.values()}
        data = data_frame(vectors, self._rows)
        progress("draw", 0, request.m)
        code = "\n".join([OPENING, self._call(request), _RETURNED])
        reply = SESSION.run(code, {"data": data}, self.backend.timeout)
        progress("draw", request.m, request.m)
        frames = [self._frame(found, request.k) for found in reply.value["sets"]]
        used = {name: set(reply.value["methods"][c.name]) for name, c in self._columns.items()}
        after = pitfalls.after_run(self.plan, frames, used)
        request.notes.extend([*self._stalls, *after, *self._notes, *_remarks(reply)])
        return iter(frames)

    def _frame(self, found: Mapping[str, Any], k: int) -> pd.DataFrame:
        series = []
        for name, column in self._columns.items():
            codec, is_kept = column.codec, name in self.plan.kept
            cells = codec.cells[np.arange(k)] if is_kept else column.from_r(found[column.name])
            series.append(codec.decode(cells))
        return assemble(series, pd.Index(list(self._columns), tupleize_cols=False))


def _remarks(reply: Reply) -> list[Note]:
    """R's warnings, and the paragraphs that synthpop prints even when told not to."""
    lines = [
        "" if line.strip().startswith(_ROUTINE_OUTPUT) else line.strip() for line in reply.printed
    ]
    paragraphs = [" ".join(paragraph) for is_text, paragraph in groupby(lines, bool) if is_text]
    return as_notes([*reply.warnings, *paragraphs])
