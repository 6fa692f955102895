"""Example data: a public-domain survey that statsmodels ships, and two made-up files."""

from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from synthstat.datasets.made_up import benefits, households

__all__ = ["benefits", "election", "households"]

_LEFT_TO_RIGHT = [
    *("extremely liberal", "liberal", "slightly liberal", "moderate"),
    *("slightly conservative", "conservative", "extremely conservative"),
]
_PARTIES = [
    *("strong Democrat", "weak Democrat", "leans Democrat", "independent"),
    *("leans Republican", "weak Republican", "strong Republican"),
]
_EDUCATION = [
    *("grades 1-8", "some high school", "high school", "some college"),
    *("college degree", "master's degree", "PhD"),
]
_INCOME_FLOORS = [0, 3, 5, 7, 9, 10, 11, 12, 13, 14, 15, 17, 20, 22, 25, 30, 35, 40, 45, 50]
_INCOME_FLOORS += [60, 75, 90, 105]


def election() -> pd.DataFrame:
    """944 respondents to the American National Election Studies of 1996.

    `income` is the lower end of the household's income band, in dollars; `town_size` is in
    thousands of people; `tv_news_days` is per week. The three `..._view` columns place the
    respondent and the two candidates from left to right.

    Source: The American National Election Studies (electionstudies.org), public domain, as
    distributed with statsmodels under the name anes96.
    """
    package = find_spec("statsmodels")  # importing it would take a second
    assert package and package.origin
    raw = pd.read_csv(Path(package.origin).parent / "datasets/anes96/anes96.csv", sep="\t")
    raw.columns = raw.columns.str.strip("'")

    def labelled(name: str, labels: list[str], first: int, ordered: bool = True) -> pd.Categorical:
        return pd.Categorical.from_codes(raw[name] - first, labels, ordered=ordered)

    return pd.DataFrame(
        {
            "age": raw["age"],
            "education": labelled("educ", _EDUCATION, 1),
            "income": raw["income"].map(lambda band: 1000 * _INCOME_FLOORS[band - 1]),
            "town_size": raw["popul"],
            "tv_news_days": raw["TVnews"],
            "own_view": labelled("selfLR", _LEFT_TO_RIGHT, 1),
            "clinton_view": labelled("ClinLR", _LEFT_TO_RIGHT, 1),
            "dole_view": labelled("DoleLR", _LEFT_TO_RIGHT, 1),
            "party": labelled("PID", _PARTIES, 0),
            "vote": labelled("vote", ["Clinton", "Dole"], 0, ordered=False),
        }
    )
