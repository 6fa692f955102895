"""How close each method's two-way tables are to SD2011's, natively and in the real synthpop."""

import argparse
import warnings
from itertools import combinations

import numpy as np
import pandas as pd

import synthstat as ss
from synthstat import methods

COLUMNS = ["sex", "age", "placesize", "edu", "marital", "income", "trust", "sport", "weight"]
NUMERIC = ["age", "income", "weight"]
CATEGORICAL = [name for name in COLUMNS if name not in NUMERIC]
TRANSFORMED = ["norm", "lognorm", "sqrtnorm", "cubertnorm", "pmm"]
CANDIDATES: dict[str, dict[str, object]] = {
    **{name: {"method": name} for name in ["sample", "cart", "ctree", "rf", "bag"]},
    "ranger": {"method": methods.Ranger(ntree=10)},
    "parametric": {"method": "parametric"},
    **{
        name: {"method": {...: "parametric", **dict.fromkeys(NUMERIC, name)}}
        for name in TRANSFORMED
    },
    "polr": {"method": {...: "parametric", "edu": "polr"}},
    **{name: {"method": dict.fromkeys(CATEGORICAL, name)} for name in ["catall", "ipf"]},
    "satcat": {"method": {"edu": "satcat"}, "predictors": {"edu": ["sex", "placesize"]}},
    "nested": {"method": {"edu": methods.Nested("placesize")}},
    "survctree": {
        "method": {"age": methods.Survctree("sex")},
        "visit_sequence": ["placesize", "edu"],
    },
    **{f"cart, {how}": {"smoothing": how} for how in ["spline", "density", "rmean"]},
    "cart, strata": {"strata": ["sex"]},
}


def distance(original: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    """The total variation distance in percent, averaged over all pairs of columns."""

    def groups(frame: pd.DataFrame, name: str) -> np.ndarray:
        if name in CATEGORICAL:
            return frame[name].cat.codes.to_numpy(int) + 1
        edges = original[name][original[name] != -8].quantile([0.2, 0.4, 0.6, 0.8], "lower")
        quintile = np.searchsorted(edges, frame[name])
        return np.select([frame[name].isna(), frame[name] == -8], [5, 6], quintile)

    def shares(frame: pd.DataFrame, a: str, b: str) -> np.ndarray:
        return np.bincount(10 * groups(frame, a) + groups(frame, b), minlength=100) / len(frame)

    gaps = [shares(original, *pair) - shares(synthetic, *pair) for pair in combinations(COLUMNS, 2)]
    return float(50 * np.abs(gaps).sum(axis=1).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="SD2011.rda, from synthpop's data folder")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", nargs="*", choices=CANDIDATES, default=CANDIDATES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)

    data = ss.read(arguments.data)[COLUMNS]
    print("| Method | synthstat | synthpop |\n|---|---|---|")
    for name in arguments.only:
        table = data.assign(edu=data["edu"].cat.as_ordered()) if name == "polr" else data
        cells = []
        for backend in ("native", "r"):
            options = {"cont_na": {"income": -8}, "backend": backend, **CANDIDATES[name]}
            try:
                runs = (
                    ss.synthesize(table, seed=seed, **options) for seed in range(arguments.seeds)
                )
                found = pd.Series([distance(table, run[0]) for run in runs])
                cells.append(f"{found.mean():.2f} ± {found.sem():.2f}")
            except ss.SynthstatError as error:
                cells.append(f"fails: {error}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
