import datetime as dt
import json
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import synthstat as ss
from synthstat.cli import main

STORED = Path(__file__).parent / "fixtures" / "model_1.synthstat"


def mixed(rng, n=400):
    a, b = rng.integers(0, 900, (2, n))
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D")
    return pd.DataFrame(
        {
            "ref": [f"QQ{number}C" for number in rng.choice(899_999, n, replace=False) + 100_000],
            "email": [f"canary{i}@mail.test" for i in range(n)],
            "region": (district := rng.integers(0, 12, n)) // 4,
            "district": district,
            "job": ["Bishop of X", *rng.choice(["cook", "clerk"], n - 1)],
            "grade": pd.Categorical(rng.choice(list("abc"), n), ordered=True),
            "income": np.append(7_654_321.5, rng.lognormal(9, 0.5, n - 1).round(1)),
            "a": a,
            "b": pd.array(b, "Int16"),
            "total": a + b,
            "seen": (days + pd.to_timedelta(rng.integers(9, 17, n), "h")).tz_localize("CET"),
            "born": [day.date() for day in rng.permutation(days).astype("M8[us]").tolist()],
            "wait": pd.to_timedelta(rng.integers(0, 500, n), "m"),
            "price": [Decimal(int(cents)) / 100 for cents in rng.integers(100, 9000, n)],
            "spelt": [
                f"€{value:,}" if value % 9 else "refused" for value in rng.integers(1, 9999, n)
            ],
            "clock": [dt.time(int(m) // 60, int(m) % 60) for m in rng.integers(480, 1000, n)],
            "ok": (ok := rng.random(n) < 0.3),
            "sloped": rng.normal(a * (1 + ok), 30).round(1),
        }
    )


def panel(rng, n=150):
    people = pd.DataFrame({"hhid": np.arange(n) // 2 + 1, "pid": np.arange(n) + 1})
    rows = people.assign(level=rng.normal(50, 9, n)).merge(
        pd.Series(range(4), name="wave"), "cross"
    )
    return rows.assign(
        level=(rows["level"] + rng.normal(0, 2, len(rows))).round(1), w=rng.uniform(1, 9, len(rows))
    )


def reopened(model, folder):
    model.save(folder / "m.synthstat")
    return ss.Synthesizer.load(folder / "m.synthstat")


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (mixed, {}),
        (mixed, {"strata": ["grade"], "minstratumsize": 20, "rules": [ss.rules.Require("a >= 9")]}),
        (panel, {"groups": ["hhid", "pid"], "time": "wave"}),
        (panel, {"groups": [], "weights": ss.Weights("w", calibrate=["wave"])}),
        pytest.param(mixed, {"method": "autoregressive(epochs=2)"}, marks=pytest.mark.neural),
    ],
)
def test_a_saved_model_draws_the_same_rows(rng, tmp_path, make, options):
    model = ss.Synthesizer(**options).fit(make(rng), seed=1)
    loaded = reopened(model, tmp_path)
    assert_frame_equal(loaded.sample(120, seed=2)[0], model.sample(120, seed=2)[0])
    assert_frame_equal(loaded.sample()[0], model.sample()[0])


@pytest.mark.dp
@pytest.mark.parametrize("kind", [ss.methods.DPHistogram, ss.methods.MST])
def test_a_private_model_is_not_marked_confidential(survey, tmp_path, kind):
    method = kind(
        epsilon=5,
        domain={"vote": ["Clinton", "Dole"], "age": (18, 99)},
        budget=ss.privacy.Budget(9, 1e-6),
    )
    model = ss.Synthesizer(method).fit(survey[["vote", "age"]], seed=1)
    loaded = reopened(model, tmp_path)
    assert_frame_equal(loaded.sample(50, seed=2)[0], model.sample(50, seed=2)[0])
    manifest = json.loads(zipfile.ZipFile(tmp_path / "m.synthstat").read("manifest.json"))
    assert (manifest["confidential"], loaded.privacy.epsilon) == (False, 5)


def test_the_file_has_no_identifier_rare_label_extreme_or_column(rng, tmp_path):
    data = mixed(rng)
    reopened(ss.Synthesizer().fit(data, seed=1), tmp_path)
    with zipfile.ZipFile(tmp_path / "m.synthstat") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
        assert json.loads(archive.read("manifest.json"))["confidential"]
    texts = [*data["ref"], *data["email"], "Bishop", "7654321"]
    runs = [data[name].to_numpy()[:4].tobytes() for name in ("a", "total", "district")]
    for secret in [*map(str.encode, texts), np.float64(7_654_321.5).tobytes(), *runs[:2]]:
        assert secret not in content


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "cart"}, "real records"),
        ({"method": {"age": "keep"}}, "kept"),
        ({"proper": True}, "proper"),
    ],
)
def test_what_needs_the_records_is_refused(survey, tmp_path, options, cause):
    with pytest.raises(ss.SynthstatError, match=cause):
        ss.Synthesizer(**options).fit(survey[["age", "vote"]]).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def rewritten(folder, name, content):
    with zipfile.ZipFile(STORED) as old, zipfile.ZipFile(folder / "m", "w") as new:
        for part in old.namelist():
            new.writestr(part, content if part == name else old.read(part))
    return folder / "m"


@pytest.mark.parametrize(
    "nodes",
    [
        [["os:system", "true"]],
        [["__main__:main", None]],
        [["core.seeds:secrets", None]],
        [["list", [0]]],
        [],
    ],
)
def test_a_file_can_name_only_the_models_own_classes(tmp_path, nodes):
    with pytest.raises(ss.SynthstatError, match="damaged"):
        ss.Synthesizer.load(rewritten(tmp_path, "model.json", json.dumps(nodes)))


def test_damaged_and_later_files_get_a_clear_error(tmp_path):
    content = STORED.read_bytes()
    for damaged in (content[: len(content) // 2], content[:900] + b"x" + content[901:], b"a,b\n"):
        (tmp_path / "cut").write_bytes(damaged)
        with pytest.raises(ss.SynthstatError, match="damaged"):
            ss.Synthesizer.load(tmp_path / "cut")
    later = rewritten(tmp_path, "manifest.json", '{"format": "synthstat-model", "version": 2}')
    with pytest.raises(ss.SynthstatError, match="later synthstat"):
        ss.Synthesizer.load(later)


def test_the_commands_fit_and_sample(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey[["age", "vote"]].to_csv("in.csv", index=False)
    run = lambda text: CliRunner().invoke(main, text.split())  # noqa: E731
    assert run("fit in.csv -o in.csv").exit_code == 1
    assert "confidential" in run("fit in.csv -o m.synthstat").output
    assert run("sample m.synthstat -o out.csv -k 70").exit_code == 0
    assert ss.read("out.csv.json")[0].shape == (70, 2)
