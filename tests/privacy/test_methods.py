import pickle
import sys
from datetime import date, timedelta
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import optimize

import synthstat as ss
from synthstat import methods, privacy, risk, rules, utility
from synthstat.backends.private import graphical_model
from synthstat.backends.private.graphical_model import Estimate
from synthstat.backends.private.network import Network, spread
from synthstat.cli import main
from synthstat.methods.domain import as_domain
from synthstat.privacy import libraries
from synthstat.privacy.axes import axes_of
from synthstat.privacy.curator import Curator, Measurement

DOMAIN = {"sex": ["F", "M"], "age": (0, 99)}
DATA = pd.DataFrame({"sex": ["F", "M"] * 500, "age": np.arange(1000) % 80})
HISTOGRAM = methods.DPHistogram(epsilon=5, domain=DOMAIN)


@pytest.mark.dp
def test_a_network_equals_the_brute_force_distribution(rng):
    sizes, everything = (2, 3, 4, 2, 3), tuple(range(5))
    cliques = [(0, 1), (1, 2), (2, 3), (0, 3), (4,)]
    potentials = {c: rng.normal(size=[sizes[i] for i in c]) for c in cliques}
    joint = np.exp(sum(spread(table, c, everything) for c, table in potentials.items()))
    joint /= joint.sum()
    network = Network(sizes, potentials)
    for pair in combinations(everything, 2):
        others = tuple(set(everything) - set(pair))
        np.testing.assert_allclose(network.shares(pair), joint.sum(axis=others))
    cells = np.ravel_multi_index(network.draw(100_000, rng), sizes)
    drawn = np.bincount(cells, minlength=joint.size) / 100_000
    assert np.abs(drawn - joint.ravel()).sum() < 0.03


@pytest.mark.dp
@pytest.mark.parametrize("kind", [methods.DPHistogram, methods.MST, methods.AIM])
def test_a_chain_is_recovered_and_utility_rises_with_epsilon(kind, rng):
    a = rng.integers(4, size=3000)
    c = np.where(rng.random(3000) < 0.8, a, 0)
    data = pd.DataFrame({"a": a, "b": np.where(rng.random(3000) < 0.8, c, 3), "c": c})
    domain = dict.fromkeys(data, range(4))
    low, high = (
        utility.k_marginal(data, ss.synthesize(data, kind(epsilon=e, domain=domain))).to_frame()
        for e in (0.003, 10)
    )
    assert low["score"].item() < 975 < high["score"].item()


@pytest.mark.dp
def test_the_model_is_the_least_squares_fit_to_the_noisy_tables(rng, monkeypatch):
    """The peer solves for every cell of the whole table, by non-negative least squares."""
    sizes, cliques = (2, 3, 4), [(0,), (1,), (2,), (0, 1), (1, 2), (0, 2)]
    cells = np.indices(sizes).reshape(3, -1)
    sums = [
        np.eye(np.prod([sizes[i] for i in c]))[
            :, np.ravel_multi_index(cells[list(c)], [sizes[i] for i in c])
        ]
        for c in cliques
    ]
    truth, spreads = 1000 * rng.dirichlet(np.full(24, 0.3)), [30, 10, 20, 10, 40, 15]
    noisy = [rng.normal(a @ truth, sd) for a, sd in zip(sums, spreads, strict=True)]
    tables = [
        Measurement(counts.reshape([sizes[i] for i in c]), sd**2)
        for c, counts, sd in zip(cliques, noisy, spreads, strict=True)
    ]
    estimate = Estimate(sizes, tables[:3])
    for clique, table in zip(cliques[3:], tables[3:], strict=True):
        estimate.add(clique, table)
    monkeypatch.setattr(graphical_model, "_SETTLED", 1e-9)
    estimate.fit(2000)
    best = optimize.nnls(
        np.vstack([*(a / sd for a, sd in zip(sums, spreads, strict=True)), np.ones(24)]),
        np.hstack([*(y / sd for y, sd in zip(noisy, spreads, strict=True)), estimate.rows]),
    )[0]
    for clique, a in zip(cliques, sums, strict=True):
        np.testing.assert_allclose(estimate.counts(clique).ravel(), a @ best, atol=1.5)


