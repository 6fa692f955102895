import hashlib
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat.cli import main
from synthstat.core.toml import as_toml


@pytest.fixture
def cook(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey.to_csv("in.csv", index=False)

    def run(*changes):
        recipe = {
            "input": {"file": "in.csv"},
            "synthesis": {"seed": 1},
            "report": {
                "purpose": "<b>Tests</b>",
                "measures": ["copies", "membership", "tables", "extremes"],
            },
            "output": {"synthetic": "release/s.csv", "report": "private/report.html"},
        }
        for section, options in (item for text in changes for item in tomllib.loads(text).items()):
            recipe[section] = (
                options if isinstance(options, list) else recipe.get(section, {}) | options
            )
        Path("r.toml").write_text("\n".join(f"{key} = {as_toml(v)}" for key, v in recipe.items()))
        done = CliRunner().invoke(main, ["run", "r.toml"])
        assert done.exit_code == 0, done.output
        return {
            one["text"]: one
            for one in ss.Report.load("private/report.json").to_dict()["candidates"][0]["advice"]
        }

    return run


def test_chance_among_few_unique_records_is_seldom_taken_for_copying(rng):
    def people():
        return pd.DataFrame({name: rng.integers(11, size=4000) for name in "abc"})

    def is_flagged(data, release):
        found = ss.report(data, release, holdout=people(), measures=["copies"])
        return "reappear whole" in str(found.to_dict()["candidates"][0]["attention"])

    assert sum(is_flagged(people(), people()) for _ in range(20)) <= 2
    assert is_flagged(data := people(), data)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ('[synthesis]\nmethod = "cart"', "Members can be told"),
        ('[synthesis]\nmethod = "satcat"', "reappear whole"),
        ('[synthesis]\nmethod = "sample"', "are distorted"),
        ('[methods]\nage = "keep"', "copied row by row"),
        ('[methods]\nvote = "sample"', "are distorted"),
        ("[synthesis]\nholdout = 0", "was not measured"),
    ],
)
def test_the_remedy_helps(cook, fault, words):
    item = next(
        one for text, one in cook(fault).items() if words in text and "Attribute" not in text
    )
    assert item["who"] and item["why"]
    assert not any(
        words in text and "Attribute" not in text for text in cook(fault, item["change"])
    )


def test_the_first_page_names_the_files_and_the_public_page_tells_nothing_of_the_original(cook):
    cook()
    page, public = (
        Path(name).read_text("utf-8") for name in ("private/report.html", "release/about-s.html")
    )
    for name in ("in.csv", "release/s.csv"):
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in page
    assert "&lt;b&gt;Tests" in page and page.index('id="A-risk"') < page.index('id="A-utility"')
    assert len(ss.read("release/s.csv")) == 944
    assert "These data are synthetic" in public and "in.csv" not in public and "AUC" not in public
    assert "multiply each standard error by 1.41" in public


def test_a_large_class_keeps_its_name_and_a_lost_level_is_reported(rng):
    data = pd.DataFrame(
        {"job": ["a"] * 300 + ["b"] * 100 + [None] * 3, "year": rng.integers(1950, 2000, 403)}
    )
    found = ss.report(data, data.assign(job="a"), measures=["distributions"]).to_dict()[
        "candidates"
    ][0]
    job, year = found["sections"]["distributions"]
    assert [row["label"] for row in job["classes"]] == ["a", "b (and a few others)"]
    assert any("nobody with 'b'" in text for text in found["attention"])
    assert not any("," in row["label"] for row in year["classes"])
