import datetime as dt
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from faker.providers.person.en_GB import Provider
from hypothesis import given, settings
from hypothesis import strategies as st

import synthstat as ss
from synthstat.cli import main
from synthstat.core.parallel import chunks


def people(rng, n=500):
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "pay": rng.integers(1000, 90_000, n),
            "job": rng.choice(list("abcdef"), n),
            "height": rng.normal(170, 9, n).round(1),
        }
    )


@pytest.fixture(scope="module")
def register():
    return ss.datasets.benefits()


@settings(max_examples=6)
@given(st.integers(0, 999), st.sampled_from(["csv", "sav", "xlsx", "dta"]), st.integers(1, 14))
def test_no_canary_reaches_any_file_of_a_default_run(tmp_path_factory, seed, ending, repeats):
    rng = np.random.default_rng(seed)
    data = people(rng, 260).assign(
        code=[f"K{number}" for number in rng.choice(9_000_000, 260) + 10**6]
    )
    data.loc[0, ["job", "pay", "code"]] = "Zebra tamer", 98_765_431, "K7777771"
    data = pd.concat([data, *[data[:1]] * (repeats - 1)])[rng.permutation(data.columns)]
    folder = tmp_path_factory.mktemp("run")
    ss.write(data, file := folder / f"in.{ending}")
    for words in (
        ["init", str(file), "-o", str(folder / "r.toml")],
        ["run", str(folder / "r.toml")],
    ):
        done = CliRunner().invoke(main, words)
        assert done.exit_code == 0 and not re.search("Zebra|7777771|98,?765", done.output)
    for path in (path for path in folder.rglob("*.*") if path != file):
        parts = [path.read_bytes()]
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts = list(map(archive.read, archive.namelist()))
        assert not re.search(rb"Zebra|K7777771|98,?765,?431", b"".join(parts)), path
    assert ss.read(folder / f"release/synthetic.{ending}")["pay"].max() < 5e7


def test_made_up_fields_are_valid_consistent_and_new(register):
    out = ss.synthesize(register, seed=1)[0]
    person = out.drop_duplicates("nino")
    for name in ("nino", "name", "email", "phone", "iban", "address", "postcode"):
        assert out.groupby("nino")[name].nunique().max() == 1
        assert not person[name].isin(set(register[name].dropna()) - {"none"}).any(), name
    assert person["nino"].str.fullmatch(r"[A-CEGHJ-PR-TW-Z]{2}\d{6}[A-D]").all()
    assert all(
        int("".join(str(int(c, 36)) for c in v[4:] + v[:4])) % 97 == 1 for v in person["iban"]
    )
    first, last = (person["name"].str.split().str[place] for place in (0, -1))
    assert first[person["sex"] == "female"].isin(Provider.first_names_female).all()
    mail = person["email"][person["email"] != "none"]
    assert mail.str.fullmatch(r".+@example\.(com|org|net)").all() and mail.is_unique
    assert (mail.str[:2] == first[mail.index].str[:2].str.lower()).mean() > 0.95
    assert (person["email"] == "none").mean() == pytest.approx(0.2, abs=0.06)
    assert out.groupby("household")["address"].nunique().max() == 1
    is_later = person["household"].duplicated()
    assert (last == last.groupby(person["household"]).transform("first"))[is_later].mean() > 0.6
    assert (out["total"] == out["standard"] + out["housing"] - out["deduction"]).all()
    rents = [f.groupby(f["postcode"].str[:-4])["housing"].mean() for f in (register, out)]
    assert rents[0].corr(rents[1]) > 0.8


