from collections import Counter

import numpy as np
import pytest

from synthstat.core.binning import quantile_groups
from synthstat.core.crosstab import CrossTable, packed


@pytest.mark.parametrize("largest", [9, 4_000_000_000])
def test_cells_match_a_counter_however_many_levels(rng, largest):
    codes = rng.choice([0, 7, largest], size=(5, 400))
    table, counted = CrossTable(list(codes), 400), Counter(map(tuple, codes.T))
    others = rng.choice([0, 1, 7, largest], size=(5, 900))
    found = table.find(list(others), 900)
    assert np.where(found < 0, 0, table.counts[found]).tolist() == [
        counted[tuple(r)] for r in others.T
    ]


def test_groups_are_even_and_keep_ties_together():
    assert np.bincount(quantile_groups(np.arange(100), 4)).tolist() == [25] * 4
    assert (
        quantile_groups(np.array([1, 2, 3, 9, 9, 9, 9, 9, 9, 9]), 2).tolist() == [0] * 3 + [1] * 7
    )


def test_packed_codes_are_the_positions_in_the_full_table(rng):
    for sizes in ([7, 300, 2], [2**20, 2**30, 5]):
        codes = rng.integers(sizes, size=(120_000, 3)).T
        assert np.array_equal(packed(list(codes), sizes), np.ravel_multi_index(codes, sizes))
