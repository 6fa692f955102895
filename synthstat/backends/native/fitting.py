"""Share out the fits of a plan's steps among the workers."""

from collections.abc import Sequence
from typing import NamedTuple

from synthstat.backends.native.fitted_steps import Computed, Conditional, FittedStep, Source
from synthstat.backends.native.joint import Joint
from synthstat.core.parallel.threads import report_to
from synthstat.core.parallel.workers import Workers
from synthstat.core.seeds import stream
from synthstat.methods.base import JointMethod, Method
from synthstat.methods.traits import Role
from synthstat.plan import Step

_LEAST_ROWS = 2000  # a smaller batch of strata is not worth a task
_MOST_BATCHES = 64


class _Task(NamedTuple):
    position: int  # of the step
    strata: Sequence[int] | None  # None for all


def fit_steps(
    steps: Sequence[Step], source: Source, branch: tuple[int, ...], workers: Workers
) -> list[FittedStep]:
    """`branch` is the seed and the path of the random streams, one of which goes to each step."""

    report = (Workers() if workers.has_cluster else workers).progress

    def fit(task: _Task) -> FittedStep:
        report_to(report)
        return _fit(steps[task.position], source, (*branch, task.position), task.strata)

    batches = _batches(source) if workers.has_cluster and source.plan.strata else []
    slowest_first = [
        _Task(position, batch)
        for position, step in reversed(list(enumerate(steps)))
        for batch in (batches if batches and _is_divisible(step) else [None])
    ]
    results = workers.map(fit, slowest_first, "fit", _parts_of(source))
    by_step: dict[int, FittedStep] = {}
    for task, fitted in zip(slowest_first, results, strict=True):
        if (first := by_step.setdefault(task.position, fitted)) is not fitted:
            assert isinstance(first, Conditional) and isinstance(fitted, Conditional)
            first.extend(fitted)
    return [by_step[position] for position in range(len(steps))]


def _fit(
    step: Step, source: Source, branch: tuple[int, ...], strata: Sequence[int] | None
) -> FittedStep:
    if step.method.role is Role.COMPUTED:
        return Computed(step, source)
    if isinstance(step.method, JointMethod):
        return Joint(step, source, stream(*branch))
    return Conditional(step, source, branch, strata)


def _is_divisible(step: Step) -> bool:
    return step.stratified and isinstance(step.method, Method)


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
