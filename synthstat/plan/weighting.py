"""Fit the option `weights` to a table and to the other settings."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from synthstat.core.data.codecs import Codec, Numbers
from synthstat.core.errors import DataError, PlanError, listing
from synthstat.core.types import Array, Name
from synthstat.methods import Cart, Dummy, PseudoLikelihood
from synthstat.methods.base import BlockMethod, Technique
from synthstat.plan.resolve_method import Fresh, Keep
from synthstat.plan.settings import Settings
from synthstat.plan.weights import Reweigh, Weights


def settle_weights(chosen: dict[Name, Technique], settings: Settings) -> Weights | None:
    """Decide the strategy, and set the weight's method in `chosen` to match."""
    if (weights := settings.weights) is None:
        return None
    name, is_mixture = weights.column, any(isinstance(m, PseudoLikelihood) for m in chosen.values())
    usual = "design" if weights.design else "sample" if is_mixture else "column"
    weights = replace(weights, strategy=weights.strategy or usual)
    if isinstance(chosen[name], Dummy):
        raise PlanError(f"As a dummy, {name!r} holds no weights. Leave `weights` out.")
    if is_mixture and not weights._weighs_models:
        raise PlanError('Pseudo-likelihood needs the weights\' strategy "sample" or "population".')
    if weights.strategy != "column":
        if name in settings.method or chosen[name] == Keep() != settings.default_method:
            raise PlanError(
                f"The strategy {weights.strategy!r} computes {name!r}, so it cannot be kept, given "
                'or have a method. Leave that out, or use the strategy "column".'
            )
        chosen[name] = Reweigh()
    elif name not in settings.method and isinstance(chosen[name], BlockMethod):
        chosen[name] = Cart()
    _check_roles(weights, chosen, settings)
    return weights


def _check_roles(weights: Weights, chosen: Mapping[Name, Technique], settings: Settings) -> None:
    name = weights.column
    if fresh := [other for other in (name, *weights._others) if chosen[other] == Fresh()]:
        raise PlanError(f"`weights` uses {listing(fresh)}. Pass `identifiers` without them.")
    kept = [n for n in chosen if settings.method.get(n, settings.default_method) == Keep()]
    if weights._weighs_models and (kept := [other for other in kept if other != name]):
        raise PlanError(
            f"{listing(kept)} are kept, so the rows are the sample's and cannot all count the "
            'same. Synthesise those columns, or use the strategy "column" or "design".'
        )
    if chosen[name] == Keep():
        if weights.calibrate:
            raise PlanError(f"{name!r} is kept or given, so it cannot be calibrated. Drop one.")
        return
    names = tuple(chosen)
    users = [repr(rule) for rule in settings.rules if name in rule._columns(names)]
    users += [f"The method of {n!r}" for n, m in chosen.items() if name in m._inputs(names)]
    if name in settings.strata:
        users.append("`strata`")
    if chosen[name] == Reweigh() and any(name in used for used in settings.predictors.values()):
        users.append("`predictors`")
    if users:
        raise PlanError(
            f"{users[0]} uses the weight {name!r}, which is settled only after the other columns. "
            "Leave it out there, or synthesise it as a plain column, without `weights`."
        )


def real_weights(name: Name, codec: Codec) -> Array:
    values = codec.cells.values.astype(np.float64)
    is_usable = isinstance(codec, Numbers) and not codec.cells.missing.any()
    if not (is_usable and (values >= 0).all() and values.any()):
        raise DataError(
            f"The weights {name!r} must be numbers from 0 up, without gaps. Correct them."
        )
    return values
