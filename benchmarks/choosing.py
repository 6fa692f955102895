"""Utility and risk of each kind of method on one survey, as a Markdown table."""

import argparse
import warnings

import pandas as pd

import synthstat as ss

COLUMNS = ["sex", "age", "edu", "marital", "income", "height", "weight"]
FORMULA = "weight ~ age + height"
KEYS = ["sex", "age", "edu"]
SHAPES = "skewness={income: 2}, kurtosis={income: 8, age: -1}"  # the real ones are infeasible
METHODS = [
    *("dummy", "permute", f"fleishman({SHAPES})", "copula", "ipso", "ipso(clusters=20)"),
    *("pseudolikelihood", "parametric", "auto", "cart", "guarded", "smote"),
    *("autoregressive", "autoencoder", "ctgan"),
]


def scores(real: pd.DataFrame, holdout: pd.DataFrame, synthetic: object) -> dict[str, float]:
    return {
        "k-marginal": ss.utility.k_marginal(real, synthetic).to_frame()["score"].mean(),
        "Interval overlap": ss.utility.ci_overlap(real, synthetic, FORMULA)
        .to_frame()["overlap"]
        .mean(),
        "Uniques copied, %": ss.risk.exact_matches(real, synthetic).to_frame()["UEM"].mean(),
        "DCAP, %": ss.risk.cap(real, synthetic, keys=KEYS, target="marital")
        .to_frame()["DCAP"]
        .mean(),
        "Membership AUC": ss.risk.membership(real, synthetic, holdout=holdout)
        .to_frame()["auc"]
        .mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="SD2011.rda")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)

    data = ss.read(arguments.data)[COLUMNS].dropna().query("income > 0")
    data = data.astype(dict.fromkeys(data.select_dtypes("number"), int))
    runs = []
    for seed in range(arguments.seeds):
        shuffled, third = data.sample(frac=1, random_state=seed), len(data) // 3
        real, holdout, fresh = (shuffled.iloc[i * third : (i + 1) * third] for i in range(3))
        releases = {f"`{name}`": ss.synthesize(real, name, seed=seed) for name in METHODS}
        releases["Other real people"] = fresh
        runs.append(pd.DataFrame({n: scores(real, holdout, made) for n, made in releases.items()}))
    means = sum(runs) / len(runs)
    print(f"{third:,} rows\n| Method | {' | '.join(means.index)} |")
    for name, (score, *others) in means.items():
        print(f"| {name} | {score:.0f} | {' | '.join(f'{value:.2f}' for value in others)} |")


if __name__ == "__main__":
    main()
