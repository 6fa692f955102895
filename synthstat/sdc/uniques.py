"""Take out synthetic rows that look like one real person."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import Numbers, codec_for
from synthstat.core.data.table import as_frame
from synthstat.core.errors import DataError, PlanError, SynthstatWarning, listing
from synthstat.core.seeds import derived_seed
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.evaluation.release import weights_of
from synthstat.risk.matching import Counts, Exposure
from synthstat.sdc.inputs import Columns, Data, Sets, require_choice
from synthstat.sdc.noise import Chance
from synthstat.sdc.numeric_column import Line
from synthstat.synthesis.synthesizer import Synthesizer

_MOST_ROUNDS = 200
_WHAT_ABSENCE_TELLS = (
    "Rows were taken out because they match real ones. That lowers the count of copies, but tells "
    "an intruder which records are missing, and thins out rare groups."
)


def remove_replicated_uniques(
    original: pd.DataFrame,
    synthetic: Data,
    *,
    keys: Columns = None,
    in_original: str = "unique",
    weights: Name = None,
) -> Data:
    """Drop each row whose `keys` are unique in its set and in the original.

    Parameters
    ----------
    keys
        By default, all the columns that both have, but for identifiers and the weights.
    in_original
        "unique", or "present" to drop the row however many real records share its keys.
    weights
        A column that is scaled so that each set keeps its total.
    """
    sets = Sets(synthetic, reads_original=True)
    finder = _Finder(original, sets, keys, in_original, weights)
    counts = []
    for number, frame in enumerate(sets.frames):
        if (found := finder.find(frame)).all():
            raise DataError(
                "Every row is a replicated unique. Use fewer `keys`, or synthesise anew."
            )
        rest = sets.taken(frame, np.flatnonzero(~found))
        sets.frames[number] = _with_total_of(frame, rest, weights)
        counts.append(found.sum())
    return _finish(sets, "removed", counts, weights)


def redraw_replicated_uniques(
    original: pd.DataFrame,
    synthetic: Data,
    *,
    synthesizer: Synthesizer,
    keys: Columns = None,
    in_original: str = "unique",
    weights: Name = None,
    seed: int | None = None,
) -> Data:
    """Replace such rows with new ones from the fitted `synthesizer`, until none is left.

    Kept columns and identifiers stay. The other options are as for `remove_replicated_uniques`.
    """
    if not isinstance(synthesizer, Synthesizer):
        raise PlanError("`synthesizer` must be the fitted `Synthesizer` that made the data.")
    sets, rng = Sets(synthetic, reads_original=True), Chance(seed).rng
    finder = _Finder(original, sets, keys, in_original, weights)
    drawer = _Drawer(synthesizer, sets, finder.keys, rng)
    counts = []
    for number, frame in enumerate(sets.frames):
        redrawn, touched = frame, np.zeros(len(frame), bool)
        for _ in range(_MOST_ROUNDS):
            if not (found := finder.find(redrawn)).any():
                break
            redrawn, touched = drawer.redraw(redrawn, found), touched | found
        else:
            raise DataError(
                f"After {_MOST_ROUNDS} draws, {found.sum()} rows are still replicated uniques. "
                "Keep fewer columns, use larger leaves, or use `remove_replicated_uniques`."
            )
        sets.frames[number] = _with_total_of(frame, redrawn, weights)
        counts.append(touched.sum())
    return _finish(sets, "redrawn", counts, weights)


class _Finder:
    """Matches as `risk.replicated_uniques` does, so that its count falls to 0."""

    def __init__(
        self,
        original: pd.DataFrame,
        sets: Sets[Data],
        keys: Columns,
        in_original: str,
        weights: Name,
    ) -> None:
        require_choice(in_original, "in_original", ("unique", "present"))
        self._original = as_frame(original, "The original")
        self._most = 1 if in_original == "unique" else np.inf
        for frame in sets.frames:
            weights_of([frame], weights, [])
        exposure = Exposure(self._original, sets.synthesis or sets.frames)
        if keys is None:
            keys = [variable.name for variable in exposure.variables(None, without=[weights])]
        self.keys = sets.names(keys, "keys")
        if weights in self.keys:
            raise PlanError(f"The weights {weights!r} are to be scaled, so they cannot be a key.")
        exposure.keys(self.keys)
        for note in exposure.notes:
            sets.caution(note.column, note.kind, note.message.replace("Not scored", "Not a key"))

    def find(self, frame: pd.DataFrame) -> Array:
        groups = Counts(Exposure(self._original, frame).keys(self.keys))
        real = groups.seen_from(1, 0)
        return (groups.seen_from(1, 1) == 1) & (real >= 1) & (real <= self._most)


class _Drawer:
    def __init__(self, synthesizer: Synthesizer, sets: Sets[Data], keys: Names, rng: Rng) -> None:
        if sets.info.protected or sets.info.is_thinned:
            raise PlanError(
                "New rows would lack the protections that the others have. Redraw first."
            )
        plan, frame = synthesizer.plan, sets.frames[0]
        if odd := set(plan.kinds) ^ set(frame.columns):
            raise PlanError(
                f"The `synthesizer` and the data differ in the columns {listing(odd)}. "
                "Pass the one that made the data."
            )
        self._synthesizer, self._rng, self._spare = synthesizer, rng, frame.iloc[:0]
        self._kept: Names = plan.kept
        self._drawn = [name for name in frame if name not in (*plan.kept, *plan.identifiers)]
        if not set(keys) & set(self._drawn):
            raise PlanError("All the `keys` are kept, so no draw changes them. Remove the rows.")

    def redraw(self, frame: pd.DataFrame, found: Array) -> pd.DataFrame:
        count = int(found.sum())
        if self._kept:
            new = self._sample(count, frame.loc[found, list(self._kept)])
        elif self._synthesizer.plan.weights:
            new = self._from_whole_set(count, len(frame))
        else:
            new = self._sample(count)
        source = np.where(found, len(frame) + np.cumsum(found) - 1, np.arange(len(frame)))
        result = frame.copy()
        for name in self._drawn:
            both = pd.concat([frame[name], new[name]], ignore_index=True)
            result[name] = both.iloc[source].set_axis(frame.index)
        return result

    def _from_whole_set(self, count: int, size: int) -> pd.DataFrame:
        """A set's weights add up to the population, so rows drawn alone would weigh too much."""
        if len(self._spare) < count:
            self._spare = self._sample(size).iloc[self._rng.permutation(size)]
        new, self._spare = self._spare.iloc[:count], self._spare.iloc[count:]
        return new

    def _sample(self, count: int, given: pd.DataFrame | None = None) -> pd.DataFrame:
        seed = derived_seed(self._rng)
        # The first draw has already said all that there is to say.
        with warnings.catch_warnings(action="ignore", category=SynthstatWarning):
            return self._synthesizer.sample(count, seed=seed, given=given)[0]


