from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import synthstat as ss

JOBS = ["teacher", "nurse", "driver", "baker", "clerk", "farmer", "judge", "miner"]
FORMS = {
    "postcode": lambda area, own: f"EH{area + 1} {own % 9 + 1}A{'BDEFGHJLNP'[own % 10]}",
    "zip": lambda area, own: 10_000 + 700 * area + own % 40,
    "job_description": lambda area, own: f"I work as a {JOBS[area]} at branch {own}",
}
STEMS = {
    "postcode": lambda column: column.str[:-4],
    "zip": lambda column: (column // 100).astype(str),
    "job_description": lambda column: column.str.extract(f"({'|'.join(JOBS)})", expand=False),
}


def survey(rng, name, n=1000):
    area, own = rng.integers(len(JOBS), size=n), rng.integers(10_000, size=n)
    is_ill = rng.random(n) < 0.1 + 0.8 * (area % 2)
    columns = {"age": rng.integers(18, 90, n), "ill": np.where(is_ill, "yes", "no")}
    return pd.DataFrame({name: list(map(FORMS[name], area.tolist(), own.tolist())), **columns})


@pytest.mark.parametrize("name", FORMS)
def test_the_measures_see_what_they_would_in_files_recoded_by_hand(rng, name):
    data = survey(rng, name)
    syn = ss.synthesize(data, "cart", seed=1)
    recoded = [frame.assign(**{name: STEMS[name](frame[name])}) for frame in (data, syn[0])]
    for measure, options, figure, margin in (
        (ss.risk.cap, {"keys": [name], "target": "ill"}, "DCAP", 0.5),
        (ss.risk.bayesian, {"target": "ill"}, "R", 0.02),
        (ss.utility.k_marginal, {}, "score", 2),
    ):
        found, expected = (
            measure(*files, **options).to_frame() for files in ((data, syn), recoded)
        )
        assert found[figure].item() == pytest.approx(expected[figure].item(), abs=margin)


def test_a_report_on_a_stored_release_compares_its_control_alike(rng, tmp_path):
    data, holdout = survey(rng, "postcode"), survey(rng, "postcode")
    ss.write(ss.synthesize(data, "cart", seed=1), tmp_path / "made.parquet")
    made = ss.read(tmp_path / "made.parquet")

    def sections(original, synthetic, held):
        options = {"holdout": held, "models": ["age ~ postcode"]}
        options["measures"] = ["k_marginal", "copies", "models"]
        found = ss.report(original, synthetic, **options).to_dict()["candidates"][0]["sections"]
        overlap = found["models"][0]["mean_overlap"]
        return found["k_marginal"]["holdout"], found["copies"]["UEM"], overlap

    recoded = (f.assign(postcode=f["postcode"].str[:-4]) for f in (data, made, holdout))
    assert sections(data, made, holdout) == pytest.approx(sections(*recoded))


def test_an_older_sidecar_does_not_state_what_was_made_up(rng):
    data = survey(rng, "job_description")
    syn = ss.synthesize(data, "cart", seed=1)
    releases = syn, replace(syn, partly_made_up=())
    stated, inferred = (ss.utility.k_marginal(data, one).to_frame() for one in releases)
    assert syn.partly_made_up == ("job_description",) and stated.equals(inferred)


def test_households_postcodes_are_compared_by_district(rng):
    homes = survey(rng, "zip").rename(columns={"age": "rooms"}).reset_index(names="household")
    data = homes.loc[homes.index.repeat(2)].assign(age=rng.integers(90, size=2 * len(homes)))
    syn = ss.synthesize(data, groups="household", seed=1)
    recoded = [frame.assign(zip=STEMS["zip"](frame["zip"])) for frame in (data, syn[0])]
    found, expected = (
        ss.risk.cap(*files, keys=["zip"], target="ill").to_frame()["DCAP"].item()
        for files in ((data, syn), recoded)
    )
    assert found == pytest.approx(expected)


def test_the_guesses_at_a_postcode_are_districts(rng):
    data = survey(rng, "postcode")
    result = ss.risk.bayesian(data, ss.synthesize(data, "cart", seed=1), target="postcode")
    guesses = result.posterior(0)
    assert set(guesses["postcode"]) == {f"EH{area}…" for area in range(1, 9)}
    assert guesses["postcode"][guesses["is_true"]].item() == data["postcode"][0][:3] + "…"


def test_real_postcodes_in_a_release_are_matched_whole(rng):
    data = survey(rng, "postcode")
    syn = ss.synthesize(data, {"postcode": "sample", ...: "cart"}, seed=1)
    found = ss.risk.exact_matches(data, syn).to_frame()["copies"].item()
    assert found == pytest.approx(100 * len(syn[0].merge(data.drop_duplicates())) / len(data))


def test_a_report_goes_on_without_postcodes_that_were_masked_afterwards(rng):
    data = survey(rng, "zip")
    syn = ss.synthesize(data, "cart", seed=1)
    masked = syn[0].assign(zip=syn[0]["zip"].astype(str).str[:3] + "**")
    for release in (masked, replace(syn, frames=(masked,))):
        found = ss.report(data, release, measures=["distributions"]).to_dict()["candidates"][0]
        assert [one["column"] for one in found["sections"]["distributions"]] == ["age", "ill"]
