"""An intruder who trains a classifier on the synthetic data to guess people's values."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.errors import as_names
from synthstat.core.parallel.threads import single_threaded
from synthstat.core.seeds import seeded
from synthstat.core.types import Name
from synthstat.evaluation.comparison import Codes, feature_matrices
from synthstat.evaluation.release import Synthetic
from synthstat.evaluation.units import Groups
from synthstat.methods.conditional.estimator import check_models, seeded_clone
from synthstat.risk.matching import Exposure, Keys, Risk, exact_classes

_MOST_LEVELS = 1000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AttributePrediction(Risk):
    """A row for each model, with the percentage guessed right. `records` says for whom."""

    target: Name

    def headline(self) -> str:
        return f"Guessing {self.target!r} with models trained on the synthetic data, percent right"

    def interpretation(self) -> list[str]:
        return [
            "What beats `majority` on the holdout too is true of the population; what the original "
            "gains over the holdout has leaked from its records."
        ]


def attribute_prediction(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    keys: Keys,
    target: Name,
    holdout: pd.DataFrame | None = None,
    groups: Groups = None,
    models: Mapping[str, Any] | None = None,
    ngroups: int = 5,
    cont_na: Codes = None,
    seed: int = 0,
) -> AttributePrediction:
    """Train on all the sets together. A numeric target is cut into `ngroups` classes.

    `models` are scikit-learn classifiers by name; by default a logit, a forest and the nearest row.
    """
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier

    exposure = Exposure(original, synthetic, cont_na, holdout=holdout, groups=groups)
    names = as_names(keys, "keys")
    exposure.keys(names, target)
    check_models(models, "predict")
    known = [exposure.variable(name) for name in names]
    matrices = feature_matrices(known, exposure.notes, _MOST_LEVELS)[0]
    truth = exact_classes(exposure.variable(target, "`target`"), ngroups).codes
    x, y = (
        np.concatenate([parts[table] for table in exposure.sets]) for parts in (matrices, truth)
    )
    models = models or {
        "logit": LogisticRegression(max_iter=300),
        "forest": RandomForestClassifier(50),
        "nearest": KNeighborsClassifier(1),
    }
    sides, rows, records = {"original": 0} | ({} if holdout is None else {"holdout": -1}), [], {}
    with warnings.catch_warnings(action="ignore"), single_threaded("sklearn.ensemble"):
        for name, model in models.items():
            fitted = seeded_clone(model, seeded(seed)).fit(x, y) if np.ptp(y) else None
            right = {
                side: (fitted.predict(matrices[t]) if fitted is not None else y[0]) == truth[t]
                for side, t in sides.items()
            }
            rows.append({side: 100 * flags.mean() for side, flags in right.items()})
            records[name] = right["original"]
    frame = pd.DataFrame(rows, pd.Index(list(models), name="model"))
    frame["majority"] = 100 * np.bincount(truth[0]).max() / len(original)
    if holdout is None:
        message = "Without a `holdout`, a leak cannot be told from what is true of the population."
        exposure.note(None, "no_holdout", message)
    return AttributePrediction(
        figures=frame, _records=pd.DataFrame(records), notes=tuple(exposure.notes), target=target
    )
