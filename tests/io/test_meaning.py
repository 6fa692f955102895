"""Reading and then writing a file never changes what a cell means."""

import csv
import datetime as dt

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import synthstat as ss

COLUMNS = [
    ["250.0", "250.00", "401.1", "401.10"],
    ["1E5", "12E1", "300"],
    ["+441234567", "+441234568"],
    ["10", "20", "85-"],
    ["none", "", "3", "20"],
    ["NA", "", "ZA", "BW"],
    ["007", "12"],
    ['5" nail', "C:\\dir\\", "x"],
    ["2023-03-01 09:00:00+09:00", "2023-03-02 16:30:00+09:00"],
    ["-1.5", "2.25", ""],
]


@given(
    st.lists(st.sampled_from(COLUMNS).flatmap(st.permutations), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_text_comes_back_cell_for_cell(tmp_path_factory, columns, delimiter):
    rows = [["row", *(f"c{j}" for j in range(len(columns)))]]
    rows += [["r", *(column[i % len(column)] for column in columns)] for i in range(24)]
    folder = tmp_path_factory.mktemp("cells")
    with (folder / "in.csv").open("w", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(rows)
    ss.write(ss.read(folder / "in.csv"), folder / "out.csv", escape_formulas=False)
    with (folder / "out.csv").open(newline="") as stream:
        assert list(csv.reader(stream, delimiter=delimiter)) == rows


def test_quotes_that_r_has_escaped(tmp_path):
    (tmp_path / "in.txt").write_text('"g"\t"n"\n' + '"say \\"hi\\""\t1\n"5\\" nail"\t2\n' * 4)
    assert list(ss.read(tmp_path / "in.txt")["g"][:2]) == ['say "hi"', '5" nail']


def test_nobody_is_born_in_the_future(tmp_path):
    (tmp_path / "in.csv").write_text("dob,x\n30/01/29,1\n15/05/45,2\n")
    years = ss.read(tmp_path / "in.csv")["dob"].dt.year
    assert years.max() <= dt.date.today().year and list(years % 100) == [29, 45]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "dta", "sas7bdat", "xpt"])
def test_a_declared_missing_code_never_becomes_a_plain_number(tmp_path, ending):
    data = pd.DataFrame({"x": [10.0, 99999.0, 30.0], "y": [1.0, 2.0, 3.0]})
    pyreadstat.write_sav(data, tmp_path / "in.sav", missing_ranges={"x": [99999]})
    (file,) = ss.write(ss.read(tmp_path / "in.sav"), tmp_path / f"out.{ending}")
    assert ss.read(file)["x"].mean() == 20


@pytest.mark.parametrize("ending", ["dta", "sas7bdat"])
def test_a_column_may_start_with_many_lettered_gaps(tmp_path, ending):
    data = pd.DataFrame({"x": pd.Series([1.0, *["a"] * 150], dtype=object)})
    pyreadstat.write_dta(data, tmp_path / "in.dta", missing_user_values={"x": ["a"]})
    real = ss.read(tmp_path / "in.dta").iloc[::-1]
    assert ss.read(*ss.write(real, tmp_path / f"out.{ending}"))["x"].tolist() == real["x"].tolist()


@pytest.mark.parametrize("zone", ["CET", "EST", dt.timezone(dt.timedelta(hours=9))])
def test_r_files_keep_the_clock(tmp_path, zone):
    data = pd.DataFrame({"t": pd.date_range("2020-01-01", periods=3, tz=zone)})
    assert list(ss.read(*ss.write(data, tmp_path / "out.rds"))["t"].dt.hour) == [0, 0, 0]


def test_durations_in_a_workbook(tmp_path):
    import openpyxl

    spans, book = [dt.timedelta(hours=20, minutes=97 * i) for i in range(9)], openpyxl.Workbook()
    for row in [["k", "worked"], *enumerate(spans)]:
        book.active.append(list(row))
    book.save(tmp_path / "in.xlsx")
    assert ss.read(tmp_path / "in.xlsx")["worked"].tolist() == spans


@pytest.mark.parametrize(
    ("ending", "value"),
    [("sas7bdat", "a" * 40_000), ("xpt", 1e80), ("xpt", 1e-100), ("csv", b"\xff")],
    ids=range(4),
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, ending, value):
    with pytest.raises(ss.SynthstatError, match="'x'"):
        ss.write(pd.DataFrame({"x": [value] * 2}), tmp_path / f"out.{ending}")
    assert not list(tmp_path.iterdir())


def test_a_set_that_is_read_beside_its_sidecar_knows_its_original(survey, tmp_path):
    ss.write(made := ss.synthesize(survey[["age", "vote"]], k=9440, seed=1), tmp_path / "out.csv")
    plain = ss.fit("age ~ 1", ss.read(tmp_path / "out.csv")).bse.item()
    assert plain == pytest.approx(made[0]["age"].std() / 944**0.5, rel=1e-3)


def test_a_folder_of_synthetic_partitions_is_read(survey, tmp_path):
    survey[["age", "income"]].assign(part=["a", "b"] * 472).to_parquet(
        tmp_path / "in", partition_cols=["part"]
    )
    ss.Synthesizer().fit(tmp_path / "in", seed=1).write(tmp_path / "out")
    back = ss.read(tmp_path / "out")
    assert back.n == 944 and back[0]["part"].value_counts().to_dict() == {"a": 472, "b": 472}
    assert back[0]["age"].tolist() == pd.read_parquet(tmp_path / "out")["age"].tolist()
