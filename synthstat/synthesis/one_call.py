"""Plan, fit and draw in one call."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from synthstat.backends.sizes import require_room_to_draw, rows_to_draw
from synthstat.core.errors import (
    require_whole,
)
from synthstat.core.types import Name, Progress
from synthstat.plan import Weights
from synthstat.plan.intake import take_in
from synthstat.result import Synthesis
from synthstat.rules import Rule
from synthstat.synthesis.synthesizer import Synthesizer


def synthesize(
    data: pd.DataFrame,
    method: object = "cart",
    *,
    m: int = 1,
    k: int | None = None,
    seed: int | None = None,
    proper: bool = False,
    visit_sequence: Iterable[Name] | None = None,
    predictors: Mapping[Any, Iterable[Name]] | None = None,
    cont_na: Mapping[Any, object] | None = None,
    semicont: Mapping[Any, object] | None = None,
    smoothing: str | Mapping[Any, str] | None = None,
    rules: Iterable[Rule] | None = None,
    strata: Iterable[Name] | None = None,
    minstratumsize: int | None = None,
    weights: Name | Weights = None,
    identifiers: Iterable[Name] | None = None,
    backend: str = "native",
    n_jobs: int | None = None,
    progress: Progress | None = None,
    timeout: float | None = None,
    cluster: object = None,
) -> Synthesis:
    """Make `m` synthetic versions of a table, each column drawn given those before it.

    Parameters
    ----------
    method
        A name such as "cart" or "parametric", an object from `synthstat.methods`, a scikit-learn
        estimator, or a dictionary of these by column, in which the key `...` stands for all other
        columns; without it they get "cart". A column is copied only if its method is "keep".
    m, k
        The number of sets, and the rows in each; by default as many as in `data`, which a
        differentially private method estimates.
    seed
        Decides the output, except for privacy noise. Without one, one is chosen and recorded.
    proper
        Draw each set's models from their posterior, instead of using the best fit.
    visit_sequence
        The columns to make first, in order. The others follow in the order of the table.
    predictors
        By column, the earlier columns that its model may use; by default all of them.
    cont_na, semicont
        By numeric column, codes that mean missing (such as -8), and spikes (such as 0).
    smoothing
        "spline", "density", "rmean" or "rare", for all numeric columns or by column.
    rules
        Objects from `synthstat.rules`, which hold in every synthetic row.
    strata, minstratumsize
        Columns within whose groups the others are modelled apart, and the size below which groups
        are pooled; by default 10 and a further 10 for each column.
    weights
        The column of survey weights, or a `Weights` that also says how to treat it.
    identifiers
        The columns that get fresh values. By default they are guessed; `[]` means none.
    backend
        "native", or "r" for R's synthpop.
    n_jobs
        The number of threads; by default one for each core. It never changes the output.
    progress
        Called with the stage ("fit" or "draw"), the parts done, and the parts in all.
    timeout
        For the R backend, the seconds after which a call is stopped.
    cluster
        A `dask.distributed.Client`, or a scheduler's address, to do the work. The confidential
        data then travel there. It never changes the output.
    """
    synthesizer = Synthesizer(
        method,
        proper=proper,
        visit_sequence=visit_sequence,
        predictors=predictors,
        cont_na=cont_na,
        semicont=semicont,
        smoothing=smoothing,
        rules=rules,
        strata=strata,
        minstratumsize=minstratumsize,
        weights=weights,
        identifiers=identifiers,
        backend=backend,
        n_jobs=n_jobs,
        progress=progress,
        timeout=timeout,
        cluster=cluster,
    )
    require_whole(m, "m")
    # Refuse a bad size before the fitting, which takes time and may spend a budget.
    if synthesizer._private:
        k = None if k is None else require_whole(k, "k")
        synthesizer._private.require_room(k or 0, m)
        return synthesizer.fit(data, seed=seed).sample(k=k, m=m)
    intake = take_in(data, synthesizer._settings)
    prepared = synthesizer._plan_for(intake.data)
    rows = rows_to_draw(prepared, intake.n, k)
    require_room_to_draw(rows, m, len(prepared.header), intake.data)
    return synthesizer._fit(intake, prepared, seed).sample(k=k, m=m)
