"""Carry out a plan with the real synthpop, through rpy2 in a worker process."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from synthstat.backends.identifiers import fresh_values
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
from synthstat.core.parallel.threads import stream
from synthstat.core.types import Name, Progress
from synthstat.methods import Pmm
from synthstat.plan import Fresh, Keep, Prepared, Settings

_LARGEST_SEED = 2**31 - 1
# Only these parts leave R; the rest of the object may hold original values.
_RETURNED = """
list(sets = if (result$m == 1) list(result$syn) else unname(result$syn),
     methods = as.list(as.data.frame(rbind(result$method), stringsAsFactors = FALSE)))
"""
_ROUTINE_OUTPUT = ("m = ", "---", "***", "Sample(s) of size", "['ipf' converged")


class Synthpop:
    """synthpop fits and draws in one call, so this holds the original data until then."""

    def __init__(
        self, prepared: Prepared, settings: Settings, timeout: float | None, progress: Progress
    ) -> None:
        self._prepared, self._plan = prepared, prepared.plan
        self._timeout, self._progress = timeout, progress
        table = prepared.table
        if len(table.columns) < 2:
            refuse("this table", "it needs two columns or more, besides identifiers")
        self._columns = columns_for_r({name: prepared.codecs[name] for name in table.columns})
        self._notes = [*pitfalls.unorder(self._plan, self._columns)]
        self._arguments = Arguments(self._plan, settings, self._columns).named
        pitfalls.refuse_copies(self._plan, table, self._columns)
        self._stalls = list(pitfalls.stalls(self._plan, table))
        self._notes += pitfalls.before_run(self._plan, table)
        self.versions = versions()
        if self.versions["synthpop"] == "1.9-2" and (matched := self._plan._made_by(Pmm)):
            refuse(f"'pmm' for {listing(matched)}", "in version 1.9-2 that method always fails")

    def script(self, k: int, m: int, seed: int) -> str:
        """R code that gives the same values from the original table, held in `data`."""
        made_with = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        heading = f"# With the original table in `data`. Run with {made_with}."
        lines = preparation(self._columns, tuple(self._plan.kinds))
        return "\n".join([heading, OPENING, *lines, self._call(k, m, seed)]) + "\n"

    def _call(self, k: int, m: int, seed: int) -> str:
        sizes = {"m": m} if m != 1 else {}
        sizes |= {"k": k} if k != self._prepared.table.size else {}
        named = {**self._arguments, **sizes, "seed": seed, "print.flag": False}
        return (
            f"result <- {call('syn.strata' if self._plan.strata else 'syn', Code('data'), **named)}"
        )

    def sample(
        self, k: int, m: int, seed: int, given: Mapping[Name, pd.Series]
    ) -> tuple[list[pd.DataFrame], list[Note]]:
        if seed > _LARGEST_SEED:
            raise PlanError(f"R takes a `seed` of at most {_LARGEST_SEED}.")
        warn_once(self._stalls)  # now, since the call may never return
        vectors = {c.name: c.to_r(c.codec.cells) for c in self._columns.values()}
        data = data_frame(vectors, self._prepared.table.size)
        self._progress("draw", 0, m)
        code = "\n".join([OPENING, self._call(k, m, seed), _RETURNED])
        reply = SESSION.run(code, {"data": data}, self._timeout)
        self._progress("draw", m, m)
        frames = [self._frame(found, k, seed, i) for i, found in enumerate(reply.value["sets"])]
        used = {name: set(reply.value["methods"][c.name]) for name, c in self._columns.items()}
        notes = [*self._stalls, *pitfalls.after_run(self._plan, frames, used), *self._notes]
        return frames, list(dict.fromkeys([*notes, *_remarks(reply)]))

    def _frame(self, found: Mapping[str, Any], k: int, seed: int, copy: int) -> pd.DataFrame:
        series = {}
        for name, column in self._columns.items():
            is_kept = name in self._plan._made_by(Keep)
            cells = (
                column.codec.cells[np.arange(k)] if is_kept else column.from_r(found[column.name])
            )
            series[name] = column.codec.decode(cells)
        rng = stream(seed, copy)
        for name in self._plan._made_by(Fresh):
            series[name] = fresh_values(name, self._prepared.codecs[name], k, rng)
        return assemble([series[name] for name in self._plan.kinds], self._prepared.header)


def _remarks(reply: Reply) -> list[Note]:
    """R's warnings, and the paragraphs that synthpop prints even when told not to."""
    lines = [
        "" if line.strip().startswith(_ROUTINE_OUTPUT) else line.strip() for line in reply.printed
    ]
    paragraphs = [" ".join(paragraph) for is_text, paragraph in groupby(lines, bool) if is_text]
    return as_notes([*reply.warnings, *paragraphs])
