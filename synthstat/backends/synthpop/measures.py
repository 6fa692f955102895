"""Call synthpop's own measures on tables that may have come from any tool."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from synthstat.backends.synthpop import objects
from synthstat.backends.synthpop.code import literal
from synthstat.backends.synthpop.doctor import versions
from synthstat.backends.synthpop.session import OPENING, SESSION, as_notes
from synthstat.core.data.variables import Variable
from synthstat.core.notes import Note

# The least that synthpop's functions read of a `synds`.
_RELEASE = """
columns <- setNames(nm = names(sets[[1]]))
release <- structure(class = "synds", list(
  syn = if (length(sets) == 1) sets[[1]] else sets, m = length(sets), n = {n}, k = {k},
  proper = {proper}, method = vapply(columns, function(x) if (x %in% {kept}) "" else "cart", ""),
  visit.sequence = setNames(seq_along(columns), columns),
  cont.na = lapply(columns, function(x) c(NA, {cont_na}[[x]]))
))
"""


def run_on_synds(
    code: str,
    sets: Sequence[objects.RObject],
    variables: Mapping[str, objects.RObject],
    notes: list[Note],
    *,
    n: int,
    k: int,
    proper: bool = False,
    kept: Sequence[str] = (),
    cont_na: Mapping[str, Sequence[float]] | None = None,
) -> Any:
    """Evaluate code in which `release` is a `synds` of these sets."""
    versions()  # says how to get what is missing
    settings = {"n": n, "k": k, "proper": proper, "kept": kept, "cont_na": cont_na or {}}
    release = _RELEASE.format(**{name: literal(value) for name, value in settings.items()})
    reply = SESSION.run(
        f"{OPENING}{release}{code}", {"sets": ("list", list(sets), {}), **variables}
    )
    notes += as_notes(reply.warnings)
    return reply.value


def run_on_variables(
    code: str,
    variables: Sequence[Variable],
    tables: Sequence[int],
    kept: Sequence[object],
    notes: list[Note],
) -> Any:
    """Evaluate code on `original` and on a `release` of these tables, with columns v1, v2, ..."""
    named = {f"v{i + 1}": variable for i, variable in enumerate(variables)}
    n, k = (len(variables[0].parts[table]) for table in (0, tables[0]))

    def frame(table: int) -> objects.RObject:
        columns = {name: _vector(variable, table) for name, variable in named.items()}
        return objects.data_frame(columns, len(variables[0].parts[table]))

    return run_on_synds(
        code,
        list(map(frame, tables)),
        {"original": frame(0)},
        notes,
        n=n,
        k=k,
        kept=[name for name, variable in named.items() if variable.name in kept],
        cont_na={name: variable.cont_na for name, variable in named.items() if variable.cont_na},
    )


def _vector(variable: Variable, table: int) -> objects.RObject:
    values = variable.parts[table]
    if not variable.kind.has_levels:
        return objects.double(values, np.isnan(values))
    levels = [f"L{i}" for i in range(len(variable.levels))]
    return objects.factor(np.nan_to_num(values), np.isnan(values), levels, ordered=False)
