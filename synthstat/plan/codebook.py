"""Summaries of a table that show no single value."""

import numpy as np
import pandas as pd

from synthstat.plan.planner import Prepared


def codebook(data: pd.DataFrame, prepared: Prepared) -> pd.DataFrame:
    """For each column: how it was read, its counts, and how it will be made."""
    book = prepared.plan.to_frame()[["type", "method"]].loc[list(data.columns)]
    cells = [codec.cells for codec in prepared.codecs.values()]
    book.insert(1, "dtype", data.dtypes.astype(str).tolist())
    book.insert(2, "distinct", [len(np.unique(c.values[~c.missing])) for c in cells])
    book.insert(3, "missing", [int(c.missing.sum()) for c in cells])
    return book
