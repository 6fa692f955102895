"""What a tree is fitted to, and how far it is grown."""

from typing import NamedTuple

import numpy as np

from synthstat.kernels.arrays import Matrix, Vector


class Problem(NamedTuple):
    codes: Matrix[np.uint32]  # a row per column of the table
    columns: Vector[np.int64]  # the rows of `codes` that are predictors
    n_codes: Vector[np.int64]  # by column
    ordered: Vector[np.bool]  # by column
    y: Vector[np.float64]  # by row of the table
    n_classes: int  # 0 for a number
    weights: Vector[np.float64] = np.zeros(0)  # by row of the table, if there are any
    units: Vector[np.int64] = np.zeros(0, np.int64)  # likewise, if rows can share a person
    n_units: int = 0
    largest_unit: int = 1  # the most rows that one person has; `grow_nodes` sets it


class Limits(NamedTuple):
    minbucket: int
    minsplit: int
    cp: float
    mtry: int
    mincriterion: float  # negative to split by impurity alone
    typical_rows: int = 0  # with weights, a small leaf must weigh as much as so many typical rows
    screened_rows: int = 0  # below a node of so few rows, only its best predictors are tried
