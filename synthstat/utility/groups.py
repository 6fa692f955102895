"""Utility within subgroups, and why some are served worse (Sen, Task et al. 2023)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthstat.core.crosstab import joint_cells
from synthstat.core.data.grouping import first_rows
from synthstat.core.data.variables import Classes
from synthstat.core.errors import DataError, PlanError, as_names, listing
from synthstat.core.marginals import marginals
from synthstat.core.notes import Note, caution
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.result import Measure
from synthstat.core.seeds import seeded
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.core.units import count_units
from synthstat.evaluation.comparison import Codes, Columns, Comparison, cross, narrow_classes
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.units import Groups
from synthstat.utility.marginals import some_marginals
from synthstat.utility.overlap import compare_fits, model_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_GROUP = 3
_MOST_GROUPS = 500
_MOST_MARGINALS = 200
_MOST_SHOWN = 30


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Subgroups(Measure):
    """`to_frame()` has a row for each group of the original.

    `by_column` has the dispersal ratio and uncertainty coefficient as each column is added to
    those before it. With a formula, `coefficients` compares each group's regression.
    """

    by: Names
    by_column: pd.DataFrame | None
    coefficients: pd.DataFrame | None

    def headline(self) -> str:
        return f"Utility within the groups of {listing(self.by)}"

    def interpretation(self) -> list[str]:
        lines = [
            "`score` is the two-way k-marginal score, and `resampled` that of a bootstrap sample.",
            "High `dispersal` and low `uncertainty` mean small cells, hard to synthesise.",
        ]
        return lines[:1] if self.by_column is None else lines

    def plot(self) -> "Figure":
        """Each group's score beside its yardstick; of many, those that fall furthest short."""
        from synthstat.core import plots

        shown = self.figures.iloc[
            np.argsort((self.figures["score"] - self.figures["resampled"]).to_numpy())[:_MOST_SHOWN]
        ]
        picture, axes = plots.figure(8, 2 + 0.42 * len(shown))
        rows = np.arange(len(shown))
        axes.hlines(rows, shown["score"], shown["resampled"], color="0.7", zorder=1)
        axes.scatter(
            shown["resampled"],
            rows,
            color=plots.COLOURS["original"],
            label="bootstrap of the original",
        )
        axes.scatter(
            shown["score"], rows, color=plots.COLOURS["synthetic"], marker="s", label="synthetic"
        )
        axes.set_yticks(rows, plots.wrapped(shown.index, 36))
        axes.set(
            xlabel="k-marginal score (1000 is identical)",
            ylim=(len(shown) - 0.4, -0.6),
            title=plots.wrapped([self.by], 50)[0],
        )
        picture.legend(loc="outside lower center", ncols=2)
        return picture


def subgroups(
    original: pd.DataFrame,
    synthetic: Synthetic,
    by: Name | Iterable[Name],
    *,
    groups: Groups = None,
    columns: Columns = None,
    formula: str | None = None,
    family: str = "gaussian",
    ngroups: int = 5,
    dispersal: bool = True,
    cont_na: Codes = None,
    seed: int = 0,
) -> Subgroups:
    """Score each combination of the columns `by` on its own, and fit any `formula` within it.

    Without `dispersal`, the two figures that explain a low score are left out, which saves time.
    """
    comparison = Comparison(original, synthetic, cont_na, groups=groups)
    rng = seeded(seed)
    names = as_names(by, "by")
    grouping = [comparison.grouping(name, ngroups) for name in names]
    if not grouping:
        raise PlanError("`by` must name at least one column.")
    variables = comparison.variables(columns, without=names)
    classes = narrow_classes(variables, ngroups)
    tables = some_marginals(
        len(classes), min(2, len(classes)), _MOST_MARGINALS, rng, comparison.notes
    )
    members = _members(grouping, comparison)

    def scored(parts: list[Array], rng: Rng) -> tuple[dict[str, float], pd.DataFrame | None]:
        within = [column.take(parts) for column in classes]
        if not dispersal:
            return _scores(within, tables, rng), None
        steps = _dispersal(within).set_axis([variable.name for variable in variables])
        return _scores(within, tables, rng) | _summed_up(steps), steps

    tasks = zip(members.values(), rng.spawn(len(members)), strict=True)
    found = dict(zip(members, parallel_map(lambda task: scored(*task), tasks, None), strict=True))
    rows = {label: _sizes(comparison, label, members[label]) | found[label][0] for label in members}
    steps = {label: by_column for label, (_, by_column) in found.items()}
    frame = pd.DataFrame.from_dict(rows, "index").rename_axis("group")
    fits = {} if formula is None else dict(_regressions(comparison, members, formula, family))
    if formula is not None:
        frame["overlap"] = [fits[g]["overlap"].mean() if g in fits else np.nan for g in members]
    return Subgroups(
        figures=frame,
        notes=tuple(comparison.notes),
        by=names,
        by_column=pd.concat(steps, names=["group", "column"]) if dispersal else None,
        coefficients=pd.concat(fits, names=["group"]) if fits else None,
    )