def _with_total_of(before: pd.DataFrame, after: pd.DataFrame, weights: Name) -> pd.DataFrame:
    if weights is None:
        return after
    line = Line(weights, after[weights], ())
    if not line.values.any():
        raise DataError(f"Only rows with a weight of 0 are left in {weights!r}. Use fewer `keys`.")
    total = codec_for(before[weights]).cells.values.sum()
    scaled = line.values * (total / line.values.sum())
    if isinstance(line.codec, Numbers) and line.codec.is_whole:
        scaled = _apportioned(line.values, total)
        if scaled.max() > np.iinfo(line.codec.numpy_dtype).max:
            raise DataError(f"Scaled, {weights!r} does not fit its dtype. Give it a wider one.")
    after[weights] = line.with_values(scaled).set_axis(after.index)
    return after


def _apportioned(weights: Array, total: int) -> Array:
    """Whole numbers in proportion, by rounding the running total. None shrinks to 0."""
    least = (weights > 0) * (np.count_nonzero(weights) <= total < weights.sum())
    running = np.cumsum(weights - least)
    return least + np.diff(np.rint(running / running[-1] * (total - least.sum())), prepend=0)


def _finish(sets: Sets[Data], verb: str, counts: list[int], weights: Name) -> Data:
    if any(counts):
        sets.caution(None, "absence_tells", _WHAT_ABSENCE_TELLS, needs_attention=True)
        sets.info = replace(sets.info, is_thinned=True)
        made = sets.info.weight_column
        if weights is None and made is not None:
            message = f"These weights no longer have their total. Pass `weights={made!r}`."
            sets.caution(made, "totals_not_met", message, needs_attention=True)
    return sets.finish(f"Replicated uniques were {verb}: {', '.join(map(str, counts))} rows.")
