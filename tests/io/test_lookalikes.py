"""Records that look like something else, and other things that must not be lost in silence."""

import json
import warnings
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import synthstat as ss
from synthstat.io.binary import r_writer

BODY = "".join(f"u{i},{2 * i},{i % 3}\n" for i in range(300))


def read(path, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return ss.read(path, **options), " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("first", [",N,N", "zed,.,Inf", "zed,N,-", "zed,<5,>90"])
def test_a_first_record_of_gaps_or_bounds_is_not_a_row_of_units(file, first):
    assert len(read(file(f"name,b,c\n{first}\n{BODY}"))[0]) == 301


def test_nor_is_one_whose_codes_are_listed_or_come_again(file):
    text = f"name,b,c\nzed,DK,REF\n{BODY}"
    assert len(read(file(text))[0]) == 300
    assert len(read(file(text), missing=["DK", "REF"])[0]) == 301
    assert len(read(file(f"{text}al,DK,1\n"))[0]) == 302


@pytest.mark.parametrize("header", ["area,0-4,5-9", "area,1.1,1.2", "area,10%,50%"])
def test_names_may_be_numerals_of_another_shape(file, header):
    assert list(read(file(f"{header}\n{BODY}"))[0]) == header.split(",")
    with pytest.raises(ss.SynthstatError, match="looks like a record"):
        ss.read(file(f"area,-7,40\n{BODY}"))


@pytest.mark.parametrize("marks", [["(1)", "(2)", "(12)"], ["1-", "2", "2-"]])
def test_items_and_grades_are_not_negative_numbers(file, marks):
    assert read(file("mark,x\n" + "".join(f"{m},1\n" for m in marks)))[0]["mark"].tolist() == marks


def test_the_warning_on_short_years_shows_the_order(file):
    path = file("day,x\n20-01-15,1\n21-03-28,2\n")
    assert "%d-%m-%Y" in read(path)[1] and "date_order" in read(path)[1]
    assert read(path, date_order="ymd")[0]["day"][0] == pd.Timestamp("2020-01-15")


def test_the_default_of_write_table_is_split_at_spaces(file):
    found = read(file('"town" "x"\n"1" "Leeds,  UK" 1.5\n"2" NA 2\n'))[0]
    assert list(found) == ["town", "x"] and found["x"].tolist() == [1.5, 2]
    assert found["town"][0] == "Leeds,  UK"


@pytest.mark.parametrize("sign", " :^~")
def test_whole_records_in_one_column_raise_a_warning(file, sign):
    path = file(f"name,b,c\n{BODY}".replace(",", sign))
    assert "set `delimiter`" in read(path)[1]
    assert read(path, delimiter=sign)[0].shape == (300, 3)
    assert not read(file("full name\nAl Roe\nBo Doe\n"))[1]


@pytest.mark.parametrize("options", [{}, {"types": {"a": "number"}}, {"decimal": ","}])
@pytest.mark.parametrize(("typed", "value"), [("2,5", 2.5), ("12", 12)])
def test_a_stored_number_has_no_thousands_beside_typed_commas(tmp_path, typed, value, options):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1.234, "0,5"], [typed, "1,5"], [None, "2,5"], [3, "2,5"]):
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    found = read(tmp_path / "in.xlsx", **options)[0]["a"]
    np.testing.assert_array_equal(found, [1.234, value, np.nan, 3])


def test_missing_takes_the_code_of_a_labelled_level(tmp_path):
    labels = {"sex": {1: "m", 2: "f", 9: "refused"}}
    path = str(tmp_path / "in.sav")
    pyreadstat.write_sav(pd.DataFrame({"sex": [1, 9, 2]}), path, variable_value_labels=labels)
    for code in (9, "refused"):
        sex = ss.read(path, missing=[code])["sex"]
        assert sex.isna().tolist() == [False, True, False]
        assert list(sex.cat.categories) == ["m", "f"]


@pytest.mark.parametrize("zone", ["UTC", "CEST"])
def test_a_time_from_r_may_have_a_lettered_gap_or_an_unknown_zone(tmp_path, monkeypatch, zone):
    tagged = np.array([0x7FF00061000007A2], np.uint64).view(float)  # haven's tagged_na("a")
    attributes = {"class": np.array(["POSIXct", "POSIXt"], object), "tzone": zone}
    stored = r_writer._Vector(np.append(86_400.0, tagged), attributes)
    monkeypatch.setattr(r_writer, "_column", lambda *_: stored)
    (path,) = ss.write(pd.DataFrame({"seen": [0, 0]}), tmp_path / "in.rds")
    assert read(path)[0]["seen"].tolist() == [pd.Timestamp("1970-01-02", tz="UTC"), pd.NaT]


def test_all_numbers_get_the_decimal_comma(tmp_path):
    table = pd.DataFrame({"a": pd.Categorical([1.5]), "b": [Decimal("2.5")], "c": ["3.5"]})
    (path,) = ss.write(table, tmp_path / "o.csv", delimiter=";", decimal=",", escape_formulas=True)
    assert path.read_text() == "a;b;c\n1,5;2,5;3.5\n"


def test_a_label_is_not_cut_in_silence(tmp_path):
    with pytest.warns(ss.SynthstatWarning, match="cut to the length"):
        ss.write(pd.DataFrame({"a": pd.Categorical(["x" * 121])}), tmp_path / "out.sav")


def test_nothing_is_stored_about_a_dropped_column(file, tmp_path):
    data = read(file("HIV,a,b\n" + "ANNA,1,2\n" + BODY.replace("u", "")))[0]
    assert "ANNA" in str(data.attrs)
    syn = ss.synthesize(data[["a", "b"]], seed=1)
    ss.write(syn, tmp_path / "out.csv")
    ss.write(data[["a", "b"]], tmp_path / "out.parquet")
    for stored in (tmp_path / "out.csv.json", tmp_path / "out.parquet"):
        assert b"HIV" not in stored.read_bytes() and b"ANNA" not in stored.read_bytes()
    assert "HIV" not in str(syn[0].attrs)


def test_a_shorter_set_under_a_first_sidecar_gains_no_blank_rows(survey, tmp_path):
    ss.write(ss.synthesize(survey[["age", "income"]], m=2, seed=1), tmp_path / "out.csv")
    described = json.loads((path := tmp_path / "out.csv.json").read_text())
    for entry in described["files"]:
        del entry["rows"]
    path.write_text(json.dumps(described | {"version": "1.0"}))
    assert ss.read(path).k == len(survey)
    path.write_text(json.dumps(described | {"version": "1.0", "k": len(survey) + 1}))
    with pytest.raises(ss.SynthstatError, match="the rows and columns"):
        ss.read(path)
