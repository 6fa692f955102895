import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import synthstat as ss
from synthstat.methods import IPSO
from synthstat.methods.joint.ipso import algebra

Y, X = ["income", "tax"], ["age", "region"]


def table(rng, n=300):
    age, region = rng.uniform(20, 70, n), rng.choice(list("abc"), n)
    income = 30 * age + 200 * (region == "a") + rng.gamma(2, 300, n)
    tax = 0.2 * income + rng.normal(0, 80, n)
    job = np.where(income > np.median(income), "office", "shop")
    return pd.DataFrame({"job": job, "income": income, "tax": tax, "age": age, "region": region})


@pytest.fixture
def data(rng):
    return table(rng)


def with_kept_x(data, seed=1, rules=None, **options):
    method = {...: IPSO(Y, X, **options), **dict.fromkeys(X, "keep")}
    return ss.synthesize(data, method, seed=seed, rules=rules)


def regression(frame, y=Y, x=X):
    frame = frame.dropna(subset=[*y, *x])
    design = np.column_stack([np.ones(len(frame)), pd.get_dummies(frame[x], drop_first=True)])
    coefficients = np.linalg.lstsq(design.astype(float), frame[y].to_numpy(float))[0]
    residuals = frame[y].to_numpy(float) - design.astype(float) @ coefficients
    return coefficients, residuals.T @ residuals / (len(frame) - design.shape[1]), residuals


def same(found, expected):
    return np.abs(np.asarray(found) - np.asarray(expected)).max() <= 1e-10 * np.abs(expected).max(
        axis=None
    )


def text(syn):
    return " ".join(note.message for note in syn.notes)


@settings(max_examples=30)
@given(
    st.integers(0, 10**6), st.integers(20, 200), st.integers(1, 4), st.integers(0, 3), st.booleans()
)
def test_variant_c_keeps_means_covariances_and_coefficients(seed, n, n_y, n_x, keep):
    rng = np.random.default_rng(seed)
    width = n_y + n_x
    values = rng.exponential(size=(n, width)) @ rng.normal(size=(width, width))
    data = pd.DataFrame((values + 5) * 10.0 ** rng.integers(-3, 6, width)).add_prefix("v")
    y, x = list(data)[:n_y], list(data)[n_y:]
    out = ss.synthesize(data, {...: IPSO(y, x), **dict.fromkeys(x * keep, "keep")}, seed=seed)[0]
    real, made = ((frame - data.mean()) / data.std() for frame in (data, out))
    assert np.abs(made.mean()).max() < 1e-10
    assert same(made.cov(), real.cov())
    assert not x or same(regression(made, y, x)[0], regression(real, y, x)[0])
    assert not np.isin(out[y], data[y]).any()


def test_x_is_copied_only_if_kept(data):
    syn = ss.synthesize(data, IPSO(Y, X), seed=1)
    assert syn.kept == () and not syn[0]["age"].isin(data["age"]).any()
    assert (syn[0]["region"] == data["region"]).mean() < 0.5
    assert all(map(same, regression(syn[0])[:2], regression(data)[:2]))
    assert syn.plan.visit_sequence[-1] == "job"
    assert syn[0].groupby("job")["income"].mean().diff().iloc[1] < -500


def test_the_interval_overlap_is_one(data):
    overlap = ss.utility.ci_overlap(data, with_kept_x(data), "income ~ age + region").to_frame()
    np.testing.assert_allclose(overlap["overlap"], 1, atol=1e-9)


@pytest.mark.parametrize(("variant", "kept"), [("A", 0), ("B", 1), ("C", 2)])
def test_each_variant_keeps_more(data, variant, kept):
    syn = with_kept_x(data, variant=variant)
    found, real = regression(syn[0]), regression(data)
    assert [same(found[i], real[i]) for i in (0, 1)] == [kept > 0, kept > 1]
    np.testing.assert_allclose(found[1], real[1], rtol=0.35)
    claims = ["nothing.", "means, coefficients.", "means, covariances, coefficients, residual"]
    assert f"exactly: {claims[kept]}" in text(syn)


