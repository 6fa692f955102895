"""Compare confidence intervals from the original and the synthetic data (Karr et al. 2006)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from synthstat.core.errors import PlanError, listing, require_between
from synthstat.core.notes import Note
from synthstat.core.result import Measure
from synthstat.core.types import Array, Name
from synthstat.evaluation.comparison import Codes, Comparison
from synthstat.evaluation.release import Release, Synthetic, uses_r
from synthstat.inference.combining import Combined, estimate_sets
from synthstat.inference.design import Model
from synthstat.inference.estimation import coefficient_names, estimate
from synthstat.inference.synthpop_fit import compare_in_r

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Overlap(Measure):
    """`to_frame()` has a row for each coefficient. `std_diff` is in the original's standard errors.

    `lack_of_fit` tests whether the synthesis model gives the original's coefficients.
    """

    formula: str
    level: float
    mean_overlap: float
    mean_abs_std_diff: float
    lack_of_fit: float
    lack_of_fit_p: float

    def headline(self) -> str:
        return f"Overlap of {self.level:.0%} intervals for {self.formula}"

    def interpretation(self) -> list[str]:
        lines = [
            f"Mean overlap {self.mean_overlap:.3f} (1 is identical, below 0 is disjoint); mean "
            f"absolute standardised difference {self.mean_abs_std_diff:.3f}."
        ]
        if np.isfinite(self.lack_of_fit):
            lines.append(
                f"Lack of fit {self.lack_of_fit:.3g}, p = {self.lack_of_fit_p:.3g}: a small p "
                "means that the synthesis distorts this model."
            )
        return lines

    def plot(self) -> "Figure":
        """The intervals side by side, in the original's standard errors, without intercepts."""
        from synthstat.core import plots

        frame = self.figures.dropna()
        slopes = frame[~frame.index.str.endswith("Intercept")]
        frame = slopes if len(slopes) else frame
        picture, axes = plots.figure(8, 1.8 + 0.45 * len(frame))
        rows, unit = np.arange(len(frame)), frame["original_se"]
        for shift, marker, (name, colour) in zip(
            (-0.15, 0.15), "os", plots.COLOURS.items(), strict=True
        ):
            margin = _quantile(self.level) * frame[f"{name}_se"] / unit
            axes.errorbar(
                frame[name] / unit, rows + shift, xerr=margin, fmt=marker, color=colour, label=name
            )
        axes.axvline(0, color="black", linewidth=0.8, linestyle=":")
        axes.set_yticks(rows, plots.wrapped(frame.index, 36))
        axes.set(
            xlabel=f"Estimate and {self.level:.0%} interval, in original standard errors",
            ylim=(len(frame) - 0.4, -0.6),
        )
        picture.suptitle(plots.wrapped([self.formula], 70)[0])
        axes.legend()
        return picture


def interval_overlap(original: Sequence[ArrayLike], synthetic: Sequence[ArrayLike]) -> Any:
    """The mean share of each interval, given as (lower, upper), that lies in the other.

    It is 1 for identical intervals and negative for disjoint ones. The limits may be arrays.
    """
    misuse = PlanError(
        "Give two intervals alike in shape, each as (lower, upper) in numbers. To compare a "
        "model's intervals in two tables, use `ci_overlap`."
    )
    try:
        first, second = np.asarray(original, float), np.asarray(synthetic, float)
    except (TypeError, ValueError):
        raise misuse from None
    if first.shape[:1] != (2,) or first.shape != second.shape:
        raise misuse
    widths = first[1] - first[0], second[1] - second[0]
    if any((width <= 0).any() for width in widths):
        raise PlanError("An interval's upper limit must be above its lower one.")
    shared = np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])
    return (shared / widths[0] + shared / widths[1]) / 2


