"""Made-up values avoid the real ones, and an intruder must not be able to tell where."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import synthstat as ss
from synthstat.core.parallel import chunks
from synthstat.personal.numbering import Numbering, shuffled
from synthstat.personal.words import pool

REFS = [f"P{number:04d}" for number in range(10_000)]
POSTCODES = [f"AB{a} {b}{c}{d}" for a, b, c, d in product("123456", range(10), *["ABDEFGHJLN"] * 2)]
NAMES = list(map(" ".join, product(*(pool(f"{p}_name", "en_GB")[:40] for p in ("first", "last")))))


def register(rng, name, possible, n):
    real = rng.choice(possible, n, replace=False)
    return pd.DataFrame({name: real, "age": rng.integers(18, 90, n), "ill": rng.random(n) < 0.3})


def real_among_unseen(possible, real, made):
    """How many times its share of all possible values an intruder finds among those never made."""
    unseen = set(possible) - set(made)
    assert not set(real) & set(made)
    return len(unseen & set(real)) / len(unseen) / (len(set(real)) / len(possible))


@given(st.integers(1, 3000), st.integers(0, 2**64))
def test_the_shuffle_is_a_permutation(size, key):
    assert sorted(shuffled(np.arange(size), size, key)) == list(range(size))


@given(st.integers(1, 1500), st.integers(0, 2**64), st.integers(0, 2**64))
def test_every_key_fills_the_same_half_first(half, key, secret):
    one, other = (Numbering(0, 1, k, secret).scattered(np.arange(2 * half), half) for k in (0, key))
    assert sorted(other) == list(range(2 * half)) and set(one[:half]) == set(other[:half])


@pytest.mark.parametrize("in_households", [False, True])
@pytest.mark.parametrize(("name", "possible"), [("ref", REFS), ("name", NAMES)])
def test_a_guessed_seed_does_not_repeat_the_draws(rng, name, possible, in_households):
    """With a lookalike table, each row that came out otherwise would give a real value away."""
    made = []
    for _ in "12":
        data = register(rng, name, possible, 600).assign(home=np.arange(600) // 2)
        groups, data = ("home", data) if in_households else ([], data.drop(columns="home"))
        made.append(ss.synthesize(data, groups=groups, seed=1)[0][name].head(500))
    assert (made[0] == made[1]).mean() < 0.05


def test_a_guessed_seed_does_not_repeat_the_draws_of_partitions(rng, tmp_path):
    made = []
    for run in "12":
        data = register(rng, "ref", REFS, 600).assign(part=np.arange(600) % 2)
        data.to_parquet(tmp_path / run, partition_cols=["part"])
        fitted = ss.Synthesizer().fit(tmp_path / run, seed=1)
        made.append(ss.read(fitted.write(tmp_path / f"out{run}").paths[0])[0]["ref"])
    assert made[0].is_unique and (made[0] == made[1]).mean() < 0.05


def test_the_other_columns_keep_a_guess_at_the_identifiers_from_being_confirmed(rng):
    data = register(rng, "ref", REFS, 500)
    one, other = (
        ss.synthesize(data.assign(age=rng.permutation(data["age"])), seed=1)[0]["ref"] for _ in "12"
    )
    assert (one == other).mean() < 0.05


def test_many_sets_do_not_show_the_real_identifiers_by_their_absence(rng):
    data = register(rng, "ref", REFS, 1000)
    made = pd.concat(ss.synthesize(data, m=50, seed=1).frames)["ref"]
    assert real_among_unseen(REFS, data["ref"], made) < 2.2


def test_a_large_set_does_not_show_the_real_postcodes_by_their_absence(rng):
    data = register(rng, "postcode", POSTCODES, 600)
    made = ss.synthesize(data, k=50_000, seed=1)[0]["postcode"]
    assert made.notna().all() and real_among_unseen(POSTCODES, data["postcode"], made) < 2.2


def test_a_large_set_does_not_show_the_real_names_by_their_absence(rng, monkeypatch):
    lists = {kind: pool(kind, "en_GB")[:30] for kind in ("first_name_female", "last_name")}
    lists["first_name_male"] = lists["first_name_female"]
    monkeypatch.setattr("synthstat.personal.people.pool", lambda kind, _: lists[kind])
    possible = list(map(" ".join, product(lists["first_name_male"], lists["last_name"])))
    data = register(rng, "name", possible, 100)
    made = ss.synthesize(data, {"name": ss.methods.Fake("name")}, k=10_000, seed=1)[0]["name"]
    assert real_among_unseen(possible, data["name"], made) < 2.2


@pytest.mark.parametrize(("name", "possible"), [("ref", REFS), ("postcode", POSTCODES)])
def test_one_column_does_not_show_what_another_withholds(rng, name, possible):
    data = register(rng, name, possible, 600)
    data[f"other_{name}"] = rng.choice(possible, 600, replace=False)
    made = pd.concat(ss.synthesize(data, m=50, seed=1).frames)
    assert real_among_unseen(set(made[f"other_{name}"]), data[name], made[name]) < 2.5


def test_a_second_name_is_somebody_elses(rng):
    data = register(rng, "name", NAMES, 600).assign(partner_name=rng.permutation(NAMES)[:600])
    made = ss.synthesize(data.assign(email=[f"{ref}@mail.test" for ref in REFS[:600]]), seed=1)[0]
    assert (made["name"] == made["partner_name"]).mean() < 0.01
    initials = made["name"].str[0].str.lower()
    assert (made["email"].str[0] == initials).all()


@pytest.mark.parametrize("years", [2, 40])
def test_partitions_avoid_each_others_postcodes_while_there_is_room(rng, tmp_path, years):
    """Forty together have every code there is."""
    data = register(rng, "postcode", POSTCODES, 150 * years)
    data.assign(year=np.arange(len(data)) % years).to_parquet(
        tmp_path / "in", partition_cols=["year"]
    )
    fitted = ss.Synthesizer().fit(tmp_path / "in", seed=1)
    made = ss.read(fitted.write(tmp_path / "out").paths[0])[0]["postcode"]
    assert made.notna().all() and made.isin(data["postcode"]).any() == (years == 40)


@pytest.mark.parametrize("staff", [1, 2])
def test_composed_values_stay_unique_across_chunks(rng, tmp_path, monkeypatch, staff):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 300)
    firms = register(rng, "company", [f"{name} Ltd" for name in NAMES], 300)
    data = firms.loc[firms.index.repeat(staff)].reset_index(names="firm")
    data["age"], groups = rng.integers(90, size=len(data)), "firm" if staff > 1 else []
    synthesizer = ss.Synthesizer({"company": ss.methods.Fake("company")}, groups=groups)
    made = ss.read(synthesizer.fit(data, seed=1).write(tmp_path / "out.csv", k=600).paths[0])
    assert made["company"].nunique() == made["firm"].nunique() == 600 // staff


def test_a_short_list_does_not_show_the_real_values_by_their_absence(rng):
    possible = pool("job", "en_GB")
    data = register(rng, "work", possible, 50).sample(500, replace=True, random_state=1)
    method = {"work": ss.methods.Fake("job", locale="en_GB")}
    made = ss.synthesize(data, method, groups=[], k=10_000, seed=1)[0]["work"]
    assert real_among_unseen(possible, data["work"], made) < 2.5


def test_a_count_in_a_narrow_dtype_does_not_step_over_the_real_numbers(rng):
    data = register(rng, "id", np.arange(1, 2**15, dtype=np.int16), 3000)
    made = ss.synthesize(data, seed=1)[0]["id"]
    assert made.dtype == np.int16 and made.is_unique and made.min() > 0
    below = range(1, made.max())
    assert real_among_unseen(below, data["id"][data["id"] < made.max()], made) < 1.2


@pytest.mark.parametrize(("first", "expected"), [(1, 20_768), (20_000, 1)])
def test_a_count_in_a_narrow_dtype_takes_a_free_stretch(rng, first, expected):
    data = register(rng, "id", np.arange(first, first + 12_000, dtype=np.int16), 12_000)
    assert ss.synthesize(data, seed=1)[0]["id"].tolist() == list(range(expected, expected + 12_000))


def test_a_dtype_with_too_little_room_to_hide_the_real_numbers_is_refused(rng):
    data = register(rng, "id", np.arange(1, 2**15, dtype=np.int16), 12_000)
    with pytest.raises(ss.SynthstatError, match="no room for 12000 new values"):
        ss.synthesize(data, seed=1)
