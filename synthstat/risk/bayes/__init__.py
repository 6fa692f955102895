"""Bayesian attribute risk: an intruder who knows every other record and the synthesis model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from synthstat.core.crosstab import CrossTable
from synthstat.core.data.table import Table
from synthstat.core.errors import PlanError, as_names, listing, require_columns, require_whole
from synthstat.core.notes import Note
from synthstat.core.parallel.threads import parallel_map, single_threaded
from synthstat.core.seeds import seeded
from synthstat.core.types import Array, Name, Names, Rng
from synthstat.evaluation.comparison import Codes
from synthstat.evaluation.release import Synthetic
from synthstat.methods.traits import Role
from synthstat.plan import Plan, Step
from synthstat.plan.resolve_method import BY_NAME
from synthstat.privacy.guarantee import Privacy
from synthstat.risk.bayes.evidence import encode, with_guesses
from synthstat.risk.matching import Exposure, Risk
from synthstat.synthesis import Synthesis, Synthesizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from synthstat.risk.bayes.models import Part

_ROWS_AT_ONCE = 20_000
_MOST_PEOPLE, SAMPLED_PEOPLE = 200_000, 20_000
_STEPS_AT_ONCE = 10  # their evidence is kept until all are done
_LEAST_SAMPLE = 10
_TIE = 1e-9
_NAMES_ALONE = set(BY_NAME) - {"nested", "passive", "survctree"}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Bayesian(Risk):
    """A row for each number of sets released, from one to all. `records` is for all of them.

    `effective_sample_size` sums up the importance sampling, and is None if none was needed.
    """

    targets: Names
    guesses: int
    effective_sample_size: dict[str, float] | None
    _posterior: Array
    _guessed: Array  # by record and guess, a row of `_values`
    _values: pd.DataFrame

    def posterior(self, record: int) -> pd.DataFrame:
        """One record's guesses with their probabilities, the likeliest first."""
        if require_whole(record, "record", least=0) not in self._records.index:
            raise PlanError(
                f"`record` is a position in `records`, up to {self._records.index[-1]}."
            )
        record = self._records.index.get_loc(record)
        guesses = self._values.iloc[self._guessed[record]].reset_index(drop=True)
        weights = pd.DataFrame(
            {"probability": self._posterior[record], "is_true": guesses.index == 0}
        )
        likeliest_first = np.argsort(-self._posterior[record], kind="stable")
        return pd.concat([guesses, weights], axis=1).iloc[likeliest_first].reset_index(drop=True)

    def headline(self) -> str:
        return f"Bayesian risk of {listing(self.targets)}, among {self.guesses} guesses each"

    def interpretation(self) -> list[str]:
        return [
            "R is the share of records whose true value is the likeliest guess, and R_prior that "
            "share without the release. The intruder knows all other records."
        ]

    def plot(self) -> "Figure":
        """The probability that the true value gets, before and after the release."""
        from synthstat.core import plots

        picture, axes = plots.figure(7, 4)
        names = {"prior_probability": "before the release", "probability": "after it"}
        columns = [self._records[name] for name in names]
        axes.hist(
            columns,
            np.linspace(0, 1 + _TIE, 21),
            color=list(plots.COLOURS.values()),
            label=list(names.values()),
        )
        axes.set(
            xlabel="Probability of the true value",
            ylabel="Records",
            title=plots.wrapped([self.targets], 60)[0],
        )
        axes.legend()
        return picture


