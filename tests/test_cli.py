from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat.cli import main


@pytest.fixture
def run(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey.assign(name=[f"SECRET{i}" for i in survey.index]).to_csv("in.csv", index=False)
    Path("infinite.csv").write_text("a,b\n1,2\ninf,3\n")
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_synthesize_gives_what_python_gives(run):
    result = run(
        "synthesize in.csv -o out.csv --seed 4 -m 2 -k 50 --missing 0 "
        "--method ctree --method age=norm"
    )
    assert "Wrote 50 rows to out_1.csv, out_2.csv (seed 4)" in result.stdout
    assert "'name': It gets fresh values" in result.stderr
    method = {...: "ctree", "age": "norm"}
    expected = ss.synthesize(ss.read("in.csv", missing=[0]), method, seed=4, m=2, k=50)[1]
    pd.testing.assert_frame_equal(ss.read("out_2.csv", missing=[0]), expected, check_dtype=False)


def test_describe_shows_treatment_and_no_values(run):
    output = run("describe in.csv --categorical income").stdout
    lines = {line.split()[0]: line.split()[1:] for line in output.splitlines() if line}
    assert lines["income"] == ["category", "category", "24", "0", "auto"]
    assert lines["name"][-1] == "fresh"
    assert "SECRET" not in output


def test_demo(run):
    said = run("demo").stdout
    assert "Telling who was in the data" in said and "Members can be told" not in said
    assert len(ss.read("synthstat-demo/release/synthetic.xlsx")) == 944
    assert "Synthetic election survey" in Path("demo-report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv -o out.csv", "No such file"),
        ("in.csv -o out.csv -k 0", "`k` must be"),
        ("in.csv -o out.csv -m 0", "`m` must be"),
        ("in.csv -o out.csv --categorical agee", "Did you mean 'age'"),
        ("in.csv -o absent/out.csv", "does not exist"),
        ("in.csv -o in.csv", "read as input"),
        ("infinite.csv -o out.csv", "'a' has infinite values"),
    ],
)
def test_bad_input_gives_one_message_and_no_file(run, tmp_path, line, message):
    result = run(f"synthesize {line}")
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.output.splitlines()) == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.csv", "infinite.csv"]


def test_ipso_and_weights(run, survey):
    run("synthesize in.csv -o ipso.csv --method ipso(y=[income],x=[age],as_float=True)")
    columns = ["income", "age"]
    pd.testing.assert_frame_equal(pd.read_csv("ipso.csv")[columns].cov(), survey[columns].cov())
    run("synthesize in.csv -o out.csv --weights age --calibrate vote:party,education --seed 1")
    totals = pd.read_csv("out.csv").groupby("education")["age"].sum()
    assert totals.to_dict() == survey.groupby("education", observed=True)["age"].sum().to_dict()
    assert "--weights" in run("synthesize in.csv -o x.csv --calibrate vote").stderr
