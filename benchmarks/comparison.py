"""Realism and membership risk of synthstat's methods and of other tools, as a Markdown table.

The file is cut into thirds, by row or by group. One is synthesised, one is the holdout, and one
judges realism.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import synthstat as ss

PEERS = ("TabularARGN", "TVAE", "CTGAN")
DECIMALS = {"Detection AUC": 3, "Three-way tables": 0, "Membership AUC": 3, "Caught, %": 1}


def by_peer(tool: str, data: pd.DataFrame, python: str) -> tuple[pd.DataFrame, float]:
    """`tool` may end in a number of epochs, as in "CTGAN:70"."""
    peer, *epochs = tool.split(":")
    labels = data.select_dtypes(exclude="number")
    plain = data.astype({n: float for n in data.columns.drop(labels.columns) if data[n].hasnans})
    plain[list(labels)] = labels.astype("string").astype(object).where(labels.notna())
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "real.parquet", Path(folder) / "made.parquet"
        plain.to_parquet(source)
        command = [python, Path(__file__).with_name("peers.py"), peer, source, target, *epochs]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        return pd.read_parquet(target), float(printed.split()[-1])


def release(
    tool: str, data: pd.DataFrame, seed: int, python: str, units: dict[str, object]
) -> tuple[pd.DataFrame, float]:
    """The synthetic table, and the CPU seconds that it took."""
    if tool.startswith(PEERS):
        return by_peer(tool, data, python)
    in_r = tool == "synthpop"  # which runs on one core, in another process
    clock, options = (time.perf_counter, {"backend": "r"}) if in_r else (time.process_time, {})
    method = None if in_r else tool
    ss.synthesize(ss.datasets.election(), method, **options)  # loads the code
    start = clock()
    return ss.synthesize(data, method, seed=seed, **units, **options)[0], clock() - start


def thirds(data: pd.DataFrame, groups: list[str], seed: int) -> list[pd.DataFrame]:
    unit = data.groupby(groups or data.index).ngroup()
    order = np.random.default_rng(seed).permutation(unit.max() + 1)
    parts = np.split(order[: len(order) // 3 * 3], 3)
    return [data[unit.isin(part)].reset_index(drop=True) for part in parts]


def scores(
    made: pd.DataFrame, parts: list[pd.DataFrame], units: dict[str, object]
) -> dict[str, float]:
    real, holdout, other = parts
    attack = ss.risk.membership(real, made, holdout=holdout, groups=units["groups"]).to_frame()
    columns = real.columns.drop(units["groups"])
    figures = (
        ss.utility.detection(other, made, **units).to_frame()["auc"],
        ss.utility.k_marginal(holdout, made, ways=3, ngroups=10, columns=columns).to_frame()[
            "score"
        ],
        attack["auc"],
        attack["caught"],
    )
    return {name: figure.item() for name, figure in zip(DECIMALS, figures, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file that synthstat can read")
    parser.add_argument("tools", nargs="+", help=f"methods, synthpop, {', '.join(PEERS)}")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--drop", nargs="*", default=[], help="columns to leave out")
    parser.add_argument("--numeric", nargs="*", help="make all other columns categorical")
    parser.add_argument("--groups", nargs=1, default=[], help="the key of households or units")
    parser.add_argument("--time", help="the time column of a panel")
    parser.add_argument("--peers", help="the Python that has the neural peers")
    parser.add_argument("--save", type=Path, help="a folder for the synthetic tables")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)

    data = ss.read(arguments.data)
    if arguments.numeric is not None:
        data = ss.read(arguments.data, categorical=data.columns.drop(arguments.numeric))
    data = data.drop(columns=arguments.drop)
    units = {"groups": arguments.groups, "time": arguments.time}
    print(f"{len(data) // 3:,} rows\n| Tool | {' | '.join(DECIMALS)} | CPU seconds |")
    for tool in arguments.tools:
        runs = []
        for seed in range(arguments.seeds):
            parts = thirds(data, arguments.groups, seed)
            made, seconds = release(tool, parts[0], seed, arguments.peers, units)
            if arguments.save:
                made.to_parquet(arguments.save / f"{tool}_{seed}.parquet")
            runs.append(scores(made, parts, units) | {"seconds": seconds})
        means = pd.DataFrame(runs).mean()
        cells = [f"{means[name]:.{decimals}f}" for name, decimals in DECIMALS.items()]
        print(f"| {tool} | {' | '.join(cells)} | {means['seconds']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
