"""Top and bottom coding, smoothing and rounding."""

from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat import SynthstatError, SynthstatWarning, risk, sdc

CODES = {"wealth": -8}


def column(protect, values, **options):
    return protect(pd.DataFrame({"x": values}), "x", **options)["x"]


def test_coding_clips_all_but_gaps_and_codes(people):
    coded = sdc.top_code(people, ["wealth", "age"], at={"wealth": 1e5, "age": 80}, cont_na=CODES)
    coded = sdc.bottom_code(coded, "wealth", at=5000, cont_na=CODES)
    wealth = people.wealth.where(people.wealth == -8, people.wealth.clip(5000, 1e5))
    pd.testing.assert_frame_equal(coded, people.assign(wealth=wealth, age=people.age.clip(0, 80)))


@pytest.mark.parametrize("count", [2, 5, 30])
def test_a_chosen_limit_is_shared_in_every_set_and_is_nobodys_value(people, synthesis, count):
    coded = sdc.top_code(synthesis, "wealth", min_count=count)
    coded = sdc.bottom_code(coded, "wealth", min_count=count)
    for end in (np.max, np.min):
        (limit,) = {end(frame.wealth[frame.wealth > 0]) for frame in coded}
        reached = [(frame.wealth == limit).sum() for frame in coded]
        assert count <= min(reached) <= 2 * count + 3
        assert limit not in set(people.wealth)
    assert risk.rare_values(people, coded).to_frame().loc["wealth", "extremes_reused"] == 0


def test_a_value_drawn_many_times_is_not_taken_for_a_limit():
    assert column(sdc.top_code, [*range(100), *[98_765] * 20], min_count=5).max() == 50_000


def test_a_heap_at_the_end_needs_no_coding():
    ages = [18] * 9 + list(range(19, 89)) + [89] * 9
    assert column(sdc.top_code, ages, min_count=4).tolist() == ages
    assert column(sdc.bottom_code, ages, min_count=4).tolist() == ages


def test_the_mean_keeps_the_total_and_refuses_to_be_one_value(people):
    coded = sdc.top_code(people, "wealth", at=1e5, value="mean")
    assert coded.wealth.sum() == pytest.approx(people.wealth.sum(), abs=0.5)
    assert coded.wealth[coded.wealth >= 1e5].nunique() == 1
    with pytest.raises(SynthstatError, match="give them away"):
        column(sdc.top_code, [1, 2, 900, 900, 900], at=10, value="mean")


def test_dates_are_coded():
    days = pd.date_range("2020-01-01", periods=400, tz="Europe/Warsaw")
    assert column(sdc.top_code, days, at="2020-06-01").max() == days[152]
    coded = column(sdc.bottom_code, days, min_count=10)
    assert 10 <= (coded == coded.min()).sum() <= 20 and coded.isin(days).all()


def test_no_new_value_reads_as_a_code():
    with pytest.raises(SynthstatError, match="read as missing"):
        column(sdc.top_code, [1, 120], at=99, cont_na={"x": 99})
    means = column(sdc.bottom_code, [-9, -10, -5, 3], at=-5, value="mean", cont_na={"x": -8})
    assert means[0] in (-7, -9)


@pytest.mark.parametrize("method", ["spline", "density", "rmean"])
def test_smoothing_stops_rare_values_from_reappearing(people, method):
    synthesis = ss.synthesize(people, "cart", cont_na={"wealth": [-8]}, seed=1)
    smooth = sdc.smooth(synthesis, "wealth", method=method, original=people, seed=1)
    before, after = (
        risk.rare_values(people, s).to_frame().loc["wealth"] for s in (synthesis, smooth)
    )
    assert before["reused"] > 55 and after["reused"] < 1 and after["extremes_reused"] == 0
    old, new = synthesis[0].wealth, smooth[0].wealth
    assert (new == -8).equals(old == -8) and new.isna().equals(old.isna())
    assert new.mean() == pytest.approx(old.mean(), rel=0.03) and new.corr(old) > 0.95


def test_smoothing_warns_of_an_extreme_that_stays_and_spares_spikes(rng):
    frame = pd.DataFrame({"x": [0.0] * 3 + [*rng.uniform(1, 9, 50)] + [77.7] * 12})
    with pytest.warns(SynthstatWarning, match="highest value stays"):
        smooth = sdc.smooth(ss.Synthesis.from_frames(frame), "x", semicont={"x": 0}, seed=1)
    assert (smooth[0].x[:3] == 0).all() and not smooth[0].x[3:50].isin(frame.x).any()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("base", ["0.1", "0.05", "2.5", "10"])
@pytest.mark.parametrize(("method", "mode"), [("nearest", ROUND_HALF_EVEN), ("down", ROUND_FLOOR)])
def test_rounding_agrees_with_decimal_arithmetic(dtype, base, method, mode):
    values, step = [Decimal(i) / 100 for i in range(-1600, 1600, 5)], Decimal(base)
    wanted = [float((value / step).quantize(1, mode) * step) for value in values]
    found = column(sdc.round_values, np.array(values, dtype), base=float(base), method=method)
    np.testing.assert_array_equal(found, np.array(wanted, dtype))


def test_significant_digits():
    whole = column(sdc.round_values, [0, 7, 1250, -1351, 99_999, 2**62 + 1], digits=2)
    assert whole.tolist() == [0, 7, 1200, -1400, 100_000, 46 * 10**17]
    assert column(sdc.round_values, [0.01234, 567.8, 0], digits=2).tolist() == [0.012, 570, 0]


@pytest.mark.parametrize("value", [1, 5, -7, 12.5, 30])
def test_random_rounding_is_unbiased_for_every_value(value):
    found = column(sdc.round_values, [value] * 20_000, base=10, method="random", seed=1)
    assert set(found) == {value // 10 * 10, -(-value // 10) * 10}
    assert abs(found.mean() - value) <= 4 * found.sem()


def test_ties_do_not_push_the_mean_up():
    assert column(sdc.round_values, range(2000), base=10).mean() == np.mean(range(2000))


def test_dates_go_to_periods_by_the_local_clock():
    times = pd.to_datetime(["2021-03-28 23:30", "2021-10-02 00:00", None]).tz_localize(
        "Europe/Oslo"
    )
    for method, wanted in [("down", ["03-01", "10-01"]), ("nearest", ["04-01", "10-01"])]:
        found = column(sdc.round_values, times, base="month", method=method)
        assert found.dt.strftime("%m-%d %H").tolist()[:2] == [f"{day} 00" for day in wanted]
    spans = pd.to_timedelta([100, 170], unit="m")
    assert column(sdc.round_values, spans, base="hour").dt.seconds.tolist() == [7200, 10_800]


def test_rounding_never_wraps_around():
    with pytest.raises(SynthstatError, match="wider"):
        column(sdc.round_values, np.array([127], "int8"), base=10)