@pytest.mark.dp
@pytest.mark.parametrize("kind", [methods.DPHistogram, methods.MST, methods.AIM])
def test_rows_with_gaps_count_and_complete_columns_get_none(kind):
    data = DATA.assign(age=DATA["age"].mask((DATA["sex"] == "F") & (DATA.index < 700)))
    syn = ss.synthesize(data, kind(epsilon=20, domain=DOMAIN))[0]
    assert (syn["sex"] == "F").mean() == pytest.approx(0.5, abs=0.03)
    assert syn["age"].isna().mean() == pytest.approx(0.35, abs=0.03)
    assert not syn["sex"].hasnans
    complete = {**DOMAIN, "age": {"low": 0, "high": 99, "missing": False}}
    assert ss.synthesize(data, kind(epsilon=20, domain=complete)).n == pytest.approx(650, abs=15)


@pytest.mark.dp
def test_gaps_too_few_to_show_are_filled_and_their_rows_kept():
    data = pd.DataFrame({"a": ["x", "y"] * 500, "b": [None, 1] * 500})
    curator = Curator(data, axes_of(as_domain({"a": ["x", "y"], "b": [1, 2]}), 1, {}), 1, 1e-9)
    curator.fill_gaps(1, np.array([0.2, 0.8]))
    counts = curator._count((0, 1))
    assert counts.sum(axis=1).tolist() == [500, 500, 0]
    assert counts[0, 1] == pytest.approx(400, abs=50)


@pytest.mark.dp
def test_a_drowned_histogram_is_refused_for_a_twentieth_of_its_epsilon():
    budget, data = privacy.Budget(1), pd.DataFrame(0, range(500), list("abc"))
    method = methods.DPHistogram(epsilon=1, domain=dict.fromkeys(data, range(20)), budget=budget)
    with pytest.raises(ss.SynthstatError, match=r"would drown .* 8,000 cells"):
        ss.synthesize(data, method)
    assert budget.spent.epsilon == 0.05


@pytest.mark.dp
def test_noise_in_empty_cells_does_not_pile_up():
    """Setting negative counts to 0, and no more, would put 30% of the rows in empty cells."""
    data = pd.DataFrame(0, range(1000), list("abc"))
    syn = ss.synthesize(data, methods.DPHistogram(epsilon=1, domain=dict.fromkeys(data, range(10))))
    assert (syn[0] == 0).all(axis=1).mean() > 0.8


@pytest.mark.dp
def test_aim_keeps_a_three_way_table_only_if_asked_and_allowed(rng):
    data = pd.DataFrame(rng.integers(2, size=(2000, 2)), columns=["a", "b"])
    data["odd"] = data["a"] ^ data["b"]

    def agreement(**options):
        method = methods.AIM(epsilon=5, domain=dict.fromkeys(data, range(2)), **options)
        syn = ss.synthesize(data, method)[0]
        return (syn["odd"] == syn["a"] ^ syn["b"]).mean()

    assert agreement(workload=[["a", "b", "odd"]]) > 0.95
    assert agreement(workload=3, max_cells=6) < 0.6


@pytest.mark.dp
@pytest.mark.parametrize("kind", [methods.DPHistogram, methods.MST, methods.AIM])
def test_one_column_will_do(kind):
    syn = ss.synthesize(DATA[["sex"]], kind(epsilon=5, domain={"sex": ["F", "M", "X"]}))[0]
    assert (syn["sex"] == "F").mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.dp
def test_the_histogram_has_the_cube_root_of_the_rows_as_bins():
    syn = ss.synthesize(DATA.assign(age=34), methods.DPHistogram(epsilon=900, domain=DOMAIN))
    assert sorted(syn[0]["age"].unique()) == [*range(30, 40)]
    assert syn.n == 1000


NEW_YEAR = pd.Timestamp("2020-01-01", tz="Europe/Warsaw")


