"""Fit the option `weights` to a table and to the other settings."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from synthstat.core.data.codecs import Codec, Numbers
from synthstat.core.errors import DataError, PlanError, listing
from synthstat.core.types import Array, Name
from synthstat.methods.base import MethodBase
from synthstat.methods.special import Keep, Reweigh
from synthstat.methods.traits import Role
from synthstat.plan.settings import Settings
from synthstat.plan.weights import Weights


def settle_weights(chosen: dict[Name, MethodBase], settings: Settings) -> Weights | None:
    """Decide the strategy, and set the weight's method in `chosen` to match."""
    if (weights := settings.weights) is None:
        return None
    name, needs_weights = weights.column, any(m.traits.needs_weights for m in chosen.values())
    usual = "design" if weights.design else "sample" if needs_weights else "column"
    weights = replace(weights, strategy=weights.strategy or usual)
    if chosen[name].traits.learns_nothing:
        raise PlanError(f"As a dummy, {name!r} holds no weights. Leave `weights` out.")
    if needs_weights and not weights.weighs_models:
        raise PlanError('Pseudo-likelihood needs the weights\' strategy "sample" or "population".')
    if weights.strategy != "column":
        if name in settings.method or chosen[name] == Keep() != settings.default_method:
            raise PlanError(
                f"The strategy {weights.strategy!r} computes {name!r}, so it cannot be kept, given "
                'or have a method. Leave that out, or use the strategy "column".'
            )
        chosen[name] = Reweigh()
    elif name not in settings.method and chosen[name].is_block:
        chosen[name] = settings.usual_method
    _check_roles(weights, chosen, settings)
    return weights


def _check_roles(weights: Weights, chosen: Mapping[Name, MethodBase], settings: Settings) -> None:
    name = weights.column
    if fresh := [
        other for other in (name, *weights.other_columns) if chosen[other].role is Role.IDENTIFIER
    ]:
        raise PlanError(f"`weights` uses {listing(fresh)}. Pass `identifiers` without them.")
    kept = [n for n in chosen if settings.method.get(n, settings.default_method) == Keep()]
    if weights.weighs_models and (kept := [other for other in kept if other != name]):
        raise PlanError(
            f"{listing(kept)} are kept, so the rows are the sample's and cannot all count the "
            'same. Synthesise those columns, or use the strategy "column" or "design".'
        )
    if chosen[name] == Keep():
        if weights.calibrate:
            raise PlanError(f"{name!r} is kept or given, so it cannot be calibrated. Drop one.")
        return
    names = tuple(chosen)
    users = [repr(rule) for rule in settings.rules if name in rule.columns_in(names)]
    users += [f"The method of {n!r}" for n, m in chosen.items() if name in m.inputs(names)]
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
