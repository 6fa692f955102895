"""Simulated files with the structure of a household survey and of a benefits register."""

import numpy as np
import pandas as pd

from synthstat.core.seeds import stream
from synthstat.personal.words import faker

_TRADES = ("nurse", "driver", "cleaner", "shop assistant", "cook", "builder")
_DISTRICTS = ("AB1", "AB2", "CF10", "CF11", "LS6", "LS7", "N4", "SE15")


def households() -> pd.DataFrame:
    """Give 800 made-up households, with a row for each member.

    `member` numbers the people of a household, and `partner` is the number of their partner.
    Children have no `income`.
    """
    rng, rows = stream(1), []
    for home in range(1, 801):
        age, level = int(rng.integers(22, 85)), rng.normal(10, 0.4)
        region = str(rng.choice(["north", "east", "south", "west"]))
        tenure = "owned" if rng.logistic() < (age - 40) / 15 + 2 * (level - 10) else "rented"
        members = [("head", age)]
        members += [("partner", max(18, round(age + rng.normal(0, 3))))] * (rng.random() < 0.6)
        births = np.sort(rng.integers(20, 40, rng.poisson(1.5)))
        members += [("child", age - int(born)) for born in births if 0 <= age - born < 20]
        order = [0, *(1 + rng.permutation(len(members) - 1))]
        numbers = {members[i][0]: place for place, i in enumerate(order, 1)}
        for place, (relation, years) in enumerate((members[i] for i in order), 1):
            partner = numbers.get({"head": "partner", "partner": "head"}.get(relation, ""))
            income = None if relation == "child" else 100 * round(rng.lognormal(level, 0.3) / 100)
            rows.append((home, region, tenure, place, relation, years, partner, income))
    names = ["hhid", "region", "tenure", "member", "relation", "age", "partner", "income"]
    return pd.DataFrame(rows, columns=names).astype({"partner": "Int64", "income": "Int64"})


def benefits() -> pd.DataFrame:
    """Give a made-up register of claimants in 500 households, with a row for each month of a claim.

    It has names, numbers with check digits, postcodes and free text. The `total` is `standard`
    plus `housing` less `deduction`, and a claim's last row is `closed` if it ended within the year.
    """
    rng, fake, rows = stream(2), faker("en_GB"), []
    for home in range(1, 501):
        district, surname = int(rng.integers(len(_DISTRICTS))), fake.last_name()
        letters = "".join(rng.choice(list("ABDEFGHJLNPQRSTUWXYZ"), 2))
        address = f"{rng.integers(1, 200)} {fake.street_name()}"
        place = (home, address, f"{_DISTRICTS[district]} {rng.integers(10)}{letters}")
        rent = 300 + 60 * district + int(rng.integers(80))
        for _ in range(1 + (rng.random() < 0.4)):
            sex, age = str(rng.choice(["female", "male"])), int(rng.integers(18, 66))
            first, last = (
                getattr(fake, f"first_name_{sex}")(),
                fake.last_name() if rng.random() < 0.1 else surname,
            )
            mail = f"{first}.{last}{rng.integers(1000)}@mail.test".lower()
            work = str(rng.choice(_TRADES)) + f" at {fake.word()}{fake.word()}" * (
                rng.random() < 0.3
            )
            person = (
                f"{rng.choice(['AB', 'JK', 'NP', 'SX'])}{rng.integers(10**6):06d}"
                + rng.choice(list("ABCD")),
                f"{first} {last}",
                mail if rng.random() < 0.8 else "none",
                f"07700 9{rng.integers(10**5):05d}",
                fake.iban(),
            )
            for month in range(1, 13):
                standard, deduction = (
                    290 if age < 25 else 370,
                    int(rng.poisson(0.4) * rng.integers(5, 60)),
                )
                closed = bool(rng.random() < 0.12 * np.exp(-(age - 18) / 30))
                amounts = (standard, rent, deduction, standard + rent - deduction)
                rows.append((*place, *person, sex, age, work, month, *amounts, closed))
                if closed:
                    break
    names = "household address postcode nino name email phone iban sex age occupation month"
    return pd.DataFrame(
        rows, columns=[*names.split(), "standard", "housing", "deduction", "total", "closed"]
    )
