"""Report the strongest of several attacks, without the luck that choosing it would add."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.types import Array, Rng
from synthstat.evaluation.roc import TAIL, Curve, Estimate, auc, normal_quantile

FALSE_ALARMS = 0.01
_DRAWS = 1000
_BLUR = 0.5  # in standard errors; it leaves four fifths of the information for the choice


def judged(
    scores: Mapping[str, Array], members: int, rng: Rng
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Give the figures of the strongest attack, and a table of all. Members' scores come first.

    The intervals in the table hold for all attacks at once. The highest of their lower limits is
    thus a lower limit for the strongest attack, whichever that is. Its upper limit needs no such
    allowance, since the highest upper limit is at least that of the truly strongest attack.
    """
    sides = [(found[:members], found[members:]) for found in scores.values()]
    areas, curves = [auc(*pair) for pair in sides], [Curve(*pair) for pair in sides]
    caught = [curve.at(FALSE_ALARMS) for curve in curves]

    def table(tail: float) -> pd.DataFrame:
        rows = [
            (
                *np.clip(
                    area.value + np.array([0, -1, 1]) * normal_quantile(tail) * area.error, 0, 1
                ),
                *(100 * np.array([found.value, *curve.interval(FALSE_ALARMS, tail)])),
            )
            for area, found, curve in zip(areas, caught, curves, strict=True)
        ]
        names = [name + end for name in ("auc", "caught") for end in ("", "_low", "_high")]
        return pd.DataFrame(rows, pd.Index(list(scores), name="attack"), names)

    together, alone = table(TAIL / len(scores)), table(TAIL)
    figures: dict[str, Any] = {}
    for name, estimates, unit in (("auc", areas, 1), ("caught", caught, 100)):
        value = unit * _of_the_chosen(estimates, rng)
        figures[name] = value
        figures[f"{name}_low"] = min(together[f"{name}_low"].max(), value)
        figures[f"{name}_high"] = alone[f"{name}_high"].max()
    return figures | {"attack": together["auc"].idxmax()}, together


def _of_the_chosen(estimates: Sequence[Estimate], rng: Rng) -> float:
    """Choose on one part of the information, measure on the rest, and average over such splits.

    With noise z that has the covariance of the estimates x, x + b z and x - z / b are independent.
    So the second is unbiased for whichever attack the first picks. A clear winner keeps its value.
    """
    values = np.array([estimate.value for estimate in estimates])
    if values.max() == 1:  # a perfect result has no estimate of its error to correct it by
        return 1.0
    influences = np.array([estimate.influence for estimate in estimates])
    variances, axes = np.linalg.eigh(influences @ influences.T)
    root = axes * np.sqrt(variances.clip(0)) @ axes.T
    noise = rng.standard_normal((_DRAWS, len(values))) @ root
    noise = np.vstack([noise, -noise])
    chosen = (values + _BLUR * noise).argmax(axis=1)
    measured = np.take_along_axis(values - noise / _BLUR, chosen[:, None], axis=1)
    return float(np.clip(measured.mean().round(12), 0, values.max()))
