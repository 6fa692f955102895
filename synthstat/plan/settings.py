"""The user's options in one shape, checked as far as they can be without the table."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from synthstat.core.errors import (
    PlanError,
    as_names,
    as_values,
    require_columns,
    require_whole,
    suggestion,
)
from synthstat.core.types import FrozenMap, Name, Names
from synthstat.methods.base import MethodBase
from synthstat.methods.smoothing import SMOOTHERS
from synthstat.plan.links import as_links
from synthstat.plan.resolve_method import as_method
from synthstat.plan.weights import Weights
from synthstat.rules import as_rules

Item = TypeVar("Item")


class Settings:
    """Here `method` and `smoothing` are by column; `default_...` applies to the other columns."""

    def __init__(
        self,
        method: object,
        usual_method: str,
        *,
        proper: object,
        visit_sequence: object,
        predictors: object,
        cont_na: object,
        semicont: object,
        smoothing: object,
        rules: object,
        strata: object,
        minstratumsize: object,
        identifiers: object,
        weights: object,
        groups: object,
        time: object,
        links: object,
    ) -> None:
        if not isinstance(proper, bool | np.bool_):
            raise PlanError(f"`proper` must be True or False, not {proper!r}.")
        self.proper = bool(proper)
        by_column = dict(method) if isinstance(method, Mapping) else {...: method}
        default = by_column.pop(..., None)
        self.usual_method = as_method(usual_method)  # it makes what the one asked for cannot
        self.default_method = self.usual_method if default is None else as_method(default)
        self.method = _by_column(by_column, "method", as_method)
        for_all = isinstance(smoothing, str)
        self.default_smoothing = _as_smoother(smoothing) if for_all else None
        self.smoothing = _by_column(None if for_all else smoothing, "smoothing", _as_smoother)
        self.predictors = _by_column(predictors, "predictors", lambda v: as_names(v, "predictors"))
        self.cont_na = _by_column(cont_na, "cont_na", as_values)
        self.semicont = _by_column(semicont, "semicont", as_values)
        self.rules = as_rules(rules)
        self.visit_sequence = _optional_names(visit_sequence, "visit_sequence") or ()
        self.strata = _optional_names(strata, "strata") or ()
        self.identifiers = _optional_names(identifiers, "identifiers")
        self.weights = weights if isinstance(weights, Weights | None) else Weights(weights)
        self.groups, self.links = _optional_names(groups, "groups"), as_links(links)
        if pd.api.types.is_list_like(time) and not isinstance(time, tuple):
            raise PlanError("`time` must be the name of one column. Join several into a date.")
        self.time: Name = time
        if self.links and self.groups:
            raise PlanError("`links` say which rows belong together. Leave `groups` out.")
        self.minstratumsize = (
            None if minstratumsize is None else require_whole(minstratumsize, "minstratumsize")
        )

    def method_of(self, name: Name) -> MethodBase:
        return self.method.get(name, self.default_method)

    def with_declared(self, cont_na: Mapping[Name, tuple[object, ...]]) -> Self:
        """Add declared or evident missing codes, for columns that the user gave none."""
        settings = copy(self)
        settings.cont_na = FrozenMap({**cont_na, **self.cont_na})
        return settings

    def least_stratum(self, columns: int) -> int:
        """Give `minstratumsize`, whose default is synthpop's."""
        return self.minstratumsize or 10 + 10 * columns

    def check_names(self, columns: Names) -> None:
        options = "method smoothing predictors cont_na semicont visit_sequence strata identifiers"
        for option in options.split():
            require_columns(getattr(self, option) or (), columns, f"`{option}`")
        for names in self.predictors.values():
            require_columns(names, columns, "`predictors`")
        if self.weights:
            require_columns(
                [self.weights.column, *self.weights.other_columns], columns, "`weights`"
            )
        for rule in self.rules:
            rule.columns_in(columns)


def _by_column(given: object, option: str, convert: Callable[[Any], Item]) -> FrozenMap[Name, Item]:
    if given is None:
        return FrozenMap()
    if not isinstance(given, Mapping):
        raise PlanError(f"`{option}` must be a dictionary by column, not {type(given).__name__}.")
    return FrozenMap({name: convert(value) for name, value in given.items()})


def _optional_names(given: object, option: str) -> Names | None:
    return None if given is None else as_names(given, option)


def _as_smoother(name: object) -> str:
    if not isinstance(name, str) or name not in SMOOTHERS:
        raise PlanError(f"There is no smoothing called {name!r}. {suggestion(name, SMOOTHERS)}")
    return name