@pytest.mark.parametrize("in_use", [0.3, 0.9, 1])
def test_crowded_postcodes_keep_their_district_and_do_not_show_which_are_real(rng, in_use):
    codes = rng.choice(np.arange(2000, 8000), int(6000 * in_use), replace=False).repeat(3)
    data = pd.DataFrame(
        {"postcode": codes, "rent": 10 * (codes // 100) + rng.normal(0, 3, len(codes))}
    )
    out = ss.synthesize(data, groups=[], seed=1)[0]
    assert out["postcode"].notna().all()
    assert out["postcode"].isin(codes).mean() == pytest.approx(in_use, abs=0.04)
    assert (out["postcode"] // 100).corr(out["rent"]) > 0.95


@pytest.mark.parametrize("kind", ["phone_number", "iban", "ssn", "company", "city", "address"])
def test_a_named_kind_is_seeded_and_unique(rng, kind):
    data = people(rng, 200).assign(x=[f"x{i}" for i in range(200)])
    one, other = (
        ss.synthesize(data, {"x": ss.methods.Fake(kind, locale="de_DE")}, seed=1)[0]["x"]
        for _ in "12"
    )
    assert one.equals(other) and one.is_unique and not one.isin(data["x"]).any()


def test_identifiers_stay_unique_across_chunks(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 900)
    data = people(rng).assign(ref=[f"P{i:05d}" for i in range(500)])
    ss.Synthesizer().fit(data, seed=1).write(tmp_path / "out.csv", k=3000)
    made = pd.read_csv(tmp_path / "out.csv")["ref"]
    assert (
        made.is_unique and made.str.fullmatch(r"P\d{5}").all() and not made.isin(data["ref"]).any()
    )


def test_short_texts_do_not_become_gaps_where_their_keyword_is_a_rare_answer(rng):
    jobs = ["teacher", "nurse", "driver", "baker"]
    places = ["".join(rng.choice(list("abcdefgh"), 7)) for _ in range(400)]
    texts = [*jobs, "other", *(f"{place} {rng.choice(jobs)}" for place in places)]
    data = pd.DataFrame({"job_description": texts, "age": rng.integers(18, 90, len(texts))})
    made = ss.synthesize(data, seed=1)[0]["job_description"]
    assert made.notna().all() and not made.isin(texts).any()
    assert made.str.rstrip(".").isin(jobs).mean() > 0.95


def test_free_text_has_only_common_words_and_follows_the_row(rng):
    data, words = people(rng, 900), np.array(["nurse", "driver", "clerk"])
    trade = words[(data["age"] - 18) // 24]
    data["work"] = [
        f"senior {one} at Zq{chr(97 + i % 26)}{chr(97 + i // 26 % 26)}x"
        for i, one in enumerate(trade)
    ]
    out = ss.synthesize(data, seed=1)[0]
    assert not out["work"].str.contains("Zq").any()
    assert out.loc[out["age"] < 40, "work"].str.contains("nurse").mean() > 0.9


def test_the_guard_eats_no_data(rng):
    n, days = 400, pd.date_range("2019-01-01", periods=900)
    data = pd.DataFrame(
        {
            "turnover": np.sort(rng.choice(900_000, n, replace=False)),
            "spelt": ["refused"] * 20
            + [f"€{value:,}" for value in rng.integers(500, 9000, n - 20)],
            "clock": [dt.time(m // 60, m % 60) for m in rng.integers(480, 1080, n).tolist()],
            "text": days[rng.integers(900, size=n)].strftime("%d.%m.%Y"),
            "packed": days[rng.integers(900, size=n)].strftime("%Y%m%d").astype(int),
        }
    )
    made = ss.synthesize(data, k=4000, seed=1)
    out = made[0]
    assert not made.identifiers and out["turnover"].mean() == pytest.approx(
        data["turnover"].mean(), rel=0.05
    )
    assert out["spelt"].str.fullmatch(r"refused|€(\d,)?\d{3}").all()
    assert (out["spelt"] == "refused").mean() == pytest.approx(0.05, abs=0.02)
    assert out["clock"].between(dt.time(8), dt.time(18)).all()
    for name, form in (("text", "%d.%m.%Y"), ("packed", "%Y%m%d")):
        assert pd.to_datetime(out[name].astype(str), format=form).isin(days).all()


@pytest.mark.parametrize(
    "rule", ["gross == net + tax", "gross - net == tax", "net + tax - gross == 0", None]
)
@pytest.mark.parametrize("method", ["auto", "cart"])
def test_an_equation_is_solved_and_gives_no_real_records(rng, rule, method):
    net, tax = rng.integers(1000, 50_000, 300), rng.integers(100, 9000, 300)
    data = pd.DataFrame({"gross": net + tax, "net": net, "tax": tax})
    out = ss.synthesize(data, method, rules=[ss.rules.Require(rule)] if rule else [], seed=1)[0]
    assert (out["gross"] == out["net"] + out["tax"]).all() and out.min(axis=None) >= 0
    assert len(out.merge(data)) < 60


def test_the_last_look_stops_identifiers_and_copies(rng):
    data = people(rng).assign(email=[f"p{i}@mail.test" for i in range(500)])
    with pytest.raises(ss.SynthstatError, match=r"'email' is plainly an identifier"):
        ss.synthesize(data, "cart", identifiers=[], seed=1)
    assert ss.synthesize(data, {"email": "sample"}, seed=1)[0]["email"].isin(data["email"]).all()
    pair = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"]).eval("c = a * b")
    with pytest.raises(ss.SynthstatError, match="are copies of one real"):
        ss.synthesize(pair, "cart", rules=[ss.rules.Require("abs(c - a * b) < 1e-12")], seed=1)


def test_a_release_does_not_confirm_a_small_seed(rng):
    one, other = (
        ss.synthesize(pd.DataFrame({"x": np.sort(rng.normal(size=500))}), "cart", seed=1)[0]["x"]
        for _ in "12"
    )
    assert abs(one.corr(other)) < 0.2
    assert max(ss.Synthesizer().choose_seed() for _ in range(3)) > 2**100


@pytest.mark.dask
def test_an_unencrypted_cluster_elsewhere_is_refused_before_any_connection():
    with pytest.raises(ss.SynthstatError, match="unencrypted"):
        ss.Synthesizer(cluster="tcp://scheduler.invalid:8786")


def test_levels_that_no_set_has_are_not_written(rng, tmp_path):
    data = people(rng).assign(job=pd.Categorical(["Bishop of X", *rng.choice(["a", "b"], 499)]))
    model = ss.Synthesizer().fit(data, seed=1)
    files = [*model.write(tmp_path / "chunks.parquet").paths]
    files += [
        f
        for end in ("parquet", "sav", "dta", "rds")
        for f in ss.write(model.sample(), tmp_path / f"out.{end}")
    ]
    for file in files:
        assert set(ss.read(file)["job"].cat.categories) == {"a", "b"}
        assert b"Bishop" not in Path(file).read_bytes()
