import pickle
import subprocess
import sys

import pandas as pd
import pytest

import synthstat as ss


@pytest.mark.parametrize("proper", [False, True])
def test_the_first_sample_equals_synthesize_and_later_ones_are_new(survey, proper):
    synthesizer = ss.Synthesizer("rf", proper=proper).fit(survey, seed=3)
    expected = ss.synthesize(survey, "rf", proper=proper, seed=3)[0]
    survey["age"] = 0  # the synthesizer has its own copy
    first, second = synthesizer.sample(), synthesizer.sample()
    pd.testing.assert_frame_equal(first[0], expected)
    assert not second[0].equals(expected)
    pd.testing.assert_frame_equal(synthesizer.sample(seed=second.seed)[0], second[0])


def test_models_are_fitted_once_for_all_sets(survey):
    calls = []
    ss.synthesize(survey, m=3, progress=lambda *count: calls.append(count))
    assert calls == [*(("fit", i, 10) for i in range(11)), *(("draw", i, 3) for i in range(4))]


def test_a_synthesizer_must_be_fitted_and_cannot_be_saved(survey):
    with pytest.raises(ss.SynthstatError, match="not fitted"):
        ss.Synthesizer().sample()
    with pytest.raises(ss.SynthstatError, match="original data"):
        pickle.dumps(ss.Synthesizer().fit(survey))


def test_notes_raise_one_warning_at_the_callers_line(survey):
    with pytest.warns(ss.SynthstatWarning, match="'id'") as caught:
        ss.synthesize(survey.head(20).assign(id=range(20)), m=2)
    assert [warning.filename for warning in caught] == [__file__]


def test_sets_from_elsewhere(survey):
    synthesis = ss.Synthesis.from_frames(
        [survey, survey], n=5000, kept=["age"], cont_na={"age": -8}
    )
    assert (synthesis.m, synthesis.k, synthesis.n, synthesis.cont_na["age"]) == (
        2,
        944,
        5000,
        (-8,),
    )
    assert "2 sets of 5 to 944 rows" in repr(ss.Synthesis.from_frames([survey, survey.head()]))
    with pytest.raises(ss.SynthstatError, match="same columns"):
        ss.Synthesis.from_frames([survey, survey.drop(columns="age")])


def test_importing_loads_no_heavy_library():
    code = "import sys, synthstat; print({'pandas', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
