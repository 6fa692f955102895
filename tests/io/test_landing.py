"""Files land all together or not at all, and replace only an earlier release."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import synthstat as ss
from synthstat.io import atomic

MOVES = 13  # from three sets to two: five files leave, four folders are renamed, four files come


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")


def sets(m, value):
    return ss.Synthesis.from_frames([pd.DataFrame({"x": [value, i]}) for i in range(m)])


def contents(folder="."):
    return {f.name: f.is_file() and f.read_bytes() for f in Path(folder).iterdir()}


def release(m, value):
    with atomic.all_or_none():
        ss.write(sets(m, value), "s.csv")
        with atomic.replace_all([Path("report.txt")]) as (draft,):
            draft.write_text(str(value))


def before_each_move(monkeypatch, action):
    move, moves = os.replace, count()

    def watched(source, target):
        action(next(moves))
        move(source, target)

    monkeypatch.setattr(os, "replace", watched)


@pytest.mark.parametrize(("m", "name"), [(1, "s.csv"), (2, "s_2.csv")])
def test_only_an_earlier_release_is_replaced_unless_told(m, name):
    Path(name).write_text("real")
    with pytest.raises(ss.SynthstatError, match=f"{name}: it exists.*`overwrite`"):
        ss.write(sets(m, 1), "s.csv")
    assert contents() == {name: b"real"}
    ss.write(sets(m, 1), "s.csv", overwrite=True)
    ss.write(sets(m, 2), "s.csv")
    Path(name).write_text("edited")
    with pytest.raises(ss.SynthstatError, match="`overwrite`"):
        ss.write(sets(m, 3), "s.csv")


def test_plain_tables_replace_no_file_that_was_never_named():
    Path("t_2.csv").write_text("real")
    with pytest.raises(ss.SynthstatError, match=r"t_2\.csv: it exists"):
        ss.write(list(sets(2, 1)), "t.csv")


def test_fewer_sets_leave_none_of_the_earlier_ones():
    ss.write(sets(4, 1), "s.csv")
    Path("s_4.csv").write_text("edited")
    shutil.copy("s.csv.json", "t.csv.json")
    ss.write(sets(1, 2), "t.csv")
    assert "s_3.csv" in contents()
    ss.write(sets(2, 2), "s.csv")
    assert {n for n in contents() if n[0] != "t"} == {"s_1.csv", "s_2.csv", "s_4.csv", "s.csv.json"}


@pytest.mark.parametrize("error", [PermissionError(errno.EACCES, "Locked"), KeyboardInterrupt()])
def test_a_failure_at_any_move_changes_nothing(monkeypatch, error):
    release(3, 1)
    before = contents()
    for failing in range(MOVES):

        def fail(move, failing=failing):
            if move == failing:
                raise error

        with monkeypatch.context() as patch, pytest.raises((ss.SynthstatError, KeyboardInterrupt)):
            before_each_move(patch, fail)
            release(2, 2)
        assert contents() == before


def test_a_full_disk_under_the_last_file_changes_nothing():
    release(1, 1)
    before = contents()
    with pytest.raises(ss.SynthstatError, match=r"r\.txt: No space"), atomic.all_or_none():
        ss.write(sets(2, 2), "s.csv")
        with atomic.replace_all([Path("r.txt")]):
            raise OSError(errno.ENOSPC, "No space left")
    assert contents() == before


def test_a_kill_mixes_no_runs_and_the_next_write_tidies_up(monkeypatch, tmp_path):
    def as_a_kill_would_leave_it(move):
        shutil.copytree(".", tmp_path / f"kill{move}", ignore=shutil.ignore_patterns("lock"))

    release(3, 1)
    old = contents()
    with monkeypatch.context() as patch:
        before_each_move(patch, as_a_kill_would_leave_it)
        release(2, 2)
    new, kills = contents(), list(tmp_path.glob("kill*"))
    assert len(kills) == MOVES
    for folder in kills:
        shown = {name: content for name, content in contents(folder).items() if content}
        assert shown.items() <= old.items() or shown.items() <= new.items()
        assert "s_1.csv" not in shown or {"s.csv.json", "report.txt"} <= set(shown)
        ss.write(sets(1, 3)[0], folder / "other.csv")[0].unlink()
        assert contents(folder) in (old, new) or set(contents(folder)) <= {"report.txt"}
    assert sum(contents(folder) in (old, new) for folder in kills) >= MOVES - 3


def test_runs_at_once_take_turns():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(release, [1, 2, 3, 4], [1, 2, 3, 4]))
    last = ss.read("s.csv.json")
    assert int(Path("report.txt").read_text()) == last.m == last[0]["x"][0]
    assert len(contents()) == last.m + 2


def test_a_run_that_is_kept_waiting_says_so(monkeypatch):
    monkeypatch.setattr(atomic, "_PATIENCE", 0)
    with atomic.all_or_none(), ThreadPoolExecutor(1) as pool:
        ss.write(sets(1, 1), "s.csv")
        assert "another run" in str(pool.submit(ss.write, sets(1, 2), "s.csv").exception())
        pool.submit(ss.write, sets(1, 2), "t.csv").result()
    assert ss.read("s.csv.json")[0]["x"][0] == 1
