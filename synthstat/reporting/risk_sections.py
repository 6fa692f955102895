"""The sections on disclosure risk, as plain data."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from synthstat import risk
from synthstat.core.errors import DataError
from synthstat.core.seeds import seeded
from synthstat.core.types import Name
from synthstat.reporting.findings import Findings, NotAskedError
from synthstat.reporting.request import Candidate, Json, texts
from synthstat.risk.bayes import SAMPLED_PEOPLE
from synthstat.risk.matching import Counts, Exposure, exact_classes

_CONTROL_ROWS = 200_000  # nobody's record is in the holdout, so a sample gives the same yardstick
_CLASSES = 10
_IF_MEASURED = (
    *("UEM_holdout", "near_copies_holdout"),
    *("group_copies", "group_copies_holdout", "group_copies_chance"),
)


def _riskiest(frame: pd.DataFrame, figure: str) -> Json:
    return dict(frame.iloc[int(np.argmax(frame[figure].fillna(-1)))])


def copies(findings: Findings) -> Json:
    """A column that seldom matches would hide every copy, and is left out."""
    c = findings.candidate
    if not (columns := [name for name in c.variables if name not in findings.unmatched]):
        findings.require_matched(c.variables)

    def measured(one: Candidate) -> Json:
        options: Json = {"holdout": one.brief.holdout, "groups": one.units, "seed": one.brief.seed}
        result = risk.exact_matches(one.original, one.joined, columns=columns, **options)
        return dict((findings.keep(result) if one is c else result).to_frame().iloc[0])

    figures, trial = measured(c), c.trial or c
    if trial is not c:
        figures |= {n: value for n, value in measured(trial).items() if n.endswith("_holdout")}
    real = [frame for frame in (trial.original, trial.brief.holdout) if frame is not None]
    fewest = min(trial.units.of(frame).max() + 1 for frame in real)
    return {
        **dict.fromkeys(_IF_MEASURED),
        **figures,
        "fewest_units": fewest,
        "left_out": texts(findings.unmatched),
        "are_invented": all(
            c.release.methods.get(n) in ("auto", "derived") for n in findings.unmatched
        ),
    }


def identity(findings: Findings) -> Json:
    c = findings.candidate
    if not c.brief.keys:
        raise NotAskedError("No `keys` were named.")
    _require_known_labels(findings)
    options: Json = {"keys": c.brief.keys, "groups": c.units, "cont_na": c.cont_na}
    result = risk.replicated_uniques(c.original, c.synthetic, **options)
    counts = _riskiest(findings.keep(result).to_frame(), "replicated_uniques")
    agreement = result.agreement.loc[[name in c.brief.targets for name in result.agreement.index]]
    people = np.unique(c.comparison.owners(0)[result.records.any(axis=1)])
    is_enough = min(counts["replicated_uniques"], len(people)) >= c.brief.min_count
    return {
        "UiO": 100 * counts["original_uniques"] / len(c.original),
        "repU": 100 * counts["replicated_uniques"] / len(c.original),
        "repU_holdout": _held_out_uniques(c.trial) if c.trial else None,
        "agreement": [
            {"target": str(n), "is_number": not c.levels_in(n), **row}
            for n, row in agreement.iterrows()
            if is_enough
        ],
    }


def _held_out_uniques(c: Candidate) -> float:
    """Give the percent of held-out people who would be replicated uniques, were they members."""
    exposure = Exposure(c.original, c.synthetic, c.cont_na, holdout=c.brief.holdout, groups=c.units)
    counts = Counts([exact_classes(exposure.variable(name)) for name in c.brief.keys])
    sets = range(1, 1 + len(c.release.frames))
    is_alone = counts.seen_from(-1, 0) == 0
    return 100 * max(float(np.mean(is_alone & (counts.seen_from(-1, s) == 1))) for s in sets)


def _require_known_labels(findings: Findings) -> None:
    """A numeric key need not match, since the measures go by the closest real value."""
    findings.require_matched(filter(findings.candidate.levels_in, findings.brief.keys))


def extremes(findings: Findings) -> Json:
    c = findings.candidate
    frame = risk.rare_values(c.original, c.synthetic, **c.options_by_unit).to_frame()
    return {"columns": texts(frame.index[frame["extremes_reused"] > 0])}


def attribute(findings: Findings) -> list[Json]:
    if not findings.brief.keys:
        raise NotAskedError("No `keys` were named.")
    _require_known_labels(findings)
    return _by_target(findings, _attribution)


def bayesian(findings: Findings) -> list[Json]:
    return _by_target(findings, _posterior)


def _by_target(findings: Findings, measure: Callable[[Findings, Name], Json]) -> list[Json]:
    if not findings.brief.targets:
        raise NotAskedError("No `targets` were named.")
    found = []
    for target in findings.brief.targets:
        with findings.attempt(repr(target)):
            found.append({"target": str(target), **measure(findings, target)})
    return found


def _attribution(findings: Findings, target: Name) -> Json:
    c = findings.candidate
    variable = c.comparison.variable(target, "`targets`")
    is_grouped = not variable.kind.has_levels and len(np.unique(variable.present())) > _CLASSES
    options: Json = {"keys": c.brief.keys, "target": target, "cont_na": c.cont_na}
    ngroups = _CLASSES if is_grouped else None
    findings.require_matched([] if is_grouped else [target])
    frame = findings.keep(
        risk.disclosure(c.original, c.synthetic, ngroups=ngroups, groups=c.units, **options)
    ).to_frame()
    figures = frame[["Dorig", "DiSCO", "baseCAPd", "CAPd", "DCAP", "iS"]].max()
    held: Json = dict.fromkeys(["DiSCO_holdout", "DCAP_holdout"])
    if (trial := c.trial) is not None:
        options |= {"ngroups": ngroups, "groups": trial.units.keys}
        others = risk.disclosure(trial.brief.holdout, trial.synthetic, **options).to_frame()
        held = {f"{name}_holdout": others[name].max() for name in ("DiSCO", "DCAP")}
    return {**figures, **held, "classes": ngroups}


def _posterior(findings: Findings, target: Name) -> Json:
    """All the sets count together here."""
    c = findings.candidate
    findings.require_matched([target] if c.levels_in(target) else [])
    options: Json = {"target": target, "cont_na": c.cont_na, "seed": c.brief.seed}
    options["prior"] = "marginal"  # or a value that nearly everyone has would pass for a leak
    options["people"] = SAMPLED_PEOPLE
    result = findings.keep(risk.bayesian(c.original, c.synthetic, **options))
    figures, control = result.to_frame().iloc[-1], None
    if (trial := c.trial) is not None:
        with findings.attempt(f"{target!r} from the holdout"):
            some = trial.original
            if len(some) > _CONTROL_ROWS and not trial.comparison.has_groups:
                some = some.sample(_CONTROL_ROWS, random_state=seeded(c.brief.seed))
            real = risk.bayesian(some, trial.as_release(trial.brief.holdout), **options)
            control = 100 * real.to_frame()["R"].iloc[-1]
    percents = 100 * figures[["R", "R_prior"]]
    return {**percents, "R_holdout": control, "guesses": result.guesses}


def membership(findings: Findings) -> Json:
    c = findings.candidate.trial or findings.candidate
    if c.brief.holdout is None:
        raise NotAskedError("It needs a `holdout`: real people whom the synthesis never saw.")
    if (
        min(c.units.of(frame).max() + 1 for frame in (c.brief.holdout, c.original))
        < c.brief.min_count
    ):
        raise DataError(f"The holdout and the original each need {c.brief.min_count} people.")
    options = {**c.options_by_unit, "holdout": c.brief.holdout, "seed": c.brief.seed}
    result = findings.keep(risk.membership(c.original, c.joined, **options))
    names = [*result.attacks.columns, "attack", "f1", "f1_naive", "dcr_members", "dcr_holdout"]
    attacks = [{"attack": name, **row} for name, row in result.attacks.loc[1].iterrows()]
    return {**result.to_frame()[names].iloc[0], "attacks": attacks}
