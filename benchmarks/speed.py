"""Time one table in synthstat and in the real synthpop, and print the ratio."""

import argparse
import statistics
import timeit
import warnings
from collections.abc import Callable

import pandas as pd

import synthstat as ss
from synthstat.core.variables import pool
from synthstat.rbackend.measures import run_on_variables


def seconds(task: Callable[[], object], repeats: int) -> float:
    return statistics.median(timeit.repeat(task, number=1, repeat=repeats))


def time_synthesis(data: pd.DataFrame, method: str) -> tuple[float, float]:
    """After a small run that loads the kernels and starts R."""
    for backend in ("native", "r"):
        ss.synthesize(ss.datasets.election()[["age", "vote"]], method, backend=backend)
    ours = seconds(lambda: ss.synthesize(data, method, seed=1), repeats=5)
    return ours, seconds(lambda: ss.synthesize(data, method, seed=1, backend="r"), repeats=1)


def time_tables(data: pd.DataFrame) -> tuple[float, float]:
    """All two-way tables, against `utility.tables` by R's own clock."""
    synthesis = ss.synthesize(data, seed=1)
    ours = seconds(lambda: ss.utility.tables(data, synthesis), repeats=5)
    variables = [pool(name, [data[name], synthesis[0][name]]) for name in data]
    code = "system.time(utility.tables(release, original, plot = FALSE, print.flag = FALSE))[[3]]"
    return ours, run_on_variables(code, variables, [1], (), [])[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file that synthstat can read")
    parser.add_argument("--method", default="cart")
    parser.add_argument("--tables", action="store_true", help="time utility tables instead")
    parser.add_argument("--drop", nargs="*", default=[], help="columns to leave out")
    parser.add_argument("--numeric", nargs="*", help="make all other columns categorical")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)

    data = ss.read(arguments.data)
    if arguments.numeric is not None:
        data = ss.read(arguments.data, categorical=data.columns.drop(arguments.numeric))
    data = data.drop(columns=arguments.drop)
    task = "two-way tables" if arguments.tables else arguments.method
    print(f"{len(data):,} rows x {data.shape[1]} columns, {task}", flush=True)
    ours, theirs = time_tables(data) if arguments.tables else time_synthesis(data, task)
    print(f"synthstat {ours:8.3f} s\nsynthpop  {theirs:8.3f} s\nratio     {theirs / ours:8.0f}")


if __name__ == "__main__":
    main()
