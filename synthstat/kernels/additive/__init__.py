"""Additive models over binned predictors, in compiled kernels. Importing a file loads numba."""
