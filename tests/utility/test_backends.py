"""The native measures against synthpop's own functions."""

import pandas as pd
import pytest

import synthstat as ss
from synthstat import utility

pytestmark = pytest.mark.synthpop


@pytest.fixture(params=["simple", "proper", "partial"])
def synthesis(request, data):
    options = {
        "simple": {"k": 700},
        "proper": {"k": 1200, "m": 2, "proper": True},
        "partial": {"m": 6, "method": {"vote": "keep"}},
    }
    return ss.synthesize(data, cont_na={"income": -8}, seed=1, **options[request.param])


def agree(measure, *arguments, ignoring=(), tolerance=1e-7, near_zero=1e-9, **options):
    ours, theirs = (measure(*arguments, backend=backend, **options) for backend in ("native", "r"))
    assert type(ours) is type(theirs)
    frames = (result.to_frame().drop(columns=list(ignoring)) for result in (ours, theirs))
    pd.testing.assert_frame_equal(*frames, rtol=tolerance, atol=near_zero, check_dtype=False)
    return ours, theirs


def test_tables(data, synthesis):
    ignoring = ["S_JSD"] * (synthesis.k != synthesis.n)  # which synthpop gets wrong
    agree(utility.table, data, synthesis, ["income", "party"], ngroups=4, ignoring=ignoring)
    agree(utility.tables, data, synthesis, columns=["age", "income", "vote"], ignoring=ignoring)


def test_propensity(data, synthesis):
    columns = ["income", "tv_news_days", "age"]  # out of order, which would trip synthpop
    agree(utility.propensity, data, synthesis, columns=columns, tolerance=1e-4)
    trees = utility.propensity(
        data, synthesis, model="cart", nperms=3, columns=columns, backend="r"
    )
    assert trees.to_frame()["S_pMSE"].between(0.3, 3).all()


@pytest.mark.parametrize("population", [False, True])
@pytest.mark.parametrize(
    ("formula", "family", "tolerance"),
    [
        ("log(age) ~ vote * tv_news_days", "gaussian", 1e-7),
        ("vote ~ age + I(income / 1e4)", "binomial", 1e-4),
        ("tv_news_days ~ vote + offset(log(age))", "poisson", 1e-4),
        ("factor(tv_news_days // 3) ~ vote", "multinomial", 5e-3),
        ("education ~ vote + tv_news_days", "ordinal", 5e-3),
    ],
)
def test_fits_and_overlap(data, synthesis, formula, family, tolerance, population):
    options = {"family": family, "population": population, "tolerance": tolerance}
    options["near_zero"] = 0.01 if family == "ordinal" else tolerance  # R's optimisers stop early
    agree(ss.fit, formula, synthesis, ignoring=["p", "df"], **options)
    if family == "ordinal":  # a rare class's threshold is then off by up to 0.05 standard errors
        options["near_zero"] = 0.05
    ours, theirs = agree(utility.ci_overlap, data, synthesis, formula, **options)
    # synthpop leaves out the noise of drawing the parameters.
    expected = theirs.lack_of_fit / (1 + synthesis.proper * synthesis.k / synthesis.n)
    assert ours.lack_of_fit == pytest.approx(expected, rel=5 * tolerance, nan_ok=True)


def test_what_synthpop_lacks_is_refused(data, good):
    with pytest.raises(ss.SynthstatError, match="cannot honour `weights`"):
        utility.tables(data, good, weights="age", backend="r")
    with pytest.raises(ss.SynthstatError, match="cannot honour the family 'cox'"):
        ss.fit("Surv(age, vote) ~ party", good, family="cox", backend="r")
