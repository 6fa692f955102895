"""Any scikit-learn estimator as a method."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from synthstat.core.crosstab import Groups
from synthstat.core.errors import PlanError
from synthstat.core.types import Array, Rng
from synthstat.methods.base import Method, Sampler, needs_categories, needs_numbers
from synthstat.methods.conditional.donors import Sample
from synthstat.methods.conditional.mean_matching import Matcher
from synthstat.methods.predictors import Predictors, Target

_FOLDS = 5
_LEAST_DONORS = 5


@dataclass(frozen=True)
class Estimator(Method):
    """Draws a real value from the rows for which the estimator predicts much the same."""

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
        """Draws rest on what the model predicts for rows that it has not seen.

        A flexible model would otherwise send each row back to its own value.
        """
        records, record = np.unique(x.units, return_inverse=True)
        if len(records) < _FOLDS:
            return Sample().fit(x, y, rng)
        matrix, fold = x.to_numpy(), rng.permutation(len(records))[record] % _FOLDS
        unseen = np.zeros((len(x), max(y.n_classes, 1)))
        for held in (fold == number for number in range(_FOLDS)):
            unseen[held] = self._predictor(matrix[~held], y.take(~held), rng)(matrix[held])
        predict = self._predictor(matrix, y, rng)
        if y.n_classes:
            return _Calibrated(unseen, y.values, predict)
        return Matcher(x, unseen[:, 0], y.values, lambda new: predict(new.to_numpy())[:, 0])

    def _predictor(self, matrix: Array, y: Target, rng: Rng) -> Callable[[Array], Array]:
        """It gives a column of numbers, or a column of probabilities for each class."""
        model = seeded_clone(self.estimator, rng)
        if not y.n_classes:
            model.fit(matrix, y.values.astype(float))
            return lambda new: model.predict(new).reshape(-1, 1)
        classes, position = np.unique(y.values, return_inverse=True)
        spread = np.arange(y.n_classes) == classes[:, None]
        if len(classes) == 1:
            return lambda new: np.tile(spread, (len(new), 1))
        model.fit(matrix, position)
        return lambda new: model.predict_proba(new) @ spread


def check_models(models: object, needed: str) -> None:
    is_usable = isinstance(models, Mapping) and all(hasattr(m, needed) for m in models.values())
    if models is not None and not is_usable:
        raise PlanError(
            f"`models` must be a dictionary of scikit-learn estimators with `{needed}`."
        )


def seeded_clone(estimator: Any, rng: Rng) -> Any:
    """An unfitted copy in which every `random_state` that was left open is set."""
    from sklearn.base import clone

    model = clone(estimator)
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: int(rng.integers(2**31))})
    return model


class _Calibrated:
    """Draws a real class from the rows whose predicted probabilities were alike."""

    def __init__(self, chances: Array, classes: Array, predict: Callable[[Array], Array]) -> None:
        from sklearn.tree import DecisionTreeClassifier

        leaf = max(_LEAST_DONORS, math.isqrt(len(classes)))
        self._tree = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=0).fit(
            chances, classes
        )
        self._leaves = Groups(self._tree.apply(chances))
        self._classes = classes
        self._predict = predict

    def draw(self, x: Predictors, rng: Rng) -> Array:
        return self._classes[self._leaves.draw(self._tree.apply(self._predict(x.to_numpy())), rng)]
