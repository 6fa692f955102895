"""Time a million rows by 20 columns going to the R worker and back, beside a plain pickle."""

import pickle
import time

import numpy as np
import pandas as pd

from synthstat.backends.synthpop.columns import columns_for_r
from synthstat.backends.synthpop.objects import data_frame
from synthstat.backends.synthpop.session import SESSION
from synthstat.core.data.codecs import codec_for

ROWS = 1_000_000


def timings(data: pd.DataFrame) -> tuple[float, float, float]:
    start = time.perf_counter()
    columns = columns_for_r({name: codec_for(column) for name, column in data.items()}).values()
    sent = {"d": data_frame({c.name: c.to_r(c.codec.cells) for c in columns}, ROWS)}
    encoded = time.perf_counter()
    SESSION.run("NULL", sent)
    arrived = time.perf_counter()
    found = SESSION.run("d", sent).value
    back = pd.DataFrame({c.name: c.codec.decode(c.from_r(found[c.name])) for c in columns})
    returned = time.perf_counter()
    pickle.loads(pickle.dumps(data))
    pickled = time.perf_counter() - returned
    assert back.equals(data)
    return arrived - start, (encoded - start) + (returned - arrived), pickled


def main() -> None:
    rng = np.random.default_rng(1)
    data = pd.DataFrame(
        {
            f"f{i}": pd.Categorical.from_codes(rng.integers(5, size=ROWS), list("abcde"))
            for i in range(10)
        }
        | {f"x{i}": rng.normal(size=ROWS) for i in range(5)}
        | {f"i{i}": rng.integers(1000, size=ROWS) for i in range(5)}
    )
    one_way, both_ways, pickled = np.median([timings(data) for _ in range(5)], axis=0)
    print(f"to R           {one_way:.2f} s")
    print(
        f"there and back {both_ways:.2f} s, {both_ways / pickled:.0f} times a pickle's round trip"
    )


if __name__ == "__main__":
    main()
