"""Try several ways of synthesis on part of a table, and set their utility against their risk."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from synthstat import risk, utility
from synthstat.core.data.table import as_frame
from synthstat.core.errors import (
    DataError,
    PlanError,
    SynthstatError,
    SynthstatWarning,
    as_names,
    as_values,
    require_between,
    require_columns,
    require_whole,
    suggestion,
)
from synthstat.core.notes import Note
from synthstat.core.result import Measure
from synthstat.core.seeds import derived_seed, stream
from synthstat.core.types import Name, Names
from synthstat.core.units import MANY
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.units import Units, is_held_out
from synthstat.synthesis import Synthesis, Synthesizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Candidate: TypeAlias = Callable[[pd.DataFrame, int], Synthetic]

_COPIES = [
    f"{name}{end}" for name in ("UEM", "near_copies", "group_copies") for end in ("", "_holdout")
]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Trials(Measure):
    """A row for each candidate, with means over the splits. `runs` has each split's figures.

    `fresh_score` is the score that the holdout itself gets against the training rows.
    """

    runs: pd.DataFrame
    fresh_score: float

    def headline(self) -> str:
        return f"Utility and risk, in the mean of {len(self.runs) // len(self.figures)} split(s)"

    def interpretation(self) -> list[str]:
        return [
            f"score is 1000 for a copy, and {self.fresh_score:.0f} for other real people. auc is "
            "0.5 if members cannot be told from others, and `caught` is then 1. `detection` is 0.5 "
            "if the release cannot be told from other real people. UEM is the percent of unique "
            "records copied. The ..._holdout columns are for people whom the synthesis never saw.",
            "A candidate is on the frontier if no other is better in both score and auc.",
        ]

    def plot(self) -> "Figure":
        """The risk-utility map: a large point for each candidate, and small ones for its splits."""
        from synthstat.core import plots

        picture, axes = plots.figure(8.5, 4.8)
        frontier = self.figures[self.figures["frontier"]].sort_values("score")
        axes.plot(frontier["score"], frontier["auc"], color="0.8", zorder=0)
        axes.axhline(0.5, color="0.4", linewidth=0.8, linestyle=":")
        for i, (label, means) in enumerate(self.figures.iterrows()):
            style = {"color": f"C{i}", "marker": "osD^vPX"[i % 7]}
            splits = self.runs.xs(label)
            axes.scatter(splits["score"], splits["auc"], 14, alpha=0.4, **style)
            axes.scatter(means["score"], means["auc"], 80, label=plots.wrapped([label])[0], **style)
        axes.scatter(self.fresh_score, 0.5, 130, "black", marker="*", label="other real people")
        axes.set(
            xlabel="Utility: k-marginal score (1000 is a copy)",
            ylabel="Risk: membership AUC (0.5 is no signal)",
            title="Lower right is better",
        )
        picture.legend(loc="outside right upper", frameon=False)
        return picture


def compare_methods(
    data: pd.DataFrame,
    candidates: Iterable[object] | Mapping[str, object],
    *,
    holdout: float = 0.5,
    repeats: int = 3,
    by: Name = None,
    keys: Iterable[Name] | None = None,
    target: Name = None,
    seed: int = 0,
    **options: Any,
) -> Trials:
    """Run each candidate on the same random parts of `data`, and measure utility and risk.

    Parameters
    ----------
    candidates
        A list, or a dictionary by label. Each is a `method` as for `synthesize`, or a function of
        a table and a seed that returns synthetic data.
    holdout, repeats
        The share of the people or households that is held out, and the number of random splits.
    by
        A column that is in every table of the score. Its worst group's score is added.
    keys, target
        If given, the attribute disclosure `DiSCO` is added, as by `risk.disclosure`.
    options
        Those of `Synthesizer`, for all candidates but functions. `cont_na`, `weights`, `groups`
        and `time` also apply to the measures.
    """
    data = as_frame(data)
    require_whole(seed, "seed", least=0)
    units = Units(data, options.get("groups"), options.get("time"))
    _require_enough(int(units.of(data).max()) + 1, holdout)
    runners = {label: _runner(given, options) for label, given in _labelled(candidates).items()}
    judge = _Judge(data, units, by, keys, target, options)
    runs, fresh, notes = {}, [], list[Note]()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SynthstatWarning)  # the result warns once for all
        for split in range(require_whole(repeats, "repeats")):
            rng = stream(seed, split)
            is_held, run_seed = is_held_out(units.of(data), holdout, rng), derived_seed(rng)
            train, others = data[~is_held], data[is_held]
            for label, make in runners.items():
                try:
                    made = make(train.reset_index(drop=True), run_seed)
                    runs[label, split], remarks = judge.figures(train, others, made)
                except SynthstatError as error:
                    raise type(error)(f"The candidate {label!r} failed. {error}") from None
                notes += [replace(n, message=f"With {label!r}: {n.message}") for n in remarks]
            fresh.append(judge.score(train, others).to_frame()["score"].item())
    each = pd.DataFrame.from_dict(runs, "index").rename_axis(["candidate", "split"])
    frame = each.groupby("candidate", sort=False).mean()
    frame["frontier"] = [
        not ((frame["score"] > score) & (frame["auc"] < auc)).any()
        for score, auc in zip(frame["score"], frame["auc"], strict=True)
    ]
    return Trials(figures=frame, notes=tuple(notes), runs=each, fresh_score=sum(fresh) / len(fresh))


def _require_enough(people: int, holdout: float) -> None:
    require_between(holdout, "holdout", 0, 1)
    held = int(people * holdout)
    if min(held, people - held) < MANY:
        raise DataError(
            f"A `holdout` of {holdout} splits {people} people or groups into {people - held} and "
            f"{held}, but each part needs {MANY}. Change it, or use more rows."
        )


def _labelled(candidates: Iterable[object] | Mapping[str, object]) -> dict[str, object]:
    pairs = (
        [(str(label), given) for label, given in candidates.items()]
        if isinstance(candidates, Mapping)
        else [(str(getattr(given, "__name__", given)), given) for given in as_values(candidates)]
    )
    if not pairs or len(dict(pairs)) < len(pairs):
        raise PlanError(
            "`candidates` needs at least one, each with a label of its own. Use a dict."
        )
    return dict(pairs)


def _runner(candidate: object, options: Mapping[str, Any]) -> Candidate:
    known = [name for name in signature(Synthesizer).parameters if name != "method"]
    for option in (option for option in options if option not in known):
        raise PlanError(f"`compare_methods` has no option {option!r}. {suggestion(option, known)}")
    if callable(candidate) and not isinstance(candidate, type):
        return candidate
    synthesizer = Synthesizer(candidate, **options)
    return lambda train, seed: synthesizer.fit(train, seed=seed).sample(k=len(train))


class _Judge:
    """Measures each candidate alike, on the columns that are neither identifiers nor weights."""

    def __init__(
        self,
        data: pd.DataFrame,
        units: Units,
        by: Name,
        keys: Any,
        target: Name,
        options: Mapping[str, Any],
    ) -> None:
        if (keys is None) != (target is None):
            raise PlanError("`keys` and `target` go together. Give both, or neither.")
        self._by, self._target, self._units = by, target, units
        self._keys: Names = () if keys is None else as_names(keys, "keys")
        named = [name for name in (by, target, *self._keys) if name is not None]
        require_columns(named, data.columns, "`by`, `keys` or `target`")
        shared: Any = {name: options.get(name) for name in ("cont_na", "weights", "identifiers")}
        if shared["identifiers"] is not None:
            given = as_names(shared["identifiers"], "identifiers")
            shared["identifiers"] = [name for name in given if name not in units.keys]
        plan = Synthesizer("sample", **shared).prepare(data.drop(columns=list(units.keys))).plan
        self._weight = plan.weights and plan.weights.column
        self._cont_na = plan.cont_na
        # New identifiers and weights never equal the real ones, and so would hide every copy.
        left_out = (*plan.identifiers, *units.keys, self._weight)
        self._columns = [name for name in data if name not in left_out]

    def score(self, real: pd.DataFrame, made: Synthetic) -> Any:
        columns = [name for name in self._columns if name != self._by]
        return utility.k_marginal(
            real,
            made,
            ways=max(1, min(3 if self._by is None else 2, len(columns))),
            by=self._by,
            columns=columns,
            cont_na=self._cont_na,
            weights=self._weight,
        )

    def figures(
        self, train: pd.DataFrame, others: pd.DataFrame, made: Synthetic
    ) -> tuple[dict[str, float], list[Note]]:
        score, unseen = self.score(train, made), self.score(others, made)
        shared: Any = {"columns": self._columns, "groups": self._units}
        copies = risk.exact_matches(train, made, holdout=others, **shared)
        shared["cont_na"] = self._cont_na
        attack = risk.membership(train, made, holdout=others, **shared)
        detected = utility.detection(train, made, holdout=others, weights=self._weight, **shared)
        figures = {"score": _mean(score, "score"), "score_holdout": _mean(unseen, "score")}
        if self._by is not None:
            figures["worst_group"] = score.groups.min()
        figures["detection"] = _mean(detected, "auc")
        figures |= {name: _mean(copies, name) for name in _COPIES if name in copies.figures}
        figures |= {name: _mean(attack, name) for name in ("auc", "caught")}
        if self._keys:
            told = risk.disclosure(
                train,
                made,
                keys=self._keys,
                target=self._target,
                groups=self._units,
                cont_na=self._cont_na,
            )
            figures["DiSCO"] = _mean(told, "DiSCO")
        return figures, [*copies.notes, *_unmeasured(made)]


def _mean(measure: Measure, column: str) -> float:
    return float(measure.to_frame()[column].mean())


def _unmeasured(made: Synthetic) -> list[Note]:
    """The risks that the table does not show."""
    steps = made.plan.steps if isinstance(made, Synthesis) and made.plan else ()
    against = "No column shows the risk from an intruder who knows all other records"
    return [
        Note(None, "risk_not_shown", f"{against}: {step.method.name!r} {cause}.")
        for step in steps
        if (cause := step.method.traits.reveals)
    ]
