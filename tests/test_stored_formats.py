"""What users stored with earlier releases opens whole. The examples are never edited."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import synthstat as ss
from synthstat import privacy

FIXTURES = Path(__file__).parent / "fixtures"


def test_sidecar_1_2(tmp_path):
    stored = ss.read(FIXTURES / "sidecar_1_2" / "sets.csv.json")
    assert (stored.m, stored.k, stored.n, stored.protected) == (2, 5, 60, ("age",))
    assert set(stored.methods.values()) == {"sample"} and stored.versions == {"synthstat": "0.1.0"}
    assert [note.kind for note in stored.notes] == ["protected"]
    assert list(stored[1]["town"].cat.categories) == ["Gießen", "Köln"]
    assert stored[1].iloc[0].tolist() == ["Gießen", 47, 1.5, pd.Timestamp("2021-03-15")]
    np.testing.assert_array_equal(stored[1]["pay"], [1.5, np.nan, 1.5, np.nan, np.nan])
    for file in ss.write(stored, tmp_path / "sets.csv"):
        assert file.read_bytes() == (FIXTURES / "sidecar_1_2" / file.name).read_bytes()


def test_sidecar_1_3(tmp_path):
    stored = ss.read(FIXTURES / "sidecar_1_3" / "sets.csv.json")
    assert (stored.m, stored.k, stored.n) == (1, 16, 600)
    assert (stored.groups, stored.time) == (("hhid", "pid"), "wave")
    assert stored[0].iloc[5].tolist() == [101, 1002, 63.5, 1]
    (file,) = ss.write(stored, tmp_path / "sets.csv")
    assert file.read_bytes() == (FIXTURES / "sidecar_1_3" / file.name).read_bytes()


def test_sidecar_1_4(tmp_path):
    stored = ss.read(FIXTURES / "sidecar_1_4" / "sets.csv.json")
    assert (stored.m, stored.k, stored.n, stored.partly_made_up) == (1, 6, 600, ("postcode",))
    (file,) = ss.write(stored, tmp_path / "sets.csv")
    assert file.read_bytes() == (FIXTURES / "sidecar_1_4" / file.name).read_bytes()
    assert ss.read(tmp_path / "sets.csv.json").partly_made_up == ("postcode",)


def test_report_2(tmp_path):
    stored = json.loads((FIXTURES / "report_2.json").read_text("utf-8"))
    report = ss.Report.load(FIXTURES / "report_2.json")
    assert report.to_dict() == stored
    report.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Group sizes" in page and stored["candidates"][0]["advice"][0]["why"] in page


@pytest.mark.parametrize(
    "name",
    [
        "model_1",
        pytest.param("model_1_network", marks=pytest.mark.neural),
        pytest.param("model_1_private", marks=pytest.mark.dp),
    ],
)
def test_a_model_still_draws_its_survey(survey, name):
    drawn = ss.Synthesizer.load(FIXTURES / f"{name}.synthstat").sample(5000, seed=1)[0]
    for frame in (drawn, survey):
        shares = frame["vote"].eq("Dole").groupby(frame["party"], observed=True).mean()
        assert shares["strong Republican"] > 0.8 > 0.1 > shares["strong Democrat"]
    assert drawn["age"].mean() == pytest.approx(survey["age"].mean(), abs=1)


def test_a_model_with_strata_a_rule_and_many_types():
    drawn = ss.Synthesizer.load(FIXTURES / "model_1_mixed.synthstat").sample(500, seed=1)[0]
    assert drawn["a"].min() >= 9 and (drawn["total"] == drawn["a"] + drawn["b"]).all()
    assert (drawn["region"] == drawn["district"] // 4).all() and drawn["grade"].cat.ordered
    assert drawn["ref"].str.fullmatch(r"QQ\d{6}C").all() and drawn["email"].is_unique
    assert drawn["seen"].dt.hour.between(9, 16).all() and str(drawn["seen"].dt.tz) == "CET"


def test_a_model_of_people_in_households_over_time():
    drawn = ss.Synthesizer.load(FIXTURES / "model_1_panel.synthstat").sample(2000, seed=1)[0]
    assert drawn.groupby("hhid")["pid"].nunique().eq(2).all()
    levels = drawn.pivot(index="pid", columns="wave", values="level")
    assert levels[0].corr(levels[3]) == pytest.approx(81 / 85, abs=0.05)


def test_parquet_metadata(tmp_path):
    stored = ss.read(FIXTURES / "metadata_1.parquet")
    assert stored["grade"].dtype == pd.CategoricalDtype([3, 2, 1], ordered=True)
    (text,) = ss.write(stored[["grade", "day"]], tmp_path / "out.csv")
    assert text.read_bytes() == b"grade;day\r\n3;31.01.2020\r\n1;N\r\n3;15.03.2021\r\n"
    raw, meta = pyreadstat.read_sav(ss.write(stored, tmp_path / "out.sav")[0], user_missing=True)
    assert raw["trust"].tolist() == [10, 20, 99] and raw["pay"].tolist() == [1.5, -8, 2.25]
    assert meta.column_names_to_labels["trust"] == "Trust in people"
    assert meta.variable_value_labels["pay"] == {-8: "no answer"}
    assert meta.missing_ranges == {"trust": [{"lo": 99, "hi": 99}], "pay": [{"lo": -9, "hi": -1}]}


@pytest.mark.parametrize("name", ["budget_unversioned.json", "budget_1.json"])
def test_budget(tmp_path, name):
    file = shutil.copy(FIXTURES / name, tmp_path / name)
    budget = privacy.Budget(2, 1e-6, file=file)
    assert budget.spent == (0.75, 1e-7)
    budget.spend("aim", 1, 0)
    assert budget.to_frame()["method"].tolist() == ["mst", "dphistogram", "aim"]
    stored = json.loads(file.read_text())
    assert stored["version"] == 1
    file.write_text(json.dumps(stored | {"version": 2}))
    with pytest.raises(ss.SynthstatError, match="Upgrade"):
        privacy.Budget(2, 1e-6, file=file)
