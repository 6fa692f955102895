"""Fit a model to one sample with statsmodels. Weights and clusters give sandwich variances."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from synthstat.core.data.grouping import first_rows
from synthstat.core.errors import DataError
from synthstat.core.notes import Note
from synthstat.core.types import Array
from synthstat.inference.design import Model, Sample, estimable, triangle

_MOST_STEPS = 100
_NUDGE = 1e-4  # in standard errors
_LARGEST_NUDGE = 1e-2  # of a coefficient, for a predictor of unit size
_CLOSE_ENOUGH = 1e-5  # in standard errors
_WEAK_PRIOR = 1e-3
_SEPARATED = 1e4  # a variance of log odds, for a predictor of unit size


class Estimate(NamedTuple):
    """NaN for a coefficient that the sample cannot determine."""

    params: Array
    covariance: Array


class _Solution(NamedTuple):
    params: Array
    covariance: Array
    scores: Callable[[Array], Array]  # of the log likelihood, by row
    converged: bool = True
    slope: Callable[[Array], Array] | None = None  # of the weighted total of the scores, if known


def coefficient_names(model: Model) -> list[str]:
    if model.family == "multinomial":
        return [f"{level}:{label}" for level in model.classes[1:] for label in model.labels]
    cuts = [f"{low}|{high}" for low, high in zip(model.classes, model.classes[1:], strict=False)]
    return model.labels[model.family in ("ordinal", "cox") :] + cuts


def _by_coefficient(model: Model, by_column: Array, for_cuts: bool) -> Array:
    if model.family == "multinomial":
        return np.tile(by_column, len(model.classes) - 1)
    cuts = np.full(max(len(model.classes) - 1, 0), for_cuts, by_column.dtype)
    return np.append(by_column[model.family in ("ordinal", "cox") :], cuts)


def estimate(model: Model, sample: Sample, which: str, notes: list[Note]) -> Estimate:
    """`which` names the table in messages."""
    kept, unique = estimable(sample.root)
    if len(sample.x) <= kept.sum():
        raise DataError(
            f"{which} has too few complete rows for {model.formula.text!r}. Drop some terms."
        )
    is_one_sided = model.family == "binomial" and not np.ptp(sample.y)
    if is_one_sided or (model.classes and len(np.unique(sample.y)) < len(model.classes)):
        raise DataError(
            f"{which} lacks a value of the response in {model.formula.text!r}. Merge rare values."
        )
    if model.family == "cox" and not sample.y[:, 1].any():
        raise DataError(
            f"{which} has no event for {model.formula.text!r}. Check the event's coding."
        )
    # Optimisers need columns that are of like size and far from collinear, which years are not.
    root = triangle(sample.root[:, kept]) / np.sqrt(len(sample.x))
    basis = np.linalg.inv(root * np.sign(root.diagonal())[:, None])
    scaled = replace(sample, x=sample.x @ (np.eye(len(kept))[:, kept] @ basis))
    if not np.isfinite(basis).all():
        raise DataError(f"{which} has numbers too near 0 for {model.formula.text!r}. Rescale them.")
    if sample.freedom < 1:
        raise DataError(f"{which} needs a stratum with two clusters. Merge the strata.")
    if sample.clusters is not None and sample.weights is None:
        scaled = replace(scaled, weights=np.ones(len(sample.x)))
    with warnings.catch_warnings(action="ignore"):
        try:
            solution = _SOLVERS[model.family](scaled)
            # A sandwich stays small under separation, so this is judged before the weights.
            is_separated = solution.covariance.diagonal().max() > _SEPARATED
            if scaled.weights is not None:
                solution = _weighted(solution, scaled, scaled.weights)
        except (np.linalg.LinAlgError, ValueError):
            solution = None
    if solution is None or not np.isfinite(solution.covariance).all():
        raise DataError(
            f"{which} gives no fit of {model.formula.text!r}; a predictor may decide the outcome. "
            "Merge rare levels, or drop a term."
        )
    if not solution.converged or (is_separated and model.family != "gaussian"):
        message = (
            f"{which} gives a fit that is separated or did not converge; distrust its large terms."
        )
        notes.append(Note(None, "unstable_fit", message))
    fitted = _by_coefficient(model, kept, True)
    known = _by_coefficient(model, unique, unique[0])
    back = _from_basis(model, basis)
    result = Estimate(np.full(len(fitted), np.nan), np.full((len(fitted), len(fitted)), np.nan))
    result.params[fitted] = back @ solution.params
    result.covariance[np.ix_(fitted, fitted)] = back @ solution.covariance @ back.T
    result.params[~known] = result.covariance[~known] = result.covariance[:, ~known] = np.nan
    return result


def _from_basis(model: Model, basis: Array) -> Array:
    """The matrix that takes coefficients of x @ basis to those of x. A constant stays first."""
    if model.family == "multinomial":
        return np.kron(np.eye(len(model.classes) - 1), basis)
    if model.family not in ("ordinal", "cox"):
        return basis
    slopes, cuts = len(basis) - 1, max(len(model.classes) - 1, 0)
    back = np.eye(slopes + cuts)
    back[:slopes, :slopes], back[slopes:, :slopes] = basis[1:, 1:], -basis[0, 1:]
    return back


def _glm(family: str) -> Callable[[Sample], _Solution]:
    def solve(sample: Sample) -> _Solution:
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        model = GLM(sample.y, sample.x, getattr(families, family)(), offset=sample.offset)
        fit = model.fit(tol=1e-10)

        def slope(at: Array) -> Array:
            return -(sample.x.T * model.hessian_factor(at, 1, False) * sample.weights) @ sample.x

        scores = partial(model.score_obs, scale=1)
        return _Solution(fit.params, fit.cov_params(), scores, fit.converged, slope)

    return solve


def _gaussian(sample: Sample) -> _Solution:
    """The columns are orthogonal by now, so the normal equations lose no digits."""
    y = sample.y if sample.offset is None else sample.y - sample.offset
    inverse = np.linalg.inv(sample.x.T @ sample.x)
    residuals = sample.x @ (params := inverse @ (y @ sample.x))
    residuals -= y
    return _Solution(
        params,
        inverse * (residuals @ residuals) / (len(y) - len(params)),
        scores=lambda at: sample.x * (y - sample.x @ at)[:, None],
        slope=lambda at: -(sample.x.T * sample.weights) @ sample.x,
    )


def _multinomial(sample: Sample) -> _Solution:
    from scipy.sparse import csr_array
    from statsmodels.discrete.discrete_model import MNLogit

    from synthstat.kernels import regression

    model = MNLogit(sample.y, sample.x)
    with suppress(np.linalg.LinAlgError):
        fit = model.fit(disp=False, maxiter=_MOST_STEPS // 4)
        if fit.mle_retvals["converged"] and np.isfinite(fit.cov_params()).all():
            return _Solution(fit.params.ravel("F"), fit.cov_params(), model.score_obs)
    # An empty cell sends statsmodels to NaN. A very weak prior leaves the other terms as they are.
    family = regression.Multinomial(csr_array(sample.x), sample.y, np.ones(len(sample.y)))
    family.ridge = _WEAK_PRIOR
    found = regression.minimise(family, enough=1e-6).parameters.reshape(sample.x.shape[1], -1)
    params = (found[:, 1:] - found[:, :1]).ravel("F")
    information = _WEAK_PRIOR * np.eye(len(params)) - model.hessian(params)
    return _Solution(params, np.linalg.inv(information), model.score_obs, converged=False)


def _ordinal(sample: Sample) -> _Solution:
    """Use exact derivatives, since statsmodels' numerical ones are noise for a separated level."""
    from scipy.special import expit
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    x, y, cuts = sample.x[:, 1:], sample.y, np.arange(sample.y.max())
    model = OrderedModel(y, x if x.size else None, distr="logit")
    fit = model.fit(method="bfgs", disp=False, maxiter=20 * _MOST_STEPS, gtol=1e-7, skip_hessian=1)
    params = np.append(fit.params[: x.shape[1]], model.transform_threshold_params(fit.params)[1:-1])
    upper, lower = (np.hstack([-x, cut[:, None] == cuts]) for cut in (y, y - 1))

    def derivatives(at: Array, weights: Array | float = 1) -> tuple[Array, Array]:
        """Return the score of each row, and the slope of the weighted total of the scores."""
        high, low = np.where(y < len(cuts), upper @ at, np.inf), np.where(y, lower @ at, -np.inf)
        chance = expit(high) * expit(-low) * np.maximum(-np.expm1(low - high), 0)
        above, below = (expit(z) * expit(-z) / chance for z in (high, low))
        scores = above[:, None] * upper - below[:, None] * lower
        slope = (upper.T * (weights * above * np.tanh(-high / 2))) @ upper
        slope -= (lower.T * (weights * below * np.tanh(-low / 2))) @ lower
        return scores, slope - (scores.T * weights) @ scores

    return _Solution(
        params,
        np.linalg.inv(-derivatives(params)[1]),
        scores=lambda at: derivatives(at)[0],
        converged=np.abs(fit.mle_retvals["gopt"]).max() < 1e-5,
        slope=lambda at: derivatives(at, 1 if sample.weights is None else sample.weights)[1],
    )


