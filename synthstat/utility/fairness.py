"""Whether synthesis changes how an outcome falls on a protected group (Feldman et al. 2015)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.core.errors import DataError
from synthstat.core.expressions import Expression
from synthstat.core.result import Measure
from synthstat.evaluation.comparison import Codes, Comparison
from synthstat.evaluation.release import Synthetic
from synthstat.inference.design import without_codes


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DisparateImpact(Measure):
    """`to_frame()` has a row for each set: both ratios, their `change`, and its yardstick."""

    outcome: str
    protected: str

    def headline(self) -> str:
        return f"The rate of {self.outcome!r} where {self.protected!r}, over its rate elsewhere"

    def interpretation(self) -> list[str]:
        return [
            "A ratio of 1 is parity. Sampling alone gives a `change` of about `noise` either way."
        ]


def disparate_impact(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    outcome: str,
    protected: str,
    cont_na: Codes = None,
) -> DisparateImpact:
    """`outcome` and `protected` are conditions, such as "income > 2000" and "sex == 'F'".

    Rows in which a gap or a `cont_na` code leaves either unknown are left out.
    """
    comparison = Comparison(original, synthetic, cont_na)
    conditions, sizes, rates = (Expression(outcome), Expression(protected)), [], []
    for frame in comparison.frames:
        (yes, no), sides = (
            condition.test(
                without_codes(condition, frame, comparison.release.cont_na, comparison.notes),
                len(frame),
            )
            for condition in conditions
        )
        sizes.append([(side & (yes | no)).sum() for side in sides])
        rates.append(
            [
                (side & yes).sum() / size if size else np.nan
                for side, size in zip(sides, sizes[-1], strict=True)
            ]
        )
    if not all(sizes[0]) or not rates[0][1]:
        raise DataError(
            f"The original needs rows with {protected!r}, and others with {outcome!r}. Check both."
        )
    real, drawn = np.array(rates[0]), np.array(rates[1:])
    ratio = real[0] / real[1]
    with np.errstate(all="ignore"):
        variances = real * (1 - real) / np.array(sizes[1:])
        figures = {
            "original": ratio,
            "synthetic": drawn[:, 0] / drawn[:, 1],
            "change": drawn[:, 0] / drawn[:, 1] - ratio,
            "noise": np.sqrt(variances @ [1, ratio**2]) / real[1],
        }
    frame = pd.DataFrame(figures, comparison.sets)
    if not np.isfinite(frame).all(axis=None):
        message = "A synthetic set lacks a group, or the outcome outside it, and so has no ratio."
        comparison.note(None, "not_scored", message)
    return DisparateImpact(
        figures=frame, notes=tuple(comparison.notes), outcome=outcome, protected=protected
    )
