"""Identity disclosure by linking an intruder's file of keys to the synthetic rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.errors import PlanError, as_names, listing
from synthstat.core.result import Measure
from synthstat.core.types import Array, Name, Names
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

_SIZES = {
    1: "1",
    2: "2-9",
    10: "10-49",
    50: "50-99",
    100: "100-249",
    250: "250-499",
    500: "500-999",
    1000: "1000+",
}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Reidentification(Measure):
    """A row for each size of group and one for all, with expected counts averaged over the sets."""

    keys: Names
    targets: Names

    def headline(self) -> str:
        return f"Links on {listing(self.keys)}, confirmed by {listing(self.targets)}"

    def interpretation(self) -> list[str]:
        return [
            "`precision` is the percent of putative links confirmed; `baseline` guesses the mode."
        ]


def reidentification(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    keys: Keys,
    targets: Keys,
    by: Name = None,
    ngroups: int | None = None,
    cont_na: Codes = None,
) -> Reidentification:
    """Pair people one to one with synthetic rows on the `keys`, and see if the `targets` agree.

    Results are split by the size of a person's group of `by`, such as an area, or else of keys.
    """
    exposure = Exposure(original, synthetic, cont_na)
    known = as_names(keys, "keys")
    sought = as_names(targets, "targets")
    if not sought or set(sought) & set(known):
        raise PlanError("`targets` must name columns that are not among the `keys`.")
    columns = exposure.keys(known)
    values = [exact_classes(exposure.variable(name, "`targets`"), ngroups) for name in sought]
    groups = Counts(columns)
    cells = Counts([*columns, *values])
    margin = Counts(values)
    sizes = (
        groups if by is None else Counts([exact_classes(exposure.variable(by, "`by`"))])
    ).seen_from(0, 0)
    linked = np.array(
        [np.minimum(groups.seen_from(0, t) / groups.seen_from(0, 0), 1) for t in exposure.sets]
    )
    right = np.array([share(cells.seen_from(0, t), groups.seen_from(0, t)) for t in exposure.sets])
    putative, confirmed = linked.mean(axis=0), (linked * right).mean(axis=0)
    guessed = putative * (margin.cell[0] == margin.counts[0].argmax())
    band = np.searchsorted(list(_SIZES), sizes, side="right") - 1
    parts = {label: band == i for i, label in enumerate(_SIZES.values()) if (band == i).any()} | {
        "all": band >= 0
    }
    rows = [
        [
            part.sum(),
            putative[part].sum(),
            confirmed[part].sum(),
            *(percent(x[part], putative[part]) for x in (confirmed, guessed)),
        ]
        for part in parts.values()
    ]
    frame = pd.DataFrame(
        rows,
        pd.Index(list(parts), name="group_size"),
        ["people", "putative", "confirmed", "precision", "baseline"],
    )
    return Reidentification(
        figures=frame,
        notes=note_gaps(frame, exposure.notes, "nobody there is linked"),
        keys=known,
        targets=sought,
    )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MatchRisk(Risk):
    """A row for releasing the original, and one for all the synthetic sets together."""

    keys: Names

    def headline(self) -> str:
        return f"Finding a person's own row from {listing(self.keys)}, in percent"

    def interpretation(self) -> list[str]:
        return [
            "`expected` are found by guessing among the best matches, `true` as the only one.",
            "`false` is the share of such single matches that are someone else.",
        ]


def match_risk(original: pd.DataFrame, synthetic: Synthetic, *, keys: Keys) -> MatchRisk:
    """For partial synthesis, where each row is still a person (Reiter and Mitra 2009)."""
    exposure, names = Exposure(original, synthetic), as_names(keys, "keys")
    exposure.require_aligned_rows()
    groups, rows, records = Counts(exposure.keys(names)), {}, {}
    for side, tables in {"original": [0], "synthetic": list(exposure.sets)}.items():
        is_among, candidates = _best_matches(groups, tables)
        records[side], is_single = share(is_among, candidates), candidates == 1
        rows[side] = [
            100 * records[side].mean(),
            100 * np.mean(is_among & is_single),
            percent(is_single & ~is_among, is_single),
        ]
    frame = pd.DataFrame.from_dict(
        rows, "index", columns=["expected", "true", "false"]
    ).rename_axis("release")
    return MatchRisk(
        figures=frame,
        _records=pd.DataFrame(records),
        notes=note_gaps(frame, exposure.notes, "no match is single"),
        keys=names,
    )


def _best_matches(groups: Counts, tables: list[int]) -> tuple[Array, Array]:
    """For each person: whether their row is among the likeliest, and how many rows are."""
    n = len(groups.cell[0])
    pairs = np.concatenate([groups.cell[table] * n + np.arange(n) for table in tables])
    pairs, position = np.unique(pairs, return_inverse=True)
    chance = np.bincount(position, np.concatenate([1 / groups.seen_from(t, t) for t in tables]))
    best = np.zeros(groups.size)
    np.maximum.at(best, pairs // n, chance)
    likeliest = pairs[chance > best[pairs // n] * (1 - 1e-12)]
    own = groups.cell[0] * n + np.arange(n)
    return np.isin(own, likeliest), np.bincount(likeliest // n, minlength=groups.size)[
        groups.cell[0]
    ]
