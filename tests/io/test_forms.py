"""Each way of saving one table gives that table, or a message."""

import csv
import gzip
import tomllib
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import synthstat as ss
from synthstat.cli import main

CLEAN = pd.DataFrame(
    {
        "town": ["Köln", "São Paulo", "Leeds; UK", "Köln", "Zürich, ZH", "Köln", "Leeds; UK"],
        "area": ["01001", "20001", "01001", "02134", "20001", "20001", "01001"],
        "pay": [1200.5, -30.25, np.nan, 1234567.75, 0.5, 990.0, 15.5],
        "visits": [3, 12000, 7, 950, 1, 0, 44],
        "born": pd.to_datetime(
            ["1990-01-31", "1985-02-03", None, "2001-12-11"] + ["1970-06-15"] * 3
        ),
        "big": [2**53 + 1, 2**62 + 1, 1, 2, 3, 4, 5],
        "owns": [True, False] * 3 + [True],
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEAD, BODY = TEXT.split("\n", 1)


def saved(sep=",", **changes):
    return CLEAN.assign(**changes).to_csv(index=False, sep=sep, lineterminator="\n")


def grouped(thousands, decimal, sep=";"):
    marks = str.maketrans(",.", thousands + decimal)
    spelt = CLEAN[["pay", "visits"]].astype(object)
    return saved(sep, **spelt.map(lambda v: f"{v:,}".translate(marks), na_action="ignore"))


def negatives(pattern):
    spell = lambda v: pattern.format(-v) if v < 0 else v  # noqa: E731
    return saved(pay=CLEAN["pay"].map(spell))


def read(path, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return ss.read(path, **options), " ".join(str(warning.message) for warning in caught)


DATES = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d%b%Y"]
QUIET = {
    "clean": TEXT,
    **{f"delimiter {sep!r}": saved(sep) for sep in ";\t|"},
    **{name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16")},
    "big-endian UTF-16": f"\ufeff{TEXT}".encode("utf-16-be"),
    **{f"line end {end!r}": TEXT.replace("\n", end) for end in ("\r\n", "\r")},
    **{f"dates {d}": saved(born=CLEAN["born"].dt.strftime(d)) for d in DATES},
    **{f"thousands {t!r}": grouped(t, d) for t, d in (",.", ".,", " ,", "\u202f,", "'.")},
    **{f"negatives {p}": negatives(p) for p in ("({})", "{}-", "\u2212{}")},
    "dates with midnight": saved(born=CLEAN["born"].dt.strftime("%m/%d/%Y 12:00 AM")),
    "quoted thousands": grouped(",", ".", sep=","),
    "decimal comma": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "mixed line ends": TEXT.replace("\n", "\r\n", 3),
    "no last line end": TEXT.rstrip(),
    "blank lines around": f"\n\n{TEXT}\n\n",
    "trailing empty columns": TEXT.replace("\n", ",,\n"),
    "trailing empty fields in records": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "leading empty column": "".join(f",{line}\n" for line in TEXT.splitlines()),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces after commas": TEXT.replace(",", ", ").replace(",  ", ", "),
    "spaces before quotes": saved("\t").replace("\t", "\t ").replace("01001", '"01001"'),
    "stray spaces": saved(town=" " + CLEAN["town"].str.replace(" ", "\xa0") + " "),
    "separate accents": unicodedata.normalize("NFD", TEXT),
    "sep line": "sep=;\n" + saved(";"),
    "capitals": TEXT.replace("True", "TRUE").replace("False", "false"),
}
NOTED = {
    "title": (f"Survey of 2020\n\n{TEXT}", "header"),
    "padded title": (f"Survey, first wave,,,,,\n,,,,,,\n{TEXT}", "header"),
    "export details": (f"Exported,2024-01-01\nRows,7\n{TEXT}", "header"),
    "groups above": (f"place,place,job,job,life,life,life\n{TEXT}", "header"),
    "units": (f"{HEAD}\n,,EUR,count,,,\n{BODY}", "skip_rows"),
    "dashes for units": (f"{HEAD}\n,,-,-,,-,\n{BODY}", "skip_rows"),
    "totals": (TEXT + "Total,,1236744,13005,,,\n", "skip_rows"),
    "totals and source": (TEXT + "Gesamt,,1236744,,,,\n\nSource: a survey\n", "skip_rows"),
    "blank rows": (TEXT.replace("\nSão", "\n\n  \n,,,,,,\nSão") + ",,,,,,\n", "keep_blank_rows"),
    "row names of write.csv": (CLEAN.to_csv(), "row_names"),
    "row names of write.table": (CLEAN.to_csv(sep="\t", index_label=False), "row_names"),
    "two-digit years": (saved(born=CLEAN["born"].dt.strftime("%d-%b-%y")), "types"),
    "quoted decimal comma": (CLEAN.to_csv(index=False, decimal=","), "decimal"),
    "spreadsheet error": (saved(pay=CLEAN["pay"].astype(object).fillna("#DIV/0!")), "missing"),
}
SERIALS = saved(born=(CLEAN["born"] - pd.Timestamp("1899-12-30")).dt.days)


@pytest.mark.parametrize("form", QUIET)
def test_an_ordinary_file_gives_the_clean_table_without_a_word(file, form):
    data, said = read(file(QUIET[form]))
    assert_frame_equal(data, CLEAN, check_exact=True)
    assert not said


@pytest.mark.parametrize("form", NOTED)
def test_a_guess_gives_the_clean_table_and_names_its_option(file, form):
    content, option = NOTED[form]
    data, said = read(file(content))
    assert_frame_equal(data, CLEAN, check_exact=True)
    assert f"`{option}`" in said


@pytest.mark.parametrize(
    ("content", "toml"),
    [
        (SERIALS, 'types = { born = "date" }'),
        (saved(born=CLEAN["born"].dt.strftime("%Y%m%d")), 'types = { born = "date" }'),
        (saved(born=CLEAN["born"].dt.strftime("%d%m%Y")), 'types = { born = "%d%m%Y" }'),
        (saved(pay=CLEAN["pay"].map("€{}".format, "ignore")), 'types = { pay = "number" }'),
        (saved(owns=["yes", "no"] * 3 + ["Yes"]), 'types = { owns = "boolean" }'),
        (saved(pay=CLEAN["pay"].fillna(-8)), 'missing = { pay = ["-8.0"] }'),
        (saved(":"), 'delimiter = ":"'),
        *((TEXT.encode(e), f'encoding = "{e}"') for e in ("mac_roman", "utf-16-le", "utf-32")),
        (TEXT.encode("utf-8-sig"), 'encoding = "cp1252"'),
        (f"{TEXT}{TEXT}", "header = 9"),
        (f"{HEAD}\nx,y\n{BODY}a,b,c,d,e,f,g\n", "skip_rows = [2, -1]"),
        (CLEAN.to_csv(index_label="X"), "row_names = true"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_options_from_toml_settle_the_rest(file, content, toml):
    data, said = read(file(content), **tomllib.loads(toml))
    assert_frame_equal(data, CLEAN, check_exact=True)
    assert not said


def test_gzip_and_a_file_without_header(file):
    assert_frame_equal(ss.read(file(gzip.compress(TEXT.encode()), "in.CSV.gz")), CLEAN)
    names = [f"V{i}" for i in range(1, 8)]
    assert_frame_equal(ss.read(file(BODY), header=0), CLEAN.set_axis(names, axis=1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SERIALS, "'born': Its numbers may be dates"),
        (saved(pay=["ca. 12.5", *range(6)]), "'pay': It looks like numbers.*row 2"),
        (saved(pay=[f"{i}%" for i in range(7)]), "'pay': It looks like numbers"),
        (saved(born=["2020-02-30"] + ["2020-02-03"] * 6), "'born': It looks like dates"),
        (saved(born=[f"{i + 1} März 2020" for i in range(7)]), "'born': It looks like dates"),
        (saved(town=["NA", "PL"] * 3 + ["DE"]), "'town': 'NA' is read as missing"),
        (saved(town=["N/A", "Yes"] * 3 + ["No"]), "'town': 'N/A' is read as missing"),
        (TEXT + "Σύνολο,,,13005,,,\n", "Row 9 holds the sum.*'visits'"),
        ("a;b\nx;1.234\ny;5.678\n", "'b'.*decimals or thousands"),
        ('a,b\nx,"1,234"\ny,950\n', "'b'.*decimals or thousands"),
        ('a,b\n1,"x\n2,y\n3,z"\n4,w\n', "row 2 seems to hold whole rows"),
        ("Al,m\nJo,f\nBo,m\n", "looks like a record"),
    ],
    ids=lambda value: value if len(value) < 45 else "",
)
def test_what_may_be_misread_is_pointed_out(file, content, message):
    with pytest.warns(ss.SynthstatWarning, match=message):
        ss.read(file(content))


def test_unlabelled_totals_are_refused_until_settled(file):
    path = file(TEXT + ",,1236744,13005,,,\n")
    with pytest.raises(ss.SynthstatError, match=r"sum of the rows.*`skip_rows`"):
        ss.read(path)
    assert_frame_equal(ss.read(path, skip_rows=[-1]), CLEAN)
    assert len(ss.read(path, skip_rows=[])) == 8


@pytest.mark.parametrize(
    "content",
    [
        "name,age,pay\nAl,N,N\nJo,31,5\nBo,45,6\n",
        "name,age\nAl,unknown\nJo,31\nBo,45\nCy,4\nDi,5\nEd,6\n",
        "sex,n\nTotal,9\nf,4\nm,5\nTotal,9\n",
        "name,age\nAl,3\nJo,4\nMary Ann,\n",
        "country,2019,2020\nPL,1.5,2.5\nDE,3.5,4.5\n",
        "country,2019,2020\nPL,1.5,2.5\nXX,tba,secret\nDE,3.5,4.5\n",
        "what\nnone\nfree\n£5\n",
        "0,1\n5,6\n7,8\n",
        "name\nTotal\nAl\nSum\n",
        'x\n1\n""\n3\n',
    ],
)
def test_records_are_not_mistaken_for_margins(file, content):
    data = ss.read(file(content))
    assert list(data) == content.partition("\n")[0].split(",")
    assert len(data) == content.count("\n") - 1


@pytest.mark.parametrize(
    "codes",
    [
        ["01.11", "47.30"],
        ["601 234 567", "502 111 222"],
        ["1.2.10", "2.1.11"],
        ["123456789012345678901234", "1"],
        ["1", "0x1F"],
    ],
)
def test_codes_stay_text(file, codes):
    assert ss.read(file("a;b\n" + "".join(f"x;{code}\n" for code in codes)))["b"].tolist() == codes


def test_a_late_cell_has_its_say_in_a_long_column(file):
    rows = [f"{i},{i},{i},{i}.5,1/2/2020" for i in range(1, 30_000)]
    data = ss.read(file("\n".join(["a,b,c,d,e", *rows, "007,0.5,N,,1/13/2020"])))
    assert data.iloc[0].tolist() == ["1", 1.0, 1, 1.5, pd.Timestamp("2020-01-02")]
    assert data.isna().sum().tolist() == [0, 0, 1, 1, 0]
    data.loc[0, "b"] = 2  # it is not read-only


def test_columns_of_single_letters_may_end_in_longer_or_empty_cells(file):
    rows = ["1,x,1"] * 30_000 + ["2,y,", "3,é,12"]
    data = ss.read(file("\n".join(["a,b,c", *rows])))
    assert data[-3:].to_csv(index=False, header=False).split() == rows[-3:]
    assert data["a"].sum() == 30_005 and data["c"].sum() == 30_012


def test_unclear_dates_and_numbers_follow_the_option(file):
    path = file("d;x\n01/02/03 14:05;1.234\n04/05/06 9:00;950\n")
    found = {
        order: ss.read(path, date_order=order, decimal=mark).iloc[0].tolist()
        for order, mark in (("dmy", ","), ("mdy", "."), ("ymd", "."))
    }
    assert found == {
        "dmy": [pd.Timestamp("2003-02-01 14:05"), 1234],
        "mdy": [pd.Timestamp("2003-01-02 14:05"), 1.234],
        "ymd": [pd.Timestamp("2001-02-03 14:05"), 1.234],
    }
    assert ss.read(file("x\n1,5\n2\n3,25\n"))["x"].tolist() == [1.5, 2, 3.25]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16-le"])
def test_an_encoding_is_never_guessed(file, encoding):
    with pytest.raises(ss.SynthstatError, match=r"line \d is not text.*`encoding`, such as"):
        ss.read(file("town\nŁódź\n".encode(encoding)))


def test_output_is_in_the_dialect_of_the_input_unless_told(file, tmp_path):
    content = "tag;wert\r31.01.2020;1,50\r01.02.2020;2,00\r"
    data = ss.read(file(content))
    assert ss.write(data, tmp_path / "same.csv")[0].read_bytes().decode() == content
    other = ss.write(data, tmp_path / "other.csv", delimiter=",", decimal=".")[0]
    assert other.read_text().splitlines()[1] == "31.01.2020,1.50"
    assert data.attrs["synthstat"]["delimiter"] == ";"


def test_formulas_can_be_escaped_in_text_files(tmp_path):
    data = pd.DataFrame({"=a": pd.Categorical(["=1+1", "@x", "ok"]), "n": [-1, 2, 3]})
    path = ss.write(data, tmp_path / "out.csv", escape_formulas=True)[0]
    assert path.read_text() == "'=a,n\n'=1+1,-1\n'@x,2\nok,3\n"


def test_the_command_line_takes_the_options_and_describes_the_guesses(file):
    path = file("Title\na;b;c;d\n1.234;01/02/2020;NA;7\n950;03/04/2020;PL;N\nTotal;;;7\n")
    options = "--decimal , --date-order dmy --missing c= --types a=number --skip-rows -1"
    output = CliRunner().invoke(main, ["describe", str(path), *options.split()]).output
    for fact in (
        "2 rows",
        "delimiter ';'",
        "mark ','",
        "'b': Dates are spelt %d/%m/%Y",
        "Row 2 is",
    ):
        assert fact in output
    assert "'d': Gaps are spelt 'N'" in output
    assert "'NA'" not in output
