"""The correct attribution probability: what the rows that share a person's keys say of a target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.data.variables import Variable
from synthstat.core.errors import PlanError, listing, require_between
from synthstat.core.types import Array, Name
from synthstat.evaluation.comparison import Codes
from synthstat.evaluation.release import Synthetic
from synthstat.risk.matching import (
    Counts,
    Exposure,
    Keys,
    Risk,
    exact_classes,
    note_gaps,
    percent,
    share,
)

_UNMATCHED = ("zero", "omit", "nearest")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Cap(Risk):
    """Percentages, with a row for each set. `pooled` has them for all the sets together."""

    target: Name
    unmatched: str
    pooled: pd.Series

    def headline(self) -> str:
        return (
            f"Correct attribution of {self.target!r}, in percent (unmatched keys: {self.unmatched})"
        )

    def interpretation(self) -> list[str]:
        return [
            "Compare DCAP with baseCAPd (a guess from the margin) and CAPd (the original itself)."
        ]


def cap(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    keys: Keys,
    target: Name,
    unmatched: str = "zero",
    ngroups: int | None = None,
    tolerance: float | None = None,
    cont_na: Codes = None,
) -> Cap:
    """For each person, the share of the rows with their `keys` that also have their `target`.

    Parameters
    ----------
    unmatched
        For keys that the synthetic data lack: score "zero", "omit" the person, or use the rows
        with the "nearest" keys.
    ngroups, tolerance
        A numeric target must be exact, unless it is cut into `ngroups` or may be off by
        `tolerance`, in its own units (days for a date).
    """
    if unmatched not in _UNMATCHED:
        raise PlanError(f"`unmatched` must be one of {listing(_UNMATCHED)}, not {unmatched!r}.")
    exposure = Exposure(original, synthetic, cont_na)
    columns = exposure.keys(keys, target)
    groups = Counts(columns).cell
    labels, low, high = _sought(exposure.variable(target, "`target`"), ngroups, tolerance)

    most = exposure.affordable_searches if unmatched == "nearest" else len(groups[0])
    people = exposure.some_people(0, most, seed=0)
    wanted, low, high = groups[0][people], low[people], high[people]

    def attribution(tables: list[int]) -> tuple[Array, Array]:
        label = np.concatenate([labels[table] for table in tables])
        hits, count = _within(wanted, low, high, np.concatenate([groups[t] for t in tables]), label)
        is_matched = count > 0
        if unmatched == "nearest" and len(lost := np.flatnonzero(~is_matched)):
            from synthstat.kernels.nearest import nearest

            known = [np.concatenate([column.codes[t] for t in tables]) for column in columns]
            _, count[lost], hits[lost] = nearest(
                [c.codes[0][people[lost]] for c in columns], known, (label, low[lost], high[lost])
            )
        return np.where(is_matched | (unmatched != "omit"), share(hits, count), np.nan), is_matched

    anyone = np.zeros(len(original), np.int64)
    baseline, real = (
        share(*_within(anyone[people], low, high, anyone, labels[0])),
        attribution([0])[0],
    )
    found = [attribution(tables) for tables in (*([t] for t in exposure.sets), list(exposure.sets))]
    rows = [
        {
            "baseCAPd": 100 * baseline.mean(),
            "CAPd": 100 * real.mean(),
            "DCAP": percent(np.nan_to_num(scores), ~np.isnan(scores)),
            "TCAP": percent(scores == 1, is_matched | (unmatched == "nearest")),
            "matched": 100 * is_matched.mean(),
        }
        for scores, is_matched in found
    ]
    frame = pd.DataFrame(rows[:-1], exposure.sets)
    by_set = exposure.by_set([s for s, _ in found[:-1]])
    return Cap(
        figures=frame,
        _records=pd.DataFrame(
            {"baseline": baseline, "original": real, **by_set, "pooled": found[-1][0]}, people
        ),
        notes=note_gaps(frame, exposure.notes, "no synthetic row has any person's keys"),
        target=target,
        unmatched=unmatched,
        pooled=pd.Series(rows[-1], name="pooled"),
    )


def _sought(
    variable: Variable, ngroups: int | None, tolerance: float | None
) -> tuple[list[Array], Array, Array]:
    """Each table's labels, and for each original row the range of labels that counts as right."""
    if tolerance is None:
        labels = exact_classes(variable, ngroups).codes
        return labels, labels[0], labels[0]
    require_between(tolerance, "tolerance", 0, np.inf)
    if ngroups is not None or variable.kind.has_levels:
        raise PlanError("`tolerance` is for a numeric target, and replaces `ngroups`.")
    distinct, states = np.unique(variable.present()), variable.classes().codes
    labels = [
        np.where(state, len(distinct) + state, np.searchsorted(distinct, part))
        for state, part in zip(states, variable.parts, strict=True)
    ]
    real, reach = variable.parts[0], tolerance * (1 + 1e-12)
    low = np.searchsorted(distinct, real - reach)
    high = np.searchsorted(distinct, real + reach, side="right") - 1
    return labels, np.where(states[0], labels[0], low), np.where(states[0], labels[0], high)


def _within(
    wanted: Array, low: Array, high: Array, group: Array, label: Array
) -> tuple[Array, Array]:
    """For each query: the rows of its group with a label in its range, and all of them."""
    ordered, start = np.sort((group << 32) + label), wanted << 32
    first, last, past, end = (
        np.searchsorted(ordered, start + at) for at in (0, low, high + 1, 1 << 32)
    )
    return past - last, end - first
