"""The argument of docs/privacy.md, in pieces. The noise has no seed, so margins are wide."""

import gc
import math
import warnings
from dataclasses import replace
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import synthstat as ss
from synthstat import methods, risk, rules
from synthstat.methods.domain import as_domain
from synthstat.privacy.axes import axes_of
from synthstat.privacy.curator import Candidate, Curator, rho_for

KINDS = [methods.DPHistogram, methods.MST, methods.AIM]
DOMAIN = {"sex": ["F", "M"], "age": {"low": 0, "high": 99, "bins": 4, "missing": True}}
ORDINARY = pd.DataFrame({"sex": ["F", "M"] * 100, "age": np.arange(200) % 90})


def _with_attrs():
    data = ORDINARY.set_axis([f"secret{i}" for i in range(200)])
    data.attrs = {"synthstat": {"decimals": {"age": 3}, "missing": {"age": "secret"}}}
    return data


TABLES = {
    "ordinary": ORDINARY,
    "empty": ORDINARY.head(0),
    "one row": ORDINARY.head(1),
    "all missing": ORDINARY.assign(sex=None, age=np.nan),
    "outside": ORDINARY.assign(sex="secret", age=np.inf),
    "other dtypes": ORDINARY.astype({"age": str, "sex": pd.CategoricalDtype(["secret", "M", "F"])}),
    "nested": ORDINARY.assign(sex=[["F"]] * 200, age=[{"a": 1}, 1j, b"1", 10**400] * 50),
    "dates": ORDINARY.assign(age=pd.Timestamp("2020-01-01")),
    "arrow": pa.table({"sex": pa.array(["F", None]).dictionary_encode(), "age": [1, None]}),
    "empty arrow": pa.table(ORDINARY).slice(0, 0),
    "beyond the calendar": pa.table({"sex": ["F"], "age": pa.array([2**31 - 1], pa.date32())}),
    "attrs": _with_attrs(),
}


def _everything_but_the_values(data, method):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        syn = ss.synthesize(data, method, k=7, seed=1, rules=rules.Require("age < 90"))
    frame = syn[0]
    syn = replace(syn, notes=tuple(n for n in syn.notes if n.kind != "noisy_histogram"))
    shown = [str(w.message) for w in caught if "noise in empty cells" not in str(w.message)]
    facts = {name: value for name, value in vars(syn).items() if name not in ("frames", "n")}
    shape = list(map(repr, frame.dtypes)), frame.attrs, list(frame.index), list(frame.columns)
    return repr((facts, syn.plan.to_dict(), shape, repr(syn), shown))


@pytest.mark.dp
@pytest.mark.parametrize("kind", KINDS)
def test_only_the_values_depend_on_the_data(kind):
    """Where the domain is silent on gaps, noisy counts decide the dtype; see the next test."""
    method = kind(epsilon=1, domain=DOMAIN | {"sex": ["F", "M", None]})
    seen = {_everything_but_the_values(data, method) for data in TABLES.values()}
    assert len(seen) == 1
    assert "secret" not in seen.pop()


@pytest.mark.dp
@pytest.mark.parametrize("kind", KINDS)
def test_the_same_noisy_answers_give_the_same_release_from_any_data(kind, monkeypatch):
    """Replay one run's answers to other tables. Any other path from the data would show."""
    method, tape, answer = kind(epsilon=1, domain=DOMAIN | {"age": (0, 99)}), [], Curator._answer

    def record(self, mechanism, *rest):
        tape.append(answer(self, mechanism, *rest))
        return tape[-1]

    monkeypatch.setattr(Curator, "_answer", record)
    first = ss.synthesize(ORDINARY, method, seed=1, m=2)
    for data in TABLES.values():
        answers = iter(tape)

        def replay(self, mechanism, *rest, answers=answers):
            answer(self, mechanism, *rest)
            return next(answers)

        monkeypatch.setattr(Curator, "_answer", replay)
        again = ss.synthesize(data, method, seed=1, m=2)
        assert (again.n, again.notes) == (first.n, first.notes)
        for a, b in zip(first, again, strict=True):
            pd.testing.assert_frame_equal(a, b)


@pytest.mark.dp
@pytest.mark.parametrize("kind", KINDS)
def test_neighbours_move_each_answer_within_its_sensitivity_and_costs_add_up(kind, monkeypatch):
    """Ask a neighbour the very questions that were put to the data."""
    method, tape, answer = kind(epsilon=1, domain=DOMAIN), [], Curator._answer

    def record(self, mechanism, sensitivity, exact):
        tape.append(
            (exact, answer(self, mechanism, sensitivity, exact), mechanism.map(sensitivity))
        )
        return tape[-1][1]

    monkeypatch.setattr(Curator, "_answer", record)
    ss.synthesize(ORDINARY, method)
    granted = 1 if kind is methods.DPHistogram else rho_for(1, 1e-9)
    assert 0.9999 * granted < sum(cost for *_, cost in tape) <= granted
    steps, moved = iter(tape), []

    def compare(self, mechanism, sensitivity, exact):
        answer(self, mechanism, sensitivity, exact)
        before, noisy, _ = next(steps)
        change = np.abs(np.subtract(exact, before))
        moved.append((change.max() if isinstance(noisy, int) else change.sum()) / sensitivity)
        return noisy

    monkeypatch.setattr(Curator, "_answer", compare)
    ss.synthesize(ORDINARY.iloc[1:], method)
    assert len(moved) == len(tape)
    assert max(moved) == 1


