"""Train and test predictive models on real and on synthetic data."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from synthstat.core.errors import DataError, require_between
from synthstat.core.parallel.threads import single_threaded
from synthstat.core.result import Measure
from synthstat.core.seeds import seeded, stream
from synthstat.core.types import Array, Name, Rng
from synthstat.evaluation.comparison import Codes, Columns, Comparison, feature_matrices
from synthstat.evaluation.release import Synthetic
from synthstat.methods.conditional.estimator import check_models, seeded_clone

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SCHEMES = ["TRTR", "TSTR", "TRTS", "TSTS", "TMTR"]
_TEST_SHARE = 0.3
_LEAST_ROWS = 20


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Prediction(Measure):
    """`to_frame()` has each model's score by scheme, averaged over the sets.

    TSTR is "train on synthetic, test on real", and so on; M is both mixed. `ranking_agreement` is
    the share of pairs of models that TSTS puts in the order of TRTR. `robustness` has a linear
    model's error on each side before and after a fast-gradient attack on the numeric predictors.
    """

    target: Name
    metric: str
    ranking_agreement: float
    robustness: pd.DataFrame

    def headline(self) -> str:
        return f"Predicting {self.target!r}, scored by {self.metric}"

    def interpretation(self) -> list[str]:
        text = "TSTR (train on synthetic, test on real) should be near TRTR; M mixes both."
        if len(self.figures) > 1:
            text += f" Ranking agreement: {self.ranking_agreement:.2f}."
        return [text]

    def plot(self) -> "Figure":
        from synthstat.core import plots

        picture, axes = plots.figure(7, 1.8 + 0.55 * len(self.figures))
        names = {"TRTR": "trained on real", "TSTR": "trained on synthetic"}
        plots.paired_bars(
            axes, self.figures[list(names)].rename(columns=names), f"{self.metric} on real rows"
        )
        axes.set_title(f"Predicting {plots.wrapped([self.target], 50)[0]}")
        picture.legend(loc="outside lower center", ncols=2)
        return picture


class _Rows(NamedTuple):
    x: Array
    y: Array


def prediction(
    original: pd.DataFrame,
    synthetic: Synthetic,
    target: Name,
    *,
    columns: Columns = None,
    holdout: pd.DataFrame | None = None,
    models: Mapping[str, Any] | None = None,
    epsilon: float = 0.1,
    cont_na: Codes = None,
    seed: int = 0,
) -> Prediction:
    """Predict `target` from the `columns`, scoring numbers by R² and categories by AUC.

    Parameters
    ----------
    holdout
        Real rows that the synthesis never saw, to test on. Otherwise 30% of the original are used.
    models
        scikit-learn estimators by name; by default a linear model, a tree, a forest and boosting.
    epsilon
        How far the attack moves each numeric predictor, in standard deviations.
    """
    require_between(epsilon, "epsilon", 0, 100)
    comparison = Comparison(original, synthetic, cont_na, holdout=holdout)
    rng = seeded(seed)
    if holdout is None:
        message = (
            "The synthesis saw the real test rows, which flatters TSTR and TMTR. Pass a `holdout`."
        )
        comparison.note(None, "no_holdout", message)
    response = comparison.variable(target, "`target`")
    matrices, features = feature_matrices(
        comparison.variables(columns, without=[target]), comparison.notes
    )
    check_models(models, "predict_proba" if response.kind.has_levels else "predict")
    task = _Task(response.kind.has_levels, int(rng.integers(2**31)))
    halves = [_halves(x, y, target, rng) for x, y in zip(matrices, response.regular, strict=True)]
    real = halves[0] if holdout is None else (_joined(*halves[0]), _joined(*halves[-1]))
    reach = epsilon * features["is_number"].to_numpy()
    drawn = [halves[table] for table in comparison.sets]
    with warnings.catch_warnings(action="ignore"), single_threaded("sklearn.ensemble"):
        scores = {
            name: task.schemes(model, real, drawn)
            for name, model in (models or task.models()).items()
        }
        errors = [task.under_attack(train, test, reach) for train, test in (real, *drawn)]
    frame = pd.DataFrame.from_dict(scores, "index", columns=_SCHEMES).rename_axis("model")
    if frame.isna().any(axis=None):
        comparison.note(
            target, "not_scored", "It is constant in some test rows, which give no score."
        )
    if not features["is_number"].any():
        comparison.note(
            None, "no_attack", "No predictor is numeric, so the attack changes nothing."
        )
    loss = "log_loss" if response.kind.has_levels else "MSE"
    sides = pd.Index(["original", "synthetic"], name="data")
    return Prediction(
        figures=frame,
        notes=tuple(comparison.notes),
        target=target,
        metric="AUC" if response.kind.has_levels else "R²",
        ranking_agreement=_ranking_agreement(frame),
        robustness=pd.DataFrame(
            [errors[0], np.mean(errors[1:], axis=0)], sides, [loss, f"{loss}_attacked"]
        ),
    )


def _halves(x: Array, y: Array, target: Name, rng: Rng) -> tuple[_Rows, _Rows]:
    """The training rows and the test rows."""
    rows = rng.permutation(np.flatnonzero(~np.isnan(y)))
    if len(rows) < _LEAST_ROWS or not np.ptp(y[rows]):
        raise DataError(
            f"{target!r} must vary, and have values in {_LEAST_ROWS} rows of every table."
        )
    test, train = np.split(rows, [round(_TEST_SHARE * len(rows))])
    return _Rows(x[train], y[train]), _Rows(x[test], y[test])


def _ranking_agreement(scores: pd.DataFrame) -> float:
    orders = [np.sign(a - b) for a, b in combinations(scores[["TRTR", "TSTS"]].to_numpy(), 2)]
    return float(np.mean([real == drawn for real, drawn in orders])) if orders else np.nan


def _joined(first: _Rows, second: _Rows) -> _Rows:
    return _Rows(np.vstack([first.x, second.x]), np.append(first.y, second.y))


class _Task:
    def __init__(self, classifies: bool, seed: int) -> None:
        self._classifies, self._seed = classifies, seed

    def models(self) -> dict[str, Any]:
        from sklearn import ensemble, linear_model, tree

        kind = "Classifier" if self._classifies else "Regressor"
        return {
            "linear": linear_model.LogisticRegression(max_iter=300)
            if self._classifies
            else linear_model.Ridge(),
            "tree": getattr(tree, f"DecisionTree{kind}")(min_samples_leaf=20),
            "forest": getattr(ensemble, f"RandomForest{kind}")(
                40, min_samples_leaf=5, max_features=0.3
            ),
            "boosting": getattr(ensemble, f"HistGradientBoosting{kind}")(
                max_iter=60, early_stopping=False
            ),
        }

    def _fitted(self, model: Any, rows: _Rows) -> Any:
        if not np.ptp(rows.y):
            raise DataError("The target is constant in the training rows. Merge its rare values.")
        return seeded_clone(model, stream(self._seed)).fit(rows.x, rows.y)

    def _score(self, fitted: Any, rows: _Rows) -> float:
        """For several classes, each one's AUC against the rest, weighted by its share."""
        from sklearn.metrics import r2_score, roc_auc_score

        if not np.ptp(rows.y):
            return np.nan
        if not self._classifies:
            return float(r2_score(rows.y, fitted.predict(rows.x)))
        chances = dict(zip(fitted.classes_, fitted.predict_proba(rows.x).T, strict=True))
        classes, counts = np.unique(rows.y, return_counts=True)
        areas = [roc_auc_score(rows.y == c, chances[c]) if c in chances else 0.5 for c in classes]
        return float(np.average(areas, weights=counts))

    def schemes(
        self, model: Any, real: tuple[_Rows, _Rows], sets: list[tuple[_Rows, _Rows]]
    ) -> Array:
        on_real, scores = self._fitted(model, real[0]), []
        for train, test in sets:
            on_drawn = self._fitted(model, train)
            on_both = self._fitted(model, _joined(real[0], train))
            tests = [
                (on_real, real[1]),
                (on_drawn, real[1]),
                (on_real, test),
                (on_drawn, test),
                (on_both, real[1]),
            ]
            scores.append([self._score(*pair) for pair in tests])
        return np.mean(scores, axis=0)

    def under_attack(self, train: _Rows, test: _Rows, reach: Array) -> list[float]:
        """Move each row the way that most raises its loss (Goodfellow et al. 2015)."""
        fitted = self._fitted(self.models()["linear"], train)
        if not self._classifies:
            gradient = np.outer(fitted.predict(test.x) - test.y, fitted.coef_)
            moved = test.x + reach * np.sign(gradient)
            return [float(np.mean((fitted.predict(x) - test.y) ** 2)) for x in (test.x, moved)]
        truth = test.y[:, None] == fitted.classes_
        excess = fitted.predict_proba(test.x) - truth
        moved = test.x + reach * np.sign(excess[:, -len(fitted.coef_) :] @ fitted.coef_)
        chances = [(fitted.predict_proba(x) * truth).sum(axis=1) for x in (test.x, moved)]
        return [float(-np.log(chance.clip(1e-15)).mean()) for chance in chances]
