"""Summaries of a table that show no single value."""

import numpy as np
import pandas as pd

from synthstat.core.data.codecs import codec_for
from synthstat.plan.plan import Plan


def codebook(data: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Say of each column how it was read, what its counts are, and how it will be made."""
    book = plan.to_frame()[["type", "method"]].loc[list(data.columns)]
    cells = [codec_for(column).cells for _, column in data.items()]
    book.insert(1, "dtype", data.dtypes.astype(str).tolist())
    book.insert(2, "distinct", [len(np.unique(c.values[~c.missing])) for c in cells])
    book.insert(3, "missing", [int(c.missing.sum()) for c in cells])
    return book
