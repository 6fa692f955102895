"""Standard errors after balanced draws and weighted models, against simulated truth."""

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import risk

N = 400


def weighted_sample(rng):
    """The population's mean is 0, but high values are ten times as likely to be sampled."""
    high = rng.random(N) < 10 / 11
    y = rng.normal(np.where(high, 0.5, -0.5))
    return pd.DataFrame({"y": y, "w": np.where(high, 1.0, 10.0)})


@pytest.mark.parametrize("strategy", ["sample", "population"])
def test_errors_after_weighted_models_are_those_of_the_weighted_original(rng, strategy):
    data = weighted_sample(rng)
    synthesis = ss.synthesize(data, weights=ss.Weights("w", strategy), m=5, seed=1)
    assert synthesis.effective_n == round(data["w"].sum() ** 2 / (data["w"] ** 2).sum())
    samples = (weighted_sample(rng) for _ in range(300))
    true_error = np.std([np.average(sample["y"], weights=sample["w"]) for sample in samples])
    fit = ss.fit("y ~ 1", synthesis)
    assert fit.bse.item() == pytest.approx(true_error, rel=0.2)
    assert [note.kind for note in fit.notes] == ["effective_size"]


def test_the_weights_of_the_synthesis_are_used_unless_turned_off(rng):
    synthesis = ss.synthesize(weighted_sample(rng), weights="w", seed=1)
    y, w = synthesis[0]["y"], synthesis[0]["w"]
    assert ss.fit("y ~ 1", synthesis).params.item() == pytest.approx(np.average(y, weights=w))
    assert ss.fit("y ~ 1", synthesis, weights=False).params.item() == pytest.approx(y.mean())


def test_balanced_sets_give_the_originals_slopes_and_errors(rng, kinds_of_notes):
    g = rng.random(1000) < 0.4
    x = rng.normal(g)
    data = pd.DataFrame({"g": g, "x": x, "y": rng.normal(1 - g / 2 + 2 * x)})
    real = ss.fit("y ~ g + x", data)
    fit = ss.fit("y ~ g + x", ss.synthesize(data, "guarded", m=4, seed=1), population=True)
    assert fit.rule == "balanced"
    assert ((fit.params - real.params) / real.bse).abs().max() < 0.3
    assert fit.bse.to_numpy() == pytest.approx(real.bse, rel=0.07)
    alone = ss.fit("y ~ g + x", ss.synthesize(data, "guarded", seed=1), population=True)
    assert alone.bse.to_numpy() == pytest.approx(real.bse * 2**0.5, rel=0.07)
    assert kinds_of_notes(alone) == {(None, "balance_ignored")}


@pytest.mark.parametrize("strategy", ["sample", "column"])
def test_the_facts_are_stored_with_the_files(rng, tmp_path, strategy):
    data = weighted_sample(rng)
    made = ss.synthesize(data, "guarded", weights=ss.Weights("w", strategy), m=2, seed=1)
    ss.write(made, tmp_path / "out.csv")
    back = ss.read(tmp_path / "out.csv.json")
    before, after = (ss.fit("y ~ 1", sets, population=True) for sets in (made, back))
    pd.testing.assert_frame_equal(before.to_frame(), after.to_frame())
    assert before.notes == after.notes
    with pytest.raises(ss.SynthstatError, match="to be 1"):
        risk.bayesian(data, back, target="y")


@pytest.mark.parametrize("end", ["csv", "xlsx"])
def test_sets_of_different_lengths_are_read_back_as_they_are(survey, tmp_path, end):
    sets = [survey[["age", "vote"]].head(rows) for rows in (30, 20, 40)]
    ss.write(ss.Synthesis.from_frames(sets, n=50), tmp_path / f"out.{end}")
    assert list(map(len, ss.read(tmp_path / f"out.{end}.json"))) == [30, 20, 40]
