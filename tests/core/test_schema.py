"""Any frame of supported dtypes keeps its schema."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synthstat as ss
from synthstat.core.data.codecs import codec_for


def integers(dtype):
    limits = np.iinfo(dtype.lower())
    return st.integers(int(limits.min), int(limits.max))


TIMES = st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2200, 1, 1))
SECONDS = TIMES.map(lambda time: time.replace(microsecond=0))
WIDTHS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
WITHOUT_GAPS = [*((dtype, integers(dtype)) for dtype in WIDTHS), ("bool", st.booleans())]
WITH_GAPS = [
    *((dtype, integers(dtype)) for dtype in ("Int8", "Int64", "UInt64")),
    *((f"float{bits}", st.floats(width=bits, allow_infinity=False)) for bits in (32, 64)),
    ("Float64", st.floats(-1e6, 1e6)),
    ("boolean", st.booleans()),
    *((dtype, st.text("aNł ,\n", max_size=3)) for dtype in (object, "string", "string[pyarrow]")),
    (pd.CategoricalDtype(["z", "unused", "a"]), st.sampled_from("za")),
    (pd.CategoricalDtype([3, 1, 2], ordered=True), st.sampled_from([1, 3])),
    ("datetime64[ns]", TIMES),
    ("datetime64[s]", SECONDS),
    ("datetime64[us, Europe/Warsaw]", TIMES.map(lambda time: time.replace(tzinfo=dt.UTC))),
    ("timedelta64[us]", st.timedeltas(dt.timedelta(-9999), dt.timedelta(9999))),
    ("period[M]", TIMES.map(lambda time: pd.Period(time, "M"))),
    (object, st.dates()),
    (object, st.decimals(-100, 100, places=2)),
    (object, st.integers(2**64, 2**70)),
    (pd.ArrowDtype(pa.int64()), integers("int64")),
    (pd.ArrowDtype(pa.date32()), st.dates()),
]
NAMES = st.one_of(
    st.text(max_size=4), st.integers(-3, 3), st.tuples(st.just("a"), st.integers(0, 3))
)


@st.composite
def frames(draw):
    size, columns = draw(st.integers(1, 60)), []
    names = draw(st.lists(NAMES, min_size=1, max_size=4, unique=True))
    for _ in names:
        dtype, values = kind = draw(st.sampled_from(WITHOUT_GAPS + WITH_GAPS))
        pool = draw(
            st.lists(st.none() | values if kind in WITH_GAPS else values, min_size=1, max_size=6)
        )
        picks = np.random.default_rng(draw(st.integers(0, 99))).integers(len(pool), size=size)
        columns.append(pd.Series([pool[i] for i in picks], dtype=dtype))
    return pd.concat(columns, axis=1).set_axis(pd.Index(names, tupleize_cols=False), axis=1)


@settings(max_examples=150)
@given(frames())
def test_encoding_loses_nothing(data):
    for _, column in data.items():
        codec = codec_for(column)
        pd.testing.assert_series_equal(
            codec.decode(codec.cells), column, check_names=False, check_exact=True
        )


@settings(max_examples=150)
@given(frames(), st.sampled_from(["cart", "ctree", "rf", "parametric", "satcat"]), st.booleans())
def test_synthesis_keeps_the_schema_and_draws_real_values(data, method, proper):
    before = data.copy()
    synthetic = ss.synthesize(data, method, k=25, proper=proper, identifiers=[], seed=1)[0]
    pd.testing.assert_frame_equal(data, before)
    pd.testing.assert_series_equal(synthetic.dtypes, data.dtypes)
    for (_, drawn), (_, real) in zip(synthetic.items(), data.items(), strict=True):
        assert set(drawn.dropna()) <= set(real.dropna())
        assert drawn.hasnans <= real.hasnans


@settings(max_examples=100)
@given(frames(), st.sampled_from(["spline", "density", "rmean", "norm"]))
def test_new_values_keep_the_schema(data, how):
    numeric = [name for name, column in data.items() if not codec_for(column).kind.has_levels]
    options = {"method": "cart", "smoothing": how}
    options = {"method": {...: "cart", **dict.fromkeys(numeric, how)}} if how == "norm" else options
    synthetic = ss.synthesize(data, identifiers=[], seed=1, **options)[0]
    pd.testing.assert_series_equal(synthetic.dtypes, data.dtypes)
    assert (synthetic.isna().any() <= data.isna().any()).all()


def test_huge_integers_are_learnt_to_the_last_digit(rng):
    group = rng.integers(2, size=400)
    data = pd.DataFrame({"group": group, "big": 2**62 + 3 * group + rng.integers(2, size=400)})
    synthetic = ss.synthesize(data, seed=1)[0]
    assert set(synthetic["big"] - 2**62 - 3 * synthetic["group"]) == {0, 1}


def test_modelled_values_keep_the_precision_of_the_original(rng):
    days = pd.to_timedelta(rng.integers(900, size=300), "D")
    data = pd.DataFrame(
        {
            "cents": rng.normal(size=300).round(2),
            "money": [Decimal(int(v)) / 4 for v in rng.integers(99, size=300)],
            "day": (pd.Timestamp("2020-01-01") + days).tz_localize("Europe/Warsaw"),
        }
    )
    synthetic = ss.synthesize(data, dict.fromkeys(data, "norm"), seed=1)[0]
    assert synthetic["cents"].equals(synthetic["cents"].round(2))
    assert {value.as_tuple().exponent for value in synthetic["money"]} == {-2}
    assert synthetic["day"].equals(synthetic["day"].dt.normalize())
    assert not synthetic["day"].isin(data["day"]).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"a": []}), "empty"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
        (pd.DataFrame({"a": [1.0, np.inf]}), "'a' has infinite values"),
        (pd.DataFrame({"a": [[1], [2]]}), "'a' holds lists"),
        ("survey.csv", "synthstat.read"),
    ],
)
def test_unusable_tables_are_refused(data, message):
    with pytest.raises(ss.SynthstatError, match=message):
        ss.synthesize(data)
