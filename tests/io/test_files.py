import gzip

import numpy as np
import pandas as pd
import pytest

import synthstat as ss

TEXT = """\
area,age,pay,rate,born,owns,big,note
01001,34,1200.50,0.5,1990-01-31,TRUE,9007199254740993,"a, ""b""
c"
01002,N,N,2,,FALSE,1,łódź
20001,7,0.00,1e-07,2019-12-01,NA,,None
"""


def test_types_are_found_and_the_layout_is_written_back(file, tmp_path):
    with pytest.warns(ss.SynthstatWarning, match="'N' is read as missing.* 'age', 'pay'"):
        data = ss.read(file(TEXT))
    assert data.iloc[0].tolist() == [
        *("01001", 34, 1200.5, 0.5, pd.Timestamp("1990-01-31"), True, 2**53 + 1, 'a, "b"\nc')
    ]
    assert data.isna().sum().tolist() == [0, 1, 1, 0, 1, 1, 1, 0]
    ss.write(data, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8") == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("delimiter", "decimal"), [(",", "."), (";", ","), ("\t", "."), ("|", ".")]
)
def test_dialects_give_one_table_and_survive_synthesis(
    file, tmp_path, encoding, delimiter, decimal
):
    expected = pd.DataFrame({"größe": [1.5] * 3, "town": ["Köln"] * 3})
    content = expected.to_csv(sep=delimiter, decimal=decimal, index=False, lineterminator="\r\n")
    data = ss.read(file(content.encode(encoding)), encoding=None if "utf" in encoding else encoding)
    pd.testing.assert_frame_equal(data, expected)
    ss.write(ss.synthesize(data, "cart"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == content.encode(encoding)


def test_options_replace_the_guesses(file):
    path = file("country,n,code\nNA,-8,1\nPL,2,N\n")
    assert ss.read(path).isna().sum().tolist() == [1, 0, 1]
    data = ss.read(path, missing=[-8], categorical=["n"])
    assert data.isna().sum().tolist() == [0, 1, 0]
    assert data["n"].cat.categories.tolist() == [2]
    assert ss.read(path, categorical="code")["code"].tolist() == ["1", "N"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("a,b\n", "a.csv", "0 rows"),
        ("a,a\n1,2\n", "a.csv", "more than one column named 'a'"),
        ("a,b\n1,2\nSECRET,2,3\n", "a.csv", "row 3 has 3 fields"),
        ('a,b\n1,"SECRET\n3,4\n', "a.csv", "never closed"),
        (b"\x00\x01\x81", "a.csv", "not text"),
        ("SECRET", "a.parquet", "not a whole Parquet"),
        ("SECRET", "a.rds", "not a whole R"),
        ("SECRET", "a.doc", "must end in"),
        ('a,b\n"x\ny",2\n3,4\nSECRET', "a.csv", r"row 4 has 1 fields.*line 5.*cut short"),
        ("a,b\n" + "1,2\n" * 300 + "SECRET,2,3\n" * 2000, "a.csv", "row 302 has 3 fields"),
        ('a,b,c\n1,2,3\n4,"SECRET,5\n6,7,8\n', "a.csv", "line 3 is never closed"),
        ("id,pay\n1,2,5\n2,3,5\n3,SECRET,5\n", "a.csv", "row 2 has 3 fields"),
        ("SECRET,31,1.5\nAl,45,2.5\nJo,52,3.5\n", "a.csv", "row 1 looks like a record.*`header`"),
        ("a,b\nSECRET,01/02/2020\nx,03/04/2020\n", "a.csv", "'b' has dates.*`date_order`"),
        ("a,b\nSECRET,13/02/2020\nx,02/14/2020\n", "a.csv", "others the month"),
        ("a;b\nSECRET;1.234\nx;950\n", "a.csv", "'b'.*`decimal`"),
        ("a,b\n1,SECRET\n", "a.xlsx", "plain text. Rename"),
        ("a,b\n1,SECRET\n", "a.sav", "plain text. Rename"),
        ("<html>SECRET", "a.xls", "web page"),
        (gzip.compress(b"a\nSECRET", mtime=0), "a.csv", "Add '.gz'"),
        (gzip.compress(b"a\nSECRET", mtime=0)[:-9], "a.csv.gz", "not a whole compressed"),
        ('{"SECRET": 1}', "a.json", "not a whole sidecar"),
        (",".join(map("c{}".format, range(50_001))), "a.csv", "limit is 50,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_explained_without_quoting_them(file, content, name, message):
    with pytest.raises(ss.SynthstatError, match=message) as error:
        ss.read(file(content, name))
    assert "SECRET" not in str(error.value)


def test_parquet_keeps_types_and_drops_the_index(survey, tmp_path):
    survey["big"] = pd.array([2**62 + 1, None] * 472)
    survey["grade"] = pd.Categorical([3, 1] * 472, [3, 2, 1], ordered=True)
    paths = ss.write([survey.set_axis(survey.index + 5)] * 2, tmp_path / "out.parquet")
    assert [path.name for path in paths] == ["out_1.parquet", "out_2.parquet"]
    pd.testing.assert_frame_equal(ss.read(paths[1]), survey)


@pytest.mark.r
def test_files_saved_by_r_keep_their_types(rscript, tmp_path):
    rscript("""
      d <- data.frame(o = ordered(c("b", NA), c("z", "b")), i = c(1L, NA), l = c(NA, TRUE),
                      d = as.Date(c("1500-03-01", NA)), s = c("\\u0142", NA),
                      row.names = c("x", "y"),
                      t = as.POSIXct(c("2020-07-01 12:00", NA), tz = "Europe/Warsaw"))
      saveRDS(d, "d.rds"); other <- 1; save(d, other, file = "d.rda")
      e <- d; save(d, e, file = "two.rda")
    """)
    for name in ("d.rds", "d.rda"):
        data = ss.read(tmp_path / name)
        assert data["o"].dtype == pd.CategoricalDtype(["z", "b"], ordered=True)
        assert data.dtypes[["i", "l"]].tolist() == ["Int32", "boolean"]
        assert data.loc[0, ["d", "s", "t"]].tolist() == [
            np.datetime64("1500-03-01"),
            "ł",
            pd.Timestamp("2020-07-01 10:00Z"),
        ]
    with pytest.raises(ss.SynthstatError, match="the data frames 'd', 'e'"):
        ss.read(tmp_path / "two.rda")


def test_the_input_is_never_overwritten(file, tmp_path):
    data = ss.read(file(TEXT))
    (tmp_path / "link.csv").symlink_to("in.csv")
    for name in ("in.csv", "link.csv"):
        with pytest.raises(ss.SynthstatError, match="read as input"):
            ss.write(data.head(1), tmp_path / name)
    assert (tmp_path / "in.csv").read_text("utf-8") == TEXT


def test_a_failure_leaves_every_file_as_it_was(file, survey, tmp_path):
    earlier = file("earlier", "out_1.parquet")
    with pytest.raises(ss.SynthstatError, match="cannot store 'mixed'"):
        ss.write(
            [survey, survey.assign(mixed=[1, "a"] * 472)], tmp_path / "out.parquet", overwrite=True
        )
    assert list(tmp_path.iterdir()) == [earlier]
    assert earlier.read_text() == "earlier"


def test_a_file_that_unpacks_beyond_the_limit_is_refused(file):
    member = gzip.compress(b"1,2\n" * 2**22, mtime=0)
    with pytest.raises(ss.SynthstatError, match="unpacks to more than 256 MiB"):
        ss.read(file(member * 40, "a.csv.gz"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": {"a": "txt"}}, "Did you mean 'text'"),
        ({"types": {"c": "text"}}, "`types` names the column 'c'"),
        ({"types": {"b": "number"}}, "row 3 of the column 'b' is not a number"),
        ({"types": {"b": "date"}}, "row 2 of the column 'b' is not a date"),
        ({"types": {"b": "boolean"}}, "row 2 of the column 'b' is neither"),
        ({"types": {"b": "%Q"}}, "not a pattern"),
        ({"missing": {"c": []}}, "`missing` names the column 'c'"),
        ({"delimiter": "::"}, "one character"),
        ({"decimal": ";"}, "`decimal` must be"),
        ({"encoding": "klingon"}, "no `encoding`"),
        ({"date_order": "dm"}, "`date_order` must be"),
        ({"header": 9}, "row 9 is empty"),
        ({"skip_rows": 2}, "list of row numbers"),
        ({"skip_rows": [9]}, "no such row"),
    ],
)
def test_bad_options_are_explained(file, options, message):
    with pytest.raises(ss.SynthstatError, match=message) as error:
        ss.read(file("a,b\n1,2\n3,SECRET\n"), **options)
    assert "SECRET" not in str(error.value)