def ci_overlap(
    original: pd.DataFrame,
    synthetic: Synthetic,
    formula: str,
    *,
    family: str = "gaussian",
    population: bool = False,
    level: float = 0.95,
    weights: Name = None,
    cont_na: Codes = None,
    backend: str = "native",
) -> Overlap:
    """Fit a model to both, as `synthstat.fit` does, and compare each coefficient's intervals.

    As in synthpop, the synthetic intervals rest on the original's standard errors.
    """
    require_between(level, "level", 0.01, 0.999999)
    comparison = Comparison(original, synthetic, cont_na, weights, can_weigh=not uses_r(backend))
    model = model_in(comparison, formula, family, may_cluster=not uses_r(backend))
    return overlap_of(model, comparison, population, level, in_r=uses_r(backend, weights))


def model_in(
    comparison: Comparison,
    formula: str,
    family: str,
    parts: list[pd.DataFrame] | None = None,
    may_cluster: bool = True,
) -> Model:
    """`parts` are some rows of each of the comparison's tables."""
    return Model(
        formula,
        family,
        parts or comparison.frames,
        comparison.release.cont_na,
        comparison.weights,
        comparison.weight_columns,
        comparison.units.groups[:1] if comparison.has_groups and may_cluster else (),
    )


def overlap_of(
    model: Model,
    comparison: Comparison,
    population: bool = False,
    level: float = 0.95,
    in_r: bool = False,
) -> Overlap:
    release, notes, n = comparison.release, list(comparison.notes), len(comparison.frames[0])
    if in_r:
        columns = compare_in_r(model, release, n, population, level, notes)
        test = columns.pop("test")
        frame = pd.DataFrame(columns, pd.Index(coefficient_names(model), name="coefficient"))
        statistic, p = test if len(test) == 2 else (np.nan, np.nan)
        if np.isnan(statistic):
            notes.append(Note(None, "not_tested", "synthpop gave no lack-of-fit test."))
        elif release.proper and not model.columns & set(release.kept):
            message = "synthpop's lack-of-fit test rejects a correct proper synthesis too often."
            notes.append(Note(None, "synthpop_fault", message))
    else:
        effective_n = None if comparison.weights_name is None else release.effective_n
        frame, (statistic, p) = compare_fits(
            model, release, effective_n or n, population, level, notes
        )
    return Overlap(
        figures=frame,
        notes=(*model.notes, *notes),
        formula=model.formula.text,
        level=level,
        mean_overlap=float(frame["overlap"].mean()),
        mean_abs_std_diff=float(frame["std_diff"].abs().mean()),
        lack_of_fit=float(statistic),
        lack_of_fit_p=float(p),
    )


def compare_fits(
    model: Model, release: Release, n: int, population: bool, level: float, notes: list[Note]
) -> tuple[pd.DataFrame, tuple[float, float]]:
    """The model's first sample is the original."""
    real = estimate(model, model.samples[0], "The original", notes)
    combined = Combined(model, release, n, estimate_sets(model, model.samples[1:], notes), notes)
    real_se = np.sqrt(real.covariance.diagonal())
    if np.nanmax(real_se) <= 1e-13 * np.nanmax(np.abs(real.params)):
        raise PlanError(
            f"{model.formula.text!r} fits the original exactly, so it has no intervals."
        )
    drawn_se = np.sqrt(combined.variance(real.covariance, population).covariance.diagonal())

    def interval(centre: Array, error: Array) -> tuple[Array, Array]:
        return centre - _quantile(level) * error, centre + _quantile(level) * error

    columns = {
        "original": real.params,
        "original_se": real_se,
        "synthetic": combined.params,
        "synthetic_se": drawn_se,
        "overlap": interval_overlap(
            interval(real.params, real_se), interval(combined.params, drawn_se)
        ),
        "std_diff": (combined.params - real.params) / real_se,
    }
    frame = pd.DataFrame(columns, pd.Index(combined.names, name="coefficient"))
    if len(lost := frame.index[frame["overlap"].isna()]):
        message = (
            f"{listing(lost)} cannot be estimated on both sides, and are left out of the means."
        )
        notes.append(Note(None, "not_scored", message))
    return frame, combined.lack_of_fit(real, notes)


def _quantile(level: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf((1 + level) / 2)
