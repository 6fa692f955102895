"""Features that meet: weights, files, declared codes, protections and exact methods."""

import json

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import sdc, utility
from synthstat.io.labels import Labelling, attach_labels
from synthstat.reporting.redaction import without_small_counts

pytestmark = pytest.mark.filterwarnings("ignore::synthstat.SynthstatWarning")


@pytest.fixture(scope="module")
def data():
    people = ss.datasets.election()[["age", "education", "party", "vote"]]
    return people.assign(w=np.where(people["vote"] == "Dole", 400, 100))


def sections(report):
    return report.to_dict()["candidates"][0]["sections"]


def kinds(result):
    return {note.kind for note in result.notes}


@pytest.mark.parametrize("calibrate", [(), ["education"]])
def test_a_stored_weighted_synthesis_gets_the_same_report(data, calibrate, tmp_path):
    syn = ss.synthesize(data, weights=ss.Weights("w", "sample", calibrate=calibrate), seed=1)
    ss.write(syn, tmp_path / "s.csv")
    asked = {"measures": ["k_marginal", "propensity", "copies", "models"], "models": ["age ~ vote"]}
    before, after = (
        ss.report(data, given, **asked).to_frame()
        for given in (syn, ss.read(tmp_path / "s.csv.json"))
    )
    pd.testing.assert_frame_equal(before, after)


def test_rows_that_count_equally_are_compared_with_the_weighted_original(data):
    syn = ss.synthesize(data, weights=ss.Weights("w", "sample"), seed=1)
    share = np.average(data["vote"] == "Dole", weights=data["w"])
    cells = utility.table(data, syn, ["vote"]).cells
    assert cells["original"].tolist() == pytest.approx([100 - 100 * share, 100 * share])
    mean = utility.ci_overlap(data, syn, "age ~ 1").to_frame()["original"].iloc[0]
    assert mean == pytest.approx(np.average(data["age"], weights=data["w"]))
    named = utility.k_marginal(data, list(syn), weights="w")
    assert utility.k_marginal(data, syn).to_frame().equals(named.to_frame())
    assert "weights_ignored" in kinds(utility.univariate(data, syn))


def test_weights_are_not_taken_for_data(data):
    syn = ss.synthesize(data, weights="w", seed=1)
    result = utility.tables(data, syn, ways=1)
    assert "w" not in result.to_frame().index and "weights_ignored" in kinds(result)
    assert "w" in utility.tables(data, syn, ways=1, columns=["w"]).to_frame().index
    assert "w" not in ss.fit("age ~ .", syn).params
    renamed = ss.fit("x_age ~ 1", sdc.label(syn, prefix="x_"))
    assert renamed.params.item() == pytest.approx(ss.fit("age ~ 1", syn).params.item())


def test_declared_codes_hold_for_files_made_elsewhere(data):
    real = data[["age", "vote"]].assign(age=data["age"].mask(data.index % 7 == 0, -8))
    plain, holdout = real[::2].copy(), real[1::2].copy()
    attach_labels(real := real[::2].copy(), {"age": Labelling(missing=(-8,))})
    asked = {"models": ["age ~ 1"], "holdout": holdout, "keys": ["vote"], "targets": ["age"]}
    plain = plain.sample(frac=1, replace=True, random_state=1)
    expected = sections(ss.report(real, plain, cont_na={"age": -8}, **asked))
    mean = real["age"][real["age"] > 0].mean()
    assert expected["models"][0]["coefficients"][0]["original"] == pytest.approx(mean)
    for given in (plain, ss.Synthesis.from_frames(plain)):
        assert sections(ss.report(real, given, **asked)) == expected
    assert ss.fit("age ~ 1", ss.Synthesis.from_frames(real, n=99)).params.iloc[0] == pytest.approx(
        mean
    )


def test_sets_that_agree_fail_the_lack_of_fit_test_only_if_they_differ_from_the_original():
    rng = np.random.default_rng(1)
    real = pd.DataFrame({"x": rng.normal(size=200), "y": rng.normal(size=200)})
    method = {"x": "keep", "y": ss.methods.IPSO(y=["y"], x=["x"])}
    syn = ss.synthesize(real, method, m=5, seed=1)
    assert utility.ci_overlap(real, syn, "y ~ x").lack_of_fit_p > 0.999
    shifted = ss.Synthesis.from_frames([real.assign(y=real["y"] + 0.25)] * 4, kept=["x"])
    assert utility.ci_overlap(real, shifted, "y ~ x").lack_of_fit_p < 1e-6


def test_a_fit_says_that_it_ignores_protections(data):
    syn = ss.synthesize(data, seed=1)
    coded = sdc.label(sdc.top_code(syn, "age", at=60), prefix="x_")
    assert "protection_ignored" in kinds(ss.fit("x_age ~ x_vote", coded))
    assert "protection_ignored" not in kinds(ss.fit("x_w ~ x_vote", coded))
    thinned = sdc.remove_replicated_uniques(data, syn)
    assert "protection_ignored" in kinds(ss.fit("w ~ vote", thinned))


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_a_numeric_response_does_not_name_its_rare_values(data, family):
    real = data.assign(children=np.where(data.index == 5, 17171717, data.index % 3))
    found = sections(ss.report(real, real, models={"children ~ age": family}, measures=["models"]))
    assert found["models"][0]["hides_estimates"] and "17171717" not in json.dumps(found)


def test_weights_do_not_make_a_large_group_show_one_person(data):
    rng = np.random.default_rng(1)
    group = np.where(data.index < 30, "secret", np.where(data.index % 2, "b", "a"))
    real = pd.DataFrame({"group": group, "y": rng.normal(size=len(data)), "w": 1.0})
    asked = {"weights": "w", "models": ["y ~ group"], "measures": ["models", "distributions"]}
    assert not sections(ss.report(real, real, **asked))["models"][0]["hides_estimates"]
    real.loc[0, "w"] = 1000
    assert sections(ss.report(real, real, **asked))["models"][0]["hides_estimates"]
    real.loc[1:29, "w"] = 0
    assert "secret" not in json.dumps(sections(ss.report(real, real, **asked)))


def test_each_small_count_of_a_list_is_hidden():
    hidden = without_small_counts("Removed: 3, 25, 4 rows.", 10)
    assert hidden == "Removed: fewer than 10, 25, fewer than 10 rows."