@pytest.mark.dp
@pytest.mark.parametrize(
    ("extent", "value", "dtype"),
    [
        ([True, False], True, "bool"),
        ([True, False, None], None, "boolean"),
        ([1, 2, None], 2, "Int64"),
        ({"levels": [3, 1], "ordered": True}, 1, "category"),
        (["a", 1], "a", "category"),
        ({"low": 0, "high": 9, "missing": True, "bins": 10}, 7, "Int64"),
        ({"low": 0.0, "high": 100.0, "bins": [0.29, 0.3]}, 0.29, "float64"),
        ({"low": "2020-01-01", "high": "2020-01-09", "bins": 9}, date(2020, 1, 5), "datetime64[s]"),
        ((timedelta(0), timedelta(days=3)), timedelta(days=3), "timedelta64[s]"),
        ((NEW_YEAR, NEW_YEAR + timedelta(seconds=2)), NEW_YEAR, "datetime64[s, Europe/Warsaw]"),
    ],
)
def test_the_domain_decides_the_dtype(extent, value, dtype):
    method = methods.DPHistogram(epsilon=900, domain={"x": extent})
    column = ss.synthesize(pd.DataFrame({"x": [value] * 200}), method)[0]["x"]
    assert str(column.dtype) == dtype
    wanted = pd.Timestamp(value) if isinstance(value, date) else value
    assert (column.isna() if value is None else column == wanted).all()


@pytest.mark.dp
def test_codes_spikes_and_identifiers():
    data = pd.DataFrame({"id": np.arange(400) + 7000, "pay": [-8, 0, 1, 5000] * 100})
    method = methods.DPHistogram(epsilon=900, domain={"pay": {"low": 0, "high": 99, "bins": 2}})
    syn = ss.synthesize(data, method, cont_na={"pay": -8}, semicont={"pay": 0}, identifiers="id")
    assert np.histogram(syn[0]["pay"], [-8, -7, 0, 1, 50, 100])[0].tolist() == [100, 0, *[100] * 3]
    assert syn[0]["id"].tolist() == [*range(1, 401)]
    assert syn.cont_na == {"pay": (-8,)}


@pytest.mark.dp
def test_rules_hold_even_where_the_data_never_meet_them():
    method = methods.DPHistogram(epsilon=900, domain={**DOMAIN, "sex": ["F", "M", None]})
    edits = [rules.Fixed("sex", None, when="age < 18"), rules.Require("age != 30")]
    syn = ss.synthesize(DATA, method, rules=edits, m=2)
    assert rules.audit(syn, edits).passed
    assert (syn[0]["age"] < 18).mean() == pytest.approx(0.23, abs=0.04)
    old = ss.synthesize(DATA, method, rules=[rules.Require("age > 95"), edits[1]], k=50)[0]
    assert (old["age"] > 95).sum() == 50


