"""Share out the fits of a plan's steps among the workers."""

from collections.abc import Sequence
from typing import NamedTuple

from synthstat import methods
from synthstat.backends.native.fitted_steps import Computed, Conditional, Maker, Source
from synthstat.backends.native.joint import ExactJoint, Joint
from synthstat.core.parallel.threads import stream
from synthstat.core.parallel.workers import Workers
from synthstat.core.types import Rng
from synthstat.methods.base import JointMethod
from synthstat.plan import Step

# A step's strata share one random stream, so they can be fitted apart only by methods whose `fit`
# leaves nothing to chance. A subclass of these may.
_DETERMINED = (
    *(methods.Cart, methods.Ctree, methods.Guarded),
    *(methods.Norm, methods.Normrank, methods.Lognorm, methods.Sqrtnorm, methods.Cubertnorm),
    *(methods.Logreg, methods.Polr, methods.Polyreg, methods.Poisson),
)
_LEAST_ROWS = 2000  # a smaller batch of strata is not worth a task
_MOST_BATCHES = 64


class _Task(NamedTuple):
    position: int  # of the step
    strata: Sequence[int] | None  # None for all


def fit_steps(
    steps: Sequence[Step], source: Source, branch: tuple[int, ...], workers: Workers
) -> list[Maker]:
    """`branch` is the seed and the path of the random streams, one of which goes to each step."""

    def fit(task: _Task) -> Maker:
        return _fit(steps[task.position], source, stream(*branch, task.position), task.strata)

    batches = _batches(source) if workers.has_cluster and source.plan.strata else []
    slowest_first = [
        _Task(position, batch)
        for position, step in reversed(list(enumerate(steps)))
        for batch in (batches if batches and _is_divisible(step, source) else [None])
    ]
    fitted = workers.map(fit, slowest_first, "fit", _parts_of(source))
    makers: dict[int, Maker] = {}
    for task, maker in zip(slowest_first, fitted, strict=True):
        if (first := makers.setdefault(task.position, maker)) is not maker:
            assert isinstance(first, Conditional) and isinstance(maker, Conditional)
            first.extend(maker)
    return [makers[position] for position in range(len(steps))]


def _fit(step: Step, source: Source, rng: Rng, strata: Sequence[int] | None) -> Maker:
    if isinstance(step.method, methods.Passive):
        return Computed(step, source)
    if isinstance(step.method, methods.IPSO):
        return ExactJoint(step, source, rng)
    if isinstance(step.method, JointMethod):
        return Joint(step, source, rng)
    return Conditional(step, source, rng, strata)


def _is_divisible(step: Step, source: Source) -> bool:
    is_weighted_by_resampling = source.weights is not None and not step.method._takes_weights
    is_resampled = source.plan.proper or is_weighted_by_resampling
    return step.stratified and type(step.method) in _DETERMINED and not is_resampled


def _batches(source: Source) -> list[list[int]]:
    """Runs of strata, each of which but the last has enough rows."""
    enough = max(_LEAST_ROWS, source.original.size / _MOST_BATCHES)
    batches, rows = list[list[int]](), 0
    for stratum, size in enumerate(map(len, source.rows_by_stratum)):
        if not batches or rows >= enough:
            batches.append([])
            rows = 0
        batches[-1].append(stratum)
        rows += size
    return batches


def _parts_of(source: Source) -> list[object]:
    """What every fitted model refers to."""
    original, columns = source.original, list(source.original.columns.values())
    parts = [source, source.plan, source.strata, source.weights, original, original.codes]
    return [part for part in (*parts, *columns, *(c.codec for c in columns)) if part is not None]