def test_the_core_matches_gram_schmidt_on_a_rank_deficient_x(rng):
    x = np.column_stack([np.ones(30), rng.normal(size=30)])
    noise = rng.normal(size=(30, 2))
    basis = []
    for column in np.hstack([x, noise]).T:
        rest = column - sum(b * (b @ column) for b in basis)
        basis.append(rest / np.linalg.norm(rest))
    span = algebra.Span(csr_array(np.column_stack([x, x @ [2, 3], np.zeros(30)])))
    assert span.freedom == 28 and same(algebra.fresh(span, noise), np.array(basis[2:]).T)
    assert same(span.leverages(), np.diag(x @ np.linalg.pinv(x)))


@pytest.mark.parametrize("options", [{}, {"similarity": 0.5}, {"comp_corr": 0.5}, {"romm": 0.1}])
def test_an_identity_among_y_holds(data, options):
    data = data.assign(net=data["income"] - data["tax"], other=data["age"] ** 2)
    data = data[["income", "tax", "net", "other"]]
    out = ss.synthesize(data, IPSO(**options), seed=1)[0]
    assert same(out["net"], out["income"] - out["tax"]) and same(out.cov(), data.cov())
    assert abs(out["income"].corr(data["income"])) < 0.2  # the order of the rows tells nothing


def residual_links(data, syn):
    old, new = regression(data)[2], regression(syn[0])[2]
    assert all(map(same, regression(syn[0])[:2], regression(data)[:2]))
    return [np.corrcoef(old[:, j], new[:, j])[0, 1] for j in (0, 1)]


def test_hybrids_have_the_chosen_likeness(data):
    chosen = with_kept_x(data, similarity={"income": 0.8, "tax": 0.6})
    np.testing.assert_allclose(residual_links(data, chosen), [0.8, 0.6])
    np.testing.assert_allclose(residual_links(data, with_kept_x(data, comp_corr=0.7)), 0.7)
    expected = (1 + 0.05**2 * 296) ** -0.5
    np.testing.assert_allclose(residual_links(data, with_kept_x(data, romm=0.05)), expected, 0.1)
    with pytest.raises(ss.SynthstatError, match="too closely correlated"):
        with_kept_x(data, similarity={"income": 0.99})


def test_clusters_are_exact_within_and_follow_the_shape(data):
    method = {...: IPSO(Y, "age", clusters="region"), **dict.fromkeys(X, "keep")}
    out = ss.synthesize(data, method, seed=1)[0]
    assert same(*(frame.groupby("region")[[*Y, "age"]].cov() for frame in (out, data)))
    plain, small = (
        ss.synthesize(data[["tax"]] ** 3, IPSO(clusters=c), seed=1)[0] for c in (None, 10)
    )
    assert same(small.var(), (data[["tax"]] ** 3).var())
    assert abs(plain["tax"].skew()) < 0.5 and small["tax"].skew() > 1


def test_another_k_keeps_the_moments(data):
    out = ss.synthesize(data[Y], "ipso", k=77, seed=1)[0]
    assert len(out) == 77 and same(out.mean(), data[Y].mean()) and same(out.cov(), data[Y].cov())


def test_gaps_are_redrawn_and_the_complete_rows_are_exact(data):
    data.loc[:39, "income"], data.loc[30:59, "age"] = np.nan, np.nan
    syn = with_kept_x(data)
    assert all(map(same, regression(syn[0])[:2], regression(data)[:2]))
    assert 20 < syn[0]["income"].isna().sum() < 60 and syn[0]["income"][:40].notna().any()
    assert "among the rows without gaps" in text(syn)


def test_rows_with_a_gap_keep_their_own_distribution(data):
    data["income"] = data["income"].mask(data["age"] < 30)
    syn = ss.synthesize(data[["age", "income"]], "ipso", seed=1)
    by_gap = [
        frame.groupby(frame["income"].isna())["age"].agg(["mean", "var"])
        for frame in (syn[0], data)
    ]
    assert same(*by_gap) and "Means over all rows are exact" in text(syn)


