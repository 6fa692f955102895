import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import synthstat as ss
from synthstat import methods, privacy, risk

COINS = pd.DataFrame({"rare": [0] * 20, "other": [0, 1] * 10})


def copier(data, k, seed):
    return data.sample(k, replace=True, random_state=seed)


@pytest.fixture
def people(survey):
    return survey[["age", "education", "party", "tv_news_days"]].head(150)


def _score(data, method, **options):
    return risk.empirical_dp(data, method, rows=6, progress=False, **options)


def test_a_copier_scores_below_cart_and_ignoring_the_data_scores_best(people):
    copied, cart = _score(people, copier), _score(people, "cart")
    blind = _score(people, lambda data, k, seed: copier(people, k, seed))
    assert copied.score < 0.1 < 0.2 < cart.score < 0.75 < min(blind.score, copied.baseline)
    worst = copied.records.sort_values("score").iloc[0]
    assert (worst["with"], worst["without"]) == (pytest.approx(1, abs=0.15), 0)
    assert "not an epsilon" in repr(cart)
    assert "records" not in json.loads(json.dumps(cart.to_dict()))


@pytest.mark.dp
def test_cart_scores_no_higher_than_a_private_method(people):
    domain = {"age": (18, 99), "tv_news_days": range(8)}
    domain |= {name: people[name].cat.categories for name in ("education", "party")}
    budget = privacy.Budget(1, 1e-6)
    private = _score(people, methods.MST(epsilon=1, domain=domain, budget=budget))
    assert private.score >= _score(people, "cart").score
    assert budget.spent.epsilon == 0
    assert [note.kind for note in private.notes] == ["budget_not_charged"]


def test_outliers_are_left_out_and_threads_change_nothing(people):
    people, steps = people.assign(age=people["age"].mask(people.index == 77, 140)), []
    one = _score(people, copier, n_jobs=1, k=500)
    two = risk.empirical_dp(people, copier, rows=6, k=500, progress=lambda *s: steps.append(s))
    assert 77 in one.records.index
    assert one.records.equals(two.records)
    assert steps[-1] == ("fit", 15, 15)
    assert [note.kind for note in one.notes] == ["few_rows_drawn"]


def _tells(epsilon):
    """Randomised response on whether the record is there, so that epsilon is known exactly."""

    def method(data, k, seed):
        is_true = np.random.default_rng(seed).random() < 1 / (1 + np.exp(-epsilon))
        return COINS.head(1).assign(rare=int(data["rare"].any() == is_true))

    return method


def test_the_audit_comes_close_to_a_known_epsilon_from_below():
    found = risk.audit_epsilon(COINS, _tells(1.5), record={"rare": 1}, runs=300, progress=False)
    assert 0.9 < found.epsilon_lower < 1.5
    rates = found.to_frame().iloc[0][["true_positive_rate", "false_positive_rate"]]
    hit, error = (stats.binomtest(round(210 * rate), 210).proportion_ci() for rate in rates)
    either = [np.log(hit.low / error.high), np.log((1 - error.high) / (1 - hit.low))]
    assert min(abs(found.epsilon_lower - bound) for bound in either) < 1e-6


def test_the_audit_at_both_extremes():
    options = {"record": {"rare": 1}, "runs": 40, "progress": False}
    assert risk.audit_epsilon(COINS, _tells(0), **options).epsilon_lower == 0
    exposed = risk.audit_epsilon(COINS, _tells(99), **options)
    limit = 0.025 ** (1 / 28)
    assert exposed.epsilon_lower == exposed.ceiling == pytest.approx(np.log(limit / (1 - limit)))
    assert risk.audit_epsilon(COINS, "sample", **options).epsilon_lower > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": {"rare": "keep"}}, "partial synthesis"),
        ({"method": "cart", "options": {"colour": 1}}, "keywords"),
        ({"method": copier, "options": {"proper": True}}, "a function cannot"),
        ({"method": lambda data, k, seed: data[["rare"]]}, "lacks 'other'"),
        ({"method": copier, "record": {"rare": "x"}}, "cannot hold"),
        ({"method": copier, "record": {"rare": None}}, "cannot hold"),
        ({"method": copier, "runs": 3}, "`runs`"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ss.SynthstatError, match=message):
        risk.audit_epsilon(COINS, progress=False, **options)
