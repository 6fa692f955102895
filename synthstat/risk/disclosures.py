"""synthpop's measures of identity and attribute disclosure (Raab, Nowok and Dibben)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from synthstat.backends.synthpop.code import Code, call, literal
from synthstat.backends.synthpop.measures import run_on_variables
from synthstat.core.data.codecs import Kind
from synthstat.core.data.variables import Classes, Variable
from synthstat.core.errors import PlanError, as_names, listing, require_columns, require_whole
from synthstat.core.types import Array, Name, Names
from synthstat.evaluation.comparison import Codes
from synthstat.evaluation.release import Synthetic, uses_r
from synthstat.evaluation.units import Groups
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

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_IDENTITY = ["UiO", "UiS", "UiOiS", "repU"]
_ATTRIBUTE = ["Dorig", "Dsyn", "iS", "DiS", "DiSCO", "DiSDiO", "max_denom", "mean_denom"]
_STATISTICS = [*_IDENTITY, *_ATTRIBUTE, "baseCAPd", "CAPd", "CAPs", "DCAP", "TCAP"]
_MOST_BARS = 30


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Disclosure(Risk):
    """Percentages, with a row for each set, or for each target and set.

    `records` has, for each target, the share of the sets that disclose it correctly.
    """

    keys: Names
    targets: Names

    def headline(self) -> str:
        return (
            f"Disclosure of {listing(self.targets, most=3)} from {listing(self.keys)}, in percent"
        )

    def shown(self) -> pd.DataFrame:
        return self.figures[["UiO", "repU", "Dorig", "DiSCO", "baseCAPd", "CAPd", "DCAP"]]

    def interpretation(self) -> list[str]:
        return [
            "Identity: repU are unique on the keys in both files, against UiO in the original.",
            "Attribute: for DiSCO the keys point to one value, the right one; against Dorig.",
        ]

    def plot(self) -> "Figure":
        """Each target's disclosure from the original and from the synthetic data."""
        from synthstat.core import plots

        means = (
            self.figures[["Dorig", "DiSCO"]]
            .to_numpy()
            .reshape(len(self.targets), -1, 2)
            .mean(axis=1)
        )
        names = ["from the original (Dorig)", "from the synthetic data (DiSCO)"]
        shown = pd.DataFrame(means, list(self.targets), names).nlargest(_MOST_BARS, names[1])
        picture, axes = plots.figure(7.5, 2 + 0.42 * len(shown))
        plots.paired_bars(axes, shown, "Percent of people whose value is disclosed")
        picture.suptitle("Keys: " + plots.wrapped([self.keys], 60)[0])
        picture.legend(loc="outside lower center", ncols=2)
        return picture


def disclosure(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    keys: Keys,
    target: Name = None,
    groups: Groups = None,
    ngroups: int | None = None,
    ngroups_keys: int | Mapping[Name, int] | None = None,
    exclude: Iterable[Mapping[Name, object]] = (),
    denom_lim: int | None = None,
    cont_na: Codes = None,
    backend: str = "native",
) -> Disclosure:
    """Measure what the `keys` give away about the `target`, or else about each other column.

    Numbers match exactly, unless the target is cut into `ngroups` or the keys into `ngroups_keys`.
    Keys are unique if only one person or household has them, though synthpop, with `backend="r"`,
    goes by rows.

    What anyone could guess need not count as a disclosure. Each dictionary in `exclude` describes
    such records, as `{"age": 16, "marital": "single"}` does, with None for a missing value.
    `denom_lim` leaves out the combinations of keys and target that more records than this share.
    Both change `Dorig`, `Dsyn`, `DiSCO`, `DiSDiO` and the denominators, and nothing else.
    """
    exposure = Exposure(original, synthetic, cont_na, groups=groups)
    names = as_names(keys, "keys")
    in_r = uses_r(backend)
    if in_r and (exclude or denom_lim is not None):
        raise PlanError('`exclude` and `denom_lim` need `backend="native"`.')
    columns = exposure.keys(names, target, ngroups_keys)
    included = [_not_excluded(frame, list(exclude)) for frame in exposure.frames]
    targets = (
        exposure.variables(None, without=names)
        if target is None
        else [exposure.variable(target, "`target`")]
    )
    alike, frames, records = Counts(columns), [], []
    units = exposure.units_in(alike)
    for variable in targets:
        values = exact_classes(variable, ngroups)
        cells = Counts([*columns, values])
        most = np.inf if denom_lim is None else require_whole(denom_lim, "denom_lim")
        counted = [rows & (cells.seen_from(t, t) <= most) for t, rows in enumerate(included)]
        rows = (
            _in_r(exposure, [*columns, values])
            if in_r
            else [_figures(alike, units, cells, values, counted, t) for t in exposure.sets]
        )
        frames.append(pd.DataFrame(rows, exposure.sets, _STATISTICS))
        records.append(
            counted[0]
            * np.mean(
                [share(cells.seen_from(0, t), alike.seen_from(0, t)) == 1 for t in exposure.sets],
                axis=0,
            )
        )
    found = tuple(variable.name for variable in targets)
    frame = (
        frames[0]
        if target is not None
        else pd.concat(frames, keys=list(map(str, found)), names=["target"])
    )
    return Disclosure(
        figures=frame,
        _records=pd.DataFrame(dict(zip(found, records, strict=True))),
        notes=note_gaps(
            frame, exposure.notes, "no record is matched or disclosed, so they have no denominator"
        ),
        keys=names,
        targets=found,
    )


