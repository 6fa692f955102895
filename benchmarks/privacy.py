"""Utility of the private methods on NIST's ACS excerpt, and what the empirical measures find."""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

import synthstat as ss
from synthstat import methods, risk, utility

# From NIST's data dictionary, and not from the data.
DOMAIN = {
    "AGEP": (0, 99),
    "SEX": [1, 2],
    "MSP": [*range(1, 7), None],
    "RAC1P": [*range(1, 10)],
    "HOUSING_TYPE": [1, 2, 3],
    "OWN_RENT": [0, 1, 2],
    "EDU": [*range(1, 13), None],
    "PINCP_DECILE": [*range(10), None],
    "DVET": [*range(1, 7), None],
    "DEYE": [1, 2],
}
PRIVATE = {"dphistogram": methods.DPHistogram, "mst": methods.MST, "aim": methods.AIM}
PRIVATE |= {"dpgan": methods.DPGAN}


def scores(data: pd.DataFrame, arguments: argparse.Namespace) -> None:
    print("| Method | Epsilon | Mean score | Lowest | Highest | CPU seconds |")
    for name in arguments.methods or ["mst", "aim", "dpgan"]:
        for epsilon in arguments.epsilons:
            method, start = PRIVATE[name](epsilon=epsilon, domain=DOMAIN), time.process_time()
            runs = (ss.synthesize(data, method) for _ in range(arguments.runs))
            found = [utility.k_marginal(data, run).to_frame()["score"].item() for run in runs]
            seconds = (time.process_time() - start) / arguments.runs
            cells = [f"{x:.1f}" for x in (np.mean(found), min(found), max(found))]
            print(f"| {name} | {epsilon:g} | {' | '.join(cells)} | {seconds:.1f} |", flush=True)


def copier(data: pd.DataFrame, k: int, seed: int) -> pd.DataFrame:
    return data.sample(k, replace=True, random_state=seed)


def audits(data: pd.DataFrame, arguments: argparse.Namespace) -> None:
    """Few columns and rows favour the attack, since all the budget goes to what it looks at."""
    domain = {name: DOMAIN[name] for name in ("SEX", "DEYE")}
    small = data.loc[data["DEYE"] == 2, list(domain)].head(200)
    print("| Method | Claimed epsilon | Bound | Bound with the noise of epsilon 20 |")
    for name in arguments.methods or PRIVATE:
        bounds = [
            risk.audit_epsilon(
                small,
                PRIVATE[name](epsilon=epsilon, domain=domain),
                record={"SEX": 1, "DEYE": 1},
                runs=arguments.audit_runs,
            ).epsilon_lower
            for epsilon in (1, 20)
        ]
        print(f"| {name} | 1 | {bounds[0]:.2f} | {bounds[1]:.2f} |", flush=True)


def influence(data: pd.DataFrame, arguments: argparse.Namespace) -> None:
    small = data.sample(2000, random_state=0)
    candidates = {"resampling": copier, "cart": "cart"}
    for name in arguments.methods or ["mst"]:
        candidates[name] = PRIVATE[name](epsilon=1, domain=DOMAIN)
    print("| Method | Score | Same data |")
    for name, method in candidates.items():
        found = risk.empirical_dp(small, method)
        print(f"| {name} | {found.score:.2f} | {found.baseline:.2f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (scores, audits, influence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="national2019.csv, from the NIST ACS Data Excerpts")
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    parser.add_argument("--methods", nargs="*", choices=PRIVATE)
    parser.add_argument("--epsilons", nargs="*", type=float, default=[0.1, 1, 10])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--audit-runs", type=int, default=500)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ss.SynthstatWarning)

    data = ss.read(arguments.data, missing=["N"])[list(DOMAIN)]
    data = data.astype({name: "category" for name in DOMAIN if name != "AGEP"})
    for name in arguments.only:
        parts[name](data, arguments)


if __name__ == "__main__":
    main()
