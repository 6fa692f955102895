"""One more row must not change how the others are read."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import synthstat as ss
from synthstat.cli import main
from synthstat.methods.domain import as_domain
from synthstat.privacy import outside_domain
from synthstat.privacy.axes import axes_of

STATED = {"epsilon": 0.5, "delta": 0.0, "unit": "one row"}


DOMAIN = {"x": ["0", "1", "3+", "é"], "y": (0.0, 9000.0), "z": ("2020-01-01", "2020-12-31")}


def classes_read(file, domain, **reading):
    """Give the class of each row in each column, as the curator would count it."""
    synthesizer = ss.Synthesizer(ss.methods.DPHistogram(epsilon=1, domain=domain))
    table = synthesizer.prepare(synthesizer.read(file, **reading)[0][list(domain)]).source
    axes = axes_of(as_domain(domain), 9000, {})
    return list(zip(*(axis.codes(table[n]).tolist() for n, axis in axes.items()), strict=True))


CELLS = st.sampled_from(
    [
        *("0", "1", "3+", "é", "", " ", "NA", "N", "Total", "x", "y", "z", "kg", "TRUE", "=1+1"),
        *("1,5", "1.5", "1,234", "1.234", "1.234,5", "85-", "1E3", "a;b;c;d", "a|b", "a\tb", ", "),
        *('5"', '\\"', '"', "a\nb,c,d", "2020-03-04", "04/03/2020", "2020-03-04T10:00+09:00"),
    ]
)
ROWS = st.lists(st.tuples(CELLS, CELLS, CELLS, CELLS), min_size=1, max_size=5)


def save(rows, file, delimiter):
    rows = [("x", "y", "z", "other"), *rows]
    if file.suffix == ".csv":
        with file.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream, delimiter=delimiter).writerows(rows)
    else:
        pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(file)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    ROWS,
    st.sampled_from(["in.csv", "in.csv", "in.parquet"]),
    st.sampled_from(",;\t|"),
    st.sampled_from([{}, {"decimal": ","}, {"missing": ["1"]}, {"types": {"z": "%d/%m/%Y"}}]),
)
def test_a_file_reads_as_its_rows_do_alone(tmp_path_factory, rows, name, delimiter, reading):
    """So adding or removing a row, wherever it stands, changes no other."""
    file = tmp_path_factory.getbasetemp() / name

    def read(some):
        save(some, file, delimiter)
        return classes_read(file, DOMAIN, **reading)

    assert read(rows) == [found for row in rows for found in read([row])]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([0, 1, 2, 4, 9, 1.5, 99, np.nan]), min_size=1, max_size=4),
    st.sampled_from([["0", "1", "3+"], [0, 1, 2], (0, 9)]),
    st.sampled_from([{}, {"missing": ["1"]}, {"categorical": ["x"]}]),
)
def test_a_labelled_file_reads_as_its_rows_do_alone(tmp_path_factory, codes, extent, reading):
    file, labels = tmp_path_factory.getbasetemp() / "in.sav", {"x": {1: "0", 2: "1", 4: "3+"}}

    def read(some):
        data = pd.DataFrame({"x": some, "id": 1}, dtype=float)
        pyreadstat.write_sav(data, file, variable_value_labels=labels, missing_ranges={"x": [99]})
        return classes_read(file, {"x": extent, "id": [1]}, **reading)

    assert read(codes) == [found for code in codes for found in read([code])]


@pytest.mark.parametrize("odd", ["refused", "1,5", "2020-01-01", "Total"])
@pytest.mark.parametrize("reading", [{}, {"decimal": ","}])
def test_an_odd_cell_in_a_workbook_changes_no_other(tmp_path, odd, reading):
    pd.DataFrame({"y": [1.234, 2, odd]}).to_excel(tmp_path / "in.xlsx", index=False)
    assert classes_read(tmp_path / "in.xlsx", {"y": DOMAIN["y"]}, **reading)[:2] == [(1,), (2,)]


@pytest.mark.parametrize(
    ("text", "reading", "numbers"),
    [
        ("x;y\na;1,65\nb;1.65\nc;1.234,5\nd;2.000\ne;12.345\n", {}, [1, 1, 1234, 2000, 12]),
        ('x,y\na,"1,65"\nb,"2,000"\nc,2.000\nd,"1,234.5"\n', {}, [1, 2000, 2, 1234]),
        ("x;y\na;2.000\n", {"decimal": "."}, [2]),
        ("Survey, 2020\n\nx\ty\t\r\na\t7\t\r\n\r\nTotal\t7\r\n", {"skip_rows": [-1]}, [7]),
        ('\ufeffsep=;\n"";"x";"y"\n"1";"a";7\n', {}, [7]),
        ('"x" "y"\n"1" "a b" 7\n', {"row_names": True}, [7]),
    ],
)
def test_text_files_as_people_save_them(tmp_path, text, reading, numbers):
    (tmp_path / "in.csv").write_bytes(text.encode())
    found = classes_read(tmp_path / "in.csv", {"x": ["a"], "y": DOMAIN["y"]}, **reading)
    assert [y for _, y in found] == numbers


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x,y\n\xe9,1\n", "Set `encoding`"),
        (b'x,y\n"a,1\nb,2\n', "quote is misplaced"),
        (b"x,y\na,1,5\n", "row 2 has 3 fields"),
        (b"x,why\na,1\n", "names all the columns"),
    ],
)
def test_a_file_that_is_no_table_is_refused(tmp_path, content, message):
    (tmp_path / "in.csv").write_bytes(content)
    with pytest.raises(ss.SynthstatError, match=message):
        classes_read(tmp_path / "in.csv", {"x": ["a"], "y": (0, 9)})


@pytest.mark.parametrize("extent", [["F", "M"], [1, 2]])
@pytest.mark.parametrize("extra", [[], [9]])
def test_labels_match_the_domain_however_read_took_them(tmp_path, extent, extra):
    data, labels = pd.DataFrame({"x": [1, 2] * 10 + extra}), {"x": {1: "F", 2: "M"}}
    pyreadstat.write_sav(data, str(tmp_path / "in.sav"), variable_value_labels=labels)
    found = outside_domain(ss.read(tmp_path / "in.sav"), {"x": extent})
    assert found["made_missing"].item() == len(extra)


@pytest.mark.dp
def test_declared_and_lettered_gaps_are_gaps_unless_listed(tmp_path):
    data = pd.DataFrame({"x": [10.0, 20.0, 30.0, 99999.0] * 50})
    pyreadstat.write_sav(data, tmp_path / "in.sav", missing_ranges={"x": [99999]})
    lettered = data.astype(object).replace({99999.0: "a"})
    pyreadstat.write_dta(lettered, tmp_path / "in.dta", missing_user_values={"x": ["a"]})
    method = ss.methods.DPHistogram(epsilon=900, domain={"x": (0, 99)})
    for name in ("in.sav", "in.dta"):
        assert ss.synthesize(ss.read(tmp_path / name), method)[0]["x"].isna().sum() == 50
    listed = ss.synthesize(ss.read(tmp_path / "in.sav"), method, cont_na={"x": 99999})
    assert (listed[0]["x"] == 99999).sum() == 50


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
