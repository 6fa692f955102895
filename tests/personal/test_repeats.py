"""Repeats are found where they were planted, and nowhere else."""

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat.kernels.trees import Limits, Problem, grow_tree
from synthstat.personal.repeats import find_units


def people(rng, n):
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "income": rng.integers(1_000, 90_000, n),
            "sex": rng.choice(["f", "m"], n),
            "job": rng.choice(list("abcdefgh"), n),
            "height": rng.normal(170, 9, n).round(1),
        }
    )


def repeated(rng, real, times):
    """Shuffled rows, and the person of each."""
    truth = rng.permutation(np.repeat(np.arange(len(real)), times))
    return real.iloc[truth].reset_index(drop=True), truth


def monthly(rng, real, times):
    rows, truth = repeated(rng, real, times)
    month = rows.groupby(truth).cumcount()
    return rows.assign(month=month, paid=rng.integers(200, 900, len(rows))), truth


def moving(rng):
    rows, truth = monthly(rng, people(rng, 300), 12)
    return rows.assign(married=rows["month"] > rng.integers(12, size=300)[truth]), truth


def by_email(rng):
    truth = rng.integers(300, size=1200)
    contact = pd.Series([f"p{i}@mail.test" for i in truth])
    return pd.DataFrame({"contact": contact, "paid": rng.normal(size=1200)}), truth


def answers(rng):
    return repeated(rng, pd.DataFrame(rng.integers(1, 5, (300, 14))).astype(str), 3)


def homes(rng, is_shuffled=False, count=300):
    """Households without a key, whose members have only the household's own columns in common."""
    truth = np.repeat(np.arange(count), rng.integers(1, 13, count))
    truth = rng.permutation(truth) if is_shuffled else truth
    own = pd.DataFrame({"spent": rng.integers(10**6, size=count) / 100})
    for name in ("rooms", "tenure", "water") if is_shuffled else ():
        own[name] = rng.integers(5, size=count)
    members = pd.DataFrame(rng.integers(3, size=(len(truth), 12))).add_prefix("answer")
    return own.iloc[truth].reset_index(drop=True).join(members), truth


def numbered(rng, name, sizes, first):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    data = pd.DataFrame({"tenure": rng.integers(3, size=len(sizes))[truth]})
    data[name] = first + data.groupby(truth).cumcount()
    return data.assign(works=rng.random(len(truth)) < 0.5), truth


PLANTED = {
    "numbered members": lambda rng: numbered(rng, "pernum", rng.integers(1, 5, 300), 1),
    "two waves": lambda rng: numbered(rng, "wave", [2] * 300, 1),
    "years": lambda rng: numbered(rng, "year", rng.integers(4, 9, 300), 2001),
    "households": homes,
    "a few households": lambda rng: homes(rng, count=14),
    "shuffled households": lambda rng: homes(rng, is_shuffled=True),
    "all five times": lambda rng: repeated(rng, people(rng, 200), 5),
    "some twice": lambda rng: repeated(rng, people(rng, 500), 1 + (np.arange(500) < 90)),
    "oversampled": lambda rng: repeated(rng, people(rng, 600), 1 + 14 * (np.arange(600) < 40)),
    "one person": lambda rng: repeated(rng, people(rng, 600), 1 + 49 * (np.arange(600) < 1)),
    "one person monthly": lambda rng: monthly(rng, people(rng, 600), [12] + [1] * 599),
    "monthly": lambda rng: monthly(rng, people(rng, 400), 12),
    "uneven visits": lambda rng: monthly(rng, people(rng, 400), rng.geometric(0.3, 400)),
    "a status that changes": moving,
    "by e-mail": by_email,
    "categories alone": answers,
}


@pytest.mark.parametrize("case", PLANTED)
def test_planted_repeats_are_found(rng, case):
    data, truth = PLANTED[case](rng)
    for table in (data, data.assign(row=np.arange(len(data)))):
        units = find_units(table)
        pairs = len(set(zip(units, truth, strict=True)))
        assert pairs <= 1.02 * len(set(truth)), "people are split"
        assert pairs <= 1.02 * len(set(units)), "people are merged"


def areas(rng):
    area = rng.integers(300, size=3000)
    facts = {"name": [f"Town {chr(65 + a % 26)}{chr(97 + a // 26)}" for a in range(300)]}
    facts |= {
        "density": rng.random(300),
        "coast": rng.random(300) < 0.5,
        "zone": rng.integers(9, size=300),
    }
    return pd.DataFrame(facts).iloc[area].reset_index(drop=True).join(people(rng, 3000))


