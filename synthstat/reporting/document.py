"""Gather everything that a report shows into one JSON document."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date
from importlib.metadata import version

from synthstat.core.result import as_json
from synthstat.core.version import __version__
from synthstat.io.labels import labels_of
from synthstat.reporting import group_sections, risk_sections, utility_sections
from synthstat.reporting.attention import advice
from synthstat.reporting.findings import Findings
from synthstat.reporting.input_checks import copied_columns
from synthstat.reporting.models import models
from synthstat.reporting.request import Brief, Candidate, Json, texts
from synthstat.reporting.summary import FIGURES, figures
from synthstat.reporting.survival import survival

FORMAT, VERSION = "synthstat report", 2
PROTECTED_BEFORE = "protected_before"  # the kind of a note that says how the original was changed

_SECTIONS = {
    "distributions": utility_sections.distributions,
    "tables": utility_sections.tables,
    "propensity": utility_sections.propensity,
    "detection": utility_sections.detection,
    "k_marginal": utility_sections.k_marginal,
    "subgroups": utility_sections.subgroups,
    "structure": group_sections.structure,
    "survival": survival,
    "models": models,
    "rules": utility_sections.rule_audit,
    "copies": risk_sections.copies,
    "identity": risk_sections.identity,
    "extremes": risk_sections.extremes,
    "attribute": risk_sections.attribute,
    "bayesian": risk_sections.bayesian,
    "membership": risk_sections.membership,
}
_LIBRARIES = ("numpy", "pandas", "scipy", "numba")


def gather(
    brief: Brief, candidates: Sequence[Candidate], thresholds: Mapping[str, float], about: Json
) -> Json:
    has_groups = any(candidate.comparison.has_groups for candidate in candidates)
    limits = {n: thresholds.get(n) for n in FIGURES if n != "group_copies" or has_groups}
    limits |= thresholds
    return {
        "format": FORMAT,
        "version": VERSION,
        "confidential": True,
        **about,
        "date": date.today().isoformat(),
        "original": {"rows": len(brief.original), "columns": brief.original.shape[1]},
        "holdout_rows": None if brief.holdout is None else len(brief.holdout),
        "is_trial": any(c.trial not in (None, c) for c in candidates),
        "labels": {str(n): one.label for n, one in labels_of(brief.original).items() if one.label},
        "keys": texts(brief.keys),
        "targets": texts(brief.targets),
        "min_count": brief.min_count,
        "candidates": [_assessed(candidate, limits) for candidate in candidates],
        "versions": {
            "synthstat": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
    }


def _assessed(candidate: Candidate, thresholds: Mapping[str, float | None]) -> Json:
    findings = Findings(candidate)
    sections = {name: findings.run(name, section) for name, section in _SECTIONS.items()}
    assessed: Json = as_json(
        {
            "name": candidate.name,
            "made": _made(candidate),
            "units": int(candidate.comparison.owners(0).max()) + 1,
            "figures": list(
                figures(sections, findings.not_run, thresholds, len(candidate.release.frames))
            ),
            "sections": sections,
            "not_run": findings.not_run,
            "notes": findings.notes(),
        }
    )
    found = advice(assessed)
    return assessed | {"attention": [a.text for a in found], "advice": [a._asdict() for a in found]}


def _made(candidate: Candidate) -> Json:
    """The seed is left out: with it, a reader could test guesses at the original."""
    release, plan, synthesis = candidate.release, candidate.plan, candidate.synthesis
    in_place, identifiers = copied_columns(candidate)
    notes = synthesis.notes if synthesis else ()
    methods = synthesis.methods if synthesis else {}
    return {
        "sets": len(release.frames),
        "rows": round(release.k),
        "columns": release.frames[0].shape[1],
        "proper": release.proper,
        "kept": texts([*release.kept, *in_place]),
        "real_identifiers": texts(identifiers),
        "protected_before": [note.message for note in notes if note.kind == PROTECTED_BEFORE],
        "protected_after": texts(release.protected),
        "methods": [{"column": str(name), "method": method} for name, method in methods.items()],
        "weights": None if candidate.weights is None else str(candidate.weights),
        "weighting": plan.weights.strategy if plan and plan.weights else None,
        "calibrated": [texts(m) for m in plan.weights.calibrate if m]
        if plan and plan.weights
        else [],
        "privacy": asdict(release.privacy) if release.privacy else None,
        "versions": dict(synthesis.versions) if synthesis else {},
    }
