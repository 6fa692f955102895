"""Time one table in synthstat and in the real synthpop, and print the ratio."""

import argparse
import statistics
import time
import warnings

import pandas as pd

import synthstat as ss


def seconds(data: pd.DataFrame, method: str, backend: str, repeats: int) -> float:
    """The median wall time, after a small run that loads the kernels or starts R."""
    ss.synthesize(ss.datasets.election(), method, backend=backend)
    times = []
    for seed in range(repeats):
        start = time.perf_counter()
        ss.synthesize(data, method, backend=backend, seed=seed)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file that synthstat can read")
    parser.add_argument("--method", default="cart")
    parser.add_argument("--drop", nargs="*", default=[], help="columns to leave out")
    parser.add_argument("--numeric", nargs="*", help="make all other columns categorical")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)

    data = ss.read(arguments.data)
    if arguments.numeric is not None:
        data = ss.read(arguments.data, categorical=data.columns.drop(arguments.numeric))
    data = data.drop(columns=arguments.drop)
    ours = seconds(data, arguments.method, "native", repeats=5)
    print(f"{len(data):,} rows x {data.shape[1]} columns, {arguments.method}")
    print(f"synthstat {ours:8.2f} s", flush=True)
    theirs = seconds(data, arguments.method, "r", repeats=1)
    print(f"synthpop  {theirs:8.2f} s\nratio     {theirs / ours:8.0f}")


if __name__ == "__main__":
    main()
