from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from synthstat.core.data.variables import Classes
from synthstat.core.marginals import marginals

SIZES = [2, 3, 16, 16, 2, 5, 900, 700]


@pytest.mark.parametrize("ways", [1, 2, 3])
@pytest.mark.parametrize("rows", [40, 60_000])
def test_each_margin_is_the_table_of_its_columns(rng, ways, rows):
    files = [pd.DataFrame(rng.integers(SIZES, size=(n, len(SIZES)))) for n in (rows, rows // 2, 0)]
    weights = [rng.integers(3, size=rows) / 2, None, None]
    columns = [
        Classes([file[i].to_numpy() for file in files], [""] * size).narrowed()
        for i, size in enumerate(SIZES)
    ]
    tables = [table[::-1] for table in combinations(range(len(SIZES)), ways)]
    found = dict(marginals(columns, tables, weights))
    assert found.keys() == set(tables)
    for table, (counts, classes) in found.items():
        for file, given, own in zip(files, weights, counts, strict=True):
            rows = file.assign(count=1.0 if given is None else given)
            expected = rows.groupby(list(table))["count"].sum().reset_index().query("count > 0")
            assert np.array_equal(np.column_stack([*classes, own])[own > 0], expected)