def _not_excluded(frame: pd.DataFrame, exclude: Sequence[Mapping[Name, object]]) -> Array:
    rows = np.ones(len(frame), bool)
    for values in exclude:
        require_columns(values, frame.columns, "`exclude`")
        tests = [frame[n].isna() if v is None else frame[n].isin([v]) for n, v in values.items()]
        rows &= ~np.all(tests, axis=0)
    return rows


def _figures(
    groups: Counts,
    units: list[Array],
    cells: Counts,
    values: Classes,
    counted: list[Array],
    table: int,
) -> list[float]:
    in_original, in_synthetic = groups.seen_from(0, 0), groups.seen_from(0, table)
    real = cells.seen_from(0, 0) / in_original
    drawn = share(cells.seen_from(0, table), in_synthetic)
    own = cells.seen_from(table, table) / groups.seen_from(table, table)
    points_to_one = np.zeros(groups.size, bool)
    points_to_one[groups.cell[table][own == 1]] = True
    is_unique, is_disclosed = units[0][groups.cell[0]] == 1, (drawn == 1) & counted[0]
    margin = np.bincount(values.codes[0]) / len(real)
    identity = [
        is_unique,
        units[table][groups.cell[table]] == 1,
        is_unique & (in_synthetic > 0),
        is_unique & (units[table][groups.cell[0]] == 1),
    ]
    attribute = [
        (real == 1) & counted[0],
        (own == 1) & counted[table],
        in_synthetic > 0,
        points_to_one[groups.cell[0]],
        is_disclosed,
        is_disclosed & (real == 1),
    ]
    sizes = cells.counts[0][np.unique(cells.cell[0][is_disclosed])]
    return [
        *(100 * flags.mean() for flags in (*identity, *attribute)),
        *((sizes.max(), sizes.mean()) if len(sizes) else (np.nan, np.nan)),
        *(100 * np.array([margin @ margin, real.mean(), own.mean(), drawn.mean()])),
        percent(drawn == 1, in_synthetic > 0),
    ]


def _in_r(exposure: Exposure, columns: Sequence[Classes]) -> Any:
    """As factors with common levels: given numbers, synthpop can line the files up wrongly."""
    variables = [
        Variable(None, Kind.CATEGORY, [c.astype(float) for c in column.codes], tuple(column.labels))
        for column in columns
    ]
    *keys, target = (f"v{i + 1}" for i in range(len(columns)))
    found = call(
        "disclosure",
        Code("release"),
        Code("original"),
        keys=keys,
        target=target,
        **{"print.flag": False},
    )
    code = f"with({found}, as.matrix(cbind(ident, attrib, allCAPs)[{literal(_STATISTICS)}]))"
    return run_on_variables(code, variables, exposure.sets, (), exposure.notes)
