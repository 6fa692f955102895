"""Regression over sparse matrices, made to stay stable under separation.

General libraries fit these models too, but take minutes or fail on a survey's many dummies.
Importing this loads numba and SciPy, so methods import it when they first fit.
"""

from synthstat.kernels.regression.algebra import independent_columns
from synthstat.kernels.regression.families import Binomial, Multinomial, Ordinal, Poisson
from synthstat.kernels.regression.linear import LinearFit, least_squares
from synthstat.kernels.regression.newton import Family, minimise

__all__ = [
    "Binomial",
    "Family",
    "LinearFit",
    "Multinomial",
    "Ordinal",
    "Poisson",
    "independent_columns",
    "least_squares",
    "minimise",
]