def _sizes(comparison: Comparison, label: str, parts: Sequence[Array]) -> dict[str, float]:
    if not all(map(len, parts)):
        message = f"A synthetic set has no row of {label!r}, and scores 0."
        comparison.notes.append(caution(None, "group_lost", message))
    real, *drawn = (100 * len(p) / len(f) for p, f in zip(parts, comparison.frames, strict=True))
    units = int(np.count_nonzero(np.bincount(comparison.owners(0)[parts[0]])))
    return {
        "rows": len(parts[0]),
        "units": units,
        "percent": real,
        "synthetic_percent": float(np.mean(drawn)),
    }


def _summed_up(steps: pd.DataFrame) -> dict[str, float]:
    """Means over the columns after the first, which is added to nothing."""
    later = steps.iloc[1:] if len(steps) > 1 else steps
    geometric_mean = np.exp(np.log(later["dispersal"]).mean())
    return {"dispersal": geometric_mean, "uncertainty": later["uncertainty"].mean()}


def _members(grouping: Sequence[Classes], comparison: Comparison) -> dict[str, list[Array]]:
    """For each group of the original, its rows in every table."""
    cells = cross(grouping)[0]
    found = np.flatnonzero(np.bincount(cells[0]))
    examples = first_rows(cells[0])[found]
    sizes = count_units(cells[0], comparison.owners(0))[found]
    if (is_tiny := sizes < _LEAST_GROUP).all():
        raise PlanError(
            f"No group of `by` has {_LEAST_GROUP} people. Use fewer or coarser columns."
        )
    if is_tiny.any():  # their labels would describe single people
        message = f"{is_tiny.sum()} groups of fewer than {_LEAST_GROUP} people are left out."
        comparison.note(None, "not_scored", message)
    found, examples = found[~is_tiny], examples[~is_tiny]
    if len(found) > _MOST_GROUPS:
        raise PlanError(
            f"`by` makes {len(found)} groups, and at most {_MOST_GROUPS} are scored. Merge some."
        )
    members: dict[str, list[Array]] = {}
    for cell, row in zip(found, examples, strict=True):
        label = ", ".join(column.labels[column.codes[0][row]] for column in grouping)
        if label in members:
            label += "'"
        members[label] = [np.flatnonzero(part == cell) for part in cells]
    return members


def _scores(
    columns: Sequence[Classes], tables: Sequence[tuple[int, ...]], rng: Rng
) -> dict[str, float]:
    """Of the synthetic sets, and of bootstrap samples of the size that they should have."""
    sizes = [len(part) for part in columns[0].codes]
    resamples = [rng.integers(sizes[0], size=size or sizes[0]) for size in sizes[1:]]
    columns = [c._replace(codes=[*c.codes, *map(c.codes[0].take, resamples)]) for c in columns]
    distances = []
    for _, ((real, *others), _) in marginals(columns, tables, [None] * len(columns[0].codes)):
        shares = real / real.sum()
        distances.append([np.abs(o / o.sum() - shares).sum() if o.any() else 2 for o in others])
    synthetic, resampled = 1000 - 500 * np.mean(distances, axis=0).reshape(2, -1).mean(axis=1)
    return {"score": synthetic, "resampled": resampled}


def _dispersal(columns: Sequence[Classes]) -> pd.DataFrame:
    """In the original: the growth in filled cells, and the share of entropy explained."""

    def entropy(counts: Array) -> float:
        shares = counts[counts > 0] / counts.sum()
        return float(-shares @ np.log(shares))

    cells, size, steps = [np.zeros(len(columns[0].codes[0]), np.int64)], 1, []
    before: Array = np.ones(1)
    for column in columns:
        cells, size = joint_cells([cells, column.codes[:1]], [size, len(column.labels)])
        after, own = np.bincount(cells[0]), entropy(np.bincount(column.codes[0]))
        after = after[after > 0]
        explained = np.clip(1 - (entropy(after) - entropy(before)) / own, 0, 1) if own else 1
        steps.append([len(after) / len(before), explained])
        before = after
    return pd.DataFrame(steps, columns=["dispersal", "uncertainty"])


def _regressions(
    comparison: Comparison, members: dict[str, list[Array]], formula: str, family: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    model_in(comparison, formula, family)  # a fault in the formula is an error, and not a note
    for label, parts in members.items():
        frames = [frame.iloc[rows] for frame, rows in zip(comparison.frames, parts, strict=True)]
        release = replace(comparison.release, frames=frames[1:], kept=())
        notes: list[Note] = []
        try:
            model = model_in(comparison, formula, family, frames)
            yield label, compare_fits(model, release, len(frames[0]), False, 0.95, notes)[0]
        except (DataError, PlanError) as error:
            notes = [Note(None, "not_scored", f"No regression. {error}")]
        for note in notes:
            comparison.note(note.column, note.kind, f"In {label!r}: {note.message}")
