"""Fit a model to synthetic data, with intervals that allow for the synthesis."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.errors import PlanError, as_names, require_between
from synthstat.core.notes import Note, caution
from synthstat.core.result import Measure
from synthstat.core.types import Name
from synthstat.evaluation.release import Release, Synthetic, uses_r, weights_of
from synthstat.inference.combining import Combined, estimate_sets
from synthstat.inference.design import Model
from synthstat.inference.synthpop_fit import fit_in_r


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Fit(Measure):
    """Combined estimates, with the attributes of a statsmodels result.

    `rule` is "simple", "proper", "partial" or "balanced". `nobs` is the mean number of complete
    rows in a set.
    """

    formula: str
    family: str
    population: bool
    rule: str
    m: int
    nobs: float
    _covariance: pd.DataFrame

    @property
    def params(self) -> pd.Series:
        return self.to_frame()["estimate"]

    @property
    def bse(self) -> pd.Series:
        return self.to_frame()["se"]

    @property
    def tvalues(self) -> pd.Series:
        return self.to_frame()["z"]

    @property
    def pvalues(self) -> pd.Series:
        return self.to_frame()["p"]

    def cov_params(self) -> pd.DataFrame:
        return self._covariance.copy()

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Lower and upper limits, in the columns 0 and 1."""
        from scipy import stats

        require_between(alpha, "alpha", 0, 1)
        margin = self.bse * stats.t.isf(alpha / 2, self.figures["df"])
        return pd.DataFrame({0: self.params - margin, 1: self.params + margin})

    def summary(self, alpha: float = 0.05) -> Any:
        """A statsmodels summary, to print or to turn into HTML or LaTeX."""
        from statsmodels.iolib.summary2 import Summary

        limits = self.conf_int(alpha).set_axis([f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"], axis=1)
        names = {"estimate": "coef", "se": "std err", "z": "z", "p": "P>|z|"}
        summary = Summary()
        summary.add_title(self.headline())
        summary.add_df(self.figures[list(names)].rename(columns=names).join(limits))
        for line in self.remarks():
            summary.add_text(line)
        return summary

    def headline(self) -> str:
        return f"{self.formula} ({self.family}), from {self.m} synthetic set(s)"

    def shown(self) -> pd.DataFrame:
        return self.figures[["estimate", "se", "z", "p"]]

    def interpretation(self) -> list[str]:
        if self.population:
            return [f"Inference is to the population, by the rule for {self.rule} synthesis."]
        return [
            "The standard errors are those that the original data would give. For intervals that "
            "cover the truth, use population=True."
        ]


def fit(
    formula: str,
    synthetic: Synthetic,
    *,
    family: str = "gaussian",
    population: bool = False,
    weights: Name = None,
    clusters: Name | Iterable[Name] = None,
    strata: Name | Iterable[Name] = None,
    cont_na: Mapping[Any, object] | None = None,
    backend: str = "native",
) -> Fit:
    """Fit a model to each synthetic set, and combine the results. It needs no original data.

    Parameters
    ----------
    formula
        As in R: "log(income) ~ sex * age", or "Surv(time, event) ~ age" for a Cox model.
    synthetic
        A `Synthesis`, which knows how it was made, or tables; see `Synthesis.from_frames`.
    family
        "gaussian", "binomial", "poisson", "multinomial", "ordinal" or "cox".
    population
        Infer to the population. Otherwise, estimate what the original data would give.
    weights
        The column of survey weights. By default it is that of the synthesis; False means none.
    clusters, strata
        The columns of the survey's design, by which the standard errors are computed. By default
        the clusters are the outermost groups of the synthesis; `[]` means none.
    """
    from scipy import stats

    release, notes = Release.of(synthetic, cont_na), list[Note]()
    if weights is None and release.weights in release.frames[0]:
        weights = release.weights
    weights, in_r = None if weights is False else weights, uses_r(backend)
    design = (
        tuple(name for name in release.groups[:1] if name in release.frames[0])
        if clusters is None
        else as_names(clusters, "clusters"),
        as_names(() if strata is None else strata, "strata"),
    )
    if in_r and (weights is not None or any(design)):
        raise PlanError(
            "synthpop cannot honour `weights`, clusters or strata. Use the native backend, or pass "
            "`weights=False` and `clusters=[]`."
        )
    row_weights = weights_of(release.frames, weights, notes)
    model = Model(
        formula,
        family,
        release.frames,
        release.cont_na,
        row_weights,
        [weights, release.weight_column],
        *design,
    )
    n = release.effective_n or release.n or round(release.k)
    notes += [*_assumptions(release), *_protections(release, model)]
    if release.balanced and population and (in_r or len(release.frames) == 1):
        message = (
            "The draws were balanced, but are taken to be as noisy as random ones, so intervals "
            "are wide. The native backend measures the noise, if there are two sets or more."
        )
        notes.append(Note(None, "balance_ignored", message))
        release = replace(release, balanced=False)
    if release.privacy:
        message = "There are no standard errors, since the sets cannot show the privacy noise."
        notes.append(Note(None, "privacy_noise", message))
    answer = fit_in_r(model, release, n, population, notes) if in_r else None
    fits = answer.fits if answer else estimate_sets(model, model.samples, notes)
    combined = Combined(model, release, n, fits, notes)
    covariance, freedom = combined.variance(combined.expected_original, population)
    if population and combined.has_kept and not combined.is_partial:
        message = (
            "Columns are kept, but one set cannot show how much that helps, so intervals are wide."
        )
        notes.append(Note(None, "one_partial_set", message))
    index = pd.Index(combined.names, name="coefficient")
    errors = answer.errors if answer else np.sqrt(covariance.diagonal())
    if release.privacy:
        covariance, errors = covariance * np.nan, errors * np.nan
    freedom = np.minimum(freedom, min(sample.freedom for sample in model.samples))
    frame = pd.DataFrame({"estimate": combined.params, "se": errors}, index)
    frame["z"] = frame["estimate"] / frame["se"]
    frame["p"], frame["df"] = 2 * stats.t.sf(frame["z"].abs(), freedom), freedom
    return Fit(
        figures=frame,
        notes=(*model.notes, *notes),
        formula=formula,
        family=family,
        population=bool(population),
        rule=combined.rule,
        m=len(fits),
        nobs=float(np.mean([len(sample.x) for sample in model.samples])),
        _covariance=pd.DataFrame(covariance, index, index),
    )


def _assumptions(release: Release) -> Iterator[Note]:
    if release.n is None:
        message = (
            "The original is taken to have as many rows, and the synthesis to be simple. "
            "Otherwise, describe the files with `Synthesis.from_frames`."
        )
        yield Note(None, "size_assumed", message)
    if release.effective_n not in (None, release.n):
        message = (
            f"The weighted original is taken to be as precise as a simple random sample of "
            f"{release.effective_n:,} rows. That is one figure for all coefficients, so errors are "
            "too small where large weights go with unusual values. Clusters and strata are ignored."
        )
        yield Note(None, "effective_size", message)


def _protections(release: Release, model: Model) -> Iterator[Note]:
    ending = "That can bias the estimates, and the intervals do not allow for it."
    for name in (name for name in release.protected if name in model.columns):
        yield caution(name, "protection_ignored", f"Changed after the synthesis. {ending}")
    if release.is_thinned:
        yield caution(None, "protection_ignored", f"Replicated uniques were taken out. {ending}")
