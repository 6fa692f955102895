"""The guarantee is for one row, so a table with several rows for a person is refused."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat import methods, privacy
from synthstat.cli import main

pytestmark = pytest.mark.dp

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "pid": RNG.permutation(300) + 1,
        "name": RNG.choice(["Ann", "Bo", "Cy"], 300),
        "age": RNG.integers(18, 90, 300),
        "height": RNG.integers(1500, 2000, 300),
        "pay": RNG.integers(0, 9000, 300),
    }
)
PANEL = PEOPLE.loc[PEOPLE.index.repeat(4)].assign(year=np.tile(np.arange(2001, 2005), 300))
DOMAIN = {"age": (18, 89), "height": (1500, 2000), "pay": (0, 9000), "year": range(2001, 2005)}
SINGLE = PEOPLE.assign(year=2001)
RECIPE = """
version = 1
[input]
file = "panel.csv"
drop = ["pid"]
[output]
synthetic = "release/out.csv"
report = "report.html"
[report]
measures = ["k_marginal"]
[synthesis]
method = "mst(epsilon=1, domain={year: (2001, 2004), age: (18, 89)})"
"""


def _release(data, budget=None, **options):
    domain = {name: DOMAIN.get(name, (0, 999)) for name in data}
    domain = {n: d for n, d in domain.items() if n not in options.get("identifiers", ())}
    return ss.synthesize(data, methods.MST(epsilon=1, domain=domain, budget=budget), **options)


@pytest.mark.parametrize(
    ("data", "identifiers", "message"),
    [
        (PANEL, ["pid", "name"], "1,200 rows seem to be of 300 .* by 'pid'"),
        (PANEL.drop(columns="name"), [], "of 300 .* by 'pid'"),
        (PANEL.drop(columns="name").astype(str), [], "of 300 .* by 'pid'"),
        (PANEL.drop(columns=["pid", "name"]), [], "by the values that they share"),
        (SINGLE.iloc[[0, *range(300)]].assign(row=range(301)), ["row", "name", "pid"], "of 300"),
        (SINGLE.iloc[[0, *range(300)]].rename(columns={"pid": "x"}), ["x", "name"], "of 300"),
    ],
)
def test_repeated_people_are_refused_for_nothing_unless_asked_for(data, identifiers, message):
    budget = privacy.Budget(1, 1e-6)
    with pytest.raises(ss.SynthstatError, match=message + r".*`groups=\[\]`"):
        _release(data, budget, identifiers=identifiers)
    assert budget.to_frame().empty
    assert _release(data, budget, identifiers=identifiers, groups=[]).privacy.epsilon == 1


@pytest.mark.parametrize("dropped", [["name"], ["name", "pid"]])
def test_the_r_backend_refuses_them_too(dropped):
    data = PANEL.drop(columns=dropped)
    with pytest.raises(ss.SynthstatError, match=r"native backend.*`groups=\[\]`"):
        ss.Synthesizer(backend="r").prepare(data)
    assert ss.Synthesizer(backend="r", groups=[]).prepare(data).sizes.n == len(PANEL)


def test_strangers_may_share_a_name_or_lack_a_key():
    data = SINGLE.assign(pid=SINGLE["pid"].mask(SINGLE.index < 5))
    assert _release(data, identifiers=["pid", "name"], k=9)[0]["pid"].is_unique


@pytest.mark.parametrize("groups", ["", "groups = []"])
def test_a_recipe_sees_the_key_that_it_drops(groups, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PANEL[["pid", "year", "age"]].to_csv("panel.csv", index=False)
    (tmp_path / "recipe.toml").write_text(RECIPE + groups)
    output = " ".join(CliRunner().invoke(main, ["run", "recipe.toml"]).output.split())
    assert ("going by 'pid'" in output) == (not groups)
    assert (tmp_path / "release/out.csv").exists() == bool(groups)