def bayesian(
    original: pd.DataFrame,
    synthetic: Synthetic,
    *,
    target: Name | Iterable[Name],
    prior: str | Mapping[Any, float] = "uniform",
    guesses: int = 21,
    method: object = None,
    visit_sequence: Iterable[Name] | None = None,
    predictors: Mapping[Any, Iterable[Name]] | None = None,
    draws: int = 50,
    people: int | None = None,
    cont_na: Codes = None,
    seed: int = 0,
) -> Bayesian:
    """For each record, the posterior over guesses at its `target`, which may be several columns.

    Parameters
    ----------
    prior
        "uniform", "marginal", or weights by value (by tuple for several columns; None for a gap).
    guesses
        The most to weigh. If the target has more values, the truth stands among random others.
    method, visit_sequence, predictors
        How the data were made, as for `synthesize`. They replace the plan of a `Synthesis`.
    draws
        The number of parameter draws for a regression.
    people
        The most people to attack, who are chosen at random. The default is everyone in a table of
        up to 200,000 rows, and 20,000 people in a longer one.
    """
    from synthstat.risk.bayes.models import Models

    require_whole(guesses, "guesses", least=2)
    require_whole(draws, "draws", least=2)
    exposure = Exposure(original, synthetic, cont_na)
    original = exposure.frames[0]
    targets = as_names(target, "target")
    require_columns(targets or [None], original.columns, "`target`")
    if privacy := exposure.release.privacy:
        raise _instead_of_a_posterior(privacy)
    plan = _plan(exposure, synthetic, method, visit_sequence, predictors)
    if plan.privacy:
        raise _instead_of_a_posterior(plan.privacy)
    steps = _telling_steps(plan, targets, exposure.release.kept)
    has_plan = isinstance(synthetic, Synthesis) and synthetic.plan
    if exposure.release.has_options and method is None and not has_plan:
        raise PlanError(
            "The synthesis had options that its files do not record, so a figure could understate "
            "the risk. Measure it on the `Synthesis` itself, or describe it with `method`."
        )
    _refuse_protections(exposure, steps)
    tables = encode(exposure, plan, steps, targets)
    values = CrossTable([tables[0].codes_of(name) for name in targets], len(original))
    examples = np.unique(values.cell, return_index=True)[1]
    labels = original.loc[:, list(targets)].iloc[examples].reset_index(drop=True)
    for name in exposure.stems.keys() & set(targets):
        labels[name] = exposure.stems[name][0][examples]
    if people is None:
        people = len(original) if len(original) <= _MOST_PEOPLE else SAMPLED_PEOPLE
    attacked = exposure.some_people(0, require_whole(people, "people"), seed)
    guessed = _guesses(values, attacked, guesses, seeded(seed))
    log_prior = _log_prior(prior, values, labels)[guessed]
    models = Models(exposure, plan, tables, draws, seed)

    def weigh(step: Step) -> tuple[Array, list[Array], list[Note]]:
        notes: list[Note] = []
        parts = models.parts(step, notes)
        return *_evidence(parts, tables, targets, attacked, examples[guessed]), notes

    evidence, sample_sizes = np.zeros((len(tables) - 1, *guessed.shape)), list[Array]()
    with single_threaded("scipy.linalg"):
        for start in range(0, len(steps), _STEPS_AT_ONCE):
            for found, sizes, notes in parallel_map(weigh, steps[start:][:_STEPS_AT_ONCE], 2):
                evidence += found
                sample_sizes += sizes
                exposure.notes += notes
    before = _normalised(log_prior)
    after = [_normalised(log_prior + so_far) for so_far in evidence.cumsum(axis=0)]
    records = [_by_record(before, posterior) for posterior in after]
    means = [by_record.drop(columns="rank").mean() for by_record in records]
    sample_size = _sample_size(sample_sizes, exposure.notes)
    return Bayesian(
        figures=pd.DataFrame(means, exposure.sets.rename("sets")),
        _records=records[-1].set_axis(attacked),
        notes=tuple(exposure.notes),
        targets=targets,
        guesses=guessed.shape[1],
        effective_sample_size=sample_size,
        _posterior=after[-1],
        _guessed=guessed,
        _values=labels,
    )


def _instead_of_a_posterior(privacy: Privacy) -> PlanError:
    proviso = ", but for the allowance delta" if privacy.delta > 0 else ""
    return PlanError(
        "The synthesis is differentially private, and its guarantee takes the place of this "
        "measure: whatever an intruder knows, the release multiplies the odds between two "
        f"guesses at a record by at most exp({2 * privacy.epsilon:g}){proviso}. To try an attack, "
        "use `risk.cap` or `risk.audit_epsilon`."
    )


def _plan(
    exposure: Exposure, synthetic: Synthetic, method: object, visit_sequence: Any, predictors: Any
) -> Plan:
    is_described = any(option is not None for option in (method, visit_sequence, predictors))
    if isinstance(synthetic, Synthesis) and synthetic.plan and not is_described:
        return synthetic.plan
    original = exposure.frames[0]
    shared = [name for name in original if name in exposure.frames[1]]
    stored = synthetic.methods if isinstance(synthetic, Synthesis) else {}
    if method is None and (made := {n: m for n, m in stored.items() if n in shared}):
        method = {name: m for name, m in made.items() if m in _NAMES_ALONE}
        visit_sequence = list(made) if visit_sequence is None else visit_sequence
        message = "The stored methods are taken to have had their defaults."
        exposure.note(None, "method_assumed", message)
    elif method is None:
        message = (
            'The synthesis is taken to be "cart", which reuses real values. '
            "If it was not, give its `method`."
        )
        exposure.note(None, "method_assumed", message)
        method = "cart"
    by_column = dict(method) if isinstance(method, Mapping) else {...: method}
    by_column |= dict.fromkeys(exposure.release.kept, "keep")
    cont_na = {name: codes for name, codes in exposure.release.cont_na.items() if name in shared}
    synthesizer = Synthesizer(
        by_column, visit_sequence=visit_sequence, predictors=predictors, cont_na=cont_na
    )
    plan = synthesizer.prepare(original[shared]).plan
    if exposure.release.balanced and not any(step.method.traits.is_balanced for step in plan.steps):
        raise PlanError(
            "The release has balanced draws, so take the risk to be 1 against an intruder who "
            "knows all other records. If only some columns have them, say which in `method`."
        )
    return plan


