import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import synthstat as ss

neural = pytest.mark.neural


def known(rng, n=3000):
    x = np.where(rng.random(n) < 0.4, rng.normal(-3, 0.5, n), rng.normal(2, 0.5, n)).round(2)
    z = rng.uniform(-2, 2, n).round(2)
    kind = rng.choice(["a", "b", "rare"], n, p=[0.6, 0.37, 0.03])
    return pd.DataFrame(
        {"x": x, "kind": kind, "z": z, "y": (z**2 + rng.normal(0, 0.3, n)).round(2)}
    )


@neural
@pytest.mark.parametrize("method", ["autoregressive", "autoencoder", "ctgan(epochs=80)"])
def test_two_modes_a_rare_class_and_a_curve_are_recovered(rng, method):
    out = ss.synthesize(known(rng), method, seed=1)[0]
    assert (out["x"] < -0.5).mean() == pytest.approx(0.4, abs=0.04)
    assert out["x"].between(-1.2, 0.2).mean() < 0.01
    assert (out["kind"] == "rare").mean() == pytest.approx(0.03, abs=0.015)
    assert out["y"].corr(out["z"] ** 2) > 0.55 > 0.15 > abs(out["y"].corr(out["z"]))


@neural
def test_seeds_repeat_and_protections_rules_and_gaps_hold(rng):
    data = known(rng, 600).assign(email=[f"p{i}@mail.test" for i in range(600)])
    data.loc[0, ["kind", "y"]] = "Bishop of X", 9999
    data["x"] = data["x"].mask(rng.random(600) < 0.2)
    rules = [ss.rules.Require("y >= 0"), ss.rules.Fixed("y", 1, when="kind == 'rare'")]
    one, other = (
        ss.synthesize(data, "autoregressive(epochs=3)", rules=rules, k=3000, seed=1, n_jobs=jobs)
        for jobs in (1, 2)
    )
    assert_frame_equal(out := one[0], other[0])
    assert ss.rules.audit(out, rules).passed and out.dtypes.equals(data.dtypes)
    assert out["y"].max() < 1000 and "Bishop of X" not in set(out["kind"])
    assert not out["email"].isin(data["email"]).any()
    assert out["x"].isna().mean() == pytest.approx(0.2, abs=0.05)


@neural
def test_any_column_can_be_given_and_the_losses_fall(rng):
    stages = []
    model = ss.Synthesizer("autoregressive", progress=lambda *call: stages.append(call))
    model.fit(known(rng), seed=1)
    assert model.losses["held_out"].min() < model.losses["held_out"][0]
    assert len(stages) > len(model.losses)
    out = model.sample(given=pd.DataFrame({"y": [0.0, 3.5] * 200}))[0]
    assert out["z"].abs()[::2].mean() < 0.7 and out["z"].abs()[1::2].mean() > 1.5


@neural
def test_limits_and_failures_are_reported(rng, monkeypatch):
    data = known(rng, 300)
    cut = ss.synthesize(data, "autoencoder(max_seconds=0)", seed=1)
    assert "training_cut_short" in {note.kind for note in cut.notes}
    with pytest.raises(ss.SynthstatError, match="device"):
        ss.synthesize(data, "ctgan(device='abacus')")
    monkeypatch.setattr("synthstat.methods.neural.autoregressive._RATE", float("inf"))
    with pytest.raises(ss.SynthstatError, match="diverged"):
        ss.synthesize(data, "autoregressive", seed=1)


def test_torch_is_loaded_only_on_use_and_its_lack_gives_the_command():
    code = (
        "import sys, synthstat as ss; data = ss.datasets.election(); ss.methods.CTGAN()\n"
        "ss.Synthesizer(); assert 'torch' not in sys.modules\n"
        "class NoTorch:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'torch': raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, NoTorch()); ss.synthesize(data, 'ctgan')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[neural]"' in done.stderr


@neural
@pytest.mark.dp
def test_the_private_gan_learns_a_link_and_charges_the_budget(rng):
    a = rng.random(4000) < 0.3
    data = pd.DataFrame({"a": a, "b": a ^ (rng.random(4000) < 0.1)}).map(str)
    budget, levels = ss.privacy.Budget(10, 1e-6), {"levels": ["False", "True"], "missing": False}
    method = ss.methods.DPGAN(
        epsilon=8, domain={"a": levels, "b": levels}, budget=budget, steps=400
    )
    out = ss.synthesize(data, method)[0]
    assert (out["a"] == out["b"]).mean() > 0.75 and 0.1 < (out["a"] == "True").mean() < 0.5
    assert budget.spent.epsilon == 8


@neural
@pytest.mark.dp
def test_the_private_gans_noise_is_what_the_accountant_asks_for():
    import torch
    from scipy.stats import norm

    from synthstat.methods.neural import private_gan as gan

    # With every row in one step, this is the Gaussian mechanism, whose exact delta is known.
    sigma = gan.noise_multiplier(1.0, 1e-6, 1.0, 1)
    exact = norm.cdf(0.5 / sigma - sigma) - np.e * norm.cdf(-0.5 / sigma - sigma)
    assert 1e-8 < exact <= 1e-6
    weights = torch.nn.Parameter(torch.zeros(40_000))
    how = {"noise_multiplier": sigma, "max_grad_norm": 1, "expected_batch_size": 1}
    optimiser = gan._SecurelyNoised(torch.optim.SGD([weights], 1), **how, loss_reduction="sum")
    weights.grad_sample = torch.full((3, 40_000), 100.0)
    optimiser.step()
    assert float(weights.detach().std()) == pytest.approx(sigma, rel=0.03)
    assert float(weights.detach().mean()) == pytest.approx(-3 / 200, abs=6 * sigma / 200)
