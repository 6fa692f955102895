"""What a tree is fitted to, and how far it is grown."""

from typing import NamedTuple

import numpy as np

from synthstat.core.types import Array


class Problem(NamedTuple):
    codes: Array  # a row per column of the table
    columns: Array  # the rows of `codes` that are predictors
    n_codes: Array  # by column
    ordered: Array  # by column
    y: Array  # by row of the table
    n_classes: int  # 0 for a number
    weights: Array = np.zeros(0)  # by row of the table, if there are any
    units: Array = np.zeros(0, np.int64)  # by row of the table, if rows can share a person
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
