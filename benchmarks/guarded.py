"""Compare the preset "guarded" with CART and with variants of itself, on real surveys.

Give NIST's ACS excerpts (.csv) and SD2011 (.rda). A cell is: score / score_holdout / UEM / AUC.
With --groups, one whole ACS file is scored as NIST does, and so are its largest race-by-sex groups.
"""

import argparse
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import mutual_info_score

import synthstat as ss
from synthstat import methods
from synthstat.method_comparison import compare_methods

ACS_NUMBERS = ["AGEP", "PINCP", "POVPIP", "DENSITY"]


@dataclass(frozen=True, kw_only=True)
class Scaled(methods.Guarded):
    factor: float = 1

    def _leaf_size(self, x, y):
        return round(self.factor * super()._leaf_size(x, y))


class TwoWay(methods.Guarded):
    def fit(self, x, y, rng):
        leaves = super().fit(x, y, rng)
        if leaves._tables:
            leaves._tables._costs[len(x.names) :] = 0
        return leaves


class Unswapped(methods.Guarded):
    def fit(self, x, y, rng):
        leaves = super().fit(x, y, rng)
        leaves._tables = None
        return leaves


class Shrunk(methods.Guarded):
    """Leaves of half the size, shrunk toward their ancestors: a third of the rows draw there."""

    def fit(self, x, y, rng):
        return Mixture([Scaled(factor=factor).fit(x, y, rng) for factor in (0.5, 0.5, 2)])


class Forest(methods.Guarded):
    """Five balanced trees, each on a random 63% of the rows."""

    def fit(self, x, y, rng):
        samples = [np.unique(rng.integers(len(x), size=len(x))) for _ in range(5)]
        return Mixture([methods.Guarded().fit(x.take(s), y.take(s), rng) for s in samples])


@dataclass
class Mixture:
    samplers: list

    def draw(self, x, rng):
        order = rng.permutation(len(x))
        parts = zip(self.samplers, np.array_split(order, len(self.samplers)), strict=True)
        drawn = [sampler.draw(x.take(rows), rng) for sampler, rows in parts if len(rows)]
        return np.concatenate(drawn)[np.argsort(order)]


def by_association(data: pd.DataFrame) -> pd.Series:
    codes = data.apply(lambda c: np.ceil(c.rank(pct=True) * 16) if c.dtype.kind in "if" else c)
    codes = codes.apply(lambda column: pd.factorize(column)[0])
    return -codes.corr(mutual_info_score).sum()


def in_order(key):
    def make(data, seed):
        order = key(data).sort_values(kind="stable").index
        return ss.synthesize(data, "guarded", visit_sequence=order, seed=seed)

    return make


CANDIDATES = {
    '"cart"': "cart",
    '"guarded"': "guarded",
    "Random draws, leaves of 20": methods.Cart(minbucket=20),
    "Balanced draws, leaves of 5": methods.Cart(draw="balanced"),
    "Dealing without swaps": Unswapped(),
    "No three-way tables": TwoWay(),
    "Leaves half as large": Scaled(factor=0.5),
    "Leaves twice as large": Scaled(factor=2),
    "Leaves shrunk toward parents": Shrunk(),
    "A forest of five": Forest(),
    "The table's order": in_order(lambda data: pd.Series(0, data.columns)),
    "All numbers last": in_order(lambda data: data.dtypes.map(lambda dtype: dtype.kind in "if")),
    "Fewest values first": in_order(lambda data: data.nunique()),
    "Most values first": in_order(lambda data: -data.nunique()),
    "Most associated first": in_order(by_association),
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
            trial = compare_methods(data, [candidate], repeats=args.repeats, seed=args.seed)
            row = trial.to_frame().iloc[0]
            cells.append("{score:.0f} / {score_holdout:.0f} / {UEM:.2f} / {auc:.3f}".format(**row))
        print(f"| {label} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
