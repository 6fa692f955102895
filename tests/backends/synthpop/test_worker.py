import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthstat.backends.synthpop.code import literal
from synthstat.backends.synthpop.columns import columns_for_r
from synthstat.backends.synthpop.objects import data_frame
from synthstat.backends.synthpop.session import SESSION
from synthstat.core.data.codecs import codec_for
from synthstat.core.errors import RError

pytestmark = pytest.mark.r


def value_of(code, variables=None):
    return SESSION.run(code, variables).value


def test_columns_reach_r_with_their_meaning_and_return_unchanged():
    data = pd.DataFrame(
        {
            "f": pd.Categorical(["ł", None, "NA"], ["ł", "unused", "NA"], ordered=True),
            "numbered": pd.Categorical([10, 2, None]),
            "twins": pd.Series([1, "1", None], dtype=object),
            "flag": pd.array([True, None, False]),
            "x": [0.1, np.nan, 1e300],
            "i": pd.array([-(2**31), None, 2**40]),
            "big": pd.array([2**62 + 1, None, 2**62 + 4]),
            "wide": pd.array([2**63 - 1, None, -(2**62) - 1]),
            "day": pd.to_datetime(["1969-12-31", None, "1970-01-11"]),
            "time": pd.to_datetime(
                ["2020-10-25 00:30:00.000000001Z", None, "2020-10-25 01:30:00.0Z"]
            ).tz_convert("Europe/Warsaw"),
        }
    )
    columns = columns_for_r({name: codec_for(column) for name, column in data.items()})
    sent = {"d": data_frame({c.name: c.to_r(c.codec.cells) for c in columns.values()}, 3)}
    SESSION.run(
        r"""with(d, stopifnot(
          nrow(d) == 3,
          identical(f, ordered(c("\u0142", NA, "NA"), c("\u0142", "unused", "NA"))),
          identical(levels(numbered), c("2", "10")), identical(flag, c(TRUE, NA, FALSE)),
          identical(x, c(0.1, NA, 1e300)), identical(i, c(-2^31, NA, 2^40)),
          identical(big, c(0, NA, 3)), identical(day, c(-1, NA, 10)),
          time[3] - time[1] == 3600))""",
        sent,
    )
    returned = value_of("d[3:1, ]", sent)
    for name, column in columns.items():
        found = column.codec.decode(column.from_r(returned[column.name]))
        expected = data[name][::-1].reset_index(drop=True)
        pd.testing.assert_series_equal(found, expected, check_names=False, check_exact=True)


@pytest.mark.parametrize("text", ['"); stop("ran', "a\\", "`x`\n#", "ł😀'", "NA"])
def test_text_stays_text(text):
    assert value_of(literal(text)).tolist() == [text]


def test_numbers_are_exact(rng):
    numbers = [*rng.normal(size=50), 0.1, -8, 1e-300, 2.0**70]
    assert value_of(literal(numbers)).tolist() == numbers


def test_results_of_any_shape_return_without_their_calls():
    fit = value_of("lm(dist ~ speed, cars)[c('coefficients', 'call')]")
    assert fit["coefficients"] == pytest.approx([-17.579, 3.932], abs=1e-3)
    assert fit["call"] is None
    matrix, texts, empty = value_of("list(matrix(1:6, 2), c('a', NA), numeric())")
    assert (matrix.tolist(), texts.tolist(), len(empty)) == ([[1, 3, 5], [2, 4, 6]], ["a", None], 0)


def test_output_is_captured_and_nothing_is_left_behind(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SESSION.close()
    reply = SESSION.run("x <- 1; print(x); warning('odd'); plot(1); readline(); c(getwd(), dir())")
    assert (reply.warnings, reply.printed[0]) == (["odd"], "[1] 1")
    folder, *files = reply.value
    assert not any(file.endswith(".pdf") for file in files)
    assert not value_of("exists('x')")[0]
    SESSION.close()
    assert not Path(folder).exists()
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_an_error_keeps_the_worker_and_threads_take_turns():
    worker = value_of("Sys.getpid()")[0]
    with pytest.raises(RError, match="R reports: no good"):
        SESSION.run("stop('no good')")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda i: value_of(f"Sys.getpid() + {i}")[0], range(8)))
    assert answers == list(range(worker, worker + 8))


@pytest.mark.parametrize("how", ["timeout", "interrupt", "crash"])
def test_a_stopped_worker_is_gone_and_the_next_call_works(how):
    worker = int(value_of("Sys.getpid()")[0])
    if how == "timeout":
        with pytest.raises(RError, match=r"`timeout` of 0\.2 seconds"):
            SESSION.run("repeat {}", timeout=0.2)
    elif how == "crash":
        with pytest.raises(RError, match="crashed"):
            SESSION.run("tools::pskill(Sys.getpid(), 11); Sys.sleep(9)")
    else:
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            SESSION.run("repeat {}")
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    assert value_of("1 + 1").tolist() == [2]
