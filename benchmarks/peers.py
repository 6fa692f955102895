"""Run one neural peer with its defaults, for `comparison.py`, and print its CPU seconds.

The peers are installed apart: pip install ctgan==0.12.1 mostlyai-engine==2.7.3
"""

import os
import sys

import pandas as pd


def synthesize(peer: str, data: pd.DataFrame, epochs: int | None) -> pd.DataFrame:
    if peer == "TabularARGN":
        from mostlyai.engine import TabularARGN

        return TabularARGN(verbose=0).fit(data).sample(n_samples=len(data))
    import ctgan

    # ctgan takes no gaps, so they get a value of their own.
    labels = list(data.select_dtypes(exclude="number"))
    gaps = {name: "(gap)" if name in labels else 2 * min(data[name].min(), 0) - 10 for name in data}
    model = getattr(ctgan, peer)(**({"epochs": epochs} if epochs else {}))
    model.fit(data.fillna(gaps), labels)
    made = model.sample(len(data))
    for name in data.columns[data.isna().any()]:
        is_gap = made[name] == gaps[name] if name in labels else made[name] < data[name].min()
        made[name] = made[name].mask(is_gap)
    return made


if __name__ == "__main__":
    peer, source, target, *epochs = sys.argv[1:]
    __import__("mostlyai.engine" if peer == "TabularARGN" else "ctgan")
    before = sum(os.times()[:4])
    made = synthesize(peer, pd.read_parquet(source), int(epochs[0]) if epochs else None)
    print(sum(os.times()[:4]) - before)
    made.to_parquet(target)
