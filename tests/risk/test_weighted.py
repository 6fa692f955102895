import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import risk, sdc

pytestmark = pytest.mark.filterwarnings("ignore::synthstat.SynthstatWarning")

COLUMNS = ["age", "education", "party", "vote"]
STRATEGIES = [ss.Weights("w"), ss.Weights("w", design=["vote"]), ss.Weights("w", "sample")]


@pytest.fixture(scope="module")
def data():
    people = ss.datasets.election()[COLUMNS]
    spread = np.random.default_rng(1).uniform(0.8, 1.2, len(people))
    return people.assign(w=np.where(people["vote"] == "Dole", 400, 100) * spread)


def stored(synthesis, folder):
    ss.write(synthesis, folder / "s.csv")
    return ss.read(folder / "s.csv.json")


@pytest.mark.parametrize("weights", STRATEGIES)
def test_invented_weights_hide_no_copy(data, weights, tmp_path):
    syn = ss.synthesize(data, weights=weights, seed=1)
    uniques = data.loc[~data.duplicated(COLUMNS, keep=False), COLUMNS]
    copied = len(uniques.merge(syn[0][COLUMNS].drop_duplicates()))
    assert copied > 50
    for given in (syn, stored(syn, tmp_path)):
        found = risk.exact_matches(data, given).to_frame()["UEM"][1]
        assert found == pytest.approx(100 * copied / len(uniques))
    rest = sdc.remove_replicated_uniques(data, syn)
    assert uniques.merge(rest[0][COLUMNS].drop_duplicates(keep=False)).empty
    assert "w" in [note.column for note in rest.notes if note.kind == "totals_not_met"]


@pytest.mark.parametrize("weights", [*STRATEGIES, ss.Weights("w", calibrate=["education"])])
def test_redrawn_rows_weigh_as_much_as_the_others(data, weights):
    synthesizer = ss.Synthesizer(weights=weights).fit(data, seed=1)
    syn = synthesizer.sample()
    redrawn = sdc.redraw_replicated_uniques(
        data, syn, synthesizer=synthesizer, keys=COLUMNS, seed=1
    )[0]
    assert (redrawn["age"] != syn[0]["age"]).sum() > 50
    assert redrawn["w"].sum() == pytest.approx(data["w"].sum(), rel=0.05)
    assert redrawn["w"].max() < 1.3 * syn[0]["w"].max()


def test_the_posterior_allows_for_weighted_draws(tmp_path):
    data = pd.DataFrame({"y": list("aaaabbbbcccc"), "w": [9.0, 1, 2, 0, 1, 1, 5, 1, 1, 2, 1, 1]})
    syn = ss.synthesize(data, "sample", weights=ss.Weights("w", "sample"), k=40, seed=1)
    expected = []
    for record, truth in data["y"].items():
        likelihoods = {}
        for guess in "abc":
            totals = data["w"].groupby(data["y"].mask(data.index == record, guess)).sum()
            likelihoods[guess] = syn[0]["y"].map(totals / totals.sum()).prod()
        expected.append(likelihoods[truth] / sum(likelihoods.values()))
    for given in (syn, stored(syn, tmp_path)):
        found = risk.bayesian(data, given, target="y").records["probability"]
        assert found.tolist() == pytest.approx(expected, abs=1e-6)


def test_the_posterior_refuses_what_it_does_not_model(data):
    syn = ss.synthesize(data, {"age": "norm"}, weights=ss.Weights("w", "sample"), seed=1)
    with pytest.raises(ss.SynthstatError, match="'age' has a weighted model"):
        risk.bayesian(data, syn, target="age")
    with pytest.raises(ss.SynthstatError, match=r"'age' were changed.*upper bound"):
        risk.bayesian(data, sdc.round_values(syn, "age", base=5), target="age")


def test_a_stored_synthesis_is_attacked_by_its_own_methods_and_order(data, tmp_path):
    syn = ss.synthesize(data, visit_sequence=COLUMNS[::-1], weights="w", seed=1)
    before, after = (
        risk.bayesian(data, given, target="age").to_frame()["R"][1]
        for given in (syn, stored(syn, tmp_path))
    )
    assert after == pytest.approx(before, abs=0.02)
    permuted = stored(ss.synthesize(data, "permute", seed=1), tmp_path)
    with pytest.raises(ss.SynthstatError, match="to be 1"):
        risk.bayesian(data, permuted, target="age")
