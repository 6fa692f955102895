"""Any scikit-learn estimator as a method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synthstat.core.types import Array, Rng
from synthstat.methods.contract import (
    Method,
    Predictors,
    Sampler,
    Target,
    needs_categories,
    needs_numbers,
)
from synthstat.methods.matching import Matcher

_FOLDS = 5


@dataclass(frozen=True)
class Estimator(Method):
    """A classifier draws from its class probabilities; a regressor, by predictive mean matching."""

    estimator: Any

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    def objection(self, y: Target) -> str | None:
        from sklearn.base import is_classifier, is_regressor

        if is_regressor(self.estimator):
            return needs_numbers(y)
        if not (is_classifier(self.estimator) and hasattr(self.estimator, "predict_proba")):
            return "is neither a regressor nor a classifier with `predict_proba`"
        return needs_categories(y)

    def fit(self, x: Predictors, y: Target, rng: Rng) -> Sampler:
        from sklearn.model_selection import GroupKFold, cross_val_predict

        model, matrix = seeded_clone(self.estimator, rng), x.to_numpy()
        if y.n_classes:
            return _Classes(model.fit(matrix, y.values))
        # Donors are placed by predictions made without them: a flexible model would otherwise
        # send each row back to its own value.
        folds = GroupKFold(min(_FOLDS, len(np.unique(x._rows))))
        record = rng.permutation(x._table.size)[x._rows]
        fitted = cross_val_predict(model, matrix, y.values.astype(float), groups=record, cv=folds)
        model.fit(matrix, y.values.astype(float))
        return Matcher(fitted.ravel(), y.values, lambda new: model.predict(new.to_numpy()).ravel())


def seeded_clone(estimator: Any, rng: Rng) -> Any:
    """An unfitted copy in which every `random_state` that was left open is set."""
    from sklearn.base import clone

    model = clone(estimator)
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: int(rng.integers(2**31))})
    return model


@dataclass(frozen=True, repr=False)
class _Classes:
    model: Any

    def draw(self, x: Predictors, rng: Rng) -> Array:
        below = self.model.predict_proba(x.to_numpy()).cumsum(axis=1)
        chosen = (below[:, :-1] <= rng.random((len(x), 1)) * below[:, -1:]).sum(axis=1)
        return self.model.classes_[chosen]
