"""Round trips, and files that other programs wrote or must open."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

import synthstat as ss

LEVELS = ["low", "mid", "unused", "high"]
TABLE = pd.DataFrame(
    {
        "grade": pd.Categorical(["high", None, "low", "mid"], LEVELS, ordered=True),
        "town": ["Łódź", "=1+1", None, "a  <b>\nc"],
        "code": ["007", "12", "3", None],
        "count": pd.array([1, None, -3, 2**40]),
        "rate": [0.5, np.nan, 1.234, -1e-7],
        "owns": pd.array([True, None, False, True]),
        "born": pd.to_datetime(["1990-01-31", None, "1850-02-03", "2020-02-29"]),
        "seen": pd.to_datetime(["2020-01-31 10:11:12", None, *["1969-01-01 00:00:01"] * 2]),
        "last": [1, 2, 3, 4],
    }
)
NO_LEVELS = {"grade": TABLE["town"].dtype}
LOSSES = {
    **{end: {} for end in ("sav", "zsav", "sav.gz", "rds", "rda", "RData", "parquet", "feather")},
    **dict.fromkeys(("csv", "tsv", "csv.gz", "xlsx", "ods"), NO_LEVELS),
    **dict.fromkeys(("sas7bdat", "xpt"), NO_LEVELS | {"owns": "Int64"}),
    "dta": {"grade": pd.CategoricalDtype(LEVELS)},
}


@pytest.mark.parametrize("end", LOSSES)
@pytest.mark.filterwarnings("ignore:Mismatched null-like")  # None and NaN, in pandas 2
def test_round_trip(tmp_path, end):
    back = ss.read(ss.write(TABLE.set_axis([7, 5, 3, 1]), tmp_path / f"out.{end}")[0])
    expected = TABLE.astype(LOSSES[end])
    if end.lower().startswith("r"):
        back = back.astype(expected.dtypes[["count", "born", "last"]])
        back["seen"] = back["seen"].dt.tz_convert(None)
    assert_frame_equal(back, expected)


@pytest.mark.parametrize("end", [end for end in LOSSES if end not in ("csv", "tsv")])
def test_a_file_cut_short_is_refused(tmp_path, file, end):
    content = ss.write(pd.concat([TABLE] * 50), tmp_path / f"out.{end}")[0].read_bytes()
    with pytest.raises(ss.SynthstatError, match="not a whole"):
        ss.read(file(content[: len(content) * 2 // 3 - 1], f"cut.{end}"))


@pytest.mark.parametrize("end", ["sav", "dta", "xpt", "sas7bdat", "xlsx", "ods", "parquet"])
def test_a_wrong_name_is_told_the_right_one(tmp_path, file, end):
    content = ss.write(TABLE, tmp_path / f"out.{end}")[0].read_bytes()
    with pytest.raises(ss.SynthstatError, match=f"Rename it to end in '.{end}'"):
        ss.read(file(content))


@pytest.mark.parametrize("end", ["sav", "dta", "xlsx", "ods", "rds", "feather"])
def test_long_integers_stay_exact(tmp_path, end):
    back = ss.read(ss.write(pd.DataFrame({"n": [2**62 + 1, 1]}), tmp_path / f"out.{end}")[0])
    assert list(map(int, back["n"])) == [2**62 + 1, 1]


@pytest.fixture
def spss(tmp_path, rng):
    size = 120
    raw = pd.DataFrame(
        {
            "person": np.arange(size) + 1.0,
            "trust": rng.choice([10.0, 20, 40, 99], size),
            "income": rng.choice([-8.0, -9, *range(100, 120)], size),
            "sex": rng.choice(["m", "f"], size),
        }
    )
    pyreadstat.write_sav(
        raw,
        tmp_path / "in.sav",
        file_label="SECRET",
        column_labels={"trust": "Trust in people", "person": "Who"},
        variable_value_labels={
            "person": {i + 1: f"SECRET {i}" for i in range(size)},
            "trust": {10: "none", 20: "some", 30: "much", 40: "full", 99: "refused"},
            "income": {-8: "no answer"},
            "sex": {"m": "male", "f": "female"},
        },
        missing_ranges={"trust": [99], "income": [{"lo": -9, "hi": -1}, 99999]},
        variable_measure={"trust": "ordinal"},
    )
    return tmp_path / "in.sav"


def test_labels_and_missing_codes_survive_a_synthesis(spss, tmp_path):
    data = ss.read(spss)
    levels = ["none", "some", "much", "full", "refused"]
    assert data["trust"].dtype == pd.CategoricalDtype(levels, ordered=True)
    syn = ss.synthesize(data, seed=1)
    assert dict(syn.cont_na) == {"income": (-9, -8, 99999)}
    path = ss.write(syn, tmp_path / "out.sav")[0]
    (raw, meta), before = (pyreadstat.read_sav(p, user_missing=True) for p in (path, spss))
    for part in ("column_names_to_labels", "missing_ranges"):
        assert getattr(meta, part) == getattr(before[1], part)
    for name in ("trust", "income", "sex"):
        labels = before[1].variable_value_labels[name]
        assert meta.variable_value_labels[name].items() <= labels.items()
        assert set(raw[name]) & set(labels) <= set(meta.variable_value_labels[name])
    assert "much" not in meta.variable_value_labels["trust"].values()  # nobody has it
    assert meta.variable_measure["trust"] == "ordinal"


@pytest.mark.parametrize("categorical", [[], ["person"]])
def test_the_value_labels_of_an_identifier_stay_behind(spss, tmp_path, categorical):
    data = ss.read(spss, types={} if categorical else {"person": "number"})
    syn = ss.synthesize(data, seed=1)
    assert "SECRET" not in repr(syn[0].attrs)
    for end in ("sav", "dta", "parquet", "csv"):
        ss.write(syn, tmp_path / f"out.{end}")
    real = ss.read(spss)["person"].cat.categories
    assert not syn[0]["person"].isin(real).any()
    for end in ("sav", "dta", "parquet", "csv"):
        back = ss.read(tmp_path / f"out.{end}")["person"].astype("category")
        assert not back.cat.categories.isin(real).any()


def test_the_label_of_a_removed_level_is_not_written(spss, tmp_path):
    data = ss.read(spss).head(3)
    data["trust"] = data["trust"].cat.remove_categories("much")
    data["person"] = ["a", "b", "c"]
    meta = pyreadstat.read_sav(ss.write(data, tmp_path / "out.sav")[0])[1]
    assert list(meta.variable_value_labels["trust"]) == [10, 20, 40, 99]
    assert b"SECRET" not in ss.write(data, tmp_path / "out.parquet")[0].read_bytes()


def test_declared_codes_do_not_trouble_a_changed_table(spss):
    data = ss.read(spss)
    assert not ss.synthesize(data.drop(columns="income")).cont_na
    assert not ss.synthesize(ss.read(spss, categorical=["income"])).cont_na
    assert ss.synthesize(data.astype({"income": "int8"})).cont_na["income"] == (-9, -8)
    assert "SECRET" not in repr(ss.synthesize(data.drop(columns="person"))[0].attrs)


def test_measures_use_declared_codes(spss):
    data = ss.read(spss)
    other = data.sample(frac=1, replace=True, random_state=1)
    other.attrs = {}
    found = [
        ss.utility.table(data, other, ["income"], cont_na=codes).to_frame()["df"].item()
        for codes in (None, {"income": [-8, -9]}, {})
    ]
    assert found[0] == found[1] != found[2]


def test_lettered_gaps_of_stata_survive(tmp_path):
    raw = pd.DataFrame({"pay": [1.5, "a", 2.5, "b", np.nan] * 8, "vote": [1, 2, "a", 1, 2] * 8})
    labels = {"pay": {"a": "refused"}, "vote": {1: "yes", 2: "no", "a": "refused"}}
    tags = {"pay": ["a", "b"], "vote": ["a"]}
    path = tmp_path / "in.dta"
    pyreadstat.write_dta(raw, path, variable_value_labels=labels, missing_user_values=tags)
    syn = ss.synthesize(ss.read(path), seed=1)
    assert len(syn.cont_na["pay"]) == 2
    back, meta = pyreadstat.read_dta(ss.write(syn, tmp_path / "out.dta")[0], user_missing=True)
    assert set(back["pay"].dropna()) == {1.5, 2.5, "a", "b"}
    assert meta.variable_value_labels == labels
    assert pd.read_csv(ss.write(syn, tmp_path / "out.csv")[0])["pay"].max() == 2.5


def test_a_stata_file_from_pandas_and_back(tmp_path):
    table = TABLE[["grade", "rate", "born", "seen"]]
    dates = {"born": "td", "seen": "tc"}
    table.to_stata(tmp_path / "in.dta", write_index=False, convert_dates=dates)
    data = ss.read(tmp_path / "in.dta")
    assert_frame_equal(data, table.astype(LOSSES["dta"]))
    back = pd.read_stata(ss.write(data, tmp_path / "out.dta")[0])
    assert_frame_equal(back, pd.read_stata(tmp_path / "in.dta"), check_dtype=False)


@pytest.mark.parametrize("end", ["sav", "dta", "xpt"])
def test_names_that_a_format_forbids_are_changed_with_a_note(tmp_path, end):
    names = ["net pay", "net_pay", "1st", "with", "x" * 70]
    syn = ss.Synthesis.from_frames([pd.DataFrame([range(5)], columns=names)] * 2)
    with pytest.warns(ss.SynthstatWarning, match="'net pay': It is written as 'net_pay'"):
        ss.write(syn, tmp_path / f"out.{end}")
    assert_frame_equal(ss.read(tmp_path / f"out.{end}.json")[0], syn[0])


def test_types_apply_to_stored_columns_too(tmp_path):
    path = tmp_path / "in.parquet"
    pd.DataFrame({"a": [1.0, None], "b": ["01", "2"], "c": [43831, 43832]}).to_parquet(path)
    data = ss.read(path, types={"a": "text", "b": "number", "c": "date"})
    assert data.iloc[0].tolist() == ["1", 1, pd.Timestamp("2020-01-01")]
    assert data["a"].isna().tolist() == [False, True]


def test_a_layout_stored_by_the_first_release_still_applies(tmp_path):
    layout = {"delimiter": ";", "decimal": ",", "encoding": "utf-8", "newline": "\n"}
    layout |= {"missing": {"a": "N"}, "decimals": {"a": 2}, "truth": {}, "date_format": {}}
    stored = {"synthstat": json.dumps({"levels": {}, "layout": layout})}
    pq.write_table(
        pa.table({"a": [1.5, None], "b": [1, 2]}, metadata=stored), tmp_path / "a.parquet"
    )
    path = ss.write(ss.read(tmp_path / "a.parquet"), tmp_path / "a.csv")[0]
    assert path.read_text() == "a;b\n1,50;1\nN;2\n"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_as_people_keep_it(tmp_path):
    day = datetime.date(2020, 1, 31)
    records = [[None, "a", 1.234, "1,5", day], [None, "b", 5, "2,5", day]] * 5
    rows = [["Survey"], [], [None, "who", "x", "y", "day"], *records, [None, "Total", 31.17]]
    path = workbook(tmp_path / "in.xlsx", notes=[["Read me"]], data=rows)
    data = ss.read(path)
    assert data.shape == (10, 4)
    assert data.iloc[0].tolist() == ["a", 1.234, 1.5, pd.Timestamp(day)]
    path = workbook(tmp_path / "two.xlsx", first=rows, second=rows[:-2])
    with pytest.raises(ss.SynthstatError, match=r"sheets 'first', 'second'.*`table`"):
        ss.read(path)
    assert len(ss.read(path, table="second")) == 9


@pytest.mark.parametrize("cell", ["#DIV/0!", "=1+1"])
def test_formulas_without_a_result_are_pointed_out(tmp_path, cell):
    path = workbook(tmp_path / "in.xlsx", data=[["a", "b"], [1, 2], [3, cell]])
    with pytest.warns(ss.SynthstatWarning, match="Some formulas"):
        assert ss.read(path)["b"].isna().tolist() == [False, True]


def test_a_stray_cell_far_away_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(ss.SynthstatError, match="reaches to XFD1048576"):
        ss.read(tmp_path / "in.xlsx")


def test_other_libraries_see_text_and_dates_in_our_workbooks(tmp_path):
    sheet = openpyxl.load_workbook(ss.write(TABLE, tmp_path / "out.xlsx")[0]).active
    assert (sheet["B3"].value, sheet["B3"].data_type) == ("=1+1", "s")
    assert sheet["H2"].value == TABLE["seen"][0]
    other = pd.read_excel(ss.write(TABLE, tmp_path / "out.ods")[0], engine="odf")
    assert (other["town"][1], other["seen"][0]) == ("=1+1", TABLE["seen"][0])


@pytest.mark.r
def test_r_opens_what_we_write(rscript, spss, tmp_path):
    for end in ("rds", "rda", "sav", "dta", "xpt", "sas7bdat"):
        ss.write(TABLE, tmp_path / f"out.{end}")
        ss.write(ss.read(spss), tmp_path / f"labelled.{end}")
    rscript("""
      library(haven)
      grade <- ordered(c("high", NA, "low", "mid"), c("low", "mid", "unused", "high"))
      born <- as.Date(c("1990-01-31", NA, "1850-02-03", "2020-02-29"))
      d <- readRDS("out.rds"); load("out.rda")
      stopifnot(identical(d, out), identical(d$grade, grade), identical(d$born, born),
                identical(d$rate, c(0.5, NA, 1.234, -1e-7)), identical(d$last, 1:4),
                identical(d$owns, c(TRUE, NA, FALSE, TRUE)), identical(dim(d), c(4L, 9L)),
                identical(d$town[1:3], c("\\u0141\\u00f3d\\u017a", "=1+1", NA)))
      coded <- list(read_sav("out.sav"), read_dta("out.dta"))
      for (h in coded) stopifnot(identical(as_factor(h$grade, ordered = TRUE), grade))
      for (h in c(coded, list(read_xpt("out.xpt"), read_sas("out.sas7bdat"))))
        stopifnot(identical(format(h$born), format(born)), is.na(h$count) == is.na(d$count),
                  format(h$seen[1]) == "2020-01-31 10:11:12", h$town[1] == d$town[1])
      for (l in list(readRDS("labelled.rds"), read_sav("labelled.sav", user_na = TRUE)))
        stopifnot(attr(l$trust, "label") == "Trust in people",
                  levels(as_factor(l$trust)) == c("none", "some", "much", "full", "refused"),
                  is.na(l$income) == (unclass(l$income) < 0), anyNA(l$income),
                  identical(attr(l$income, "labels"), c("no answer" = -8)))
    """)


@pytest.mark.r
def test_labels_from_haven_arrive_and_return(rscript, tmp_path):
    rscript("""
      library(haven)
      d <- data.frame(v = labelled(c(5, 1, NA), c(no = 1, yes = 5), label = "Vote"),
                      p = labelled_spss(c(1.5, -8, 2), c(refused = -8), na_values = -8),
                      day = as.Date("2020-01-31") + 0:2)
      saveRDS(d, "d.rds", compress = "xz"); write_sav(d, "d.sav"); write_xpt(d, "d.xpt")
      e <- data.frame(t = c(1, tagged_na("b"), NA)); save(d, e, file = "both.rda")
    """)
    for name, table in (("d.sav", None), ("both.rda", "d"), ("d.rds", None)):
        data = ss.read(tmp_path / name, table=table)
        assert data["v"].dtype == pd.CategoricalDtype(["no", "yes"])
        assert data.loc[0].tolist() == ["yes", 1.5, pd.Timestamp("2020-01-31")]
        assert ss.synthesize(data).cont_na == {"p": (-8,)}
    assert ss.read(tmp_path / "d.xpt")["day"][2] == pd.Timestamp("2020-02-02")
    tagged = ss.read(tmp_path / "both.rda", table="e")
    assert ss.synthesize(tagged).cont_na == {"t": (tagged["t"][1],)}
    ss.write(data, tmp_path / "back.rds")
    rscript('library(haven); stopifnot(isTRUE(all.equal(readRDS("d.rds"), readRDS("back.rds"))))')


@pytest.mark.r
def test_a_workspace_with_unusual_objects_still_gives_its_values(rscript, tmp_path):
    rscript('d <- data.frame(a = 1:2); r <- as.raw(1); save(d, r, file = "all.rda")')
    assert ss.read(tmp_path / "all.rda", table="d")["a"].tolist() == [1, 2]


@pytest.mark.synthpop
def test_declared_codes_reach_synthpop(spss):
    syn = ss.synthesize(ss.read(spss), backend="r", seed=1)
    assert {-9, -8} & set(syn[0]["income"])
    assert "-9" in syn.r_script
    assert "SECRET" not in repr(syn[0].attrs)


@pytest.mark.synthpop
def test_a_saved_synds_gives_the_standard_errors_of_synthpop(rscript, tmp_path):
    printed = rscript("""
      suppressMessages(library(synthpop))
      d <- SD2011[1:400, c("sex", "age", "income")]
      s <- syn(d, c("", "cart", "cart"), m = 2, cont.na = list(income = -8), seed = 1,
               print.flag = FALSE)
      saveRDS(s, "s.rds")
      invisible(capture.output(t <- syn.strata(d, strata = "sex", cont.na = list(income = -8))))
      saveRDS(t, "strata.rds")
      cat("\\n", summary(lm.synds(age ~ sex, s))$coefficients[, 2])
    """)
    syn = ss.read(tmp_path / "s.rds")
    assert (syn.m, syn.n, syn.kept, syn.cont_na) == (2, 400, ("sex",), {"income": (-8,)})
    expected = list(map(float, printed.splitlines()[-1].split()))
    assert ss.fit("age ~ sex", syn).bse.tolist() == pytest.approx(expected, rel=1e-5)
    strata = ss.read(tmp_path / "strata.rds")
    assert (strata.m, strata.n, strata.cont_na) == (1, 400, {"income": (-8,)})
