"""The headline figures, each beside its yardstick, and the user's thresholds for them."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from synthstat.core.errors import PlanError, require_between, suggestion
from synthstat.reporting.request import Json

_Reading = tuple[float | None, str]  # a value and its yardstick


class Figure(NamedTuple):
    label: str
    kind: str
    section: str
    format: str
    higher_is_better: bool
    read: Callable[[Json], _Reading]


def _k_marginal(found: Json) -> _Reading:
    return found["score"], f"of 1000; as close as a {found['equivalent_subsample']:.0f}% subsample"


def _overlap(found: Json) -> _Reading:
    worst = min(model["mean_overlap"] for model in found["each"])
    return worst, "1 is identical; a faultless method gives about 0.8 for one set"


def _copied(name: str, fallback: str, words: str) -> Callable[[Json], _Reading]:
    """The yardstick is the holdout if there is one."""

    def read(found: Json) -> _Reading:
        if found[name] is None:
            return None, "there are no groups to compare"
        held = found[f"{name}_holdout"]
        if held is not None and not math.isnan(held):
            return found[name], f"{held:.2f}% of other real people, by coincidence"
        return found[name], f"{found[f'{name}_{fallback}']:.2f}% {words}"

    return read


def _replicated(found: Json) -> _Reading:
    held = found["repU_holdout"]
    others = "" if held is None else f"{held:.2f}% of other real people, "
    return found["repU"], f"{others}{found['UiO']:.2f}% are unique in the original"


def _most_exposed(figure: str, blind: str, yardstick: str) -> Callable[[Json], _Reading]:
    """The target on which an intruder gains most, and not one whose value nearly everyone has."""

    def read(found: Json) -> _Reading:
        worst = max(found["each"], key=lambda row: row[figure] - row[blind])
        text = yardstick.format(**worst)
        if (held := worst.get(f"{figure}_holdout")) is not None:
            text = f"{held:.1f}% {'from' if figure == 'R' else 'of'} other real people, {text}"
        return worst[figure], f"{worst['target']}: {text}"

    return read


_BY_TARGET = {"DiSCO": "DiSCO", "DCAP": "DCAP", "bayesian": "R"}
_BY_UPPER_LIMIT = {"membership": "auc_high", "caught": "caught_high"}
_BY_SET = ("repU", "DiSCO", "DCAP")
FIGURES = {
    "k_marginal": Figure(
        "Closeness of tables", "utility", "k_marginal", "{:.0f}", True, _k_marginal
    ),
    "tables": Figure(
        "Error in the worst two-way table",
        "utility",
        "tables",
        "{:.1f}",
        False,
        lambda f: (
            f["worst"][0]["S_pMSE"],
            f"above 10 is a problem; the median is {f['median']:.1f}",
        ),
    ),
    "propensity": Figure(
        "Error that a single tree finds",
        "utility",
        "propensity",
        "{:.2f}",
        False,
        lambda f: (f["S_pMSE"], "about 2 for other real people, and above 3 is poor"),
    ),
    "detection": Figure(
        "Telling synthetic from real",
        "utility",
        "detection",
        "{:.3f}",
        False,
        lambda f: (f["auc"], f"0.5 for other real {f['of']}, and 1 if always told apart"),
    ),
    "overlap": Figure(
        "Agreement of the worst model", "utility", "models", "{:.2f}", True, _overlap
    ),
    "violations": Figure(
        "Breaches of rules",
        "utility",
        "rules",
        "{:,.0f}",
        False,
        lambda f: (sum(rule["synthetic"] for rule in f["each"]), "should be 0"),
    ),
    "copies": Figure(
        "Unique records copied whole",
        "risk",
        "copies",
        "{:.2f}%",
        False,
        _copied("UEM", "chance", "with shuffled columns"),
    ),
    "near_copies": Figure(
        "Unique records copied but for one column",
        "risk",
        "copies",
        "{:.2f}%",
        False,
        _copied("near_copies", "original", "are as near to another real person"),
    ),
    "group_copies": Figure(
        "Unique groups copied whole",
        "risk",
        "copies",
        "{:.2f}%",
        False,
        _copied("group_copies", "chance", "with shuffled members"),
    ),
    "repU": Figure(
        "People unique on the keys in both files",
        "risk",
        "identity",
        "{:.2f}%",
        False,
        _replicated,
    ),
    "DiSCO": Figure(
        "Target disclosed by the keys",
        "risk",
        "attribute",
        "{:.1f}%",
        False,
        _most_exposed("DiSCO", "baseCAPd", "{Dorig:.1f}% from the original"),
    ),
    "DCAP": Figure(
        "Target guessed from the keys",
        "risk",
        "attribute",
        "{:.1f}%",
        False,
        _most_exposed(
            "DCAP", "baseCAPd", "{baseCAPd:.1f}% by blind guess, {CAPd:.1f}% from the original"
        ),
    ),
    "bayesian": Figure(
        "Target guessed, knowing all else",
        "risk",
        "bayesian",
        "{:.0f}%",
        False,
        _most_exposed("R", "R_prior", "{R_prior:.0f}% by blind guess"),
    ),
    "membership": Figure(
        "Telling who was in the data",
        "risk",
        "membership",
        "{:.3f}",
        False,
        lambda f: (f["auc"], "0.5 is no signal, and 1 is certainty"),
    ),
    "caught": Figure(
        "Members found at 1% false alarms",
        "risk",
        "membership",
        "{:.1f}%",
        False,
        lambda f: (
            f["caught"],
            f"1% is no signal; the true share may reach {f['caught_high']:.1f}%",
        ),
    ),
}


def as_thresholds(given: object) -> dict[str, float]:
    if not isinstance(given, Mapping | None):
        raise PlanError('`thresholds` is a dictionary, such as {"k_marginal": 950, "copies": 1}.')
    for name, limit in (given or {}).items():
        if name not in FIGURES:
            raise PlanError(f"There is no figure {name!r} to limit. {suggestion(name, FIGURES)}")
        require_between(limit, f"thresholds[{name!r}]", -1e9, 1e9)
    return {name: float(limit) for name, limit in (given or {}).items()}


def figures(
    sections: Json, not_run: list[Json], thresholds: Mapping[str, float | None], sets: int
) -> Iterator[Json]:
    """Yield the figures that `thresholds` names, each with its limit or None.

    A limit is not met by a figure that is missing, or that covers only some of its parts.
    """
    for name, limit in thresholds.items():
        figure = FIGURES[name]
        found = sections[figure.section]
        gaps = [gap for gap in not_run if gap["measure"] == figure.section]
        value, yardstick = _reading(figure, found, gaps)
        if value is not None and sets > 1 and name in _BY_SET:
            yardstick += "; in the riskiest set"
        judged = None if value is None or gaps else _worst_case(name, found, value)
        yield {
            "name": name,
            "label": figure.label,
            "kind": figure.kind,
            "value": value,
            "shown": "-" if value is None else figure.format.format(value),
            "yardstick": yardstick,
            "threshold": _judged(name, judged, limit),
        }


def _reading(figure: Figure, found: Json | list[Json] | None, gaps: list[Json]) -> _Reading:
    if not found:
        has_failed = any(gap["failed"] for gap in gaps)
        return None, "could not be measured, and needs attention" if has_failed else "not run"
    value, yardstick = figure.read(found if isinstance(found, dict) else {"each": found})
    if value is None:
        return None, yardstick
    if math.isnan(value):
        return None, "undefined; see the notes"
    return value, yardstick + ("; some parts were not run" if gaps else "")


def _worst_case(name: str, found: Any, value: float) -> float:
    if name in _BY_TARGET:
        return max(row[_BY_TARGET[name]] for row in found)
    return found[_BY_UPPER_LIMIT[name]] if name in _BY_UPPER_LIMIT else value


def _judged(name: str, value: float | None, limit: float | None) -> Json | None:
    if limit is None:
        return None
    figure = FIGURES[name]
    is_met = value is not None and (value >= limit if figure.higher_is_better else value <= limit)
    text = f"{'at least' if figure.higher_is_better else 'at most'} {limit:g}"
    if figure.format.endswith("%"):
        text += "%"
    if name in _BY_TARGET:
        text += " for every target"
    if name in _BY_UPPER_LIMIT:
        text += " throughout its 95% interval"
    return {"limit": limit, "text": text, "met": bool(is_met)}
