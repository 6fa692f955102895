import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import synthstat as ss
from synthstat.cli import main
from synthstat.rules import Require


@pytest.fixture(scope="module")
def homes():
    return ss.datasets.households()


@pytest.fixture
def visits(rng):
    """Irregular visits with a lasting level. Nobody is seen after death."""
    rows = []
    for person in range(400):
        day, level, visit = 0, rng.normal(50, 10), 1
        while True:
            dies = rng.random() < 0.15
            rows.append((person + 1, day, visit, round(level + rng.normal(0, 3), 1), dies))
            if dies or visit == 8:
                break
            day, visit = day + int(rng.integers(20, 200)), visit + 1
    return pd.DataFrame(rows, columns=["pid", "day", "count", "level", "dead"])


def ages(frame, relation):
    return frame[frame["relation"] == relation].groupby("hhid")["age"].first()


@pytest.mark.parametrize(
    ("method", "groups"), [("auto", None), ("cart", "hhid"), ("parametric", "hhid")]
)
def test_households_hang_together(homes, method, groups):
    out = ss.synthesize(homes, method, groups=groups, seed=1)[0]
    by_home = out.groupby("hhid")
    assert by_home.ngroups == homes["hhid"].nunique() and not out["hhid"].isin(homes["hhid"]).any()
    assert (by_home[["region", "tenure"]].nunique() == 1).all(axis=None)
    assert (out["relation"] == "head").groupby(out["hhid"]).sum().eq(1).all()
    assert (by_home.cumcount() + 1 == out["member"]).all()
    assert ages(out, "head").corr(ages(out, "partner")) > (0.85 if method != "parametric" else 0.4)


def test_pointers_are_valid_and_mutual(homes):
    out = ss.synthesize(homes, seed=1)[0]
    pairs = out.dropna(subset="partner").merge(
        out, left_on=["hhid", "partner"], right_on=["hhid", "member"]
    )
    assert len(pairs) == out["partner"].count() == pytest.approx(homes["partner"].count(), rel=0.15)
    assert (pairs["partner_y"] == pairs["member_x"]).all()


def test_couples_are_complete_in_whatever_order_the_members_are_listed(rng):
    rows = []
    for hhid in range(600):
        couples, singles = rng.integers(1, 4), rng.integers(0, 3)
        members = rng.permutation(2 * couples + singles) + 1
        for place, member in enumerate(members):
            partner = members[place ^ 1] if place < 2 * couples else None
            rows.append((hhid, member, "fm"[place % 2], partner))
    data = pd.DataFrame(rows, columns=["hhid", "member", "sex", "partner"])
    out = ss.synthesize(data.sort_values(["hhid", "member"]), groups="hhid", seed=1)[0]
    assert out["partner"].notna().mean() == pytest.approx(data["partner"].notna().mean(), abs=0.04)


def test_married_members_mostly_come_in_pairs_without_a_pointer(rng):
    rows = []
    for home in range(1200):
        singles = [(home, sex, "single") for sex in rng.choice(["f", "m"], rng.integers(1, 4))]
        couples = [(home, sex, "married") for sex in "fm" * rng.integers(0, 4)]
        rows += [(singles + couples)[i] for i in rng.permutation(len(singles + couples))]
    out = ss.synthesize(pd.DataFrame(rows, columns=["home", "sex", "state"]), groups="home", seed=1)
    married = out[0].query("state == 'married'")
    counts = pd.crosstab(married["home"], married["sex"])
    assert (counts["f"] == counts["m"]).mean() > 0.85