def _cox(sample: Sample) -> _Solution:
    from statsmodels.duration.hazard_regression import PHReg

    (time, event), x = sample.y.T, sample.x[:, 1:] - sample.x[:, 1:].mean(axis=0)
    fit = PHReg(time, x, event, ties="efron").fit()
    weights = np.ones(len(x)) if sample.weights is None else sample.weights
    rank = np.unique(time, return_inverse=True)[1]

    def at_risk(values: Array) -> Array:
        return np.bincount(rank, values)[::-1].cumsum()[::-1]

    def scores(at: Array) -> Array:
        """Score residuals with weighted risk sets, and Breslow's ties (Binder 1992)."""
        risk = np.exp(x @ at)
        total = at_risk(weights * risk)
        mean = np.column_stack([at_risk(weights * risk * column) / total for column in x.T])
        hazard = np.bincount(rank, weights * event) / total
        expected = x * hazard.cumsum()[rank, None] - (hazard[:, None] * mean).cumsum(axis=0)[rank]
        return event[:, None] * (x - mean[rank]) - risk[:, None] * expected

    return _Solution(fit.params, fit.cov_params(), scores)


def _weighted(start: _Solution, sample: Sample, weights: Array) -> _Solution:
    """Solve the weighted score equations by Newton's method, from the unweighted fit.

    Distances are in standard errors along the principal axes of that fit. A separated level then
    has an axis to itself, and its huge error cannot loosen the tolerance of the other terms.
    """
    variances, directions = np.linalg.eigh(start.covariance)
    spread = np.sqrt(np.abs(variances) + (variances == 0))  # a constant response has no spread
    axes, nudges = directions * spread, np.minimum(_NUDGE, _LARGEST_NUDGE / spread)

    def total(at: Array) -> Array:
        return weights @ start.scores(at) @ axes

    def slope_at(at: Array) -> Array:
        if start.slope:
            return axes.T @ start.slope(at) @ axes
        changes = [total(at + nudge) - total(at - nudge) for nudge in (axes * nudges).T]
        return np.column_stack(changes) / (2 * nudges)

    params, slope = start.params, slope_at(start.params)
    tolerance = _CLOSE_ENOUGH * np.median(np.abs(slope.diagonal()))
    for _ in range(_MOST_STEPS):
        if converged := bool((gap := np.linalg.norm(total(params))) < tolerance):
            break
        step = np.linalg.solve(slope, total(params))
        while not np.linalg.norm(total(params - axes @ step)) < gap and np.abs(step).max() > 1e-9:
            step /= 2
        params = params - axes @ step
        slope = slope_at(params)
    influence = axes @ np.linalg.solve(slope, (weights[:, None] * start.scores(params) @ axes).T)
    return _Solution(
        params, _between(influence, sample), start.scores, converged and start.converged
    )


def _between(influence: Array, sample: Sample) -> Array:
    """Give the variance between clusters within strata (Binder 1983).

    A stratum with a single cluster is compared with the grand mean, which is 0.
    """
    if sample.clusters is None or sample.strata is None:
        return influence @ influence.T * len(sample.x) / (len(sample.x) - 1)
    totals = np.array([np.bincount(sample.clusters, row) for row in influence])
    strata = sample.strata[first_rows(sample.clusters)]
    sizes = np.bincount(strata)
    means = np.array([np.bincount(strata, row) for row in totals]) / sizes * (sizes > 1)
    centred = (totals - means[:, strata]) * np.sqrt(sizes / np.maximum(sizes - 1, 1))[strata]
    return centred @ centred.T


_SOLVERS: dict[str, Callable[[Sample], _Solution]] = {
    "gaussian": _gaussian,
    "binomial": _glm("Binomial"),
    "poisson": _glm("Poisson"),
    "multinomial": _multinomial,
    "ordinal": _ordinal,
    "cox": _cox,
}
