import gzip
import json
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat import methods, rules
from synthstat.cli import main
from synthstat.core.parallel import chunks
from synthstat.io.chunked import append_parquet


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.parquet"])
@pytest.mark.parametrize("proper", [False, True])
def test_one_chunk_gives_the_files_of_sample_and_write(people, tmp_path, contents, name, proper):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    ss.write(ss.synthesize(people, m=2, seed=4, proper=proper), tmp_path / "a" / name)
    written = ss.Synthesizer(proper=proper).fit(people, seed=4).write(tmp_path / "b" / name, m=2)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert (len(written.paths), written.k, written.seed) == (2, 600, 4)


@pytest.mark.parametrize("name", ["s.csv", "s.csv.gz", "s.parquet"])
def test_many_chunks_make_one_faithful_table(people, tmp_path, small_chunks, name):
    fitted = ss.Synthesizer(rules=[rules.Require("pay > 150")]).fit(people, seed=1)
    written = fitted.write(tmp_path / name, k=3001, m=2)
    syn = ss.read(tmp_path / f"{name}.json")
    assert (syn.m, syn.k, syn.n, syn.notes) == (2, 3001, 600, ())
    for frame in syn:
        assert frame["id"].is_unique and not frame["id"].isin(people["id"]).any()
        assert (frame["pay"] > 150).all() and frame["job"].dtype == "category"
        assert (frame["region"] == "north").mean() == pytest.approx(0.5, abs=0.05)
        assert frame["age"][:150].tolist() != frame["age"][187:337].tolist()
    assert not syn[0]["age"].equals(syn[1]["age"])
    assert any("of 6002 rows" in note.message for note in written.notes)


def test_the_threads_never_change_the_file(people, tmp_path, small_chunks):
    for jobs in (1, 3):
        ss.Synthesizer(n_jobs=jobs).fit(people, seed=1).write(tmp_path / f"{jobs}.csv.gz", k=1500)
    assert (tmp_path / "1.csv.gz").read_bytes() == (tmp_path / "3.csv.gz").read_bytes()
    assert gzip.decompress((tmp_path / "1.csv.gz").read_bytes()).count(b"region") == 1


def test_memory_does_not_grow_with_k(people, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 25_000)
    fitted, peaks = ss.Synthesizer(n_jobs=1).fit(people, seed=1), []
    for k in (10_000, 20_000, 200_000):
        tracemalloc.start()
        fitted.write(tmp_path / "s.parquet", k=k)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    "real",
    [
        [f"SYN{2 * i:04d}" for i in range(600)],
        pd.Categorical([f"p{i}" for i in range(600)]),
        pd.Categorical(np.arange(600)),
        np.append(np.arange(599) * 2, 32_000).astype(np.int16),
    ],
)
def test_identifiers_are_new_across_chunks(people, tmp_path, small_chunks, real):
    fitted = ss.Synthesizer(identifiers=["id"]).fit(people.assign(id=real), seed=1)
    made = ss.read(fitted.write(tmp_path / "s.parquet", k=1500).paths[0])["id"]
    assert made.nunique() == 1500 and not set(made) & set(real)


def test_rare_values_do_not_change_the_schema_or_the_spelling(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 30)
    data = pd.DataFrame(
        {
            "note": pd.Series([None] * 59 + ["rare"], dtype=object),
            "sum": [Decimal("1.5")] * 59 + [Decimal("12345.5")],
            "when": pd.to_datetime(["2020-01-01 00:00"] * 59 + ["2020-01-01 09:30"]),
        }
    )
    fitted = ss.Synthesizer("sample").fit(data, seed=1)
    for name in ("s.parquet", "s.csv"):
        fitted.write(tmp_path / name, k=400, seed=2)
    stored, text = ss.read(tmp_path / "s.parquet"), pd.read_csv(tmp_path / "s.csv", dtype=str)
    assert stored["note"].isna().mean() > 0.9 and set(stored["note"].dropna()) == {"rare"}
    assert set(stored["sum"]) == set(data["sum"])
    assert stored["sum"].astype(str).tolist() == text["sum"].tolist()
    assert set(text["when"]) == {"2020-01-01 00:00:00", "2020-01-01 09:30:00"}
    assert len(list(tmp_path.iterdir())) == 4


def test_a_column_that_starts_empty_comes_back_in_its_type(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 20)
    data = pd.DataFrame({"group": ["a", "b"] * 100, "flag": [True, False] * 2 + [None] * 196})
    starts_empty = []
    for seed in range(4):
        ss.Synthesizer("sample").fit(data, seed=seed).write(tmp_path / "s.csv", k=600)
        flags = ss.read(tmp_path / "s.csv.json")[0]["flag"]
        starts_empty.append(flags[:10].isna().all())
        assert flags.dtype == "boolean" and set(flags.dropna()) == {True, False}
    assert any(starts_empty)


def test_a_later_piece_may_need_floats(tmp_path):
    pieces = [pd.DataFrame({"w": pd.array([1, None])}), pd.DataFrame({"w": [0.5]})]
    append_parquet(pieces, tmp_path / "w.parquet")
    assert ss.read(tmp_path / "w.parquet")["w"].fillna(-1).tolist() == [1, -1, 0.5]


