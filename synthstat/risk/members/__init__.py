"""Membership disclosure: can an intruder tell who was in the original?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthstat.core.data.table import as_frame
from synthstat.core.data.variables import Variable
from synthstat.core.errors import require_between, require_whole
from synthstat.core.notes import caution
from synthstat.core.parallel.threads import single_threaded
from synthstat.core.seeds import seeded, stream
from synthstat.core.types import Array, Rng
from synthstat.evaluation.comparison import Codes, Columns
from synthstat.evaluation.profiles import first_members
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.roc import auc
from synthstat.evaluation.units import Groups
from synthstat.risk.matching import Exposure, Risk, note_gaps
from synthstat.risk.members import hamming
from synthstat.risk.members.register import Register
from synthstat.risk.members.strongest import FALSE_ALARMS, judged

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CELLS = 300_000  # of the attacked rows, on each side
_MOST_ROWS, _LEAST_ROWS = 20_000, 2000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Membership(Risk):
    """It has a row for each set, with 95% intervals in the columns `..._low` and `..._high`.

    `attacks` has the figures of every attack, with intervals that hold for all of them at once.
    `distances` has the percentage of people at each Hamming distance from the closest synthetic
    record, averaged over the sets, and `records` has each member's distance.
    """

    attacks: pd.DataFrame
    distances: pd.DataFrame

    def headline(self) -> str:
        return "Telling members from other people, by the strongest of several attacks"

    def shown(self) -> pd.DataFrame:
        return self.figures[[*self.attacks.columns, "attack"]]

    def interpretation(self) -> list[str]:
        return [
            "`caught` is the percent of members found at 1% false alarms. With no signal it is 1, "
            "and auc is 0.5. Releasing the original gives about 100 and 1."
        ]

    def plot(self) -> "Figure":
        """Draw the AUC of each attack with its interval, averaged over the sets."""
        from synthstat.core import plots

        shown = self.attacks.groupby("attack", sort=False).mean()
        picture, axes = plots.figure(7, 1.5 + 0.36 * len(shown))
        rows, colour = np.arange(len(shown)), plots.COLOURS["original"]
        axes.hlines(rows, shown["auc_low"], shown["auc_high"], color=colour)
        axes.scatter(shown["auc"], rows, color=colour)
        axes.axvline(0.5, color="black", linewidth=0.8, linestyle=":")
        axes.set_yticks(rows, shown.index)
        axes.set(xlabel="AUC (0.5 is no signal)", ylim=(len(shown) - 0.4, -0.6))
        axes.set_title("How well each attack tells who was in the data")
        return picture


def membership(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    holdout: pd.DataFrame,
    groups: Groups = None,
    h: int | None = None,
    beta: float = 1,
    columns: Columns = None,
    ngroups: int = 20,
    cont_na: Codes = None,
    seed: int = 0,
) -> Membership:
    """Try to tell the original's people from those of `holdout`, and report the strongest attack.

    Parameters
    ----------
    holdout
        People of the same population whom the synthesis never saw.
    groups
        The keys of households, or of units that are followed over time. Whole groups are then
        attacked. By default they are those of the synthesis, or are guessed.
    h, beta
        The F scores are for claiming everyone within Hamming distance `h` of a synthetic record.
        Without `h`, the intruder is granted the distance with the best F1.
    ngroups
        The number of classes for numbers, in the attacks that do not match them exactly.
    """
    require_between(beta, "beta", 0, 1000)
    require_whole(ngroups, "ngroups", least=2)
    if h is not None:
        require_whole(h, "h", least=0)
    holdout = as_frame(holdout, "`holdout`")
    exposure = Exposure(original, synthetic, cont_na, holdout=holdout, groups=groups)
    rng, variables = seeded(seed), exposure.variables(columns)
    most = int(np.clip(_MOST_CELLS // len(variables), _LEAST_ROWS, _MOST_ROWS))
    most = min(most, exposure.affordable_searches)
    people, others = (exposure.some_units(side, most, seed) for side in (0, -1))
    first, second = exposure.owners(0), exposure.owners(-1)
    units = np.append(first, first.max() + 1 + second)
    targets, members = np.append(people, len(first) + others), len(np.unique(first[people]))
    profiles = first_members(exposure, variables) if exposure.has_groups else []
    rows, attacks, records, shares = [], {}, [], []
    for table in exposure.sets:
        register = Register(variables, table, units, targets, ngroups)
        by_row = hamming.distances(register)
        by_unit = {way: register.by_unit(found) for way, found in by_row.items()}
        scores = {f"nearest record ({way})": -found for way, found in by_unit.items()}
        with single_threaded("scipy.sparse.linalg"):
            scores |= _scores(register, stream(seed, table))
            scores |= _on_whole_groups(profiles, table, register, ngroups, stream(seed, table))
            strongest, attacks[table] = judged(scores, members, rng)
        way = min(
            by_unit, key=lambda way: auc(by_unit[way][:members], by_unit[way][members:]).value
        )
        sides = np.split(by_unit[way].round().astype(int), [members])
        counts = np.array([np.bincount(side, minlength=len(variables) + 1) for side in sides])
        rows.append({**strongest, **hamming.figures(counts, h, beta, rng), "numbers": way})
        records.append(by_row[way][: len(people)])
        shares.append(100 * hamming.shares(counts).T)
    frame, each = pd.DataFrame(rows, exposure.sets), pd.concat(attacks, names=["set"])
    _add_notes(exposure, each, len(np.unique(second[others])))
    distances = pd.DataFrame(np.mean(shares, axis=0), columns=["members", "holdout"])
    return Membership(
        figures=frame,
        _records=pd.DataFrame(exposure.by_set(records), people),
        notes=note_gaps(frame, exposure.notes, "at this `h` the intruder claims nobody"),
        attacks=each,
        distances=distances.rename_axis("distance"),
    )


def _scores(register: Register, rng: Rng) -> dict[str, Array]:
    """Give each attacked unit's score by each attack. A higher one suggests a member."""
    from synthstat.risk.members import counting, neighbours

    by_row = {"rare values": counting.rare_values(register)}
    by_row |= neighbours.from_neighbours(register, rng) | counting.from_tables(register, rng)
    scores = {name: register.by_unit(found) for name, found in by_row.items()}
    return scores | {"all combined": np.sum([s / (s.std() or 1) for s in scores.values()], axis=0)}


def _on_whole_groups(
    profiles: Sequence[Variable], table: int, rows: Register, ngroups: int, rng: Rng
) -> dict[str, Array]:
    """A household of common people may be rare, so each group is also attacked as one record."""
    if not profiles:
        return {}
    units, targets = np.arange(rows.units.max() + 1), np.unique(rows.units[rows.targets])
    scores = _scores(Register(profiles, table, units, targets, ngroups), rng)
    return {f"{name} (whole groups)": found for name, found in scores.items()}


def _add_notes(exposure: Exposure, attacks: pd.DataFrame, others: int) -> None:
    if len(exposure.sets) > 1:
        message = (
            "Each set is attacked alone. To attack them together, pass them joined as one table."
        )
        exposure.note(None, "sets_apart", message)
    if others < 1 / FALSE_ALARMS:
        message = "With under 100 people held out, 1% of false alarms is less than one person."
        exposure.note(None, "small_holdout", f"{message} So `caught` is rough, and too high.")
    if attacks["auc_high"].median() < 0.5:
        message = (
            "The holdout is closer to the synthetic data than the original is. Are they swapped?"
        )
        exposure.notes.append(caution(None, "holdout_closer", message))
