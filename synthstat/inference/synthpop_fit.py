"""Have synthpop fit a model and compare it with the original's fit.

R gets the finished design matrix, so the coefficients have our names and no formula is pasted.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from synthstat.backends.synthpop import objects
from synthstat.backends.synthpop.arguments import refuse
from synthstat.backends.synthpop.code import Code, call
from synthstat.backends.synthpop.measures import run_on_synds
from synthstat.core.notes import Note
from synthstat.core.types import Array
from synthstat.evaluation.release import Release
from synthstat.inference.design import Model, Sample, estimable
from synthstat.inference.estimation import Estimate

_FITTERS = {
    "gaussian": "lm",
    "binomial": "glm",
    "poisson": "glm",
    "multinomial": "multinom",
    "ordinal": "polr",
}


class Answer(NamedTuple):
    fits: list[Estimate]  # with variances only
    errors: Array


def fit_in_r(model: Model, release: Release, n: int, population: bool, notes: list[Note]) -> Answer:
    summary = call(
        "summary",
        Code("fit"),
        **{"population.inference": population},
        incomplete=_is_partial(model, release),
    )
    code = f"""list(params = matrix(fit$mcoef, fit$m), variances = matrix(fit$mvar, fit$m),
                    errors = {summary}$coefficients[, 2])"""
    found = _run(model, release, n, model.samples, code, {}, notes)
    by_set = zip(found["params"], found["variances"], strict=True)
    notes.append(
        Note(None, "no_covariances", "synthpop gives no covariances between coefficients.")
    )
    unknown = np.where(np.eye(len(found["errors"])), 1, np.nan)
    return Answer(
        [Estimate(params, unknown * variances) for params, variances in by_set], found["errors"]
    )


def compare_in_r(
    model: Model, release: Release, n: int, population: bool, level: float, notes: list[Note]
) -> dict[str, Any]:
    """The first of the model's samples is the original."""
    options = {"population.inference": population, "ci.level": level, "return.plot": False}
    code = f"""
    found <- {call("compare", Code("fit"), Code("original"), **options)}
    list(original = found$coef.obs[, 1], original_se = found$coef.obs[, 2],
         synthetic = found$coef.syn[, 1], synthetic_se = found$coef.syn[, 2],
         overlap = found$ci.overlap[, 1], std_diff = found$coef.diff[, "Std. coef diff"],
         test = as.numeric(c(found$lack.of.fit, found$lof.pvalue)))"""
    return _run(
        model,
        release,
        n,
        model.samples[1:],
        code,
        {"original": _frame(model, model.samples[0])},
        notes,
    )


def _is_partial(model: Model, release: Release) -> bool:
    return bool(model.columns & set(release.kept)) and len(release.frames) > 1


def _run(
    model: Model,
    release: Release,
    n: int,
    sets: Sequence[Sample],
    code: str,
    variables: dict[str, objects.RObject],
    notes: list[Note],
) -> Any:
    if model.family not in _FITTERS:
        refuse(f"the family {model.family!r}", "it has no such model")
    if not all(estimable(sample.x)[0].all() for sample in model.samples):
        refuse(repr(model.formula.text), "a table lacks a level, so its terms would not line up")
    has_constant = model.labels[0] == "Intercept"
    terms = [str(int(has_constant)), *(f"x{i}" for i in range(has_constant, len(model.labels)))]
    if model.formula.offsets:
        terms.append("offset(o)")
    formula = Code(f"y ~ {' + '.join(terms)}")
    family = {"family": model.family} if _FITTERS[model.family] == "glm" else {}
    fitting = call(f"{_FITTERS[model.family]}.synds", formula, **family, data=Code("release"))
    return run_on_synds(
        f"fit <- {fitting}\n{code}",
        [_frame(model, sample) for sample in sets],
        variables,
        notes,
        n=n,
        k=round(release.k),
        proper=release.proper,
        # synthpop looks only at the first column
        kept=["y"] if _is_partial(model, release) else [],
    )


def _frame(model: Model, sample: Sample) -> objects.RObject:
    none = np.zeros(len(sample.x), bool)
    levels = [f"c{i}" for i in range(len(model.classes))]
    is_ordered = model.family == "ordinal"
    columns = {
        "y": objects.factor(sample.y, none, levels, is_ordered)
        if levels
        else objects.double(sample.y, none)
    }
    columns |= {f"x{i}": objects.double(column, none) for i, column in enumerate(sample.x.T)}
    if sample.offset is not None:
        columns["o"] = objects.double(sample.offset, none)
    return objects.data_frame(columns, len(none))