def test_text_has_one_byte_order_mark_and_escapes_formulas(people, tmp_path, small_chunks):
    fitted = ss.Synthesizer().fit(people.assign(region="=1+1"), seed=1)
    options = {"encoding": "utf-16", "delimiter": ";", "escape_formulas": True}
    text = fitted.write(tmp_path / "s.csv", **options).paths[0].read_bytes().decode("utf-16")
    assert "\ufeff" not in text and text.count(";'=1+1;") == 600


@pytest.mark.parametrize("strategy", ["column", "sample", "population"])
def test_weights_add_up_over_all_chunks(people, rng, tmp_path, small_chunks, strategy):
    data = people.assign(w=rng.integers(5, 12, 600))
    fitted = ss.Synthesizer(weights=ss.Weights("w", strategy)).fit(data, seed=1)
    k = None if strategy == "population" else 1234
    made = ss.read(fitted.write(tmp_path / "s.parquet", k=k).paths[0])["w"]
    assert made.sum() == pytest.approx(data["w"].sum(), abs=1e-6)
    assert (np.ptp(made) < 1e-9) == (strategy != "column")


WHOLE = {
    "'pay' is exact": {"method": {"pay": methods.IPSO(y=["pay"], x=["age"])}},
    "'pay' deals": {"method": {"pay": "permute"}},
    "'pay' balances": {"method": {"pay": methods.Cart(draw="balanced")}},
    "`calibrate` fits": {"weights": ss.Weights("pay", calibrate=["region"])},
    "`design` fits": {"weights": ss.Weights("pay", design=["region"])},
    "'region' are kept": {"method": {"region": "keep"}},
}


@pytest.mark.parametrize("cause", WHOLE)
def test_what_needs_the_whole_table_gets_it_or_is_refused(people, tmp_path, small_chunks, cause):
    fitted = ss.Synthesizer(**WHOLE[cause]).fit(people, seed=1)
    with pytest.raises(ss.SynthstatError, match=cause):
        fitted.write(tmp_path / "s.parquet", k=601)
    assert not list(tmp_path.iterdir())
    fitted.write(tmp_path / "s.parquet", seed=2)
    pd.testing.assert_frame_equal(ss.read(tmp_path / "s.parquet"), fitted.sample(seed=2)[0])


def test_a_failure_in_the_last_set_leaves_earlier_files_alone(
    people, tmp_path, small_chunks, contents
):
    def fill_the_disk(stage, done, total):
        if stage == "draw" and done == total:
            raise OSError(28, "No space left on device")

    ss.write(ss.synthesize(people, m=2, seed=1), tmp_path / "s.parquet")
    before, fitted = contents(tmp_path), ss.Synthesizer(progress=fill_the_disk).fit(people)
    with pytest.raises(ss.SynthstatError, match="No space left"):
        fitted.write(tmp_path / "s.parquet", m=2)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("s.xlsx", {}, "in chunks: its name must end in '.parquet'"),
        ("s.parquet", {"decimal": ","}, "only to text"),
        ("s.csv", {"k": 0}, "`k` must be"),
        ("s.csv", {"encoding": "ascii"}, "ascii lacks"),
    ],
)
def test_bad_requests_write_nothing(people, tmp_path, name, options, cause):
    with pytest.raises(ss.SynthstatError, match=cause):
        ss.Synthesizer().fit(people.assign(region="Łódź")).write(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.dp
def test_a_private_method_streams(people, tmp_path, small_chunks):
    method = methods.DPHistogram(epsilon=5, domain={"region": ["north", "south", "west"]})
    fitted = ss.Synthesizer(method, identifiers=["id"]).fit(people[["id", "region"]], seed=1)
    fitted.write(tmp_path / "s.csv", k=2000)
    syn = ss.read(tmp_path / "s.csv.json")
    assert syn[0]["id"].tolist() == list(range(1, 2001)) and syn.privacy.epsilon == 5
    assert (syn[0]["region"] == "north").mean() == pytest.approx(0.5, abs=0.1)


def test_the_command_streams(people, tmp_path, small_chunks):
    people.to_csv(real := tmp_path / "real.csv", index=False)
    command = ["synthesize", str(real), "--stream", "-k", "999", "--seed", "3", "-o"]
    done = CliRunner().invoke(main, [*command, str(tmp_path / "s.parquet")])
    assert "Wrote 999 rows" in done.output and "fresh values" in done.output
    assert pq.ParquetFile(tmp_path / "s.parquet").num_row_groups == 5
    assert "seed" not in json.loads((tmp_path / "s.parquet.json").read_text())
    assert "read as input" in CliRunner().invoke(main, [*command, str(real)]).output


def test_gaps_in_a_later_piece_do_not_turn_integers_into_floats(tmp_path):
    pieces = [pd.DataFrame({"n": [2**60 + 1]}), pd.DataFrame({"n": pd.array([None], "Int64")})]
    append_parquet(pieces, tmp_path / "n.parquet")
    assert pd.read_parquet(tmp_path / "n.parquet")["n"].tolist() == [2**60 + 1, pd.NA]


def test_a_failed_call_uses_up_no_seed(people, tmp_path):
    fitted = ss.Synthesizer().fit(people, seed=1)
    with pytest.raises(ss.SynthstatError, match="does not exist"):
        fitted.write(tmp_path / "nowhere" / "s.csv")
    assert fitted.write(tmp_path / "s.csv").seed == 1
    assert fitted.write(tmp_path / "s.csv").seed != 1
