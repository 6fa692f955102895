"""Simulate from a known population: do intervals cover, and is S_pMSE 1 for a correct model?"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy import special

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
BALANCED: dict[str, dict[str, object]] = {
    "m = 1": {},
    "m = 2": {"m": 2},
    "proper, m = 2": {"m": 2, "proper": True},
}
DEFAULT: dict[str, dict[str, object]] = {
    "m = 1": {},
    "m = 5": {"m": 5},
    "proper, m = 3": {"m": 3, "proper": True},
}
WEIGHTED: dict[str, dict[str, object]] = {
    '"sample", m = 1': {},
    '"sample", m = 5': {"m": 5},
    '"sample", proper, m = 5': {"m": 5, "proper": True},
    '"population", m = 1': {"weights": ss.Weights("w", "population")},
}


def population_sample(rng: np.random.Generator, size: int = N) -> pd.DataFrame:
    g = rng.random(size) < 0.4
    design = np.column_stack([np.ones(size), g, rng.normal(g)])
    yes = design @ LOGISTIC > rng.logistic(size=size)
    return pd.DataFrame({"g": g, "x": design[:, 2], "y": rng.normal(design @ LINEAR), "yes": yes})


def informative_sample(rng: np.random.Generator) -> pd.DataFrame:
    """About N people, whose chance of selection varies eightfold with both outcomes."""
    people = population_sample(rng, 10 * N)
    residual = people["y"] - LINEAR[0] - LINEAR[1] * people["g"] - LINEAR[2] * people["x"]
    size = (1 + 3 * (residual > 0)) * (1 + people["yes"])
    chance = 0.1 * size / size.mean()
    return people.assign(w=1 / chance)[rng.random(len(people)) < chance]


def household_sample(rng: np.random.Generator) -> pd.DataFrame:
    """N people in households of four, who share `g` and most of what else decides the outcomes."""
    household = np.arange(N) // 4

    def shared_normal() -> np.ndarray:
        return 0.8 * rng.normal(size=N)[household] + 0.6 * rng.normal(size=N)

    g = (rng.random(N) < 0.4)[household]
    design = np.column_stack([np.ones(N), g, g + shared_normal()])
    y = design @ LINEAR + shared_normal()
    yes = design @ LOGISTIC > special.logit(special.ndtr(shared_normal()))
    return pd.DataFrame({"household": household, "g": g, "x": design[:, 2], "y": y, "yes": yes})


def covered(
    formula: str, synthesis: ss.Synthesis, truth: np.ndarray, **options: object
) -> np.ndarray:
    limits = ss.fit(formula, synthesis, population=True, **options).conf_int()
    return 100 * ((limits[0] < truth) & (truth < limits[1])).to_numpy()


def coverage(synthesis: ss.Synthesis, **options: object) -> list[float]:
    return [
        covered("y ~ g + x", synthesis, LINEAR, **options).mean(),
        covered("yes ~ g + x", synthesis, LOGISTIC, family="binomial", **options).mean(),
    ]


def default_run(options: dict[str, object], seed: int) -> list[float]:
    rng = np.random.default_rng([seed, 1])
    data = population_sample(rng)
    data["z"] = rng.normal(0.5 * data["g"] + data["x"] + 0.5 * data["g"] * data["x"])
    synthesis = ss.synthesize(data, seed=seed, **options)
    crossed = covered("z ~ g * x", synthesis, np.array([0, 0.5, 1, 0.5]))
    return [*coverage(synthesis), crossed.mean(), crossed[-1]]


def clustered_run(options: dict[str, object], seed: int) -> list[float]:
    data = household_sample(np.random.default_rng([seed, 1]))
    synthesis = ss.synthesize(data, groups="household", seed=seed, **options)
    return [*coverage(synthesis), *coverage(synthesis, clusters=[])]


def parametric_run(options: dict[str, object], seed: int) -> list[float]:
    data = population_sample(np.random.default_rng([seed, 1]))
    synthesis = ss.synthesize(data, seed=seed, **{"method": METHODS, **options})
    first = ss.Synthesis.from_frames(synthesis[0], kept=synthesis.kept)
    nulls = (
        ss.utility.propensity(data, first, maxorder=0),
        ss.utility.table(data, first, ["g", "yes"]),
    )
    return [*coverage(synthesis), *(null.to_frame()["S_pMSE"].item() for null in nulls)]


def with_and_without_facts(synthesis: ss.Synthesis) -> list[float]:
    bare = ss.Synthesis.from_frames(list(synthesis), n=synthesis.n, proper=synthesis.proper)
    return [*coverage(synthesis), *coverage(bare)]


def balanced_run(options: dict[str, object], seed: int) -> list[float]:
    data = population_sample(np.random.default_rng([seed, 1]))
    return with_and_without_facts(
        ss.synthesize(data, seed=seed, **{"method": "guarded", **options})
    )


def weighted_run(options: dict[str, object], seed: int) -> list[float]:
    data = informative_sample(np.random.default_rng([seed, 1]))
    options = {"method": METHODS, "weights": ss.Weights("w", "sample"), **options}
    return with_and_without_facts(ss.synthesize(data, seed=seed, **options))


STUDIES = {
    "default": (default_run, DEFAULT, "With an interaction | The interaction alone", "{:.1f}%"),
    "clustered": (clustered_run, DEFAULT, "Linear, by row | Logistic, by row", "{:.1f}%"),
    "parametric": (parametric_run, DESIGNS, "S_pMSE, logit | S_pMSE, table", "{:.2f}"),
    "balanced": (balanced_run, BALANCED, "Linear, usual rule | Logistic, usual rule", "{:.1f}%"),
    "weighted": (weighted_run, WEIGHTED, "Linear, with n | Logistic, with n", "{:.1f}%"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--study", choices=STUDIES, default="default")
    args = parser.parse_args()
    run, designs, others, cell = STUDIES[args.study]
    warnings.simplefilter("ignore", ss.SynthstatWarning)
    print(f"| Synthesis | Linear | Logistic | {others} |\n|---|---|---|---|---|")
    row = f"| {{}} | {{:.1f}}% | {{:.1f}}% | {cell} | {cell} |"
    for name, options in designs.items():
        means = np.mean([run(options, seed) for seed in range(args.runs)], axis=0)
        print(row.format(name, *means), flush=True)


if __name__ == "__main__":
    main()
