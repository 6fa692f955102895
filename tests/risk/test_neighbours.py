import numpy as np

from synthstat.risk.members.neighbours import _sorted_near


def test_sorting_only_the_rows_near_those_sought_gives_the_same_neighbours(rng):
    key = rng.integers(30_000, size=50_000) * 2**40
    sought = np.append(rng.integers(30_000, size=100) * 2**40, [-1, 2**62])
    some, ordered = key[_sorted_near(key, sought, 3)], np.sort(key)
    assert len(some) < len(key) / 10
    found, expected = (
        keys.take(keys.searchsorted(sought)[:, None] + np.arange(-3, 3), mode="clip")
        for keys in (some, ordered)
    )
    assert (found == expected).all()
