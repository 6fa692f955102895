"""Carry out a recipe: read, protect, hold out, synthesise, protect, report, write."""

import re
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthstat import io, reporting
from synthstat.core.errors import (
    FileError,
    PlanError,
    SynthstatWarning,
    as_names,
    listing,
    require_columns,
    require_whole,
)
from synthstat.core.notes import Note, warnings_into
from synthstat.core.seeds import Branch, chosen_seed, stream
from synthstat.core.types import Names, Progress
from synthstat.io.atomic import all_or_none
from synthstat.io.formats import ending
from synthstat.io.sidecar.writer import sidecar_of
from synthstat.io.writing import superseded, withdraw
from synthstat.plan import Weights
from synthstat.recipe.parsing import Recipe
from synthstat.reporting.document import PROTECTED_BEFORE
from synthstat.synthesis import Synthesizer
from synthstat.synthesis.files import write


@dataclass(frozen=True)
class Outcome:
    report: reporting.Report
    notes: list[Note]
    seed: int
    synthetic_files: list[Path]
    report_files: list[Path]


def carry_out(recipe: Recipe, progress: Progress) -> Outcome:
    """Nothing is written until everything has been computed."""
    data, notes = io.read_with_notes(recipe.file, **recipe.reading)
    require_columns(dropped := as_names(recipe.drop, "drop"), data.columns, "`drop`")
    options = dict(recipe.synthesis)
    m, k = require_whole(options.pop("m", 1), "m"), options.pop("k", None)
    seed = chosen_seed(options.pop("seed", None))
    with chdir(recipe.folder):  # where the file of a privacy budget counts from
        synthesizer = Synthesizer(**options, progress=progress)
    if is_private := synthesizer.privacy is not None:
        _check_private(recipe, data, k)
    with _folders(recipe), warnings_into(notes):
        _check_release(recipe, m)
        both = dict.fromkeys([recipe.report_file, recipe.report_file.with_suffix(".json")])
        report_files = reporting.destinations(both)
        data = _protected(
            recipe, "before", data.drop(columns=list(dropped)), cont_na=options.get("cont_na")
        )
        is_held = _held_out(len(data), recipe.holdout, seed)
        real, holdout = data[~is_held], data[is_held] if is_held.any() else None
        with warnings.catch_warnings(action="ignore", category=SynthstatWarning):
            # A slip in the options shows before the fitting, which may spend a budget.
            trial: dict[str, Any] = {**recipe.report, "measures": []}
            reporting.report(real, real, holdout=holdout, **trial)
            if is_private:
                seen, notes[:] = synthesizer.read(recipe.file, **recipe.reading)
                synthesizer.fit(seen.drop(columns=list(dropped)), seed=seed)
            else:
                synthesizer = _fitted(options, data, real, seed, progress)
            weights = options["weights"] and options["weights"].column
            context = {
                "original": None if is_private else real,
                "synthesizer": synthesizer,
                "weights": weights,
            }
            synthesis = _protected(recipe, "after", synthesizer.sample(k, m=m), **context)
            synthesis = replace(synthesis, notes=(*_notes_on_before(recipe), *synthesis.notes))
            report = reporting.report(real, synthesis, holdout=holdout, **recipe.report)
            synthesis = _protected(recipe, "last", synthesis)
        # Wherever this run's data go, those of an earlier run would have lost their report.
        places = recipe.synthetic_file, _withheld_file(recipe)
        chosen, other = places if report.thresholds_met else places[::-1]
        with all_or_none():
            withdraw(other)
            files = write(synthesis, chosen, **recipe.writing)
            report.save(*report_files)
    return Outcome(report, [*notes, *synthesis.notes], seed, files, report_files)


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


def _protected(recipe: Recipe, stage: str, data: Any, **context: Any) -> Any:
    for protection in recipe.protections:
        if protection.stage == stage:
            data = protection.apply(data, **context)
    return data


def _notes_on_before(recipe: Recipe) -> list[Note]:
    names = dict.fromkeys(p.name for p in recipe.protections if p.stage == "before")
    message = f"The real data were first protected by {', '.join(names)}."
    return [Note(None, PROTECTED_BEFORE, message)] if names else []


def _withheld_file(recipe: Recipe) -> Path:
    """Give the place of data that miss a threshold, which is as confidential as the report's."""
    return recipe.report_file.parent / "withheld" / recipe.synthetic_file.name


def _check_release(recipe: Recipe, m: int) -> None:
    """Other files of this name would be released with the sets, though no report covers them."""
    named, options = recipe.synthetic_file, io.WriteOptions(**recipe.writing)
    if (withheld := _withheld_file(recipe)).resolve() == named.resolve():
        raise PlanError(f"{withheld.parent} is for data that miss a threshold. Choose another.")
    io.destinations(withheld, m, options)
    coming = io.destinations(named, m, options)
    known = {*coming, *superseded(named, coming, options.overwrite), sidecar_of(named)}
    alike = re.compile(rf"{re.escape(named.name.removesuffix(ending(named)))}(_\d+)?\..+")
    others = sorted(set(named.parent.iterdir()) - known)
    if left := [file.name for file in others if alike.fullmatch(file.name)]:
        raise FileError(f"{named.parent} holds {listing(left)} from an earlier run. Remove them.")


def _held_out(size: int, share: float, seed: int) -> np.ndarray:
    return stream(seed, Branch.HOLDOUT).permutation(size) < int(share * size)


def _fitted(
    options: dict[str, Any], data: pd.DataFrame, real: pd.DataFrame, seed: int, progress: Progress
) -> Synthesizer:
    synthesizer = Synthesizer(**options, progress=progress)
    weights = options["weights"]
    is_partial = weights and len(real) < len(data)
    if is_partial and weights.column not in synthesizer.prepare(data).plan.kept:
        options = {**options, "weights": _to_totals_of(data, real, weights)}
        synthesizer = Synthesizer(**options, progress=progress)
    return synthesizer.fit(real, seed=seed)


def _to_totals_of(data: pd.DataFrame, real: pd.DataFrame, weights: Weights) -> Weights:
    """The people who are held out still count towards the population."""
    stated = [sum(totals.values()) for totals in weights.calibrate.values() if totals]
    grand = stated[0] if stated else float(data[weights.column].sum())

    def by_level(frame: pd.DataFrame, names: Names) -> dict[Names, float]:
        groups = frame.groupby(list(names), dropna=False, observed=True)[weights.column]
        levels = groups.sum().reset_index().itertuples(index=False)
        return {tuple(None if pd.isna(v) else v for v in row[:-1]): row[-1] for row in levels}

    def totals(names: Names) -> dict[Names, float]:
        seen = by_level(real, names)
        found = {level: total for level, total in by_level(data, names).items() if level in seen}
        return {level: total * grand / sum(found.values()) for level, total in found.items()}

    margins = dict(weights.calibrate) or {weights.design: None}
    known = {
        names: given or (totals(names) if names else {(): grand})
        for names, given in margins.items()
    }
    return replace(weights, calibrate=known)


@contextmanager
def _folders(recipe: Recipe) -> Iterator[None]:
    """Create the folders for the output, and leave no empty one behind."""
    wanted = (recipe.synthetic_file, _withheld_file(recipe))
    new = sorted({folder for file in wanted for folder in file.parents if not folder.exists()})
    try:
        for folder in new:
            try:
                folder.mkdir(exist_ok=True)
            except OSError as error:
                raise FileError(f"Cannot create {folder}: {error.strerror}.") from None
        yield
    finally:
        for folder in [wanted[1].parent, *reversed(new)]:
            with suppress(OSError):
                folder.rmdir()
