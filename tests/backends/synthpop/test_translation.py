import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import synthstat as ss
from synthstat import methods
from synthstat.backends.synthpop.columns import columns_for_r
from synthstat.backends.synthpop.expressions import Translator
from synthstat.backends.synthpop.installation import fix_for_rpy2
from synthstat.backends.synthpop.objects import data_frame
from synthstat.backends.synthpop.session import SESSION
from synthstat.cli import main
from synthstat.core.data.codecs import codec_for
from synthstat.core.expressions import Expression
from synthstat.rules import Fixed, Require

TABLE = pd.DataFrame(
    {
        "x": [1, 4, np.nan, -3],
        "y z": [2.5, -1, 3, -3],
        "s": ["a|b", '"); stop("', None, "c"],
        "grade": pd.Categorical([10, 2, 2, None]),
        "edu": pd.Categorical(["low", "high", "mid", None], ["low", "mid", "high"], ordered=True),
        "ok": [True, False, True, False],
        "day": pd.to_datetime(["2020-01-01", "2020-03-01", None, "1960-01-01"]),
        "time": pd.to_datetime(["2020-01-01 10:00", "2020-01-01 13:00", None, "2021-01-01 00:00"]),
    }
)


def in_both(text, part):
    columns = columns_for_r({name: codec_for(column) for name, column in TABLE.items()})
    code = getattr(Translator(Expression(text), columns, "it"), part)()
    data = data_frame({c.name: c.to_r(c.codec.cells) for c in columns.values()}, len(TABLE))
    in_r = SESSION.run(f"as.numeric(with(d, {code}))", {"d": data}).value
    return in_r, Expression(text).evaluate(dict(TABLE.items()), 4).to_numpy(float, na_value=np.nan)


@pytest.mark.r
@pytest.mark.parametrize(
    "text",
    [
        *("x<-1", "0 < x <= 2 * 2", "x >= `y z` - 1", "not (x > 1 or ok)", "x in [1, None]"),
        *(
            "s == 'a|b'",
            "s != '\"); stop(\"'",
            "s in ['c', 'absent']",
            "s == 'absent'",
            "s is missing",
        ),
        *(
            "grade > 5",
            "edu >= 'mid'",
            "'mid' > edu",
            "day > '2020-02-01'",
            "time < '2020-01-01 12:00'",
        ),
    ],
)
def test_a_rule_fires_in_the_same_rows_in_r(text):
    in_r, ours = in_both(text, "rule")
    assert (in_r == 1).tolist() == (ours == 1).tolist()


@pytest.mark.r
@pytest.mark.parametrize(
    "text",
    [
        *(
            "(-2) ** 2 - -x",
            "x % 3 + x // 2 * `y z`",
            "max(x, 2) / ceil(abs(`y z`))",
            "round(x / 3, 2)",
        ),
        *("ifelse(ok & x > 0, log(x + 9), NA)", "day - date('2019-12-01')", "time - day", "ok + 1"),
    ],
)
def test_a_formula_has_the_same_values_in_r(text):
    np.testing.assert_allclose(*in_both(text, "formula"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": [Require("age > 20")]}, r"Require\(condition='age > 20'\)"),
        ({"rules": [Fixed("vote", "Dole", "log(age) < 3")]}, "a plain column on one side"),
        ({"method": {"tv_news_days": "poisson"}}, "'poisson' for 'tv_news_days'"),
        ({"method": {"vote": methods.Cart(minbucket=9)}}, "other columns set it otherwise"),
        ({"method": "guarded"}, "'guarded' for 'age': it has no such method"),
        ({"method": {"age": methods.Cart(draw="balanced")}}, "no balanced draws"),
        ({"smoothing": {"age": "rare"}}, "\"rare\" for 'age'"),
        ({"method": {"age": "keep"}, "strata": "vote"}, "\"keep\" for 'age' with `strata`"),
    ],
)
def test_what_synthpop_cannot_do_is_refused_by_name(survey, options, message):
    with pytest.raises(ss.SynthstatError, match=f"synthpop cannot honour .*{message}"):
        ss.synthesize(survey, backend="r", **options)


def test_a_column_that_synthpop_would_copy_is_refused(survey):
    with pytest.raises(ss.SynthstatError, match="'tiny' varies so little"):
        ss.synthesize(survey.assign(tiny=survey["age"] * 1e-10), backend="r")


def test_without_r_the_error_and_the_doctor_say_how_to_get_it(survey, monkeypatch, tmp_path):
    SESSION.close()
    monkeypatch.setenv("R_HOME", str(tmp_path))
    with pytest.raises(ss.SynthstatError, match=r"needs R.*Unset it"):
        ss.synthesize(survey, backend="r")
    result = CliRunner().invoke(main, ["doctor"])
    assert result.exit_code == 1
    assert "R_HOME names a folder that holds no R" in result.output


def test_old_r_gets_its_pin():
    assert "rpy2==3.6.6 rpy2-rinterface==3.6.5" in fix_for_rpy2("4.2.2", is_installed=True)
    assert "==" not in fix_for_rpy2("4.5.3", is_installed=False)
