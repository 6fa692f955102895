"""Time the nearest-record search on 27,000 x 27,000 x 21. SciPy's is scaled up from a tenth."""

import timeit

import numpy as np
from scipy.spatial.distance import cdist

from synthstat.kernels.nearest import nearest


def main() -> None:
    queries, known = np.random.default_rng(1).integers(8, size=(2, 21, 27_000))
    ours = min(timeit.repeat(lambda: nearest(queries, known), number=1, repeat=3))
    theirs = 10 * timeit.timeit(
        lambda: cdist(queries.T[:2700], known.T, "hamming").min(axis=1), number=1
    )
    print(f"synthstat {ours:6.2f} s\nSciPy     {theirs:6.2f} s\nratio     {theirs / ours:6.0f}")


if __name__ == "__main__":
    main()
