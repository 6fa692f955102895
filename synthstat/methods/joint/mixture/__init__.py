"""The pseudo-likelihood method (Kim, Drechsler and Thompson 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from synthstat.core.crosstab import Groups
from synthstat.core.data.codecs import Cells
from synthstat.core.errors import as_names, listing, require_columns, require_whole
from synthstat.core.notes import Note
from synthstat.core.sampling import effective_size
from synthstat.core.types import Array, Name, Rng
from synthstat.methods.base import JointMethod, JointSampler
from synthstat.methods.joint import numeric_block
from synthstat.methods.joint.mixture.gibbs import Chain, Mixture, split_r_hat
from synthstat.methods.predictors import Predictors
from synthstat.methods.traits import Traits

_CHAINS = 2
_KEPT_DRAWS = 50
_SETTLED = 1.1


@dataclass(frozen=True, kw_only=True)
class PseudoLikelihood(JointMethod):
    """A mixture model of the population, fitted to a weighted sample by MCMC.

    Two chains run for `iterations` each, and their first halves are dropped. The columns in `log`
    are modelled as logarithms. With `proper`, each set comes from one draw of the parameters.
    """

    components: int = 20
    iterations: int = 500
    log: Sequence[Name] = ()
    traits = Traits(
        predictors="none",
        uses_blas=True,
        invents_values=True,
        takes_weights=True,
        needs_weights=True,
    )

    def __post_init__(self) -> None:
        require_whole(self.components, "components")
        require_whole(self.iterations, "iterations", least=20)
        object.__setattr__(self, "log", as_names(self.log, "log"))

    def objection(self, block: Predictors) -> str | None:
        require_columns(self.log, block.names, "`log` of `PseudoLikelihood`")
        logged = block.with_columns(tuple(self.log))
        if numeric_block.needs_all_numbers(logged) or (numeric_block.numbers_in(logged) <= 0).any():
            return f"takes logarithms of {listing(self.log)}, so they need `semicont` for any 0"
        return None

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        return _Population(*self._posterior(block, rng))

    def fit_proper(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        coding, mixtures, notes = self._posterior(block, rng)
        return _Population(coding, [mixtures[rng.integers(len(mixtures))]], notes)

    def _posterior(
        self, block: Predictors, rng: Rng
    ) -> tuple["_Coding", list[Mixture], list[Note]]:
        coding, weights = _Coding(block, self.log), block.weights_or_ones
        weights = weights * effective_size(weights) / weights.sum()
        mixtures, traces = [], []
        for _ in range(_CHAINS):
            chain = Chain(coding.scores, coding.classes, weights, self.components, rng)
            draws = list(islice(chain, self.iterations // 2, self.iterations))
            traces.append([[fit, *coding.moments(mixture)] for mixture, fit in draws])
            mixtures += [mixture for mixture, _ in draws]
        thinned = mixtures[:: max(1, len(mixtures) // _KEPT_DRAWS)]
        return coding, thinned, [_diagnosis(split_r_hat(np.array(traces)))]


def _diagnosis(r_hats: Array) -> Note:
    fit, moments = r_hats[0], r_hats[1:].max(initial=1)
    verdict = "The chains agree."
    if moments > _SETTLED:
        verdict = "The chains have not converged: raise `iterations`."
    elif fit > _SETTLED:
        verdict = "The chains agree on those moments, but found different mixtures; both are used."
    message = (
        f"Split R-hat of the mixture is {moments:.2f} at worst for its means, variances and "
        f"shares, and {fit:.2f} for its log-likelihood (under {_SETTLED} is good). {verdict}"
    )
    return Note(None, "model", message, needs_attention=bool(moments > _SETTLED))


class _Coding:
    """Every column has classes, which are the states of a number. Numbers also have scores."""

    def __init__(self, block: Predictors, log: Sequence[Name]) -> None:
        self._columns = numeric_block.columns_of(block)
        classes = (column.classes(block.cells(column.name)) for column in self._columns)
        found = [np.unique(some, return_inverse=True) for some in classes]
        self._labels = [labels for labels, _ in found]
        self.classes = np.column_stack([classes for _, classes in found])
        self._numeric = tuple(c.name for c in self._columns if not c.kind.has_levels)
        values = numeric_block.numbers_in(block.with_columns(self._numeric))
        self._floor = np.where((values < 0).any(axis=0), -np.inf, 0)
        self._is_logged = np.array([name in log for name in self._numeric], bool)
        values[:, self._is_logged] = np.log(values[:, self._is_logged])
        self._centre, self._spread = numeric_block.centre_and_spread(values, block.weights_or_ones)
        self._varies = self._spread > 0
        self.scores = (values - self._centre)[:, self._varies] / self._spread[self._varies]

    def moments(self, mixture: Mixture) -> Array:
        """Features of the population that do not depend on how the components are numbered."""
        names = [name for name, varies in zip(self._numeric, self._varies, strict=True) if varies]
        first = {c.name: p[:, 0] for c, p in zip(self._columns, mixture.chances, strict=True)}
        features = [p[:, 0] for p in mixture.chances if p.shape[1] > 1]
        for j, name in enumerate(names):  # the first class of a number is that it is regular
            mean, variance = mixture.means[:, j], mixture.covariances[:, j, j]
            features += [first[name] * mean, first[name] * (mean**2 + variance)]
        return np.array([mixture.shares @ feature for feature in features])

    def cells(self, scores: Array, classes: Array) -> list[Cells]:
        values = np.tile(self._centre, (len(scores), 1))
        values[:, self._varies] += scores * self._spread[self._varies]
        values[:, self._is_logged] = np.exp(values[:, self._is_logged].clip(max=700))
        drawn = dict(zip(self._numeric, np.maximum(values, self._floor).T, strict=True))
        return [
            numeric_block.modelled_cells(column, labels[found], drawn[column.name])
            if column.name in drawn
            else column.cells_of(labels[found])
            for column, labels, found in zip(self._columns, self._labels, classes.T, strict=True)
        ]


@dataclass(frozen=True, repr=False)
class _Population:
    coding: _Coding
    mixtures: Sequence[Mixture]
    notes: Sequence[Note]

    def draw(self, x: Predictors, rng: Rng) -> list[Cells]:
        scores = np.empty((len(x), self.coding.scores.shape[1]))
        classes = np.empty((len(x), self.coding.classes.shape[1]), np.int64)
        chosen = Groups(rng.integers(len(self.mixtures), size=len(x)))
        for mixture, rows in zip(self.mixtures, chosen, strict=False):
            scores[rows], classes[rows] = mixture.draw(len(rows), rng)
        return self.coding.cells(scores, classes)