@pytest.mark.dp
def test_sets_come_from_one_measurement():
    budget = privacy.Budget(1)
    method = methods.DPHistogram(epsilon=1, domain=DOMAIN, budget=budget)
    fitted = ss.Synthesizer(method).fit(DATA)
    first, again = fitted.sample(m=3, seed=4), fitted.sample(seed=4)
    assert first[0].equals(again[0])
    assert not first[0].equals(first[1])
    assert len(budget.to_frame()) == 1
    assert pickle.loads(pickle.dumps(first)).plan.privacy == fitted.plan.privacy
    assert str(first.plan.privacy) == "epsilon 1 and delta 0 for one row, added or removed"
    with pytest.raises(ss.SynthstatError, match="cannot honour `given`"):
        fitted.sample(given=DATA[["sex"]])
    with pytest.raises(ss.SynthstatError, match=r"at most exp\(2\)"):
        risk.bayesian(DATA, first, target="sex")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": {...: HISTOGRAM, "sex": "keep"}}, "Keeping 'sex' would void"),
        ({"method": {...: HISTOGRAM, "sex": "cart"}}, "'sex' cannot have a method apart"),
        ({"method": {"sex": HISTOGRAM}}, "given for 'sex' alone"),
        ({"method": "mst(epsilon=1)"}, "needs a `domain`"),
        ({"method": "mst(epsilon=0, domain={age: (0, 9)})"}, "`epsilon` must be"),
        ({"method": "mst(epsilon=1, delta=0, domain={age: (0, 9)})"}, "`delta` must be"),
        ({"method": "mst(epsilon=1, domain={age: (0, 9)})"}, "`domain` lacks 'sex'"),
        ({"method": "mst(epsilon=1, domain={ages: (0, 9)})"}, "Did you mean 'age'"),
        ({"method": "mst(epsilon=1, domain={age: (0, 1e30)})"}, "at most 15 digits"),
        ({"method": "mst(epsilon=1, domain={age: {low: 0, high: 9, bins: [5, 2]}})"}, "rising"),
        ({"method": "mst(epsilon=1, domain={age: (0, 9)}, budget=3)"}, "`budget` takes"),
        ({"method": "aim(epsilon=1, domain={age: (0, 9)}, workload=[age])"}, "lists of columns"),
        ({"method": "aim(epsilon=1, domain={age: (0, 9)}, workload=[[x]])"}, "names the column"),
        ({"proper": True}, "`proper`"),
        ({"weights": "age"}, "`weights`"),
        ({"strata": "sex"}, "`strata`"),
        ({"smoothing": "spline"}, "`smoothing`"),
        ({"predictors": {"age": []}}, "`predictors`"),
        ({"visit_sequence": "age"}, "`visit_sequence`"),
        ({"backend": "r"}, 'backend="r"'),
        ({"identifiers": "age"}, "both `identifiers` and `domain`"),
        ({"cont_na": {"sex": "F"}}, "gives no numbers"),
        ({"cont_na": {"age": 0.5}}, "type and precision"),
        ({"rules": rules.Combinations(["sex"])}, "which combinations occur"),
        ({"rules": rules.Require("age > 99")}, "hold in none"),
        ({"rules": rules.Fixed("age", None, when="sex == 'F'")}, "does not allow"),
        ({"rules": rules.Require("height > 1")}, "not in the table"),
        ({"k": 0}, "`k`"),
        ({"seed": -1}, "`seed`"),
    ],
)
def test_refusals_ignore_the_rows_and_spend_nothing(options, message):
    budget, messages = privacy.Budget(1), set()
    method = methods.DPHistogram(epsilon=1, domain=DOMAIN, budget=budget)
    for data in (DATA, DATA.head(0), DATA.assign(age=None)):
        with pytest.raises(ss.SynthstatError, match=message) as refusal:
            ss.synthesize(data, **{"method": method, **options})
        messages.add(str(refusal.value))
    assert len(messages) == 1
    assert budget.spent == (0, 0)


def test_a_table_too_large_for_a_histogram_is_refused():
    with pytest.raises(ss.SynthstatError, match="over 1,000,000 cells"):
        ss.Synthesizer(methods.DPHistogram(epsilon=1, domain=dict.fromkeys("abcd", range(40))))


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp.prelude", None)
    libraries.library.cache_clear()
    libraries.opendp.cache_clear()
    with pytest.raises(ss.SynthstatError, match=r'pip install "\.\[dp\]"'):
        ss.synthesize(DATA, HISTOGRAM)


def test_values_outside_the_domain_are_counted_on_request():
    data = pd.DataFrame({"sex": ["F", "f", None], "age": [120, "N", None]})
    found = privacy.outside_domain(data, DOMAIN | {"age": {"low": 0, "high": 99, "missing": True}})
    assert found.T.to_dict("list") == {"sex": [0, 1, 0], "age": [1, 1, 0]}
    strict = privacy.outside_domain(data, {"sex": {"levels": ["F", "M"], "missing": False}})
    assert strict.T.to_dict("list") == {"sex": [0, 0, 2]}


@pytest.mark.dp
def test_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("in.csv", index=False)
    method = "dphistogram(epsilon=1, domain={age: (0, 69), sex: [F, M]}, budget={epsilon: 1.5, "
    arguments = ["in.csv", "--method", method + "file: 'spent.json'})"]
    assert "120 clamped" in CliRunner().invoke(main, ["describe", *arguments]).output
    done = CliRunner().invoke(main, ["synthesize", *arguments, "-o", "out.csv"])
    assert done.exit_code == 0, done.output
    assert pd.read_csv("out.csv")["age"].max() <= 69
    again = CliRunner().invoke(main, ["synthesize", *arguments, "-o", "more.csv"])
    assert "only epsilon 0.5" in again.output
    assert not (tmp_path / "more.csv").exists()
