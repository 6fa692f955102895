"""Carry out a recipe: read, protect, synthesise, protect, report, write."""

import warnings
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from synthstat import io, reporting
from synthstat.core.errors import (
    PlanError,
    SynthstatError,
    SynthstatWarning,
    as_names,
    require_columns,
    require_whole,
)
from synthstat.core.notes import Note, caution, warnings_into
from synthstat.core.seeds import Branch, stream
from synthstat.core.types import Progress
from synthstat.evaluation.units import Units, is_held_out
from synthstat.privacy.single_rows import require_single_rows
from synthstat.recipe.landing import check_places, folders, land, report_files
from synthstat.recipe.parsing import Recipe
from synthstat.reporting.document import PROTECTED_BEFORE
from synthstat.result import LinkedSynthesis, Synthesis
from synthstat.synthesis import Synthesizer

_USUAL_HOLDOUT = 0.2
_LEAST_UNITS = 100  # with fewer, a holdout says next to nothing
_MOST_TRIAL_ROWS = 200_000


@dataclass(frozen=True)
class Outcome:
    """`reports` has one for each linked table, or else one under the name ""."""

    reports: dict[str, reporting.Report]
    notes: list[Note]
    seed: int
    synthetic_files: Sequence[Path]
    report_files: list[Path]


def carry_out(recipe: Recipe, progress: Progress) -> Outcome:
    """Nothing is written until everything has been computed."""
    run = _Run(recipe, progress)
    with folders(recipe), warnings_into(run.notes):
        check_places(recipe, run.m)
        synthesis, reports = run.one_table() if "" in recipe.files else run.linked_tables()
        files = land(recipe, synthesis, reports)
    written = [file for table in reports for file in report_files(recipe, table)]
    return Outcome(reports, [*run.notes, *synthesis.notes], run.seed, files, written)


