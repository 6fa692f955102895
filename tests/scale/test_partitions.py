import hashlib
import json
import shutil
import traceback
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat.cli import main
from synthstat.io.labels import Labelling, attach_labels


def sizes(frame):
    return frame["region"].astype(str).value_counts().to_dict()


def test_each_partition_is_a_stratum(people, partition, tmp_path, small_chunks):
    written = ss.Synthesizer().fit(partition(people), seed=1).write(tmp_path / "out", k=1800, m=2)
    assert [path.name for path in written.paths] == ["out_1", "out_2"]
    for folder in written.paths:
        made = pd.read_parquet(folder)
        assert sizes(made) == {region: 3 * size for region, size in sizes(people).items()}
        assert made["id"].is_unique and made["id"].min() > people["id"].max()
        assert ((made["pay"] > 1000) == (made["region"] == "west")).all()
        described = json.loads((folder / "_synthstat.json").read_text())
        assert (described["n"], described["k"], described["synthetic"]) == (600, 1800, True)
        for entry in described["partitions"]:
            content = (folder / entry["name"]).read_bytes()
            assert hashlib.sha256(content).hexdigest() == entry["sha256"]
    assert [note.kind for note in written.notes].count("identifier") == 1


def test_identifiers_avoid_those_of_other_partitions(people, partition, tmp_path):
    people = people.sort_values("region", ascending=False)
    data = people.assign(id=np.arange(600) * 5, key=[f"SYN{i:03d}" for i in range(600)])
    ss.Synthesizer().fit(partition(data), seed=1).write(tmp_path / "out")
    made = pd.read_parquet(tmp_path / "out")
    for name in ("id", "key"):
        assert made[name].is_unique and not set(made[name]) & set(data[name])
    assert not [name for name in made if "index" in name]


def test_a_partition_does_not_depend_on_the_others(people, partition, tmp_path):
    real = partition(people.drop(columns="id"))
    ss.Synthesizer().fit(real, seed=1).write(tmp_path / "all")
    shutil.rmtree(real / "region=north")
    ss.Synthesizer(n_jobs=1).fit(real, seed=1).write(tmp_path / "some")
    files = [tmp_path / name / "region=west" / "part-0.parquet" for name in ("all", "some")]
    assert files[0].read_bytes() == files[1].read_bytes()


def test_all_files_get_one_schema(people, tmp_path):
    for region, rows in people.groupby("region"):
        (folder := tmp_path / "real" / f"region={region}").mkdir(parents=True)
        rows = rows.drop(columns="region").assign(note="x" if region == "west" else None)
        rows[:50].to_parquet(folder / "a.parquet")
        rows[50:].to_parquet(folder / "b.parquet")
    ss.Synthesizer().fit(tmp_path / "real", seed=1).write(tmp_path / "out")
    assert len({tuple(pq.read_schema(f).types) for f in (tmp_path / "out").glob("*/*")}) == 1
    made = pd.read_parquet(tmp_path / "out")
    assert len(made) == 600 and (made["note"].notna() == (made["region"] == "west")).all()


def test_weighted_models_share_the_rows_out_by_weight(people, partition, tmp_path):
    data = people.assign(w=np.where(people["region"] == "west", 8, 2))
    fitted = ss.Synthesizer(weights=ss.Weights("w", "population")).fit(partition(data), seed=1)
    made = pd.read_parquet(fitted.write(tmp_path / "out").paths[0])
    assert sizes(made) == data.groupby("region")["w"].sum().to_dict() and set(made["w"]) == {1}
    kish = data["w"].sum() ** 2 / (data["w"] ** 2).sum()
    assert json.loads((tmp_path / "out/_synthstat.json").read_text())["effective_n"] == round(kish)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"minstratumsize": 150}, "'region=west' have fewer than 150 rows"),
        ({"method": {"age": "logreg"}}, "In the partition 'region=north'"),
        ({"weights": ss.Weights("pay", calibrate={"job": {"a": 1}})}, "known totals"),
        ({"backend": "r"}, "synthpop cannot"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_fit(people, partition, options, cause):
    with pytest.raises(ss.SynthstatError, match=cause):
        ss.Synthesizer(**options).fit(partition(people))


def test_a_column_that_identifies_in_some_partitions_must_be_settled(people, partition):
    names = np.where(people["region"] == "west", "P" + people["id"].astype(str), "none")
    with pytest.raises(ss.SynthstatError, match="'name' look like identifiers in only some"):
        ss.Synthesizer().fit(partition(people.assign(name=names)))


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("stray.parquet", "not in a partition"),
        ("region=west/more.parquet", "only some of its files have 'pay'"),
        ("region=west/notes.txt", "not a whole Parquet"),
    ],
)
def test_no_file_is_passed_over(people, partition, place, cause):
    file = partition(people) / place
    if file.suffix == ".txt":
        file.write_text("hello")
    else:
        people.drop(columns=["region", "pay"]).to_parquet(file)
    with pytest.raises(ss.SynthstatError, match=cause):
        ss.Synthesizer().fit(file.parents[place.count("/")])


