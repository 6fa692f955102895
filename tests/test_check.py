import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat.cli import main


@pytest.fixture
def trapped(rng):
    n, day = 1500, pd.Timedelta(days=1)
    born, seen = (
        pd.Timestamp(start) + rng.integers(0, days, n) * day
        for start, days in (("1950", 24_000), ("2020", 900))
    )
    born, seen = pd.Series(born), pd.Series(seen)
    age = seen.dt.year - born.dt.year - (seen.dt.strftime("%m%d") < born.dt.strftime("%m%d"))
    height, weight, district = (
        rng.integers(150, 200, n),
        rng.integers(50, 110, n),
        rng.integers(30, size=n),
    )
    rent, food, start = rng.integers(0, 900, (3, n))
    return pd.DataFrame(
        {
            "born": born, "seen": seen, "age": age, "height": height, "weight": weight,
            "bmi": (weight / (height / 100) ** 2).round(1),
            "income": np.where(rng.random(n) < 0.1, -8, rng.integers(500, 5000, n)),
            "rent": rent, "food": food, "spent": rent + food,
            "low": start, "high": start + rng.geometric(0.01, n),
            "job": np.where(age < 16, None, rng.choice(["cook", "clerk"], n)),
            "district": district.astype(str), "zone": (district % 4).astype(str),
            "email": [f"p{i}@mail.test" for i in range(n)],
        }
    )  # fmt: skip


def test_each_planted_trap_is_found_and_nothing_else(trapped):
    found = ss.check(trapped)
    assert set(found.to_frame()[["column", "kind"]].itertuples(index=False)) == {
        *(("age", "formula"), ("bmi", "formula"), ("spent", "formula"), ("high", "order")),
        *(("income", "missing code"), ("job", "skip pattern"), ("zone", "nested codes")),
        ("email", "personal"),
    }
    assert found.cont_na == {"income": [-8]} and "mail.test" not in repr(found)
    assert ss.rules.audit(trapped, found.rules).passed


def test_the_findings_can_be_passed_straight_on(trapped):
    found = ss.check(trapped)
    out = ss.synthesize(trapped, rules=found.rules, cont_na=found.cont_na, seed=1)[0]
    assert (out["bmi"] - out["weight"] / (out["height"] / 100) ** 2).abs().max() < 0.051
    assert (out["low"] <= out["high"]).all() and out.loc[out["age"] < 16, "job"].isna().all()


@pytest.mark.parametrize("rows", [40, 300, 5000])
def test_independent_columns_give_no_finding(rng, rows):
    makers = [
        lambda: rng.normal(50, 9, rows).round(1),
        lambda: rng.integers(0, rng.integers(2, 200), rows),
        lambda: rng.poisson(rng.uniform(0.1, 9), rows),
        lambda: np.where(rng.random(rows) < 0.4, np.nan, rng.lognormal(7, 1, rows).round()),
        lambda: rng.choice(["yes", "no", None], rows),
    ]
    assert not ss.check(pd.DataFrame({f"v{i}": makers[i % 5]() for i in range(40)})).findings


def test_init_switches_on_what_is_certain(trapped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trapped.to_csv("in.csv", index=False)
    run = CliRunner().invoke
    assert "bmi: formula" in run(main, ["check", "in.csv"]).output
    assert (
        run(main, ["init", "in.csv"]).exit_code == run(main, ["run", "recipe.toml"]).exit_code == 0
    )
    made = ss.read("release/synthetic.csv.json")
    assert made.cont_na["income"] == (-8,) and ss.rules.audit(made, ss.check(trapped).rules).passed
