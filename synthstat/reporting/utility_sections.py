"""The sections on utility, as plain data. Figures are means over the sets."""

from functools import partial

import numpy as np
import pandas as pd

from synthstat import rules, utility
from synthstat.core.data.variables import Variable
from synthstat.core.errors import DataError, listing
from synthstat.core.parallel.threads import parallel_map
from synthstat.core.seeds import seeded
from synthstat.core.types import Names
from synthstat.core.units import MANY
from synthstat.reporting.distributions import coarse_classes, lost_levels, shares
from synthstat.reporting.findings import Findings, NotAskedError
from synthstat.reporting.redaction import count_or_less
from synthstat.reporting.request import Json, texts
from synthstat.synthesis import Synthesis

_PERMUTATIONS = 10
_MOST_ROWS_IN_TREES = 100_000
_MOST_TELLING = 8
_MOST_GROUPINGS = 3
_MOST_GROUPS = 30


def distributions(findings: Findings) -> list[Json]:
    c = findings.candidate
    ratios = utility.tables(c.original, c.synthetic, ways=1, weights=c.weights, **c.options)
    units, least = c.comparison.owners(0), c.brief.min_count

    def described(variable: Variable, ratio: float) -> Json:
        classes = coarse_classes(variable, units, least)
        rows = shares(classes, units, least, c.comparison.weights)
        lost = lost_levels(classes, units, least) if variable.kind.has_levels else []
        return {"column": str(variable.name), "S_pMSE": ratio, "classes": rows, "lost": lost}

    columns = zip(c.variables.values(), ratios.to_frame()["S_pMSE"], strict=True)
    return parallel_map(lambda column: described(*column), columns, n_jobs=2)


def tables(findings: Findings) -> Json:
    c = findings.candidate
    result = findings.keep(utility.tables(c.original, c.synthetic, weights=c.weights, **c.options))
    ratios, count = result.to_frame()["S_pMSE"], len(c.variables)
    if ratios.isna().all():
        raise DataError("No two columns vary enough to make a table.")
    grid = np.full((count, count), np.nan)
    grid[np.triu_indices(count, 1)] = ratios
    return {
        "columns": texts(c.variables),
        "S_pMSE": [list(grid[:j, j]) for j in range(count)],
        "count": int(ratios.count()),
        "median": ratios.dropna().median(),
        "above_10": int((ratios > 10).sum()),
        "worst": [
            {"columns": texts(pair), "S_pMSE": r} for pair, r in ratios.dropna().nlargest(5).items()
        ],
    }


def propensity(findings: Findings) -> Json:
    c = findings.candidate
    findings.require_equal_rows()
    null = "pairs" if c.release.kept and len(c.release.frames) > 1 else "permutation"
    options: Json = {"model": "cart", "null": null, "nperms": _PERMUTATIONS, "seed": c.brief.seed}
    original, synthetic = _samples(findings)
    result = findings.keep(utility.propensity(original, synthetic, **options | c.options))
    assert result.importance is not None
    telling = result.importance[result.importance > 0.005].head(_MOST_TELLING)
    return {
        **result.to_frame()[["pMSE", "S_pMSE", "SPECKS"]].mean(),
        "telling": [{"column": str(name), "share": share} for name, share in telling.items()],
    }


def detection(findings: Findings) -> Json:
    c = findings.candidate
    options = {**c.options_by_unit, "weights": c.weights, "seed": c.brief.seed}
    held = c.brief.holdout
    if held is not None and c.units.of(held).max() + 1 < MANY:
        held = None
    result = findings.keep(utility.detection(c.original, c.synthetic, holdout=held, **options))
    telling = result.importance[result.importance > 0.005].head(_MOST_TELLING)
    return {
        **result.to_frame()[["auc", "auc_low", "auc_high"]].mean(),
        "tested_on": "original" if held is None else "holdout",
        "of": "groups" if result.groups else "rows",
        "telling": [{"column": str(name), "fall": fall} for name, fall in telling.items()],
    }


