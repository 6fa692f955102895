"""The small scale on which each headline figure is drawn. Its left end is always the better."""

from collections.abc import Callable
from typing import NamedTuple

from synthstat.reporting.request import Json

_OTHERS, _ORIGINAL = "other people", "the original"


class Mark(NamedTuple):
    value: float
    label: str


def _held(row: Json, name: str, fallback: float, words: str) -> Mark:
    held = row.get(f"{name}_holdout")
    return Mark(fallback, words) if held is None else Mark(held, _OTHERS)


def _worst(rows: list[Json], figure: str, blind: str) -> Json:
    return max(rows, key=lambda row: row[figure] - row[blind])


def _copies(name: str, fallback: str) -> Callable[[Json], list[Mark]]:
    return lambda f: [_held(f, name, f[f"{name}_{fallback}"] or 0, "chance"), Mark(100, _ORIGINAL)]


def _by_target(name: str, in_original: str) -> Callable[[list[Json]], list[Mark]]:
    def marks(rows: list[Json]) -> list[Mark]:
        row = _worst(rows, name, "baseCAPd")
        blind = (row["baseCAPd"], "blind guess") if name == "DCAP" else (0, "none")
        return [_held(row, name, *blind), Mark(row[in_original], _ORIGINAL)]

    return marks


def _bayesian(rows: list[Json]) -> list[Mark]:
    row = _worst(rows, "R", "R_prior")
    return [_held(row, "R", row["R_prior"], "blind guess"), Mark(100, _ORIGINAL)]


def _k_marginal(found: Json) -> list[Mark]:
    least = min(found["subsamples"], key=lambda row: row["percent"])
    return [Mark(1000, _ORIGINAL), Mark(least["score"], f"{least['percent']:g}% of it")]


_MARKS: dict[str, Callable[..., list[Mark]]] = {
    "k_marginal": _k_marginal,
    "tables": lambda _: [Mark(2, _OTHERS), Mark(10, "a problem")],
    "propensity": lambda _: [Mark(2, _OTHERS), Mark(3, "poor")],
    "detection": lambda _: [Mark(0.5, _OTHERS), Mark(1, "obvious")],
    "overlap": lambda _: [Mark(1, _ORIGINAL), Mark(0, "no overlap")],
    "copies": _copies("UEM", "chance"),
    "near_copies": _copies("near_copies", "original"),
    "group_copies": _copies("group_copies", "chance"),
    "repU": lambda f: [_held(f, "repU", 0, "none"), Mark(f["UiO"], _ORIGINAL)],
    "DiSCO": _by_target("DiSCO", "Dorig"),
    "DCAP": _by_target("DCAP", "CAPd"),
    "bayesian": _bayesian,
    "membership": lambda _: [Mark(0.5, _OTHERS), Mark(1, _ORIGINAL)],
    "caught": lambda _: [Mark(1, _OTHERS), Mark(100, _ORIGINAL)],
}


class Scale(NamedTuple):
    """`place` runs from 0 at the better end to 1 at the worse, and stops at both."""

    better: str
    worse: str
    place: float


def scale_of(name: str, value: float | None, found: object) -> Scale | None:
    if value is None or name not in _MARKS:
        return None
    better, worse = _MARKS[name](found)
    is_reversed = name in ("k_marginal", "overlap")
    if (worse.value - better.value) * (-1 if is_reversed else 1) <= 0:  # no room between the two
        return None
    place = (value - better.value) / (worse.value - better.value)
    return Scale(better.label, worse.label, min(max(place, 0), 1))
