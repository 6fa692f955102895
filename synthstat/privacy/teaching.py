"""The two mechanisms with which differential privacy is usually explained."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.errors import DataError, PlanError
from synthstat.core.result import Measure
from synthstat.core.types import Name
from synthstat.methods.domain import Levels
from synthstat.methods.private import as_epsilon, as_public_domain
from synthstat.privacy.axes import GAP, MOST_CELLS, Axis, Listed, as_table
from synthstat.privacy.budget import Budget, as_budget
from synthstat.privacy.curator import MARGIN, UNIT, Curator
from synthstat.privacy.guarantee import Privacy
from synthstat.privacy.libraries import opendp

_SURELY = 1 - 1e-12  # a chance of the truth that floats still tell from 1


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class NoisyCounts(Measure):
    """A row for each cell, with its noisy `count` and the standard deviation of the noise, `se`."""

    privacy: Privacy

    def headline(self) -> str:
        return f"Counts with Laplace noise: {self.privacy}"

    def interpretation(self) -> list[str]:
        return ["Counts are unbiased, and so may be negative."]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RandomisedResponse(Measure):
    """A row for each level: the share `recorded`, and an unbiased `estimate` of the true share.

    `truthful` is the chance that an answer was left as it is. `se` is due to the randomising alone.
    """

    privacy: Privacy
    truthful: float
    _answers: pd.Series

    @property
    def answers(self) -> pd.Series:
        """The randomised answers, in the order of the true ones."""
        return self._answers.copy()

    def headline(self) -> str:
        return f"Randomised response, truthful with chance {self.truthful:.3g}: {self.privacy}"


def laplace_counts(
    data: pd.DataFrame, *, epsilon: float, domain: Mapping[Any, Any], budget: Budget | None = None
) -> NoisyCounts:
    """The table of the columns in `domain`, with Laplace noise of scale 1 / `epsilon`."""
    epsilon, axes = as_epsilon(epsilon), _listed(domain)
    data = as_table(data, axes)
    if math.prod(axis.size for axis in axes.values()) > MOST_CELLS:
        raise PlanError(f"The table would have over {MOST_CELLS:,} cells. Use fewer columns.")
    opendp()
    if account := as_budget(budget):
        account.spend("laplace_counts", epsilon, 0.0)
    curator = Curator(data, axes, epsilon, 0)
    table = curator.measure(tuple(range(len(axes))), curator.left)
    cells = pd.MultiIndex.from_product(list(map(_labels, axes.values())), names=list(axes))
    frame = pd.DataFrame(
        {"count": table.counts.ravel().astype(np.int64), "se": round(table.variance**0.5, 6)},
        cells if len(axes) > 1 else cells.get_level_values(0),
    )
    return NoisyCounts(figures=frame, notes=(), privacy=Privacy(epsilon, 0.0, UNIT))


def randomised_response(
    answers: Iterable[Any], *, epsilon: float, levels: Iterable[Any]
) -> RandomisedResponse:
    """Keep each answer with exp(`epsilon`) times the chance of each other of the `levels`.

    It hides what each person said, and not who took part. An answer that is not among the levels
    is replaced by one at random.
    """
    epsilon, axis = as_epsilon(epsilon), _listed({"levels": levels})["levels"]
    if axis.size < 2:
        raise PlanError("`levels` must list at least two possible answers.")
    if isinstance(answers, pd.DataFrame | Mapping) or not pd.api.types.is_list_like(answers):
        raise DataError('`answers` must be one column, such as `data["vote"]`.')
    column = answers if isinstance(answers, pd.Series) else pd.Series(list(answers), dtype=object)
    if column.empty:
        raise DataError("`answers` is empty. Give at least one.")
    truthful = min(1 / (1 + (axis.size - 1) * math.exp(-epsilon * MARGIN)), _SURELY)
    mechanism = opendp().m.make_randomized_response(list(range(axis.size)), truthful)
    while mechanism.map(1) > epsilon:  # near 1, a rounded chance can be too high
        truthful = math.nextafter(truthful, 0)
        mechanism = opendp().m.make_randomized_response(list(range(axis.size)), truthful)
    codes = np.array([mechanism(code) for code in axis.codes(column).tolist()])
    labels = _labels(axis)
    return RandomisedResponse(
        figures=_shares(np.bincount(codes, minlength=axis.size), truthful).set_axis(
            pd.Index(labels, name="level")
        ),
        notes=(),
        privacy=Privacy(epsilon, 0.0, "one answer, changed"),
        truthful=truthful,
        _answers=labels.iloc[codes].reset_index(drop=True).rename(column.name),
    )


def _shares(counts: Any, truthful: float) -> pd.DataFrame:
    recorded, other = counts / counts.sum(), (1 - truthful) / (len(counts) - 1)
    estimate = (recorded - other) / (truthful - other)
    share = estimate.clip(0, 1)
    variance = share * truthful * (1 - truthful) + (1 - share) * other * (1 - other)
    error = np.sqrt(variance / counts.sum()) / (truthful - other)
    return pd.DataFrame({"recorded": recorded, "estimate": estimate, "se": error})


def _listed(domain: Mapping[Any, Any]) -> dict[Name, Axis]:
    axes: dict[Name, Axis] = {}
    for name, extent in as_public_domain(domain).items():
        if not isinstance(extent, Levels):
            raise PlanError(f"{name!r} needs a list of levels. Cut numbers into classes first.")
        axes[name] = Listed(name, extent).as_declared()
    return axes


def _labels(axis: Axis) -> pd.Series:
    codes = [*range(axis.size - 1), GAP] if axis.has_gaps else range(axis.size)
    return axis.series(np.array(codes))