def design(rng):
    data = people(rng, 4000).assign(region=rng.integers(1, 21, 4000))
    cell = data.groupby(["region", "sex", "job"]).ngroup()
    return data.assign(factor=rng.uniform(50, 900, 320)[cell])


def calendar(rng):
    day = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(700, size=3000), "D"))
    return people(rng, 3000).assign(on=day, y=day.dt.year, m=day.dt.month, w=day.dt.day_of_week)


def alike(rng):
    trait = rng.normal(size=(4000, 1))
    return pd.DataFrame(3 * trait + rng.normal(size=(4000, 16)) > 0)


def coded(rng):
    data = people(rng, 3000)[["age", "sex", "job"]]
    return data.assign(band=data["age"] // 10, born=2020 - data["age"])


def taxed(rng):
    income = 100 * rng.lognormal(5, 0.7, 3000).round()
    bands = {"decile": pd.qcut(income, 10, False), "band": income // 3000, "tax": income * 0.23}
    return people(rng, 3000).assign(income=income, **bands)


def bodies(rng):
    data = people(rng, 6000).round().assign(kilos=rng.normal(75, 12, 6000).round())
    data["bmi"] = data["kilos"] / data["height"] ** 2
    return data.assign(kilos=data["kilos"].mask(rng.random(6000) < 0.01))


def series(rng):
    month = np.arange(600)
    return people(rng, 600).assign(year=1970 + month // 12, month=1 + month % 12)


UNPLANTED = {
    "a monthly series": series,
    "years by job": lambda rng: calendar(rng).rename(columns={"y": "year"}).sort_values("job"),
    "years in order": lambda rng: series(rng).sort_values(["job", "sex", "year"]),
    "a ratio": bodies,
    "sorted, with missing codes": lambda rng: ss.datasets.election().assign(
        income=lambda data: data["income"].mask(rng.random(len(data)) < 0.2, -8)
    ),
    "a ratio with one input": lambda rng: bodies(rng).drop(columns="height"),
    "functions of an amount": taxed,
    "sorted by an amount": lambda rng: taxed(rng).sort_values(["sex", "income"]),
    "sorted by area": lambda rng: areas(rng).sort_values("name"),
    "two categories": lambda rng: people(rng, 2000)[["sex", "job"]],
    "three coarse columns": lambda rng: people(rng, 600)[["age", "sex", "job"]],
    "a sparse table": lambda rng: pd.DataFrame(rng.integers(1, 200, (10_000, 3))),
    "people": lambda rng: people(rng, 5000),
    "areas": areas,
    "design weights": design,
    "parts of a date": calendar,
    "answers that go together": alike,
    "exact functions": coded,
    "rows of zeros": lambda rng: pd.DataFrame(rng.random((900, 8)) * (rng.random((900, 1)) < 0.8)),
    "a survey": lambda rng: ss.datasets.election(),
}


@pytest.mark.parametrize("case", UNPLANTED)
def test_chance_and_structure_are_no_repeats(rng, case):
    assert find_units(UNPLANTED[case](rng)) is None


def test_a_large_household_without_a_key_keeps_its_amount_to_itself(rng):
    data = homes(rng)[0]
    made = ss.synthesize(data, seed=1)[0]
    assert made["spent"].isin(data["spent"]).mean() < 0.01  # were rows counted, it would be 0.4


@pytest.mark.parametrize("mincriterion", [-1.0, 0.5])
def test_every_leaf_has_five_people_of_whom_none_dominates(rng, mincriterion):
    units = np.repeat(np.arange(400), rng.geometric(0.2, 400))
    codes = np.array([rng.integers(300, size=400)[units], rng.integers(12, size=len(units))])
    y = rng.normal(size=400)[units] + codes[1]
    problem = Problem(
        codes.astype(np.uint32), np.arange(2), np.array([300, 12]), np.array([True, False]), y, 0
    )
    limits = Limits(5, 15, 0.0, 2, mincriterion)
    tree = grow_tree(problem._replace(units=units, n_units=400), np.arange(len(y)), limits, rng)
    sizes = [np.bincount(units[leaf]) for leaf in tree.leaves()]
    assert len(sizes) > 10
    assert min(size.sum() ** 2 / (size @ size) for size in sizes) >= 5


@pytest.mark.parametrize(
    "method", ["cart", "ctree", "rf", "guarded", {...: "pmm", "sex": "cart", "job": "cart"}]
)
def test_repeated_records_are_not_copied(rng, kinds_of_notes, method):
    real = people(rng, 200)
    synthesis = ss.synthesize(repeated(rng, real, 15)[0], method, k=200, seed=1)
    assert len(synthesis[0].merge(real)) <= 15  # were the rows counted, it would be over 100
    assert (None, "repeats") in kinds_of_notes(synthesis)
