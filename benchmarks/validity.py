"""Simulate from a known population: do intervals cover, and is S_pMSE 1 for a correct model?"""

import argparse
import warnings

import numpy as np
import pandas as pd

import synthstat as ss

N = 1000
LINEAR, LOGISTIC = np.array([1, -0.5, 2]), np.array([-0.5, 0.5, 1])
METHODS = {"g": "sample", "x": "norm", "y": "norm", "yes": "logreg"}
PARTIAL = METHODS | {"g": "keep", "x": "keep"}
DESIGNS: dict[str, dict[str, object]] = {
    "simple, m = 1": {},
    "simple, m = 5": {"m": 5},
    "simple, k = n / 2": {"m": 2, "k": N // 2},
    "simple, k = 3n": {"k": 3 * N},
    "proper, m = 5": {"m": 5, "proper": True},
    "proper, k = n / 2": {"m": 2, "k": N // 2, "proper": True},
    "partial, m = 5": {"m": 5, "method": PARTIAL},
}


def population_sample(rng: np.random.Generator) -> pd.DataFrame:
    g = rng.random(N) < 0.4
    design = np.column_stack([np.ones(N), g, rng.normal(g)])
    yes = design @ LOGISTIC > rng.logistic(size=N)
    return pd.DataFrame({"g": g, "x": design[:, 2], "y": rng.normal(design @ LINEAR), "yes": yes})


def one_run(options: dict[str, object], seed: int) -> list[float]:
    data = population_sample(np.random.default_rng([seed, 1]))
    synthesis = ss.synthesize(data, seed=seed, **{"method": METHODS, **options})
    covered = []
    for response, family, truth in [("y", "gaussian", LINEAR), ("yes", "binomial", LOGISTIC)]:
        limits = ss.fit(f"{response} ~ g + x", synthesis, family=family, population=True).conf_int()
        covered.append(100 * ((limits[0] < truth) & (truth < limits[1])).mean())
    first = ss.Synthesis.from_frames(synthesis[0], kept=synthesis.kept)
    ratio = ss.utility.propensity(data, first, maxorder=0).to_frame()["S_pMSE"].item()
    return [
        *covered,
        ratio,
        ss.utility.table(data, first, ["g", "yes"]).to_frame()["S_pMSE"].item(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore", ss.SynthstatWarning)
    print(
        "| Synthesis | Linear | Logistic | S_pMSE, logit | S_pMSE, table |\n|---|---|---|---|---|"
    )
    for name, options in DESIGNS.items():
        means = np.mean([one_run(options, seed) for seed in range(runs)], axis=0)
        print("| {} | {:.1f}% | {:.1f}% | {:.2f} | {:.2f} |".format(name, *means), flush=True)


if __name__ == "__main__":
    main()
