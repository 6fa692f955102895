"""The guarantee travels with a release, and nothing that follows may void it unseen."""

import json

import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat import risk, sdc
from synthstat.cli import main

STATED = {"epsilon": 0.5, "delta": 0.0, "unit": "one row, added or removed"}
RECIPE = """
version = 1
[input]
file = "in.csv"
[output]
synthetic = "release/out.csv"
report = "report.html"
[report]
measures = ["k_marginal"]
[synthesis]
method = "dphistogram(epsilon=0.5, domain={age: (18, 99), vote: [Clinton, Dole]})"
"""


@pytest.fixture
def data(survey):
    return survey[["age", "vote"]]


@pytest.fixture
def private(data):
    return ss.Synthesis.from_frames(data.iloc[::2], n=950, privacy=STATED)


def test_the_guarantee_is_shown_and_stored(private, data, tmp_path):
    ss.write(sdc.top_code(private, "age", at=80), tmp_path / "out.csv")
    described = json.loads((tmp_path / "out.csv.json").read_text())
    assert described["privacy"] == STATED and "'n' is a noisy estimate" in described["statement"]
    restored = ss.read(tmp_path / "out.csv.json")
    assert "epsilon 0.5 and delta 0 for one row" in repr(restored)
    assert "privacy_noise" in [note.kind for note in ss.fit("age ~ vote", restored).notes]
    with pytest.raises(ss.SynthstatError, match=r"at most exp\(1\)"):
        risk.bayesian(data, restored, target="vote")


def test_protections_may_not_consult_the_original(private, data):
    for protect in (
        lambda: sdc.remove_replicated_uniques(data, private),
        lambda: sdc.smooth(private, "age", original=data),
        lambda: sdc.pool_levels(private, "vote", min_count=5, original=data),
    ):
        with pytest.raises(ss.SynthstatError, match="void the guarantee"):
            protect()


@pytest.mark.parametrize(
    ("more", "outcome"),
    [
        ("holdout = 0.2\n", "would void"),
        ('[[protections]]\nuse = "top_code"\ncolumns = "age"\nat = 80\n', "would void"),
        pytest.param(
            '[[protections]]\nuse = "smooth"\ncolumns = "age"\n',
            "differentially private with epsilon 0.5",
            marks=pytest.mark.dp,
        ),
    ],
)
def test_recipes(data, more, outcome, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.to_csv("in.csv", index=False)
    (tmp_path / "recipe.toml").write_text(RECIPE + more)
    assert outcome in " ".join(CliRunner().invoke(main, ["run", "recipe.toml"]).output.split())