ODD_VALUES = st.one_of(
    st.sampled_from([None, pd.NA, pd.NaT, True, 1, 1.0, "1", "1\0", "F", "F\0x", Decimal("sNaN")]),
    st.sampled_from([[1], {}, 1j, date(2001, 1, 1), "2001-01-01", np.timedelta64(1, "D"), 10**400]),
    st.floats(),
    st.integers(-5, 105),
    st.text(max_size=3),
)
EXTENTS = [["F", 1], (0, 99), (0.0, 1.0), (date(2000, 1, 1), date(2005, 1, 1))]
AXES = axes_of(as_domain(dict(enumerate(EXTENTS))), 10, {1: [-1, 5]})


@given(st.lists(ODD_VALUES, max_size=6))
def test_a_value_is_classed_without_regard_to_the_others(values):
    for axis in AXES.values():
        alone = [axis.codes(pd.Series([value], dtype=object))[0] for value in values]
        assert axis.codes(pd.Series(values, dtype=object)).tolist() == alone


@pytest.mark.parametrize(
    "dtype",
    ["int8", "Int64", "float16", "float32", str, "category", "int64[pyarrow]", "Sparse[int]"],
)
def test_a_value_is_classed_alike_in_any_dtype(dtype):
    """One odd record can change the type that a whole column is read as."""
    column = pd.Series([-1, 1, 4, 5, 6, 10, 120]).astype(dtype)
    assert AXES[1].codes(column).tolist() == [12, 0, 0, 1, 2, 3, 11]
    assert (AXES[0].codes(column) == 1).tolist() == [False, True, *[False] * 5]


@pytest.mark.dp
@pytest.mark.parametrize(("epsilon", "delta"), [(0.001, 1e-30), (1, 1e-9), (1000, 0.01), (3, 1e-5)])
def test_rho_meets_the_bound_of_canonne_kamath_and_steinke(epsilon, delta):
    rho = rho_for(epsilon, delta)

    def log_delta(log_excess):
        order = 1 + math.exp(log_excess)
        return (order - 1) * (order * rho - epsilon) + order * math.log1p(-1 / order) - log_excess

    best = optimize.minimize_scalar(log_delta, bounds=(-12, 20), method="bounded").fun
    assert best == pytest.approx(math.log(delta), abs=0.02)
    assert best <= math.log(delta) + 1e-5


@pytest.mark.dp
def test_the_noise_has_the_stated_distribution():
    axes = axes_of(as_domain({"age": (0, 9999)}), 10_000, {})
    laplace = Curator(ORDINARY.head(0), axes, 1, 0).measure((0,), 0.5)
    gaussian = Curator(ORDINARY.head(0), axes, 1, 1e-9).measure((0,), 0.01)
    assert laplace.variance == pytest.approx(stats.dlaplace(0.5).var())
    assert np.mean(laplace.counts == 0) == pytest.approx(stats.dlaplace(0.5).pmf(0), abs=0.03)
    assert laplace.counts.var() == pytest.approx(laplace.variance, rel=0.15)
    assert gaussian.counts.var() == pytest.approx(1 / (2 * 0.01), rel=0.1)


@pytest.mark.dp
def test_choices_follow_the_exponential_mechanism():
    curator = Curator(ORDINARY, axes_of(as_domain(DOMAIN), 1, {}), 1000, 1e-9)
    exact = [Candidate((i,), curator._count((i,)), weight=3) for i in range(2)]
    candidates = [exact[0]._replace(estimate=np.array([98, 100, 0])), exact[1]]
    share = np.mean([curator.select(candidates, 1 / 8) == (0,) for _ in range(1500)])
    assert share == pytest.approx(1 / (1 + math.exp(-1)), abs=0.06)  # epsilon is sqrt(8 rho) = 1


@pytest.mark.dp
def test_the_curator_stops_at_its_allowance():
    curator = Curator(ORDINARY, axes_of(as_domain(DOMAIN), 1, {}), 1, 0)
    curator.measure((0,), 0.6)
    with pytest.raises(RuntimeError, match="overspend"):
        curator.measure((1,), 0.6)


@pytest.mark.dp
@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_fixes_neither_the_noise_nor_the_size(kind):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    runs = [ss.synthesize(ORDINARY, kind(epsilon=0.2, domain=DOMAIN), seed=1) for _ in range(8)]
    assert len({run.n for run in runs}) > 1
    assert all(run.k == run.n for run in runs)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.dp
def test_nothing_holds_the_data_after_fitting():
    fitted = ss.Synthesizer(methods.DPHistogram(epsilon=1, domain=DOMAIN)).fit(ORDINARY.copy())
    gc.collect()
    assert not any(type(item) is Curator for item in gc.get_objects())
    assert not hasattr(fitted, "_intake")


@pytest.mark.dp
@pytest.mark.parametrize("kind", KINDS)
def test_the_audit_upholds_the_claim_and_catches_too_little_noise(kind, monkeypatch):
    data = pd.DataFrame({"rare": [False] * 30, "other": [False, True] * 15})
    method = kind(epsilon=0.3, domain=dict.fromkeys(data, (False, True)))
    options = {"record": {"rare": True}, "runs": 30, "confidence": 0.999, "progress": False}
    honest = risk.audit_epsilon(data, method, **options)
    assert honest.epsilon_lower <= honest.claimed == 0.3 < honest.ceiling
    assert not honest.notes

    start = Curator.__init__
    monkeypatch.setattr(
        Curator,
        "__init__",
        lambda self, data, axes, _, delta: start(self, data, axes, 1000, delta),
    )
    faulty = risk.audit_epsilon(data, method, **options)
    assert faulty.epsilon_lower > 0.3
    assert [note.kind for note in faulty.notes] == ["claim_refuted"]
