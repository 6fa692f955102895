import copy
import math
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import synthstat as ss
from synthstat import privacy


def test_releases_add_up_exactly_to_the_limit():
    budget = privacy.Budget(0.3, 1e-6)
    budget.spend("mst", 0.1, 1e-6)
    with pytest.raises(ss.SynthstatError, match=r"only epsilon 0\.2 and delta 0 left"):
        budget.spend("mst", 0.1, 1e-9)
    budget.spend("dphistogram", 0.2, 0)
    with pytest.raises(ss.SynthstatError, match="Nothing was measured"):
        budget.spend("dphistogram", 0.001, 0)
    assert (budget.spent, budget.remaining) == ((0.3, 1e-6), (0, 0))
    assert budget.to_frame()["method"].tolist() == ["mst", "dphistogram"]
    with pytest.raises(ss.SynthstatError, match="spent twice"):
        copy.deepcopy(budget)


def test_threads_cannot_overspend():
    budget = privacy.Budget(5)
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(budget.spend, "mst", 1, 0) for _ in range(40)]
    assert sum(attempt.exception() is None for attempt in attempts) == 5


def test_a_file_is_shared_and_guarded(tmp_path):
    file = tmp_path / "spent.json"
    one, other = privacy.Budget(1, file=file), privacy.Budget(1, file=file)
    one.spend("mst", 0.6, 0)
    with pytest.raises(ss.SynthstatError, match=r"only epsilon 0\.4"):
        other.spend("mst", 0.6, 0)
    assert list(tmp_path.iterdir()) == [file]
    with pytest.raises(ss.SynthstatError, match="same limits"):
        privacy.Budget(2, file=file)
    (lock := tmp_path / "spent.json.lock").touch()
    with pytest.raises(ss.SynthstatError, match="Another program"):
        other.spend("mst", 0.1, 0)
    assert lock.exists()
    with pytest.raises(ss.SynthstatError, match="Cannot write"):
        privacy.Budget(1, file=tmp_path / "absent" / "spent.json").spend("mst", 0.1, 0)
    file.write_text(file.read_text().replace('"epsilon": 0.6', '"epsilon": -0.6'))
    with pytest.raises(ss.SynthstatError, match="cannot be read as a budget"):
        privacy.Budget(1, file=file)


@pytest.mark.dp
def test_laplace_counts(survey):
    budget, domain = privacy.Budget(1), {"vote": ["Dole", "Clinton", None], "tv_news_days": [0, 7]}
    counts = privacy.laplace_counts(survey, epsilon=1, domain=domain, budget=budget).to_frame()
    true = ((survey["vote"] == "Dole") & (survey["tv_news_days"] == 7)).sum()
    assert abs(counts.loc[("Dole", 7), "count"] - true) < 20
    assert counts["se"].tolist() == pytest.approx([1.357] * 6, abs=1e-3)
    assert budget.remaining.epsilon == 0


@pytest.mark.dp
def test_randomised_response_with_two_coins():
    truth = pd.Series(["yes"] * 400 + ["no"] * 1600)
    result = privacy.randomised_response(truth, epsilon=math.log(3), levels=["yes", "no"])
    assert result.truthful == pytest.approx(0.75)
    assert (result.answers == truth).mean() == pytest.approx(0.75, abs=0.05)
    yes = result.to_frame().loc["yes"]
    assert yes["se"] == pytest.approx((0.75 / 2000) ** 0.5)
    assert yes["estimate"] == pytest.approx(0.2, abs=5 * yes["se"])


@pytest.mark.dp
@pytest.mark.parametrize("epsilon", [0.001, 27, 1000])
def test_an_odd_answer_is_replaced_by_a_level(epsilon):
    result = privacy.randomised_response(["?", None] * 30, epsilon=epsilon, levels=["a", "b"])
    assert set(result.answers) == {"a", "b"}
