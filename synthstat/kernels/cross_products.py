"""The inner loop of X'WX. It is apart from the regressions, so that it builds without SciPy."""

import numpy as np

from synthstat.kernels.arrays import Cube, Matrix, Vector
from synthstat.kernels.compiler import inner_kernel


@inner_kernel
def accumulate(
    starts: Vector[np.int64],
    places: Vector[np.int64],
    values: Vector[np.float64],
    weights: Matrix[np.float64],
    half: Cube[np.float64],
) -> None:
    for row in range(len(weights)):
        for i in range(starts[row], starts[row + 1]):
            for j in range(starts[row], i + 1):
                product = values[i] * values[j] * (0.5 if i == j else 1.0)
                total = half[places[i], places[j]]
                for k in range(len(total)):
                    total[k] += product * weights[row, k]