def test_values_that_a_cluster_repeats_are_counted(data):
    data["tax"] = (data["age"] // 25).astype(float)
    method = {...: IPSO(["tax"], clusters=20), "region": "keep"}
    assert "of the rows keep their real values of 'tax'" in text(
        ss.synthesize(data, method, seed=1)
    )


def test_integers_keep_their_total_or_become_floats(data):
    data[Y] = data[Y].round().astype(int)
    syn = with_kept_x(data)
    assert syn[0][Y].sum().equals(data[Y].sum()) and "exactly: means." in text(syn)
    assert same(with_kept_x(data, as_float=True)[0][Y].cov(), data[Y].cov())


def test_bounds_hold_with_exactness(data):
    low = data["income"].min()
    assert with_kept_x(data)[0]["income"].min() < low
    out = with_kept_x(data, bounds={"income": (low, None)})[0]
    assert out["income"].min() >= low and same(out[Y].cov(), data[Y].cov())


def test_a_rule_holds_and_the_note_admits_the_cost(data):
    syn = with_kept_x(data, rules=[ss.rules.Require("income > 1200")])
    assert syn[0]["income"].min() > 1200 and "exactly: nothing" in text(syn)


def test_leverage_is_flagged(data):
    assert "Leverage" not in text(with_kept_x(data))
    data.loc[17, "region"] = "z"
    assert "1 record(s), at the positions 17 from 0" in text(with_kept_x(data))


def test_exact_floats_survive_a_csv_file(data, tmp_path):
    data.round(2).to_csv(tmp_path / "in.csv", index=False, float_format="%.2f")
    read = ss.read(tmp_path / "in.csv")
    ss.write(with_kept_x(read), tmp_path / "out.csv")
    assert same(pd.read_csv(tmp_path / "out.csv")[Y].cov(), read[Y].cov())


def test_bayesian_risk_does_not_read_as_low(data):
    with pytest.raises(ss.SynthstatError, match="risk of 'income' to be 1"):
        ss.risk.bayesian(data, with_kept_x(data), target="income")


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda d: with_kept_x(d[:6]), "residual degrees of freedom"),
        (lambda d: with_kept_x(d, clusters=4), "rows in a cluster"),
        (lambda d: with_kept_x(d.assign(tax=2 * d["age"])), "determines 'tax'"),
        (lambda d: with_kept_x(d.assign(tax=(d["age"] * 1.2345).round(2))), "determines 'tax'"),
        (
            lambda d: with_kept_x(d.assign(tax=d["age"], age=d["age"].mask(d.index < 30))),
            "determines",
        ),
        (lambda d: ss.synthesize(d[Y], IPSO(romm=1e-5)), "so small a `romm`"),
        (
            lambda d: with_kept_x(d, rules=[ss.rules.Fixed("tax", 0, when="age < 25")]),
            "`Fixed` rule",
        ),
        (lambda d: ss.synthesize(d, IPSO(["job"])), "needs numbers"),
        (lambda d: ss.synthesize(d, IPSO(["incom"])), "Did you mean 'income'"),
        (lambda d: ss.synthesize(d, IPSO(Y, X, romm=1)), 'the method "keep"'),
        (lambda d: ss.synthesize(d[Y], IPSO(romm=1), k=10), "original's rows"),
        (lambda d: ss.synthesize(d, {...: IPSO(Y), "tax": "keep"}), "'tax' in `y`"),
        (lambda d: ss.synthesize(d, "ipso", proper=True), "exact and `proper`"),
        (lambda d: IPSO(Y, similarity=1), "from 0 to 0.9999"),
        (lambda d: IPSO(Y, Y), "in `y` and in `x`"),
    ],
)
def test_refusals(data, run, message):
    with pytest.raises(ss.SynthstatError, match=message):
        run(data)
