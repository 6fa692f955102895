"""Time one table in synthstat, the real synthpop and synthpop-py, and print the ratios."""

import argparse
import statistics
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import pandas as pd

import synthstat as ss
from synthstat.backends.synthpop.measures import run_on_variables
from synthstat.core.data.variables import pool


def seconds(task: Callable[[], object], repeats: int) -> float:
    return statistics.median(timeit.repeat(task, number=1, repeat=repeats))


def in_r(code: str, data: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    """By R's own clock, so that moving the data does not count."""
    variables = [pool(name, [data[name], synthetic[name]]) for name in data]
    return run_on_variables(f"system.time({code})[[3]]", variables, [1], (), [])[0]


def time_synthesis(data: pd.DataFrame, method: str) -> dict[str, float]:
    """A machine's speed drifts, so our short runs come before and after each long one in R."""
    made = ss.synthesize(data, method, seed=1)[0]  # which loads the kernels
    run = partial(ss.synthesize, data, seed=1)
    ours, theirs = {"synthstat": partial(run, method)}, {"synthpop": ""}
    if method == "cart":
        ours |= {"synthstat, one core": partial(run, method, n_jobs=1), "synthstat, auto": run}
        theirs["synthpop, cart.xval = 0"] = ", cart.xval = 0"
    call = f'syn(original, method = "{method}", seed = 1, print.flag = FALSE'

    def our_round() -> dict[str, float]:
        return {name: seconds(task, repeats=5) for name, task in ours.items()}

    rounds, times = [our_round()], {}
    for name, options in theirs.items():
        times[name] = in_r(f"{call}{options})", data, made)
        rounds.append(our_round())
    times = {name: statistics.median(one[name] for one in rounds) for name in ours} | times
    if method == "cart" and find_spec("synthpop"):
        from synthpop import Synthesiser

        times["synthpop-py"] = seconds(lambda: Synthesiser(random_seed=1).fit(data).generate(), 1)
    return times


def time_tables(data: pd.DataFrame) -> dict[str, float]:
    synthesis = ss.synthesize(data, "cart", seed=1)
    code = "utility.tables(release, original, plot = FALSE, print.flag = FALSE)"
    ours = seconds(lambda: ss.utility.tables(data, synthesis), repeats=5)
    return {"synthstat": ours, "synthpop": in_r(code, data, synthesis[0])}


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
    times = time_tables(data) if arguments.tables else time_synthesis(data, task)
    for name, taken in times.items():
        print(f"{name:24} {taken:8.3f} s {taken / times['synthstat']:6.1f} x")


if __name__ == "__main__":
    main()
