"""Time and peak memory as tables grow. Each job runs in a process of its own."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import synthstat as ss

NUMBERS = ["AGEP", "DENSITY", "PINCP", "POVPIP"]
FIELDS = ["name", "email", "phone_number", "address", "iban"]
ONE_COLUMN = {...: "keep", "PINCP": "cart"}


def rows_like(acs: pd.DataFrame, rows: int, seed: int = 1) -> pd.DataFrame:
    return ss.synthesize(acs, k=rows, seed=seed)[0]


def wide(acs: pd.DataFrame, columns: int, rows: int = 20_000) -> pd.DataFrame:
    blocks = range(1 + columns // acs.shape[1])
    made = [rows_like(acs, rows, seed).add_suffix(f"_{seed}") for seed in blocks]
    return pd.concat(made, axis=1).iloc[:, :columns]


def levels(acs: pd.DataFrame, count: int) -> pd.DataFrame:
    data = rows_like(acs, 100_000)
    detail = np.random.default_rng(1).integers(count // 20, size=len(data))
    return data.assign(job=pd.Categorical(data["PUMA"].cat.codes.astype(int) * count + detail))


def households(acs: pd.DataFrame, people: int) -> pd.DataFrame:
    data = rows_like(acs, people)
    key = (np.random.default_rng(1).random(people) < 0.4).cumsum()
    shared = data[["PUMA", "DENSITY", "OWN_RENT", "POVPIP"]].iloc[key].reset_index(drop=True)
    return data.assign(household=key, **shared)


def panel(acs: pd.DataFrame, count: int) -> pd.DataFrame:
    """Twelve months of each household, in which two amounts drift and a state sometimes flips."""
    rng, data = np.random.default_rng(1), rows_like(acs, count)
    data = data.loc[data.index.repeat(12)].reset_index(names="household")
    steps = rng.normal(0, 30, (count, 12)).cumsum(axis=1).ravel()
    flips = (rng.random((count, 12)) < 0.05).cumsum(axis=1).ravel() % 2
    return data.assign(
        month=np.tile(np.arange(1, 13), count),
        PINCP=(data["PINCP"] + 10 * steps).round(-1),
        rent=(600 + steps).round(),
        claims=flips == 1,
    )


TABLES = {"rows": rows_like, "wide": wide, "levels": levels, "households": households}
TABLES |= {"panel": panel, "long": partial(wide, rows=100_000)}


def report_on(data: pd.DataFrame) -> Callable[[], object]:
    holdout, data = data[:100_000], data[100_000:]
    syn, keys = ss.synthesize(data, "cart", seed=1), ["PUMA", "AGEP", "SEX"]
    return partial(ss.report, data, syn, keys=keys, targets=["PINCP"], holdout=holdout)


def with_fields(data: pd.DataFrame) -> Callable[[], object]:
    data = data.assign(**{kind: kind + data.index.astype(str) for kind in FIELDS})
    return partial(ss.synthesize, data, {kind: ss.methods.Fake(kind) for kind in FIELDS}, seed=1)


def independent(data: pd.DataFrame) -> Callable[[], object]:
    """As many rows and columns, of different people."""
    rows = data.apply(lambda column: column.sample(frac=1, random_state=len(column.name)).array)
    return partial(ss.synthesize, rows.assign(household=rows["household"] % 50), groups=[], seed=1)


JOBS = {
    "auto": lambda data: partial(ss.synthesize, data, seed=1),
    "cart": lambda data: partial(ss.synthesize, data, "cart", seed=1),
    "column": lambda data: partial(ss.synthesize, data, ONE_COLUMN, seed=1),
    "check": lambda data: partial(ss.check, data),
    "fields": with_fields,
    "independent": independent,
    "report": report_on,
}


def measure(file: str, job: str) -> None:
    ss.synthesize(ss.datasets.election(), "cart")
    ss.synthesize(ss.datasets.election())
    data = ss.read(file)
    run, times = JOBS[job](data), []
    for _ in range(3 if data.size < 3e6 else 1):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{len(data):>9,} x {data.shape[1]:<3} {np.median(times):6.1f} s {peak:5.2f} GiB")


def make(source: str, table: str, file: str) -> None:
    codes = ss.read(source).columns.drop(NUMBERS)
    acs = ss.read(source, categorical=codes).drop(columns=["INDP", "PWGTP", "WGTP"])
    kind, size = table.split("=")
    TABLES[kind](acs, int(size)).to_parquet(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="national2019.csv")
    parser.add_argument("tables", nargs="+", help=f"KIND=SIZE, of the kinds {', '.join(TABLES)}")
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=["auto", "cart"])
    parser.add_argument("--baseline", help="a checkout of another version, to time as well")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)
    if arguments.step:
        step, file = arguments.step
        make(arguments.data, *arguments.tables, file) if step == "make" else measure(file, step)
        return
    versions = {"": os.environ}
    if arguments.baseline:
        versions["baseline"] = os.environ | {"PYTHONPATH": arguments.baseline}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "table.parquet"
        for table in arguments.tables:
            command = [sys.executable, __file__, arguments.data, table, "--step"]
            subprocess.run([*command, "make", file], check=True)
            for job in arguments.jobs:
                for version, env in versions.items():
                    print(f"{table:20}{job:12}{version:9}", end="", flush=True)
                    subprocess.run([*command, job, file], check=True, env=env)


if __name__ == "__main__":
    main()
