import matplotlib
import numpy as np
import pandas as pd
import pytest

matplotlib.use("Agg")


@pytest.fixture
def people(rng):
    """Draws a fresh sample, in which the secret has nothing to do with the keys."""

    def sample(size=1500):
        return pd.DataFrame(
            {
                "age": rng.integers(60, size=size),
                "area": rng.choice([f"a{i}" for i in range(30)], size),
                "pay": rng.lognormal(size=size),
                "secret": rng.choice(["no", "yes", None], size, p=np.array([5, 3, 2]) / 10),
            }
        )

    return sample
