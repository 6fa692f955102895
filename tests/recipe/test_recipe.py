import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat.cli import main

RECIPE = (Path(__file__).parents[1] / "fixtures" / "recipe_1.toml").read_text()


@pytest.fixture
def run(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("project/data").mkdir(parents=True)
    survey["weight"] = 50 + survey["age"] + 100 * (survey["vote"] == "Dole")
    survey.to_csv("project/data/in.csv", index=False)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def cook(run, old="", new="", encoding="utf-8"):
    assert old in RECIPE
    Path("project/r.toml").write_text(RECIPE.replace(old, new, 1), encoding)
    return run("run project/r.toml")


def files_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_a_stored_recipe_does_all_that_it_says(run, survey):
    result = cook(run, encoding="utf-8-sig")
    assert result.exit_code == 0, result.output
    assert files_in("project/release") == [
        "about-synthetic.html",
        "synthetic.csv.json",
        "synthetic_1.csv",
        "synthetic_2.csv",
    ]
    assert files_in("project/confidential") == ["report.html", "report.json"]
    out = pd.read_csv("project/release/synthetic_2.csv", na_values="N")
    assert len(out) == 944 and "dole_view" not in out and set(out["flag"]) == {"synthetic"}
    assert out["age"].max() == 80 and (out["town_size"] % 10 == 0).all()
    assert (out["income"].isna() == (out["age"] < 25)).all()
    totals = survey.groupby("vote", observed=True)["weight"].sum()
    assert out.groupby("vote")["weight"].sum().to_dict() == totals.to_dict()
    assert json.loads(Path("project/confidential/report.json").read_text())["holdout_rows"] == 236
    cook(run)
    assert pd.read_csv("project/release/synthetic_2.csv", na_values="N").equals(out)


@pytest.mark.parametrize("weights", ["", 'design = ["vote"]', 'strategy = "sample"'])
def test_the_holdout_still_counts_towards_the_population(run, survey, weights):
    cook(run, 'calibrate = ["vote"]', weights)
    total = pd.read_csv("project/release/synthetic_1.csv")["weight"].sum()
    assert total == pytest.approx(survey["weight"].sum(), rel=0.01)


def test_sets_of_an_earlier_run_are_not_left_in_the_release(run):
    assert "first protected by top_code" in cook(run).stdout
    assert cook(run, "m = 2", "m = 1").exit_code == 0
    assert files_in("project/release") == [
        "about-synthetic.html",
        "synthetic.csv",
        "synthetic.csv.json",
    ]
    Path("project/release/synthetic_7.csv").touch()
    assert "'synthetic_7.csv' from an earlier" in cook(run).stderr


def test_a_missed_threshold_releases_nothing(run):
    cook(run)
    result = cook(run, "copies = 20", "k_marginal = 999")
    assert result.exit_code == 3 and "at least 999, is not met" in result.stdout
    assert not files_in("project/release")
    assert ss.read("project/confidential/withheld/synthetic.csv.json").m == 2
    cook(run)
    assert files_in("project/confidential") == ["report.html", "report.json"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[synthesis]", "[synthesys]", "Did you mean 'synthesis'"),
        ("holdout =", "holdut =", "Did you mean 'holdout'"),
        ("m = 2", "cluster = 1", "has no key 'cluster'"),
        ("at = 80", "att = 80", "Did you mean 'at'"),
        ('"top_code"', '"__class__"', "cannot `use`"),
        ("version = 1", "version = 2", "later synthstat"),
        ("m = 2", "m = two", "line 12"),
        ('when = "age < 25"', "", "also needs 'when'"),
        ("confidential/", "release/private/", "folder of the synthetic files"),
        ('["vote"]\nmodels', '["vot"]\nmodels', "Did you mean 'vote'"),
        ("age < 25", "__import__('os').mkdir('ran')", "Error"),
        ("cart(minbucket=7)", "cart(minbucket=open('ran', 'w'))", "Cannot read the method"),
    ],
)
def test_a_bad_recipe_is_explained_and_writes_nothing(run, old, new, message):
    result = cook(run, old, new)
    assert result.exit_code == 1 and message in result.stderr
    assert files_in("project") == ["data", "r.toml"] and files_in(".") == ["project"]


def test_a_formula_is_not_run(run):
    result = cook(run, "tv_news_days ~ age", "age ~ I(__import__('os').mkdir('ran'))")
    assert "could not be run" in result.stdout and files_in(".") == ["project"]


def test_the_starting_recipe_runs_and_shows_no_values(run, survey):
    survey.assign(**{'odd "name"\\': [f"SECRET{i}" for i in survey.index]}).to_csv(
        "in.csv", index=False
    )
    assert run("init in.csv -o project/r.toml --missing N --types age=number").exit_code == 0
    text = Path("project/r.toml").read_text()
    assert "SECRET" not in text and "Dole" not in text and '# categorical = ["income"' in text
    assert run("run project/r.toml").exit_code == 0
    released = pd.read_csv("project/release/synthetic.csv").iloc[:, -1]
    assert not released.isin(pd.read_csv("in.csv").iloc[:, -1]).any()
    assert "exists already" in run("init in.csv -o project/r.toml").stderr


def test_evaluate_tells_sets_from_candidates(run, survey):
    survey[::2].to_csv("real.csv", index=False)
    survey[1::2].to_csv("held.csv", index=False)
    syn = ss.synthesize(survey[::2], m=2, seed=1)
    ss.write(syn, "cart.csv")
    survey[::2].rename(columns=str.upper).to_csv("other.csv", index=False, sep=";")
    result = run(
        "evaluate real.csv cart_1.csv cart_2.csv other.csv cart.csv.json --keys age,education "
        "--targets vote --holdout held.csv --require age>=19 --threshold copies=50 -o r.html "
        "--measures copies,membership,rules,attribute"
    )
    figures = ss.Report.load("r.json").to_frame()
    assert result.exit_code == 3 and list(figures.index) == [
        "cart.csv",
        "other.csv",
        "cart.csv.json",
    ]
    expected = ss.risk.exact_matches(survey[::2], pd.concat(syn)).to_frame()["UEM"].item()
    assert figures["copies"].tolist() == [expected, 100, expected]
    assert (figures["violations"] == 0).all() and figures["membership"].notna().all()


@pytest.mark.parametrize(("m", "files"), [(1, "out.csv"), (2, "out_1.csv out_2.csv")])
def test_evaluate_learns_the_weights_from_the_sidecar_beside_the_files(run, survey, m, files):
    real = survey[["vote", "party", "age", "weight"]]
    real.to_csv("real.csv", index=False)
    syn = ss.synthesize(real, weights="weight", m=m, seed=1)
    first, *_ = ss.write(syn, "out.csv")
    line = f"evaluate real.csv {files} --measures copies -o r.html"
    run(line)
    people = [frame.drop(columns="weight") for frame in (real, pd.concat(syn))]
    expected = ss.risk.exact_matches(*people).to_frame()["UEM"].item()
    assert ss.Report.load("r.json").to_frame()["copies"].item() == expected > 10
    real.to_csv(first, index=False)
    assert "out.csv.json is not used" in run(line).stderr
