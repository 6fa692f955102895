"""How well a model can tell synthetic rows from original ones (Snoke et al. 2018)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from synthstat.backends.synthpop.arguments import refuse
from synthstat.backends.synthpop.code import Code, call
from synthstat.backends.synthpop.measures import run_on_variables
from synthstat.core.data.variables import Variable
from synthstat.core.errors import PlanError, listing, require_whole
from synthstat.core.parallel.threads import single_threaded
from synthstat.core.result import Measure
from synthstat.core.seeds import stream
from synthstat.core.types import Array, Rng
from synthstat.evaluation.comparison import Codes, Columns, Comparison
from synthstat.evaluation.release import Synthetic, uses_r
from synthstat.utility.classifiers import Boosting, Classifier, Feature, Logit, LogitDesign, Tree
from synthstat.utility.statistics import rank_statistics
from synthstat.utility.tabular import READING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NULLS = {
    "logit": ("analytic",),
    "cart": ("permutation", "pairs"),
    "boosting": ("permutation", "pairs"),
}
_STATISTICS = ["pMSE", "S_pMSE", "SPECKS", "PO50", "U", "df"]
_MOST_PARAMETERS = 1500
_EDGES = np.linspace(0, 1, 51)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Propensity(Measure):
    """`to_frame()` has a row for each set.

    `importance` is the share of the model's success that each column accounts for, and `histogram`
    the percentages of rows by score. Both are means over the sets, and None from the R backend.
    """

    model: str
    maxorder: int | None
    null: str
    importance: pd.Series | None
    histogram: pd.DataFrame | None

    def headline(self) -> str:
        order = f" of order {self.maxorder}" if self.maxorder is not None else ""
        return f"Propensity utility by {self.model}{order} ({self.null} null)"

    def interpretation(self) -> list[str]:
        lines = [
            READING
            if self.model == "logit"
            else "S_pMSE is about 2 for other real people, and above 3 is poor."
        ]
        if self.importance is not None and self.figures["S_pMSE"].mean() > 1.5:
            lines.append(
                f"Most telling: {listing(self.importance[self.importance > 0].index[:3])}."
            )
        return lines

    def plot(self) -> "Figure":
        """The histogram of scores, and the columns that give the synthesis away."""
        from synthstat.core import plots

        if self.histogram is None or self.importance is None:
            raise PlanError("synthpop returns no scores to plot. Use the native backend.")
        top = self.importance.head(12)
        picture, (left, right) = plots.figure(11, 4.5, columns=2)
        for (name, shares), line in zip(self.histogram.items(), ("-", "--"), strict=True):
            left.stairs(
                shares, _EDGES, color=plots.COLOURS[name], label=name, linewidth=2, linestyle=line
            )
        left.set(
            xlabel="Predicted probability of being synthetic",
            ylabel="Percent of rows",
            title="Scores",
        )
        left.legend()
        right.barh(range(len(top)), top, color=plots.COLOURS["original"])
        right.set_yticks(range(len(top)), plots.wrapped(top.index))
        right.set(
            xlabel="Share of the model's success lost by shuffling",
            title="Telling columns",
            ylim=(len(top) - 0.4, -0.6),
        )
        return picture


def propensity(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    model: str = "logit",
    maxorder: int = 1,
    columns: Columns = None,
    null: str | None = None,
    nperms: int = 20,
    cont_na: Codes = None,
    seed: int = 0,
    backend: str = "native",
) -> Propensity:
    """Stack the tables, and predict which rows are synthetic.

    Parameters
    ----------
    model
        "logit", with products of two columns if `maxorder` is 1; "cart"; or "boosting".
    null
        For the trees, how the pMSE of a correct synthesis is found: from `nperms` refits under
        "permutation" (the default), or by comparing "pairs" of synthetic sets.
    """
    if model not in _NULLS or null not in (None, *_NULLS[model]):
        raise PlanError(f"`model` and `null` must be among {_NULLS}, not {model!r} and {null!r}.")
    if maxorder not in (0, 1):
        raise PlanError(f"`maxorder` must be 0 or 1, not {maxorder!r}.")
    require_whole(nperms, "nperms")
    require_whole(seed, "seed", 0)
    comparison, null = Comparison(original, synthetic, cont_na), null or _NULLS[model][0]
    variables = comparison.variables(columns)
    if null == "pairs" and len(comparison.sets) < 2:
        raise PlanError('null="pairs" needs several synthetic sets. Use "permutation".')
    if null == "permutation":
        comparison.note_kept(
            variables, 'It is a copy, so permutation overstates the null. Use "pairs".'
        )
    order = _affordable_order(comparison, variables, maxorder) if model == "logit" else None
    importance = histogram = None
    if uses_r(backend):
        rows = _in_r(comparison, variables, model, order, null, nperms, seed)
    else:
        judge = _Judge(comparison, variables, model, order, stream(seed))
        with single_threaded("sklearn.ensemble" if model == "boosting" else "scipy.linalg"):
            pairs_df = judge.pairs_df(nperms) if null == "pairs" else None
            verdicts = [judge.verdict(table, nperms, pairs_df) for table in comparison.sets]
        rows, losses, shares = zip(*verdicts, strict=True)
        names = pd.Index(
            [variable.name for variable in variables], name="column", tupleize_cols=False
        )
        importance = pd.Series(np.mean(losses, axis=0), names, name="importance").sort_values(
            ascending=False
        )
        middles = pd.Index((_EDGES[1:] + _EDGES[:-1]) / 2, name="score")
        histogram = pd.DataFrame(np.mean(shares, axis=0), middles, ["original", "synthetic"])
    frame = pd.DataFrame(list(rows), comparison.sets, _STATISTICS)
    if frame["S_pMSE"].isna().any():
        message = (
            "S_pMSE is missing: the model has nothing to fit under the null, or synthpop gave none."
        )
        comparison.note(None, "not_scored", message)
    return Propensity(
        figures=frame,
        notes=tuple(comparison.notes),
        model=model,
        maxorder=order,
        null=null,
        importance=importance,
        histogram=histogram,
    )


def _affordable_order(comparison: Comparison, variables: Sequence[Variable], asked: int) -> int:
    features = [Feature.stacked(variable, (0, 1)) for variable in variables]
    widths = np.array([len(np.unique(feature.place)) - feature.has_levels for feature in features])
    if widths.sum() > _MOST_PARAMETERS:
        widest = variables[int(widths.argmax())].name
        raise PlanError(
            f"A logit would need {widths.sum()} parameters, most for {widest!r}. "
            'Leave that out of `columns`, or use model="cart".'
        )
    if asked and (width := LogitDesign(features, asked).width) > _MOST_PARAMETERS:
        message = (
            f"Products would need {width:,} parameters, so only main effects were fitted, "
            'which cannot see links between columns. Name fewer `columns`, or use model="cart".'
        )
        comparison.note(None, "main_effects_only", message)
        return 0
    return asked


class Verdict(NamedTuple):
    statistics: list[float]
    importance: Array
    histogram: Array


class _Judge:
    def __init__(
        self,
        comparison: Comparison,
        variables: Sequence[Variable],
        model: str,
        order: int | None,
        rng: Rng,
    ):
        self._comparison, self._variables = comparison, variables
        self._model, self._order, self._rng = model, order, rng

    def _stack(self, first: int, second: int) -> tuple[list[Feature], Array]:
        sizes = [len(self._comparison.frames[table]) for table in (first, second)]
        return [Feature.stacked(v, (first, second)) for v in self._variables], np.repeat(
            [0.0, 1.0], sizes
        )

    def _learner(self, features: list[Feature]) -> tuple[Callable[[Array], Classifier], int | None]:
        """A way to fit to labels, and for a logit its degrees of freedom."""
        if self._order is None:
            return partial(
                Tree if self._model == "cart" else Boosting, features, rng=self._rng
            ), None
        design = LogitDesign(features, self._order)
        kept = design.independent(features)
        copied = [
            f
            for f, v in zip(features, self._variables, strict=True)
            if v.name in self._comparison.release.kept
        ]
        # Terms of copied columns alone cannot differ between the tables.
        fixed = len(LogitDesign(copied, self._order).independent(copied)) if copied else 1
        return partial(Logit, features, design=design, kept=kept), len(kept) - fixed

    def pairs_df(self, most: int) -> float:
        found = []
        for pair in islice(combinations(self._comparison.sets, 2), most):
            features, y = self._stack(*pair)
            found.append(_effective_df(self._learner(features)[0](y).scores(features), y))
        return float(np.mean(found))

    def verdict(self, table: int, nperms: int, pairs_df: float | None) -> Verdict:
        features, y = self._stack(0, table)
        learn, analytic_df = self._learner(features)
        df: float | None = pairs_df if analytic_df is None else analytic_df
        if df is None:
            df = float(
                np.mean(
                    [
                        _effective_df(learn(self._rng.permutation(y)).scores(features), y)
                        for _ in range(nperms)
                    ]
                )
            )
        fitted, c = learn(y), y.mean()
        scores = fitted.scores(features).round(10)  # rounding error must not break ties
        pmse, null = np.mean((scores - c) ** 2), df * c * (1 - c) ** 2 / len(y)
        specks, u = rank_statistics(scores, 1 - y, y)
        po50 = 100 * np.mean((scores > 0.5) == y) - 50
        # A flexible model leans on columns with many values even when nothing differs.
        noise = self._rng.permutation(y)
        losses = self._losses(fitted, features, y) - self._losses(learn(noise), features, noise)
        success = np.mean((scores - c) * (y - c))
        shares = [
            100 * np.histogram(scores[y == label], _EDGES)[0] / (y == label).sum()
            for label in (0, 1)
        ]
        return Verdict(
            [pmse, pmse / null if df > 1e-9 else np.nan, specks, po50, u, df],
            (losses / success).clip(0, 1) if success > 1e-15 else np.zeros(len(losses)),
            np.column_stack(shares),
        )

    def _losses(self, fitted: Classifier, features: list[Feature], y: Array) -> Array:
        """How far the covariance of score and label falls when each column is shuffled."""
        scores, rows = fitted.scores(features), self._rng.permutation(len(y))
        shuffled = (
            [*features[:i], f.take(rows), *features[i + 1 :]] for i, f in enumerate(features)
        )
        return np.array(
            [np.mean((scores - fitted.scores(other)) * (y - y.mean())) for other in shuffled]
        )


def _effective_df(scores: Array, y: Array) -> float:
    """The size of the logit that would fit two samples of one population as closely."""
    c = y.mean()
    return float(((scores - c) ** 2).sum() / (c * (1 - c)))


def _in_r(
    comparison: Comparison,
    variables: Sequence[Variable],
    model: str,
    order: int | None,
    null: str,
    nperms: int,
    seed: int,
) -> Any:
    if model == "boosting":
        refuse('model="boosting"', "it has no such model")
    for variable in variables:
        real, *drawn = (np.isnan(part).any() for part in variable.parts)
        if any(drawn) and not real:
            refuse(repr(variable.name), "it would overlook gaps that only the synthetic data have")
    options: dict[str, object] = {"method": model, "print.flag": False}
    if order is None:
        options |= {"resamp.method": "perm" if null == "permutation" else null, "nperms": nperms}
    else:
        options |= {"maxorder": order, "max.params": 10**6}
    code = f"""set.seed({seed})
    found <- {call("utility.gen", Code("release"), Code("original"), **options)}
    with(found, cbind(pMSE, S_pMSE, SPECKS, PO50, U, if (method == "logit") df else NA_real_))"""
    # Set by set where that is possible, since synthpop returns only the last set's df.
    batches = [list(comparison.sets)] if null == "pairs" else [[table] for table in comparison.sets]
    kept = comparison.release.kept
    return np.vstack(
        [run_on_variables(code, variables, batch, kept, comparison.notes) for batch in batches]
    )
