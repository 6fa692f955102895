"""Compare the preset "guarded" with CART and its simpler settings, on real surveys.

Give NIST's ACS excerpts (.csv) and SD2011 (.rda). A cell is: score / score_holdout / UEM / AUC.
With --groups, one whole ACS file is scored as NIST does, and so are its largest race-by-sex groups.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import synthstat as ss
from synthstat import methods

ACS_NUMBERS = ["AGEP", "PINCP", "POVPIP", "DENSITY"]


CANDIDATES = {
    '"cart"': "cart",
    '"guarded"': "guarded",
    "Random draws, leaves of 20": methods.Cart(minbucket=20),
    "Balanced draws, leaves of 5": methods.Cart(draw="balanced"),
}


def load(path: Path) -> pd.DataFrame:
    if path.suffix == ".rda":
        return ss.read(path).drop(columns="bmi")
    data = ss.read(path, missing=["N"]).drop(columns=["INDP", "PWGTP", "WGTP"])
    return data.astype({name: "category" for name in data if name not in ACS_NUMBERS})


def by_group(data: pd.DataFrame, seeds: range) -> None:
    traits = ["RAC1P", "SEX"]
    groups = data.value_counts(traits).index[:4]
    print("| | Score | UEM |", " | ".join(map(str, groups)), "|\n" + "|---" * 7 + "|")

    def score(*frames: pd.DataFrame) -> float:
        return ss.utility.k_marginal(*frames, by="PUMA").to_frame()["score"].item()

    def within(frame: pd.DataFrame, group: tuple) -> pd.DataFrame:
        return frame[(frame[traits] == list(group)).all(axis=1)].drop(columns=traits)

    for method in ("cart", "guarded"):
        runs = []
        for made in (ss.synthesize(data, method, seed=seed)[0] for seed in seeds):
            copies = ss.risk.exact_matches(data, made).to_frame()["UEM"].item()
            scores = [score(within(data, group), within(made, group)) for group in groups]
            runs.append([score(data, made), copies, *scores])
        row = "| {} | {:.0f} | {:.2f}% |" + " {:.0f} |" * len(groups)
        print(row.format(method, *np.mean(runs, axis=0)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--groups", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)
    if args.groups:
        by_group(load(args.files[0]), range(args.seed, args.seed + args.repeats))
        return
    print(
        "| |",
        " | ".join(path.stem for path in args.files),
        "|\n|---" + "|---" * len(args.files) + "|",
    )
    tables = [load(path) for path in args.files]
    for label, candidate in CANDIDATES.items():
        cells = []
        for data in tables:
            trial = ss.compare_methods(data, [candidate], repeats=args.repeats, seed=args.seed)
            row = trial.to_frame().iloc[0]
            cells.append("{score:.0f} / {score_holdout:.0f} / {UEM:.2f} / {auc:.3f}".format(**row))
        print(f"| {label} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