def test_siblings_stay_close_in_age_beside_adults_of_any_age(rng):
    first = rng.integers(8, 90, 1500)
    second = np.where(
        rng.random(1500) < 0.25, first - rng.integers(1, 4, 1500), rng.permutation(first)
    )
    data = pd.DataFrame({"home": np.arange(3000) // 2, "age": np.c_[first, second].ravel()})
    real, made = (
        frame.groupby("home")["age"].diff().dropna().between(-3, -1).mean()
        for frame in (data, ss.synthesize(data, groups="home", k=30_000, seed=1)[0])
    )
    assert made == pytest.approx(real, rel=0.25)  # by chance it would be a seventh of that


def test_a_strong_slope_among_similar_members_is_not_flattened(rng):
    home, changes = np.arange(1000) // 4, []
    for seed in range(30):
        x, noise = 0.8 * rng.normal(size=(2, 250))[:, home] + 0.6 * rng.normal(size=(2, 1000))
        data = pd.DataFrame({"home": home, "x": x, "y": 2 * x + noise})
        out = ss.synthesize(data, groups="home", k=10_000, seed=seed)[0]
        changes.append(np.polyfit(out["x"], out["y"], 1)[0] - np.polyfit(x, data["y"], 1)[0])
    assert np.mean(changes) == pytest.approx(0, abs=0.03)


def test_a_very_large_group_is_not_known_by_its_size(homes):
    large = homes.iloc[[1] * 40].assign(hhid=1, member=range(20, 60))
    data = pd.concat([homes, large], ignore_index=True).drop(columns="partner")
    assert (
        max(frame.groupby("hhid").size().max() for frame in ss.synthesize(data, m=5, seed=1)) < 10
    )


def test_a_life_course_runs_on_and_ends_at_death(visits):
    out = ss.synthesize(visits, groups="pid", time="day", k=6000, seed=1)[0]
    by_person = out.groupby("pid")
    assert (
        by_person["day"].diff().dropna().gt(0).all()
        and by_person["count"].diff().dropna().eq(1).all()
    )
    assert not by_person["dead"].shift(fill_value=False).any()
    assert by_person.size().mean() == pytest.approx(visits.groupby("pid").size().mean(), rel=0.1)
    assert out["level"].corr(by_person["level"].shift(5)) == pytest.approx(100 / 109, abs=0.1)


def test_rules_over_members_and_over_time_hold(homes, visits):
    out = ss.synthesize(homes, rules=[Require("sum(income) <= 150000 and max(age) >= 25")], seed=1)[
        0
    ]
    assert out.groupby("hhid")["income"].sum().max() <= 150_000
    assert out.groupby("hhid")["age"].max().min() >= 25
    rule = Require("abs(level - lag(level)) < 9")
    out = ss.synthesize(visits, groups="pid", time="day", rules=[rule], seed=1)[0]
    assert out.groupby("pid")["level"].diff().abs().max() < 9


def test_areas_and_allowances_are_no_groups(rng):
    data = pd.DataFrame(
        {"region_id": rng.integers(200, size=900), "child": rng.integers(900, size=900)}
    )
    made = ss.synthesize(data.assign(x=rng.normal(size=900)), seed=1)
    assert (made.groups, made.identifiers) == ((), ())


@pytest.fixture
def linked(homes, rng):
    people = homes[["hhid", "age"]].assign(pid=range(len(homes)))
    jobs = people.loc[people["age"] > 17, ["pid"]].sample(900, replace=True, random_state=1)
    tables = {
        "homes": homes[["hhid", "region"]].drop_duplicates(),
        "people": people,
        "jobs": jobs.assign(hours=rng.integers(5, 45, 900)),
    }
    return tables, [ss.Link("people", "homes", on="hhid"), ss.Link("jobs", "people", on="pid")]


def test_linked_tables_keep_valid_keys_and_are_stored_under_one_sidecar(linked, tmp_path):
    synthesis = ss.synthesize(linked[0], links=linked[1], seed=1)
    out = synthesis[0]
    assert out["people"]["hhid"].isin(out["homes"]["hhid"]).all() and out["people"]["pid"].is_unique
    workers = out["people"][out["people"]["pid"].isin(out["jobs"]["pid"])]
    assert len(workers) == out["jobs"]["pid"].nunique() and workers["age"].min() > 17
    assert len(out["jobs"]) == pytest.approx(900, rel=0.15)
    assert len(ss.write(synthesis, tmp_path / "out.parquet")) == 3
    assert_frame_equal(ss.read(tmp_path / "out.parquet.json")[0]["jobs"], out["jobs"])


def test_a_recipe_makes_linked_tables_with_a_report_for_each(linked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("homes", "people"):
        linked[0][name].to_csv(f"{name}.csv", index=False)
    (tmp_path / "r.toml").write_text(
        '[input]\ntables = { homes = "homes.csv", people = "people.csv" }\n'
        '[[links]]\nchild = "people"\nparent = "homes"\non = "hhid"\n[report]\nkeys = ["age"]\n'
        '[output]\nsynthetic = "release/s.csv"\nreport = "private/report.html"\n'
    )
    done = CliRunner().invoke(main, ["run", "r.toml"])
    assert done.exit_code == 0, done.output
    assert set(ss.read("release/s.csv.json")[0]) == {"homes", "people"}
    assert "s_people.csv" in (tmp_path / "private/report_people.html").read_text("utf-8")


def test_broken_shapes_are_refused_with_counts(linked, visits):
    tables, links = linked
    for homes, message in (
        (tables["homes"][3:], "have no parent"),
        (tables["homes"].iloc[[0, 0, 1]], "1 of 3 rows"),
    ):
        with pytest.raises(ss.SynthstatError, match=message):
            ss.synthesize({**tables, "homes": homes}, links=links)
    with pytest.raises(ss.SynthstatError, match=r"2 of .* rows repeat"):
        ss.synthesize(pd.concat([visits, visits[:2]]), groups="pid", time="day")
    with pytest.raises(ss.SynthstatError, match="groups"):
        ss.synthesize(visits, backend="r")


def test_streamed_groups_equal_those_in_memory(homes, tmp_path):
    model = ss.Synthesizer().fit(homes, seed=1)
    model.write(tmp_path / "out.parquet", seed=2)
    assert_frame_equal(
        ss.read(tmp_path / "out.parquet"), model.sample(seed=2)[0], check_categorical=False
    )


def test_clustered_errors_agree_with_statsmodels_and_with_a_worked_example(homes):
    adults = homes.dropna(subset="income")
    ours = ss.fit("income ~ age", adults, clusters="hhid").bse
    options = {"groups": adults["hhid"], "use_correction": False}
    theirs = (
        smf.ols("income ~ age", adults.astype({"income": float}))
        .fit(cov_type="cluster", cov_kwds=options)
        .bse
    )
    assert ours.tolist() == pytest.approx(theirs.tolist(), rel=0.002)
    # The clusters' residuals total -7, -3 and 1, 9. Each stratum adds their squared difference.
    tiny = pd.DataFrame(
        {"s": [0] * 4 + [1] * 4, "c": [0, 0, 1, 1] * 2, "y": [1, 2, 3, 4, 5, 6, 9, 10]}
    )
    fit = ss.fit("y ~ 1", tiny, clusters="c", strata="s")
    assert (fit.bse.item(), fit.to_frame()["df"].item()) == (pytest.approx(80**0.5 / 8), 2)


def test_detection_sees_scrambled_households(homes, rng):
    one, other = (
        homes[homes["hhid"] % 2 == half].drop(columns=["member", "partner"]) for half in (0, 1)
    )
    scrambled = other.assign(hhid=rng.permutation(other["hhid"]))
    honest, broken = (
        ss.utility.detection(one, f, groups="hhid").to_frame()["auc"].item()
        for f in (other, scrambled)
    )
    assert honest < 0.57 and broken > 0.9


def test_the_hazard_of_people_in_households_follows_their_age():
    def effect(table):
        spells = table.groupby("nino").agg(
            months=("month", "size"), ended=("closed", "last"), age=("age", "first")
        )
        release = ss.Synthesis.from_frames([spells], n=704)
        fit = ss.fit("Surv(months, ended) ~ age", release, family="cox")
        return fit.params["age"]

    data = ss.datasets.benefits()[["household", "nino", "age", "month", "closed"]]
    syn = ss.synthesize(data, groups=["household", "nino"], time="month", k=40_000, seed=1)
    assert effect(syn[0]) == pytest.approx(effect(data), rel=0.2)
