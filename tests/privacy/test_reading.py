"""One more row must not change how the others are read."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat.cli import main
from synthstat.privacy import outside_domain

STATED = {"epsilon": 0.5, "delta": 0.0, "unit": "one row"}


def rows_left_out(file, extent, **reading):
    method = ss.methods.DPHistogram(epsilon=1, domain={"x": extent})
    data = ss.Synthesizer(method).read(file, **reading)[0]
    return outside_domain(data, {"x": extent})["left_out"].item()


@pytest.mark.parametrize(
    ("cell", "odd", "extent", "reading"),
    [
        ("1,5", "refused", (0.0, 9.0), {"decimal": ","}),
        ("13/02/2020", "31/02/2020", ("2020-01-01", "2020-12-31"), {"types": {"x": "%d/%m/%Y"}}),
        ("7", "x", range(9), {"types": {"x": "number"}}),
    ],
)
def test_an_odd_cell_in_a_text_file_costs_only_its_own_row(tmp_path, cell, odd, extent, reading):
    (tmp_path / "in.csv").write_text("x;y\n" + f"{cell};1\n" * 20 + f"{odd};1\n")
    assert rows_left_out(tmp_path / "in.csv", extent, **reading) == 1


@pytest.mark.parametrize("extent", [["F", "M"], [1, 2]])
@pytest.mark.parametrize("extra", [[], [9]])
def test_an_unlabelled_code_costs_only_its_own_row(tmp_path, extent, extra):
    data, labels = pd.DataFrame({"x": [1, 2] * 10 + extra}), {"x": {1: "F", 2: "M"}}
    pyreadstat.write_sav(data, str(tmp_path / "in.sav"), variable_value_labels=labels)
    assert rows_left_out(tmp_path / "in.sav", extent) == len(extra)


def test_a_level_is_found_in_any_dtype_or_refused():
    single = pd.DataFrame({"x": np.float32([0.1, 0.2])})
    for data in (
        single,
        single.astype(float),
        single.astype("float32[pyarrow]"),
        single.astype(">f4"),
    ):
        assert not outside_domain(data, {"x": [0.1, 0.2]}).to_numpy().any()
    with pytest.raises(ss.SynthstatError, match="must stay apart"):
        outside_domain(single, {"x": ["1.1", "1.10"]})


def test_a_changed_file_loses_the_guarantee(survey, tmp_path):
    (file,) = ss.write(ss.Synthesis.from_frames(survey[:50], privacy=STATED), tmp_path / "o.csv")
    assert ss.read(f"{file}.json").privacy.epsilon == 0.5
    survey[50:100].to_csv(file, index=False)
    assert ss.read(f"{file}.json").privacy is None


@pytest.mark.dp
def test_a_recipe_keeps_its_budget_beside_it_and_spends_none_on_a_slip(
    survey, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("job").mkdir()
    survey[["vote"]].to_csv("job/in.csv", index=False)
    method = "dphistogram(epsilon=1, domain={vote: [Clinton, Dole]}, budget={epsilon: 1, file: b})"
    recipe = f"""
        input.file = "in.csv"
        synthesis.method = "{method}"
        output = {{ synthetic = "release/out.csv", report = "report.html" }}
        report.keys = ["KEY"]
    """
    for key, code in (("vot", 1), ("vote", 0), ("vote", 1)):
        Path("job/r.toml").write_text(recipe.replace("KEY", key))
        result = CliRunner().invoke(main, ["run", "job/r.toml"], catch_exceptions=False)
        assert result.exit_code == code, result.output
    assert json.loads(Path("job/b").read_text()) and "budget" in result.stderr


@pytest.mark.dp
def test_a_column_added_later_is_not_written_under_the_guarantee(survey, tmp_path):
    method = ss.methods.DPHistogram(epsilon=1, domain={"vote": ["Clinton", "Dole"]})
    syn = ss.synthesize(survey[["vote"]], method, k=944)
    syn[0]["age"] = survey["age"]
    with pytest.raises(ss.SynthstatError, match="'age' were added"):
        ss.write(syn, tmp_path / "o.csv")