class _Run:
    def __init__(self, recipe: Recipe, progress: Progress) -> None:
        self._recipe, self._options = recipe, {**recipe.synthesis, "progress": progress}
        self.m, self._k = (
            require_whole(self._options.pop("m", 1), "m"),
            self._options.pop("k", None),
        )
        seed, self._tables = self._options.pop("seed", None), {}
        self.notes: list[Note] = []
        for name, file in recipe.files.items():
            self._tables[name], notes = io.read_with_notes(file, **recipe.reading)
            self.notes += notes
        self._dropped = list(as_names(recipe.drop, "drop"))
        require_columns(self._dropped, [n for t in self._tables.values() for n in t], "`drop`")
        with chdir(recipe.folder):  # where the file of a privacy budget counts from
            self._synthesizer = Synthesizer(**self._options)
        self.seed = self._synthesizer.choose_seed(seed)
        if self._synthesizer.privacy:
            _check_private(recipe, self._tables[""], self._k)

    def one_table(self) -> tuple[Synthesis, dict[str, reporting.Report]]:
        recipe, synthesizer = self._recipe, self._synthesizer
        data = self._tables[""].drop(columns=self._dropped)
        data = self._protected("before", data, cont_na=self._options.get("cont_na"))
        with warnings.catch_warnings(action="ignore", category=SynthstatWarning):
            # A slip in the options shows before the fitting, which may spend a budget.
            unmeasured: dict[str, Any] = {**recipe.report, "measures": []}
            reporting.report(data, data, **unmeasured)
            seen = data
            if synthesizer.privacy:
                seen, self.notes[:] = synthesizer.read(recipe.files[""], **recipe.reading)
                seen = seen.drop(columns=self._dropped)
            synthesis = self._made(synthesizer, seen, self._k)
            trial, failures = self._trial(data, synthesis)
            synthesis = replace(synthesis, notes=(*self._before(), *synthesis.notes, *failures))
            report = reporting.report(data, synthesis, **trial, **recipe.report)
            return self._protected("last", synthesis), {"": report}

    def linked_tables(self) -> tuple[Synthesis, dict[str, reporting.Report]]:
        """Each table's report takes those of the named columns that the table has."""
        tables = {
            n: t.drop(columns=self._dropped, errors="ignore") for n, t in self._tables.items()
        }
        reports, asked = {}, self._recipe.report
        for option in ("keys", "targets"):
            require_columns(
                asked.get(option, ()), [n for t in tables.values() for n in t], f"`{option}`"
            )
        with warnings.catch_warnings(action="ignore", category=SynthstatWarning):
            synthesis = self._synthesizer.fit(tables, seed=self.seed).sample(self._k, m=self.m)
            assert isinstance(synthesis, LinkedSynthesis)
            for name, table in tables.items():
                own: dict[str, Any] = {
                    o: [n for n in asked.get(o, ()) if n in table] for o in ("keys", "targets")
                }
                reports[name] = reporting.report(table, synthesis.table(name), **asked | own)
        return synthesis, reports

    def _made(self, synthesizer: Synthesizer, data: pd.DataFrame, k: int | None) -> Synthesis:
        synthesis, weights = (
            synthesizer.fit(data, seed=self.seed).sample(k, m=self.m),
            self._options["weights"],
        )
        original = None if synthesizer.privacy else data
        context = {
            "original": original,
            "synthesizer": synthesizer,
            "weights": weights and weights.column,
        }
        return self._protected("after", synthesis, **context)

    def _trial(self, data: pd.DataFrame, release: Synthesis) -> tuple[dict[str, Any], list[Note]]:
        """Synthesise again without some units. Give the keywords with which a report uses that."""
        share, units = self._recipe.holdout, Units(data, made=release).of(data)
        if share is None:
            is_wanted = "membership" in self._recipe.report.get("measures", ["membership"])
            share = _USUAL_HOLDOUT * (is_wanted and units.max() >= _LEAST_UNITS)
        if not share or release.privacy:
            return {}, []
        rng = stream(self.seed, Branch.HOLDOUT)
        # A smaller original leaks more, so a sample of a large one errs on the safe side.
        is_used = is_held_out(units, min(1, _MOST_TRIAL_ROWS / len(data)), rng)
        is_held = is_held_out(units, share, rng)
        members, holdout = data[is_used & ~is_held], data[is_used & is_held]
        options = {**self._options, "groups": release.groups, "time": release.time}
        k = self._k and max(1, round(self._k * len(members) / len(data)))
        try:
            trial = self._made(Synthesizer(**options), members, k)
        except SynthstatError as error:
            message = f"The second synthesis, for measuring membership risk, failed. {error}"
            return {}, [caution(None, "no_trial", message)]
        return {"holdout": holdout, "trial": (members, trial)}, []

    def _protected(self, stage: str, data: Any, **context: Any) -> Any:
        for protection in self._recipe.protections:
            if protection.stage == stage:
                data = protection.apply(data, **context)
        return data

    def _before(self) -> list[Note]:
        names = dict.fromkeys(p.name for p in self._recipe.protections if p.stage == "before")
        message = f"The real data were first protected by {', '.join(names)}."
        return [Note(None, PROTECTED_BEFORE, message)] if names else []


def _check_private(recipe: Recipe, data: pd.DataFrame, k: int | None) -> None:
    """In each of these, one record can change what happens to many others."""
    if recipe.holdout:
        raise PlanError("A holdout would void the guarantee of a private method. Set it to 0.")
    for protection in recipe.protections:
        for option in {"columns", "keys"} & set(protection.options):
            named = as_names(protection.options[option], option)
            require_columns(named, data.columns, f"`{option}` of {protection.name!r}")
        if protection.needs_original:
            raise PlanError(
                f"{protection.name!r} reads the original, which would void the guarantee of a "
                'private method. Drop it, or give it `stage = "after"` if it allows that.'
            )
    if k is not None:
        require_whole(k, "k")  # before the budget is charged
    if recipe.drop and recipe.synthesis.get("groups") is None:  # the key may be what is dropped
        require_single_rows(data)
