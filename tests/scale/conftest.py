import numpy as np
import pandas as pd
import pytest

from synthstat.core.parallel import chunks


@pytest.fixture
def people(rng):
    size = 600
    region = rng.choice(["north", "south", "west"], size, p=[0.5, 0.3, 0.2])
    age = rng.integers(10, 80, size)
    return pd.DataFrame(
        {
            "id": np.arange(size) * 3 + 5,
            "region": region,
            "age": age,
            "job": pd.Categorical(np.where(age < 18, "none", rng.choice(["a", "b"], size))),
            "pay": (age * 10 + 1000 * (region == "west") + rng.normal(0, 20, size)).round(1),
        }
    )


@pytest.fixture
def small_chunks(monkeypatch):
    """A table of five columns is drawn 200 rows at a time."""
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 1000)


@pytest.fixture
def partition(tmp_path):
    def store(frame, by="region"):
        frame.to_parquet(tmp_path / "real", partition_cols=by)
        return tmp_path / "real"

    return store


@pytest.fixture
def contents():
    def under(folder):
        files = filter(lambda path: path.is_file(), folder.rglob("*"))
        return {str(file.relative_to(folder)): file.read_bytes() for file in files}

    return under
