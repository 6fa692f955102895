"""k-anonymity by generalisation and suppression (Sweeney 2002)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from synthstat.core.errors import PlanError, listing, require_between, require_whole
from synthstat.core.types import Array
from synthstat.evaluation.comparison import Codes
from synthstat.sdc.hierarchies import Ladder
from synthstat.sdc.inputs import Columns, Data, Sets, require_choice
from synthstat.sdc.small_groups import crossed, strays

_MOST_SUPPRESSED = 0.05
_MOST_CHOICES = 100_000
_MOST_TRIALS = 300


def k_anonymize(
    data: Data,
    keys: Columns,
    *,
    k: int = 5,
    hierarchies: Mapping[Any, Sequence[Any]] | None = None,
    method: str = "local",
    max_suppressed: float | None = None,
    cont_na: Codes = None,
) -> Data:
    """Broaden the `keys` until each row shares them with `k` - 1 others in its set.

    Parameters
    ----------
    hierarchies
        By key, the steps from its values to "*", finest first. A step is a dictionary of groups;
        for numbers, a width or a list of cut points; for text, the leading characters to keep.
    method
        "local" broadens a key only in the rows that need it. "global" does so in all alike.
    max_suppressed
        For "global", the share of rows that may have all their keys suppressed; by default 0.05.
    """
    k = require_whole(k, "k", least=2)
    require_choice(method, "method", ("local", "global"))
    if method == "local" and max_suppressed is not None:
        raise PlanError('`max_suppressed` applies only to method="global". Leave it out.')
    share = _MOST_SUPPRESSED if max_suppressed is None else max_suppressed
    require_between(share, "max_suppressed", 0, 1)
    sets = Sets(data, cont_na)
    names, steps = sets.names(keys, "keys"), {} if hierarchies is None else hierarchies
    sets.require_rows(k, "k")
    if not isinstance(steps, Mapping) or set(steps) - set(names):
        raise PlanError(f"`hierarchies` must be a dictionary by key: {listing(names)}.")
    ladders = [Ladder(n, sets.column(n), sets.cont_na.get(n, ()), steps.get(n)) for n in names]
    if method == "local":
        rungs = _LocalSearch(ladders, sets.set_of_row, k).rungs()
    else:
        rungs = _GlobalSearch(ladders, sets.set_of_row, k).rungs(share)
    for name, ladder, by_row in zip(names, ladders, rungs, strict=True):
        if by_row.any():
            sets.put_labels(name, ladder.at(by_row))
        elif hasattr(column := sets.column(name), "cat"):
            sets.put(name, column.cat.remove_unused_categories())
    hidden = np.mean([ladder.top for ladder in ladders] == rungs.T)
    return sets.finish(
        f"Made {k}-anonymous ({method}), with {hidden:.1%} of key values suppressed."
    )


class _Search:
    """For the rung of each key in each row."""

    def __init__(self, ladders: Sequence[Ladder], set_of_row: Array, k: int) -> None:
        self._ladders, self._set, self._k = ladders, set_of_row, k
        self._rows = np.arange(len(set_of_row))
        self._tops = np.array([ladder.top for ladder in ladders])
        cell = crossed(set_of_row, *(ladder.codes[0] for ladder in ladders))
        self._commonness = np.bincount(cell)[cell]


class _LocalSearch(_Search):
    def rungs(self) -> Array:
        """From all suppressed, each class is split again and again on the key that gains most."""
        rungs, classes = np.repeat(self._tops[:, None], len(self._rows), axis=1), self._set
        while True:
            offers = [
                self._split(*pair, classes) for pair in zip(self._ladders, rungs, strict=True)
            ]
            moves, children, gains = map(np.array, zip(*offers, strict=True))
            best = gains.argmax(axis=0)[classes]
            if not (moved := moves[best, self._rows]).any():
                return rungs
            rungs[best, self._rows] -= moved
            classes = crossed(classes, np.where(moved, children[best, self._rows] + 1, 0))

    def _split(self, ladder: Ladder, rung: Array, classes: Array) -> tuple[Array, Array, Array]:
        """The rows that can go a rung down, their new classes, and each old class's gain."""
        lower = np.maximum(rung - 1, 0)
        child = crossed(classes, ladder.codes[lower, self._rows])
        moves = (rung > 0) & ~strays(classes, child, self._k, self._commonness)
        gain = ladder.loss[rung, self._rows] - ladder.loss[lower, self._rows]
        # A split that strands rows at a broad label waits for those that do not.
        worth = np.bincount(classes, gain * moves) * np.bincount(classes, moves) ** 2
        return moves, child, np.where(np.bincount(classes, moves) > 0, worth, -np.inf)


class _GlobalSearch(_Search):
    """One rung for each key: a greedy choice, then better ones for as long as the budget lasts."""

    def rungs(self, share: float) -> Array:
        self._allowed = np.floor(share * np.bincount(self._set) + 1e-9)
        self._losses = [ladder.loss.mean(axis=1) for ladder in self._ladders]
        levels = self._improved(self._lowered(self._raised()))
        return np.where(self._strays(levels), self._tops[:, None], levels[:, None])

    def _raised(self) -> Array:
        """From exact, the key that buys most for its loss goes up, until few rows stand out."""
        levels, steps = np.zeros_like(self._tops), np.eye(len(self._tops), dtype=int)

        def price(raised: Array) -> tuple[float, float]:
            cost = max(self._loss(raised) - self._loss(levels), 1e-9)
            return (self._excess(raised) - remaining) / cost, cost

        while remaining := self._excess(levels):
            levels = min((levels + steps)[levels < self._tops], key=price)
        return levels

    def _lowered(self, levels: Array) -> Array:
        steps = np.eye(len(levels), dtype=int)
        while lower := [o for o in (levels - steps)[levels > 0] if not self._excess(o)]:
            levels = min(lower, key=self._loss)
        return levels

    def _improved(self, best: Array) -> Array:
        """Try the choices that lose less, broadest first: one that fails rules out all below it."""
        if math.prod(map(int, self._tops + 1)) > _MOST_CHOICES:
            return best
        choices = np.indices(self._tops + 1).reshape(len(best), -1).T
        choices = choices[np.argsort(-self._loss(choices.T), kind="stable")]
        for _ in range(_MOST_TRIALS):
            if not len(choices := choices[self._loss(choices.T) < self._loss(best)]):
                break
            if self._excess(choices[0]):
                choices = choices[(choices > choices[0]).any(axis=1)]
            else:
                best = self._lowered(choices[0])
        return best

    def _strays(self, levels: Array) -> Array:
        codes = (ladder.codes[level] for ladder, level in zip(self._ladders, levels, strict=True))
        return strays(self._set, crossed(self._set, *codes), self._k, self._commonness)

    def _excess(self, levels: Array) -> float:
        return np.maximum(np.bincount(self._set, self._strays(levels)) - self._allowed, 0).sum()

    def _loss(self, levels: Array) -> Any:
        return sum(loss[level] for loss, level in zip(self._losses, levels, strict=True))
