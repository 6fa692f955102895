"""Sidecars, several files in one schema, and tables from other libraries."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import synthstat as ss
from synthstat import risk, rules, sdc, utility
from synthstat.io import read_together
from synthstat.synthesis.files import restored

FORMULA = "age ~ party + income"


@pytest.fixture
def syn(survey):
    data = survey[["vote", "party", "age", "income"]].head(200).assign(land=["NA", "12"] * 100)
    method = {"vote": "keep"}
    return ss.synthesize(data, method, m=2, seed=987654, proper=True, cont_na={"income": [1]})


@pytest.fixture
def sidecar(syn, tmp_path):
    ss.write(syn, tmp_path / "out.csv")
    return tmp_path / "out.csv.json"


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("end", ["csv", "csv.gz", "xlsx", "dta", "xpt", "rds", "parquet"])
def test_sets_read_back_give_the_same_inference(syn, tmp_path, end):
    files = ss.write(syn, tmp_path / f"out.{end}")
    assert [file.name for file in files] == [f"out_1.{end}", f"out_2.{end}"]
    back = ss.read(tmp_path / f"out.{end}.json")
    for fact in ("n", "k", "m", "proper", "kept", "cont_na", "methods"):
        assert getattr(back, fact) == getattr(syn, fact)
    assert_frame_equal(back[1], syn[1], check_dtype=False)
    assert_frame_equal(ss.fit(FORMULA, back).to_frame(), ss.fit(FORMULA, syn).to_frame())


def test_the_sidecar_says_what_the_data_are_and_has_no_seed(sidecar, tmp_path):
    text = sidecar.read_text()
    assert "These data are synthetic" in json.loads(text)["statement"]
    assert json.loads(text)["methods"]["vote"] == "keep"
    assert "987654" not in text
    assert "seed" not in text
    assert len(text) < 3000
    with pytest.raises(ss.SynthstatError, match=r"read .*out\.csv\.json"):
        ss.read(tmp_path / "out.csv")


def test_a_stored_sidecar_opens_whole():
    stored = ss.read(Path(__file__).parents[1] / "fixtures" / "sidecar_1" / "sets.csv.json")
    assert (stored.m, stored.k, stored.n, stored.proper, stored.weights) == (2, 4, 60, True, "w")
    assert stored.cont_na == {"pay": (-8,)} and stored.methods["region"] == "sample"
    assert stored[1]["grade"].max() == "high" and stored[1]["w"].tolist() == [37.2, 35.4, 24, 21.4]
    assert not stored.notes


def test_analysts_of_the_files_hear_of_a_protection(syn, tmp_path, kinds_of_notes):
    ss.write(sdc.top_code(syn, "age", at=70), tmp_path / "out.csv")
    assert kinds_of_notes(stored := ss.read(tmp_path / "out.csv.json")) == {("age", "protected")}
    assert "age" in {note.column for note in ss.fit(FORMULA, stored).notes}


def test_later_minor_versions_open_and_later_major_ones_do_not(sidecar):
    edit(sidecar, version="1.7", epsilon=1.0)
    assert ss.read(sidecar).m == 2
    edit(sidecar, version="2.0")
    with pytest.raises(ss.SynthstatError, match=r"version 2\.0.*Upgrade"):
        ss.read(sidecar)


@pytest.mark.parametrize(
    "change", [{"n": "many"}, {"proper": "no"}, {"m": 3}, {"files": [{"name": "../a.csv"}] * 2}]
)
def test_a_damaged_sidecar_is_refused(sidecar, change):
    edit(sidecar, **change)
    with pytest.raises(ss.SynthstatError, match="damaged"):
        ss.read(sidecar)


def test_changed_sets_are_noticed(sidecar, syn, tmp_path):
    syn[0].to_csv(tmp_path / "out_1.csv", sep=";", index=False)
    with pytest.warns(ss.SynthstatWarning, match="has changed"):
        assert_frame_equal(ss.read(sidecar, missing=[])[0], syn[0], check_dtype=False)
    syn[0].head().to_csv(tmp_path / "out_1.csv", index=False)
    with pytest.raises(ss.SynthstatError, match="no longer has the rows"):
        ss.read(sidecar)


@pytest.mark.parametrize("end", ["csv", "xlsx"])
def test_nothing_is_guessed_about_a_set(tmp_path, end):
    days = pd.to_datetime(["2020-01-02", None, "2020-03-04", None])
    frame = pd.DataFrame(
        {"a": ["x", np.nan, "Total", np.nan], "b": [1.234, None, 5, None], "d": days}
    )
    frame.attrs["synthstat"] = {"delimiter": ";", "date_format": {"d": "%d/%m/%Y"}}
    ss.write(ss.Synthesis.from_frames([frame] * 2), tmp_path / f"out.{end}")
    assert_frame_equal(ss.read(tmp_path / f"out.{end}.json")[0], frame)


@pytest.mark.parametrize("end", ["sav", "dta", "rds", "csv"])
def test_levels_that_are_numbers_come_back_as_those_numbers(tmp_path, end):
    frame = pd.DataFrame({"a": pd.Categorical([30, 10], [30, 10], ordered=True), "b": [1, 2]})
    ss.write(ss.Synthesis.from_frames([frame] * 2), tmp_path / f"out.{end}")
    assert_frame_equal(ss.read(tmp_path / f"out.{end}.json")[0], frame, check_dtype=False)


def test_a_single_set_has_a_sidecar_too(survey, tmp_path):
    ss.write(ss.Synthesis.from_frames(survey, n=2000), tmp_path / "out.csv")
    assert ss.read(tmp_path / "out.csv.json").n == 2000
    assert isinstance(ss.read(tmp_path / "out.csv"), pd.DataFrame)


def test_a_sidecar_replaces_no_other_file(syn, file, tmp_path):
    mine = file("{}", "out.csv.json")
    with pytest.raises(ss.SynthstatError, match="another file has that name"):
        ss.write(syn, tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [mine]


def test_files_are_read_to_the_schema_of_the_original(file):
    original = file(
        "Title\narea;Net pay;day;sex;only\n"
        + "01;1,5;31/01/2020;Male;1\n20;N;01/02/2020;Female;2\n" * 3
    )
    other = file(
        "SEX;area;netpay;day;more\nmale;20;1.234;01/02/2020;1\nx;20;N;03/04/2020;1\n", "b.csv"
    )
    first, (second,), notes = read_together(original, other, header=2, categorical=["sex"])
    frame = restored(second)
    assert frame.iloc[0].tolist() == ["20", 1234, pd.Timestamp("2020-02-01"), "Male", 1]
    assert list(frame["sex"].cat.categories) == [*first["sex"].cat.categories, "x"]
    assert {(note.column, note.kind) for note in notes if note.column} == {
        *(("sex", "matched_column"), ("Net pay", "matched_column"), ("sex", "matched_levels")),
        *(("sex", "new_levels"), ("only", "absent"), ("more", "extra")),
    }
    with pytest.raises(ss.SynthstatError, match=r"c\.csv: row 2 of the column 'day' is not a date"):
        read_together(original, file("area,day\n1,tomorrow\n", "c.csv"))


def test_a_sidecar_and_coded_files_join_a_labelled_original(sidecar, syn, file, tmp_path):
    original = ss.write(syn[0], tmp_path / "real.sav")[0]
    coded = file("vote,land\n1,NA\n2,12\n")
    first, (sets, holdout), _ = read_together(original, sidecar, coded)
    assert restored(sets).kept == ("vote",)
    assert_frame_equal(restored(sets)[0], first)
    assert holdout.frames[0]["vote"].tolist() == list(first["vote"].cat.categories)
    assert holdout.frames[0]["land"].tolist() == ["NA", "12"]


def test_measures_match_case_and_spaces(survey):
    shouted = survey.assign(party=survey["party"].str.upper() + " ").rename(columns=str.title)
    result = risk.exact_matches(survey, shouted)
    assert_frame_equal(result.to_frame(), risk.exact_matches(survey, survey).to_frame())
    assert {("age", "matched_column"), ("party", "matched_levels")} <= {
        (note.column, note.kind) for note in result.notes
    }


def test_levels_that_the_original_tells_apart_by_case_stay_apart():
    original = pd.DataFrame({"a": ["x", "X"] * 10})
    assert utility.table(original, original.iloc[::2], ["a"]).to_frame()["pMSE"].item() > 0


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table], ids=["polars", "arrow"])
def test_polars_and_arrow_tables_do_what_dataframes_do(survey, tmp_path, convert):
    data = survey[["age", "income", "vote"]].head(150).astype({"age": "Int64", "vote": str})
    data.loc[3:20, "age"] = None
    other = ss.synthesize(data, seed=1)[0]
    calls = [
        lambda a, b: ss.synthesize(a, seed=1)[0],
        lambda a, b: ss.Synthesis.from_frames([a, b])[1],
        lambda a, b: ss.read(ss.write(b, tmp_path / "out.csv")[0]),
        lambda a, b: ss.fit("age ~ vote", b).to_frame(),
        lambda a, b: rules.audit(b, rules.Combinations(["age", "vote"]), original=a).to_frame(),
        lambda a, b: utility.tables(a, [b, b]).to_frame(),
        lambda a, b: utility.ci_overlap(a, b, "age ~ vote").to_frame(),
        lambda a, b: risk.cap(a, b, keys=["income"], target="vote").to_frame(),
        lambda a, b: risk.bayesian(a, b, target="vote").to_frame(),
        lambda a, b: risk.membership(a, b, holdout=b).to_frame(),
    ]
    for call in calls:
        assert_frame_equal(call(convert(data), convert(other)), call(data, other))
    given = other[["vote"]]
    drawn = [
        ss.Synthesizer().fit(a, seed=1).sample(given=b)[0]
        for a, b in ((data, given), (convert(data), convert(given)))
    ]
    assert_frame_equal(*drawn)


def test_a_type_that_arrow_lacks_is_refused():
    with pytest.raises(ss.SynthstatError, match="Int128"):
        ss.synthesize(pl.DataFrame({"x": pl.Series([1, 2], dtype=pl.Int128)}))


def test_types_of_polars_arrive():
    grade = pl.Series(["b", None], dtype=pl.Enum(["z", "b"]))
    table = pl.DataFrame({"g": grade, "n": [2**62 + 1, None], "t": [True, None]})
    frame = ss.Synthesis.from_frames(table.with_columns(d=pl.date(2020, 1, 31)))[0]
    assert frame.iloc[0].tolist() == ["b", 2**62 + 1, True, pd.Timestamp("2020-01-31")]
    assert list(frame["g"].cat.categories) == ["z", "b"]
    with pytest.raises(ss.SynthstatError, match="collect"):
        ss.synthesize(table.lazy())


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "ods", "dta"])
def test_durations_come_back_from_formats_that_have_none(tmp_path, suffix):
    spells = pd.to_timedelta([90.5, None, -3600, 200_000], "s")
    sets = ss.Synthesis.from_frames([pd.DataFrame({"n": [1, 2, 3, 4], "spell": spells})])
    ss.write(sets, tmp_path / f"s.{suffix}")
    assert ss.read(tmp_path / f"s.{suffix}.json")[0]["spell"].tolist() == spells.tolist()