def test_the_output_is_new_and_whole_or_absent(people, partition, tmp_path, contents):
    real = partition(people)
    fitted, before = ss.Synthesizer().fit(real), contents(tmp_path)
    bad = {real: "within the input", tmp_path: "exists", tmp_path / "s.csv": "folder of Parquet"}
    for path, cause in bad.items():
        with pytest.raises(ss.SynthstatError, match=cause):
            fitted.write(path)
    with pytest.raises(ss.SynthstatError, match="with `write`"):
        fitted.sample()
    assert contents(tmp_path) == before
    shutil.rmtree(real / "region=west")
    with pytest.raises(ss.SynthstatError, match="it is gone"):
        fitted.write(tmp_path / "out")
    assert list(tmp_path.iterdir()) == [real]


def test_the_command_takes_a_folder(people, partition, tmp_path):
    real = partition(people.assign(half=people.index % 2), ["region", "half"])
    command = ["synthesize", str(real), "-o", str(tmp_path / "out")]
    assert "Leave out '--missing'" in CliRunner().invoke(main, [*command, "--missing", "N"]).output
    assert "Wrote 600 rows" in CliRunner().invoke(main, [*command, "--identifiers", "id"]).output
    assert len(list((tmp_path / "out").glob("region=*/half=*/part-0.parquet"))) == 6


def with_x(tmp_path, **columns):
    """A partition for each keyword, with a file for each of its arrays as the column `x`."""
    for name, arrays in columns.items():
        (folder := tmp_path / "real" / f"region={name}").mkdir(parents=True)
        for number, x in enumerate(arrays if isinstance(arrays, tuple) else [arrays]):
            table = {"age": np.arange(len(x)) % 7, "x": x}
            if isinstance(x, pa.Array):
                pq.write_table(pa.table(table), folder / f"{number}.parquet")
            else:
                ss.write(pd.DataFrame(table), folder / f"{number}.parquet")
    return tmp_path / "real"


def made_from(real, k=None, **options):
    written = ss.Synthesizer(**options).fit(real, seed=1).write(real.with_name("out"), k=k)
    return pd.read_parquet(written.paths[0]), written.notes