def _telling_steps(plan: Plan, targets: Names, kept: Names) -> list[Step]:
    require_columns(targets, plan.kinds, "`target`")
    for name in targets:
        if name in kept:
            raise PlanError(
                f"{name!r} is kept, so whoever finds a person's row has it. See `risk.match_risk`."
            )
        if name in plan.with_role(Role.IDENTIFIER, Role.COMPUTED, Role.WEIGHT):
            raise PlanError(
                f"{name!r} is an identifier or is computed, and has no model. Target its inputs."
            )
    modelled = (step for step in plan.steps if step.method.role is Role.MODELLED)
    telling = [
        s
        for s in modelled
        if set(targets) & {*s.columns, *s.predictors, *(plan.strata if s.stratified else ())}
    ]
    for step in telling:
        if cause := step.method.traits.reveals:
            raise PlanError(
                f"Take the risk of {listing(targets)} to be 1 against an intruder who knows all "
                f"other records: {step.method.name!r} {cause}. For a weaker one, use `risk.cap`."
            )
    return telling


def _refuse_protections(exposure: Exposure, steps: Sequence[Step]) -> None:
    used = {name for step in steps for name in (*step.columns, *step.predictors)}
    if changed := [name for name in exposure.release.protected if name in used]:
        raise PlanError(
            f"{listing(changed)} were changed after the synthesis, which the attack cannot model. "
            "Measure the risk before that change: it is an upper bound."
        )


def _guesses(values: CrossTable, people: Array, most: int, rng: Rng) -> Array:
    """For each record, the numbers of the values to weigh; the true one is first."""
    count, size = len(values.counts), len(people)
    if count <= most:
        shifts = np.tile(np.arange(count), (size, 1))
    else:
        shifts = np.array(
            [[0, *(1 + rng.choice(count - 1, most - 1, replace=False))] for _ in range(size)]
        )
    return (values.cell[people, None] + shifts) % count


def _log_prior(prior: str | Mapping[Any, float], values: CrossTable, labels: pd.DataFrame) -> Array:
    if isinstance(prior, str) and prior in ("uniform", "marginal"):
        return np.log(values.counts) * (prior == "marginal")
    if not isinstance(prior, Mapping):
        raise PlanError(
            f'`prior` must be "uniform", "marginal" or weights by value, not {prior!r}.'
        )
    keys = [tuple(None if pd.isna(v) else v for v in row) for row in labels.itertuples(index=False)]
    given = pd.Series([prior.get(key if len(key) > 1 else key[0]) for key in keys], dtype=object)
    weights = pd.to_numeric(given, errors="coerce").to_numpy(float)
    if not (is_usable := np.isfinite(weights) & (weights > 0)).all():
        raise PlanError(
            f"`prior` lacks a positive weight for {(~is_usable).sum()} values. Add them."
        )
    return np.log(weights)


def _evidence(
    parts: Iterable["Part"], tables: Sequence[Table], targets: Names, people: Array, donors: Array
) -> tuple[Array, list[Array]]:
    """Give log likelihoods by set, record and guess, and any effective sample sizes.

    Each part is let go before the next is made, since it is about as large as a column.
    """
    size, guesses = donors.shape
    found, sample_sizes = np.zeros((len(tables) - 1, size, guesses)), list[Array]()
    batch = max(1, _ROWS_AT_ONCE // guesses)
    for part in parts:
        for start in range(0, size, batch):
            some = slice(start, start + batch)
            owners = people[some].repeat(guesses)
            guessed = with_guesses(tables[0], owners, targets, donors[some].ravel())
            found[:, some] += part.log_likelihoods(guessed, owners).reshape(len(found), -1, guesses)
        sample_sizes += getattr(part.evidence, "sample_sizes", ())
    return found, sample_sizes


def _by_record(prior: Array, posterior: Array) -> pd.DataFrame:
    figures = {
        "R": _success(posterior),
        "R_prior": _success(prior),
        "probability": posterior[:, 0],
        "prior_probability": prior[:, 0],
        "rank": 1 + (posterior > posterior[:, :1] * (1 + _TIE)).sum(axis=1),
    }
    return pd.DataFrame(figures)


def _normalised(logs: Array) -> Array:
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _success(probabilities: Array) -> Array:
    """1 if the truth is the likeliest guess. Among ties the intruder picks at random."""
    is_best = probabilities >= probabilities.max(axis=1, keepdims=True) * (1 - _TIE)
    return is_best[:, 0] / is_best.sum(axis=1)


def _sample_size(sizes: Sequence[Array], notes: list[Note]) -> dict[str, float] | None:
    if not sizes:
        return None
    pooled = np.concatenate(sizes)
    if (thin := np.mean(pooled < _LEAST_SAMPLE)) > 0.05:
        message = (
            f"For {thin:.0%} of guesses, fewer than {_LEAST_SAMPLE} draws count. Raise `draws`."
        )
        notes.append(Note(None, "few_draws", message))
    return {"least": float(pooled.min()), "median": float(np.median(pooled))}