def _samples(findings: Findings) -> tuple[pd.DataFrame, Synthesis]:
    """Tables of one length give the same rows, so that kept columns still line up."""
    c = findings.candidate
    frames, longest = c.comparison.frames, max(map(len, c.comparison.frames))
    if longest > _MOST_ROWS_IN_TREES:
        message = f"A seeded random sample of up to {_MOST_ROWS_IN_TREES:,} rows of each was used."
        findings.note("sampled", message)
        rng = partial(seeded, c.brief.seed)
        frames = [f.iloc[np.sort(rng().permutation(len(f))[:_MOST_ROWS_IN_TREES])] for f in frames]
    return frames[0], c.as_release(*frames[1:])


def k_marginal(findings: Findings) -> Json:
    c = findings.candidate
    options: Json = {"ways": min(2, len(c.variables)), "weights": c.weights, "seed": c.brief.seed}
    result = findings.keep(utility.k_marginal(c.original, c.synthetic, **options | c.options))
    control = None
    if (trial := c.trial) is not None:
        with findings.attempt("the holdout"):
            others = trial.as_release(trial.brief.holdout)
            real = utility.k_marginal(trial.original, others, **options | c.options)
            control = real.to_frame()["score"].mean()
    return {
        **result.to_frame().mean(),
        "marginals": result.marginals,
        "holdout": control,
        "subsamples": [{"percent": p, "score": score} for p, score in result.subsamples.items()],
    }


def subgroups(findings: Findings) -> list[Json]:
    c = findings.candidate
    findings.require_equal_rows()
    usable = [
        (key,) for key in c.brief.keys if key in c.variables and c.levels_in(key) <= _MOST_GROUPS
    ]
    groupings = usable[:_MOST_GROUPINGS] if c.brief.by is None else c.brief.by
    if not groupings:
        raise NotAskedError("No groups were named. Give `by` or `keys`.")
    found = []
    for names in groupings:
        with findings.attempt(listing(names)):
            found.append({"by": texts(names), "groups": _groups(findings, names)})
    return found


def _groups(findings: Findings, names: Names) -> list[Json]:
    c, least = findings.candidate, findings.brief.min_count
    frames = [frame.copy(deep=False) for frame in c.comparison.frames]
    for variable in (c.comparison.variable(name, "`by`") for name in names):
        if not variable.kind.has_levels:  # the measure's own classes would show the extremes
            classes = coarse_classes(variable, c.comparison.owners(0), least)
            labels = pd.Categorical(classes.labels, list(dict.fromkeys(classes.labels)))
            for table, codes in zip(frames, classes.codes, strict=True):
                table[variable.name] = labels.take(codes)
    codes_left = {name: codes for name, codes in c.cont_na.items() if name not in names}
    options: Json = {"columns": list(c.variables), "cont_na": codes_left, "seed": c.brief.seed}
    options |= {"groups": c.units.with_stand_in(frames[0]), "dispersal": False}
    result = utility.subgroups(frames[0], c.as_release(*frames[1:]), names, **options)
    frame = findings.keep(result).to_frame()
    if (frame["units"] < least).all():
        raise DataError(f"No group has {least} people. Use fewer or coarser columns.")
    if (frame["units"] < least).any():
        findings.note("hidden", f"Groups of {listing(names)} with under {least} people are hidden.")
    large = frame[frame["units"] >= least]
    return [
        # Exact sizes would give those of the hidden groups by subtraction.
        {
            "group": str(label),
            "about_rows": int(round(rows / least) * least),
            "score": score,
            "resampled": real,
        }
        for label, rows, score, real in large[["rows", "score", "resampled"]].itertuples()
    ]


def rule_audit(findings: Findings) -> list[Json]:
    c, found = findings.candidate, []
    if not c.rules:
        raise NotAskedError("No rules were given.")
    for rule in c.rules:
        with findings.attempt(repr(rule)):
            findings.require_matched(
                n for n in rule.columns_in(tuple(c.original)) if c.levels_in(n)
            )
            original, *sets = c.as_given
            made, real = (rules.audit(one, rule, original=original) for one in (sets, original))
            if made.unknown[0] / made.rows > (1 + real.unknown[0] / real.rows) / 2:
                raise DataError("Gaps leave it unknown in most synthetic rows.")
            counts = {
                "original": count_or_less(real.violations[0], c.least_rows),
                "synthetic": made.violations[0],
            }
            found.append({"rule": repr(rule), **counts, "unknown": made.unknown[0]})
    return found
