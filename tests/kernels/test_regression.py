import numpy as np
import pytest
import statsmodels.api as sm
from scipy.sparse import csr_array
from statsmodels.miscmodels.ordinal_model import OrderedModel

from synthstat.kernels import regression

N = 3000


@pytest.fixture
def x(rng):
    return np.column_stack([np.ones(N), rng.normal(size=N), rng.random(N) < 0.3])


def fit(family, x, y):
    optimum = regression.minimise(family(csr_array(x), y, np.ones(N)))
    assert optimum.converged
    assert not optimum.separated
    return optimum.parameters


def test_binomial_and_poisson_agree_with_statsmodels(x, rng):
    yes = 1 * (x @ [0.5, 1, -1] > rng.logistic(size=N))
    counts = rng.poisson(np.exp(x @ [2, 0.5, -1]))
    assert fit(regression.Binomial, x, yes) == pytest.approx(
        sm.Logit(yes, x).fit(disp=0).params, abs=1e-3
    )
    assert fit(regression.Poisson, x, counts) == pytest.approx(
        sm.Poisson(counts, x).fit(disp=0).params, abs=1e-3
    )


def test_multinomial_agrees_with_statsmodels(x, rng):
    y = (x @ rng.normal(size=(3, 4)) + rng.gumbel(size=(N, 4))).argmax(axis=1)
    found = fit(regression.Multinomial, x, y).reshape(3, 4)
    assert found[:, 1:] - found[:, :1] == pytest.approx(
        sm.MNLogit(y, x).fit(disp=0).params, abs=5e-3
    )


def test_ordinal_agrees_with_statsmodels(x, rng):
    y = np.searchsorted([-1, 0, 2], x @ [0, 1, -1] + rng.logistic(size=N))
    model = OrderedModel(y, x[:, 1:], distr="logit")
    expected = model.fit(method="bfgs", disp=0).params
    thresholds = model.transform_threshold_params(expected)[1:-1]
    assert fit(regression.Ordinal, x, y) == pytest.approx([*expected[:2], *thresholds], abs=1e-3)


def test_posterior_draws_have_the_spread_of_the_estimates(x, rng):
    y = x @ [1, 2, 3] + rng.normal(size=N)
    ours, expected = regression.least_squares(csr_array(x), y), sm.OLS(y, x).fit()
    assert ours.coefficients == pytest.approx(expected.params)
    draws = [ours.posterior_draw(rng).coefficients for _ in range(3000)]
    assert np.cov(draws, rowvar=False) == pytest.approx(expected.cov_params(), abs=8e-5)