@pytest.mark.parametrize(
    ("blank", "full", "options"),
    [
        ([None], [1.5, -8], {"cont_na": {"x": [-8]}}),
        ([None], [1, 2], {"rules": [ss.rules.Fixed("x", 1, when="age > 9")]}),
        ([None], range(100), {"identifiers": ["x"]}),
        ([None], list(map(Decimal, range(100))), {"identifiers": ["x"]}),
        ([np.nan], ["007", "b"], {}),
        ([np.nan], [2**60 + 1, 3], {}),
        ([np.nan], pd.to_datetime(["2020-03-29 01:30"]).tz_localize("Europe/Warsaw"), {}),
    ],
)
def test_an_empty_column_takes_its_type_from_other_partitions(tmp_path, blank, full, options):
    real = with_x(tmp_path, a=blank * 100, b=list(full) * (100 // len(full)))
    made = made_from(real, **options)[0]
    assert (made["x"].isna() == (made["region"] == "a")).all()
    assert "identifiers" in options or set(made["x"].dropna()) == set(full)


@pytest.mark.parametrize(("a", "b"), [(1, "one"), (2**60 + 1, 0.5)])
def test_types_that_do_not_mix_are_refused_early_without_a_value(tmp_path, a, b):
    with pytest.raises(ss.SynthstatError, match="'x' has the types 'int64', '") as caught:
        ss.Synthesizer().fit(with_x(tmp_path, a=[a] * 50, b=[b] * 50))
    assert str(2**60 + 1) not in "".join(traceback.format_exception(caught.value))


def test_no_level_of_a_later_file_becomes_a_gap(tmp_path):
    real = with_x(tmp_path, a=(pd.Categorical([1, 2] * 50), pd.Categorical([3, 4] * 50)))
    assert set(made_from(real)[0]["x"]) == {1, 2, 3, 4}


@pytest.mark.parametrize(
    "x",
    [
        pa.array([1, None] * 30, pa.int16()),
        pa.array([Decimal("1.5"), Decimal("2.5")] * 30, pa.decimal128(12, 2)),
        pa.array(["01", "02"] * 30, pa.string()),
        pa.nulls(60, pa.date32()),
    ],
)
def test_the_stored_types_are_kept(tmp_path, x):
    made_from(with_x(tmp_path, a=x, b=x))
    assert pq.read_table(tmp_path / "out")["x"].type == x.type


def test_gaps_in_a_later_partition_do_not_turn_integers_into_floats(tmp_path):
    real = with_x(tmp_path, a=[2**60 + 1] * 60, b=pd.array([2**60 + 3, None] * 30))
    assert set(made_from(real)[0]["x"].dropna()) == {2**60 + 1, 2**60 + 3}


def test_a_stored_index_is_left_out(people, partition):
    made = made_from(partition(people.set_index("id")))[0]
    assert set(made) == set(people) - {"id"} and made.index.tolist() == list(range(600))


def test_a_small_k_loses_no_weighted_total(tmp_path):
    real = with_x(tmp_path, a=[1000, 2000] * 25, b=[2, 3] * 1000)
    with pytest.raises(ss.SynthstatError, match="2 partitions needs a row"):
        made_from(real, k=1, weights="x")
    made = made_from(real, k=10, weights="x")[0]
    totals = made.groupby("region", observed=True)["x"].sum().to_dict()
    assert len(made) == 10 and totals == {"a": 75_000, "b": 5000}


def test_a_weighted_sample_counts_the_same_in_all_partitions(tmp_path):
    real = with_x(tmp_path, a=[1] * 50, b=[14] * 100, c=[85, 86] * 50)
    made, notes = made_from(real, k=10, weights=ss.Weights("x", "sample"))
    assert made["x"].tolist() == [1000] * 10
    assert any("'region=a' round to no rows" in note.message for note in notes)


def test_a_population_may_have_a_fully_enumerated_partition(tmp_path):
    real, weights = with_x(tmp_path, a=[1] * 50, b=[20] * 50), ss.Weights("x", "population")
    assert sizes(made_from(real, weights=weights)[0]) == {"a": 50, "b": 1000}
    shutil.rmtree(real / "region=b")
    with pytest.raises(ss.SynthstatError, match="no more than the sample"):
        ss.Synthesizer(weights=weights).fit(real)


def test_only_a_label_that_no_partition_has_is_called_a_slip(tmp_path):
    real = with_x(tmp_path, a=["p", "q"] * 25, b=["p", "r"] * 25)
    notes = made_from(real, rules=[ss.rules.Require("x != 'r' or x != 's'")])[1]
    assert [note.message[:23] for note in notes if note.kind == "unseen_label"] == [
        "No original row has 's'"
    ]


def test_the_sidecar_has_the_missing_codes_of_all_partitions(tmp_path):
    for region, code in {"a": -8, "b": -9}.items():
        frame = pd.DataFrame({"age": np.arange(60) % 7, "x": [code, 5, 6] * 20})
        attach_labels(frame, {"x": Labelling(missing_range=[-9, -1])})
        (folder := tmp_path / "real" / f"region={region}").mkdir(parents=True)
        ss.write(frame, folder / "0.parquet")
    made_from(tmp_path / "real")
    assert json.loads((tmp_path / "out/_synthstat.json").read_text())["cont_na"] == {"x": [-8, -9]}


def test_a_table_with_a_history_is_refused(people, partition):
    ((real := partition(people)) / "_delta_log").mkdir()
    with pytest.raises(ss.SynthstatError, match="deleted rows"):
        ss.Synthesizer().fit(real)


def test_no_set_stays_if_another_cannot_be_moved_into_place(people, partition, tmp_path):
    def get_in_the_way(stage, done, total):
        if stage == "draw":
            (tmp_path / "out_2" / "theirs").mkdir(parents=True, exist_ok=True)

    fitted = ss.Synthesizer(progress=get_in_the_way).fit(partition(people))
    with pytest.raises(ss.SynthstatError, match="Cannot write"):
        fitted.write(tmp_path / "out", m=2)
    assert {path.name for path in tmp_path.iterdir()} == {"real", "out_2"}


def test_a_folder_may_have_a_dot_in_its_name(people, partition, tmp_path):
    written = ss.Synthesizer().fit(partition(people)).write(tmp_path / "census_2021.12", m=2)
    assert [path.name for path in written.paths] == ["census_2021.12_1", "census_2021.12_2"]
