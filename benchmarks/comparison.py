"""Realism and membership risk of synthstat's methods and of other tools, as a Markdown table.

The file is cut into thirds: one is synthesised, one is the holdout, and one judges realism.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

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


def release(tool: str, data: pd.DataFrame, seed: int, python: str) -> tuple[pd.DataFrame, float]:
    """The synthetic table, and the CPU seconds that it took."""
    if tool.startswith(PEERS):
        return by_peer(tool, data, python)
    in_r = tool == "synthpop"  # which runs on one core, in another process
    clock, options = (time.perf_counter, {"backend": "r"}) if in_r else (time.process_time, {})
    method = None if in_r else tool
    ss.synthesize(ss.datasets.election(), method, **options)  # loads the code
    start = clock()
    return ss.synthesize(data, method, seed=seed, groups=[], **options)[0], clock() - start


def scores(
    made: pd.DataFrame, real: pd.DataFrame, holdout: pd.DataFrame, other: pd.DataFrame
) -> dict[str, float]:
    attack = ss.risk.membership(real, made, holdout=holdout).to_frame()
    figures = (
        ss.utility.detection(other, made).to_frame()["auc"],
        ss.utility.k_marginal(holdout, made, ways=3, ngroups=10).to_frame()["score"],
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
    parser.add_argument("--peers", help="the Python that has the neural peers")
    parser.add_argument("--save", type=Path, help="a folder for the synthetic tables")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)

    data = ss.read(arguments.data)
    if arguments.numeric is not None:
        data = ss.read(arguments.data, categorical=data.columns.drop(arguments.numeric))
    data, third = data.drop(columns=arguments.drop), len(data) // 3
    print(f"{third:,} rows\n| Tool | {' | '.join(DECIMALS)} | CPU seconds |")
    for tool in arguments.tools:
        runs = []
        for seed in range(arguments.seeds):
            shuffled = data.sample(frac=1, random_state=seed)
            parts = [shuffled[i * third : (i + 1) * third].reset_index(drop=True) for i in range(3)]
            made, seconds = release(tool, parts[0], seed, arguments.peers)
            if arguments.save:
                made.to_parquet(arguments.save / f"{tool}_{seed}.parquet")
            runs.append(scores(made, *parts) | {"seconds": seconds})
        means = pd.DataFrame(runs).mean()
        cells = [f"{means[name]:.{decimals}f}" for name, decimals in DECIMALS.items()]
        print(f"| {tool} | {' | '.join(cells)} | {means['seconds']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
